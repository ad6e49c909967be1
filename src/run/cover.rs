//! Collecting the coverage of tests on a version's instrumented build, and reading what is on record.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{Engine, Reuse};
use crate::coverage::{Counters, Map};
use crate::model::{Context, Coverage, Hash, Problem, Result, Test};
use crate::store::{Store, TestCoverage};
use crate::subject::{Located, Subject, locate};
use crate::workspace::Workspace;

/// The coverage of some tests on one version.
pub struct Covered {
    pub map: Map,
    /// What the build and the prepare step executed, which counts for every test.
    pub start: Coverage,
    /// In the order of the tests. There is none only where just the record was read.
    pub tests: Vec<Option<TestCoverage>>,
    /// Whether each test was missing from a record that had others.
    pub is_new: Vec<bool>,
}

/// What is on record for the version that was covered last.
pub struct Latest {
    pub version: String,
    /// For each function, how many of the tests that were covered then reach it.
    pub reach_counts: Vec<u32>,
    pub covered: Covered,
}

impl Latest {
    fn key() -> Hash {
        Hash::of_value(&"the version that was covered last")
    }

    pub fn read(workspace: &Workspace, store: &Store, tests: &[Test]) -> Option<Self> {
        let (version, reach_counts): (String, _) = store.keyed(&Self::key())?;
        let covered = Covered::on_record(workspace, store, &locate(workspace, &version).ok()?, tests)?;
        Some(Self { version, reach_counts, covered })
    }

    fn note(store: &Store, version: &str, covered: &Covered) -> Result<()> {
        let mut reach_counts = vec![0_u32; covered.map.functions.len()];
        covered
            .tests
            .iter()
            .flatten()
            .flat_map(|it| it.coverage.functions.ones())
            .for_each(|bit| reach_counts[bit] += 1);
        store.put_keyed(Self::key(), &(version, reach_counts))
    }
}

/// How far collecting has come.
#[derive(Clone, Copy, Debug)]
pub enum Covering<'a> {
    /// Raw output of the instrumented build. It is empty when the build starts.
    Building(&'a [u8]),
    Tests {
        done: usize,
        total: usize,
    },
}

/// Where the coverage of a build is kept. A worker may lack a file, so what ran there must not select for a run here.
#[derive(Clone, Copy)]
struct Record<'a> {
    twin: &'a Subject,
    is_from_workers: bool,
}

impl Record<'_> {
    fn build_key(self) -> Option<Hash> {
        self.twin.key.map(|key| Hash::of_value(&(key, "coverage", self.is_from_workers)))
    }

    fn test_key(self, test: &Test) -> Option<Hash> {
        self.twin.cache_key(test).map(|key| Hash::of_value(&(key, "coverage", self.is_from_workers)))
    }
}

impl Covered {
    /// What is on record for `tests`, if coverage was ever collected for the version. It builds and runs nothing.
    pub fn on_record(workspace: &Workspace, store: &Store, version: &Located, tests: &[Test]) -> Option<Self> {
        let twin = &version.instrumented(workspace).ok()?;
        [false, true].into_iter().find_map(|is_from_workers| Self::read(Record { twin, is_from_workers }, store, tests))
    }

    fn read(record: Record, store: &Store, tests: &[Test]) -> Option<Self> {
        let (map, start) = store.keyed(&record.build_key()?)?;
        let tests: Vec<_> = tests.iter().map(|test| store.keyed(&record.test_key(test)?)).collect();
        Some(Self { map, start, is_new: tests.iter().map(Option::is_none).collect(), tests })
    }

    pub fn of(&self, position: usize) -> Option<&Coverage> {
        self.tests[position].as_ref().map(|test| &test.coverage)
    }

    /// The positions of the tests for which this function is executed.
    pub fn reaching(&self, function: usize) -> impl Iterator<Item = usize> {
        let is_in_start = self.start.functions.contains(function);
        (0..self.tests.len())
            .filter(move |test| is_in_start || self.of(*test).is_some_and(|it| it.functions.contains(function)))
    }

    /// All that the start and the tests executed.
    pub fn total(&self) -> Coverage {
        let mut total = self.start.clone();
        self.tests.iter().flatten().for_each(|test| total.add(&test.coverage));
        total
    }
}

impl Engine {
    /// Does `work` for each item, as many at once as there are jobs, and gives the results in order.
    pub async fn each<I, T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        items: Vec<I>,
        work: impl Fn(Arc<Self>, I) -> F,
        mut progress: impl FnMut(usize),
    ) -> Result<Vec<T>> {
        let (mut items, mut running, mut results) = (items.into_iter().enumerate(), JoinSet::new(), Vec::new());
        loop {
            // Workers come and go, so the number of jobs is asked each time.
            for (index, item) in items.by_ref().take(self.jobs().saturating_sub(running.len())) {
                let task = work(Arc::clone(self), item);
                running.spawn(async move { task.await.map(|value| (index, value)) });
            }
            let Some(result) = running.join_next().await else { break };
            results.push(result.context("a test was lost")??);
            progress(results.len());
        }
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, value)| value).collect())
    }

    /// The coverage of every one of `tests` on `version`. Only what is not on record is collected.
    pub async fn cover(
        self: &Arc<Self>,
        version: &Located,
        tests: &[Test],
        progress: impl Fn(Covering) + Sync,
    ) -> Result<Covered> {
        let twin = Arc::new(version.instrumented(&self.workspace)?);
        let record = Record { twin: &twin, is_from_workers: self.remote.is_some() };
        let mut covered = match Covered::read(record, &self.store, tests) {
            Some(covered) if !self.options.fresh && !covered.is_new.contains(&true) => return Ok(covered),
            Some(covered) => covered,
            None => {
                let (map, start) = Default::default();
                Covered { map, start, tests: vec![None; tests.len()], is_new: vec![false; tests.len()] }
            }
        };
        let missing: Vec<_> =
            (0..tests.len()).filter(|index| self.options.fresh || covered.of(*index).is_none()).collect();
        progress(Covering::Tests { done: 0, total: missing.len() });
        let building = |_, output: &[u8]| progress(Covering::Building(output));
        self.make_ready(std::slice::from_ref(&twin), building).await.into_iter().collect::<Result<()>>()?;
        (covered.map, covered.start) = self.cover_start(&twin).await?;

        let work = |engine: Arc<Self>, test: Test| engine.cover_test(Arc::clone(&twin), test);
        let advance = |done| progress(Covering::Tests { done, total: missing.len() });
        let collected = self.each(missing.iter().map(|index| tests[*index].clone()).collect(), work, advance).await?;
        for (index, test) in missing.iter().zip(collected) {
            record.test_key(&tests[*index]).map_or(Ok(()), |key| self.store.put_keyed(key, &test))?;
            covered.tests[*index] = Some(test);
        }
        // Last, so that a first use that was stopped is still the first.
        record.build_key().map_or(Ok(()), |key| self.store.put_keyed(key, &(&covered.map, &covered.start)))?;
        Latest::note(&self.store, twin.name(), &covered)?;
        self.store.flush().map(|()| covered)
    }

    async fn cover_start(&self, twin: &Subject) -> Result<(Map, Coverage)> {
        let probes = twin.setup.instruments.as_ref().ok_or_else(not_instrumented)?.probes()?;
        let mut start = probes.map.nothing_reached();
        // A program that ran in the build, such as a generator of tables, left its counters there.
        if twin.located.is_built_by_gristmill() {
            probes.read(&Counters::below(&twin.located.folder), &mut start);
            start.lack = None;
        }
        twin.start(0, &self.pool, &self.store).await?.state.coverage.iter().for_each(|prepared| start.add(prepared));
        Ok((probes.map.clone(), start))
    }

    async fn cover_test(self: Arc<Self>, twin: Arc<Subject>, test: Test) -> Result<TestCoverage> {
        let observation = self.observe(&twin, &test, Reuse::Cached, None).await?.observation;
        let coverage = observation.coverage.clone().ok_or_else(not_instrumented)?;
        Ok(TestCoverage { coverage, elapsed: observation.elapsed })
    }
}

fn not_instrumented() -> Problem {
    Problem::new("a session of the instrumented build collected no coverage")
}
