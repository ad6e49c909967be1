//! What a database server needs: a command for readiness, an ordinary user, live views and tidy shared memory.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::project::{Project, assert_contains, named};

/// A shell project whose server runs `script` and then idles. The rest of `[server]` follows in `settings`.
fn with_server(project: Project, script: &str, settings: &str) -> Project {
    project.script("server", &format!("#!/bin/sh\n{script}\nexec sleep 60\n"));
    project.configure(&format!("[server]\ncommand = '{{workspace}}/server {{version}}'\n{settings}"));
    project
}

#[test]
fn a_server_is_ready_once_a_command_succeeds() {
    let project = Project::doing("cat state", "echo up");
    // The server comes up only after the third try.
    let script = "until [ $(cat tries 2>/dev/null | wc -l) -ge 3 ]; do sleep 0.01; done; echo up >s; mv s state";
    let settings = "ready = { command = 'echo >>tries; test -e {data}/state' }\n[data]\nignore = ['tries']";
    with_server(project, script, settings).expect("g", "same");
}

#[test]
fn a_ready_command_that_never_succeeds_is_quoted() {
    let settings = "ready = { command = 'echo no answer; false' }\ntimeout = '300ms'";
    let shown = with_server(Project::doing(":", ":"), "", settings).expect("g", "error");
    assert_contains(&shown, "not ready within 300ms: `echo no answer; false` exited with status 1");

    let settings = "ready = { command = 'no-such-program' }\ntimeout = '1h'";
    let shown = with_server(Project::doing(":", ":"), "", settings).expect("g", "error");
    assert_contains(&shown, "`server.ready` cannot be run");
}

#[test]
fn a_subject_that_refuses_root_can_be_shown_an_ordinary_user() {
    let project =
        Project::doing("[ $(id -u) != 0 ] && touch a && [ -O a ] && [ -O . ] && echo fine", "touch a; echo fine");
    project.configure("[sandbox]\nhide_root = true").expect("g", "same");
}

/// A server whose data differs in every session, and whose live view prints the file `table` while the server is up.
fn with_live_view(project: Project, view: &str) -> Project {
    // It ends well once it is asked to.
    let script = "mkfifo asked; exec 3<>asked; echo $$ >pid; echo up; exec head -n1 <&3 >/dev/null";
    let project = with_server(project, script, "ready = { output = 'up' }");
    project.configure(&format!("[[view]]\nname = 'dump'\nlive = true\n{view}"));
    project
}

const DUMP: &str = "command = 'kill -0 $(cat pid) && cat table'";

#[test]
fn a_live_view_asks_the_server_and_stands_for_the_whole_directory() {
    let project = with_live_view(Project::shell("V=old", "V=new"), DUMP);
    project.configure("[prepare]\ncommands = ['echo {version} >control; touch table']");
    project.grain("raw", "echo $V >journal\n").grain("rows", "echo $V >table\n");
    let pair = project.run("all");
    assert_eq!(named(&pair, "same"), ["raw.gr"]);
    assert_eq!(named(&pair, "differs"), ["rows.gr"]);
    let shown = project.gristmill(&["diff"]).stdout;
    assert_contains(&shown, "-old\n    1 +new");
    assert!(!shown.contains("control"), "{shown}");
}

#[test]
fn a_live_view_with_files_leaves_the_others_compared() {
    let project = Project::doing("echo 1 >db.raw; echo one >notes", "echo 2 >db.raw; echo two >notes");
    let shown = with_live_view(project, "command = 'true'\nfiles = ['db.*', 'pid', 'asked']").expect("g", "differs");
    assert!(shown.contains("notes") && !shown.contains("db.raw"), "{shown}");
}

#[test]
fn what_live_views_differ_in_from_the_start_is_told_once() {
    let project = Project::doing("echo row >>table", "echo row >>table");
    project.write("old/header", "format one\n").write("new/header", "format two\n");
    let project = with_live_view(project, "command = 'cat {version}/header; echo; cat table 2>/dev/null; true'");
    let output = project.gristmill(&["run", "g", "--versions", "old,new"]);
    assert_eq!(output.code, 1, "{}", output.stdout);
    assert_contains(&project.gristmill(&["diff", "(start state)"]).stdout, "-format one\n    1 +format two");
    assert_eq!(named(&project.json(&["report"]).0["pairs"][0], "same"), ["g.gr"]);
}

#[test]
fn a_live_view_that_fails_is_never_same() {
    let shown = with_live_view(Project::doing(":", ":"), DUMP).expect("g", "error");
    assert_contains(&shown, "the live view `dump` failed");
    with_live_view(Project::doing("touch table", ":"), DUMP).expect("g", "differs");
    // A grain may stop the server, and then nothing shows the data.
    let stop = "touch table; echo >asked; sleep 1";
    with_live_view(Project::doing(stop, stop), DUMP).expect("g", "error");
}

#[test]
fn a_large_or_noisy_data_directory_gets_a_hint() {
    let hint = |project: Project| project.gristmill(&["run", "g", "--versions", "old,new"]).stderr;
    let noise = "for name in a b c; do echo $$ >$name; done";
    assert_contains(
        &hint(Project::doing(noise, noise)),
        "has 3 files that the old version never leaves alike. Give it",
    );
    let large = "truncate -s 300M large";
    assert_contains(&hint(Project::doing(large, large)), "is past a limit on its size. Give it a `[[view]]`");
    assert!(!hint(Project::doing("echo 1 >a", "echo 2 >a")).contains("[[view]]"));
}

/// Makes a segment and a file of shared memory, maps a file that was there, and notes the segment's id and its own.
const SHARING_SERVER: &str = r#"#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>
int main(int count, char **words) {
    int segment = shmget(IPC_PRIVATE, 4096, 0600);
    for (int word = 1; word <= 2; word++) {
        int file = open(words[word], O_RDWR | O_CREAT, 0600);
        if (ftruncate(file, 4096) || mmap(0, 4096, PROT_READ, MAP_SHARED, file, 0) == MAP_FAILED) return 1;
        close(file);
    }
    FILE *notes = fopen(words[3], "w");
    fprintf(notes, "%d %d\n", segment, getpid());
    fclose(notes);
    puts("up");
    pause();
}"#;

#[test]
fn a_killed_server_leaves_no_shared_memory_of_its_own() {
    let project = Project::shell("", "");
    project.write("server.c", SHARING_SERVER);
    assert!(
        Command::new("cc").args(["server.c", "-o", "server"]).current_dir(project.root()).status().unwrap().success()
    );
    let earlier = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    let own = earlier.path().with_extension("own");
    let strangers = earlier.path().with_extension("stranger");
    let notes = project.path("notes");
    let words = format!("{} {} {}", earlier.path().display(), own.display(), notes.display());
    project.configure(&format!("[server]\ncommand = '{{workspace}}/server {words}'\nready = {{ output = 'up' }}"));
    let is_left = || {
        let segment = project.read("notes").split(' ').next().unwrap().to_owned();
        let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap();
        own.exists() || segments.lines().any(|line| line.split_whitespace().nth(1) == Some(&segment))
    };

    project.grain("stopped", "true\n").grain("timed-out", "#@ timeout: 50ms\nsleep 60\n");
    project.grain("crashed", format!("kill -KILL $(cut -d' ' -f2 {})\n", notes.display()));
    for grain in ["stopped", "timed-out", "crashed"] {
        project.gristmill(&["run", grain, "--versions", "old"]);
        assert!(!is_left(), "{grain}");
    }

    project.grain("long", format!("touch {}; sleep 60\n", project.path("begun").display()));
    let mut run = project.command(&["run", "long", "--versions", "old"]).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| project.path("begun").exists());
    assert!(is_left());
    let strangers = tempfile::TempPath::try_from_path(strangers).unwrap();
    fs::write(&strangers, "").unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| !is_left());
    assert!(earlier.path().exists() && strangers.exists());
}

fn wait_until(condition: impl Fn() -> bool) {
    let begun = Instant::now();
    while !condition() {
        assert!(begun.elapsed() < Duration::from_secs(30));
        std::thread::sleep(Duration::from_millis(5));
    }
}
