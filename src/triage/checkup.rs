//! Checking a workspace: its files, a session on each version, and whether its masks earn their place.

use std::collections::BTreeSet;
use std::fs::{DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::misnamed;
use crate::compare::{Contents, MaskUse};
use crate::model::{Ending, Input, Location, Mask, Problem, Result, Test, Trouble};
use crate::run::{Configurable, Engine, Options, Reuse};
use crate::session::writable_path;
use crate::store::Store;
use crate::subject::{Subject, UnequalFiles, check_distinct, locate};
use crate::workspace::{CONFIG_FILE, Workspace};

/// How many stored sessions the masks are tried on.
const MOST_SESSIONS: usize = 2000;
/// How many grains are run to try the masks on, where there is no stored run.
const MOST_GRAINS: usize = 200;

#[derive(Debug, Default)]
pub struct Checkup {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// The versions on which a session worked.
    pub working: Vec<String>,
}

/// Checks the workspace and the named versions. Only with `may_run` are any of the workspace's commands run.
pub async fn check(
    workspace: &Arc<Workspace>,
    versions: &[String],
    may_run: bool,
    on_build: impl Fn(&str) + Sync,
) -> Checkup {
    let mut checkup = Checkup { problems: workspace.problems(), warnings: tabs(workspace), working: Vec::new() };
    checkup.warnings.extend(misnamed::warnings(workspace));
    checkup.warnings.extend(absent_writables(workspace));
    let mut subjects = Vec::new();
    for name in versions {
        match locate(workspace, name).map_err(Trouble::from).and_then(|located| Subject::new(workspace, located)) {
            Ok(subject) => subjects.push(Arc::new(subject)),
            Err(trouble) => checkup.add(trouble),
        }
    }
    let located: Vec<_> = subjects.iter().map(|subject| &subject.located).collect();
    if let Err(problem) = check_distinct(&located, workspace.universe.grains.values().map(|source| &*source.value)) {
        checkup.add(problem.into());
    }
    match workspace.config.configurations.as_ref().map(|_| Configurable::load(workspace)) {
        Some(Ok(configurable)) => checkup.warnings.extend(configurable.model.unreachable_values()),
        Some(Err(trouble)) => checkup.add(trouble),
        None => {}
    }
    if may_run && workspace.config_problems.is_empty() {
        checkup.try_versions(workspace, &subjects, on_build).await.unwrap_or_else(|trouble| checkup.add(trouble));
    }
    checkup
}

impl Checkup {
    fn add(&mut self, trouble: Trouble) {
        for problem in trouble.0 {
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
    }

    async fn try_versions(
        &mut self,
        workspace: &Arc<Workspace>,
        subjects: &[Arc<Subject>],
        on_build: impl Fn(&str) + Sync,
    ) -> Result<()> {
        let store = Arc::new(Store::open(&workspace.state_folder())?);
        let engine = Engine::new(Arc::clone(workspace), store, Options::default())?;
        let building = |index: usize, output: &[u8]| {
            if output.is_empty() {
                on_build(subjects[index].name());
            }
        };
        let ready = engine.make_ready(subjects, building).await;
        let home = home_files();
        let tries = subjects.iter().zip(ready).map(async |(subject, ready)| match ready {
            Ok(()) => try_session(&engine, subject).await,
            Err(trouble) => Err(trouble),
        });
        let mut usable = None;
        for (subject, tried) in subjects.iter().zip(futures_util::future::join_all(tries).await) {
            match tried {
                Ok(warnings) => {
                    self.working.push(subject.name().to_owned());
                    self.warnings.extend(warnings);
                    usable = Some(subject);
                }
                Err(trouble) => self.add(trouble),
            }
        }
        if engine.pool.is_home_unprotected() {
            self.warnings.extend(home_files().difference(&home).map(|(file, _)| written_outside(file)));
        }
        self.warnings.extend(engine.pool.take_notices().into_iter().map(Problem::new));
        self.warnings.extend(idle_and_greedy_masks(&engine, usable).await?);
        Ok(())
    }
}

/// Starts the subject, logs in, quits, and runs the views on what is left. Gives what is worth a warning.
async fn try_session(engine: &Engine, subject: &Subject) -> Result<Vec<Problem>> {
    let no_steps = Test { name: "check".to_owned(), steps: Vec::new() };
    // It is watched, so that a write that is denied shows.
    let left = engine.observe(subject, &no_steps, Reuse::Fresh, None).await?.observation;
    let about = |what: &str| Problem::new(format!("version `{}`: {what}", subject.name()));
    if left.ending != Ending::Finished {
        return Err(about(&left.ending.explained()).into());
    }
    let files = engine.store.start_state(&left.start)?.tree_after(&left.changes).into_keys().take(200).collect();
    let files = UnequalFiles { at_end: files, at_start: Default::default() };
    let viewed = subject.with_views(&left, &files, &engine.pool, &engine.store).await?;
    Ok(viewed.as_ref().unwrap_or(&left).notes.iter().map(|note| about(note)).collect())
}

/// The files that lie directly in the tester's own home folder, and when each was written.
fn home_files() -> BTreeSet<(PathBuf, SystemTime)> {
    let entries = std::env::home_dir().and_then(|home| home.read_dir().ok()).into_iter().flatten().flatten();
    let written =
        |entry: DirEntry| Some((entry.path(), entry.metadata().ok().filter(Metadata::is_file)?.modified().ok()?));
    entries.filter_map(written).collect()
}

fn written_outside(file: &Path) -> Problem {
    Problem::new(format!(
        "{} changed during the sessions, so the subject may ignore its private `HOME`",
        file.display()
    ))
    .hint("name another file in its command or `env`")
}

fn absent_writables(workspace: &Workspace) -> Vec<Problem> {
    let absent = workspace.config.sandbox.writable.iter().filter(|it| writable_path(it, &workspace.root).is_none());
    let warning = |entry: &PathBuf| {
        Problem::new(format!("`sandbox.writable` lists {}, which does not exist", entry.display()))
            .hint("make it, since no session can")
    };
    absent.map(warning).collect()
}

/// Readline is told to take a tab as text, but another line editor may complete on it.
fn tabs(workspace: &Workspace) -> Vec<Problem> {
    if workspace.config.recipe.client.dialogue().is_none() {
        return Vec::new();
    }
    let with_tabs = workspace.universe.grains.iter().filter_map(|(name, source)| {
        source.value.inputs.iter().find(|input| matches!(input, Input::Line(line) if line.contains('\t')))?;
        let tab = source.text.find('\t')?;
        let problem =
            Problem::new(format!("{name} holds a tab, which a line editor other than readline may take as a key"));
        Some(problem.at(Location::of_span(&source.file, &source.text, tab..tab + 1)))
    });
    with_tabs.collect()
}

/// Tries the masks on the latest run or, failing that, on some grains.
async fn idle_and_greedy_masks(engine: &Engine, subject: Option<&Arc<Subject>>) -> Result<Vec<Problem>> {
    let (workspace, store) = (&engine.workspace, &engine.store);
    let (masks, comparer) = (&workspace.config.rules.masks, store.comparer(&workspace.config.rules));
    if masks.is_empty() {
        return Ok(Vec::new());
    }
    let mut uses = vec![MaskUse::default(); masks.len()];
    let mut sessions = 0;
    for run in store.runs()? {
        let results = store.stored_results(run.id)?;
        let ids =
            results.iter().flat_map(|result| result.samples.old.first().into_iter().chain(result.samples.new.first()));
        for observation in ids.take(MOST_SESSIONS - sessions).filter_map(|id| store.observation(id).ok()) {
            sessions += usize::from(comparer.count_mask_use(&observation, &mut uses).is_ok());
        }
    }
    if let (0, Some(subject)) = (sessions, subject) {
        let mut names = workspace.with_corpora_opened(workspace.universe.grains.keys().map(String::as_str));
        names.truncate(MOST_GRAINS);
        let tests = workspace.tests_named(&names).unwrap_or_default();
        let samples = tests.iter().map(|test| engine.observe(subject, test, Reuse::Cached, None));
        for sample in futures_util::future::try_join_all(samples).await? {
            comparer.count_mask_use(&sample.observation, &mut uses)?;
            sessions += 1;
        }
    }
    let text = crate::workspace::read_text(&workspace.root, Path::new(CONFIG_FILE))?;
    let warning = |(mask, usage): (&Mask, &MaskUse)| {
        let cause = match usage.hidden_bytes {
            _ if sessions == 0 => return None,
            0 => format!("the mask `{}` matches nothing in {sessions} sessions", mask.source()),
            hidden if hidden * 2 > usage.seen_bytes => {
                format!(
                    "the mask `{}` matches nearly everything: {}% of what it is applied to",
                    mask.source(),
                    hidden * 100 / usage.seen_bytes
                )
            }
            _ => return None,
        };
        let line = text.lines().nth(mask.line - 1).unwrap_or_default();
        Some(Problem::new(cause).at(Location::of_line(Path::new(CONFIG_FILE), mask.line, line)))
    };
    Ok(masks.iter().zip(&uses).filter_map(warning).collect())
}
