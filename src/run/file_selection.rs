//! Finding, for each test, whether its session on the old version looked up anything that differs in the new one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Engine, Reuse, Sample};
use crate::coverage::Differing;
use crate::inputs::{Counterparts, Files, is_instrumented};
use crate::model::{InputFile, Manifest, Pair, Result, Test, text};
use crate::store::InputSearch;
use crate::subject::Subject;

/// What differs between two versions, among the files that the old one looks up.
pub struct DifferingFiles {
    /// In making its start state.
    pub start: Differing,
    /// In the order of the tests.
    pub tests: Vec<Differing>,
    /// Of those sessions.
    pub manifests: Vec<Option<Manifest>>,
}

impl DifferingFiles {
    /// For `count` tests, of which coverage alone is to decide. That is not safe.
    pub fn disregarded(count: usize) -> Self {
        let tests = vec![Differing::Program(String::new()); count];
        Self { start: Differing::Nothing, tests, manifests: Vec::new() }
    }
}

/// What is needed of a test's session on the old version.
struct OldSession {
    manifest: Option<Manifest>,
    /// Why it says nothing of what the test would do if it ran whole.
    gap: Option<String>,
}

impl OldSession {
    fn of(sample: &Sample) -> Self {
        Self { manifest: sample.manifest, gap: sample.observation.gap().or_else(|| sample.observation.idleness()) }
    }
}

impl Engine {
    /// Runs on the old version the tests that the cache lacks. Both versions must be ready, and so must the old one's
    /// instrumented build if it `uses_coverage`.
    pub async fn differing_files(
        self: &Arc<Self>,
        subjects: Pair<&Arc<Subject>>,
        uses_coverage: bool,
        tests: &[Test],
        progress: impl Fn(usize, usize),
    ) -> Result<DifferingFiles> {
        let sessions = self.old_sessions(subjects.old, tests, progress).await?;
        let old_start = subjects.old.start(0, &self.pool, &self.files).await?;
        let new_start = subjects.new.start(0, &self.pool, &self.files).await?;

        let twin = uses_coverage.then(|| subjects.old.located.instrumented(&self.workspace)).transpose()?;
        let twin = twin.map(|twin| twin.located.folder);
        let folders = subjects.map(|subject| subject.located.real_folder());
        let mut search = Search::new(&self.files, folders.as_ref().map(PathBuf::as_path), twin);
        let are_starts_equal =
            old_start.state.tree == new_start.state.tree && old_start.state.home == new_start.state.home;
        let start = if are_starts_equal { Differing::Nothing } else { search.differing(old_start.manifest) };
        let of_test = |session: &OldSession| match &session.gap {
            Some(gap) => Differing::Unknown(format!("on the old version, {gap}")),
            None => search.differing(session.manifest),
        };
        let tests = sessions.iter().map(of_test).collect();
        Ok(DifferingFiles { start, tests, manifests: sessions.iter().map(|session| session.manifest).collect() })
    }

    async fn old_sessions(
        self: &Arc<Self>,
        old: &Arc<Subject>,
        tests: &[Test],
        progress: impl Fn(usize, usize),
    ) -> Result<Vec<OldSession>> {
        let mut sessions = Vec::with_capacity(tests.len());
        let mut missing = Vec::new();
        for (index, test) in tests.iter().enumerate() {
            let cached = self.cached(old, test).await?;
            if cached.is_none() {
                missing.push(index);
            }
            sessions.push(cached.as_ref().map_or(OldSession { manifest: None, gap: None }, OldSession::of));
        }
        if missing.is_empty() {
            return Ok(sessions);
        }
        progress(0, missing.len());
        let run = |engine: Arc<Self>, test: Test| {
            let old = Arc::clone(old);
            async move {
                if engine.is_unwatchable(&old) {
                    return Ok(None);
                }
                // The test is run again, and that tells what is wrong.
                Ok(engine.observe(&old, &test, Reuse::Fresh, None).await.ok().as_ref().map(OldSession::of))
            }
        };
        let advance = |done| progress(done, missing.len());
        let made = self.each(missing.iter().map(|index| tests[*index].clone()).collect(), run, advance).await?;
        for (index, session) in missing.into_iter().zip(made) {
            if let Some(session) = session {
                sessions[index] = session;
            }
        }
        // The tests that are selected then find these sessions in the cache.
        self.store.flush().map(|()| sessions)
    }
}

struct Search<'a> {
    files: &'a Files,
    old_folder: &'a Path,
    counterparts: Counterparts<'a>,
    twin: Option<PathBuf>,
    /// For each file that differs, whether coverage tells which parts of it a session used.
    is_covered: HashMap<PathBuf, bool>,
    any: InputSearch,
    uncovered: InputSearch,
}

impl<'a> Search<'a> {
    fn new(files: &'a Files, folders: Pair<&'a Path>, twin: Option<PathBuf>) -> Self {
        Self {
            files,
            old_folder: folders.old,
            counterparts: Counterparts::new(files, folders),
            twin,
            is_covered: HashMap::new(),
            any: InputSearch::default(),
            uncovered: InputSearch::default(),
        }
    }

    fn differing(&mut self, manifest: Option<Manifest>) -> Differing {
        let found = manifest.and_then(|manifest| self.try_differing(manifest).ok());
        found.unwrap_or_else(|| Differing::Unknown("it is not known which files it looks up".to_owned()))
    }

    fn try_differing(&mut self, manifest: Manifest) -> Result<Differing> {
        let store = self.files.store();
        let Some(first) = self.any.first(store, manifest, &mut |input| self.counterparts.differs(input))? else {
            return Ok(Differing::Nothing);
        };
        let mut is_uncovered = |input: &InputFile| {
            let in_twin = || Some(self.twin.as_ref()?.join(input.path().strip_prefix(self.old_folder).ok()?));
            let is_covered = || in_twin().is_some_and(|path| is_instrumented(&path));
            self.counterparts.differs(input)
                && !*self.is_covered.entry(input.path().to_owned()).or_insert_with(is_covered)
        };
        Ok(match self.uncovered.first(store, manifest, &mut is_uncovered)? {
            Some(input) => Differing::File(self.name_of(&input)),
            None => Differing::Program(self.name_of(&first)),
        })
    }

    fn name_of(&self, input: &InputFile) -> String {
        let name = match input.path().strip_prefix(self.old_folder) {
            Ok(below) if below.as_os_str().is_empty() => "the version's folder".to_owned(),
            Ok(below) => text::visible(below.as_os_str().as_encoded_bytes()),
            Err(_) => input.shown(),
        };
        if input.state.is_listed() { format!("the list of files in {name}") } else { name }
    }
}
