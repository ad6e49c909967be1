//! Interrupts, kills, a full disk, a damaged store, and two runs at once.

use std::process::{Child, Command, Stdio};

use rusqlite::Connection;
use rustix::process::{Pid, Signal, kill_process};

use crate::project::{GRISTMILL, Output, Project, assert_contains, named};

/// A run whose first test has been stored, and whose second is stuck until the file `go-on` exists.
fn stuck_run() -> (Project, Child) {
    let project = Project::doing("echo old", "echo new");
    let root = project.root().display();
    project.grain(
        "stuck",
        format!("[ -e {root}/go-on ] || {{ setsid {root}/old/lingerer & echo >{root}/started; wait; }}\n"),
    );
    project.script("old/lingerer", "#!/bin/sh\ntrap '' HUP TERM; sleep 600; :").configure("timeout = '10m'");
    let mut command = project.command(&["run", "all", "--jobs", "1", "--format", "json"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !project.path("started").exists() || project.json(&["diff"]).0["pairs"][0]["counts"]["differs"] != 1 {}
    (project, run)
}

fn assert_resumes(project: &Project) {
    assert_eq!(named(&project.json(&["diff"]).0["pairs"][0], "differs"), ["g.gr"]);
    assert_eq!(["diff", "groups", "report"].map(|command| project.gristmill(&[command]).code), [2; 3]);
    let (report, code) = project.write("go-on", "").json(&["run", "--resume"]);
    assert_eq!((code, &report["run"]), (1, &"1".into()));
    assert_eq!([named(&report["pairs"][0], "differs"), named(&report["pairs"][0], "same")], [["g.gr"], ["stuck.gr"]]);
}

#[test]
fn ctrl_c_stops_cleanly_and_keeps_what_finished() {
    let (project, run) = stuck_run();
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_contains(&String::from_utf8_lossy(&output.stdout), "\"differs\": 1");
    assert!(!project.has_survivors());
    assert_resumes(&project);
}

#[test]
fn after_sigkill_no_subject_survives_and_the_run_resumes() {
    let (project, mut run) = stuck_run();
    assert_contains(&project.gristmill(&["gc"]).stderr, "a run is using this workspace");
    run.kill().unwrap();
    run.wait().unwrap();
    while project.has_survivors() {}
    assert_resumes(&project);
}

#[test]
fn a_run_is_not_resumed_on_a_version_that_has_changed() {
    let project = Project::doing(":", ":");
    project.run("g");
    let output = project.write("new/lib.sh", "changed").gristmill(&["run", "--resume"]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "new/lib.sh has changed since run 1 finished");
    let output = project.configure("env = { A = 'b' }").gristmill(&["run", "--resume"]);
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "version `new`, or how it is run, has changed");
}

#[test]
fn two_first_runs_at_once_both_finish() {
    let project = Project::demo();
    let run = || project.json(&["run", "smoke", "--versions", "v1,v2"]);
    let [(one, one_code), (other, other_code)] =
        std::thread::scope(|scope| [scope.spawn(run), scope.spawn(run)].map(|it| it.join().unwrap()));
    assert_eq!((one_code, other_code), (1, 1));
    assert_ne!(one["run"], other["run"]);
    assert_eq!(named(&one["pairs"][0], "differs"), named(&other["pairs"][0], "differs"));
}

#[test]
fn a_full_disk_is_a_clear_error_and_earlier_runs_stay_whole() {
    let project = Project::doing("echo old", "echo new");
    let first = project.expect("g", "differs");
    for number in 0..30 {
        project.grain(&format!("big/{number}"), "head -c 100000 /dev/urandom >f.bin\n");
    }
    // Past this size a write fails, as it does on a full disk.
    let mut cramped = Command::new("sh");
    cramped.args(["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$0\" run 'big/*' --versions old", GRISTMILL]);
    let output = Output::of(cramped.current_dir(project.root()));
    assert_eq!(output.code, 2);
    assert_contains(&output.stderr, "if the disk is full");
    assert_eq!(project.gristmill(&["diff", "g", "--run", "1"]).stdout, first);
    assert_contains(&project.gristmill(&["run", "--resume"]).stdout, "30 ran");
}

fn database(project: &Project) -> Connection {
    Connection::open(project.path(".gristmill/store.db")).unwrap()
}

#[test]
fn a_damaged_blob_is_named_never_believed_and_mended_by_the_next_run() {
    let project = Project::doing("echo old | tee -a f", "echo new | tee -a f");
    project.write("fixture/f", "first\n").configure("[data]\nfixture = 'fixture'").expect("g", "differs");
    for damage in ["zeroblob(length(packed))", "(SELECT packed FROM blobs ORDER BY size LIMIT 1)"] {
        database(&project).execute(&format!("UPDATE blobs SET packed = {damage}"), []).unwrap();
        let shown = project.gristmill(&["diff"]);
        assert_eq!(shown.code, 2);
        assert_contains(&shown.stderr, "is damaged");
        assert_contains(&project.expect("g", "differs"), " first\n    2 -old\n    2 +new");
    }
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let project = Project::doing(":", ":");
    project.run("g");
    database(&project).pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(project.path(".gristmill/store.db")).unwrap();
    for command in [&["runs"][..], &["run", "g"], &["gc"]] {
        let output = project.gristmill(command);
        assert_eq!(output.code, 2);
        assert_contains(&output.stderr, "has format 99, which is newer");
    }
    assert_eq!(std::fs::read(project.path(".gristmill/store.db")).unwrap(), before);
}

#[test]
fn gc_frees_old_runs_and_nothing_that_a_kept_run_needs() {
    let project = Project::doing("echo old >>f", "echo new >>f");
    project.write("fixture/f", "first\n").configure("[data]\nfixture = 'fixture'");
    project.grain("big", "head -c 1000000 /dev/urandom >big\n").gristmill(&["run", "big", "--versions", "old"]);
    project.run("g");
    let kept = project.expect("g", "differs");
    let (report, _) = project.json(&["gc", "--keep", "1"]);
    assert_eq!(report["freed"]["runs"], 2);
    assert!(report["freed"]["bytes"].as_u64().unwrap() > 900_000, "{report}");
    assert_eq!(project.gristmill(&["diff", "g"]).stdout, kept);
    assert_eq!(project.gristmill(&["diff", "--run", "1"]).code, 2);
}

#[test]
fn a_store_works_with_the_journal_of_network_file_systems() {
    let project = Project::doing("echo 1", "echo 2");
    project.expect("g", "differs");
    let open = || Connection::open(project.path(".gristmill/store.db")).unwrap();
    open().pragma_update(None, "journal_mode", "DELETE").unwrap();
    for index in 0..30 {
        project.grain(&format!("more/{index}"), format!("echo {index}\n"));
    }
    assert_eq!(project.gristmill(&["run", "all"]).code, 1);
    assert_eq!(project.gristmill(&["gc"]).code, 0);
    project.expect("g", "differs");
    assert_eq!(open().pragma_query_value(None, "journal_mode", |row| row.get(0)), Ok("delete".to_owned()));
}
