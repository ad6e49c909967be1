//! The end of a run: the results that other tests have given reason to doubt get more sessions.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::confirm::OpenQuestion;
use super::pass::{Judged, Pass};
use crate::model::{Outcome, Test, text};
use crate::store::TestResult;

/// A look can give reason for others, but a version that no longer starts must not keep the run going.
const MOST_LOOKS: usize = 3;

/// The results about which something is open.
pub(super) struct SecondLooks<'a> {
    passes: &'a [Arc<Pass>],
    tests: &'a [Test],
    /// By position and pair.
    open: BTreeMap<[usize; 2], Open>,
    looks: BTreeMap<[usize; 2], usize>,
}

struct Open {
    result: TestResult,
    question: OpenQuestion,
}

/// One result that needs more sessions.
pub(super) struct Look {
    pass: Arc<Pass>,
    test: Test,
    result: TestResult,
}

pub(super) struct Revision {
    pub before: Outcome,
    pub judged: Judged,
}

impl<'a> SecondLooks<'a> {
    pub fn new(passes: &'a [Arc<Pass>], tests: &'a [Test]) -> Self {
        Self { passes, tests, open: BTreeMap::new(), looks: BTreeMap::new() }
    }

    fn pass_of(&self, result: &TestResult) -> &'a Arc<Pass> {
        &self.passes[result.position / self.tests.len()]
    }

    fn test_of(&self, result: &TestResult) -> &'a Test {
        &self.tests[result.position % self.tests.len()]
    }

    /// Keeps what is open about a result, and gives the result back.
    pub fn note(&mut self, Judged { result, question }: Judged) -> TestResult {
        if let Some(question) = question {
            self.open.insert([result.position, result.pair], Open { result: result.clone(), question });
        }
        result
    }

    /// The results of a run that was stopped rest on evidence that may not have been complete.
    pub fn note_kept(&mut self, kept: &[TestResult]) {
        for result in
            kept.iter().filter(|it| !it.is_finding() && matches!(it.outcome, Outcome::Noisy | Outcome::Differs))
        {
            let pass = self.pass_of(result);
            let engine = &pass.engine;
            let Ok(Some(samples)) = engine.store.samples(&result.samples) else { continue };
            let Ok(comparison) = engine.store.comparer(&engine.workspace.config.rules).compare(&samples) else {
                continue;
            };
            let Some(question) = OpenQuestion::of(&samples, &comparison) else { continue };
            engine.note_earlier(pass.pair(result.pair), self.test_of(result), &question);
            self.open.insert([result.position, result.pair], Open { result: result.clone(), question });
        }
    }

    /// The looks that the evidence so far calls for.
    pub fn take_due(&mut self) -> Vec<Look> {
        let is_due = |(key, Open { result, question }): &(&[usize; 2], &Open)| {
            let pass = self.pass_of(result);
            self.looks.get(*key).is_none_or(|looks| *looks < MOST_LOOKS)
                && pass.engine.needs_another_look(pass.pair(result.pair), self.test_of(result), question)
        };
        let due: Vec<_> = self.open.iter().filter(is_due).map(|(key, _)| *key).collect();
        let mut looks = Vec::new();
        for key in due {
            *self.looks.entry(key).or_default() += 1;
            let Some(Open { result, .. }) = self.open.remove(&key) else { continue };
            looks.push(Look { pass: Arc::clone(self.pass_of(&result)), test: self.test_of(&result).clone(), result });
        }
        looks
    }
}

impl Look {
    pub async fn take(self) -> Revision {
        let Self { pass, test, result } = self;
        let before = result.outcome;
        let judged = match pass.engine.look_again(pass.pair(result.pair), &test, &result.samples).await {
            Ok(trial) => Judged::by(trial, result),
            Err(trouble) => {
                let summary = text::one_line(&trouble.to_string());
                TestResult { outcome: Outcome::Error, summary, signatures: Vec::new(), ..result }.into()
            }
        };
        Revision { before, judged }
    }
}
