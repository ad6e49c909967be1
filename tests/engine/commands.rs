//! The commands' public interface, and the demo.

use std::process::Command;

use serde_json::json;

use crate::project::{GRISTMILL, Output, Project, assert_contains, named};

#[test]
fn exit_codes_follow_the_worst_outcome() {
    let project = Project::doing("echo old", "echo new");
    project.grain("same", "echo a\n").grain("crash", "kill -SEGV $$\n").write("suites/empty.suite", "# nothing\n");
    let code = |suite| project.gristmill(&["run", suite, "--versions", "old,new"]).code;
    assert_eq!(["same", "g", "all", "empty", "none/*", "nosuch"].map(code), [0, 1, 2, 2, 2, 2]);
    assert_eq!(project.gristmill(&["diff", "nosuch"]).code, 2);
}

#[test]
fn json_has_the_fields_of_the_interface() {
    let project = Project::doing("echo old", "echo new");
    let (report, _) = project.json(&["run", "all", "--versions", "old,new"]);
    let (pair, test) = (&report["pairs"][0], &report["pairs"][0]["tests"][0]);
    assert_eq!(
        json!([report["run"], pair["old"], pair["new"], test["name"], test["outcome"]]),
        json!(["1", "old", "new", "g.gr", "differs"])
    );
    let lines = &project.json(&["diff", "--run", "1"]).0["pairs"][0]["tests"][0]["differences"][0]["hunks"][0]["lines"];
    assert_eq!(*lines, json!([" › go", "-old", "+new", " > "]));
}

#[test]
fn the_workspace_is_the_nearest_one_upward() {
    let project = Project::doing(":", ":");
    let run_in = |folder| Output::of(Command::new(GRISTMILL).args(["run", "g"]).current_dir(folder));
    assert_eq!(run_in(project.path("universe/grains")).code, 0);
    assert_contains(&run_in("/".into()).stderr, "there is no gristmill.toml here or in any folder above");
}

#[test]
fn compose_can_be_repeated_but_never_replaces_an_edit() {
    let project = Project::shell("", "");
    for number in 0..10 {
        project.grain(&format!("{number}"), format!("echo {number}\n"));
    }
    let compose = |granularity| project.json(&["compose", "coarse", "--granularity", granularity, "--seed", "7"]);
    assert_eq!((compose("2").0["tests"].as_u64(), compose("4").0["tests"].as_u64()), (Some(5), Some(3)));
    assert_eq!(project.run("coarse")["counts"]["same"], 3);
    assert!(!project.path("universe/coarse/004.ts").exists());
    let edited = project.read("universe/coarse/001.ts") + "0.gr\n";
    assert_eq!(
        project.write("universe/coarse/001.ts", &edited).json(&["compose", "coarse", "--granularity", "2"]).1,
        2
    );
    assert_eq!(project.read("universe/coarse/001.ts"), edited);
}

#[test]
fn the_demo_is_not_unpacked_over_other_files() {
    let project = Project::empty();
    assert_eq!(project.write("notes", "mine").gristmill(&["demo", ".", "--no-open"]).code, 2);
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 1);
}

#[test]
fn the_demo_shows_its_planted_faults_and_nothing_else() {
    let project = Project::demo();
    let (report, code) = project.json(&["run", "all", "--versions", "v1,v2,v3,v4,v5"]);
    let differing = |pair: usize| named(&report["pairs"][pair], "differs");
    assert_eq!((code, differing(0).len()), (1, 77));
    let (crashes, hang) =
        (["market/sell-all-gold.gr", "market/sell-all-oil.gr"], "report/distance-between-capitals.gr");
    assert_eq!((&differing(1)[..2], differing(1).len()), (&crashes.map(str::to_owned)[..], 6));
    assert_eq!(differing(2), [crashes[0], crashes[1], hang]);
    assert_eq!(differing(3), ["navy/fleet.gr", hang]);
    assert_contains(&project.gristmill(&["diff", "navy/build-frigate"]).stdout, "$660");
    assert!(!project.has_survivors());
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let project = Project::empty();
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&project.gristmill(&["completions", shell]).stdout, "granularity");
    }
    assert_contains(&project.gristmill(&["man"]).stdout, r"gristmill\-bisect(1)");
    assert_eq!(project.gristmill(&["man", project.path("man1").to_str().unwrap()]).code, 0);
    assert_contains(&project.read("man1/gristmill-run.1"), r"\-\-fresh");
}
