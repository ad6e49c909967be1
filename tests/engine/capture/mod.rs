//! `gristmill capture`, on suites that are a few lines of shell.

mod again;
mod grains;
mod privacy;
mod running;

use std::fs;
use std::process::Command;

use bstr::ByteSlice;
use serde_json::Value;

use crate::project::{Output, Project};

/// A tool whose first argument is a script, so that each suite says what its calls do.
const EVALUATOR: &str = r#"script=$1; shift; eval "$script""#;

/// A workspace, and beside it the checkout of a project and the tester's home.
struct Capturing {
    workspace: Project,
    checkout: Project,
    home: Project,
}

impl Capturing {
    /// `suite` is the text of the project's `check.sh`.
    fn new(suite: &str) -> Self {
        let capturing =
            Self { workspace: Project::tool(EVALUATOR), checkout: Project::empty(), home: Project::empty() };
        capturing.set_suite(suite);
        capturing
    }

    fn set_suite(&self, suite: &str) {
        self.checkout.script("check.sh", &format!("#!/bin/sh\n{suite}\n"));
    }

    /// `arguments` follow `capture`.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.workspace.command(&["capture"]);
        command.args(arguments).current_dir(self.checkout.root()).env("HOME", self.home.root());
        command
    }

    fn json_command(&self) -> Command {
        self.command(&["--format", "json", "--", "./check.sh"])
    }

    fn capture(&self) -> Value {
        Output::of(&mut self.json_command()).json()
    }

    /// Captures, and checks that the suite passed and that its calls became `count` grains.
    #[track_caller]
    fn capture_all(&self, count: usize) -> Value {
        let output = Output::of(&mut self.json_command());
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
        let report = output.json();
        assert_eq!(grains_of(&report).len(), count, "{report:#}\n{}", self.scripts().join("\n"));
        report
    }

    /// The captured grains without their stamps, sorted.
    fn scripts(&self) -> Vec<String> {
        let mut scripts = Vec::new();
        for entry in fs::read_dir(self.workspace.path("universe/grains/captured")).unwrap() {
            let text = fs::read_to_string(entry.unwrap().path()).unwrap();
            scripts.push(text.split_once('\n').unwrap().1.to_owned());
        }
        scripts.sort();
        scripts
    }

    /// Deletes the project, runs the captured suite, and gives all that its grains printed.
    #[track_caller]
    fn printed_without_project(&self) -> String {
        fs::remove_dir_all(self.checkout.root()).unwrap();
        let pair = self.workspace.run("captured");
        let mut printed = String::new();
        for test in pair["tests"].as_array().unwrap() {
            assert_eq!(test["outcome"], "same", "{pair:#}");
            printed.push_str(&self.workspace.transcript(test["name"].as_str().unwrap()));
        }
        printed
    }

    /// Looks at the names and the contents of all the workspace's files.
    #[track_caller]
    fn assert_not_stored(&self, text: &str) {
        for entry in walkdir::WalkDir::new(self.workspace.root()) {
            let path = entry.unwrap().into_path();
            let contents = fs::read(&path).unwrap_or_default();
            assert!(!contents.contains_str(text), "{} holds {text}", path.display());
            assert!(!path.to_string_lossy().contains(text), "{} is stored", path.display());
        }
    }
}

fn grains_of(report: &Value) -> Vec<&str> {
    report["grains"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

/// One field of each call that was left out.
fn left_out<'a>(report: &'a Value, field: &str) -> Vec<&'a str> {
    report["left_out"].as_array().unwrap().iter().map(|call| call[field].as_str().unwrap()).collect()
}
