//! Splitting a suite into shards, and joining their exports into one run.

use serde_json::{Value, json};

use crate::project::{Project, assert_contains};
use crate::{done, listed, refused};

/// Seven tests, of which those of an odd number differ.
fn numbers() -> Project {
    let project =
        Project::tool("[ $V = new ] && [ $(($1 % 2)) = 1 ] && echo \"$1 is rather odd\" || echo \"$1 is fine\"");
    for number in 1..=7 {
        project.grain(&format!("n{number}"), format!("tool {number}\n"));
    }
    project
}

/// Runs one shard, and gives the file that it was exported to.
fn shard(project: &Project, shard: &str, more: &[&str]) -> String {
    let file = project.path(&format!("{}.gristmill", shard.replace('/', "of"))).display().to_string();
    let output = project.gristmill(&[&["run", "all", "--shard", shard, "--export", &file], more].concat());
    assert!(output.code < 2, "{}{}", output.stdout, output.stderr);
    file
}

fn outcomes(pair: &Value) -> Vec<String> {
    pair["tests"].as_array().unwrap().iter().map(|test| format!("{} {}", test["name"], test["outcome"])).collect()
}

/// The latest run, and the exit code of `report`.
fn latest(project: &Project) -> (Value, i32) {
    let code = project.gristmill(&["report", "--junit", project.path("junit.xml").to_str().unwrap()]).code;
    (project.json(&["report"]).0, code)
}

#[test]
fn shards_from_other_machines_join_into_the_run_of_the_whole_suite() {
    let machines = [numbers(), numbers(), numbers()];
    let files: Vec<_> = ["3/3", "1/3", "2/3"].iter().zip(&machines).map(|(name, it)| shard(it, name, &[])).collect();
    assert_eq!(latest(&machines[0]).0["shards"], json!({"numbers": [3], "count": 3}));
    assert_contains(&done(&machines[0], &["runs"]), "all, shard 3 of 3");

    let joined = Project::empty();
    done(&joined, &["import", &files[0], &files[1], &files[2]]);
    let (report, code) = latest(&joined);
    let whole = numbers().run("all");
    assert_eq!(code, 1);
    assert!(report["shards"].is_null() && report["finished"].is_string(), "{report:#}");
    assert_eq!(outcomes(&report["pairs"][0]), outcomes(&whole));
    assert_eq!(listed(&report["pairs"][0]), listed(&whole));
    assert_contains(&joined.gristmill(&["diff", "n5"]).stdout, "5 is rather odd");
}

#[test]
fn a_run_with_a_missing_shard_cannot_pass_until_that_joins_it() {
    let project = Project::tool("echo fine");
    project.grain("a", "tool a\n").grain("b", "tool b\n");
    // There are more shards than tests, so the first is empty.
    let files = ["1/3", "2/3", "3/3"].map(|name| shard(&project, name, &[]));
    assert_contains(&done(&project, &["import", &files[0], &files[2]]), "these are missing: 2.");
    assert_eq!(latest(&project).1, 2);
    refused(&project, &["run", "--resume"], "holds only shards 1, 3 of 3");
    let most = project.path("most.gristmill").display().to_string();
    done(&project, &["export", &most]);
    refused(&project, &["import", &most, &files[1]], "was itself joined from shards");

    done(&project, &["import", &files[0], &files[1], &files[2]]);
    let (report, code) = latest(&project);
    assert_eq!((code, &report["pairs"][0]["counts"]["same"]), (0, &json!(2)), "{report:#}");

    done(&project, &["import", &files[1]]);
    assert_eq!(latest(&project).1, 2);
}

#[test]
fn shards_that_are_not_of_one_run_are_refused() {
    let project = numbers();
    let first = shard(&project, "1/2", &[]);
    refused(&project, &["import", &first, &first], "both hold shard 1");
    refused(&project, &["import", &first, &shard(&project, "2/3", &[])], "other numbers of shards");
    refused(&project, &["import", &first, &shard(&project, "2/2", &["--versions", "new,old"])], "other versions");

    let whole = project.path("whole.gristmill").display().to_string();
    project.gristmill(&["run", "all", "--export", &whole]);
    refused(&project, &["import", &first, &whole], "is a whole run, and not a shard");

    project.grain("n1", "tool 11\n");
    refused(&project, &["import", &first, &shard(&project, "2/2", &[])], "other tests");

    project.grain("each", "#@ each: in/*\ntool 2\n").write("in/a", "1");
    let first = shard(&project, "1/2", &[]);
    project.write("in/a", "2");
    refused(&project, &["import", &first, &shard(&project, "2/2", &[])], "corpus files");
}

#[test]
fn only_the_joined_run_fails_for_having_compared_nothing() {
    let project = Project::tool("echo fine");
    project.grain("a", "echo a\n").grain("b", "echo b\n");
    let files = ["1/2", "2/2"].map(|name| shard(&project, name, &[]));
    done(&project, &["import", &files[0], &files[1]]);
    let (report, code) = latest(&project);
    assert_eq!((code, &report["pairs"][0]["compared_nothing"]), (2, &json!(true)));
}

#[test]
fn each_shard_runs_its_tests_in_every_configuration() {
    let project = Project::tool("[ $V$TONE$1 = newlow3 ] && echo hum || echo tone");
    project
        .configure("[configurations]\nmodel = 'm.pict'\nenv = { TONE = '{tone}' }")
        .write("m.pict", "tone: low, high\n");
    for number in 1..=3 {
        project.grain(&format!("n{number}"), format!("tool {number}\n"));
    }
    let files = ["1/2", "2/2"].map(|name| shard(&project, name, &["--sample", "1"]));
    done(&project, &["import", &files[0], &files[1]]);
    let joined = outcomes(&latest(&project).0["pairs"][0]);
    let (whole, _) = project.json(&["run", "all", "--sample", "1"]);
    assert_eq!(joined, outcomes(&whole["pairs"][0]));
    assert_eq!((joined.len(), joined.iter().filter(|it| it.contains("differs")).count()), (6, 1));
}

#[test]
fn an_export_that_would_overwrite_the_workspace_is_refused_before_the_run() {
    let project = numbers();
    let config = project.path("gristmill.toml").display().to_string();
    refused(&project, &["run", "all", "--export", &config], "gristmill.toml");
    assert!(project.read("gristmill.toml").contains("[client]"));
    assert!(!project.path(".gristmill").exists());
}
