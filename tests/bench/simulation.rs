//! The sampling policy on simulated noise. `GRISTMILL_TRIES` is how many tests of each kind are run alone.

use std::sync::Mutex;

use crate::noise::kinds::{KINDS, Kind};
use crate::noise::{Change, Test, alone, depending_on_order, run};

const USUAL_TRIES: u64 = 100_000;
/// Tests that show the same places in one suite.
const SUITE: u64 = 50;

pub fn noise() {
    let tries = std::env::var("GRISTMILL_TRIES").map_or(USUAL_TRIES, |tries| tries.parse().unwrap());
    let wanted = std::env::var("GRISTMILL_KIND").unwrap_or_default();
    println!(
        "kind | false alone | false in suites | false beside a change | planted: found | sessions alone | in a suite"
    );
    let kinds = Mutex::new(KINDS.iter().filter(|kind| kind.name.contains(&wanted)));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                let next = || kinds.lock().unwrap().next();
                while let Some(kind) = next() {
                    println!("{}", row(kind, tries));
                }
            });
        }
    });
    let suites = tries / 2000 + 1;
    let unlike: Vec<_> = (0..suites).flat_map(|seed| depending_on_order(KINDS, seed)).collect();
    println!("{suites} mixed suites, shuffled: {} outcomes changed {unlike:?}", unlike.len());
}

fn row(kind: &'static Kind, tries: u64) -> String {
    let few = tries / 20;
    let mut sessions = Sessions::default();
    let mut false_alone = 0;
    for seed in 0..few {
        let test = alone(kind, Change::None, seed);
        sessions.add(&test);
        false_alone += u64::from(test.differs());
    }
    let mut in_suite = Sessions::default();
    let mut false_in_suites = 0;
    for suite in 0..tries / SUITE {
        let mut tests: Vec<_> =
            (0..SUITE).map(|index| Test::new(kind, Change::None, few + suite * SUITE + index)).collect();
        run(&mut tests);
        for test in &tests {
            in_suite.add(test);
            false_in_suites += u64::from(test.differs());
        }
    }
    let beside = (0..few).map(|seed| alone(kind, Change::Beside, seed));
    let false_beside = beside.filter(|test| !test.differs() || test.has_false_change()).count();
    let planted = (0..tries / 100).map(|seed| alone(kind, Change::Planted, seed)).filter(|test| test.was_unequal);
    let (found, unequal) = planted.fold((0, 0), |(found, all), test| (found + u64::from(test.differs()), all + 1));
    format!(
        "{}{} | {false_alone} of {few} | {false_in_suites} of {tries} | {false_beside} of {few} | {}: {found} of {unequal} | {sessions} | {in_suite}",
        kind.name,
        if kind.has_rare_events { " (rare)" } else { "" },
        kind.regression,
    )
}

/// Of each test whose first sessions were unequal.
#[derive(Default)]
struct Sessions(Vec<usize>);

impl Sessions {
    fn add(&mut self, test: &Test) {
        if test.was_unequal {
            self.0.push(test.sessions());
        }
    }
}

impl std::fmt::Display for Sessions {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let count = self.0.len().max(1) as f64;
        let within = self.0.iter().filter(|sessions| **sessions <= 16).count() as f64 / count;
        write!(f, "mean {:.0}, {:.0}% within 16", self.0.iter().sum::<usize>() as f64 / count, 100.0 * within)
    }
}
