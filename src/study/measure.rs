//! One set of tests on one pair: which faults they show, which each technique keeps, and how long those take.
//!
//! A measurement is kept under all that went into it, which is what lets a study be stopped and resumed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{Design, Subset};
use crate::coverage::Impact;
use crate::model::{Hash, Manifest, Outcome, Problem, Result, Test};
use crate::run::{Covered, DifferingFiles, Engine, Reuse, Trial};
use crate::store::TestResult;
use crate::subject::Subject;
use crate::subject::test_key;
use crate::triage::groups;

pub(super) struct Pair {
    /// That of the rows that it counts in. All patches share one.
    pub title: String,
    pub subjects: [Arc<Subject>; 2],
    /// A patch is one fault. Between real versions, each group of differences is.
    pub is_patch: bool,
    pub impact: OnceCell<Impact>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Measurement {
    /// Each with the tests that expose it, of which a patch may have none.
    pub faults: Vec<(String, FixedBitSet)>,
    /// For each subset of the design: its tests, and how long they take on the new version.
    pub subsets: Vec<(FixedBitSet, Duration)>,
    pub changed: FixedBitSet,
    pub edited_count: usize,
    pub unexplained: Option<String>,
    /// How many tests could not be compared.
    pub errors: usize,
}

pub(super) struct Bench<'a> {
    pub engine: &'a Arc<Engine>,
    pub design: &'a Design,
    pub pair: &'a Pair,
    pub tests: &'a [Test],
    pub covered: &'a Covered,
}

impl Bench<'_> {
    pub async fn measurement(&self, is_fresh: bool) -> Result<Measurement> {
        let engine = self.engine;
        let store = &engine.store;
        engine.make_ready(&self.pair.subjects, |_, _| {}).await.into_iter().collect::<Result<()>>()?;
        let key = self.key()?;
        let kept: Option<(Vec<Manifest>, Measurement)> = store.keyed(&key).filter(|_| !is_fresh);
        if let Some((_, kept)) = kept.filter(|(manifests, _)| manifests.iter().all(|it| engine.files.holds(*it))) {
            return Ok(kept);
        }
        let measurement = self.measure().await?;
        if let Some(manifests) = self.manifests().await? {
            store.put_keyed(key, &(manifests, &measurement))?;
        }
        store.flush().map(|()| measurement)
    }

    /// What the measurement rests on, if all of that is known.
    async fn manifests(&self) -> Result<Option<Vec<Manifest>>> {
        self.engine.store.flush()?;
        let mut manifests = BTreeSet::new();
        for subject in &self.pair.subjects {
            manifests.insert(self.engine.start_manifest(subject).await?);
            for test in self.tests {
                manifests.insert(self.engine.manifest_on_record(subject, test).await?);
            }
        }
        Ok(manifests.into_iter().collect())
    }

    fn key(&self) -> Result<Hash> {
        let ([old, new], workspace, design) = (&self.pair.subjects, &self.engine.workspace, self.design);
        let twin = old.located.instrumented(workspace)?;
        let tests: Vec<_> = self.tests.iter().map(test_key).collect();
        let tags: Vec<_> = self.tests.iter().map(crate::coverage::is_always_run).collect();
        let rules = (workspace.config.rules.fingerprint(), &workspace.config.coverage.ignore);
        let options = &self.engine.options;
        let method = (design.subsets(), design.level as u8, design.repeats, options.jobs, options.nats.is_some());
        Ok(Hash::of_value(&("study", [old.key, new.key, twin.key], &self.covered.map, tests, tags, rules, method)))
    }

    async fn measure(&self) -> Result<Measurement> {
        let (engine, [old, new]) = (self.engine, &self.pair.subjects);
        let compare = || engine.impact([&old.located, &new.located], &self.covered.map);
        let impact = self.pair.impact.get_or_try_init(compare).await?;
        let results = self.results().await?;
        let errors: Vec<_> = results.iter().filter(|result| result.outcome == Outcome::Error).collect();
        if errors.len() == results.len() {
            let cause = errors.first().map_or("", |result| &result.summary);
            return Err(Problem::new(format!("no test of {} could be compared: {cause}", self.pair.title)).into());
        }
        engine.store.flush()?;
        let files = engine.differing_files([old, new].into(), true, self.tests, |_, _| {}).await?;
        let mut subsets: Vec<(FixedBitSet, Duration)> = Vec::new();
        for subset in self.design.subsets() {
            let chosen = self.choose(subset, impact, &files);
            // The same tests are timed once, so that no gain or loss is made of chance.
            let time = match subsets.iter().find(|(earlier, _)| *earlier == chosen) {
                Some((_, time)) => *time,
                None => self.time(&chosen).await?,
            };
            subsets.push((chosen, time));
        }
        Ok(Measurement {
            faults: self.faults(&results),
            subsets,
            changed: impact.bits(),
            edited_count: impact.of_edits_only().functions.len(),
            unexplained: impact.unexplained.first().cloned(),
            errors: errors.len(),
        })
    }

    async fn results(&self) -> Result<Vec<TestResult>> {
        let rules = self.engine.workspace.config.rules.fingerprint();
        let try_test = |engine: Arc<Engine>, (position, test): (usize, Test)| {
            let [old, new] = self.pair.subjects.clone();
            async move {
                let Trial { samples, ids, comparison } = engine.try_pair(&old, &new, &test).await?;
                Ok(TestResult {
                    comparer: crate::compare::REVISION,
                    pair: 0,
                    position,
                    name: test.name,
                    outcome: comparison.outcome,
                    summary: comparison.summary(),
                    signatures: comparison.signatures(&samples),
                    rules,
                    samples: ids,
                    elapsed: Duration::ZERO,
                })
            }
        };
        self.engine.each(self.tests.iter().cloned().enumerate().collect(), try_test, drop).await
    }

    fn faults(&self, results: &[TestResult]) -> Vec<(String, FixedBitSet)> {
        if self.pair.is_patch {
            let differing = results.iter().filter(|result| result.outcome == Outcome::Differs);
            return vec![(self.pair.subjects[1].name().to_owned(), differing.map(|it| it.position).collect())];
        }
        groups(results)
            .into_iter()
            .map(|group| (group.title, group.members.iter().map(|it| it.result).collect()))
            .collect()
    }

    fn choose(&self, subset: Subset, impact: &Impact, files: &DifferingFiles) -> FixedBitSet {
        let selected = |impact, files: &DifferingFiles| {
            let selection = files.select(Some(self.covered), impact, self.tests);
            (0..self.tests.len()).filter(|position| selection.is_selected(*position)).collect()
        };
        let positions: Vec<usize> = match subset {
            Subset::RetestAll => (0..self.tests.len()).collect(),
            Subset::Safe => selected(impact.clone(), files),
            Subset::Edited => selected(impact.of_edits_only(), &DifferingFiles::disregarded(self.tests.len())),
            Subset::Minimized => self.covered.minimize(self.tests, self.design.level).0,
        };
        positions.into_iter().collect()
    }

    /// The median, over the repeats, of the time that `chosen` take on the new version.
    async fn time(&self, chosen: &FixedBitSet) -> Result<Duration> {
        let run = |engine: Arc<Engine>, test: Test| {
            let new = Arc::clone(&self.pair.subjects[1]);
            async move { engine.observe(&new, &test, Reuse::Never, None).await.map(drop) }
        };
        let mut times = Vec::new();
        for _ in 0..self.design.repeats {
            let (tests, begun) = (chosen.ones().map(|index| self.tests[index].clone()).collect(), Instant::now());
            self.engine.each(tests, run, drop).await?;
            times.push(begun.elapsed());
        }
        times.sort();
        Ok(times[times.len() / 2])
    }
}
