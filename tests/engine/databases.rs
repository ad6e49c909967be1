//! What a database server needs: a command for readiness, an ordinary user, live views and tidy shared memory.

use crate::project::{Project, assert_contains};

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
