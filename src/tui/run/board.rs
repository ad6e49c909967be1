//! One run as the tab shows it: a row for each test, with its result on each pair.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Outcome, Result, Rules, Tally, Verdict};
use crate::session::Live;
use crate::store::{RunId, RunRecord, Store, TestResult};
use crate::triage::{Standing, signature_verdicts, verdict_of};
use crate::tui::diff::Case;
use crate::workspace::Verdicts;

pub(super) struct Row {
    pub name: String,
    /// One for each pair.
    pub results: Vec<Option<Arc<TestResult>>>,
    /// One for each pair: the verdict on all that differs there.
    pub verdicts: Vec<Option<Verdict>>,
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
    /// The verdicts on the tests that differ, findings apart.
    pub standing: Standing,
    /// What the rows' verdicts are from.
    pub verdicts: Arc<Verdicts>,
}

/// The verdict on one result of a board, which is worked out off the drawing thread.
pub(super) struct Judgement {
    pub key: Key,
    pub result: Arc<TestResult>,
    pub verdict: Option<Verdict>,
}

pub(super) fn needs_a_look(result: &TestResult) -> bool {
    result.outcome.needs_a_look()
}

impl Board {
    pub fn new(run: RunRecord, names: Vec<String>, results: Vec<TestResult>, verdicts: Arc<Verdicts>) -> Self {
        let mut board = Self {
            run,
            tests: Vec::new(),
            findings: Vec::new(),
            running: BTreeMap::new(),
            tally: Tally::default(),
            standing: Standing::default(),
            verdicts,
        };
        board.tests = names.into_iter().map(|name| board.blank(name)).collect();
        for result in results {
            board.put(Arc::new(result));
        }
        board
    }

    /// The stored run with this id, or the latest, as `rules` judge it.
    pub fn read(store: &Store, id: Option<RunId>, rules: &Rules, verdicts: Arc<Verdicts>) -> Result<Self> {
        store.flush()?;
        let run = store.run(id)?;
        Ok(Self::new(run.clone(), store.planned_tests(run.id)?, store.results(run.id, rules)?, verdicts))
    }

    /// How many results each test has.
    pub fn pairs(&self) -> usize {
        self.run.plan.pairs().count().max(1)
    }

    fn blank(&self, name: String) -> Row {
        Row { name, results: vec![None; self.pairs()], verdicts: vec![None; self.pairs()] }
    }

    /// Gives the row that it went to.
    pub fn put(&mut self, result: Arc<TestResult>) -> Option<Key> {
        let (pair, position) = (result.pair, result.position);
        let verdict = verdict_of(&result, &self.verdicts);
        if result.is_finding() {
            let index = self.findings.iter().position(|row| row.name == result.name).unwrap_or(self.findings.len());
            if index == self.findings.len() {
                self.findings.push(self.blank(result.name.clone()));
            }
            *self.findings[index].results.get_mut(pair)? = Some(result);
            self.findings[index].verdicts[pair] = verdict;
            return Some(Key::Finding(index));
        }
        let row = self.tests.get_mut(position)?;
        let slot = row.results.get_mut(pair)?;
        if slot.as_ref().is_some_and(|before| before.outcome == Outcome::Differs) {
            *self.standing.count_of(row.verdicts[pair]) -= 1;
        }
        if result.outcome == Outcome::Differs {
            *self.standing.count_of(verdict) += 1;
        }
        row.verdicts[pair] = verdict;
        match slot {
            Some(before) => self.tally.revise(before.outcome, result.outcome),
            None => self.tally.add(result.outcome, 1),
        }
        *slot = Some(result);
        self.running.remove(&position);
        Some(Key::Test(position))
    }

    /// One for each result that differs, with the verdict that it has now.
    pub fn judgements(&self) -> Vec<Judgement> {
        let mut judgements = Vec::new();
        for key in self.keys() {
            let row = self.row(key);
            for result in row.results.iter().flatten().filter(|result| result.outcome == Outcome::Differs) {
                judgements.push(Judgement { key, result: Arc::clone(result), verdict: row.verdicts[result.pair] });
            }
        }
        judgements
    }

    /// Passes over a result that has been replaced since.
    pub fn adopt(&mut self, Judgement { key, result, verdict }: Judgement) {
        let row = match key {
            Key::Finding(index) => self.findings.get_mut(index),
            Key::Test(position) => self.tests.get_mut(position),
        };
        let has_result = |row: &&mut Row| row.results.iter().flatten().any(|own| Arc::ptr_eq(own, &result));
        let Some(row) = row.filter(has_result) else { return };
        let before = std::mem::replace(&mut row.verdicts[result.pair], verdict);
        if !result.is_finding() {
            *self.standing.count_of(before) -= 1;
            *self.standing.count_of(verdict) += 1;
        }
    }

    /// Whether something differs, and all that does has a verdict.
    pub fn is_triaged(&self) -> bool {
        let mut has_any = self.standing.is_judged();
        for row in &self.findings {
            for result in row.results.iter().flatten().filter(|result| result.outcome == Outcome::Differs) {
                if row.verdicts[result.pair].is_none() {
                    return false;
                }
                has_any = true;
            }
        }
        has_any && self.standing.new == 0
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
        let result = self.row(key).results.get(pair)?.as_ref()?;
        Some(Case { verdicts: signature_verdicts(result, &self.verdicts), ..Case::new(&self.run.plan, result) })
    }

    /// Each row and pair whose result needs a look, in order.
    pub fn troubled(&self) -> impl Iterator<Item = (Key, usize)> {
        self.keys().flat_map(|key| self.row(key).troubled().map(move |pair| (key, pair)))
    }

    /// As [`Self::troubled`], less those that a verdict excuses.
    pub fn failing(&self) -> impl Iterator<Item = (Key, usize)> {
        self.troubled().filter(|(key, pair)| !self.row(*key).is_excused(*pair))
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
    pub fn is_excused(&self, pair: usize) -> bool {
        self.verdicts[pair].is_some_and(Verdict::excuses)
    }

    /// The pairs on which it needs a look.
    pub fn troubled(&self) -> impl Iterator<Item = usize> {
        self.results.iter().flatten().filter(|result| needs_a_look(result)).map(|result| result.pair)
    }
}
