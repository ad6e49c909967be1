//! Privacy, and text that must stay text.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use crate::project::{GRISTMILL, Output, Project, assert_contains};

#[test]
fn a_value_never_becomes_shell() {
    let project = Project::doing(r#"echo 1 >'$(touch injected);.dat'"#, r#"echo 2 >'$(touch injected);.dat'"#);
    project.configure("[[view]]\ncommand = 'cat {file}; ls'");
    let shown = project.expect("g", "differs");
    assert_contains(&shown, "+2\n");
    assert!(!shown.contains(" injected\n"), "{shown}");
}

#[test]
fn escape_codes_never_reach_the_testers_terminal() {
    let project = Project::doing(":", r"printf '\033]0;title\007\033[2J\302\233x\n'; touch $(printf 'a\033[31m')");
    project.grain("n\x1b[1m\u{9b}", "go\n");
    for format in ["text", "json"] {
        for command in [
            &["run", "all"][..],
            &["diff"],
            &["diff", "--show", "raw"],
            &["diff", "--show", "transcript"],
            &["diff", "\x1b"],
        ] {
            let output = Output::of(project.command(command).args(["--format", format]).env("CLICOLOR_FORCE", "1"));
            let printed = output.stdout + &output.stderr;
            for raw in ["\x1b]", "\x1b[2J", "\x07", "\u{9b}", "a\x1b[31m", "n\x1b[1m\u{9b}"] {
                assert!(!printed.contains(raw), "{raw:?} in {printed:?}");
            }
        }
    }
}

#[test]
fn looking_at_a_workspace_runs_none_of_its_commands() {
    let project = Project::shell("", "");
    let touch = format!("touch {}", project.path("ran").display());
    project.write("old/lib.sh", &touch).grain("g", ":\n").configure(&format!("[prepare]\ncommands = ['{touch}']"));
    for command in [&["runs"][..], &["diff"], &["gc"], &["check", "--no-run"], &["compose", "c", "--granularity", "2"]]
    {
        project.gristmill(command);
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn the_store_and_the_sandboxes_are_private_and_no_sandbox_is_left() {
    let project = Project::shell("", "");
    let sandboxes = tempfile::tempdir().unwrap();
    project
        .grain("g", "stat -c %a ..; chmod 0 .\n")
        .command(&["run", "g"])
        .env("TMPDIR", sandboxes.path())
        .output()
        .unwrap();
    assert_contains(&project.transcript("g"), "\n700\n");
    let mode = |path| std::fs::metadata(project.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(".gristmill"), mode(".gristmill/store.db")], [0o700, 0o600]);
    assert_eq!(project.read(".gristmill/.gitignore"), "*\n");
    assert_eq!(std::fs::read_dir(sandboxes.path()).unwrap().count(), 0);
}

#[test]
fn no_name_or_link_leads_a_write_out_of_the_workspace() {
    let (project, outside) = (Project::doing(":", ":"), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("precious"), "").unwrap();
    let link = |name| std::os::unix::fs::symlink(outside.path(), project.path(name)).unwrap();
    assert_eq!(project.gristmill(&["compose", "../../x", "--granularity", "2"]).code, 2);
    link("suites");
    assert_eq!(project.gristmill(&["compose", "x", "--granularity", "2"]).code, 2);
    link(".gristmill");
    assert_eq!(project.gristmill(&["run", "g"]).code, 2);
    std::fs::remove_file(project.path(".gristmill")).unwrap();
    project.run("g");
    link(".gristmill/builds");
    assert_eq!(project.gristmill(&["gc"]).code, 2);
    assert_eq!(project.configure("[paths]\nsuites = '../x'").gristmill(&["check", "--no-run"]).code, 2);
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn the_keeper_removes_only_a_sandbox() {
    let project = Project::empty();
    for name in ["precious", "gristmill-backup"] {
        project.write(&format!("{name}/inputrc"), "mine");
        let (ours, theirs) = UnixStream::pair().unwrap();
        drop(ours);
        for (input, cause) in
            [(Stdio::null(), "only Gristmill itself"), (OwnedFd::from(theirs).into(), "not a sandbox")]
        {
            let output = Output::of(Command::new(GRISTMILL).arg("--keeper").arg(project.path(name)).stdin(input));
            assert_eq!(output.code, 2);
            assert_contains(&output.stderr, cause);
            assert_eq!(project.read(&format!("{name}/inputrc")), "mine");
        }
    }
}
