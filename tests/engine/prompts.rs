//! Finding the prompt among late output and redraws, single keys, and questions that no pattern matches.

use crate::project::{Project, assert_contains};

/// Both versions are this script for Bash, in which `$V` is `old` or `new`. No timeout ends a test in time.
fn bash(script: &str) -> Project {
    let project = Project::shell("", "");
    for version in ["old", "new"] {
        project.script(&format!("{version}/repl"), &format!("#!/usr/bin/env bash\nV={version}\n{script}\n"));
    }
    project.configure("timeout = '1h'");
    project
}

#[test]
fn output_after_the_prompt_does_not_hide_it() {
    let project = bash(r#"printf '> '; while read -r x; do printf '> %s\n' "${x/which/$V}"; done"#);
    project.grain("equal", "one\ntwo\n").expect("equal", "same");
    assert_contains(&project.grain("changed", "one\nwhich\n").expect("changed", "differs"), "+> new");
}

#[test]
fn a_prompt_is_found_above_the_rows_that_it_reserves_and_they_count() {
    let project = bash(
        r#"stty -icanon -echo
        while printf '> \n\n%s\e[2A\e[3G' "$bar"; read -r x && [ "$x" != quit ]; do
            [ $V = new ] && printf '\r> %s' "${x:0:1}"
            printf '\r\e[J> \e[32m%s\e[m\ndone\n' "$x"; bar=${x/which/$V}
        done"#,
    );
    project.configure("quit = 'quit'");
    project.grain("equal", "one\ntwo\n").expect("equal", "same");
    assert_contains(&project.grain("changed", "which\n").expect("changed", "differs"), "+new");
}

#[test]
fn single_keys_answer_questions_with_no_enter() {
    let project = bash(
        r#"while read -rp '> ' x; do
            read -rsn1 -p 'first: ' a; read -rn1 -p 'second: ' b; printf '\e[?1h'; read -rsn3 c
            printf '\e[?1l\n%q\n' "$a$b$c"
        done"#,
    );
    project.grain("g", "go\n#@ key: Y\n#@ key: é\n#@ key: up\n").expect("g", "same");
    assert_contains(&project.transcript("g"), r"$'Yé\EOA'");
}

#[test]
fn an_unknown_question_fails_at_once() {
    let project = bash("while read -rp '> ' x; do read -rp 'Size: ' size; done");
    assert_contains(&project.grain("g", "go\n3\n").expect("g", "error"), "its pattern is 'Size: $'");
}

#[test]
fn a_subject_that_waits_on_its_terminal_with_work_pending_is_given_time() {
    let project = bash(
        r#"printf '> '; while read -r x; do
            printf 'Working: '
            case $x in timer) read -rt 0.3; printf '\n> ';; child) (sleep 0.3; printf '\n> ') & esac
        done"#,
    );
    project.grain("g", "timer\nchild\n").expect("g", "same");
}

#[test]
fn a_mask_with_an_empty_name_hides_what_only_one_version_prints() {
    let project = Project::doing("echo rye", "echo 'note: 1'; echo rye");
    project.configure("[[mask]]\npattern = '^note: .*\\n'\nname = ''").expect("g", "same");
    project.write("new/lib.sh", "go() { echo 'note: 1'; echo oats; }").expect("g", "differs");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_32_bit_subject_is_seen_to_wait_and_its_lookups_are_watched() {
    let project = Project::shell("", "");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/engine/narrow.c");
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-m32", "-static", "-nostdlib", "-fno-pie", "-fno-stack-protector", source, "-o"]);
    assert!(compiler.arg(project.path("old/repl")).status().unwrap().success());
    std::fs::copy(project.path("old/repl"), project.path("new/repl")).unwrap();
    // Some kernels run no such programs.
    if std::process::Command::new(project.path("old/repl")).output().is_err() {
        return;
    }
    let stock = project.path("stock");
    project.write("stock", "rye\n").grain("g", format!("{0}\n{0}\n", stock.display()));
    project.expect("g", "same");
    assert_contains(&project.transcript("g"), "stock\n> rye\n> /");
    let report = project.write("stock", "oats\n").gristmill(&["run", "g"]);
    assert!(!report.stderr.contains("is not known"), "{}", report.stderr);
    assert!(!project.transcript("g").contains("rye"));
}
