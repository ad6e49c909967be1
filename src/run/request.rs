//! What to run, checked before anything is built or started.

use std::sync::Arc;

use itertools::Either;

use super::{Configurable, Configured, Strategy};
use crate::model::{Grain, Problem, Result, Shards, Test, Trouble, unlabelled};
use crate::store::{RunId, RunRecord, RunVersion, Store};
use crate::subject::{Subject, check_distinct, locate_all};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many sessions run at once. By default, a few for each processor.
    pub jobs: Option<usize>,
    /// Take nothing from the cache.
    pub fresh: bool,
    /// The least number of sessions of each version for every test.
    pub repeat: Option<usize>,
    /// Give each session a [`crate::session::Live`] window.
    pub watched: bool,
    /// Run the sessions on the workers of this server.
    pub nats: Option<super::Server>,
}

/// Reads the number for [`Options::repeat`].
pub fn parse_repeat(text: &str) -> Result<usize, Problem> {
    const MOST: usize = 1000;
    let count = text.trim().parse().ok().filter(|count| (1..=MOST).contains(count));
    count.ok_or_else(|| Problem::new(format!("`{text}` is not a number of sessions from 1 to {MOST}")))
}

pub struct Request {
    /// What the tester asked for, as the run's title.
    pub suite: String,
    pub tests: Vec<Test>,
    /// One, a pair, or a sequence.
    pub subjects: Vec<Arc<Subject>>,
    /// The stored run that this one completes.
    pub resumes: Option<RunRecord>,
    pub strategy: Strategy,
    /// If there are any, the tests run in each of these in place of `subjects`.
    pub configured: Vec<Configured>,
    /// `None` if `tests` are the whole suite.
    pub shards: Option<Shards>,
}

impl Request {
    /// A suite, test or glob on the named versions. Reports all that is wrong with either, or with the workspace.
    /// It asks git, and runs no command of the workspace.
    pub fn new(workspace: &Workspace, suite: &str, versions: &[String]) -> Result<Self> {
        Self::of_tests(workspace, suite, workspace.tests(suite), versions)
    }

    /// As [`Self::new`], for tests that the caller has resolved.
    pub fn of_tests(workspace: &Workspace, title: &str, tests: Result<Vec<Test>>, versions: &[String]) -> Result<Self> {
        let mut problems = workspace.config_problems.clone();
        // With no version readable, every name would be reported as unknown.
        let can_locate = problems.is_empty() || !workspace.config.versions.is_empty();
        let located = if can_locate { locate_all(workspace, versions) } else { Ok(Vec::new()) };
        if versions.is_empty() {
            problems.push(Problem::new("no version was named").hint("for example `--versions OLD,NEW`"));
        }
        problems
            .extend([tests.as_ref().err(), located.as_ref().err()].into_iter().flatten().flat_map(|it| it.0.clone()));
        Trouble::unless_empty(problems)?;
        let tests = tests?;
        let located = located?;
        check_distinct(&located.iter().collect::<Vec<_>>(), grains_in_play(workspace, &tests))?;
        let subjects =
            located.into_iter().map(|it| Subject::new(workspace, it).map(Arc::new)).collect::<Result<_>>()?;
        Ok(Self {
            suite: title.to_owned(),
            tests,
            subjects,
            resumes: None,
            strategy: Strategy::default(),
            configured: Vec::new(),
            shards: None,
        })
    }

    /// Has the run build its versions again, each from a clean checkout.
    pub fn discard_builds(&self, workspace: &Workspace) -> Result<()> {
        self.subjects.iter().try_for_each(|subject| subject.located.discard_builds(workspace))
    }

    /// The rest of a stored run: the one with this id, or the latest.
    pub fn resume(workspace: &Workspace, store: &Store, id: Option<RunId>) -> Result<Self> {
        let run = store.run(id)?;
        if let Some(shards) = run.plan.shards.as_ref().filter(|shards| shards.is_joined) {
            let problem = Problem::new(format!("run {} holds only {shards}, and cannot be resumed", run.id));
            return Err(problem.hint("run the missing shards, and import them all together").into());
        }
        let versions: Vec<_> = run.plan.versions.iter().map(|version| version.name.clone()).collect();
        let planned = store.planned_tests(run.id)?;
        let once = &planned[..planned.len() / run.plan.configurations.len().max(1)];
        let tests = workspace.tests_named(&once.iter().map(|name| unlabelled(name).0.to_owned()).collect::<Vec<_>>());
        let mut request = Self::of_tests(workspace, &run.plan.suite, tests, &versions)?;
        if !run.plan.configurations.is_empty() {
            request = request.in_configurations(&Configurable::load(workspace)?, run.plan.configurations.clone())?;
        }
        let changed = request.records().into_iter().zip(&run.plan.versions).filter(|(now, then)| now != *then);
        let problem = |(now, _): (RunVersion, _)| {
            Problem::new(format!("version `{}`, or how it is run, has changed since run {}", now.name, run.id))
                .hint("start a new run")
        };
        Trouble::unless_empty(changed.map(problem).collect())?;
        let strategy = Strategy { select: store.decisions(run.id).is_some(), ..Strategy::default() };
        Ok(Self { resumes: Some(run), strategy, ..request })
    }
}

/// A hunt or a search names its tests later, so any grain may be among them.
fn grains_in_play<'a>(workspace: &'a Workspace, tests: &'a [Test]) -> impl Iterator<Item = &'a Grain> {
    if tests.is_empty() {
        Either::Left(workspace.universe.grains.values().map(|source| &*source.value))
    } else {
        Either::Right(tests.iter().flat_map(|test| &test.steps).map(|step| &*step.grain))
    }
}
