//! Whether a session would find the same files if it ran on another version.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::program::loaded_parts;
use super::{Files, is_systems};
use crate::model::{FileState, InputFile, Pair, limits};

pub struct Counterparts<'a> {
    files: &'a Files,
    /// The versions' folders, with no links in their paths.
    folders: Pair<&'a Path>,
    /// Whether each input differs. Those of one manifest are in many others.
    known: HashMap<InputFile, bool>,
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

impl<'a> Counterparts<'a> {
    pub fn new(files: &'a Files, folders: Pair<&'a Path>) -> Self {
        Self { files, folders, known: HashMap::new() }
    }

    /// Whether the new version has anything else where the old one has `input`, which must be up to date.
    pub fn differs(&mut self, input: &InputFile) -> bool {
        if let Some(differs) = self.known.get(input) {
            return *differs;
        }
        let differs =
            [self.counterpart(input), self.namesake(input)].iter().flatten().any(|other| !self.is_alike(input, other));
        self.known.insert(input.clone(), differs);
        differs
    }

    /// Where the new version would look, unless that is the same place.
    fn counterpart(&self, input: &InputFile) -> Option<PathBuf> {
        let Pair { old, new } = self.folders;
        // By bytes, since a command may add to the folder's name.
        if let Some(rest) = input.path.strip_prefix(bytes_of(old)) {
            return Some(OsStr::from_bytes(&[bytes_of(new), rest].concat()).into());
        }
        // A program may find its files by going up from where it is.
        let path = input.path();
        let (levels, above_old) = old.ancestors().enumerate().find(|(_, above)| path.starts_with(above))?;
        let above_new = new.ancestors().nth(levels).unwrap_or(Path::new("/"));
        let is_absolute = above_old == Path::new("/") || (is_systems(path) && new.starts_with(above_old));
        let below = path.strip_prefix(above_old).ok()?;
        (above_old != above_new && !is_absolute).then(|| above_new.join(below))
    }

    /// A program may also make a path from the name of its folder, such as `../etc/NAME`.
    fn namesake(&self, input: &InputFile) -> Option<PathBuf> {
        let old = self.folders.old.file_name()?;
        let new = self.folders.new.file_name()?;
        let path = input.path();
        let is_named = old != new && path.iter().any(|name| name == old) && !path.starts_with(self.folders.old);
        (is_named && !is_systems(path)).then(|| path.iter().map(|name| if name == old { new } else { name }).collect())
    }

    fn is_alike(&self, input: &InputFile, other: &Path) -> bool {
        let Some(state) = self.files.state_now(other, input.state.is_listed()) else { return false };
        match (&input.state, &state) {
            (FileState::Link(old), FileState::Link(new)) => {
                old.replace(bytes_of(self.folders.old), bytes_of(self.folders.new)) == **new
            }
            (FileState::File { mode: old, .. }, FileState::File { mode: new, .. }) if old == new => {
                state == input.state || self.is_moved(input.path(), other)
            }
            (old, new) => old == new,
        }
    }

    /// Whether the two files differ only in that each was made for its own folder.
    fn is_moved(&self, old: &Path, new: &Path) -> bool {
        let read = |path: &Path, folder: &Path| {
            path.metadata().ok().filter(|metadata| metadata.len() <= limits::DATA_FILE as u64)?;
            let bytes = fs::read(path).ok()?;
            Some(loaded_parts(&bytes).unwrap_or(bytes).replace(bytes_of(folder), "\0{version}\0"))
        };
        read(old, self.folders.old).is_some_and(|old| Some(old) == read(new, self.folders.new))
    }
}
