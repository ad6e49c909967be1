//! The state that every screen may read.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::catalog::Catalog;
use super::effect::Id;
use super::keys::Keymap;
use super::marks::Marks;
use super::theme::Theme;
use crate::model::{Problem, Result};
use crate::run::{Engine, Options, Server};
use crate::store::{Plan, Store};
use crate::workspace::Workspace;

pub struct Shared {
    pub catalog: Arc<Catalog>,
    /// False until the universe has been read for the first time.
    pub is_loaded: bool,
    /// The old version and the new, as the header shows them.
    pub pair: Option<(String, String)>,
    /// The server whose workers were chosen at the last launch. Whatever else runs sessions uses them too.
    pub workers: Option<Server>,
    pub marks: Marks,
    pub results: Arc<Results>,
    pub theme: Theme,
    pub keymap: Keymap,
    /// What is wrong with the settings and the themes.
    pub(super) own_problems: Vec<Problem>,
    pub(super) notice: Option<Notice>,
    pub(super) has_overlay: bool,
    pub(super) tab_count: usize,
    pub(super) current_tab: Id,
    pub(super) can_undo: bool,
    pub(super) can_redo: bool,
}

impl Shared {
    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.catalog.workspace
    }

    /// The header's pair, or else the one version that there is.
    pub fn versions(&self) -> Vec<String> {
        self.pair.clone().map_or_else(|| self.workspace().config.default_versions(), |(old, new)| vec![old, new])
    }

    /// Puts a pair of a run in the header. A run of one version has none, and changes nothing.
    pub fn show_pair(&mut self, plan: &Plan, pair: usize) {
        if let Some((old, new)) = plan.pairs().nth(pair) {
            self.pair = Some((old.to_owned(), new.to_owned()));
        }
    }

    pub fn options(&self) -> Options {
        Options { nats: self.workers.clone(), ..Options::default() }
    }

    /// Makes an engine when it is called, which is I/O, and so for a job to do.
    pub fn engine(&self) -> impl FnOnce() -> Result<Arc<Engine>> + Send + use<> {
        let (workspace, results, options) = (Arc::clone(self.workspace()), Arc::clone(&self.results), self.options());
        move || Engine::new(workspace, results.open()?, options).map(Arc::new)
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.own_problems.iter().chain(&self.catalog.problems)
    }
}

/// The store, opened when it is first needed. That is I/O, so only jobs ask for it.
pub struct Results {
    folder: PathBuf,
    store: Mutex<Option<Arc<Store>>>,
}

impl Results {
    pub(super) fn new(workspace: &Workspace) -> Self {
        Self { folder: workspace.state_folder(), store: Mutex::default() }
    }

    /// Makes the store if there is none.
    pub fn open(&self) -> Result<Arc<Store>> {
        // The lock is held throughout: a second store would have a writer that no flush of the first waits for.
        let mut slot = self.store.lock();
        // One that could only be read is opened again, since a full disk may have room by now.
        let store = match slot.take().filter(|store| Store::exists(&self.folder) && store.check_writable().is_ok()) {
            Some(store) => store,
            None => Arc::new(Store::open(&self.folder)?),
        };
        Ok(Arc::clone(slot.insert(store)))
    }

    /// None unless it holds a run.
    pub fn with_runs(&self) -> Result<Option<Arc<Store>>> {
        Ok(self.existing()?.filter(|store| !store.runs().is_ok_and(|runs| runs.is_empty())))
    }

    /// None if nothing was ever run: looking makes no store.
    pub fn existing(&self) -> Result<Option<Arc<Store>>> {
        let mut slot = self.store.lock();
        if !Store::exists(&self.folder) {
            *slot = None;
            return Ok(None);
        }
        drop(slot);
        self.open().map(Some)
    }
}

/// What the status line says.
pub(super) enum Notice {
    Done(String),
    Failed(String),
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn jobs_that_make_the_store_at_once_share_one() {
        let folder = tempfile::tempdir().unwrap();
        let results = Results { folder: folder.path().join("state"), store: Mutex::default() };
        assert!(results.existing().unwrap().is_none());
        let start = Barrier::new(8);
        let open = || {
            start.wait();
            results.open().unwrap()
        };
        let stores = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(open)).map(|job| job.join().unwrap()));
        let kept = results.existing().unwrap().unwrap();
        assert!(stores.iter().all(|store| Arc::ptr_eq(store, &kept)));
    }
}
