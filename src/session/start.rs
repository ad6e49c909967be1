//! Start states, as a sandbox takes them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::StoredFiles;
use super::scan::ROOT;
use crate::model::{Changes, Entry, Hash, Manifest, Period, Places, Problem, Result, StartState, Tree};
use crate::store::Store;
use crate::workspace::config::WrittenFile;

/// A start state that is in the store.
#[derive(Clone, Debug)]
pub struct Start {
    pub id: Hash,
    pub state: Arc<StartState>,
    /// The fixture, and what preparing looked up. `None` if that is not known.
    pub manifest: Option<Manifest>,
}

impl Start {
    pub fn keep(state: StartState, store: &Store) -> Result<Self> {
        let state = restorable(state);
        Ok(Self { id: store.put_start_state(Arc::clone(&state))?, state, manifest: None })
    }

    /// A state that is put in a sandbox once and is not stored, and is much like the stored state `near`.
    pub fn passing(near: Hash, state: StartState) -> Self {
        Self { id: near, state: restorable(state), manifest: None }
    }
}

fn restorable(mut state: StartState) -> Arc<StartState> {
    // These belong to a process or a machine, and cannot be put back.
    state.tree.retain(|_, entry| !matches!(entry, Entry::Socket { .. } | Entry::Device { .. }));
    state.home.retain(|path, entry| match entry {
        Some(Entry::Socket { .. } | Entry::Device { .. }) => false,
        Some(Entry::Folder { .. }) => true,
        // Every session has a home folder.
        _ => path != ROOT,
    });
    Arc::new(state)
}

/// `state` after the `changes` that were made at `places` during `period`, as a state to start from.
pub fn state_after(
    state: &StartState,
    changes: &Changes,
    places: &Places,
    period: Period,
    files: StoredFiles,
) -> Result<StartState> {
    let start = state.prepared.map_or(period.start, |earlier| earlier.start);
    Ok(StartState {
        tree: state.tree_after(changes),
        prepared: Some(Period { start, ..period }),
        places: state.places.iter().chain([places]).cloned().collect(),
        relocated: relocated_after(&state.relocated, changes, places, files)?,
        coverage: state.coverage.clone(),
        home: state.home.clone(),
        relocated_in_home: state.relocated_in_home.clone(),
        live_views: BTreeMap::new(),
    })
}

/// Adds to `state` the `changes` that were made to the home folder at `places`.
pub fn add_home(state: &mut StartState, changes: Changes, places: &Places, files: StoredFiles) -> Result<()> {
    state.relocated_in_home = relocated_after(&state.relocated_in_home, &changes, places, files)?;
    state.home.extend(changes);
    Ok(())
}

/// The entries that hold the path of a sandbox, once `changes` have been made at `places`.
fn relocated_after(
    before: &BTreeMap<BString, String>,
    changes: &Changes,
    places: &Places,
    files: StoredFiles,
) -> Result<BTreeMap<BString, String>> {
    let mut relocated = before.clone();
    relocated.retain(|path, _| !changes.contains_key(path));
    for (path, entry) in changes {
        let mentions_sandbox = match entry {
            Some(Entry::File { content, .. }) => files.read(content)?.contains_str(&places.sandbox),
            Some(Entry::Link { target }) => files.secrets.reveal(target).contains_str(&places.sandbox),
            _ => false,
        };
        if mentions_sandbox {
            relocated.insert(path.clone(), places.sandbox.clone());
        }
    }
    Ok(relocated)
}

/// Fails unless `state` has a directory for sessions to start in.
pub fn check_startable(state: &StartState) -> Result<()> {
    match state.tree.get(ROOT.as_bytes()) {
        Some(Entry::Folder { .. }) => Ok(()),
        _ => Err(Problem::new("preparing removed the data directory").into()),
    }
}

/// Adds the file of a configuration to `tree`, with the folders above it.
pub fn add_file(tree: &mut Tree, file: &WrittenFile, files: StoredFiles) -> Result<()> {
    let bytes = files.secrets.hide(file.contents.as_bytes()).into_owned();
    let size = bytes.len() as u64;
    let content = Hash::of(&bytes);
    files.store.put_blob(content, bytes, None)?;
    let path = files.secrets.hide_path(file.path.as_bytes());
    let folders = path.find_iter("/").map(|end| &path[..end]);
    tree.extend(folders.map(|folder| (folder.into(), Entry::Folder { mode: 0o755 })));
    tree.insert(path, Entry::File { mode: 0o644, size, content });
    Ok(())
}
