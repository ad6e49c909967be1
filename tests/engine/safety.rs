//! Passwords, privacy, and text that must stay text.

use std::os::unix::fs::PermissionsExt;

use crate::project::{Output, Project, assert_contains};

const LOGIN: &str = "login = [{ expect = 'password: $', send = '{password}' }]";

#[test]
fn a_password_of_1_is_hidden_where_it_is_sent_and_every_other_1_is_compared() {
    let project = Project::shell("printf 'password: '; read -r _; says=1", "printf 'password: '; read -r _; says=2");
    project.configure(&format!("{LOGIN}\n[[user]]\nname = 'u'\npassword = '1'")).grain("g", "echo $says\n");
    assert_contains(&project.expect("g", "differs"), "-1\n    2 +2");
    assert_contains(&project.transcript("g"), "password: ‹password›\n> echo");
}

#[test]
fn a_password_from_the_environment_is_stored_nowhere() {
    const SECRET: &str = "correct-horse";
    let asks = "printf 'password: '; read -r heard";
    let project = Project::shell(asks, &format!("{asks}; echo you said $heard"));
    project
        .configure(&format!("{LOGIN}\n[[user]]\nname = 'u'\npassword_env = 'TOY_PASSWORD'"))
        .grain("g", "echo $heard\n");
    assert_contains(&project.gristmill(&["run", "g"]).stderr, "$TOY_PASSWORD, which is not set");

    let output = Output::of(project.command(&["run", "g"]).env("TOY_PASSWORD", SECRET));
    assert_eq!(output.code, 1);
    assert_contains(&project.transcript("g"), "you said {password}");
    let store = gristmill::store::Store::open(&project.path(".gristmill")).unwrap();
    let blobs = store.blobs_needed_by(&store.runs().unwrap()).unwrap();
    let stored = blobs.iter().map(|hash| store.read_blob(hash).unwrap().to_vec());
    for bytes in stored.chain([std::fs::read(project.path(".gristmill/store.db")).unwrap(), output.stdout.into()]) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET));
    }
}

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
fn check_names_a_file_that_the_subject_writes_in_the_testers_home() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join(".profile"), "").unwrap();
    let project = Project::shell("", &format!("echo x >>{}/.history", home.path().display()));
    let output = Output::of(project.grain("g", ":\n").command(&["check"]).env("HOME", home.path()));
    let said = output.stdout + &output.stderr;
    assert_contains(&said, "/.history changed during the sessions");
    assert!(!said.contains(".profile"), "{said}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_namespaces_the_system_names_the_private_home_too() {
    let project = Project::doing(r#"getent passwd "$(id -u)" | cut -d: -f6"#, "echo $HOME");
    project.configure("[sandbox]\nnamespaces = true").expect("g", "same");
}
