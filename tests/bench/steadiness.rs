//! A version against itself, again and again, with no masks.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::project::Project;
use crate::real::Real;

const TIMES: usize = 20;

pub fn demo() {
    // v3 has the planted crash, and v4 the planted hang.
    let versions: Vec<_> = (0..TIMES).map(|time| ["v1", "v2", "v3", "v4", "v5"][time % 5]).collect();
    against_itself(&Project::demo(), &versions, Load::Busy);
}

pub fn real(subject: Real) {
    let versions: Vec<_> = subject.pair().into_iter().cycle().take(TIMES).collect();
    against_itself(&subject.project(), &versions, Load::Busy);
}

pub fn workbench() {
    against_itself(&crate::real::workbench_workspace(), &["new"; TIMES], Load::Busy);
}

/// `GRISTMILL_TRIES` gives another number of runs.
pub fn installed(project: &Project) {
    let times = std::env::var("GRISTMILL_TRIES").map_or(TIMES, |times| times.parse().unwrap());
    for load in [Load::Idle, Load::Busy] {
        against_itself(project, &vec!["installed"; times], load);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Load {
    Idle,
    /// Every processor is kept busy.
    Busy,
}

fn against_itself(project: &Project, versions: &[&str], load: Load) {
    project.write("suites/steady.suite", "**/*.gr\n");
    let is_done = AtomicBool::new(false);
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let mut surprises: BTreeMap<String, usize> = BTreeMap::new();
    std::thread::scope(|scope| {
        let spinners = if load == Load::Busy { std::thread::available_parallelism().unwrap().get() } else { 0 };
        for _ in 0..spinners {
            scope.spawn(|| while !std::hint::black_box(is_done.load(Ordering::Relaxed)) {});
        }
        for (time, version) in versions.iter().enumerate() {
            let fresh: &[&str] = if time % 4 < 2 { &["--fresh"] } else { &[] };
            let output = project.gristmill(
                &[&["run", "steady", "--format", "json", "--versions", &format!("{version},{version}")], fresh]
                    .concat(),
            );
            let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap_or_default();
            let pair = &report["pairs"][0];
            for result in ["tests", "findings"].iter().filter_map(|list| pair[list].as_array()).flatten() {
                let [name, outcome, summary] =
                    ["name", "outcome", "summary"].map(|field| result[field].as_str().unwrap_or_default());
                *counts.entry(outcome.to_owned()).or_default() += 1;
                if !["same", "noisy"].contains(&outcome) {
                    *surprises.entry(format!("{version} {outcome} {name}: {summary}")).or_default() += 1;
                }
            }
        }
        is_done.store(true, Ordering::Relaxed);
    });
    assert!(!counts.is_empty(), "no test ran");
    println!("{} runs, {load:?}: {counts:?}", versions.len());
    for (what, times) in &surprises {
        println!("  {times} × {what}");
    }
}
