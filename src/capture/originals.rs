//! Keeping what a call finds at each path, before the call can change it.
//!
//! A call is stopped while this looks, and it cannot change a path without naming it. So the first sight is the original.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::Access;

use super::call::{CallFiles, Entry, FolderUsage, Original, bytes_of};
use super::cause::Cause;
use super::contents::CallContents;
use super::settings::Settings;
use super::zones::Zone;
use crate::inputs::{MOST_LINKS, Purpose, is_kernels};
use crate::model::{Hash, limits};

/// What is at a path now.
#[derive(Clone, PartialEq, Eq)]
enum Found {
    Nothing,
    File,
    Folder,
    Link(PathBuf),
    Special,
}

/// Where following a path ended.
struct End {
    path: PathBuf,
    found: Found,
}

pub(super) struct Originals<'a> {
    settings: &'a Settings,
    pub files: CallFiles,
    pub contents: CallContents,
    pub obstacle: Option<Cause>,
    /// The paths that the call was given, which tell the project's files from the version's where they share a folder.
    given: Vec<PathBuf>,
    /// The files among the entries that the call itself has not looked up yet.
    untouched: HashSet<PathBuf>,
    /// Most lookups pass through the same folders of the system.
    uncopied: HashMap<PathBuf, Found>,
}

impl<'a> Originals<'a> {
    pub fn new(settings: &'a Settings, folder: &Path) -> Self {
        let is_below_version = folder != settings.zones.version && folder.starts_with(&settings.zones.version);
        let given = if is_below_version { vec![folder.to_owned()] } else { Vec::new() };
        Self {
            settings,
            files: CallFiles::default(),
            contents: CallContents::default(),
            obstacle: None,
            given,
            untouched: HashSet::new(),
            uncopied: HashMap::new(),
        }
    }

    pub fn refuse(&mut self, cause: Cause) {
        self.obstacle.get_or_insert(cause);
    }

    /// Keeps what is at a path that the call was given. Another version may read it where this one does not.
    pub fn note_given(&mut self, path: &Path) {
        let real = path.ancestors().take(2).find_map(|path| path.canonicalize().ok());
        let Some(real) = real else { return };
        if real != self.settings.zones.version {
            self.given.push(real);
        }
        let existing = if path.symlink_metadata().is_ok() { path } else { path.parent().unwrap_or(path) };
        if let Some(End { path, found: Found::File }) = self.follow(existing) {
            self.read_if_small(&path);
        }
    }

    /// The call is about to use `path`. Gives where that leads, if a grain gets a copy of it.
    pub fn note(&mut self, path: &Path, purpose: Purpose) -> Option<PathBuf> {
        let End { path, found } = self.follow(path)?;
        let zone = self.zone_of(&path);
        if !zone.is_copied() {
            self.note_uncopied(&path, &found, zone, purpose);
            return None;
        }
        match found {
            Found::File if self.untouched.contains(&path) => self.touch(&path, purpose),
            Found::Folder if purpose == Purpose::List => self.list(&path),
            // Once it is renamed, its files are read under other names.
            Found::Folder if purpose == Purpose::Remove => self.keep_all_below(&path),
            Found::Special if purpose != Purpose::Look && self.files.get(&path).is_none() && !self.is_made(&path) => {
                self.refuse(Cause::SpecialFile(bytes_of(&path).into()));
            }
            _ => {}
        }
        Some(path)
    }

    fn zone_of(&self, path: &Path) -> Zone {
        let zones = &self.settings.zones;
        let is_given = || self.given.iter().any(|given| path.starts_with(given) || given.starts_with(path));
        if path == self.settings.program || (zones.is_also_versions(path) && path != zones.version && !is_given()) {
            return Zone::Version;
        }
        zones.zone_of(path)
    }

    fn note_uncopied(&mut self, path: &Path, found: &Found, zone: Zone, purpose: Purpose) {
        let is_write = matches!(purpose, Purpose::Create | Purpose::Replace | Purpose::Append | Purpose::Remove);
        let changed = match found {
            Found::Nothing if purpose != Purpose::Remove => path.parent(),
            Found::File => Some(path),
            _ => None,
        };
        let is_granted = || changed.is_some_and(|changed| rustix::fs::access(changed, Access::WRITE_OK).is_ok());
        if is_write && matches!(zone, Zone::Elsewhere | Zone::System) && is_granted() {
            self.refuse(Cause::WritesOutside(bytes_of(path).into()));
        }
        if is_write {
            self.uncopied.remove(path);
        }
        if matches!((purpose, found), (Purpose::Read, Found::File) | (Purpose::List, Found::Folder)) {
            let first = match zone {
                Zone::Home => &mut self.files.read_at_home,
                Zone::Elsewhere if *found == Found::File => &mut self.files.read_elsewhere,
                _ => return,
            };
            first.get_or_insert_with(|| bytes_of(path).into());
        }
    }

    /// Follows `path` as the kernel is about to, and notes all on the way. `None` if it leads nowhere.
    fn follow(&mut self, path: &Path) -> Option<End> {
        let mut end = End { path: PathBuf::from("/"), found: Found::Folder };
        let mut names = names_in_reverse(path);
        let mut links = 0;
        while let Some(name) = names.pop() {
            if end.found != Found::Folder {
                return None;
            }
            if name == ".." {
                self.use_folder(&end.path, FolderUsage::Climbed);
                end.path.pop();
                self.use_folder(&end.path, FolderUsage::Climbed);
                continue;
            }
            end.path.push(name);
            if is_kernels(bytes_of(&end.path)) {
                return None;
            }
            end.found = self.look_at(&end.path);
            if let Found::Link(target) = &end.found {
                links += 1;
                if links > MOST_LINKS {
                    return None;
                }
                names.extend(names_in_reverse(target));
                if target.is_absolute() {
                    end.path = PathBuf::from("/");
                } else {
                    end.path.pop();
                }
                end.found = Found::Folder;
            }
        }
        Some(end)
    }

    fn look_at(&mut self, path: &Path) -> Found {
        if let Some(found) = self.uncopied.get(path) {
            return found.clone();
        }
        let metadata = path.symlink_metadata().ok();
        let found = found_at(path, metadata.as_ref());
        if self.zone_of(path).is_copied() {
            self.add_entry(path, &found, metadata.as_ref());
            return found;
        }
        if let Found::Link(_) = found
            && let Ok(real) = path.canonicalize()
            && self.settings.zones.leads_to_copies(&real)
        {
            self.files.aliases.insert(bytes_of(path).into(), bytes_of(&real).into());
        }
        if self.uncopied.len() < limits::CALL_PATHS {
            self.uncopied.insert(path.to_owned(), found.clone());
        }
        found
    }

    fn add_entry(&mut self, path: &Path, found: &Found, metadata: Option<&Metadata>) {
        if self.obstacle.is_some() || self.files.get(path).is_some() || self.is_made(path) {
            return;
        }
        if self.files.entries.len() >= limits::CALL_PATHS {
            return self.refuse(Cause::TooMuch);
        }
        let mode = metadata.map_or(0, |metadata| metadata.mode() & 0o777);
        let original = match found {
            Found::Nothing => Original::Absent,
            Found::File => {
                self.untouched.insert(path.to_owned());
                Original::File { mode, content: None }
            }
            Found::Folder => Original::Folder { mode, usage: FolderUsage::Passed },
            Found::Link(target) => Original::Link(bytes_of(target).into()),
            Found::Special => return,
        };
        let is_recent = metadata.is_none_or(|metadata| time_of_making(metadata) >= self.settings.started);
        self.files.entries.insert(bytes_of(path).into(), Entry { original, is_recent });
    }

    /// Whether `path` is below something that was no folder at first, so that the call has made it.
    fn is_made(&self, path: &Path) -> bool {
        let mut above = path.ancestors().skip(1).filter_map(|above| self.files.get(above));
        above.any(|original| !matches!(original, Original::Folder { .. }))
    }

    /// The call's first use of a file.
    fn touch(&mut self, path: &Path, purpose: Purpose) {
        if purpose == Purpose::Replace {
            self.set_content(path, None);
        } else if self.is_left_by_others(path) {
            if purpose == Purpose::Read {
                self.files.read_elsewhere.get_or_insert_with(|| bytes_of(path).into());
            }
        } else if !self.read_if_small(path) {
            self.refuse(Cause::LargeFile(bytes_of(path).into()));
        }
        self.untouched.remove(path);
    }

    /// False if the file is too large. One that may not be read stays empty, and the call cannot read it either.
    fn read_if_small(&mut self, path: &Path) -> bool {
        let is_unread = matches!(self.files.get(path), Some(Original::File { content: None, .. }));
        if !is_unread || !self.untouched.contains(path) || self.obstacle.is_some() || self.is_left_by_others(path) {
            return true;
        }
        if path.metadata().is_ok_and(|metadata| metadata.len() > limits::WORKSPACE_FILE as u64) {
            return false;
        }
        if let Ok(bytes) = fs::read(path) {
            let hash = self.add_content(bytes);
            self.set_content(path, Some(hash));
        }
        true
    }

    /// Whether `file` lay in a temporary folder before the suite began. It may be a private one, so its copy is empty.
    fn is_left_by_others(&self, file: &Path) -> bool {
        let is_old = |metadata: Metadata| time_of_change(&metadata) < self.settings.started;
        self.zone_of(file) == Zone::Temporary && file.metadata().is_ok_and(is_old)
    }

    pub fn add_content(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = self.contents.add(bytes);
        if self.contents.size() > limits::CALL_BYTES {
            self.refuse(Cause::TooMuch);
        }
        hash
    }

    fn set_content(&mut self, path: &Path, hash: Option<Hash>) {
        if let Some(Entry { original: Original::File { content, .. }, .. }) = self.files.entries.get_mut(bytes_of(path))
        {
            *content = hash;
        }
    }

    /// True if that is more use than it has had.
    fn use_folder(&mut self, path: &Path, new: FolderUsage) -> bool {
        match self.files.entries.get_mut(bytes_of(path)) {
            Some(Entry { original: Original::Folder { usage, .. }, .. }) if *usage < new => {
                *usage = new;
                true
            }
            _ => false,
        }
    }

    /// A file that is only listed is copied empty, since it may be a private one, unless the suite has made it.
    fn list(&mut self, folder: &Path) {
        let root = self.settings.zones.root_of(folder);
        let is_shared_with_others = root.is_some_and(|root| root.zone == Zone::Temporary && root.path == folder);
        if is_shared_with_others || !self.use_folder(folder, FolderUsage::Listed) {
            return;
        }
        let is_suites = root.is_some_and(|root| root.zone == Zone::Temporary)
            && self.files.entries.get(bytes_of(folder)).is_some_and(|entry| entry.is_recent);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if self.look_at(&path) == Found::File && is_suites {
                self.read_if_small(&path);
            }
        }
    }

    fn keep_all_below(&mut self, folder: &Path) {
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
            if self.obstacle.is_some() {
                return;
            }
            if self.look_at(entry.path()) == Found::File && self.untouched.contains(entry.path()) {
                self.touch(entry.path(), Purpose::Read);
            }
        }
    }
}

fn names_in_reverse(path: &Path) -> Vec<OsString> {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    names.rev().map(|name| name.as_os_str().to_owned()).collect()
}

fn found_at(path: &Path, metadata: Option<&Metadata>) -> Found {
    match metadata {
        None => Found::Nothing,
        Some(metadata) if metadata.is_file() => Found::File,
        Some(metadata) if metadata.is_dir() => Found::Folder,
        Some(_) => fs::read_link(path).map_or(Found::Special, Found::Link),
    }
}

/// Where the file system does not keep that, the time of its last change.
fn time_of_making(metadata: &Metadata) -> SystemTime {
    metadata.created().unwrap_or_else(|_| time_of_change(metadata))
}

/// Rounded up where the file system keeps only seconds.
fn time_of_change(metadata: &Metadata) -> SystemTime {
    let fraction = match metadata.ctime_nsec() {
        0 => Duration::from_secs(1),
        nanoseconds => Duration::from_nanos(nanoseconds.unsigned_abs()),
    };
    SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs()) + fraction
}
