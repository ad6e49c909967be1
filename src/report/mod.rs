//! Results for people and for programs. Everything from a subject or a file is made harmless on its way out.

pub mod json;
mod problems;
pub mod text;
mod unified;

pub use problems::render_trouble;
pub use unified::{Hunk, HunkLine, Sign, hunks};

use crate::model::{Outcome, Tally};
use crate::store::{RunRecord, TestResult};

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing to look at.
    Clean = 0,
    Differences = 1,
    /// Outranks differences.
    Trouble = 2,
    Interrupted = 130,
}

/// A run with its results, by pair, in the order that they are shown.
pub struct Report {
    pub run: RunRecord,
    pub results: Vec<TestResult>,
}

impl Report {
    pub fn new(run: RunRecord, mut results: Vec<TestResult>) -> Self {
        // A resumed run looks into its findings again, and the later result stands.
        results.reverse();
        let order = |it: &TestResult| (it.pair, !it.is_finding(), if it.is_finding() { 0 } else { it.position });
        results.sort_by(|one, other| (order(one), &one.name).cmp(&(order(other), &other.name)));
        results.dedup_by(|next, kept| (next.pair, &next.name) == (kept.pair, &kept.name));
        Self { run, results }
    }

    pub fn of_pair(&self, pair: usize) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(move |result| result.pair == pair)
    }

    /// The outcomes of a pair's tests, findings apart.
    pub fn tally(&self, pair: usize) -> Tally {
        self.of_pair(pair).filter(|result| !result.is_finding()).map(|result| result.outcome).collect()
    }

    pub fn status(&self) -> Status {
        let status = |result: &TestResult| match result.outcome {
            Outcome::Same | Outcome::Noisy | Outcome::Skipped => Status::Clean,
            Outcome::Differs => Status::Differences,
            Outcome::Error => Status::Trouble,
        };
        self.results.iter().map(status).max().unwrap_or(Status::Clean)
    }
}
