//! A store that cannot be written to, for its permissions, its mount or a full disk.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use crate::project::{GRISTMILL, Output, Project, assert_contains};
use crate::released::with_released_store;

/// Runs a command that permissions hold for, even if the tests run as root.
fn unprivileged(project: &Project, arguments: &[&str]) -> Output {
    let mut command = project.command(arguments);
    if rustix::process::geteuid().is_root() {
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(|| Ok(remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE)?)) };
    }
    Output::of(&mut command)
}

fn chmod(project: &Project, mode: &str) {
    assert!(Command::new("chmod").args(["-R", mode]).arg(project.root()).status().unwrap().success());
}

/// Checks that the commands which only read say the same once nothing in the workspace can be written.
fn assert_readable(project: &Project, writable: &Project) {
    let elsewhere = Project::empty();
    let file = elsewhere.path("run.gristmill");
    chmod(project, "a-w");
    for command in ["diff", "groups", "report", "runs"] {
        let output = unprivileged(project, &[command]);
        assert_eq!((output.stdout, output.stderr), (writable.gristmill(&[command]).stdout, String::new()), "{command}");
    }
    let exported = unprivileged(project, &["export", file.to_str().unwrap()]);
    assert_eq!(exported.code, 0, "{}", exported.stderr);
    for command in [&["run", "all"][..], &["gc"]] {
        assert_contains(&unprivileged(project, command).stderr, "is read-only");
    }
    chmod(project, "u+w");
}

fn copy_of(project: &Project) -> Project {
    let copy = Project::empty();
    assert!(Command::new("cp").arg("-R").arg(project.path(".")).arg(copy.root()).status().unwrap().success());
    copy
}

#[test]
fn a_run_is_read_and_judged_again_in_a_read_only_workspace() {
    let project = Project::doing("echo old 1", "echo new 2");
    project.run("g");
    project.configure("[[mask]]\npattern = '\\d'");
    assert_readable(&project, &copy_of(&project));
}

#[test]
fn a_released_store_is_read_without_being_upgraded() {
    assert_readable(&with_released_store(), &with_released_store());
}

#[test]
fn what_a_killed_run_left_in_the_log_is_read_too() {
    for has_index in [true, false] {
        let project = Project::doing("echo old", "echo new");
        project.run("g");
        let database = Connection::open(project.path(".gristmill/store.db")).unwrap();
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        database.execute("UPDATE runs SET finished = NULL", []).unwrap();
        drop(database);
        if !has_index {
            std::fs::remove_file(project.path(".gristmill/store.db-shm")).unwrap();
        }
        assert_readable(&project, &copy_of(&project));
    }
}

/// Runs `script` in a copy of the workspace that is on a disk of 12 MiB. `gristmill` is a function there.
fn on_small_disk(project: &Project, script: &str) -> String {
    let disk = Project::empty();
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--size", "12582912", "--tmpfs"])
        .arg(disk.root())
        .arg("--chdir")
        .arg(disk.root());
    let script = format!("gristmill() {{ \"$0\" \"$@\" 2>&1; echo \"$1: $?\"; }}; cp -R \"$1\"/. .; {script}");
    Output::of(command.args(["sh", "-c", &script, GRISTMILL]).arg(project.root())).stdout
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_released_store_gets_its_room_from_old_builds() {
    let project = with_released_store();
    let said = on_small_disk(&project, "cat /dev/zero >filler 2>/dev/null; gristmill gc");
    assert_contains(&said, "free 1 MiB in some other way");
    project.write(".gristmill/builds/old/file", vec![1; 1 << 20]);
    assert_contains(
        &on_small_disk(&project, "cat /dev/zero >filler 2>/dev/null; gristmill gc --keep 1"),
        "Freed 1 run",
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn gc_frees_room_on_a_full_disk() {
    let project = Project::doing("echo old", "echo new");
    for number in 0..150 {
        project.grain(&format!("big/{number}"), "head -c 100000 /dev/urandom >f.bin\n");
    }
    let fill = "cat /dev/zero >filler 2>/dev/null";
    let by_another = format!(
        "gristmill run 'big/?.gr' --versions old; gristmill run g; {fill}; gristmill diff; gristmill gc --keep 1"
    );
    let by_a_run = format!("gristmill run 'big/*' --versions old; {fill}; gristmill gc --keep 0; gristmill run g");
    for script in [by_another, by_a_run] {
        let said =
            on_small_disk(&project, &format!("{script}; head -c 500000 /dev/zero >more && echo room; gristmill diff"));
        assert_contains(&said, "gc: 0\n");
        assert_contains(&said, "room\n");
        assert!(!said.contains("diff: 2") && said.ends_with("diff: 1\n"), "{said}");
    }
}
