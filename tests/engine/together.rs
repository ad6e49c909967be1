//! Tests whose users' clients stay open together.

use std::io::Write;
use std::process::Stdio;

use crate::project::{Project, assert_contains, named};

/// A lock that its holder keeps until `unlock`, or until it quits.
const LOCKING: &str = "exec 9>lock; lock() { flock 9; echo locked; }; unlock() { flock -u 9; }";

/// The users `a` and `b`, and a grain for each of some words.
fn with_users(old: &str, new: &str) -> Project {
    let project = Project::shell(&format!("{LOCKING}\n{old}"), &format!("{LOCKING}\n{new}"));
    project.configure("[[user]]\nname = 'a'\n[[user]]\nname = 'b'");
    for word in ["lock", "unlock", "go", "true"] {
        project.grain(word, format!("{word}\n"));
    }
    project
}

fn together<'a>(project: &'a Project, name: &str, steps: &str) -> &'a Project {
    project.write(&format!("universe/{name}.ts"), format!("#@ clients: together\n{}\n", steps.replace(", ", "\n")))
}

#[test]
fn a_client_keeps_its_state_while_another_user_has_a_turn() {
    let project = with_users("go() { echo \"${kept:+old}\"; }", "go() { echo \"${kept:+new}\"; }");
    project.grain("keep", "kept=yes\n").write("universe/apart.ts", "keep.gr a\ntrue.gr b\ngo.gr a\n");
    let pair = together(&project, "t", "keep.gr a, true.gr b, go.gr a").run("*.ts");
    assert_eq!(named(&pair, "differs"), ["t.ts"]);
    assert_eq!(named(&pair, "same"), ["apart.ts"]);
}

#[test]
fn a_step_blocks_until_another_releases_it() {
    let project = with_users("", "");
    project.grain("two", "lock\necho and on\n");
    together(&project, "t", "lock.gr a, two.gr b &, true.gr a, unlock.gr a, true.gr b");
    assert_eq!(project.gristmill(&["run", "t.ts", "--versions", "old,new", "--repeat", "5"]).code, 0);
    let transcript = project.transcript("t.ts");
    assert_contains(&transcript, "lock\n‹blocked›\n‹released by a step of a›\nlocked\n> echo and on\nand on\n");
    assert_contains(&transcript, "unlock\n> \n‹this released b›");
}

#[test]
fn a_version_that_stops_blocking_or_releases_at_another_step_differs() {
    let steps = "lock.gr a, go.gr b &, unlock.gr a";
    assert_contains(
        &together(&with_users("go() { lock; }", "go() { echo locked; }"), "t", steps).expect("t.ts", "differs"),
        "-‹blocked›",
    );
    let steps = "lock.gr a, lock.gr b &, go.gr a, unlock.gr a";
    let shown = together(&with_users("go() { :; }", "go() { unlock; }"), "t", steps).expect("t.ts", "differs");
    assert_contains(&shown, "+‹this released b›");
}

#[test]
fn a_step_that_is_only_slow_is_not_blocked() {
    let slow = "go() { sleep 0.1; n=0; while [ $n -lt 20000 ]; do n=$((n + 1)); done; echo done; }";
    together(&with_users("go() { echo done; }", slow), "t", "go.gr a &, true.gr b").expect("t.ts", "same");
}

#[test]
fn quitting_releases_a_step_and_its_answer_is_compared() {
    let project = with_users("go() { lock; echo old; }", "go() { lock; echo new; }");
    let shown = together(&project, "t", "true.gr b, lock.gr a, go.gr b &").expect("t.ts", "differs");
    assert_contains(&shown, "‹released by the quitting of a›");
}

#[test]
fn a_step_that_nothing_releases_is_never_same() {
    let project = with_users("", "");
    project.grain("brief", "#@ timeout: 300ms\nlock\n").grain("fail", "exit 3\n");
    let shown = together(&project, "t", "lock.gr a, brief.gr b &, true.gr b").expect("t.ts", "error");
    assert_contains(&shown, "nothing released the step of b that ends in `&`");
    let shown = together(&project, "t", "lock.gr a, lock.gr b &, fail.gr a").expect("t.ts", "error");
    assert_contains(&shown, "still blocked");
}

#[test]
fn a_mark_is_part_of_what_the_cache_knows_a_test_by() {
    let project = with_users("", "");
    project.grain("keep", "kept=yes\n").grain("show", "echo kept: $kept\n");
    project.write("universe/t.ts", "keep.gr a\ntrue.gr b\nshow.gr a\n").expect("t.ts", "same");
    together(&project, "t", "keep.gr a, true.gr b, show.gr a").expect("t.ts", "same");
    assert_eq!(project.transcript("t.ts").matches("kept: yes").count(), 2);
}

#[test]
fn the_marks_are_refused_where_they_mean_nothing() {
    let project = with_users("", "");
    project.write("universe/t.ts", "lock.gr a &\n");
    assert_contains(&project.gristmill(&["run", "t.ts"]).stderr, "add the line `#@ clients: together`");
    let project = Project::tool("");
    together(project.grain("g", "tool\n"), "t", "g.gr");
    assert_contains(&project.gristmill(&["run", "t.ts"]).stderr, "needs a client of the kind \"dialogue\"");
}

#[test]
fn shrinking_renaming_and_regrouping_keep_both_marks() {
    let project = with_users("go() { lock; }", "go() { echo locked; }");
    together(&project, "t", "true.gr a, lock.gr a, go.gr b &, true.gr a");
    assert_eq!(project.gristmill(&["shrink", "t.ts", "--versions", "old,new"]).code, 0);
    assert_contains(&project.read("universe/shrunk/t.ts"), "\n#@ clients: together\nlock.gr a\ngo.gr b &\n");

    assert_eq!(project.gristmill(&["mv", "go.gr", "went.gr"]).code, 0);
    let whole = "#@ clients: together\ntrue.gr a\nlock.gr a\nwent.gr b &\ntrue.gr a\n";
    assert_eq!(project.read("universe/t.ts"), whole);

    project.write("suites/s.suite", "t.ts\nlock.gr\n");
    assert_eq!(project.gristmill(&["compose", "fine", "--from", "s", "--granularity", "1"]).code, 0);
    assert!(!project.read("universe/fine/001.ts").contains("together"));
    assert!(project.read("universe/fine/002.ts").ends_with(whole));
}

#[test]
fn a_recording_marks_the_commands_that_block() {
    let project = with_users("", "");
    let mut command = project.command(&["record", "day", "--version", "old"]);
    let mut recorder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = "#@ clients: together\nlock\n#@ user: b\nlock\n#@ user: a\nunlock\n#@ user: b\nunlock\n";
    recorder.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    let output = recorder.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let steps = "day/lock.gr a\nday/lock.gr b &\nday/unlock.gr a\nday/unlock.gr b\n";
    assert_eq!(project.read("universe/day.ts"), format!("#@ clients: together\n{steps}"));
}
