//! Which sessions run: the cache, confirmation, and builds.

use std::process::Command;

use crate::project::{Project, SHELL_CLIENT, assert_contains};

const COUNT_START: &str = r#"basename "$(dirname "$0")" >>"$(dirname "$0")/../starts.log"; "#;

fn counting(old: &str, new: &str) -> Project {
    let project = Project::shell(&format!("{COUNT_START}{old}"), &format!("{COUNT_START}{new}"));
    project.grain("g", "echo $says\n");
    project
}

/// The versions that a run started, in order.
fn starts(project: &Project, arguments: &[&str]) -> String {
    project.write("starts.log", "").gristmill(&[&["run", "g"], arguments].concat());
    project.read("starts.log").trim().replace('\n', " ")
}

#[test]
fn a_test_that_is_the_same_costs_one_session_a_version_and_then_only_the_last() {
    let project = counting("", "");
    assert_eq!(starts(&project, &[]), "old new");
    assert_eq!(starts(&project, &[]), "new");
    assert_eq!(starts(&project, &["--fresh"]), "old new");
    assert_eq!(starts(&project, &["--fresh", "--versions", "old,new,old"]), "old new old");
    project.grain("g", "echo edited\n");
    assert_eq!(starts(&project, &[]), "old new");
    project.configure("env = { A = 'b' }");
    assert_eq!(starts(&project, &[]), "old new");
}

#[test]
fn a_difference_is_confirmed_by_fresh_sessions_of_both() {
    let project = counting("says=1", "says=2");
    project.run("g");
    let started = starts(&project, &[]);
    assert!(started.matches("old").count() >= 2 && started.matches("new").count() >= 2, "{started}");
}

#[test]
fn a_library_that_is_rebuilt_in_place_gives_no_stale_result() {
    let project = counting("says=1", "says=1");
    project.expect("g", "same");
    let library = std::fs::File::open(project.path("old/lib.sh")).unwrap();
    let modified = library.metadata().unwrap().modified().unwrap();
    project.write("old/lib.sh", format!("{COUNT_START}says=2"));
    library.set_modified(modified).unwrap();
    project.expect("g", "differs");
}

#[test]
fn a_script_outside_the_version_is_part_of_the_key() {
    let project = Project::shell("", "");
    let settings = project.read("gristmill.toml").replace("'{version}/repl'", "'sh {workspace}/start.sh {version}'");
    project.write("gristmill.toml", settings).write("start.sh", "says=1 exec $1/repl").grain("g", "echo $says\n");
    project.expect("g", "same");
    project.write("start.sh", "[ $(basename $1) = old ] && says=2 exec $1/repl; says=1 exec $1/repl");
    project.expect("g", "differs");
}

#[test]
fn a_cached_result_that_the_world_has_outdated_is_no_difference() {
    let project = Project::shell("", "");
    project.grain("g", format!("cat {}\n", project.path("today").display()));
    project.write("today", "Monday\n").expect("g", "same");
    project.write("today", "Tuesday\n").expect("g", "same");
}

#[test]
fn a_lucky_rerun_does_not_hide_that_the_new_version_is_stuck() {
    // A file's time is in no manifest.
    let alternating = r#"file="$(dirname "$0")/../roll"; roll=$((1 - $(stat -c %Y "$file"))); echo $roll
                         touch -h -d @$roll "$file""#;
    let project = Project::doing(alternating, "echo 0");
    std::os::unix::fs::symlink("nowhere", project.path("roll")).unwrap();
    assert!(Command::new("touch").args(["-h", "-d", "@0"]).arg(project.path("roll")).status().unwrap().success());
    // This caches a 1, and the next session of the old version gives the new one's 0.
    project.gristmill(&["run", "g", "--versions", "old"]);
    assert_contains(&project.expect("g", "differs"), "new: always 0");
}

fn git(project: &Project, words: &[&str]) -> String {
    let identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"];
    let output = Command::new("git").arg("-C").arg(project.path("repo")).args(identity).args(words).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_revision_is_built_once_in_a_clean_checkout_and_the_testers_is_untouched() {
    let project = Project::shell("", "");
    std::fs::rename(project.path("old"), project.path("repo")).unwrap();
    git(&project, &["init", "--quiet"]);
    for (tag, source) in [("one", "says=1"), ("two", "says=2"), ("broken", "broken")] {
        project.write("repo/source", source);
        git(&project, &["add", "."]);
        git(&project, &["commit", "--quiet", "--message", tag]);
        git(&project, &["tag", tag]);
    }
    project.write("repo/source", "says=uncommitted").grain("g", "echo $says\n");
    let build =
        "git describe --tags >>{workspace}/builds.log; grep says source >lib.sh || { echo syntax error; exit 5; }";
    project.write(
        "gristmill.toml",
        format!("[[version]]\nname = 'old'\ngit = 'one'\n[build]\nrepo = 'repo'\ncommand = '{build}'\n{SHELL_CLIENT}"),
    );
    let state =
        || [&["status", "--short"][..], &["worktree", "list"], &["for-each-ref"]].map(|words| git(&project, words));
    let before = state();

    for new in ["two", "HEAD~1"] {
        assert_eq!(project.gristmill(&["run", "g", "--versions", &format!("old,{new}")]).code, 1);
        assert_contains(&project.gristmill(&["diff"]).stdout, "-1\n    2 +2");
    }
    assert_eq!(project.read("builds.log").lines().count(), 2);
    assert_eq!(state(), before);

    let failed = project.gristmill(&["run", "g", "--versions", "old,two,broken", "--format", "json"]);
    assert_eq!(failed.code, 2);
    assert_contains(&failed.stderr, "syntax error");
    assert_eq!([0, 1].map(|pair| failed.json()["pairs"][pair]["tests"][0]["outcome"].clone()), ["differs", "error"]);

    project.gristmill(&["run", "g", "--versions", "old"]);
    assert_eq!(project.json(&["gc", "--keep", "1"]).0["freed"]["builds"], 2);
    project.write("builds.log", "").gristmill(&["run", "g", "--versions", "old"]);
    assert_eq!(project.read("builds.log"), "");
}
