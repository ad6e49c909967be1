//! How sessions end, and that nothing outlives them.

use crate::project::{Project, assert_contains};

#[test]
fn a_daemon_that_keeps_the_terminal_is_stopped_and_reported() {
    let project = Project::shell("", "");
    project.script("new/lingerer", "#!/bin/sh\ntrap '' HUP TERM; echo >ready; sleep 600; :");
    project
        .grain("g", format!("mkfifo ready; setsid {} & cat ready; rm ready\n", project.path("new/lingerer").display()));
    let pair = project.run("g");
    assert_eq!(pair["tests"][0]["outcome"], "same");
    assert_contains(pair["tests"][0]["summary"].as_str().unwrap(), "leaked, and had to be killed: lingerer");
    assert!(!project.has_survivors());
}

#[test]
fn each_session_has_its_own_home_and_a_small_fixed_environment() {
    let project = Project::shell("", "");
    project.grain("g", "echo x >>~/history; echo x >>$TMPDIR/t; echo x >>../t; cat ~/history $TMPDIR/t ../t | wc -l; echo [$LEAK $TERM]; stty size\n");
    project.write("universe/t.ts", "g.gr\n").write("suites/s.suite", "g.gr\nt.ts\n");
    project.command(&["run", "s", "--versions", "old,new", "--jobs", "1"]).env("LEAK", "leaked").output().unwrap();
    assert_eq!(project.transcript("t").matches("\n3\n[ dumb]\n40 120\n").count(), 2);
}

#[test]
fn a_crash_or_hang_of_one_version_differs_and_of_both_is_an_error() {
    let hang = "sleep 60";
    for (old, new, outcome, shown) in [
        (":", hang, "differs", "+timed out at grain 1"),
        (hang, hang, "error", "timed out at grain 1"),
        ("kill -ABRT $$", ":", "differs", "-signalled: SIGABRT at grain 1"),
        ("kill -ABRT $$", "kill -ABRT $$", "error", "signalled: SIGABRT at grain 1"),
        ("echo a; kill -ABRT $$", "echo b; kill -ABRT $$", "differs", "+b"),
        ("trap 'kill -INT $$' EXIT", "trap 'kill -INT $$' EXIT", "same", "1 same"),
        ("exit 1", "exit 2", "differs", "+exited with status 2"),
    ] {
        let project = Project::doing(old, new);
        project.grain("g", "#@ timeout: 700ms\ngo\n");
        assert_contains(&project.expect("g", outcome), shown);
    }
}

#[test]
fn a_timeout_while_computing_is_believed_only_if_it_happens_again() {
    let project = Project::doing(":", r#"mkdir "$(dirname "$0")/../once" 2>/dev/null && while :; do :; done"#);
    project.grain("g", "#@ timeout: 1s\ngo\n");
    project.expect("g", "same");
}

#[test]
fn an_idle_hang_that_was_seen_once_counts() {
    let hangs_once = r#"mkdir "$(dirname "$0")/../once" 2>/dev/null && sleep 60"#;
    let project = Project::doing(":", hangs_once);
    project.grain("g", "#@ timeout: 2s\ngo\n");
    assert_contains(&project.expect("g", "differs"), "the new version did this in 1 of");

    let project = Project::doing(hangs_once, ":");
    project.grain("g", "#@ timeout: 2s\ngo\n");
    assert_contains(&project.expect("g", "error"), "timed out at grain 1");
}

#[test]
fn a_failed_start_is_an_error_that_says_why() {
    let project = Project::shell("", "echo no licence; exit 7");
    project.grain("g", "echo hi\n");
    assert_contains(
        &project.expect("g", "error"),
        "failed to start: exited with status 7 before the first prompt\nno licence",
    );
    std::fs::remove_file(project.path("new/repl")).unwrap();
    assert_contains(&project.expect("g", "error"), "No such file or directory");
    assert_eq!(project.gristmill(&["check"]).code, 2);
}

#[test]
fn a_subject_that_kills_its_keeper_is_an_error_and_the_run_goes_on() {
    let project = Project::shell("", "");
    project.grain("a", "kill -KILL $PPID\n").grain("b", "echo fine\n");
    let sandboxes = tempfile::tempdir().unwrap();
    let output = crate::project::Output::of(
        project.command(&["run", "all", "--format", "json"]).env("TMPDIR", sandboxes.path()),
    );
    let tests = &output.json()["pairs"][0]["tests"];
    assert_eq!([&tests[0]["outcome"], &tests[1]["outcome"]], ["error", "same"]);
    assert_eq!(std::fs::read_dir(sandboxes.path()).unwrap().count(), 0);
}

#[test]
fn one_program_can_be_compared_in_two_environments() {
    let project = Project::shell("", "");
    let settings = project.read("gristmill.toml").replace("path = 'new'", "path = 'old'\nenv = { MODE = 'fast' }");
    project.write("gristmill.toml", settings).configure("env = { MODE = 'slow' }").grain("g", "echo $MODE\n");
    assert_contains(&project.expect("g", "differs"), "-slow\n    2 +fast");
}

#[test]
#[ignore = "needs libfaketime"]
fn the_clock_can_be_frozen() {
    let project = Project::shell("", "");
    project.configure("[sandbox]\nclock = '2001-02-03 04:05:06'").grain("g", "sleep 0.01; date '+%F %T'\n");
    project.expect("g", "same");
    assert_contains(&project.transcript("g"), "2001-02-03 04:05:06");
    let record = project.path("memory");
    project.grain("g", format!("ls /dev/shm/faketime_shm_$$ >>{}\n", record.display())).expect("g", "same");
    let left: Vec<_> = project.read("memory").lines().map(|file| std::path::Path::new(file).exists()).collect();
    assert_eq!(left, [false; 2]);
}

#[test]
fn a_frozen_clock_without_libfaketime_is_a_clear_error() {
    let project = Project::doing(":", ":");
    project.configure("[sandbox]\nclock = '2001-02-03 04:05:06'");
    let output = crate::project::Output::of(project.command(&["run", "g"]).env("GRISTMILL_FAKETIME", "/nowhere"));
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "needs libfaketime");
}

#[test]
#[ignore = "needs libfaketime and a C compiler"]
fn a_frozen_clock_refuses_a_program_that_it_cannot_affect() {
    let project = Project::tool("");
    project.configure("[sandbox]\nclock = '2001-02-03 04:05:06'").grain("g", "tool\n");
    project.write("plain.c", "int main(void) { return 0; }\n");
    project.write("go.c", "__attribute__((section(\".go.buildinfo\"))) int mark = 1;\nint main(void) { return 0; }\n");
    let run_after = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-c", script]).current_dir(project.root()).status().unwrap().success());
        project.gristmill(&["run", "g"])
    };
    assert_eq!(run_after("cc plain.c -o new/tool").code, 0);
    let refusals = [
        ("cc -static plain.c -o new/tool", "it is linked statically"),
        ("cc -static-pie plain.c -o new/tool", "it is linked statically"),
        ("mv new/tool lang; echo \"#!$PWD/lang\" >new/tool; chmod +x new/tool", "/lang is linked statically"),
        ("echo \"#!/usr/bin/env -S A=b $PWD/lang\" >new/tool", "/lang is linked statically"),
        ("cc go.c -o new/tool", "it is written in Go"),
    ];
    for (script, wanted) in refusals {
        let output = run_after(script);
        assert_eq!(output.code, 2, "{script}");
        assert_contains(&(output.stdout + &output.stderr), wanted);
    }
    // Only root can give a file away.
    if rustix::process::getuid().is_root() {
        let output = run_after("cc plain.c -o new/tool; chown 65534 new/tool; chmod u+s new/tool");
        assert_contains(&(output.stdout + &output.stderr), "it is setuid");
    }
}

#[test]
fn a_crash_leaves_no_core_file_and_has_the_limit_that_stops_dump_handlers() {
    let project =
        Project::tool("awk '/core file/ { print \"limit\", $5 }' /proc/$$/limits; sh -c 'kill -SEGV $$'; echo [$(ls)]");
    project.grain("g", "tool 2>/dev/null\n").expect("g", "same");
    let may_dump = rustix::process::getrlimit(rustix::process::Resource::Core).maximum != Some(0);
    assert_contains(&project.transcript("g"), &format!("limit {}\n[]", u8::from(may_dump)));
}
