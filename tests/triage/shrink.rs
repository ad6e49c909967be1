use serde_json::json;

use crate::project::{Project, assert_contains};
use crate::{done, listed, refused};

/// `total` is off by one once `arm` has run. Before `open`, it refuses in other words on each version.
fn ledger() -> Project {
    let library = |word, error| {
        format!(
            "n=0; off=0; open() {{ o=1; }}; arm() {{ off={error}; }}; add() {{ n=$((n + 10)); }}\n\
             total() {{ if [ \"$o\" ]; then echo \"total $((n + off))\"; else echo {word}; fi; }}"
        )
    };
    let project = Project::shell(&library("closed", 0), &library("shut", 1));
    for name in ["open", "arm", "add", "total"] {
        project.grain(name, format!("{name}\n"));
    }
    project
}

#[test]
fn the_same_difference_is_kept_and_not_just_any() {
    let project = ledger();
    let filler = "add.gr\n".repeat(4);
    project.write("universe/long.ts", format!("{filler}open.gr\n{filler}arm.gr\n{filler}total.gr\n{filler}"));
    for _ in 0..2 {
        let (answer, code) = project.json(&["shrink", "long.ts", "--versions", "old,new"]);
        assert_eq!((&answer["grains"], code), (&json!(["open.gr", "arm.gr", "total.gr"]), 0));
        assert_eq!(answer["saved"], "shrunk/long.ts");
    }
    assert_eq!(listed(&project.run("shrunk/long.ts")), ["total: total 0 → 1: shrunk/long.ts"]);
    project.run("long.ts");
    let report = project.gristmill(&["report", "--format", "markdown"]).stdout;
    assert_contains(
        &report,
        "shrunk from `long.ts`:\n\n```text\n# open.gr\nopen\n# arm.gr\narm\n# total.gr\ntotal\n```",
    );
    assert_contains(&report, "-total 0\n+total 1\n");
}

#[test]
fn a_group_or_a_verdict_picks_among_two_changes() {
    let project = ledger();
    project.write("universe/two.ts", "add.gr\ntotal.gr\nopen.gr\narm.gr\ntotal.gr\n");
    project.run("two.ts");
    assert_eq!(project.json(&["shrink", "--group", "2", "--no-save"]).0["grains"], json!(["total.gr"]));
    done(&project, &["verdict", "known", "--group", "1"]);
    assert_eq!(project.json(&["shrink", "two.ts", "--no-save"]).0["grains"], json!(["total.gr"]));
    assert!(!project.path("universe/shrunk").exists());
}

#[test]
fn there_is_no_answer_for_what_does_not_differ_or_not_always() {
    let project = ledger();
    refused(&project, &["shrink", "add.gr"], "does not differ between old and new");
    refused(&project, &["shrink", "total.gr", "--versions", "old"], "two versions");
    refused(&project, &["bisect", "total.gr"], "is a folder");
    // Every other session of the new version differs, whichever comes first.
    for first in [0, 1] {
        let counter = Project::empty();
        let take = format!("n={first}; until mkdir {}/$n 2>/dev/null; do n=$((n + 1)); done", counter.root().display());
        let project = Project::doing("echo 0", &format!("{take}; echo $((n % 2))"));
        refused(&project, &["shrink", "g.gr"], "differs only sometimes");
    }
}

#[test]
fn the_grains_after_a_crash_can_be_run() {
    let project = Project::shell("die() { :; }; show() { echo $n; }", "die() { kill -SEGV $$; }; show() { echo 1$n; }");
    project.grain("set", "n=5\n").grain("die", "die\n").grain("show", "show\n");
    project.write("universe/t.ts", "set.gr\ndie.gr\nshow.gr\n");
    assert_eq!(project.json(&["shrink", "t.ts", "--no-save"]).0["grains"], json!(["die.gr"]));
    assert_contains(&project.gristmill(&["run", "t.ts"]).stderr, "gristmill shrink t.ts --past-crash");
    let (run, code) = project.json(&["shrink", "t.ts", "--past-crash"]);
    assert_eq!((listed(&run["pairs"][0]), code), (vec!["show: 5 → 15: past-crash/t.ts".to_owned()], 1));
    refused(&project, &["shrink", "past-crash/t.ts", "--past-crash"], "every grain");
}
