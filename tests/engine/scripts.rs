//! Plain commands: each grain is a script that calls the subject.

use crate::project::{Project, assert_contains, named};

/// Runs its arguments as shell in the new version, and does nothing in the old.
const ONLY_NEW: &str = r#"[ $V = old ] || eval "$*""#;
const BOTH: &str = r#"eval "$*""#;

fn shown(tool: &str, grain: &str, outcome: &str) -> String {
    Project::tool(tool).grain("g", format!("{grain}\n")).expect("g", outcome)
}

#[test]
fn the_streams_and_the_status_are_compared_apart() {
    let moved = shown("[ $V = old ] && echo 42 || echo 42 >&2", "tool", "differs");
    assert_contains(&moved, "g.gr, stdout\n› tool\n    1 -42\n");
    assert_contains(&moved, "    1 +42\n");
    assert_contains(&moved, "g.gr, stderr\n");
    assert_contains(&shown(ONLY_NEW, "tool exit 70", "differs"), "-exit status 0\n    1 +exit status 70");
    assert_contains(&shown(ONLY_NEW, "tool exit 3 | cat", "differs"), "+the subject exited with status 3");
    assert_contains(&shown(ONLY_NEW, r"tool 'printf a\\0b'", "differs"), "61 00 62");
}

#[test]
fn there_is_no_terminal_and_no_input_but_the_grains_own() {
    let project = Project::tool(r#"[ -t 0 -o -t 1 -o -t 2 ] && echo terminal; tr a-z A-Z; echo "[$data$port]""#);
    project.grain(
        "g",
        "tool\ntool <<END\nabc\nEND\necho \"${data##*/}\"; test -x \"$version/tool\" -a -d \"$workspace\"\n",
    );
    project.expect("g", "same");
    assert_contains(&project.transcript("g"), "‹stdout›\n[]\nABC\n[]\ndata\n‹exit status 0›");
}

#[test]
fn a_crash_ranks_as_one_however_the_subject_was_called() {
    let crash = "'kill -SEGV $$'";
    let grains = [
        format!("tool {crash}"),
        format!("tool {crash} | cat"),
        format!("x=$(tool {crash} 2>/dev/null) || true"),
        format!("env A=1 tool {crash} 2>/dev/null | cat"),
        format!("echo \"{crash}\" | xargs tool 2>/dev/null; true"),
        format!("tool {crash} & wait"),
        format!("set -ex; tool {crash} | cat"),
    ];
    for grain in grains {
        let project = Project::tool(ONLY_NEW);
        assert_contains(&project.grain("g", format!("{grain}\n")).expect("g", "differs"), "killed by SIGSEGV");
        let groups = project.json(&["groups"]).0["groups"].take();
        assert_eq!((groups.as_array().unwrap().len(), &groups[0]["severity"]), (1, &"crash".into()), "{grain}");
    }
}

#[test]
fn a_status_that_looks_like_a_signal_is_none() {
    shown(BOTH, "tool exit 139", "same");
    shown("[ $V = old ] && exit 139; kill -SEGV $$", "tool", "differs");
    assert_contains(
        &shown(BOTH, "tool 'kill -SEGV $$' | cat", "error"),
        "the subject was killed by SIGSEGV at grain 1",
    );
}

#[test]
fn a_signal_to_a_subject_in_the_background_reaches_the_subject() {
    let tool = "trap 'echo $V got it; exit' TERM; echo >ready; while :; do sleep 0.01; done";
    let grain = "mkfifo ready; tool & read -r _ <ready; kill $!; wait $!";
    assert_contains(&shown(tool, grain, "differs"), "-old got it\n    1 +new got it");
}

#[test]
fn a_test_in_which_the_subject_never_ran_does_not_pass() {
    let project = Project::tool("echo hi");
    project.grain("typo", "toool | cat\n").grain("idle", "echo hi\n").grain("broken", "if tool\n");
    project.grain("late-typo", "tool | grpe hi\n").grain("fine", "tool\n");
    let pair = project.run("all");
    assert_eq!(named(&pair, "error"), ["broken.gr", "late-typo.gr", "typo.gr"]);
    assert_eq!(named(&pair, "skipped"), ["idle.gr"]);
    assert_contains(&project.gristmill(&["diff", "typo"]).stdout, "toool: not found");
    assert_eq!(project.gristmill(&["run", "{idle,fine}.gr"]).code, 0);
    assert_eq!(project.gristmill(&["run", "idle"]).code, 2);
}

#[test]
fn a_subject_that_cannot_start_is_an_error_and_the_systems_program_never_stands_in() {
    let project = Project::tool("exec /usr/bin/sort");
    project.configure("name = 'sort'").grain("g", "echo a | sort\n");
    for version in ["old", "new"] {
        project.script(&format!("{version}/tool"), "#!/no/such/interpreter\n");
    }
    assert_contains(&project.expect("g", "error"), "the subject never ran");
    std::fs::remove_file(project.path("new/tool")).unwrap();
    assert_contains(&project.expect("g", "error"), "new/tool`: No such file or directory");
}

#[test]
fn the_versions_may_be_other_programs_under_any_name() {
    for name in ["echo", "printf", "my-tool.v2"] {
        let project = Project::tool("echo \"got $*\"");
        project.script("new/rewrite", "#!/bin/sh\nshift; echo \"got $*\"\n");
        let overridden = "path = 'new'\nclient = '{version}/rewrite --flag'";
        project.write("gristmill.toml", project.read("gristmill.toml").replace("path = 'new'", overridden));
        project.configure(&format!("name = '{name}'")).grain("g", format!("{name} \"it's\"; env {name} b\n"));
        project.expect("g", "same");
        assert_eq!(project.transcript("g").matches("got it's\ngot b\n").count(), 2, "{name}");
    }
}

#[test]
fn the_grains_of_a_test_share_a_shell_and_outlive_its_exit() {
    let project = Project::tool("echo \"$V in ${PWD##*/}: $*\"");
    project.grain("set", "mkdir sub; cd sub; x=kept\n").grain("show", "tool $x\n").grain("leave", "exit 3\n");
    project.grain("broken", "fi\n").write("universe/t.ts", "set.gr\nbroken.gr\nshow.gr\nleave.gr\nshow.gr\n");
    let shown = project.expect("t", "differs");
    assert_contains(&shown, "+new in sub: kept\n");
    assert_contains(&shown, "+new in data: \n");
    assert_contains(&project.transcript("t"), "‹exit status 3›\n‹the shell ended, so the next grain gets a new one›");
}

#[test]
fn each_step_has_its_user_and_no_password_is_stored() {
    let project = Project::tool("echo \"$*\"");
    project.write("gristmill.toml", project.read("gristmill.toml").replace("/tool'", "/tool {user}:{password}'"));
    project
        .grain("g", "tool $user; env tool\n")
        .write("universe/t.ts", "g.gr ann wonderland\ng.gr bob looking-glass\n");
    project.expect("t", "same");
    assert_contains(&project.transcript("t"), "ann:{password} ann\nann:{password}\n");
    assert_contains(&project.transcript("t"), "bob:{password of bob} bob\nbob:{password of bob}\n");
}

#[test]
fn floods_and_hangs_meet_the_limits_of_a_dialogue() {
    for grain in ["tool yes", "tool yes >&2"] {
        let project = Project::tool(BOTH);
        project.configure("timeout = '5m'").grain("g", format!("{grain}\n"));
        assert_contains(&project.expect("g", "error"), "passed the limit of 128 MiB of output for a grain");
    }
    let hung = shown(BOTH, "#@ timeout: 500ms\ntool 'echo waiting; sleep 60'", "error");
    assert_contains(&hung, "timed out at grain 1: its last line was `waiting`");
}

#[test]
fn a_long_script_and_input_that_is_never_read_do_no_harm() {
    let input = "line of input\n".repeat(40_000);
    shown("echo ignored", &format!("tool <<END\n{input}END\nyes | tool"), "same");
    assert_contains(&shown("wc -l; echo $V", &format!("tool <<END\n{input}END"), "differs"), " 40000\n");
}

#[test]
fn what_a_subject_leaves_in_the_background_gets_time_to_print() {
    let project = Project::tool("(sleep 0.3; echo late $V) &");
    assert_contains(&project.grain("g", "tool\n").expect("g", "differs"), "+late new");
    project.configure("linger = '0s'").grain("g", "tool\n").expect("g", "same");
}

#[test]
fn settings_and_grains_that_need_a_terminal_are_refused_with_their_line() {
    let project = Project::tool("");
    project.grain("g", "tool\n#@ key: ctrl-c\n");
    let refusal = project.gristmill(&["run", "g"]).stderr;
    assert_contains(&refusal, "no terminal to send a key to");
    assert_contains(&refusal, "g.gr:2");
    let refusal = project.configure("prompt = '> '\nname = 'a b'").gristmill(&["check"]).stderr;
    assert_contains(&refusal, "no use for `prompt`");
    assert_contains(&refusal, "cannot call the subject `a b`");
}

#[test]
fn a_change_in_a_command_can_be_shrunk_and_excused() {
    let project = Project::tool("[ -e flag -a $V = new ] && echo broken >&2; true");
    project.grain("arm", "touch flag\n").grain("other", "tool\n").grain("g", "tool last\n");
    project.write("universe/t.ts", "other.gr\nother.gr\narm.gr\ng.gr\n").expect("t", "differs");
    let shrunk = project.gristmill(&["shrink", "t.ts"]);
    assert_contains(&project.read("universe/shrunk/t.ts"), "\narm.gr\ng.gr\n");
    assert_eq!(project.gristmill(&["verdict", "intended", "t.ts"]).code, 0, "{}", shrunk.stderr);
    assert_eq!(project.gristmill(&["run", "t.ts"]).code, 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn commands_work_in_namespaces() {
    let project = Project::tool("echo $V in $PWD");
    project
        .configure("[sandbox]\nnamespaces = true\ndata_at = '/var/lib/gristmill-tool'")
        .grain("g", "tool; env tool\n");
    assert_eq!(project.expect("g", "differs").matches("+new in /var/lib/gristmill-tool\n").count(), 2);
}

#[test]
fn a_lone_call_gives_what_the_same_call_gives_in_a_shell() {
    let project = Project::tool("");
    for version in ["old", "new"] {
        std::fs::copy("/bin/sh", project.path(&format!("{version}/tool"))).unwrap();
    }
    project.write("fixture/in put", "from a file\n").configure("[data]\nfixture = 'fixture'");
    let calls = [
        "tool -c 'echo out; echo errors >&2; exit 3'",
        "echo \"it's\"   piped | tool -c 'cat; test -p /dev/stdin'",
        "tool -c cat <'in put'",
        "tool -c cat <missing",
        "tool -c 'cat; env | sort | grep -v -e ^_= -e ^SHLVL= | sed \"s|${HOME%/*}||\"'",
        "tool -c 'kill -SEGV $$'",
        "tool -c 'kill -PIPE $$'",
        "tool -c '(sleep 0.1; echo late) &'",
    ];
    for call in calls {
        let [alone, in_shell] = ["", " # in a shell"].map(|comment| {
            project.grain("g", format!("{call}{comment}\n")).run("g");
            let transcript = project.transcript("g").replace(comment, "");
            transcript.rsplit_once("\nrun ").unwrap().0.to_owned()
        });
        assert_eq!(alone, in_shell);
    }
}
