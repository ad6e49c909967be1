//! The suite runs as it always did.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{Capturing, grains_of, left_out};
use crate::project::{Output, Project, assert_contains};

#[test]
fn it_sees_the_same_output_statuses_signals_and_pipes() {
    let capturing = Capturing::new(
        r#"tool 'echo out; echo err >&2; exit 3' 2>&1; echo "status $?"
        printf 'one\ntwo\n' | { tool 'read -r line; echo "first: $line"'; cat; }
        tool 'echo a' | tool 'tr a b' | tool 'tr b c'
        { tool 'kill -TERM $$'; } 2>/dev/null; echo "status $?"
        tool 'exec yes' | head -1
        tool 'echo $PPID' >parent; [ "$(cat parent)" = $$ ] && echo child of the suite
        tool 'cat 2>/dev/null || echo closed' <&-
        (trap '' PIPE; tool 'kill -PIPE $$; echo ignored')
        mkfifo ready; tool 'trap "echo stopped; exit 7" USR1; echo >ready; while :; do :; done' &
        read -r line <ready; kill -USR1 $!; wait $!; echo "status $?"; rm ready
        echo the end >&2"#,
    );
    let path = format!("{}:/usr/bin:/bin", capturing.workspace.path("old").display());
    let alone = Output::of(Command::new("./check.sh").current_dir(capturing.checkout.root()).env("PATH", path));
    assert_contains(&alone.stdout, "child of the suite\nclosed\nignored\nstopped\nstatus 7\n");

    let captured = Output::of(&mut capturing.command(&["--", "./check.sh"]));
    assert_contains(&captured.stdout, &format!("{}11 calls on old", alone.stdout));
    assert_contains(&captured.stderr, &alone.stderr);
}

#[test]
fn calls_that_wait_for_each_other_run_at_once() {
    let capturing = Capturing::new(
        r#"for number in 1 2 3 4 5 6 7 8; do tool "echo $number" >out$number & done; wait
        mkfifo back
        tool 'echo ping; read -r answer; echo "$answer" >&2' <back | tool 'read -r word; echo "pong $word"' >back"#,
    );
    capturing.capture_all(10);
    assert_eq!(capturing.checkout.read("out8"), "8\n");
    assert_contains(&capturing.printed_without_project(), "pong ping");
}

#[test]
fn the_stand_in_is_first_on_the_path_and_at_the_printed_path() {
    let capturing = Capturing::new(
        r#"command -v tool; echo "$1"; echo "$GRISTMILL_SUBJECT"
        tool 'echo by name $V'; "$1" 'echo by path $V'; ln -s "$1" link; ./link 'echo by link $V'"#,
    );
    let elsewhere = Project::empty();
    elsewhere.script("tool", "#!/bin/sh\necho the installed one\n");
    let path = format!("{}:/usr/bin:/bin", elsewhere.root().display());
    let output =
        Output::of(capturing.command(&["--version", "new", "--", "./check.sh", "{subject}"]).env("PATH", path));
    let stand_in = output.stdout.lines().next().unwrap();
    assert_contains(&output.stderr, &format!("The stand-in for version new is {stand_in},"));
    let expected = format!("{stand_in}\n{stand_in}\n{stand_in}\nby name new\nby path new\nby link new\n3 calls");
    assert_contains(&output.stdout, &expected);
    assert!(!Path::new(stand_in).parent().unwrap().exists());
}

#[test]
fn it_gets_the_testers_input_which_is_not_stored() {
    let capturing = Capturing::new("tool 'echo unread'; tool cat");
    let mut command = capturing.json_command();
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"typed by hand\n").unwrap();
    drop(writer);
    let output = Output::of(command.stdin(reader));
    assert_contains(&output.stderr, "unread\ntyped by hand\n");
    assert_eq!(left_out(&output.json(), "cause"), ["it read your own standard input"]);
    capturing.assert_not_stored("typed by hand");
}

#[test]
fn a_suite_that_fails_keeps_its_calls_and_is_reported() {
    let output = Output::of(&mut Capturing::new("tool 'echo a'; exit 5").json_command());
    assert_eq!(output.code, 1);
    assert_contains(output.json()["command"]["ended"].as_str().unwrap(), "5");
    assert_eq!(grains_of(&output.json()).len(), 1);
}

#[test]
fn an_interrupt_lets_it_clean_up_and_writes_nothing() {
    let capturing = Capturing::new(
        r#"trap 'kill $!; tool "echo cleaned up"; exit' TERM
        tool 'echo a' >/dev/null; tool 'echo started; exec sleep 600' & wait"#,
    );
    let mut command = capturing.command(&["--", "./check.sh"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    printed.read_line(&mut text).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    printed.read_to_string(&mut text).unwrap();
    assert_eq!(text, "started\ncleaned up\n");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!capturing.workspace.path("universe").exists());
}

#[test]
fn what_cannot_be_captured_is_said_with_a_hint() {
    let complaint = |mut command: Command| {
        let output = Output::of(&mut command);
        assert_eq!(output.code, 2, "{}", output.stdout);
        output.stderr
    };
    let capturing = Capturing::new("true");
    assert_contains(&complaint(capturing.command(&["--", "./check.sh"])), "make check TOOL={subject}");
    assert_contains(&complaint(capturing.command(&["--", "make check"])), "no shell reads the command");
    assert_contains(&complaint(capturing.command(&["--name", "../up", "--", "./check.sh"])), "../up");
    let home = capturing.home.root().to_str().unwrap();
    assert_contains(&complaint(capturing.command(&["--project", home, "--", "./check.sh"])), "your home folder");
    assert_contains(&complaint(Project::shell("", "").command(&["capture", "--", "true"])), "--preset cli");
}

#[test]
#[ignore = "needs valgrind"]
fn a_call_under_valgrind_is_captured_and_prints_nothing_more() {
    let capturing = Capturing::new("valgrind -q tool 'echo a' >log 2>&1");
    capturing.capture_all(1);
    assert_eq!(capturing.checkout.read("log"), "a\n");
}
