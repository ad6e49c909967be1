//! Collecting the coverage of tests on a version's instrumented build, and reading what is on record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::{Engine, Reuse, Sample};
use crate::coverage::{Counters, Map};
use crate::model::{Context, Coverage, Hash, Manifest, Problem, Result, Test};
use crate::store::{Store, TestCoverage};
use crate::subject::{Located, Subject, locate, test_key};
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

/// Where the coverage of a build is kept. What ran on a worker does not select for a run here.
#[derive(Clone, Copy)]
struct Record<'a> {
    twin: &'a Subject,
    is_from_workers: bool,
}

/// What the tests of one instrumented build have in common.
#[derive(Serialize, Deserialize)]
struct BuildCoverage {
    map: Map,
    start: Coverage,
    start_manifest: Option<Manifest>,
}

impl BuildCoverage {
    /// Changes when the tests' bits would mean other functions, or they would start from other files.
    fn id(&self) -> Hash {
        Hash::of_value(&(&self.map, self.start_manifest))
    }
}

impl Record<'_> {
    fn build_key(self) -> Hash {
        Hash::of_value(&(self.twin.key, "coverage", self.is_from_workers))
    }

    fn test_key(self, build: Hash, test: &Test) -> Hash {
        Hash::of_value(&(self.build_key(), build, test_key(test)))
    }

    fn tests(self, store: &Store, build: Hash, tests: &[Test]) -> Vec<Option<TestCoverage>> {
        tests.iter().map(|test| store.keyed(&self.test_key(build, test))).collect()
    }
}

impl Covered {
    /// What is on record for `tests`, if coverage was ever collected for the version. It builds and runs nothing, and
    /// so may be out of date.
    pub fn on_record(workspace: &Workspace, store: &Store, version: &Located, tests: &[Test]) -> Option<Self> {
        let twin = &version.instrumented(workspace).ok()?;
        [false, true].into_iter().find_map(|is_from_workers| {
            let record = Record { twin, is_from_workers };
            let build: BuildCoverage = store.keyed(&record.build_key())?;
            let tests = record.tests(store, build.id(), tests);
            Some(Self {
                map: build.map,
                start: build.start,
                is_new: tests.iter().map(Option::is_none).collect(),
                tests,
            })
        })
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
        let building = |_, output: &[u8]| progress(Covering::Building(output));
        self.make_ready(std::slice::from_ref(&twin), building).await.into_iter().collect::<Result<()>>()?;
        let build = self.cover_build(&twin).await?;
        let id = build.id();
        let was_covered = self.store.keyed::<BuildCoverage>(&record.build_key()).is_some_and(|it| it.id() == id);
        let mut recorded = record.tests(&self.store, id, tests);
        let is_new = recorded.iter().map(|test| was_covered && test.is_none()).collect();

        let is_reusable = !self.options.fresh && build.start_manifest.is_some();
        let holds = |test: &TestCoverage| is_reusable && test.manifest.is_some_and(|it| self.files.holds(it));
        let missing: Vec<_> = (0..tests.len()).filter(|index| !recorded[*index].as_ref().is_some_and(holds)).collect();
        if missing.is_empty() {
            return Ok(Covered { map: build.map, start: build.start, tests: recorded, is_new });
        }
        progress(Covering::Tests { done: 0, total: missing.len() });
        let work = |engine: Arc<Self>, test: Test| engine.cover_test(Arc::clone(&twin), test);
        let advance = |done| progress(Covering::Tests { done, total: missing.len() });
        let collected = self.each(missing.iter().map(|index| tests[*index].clone()).collect(), work, advance).await?;
        for (index, test) in missing.iter().zip(collected) {
            self.store.put_keyed(record.test_key(id, &tests[*index]), &test)?;
            recorded[*index] = Some(test);
        }
        // Last, so that a first use that was stopped is still the first.
        self.store.put_keyed(record.build_key(), &build)?;
        let covered = Covered { map: build.map, start: build.start, tests: recorded, is_new };
        Latest::note(&self.store, twin.name(), &covered)?;
        self.store.flush().map(|()| covered)
    }

    async fn cover_build(&self, twin: &Subject) -> Result<BuildCoverage> {
        let probes = twin.setup.instruments.as_ref().ok_or_else(not_instrumented)?.probes()?;
        let mut start = probes.map.nothing_reached();
        // A program that ran in the build, such as a generator of tables, left its counters there.
        if twin.located.is_built_by_gristmill() {
            probes.read(&Counters::below(&twin.located.folder), &mut start);
            start.lack = None;
        }
        let state = twin.start(0, &self.pool, &self.files).await?;
        if let Some(prepared) = &state.state.coverage {
            start.add(prepared);
        }
        Ok(BuildCoverage { map: probes.map.clone(), start, start_manifest: state.manifest })
    }

    async fn cover_test(self: Arc<Self>, twin: Arc<Subject>, test: Test) -> Result<TestCoverage> {
        let Sample { observation, manifest, .. } = self.observe(&twin, &test, Reuse::Cached, None).await?;
        let coverage = observation.coverage.clone().ok_or_else(not_instrumented)?;
        Ok(TestCoverage { coverage, elapsed: observation.elapsed, manifest })
    }
}

fn not_instrumented() -> Problem {
    Problem::new("a session of the instrumented build collected no coverage")
}
