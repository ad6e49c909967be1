//! Watch mode on the working tree and on a linked worktree, and the workbench.

use std::sync::mpsc;
use std::time::Duration;

use gristmill::workspace::{Watcher, Workspace};

use crate::repo::Repo;
use crate::terminal::Terminal;

fn watch(repo: &Repo, arguments: &[&str]) -> Terminal {
    Terminal::start(repo.command(&[&["run", "all", "--watch"], arguments].concat()), 120, 100)
}

/// Waits for `summary`, and then until the watcher is idle. A commit in the middle of a round would start two.
#[track_caller]
fn wait_for_round(terminal: &mut Terminal, summary: &str) {
    let is_idle = |it: &Terminal| it.text().split_once(summary).is_some_and(|(_, rest)| rest.contains("Watching for"));
    terminal.wait_until(summary, is_idle);
}

#[test]
fn each_edit_and_each_commit_is_run() {
    let repo = Repo::holding_workspace();
    repo.sh("mkdir -p empty/folder");
    let mut terminal = watch(repo.shows("cat data empty/*/* 2>/dev/null"), &[]);
    wait_for_round(&mut terminal, "run 1  HEAD → .: 1 same");
    repo.sh("echo 2 > data");
    wait_for_round(&mut terminal, "run 2  HEAD → .: 1 differs");
    repo.sh("git commit -qam new");
    wait_for_round(&mut terminal, "run 3  HEAD → .: 1 same");
    repo.sh("echo 3 > ../file; mv ../file empty/folder");
    wait_for_round(&mut terminal, "run 4  HEAD → .: 1 differs");
    repo.new_builds();
    repo.shows("cat data");
    terminal.wait_for("g.gr changed").wait_for("run 5  HEAD → .: 1 same");
    assert_eq!(repo.new_builds(), 0);
}

#[test]
fn ignored_files_and_the_index_wake_nobody() {
    let repo = Repo::new();
    repo.sh("printf '*.o\\ntarget/\\n' > .gitignore; mkdir target; touch untracked");
    let workspace = Workspace::load(&repo.project.path("qa")).unwrap();
    let (sender, changes) = mpsc::channel();
    let mut watcher = Watcher::new(move |changed| drop(sender.send(changed))).unwrap();
    watcher.watch(gristmill::subject::locate(&workspace, ".").unwrap().watched(&workspace)).unwrap();
    repo.sh("touch main.o target/program .data.swp; git add untracked; echo 2 > data");
    let changed = changes.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(Vec::from_iter(changed), [repo.project.path("repo/data").canonicalize().unwrap()]);
}

#[test]
fn the_head_of_a_linked_worktree_is_followed() {
    let repo = Repo::new();
    repo.sh("echo 2 > data; commit new; git worktree add -q --detach ../linked old");
    let mut terminal = watch(repo.builds("../linked", "true"), &["--versions", "old,HEAD"]);
    terminal.wait_for("run 1  old → HEAD: 1 same");
    repo.sh("git -C ../linked checkout -q --detach new");
    terminal.wait_for("run 2  old → HEAD: 1 differs");
}

#[test]
fn the_launch_dialog_offers_the_working_tree_and_rebuilds_once() {
    let repo = Repo::new();
    repo.sh("echo 2 > data");
    let mut command = repo.command(&[]);
    command.env("TERM", "xterm-256color");
    let mut terminal = Terminal::start(command, 120, 40);
    terminal.wait_for("HEAD → .").press("3 r").wait_for("the working tree, as it is now");
    terminal.press("enter").wait_for("Run 1").wait_for("1 differs").wait_for("done in");
    assert_eq!(repo.new_builds(), 2);
    terminal.press("r").click("Rebuild").wait_for("‹ on ›");
    terminal.press("enter").wait_for("Run 2").wait_for("done in");
    assert_eq!(repo.new_builds(), 2);
    repo.sh("echo 1 > data");
    terminal.press("r").wait_for("Rebuild  ‹ off ›").press("enter").wait_for("Run 3").wait_for("1 same");
    assert_eq!(repo.new_builds(), 1);
}

#[test]
fn an_edited_input_runs_its_tests_and_an_edited_build_script_builds() {
    let repo = Repo::new();
    repo.sh("echo 2 > data; commit new");
    let root = repo.project.root().display();
    repo.project.write("elsewhere/part", "true").write("qa/build.sh", "true");
    repo.project.write("qa/universe/grains/other.gr", format!("tool 'echo >> {root}/other.log; cat made 2>&1'\n"));
    repo.builds("../repo", "sh {workspace}/build.sh").shows(&format!(". {root}/elsewhere/part"));
    let mut terminal = watch(&repo, &["--versions", "old,new"]);
    wait_for_round(&mut terminal, "run 1  old → new: 2 same");
    repo.project.write("other.log", "").write("elsewhere/part", "cat data");
    wait_for_round(terminal.wait_for("elsewhere/part changed"), "run 2  old → new: 1 same, 1 differs");
    assert_eq!(repo.project.read("other.log"), "");
    repo.project.write("qa/build.sh", "cp data made");
    wait_for_round(terminal.wait_for("build.sh changed"), "run 3  old → new: 2 differs");
}
