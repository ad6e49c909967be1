//! Watch mode reruns what a change affects, and nothing else.

use rustix::process::Signal;

use crate::mill::{mill, open};
use crate::project::Project;
use crate::terminal::Terminal;

/// Two grains, on versions that note each grain that the new one is sent.
fn noting() -> Project {
    let project = Project::shell("say() { echo $1; }", "");
    project.write("new/lib.sh", format!("say() {{ echo $1; echo $1 >> '{}'; }}\n", project.path("said").display()));
    project.grain("a", "say a\n").grain("b", "say b\n");
    project
}

fn said(project: &Project) -> Vec<String> {
    let mut said: Vec<_> = project.read("said").lines().map(str::to_owned).collect();
    project.write("said", "");
    said.sort();
    said.dedup();
    said
}

fn watch(project: &Project, arguments: &[&str]) -> Terminal {
    Terminal::start(project.command(&[&["run", "--watch"], arguments].concat()), 120, 100)
}

#[test]
fn an_edit_reruns_its_test_a_rebuild_all_and_a_mask_none() {
    let project = noting();
    let mut terminal = watch(&project, &["all"]);
    terminal.wait_for("run 1  old → new: 2 same");
    assert_eq!(said(&project), ["a", "b"]);

    project.grain("b", "say c\n");
    terminal.wait_for("b.gr changed").wait_for("run 2  old → new: 2 same");
    assert_eq!(said(&project), ["c"]);

    project.write("new/lib.sh", project.read("new/lib.sh").replace("echo $1;", "echo $1$1;"));
    terminal.wait_for("version new changed").wait_for("run 3  old → new: 2 differs");
    assert_eq!(said(&project), ["a", "c"]);

    project.configure("\n[[mask]]\npattern = '^a+$'");
    terminal.wait_for("judged again").wait_for("run 3  old → new: 1 same, 1 differs");
    assert_eq!(said(&project), [""; 0]);

    project.grain("a", "#@ timeout: soon\n");
    terminal.wait_for("soon");
    project.grain("a", "say d\n");
    terminal.wait_for("run 4  old → new: 2 differs");
    assert_eq!(said(&project), ["d"]);
    assert_eq!(terminal.signal(Signal::INT).wait_for_exit().code(), Some(130));
}

#[test]
fn a_branch_that_moves_is_run_again() {
    let project = mill();
    let git = |words: &[&str]| {
        gristmill::subject::git::output(gristmill::subject::git::command(&project.path("repo")).args(words)).unwrap()
    };
    git(&["branch", "next", "v1"]);
    let mut terminal = watch(&project, &["refuse", "--versions", "v1,next"]);
    terminal.wait_for("run 1  v1 → next: 1 same");
    git(&["branch", "--force", "next", "v2"]);
    terminal.wait_for("run 2  v1 → next: 1 differs");
}

#[test]
fn a_version_that_changes_its_own_inputs_does_not_run_for_ever() {
    let project = Project::doing(":", r#"log="$(dirname "$0")/log"; echo x >>"$log"; cat "$log" >/dev/null"#);
    watch(&project, &["all"]).wait_for("changes whenever it runs").wait_for("Watching for changes");
}

#[test]
fn the_run_tab_goes_on_from_the_run_that_it_shows() {
    let project = noting();
    let mut terminal = open(&project);
    terminal.press("t").wait_for("done in").press("w").wait_for("◉ watching");
    assert_eq!(said(&project), ["a", "b"]);
    project.grain("c", "say c\n");
    terminal.wait_for("Run 2").wait_for("3/3  ✓ 3 same").wait_for("◉ watching");
    assert_eq!(said(&project), ["c"]);
}

#[test]
fn an_edit_reruns_its_test_in_every_configuration() {
    let project = noting();
    project.write("m.pict", "tone: x, y\n").configure("[configurations]\nmodel = 'm.pict'\nenv = { T = '{tone}' }");
    let mut terminal = watch(project.grain("a", "say a$T\n"), &["all", "--sample", "1"]);
    terminal.wait_for("4 same");
    assert_eq!(said(&project), ["ax", "ay", "b"]);
    project.grain("a", "say c$T\n");
    terminal.wait_for("a.gr changed").wait_until("a second round", |it| it.text().matches("4 same").count() == 2);
    assert_eq!(said(&project), ["cx", "cy"]);
    project.write("gristmill.toml", project.read("gristmill.toml").replace("'{tone}'", "'{tone}!'"));
    terminal.wait_until("a third round", |it| it.text().matches("4 same").count() == 3);
    assert_eq!(said(&project), ["b", "cx!", "cy!"]);
}

#[test]
fn a_corpus_file_that_changes_or_appears_is_run_alone() {
    let project = noting();
    project.write("in/one", "x\n").write("in/two", "y\n").grain("each", "#@ each: in/**\nsay $(cat {file})\n");
    let mut terminal = watch(&project, &["each"]);
    terminal.wait_for("run 1  old → new: 2 same");
    assert_eq!(said(&project), ["x", "y"]);

    project.write("in/two", "z\n");
    terminal.wait_for("run 2  old → new: 2 same");
    assert_eq!(said(&project), ["z"]);

    project.write("in/deep/three", "w\n");
    terminal.wait_for("old → new: 3 same");
    assert_eq!(said(&project), ["w"]);
}

#[test]
fn the_universe_lists_a_corpus_as_its_files_come() {
    let project = Project::tool("cat \"$1\"");
    project.write("in/one.txt", "first text\n").grain("show", "#@ each: in/*.txt\ntool \"$file\"\n");
    let mut terminal = open(&project);
    terminal.wait_for("one.txt");
    project.write("in/two.txt", "second text\n");
    terminal.wait_for("two.txt").press("j").wait_for("2 files, each a test");
    terminal.press("j").press("j").wait_for("│ second text").press("t").wait_for("1/1  ✓ 1 same");
}
