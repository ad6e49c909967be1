//! A server with its client.

use std::io::Read;
use std::net::TcpListener;

use crate::project::{Project, assert_contains};
use crate::toy::toy_project;

fn served(server: &str, address: &str, more: &str) -> Project {
    let client = format!(
        "command = '{{version}}/toy client {address}'\nprompt = '> $'\nenv = {{ OWN = '{{version}}', PORT = '{{port}}' }}"
    );
    let project = toy_project(&format!("[server]\n{server}\n\n[client]\n{client}\n{more}"));
    project.grain("g", "cat $OWN/name; echo\n");
    project
}

fn on_port(more: &str) -> Project {
    served("command = '{version}/toy server {port}'", "{port}", more)
}

#[test]
fn the_port_is_masked_and_data_is_taken_after_the_server_has_gone() {
    let project = on_port("");
    project.grain("port", "echo on $PORT; echo $PORT >port\n");
    project.expect("port", "same");
    project.grain("save", "[ $(cat $OWN/name) = new ] && mkdir saved\n");
    assert_contains(&project.expect("save", "differs"), "-saved at the stop");
}

#[test]
fn text_that_only_looks_like_the_port_is_compared() {
    let project = on_port("");
    project.grain("all", "seq 9000 33000\n").grain("near", "echo 1$PORT\n");
    project.expect("all.gr", "same");
    project.expect("near", "noisy");
}

#[test]
fn every_ready_check_works_and_so_does_a_daemon() {
    for (server, address) in [
        ("command = '{version}/toy server {port}'\nready = { output = '^listening$' }", "{port}"),
        ("command = '{version}/toy server {data}/socket'\nready = { socket = '{data}/socket' }", "socket"),
        ("command = '{version}/toy server socket'\nready = { file = 'socket' }", "socket"),
        ("command = '{version}/toy daemon {port}'", "{port}"),
    ] {
        let project = served(server, address, "");
        assert_contains(&project.expect("g", "differs"), "-old\n    2 +new");
        assert_eq!(project.transcript("g").matches("‹finished›").count(), 2, "{server}");
        assert!(!project.has_survivors());
    }
}

#[test]
fn a_server_is_stopped_by_its_command_or_signal() {
    let by_command = served(
        "command = '{version}/toy server {port}'\nstop = 'kill $(cat pid); cp {version}/name stopper; rm pid'",
        "{port}",
        "",
    );
    assert_contains(&by_command.grain("g", "echo $PPID >pid\n").expect("g", "differs"), "data: stopper");
    let by_signal = served("command = '{version}/toy server {port}'\nstop_signal = 'usr1'", "{port}", "");
    by_signal.grain("g", "[ $(cat $OWN/name) = new ] && mkdir saved\n");
    assert!(!by_signal.expect("g", "differs").contains("saved at the stop"));
}

#[test]
fn a_server_that_will_not_stop_is_killed_and_that_is_an_error() {
    let project = served("command = '{version}/toy server {port}'\nstop_signal = 'PIPE'\ntimeout = '1s'", "{port}", "");
    assert_contains(&project.grain("g", ":\n").expect("g", "error"), "the server did not stop");
    assert!(!project.has_survivors());
}

#[test]
fn a_crash_of_the_server_belongs_to_its_grain() {
    let project = on_port("");
    project.grain("ok", "echo ok\n").grain("crash", "[ $(cat $OWN/name) = new ] && kill -SEGV $PPID\n");
    project.write("universe/t.ts", "ok.gr\ncrash.gr\nok.gr\n");
    assert_contains(&project.expect("t", "differs"), "+the server signalled: SIGSEGV at grain 2");
}

#[test]
fn what_the_server_logs_for_a_grain_counts_and_its_chatter_and_its_id_do_not() {
    let project = served("command = \"sh -c 'cat {version}/name; exec {version}/toy server {port}'\"", "{port}", "");
    project.grain("quiet", "echo process $PPID was asked >&2\n");
    project.expect("quiet", "same");
    project.grain("loud", "[ $(cat $OWN/name) = new ] && echo ERROR: bad sum >&2\n");
    assert_contains(&project.expect("loud", "differs"), "loud.gr, server log\n    1 +ERROR: bad sum");
    project.configure("[compare]\nserver_log = false").expect("loud", "same");
}

#[test]
fn a_crash_of_any_process_of_the_server_counts_though_its_parent_says_nothing() {
    let project = on_port("");
    // The server runs each line in a shell of its own, and ignores how that ends.
    project.grain("g", "[ $(cat $OWN/name) = new ] && kill -SEGV $$\n");
    assert_contains(&project.expect("g", "differs"), "+a process of the server was killed by SIGSEGV");
    assert_eq!(project.json(&["groups"]).0["groups"][0]["severity"], "crash");
    assert_contains(&project.grain("both", "kill -ABRT $$\n").expect("both", "error"), "killed by SIGABRT at grain 1");
    project.configure("[compare]\nother_processes = false").expect("g.gr", "same");
}

#[test]
fn commands_work_beside_a_server() {
    let client = "kind = 'command'\ncommand = 'bash'\nname = 'ask'";
    let project = toy_project(&format!("[server]\ncommand = '{{version}}/toy server {{port}}'\n[client]\n{client}"));
    let asking = |line: &str| {
        format!("ask -c 'exec 3<>/dev/tcp/127.0.0.1/$0; echo \"$1\" >&3; head -n 1 <&3' $port \"{line}\"\n")
    };
    project.grain("same", asking("echo port $port")).grain("g", asking("cat $version/name; echo"));
    project.expect("same", "same");
    assert_contains(&project.expect("g", "differs"), "-> old\n    1 +> new");
}

#[test]
fn a_server_that_exits_at_once_shows_its_log() {
    let project = served("command = \"sh -c 'echo bad config {port}; exit 4'\"", "{port}", "");
    assert_contains(&project.expect("g", "error"), "the server exited with status 4 before it was ready\nbad config");
}

#[test]
fn a_stranger_on_the_port_never_answers_and_the_race_is_run_again() {
    let project = served("command = '{workspace}/server {version} {port} {workspace}'", "{port}", "");
    let fifo = |name| rustix::fs::mkfifoat(rustix::fs::CWD, project.path(name), 0o600.into()).unwrap();
    ["port", "taken"].into_iter().for_each(fifo);
    // The first server tells its port, and goes on only when a stranger has it.
    project.script("server", "#!/bin/sh\nmkdir $3/once && echo $2 >$3/port && cat $3/taken\nexec $1/toy server $2");
    std::thread::scope(|scope| {
        let stranger = scope.spawn(|| {
            let port: u16 = project.read("port").trim().parse().unwrap();
            let waiting = std::fs::File::options().write(true).open(project.path("taken")).unwrap();
            let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
            drop(waiting);
            listener
        });
        assert_contains(&project.expect("g", "differs"), "-old\n    2 +new");
        let listener = stranger.join().unwrap();
        listener.set_nonblocking(true).unwrap();
        assert!(
            listener.accept().map(|(mut stream, _)| stream.read(&mut [0])).is_err(),
            "someone connected to the stranger"
        );
    });
}

#[test]
fn late_output_is_never_lost_and_a_sentinel_gives_it_to_its_grain() {
    for (sentinel, grain) in [
        ("", None),
        ("sentinel = { send = 'echo DO\"\"NE', expect = '^> (?<answer>DONE)|DONE' }", Some("grain 1 of 2")),
    ] {
        let project = on_port(sentinel);
        project.grain("slow", "printf '> '; sleep 0.2; cat $OWN/name; echo\n").grain("ok", "echo ok\n");
        project.write("universe/t.ts", "slow.gr\nok.gr\n");
        let shown = project.expect("t", "differs");
        assert_contains(&shown, "old\n");
        assert!(grain.is_none_or(|grain| shown.contains(grain) && !shown.contains("grain 2 of 2")), "{shown}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn namespaces_give_each_session_the_same_port_and_path() {
    let sandbox = "[sandbox]\nnamespaces = true\nport = 4242\ndata_at = '/var/lib/gristmill-toy/data'";
    let project = served("command = '{version}/toy server 4242'", "4242", sandbox);
    for number in 0..12 {
        project.grain(&format!("many/{number}"), format!("echo {number} >>/var/lib/gristmill-toy/data/f; cat f\n"));
    }
    assert_eq!(project.run("many/*")["counts"]["same"], 12);
    assert_contains(&project.transcript("many/7"), "cat f\n7\n> ");
    assert!(!std::path::Path::new("/var/lib/gristmill-toy").exists());
    assert!(!project.has_survivors());
}
