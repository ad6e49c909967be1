//! A private folder and a keeper, used by one session after another.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;

use super::data_dir::{self, DataDir};
use super::keeper::Keeper;
use super::scan::{ROOT, ScanError};
use super::system::SYSTEM;
use super::{Setup, namespace, ports};
use crate::model::{Changes, Context, Entry, Globs, Hash, Period, Placeholder, Places, Problem, Result, StartState};
use crate::store::Store;
use crate::workspace::config;

/// Readline takes a tab in a grain as text, and prints nothing of its own accord.
const INPUTRC: &str = "set disable-completion on\nset enable-bracketed-paste off\nset bell-style none\n";

/// Where sandboxes are made: in `TMPDIR` if the tester set it, or else in memory if there is plenty.
static PARENT: LazyLock<PathBuf> = LazyLock::new(|| {
    const PLENTY: u64 = 4 << 30;
    let memory = SYSTEM.memory_folder(PLENTY).filter(|_| std::env::var_os("TMPDIR").is_none());
    let parent = memory.unwrap_or_else(std::env::temp_dir);
    parent.canonicalize().unwrap_or(parent)
});

/// A start state that is in the store.
#[derive(Clone, Debug)]
pub struct Start {
    pub id: Hash,
    pub state: Arc<StartState>,
}

impl Start {
    pub fn keep(state: StartState, store: &Store) -> Result<Self> {
        let state = restorable(state);
        Ok(Self { id: store.put_start_state(Arc::clone(&state))?, state })
    }

    /// A state that is put in a sandbox once and is not stored, and is much like the stored state `near`.
    pub fn passing(near: Hash, state: StartState) -> Self {
        Self { id: near, state: restorable(state) }
    }
}

fn restorable(mut state: StartState) -> Arc<StartState> {
    // These belong to a process or a machine, and cannot be put back.
    state.tree.retain(|_, entry| !matches!(entry, Entry::Socket { .. } | Entry::Device { .. }));
    Arc::new(state)
}

/// `state` after the `changes` that were made at `places` during `period`, as a state to start from.
pub fn state_after(
    state: &StartState,
    changes: &Changes,
    places: &Places,
    period: Period,
    store: &Store,
) -> Result<StartState> {
    let mut relocated: BTreeMap<_, _> =
        state.relocated.clone().into_iter().filter(|(path, _)| !changes.contains_key(path)).collect();
    for (path, entry) in changes {
        let mentions_sandbox = match entry {
            Some(Entry::File { content, .. }) => store.read_blob(content)?.contains_str(&places.sandbox),
            Some(Entry::Link { target }) => target.contains_str(&places.sandbox),
            _ => false,
        };
        relocated.extend(mentions_sandbox.then(|| (path.clone(), places.sandbox.clone())));
    }
    let start = state.prepared.map_or(period.start, |earlier| earlier.start);
    let places = state.places.iter().chain([places]).cloned().collect();
    let (tree, prepared) = (state.tree_after(changes), Some(Period { start, ..period }));
    Ok(StartState { tree, prepared, places, relocated, coverage: state.coverage.clone() })
}

/// Dropping it kills whatever runs in it, and removes it.
pub struct Sandbox {
    pub(super) keeper: Keeper,
    /// Asked before each input. A no ends the session in trouble.
    pub may_go_on: Option<Box<dyn Fn() -> bool + Send + Sync>>,
    /// Of the same length for every sandbox, so that one can stand for another inside a file.
    path: String,
    data: DataDir,
    /// The inode of the data directory, if that is mounted at a fixed path.
    mounted: Option<u64>,
    holds: Option<Hash>,
}

impl Sandbox {
    pub fn create(settings: &config::Sandbox) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("gristmill-").permissions(private).tempdir_in(&*PARENT);
        let folder = folder.cannot("make a sandbox in", &PARENT)?;
        let data = folder.path().join("data");
        let made = fs::create_dir(&data).and_then(|()| fs::write(folder.path().join("inputrc"), INPUTRC));
        let inode = made.and_then(|()| data.metadata()).cannot("make a sandbox in", &PARENT)?.ino();
        let keeper = Keeper::start(&namespace::wrapper(settings, folder.path())?, Some(folder.path()))?;
        Ok(Self {
            keeper,
            path: folder.keep().to_string_lossy().into_owned(),
            data: DataDir::new(data).cannot("use", &PARENT)?,
            mounted: settings.data_at.is_some().then_some(inode),
            holds: None,
            may_go_on: None,
        })
    }

    /// The start state that was last put here, and so is quickest to put here again.
    pub fn holds(&self) -> Option<Hash> {
        self.holds
    }

    pub(super) fn check_leave(&self) -> Result<()> {
        let may_go_on = self.may_go_on.as_ref().is_none_or(|ask| ask());
        may_go_on.then_some(()).ok_or_else(|| Problem::new("the session may not go on").into())
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        Path::new(&self.path).join(name)
    }

    /// Whether a session has left enough of the sandbox for another to use it.
    pub fn is_intact(&self) -> bool {
        let is_private_folder =
            fs::symlink_metadata(&self.path).is_ok_and(|it| it.is_dir() && it.mode() & 0o777 == 0o700);
        let is_mounted = |inode| fs::symlink_metadata(self.file("data")).is_ok_and(|it| it.ino() == inode);
        is_private_folder && self.mounted.is_none_or(is_mounted)
    }

    /// Makes the sandbox as new, with `start` in its data directory, and gives the places of the next session.
    pub fn reset(&mut self, setup: &Setup, start: &Start, store: &Store) -> Result<Places> {
        self.clear_surroundings().cannot("clear", Path::new(&self.path))?;
        if let Some(file) = setup.recipe.file.as_ref().filter(|file| file.is_in_home) {
            crate::workspace::save(&self.file("home"), Path::new(&file.path), &file.contents)?;
        }
        self.holds = Some(start.id);
        match start.state.relocated.is_empty() {
            true => self.data.restore(&start.state, store)?,
            false => self.data.restore(&Arc::new(self.relocated(&start.state, store)?), store)?,
        }
        let needs_port = setup.sandbox.port.is_none() && setup.recipe.uses(Placeholder::Port);
        Ok(Places {
            sandbox: self.path.clone(),
            version: setup.folder.clone(),
            workspace: setup.workspace.clone(),
            port: needs_port.then(ports::free_port).transpose()?,
            ..Places::default()
        })
    }

    fn clear_surroundings(&self) -> std::io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if !["data", "home", "tmp", "inputrc", namespace::ACCOUNTS].iter().any(|kept| entry.file_name() == *kept) {
                data_dir::remove(&entry.path())?;
            }
        }
        ["home", "tmp"].iter().try_for_each(|name| data_dir::empty(&self.file(name)))
    }

    /// `state`, with this sandbox's path wherever it has that of the sandbox that prepared it.
    fn relocated(&self, state: &StartState, store: &Store) -> Result<StartState> {
        let mut tree = state.tree.clone();
        for (path, origin) in &state.relocated {
            match tree.get_mut(path) {
                Some(Entry::File { content, size, .. }) => {
                    let bytes = store.read_blob(content)?.replace(origin, &self.path);
                    let base = std::mem::replace(content, Hash::of(&bytes));
                    *size = bytes.len() as u64;
                    store.put_blob(*content, bytes, Some(base).filter(|base| base != content))?;
                }
                Some(Entry::Link { target }) => *target = target.replace(origin, &self.path).into(),
                _ => {}
            }
        }
        Ok(StartState { tree, ..StartState::default() })
    }

    /// What has changed in the data directory since `reset`, or the limit that it is past.
    pub fn changes(&mut self, ignore: &Globs, store: &Store) -> Result<Result<Changes, String>> {
        match self.data.snapshot(store, ignore) {
            Ok(changes) => Ok(Ok(changes)),
            Err(ScanError::PastLimit(limit)) => Ok(Err(limit)),
            Err(ScanError::Failed(trouble)) => Err(trouble),
        }
    }
}

/// Fails unless `state` has a directory for sessions to start in.
pub fn check_startable(state: &StartState) -> Result<()> {
    match state.tree.get(ROOT.as_bytes()) {
        Some(Entry::Folder { .. }) => Ok(()),
        _ => Err(Problem::new("preparing removed the data directory").into()),
    }
}
