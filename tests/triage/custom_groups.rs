//! Merging, splitting and retitling groups, and that it holds in later runs.

use serde_json::Value;

use crate::project::{Project, assert_contains};
use crate::{done, printing, refused};

const ROWS: [(&str, &str, &str); 6] = [
    ("bank/a", "Error: no such account", "Sorry: no such account"),
    ("bank/b", "Error: the vault is shut", "Sorry: the vault is shut"),
    ("navy/c", "Error: you have no ships", "Sorry: you have no ships"),
    ("navy/d", "A cutter is built for 200 coins", "A cutter is built for 220 coins"),
    ("navy/e", "A frigate is built for 600 coins", "A frigate is built for 660 coins"),
    ("f", "The weather is fine", "The weather is stormy"),
];

/// Three causes: a word in `a`, `b` and `c`, a price in `d` and `e`, and the weather in `f`.
pub fn after_a_run() -> Project {
    let project = printing(&ROWS);
    // Each cause has a command of its own.
    for (name, command) in ROWS.map(|row| row.0).into_iter().zip(["ask", "ask", "ask", "build", "build", "forecast"]) {
        project.grain(name, format!("{command} {name}\n"));
    }
    for version in ["old", "new"] {
        let file = format!("{version}/lib.sh");
        let commands = ["ask", "build", "forecast"].map(|command| format!("\n{command}() {{ show \"$1\"; }}")).concat();
        project.write(&file, project.read(&file) + &commands);
    }
    project.run("all");
    assert_eq!(shape(&project), ["a b c", "d e", "f"]);
    project
}

fn add_test(project: &Project, name: &str, command: &str, old: &str, new: &str) {
    project.grain(name, format!("{command} {name}\n"));
    project.write(&format!("old/{name}"), format!("{old}\n")).write(&format!("new/{name}"), format!("{new}\n"));
}

fn groups(project: &Project) -> Vec<Value> {
    project.json(&["groups"]).0["groups"].as_array().unwrap().clone()
}

/// The tests of a group, without folders and extensions.
fn tests_of(group: &Value) -> String {
    let names = group["tests"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    let mut stems: Vec<_> = names.map(|name| name.rsplit('/').next().unwrap().trim_end_matches(".gr")).collect();
    stems.sort_unstable();
    stems.join(" ")
}

fn shape(project: &Project) -> Vec<String> {
    let mut shape: Vec<_> = groups(project).iter().map(tests_of).collect();
    shape.sort();
    shape
}

fn group_of(project: &Project, test: &str) -> Value {
    groups(project).into_iter().find(|group| tests_of(group).split(' ').any(|stem| stem == test)).unwrap()
}

pub fn number_of(project: &Project, test: &str) -> String {
    group_of(project, test)["group"].to_string()
}

#[test]
fn a_merge_holds_in_the_next_run_and_takes_in_later_tests_of_its_causes() {
    let project = after_a_run();
    let untouched = number_of(&project, "f");
    done(
        &project,
        &["group", "merge", &number_of(&project, "a"), &number_of(&project, "d"), "--title", "the new bank"],
    );
    assert_eq!(shape(&project), ["a b c d e", "f"]);
    assert_eq!(number_of(&project, "f"), untouched);

    add_test(&project, "g", "ask", "Error: nobody is home", "Sorry: nobody is home");
    done(&project, &["rm", "bank/a"]);
    project.run("all");
    assert_eq!(shape(&project), ["b c d e g", "f"]);
    assert_eq!(group_of(&project, "g")["title"], "the new bank");
    assert_contains(&project.gristmill(&["report", "--format", "markdown"]).stdout, "the new bank");

    done(&project, &["group", "reset", &number_of(&project, "g")]);
    assert_eq!(shape(&project), ["b c g", "d e", "f"]);
    assert_eq!(project.read("verdicts.toml"), "");
}

#[test]
fn a_split_names_exact_changes_and_a_verdict_on_the_rest_leaves_them_new() {
    let project = after_a_run();
    done(&project, &["group", "split", &number_of(&project, "a"), "navy/"]);
    add_test(&project, "g", "ask", "Error: nobody is home", "Sorry: nobody is home");
    project.run("all");
    assert_eq!(shape(&project), ["a b g", "c", "d e", "f"]);
    done(&project, &["verdict", "intended", "--group", &number_of(&project, "a")]);
    assert_eq!(group_of(&project, "c")["verdict"], Value::Null);
}

#[test]
fn one_split_renumbers_no_other() {
    let project = after_a_run();
    let whole = number_of(&project, "a");
    done(&project, &["group", "split", &whole, "navy/c"]);
    done(&project, &["group", "split", &whole, "bank/a"]);
    assert_eq!(["b", "c", "a"].map(|test| number_of(&project, test)), [whole.as_str(), "4", "5"]);
    done(&project, &["group", "reset", "4"]);
    assert_eq!(["c", "a"].map(|test| number_of(&project, test)), [whole.as_str(), "5"]);
}

#[test]
fn a_distinct_change_is_split_off_or_decided_by_its_number() {
    let project = after_a_run();
    let number = number_of(&project, "d");
    let changes = project.json(&["groups", &number]).0["groups"][0]["changes"].take();
    assert_eq!([tests_of(&changes[0]), tests_of(&changes[1])], ["d", "e"]);
    assert_contains(&project.gristmill(&["groups", &number]).stdout, "change 2");
    refused(&project, &["group", "split", &number, "--change", "3"], "has no change 3");

    done(&project, &["verdict", "known", "--group", &number, "--change", "2"]);
    done(&project, &["group", "split", &number, "--change", "1"]);
    assert_eq!(shape(&project), ["a b c", "d", "e", "f"]);
    assert_eq!(group_of(&project, "e")["verdict"], "known");
    assert_eq!(group_of(&project, "d")["verdict"], Value::Null);
    // What is left is not named after what has gone.
    assert!(!group_of(&project, "e")["title"].as_str().unwrap().contains("220"));
}

#[test]
fn a_title_stays_with_its_group_when_its_anchors_are_split_off() {
    let project = after_a_run();
    done(&project, &["group", "title", &number_of(&project, "a"), "politeness"]);
    add_test(&project, "g", "ask", "Error: nobody is home", "Sorry: nobody is home");
    project.run("all");
    done(&project, &["group", "split", &number_of(&project, "a"), "bank/", "navy/", "--title", "older"]);
    assert_eq!(shape(&project), ["a b c", "d e", "f", "g"]);
    assert_eq!(["a", "g"].map(|test| group_of(&project, test)["title"].take()), ["older", "politeness"]);
}

#[test]
fn what_was_split_off_can_be_merged_into_another_group() {
    let project = after_a_run();
    done(&project, &["group", "split", &number_of(&project, "a"), "navy/c"]);
    done(&project, &["group", "merge", &number_of(&project, "c"), &number_of(&project, "d")]);
    assert_eq!(shape(&project), ["a b", "c d e", "f"]);
    assert_eq!(project.read("verdicts.toml").matches("[group.").count(), 1);
}

#[test]
fn an_empty_title_brings_back_the_automatic_one_and_a_title_stays_text() {
    let project = after_a_run();
    let number = number_of(&project, "f");
    let automatic = group_of(&project, "f")["title"].take();
    assert_contains(
        &done(&project, &["group", "title", &number, "rain\x1b[31m\n\"and\" wind"]),
        "rain␛[31m · \"and\" wind",
    );
    done(&project, &["group", "title", &number, ""]);
    assert_eq!(group_of(&project, "f")["title"], automatic);
    assert_contains(&done(&project, &["group", "list"]), "No group has been");
}

#[test]
fn two_custom_groups_with_anchors_in_one_cause_are_not_joined() {
    let project = after_a_run();
    done(&project, &["group", "title", &number_of(&project, "a"), "ours"]);
    let block = project.read("verdicts.toml");
    let line = |test: &str| block.lines().find(|line| line.contains(test)).unwrap();
    let ours = format!("[group.ours]\ntitle = 'ours'\n{}\n", line("bank/a.gr"));
    project.write("verdicts.toml", format!("{ours}\n[group.theirs]\ntitle = 'theirs'\n{}\n", line("bank/b.gr")));
    assert_eq!(shape(&project), ["a", "b", "c", "d e", "f"]);
    done(&project, &["group", "merge", &number_of(&project, "b"), &number_of(&project, "c")]);
    assert_eq!(shape(&project), ["a", "b c", "d e", "f"]);
    done(&project, &["group", "reset", "--id", "ours"]);
    assert_eq!(shape(&project), ["a b c", "d e", "f"]);
}

#[test]
fn custom_groups_keep_their_comments_and_follow_a_rename_and_an_export() {
    let project = after_a_run();
    done(&project, &["group", "split", &number_of(&project, "a"), "navy/c", "--title", "no ships"]);
    done(&project, &["group", "title", &number_of(&project, "f"), "storms"]);
    project.write("verdicts.toml", project.read("verdicts.toml").replace("\"storms\"", "\"storms\" # ask Ann"));
    done(&project, &["group", "title", &number_of(&project, "f"), "gales"]);
    done(&project, &["verdict", "known", "f"]);
    done(&project, &["mv", "navy/c", "fleet/x"]);
    done(&project, &["mv", "f", "y"]);
    assert_contains(&project.read("verdicts.toml"), "\"gales\" # ask Ann");
    project.run("all");

    let elsewhere = Project::empty();
    let file = project.path("run.gristmill");
    done(&project, &["export", file.to_str().unwrap()]);
    done(&elsewhere, &["import", file.to_str().unwrap()]);
    assert_eq!(shape(&elsewhere), ["a b", "d e", "x", "y"]);
    assert_eq!(["x", "y"].map(|test| group_of(&elsewhere, test)["title"].take()), ["no ships", "gales"]);
}

#[test]
fn what_cannot_be_done_says_why() {
    let project = after_a_run();
    refused(&project, &["group", "merge", "1", "1"], "only one group");
    refused(&project, &["group", "merge", "1", "9"], "no group 9");
    refused(&project, &["group", "split", &number_of(&project, "d"), "navy/"], "that is all of");
    refused(&project, &["group", "split", &number_of(&project, "d"), "f"], "does not differ in that group");
    refused(&project, &["group", "reset", "1"], "was not merged, split off or retitled");
    refused(&project, &["group", "reset", "--id", "x"], "no custom group `x`");
    assert!(!project.path("verdicts.toml").exists());
    project.write("verdicts.toml", "[group.a]\ntitle = 'empty'\n");
    refused(&project, &["groups"], "neither `anchors` nor `exactly`");

    project.write("verdicts.toml", "").gristmill(&["run", "all", "--versions", "old,new,old"]);
    refused(&project, &["group", "merge", "1", "6"], "different pairs");
}

#[test]
fn a_stored_run_follows_a_rename_and_so_keeps_its_regression() {
    let project = after_a_run();
    done(&project, &["verdict", "regression", "bank/a"]);
    done(&project, &["mv", "bank/a", "vault/z"]);
    assert_contains(&done(&project, &["verdict", "intended", "*"]), "vault/z.gr");
    let report = project.gristmill(&["report"]);
    assert_eq!(report.code, 1);
    assert_contains(&report.stdout, "(1 regression, 5 intended)");
}

#[test]
fn a_stored_run_keeps_both_tests_when_one_takes_the_name_of_a_deleted_one() {
    let project = after_a_run();
    done(&project, &["rm", "f"]);
    done(&project, &["mv", "bank/a", "f"]);
    assert_eq!(shape(&project), ["a b c", "d e", "f"]);
}
