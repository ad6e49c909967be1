//! What one `lstat` tells about a path.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::model::{FileState, Hash, Listing};

/// A file's times move in ticks, so a second write in the same tick would not show.
const TICK: Duration = Duration::from_millis(12);
/// The tick of a file system that keeps no fractions of a second.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// Python keeps what it has compiled here, and looks at the source whenever it uses that.
pub const BYTECODE: &str = "__pycache__";

/// Changes whenever the file does, once it has settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    /// The type and the permissions.
    mode: u32,
    pub size: u64,
    /// Since 1970.
    pub modified: Duration,
    /// Unlike `modified`, no program can set it.
    changed: Duration,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let time = |seconds: i64, nanoseconds: i64| Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            mode: metadata.mode(),
            size: metadata.size(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    pub fn is_link(&self) -> bool {
        FileType::from_raw_mode(self.mode as _) == FileType::Symlink
    }

    fn tick(&self) -> Duration {
        if self.changed.subsec_nanos() == 0 { COARSE_TICK } else { TICK }
    }

    /// Whether any write after `moment` gives the file another stamp.
    pub fn is_settled_at(&self, moment: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + self.changed + self.tick() < moment
    }

    /// How much longer a write could leave it as it is.
    pub(super) fn unsettled_for(&self) -> Option<Duration> {
        let tick = self.tick();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // A time far ahead comes from another clock, not from a write that has just happened.
        (self.changed + tick).checked_sub(now).filter(|left| *left <= 2 * tick)
    }
}

/// What is at a path, short of a file's contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sight {
    File(Stamp),
    Other(FileState),
}

impl Sight {
    pub fn at(path: &Path) -> Self {
        Self::try_at(path).unwrap_or_else(|error| Self::Other(state_after(&error)))
    }

    fn try_at(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_file() {
            return Ok(Self::File(Stamp::of(&metadata)));
        }
        Ok(Self::Other(if metadata.is_dir() {
            FileState::Folder { mode: metadata.mode() & 0o7777, listing: None }
        } else if metadata.is_symlink() {
            FileState::Link(fs::read_link(path)?.into_os_string().into_vec().into())
        } else {
            FileState::Special
        }))
    }

    /// The same, after waiting out the tick in which a file was last written. `None` if it is written again meanwhile.
    pub fn settled_at(path: &Path) -> Option<Self> {
        let sight = Self::at(path);
        let Self::File(stamp) = &sight else { return Some(sight) };
        let Some(wait) = stamp.unsettled_for() else { return Some(sight) };
        std::thread::sleep(wait);
        (Self::at(path) == sight).then_some(sight)
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::Other(FileState::Absent)
    }

    /// With the listing, if it is the folder at `path`.
    pub fn listed(self, path: &Path) -> Self {
        let Self::Other(FileState::Folder { mode, .. }) = self else { return self };
        Self::Other(FileState::Folder { mode, listing: Some(listing_of(path)) })
    }
}

pub fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

pub(super) fn state_after(error: &io::Error) -> FileState {
    if error.kind() == ErrorKind::PermissionDenied { FileState::Forbidden } else { FileState::Absent }
}

fn listing_of(folder: &Path) -> Listing {
    let mut names = Vec::new();
    let mut kinds = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let mut name = entry.file_name().into_vec();
        let Some(kind) = entry.file_type().ok().filter(|_| name != BYTECODE.as_bytes()) else { continue };
        if !kind.is_file() && !kind.is_dir() {
            kinds.push([name.as_slice(), if kind.is_symlink() { b"/link" } else { b"" }].concat());
        }
        if kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()) {
            name.push(b'/');
        }
        names.push(name);
    }
    names.sort_unstable();
    kinds.sort_unstable();
    Listing { names: Hash::of(&names.join(&0)), kinds: Hash::of(&kinds.join(&0)) }
}
