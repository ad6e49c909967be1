//! Watch mode: what a change on disk affects, and a run of just that.
//!
//! Each round is a whole run in the store. It starts with the results of the round before that still hold, and is then
//! completed as a stopped run would be.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::{Configurable, Request, Strategy};
use crate::inputs::{Files, is_systems};
use crate::model::text::counted;
use crate::model::{Configuration, Hash, InputFile, Result, Trouble};
use crate::store::{RunId, Store, TestResult};
use crate::subject::test_key;
use crate::workspace::{Watched, Watcher, Workspace};

/// A build writes many files. It is taken to be over once none has changed for this long.
const QUIET: Duration = Duration::from_millis(200);
/// After this many rounds in a row during which a file changed, their own sessions are taken to be the cause.
const MOST_RESTLESS: usize = 2;
/// The same where the working tree is a version, since a person may well save during every round.
const MOST_RESTLESS_WHILE_EDITING: usize = 20;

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

/// What the results of a run rest on, apart from the files in their manifests.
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
            let ways: Vec<_> = passes.iter().map(|(_, subjects)| subjects[index].record()).collect();
            Hash::of_value(&ways)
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
    /// The run itself keeps changing this version or file, so the next round waits for another change.
    Restless(String),
}

pub struct Watch {
    root: PathBuf,
    selection: Selection,
    watcher: Watcher,
    changes: mpsc::UnboundedReceiver<BTreeSet<PathBuf>>,
    /// The paths that changed since the last round.
    changed: BTreeSet<PathBuf>,
    /// The versions, and the files that the last round's sessions looked up.
    inputs: Vec<Watched>,
    /// Where files may join or leave a corpus.
    corpora: Vec<Watched>,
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
        Ok(Self {
            root,
            selection,
            watcher,
            changes,
            changed: BTreeSet::new(),
            inputs: Vec::new(),
            corpora: Vec::new(),
            last,
            restless: 0,
            unseen: None,
        })
    }

    /// Waits until something has changed, and then until nothing more does. Safe to cancel.
    pub async fn changed(&mut self) {
        let begun = Instant::now();
        let mut next = self.changes.recv().await;
        // The watcher tells of a change a little late, so one that comes at once was made during the last round.
        if begun.elapsed() > 2 * QUIET {
            self.restless = 0;
        }
        while let Some(paths) = next {
            self.changed.extend(paths);
            next = tokio::time::timeout(QUIET, self.changes.recv()).await.ok().flatten();
        }
    }

    /// Reads the workspace and the versions again, and plans what that calls for. After a failure, wait for a change.
    pub fn round(&mut self, store: &Arc<Store>) -> Result<Round> {
        // Watching starts before reading, so that no change falls between the two.
        self.watch(&Workspace::load_config(&self.root)?);
        while let Ok(paths) = self.changes.try_recv() {
            self.changed.extend(paths);
        }
        let workspace = Workspace::load(&self.root)?;
        let corpora = workspace.corpus_sources();
        if corpora != self.corpora {
            self.corpora = corpora;
            return self.round(store);
        }
        let request = self.selection.request(&workspace)?;
        let results = self.last.as_ref().map(|(run, _)| store.stored_results(*run)).transpose()?.unwrap_or_default();
        let files = Files::new(Arc::clone(store));
        let inputs = inputs(&workspace, &request, &results, &files);
        if inputs != self.inputs {
            self.inputs = inputs;
            // A change can be lost while the watches are replaced, so everything is read again after that.
            return self.round(store);
        }
        let basis = Basis::of(&workspace, &request);
        let workspace = Arc::new(workspace);
        let is_editing = request.subjects.iter().any(|subject| subject.located.is_working_tree());
        let most_restless = if is_editing { MOST_RESTLESS_WHILE_EDITING } else { MOST_RESTLESS };
        let cause = match &self.last {
            None => "the first round".to_owned(),
            Some((run, last)) => match self.changed_file(&workspace, &request, [last, &basis], &results, &files) {
                Some(name) if self.restless > most_restless => return Ok(Round::Restless(name)),
                Some(name) => {
                    self.restless += 1;
                    format!("{name} changed")
                }
                None if last.tests == basis.tests && last.rules == basis.rules => return Ok(Round::Nothing),
                None if last.tests == basis.tests => {
                    let run = *run;
                    self.last = Some((run, basis));
                    return Ok(Round::Judge(workspace, run));
                }
                None => edits(last, &basis),
            },
        };
        let run = request.begin(store, None)?;
        // A build may change anything.
        if request
            .subjects
            .iter()
            .all(|subject| subject.located.is_built() && subject.located.changed_build_input(&files).is_none())
        {
            for result in request.sort_out(results, &files).kept {
                store.put_result(run, result)?;
            }
        }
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
        self.unseen =
            self.watcher.watch([workspace.own_sources(), self.corpora.clone(), self.inputs.clone()].concat()).err();
    }

    /// A version or a file that is no longer as it was for `results`, as harmless text.
    fn changed_file(
        &self,
        workspace: &Workspace,
        request: &Request,
        [last, now]: [&Basis; 2],
        results: &[TestResult],
        files: &Files,
    ) -> Option<String> {
        let version_of = |path: &Path| {
            let subject = request.subjects.iter().find(|subject| path.starts_with(subject.located.real_folder()))?;
            Some(format!("version {}", subject.name()))
        };
        for (index, subject) in request.subjects.iter().enumerate() {
            if last.versions[index] != now.versions[index] {
                return Some(format!("version {}", subject.name()));
            }
            if let Some(input) = subject.located.changed_build_input(files) {
                return Some(input.shown());
            }
        }
        let mut manifests = results.iter().flat_map(TestResult::manifests);
        if let Some(input) = manifests.find_map(|manifest| files.first_change(manifest).ok()?) {
            return Some(version_of(input.path()).unwrap_or_else(|| input.shown()));
        }
        // Of the files that no manifest holds, only the watcher can tell.
        let is_unknown = results.iter().any(has_unknown_inputs);
        let mut changed = self.changed.iter().filter(|_| is_unknown || results.iter().any(TestResult::is_deselected));
        changed.find_map(|path| {
            let is_input = is_unknown && !workspace.own_sources().iter().any(|source| source.holds(path));
            version_of(path).or_else(|| is_input.then(|| path.display().to_string()))
        })
    }
}

fn has_unknown_inputs(result: &TestResult) -> bool {
    !result.is_finding() && result.samples.inputs.is_none()
}

/// What to watch for the sake of `results`.
fn inputs(workspace: &Workspace, request: &Request, results: &[TestResult], files: &Files) -> Vec<Watched> {
    let mut watched = Vec::new();
    let mut looked_up: Vec<InputFile> = Vec::new();
    for subject in &request.subjects {
        watched.extend(subject.located.watched(workspace));
        watched.extend(subject.setup.recipe.prepare.fixture.clone().map(Watched::whole));
        looked_up.extend(subject.located.build_inputs());
    }
    if results.iter().any(has_unknown_inputs) {
        watched.push(Watched::visible(workspace.root.clone()));
    }
    // A damaged manifest counts as changed anyway.
    looked_up.extend(files.store().inputs_in(results.iter().flat_map(TestResult::manifests)).unwrap_or_default());
    looked_up.retain(|input| !is_systems(input.path()));
    looked_up.sort_by(|one, other| one.path.cmp(&other.path));
    watched.extend(looked_up.iter().map(|input| Watched::entry(input.path().to_owned(), input.state.is_listed())));
    watched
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
            Self::Restless(name) => Some(format!("Not running again: {name} changes whenever it runs")),
        }
    }
}
