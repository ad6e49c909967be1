//! Collecting coverage. Each process that Gristmill starts gets a folder of its own for its counters, so that one
//! which leaves none is noticed.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::keeper::Streams;
use super::{Sandbox, Setup};
use crate::coverage::Probes;
use crate::model::{Changes, Coverage, Ending, Globs, Observation, Placeholder, Places, Result, Role, Sent, User};
use crate::store::Store;

const COUNTERS: &str = "coverage";

/// What a shell or a runtime says of a process that died, and so may have left no counters beside those of others.
static DEATH: LazyLock<Regex> = LazyLock::new(|| {
    let words = "Segmentation fault|Bus error|Aborted|Killed|Terminated|Illegal instruction|Floating point exception";
    Regex::new(&format!(r"(?m)(?:{words})(?: \(core dumped\))?\r?$|panicked at")).expect("a valid regex")
});

/// What makes a version's sessions collect coverage.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Instruments {
    /// Where the compiler's notes are.
    pub folders: Vec<PathBuf>,
    /// The processes that are not built from the sources.
    foreign: Vec<Role>,
    #[serde(skip)]
    probes: OnceLock<Result<Probes>>,
}

impl Instruments {
    pub fn new(folders: Vec<PathBuf>, foreign: Vec<Role>) -> Self {
        Self { folders, foreign, probes: OnceLock::new() }
    }

    /// The version must be built.
    pub fn probes(&self) -> Result<&Probes> {
        self.probes.get_or_init(|| Probes::load(&self.folders)).as_ref().map_err(Clone::clone)
    }

    /// Makes a folder for a process that is about to start, and gives the variables that send its counters there.
    pub(super) fn variables(&self, places: &Places, streams: &Streams) -> [(&'static str, String); 2] {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let role = match streams {
            Streams::Terminal(_) if !self.foreign.contains(&Role::Client) => "client",
            Streams::Log(_) if !self.foreign.contains(&Role::Server) => "server",
            _ => "other",
        };
        let folder = format!("{}/{COUNTERS}/{role}-{}", places.sandbox, STARTED.fetch_add(1, Ordering::Relaxed));
        // With no folder there are no counters, which is noticed.
        let _ = fs::create_dir_all(&folder);
        [("LLVM_PROFILE_FILE", format!("{folder}/%p-%m.profraw")), ("GCOV_PREFIX", folder)]
    }
}

impl Sandbox {
    /// What was executed here since the last reset, and by the views of the files that `changes` names. `None` unless
    /// the version is instrumented. No process may be alive.
    pub async fn coverage(
        &mut self,
        (setup, store): (&Setup, &Store),
        (places, user): (&Places, &User),
        changes: &Changes,
    ) -> Result<Option<Coverage>> {
        let Some(probes) = setup.instruments.as_deref().map(Instruments::probes).transpose()? else { return Ok(None) };
        let mut coverage = probes.map.nothing_reached();
        // A view's text is compared, so its code can make a test differ.
        let data = setup.values(places, user).get(Placeholder::Data).to_owned();
        let mut has_viewed = false;
        for view in &setup.recipe.views {
            let files = changes
                .iter()
                .filter(|(_, entry)| !view.is_per_file() || entry.iter().any(|it| it.content().is_some()));
            let files = files.map(|(path, _)| path).filter(|path| view.files.is_empty() || view.files.matches(path));
            for path in files.take(if view.is_per_file() { usize::MAX } else { 1 }) {
                let file = format!("{data}/{path}");
                let timeout = setup.recipe.prepare.timeout;
                if self.run_line(setup, &view.command, (places, user, &file), timeout).await?.is_err() {
                    coverage.lacks("a view failed");
                }
                has_viewed = true;
            }
        }
        if has_viewed {
            self.sweep().await?;
            // This tells the sandbox what to put back for the next session.
            self.changes(&Globs::default(), store)?.ok();
        }
        for folder in fs::read_dir(self.file(COUNTERS)).into_iter().flatten().flatten() {
            let name = folder.file_name().to_string_lossy().into_owned();
            let role = name.split('-').next().unwrap_or_default();
            if !probes.read(&folder.path(), &mut coverage) && role != "other" {
                coverage.lacks(format!("the {role} left none"));
            }
        }
        Ok(Some(coverage))
    }

    /// Gives the observation of a session that has ended its coverage, if the version is instrumented.
    pub(super) async fn cover(
        &mut self,
        version: (&Setup, &Store),
        user: &User,
        observation: &mut Observation,
    ) -> Result<()> {
        let mut coverage = self.coverage(version, (&observation.places, user), &observation.changes).await?;
        if let Some(coverage) = &mut coverage {
            let is_empty = coverage.functions.is_clear().then(|| "no process left any".to_owned());
            coverage.lack = doubt(observation).or(coverage.lack.take()).or(is_empty);
        }
        observation.coverage = coverage;
        Ok(())
    }
}

/// Why a process of the session may have ended without writing its counters.
fn doubt(observation: &Observation) -> Option<String> {
    let sends_signal = |sent: &Sent| matches!(sent, Sent::Key(key) if matches!(key.bytes(), b"\x03" | b"\x1c"));
    let mut printed = observation.exchanges().map(|exchange| &exchange.output).chain([&observation.server_log]);
    if !matches!(observation.ending, Ending::Finished | Ending::Exited { .. }) || !observation.is_complete() {
        Some(format!("its session {}", observation.ending))
    } else if !observation.notes.is_empty() {
        observation.notes.first().map(|note| format!("a process {note}"))
    } else if observation.exchanges().any(|exchange| sends_signal(&exchange.sent)) {
        Some("a key may have killed a process".to_owned())
    } else {
        printed.any(|text| DEATH.is_match(text)).then(|| "its output tells of a process that died".to_owned())
    }
}
