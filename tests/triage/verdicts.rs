use serde_json::json;

use crate::project::{Project, assert_contains};
use crate::{done, git, listed, printing, refused};

fn status(project: &Project) -> i32 {
    project.gristmill(&["run", "all"]).code
}

#[test]
fn a_verdict_covers_exactly_what_was_seen() {
    let project = printing(&[("a", "built for $600\nbye\nbuilt for $600", "built for $660\nbye\nbuilt for $600")]);
    assert_eq!(status(&project), 1);
    done(&project, &["verdict", "intended", "--group", "1", "--note", "dearer ships"]);
    let (run, code) = project.json(&["run", "all", "--fresh"]);
    let pair = &run["pairs"][0];
    assert_eq!(
        (code, &pair["tests"][0]["outcome"], &pair["tests"][0]["verdict"]),
        (0, &json!("differs"), &json!("intended"))
    );
    assert_eq!(pair["verdicts"], json!({"new": 0, "regression": 0, "known": 0, "intended": 1}));
    assert_contains(&done(&project, &["diff"]), "1 differs (1 intended)");

    for further in [
        "built for $6600\nbye\nbuilt for $600",
        "built for $660\nbye\nbuilt for $660",
        "built for $660\nbye!\nbuilt for $600",
        "built for  $660\nbye\nbuilt for $600",
        "built for $660\nbye\nbuilt for $600\n",
    ] {
        project.write("new/a", format!("{further}\n"));
        assert_eq!(status(&project), 1, "{further:?}");
    }
    // Lines that both versions gain move the change, and leave it what it was.
    project.write("old/a", "hi\nbuilt for $600\n").write("new/a", "hi\nbuilt for $660\n");
    assert_eq!(status(&project), 0);
    project.grain("b", "show a\n");
    assert_eq!(status(&project), 1, "the same change in another test was never seen");
}

#[test]
fn a_regression_fails_a_verdict_is_replaced_and_taken_back() {
    let project = printing(&[("a", "Error: 1", "Sorry: 2"), ("b", "Error: x", "Sorry: x")]);
    project.run("all");
    done(&project, &["verdict", "intended", "--group", "2"]);
    assert_eq!(project.gristmill(&["diff", "b"]).code, 0);
    assert_eq!(project.gristmill(&["diff", "a"]).code, 1);
    done(&project, &["verdict", "regression", "a", "--group", "1"]);
    assert_eq!(project.gristmill(&["report"]).code, 1);
    done(&project, &["verdict", "known", "a", "--group", "1", "--link", "https://example.com/7"]);
    assert_contains(&done(&project, &["report"]), "2 differs (1 known, 1 intended)");
    assert!(!project.read("verdicts.toml").contains("regression"));
    done(&project, &["verdict", "clear", "b"]);
    assert_eq!(project.gristmill(&["diff", "b"]).code, 1);
    refused(&project, &["verdict", "clear", "b"], "there is no verdict on");
    let (list, _) = project.json(&["verdict", "list"]);
    for verdict in list["verdicts"].as_array().unwrap() {
        done(&project, &["verdict", "clear", "--id", verdict["id"].as_str().unwrap()]);
    }
    assert_eq!(project.read("verdicts.toml"), "");
}

#[test]
fn a_known_bug_is_fixed_only_when_it_is_gone() {
    let project = printing(&[("a", "costs 5", "costs 6")]);
    project.run("all");
    done(&project, &["verdict", "known", "a"]);
    let fixed = |versions| project.json(&["run", "all", "--versions", versions]).0["pairs"][0]["fixed"].clone();
    assert_eq!(fixed("old,new"), json!([]));
    assert_eq!(fixed("new,new"), json!([]), "both have it");
    assert_eq!(fixed("new,old")[0]["tests"], json!(["a.gr"]), "it is undone");
    project.write("new/a", "costs 7\n");
    assert_eq!(fixed("old,new"), json!([]), "it became another");
    project.write("new/a", "costs 5\n");
    assert_contains(&done(&project, &["run", "all"]), "the known bug is gone: show: costs 5 → 6");
}

#[test]
fn a_known_crash_does_not_excuse_what_is_printed_before_it() {
    let project = Project::doing("echo paid 5 coins", "echo paid 5 coins; kill -SEGV $$");
    project.run("all");
    done(&project, &["verdict", "known", "g"]);
    assert_eq!(status(&project), 0);
    for further in ["echo paid 6 coins; kill -SEGV $$", "echo paid 5 coins; echo oops; kill -SEGV $$", "kill -ABRT $$"]
    {
        project.write("new/lib.sh", format!("go() {{ {further}\n}}"));
        assert_eq!(status(&project), 1, "{further}");
    }
}

#[test]
fn a_finding_takes_a_verdict() {
    let project = Project::shell("echo Welcome", "echo Hello");
    project.grain("g", "true\n");
    assert_eq!(listed(&project.run("all")), ["banner: Welcome → Hello: (banner)"]);
    done(&project, &["verdict", "intended", "(banner)"]);
    assert_eq!(status(&project), 0);
}

#[test]
fn comments_stay_and_two_branches_merge() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let texts = names.map(|name| (format!("old{name}"), format!("new{name}")));
    let project = printing(&names.iter().zip(&texts).map(|(name, it)| (*name, &*it.0, &*it.1)).collect::<Vec<_>>());
    project.run("all");
    project.write("verdicts.toml", "# Ask alice first.\n");
    done(&project, &["verdict", "intended", "a", "b", "c", "d", "e", "f"]);
    let commented = project.read("verdicts.toml").replacen("[verdict.", "# agreed\n[verdict.", 2);
    project.write("verdicts.toml", commented.replacen("\"intended\"", "\"intended\" # surely", 1));
    git(&project, ".", &["init", "--quiet", "--initial-branch=main"]);
    git(&project, ".", &["add", "verdicts.toml"]);
    git(&project, ".", &["commit", "--quiet", "-m", "base"]);
    for (branch, test) in [("one", "g"), ("two", "h")] {
        git(&project, ".", &["checkout", "--quiet", "-b", branch, "main"]);
        done(&project, &["verdict", "known", test]);
        git(&project, ".", &["commit", "--quiet", "-am", test]);
    }
    git(&project, ".", &["merge", "--quiet", "one"]);
    assert_contains(&done(&project, &["diff"]), "(2 known, 6 intended)");
    let text = project.read("verdicts.toml");
    assert!(text.starts_with("# Ask alice first.\n\n"), "{text}");
    assert_eq!((text.matches("# agreed\n[verdict.").count(), text.matches("# surely").count()), (2, 1));
    assert!(text.lines().filter(|line| line.starts_with("[verdict.")).is_sorted());
}

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let project = printing(&[("a", "x", "y"), ("same", "x", "x")]);
    project.run("all");
    refused(&project, &["verdict", "known", "same"], "`same` does not differ");
    refused(&project, &["verdict", "known"], "no test or group was named");
    for (text, reason) in [
        ("[verdict.x]\nis = 'fine'\ntests.a = []\n", "verdicts.toml:2"),
        ("[verdict.x]\nis = 'known'\ntests.a = ['zz']\n", "not the fingerprint"),
        ("<<<<<<< HEAD\n", "a merge left this marker"),
    ] {
        project.write("verdicts.toml", text);
        refused(&project, &["run", "all"], reason);
        refused(&project, &["verdict", "known", "a"], reason);
        assert_eq!(project.read("verdicts.toml"), text);
    }
}
