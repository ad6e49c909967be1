//! The way that sessions run on systems other than Linux.

use crate::project::{Output, Project, named};

fn run(project: &Project, suite: &str, versions: &str) -> serde_json::Value {
    let mut command = project.command(&["run", suite, "--versions", versions, "--fresh", "--format", "json"]);
    Output::of(command.env("GRISTMILL_PORTABLE", "1")).json()["pairs"][0].take()
}

#[test]
fn the_demo_has_the_same_differences() {
    let project = Project::demo();
    let differing = named(&project.json(&["run", "smoke", "--versions", "v1,v2"]).0["pairs"][0], "differs");
    assert!(!differing.is_empty());
    let pair = run(&project, "smoke", "v1,v2");
    assert_eq!((named(&pair, "differs"), named(&pair, "error")), (differing, Vec::new()));
}

#[test]
fn keys_signal_data_counts_and_nothing_is_left_running() {
    let project = Project::shell("go() { echo 1 >f; }; stop=old", "go() { echo 2 >f; }; stop=new");
    project.script("linger", "#!/bin/sh\ntrap '' HUP\nsleep 60\n:\n").grain("data", "go\n");
    project.grain("leak", format!("'{}' &\n", project.path("linger").display()));
    project.grain("key", "trap 'echo $stop' INT; sleep 60\n#@ key: ctrl-c\n");
    let pair = run(&project, "all", "old,new");
    assert_eq!([named(&pair, "differs"), named(&pair, "same")], [&["data.gr", "key.gr"][..], &["leak.gr"]]);
    assert!(!project.has_survivors());
}
