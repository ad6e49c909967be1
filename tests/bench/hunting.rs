//! What hunting finds and at what cost, and how fast frames are listed and counted.

use std::process::Command;

use serde_json::Value;

use crate::measure::{best_of_three, cost_of};
use crate::mutants::{BASE, Mutator};
use crate::project::Project;
use crate::real::Real;

const SEEDS: usize = 10;
/// The sequences of one hunt on a mutant.
const BUDGET: usize = 500;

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

fn commands(finding: &Value) -> Vec<&str> {
    finding["commands"].as_array().unwrap().iter().filter_map(Value::as_str).collect()
}

pub fn demo() {
    let (project, mut found) = (Project::demo(), 0);
    for seed in 1..=SEEDS {
        // The universe shows two differences between these versions, so a third ends the hunt.
        let hunt = hunt(&project, "v4,v5", &format!("--seconds 30 --findings 3 --seed {seed}"));
        let is_planted = |finding: &&Value| {
            let verbs = commands(finding).into_iter().filter_map(|command| command.split(' ').next());
            verbs.eq(["borrow", "refinance", "repay"])
        };
        match findings(&hunt).iter().find(is_planted) {
            Some(it) => {
                found += 1;
                println!(
                    "seed {seed}: shrunk after {:.1} s and {} sessions",
                    it["seconds"].as_f64().unwrap(),
                    it["sessions"]
                );
            }
            None => println!("seed {seed}: missed in {} sessions", hunt["sessions"]),
        }
    }
    println!("the fault of three commands was found with {found} of {SEEDS} seeds");
}

pub fn mutants() {
    let (mut mutator, wanted) = (Mutator::new(7), size("GRISTMILL_MUTANTS", 40));
    let (mut made, mut missed, mut guided, mut blind) = (0, 0, 0, 0);
    // A blind sequence costs a session on each version and no more, so it gets more sequences for the same sessions.
    let calm = hunt(&mutator.project, &format!("{BASE},{BASE}"), &format!("--count {BUDGET}"));
    let sessions = calm["sessions"].as_u64().unwrap();
    while missed < wanted {
        let (commit, mutation) = mutator.next_mutant();
        let versions = format!("{BASE},{commit}");
        made += 1;
        // A mutant that does not build fails the suite too.
        if mutator.project.gristmill(&["run", "everything", "--versions", &versions]).code != 0 {
            continue;
        }
        let finds = |budget: String| {
            !findings(&hunt(&mutator.project, &versions, &format!("--findings 1 {budget}"))).is_empty()
        };
        let found = [format!("--count {BUDGET}"), format!("--blind --count {}", sessions / 2)].map(finds);
        (missed, guided, blind) = (missed + 1, guided + usize::from(found[0]), blind + usize::from(found[1]));
        println!("  guided {:5} blind {:5} {mutation}", found[0], found[1]);
    }
    println!("of {made} mutants the shipped suite missed {missed}");
    println!("with {sessions} sessions each, hunting found {guided} of those and plain random sequences {blind}");
}

pub fn real(subject: Real) {
    let (project, [old, new]) = (subject.project(), subject.pair());
    let budget = format!("--count {}", size("GRISTMILL_SEQUENCES", BUDGET));
    for versions in [format!("{old},{new}"), format!("{new},{new}")] {
        let hunt = hunt(&project, &versions, &budget);
        let fresh: Vec<_> = findings(&hunt).iter().filter(|finding| finding["in_universe"] == false).collect();
        let (all, seconds) = (findings(&hunt).len(), hunt["seconds"].as_f64().unwrap());
        println!(
            "{versions}: {all} findings, {} beyond the universe; {} sessions, {seconds:.0} s",
            fresh.len(),
            hunt["sessions"]
        );
        fresh.iter().for_each(|it| println!("  {} {:?}: {}", it["kind"], commands(it), it["title"]));
    }
}

/// `GRISTMILL_TSL` may name the reference generator, which is then timed too.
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
        let mut command = Command::new(reference);
        command.arg("-s").arg(project.path("million.tsl"));
        println!("  the reference generator  {}", cost_of([command]));
    }
    println!("counting {} frames {}", count("billion.tsl"), time(&["frames", "billion.tsl", "--count"]));
}
