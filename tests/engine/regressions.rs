//! The cases of `regressions.toml`, each in a workspace of its own.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use crate::project::{Project, TWO_VERSIONS};

#[derive(Deserialize)]
struct Table {
    case: Vec<Case>,
}

/// The head of the table explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    outcome: Option<String>,
    exit: Option<i32>,
    severity: Option<String>,
    tool: String,
    grain: String,
    config: String,
    c: Option<String>,
    test: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

impl Case {
    fn project(&self) -> Project {
        let project = Project::empty();
        project.write("gristmill.toml", format!("{TWO_VERSIONS}[client]\ncommand = '{{version}}/tool'\n"));
        project.configure(&self.config).grain("g", &self.grain);
        for (number, version) in ["old", "new"].into_iter().enumerate() {
            project.script(&format!("{version}/tool"), &format!("#!/bin/bash\nV={version}\n{}\n", self.tool));
            if let Some(source) = &self.c {
                project.write("prog.c", source);
                let mut compiler = Command::new("cc");
                compiler.args([&format!("-DNEW={number}"), "-pthread", "prog.c", "-o", &format!("{version}/prog")]);
                assert!(compiler.current_dir(project.root()).status().unwrap().success(), "{}", self.name);
            }
        }
        for (name, text) in &self.files {
            if text.starts_with("#!") {
                project.script(name, text);
            } else {
                project.write(name, text);
            }
        }
        project
    }

    /// What is wrong with the run, if anything.
    fn fault(&self) -> Option<String> {
        let project = self.project();
        let (report, code) = project.json(&["run", self.test.as_deref().unwrap_or("g.gr")]);
        let outcome = report["pairs"][0]["tests"][0]["outcome"].as_str().unwrap_or("none");
        let wanted_code = self.exit.unwrap_or(match outcome {
            "same" | "noisy" => 0,
            "differs" => 1,
            _ => 2,
        });
        let is_wanted = |outcomes: &String| outcomes.split('|').any(|wanted| wanted == outcome);
        if code != wanted_code || !self.outcome.as_ref().is_none_or(is_wanted) {
            return Some(format!("{}: {outcome}, exit {code}\n{}", self.name, project.gristmill(&["diff"]).stdout));
        }
        let wanted = self.severity.as_ref()?;
        let severity = &project.json(&["groups"]).0["groups"][0]["severity"];
        (severity != wanted).then(|| format!("{}: severity {severity}", self.name))
    }
}

/// The table is shared out so that its parts run side by side.
fn check_quarter(quarter: usize) {
    let table: Table = toml::from_str(include_str!("regressions.toml")).unwrap();
    let faults: Vec<_> = table.case.iter().skip(quarter).step_by(4).filter_map(Case::fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_first_quarter_is_right() {
    check_quarter(0);
}

#[test]
fn the_second_quarter_is_right() {
    check_quarter(1);
}

#[test]
fn the_third_quarter_is_right() {
    check_quarter(2);
}

#[test]
fn the_last_quarter_is_right() {
    check_quarter(3);
}
