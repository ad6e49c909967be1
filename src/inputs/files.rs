//! This machine's files, as manifests know them.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bstr::BString;
use parking_lot::Mutex;
use walkdir::WalkDir;

use super::sight::{Sight, Stamp, as_path, state_after};
use super::{Lookups, Purpose, Recorder};
use crate::model::{FileState, Hash, InputFile, Manifest, Result, Unknown, limits, text};
use crate::store::{CacheEntry, InputSearch, Store};

/// An input whose contents are asked for some time after it was looked up.
pub enum LateInput {
    Known(InputFile),
    /// Its contents are lost.
    Changed(InputFile),
}

/// It judges each manifest once, so it should not outlast a run.
pub struct Files {
    store: Arc<Store>,
    contents: Mutex<HashMap<Stamp, Hash>>,
    changes: Mutex<InputSearch>,
    first_unknown: OnceLock<String>,
}

impl Files {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, contents: Mutex::default(), changes: Mutex::default(), first_unknown: OnceLock::new() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// `lookups` with the contents that the files had then.
    pub fn inputs(&self, lookups: Lookups) -> Result<Vec<InputFile>, Unknown> {
        if let Some(cause) = lookups.unknown {
            return Err(cause);
        }
        let size = |sight: &Sight| if let Sight::File(stamp) = sight { bytes_to_read(stamp) } else { 0 };
        if lookups.seen.values().map(size).sum::<u64>() > limits::INPUT_BYTES as u64 {
            let most = limits::mebibytes(limits::INPUT_BYTES);
            return Err(Unknown::Unseen(format!("it looks up more than {most} of files")));
        }
        let input = |(path, sight): (BString, Sight)| match self.state_from(as_path(&path), sight) {
            Some(state) => Ok(InputFile { path, state }),
            None => Err(Unknown::Changing(path)),
        };
        lookups.seen.into_iter().map(input).collect()
    }

    /// Those of `lookups` that `is_wanted`, complete or not. `is_wanted` is given each without its contents.
    pub fn some_inputs(&self, lookups: &Lookups, is_wanted: impl Fn(&InputFile) -> bool) -> Vec<LateInput> {
        let mut inputs = Vec::new();
        for (input, sight) in lookups.outline().zip(lookups.seen.values()).filter(|(input, _)| is_wanted(input)) {
            inputs.push(match self.state_from(input.path(), sight.clone()) {
                Some(state) => LateInput::Known(InputFile { state, ..input }),
                None => LateInput::Changed(input),
            });
        }
        inputs
    }

    /// Stores the inputs of what `owner` names, if they are known.
    pub fn manifest(
        &self,
        inputs: Result<Vec<InputFile>, Unknown>,
        owner: impl FnOnce() -> String,
    ) -> Result<Option<Manifest>> {
        match inputs {
            Ok(inputs) => self.store.put_manifest(inputs).map(Some),
            Err(cause) => {
                let notice = || format!("What {} depends on is not known, because {cause}", owner());
                self.first_unknown.get_or_init(|| text::one_line(&notice()));
                Ok(None)
            }
        }
    }

    /// The first thing whose inputs were not known, and why, as a sentence with no full stop.
    pub fn first_unknown(&self) -> Option<&str> {
        self.first_unknown.get().map(String::as_str)
    }

    /// What the cache has under `key`, if its inputs are as they were.
    pub fn cache_entry(&self, key: &Hash) -> Option<CacheEntry> {
        self.store.cache_entry(key).filter(|entry| self.holds(entry.manifest))
    }

    /// What looking up `path` would depend on now. The last input is where the path leads.
    pub fn resolve(&self, path: &Path, purpose: Purpose) -> Result<Vec<InputFile>, Unknown> {
        let mut recorder = Recorder::default();
        let end = recorder.resolve(path.as_os_str().as_bytes(), purpose);
        let mut inputs = self.inputs(recorder.take())?;
        inputs.sort_by_key(|input| Some(&input.path) == end.as_ref());
        Ok(inputs)
    }

    /// `folder`, and all that is in it.
    pub fn below(&self, folder: &Path) -> Result<Vec<InputFile>, Unknown> {
        let mut inputs = self.resolve(folder, Purpose::List)?;
        let Some(real) = inputs.last().map(|input| input.path().to_owned()) else { return Ok(inputs) };
        for entry in WalkDir::new(real).min_depth(1).into_iter().flatten().take(limits::DATA_ENTRIES) {
            let path = entry.path().as_os_str().as_bytes();
            let state = self.state_now(entry.path(), true).ok_or_else(|| Unknown::Changing(path.into()))?;
            inputs.push(InputFile { path: path.into(), state });
        }
        Ok(inputs)
    }

    /// `None` while it is being written.
    pub fn state_now(&self, path: &Path, is_listed: bool) -> Option<FileState> {
        let sight = Sight::settled_at(path)?;
        self.state_from(path, if is_listed { sight.listed(path) } else { sight })
    }

    pub fn has_changed(&self, input: &InputFile) -> bool {
        self.state_now(input.path(), input.state.is_listed()).as_ref() != Some(&input.state)
    }

    pub fn first_change(&self, manifest: Manifest) -> Result<Option<InputFile>> {
        self.changes.lock().first(&self.store, manifest, &mut |input| self.has_changed(input))
    }

    /// Whether every input is as it was. A damaged manifest does not hold.
    pub fn holds(&self, manifest: Manifest) -> bool {
        matches!(self.first_change(manifest), Ok(None))
    }

    /// `None` if the file is no longer the one that was seen.
    fn state_from(&self, path: &Path, sight: Sight) -> Option<FileState> {
        match sight {
            Sight::Other(state) => Some(state),
            Sight::File(stamp) => match self.content(path, stamp) {
                Ok(content) => content.map(|content| FileState::File { mode: stamp.permissions(), content }),
                Err(error) => Some(state_after(&error)).filter(|state| *state == FileState::Forbidden),
            },
        }
    }

    /// A file is read once for each stamp. The store remembers that for later runs.
    fn content(&self, path: &Path, stamp: Stamp) -> io::Result<Option<Hash>> {
        // Held throughout, since the sessions that end first all want the same files.
        let mut contents = self.contents.lock();
        if let Some(content) = contents.get(&stamp) {
            return Ok(Some(*content));
        }
        let key = Hash::of_value(&("content", stamp));
        let content = match self.store.cached(&key) {
            Ok(Some(content)) => content,
            _ if bytes_to_read(&stamp) < stamp.size => key,
            _ => {
                let Some(content) = read_unchanged(path, stamp)? else { return Ok(None) };
                // This only saves reading it again.
                let _ = self.store.remember(key, content);
                content
            }
        };
        contents.insert(stamp, content);
        Ok(Some(content))
    }
}

/// A very large file is known by its stamp alone.
fn bytes_to_read(stamp: &Stamp) -> u64 {
    if stamp.size > limits::DATA_FILE as u64 { 0 } else { stamp.size }
}

/// The hash of the file at `path`, if it has `stamp` before it is read and after.
fn read_unchanged(path: &Path, stamp: Stamp) -> io::Result<Option<Hash>> {
    if Sight::at(path) != Sight::File(stamp) {
        return Ok(None);
    }
    let content = hash_of(path)?;
    Ok((Sight::at(path) == Sight::File(stamp)).then_some(content))
}

pub fn hash_of(path: &Path) -> io::Result<Hash> {
    Ok(Hash(*blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().as_bytes()))
}
