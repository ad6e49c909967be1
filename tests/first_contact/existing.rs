//! Starting from the tests that a project already has.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::json;

use crate::headless::Headless;
use crate::project::{Project, assert_contains, named};
use crate::{init, open, record};

/// The new version prints `B` for `b`.
const SHOUT: &str = r#"if [ $V = new ]; then cat "$@" | tr b B; else cat "$@"; fi"#;
const TOOL: [&str; 4] = ["--preset", "cli", "--command", "tool"];
const PAIR: [&str; 4] = ["--old", "old", "--new", "new"];

/// A workspace with no grains, in a project with cram files and inputs.
fn with_tests() -> Project {
    let project = Project::tool(SHOUT);
    project.write("tests/barley.t", "  $ echo barley > sack\n  $ tool sack\n  barley\n");
    project.write("tests/rye.t", "  $ echo rye | tool\n\t$ lost\n");
    for crop in ["barley", "oats", "rye"] {
        project.write(&format!("samples/{crop}.csv"), crop).write(&format!("samples/{crop}.out"), crop);
    }
    project
}

fn before_init() -> Project {
    let project = with_tests();
    std::fs::remove_file(project.path("gristmill.toml")).unwrap();
    project
}

/// A repository whose Makefile builds `tool`, and whose working tree has a change.
fn repository() -> Project {
    let project = Project::empty();
    project.write("Makefile", "tool: tool.in\n\tinstall tool.in tool\n\ncheck: tool\n\ttool\n");
    project.write("tool.in", "#!/bin/sh\necho committed\n");
    for words in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        let mut git = Command::new("git");
        git.current_dir(project.root()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=Miller", "-c", "user.email=m@example.invalid"]).args(words);
        assert!(git.output().unwrap().status.success(), "{words:?}");
    }
    project.write("tool.in", "#!/bin/sh\necho edited\n");
    project
}

/// Without the header, which names the temporary folder.
fn picture(workbench: &mut Headless) -> String {
    workbench.pictures();
    workbench.screen(80, 24).lines().skip(1).map(|line| format!("{line}\n")).collect()
}

#[test]
fn one_key_previews_a_conversion_and_another_undoes_it() {
    let project = with_tests();
    project.write("tests/orphan.t", "  > more\n").write("tests/bash.t", "  $ tool <<< a\n");
    let settings = project.read("gristmill.toml");
    let workbench = &mut Headless::open(project.root());
    assert_snapshot!("convert", picture(workbench.press("i")));
    assert!(!project.path("universe").exists());

    assert_contains(&workbench.press("enter").screen(80, 24), "Converted 3 files");
    assert_eq!(named(&project.run("converted"), "differs"), ["converted/tests/barley.ts"]);
    workbench.press("u");
    assert!(!project.path("universe/converted/tests/barley.ts").exists());
    assert_eq!(project.read("gristmill.toml"), settings);
    assert_contains(&workbench.screen(80, 24), "No ");
}

#[test]
fn one_key_previews_a_corpus_and_another_undoes_it() {
    let project = with_tests();
    let workbench = &mut Headless::open(project.root());
    assert_snapshot!("corpus", picture(workbench.press("f")));
    workbench.press("tab ctrl-u").write("tool");
    assert_contains(&workbench.press("enter").screen(80, 24), "does not use its file");
    workbench.write(" - \"$file\"").press("enter");
    assert!(!project.path("universe").exists());

    workbench.press("enter");
    assert_eq!(project.read("universe/grains/corpus.gr"), "#@ each: samples/**/*.csv\ntool - \"$file\"\n");
    assert_eq!(named(&project.run("corpus"), "differs"), ["corpus.gr[samples/barley.csv]"]);
    workbench.press("u");
    assert!(!project.path("universe/grains/corpus.gr").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn one_key_captures_the_projects_tests_and_another_undoes_it() {
    let project = Project::tool(SHOUT);
    project.write("Makefile", "check:\n\ttouch ran\n\ttool sack\n").write("sack", "barley\n");
    let terminal = &mut open(&project, "", &[]);
    terminal.wait_for("capture a test suite").press("p").wait_for("Command  make check").wait_for("run the command");
    assert!(!project.path("ran").exists());
    terminal.press("enter").wait_for("1 became a grain");
    assert!(!project.path("suites/captured.suite").exists());

    terminal.press("x esc").wait_for("have not been written").press("n").wait_for_no("have not been written");
    terminal.press("enter").wait_for("u undoes it").wait_for("tool sack");
    assert_eq!(named(&project.run("captured"), "differs").len(), 1);
    terminal.press("u").wait_for("Undone");
    assert!(!project.path("suites/captured.suite").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_capture_shows_its_output_and_can_be_stopped() {
    let project = Project::tool(SHOUT);
    project.script("slow.sh", "#!/bin/sh\necho a | tool\necho grinding\nwhile :; do sleep 1; done\n");
    let terminal = &mut open(&project, "", &[]);
    terminal.wait_for("capture a test suite").press("p").wait_for("run the command");
    terminal.write("true\r").wait_for("never called the stand-in");
    terminal.press("ctrl-u").write(&format!("{}\r", project.path("slow.sh").display())).wait_for("grinding");
    terminal.press("esc").wait_for("run the command").press("esc").wait_for("No grains yet");
    assert!(terminal.press("q").wait_for_exit().success());
    assert!(!project.has_survivors());
    assert!(!project.path("suites/captured.suite").exists());
}

#[test]
fn a_preview_that_is_left_or_out_of_date_writes_nothing() {
    let project = with_tests();
    let workbench = &mut Headless::open(project.root());
    workbench.press("i").write("/absent").press("enter");
    assert_contains(&workbench.screen(80, 24), "cannot read tests/absent");
    workbench.press("esc f esc");
    assert!(!project.path("universe").exists());

    workbench.press("f");
    project.grain("corpus", "tool mine\n");
    assert_contains(&workbench.press("enter").screen(80, 24), "corpus.gr");
    assert_eq!(project.read("universe/grains/corpus.gr"), "tool mine\n");
}

#[test]
fn init_offers_what_it_finds_and_that_leads_to_a_difference() {
    let project = before_init();
    let terminal = &mut open(&project, "", &[&["init"], &TOOL[..], &PAIR[..]].concat());
    terminal.wait_for("Convert tests").wait_for("Test each of samples/**/*.csv").wait_for("Record by using");
    terminal.press("enter").wait_for("Carried over 3 of 3").press("enter").wait_for("Converted 2 files");
    terminal.press("t").wait_for("done in").wait_for("+Barley");
}

#[test]
fn init_without_a_terminal_lists_what_it_finds_and_no_script_that_is_not_a_test() {
    let project = before_init();
    project.write("release.sh", "tool --version\n").write("README.md", "```console\n$ ls\n```\n");
    project.write("node_modules/other/a.t", "  $ tool\n");
    let (report, _) = project.json(&[&["init"], &TOOL[..], &PAIR[..]].concat());
    assert_eq!(report["found"]["suites"], json!([{"path": "tests", "format": "cram", "files": 2}]));
    assert_eq!(report["found"]["corpora"], json!([{"glob": "samples/**/*.csv", "files": 3}]));
}

#[test]
fn the_closing_advice_runs_a_recording_as_one_test() {
    let project = before_init();
    let advice = project.gristmill(&[&["init"], &TOOL[..], &PAIR[..]].concat()).stdout;
    assert_contains(&advice, "gristmill convert tests && gristmill run converted");
    assert_contains(&advice, "`gristmill record NAME`");
    assert_contains(&advice, "`gristmill run NAME`");
    assert_eq!(record(&project, &["NAME"], "echo barley > sack\ntool sack\n").code, 0);
    let pair = project.run("NAME");
    assert_eq!(pair["tests"].as_array().unwrap().len(), 1);
    assert_eq!(named(&pair, "differs"), ["NAME.ts"]);
}

#[test]
fn in_a_repository_init_compares_the_last_commit_with_the_working_tree() {
    let project = repository();
    assert_contains(&init(&project, &TOOL), "command = \"make\"");
    project.grain("say", "tool\n");
    let cache = Project::empty();
    let run = project.command(&["run", "say"]).env("XDG_CACHE_HOME", cache.root()).output().unwrap();
    assert_eq!(run.status.code(), Some(1), "{}", String::from_utf8_lossy(&run.stderr));
    let shown = project.gristmill(&["diff"]).stdout;
    assert_contains(&shown, "-committed");
    assert_contains(&shown, "+edited");
}

#[test]
fn the_questions_of_init_are_answered_from_the_repository() {
    let project = repository();
    let terminal = &mut open(&project, "", &["init"]);
    terminal.resize(160, 48).wait_for("Kind").write("ll\rtool\r");
    terminal.wait_for("git = \"HEAD\"").wait_for("git = \".\"").wait_for("command = \"make\"");
}
