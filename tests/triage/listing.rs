//! Lists by command, folder and test, and verdicts on their entries.

use crate::custom_groups::{after_a_run, number_of};
use crate::project::{Project, assert_contains};
use crate::{done, refused};

/// Each entry of a list, as `name: verdict`.
fn entries(project: &Project, by: &str, more: &[&str]) -> Vec<String> {
    let (document, _) = project.json(&[&["groups", "--by", by], more].concat());
    let entries = document[format!("{by}s")].as_array().unwrap().iter();
    let mut lines: Vec<_> = entries
        .map(|entry| format!("{}: {}", entry["name"].as_str().unwrap(), entry["verdict"].as_str().unwrap_or("-")))
        .collect();
    lines.sort();
    lines
}

#[test]
fn a_verdict_on_a_command_covers_only_its_share_of_a_test() {
    let project = after_a_run();
    project.write("universe/both.ts", "bank/a.gr\nnavy/d.gr\n").write("suites/everything.suite", "*\n");
    project.run("everything");
    done(&project, &["verdict", "intended", "--by", "command", "build"]);
    assert_eq!(entries(&project, "command", &[]), ["ask: -", "build: intended", "forecast: -"]);
    assert_eq!(entries(&project, "test", &["both", "navy/d"]), ["both.ts: -", "navy/d.gr: intended"]);

    let shown = project.gristmill(&["groups", "--by", "test", "both"]).stdout;
    for test in ["a", "d"] {
        assert_contains(&shown, &format!("group {} ", number_of(&project, test)));
    }
    assert_eq!(shown.matches("[intended]").count(), 1, "{shown}");
}

#[test]
fn a_folder_is_listed_and_decided_without_those_below_it() {
    let project = after_a_run();
    done(&project, &["mv", "navy/e", "navy/big/e"]);
    done(&project, &["verdict", "known", "--by", "folder", "navy"]);
    assert_eq!(entries(&project, "folder", &[]), ["./: -", "bank/: -", "navy/: known", "navy/big/: -"]);
    assert_eq!(entries(&project, "folder", &["--undecided", "--filter", "NAVY build"]), ["navy/big/: -"]);
}

#[test]
fn what_is_left_is_counted_and_the_end_is_said() {
    let project = after_a_run();
    done(&project, &["verdict", "intended", "--group", "1"]);
    assert_contains(&project.gristmill(&["groups"]).stdout, "2 of 3 groups left to decide.");
    done(&project, &["verdict", "intended", "--group", "2,3"]);
    assert_contains(&done(&project, &["groups"]), "Every change has a verdict.");
}

#[test]
fn one_pair_of_a_sequence_is_listed_and_decided_alone() {
    let project = after_a_run();
    project.gristmill(&["run", "all", "--versions", "old,new,old"]);
    done(&project, &["verdict", "intended", "--by", "test", "f", "--pair", "new,old"]);
    assert_eq!(entries(&project, "test", &["f", "--pair", "old,new"]), ["f.gr: -"]);
    assert_eq!(entries(&project, "test", &["f", "--pair", "new,old"]), ["f.gr: intended"]);
    refused(&project, &["groups", "--pair", "a,b"], "it has old,new new,old");
}

#[test]
fn a_name_that_is_not_listed_is_refused() {
    let project = after_a_run();
    refused(&project, &["verdict", "known", "--by", "command", "1"], "no command `1` differs");
    refused(&project, &["verdict", "known", "--by", "folder"], "no folder was named");
    refused(&project, &["groups", "build"], "add `--by command`");
}

#[test]
fn a_test_that_differs_in_two_pairs_counts_once() {
    let project = after_a_run();
    project.gristmill(&["run", "all", "--versions", "old,new,old"]);
    assert_contains(&done(&project, &["verdict", "intended", "--by", "folder", "navy"]), "(3 tests)");
    assert_contains(&done(&project, &["verdict", "clear", "--by", "folder", "navy"]), "(3 tests)");
}

#[test]
fn an_unfinished_run_is_said_to_be_so() {
    let project = after_a_run();
    done(&project, &["verdict", "intended", "--group", "1,2,3"]);
    let database = rusqlite::Connection::open(project.path(".gristmill/store.db")).unwrap();
    database.execute("UPDATE runs SET finished = NULL", []).unwrap();
    for arguments in [["groups"].as_slice(), &["groups", "1"]] {
        let output = project.gristmill(arguments);
        assert_eq!(output.code, 2);
        assert_contains(&output.stdout, "Run 1 is unfinished");
        assert!(!output.stdout.contains("Every change has"), "{}", output.stdout);
    }
}
