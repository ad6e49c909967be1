//! `init` on programs with a prompt: made-up ones, and the real releases of well-known ones.

use std::path::Path;

use crate::project::{Project, assert_contains, named};
use crate::{VERSIONS, init, two_mills};

/// Both versions run `script`, in which `$V` is `old` or `new`.
fn two_scripts(script: &str) -> Project {
    let project = Project::empty();
    for version in ["old", "new"] {
        project.script(&format!("{version}/bin/mill"), &format!("#!/bin/sh\nV={version}\n{script}\n"));
    }
    project
}

#[test]
fn the_way_out_leads_past_a_question_and_the_exit_is_compared() {
    let project = two_scripts(
        "while :; do while printf 'mill> '; read -r line; do echo ok; done
         printf 'Stay? [y/n] '; read -r answer; [ $answer = n ] && break; done; [ $V = old ]",
    );
    assert_contains(&init(&project, &VERSIONS), r#"logout = [{ expect = 'Stay\? \[y/n\] $', send = "n" }]"#);
    assert_contains(&project.grain("g", "one\n").expect("g", "differs"), "+exit status 1");
}

#[test]
fn a_program_that_ignores_the_end_of_input_is_told_to_leave() {
    let project = two_scripts(r#"until [ "$line" = exit ]; do printf 'mill> '; read -r line || echo; done"#);
    assert_contains(&init(&project, &VERSIONS), r#"quit = "exit""#);
}

#[test]
fn a_continuation_that_ends_like_the_prompt_is_told_from_it() {
    let project = two_scripts("while printf '> '; read -r line; do [ $line = '(' ] && printf '>> ' && read -r _; done");
    assert_contains(&init(&project, &VERSIONS), r#"followups = ["^>> +$"]"#);
}

#[test]
fn no_pattern_names_the_host_the_user_or_the_folder() {
    let project = two_scripts(r#"while printf '%s@%s:%s# ' $(id -un) $(uname -n) "$PWD"; read -r line; do :; done"#);
    assert_contains(&init(&project, &VERSIONS), r"prompt = '\S+@\S+:.*[#$%>] $'");
}

#[test]
fn each_version_prepares_with_its_own_program() {
    let project = two_scripts("cat stock || exit; while printf '> '; read -r line; do cat stock; done");
    project.script("old/bin/fill", "#!/bin/sh\necho rye").script("new/bin/fill", "#!/bin/sh\necho oats");
    let config = init(&project, &[&VERSIONS[..], &["--prepare", "fill >{data}/stock"]].concat());
    assert_contains(&config, r#"commands = ["{version}/bin/fill >{data}/stock"]"#);
    assert_contains(&project.grain("g", "look\n").expect("g", "differs"), "+oats");
}

#[test]
fn a_failed_trial_still_writes_what_is_known() {
    let project = two_mills("");
    let output = project.gristmill(&[&["init", "--prepare", "echo no flour; false"], &VERSIONS[..]].concat());
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "no flour");
    assert_contains(&output.stderr, "gristmill.toml was written");
    project.write("gristmill.toml", project.read("gristmill.toml").replace("; false", ""));
    project.grain("g", "price rye\n").expect("g", "differs");
}

#[test]
fn a_program_that_takes_the_whole_window_becomes_a_screen() {
    let project = two_scripts(r"printf '\033[?1049h\033[24;1H^X Exit \033[H'; while read -r _; do echo $V; done");
    assert_contains(&init(&project, &VERSIONS), r#"kind = "screen""#);
    project.grain("g", "<CR>\n").expect("g", "differs");
}

struct Repl {
    program: &'static str,
    /// Set for both versions.
    variables: &'static str,
    /// Nested lines that print 42, and a mistake after them.
    nested: &'static str,
    /// Lines that print the variable `V`.
    changed: &'static str,
}

const PYTHON: Repl = Repl {
    program: "python",
    variables: "",
    nested: "def f(x):\n    if x:\n        x += 1\n    return (x *\n  7)\n\nf(5)\n1 / 0\n",
    changed: "import os\nif True:\n    print('in', os.environ['V'])\n\n",
};

const SHELL: Repl = Repl {
    program: "bash",
    variables: "",
    nested: "for x in 6; do\n  if true; then\n    echo $((x * 7))\n  fi\ndone\ncd /\nfalse\n",
    changed: "echo \"\nin $V\"\n",
};

/// `init` with no editing gives a workspace in which the same program is the same, and a change differs.
#[track_caller]
fn works_at_once(repl: Repl) -> Project {
    let versions = std::env::var_os("GRISTMILL_VERSIONS").expect(".ci/run says how to install them");
    let program = Path::new(&versions).join("repls/bin").join(repl.program);
    let project = Project::empty();
    for version in ["old", "new"] {
        let script = format!("#!/bin/sh\nV={version} {} exec '{}' \"$@\"\n", repl.variables, program.display());
        project.script(&format!("{version}/bin/{}", repl.program), &script);
    }
    let config = init(&project, &["--command", repl.program, "--old", "old", "--new", "new"]);
    let pair = project.grain("nested", repl.nested).grain("changed", repl.changed).run("all");
    let transcript = project.transcript("nested");
    assert_eq!(named(&pair, "same"), ["nested.gr"], "{config}{transcript}");
    assert_contains(&transcript, "42");
    assert!(!transcript.contains("hung up") && !transcript.contains("not echoed"), "{config}{transcript}");
    assert_contains(&project.gristmill(&["diff", "changed"]).stdout, "in new");
    assert_eq!(named(&pair, "differs"), ["changed.gr"]);
    project
}

#[test]
#[ignore = "needs Python 3.13"]
fn python_with_either_repl() {
    let project = works_at_once(PYTHON);
    project
        .grain("which", "import sys\n'_pyrepl.main' in sys.modules and sys.modules['_pyrepl.main'].CAN_USE_PYREPL\n");
    project.expect("which", "same");
    assert_contains(&project.transcript("which"), "\nTrue\n");
    works_at_once(Repl { variables: "PYTHON_BASIC_REPL=1", ..PYTHON });
}

#[test]
#[ignore = "needs IPython"]
fn ipython() {
    works_at_once(Repl { program: "ipython", ..PYTHON });
}

#[test]
#[ignore = "needs Node"]
fn node() {
    works_at_once(Repl {
        program: "node",
        variables: "",
        nested: "function f(x) {\n  if (x) {\n    console.log(x * 7)\n  }\n}\nvoid setTimeout(f, 0, 6)\nvoid setImmediate(f, 1)\n2\n",
        changed: "console.log(\n'in', process.env.V)\n",
    });
}

#[test]
#[ignore = "needs Ruby"]
fn irb() {
    works_at_once(Repl {
        program: "irb",
        variables: "",
        nested: "def f(x)\n  if x\n    x * 7\n  end\nend\nf(6)\n",
        changed: "puts \"\nin #{ENV['V']}\"\n",
    });
}

#[test]
#[ignore = "needs R"]
fn r() {
    works_at_once(Repl {
        program: "R",
        variables: "",
        nested: "f <- function(x) {\n  if (x) {\n    x * 7\n  }\n}\nf(6)\nstop('no')\n",
        changed: "paste(\n'in', Sys.getenv('V'))\n",
    });
}

#[test]
#[ignore = "needs Lua"]
fn lua() {
    works_at_once(Repl {
        program: "lua",
        variables: "",
        nested: "function f(x)\n  if x then\n    return x * 7\n  end\nend\nf(6)\n",
        changed: "print(\n'in ' .. os.getenv('V'))\n",
    });
}

#[test]
#[ignore = "needs GDB"]
fn gdb() {
    works_at_once(Repl {
        program: "gdb",
        variables: "",
        nested: "define f\n  if $arg0\n    print $arg0 * 7\n  end\nend\nf 6\nnothing\n",
        changed: "if 1\n  shell echo in $V\nend\n",
    });
}

#[test]
#[ignore = "needs SQLite"]
fn sqlite3() {
    works_at_once(Repl {
        program: "sqlite3",
        variables: "",
        nested: "select (6 *\n  (7\n)), '\n';\nnothing;\n",
        changed: ".shell echo in $V\n",
    });
}

#[test]
#[ignore = "needs Bash, Zsh and fish"]
fn shells() {
    works_at_once(SHELL);
    works_at_once(Repl { program: "zsh", ..SHELL });
    let nested = "for x in 6\n  if true\n    math $x x 7\n  end\nend\ncd /\nfalse\n";
    works_at_once(Repl { program: "fish", nested, changed: "begin\necho in $V\nend\n", ..SHELL });
}
