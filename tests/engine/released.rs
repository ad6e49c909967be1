//! What release 0.1 stored still opens, whole. The README of the fixture says what each of its tests is there for.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::project::{Project, assert_contains, named};

/// The release called these `same`, though the bytes that it stored show the change.
const WRONGLY_SAME: [&str; 4] = ["plain/purge.gr", "plain/seize.gr", "tests/banner-line.ts", "tests/masked-status.ts"];

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1")
}

pub fn with_released_store() -> Project {
    let project = Project::empty();
    let workspace = fixture().join("workspace");
    for file in walkdir::WalkDir::new(&workspace).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let name = file.path().strip_prefix(&workspace).unwrap().to_str().unwrap();
        project.script(name, &fs::read_to_string(file.path()).unwrap());
    }
    project.write(".gristmill/store.db", fs::read(fixture().join("store.db")).unwrap());
    project
}

/// The pair of the run `everything`, as today's comparer must judge it.
#[track_caller]
fn assert_judged_anew(pair: &Value) {
    let counts = serde_json::json!({"same": 7, "noisy": 1, "differs": 8, "error": 5, "skipped": 0});
    assert_eq!(pair["counts"], counts);
    // These had no reruns, so their differences are shown as not confirmed.
    for name in WRONGLY_SAME {
        let test = pair["tests"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        assert_contains(test["summary"].as_str().unwrap(), "not confirmed");
    }
    assert_verdicts_hold(pair);
}

#[track_caller]
fn assert_verdicts_hold(pair: &Value) {
    let verdict_of =
        |name: &str| pair["tests"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["verdict"].clone();
    let verdicts = [
        ("plain/unknown.gr", "intended"),
        ("plain/misspelt.gr", "intended"),
        ("tests/later-login.ts", "intended"),
        ("plain/note.gr", "regression"),
        ("plain/seal.gr", "known"),
        ("plain/audit.gr", "known"),
    ];
    for (name, verdict) in verdicts {
        assert_eq!(verdict_of(name), verdict, "{name}");
    }
    // An exit status is no longer text, so its fingerprint is another.
    assert_eq!(pair["renewals"].as_array().unwrap().len(), 1, "{:#}", pair["renewals"]);
    assert_eq!(pair["renewals"][0]["tests"][0], "plain/lock.gr");
}

#[test]
fn a_released_store_opens_and_is_judged_by_todays_comparer() {
    let project = with_released_store();
    let verdicts = project.read("verdicts.toml");
    assert_eq!(project.json(&["runs"]).0["runs"].as_array().unwrap().len(), 2);
    assert_judged_anew(&project.json(&["report"]).0["pairs"][0]);
    assert_contains(&project.gristmill(&["diff", "plain/purge"]).stdout, "+Removed 9000 files successfully");
    assert_eq!(project.read("verdicts.toml"), verdicts);

    assert_eq!(project.gristmill(&["gc", "--keep", "1"]).code, 0);
    let diff = project.gristmill(&["diff"]);
    assert_eq!(diff.stderr, "");
    assert_contains(&diff.stdout, "+exit status 102");
}

#[test]
fn released_verdicts_hold_in_a_new_run() {
    let pair = with_released_store().run("everything");
    let counts = serde_json::json!({"same": 7, "noisy": 1, "differs": 12, "error": 1, "skipped": 0});
    assert_eq!(pair["counts"], counts);
    let differing = named(&pair, "differs");
    assert!(WRONGLY_SAME.iter().all(|name| differing.iter().any(|it| it == name)), "{differing:?}");
    assert_verdicts_hold(&pair);
}

#[test]
fn a_released_export_opens_and_can_be_exported_again() {
    let project = Project::empty();
    let imported = project.gristmill(&["import", fixture().join("run.export").to_str().unwrap()]);
    assert_judged_anew(&project.json(&["report"]).0["pairs"][0]);

    let again = project.path("again.export");
    assert_eq!(project.gristmill(&["export", again.to_str().unwrap()]).code, 0, "{}", imported.stderr);
    let other = Project::empty();
    other.gristmill(&["import", again.to_str().unwrap()]);
    assert_judged_anew(&other.json(&["report"]).0["pairs"][0]);
}
