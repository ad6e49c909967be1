//! One pass through the tests of a run, in one configuration: running each test on its versions, and its results.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::configurations::name_in;
use super::confirm::OpenQuestion;
use super::earlier::result_key;
use super::findings::Findings;
use super::last_version::LastVersion;
use super::{Engine, Reuse, Sample, Trial};
use crate::compare::{self, Focus};
use crate::coverage::Decisions;
use crate::model::{Ending, Hash, Manifest, Outcome, Pair, Problem, Result, Test, Trouble, text};
use crate::session::Live;
use crate::store::{ResultInputs, SampleIds, TestResult};
use crate::subject::Subject;

/// After this many failed starts of one user on a version that never started, its other tests are not tried.
const HOPELESS_STARTS: usize = 4;

/// The starts that have timed out so far, or `None` once one has succeeded.
pub(super) type FailedStarts = Option<Vec<Trouble>>;

/// What the tests of one run have in common, in one configuration.
pub(super) struct Pass {
    pub engine: Arc<Engine>,
    /// Its id, if there is one.
    pub configuration: Option<String>,
    pub subjects: Vec<Arc<Subject>>,
    pub readiness: Vec<Result<()>>,
    pub rules: Hash,
    pub selection: Option<Arc<Decisions>>,
    /// By pair and test, the manifest of the old session from which the selection was made.
    pub learned: Vec<Vec<Option<Manifest>>>,
    pub last_version: Arc<LastVersion>,
    pub findings: Findings,
    /// By version and user.
    pub starts: Mutex<HashMap<(usize, String), FailedStarts>>,
}

/// A result, with what is left open about it.
pub(super) struct Judged {
    pub result: TestResult,
    pub question: Option<OpenQuestion>,
}

impl Judged {
    /// `result` with the outcome and the samples of `trial`.
    pub fn by(trial: Trial, result: TestResult) -> Self {
        let Trial { ids, comparison, samples } = trial;
        let result = TestResult {
            outcome: comparison.outcome,
            summary: comparison.summary(),
            signatures: comparison.signatures(&samples),
            samples: SampleIds {
                inputs: result.samples.inputs,
                changed_function: result.samples.changed_function,
                ..ids
            },
            ..result
        };
        Self { question: OpenQuestion::of(&samples, &comparison).filter(|_| !result.is_finding()), result }
    }
}

impl From<TestResult> for Judged {
    fn from(result: TestResult) -> Self {
        Self { result, question: None }
    }
}

impl Pass {
    pub fn pair(&self, pair: usize) -> Pair<&Subject> {
        Pair { old: &self.subjects[pair], new: &self.subjects[pair + 1] }
    }

    /// Why the test is skipped on this pair, if it is.
    fn skipped(&self, pair: usize, position: usize) -> Option<String> {
        let selection = self.selection.as_ref()?.get(pair)?;
        (!selection.is_selected(position)).then(|| selection.why(position))
    }

    /// Whether the test is run on a pair that has this version.
    pub fn is_needed(&self, version: usize, position: usize) -> bool {
        let mut pairs = version.saturating_sub(1)..=version.min(self.subjects.len().saturating_sub(2));
        pairs.any(|pair| self.skipped(pair, position).is_none())
    }

    /// The results of the test at `index` in the suite, under their names and their position in the whole run.
    pub async fn run_at(
        self: Arc<Self>,
        (position, index): (usize, usize),
        test: Test,
        lives: Vec<Live>,
    ) -> Vec<Judged> {
        let mut all = Arc::clone(&self).run_test(index, test, lives).await;
        for Judged { result, .. } in &mut all {
            result.position = position;
            result.name = name_in(&result.name, self.configuration.as_deref());
        }
        all
    }

    /// Runs a test on each version once, and compares each pair.
    async fn run_test(self: Arc<Self>, position: usize, test: Test, lives: Vec<Live>) -> Vec<Judged> {
        let mut samples = Vec::new();
        for version in 0..self.subjects.len() {
            samples.push(if self.is_needed(version, position) {
                self.first_sample(version, &test, lives.get(version)).await
            } else {
                Err(Problem::new("the test was skipped").into())
            });
        }
        let mut results = self.results(position, &test, &samples).await;
        let inputs = self.inputs(position, &test, &samples).await;
        for Judged { result, .. } in results.iter_mut().filter(|judged| !judged.result.is_finding()) {
            result.samples.inputs.clone_from(&inputs);
            let selection = self.selection.as_ref().and_then(|selection| selection.get(result.pair));
            result.samples.changed_function = selection.and_then(|selection| selection.only_function(position));
        }
        results
    }

    /// What the results of a test rest on, if all of that is known.
    async fn inputs(&self, position: usize, test: &Test, samples: &[Result<Sample>]) -> Option<ResultInputs> {
        let mut manifests = Vec::new();
        for (version, subject) in self.subjects.iter().enumerate() {
            self.readiness[version].as_ref().ok()?;
            manifests.push(self.engine.start_manifest(subject).await.ok()??);
            if self.is_needed(version, position) {
                manifests.push(samples[version].as_ref().ok()?.manifest?);
            } else if let Some(learned) = self.learned.get(version) {
                manifests.extend(learned.get(position).copied().flatten());
            }
        }
        Some(ResultInputs { key: result_key(&self.subjects, test), manifests })
    }

    async fn results(&self, position: usize, test: &Test, samples: &[Result<Sample>]) -> Vec<Judged> {
        let blank = |pair| TestResult {
            pair,
            position,
            name: test.name.clone(),
            outcome: Outcome::Error,
            summary: String::new(),
            signatures: Vec::new(),
            rules: self.rules,
            comparer: compare::REVISION,
            samples: SampleIds::new(Focus::Test, Vec::new(), Vec::new()),
            elapsed: samples.iter().rev().flatten().next().map_or(Duration::ZERO, |sample| sample.observation.elapsed),
        };
        let failed = |pair, trouble: &Trouble| {
            let cause = trouble.0.first().and_then(|problem| problem.cause.lines().next()).unwrap_or_default();
            TestResult { summary: text::visible(cause), ..blank(pair) }
        };
        if let [only] = samples {
            let sample = async { self.least_complete(test, only.clone()?).await }.await;
            return vec![sample.map_or_else(|trouble| failed(0, &trouble), |sample| alone(blank(0), &sample)).into()];
        }
        let mut results = Vec::new();
        for (pair, firsts) in samples.windows(2).enumerate() {
            if let Some(summary) = self.skipped(pair, position) {
                results.push(TestResult { outcome: Outcome::Skipped, summary, ..blank(pair) }.into());
                continue;
            }
            match self.compare_pair(pair, test, firsts).await {
                Ok(trials) => {
                    let judged = |(name, trial)| Judged::by(trial, TestResult { name, ..blank(pair) });
                    results.extend(trials.into_iter().map(judged));
                }
                Err(trouble) => results.push(failed(pair, &trouble).into()),
            }
        }
        results
    }

    /// On a single version, the first of as many sessions as the tester asked for that is incomplete, or the last.
    async fn least_complete(&self, test: &Test, mut sample: Sample) -> Result<Sample> {
        for _ in 1..self.engine.options.repeat.unwrap_or(1) {
            if sample.observation.gap().is_some() {
                break;
            }
            sample = self.engine.observe(&self.subjects[0], test, Reuse::Never, None).await?;
        }
        Ok(sample)
    }

    async fn first_sample(&self, version: usize, test: &Test, live: Option<&Live>) -> Result<Sample> {
        self.readiness[version].clone()?;
        let key = (version, self.subjects[version].first_user(test).name.clone());
        if let Some(Some(failures)) = self.starts.lock().get(&key)
            && failures.len() >= HOPELESS_STARTS
        {
            return Err(failures[0].clone());
        }
        // The last version is the one under test, and always runs.
        let is_last = version + 1 == self.subjects.len();
        let reuse = if is_last { self.last_version.reuse() } else { Reuse::Cached };
        let sample = self.engine.observe(&self.subjects[version], test, reuse, live).await?;
        if is_last {
            self.last_version.note(sample.observation.elapsed);
        }
        let mut starts = self.starts.lock();
        match (&sample.observation.ending, starts.entry(key).or_insert(Some(Vec::new()))) {
            // Only a start that times out is worth not waiting for again.
            (ending @ Ending::FailedToStart { timed_out: true, .. }, Some(failures)) => {
                failures.push(Problem::new(ending.explained()).into());
            }
            (Ending::FailedToStart { .. }, _) => {}
            (_, failures) => *failures = None,
        }
        Ok(sample)
    }

    /// Any findings, and then the test itself, by name.
    async fn compare_pair(&self, pair: usize, test: &Test, firsts: &[Result<Sample>]) -> Result<Vec<(String, Trial)>> {
        let (old, new) = (firsts[0].clone()?, firsts[1].clone()?);
        let subjects = [&*self.subjects[pair], &self.subjects[pair + 1]];
        let user = subjects[0].first_user(test);
        let mut trials = self.findings.look_into(&self.engine, (pair, subjects), user, [&old, &new]).await?;
        trials.push((test.name.clone(), self.engine.confirm(subjects, test, [old, new]).await?));
        Ok(trials)
    }
}

/// The result of a test on a single version: there is nothing to compare, but it may not have been completed.
fn alone(blank: TestResult, sample: &Sample) -> TestResult {
    let observation = &sample.observation;
    let (outcome, summary) = match (observation.gap(), observation.idleness()) {
        (Some(gap), _) => (Outcome::Error, gap),
        (None, Some(idleness)) => (Outcome::Skipped, idleness),
        (None, None) => (Outcome::Same, observation.notes.first().cloned().unwrap_or_default()),
    };
    let samples = SampleIds { old: vec![sample.id], ..blank.samples.clone() };
    TestResult { outcome, summary: text::one_line(&summary), samples, ..blank }
}
