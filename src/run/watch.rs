//! Watch mode: what a change on disk affects, and a run of just that.
//!
//! Each round is a whole run in the store. It starts with the results of the round before that still hold, and is then
//! completed as a stopped run would be.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::{Configurable, Request, Strategy};
use crate::model::text::counted;
use crate::model::{Configuration, Hash, Outcome, Result, Trouble};
use crate::store::{RunId, Store, TestResult};
use crate::subject::{Subject, test_key};
use crate::workspace::{Watched, Watcher, Workspace};

/// A build writes many files. It is taken to be over once none has changed for this long.
const QUIET: Duration = Duration::from_millis(200);
/// After this many rounds in a row during which a version changed, its own sessions are taken to be the cause.
const MOST_RESTLESS: usize = 2;

/// What the tester asked to run, by name, so that it can be asked for again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// A suite, a test or a glob, or else only a title for `tests`.
    pub suite: String,
    pub tests: Option<Vec<String>>,
    pub versions: Vec<String>,
    pub configurations: Vec<Configuration>,
    pub strategy: Strategy,
}

impl Selection {
    pub fn request(&self, workspace: &Workspace) -> Result<Request> {
        let tests = self.tests.as_ref().map_or_else(|| workspace.tests(&self.suite), |it| workspace.tests_named(it));
        let mut request = Request::of_tests(workspace, &self.suite, tests, &self.versions)?;
        if !self.configurations.is_empty() {
            request = request.in_configurations(&Configurable::load(workspace)?, self.configurations.clone())?;
        }
        self.strategy.check(workspace, &request.subjects)?;
        Ok(Request { strategy: self.strategy.clone(), ..request })
    }
}

/// What the results of a run rest on.
#[derive(Clone, Debug)]
pub struct Basis {
    versions: Vec<Hash>,
    tests: HashMap<String, Hash>,
    rules: Hash,
}

impl Basis {
    pub fn of(workspace: &Workspace, request: &Request) -> Self {
        let passes = request.passes();
        let version = |index: usize| {
            let ways: Vec<_> = passes.iter().map(|(_, it)| (it[index].record(), &it[index].setup)).collect();
            Hash::of_value(&(ways, &workspace.config.sandbox))
        };
        Self {
            versions: (0..request.subjects.len()).map(version).collect(),
            tests: request.tests.iter().map(|test| (test.name.clone(), test_key(test))).collect(),
            rules: workspace.config.rules.fingerprint(),
        }
    }
}

/// What there is to do after a change.
pub enum Round {
    Nothing,
    /// Only the rules changed, so this run is judged again.
    Judge(Arc<Workspace>, RunId),
    Run {
        workspace: Arc<Workspace>,
        request: Box<Request>,
        cause: String,
    },
    /// The run itself keeps changing the version of this name, so the next round waits for another change.
    Restless(String),
}

pub struct Watch {
    root: PathBuf,
    selection: Selection,
    watcher: Watcher,
    changes: mpsc::UnboundedReceiver<BTreeSet<PathBuf>>,
    /// The paths that changed since the last round.
    changed: BTreeSet<PathBuf>,
    /// The files of the versions, as they were last known.
    inputs: Vec<Watched>,
    last: Option<(RunId, Basis)>,
    /// How many rounds in a row began with no wait for a change.
    restless: usize,
    /// What could not be watched, until it is told.
    pub unseen: Option<Trouble>,
}

impl Watch {
    /// `last` is a run of the same selection that the first round may build on.
    pub fn new(root: PathBuf, selection: Selection, last: Option<(RunId, Basis)>) -> Result<Self> {
        let (sender, changes) = mpsc::unbounded_channel();
        let watcher = Watcher::new(move |changed| drop(sender.send(changed)))?;
        let (changed, inputs) = Default::default();
        Ok(Self { root, selection, watcher, changes, changed, inputs, last, restless: 0, unseen: None })
    }

    /// Waits until something has changed, and then until nothing more does. Safe to cancel.
    pub async fn changed(&mut self) {
        let mut next = self.changes.recv().await;
        while let Some(paths) = next {
            self.changed.extend(paths);
            next = tokio::time::timeout(QUIET, self.changes.recv()).await.ok().flatten();
        }
        self.restless = 0;
    }

    /// Reads the workspace and the versions again, and plans what that calls for. After a failure, wait for a change.
    pub fn round(&mut self, store: &Store) -> Result<Round> {
        while let Ok(paths) = self.changes.try_recv() {
            self.changed.extend(paths);
        }
        // Watching starts before reading, so that no change falls between the two.
        self.watch(&Workspace::load_config(&self.root)?);
        let workspace = Workspace::load(&self.root)?;
        let request = self.selection.request(&workspace)?;
        let inputs: Vec<_> = request.subjects.iter().flat_map(|subject| inputs(&workspace, subject)).collect();
        if inputs != self.inputs {
            self.inputs = inputs;
            return self.round(store);
        }
        let (basis, workspace) = (Basis::of(&workspace, &request), Arc::new(workspace));
        let (kept, cause) = match &self.last {
            None => (Vec::new(), "the first round".to_owned()),
            Some((run, last)) => match self.changed_version(&request, [last, &basis]) {
                Some(name) if self.restless > MOST_RESTLESS => return Ok(Round::Restless(name.to_owned())),
                Some(name) => {
                    self.restless += 1;
                    (Vec::new(), format!("version {name} changed"))
                }
                None if last.tests == basis.tests && last.rules == basis.rules => return Ok(Round::Nothing),
                None if last.tests == basis.tests => {
                    let run = *run;
                    self.last = Some((run, basis));
                    return Ok(Round::Judge(workspace, run));
                }
                None => (still_valid(store.stored_results(*run)?, &request, [last, &basis]), edits(last, &basis)),
            },
        };
        let run = request.begin(store)?;
        kept.into_iter().try_for_each(|result| store.put_result(run, result))?;
        store.flush()?;
        self.changed.clear();
        self.last = Some((run, basis));
        Ok(Round::Run {
            workspace,
            request: Box::new(Request { resumes: Some(store.run(Some(run))?), ..request }),
            cause,
        })
    }

    fn watch(&mut self, workspace: &Workspace) {
        self.unseen = self.watcher.watch([workspace.sources(), self.inputs.clone()].concat()).err();
    }

    fn changed_version<'a>(&self, request: &'a Request, [last, now]: [&Basis; 2]) -> Option<&'a str> {
        // Of a folder that is too large to fingerprint, only the watcher can tell.
        let was_touched = |subject: &Subject| {
            let roots = if subject.key.is_none() { subject.inputs() } else { Vec::new() };
            self.changed.iter().any(|path| roots.iter().any(|root| path.starts_with(root)))
        };
        let versions = request.subjects.iter().zip(last.versions.iter().zip(&now.versions));
        versions.filter(|(subject, (last, now))| last != now || was_touched(subject)).map(|(it, _)| it.name()).next()
    }
}

/// The files whose change makes `subject` another version.
fn inputs(workspace: &Workspace, subject: &Subject) -> Vec<Watched> {
    subject.located.watched(workspace).into_iter().chain(subject.inputs().into_iter().map(Watched::whole)).collect()
}

/// The results whose tests are as they were, each at its place in the new request.
fn still_valid(results: Vec<TestResult>, request: &Request, [last, now]: [&Basis; 2]) -> Vec<TestResult> {
    let positions: HashMap<_, _> = request.names().into_iter().zip(0..).collect();
    let kept = |result: TestResult| match positions.get(&result.name) {
        _ if result.is_finding() => Some(result),
        // Deciding again costs nothing, and the test may have been tagged since.
        _ if result.outcome == Outcome::Skipped => None,
        Some(position) if last.tests.get(result.test_name()) == now.tests.get(result.test_name()) => {
            Some(TestResult { position: *position, ..result })
        }
        _ => None,
    };
    results.into_iter().filter_map(kept).collect()
}

fn edits(last: &Basis, now: &Basis) -> String {
    let edited = now.tests.iter().filter(|(name, key)| last.tests.get(*name) != Some(key));
    match &edited.map(|(name, _)| name).collect::<Vec<_>>()[..] {
        [] => "the suite lost tests".to_owned(),
        [name] => format!("{name} changed"),
        names => format!("{} changed", counted(names.len(), "test")),
    }
}

impl Round {
    /// What to tell the tester, as a sentence with no full stop.
    pub fn news(&self) -> Option<String> {
        match self {
            Self::Nothing => None,
            Self::Judge(_, run) => Some(format!("The rules changed, so run {run} is judged again")),
            Self::Run { cause, .. } => Some(format!("Running: {cause}")),
            Self::Restless(name) => Some(format!("Version {name} changes whenever it runs, so it is not run again")),
        }
    }
}
