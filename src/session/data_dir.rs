//! A sandbox's data directory. Between sessions, only what changed is read, and only what changed is put back.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use rustix::fs::{AtFlags, CWD, FileType, Mode, StatVfsMountFlags, Timespec, Timestamps};

use super::scan::{Found, Listing, ROOT, Scan, ScanError, Stamp, parent};
use crate::model::{Changes, Context, Entry, Globs, Result, Tree};
use crate::store::Store;

/// Every restored entry has these times, 2020-01-01, so that listings agree, and any write shows in a file's stamp.
const LONG_AGO: Timespec = Timespec { tv_sec: 1_577_836_800, tv_nsec: 0 };
/// A file's times move in ticks of at most this many nanoseconds.
const TICK: i128 = 10_000_000;

/// What it takes to notice a write through `mmap`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mapping {
    /// It moves the time of modification, like any write.
    Noticed,
    /// On tmpfs it need not. But mapping a file counts as reading it.
    CountsAsReading,
    Unnoticed,
}

pub(super) struct DataDir {
    root: PathBuf,
    mapping: Mapping,
    /// What `restore` put there.
    placed: Listing,
    placed_at: i128,
    /// What `snapshot` found. `None` if the directory may have changed since, in unknown ways.
    found: Option<Listing>,
}

impl DataDir {
    /// The directory at `root`, which must be empty.
    pub fn new(root: PathBuf) -> io::Result<Self> {
        let is_tmpfs = rustix::fs::statfs(&root)?.f_type == libc::TMPFS_MAGIC;
        let mapping = match (is_tmpfs, rustix::fs::statvfs(&root)?.f_flag.contains(StatVfsMountFlags::NOATIME)) {
            (false, _) => Mapping::Noticed,
            (true, false) => Mapping::CountsAsReading,
            (true, true) => Mapping::Unnoticed,
        };
        Ok(Self { root, mapping, placed: Listing::new(), placed_at: 0, found: None })
    }

    fn path_of(&self, path: &[u8]) -> PathBuf {
        if path == ROOT.as_bytes() { self.root.clone() } else { self.root.join(path.to_path_lossy()) }
    }

    /// How the directory departs from what was restored. Changed files go into the store. No process may be alive.
    pub fn snapshot(&mut self, store: &Store, ignore: &Globs) -> Result<Changes, ScanError> {
        let is_unchanged = |then: &Stamp, now: &Stamp| {
            // A write in the tick of the restore, with the old time put back as `cp -p` does, leaves the same stamp.
            then.changed < self.placed_at - TICK
                && match self.mapping {
                    Mapping::Noticed => now.is_unwritten_since(then),
                    Mapping::CountsAsReading => now == then,
                    Mapping::Unnoticed => false,
                }
        };
        let found = Scan { store, ignore, placed: Some(&self.placed), is_unchanged: &is_unchanged }.read(&self.root)?;
        let changed =
            found.iter().filter(|(path, now)| self.placed.get(*path).is_none_or(|then| then.entry != now.entry));
        let removed = self.placed.keys().filter(|path| !found.contains_key(*path));
        let changes = changed.map(|(path, now)| (path, Some(&now.entry))).chain(removed.map(|path| (path, None)));
        let changes = changes
            .filter(|(path, _)| !ignore.matches(path))
            .map(|(path, entry)| (path.clone(), entry.cloned()))
            .collect();
        self.found = Some(found);
        Ok(changes)
    }

    /// Makes the directory hold exactly `tree`.
    pub fn restore(&mut self, tree: &Tree, store: &Store) -> Result<()> {
        let mut found = match self.found.take() {
            Some(found) => found,
            None => empty(&self.root).map(|()| Listing::new()).cannot("clear", &self.root)?,
        };
        let was_placed = std::mem::take(&mut self.placed);
        let can_stay = |path: &BString, now: &Found| match (tree.get(path), &now.entry) {
            (Some(Entry::Folder { .. }), Entry::Folder { .. }) => true,
            (Some(wanted), entry) => {
                let is_alike = matches!((wanted, entry), (Entry::File { .. }, Entry::File { .. })) || wanted == entry;
                is_alike && was_placed.get(path).is_some_and(|then| then.stamp.identity == now.stamp.identity)
            }
            (None, _) => false,
        };
        let mut disturbed = HashSet::new();
        let unwanted: Vec<_> = found.extract_if(.., |path, now| !can_stay(path, now)).collect();
        // What is in a folder goes before the folder, which may give way to a link.
        for (path, _) in unwanted
            .iter()
            .rev()
            .filter(|(path, _)| path != ROOT)
            .chain(unwanted.iter().filter(|(path, _)| path == ROOT))
        {
            remove(&self.path_of(path)).cannot("remove", &self.path_of(path))?;
            disturbed.extend(parent(path));
        }

        // tmpfs lists a folder in the order in which its names were made. That order must not depend on earlier tests.
        let mut reordered = HashSet::new();
        let mut placed = Vec::with_capacity(tree.len());
        let in_order =
            tree.get_key_value(ROOT.as_bytes()).into_iter().chain(tree.iter().filter(|(path, _)| *path != ROOT));
        for (path, wanted) in in_order {
            let (now, then) = (found.get(path), was_placed.get(path));
            let is_moved = now.is_some() && parent(path).is_some_and(|parent| reordered.contains(parent));
            let is_right = now.is_some_and(|now| now.entry == *wanted);
            let is_untouched = now.zip(then).is_some_and(|(now, then)| now.stamp == then.stamp) && is_open(wanted);
            if is_moved {
                move_to_end(&self.path_of(path)).cannot("restore", &self.path_of(path))?;
            }
            if !is_right {
                self.write(path, wanted, now.is_some(), store)?;
            }
            if now.is_none() {
                reordered.extend(parent(path));
            }
            placed.push((path, wanted, then.map(|then| then.stamp).filter(|_| is_right && is_untouched && !is_moved)));
        }

        // Last to first, since a folder's permissions may shut out what is in it.
        let mut listing = Vec::with_capacity(placed.len());
        for (path, wanted, stamp) in placed.into_iter().rev() {
            let stamp =
                match stamp.filter(|_| !disturbed.contains(path.as_slice()) && !reordered.contains(path.as_slice())) {
                    Some(stamp) => stamp,
                    None => seal(&self.path_of(path), wanted).cannot("restore", &self.path_of(path))?,
                };
            listing.push((path.clone(), Found { entry: wanted.clone(), stamp }));
        }
        self.placed = listing.into_iter().rev().collect();
        self.placed_at = jiff::Timestamp::now().as_nanosecond();
        Ok(())
    }

    fn write(&self, path: &BString, entry: &Entry, exists: bool, store: &Store) -> Result<()> {
        let path = self.path_of(path);
        match entry {
            Entry::File { content, size, .. } => {
                let bytes = store.read_blob(content)?;
                let opened_up = if exists && !is_open(entry) {
                    fs::set_permissions(&path, Permissions::from_mode(0o600))
                } else {
                    Ok(())
                };
                // Overwriting keeps the pages that truncating would free.
                let file =
                    opened_up.and_then(|()| File::options().write(true).create(true).truncate(false).open(&path));
                file.and_then(|mut file| {
                    file.write_all(&bytes).and_then(|()| if exists { file.set_len(*size) } else { Ok(()) })
                })
            }
            Entry::Folder { .. } if exists || (path == self.root && path.is_dir()) => Ok(()),
            Entry::Folder { .. } => fs::create_dir(&path),
            Entry::Link { target } => std::os::unix::fs::symlink(target.to_path_lossy(), &path),
            Entry::Fifo { .. } => {
                Ok(rustix::fs::mknodat(CWD, &path, FileType::Fifo, Mode::RUSR, 0).cannot("restore", &path)?)
            }
            Entry::Socket { .. } | Entry::Device { .. } => Err(io::ErrorKind::Unsupported.into()),
        }
        .cannot("restore", &path)
    }
}

/// Whether the owner can do everything with the entry, so that nothing has had to change its permissions.
fn is_open(entry: &Entry) -> bool {
    match entry {
        Entry::File { mode, .. } => mode & 0o600 == 0o600,
        Entry::Folder { mode } => mode & 0o700 == 0o700,
        _ => true,
    }
}

fn move_to_end(path: &Path) -> io::Result<()> {
    let aside = path.with_file_name(".gristmill-aside");
    fs::rename(path, &aside).and_then(|()| fs::rename(&aside, path))
}

/// Gives an entry its permissions and times.
fn seal(path: &Path, entry: &Entry) -> io::Result<Stamp> {
    let times = Timestamps { last_access: LONG_AGO, last_modification: LONG_AGO };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    let mut stat = rustix::fs::lstat(path)?;
    if let Entry::File { mode, .. } | Entry::Folder { mode } | Entry::Fifo { mode } = entry
        && stat.st_mode & 0o7777 != *mode
    {
        fs::set_permissions(path, Permissions::from_mode(*mode))?;
        stat = rustix::fs::lstat(path)?;
    }
    Ok(Stamp::of(&stat))
}

/// Removes whatever is at `path`, never following a link, even if a subject took away its permissions.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| empty(path).and_then(|()| fs::remove_dir(path)))
        }
        _ => fs::remove_file(path),
    }
}

/// Leaves an empty folder at `path`. If one is there it stays, since it may be mounted somewhere.
pub(super) fn empty(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            if metadata.permissions().mode() & 0o7777 != 0o700 {
                fs::set_permissions(path, Permissions::from_mode(0o700))?;
            }
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))
        }
        _ => remove(path)
            .and_then(|()| std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(path)),
    }
}
