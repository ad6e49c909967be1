//! One of a sandbox's folders. Between sessions, only what changed is read, and only what changed is put back.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::ops::Bound;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::attributes::Usual;
use super::scan::{Departures, Findings, Found, Listing, Omit, Placed, ROOT, Scan, ScanError, Stamp, mode_of, parent};
use super::secrets::with_real_names;
use super::stored_files::StoredFiles;
use super::system::{SYSTEM, Watch, Written};
use crate::model::{Attributes, Changes, Context, Entry, Result, StartState, Tree, unlike};

/// Every restored entry has these times, 2020-01-01, so that listings agree.
const LONG_AGO: Timespec = Timespec { tv_sec: 1_577_836_800, tv_nsec: 0 };
/// A file's times move in ticks of at most this many nanoseconds.
pub(super) const TICK: i128 = 10_000_000;

pub(super) struct Directory {
    root: PathBuf,
    usual: Usual,
    /// What `restore` put there, and the state that it came from.
    placed: Listing,
    state: Arc<StartState>,
    placed_at: i128,
    /// By the path of the folder.
    watches: BTreeMap<BString, Watch>,
    /// What `snapshot` found. `None` if the directory has to be made afresh.
    departures: Option<Departures>,
}

/// How a directory departs from what was restored.
#[derive(Default)]
pub(super) struct Snapshot {
    pub changes: Changes,
    /// The contents of these are not known.
    pub ignored: Changes,
    pub attributes: BTreeMap<BString, Attributes>,
}

impl Snapshot {
    pub fn of(findings: &Findings, placed: &Listing, is_ignored: &dyn Fn(&[u8]) -> bool) -> Self {
        let mut snapshot = Self { attributes: findings.attributes.clone(), ..Self::default() };
        snapshot.attributes.retain(|path, _| !is_ignored(path));
        for (path, now) in &findings.departures {
            let entry = now.as_ref().map(|now| &now.entry);
            if placed.get(path).map(|then| &then.entry) != entry {
                let changes = if is_ignored(path) { &mut snapshot.ignored } else { &mut snapshot.changes };
                changes.insert(path.clone(), entry.cloned());
            }
        }
        snapshot
    }
}

impl Directory {
    pub fn make(root: PathBuf) -> io::Result<Self> {
        fs::create_dir(&root)?;
        Ok(Self {
            usual: Usual::in_folder(&root)?,
            root,
            placed: Listing::new(),
            state: Arc::default(),
            placed_at: 0,
            watches: BTreeMap::new(),
            departures: None,
        })
    }

    fn path_of(&self, path: &[u8]) -> PathBuf {
        if path == ROOT.as_bytes() { self.root.clone() } else { self.root.join(path.to_path_lossy()) }
    }

    /// Changed files go into the store. No process may be alive.
    pub fn snapshot(
        &mut self,
        files: StoredFiles,
        is_ignored: &dyn Fn(&[u8]) -> bool,
        omit: Omit,
    ) -> Result<Snapshot, ScanError> {
        self.departures = None;
        let written = self.take_writes();
        let may_be_written = |path: &[u8]| {
            let name = path.rsplit_str("/").next().unwrap_or(path);
            parent(path).and_then(|folder| written.get(folder)).is_none_or(|names| names.contains(name.as_bstr()))
        };
        // A change in the tick of the restore, with the old time put back as `cp -p` does, leaves the same stamp.
        let placed = Placed {
            listing: &self.placed,
            settled_before: self.placed_at - TICK,
            may_be_written: &may_be_written,
            usual: &self.usual,
            passed_over: &[],
        };
        let findings = Scan { files, is_ignored, omit, placed: Some(placed) }.read(&self.root)?;
        let snapshot = Snapshot::of(&findings, &self.placed, is_ignored);
        // Rewriting an entry in place would leave it its owner and its extended attributes.
        if !findings.attributes.keys().any(|path| self.placed.contains_key(path)) {
            self.departures = Some(findings.departures);
        }
        Ok(snapshot)
    }

    /// The names that were open for writing, in each folder for which that is known.
    fn take_writes(&self) -> BTreeMap<BString, HashSet<BString>> {
        if self.watches.is_empty() {
            return BTreeMap::new();
        }
        let watches: Vec<_> = self.watches.values().copied().collect();
        let known =
            self.watches.keys().zip(SYSTEM.take_writes(&watches)).filter_map(|(folder, written)| match written {
                Written::These(names) => Some((folder.clone(), names)),
                Written::Unknown => None,
            });
        known.collect()
    }

    /// Leaves the directory as it was when it was made.
    fn clear(&mut self) -> io::Result<()> {
        self.placed.clear();
        self.watches.clear();
        self.state = Arc::default();
        empty(&self.root)?;
        self.usual.restore(&self.root)
    }

    /// Makes the directory hold exactly the tree of `state`. Only what is in doubt is looked at.
    pub fn restore(&mut self, state: &Arc<StartState>, files: StoredFiles) -> Result<()> {
        let state = &with_real_names(files.secrets, state);
        if self.departures.is_none() {
            self.clear().cannot("clear", &self.root)?;
        }
        let mut departures = self.departures.take().unwrap_or_default();
        let mut doubtful: BTreeSet<_> = departures.keys().map(|path| Turn::of(path)).collect();
        if !Arc::ptr_eq(state, &self.state) {
            doubtful.extend(unlike(&self.state.tree, &state.tree).map(|path| Turn::of(path)));
        }
        let mut unsealed = self.remove_unwanted(&state.tree, &doubtful, &mut departures)?;

        // tmpfs lists a folder in the order in which its names were made. That order must not depend on earlier tests.
        let mut reordered = BTreeSet::new();
        while let Some(turn) = doubtful.pop_first() {
            let (path, place) = (&turn.path, self.path_of(&turn.path));
            let Some(wanted) = state.tree.get(path) else {
                self.placed.remove(path);
                self.watches.remove(path);
                continue;
            };
            let now = self.now(path, &departures);
            match (now, parent(path)) {
                (Some(_), Some(folder)) if reordered.contains(folder) => {
                    move_to_end(&place).cannot("restore", &place)?;
                }
                (None, Some(folder)) if reordered.insert(folder.to_owned()) => {
                    doubtful.extend(later_siblings(&state.tree, path).map(|path| Turn::of(path)));
                    unsealed.insert(Turn::of(folder));
                }
                _ => {}
            }
            if now.is_none_or(|now| now.entry != *wanted) {
                self.write(path, wanted, now.map(|now| &now.entry), files)?;
            }
            unsealed.insert(turn);
        }

        // Last to first, since a folder's permissions may shut out what is in it.
        for Turn { path, .. } in unsealed.into_iter().rev() {
            let Some(entry) = state.tree.get(&path).cloned() else { continue };
            self.watches.remove(&path);
            if matches!(entry, Entry::Folder { .. }) && state.tree.len() > 1 {
                self.watches.extend(SYSTEM.watch_writes(&self.path_of(&path)).map(|watch| (path.clone(), watch)));
            }
            let stamp = seal(&self.path_of(&path), &entry).cannot("restore", &self.path_of(&path))?;
            self.placed.insert(path, Found { entry, stamp });
        }
        self.state = Arc::clone(state);
        self.placed_at = jiff::Timestamp::now().as_nanosecond();
        Ok(())
    }

    /// What is at `path`.
    fn now<'a>(&'a self, path: &BString, departures: &'a Departures) -> Option<&'a Found> {
        departures.get(path).map_or_else(|| self.placed.get(path), Option::as_ref)
    }

    /// Removes those of the `doubtful` entries that cannot be turned into what `tree` has, and gives their folders.
    fn remove_unwanted(
        &self,
        tree: &Tree,
        doubtful: &BTreeSet<Turn>,
        departures: &mut Departures,
    ) -> Result<BTreeSet<Turn>> {
        let mut disturbed = BTreeSet::new();
        // What is in a folder goes before the folder, which may give way to a link.
        for Turn { path, .. } in doubtful.iter().rev() {
            let Some(now) = self.now(path, departures) else { continue };
            let is_original = || self.placed.get(path).is_some_and(|then| then.stamp.identity == now.stamp.identity);
            let can_stay = match (tree.get(path), &now.entry) {
                (Some(Entry::Folder { .. }), Entry::Folder { .. }) => true,
                (Some(Entry::File { .. }), Entry::File { .. }) => is_original(),
                (wanted, entry) => wanted == Some(entry) && is_original(),
            };
            if !can_stay {
                remove(&self.path_of(path)).cannot("remove", &self.path_of(path))?;
                departures.insert(path.clone(), None);
                disturbed.extend(parent(path).map(|folder| Turn::of(folder)));
            }
        }
        Ok(disturbed)
    }

    fn write(&self, path: &BString, entry: &Entry, now: Option<&Entry>, files: StoredFiles) -> Result<()> {
        let (path, exists) = (self.path_of(path), now.is_some());
        match entry {
            Entry::File { content, .. } => {
                let bytes = files.read(content)?;
                let is_closed = matches!(now, Some(Entry::File { mode, .. }) if mode & 0o200 == 0);
                let opened_up =
                    if is_closed { fs::set_permissions(&path, Permissions::from_mode(0o600)) } else { Ok(()) };
                // Overwriting keeps the pages that truncating would free.
                let file =
                    opened_up.and_then(|()| File::options().write(true).create(true).truncate(false).open(&path));
                file.and_then(|mut file| {
                    file.write_all(&bytes)?;
                    if exists { file.set_len(bytes.len() as u64) } else { Ok(()) }
                })
            }
            Entry::Folder { .. } if exists || (path == self.root && path.is_dir()) => Ok(()),
            Entry::Folder { .. } => fs::create_dir(&path),
            Entry::Link { target } => std::os::unix::fs::symlink(target.to_path_lossy(), &path),
            Entry::Fifo { .. } => nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRUSR).map_err(Into::into),
            Entry::Socket { .. } | Entry::Device { .. } => Err(io::ErrorKind::Unsupported.into()),
        }
        .cannot("restore", &path)
    }
}

/// A path, ordered so that each folder comes before what is in it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    is_below_root: bool,
    path: BString,
}

impl Turn {
    fn of(path: &[u8]) -> Self {
        Self { is_below_root: path != ROOT.as_bytes(), path: path.into() }
    }
}

/// The paths after `path` in its own folder.
fn later_siblings<'a>(tree: &'a Tree, path: &'a BString) -> impl Iterator<Item = &'a BString> {
    let prefix = &path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)];
    let later = tree.range::<BString, _>((Bound::Excluded(path), Bound::Unbounded)).map(|(later, _)| later);
    later.take_while(move |later| later.starts_with(prefix)).filter(|later| parent(later) == parent(path))
}

fn move_to_end(path: &Path) -> io::Result<()> {
    let aside = path.with_file_name(".gristmill-aside");
    fs::rename(path, &aside).and_then(|()| fs::rename(&aside, path))
}

pub(super) fn set_fixed_times(path: &Path) -> io::Result<()> {
    let times = Timestamps { last_access: LONG_AGO, last_modification: LONG_AGO };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Gives an entry its permissions and times.
fn seal(path: &Path, entry: &Entry) -> io::Result<Stamp> {
    set_fixed_times(path)?;
    let mut stat = rustix::fs::lstat(path)?;
    if let Entry::File { mode, .. } | Entry::Folder { mode } | Entry::Fifo { mode } = entry
        && mode_of(&stat) & 0o7777 != *mode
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
fn empty(path: &Path) -> io::Result<()> {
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
