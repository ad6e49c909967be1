//! Every one-line mutant of a subject whose output is mostly noise, and whether Gristmill sees what a comparison under
//! fixed seeds sees.

use std::fs;
use std::process::Command;

use regex::Regex;

use crate::mutants::MUTATIONS;
use crate::project::{Project, TWO_VERSIONS, named};

const SOURCE: &str = include_str!("depot.c");
const COMMANDS: [&str; 6] = ["deliver", "stock", "prices", "dice", "sync", "archive"];
const SEEDS: usize = 20;

/// Beyond those of the demo: to formats, and to numbers other than a line's first.
const MORE_MUTATIONS: [(&str, &str); 5] = [
    ("%07lx", "%07lX"),
    ("%07lx", "%08lx"),
    (r"%\.3f", "%.4f"),
    (r"% (\d+)", "% (${1} - 1)"),
    (r"(\d+)([;)])", "(${1} + 1)${2}"),
];

pub fn no_false_noisy() {
    let project = Project::empty();
    project
        .write("gristmill.toml", format!("{TWO_VERSIONS}[client]\nkind = 'command'\ncommand = '{{version}}/depot'\n"));
    for command in COMMANDS {
        project.grain(command, format!("depot {command}\n"));
    }
    assert!(build(&project, "old", SOURCE));
    let (mut built, mut changed, mut found, mut false_alarms) = (0, 0, 0, 0);
    for (mutation, source) in mutants() {
        if !build(&project, "new", &source) {
            continue;
        }
        built += 1;
        let pair = project.run("all");
        let failed = [named(&pair, "differs"), named(&pair, "error")].concat();
        for command in COMMANDS {
            let is_changed = seeded(&project, "old", command) != seeded(&project, "new", command);
            let is_found = failed.contains(&format!("{command}.gr"));
            changed += usize::from(is_changed);
            found += usize::from(is_changed && is_found);
            false_alarms += usize::from(is_found && !is_changed);
            if is_changed != is_found {
                println!("  {} {command} under {mutation}", if is_changed { "MISSED" } else { "FALSE" });
            }
        }
    }
    println!("{built} mutants change {changed} tests; Gristmill found {found}, and failed {false_alarms} others");
}

/// Each mutated line, with the whole source.
fn mutants() -> Vec<(String, String)> {
    let start = SOURCE.find("/* mutants start").unwrap();
    let end = SOURCE.find("/* mutants end").unwrap();
    let mut mutants = Vec::new();
    for (pattern, replacement) in MUTATIONS.iter().chain(&MORE_MUTATIONS) {
        let pattern = Regex::new(pattern).unwrap();
        for line in SOURCE[start..end].lines().filter(|line| pattern.is_match(line)) {
            let mutated = pattern.replace(line, *replacement);
            let offset = line.as_ptr().addr() - SOURCE.as_ptr().addr();
            let source = [&SOURCE[..offset], &mutated, &SOURCE[offset + line.len()..]].concat();
            mutants.push((mutated.trim().to_owned(), source));
        }
    }
    mutants
}

fn build(project: &Project, version: &str, source: &str) -> bool {
    project.write(&format!("{version}/depot.c"), source);
    let mut compiler = Command::new("cc");
    compiler
        .current_dir(project.path(version))
        .args(["-w", "-o", "depot", "depot.c"])
        .output()
        .unwrap()
        .status
        .success()
}

/// What a command prints and writes under each seed.
fn seeded(project: &Project, version: &str, command: &str) -> Vec<Vec<u8>> {
    let under = |seed: usize| {
        let folder = tempfile::tempdir().unwrap();
        let mut depot = Command::new(project.path(&format!("{version}/depot")));
        let mut all =
            depot.arg(command).env("DEPOT_SEED", seed.to_string()).current_dir(&folder).output().unwrap().stdout;
        for entry in walkdir::WalkDir::new(&folder).min_depth(1).sort_by_file_name() {
            let entry = entry.unwrap();
            all.extend(entry.file_name().as_encoded_bytes());
            all.extend(fs::read(entry.path()).unwrap());
        }
        all
    };
    (1..=SEEDS).map(under).collect()
}
