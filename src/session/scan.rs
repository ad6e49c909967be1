//! Reading a directory into the store. Links are never followed, and only plain files are opened.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::LazyLock;

use bstr::{BStr, BString, ByteSlice};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, Stat};

use super::system::SYSTEM;
use crate::model::{Entry, Globs, Hash, Problem, Result, Tree, Trouble, limits};
use crate::store::Store;

/// The name of the directory itself.
pub(super) const ROOT: &str = ".";

static OWN_USER: LazyLock<u32> = LazyLock::new(|| rustix::process::geteuid().as_raw());

/// What must stay as it is for an entry to count as untouched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub identity: Identity,
    size: i64,
    modified: i128,
    pub changed: i128,
    accessed: i128,
}

/// What must stay as it is for a file to be rewritten in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    inode: u64,
    mode: u32,
    owner: (u32, u32),
    is_linked_twice: bool,
}

impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        let nanoseconds = |seconds: i64, fraction| i128::from(seconds) * 1_000_000_000 + i128::from(fraction);
        let is_linked_twice = stat.st_nlink > 1 && FileType::from_raw_mode(stat.st_mode) != FileType::Directory;
        Self {
            identity: Identity {
                inode: stat.st_ino,
                mode: mode_of(stat),
                owner: (stat.st_uid, stat.st_gid),
                is_linked_twice,
            },
            size: stat.st_size,
            modified: nanoseconds(stat.st_mtime, stat.st_mtime_nsec),
            changed: nanoseconds(stat.st_ctime, stat.st_ctime_nsec),
            accessed: nanoseconds(stat.st_atime, stat.st_atime_nsec),
        }
    }

    /// Whether the two differ at most in when the file was last read.
    pub fn is_unwritten_since(&self, earlier: &Self) -> bool {
        Self { accessed: earlier.accessed, ..*self } == *earlier
    }
}

/// The type and the permissions.
#[allow(clippy::useless_conversion, reason = "other systems have a narrower type")]
pub(super) fn mode_of(stat: &Stat) -> u32 {
    stat.st_mode.into()
}

/// An entry as it is on disk. The content of an ignored file is not known, and stands as zeros.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub entry: Entry,
    pub stamp: Stamp,
}

pub(super) type Listing = BTreeMap<BString, Found>;

/// The entries that are not as they were placed, if only in their stamps. `None` is one that has gone.
pub(super) type Departures = BTreeMap<BString, Option<Found>>;

pub(super) enum ScanError {
    /// The limit that was passed.
    PastLimit(String),
    Failed(Trouble),
}

#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub ignore: &'a Globs,
    /// What was put there, if this is a sandbox. Only then may permissions be changed to get at something.
    pub placed: Option<&'a Listing>,
    /// Whether a file can be taken as unchanged, given its stamp then and now.
    pub is_unchanged: &'a dyn Fn(&Stamp, &Stamp) -> bool,
}

/// One walk through a directory. It takes no more than a `stat` for each entry that is as it was placed.
struct Walk<'a> {
    scan: &'a Scan<'a>,
    /// Of the entry in hand.
    path: BString,
    departures: Departures,
    /// The placed entries that are still there, changed or not.
    met: Vec<&'a BString>,
    entries: usize,
    bytes: u64,
}

impl Scan<'_> {
    pub fn read(&self, root: &Path) -> Result<Departures, ScanError> {
        let (path, departures, met) = (ROOT.into(), Departures::new(), Vec::new());
        let mut walk = Walk { scan: self, path, departures, met, entries: 0, bytes: 0 };
        walk.visit(CWD, &CString::new(root.as_os_str().as_encoded_bytes()).unwrap_or_default(), 0)?;
        if let Some(placed) = self.placed.filter(|placed| placed.len() > walk.met.len()) {
            let met: HashSet<_> = walk.met.into_iter().map(std::ptr::from_ref).collect();
            let gone = placed.keys().filter(|path| !met.contains(&std::ptr::from_ref(*path)));
            walk.departures.extend(gone.map(|path| (path.clone(), None)));
        }
        Ok(walk.departures)
    }
}

impl Walk<'_> {
    fn visit(&mut self, folder: BorrowedFd, name: &CStr, depth: usize) -> Result<(), ScanError> {
        let stat = match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR) => return Ok(()),
            stat => stat.map_err(|error| self.failed(error))?,
        };
        self.entries += 1;
        if self.entries > limits::DATA_ENTRIES {
            return Err(ScanError::PastLimit(format!("{} entries in the data directory", limits::DATA_ENTRIES)));
        }
        if depth > limits::DATA_DEPTH {
            return Err(ScanError::PastLimit(format!("{} levels in the data directory", limits::DATA_DEPTH)));
        }
        let Scan { store, ignore, placed, is_unchanged } = *self.scan;
        let is_sandbox = placed.is_some();
        let (key, placed) = placed.and_then(|placed| placed.get_key_value(&self.path)).unzip();
        self.met.extend(key);
        let (mode, stamp) = (mode_of(&stat) & 0o7777, Stamp::of(&stat));
        let mut is_opened_up = false;
        let mut open = |flags: OFlags, needed: u32| -> io::Result<File> {
            is_opened_up = is_sandbox && mode & needed != needed;
            if is_opened_up {
                fs::chmodat(folder, name, Mode::from_raw_mode((mode | needed) as _), AtFlags::empty())?;
            }
            // In a sandbox, only the subject's reading may show in a file's stamp.
            let is_own = is_sandbox && stat.st_uid == *OWN_USER;
            let flags = if is_own { flags | SYSTEM.unnoticed_reading() } else { flags };
            Ok(fs::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty())?
                .into())
        };
        let entry = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => {
                let opened = open(OFlags::DIRECTORY, 0o700).map_err(|error| self.failed(error))?;
                self.visit_children(opened.as_fd(), depth)?;
                Entry::Folder { mode }
            }
            FileType::RegularFile => {
                let size = stat.st_size as u64;
                match placed.filter(|placed| is_unchanged(&placed.stamp, &stamp)) {
                    Some(placed) => placed.entry.clone(),
                    None if ignore.matches(&self.path) => Entry::File { mode, size, content: Hash([0; 32]) },
                    None => {
                        self.count(size)?;
                        let mut bytes = vec![0; size as usize];
                        let read = open(OFlags::RDONLY, 0o400).and_then(|mut file| file.read_exact(&mut bytes));
                        read.map_err(|error| self.failed(error))?;
                        let (content, base) = (Hash::of(&bytes), placed.and_then(|placed| placed.entry.content()));
                        if base != Some(content) {
                            store.put_blob(content, bytes, base).map_err(ScanError::Failed)?;
                        }
                        Entry::File { mode, size, content }
                    }
                }
            }
            FileType::Symlink => {
                let target = fs::readlinkat(folder, name, Vec::new()).map_err(|error| self.failed(error))?;
                Entry::Link { target: target.into_bytes().into() }
            }
            FileType::Fifo => Entry::Fifo { mode },
            FileType::Socket => Entry::Socket { mode },
            _ => Entry::Device { mode },
        };
        if is_opened_up || placed.is_none_or(|placed| placed.stamp != stamp || placed.entry != entry) {
            self.departures.insert(self.path.clone(), Some(Found { entry, stamp }));
        }
        Ok(())
    }

    fn visit_children(&mut self, folder: BorrowedFd, depth: usize) -> Result<(), ScanError> {
        // Enough to pass the limit, with `.` and `..`.
        let names = SYSTEM.names_in(folder, limits::DATA_ENTRIES + 2).map_err(|error| self.failed(error))?;
        let own = self.path.clone();
        for name in names.iter().filter(|name| !matches!(name.to_bytes(), b"." | b"..")) {
            self.path.truncate(if depth == 0 { 0 } else { own.len() });
            self.path.extend((depth > 0).then_some(b'/'));
            self.path.extend_from_slice(name.to_bytes());
            self.visit(folder, name, depth + 1)?;
        }
        self.path = own;
        Ok(())
    }

    fn failed(&self, error: impl Into<io::Error>) -> ScanError {
        let cause = format!("cannot read `{}` in the data directory: {}", self.path, error.into());
        ScanError::Failed(Problem::new(cause).into())
    }

    fn count(&mut self, size: u64) -> Result<(), ScanError> {
        self.bytes += size;
        let past = |limit, what| Err(ScanError::PastLimit(format!("{} for {what}", limits::mebibytes(limit))));
        match (size > limits::DATA_FILE as u64, self.bytes > limits::DATA_BYTES as u64) {
            (true, _) => past(limits::DATA_FILE, "one data file"),
            (_, true) => past(limits::DATA_BYTES, "the data that a session writes"),
            _ => Ok(()),
        }
    }
}

/// The tree of the tester's fixture, or of an empty directory. The fixture is only read.
pub fn read_fixture(fixture: Option<&Path>, store: &Store) -> Result<Tree> {
    let scan = Scan { store, ignore: &Globs::default(), placed: None, is_unchanged: &|_, _| false };
    let listing = fixture.map(|fixture| scan.read(fixture)).transpose().map_err(|error| match error {
        ScanError::PastLimit(limit) => Problem::new(format!("the fixture is past the limit of {limit}")).into(),
        ScanError::Failed(trouble) => trouble,
    })?;
    let mut tree: Tree = listing.into_iter().flatten().filter_map(|(path, found)| Some((path, found?.entry))).collect();
    tree.insert(ROOT.into(), Entry::Folder { mode: 0o755 });
    Ok(tree)
}

/// The folder that holds `path`. The directory itself is in none.
pub(super) fn parent(path: &[u8]) -> Option<&BStr> {
    let parent = path.rsplit_once_str("/").map_or(ROOT.as_bytes(), |(parent, _)| parent);
    (path != ROOT.as_bytes()).then_some(parent.as_bstr())
}
