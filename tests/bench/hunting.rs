//! What hunting finds and at what cost, and how fast frames are listed and counted.

use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::measure::{best_of_three, cost_of};
use crate::mutants::{BASE, Mutator};
use crate::project::{Output, Project, named};
use crate::real::Real;

/// `cc`, but an object file is compiled only once for the same text.
const REMEMBERING_CC: &str = r#"#!/bin/sh
case "$*" in *" -c "*) ;; *) exec cc "$@" ;; esac
for word; do source=$option; option=$object; object=$word; done
kept="${0%/*}/$(cat src/*.h "$source" | cksum).o"
[ -e "$kept" ] && exec cp "$kept" "$object"
cc "$@" && cp "$object" "$kept"
"#;

/// The variable `name`, which makes an experiment longer or shorter.
fn size(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The part of a hunt's report that is about the hunt.
fn hunt(project: &Project, versions: &str, more: &str) -> Value {
    let words: Vec<_> = ["hunt", "--versions", versions].into_iter().chain(more.split(' ')).collect();
    project.json(&words).0["hunt"].take()
}

fn findings(hunt: &Value) -> &[Value] {
    hunt["findings"].as_array().map_or(&[], Vec::as_slice)
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().filter_map(Value::as_str).collect()
}

pub fn demo() {
    let (project, seeds, mut found) = (Project::demo(), size("GRISTMILL_SEEDS", 10), 0);
    for seed in 1..=seeds {
        // The universe shows two differences between these versions, so a third ends the hunt.
        let hunt = hunt(&project, "v4,v5", &format!("--seconds 30 --findings 3 --seed {seed}"));
        let is_planted = |finding: &&Value| {
            let verbs = strings(&finding["commands"]).into_iter().filter_map(|command| command.split(' ').next());
            verbs.eq(["borrow", "refinance", "repay"])
        };
        let planted = findings(&hunt).iter().find(is_planted);
        found += usize::from(planted.is_some());
        let (result, spent) = planted.map_or(("missed", &hunt), |finding| ("shrunk", finding));
        let (seconds, timeouts) = (spent["seconds"].as_f64().unwrap(), &hunt["timeouts"]);
        println!("seed {seed}: {result} after {seconds:.1} s and {} sessions; {timeouts} timed out", spent["sessions"]);
    }
    println!("the fault of three commands was found with {found} of {seeds} seeds");
}

/// Both searches get the same time, since a session of one grain costs far less than a long one.
pub fn mutants() {
    let (mut mutator, seconds) = (Mutator::new(size("GRISTMILL_MUTATOR", 11) as u64), size("GRISTMILL_SECONDS", 5));
    let settings =
        mutator.project.read("gristmill.toml").replace("\"sh build.sh", "\"CC={workspace}/cc/cc sh build.sh");
    mutator.project.write("gristmill.toml", settings).script("cc/cc", REMEMBERING_CC);
    // No sequence of commands can show a change to chance, to the plumbing, or to what only an option turns on.
    let in_rules = Regex::new(r"^src/(?:args|world|cmd_(?:admin|army|bank|land|market|navy|post|report))\.c").unwrap();
    let needs_option = Regex::new(r"(?i)season|winter|tariff|difficulty|fog|truce|wrap").unwrap();
    let (mut made, mut missed, mut found, mut spent) = (0, 0, [0; 2], [[0; 2]; 2]);
    while made < size("GRISTMILL_MUTANTS", 150) {
        let (commit, mutation) = mutator.next_mutant();
        if !in_rules.is_match(&mutation) || needs_option.is_match(&mutation) {
            continue;
        }
        made += 1;
        let (project, versions) = (&mutator.project, format!("{BASE},{commit}"));
        let passes = |words: &[&str]| project.gristmill(&[&["run", "--versions", &versions], words].concat()).code == 0;
        // The cheaper runs stop most mutants. One that does not build fails them too.
        if !(passes(&["smoke"]) && passes(&["everything", "--select"]) && passes(&["everything"])) {
            continue;
        }
        missed += 1;
        let results = [(0, ""), (1, " --blind")].map(|(search, flag)| {
            let hunt = hunt(project, &versions, &format!("--findings 1 --seconds {seconds}{flag}"));
            found[search] += findings(&hunt).len();
            for (total, what) in spent[search].iter_mut().zip(["sessions", "steps"]) {
                *total += hunt[what].as_u64().unwrap();
            }
            findings(&hunt).first().map_or("  -  ".to_owned(), |it| format!("{:.1} s", it["seconds"].as_f64().unwrap()))
        });
        println!("  hunt {}  random {}  {mutation}", results[0], results[1]);
    }
    println!("of {made} mutants the shipped suite missed {missed}; with {seconds} s for each of those,");
    for (name, (found, [sessions, steps])) in ["hunting", "plain random"].iter().zip(found.iter().zip(spent)) {
        println!("  {name} found {found}, in {sessions} sessions of {steps} steps in all");
    }
}

pub fn real(subject: Real) {
    let (project, [old, new]) = (subject.project(), subject.pair());
    let (shipped, _) = project.json(&["run", "all", "--versions", &format!("{old},{new}")]);
    let differing = named(&shipped["pairs"][0], "differs");
    // A variant of a grain that differs anyway most likely shows the same thing.
    let is_fresh = |finding: &&Value| {
        let sources = strings(&finding["sources"]);
        finding["in_universe"] == false && !differing.iter().any(|grain| sources.contains(&grain.as_str()))
    };
    for versions in [format!("{old},{new}"), format!("{new},{new}")] {
        let hunt = hunt(&project, &versions, &format!("--seconds {}", size("GRISTMILL_SECONDS", 15)));
        let (all, fresh) = (findings(&hunt), Vec::from_iter(findings(&hunt).iter().filter(is_fresh)));
        println!(
            "{versions}: {} findings in {} sessions; {} owe nothing to a shipped grain that differs",
            all.len(),
            hunt["sessions"],
            fresh.len()
        );
        for it in &fresh {
            println!("  {} {:?}: {}", it["kind"], strings(&it["commands"]), it["title"]);
        }
    }
}

/// `GRISTMILL_TSL` may name the reference generator, which is then timed too. Build it with `-O2`.
pub fn frames() {
    let project = Project::empty();
    let spec = |categories: usize| -> String {
        let choices =
            |category| (0..10).map(move |choice| format!("    choice {choice}. [property p{category}_{choice}]\n"));
        let category = |number: usize| match number.checked_sub(1) {
            Some(last) => {
                format!("category {number}:\n{}    more. [if p{last}_0]\n", choices(number).collect::<String>())
            }
            None => format!("category 0:\n{}", choices(0).collect::<String>()),
        };
        (0..categories).map(category).collect()
    };
    project.write("million.tsl", spec(6)).write("billion.tsl", spec(9));
    let count = |file| project.gristmill(&["frames", file, "--count"]).stdout.trim().to_owned();
    let time = |words: &[&str]| best_of_three(|| cost_of([project.command(words)]));
    println!("listing {} frames     {}", count("million.tsl"), time(&["frames", "million.tsl"]));
    if let Some(reference) = std::env::var_os("GRISTMILL_TSL") {
        let listing = |file: &str| {
            let mut command = Command::new(&reference);
            command.arg("-s").arg(project.path(file));
            command
        };
        // Both do the same work: it prints the same frames, between a heading and a count.
        let ours = project.write("small.tsl", spec(3)).gristmill(&["frames", "small.tsl"]).stdout;
        assert!(!ours.is_empty() && Output::of(&mut listing("small.tsl")).stdout.contains(&ours));
        println!("  the reference generator  {}", best_of_three(|| cost_of([listing("million.tsl")])));
    }
    println!("counting {} frames {}", count("billion.tsl"), time(&["frames", "billion.tsl", "--count"]));
}
