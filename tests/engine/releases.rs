//! The shipped workspaces, on real releases.

use crate::project::{Project, assert_contains, named};
use crate::real::Real;

#[test]
#[ignore = "needs SQLite 3.40.0 and 3.46.0; see workspaces/sqlite/README.md"]
fn sqlite_rounds_differently() {
    let project = Real::Sqlite.project();
    let (report, code) = project.json(&["run", "all", "--versions", "3.40.0,3.46.0"]);
    assert_eq!((code, named(&report["pairs"][0], "differs").len()), (1, 26));
    assert_contains(&project.gristmill(&["diff", "math/round-half"]).stdout, "-2.68\n    2 +2.67");
    assert_eq!(project.gristmill(&["run", "*", "--versions", "3.46.0,3.46.0"]).code, 0);
}

#[test]
#[ignore = "needs SQLite 3.40.0 and 3.46.0; see workspaces/sqlite/README.md"]
fn sqlite_keeps_its_history_in_the_sandbox() {
    let project = Real::Sqlite.project();
    // A grain that ends the shell is followed by a new one, in the same sandbox.
    project.grain("leave", ".exit\n").grain("look", ".shell cat $HOME/.sqlite_history | tr a-z A-Z\n");
    project.write("universe/history.ts", "leave.gr\nlook.gr\n");
    project.gristmill(&["run", "history.ts", "--versions", "3.40.0,3.46.0"]);
    assert_eq!(project.transcript("history.ts").matches(".EXIT\n").count(), 2);
}

#[test]
#[ignore = "needs Redis 7.2 and 8.8; see workspaces/redis/README.md"]
fn redis_gains_commands_and_is_steady_against_itself() {
    let project = Real::Redis.project();
    assert_eq!(project.gristmill(&["run", "all", "--versions", "7.2,8.8"]).code, 1);
    assert_contains(
        &project.gristmill(&["diff", "hash/get-and-delete"]).stdout,
        "-(error) ERR unknown command 'HGETDEL'",
    );
    assert_eq!(project.gristmill(&["run", "*", "--versions", "8.8,8.8"]).code, 0);
}

#[test]
#[ignore = "needs Redis 7.2 and 8.8; see workspaces/redis/README.md"]
fn the_redraws_of_redis_cli_on_a_full_terminal_do_not_count() {
    let project = Real::Redis.project();
    project.configure("[[version]]\nname = 'xterm'\npath = 'versions/8.8'\nenv = { TERM = 'xterm' }");
    assert_eq!(project.gristmill(&["run", "string/*", "--versions", "8.8,xterm"]).code, 0);
}

#[test]
#[ignore = "needs PostgreSQL 15.18 and 17.10; see workspaces/postgresql/README.md"]
fn postgresql_reads_hexadecimal_and_locks_as_before() {
    let project = Real::Postgresql.project();
    let (report, _) = project.json(&["run", "smoke", "--versions", "15.18,17.10"]);
    let pair = &report["pairs"][0];
    assert_eq!(named(pair, "differs"), ["number/hexadecimal-literal.gr"]);
    assert_eq!(named(pair, "same").len(), 7);
    assert_contains(&project.transcript("concurrent/row-lock.ts"), "‹blocked›\n‹released by a step of alice›");
}

/// What a grain gives in a plain shell: its streams, its status and its files. jq is started by its path, as
/// `client.command` has it, because 1.7.1 prints the name that it was started by.
fn plainly(project: &Project, version: &str, grain: &str) -> Vec<u8> {
    project.script("bin/jq", &format!("#!/bin/sh\nexec {}/current/bin/jq \"$@\"\n", project.root().display()));
    let script = r#"ln -sfn "versions/$1" current && rm -rf plain && cp -r fixture plain && cd plain && mkdir .home &&
        env -i PATH="$PWD/../bin:/usr/bin:/bin" HOME="$PWD/.home" LANG=C.UTF-8 TZ=UTC \
            sh "../universe/grains/$2" >../out 2>../errors
        echo "status $?"; cksum ../out ../errors; find . -type f | sort | xargs cksum"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, "sh", version, grain]).current_dir(project.root()).stdin(std::process::Stdio::null());
    shell.output().unwrap().stdout
}

#[test]
#[ignore = "needs jq 1.7.1 and 1.8.1; see workspaces/jq/README.md"]
fn every_outcome_on_jq_agrees_with_a_plain_loop() {
    let project = Real::Jq.project();
    let (report, code) = project.json(&["run", "all"]);
    assert_eq!((code, named(&report["pairs"][0], "differs").len()), (1, 49));
    for test in report["pairs"][0]["tests"].as_array().unwrap() {
        let [old, new] = Real::Jq.pair().map(|version| plainly(&project, version, test["name"].as_str().unwrap()));
        assert_eq!(test["outcome"], if old == new { "same" } else { "differs" }, "{}", test["name"]);
    }
    assert_eq!(project.gristmill(&["run", "*", "--versions", "1.8.1,1.8.1"]).code, 0);
}

#[test]
#[ignore = "needs Vim 9.0.1425 and 9.2.0193; see workspaces/vim-screen/README.md"]
fn vim_selects_in_another_colour_and_is_steady_against_itself() {
    let project = Real::VimScreen.project();
    project.write("suites/few.suite", "insert/word.gr\nvisual/characters.gr\nscroll/resize.gr\nmessage/timer.gr\n");
    let (report, _) = project.json(&["run", "few"]);
    assert_eq!(named(&report["pairs"][0], "differs"), ["visual/characters.gr"]);
    assert_contains(&project.gristmill(&["groups"]).stdout, "on colour 242 → black on colour 248");
    let (report, _) = project.json(&["run", "smoke", "--versions", "9.2.0193,9.2.0193"]);
    assert_eq!(named(&report["pairs"][0], "same").len(), 11);
}

#[test]
fn the_workbench_shows_the_same_screens_as_itself() {
    let project = crate::real::workbench_workspace();
    assert_eq!(named(&project.run("smoke"), "same").len(), 2);
    assert_contains(&project.transcript("edit/undo.gr"), "Undone: Saved universe/grains/light.gr");
}

#[test]
fn the_shipped_screen_workspaces_are_valid() {
    for name in ["vim-screen", "workbench"] {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("workspaces").join(name);
        assert_eq!(gristmill::workspace::Workspace::load(&root).unwrap().problems(), []);
    }
}

#[test]
fn the_shipped_workspaces_are_valid() {
    for subject in [Real::Sqlite, Real::Redis, Real::Empire, Real::Jq] {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("workspaces").join(subject.name());
        let workspace = gristmill::workspace::Workspace::load(&root).unwrap();
        assert_eq!(workspace.problems(), []);
        assert!(workspace.universe.grains.len() >= 150);
    }
}
