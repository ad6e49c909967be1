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

use super::attributes::Usual;
use super::secrets::hidden_entry;
use super::stored_files::StoredFiles;
use super::system::SYSTEM;
use crate::model::{Area, Attributes, Entry, Hash, Problem, Result, Tree, Trouble, limits};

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

impl ScanError {
    /// The same error, about the folder of `area`.
    pub fn within(self, area: Area) -> Self {
        match (self, area) {
            (error, Area::Data) => error,
            (Self::PastLimit(limit), area) => Self::PastLimit(format!("{limit}, in {}", area.file(ROOT).label())),
            (Self::Failed(trouble), area) => {
                Self::Failed(Problem::new(format!("in {}: {trouble}", area.file(ROOT).label())).into())
            }
        }
    }

    /// Gristmill's own failure outside, and a limit that the subject passed inside.
    pub fn split<T>(result: Result<T, Self>) -> Result<Result<T, String>> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::PastLimit(limit)) => Ok(Err(limit)),
            Err(Self::Failed(trouble)) => Err(trouble),
        }
    }
}

/// What is left unread of ignored entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Omit {
    Contents,
    /// Also what an ignored folder holds, unless that was placed there.
    Everything,
}

/// What was put in a sandbox's folder.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub listing: &'a Listing,
    /// An entry that last changed before this moment cannot change again without that showing in its stamp.
    pub settled_before: i128,
    /// Whether the file may have been written all the same, as through `mmap`.
    pub may_be_written: &'a dyn Fn(&[u8]) -> bool,
    pub usual: &'a Usual,
    /// Names in the directory itself that are not looked at.
    pub passed_over: &'a [&'a str],
}

#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub files: StoredFiles<'a>,
    pub is_ignored: &'a dyn Fn(&[u8]) -> bool,
    pub omit: Omit,
    /// Only in a sandbox may permissions be changed to get at something.
    pub placed: Option<Placed<'a>>,
}

#[derive(Default)]
pub(super) struct Findings {
    pub departures: Departures,
    pub attributes: BTreeMap<BString, Attributes>,
}

/// One walk through a directory. It takes no more than a `stat` for each entry that is as it was placed.
struct Walk<'a> {
    scan: &'a Scan<'a>,
    root: &'a Path,
    /// Of the entry in hand.
    path: BString,
    findings: Findings,
    /// The placed entries that are still there, changed or not.
    met: Vec<&'a BString>,
    entries: usize,
    bytes: u64,
}

/// The entry in hand.
#[derive(Clone, Copy)]
struct Visited<'a> {
    folder: BorrowedFd<'a>,
    name: &'a CStr,
    stat: &'a Stat,
}

impl Scan<'_> {
    pub fn read(&self, root: &Path) -> Result<Findings, ScanError> {
        let findings = Findings::default();
        let mut walk = Walk { scan: self, root, path: ROOT.into(), findings, met: Vec::new(), entries: 0, bytes: 0 };
        walk.visit(CWD, &CString::new(root.as_os_str().as_encoded_bytes()).unwrap_or_default(), 0)?;
        if let Some(placed) = self.placed.filter(|placed| placed.listing.len() > walk.met.len()) {
            let met: HashSet<_> = walk.met.into_iter().map(std::ptr::from_ref).collect();
            let gone = placed.listing.keys().filter(|path| !met.contains(&std::ptr::from_ref(*path)));
            walk.findings.departures.extend(gone.map(|path| (path.clone(), None)));
        }
        Ok(walk.findings)
    }
}

impl Walk<'_> {
    fn visit(&mut self, folder: BorrowedFd, name: &CStr, depth: usize) -> Result<(), ScanError> {
        let stat = match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR) => return Ok(()),
            stat => stat.map_err(|error| self.failed(error))?,
        };
        self.count_entry(depth)?;
        let sandbox = self.scan.placed;
        let (key, then) = sandbox.and_then(|it| it.listing.get_key_value(&self.path)).unzip();
        self.met.extend(key);
        let mode = mode_of(&stat) & 0o7777;
        let stamp = Stamp::of(&stat);
        let is_untouched = sandbox.zip(then).is_some_and(|(sandbox, then)| {
            then.stamp.changed < sandbox.settled_before && stamp.is_unwritten_since(&then.stamp)
        });
        let visited = Visited { folder, name, stat: &stat };
        let mut is_opened_up = false;
        let entry = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => {
                let is_still_empty = is_untouched && sandbox.is_some_and(|it| it.listing.len() == 1);
                let is_omitted =
                    then.is_none() && self.scan.omit == Omit::Everything && (self.scan.is_ignored)(&self.path);
                if !is_still_empty && !is_omitted {
                    let opened = self.open(visited, OFlags::DIRECTORY, 0o700, &mut is_opened_up)?;
                    self.visit_children(opened.as_fd(), depth)?;
                }
                Entry::Folder { mode }
            }
            FileType::RegularFile => match then {
                Some(then) if is_untouched && sandbox.is_some_and(|it| !(it.may_be_written)(&self.path)) => {
                    then.entry.clone()
                }
                _ => self.read_file(visited, then, &mut is_opened_up)?,
            },
            FileType::Symlink => {
                let target = fs::readlinkat(folder, name, Vec::new()).map_err(|error| self.failed(error))?;
                Entry::Link { target: target.into_bytes().into() }
            }
            FileType::Fifo => Entry::Fifo { mode },
            FileType::Socket => Entry::Socket { mode },
            _ => Entry::Device { mode },
        };
        if let Some(sandbox) = sandbox.filter(|_| !is_untouched) {
            let attributes = sandbox.usual.departures_of(&self.root.join(self.path.to_path_lossy()), &stat);
            self.findings.attributes.extend(attributes.map(|attributes| (self.path.clone(), attributes)));
        }
        if is_opened_up || then.is_none_or(|then| then.stamp != stamp || then.entry != entry) {
            self.findings.departures.insert(self.path.clone(), Some(Found { entry, stamp }));
        }
        Ok(())
    }

    /// Opens the entry in hand. If it lacks the `needed` permissions it is given them, and `is_opened_up` is set.
    fn open(&self, entry: Visited, flags: OFlags, needed: u32, is_opened_up: &mut bool) -> Result<File, ScanError> {
        let is_sandbox = self.scan.placed.is_some();
        let mode = mode_of(entry.stat) & 0o7777;
        if is_sandbox && mode & needed != needed {
            *is_opened_up = true;
            let wider = Mode::from_raw_mode((mode | needed) as _);
            fs::chmodat(entry.folder, entry.name, wider, AtFlags::empty()).map_err(|error| self.failed(error))?;
        }
        let mut flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
        // In a sandbox, only the subject's reading may show in a file's stamp.
        if is_sandbox && entry.stat.st_uid == *OWN_USER {
            flags |= SYSTEM.unnoticed_reading();
        }
        fs::openat(entry.folder, entry.name, flags, Mode::empty()).map(File::from).map_err(|error| self.failed(error))
    }

    fn read_file(&mut self, entry: Visited, then: Option<&Found>, is_opened_up: &mut bool) -> Result<Entry, ScanError> {
        let mode = mode_of(entry.stat) & 0o7777;
        let size = entry.stat.st_size as u64;
        let base = then.and_then(|then| then.entry.content());
        let is_ignored = (self.scan.is_ignored)(&self.path);
        // One that was placed, and seems to be as it was, is read to make sure.
        if is_ignored && then.is_none_or(|then| !Stamp::of(entry.stat).is_unwritten_since(&then.stamp)) {
            return Ok(Entry::File { mode, size, content: Hash([0; 32]) });
        }
        self.count(size)?;
        let mut bytes = vec![0; size as usize];
        let mut file = self.open(entry, OFlags::RDONLY, 0o400, is_opened_up)?;
        file.read_exact(&mut bytes).map_err(|error| self.failed(error))?;
        let bytes = self.scan.files.secrets.hide(bytes).into_owned();
        let size = bytes.len() as u64;
        let content = Hash::of(&bytes);
        if base != Some(content) && !is_ignored {
            self.scan.files.store.put_blob(content, bytes, base).map_err(ScanError::Failed)?;
        }
        Ok(Entry::File { mode, size, content })
    }

    fn count_entry(&mut self, depth: usize) -> Result<(), ScanError> {
        self.entries += 1;
        if self.entries > limits::DATA_ENTRIES {
            return Err(ScanError::PastLimit(format!("{} entries in the data directory", limits::DATA_ENTRIES)));
        }
        if depth > limits::DATA_DEPTH {
            return Err(ScanError::PastLimit(format!("{} levels in the data directory", limits::DATA_DEPTH)));
        }
        Ok(())
    }

    fn visit_children(&mut self, folder: BorrowedFd, depth: usize) -> Result<(), ScanError> {
        // Enough to pass the limit, with `.` and `..`.
        let names = SYSTEM.names_in(folder, limits::DATA_ENTRIES + 2).map_err(|error| self.failed(error))?;
        let own = self.path.clone();
        let passed_over = self.scan.placed.filter(|_| depth == 0).map_or(&[][..], |placed| placed.passed_over);
        for name in names.iter().filter(|name| !matches!(name.to_bytes(), b"." | b"..")) {
            if passed_over.iter().any(|other| other.as_bytes() == name.to_bytes()) {
                continue;
            }
            self.path.truncate(if depth == 0 { 0 } else { own.len() });
            self.path.extend((depth > 0).then_some(b'/'));
            self.path.extend_from_slice(name.to_bytes());
            self.visit(folder, name, depth + 1)?;
        }
        self.path = own;
        Ok(())
    }

    fn failed(&self, error: impl Into<io::Error>) -> ScanError {
        let path = self.scan.files.secrets.hide_path(&self.path);
        let cause = format!("cannot read `{path}` in the data directory: {}", error.into());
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
pub fn read_fixture(fixture: Option<&Path>, files: StoredFiles) -> Result<Tree> {
    let scan = Scan { files, is_ignored: &|_| false, omit: Omit::Contents, placed: None };
    let listing =
        fixture.map(|fixture| scan.read(fixture).map(|it| it.departures)).transpose().map_err(|error| match error {
            ScanError::PastLimit(limit) => Problem::new(format!("the fixture is past the limit of {limit}")).into(),
            ScanError::Failed(trouble) => trouble,
        })?;
    let mut tree = Tree::new();
    for (path, found) in listing.into_iter().flatten() {
        tree.extend(found.map(|found| (files.secrets.hide_path(&path), hidden_entry(files.secrets, found.entry))));
    }
    tree.insert(ROOT.into(), Entry::Folder { mode: 0o755 });
    Ok(tree)
}

/// The folder that holds `path`. The directory itself is in none.
pub(super) fn parent(path: &[u8]) -> Option<&BStr> {
    let parent = path.rsplit_once_str("/").map_or(ROOT.as_bytes(), |(parent, _)| parent);
    (path != ROOT.as_bytes()).then_some(parent.as_bstr())
}
