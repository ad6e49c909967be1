//! Groups, verdicts, shrinking, bisecting and reports, through the real binary.

mod bisect;
mod causes;
mod custom_groups;
mod deciding;
mod groups;
mod keeping;
mod listing;
mod misnamed;
#[path = "../support/project.rs"]
#[allow(dead_code)]
mod project;
mod publishing;
mod renewal;
mod reports;
mod shards;
mod shrink;
mod verdicts;

use project::Project;
use serde_json::Value;

/// A project with one grain for each row: its name, and what it prints on the old version and on the new.
fn printing(rows: &[(&str, &str, &str)]) -> Project {
    let project = Project::shell("", "");
    for (name, old, new) in rows {
        project.grain(name, format!("show {name}\n"));
        project.write(&format!("old/{name}"), format!("{old}\n")).write(&format!("new/{name}"), format!("{new}\n"));
    }
    let library = "here=$(dirname \"$0\"); show() { cat \"$here/$1\"; }";
    project.write("old/lib.sh", library).write("new/lib.sh", library);
    project
}

/// Each group of a pair, as `title: test test`.
fn listed(pair: &Value) -> Vec<String> {
    let line = |group: &Value| {
        let mut tests: Vec<_> = group["tests"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        tests.sort_unstable();
        format!("{}: {}", group["title"].as_str().unwrap(), tests.join(" "))
    };
    pair["groups"].as_array().unwrap().iter().map(line).collect()
}

/// Runs a command that must succeed, and gives what it prints.
#[track_caller]
fn done(project: &Project, arguments: &[&str]) -> String {
    let output = project.gristmill(arguments);
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    output.stdout
}

/// Runs a command that must end in trouble, for this reason.
#[track_caller]
fn refused(project: &Project, arguments: &[&str], reason: &str) {
    let output = project.gristmill(arguments);
    assert_eq!(output.code, 2, "{}{}", output.stdout, output.stderr);
    project::assert_contains(&output.stderr, reason);
}

/// Runs git in a folder of the project.
fn git(project: &Project, folder: &str, arguments: &[&str]) -> String {
    let mut command = gristmill::subject::git::command(&project.path(folder));
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=alice", "-c", "user.email=alice@example.com"]);
    gristmill::subject::git::output(command.args(arguments)).unwrap()
}
