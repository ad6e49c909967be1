//! Reading a directory into the store. Links are never followed, and only plain files are opened.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, Stat};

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
                mode: stat.st_mode,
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

/// An entry as it is on disk. The content of an ignored file is not known, and stands as zeros.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub entry: Entry,
    pub stamp: Stamp,
}

pub(super) type Listing = BTreeMap<BString, Found>;

pub(super) enum ScanError {
    /// The limit that was passed.
    PastLimit(String),
    Failed(Trouble),
}

pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub ignore: &'a Globs,
    /// What was put there, if this is a sandbox. Only then may permissions be changed to get at something.
    pub placed: Option<&'a Listing>,
    /// Whether a file can be taken as unchanged, given its stamp then and now.
    pub is_unchanged: &'a dyn Fn(&Stamp, &Stamp) -> bool,
}

struct Progress {
    listing: Vec<(BString, Found)>,
    bytes: u64,
}

impl Scan<'_> {
    pub fn read(&self, root: &Path) -> Result<Listing, ScanError> {
        let mut progress = Progress { listing: Vec::new(), bytes: 0 };
        let name = std::ffi::CString::new(root.as_os_str().as_encoded_bytes()).unwrap_or_default();
        self.visit(CWD, &name, ROOT.into(), 0, &mut progress)?;
        Ok(progress.listing.into_iter().collect())
    }

    fn visit(
        &self,
        folder: BorrowedFd,
        name: &CStr,
        path: BString,
        depth: usize,
        progress: &mut Progress,
    ) -> Result<(), ScanError> {
        let failed = |error: io::Error| {
            ScanError::Failed(Problem::new(format!("cannot read `{path}` in the data directory: {error}")).into())
        };
        let stat = match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(rustix::io::Errno::NOENT | rustix::io::Errno::NOTDIR) => return Ok(()),
            stat => stat.map_err(|error| failed(error.into()))?,
        };
        if progress.listing.len() >= limits::DATA_ENTRIES {
            return Err(ScanError::PastLimit(format!("{} entries in the data directory", limits::DATA_ENTRIES)));
        }
        if depth > limits::DATA_DEPTH {
            return Err(ScanError::PastLimit(format!("{} levels in the data directory", limits::DATA_DEPTH)));
        }
        let (mode, stamp) = (stat.st_mode & 0o7777, Stamp::of(&stat));
        let open = |flags: OFlags, needed: u32| -> io::Result<File> {
            if self.placed.is_some() && mode & needed != needed {
                fs::chmodat(folder, name, Mode::from_raw_mode(mode | needed), AtFlags::empty())?;
            }
            // In a sandbox, only the subject's reading may show in a file's stamp.
            let unnoticed =
                if self.placed.is_some() && stat.st_uid == *OWN_USER { OFlags::NOATIME } else { OFlags::empty() };
            Ok(fs::openat(
                folder,
                name,
                flags | unnoticed | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK,
                Mode::empty(),
            )?
            .into())
        };
        let entry = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => {
                let opened = open(OFlags::DIRECTORY, 0o700).map_err(failed)?;
                for child in names_in(&opened).map_err(failed)? {
                    let below = if depth == 0 {
                        child.to_bytes().into()
                    } else {
                        [&path, &b"/"[..], child.to_bytes()].concat().into()
                    };
                    self.visit(opened.as_fd(), &child, below, depth + 1, progress)?;
                }
                Entry::Folder { mode }
            }
            FileType::RegularFile => {
                let placed = self.placed.and_then(|placed| placed.get(&path));
                let size = stat.st_size as u64;
                match placed.filter(|placed| (self.is_unchanged)(&placed.stamp, &stamp)) {
                    Some(placed) => placed.entry.clone(),
                    None if self.ignore.matches(&path) => Entry::File { mode, size, content: Hash([0; 32]) },
                    None => {
                        progress.count(size)?;
                        let mut bytes = Vec::with_capacity(size as usize);
                        open(OFlags::RDONLY, 0o400)
                            .and_then(|file| file.take(size).read_to_end(&mut bytes))
                            .map_err(failed)?;
                        let (content, base) = (Hash::of(&bytes), placed.and_then(|placed| placed.entry.content()));
                        if base != Some(content) {
                            self.store.put_blob(content, bytes, base).map_err(ScanError::Failed)?;
                        }
                        Entry::File { mode, size, content }
                    }
                }
            }
            FileType::Symlink => {
                let target = fs::readlinkat(folder, name, Vec::new()).map_err(|error| failed(error.into()))?;
                Entry::Link { target: target.into_bytes().into() }
            }
            FileType::Fifo => Entry::Fifo { mode },
            FileType::Socket => Entry::Socket { mode },
            _ => Entry::Device { mode },
        };
        progress.listing.push((path, Found { entry, stamp }));
        Ok(())
    }
}

impl Progress {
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

/// The names in an open folder, or enough of them to pass the limit.
pub(super) fn names_in(folder: &impl AsFd) -> io::Result<Vec<std::ffi::CString>> {
    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let mut entries = fs::RawDir::new(folder, &mut buffer);
    let mut names = Vec::new();
    while let Some(entry) = entries.next().filter(|_| names.len() <= limits::DATA_ENTRIES) {
        let entry = entry?;
        if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
            names.push(entry.file_name().to_owned());
        }
    }
    Ok(names)
}

/// The tree of the tester's fixture, or of an empty directory. The fixture is only read.
pub fn read_fixture(fixture: Option<&Path>, store: &Store) -> Result<Tree> {
    let scan = Scan { store, ignore: &Globs::default(), placed: None, is_unchanged: &|_, _| false };
    let listing = fixture.map(|fixture| scan.read(fixture)).transpose().map_err(|error| match error {
        ScanError::PastLimit(limit) => Problem::new(format!("the fixture is past the limit of {limit}")).into(),
        ScanError::Failed(trouble) => trouble,
    })?;
    let mut tree: Tree = listing.into_iter().flatten().map(|(path, found)| (path, found.entry)).collect();
    tree.insert(ROOT.into(), Entry::Folder { mode: 0o755 });
    Ok(tree)
}

/// The folder that holds `path`. The directory itself is in none.
pub(super) fn parent(path: &BString) -> Option<&[u8]> {
    (path != ROOT).then(|| path.rsplit_once_str("/").map_or(ROOT.as_bytes(), |(parent, _)| parent))
}
