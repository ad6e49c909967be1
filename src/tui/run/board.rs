//! One run as the tab shows it: a row for each test, with its result on each pair.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Outcome, Result, Rules, Tally};
use crate::session::Live;
use crate::store::{RunId, RunRecord, Store, TestResult};
use crate::tui::diff::Case;

pub(super) struct Row {
    pub name: String,
    /// One for each pair.
    pub results: Vec<Option<Arc<TestResult>>>,
}

/// Findings come before tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Finding(usize),
    /// The test at this position.
    Test(usize),
}

pub(super) struct Board {
    pub run: RunRecord,
    pub tests: Vec<Row>,
    pub findings: Vec<Row>,
    /// The windows of the tests that are under way, by position. A finished test is read from the store.
    pub running: BTreeMap<usize, Vec<Live>>,
    /// Findings apart.
    pub tally: Tally,
}

pub(super) fn needs_a_look(result: &TestResult) -> bool {
    result.outcome.needs_a_look()
}

impl Board {
    pub fn new(run: RunRecord, names: Vec<String>, results: Vec<TestResult>) -> Self {
        let (tests, findings, running, tally) = Default::default();
        let mut board = Self { run, tests, findings, running, tally };
        board.tests = names.into_iter().map(|name| board.blank(name)).collect();
        for result in results {
            board.put(Arc::new(result));
        }
        board
    }

    /// The stored run with this id, or the latest, as `rules` judge it.
    pub fn read(store: &Store, id: Option<RunId>, rules: &Rules) -> Result<Self> {
        store.flush()?;
        let run = store.run(id)?;
        Ok(Self::new(run.clone(), store.planned_tests(run.id)?, store.results(run.id, rules)?))
    }

    /// How many results each test has.
    pub fn pairs(&self) -> usize {
        self.run.plan.pairs().count().max(1)
    }

    fn blank(&self, name: String) -> Row {
        Row { name, results: vec![None; self.pairs()] }
    }

    /// Gives the row that it went to.
    pub fn put(&mut self, result: Arc<TestResult>) -> Option<Key> {
        let (pair, position) = (result.pair, result.position);
        if result.is_finding() {
            let index = self.findings.iter().position(|row| row.name == result.name).unwrap_or(self.findings.len());
            if index == self.findings.len() {
                self.findings.push(self.blank(result.name.clone()));
            }
            *self.findings[index].results.get_mut(pair)? = Some(result);
            return Some(Key::Finding(index));
        }
        let slot = self.tests.get_mut(position)?.results.get_mut(pair)?;
        match slot {
            Some(before) => self.tally.revise(before.outcome, result.outcome),
            None => self.tally.add(result.outcome, 1),
        }
        *slot = Some(result);
        self.running.remove(&position);
        Some(Key::Test(position))
    }

    pub fn row(&self, key: Key) -> &Row {
        match key {
            Key::Finding(index) => &self.findings[index],
            Key::Test(position) => &self.tests[position],
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> + use<> {
        (0..self.findings.len()).map(Key::Finding).chain((0..self.tests.len()).map(Key::Test))
    }

    pub fn case(&self, key: Key, pair: usize) -> Option<Case> {
        self.row(key).results.get(pair)?.as_ref().map(|result| Case::new(&self.run.plan, result))
    }

    /// Each row and pair whose result needs a look, in order.
    pub fn troubled(&self) -> impl Iterator<Item = (Key, usize)> {
        self.keys().flat_map(|key| self.row(key).troubled().map(move |pair| (key, pair)))
    }

    pub fn has_trouble(&self) -> bool {
        let mut findings = self.findings.iter().flat_map(Row::troubled);
        self.tally.of(Outcome::Differs) + self.tally.of(Outcome::Error) > 0 || findings.next().is_some()
    }

    /// How many results were skipped because the subject never ran.
    pub fn idle_count(&self) -> usize {
        self.tests.iter().flat_map(|row| row.results.iter().flatten()).filter(|result| result.is_idle()).count()
    }

    pub fn has_compared_nothing(&self) -> bool {
        self.tally.of(Outcome::Skipped) == self.tally.total() && self.idle_count() > 0
    }

    pub fn is_complete(&self) -> bool {
        self.tally.total() >= self.run.plan.result_count()
    }
}

impl Row {
    /// The pairs on which it needs a look.
    pub fn troubled(&self) -> impl Iterator<Item = usize> {
        self.results.iter().flatten().filter(|result| needs_a_look(result)).map(|result| result.pair)
    }
}
