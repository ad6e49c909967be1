//! Collecting coverage. Each process that Gristmill starts gets a folder of its own for its counters, so that one
//! which leaves none is noticed.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::SystemTime;

use regex::bytes::Regex;

use super::keeper::Streams;
use super::{Sandbox, Surroundings, view_tasks};
use crate::coverage::{Counters, Probes};
use crate::model::{
    Changes, ClientKind, Coverage, Ending, Exit, Observation, Places, Problem, Result, Role, Sent, Tree,
};
use crate::store::Store;
use crate::terminal::Key;

pub(super) const COUNTERS: &str = ".gristmill-coverage";
/// An empty file among the counters. Its time is when the first process was started, by the clock that dates files.
const FIRST_START: &str = "first-start";
const STRAYED: &str = "a process lost its environment, and left its counters elsewhere";

/// What a shell or a runtime says of a process that died, and so may have left no counters beside those of others.
static DEATH: LazyLock<Regex> = LazyLock::new(|| {
    let words = "Segmentation fault|Bus error|Aborted|Killed|Terminated|Illegal instruction|Floating point exception";
    Regex::new(&format!(r"(?m)(?:{words})(?: \(core dumped\))?\r?$|panicked at")).expect("a valid regex")
});

/// What gcc's, clang's and LLVM's runtimes say when they cannot write their counters.
static UNWRITTEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"profiling: ?/[^\n]*: ?[Cc]annot |LLVM Profile Error").expect("a valid regex"));

/// What makes a version's sessions collect coverage.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Instruments {
    /// Where the compiler's notes are.
    pub folders: Vec<PathBuf>,
    /// The processes that are not built from the sources.
    foreign: Vec<Role>,
    /// `None` on a worker, which leaves the counters for its controller to read.
    #[serde(skip)]
    probes: Option<OnceLock<Result<Probes>>>,
}

impl Instruments {
    pub fn new(folders: Vec<PathBuf>, foreign: Vec<Role>) -> Self {
        Self { folders, foreign, probes: Some(OnceLock::new()) }
    }

    /// The version must be built.
    pub fn probes(&self) -> Result<&Probes> {
        let probes = self.probes.as_ref().ok_or_else(|| Problem::new("the compiler's notes are on another machine"))?;
        probes.get_or_init(|| Probes::load(&self.folders)).as_ref().map_err(Clone::clone)
    }

    /// Gives the observation of a session the bits of the counters that it left, here or on a worker.
    pub fn cover(&self, observation: &mut Observation, counters: &[Counters]) -> Result<()> {
        let lack = observation.coverage.take().and_then(|coverage| coverage.lack);
        let coverage = observation.coverage.insert(self.read(counters, lack)?);
        if coverage.functions.is_clear() {
            coverage.lacks("no process left any");
        }
        Ok(())
    }

    fn read(&self, counters: &[Counters], lack: Option<String>) -> Result<Coverage> {
        let probes = self.probes()?;
        let mut coverage = Coverage { lack, ..probes.map.nothing_reached() };
        for counters in counters {
            probes.read(counters, &mut coverage);
        }
        Ok(coverage)
    }

    /// Whether gcc's counters have been written to the build itself since `start`. Nothing tells by which session.
    fn has_strays_since(&self, start: SystemTime) -> bool {
        let paths = match self.probes() {
            Ok(probes) => probes.default_counters(),
            // On a worker they go to the path that the build has on the controller.
            Err(_) => self.folders.iter().flat_map(|folder| Counters::paths_below(folder)).collect(),
        };
        paths.iter().any(|path| modified(path).is_some_and(|time| time >= start))
    }

    /// Makes a folder for a process that is about to start, and gives the variables that send its counters there.
    pub(super) fn variables(&self, places: &Places, streams: &Streams) -> [(&'static str, String); 2] {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let role = match streams {
            Streams::Terminal(_) | Streams::Pipes { .. } if !self.foreign.contains(&Role::Client) => "client",
            Streams::Log(_) if !self.foreign.contains(&Role::Server) => "server",
            _ => "other",
        };
        let folder = format!("{}/{COUNTERS}/{role}-{}", places.sandbox, STARTED.fetch_add(1, Ordering::Relaxed));
        // With no folder there are no counters, which is noticed.
        let _ = fs::create_dir_all(&folder);
        let _ = fs::File::create_new(Path::new(&folder).with_file_name(FIRST_START));
        [("LLVM_PROFILE_FILE", format!("{folder}/%p-%m.profraw")), ("GCOV_PREFIX", folder)]
    }
}

impl Sandbox {
    /// What was executed here since the last reset, and by the views of the files that `changes` names. `None` unless
    /// the version is instrumented. No process may be alive.
    pub async fn coverage(
        &mut self,
        surroundings: Surroundings<'_>,
        store: &Store,
        changes: &Changes,
    ) -> Result<Option<Coverage>> {
        let Some(instruments) = &surroundings.setup.instruments else { return Ok(None) };
        let failure = self.cover_views(surroundings, store, changes).await?;
        let (counters, silence) = self.counters();
        let strays = self.strays(instruments, changes);
        instruments.read(&counters, failure.or(silence).or(strays)).map(Some)
    }

    /// Gives the observation of a session that has ended its coverage, if the version is instrumented. On a worker
    /// that has no bits yet: see [`Instruments::cover`].
    pub(super) async fn cover(
        &mut self,
        surroundings: Surroundings<'_>,
        store: &Store,
        observation: &mut Observation,
    ) -> Result<()> {
        let Some(instruments) = &surroundings.setup.instruments else { return Ok(()) };
        let failure = self.cover_views(surroundings, store, &observation.changes).await?;
        let (counters, silence) = self.counters();
        let strays = self.strays(instruments, &observation.changes);
        let lack = doubt(observation).or(failure).or(silence).or(strays);
        observation.coverage = Some(Coverage { lack, ..Coverage::default() });
        instruments.probes.as_ref().map_or(Ok(()), |_| instruments.cover(observation, &counters))
    }

    /// What each process has left since the last reset, and which has left nothing though it should have.
    pub fn counters(&self) -> (Vec<Counters>, Option<String>) {
        let (mut all, mut silence) = (Vec::new(), None);
        let entries = fs::read_dir(self.file(COUNTERS)).into_iter().flatten().flatten();
        for folder in entries.filter(|entry| entry.file_name() != FIRST_START) {
            let (name, counters) = (folder.file_name().to_string_lossy().into_owned(), Counters::below(&folder.path()));
            let role = name.split('-').next().unwrap_or_default();
            silence = silence.or((counters.is_empty() && role != "other").then(|| format!("the {role} left none")));
            all.push(counters);
        }
        (all, silence)
    }

    /// Tells if a process has left counters where it does without our variables: gcc's in the build, LLVM's in its
    /// current folder.
    fn strays(&self, instruments: &Instruments, changes: &Changes) -> Option<String> {
        let in_data = changes.keys().any(|path| Counters::is_file_of_them(Path::new(OsStr::from_bytes(path))));
        let start = modified(&self.file(COUNTERS).join(FIRST_START));
        let in_build = start.is_some_and(|start| instruments.has_strays_since(start));
        (in_data || in_build).then(|| STRAYED.to_owned())
    }

    /// Runs the views of the files that `changes` names, and tells if one failed.
    async fn cover_views(
        &mut self,
        surroundings: Surroundings<'_>,
        store: &Store,
        changes: &Changes,
    ) -> Result<Option<String>> {
        // A view's text is compared, so its code can make a test differ.
        let changed: Tree = changes.iter().filter_map(|(path, entry)| Some((path.clone(), entry.clone()?))).collect();
        let tasks = view_tasks(surroundings.setup, &changed, &changes.keys().cloned().collect());
        let mut has_failed = false;
        for task in &tasks {
            has_failed |= self.run_view(surroundings, task, store).await?.has_failed();
        }
        if !tasks.is_empty() {
            self.tidy(surroundings.setup, store).await?;
        }
        Ok(has_failed.then(|| "a view failed".to_owned()))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// Why a process of the session may have ended without writing its counters.
fn doubt(observation: &Observation) -> Option<String> {
    let sends_signal = |sent: &Sent| match sent {
        Sent::Key(key) => key.interrupts(),
        Sent::Line(line) if observation.kind == ClientKind::Screen => {
            Key::all_in(line).is_ok_and(|keys| keys.iter().any(Key::interrupts))
        }
        _ => false,
    };
    let log = observation.server_log();
    let printed = || observation.exchanges().flat_map(|exchange| exchange.raw_outputs()).chain([&log]);
    let mut calls = observation.exchanges().filter_map(|exchange| exchange.streams()).flat_map(|it| &it.calls);
    if !matches!(observation.ending, Ending::Finished | Ending::Exited { .. }) || !observation.is_complete() {
        Some(format!("its session {}", observation.ending))
    } else if !observation.notes.is_empty() {
        observation.notes.first().map(|note| format!("a process {note}"))
    } else if observation.exchanges().any(|exchange| sends_signal(&exchange.sent)) {
        Some("a key may have killed a process".to_owned())
    } else if calls.any(|call| matches!(call, Exit::Signal(_))) {
        Some("a signal ended a call of the subject".to_owned())
    } else if printed().any(|text| UNWRITTEN.is_match(text)) {
        Some("a process could not write its counters".to_owned())
    } else {
        printed().any(|text| DEATH.is_match(text)).then(|| "its output tells of a process that died".to_owned())
    }
}
