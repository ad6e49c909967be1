//! What a new verdict does to those that are there, and how large it is.

use serde_json::{Value, json};

use crate::project::{Project, assert_contains};
use crate::{done, printing};

fn reworded(names: &[&str]) -> Project {
    let project = printing(&names.iter().map(|name| (*name, "Error", "Sorry")).collect::<Vec<_>>());
    project.run("all");
    project
}

/// Each block as its verdict, note, link and tests, in the order of their tests.
fn blocks(project: &Project) -> Value {
    let (list, _) = project.json(&["verdict", "list"]);
    let brief = |it: &Value| json!([it["verdict"], it["note"], it["link"], it["tests"]]);
    let mut blocks: Vec<_> = list["verdicts"].as_array().unwrap().iter().map(brief).collect();
    blocks.sort_by_key(|block| block[3].to_string());
    blocks.into()
}

#[test]
fn each_test_keeps_its_note_and_link_until_they_are_replaced_or_removed() {
    let project = reworded(&["a", "b"]);
    done(&project, &["verdict", "known", "a", "--note", "why"]);
    done(&project, &["verdict", "known", "a", "--link", "where"]);
    done(&project, &["verdict", "known", "b", "--note", "other"]);
    done(&project, &["verdict", "intended", "--group", "1"]);
    assert_eq!(
        blocks(&project),
        json!([["intended", "why", "where", ["a.gr"]], ["intended", "other", null, ["b.gr"]]])
    );
    done(&project, &["verdict", "intended", "*", "--note", "both", "--link", ""]);
    assert_eq!(blocks(&project), json!([["intended", "both", null, ["a.gr", "b.gr"]]]));
}

#[test]
fn a_regression_gives_way_only_to_its_name_or_to_the_flag() {
    let project = reworded(&["a", "b"]);
    done(&project, &["verdict", "regression", "a", "--note", "why"]);
    for many in [&["--group", "1"][..], &["*"]] {
        let said = done(&project, &[&["verdict", "intended"], many].concat());
        assert_contains(&said, "Left the regression of 1 test alone; --overrule replaces it:\n  a.gr\n");
        assert_eq!(
            blocks(&project),
            json!([["regression", "why", null, ["a.gr"]], ["intended", null, null, ["b.gr"]]])
        );
    }
    assert_eq!(project.json(&["verdict", "known", "*"]).0["left_alone"], json!(["a.gr"]));
    for asked in [&["a"][..], &["--group", "1", "--overrule"]] {
        done(&project, &["verdict", "regression", "a"]);
        done(&project, &[&["verdict", "intended"], asked].concat());
        assert_eq!(blocks(&project)[0], json!(["intended", "why", null, ["a.gr"]]));
    }
}

#[test]
fn a_group_s_own_regression_is_changed_by_its_number_alone() {
    let project = reworded(&["a", "b"]);
    done(&project, &["verdict", "regression", "--group", "1", "--note", "why"]);
    assert_contains(&done(&project, &["verdict", "intended", "*"]), "Nothing changed");
    done(&project, &["verdict", "known", "--group", "1"]);
    assert_eq!(blocks(&project), json!([["known", "why", null, ["a.gr", "b.gr"]]]));
}

/// A word of letters alone for each number.
fn word(number: usize) -> String {
    number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

fn lines(line: impl Fn(usize) -> String) -> String {
    (0..250).map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_verdict_on_long_tests_is_one_short_line_for_each_and_still_exact() {
    let alike = [lines(|it| format!("row {it}")), lines(|it| format!("Row {it}"))];
    let unlike = [lines(|it| format!("{it} is x{}", word(it))), lines(|it| format!("{it} is y{}", word(it)))];
    for [old, new] in [alike, unlike] {
        let project = printing(&[("a", &old, &new), ("b", &old, &new)]);
        project.run("all");
        done(&project, &["verdict", "known", "--group", "1"]);
        let text = project.read("verdicts.toml");
        assert!(text.len() < 400, "{text}");
        done(&project, &["run", "all"]);
        let (reversed, _) = project.json(&["run", "all", "--versions", "new,old"]);
        assert_eq!(reversed["pairs"][0]["fixed"][0]["tests"], json!(["a.gr", "b.gr"]));
        project.write("new/b", format!("{new}!\n"));
        assert_eq!(project.run("all")["verdicts"], json!({"new": 1, "regression": 0, "known": 1, "intended": 0}));
    }
}

#[test]
fn a_verdict_on_many_groups_is_one_block_from_which_one_group_can_be_taken() {
    let project = Project::shell("show() { echo x$1; }", "show() { echo y$1; }");
    for test in 0..25 {
        project.grain(&word(test), format!("show {}\n", word(test)));
    }
    let all: String = (0..25).map(|test| format!("{}.gr\n", word(test))).collect();
    project.write("universe/all.ts", &all).write("suites/everything.suite", "*\n");
    assert_eq!(project.run("everything")["groups"].as_array().unwrap().len(), 25);
    done(&project, &["verdict", "intended", "*"]);
    assert_eq!(blocks(&project).as_array().unwrap().len(), 1);
    assert!(project.read("verdicts.toml").lines().all(|line| line.len() < 80));

    done(&project, &["verdict", "regression", "--group", "1"]);
    let standing = || project.json(&["report"]).0["pairs"][0]["verdicts"].take();
    assert_eq!(standing(), json!({"new": 0, "regression": 2, "known": 0, "intended": 24}));
    done(&project, &["verdict", "clear", "--group", "1"]);
    assert_eq!(standing(), json!({"new": 2, "regression": 0, "known": 0, "intended": 24}));
    done(&project, &["verdict", "intended", "--group", "1"]);
    done(&project, &["report"]);
}

#[test]
fn a_verdict_on_a_crash_that_is_gone_covers_only_what_then_followed() {
    let library = |first: &str, second: &str| format!("first() {{ {first}; }}\nsecond() {{ {second}; }}\n");
    let seen = library("echo total 5", "echo done; echo 1 >f");
    let project = Project::shell(&library("kill -SEGV $$", ":"), &seen);
    project.grain("first", "first\n").grain("second", "second\n").write("universe/t.ts", "first.gr\nsecond.gr\n");
    project.run("t.ts");
    done(&project, &["verdict", "intended", "t.ts"]);
    done(&project, &["mv", "second.gr", "later.gr"]);
    done(&project, &["run", "t.ts"]);
    for later in [
        library("echo total 666", "echo done; echo 1 >f"),
        library("echo total 5", "echo failed; echo 1 >f"),
        library("echo total 5", "echo done; echo 2 >f"),
        library("echo total 5", "echo done"),
    ] {
        assert_eq!(project.write("new/lib.sh", &later).gristmill(&["run", "t.ts"]).code, 1, "{later}");
    }
}

#[test]
fn a_verdict_excuses_its_change_in_no_other_place() {
    let text = |alice, bob| format!("alice\n  admin: {alice}\nbob\n  admin: {bob}");
    let project = printing(&[("a", &text("no", "no"), &text("yes", "no"))]);
    project.run("all");
    done(&project, &["verdict", "intended", "a"]);
    assert_eq!(project.write("new/a", text("no", "yes") + "\n").gristmill(&["run", "all"]).code, 1);
}

#[test]
fn a_verdict_on_a_hang_that_is_gone_covers_the_errors_and_statuses_of_later_grains_too() {
    let project = Project::tool("[ $V$1 != oldfirst ] || exec sleep 600");
    project.configure("timeout = '1s'").write("universe/t.ts", "first.gr\nsecond.gr\n");
    project.grain("first", "tool first\n").grain("second", "tool second\n").run("t.ts");
    done(&project, &["verdict", "intended", "t.ts"]);
    for later in ["echo failed >&2", "exit 3"] {
        project.script("new/tool", &format!("#!/bin/sh\n[ $1 = first ] || {later}\n"));
        assert_eq!(project.gristmill(&["run", "t.ts"]).code, 1, "{later}");
    }
}

#[test]
fn a_verdict_on_an_early_exit_excuses_no_other_text_or_data() {
    for later in ["echo wrote 5; echo 102 >f", "echo wrote 0; echo 101 >f", "echo 101 >f"] {
        let project = Project::doing("echo wrote 5; echo 100 >f", "echo wrote 5; echo 101 >f; exit 0");
        project.expect("g", "differs");
        done(&project, &["verdict", "intended", "g"]);
        assert_eq!(project.gristmill(&["run", "g"]).code, 0);
        project.write("new/lib.sh", format!("go() {{ {later}; exit 0; }}"));
        assert_eq!(project.gristmill(&["run", "g"]).code, 1, "{later}");
    }
}
