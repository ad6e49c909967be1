//! What a file holds, and telling without reading it that it still does.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::model::{Context, Hash, Result};

/// A file's times move in ticks, of up to this length. A second write in the same tick does not show.
const LONGEST_TICK: Duration = Duration::from_secs(2);

/// As much of a file as git would keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Contents {
    File { hash: Hash, is_executable: bool },
    Link { target: BString },
}

impl Contents {
    /// None if the file has gone since `stamp` was taken.
    pub fn read(path: &Path, stamp: &Stamp) -> Result<Option<Self>> {
        let contents = if stamp.is_link {
            fs::read_link(path).map(|target| Self::Link { target: target.as_os_str().as_encoded_bytes().into() })
        } else {
            hash_of(path).map(|hash| Self::File { hash, is_executable: stamp.is_executable })
        };
        unless_gone(contents).cannot("read", path)
    }
}

pub(super) fn hash_of(path: &Path) -> io::Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    Ok(Hash(*hasher.finalize().as_bytes()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub size: u64,
    /// Since 1970.
    pub modified: Duration,
    /// Since 1970. Unlike `modified`, no program can set it.
    changed: Duration,
    inode: u64,
    is_link: bool,
    is_executable: bool,
}

impl Stamp {
    /// None unless there is a file or a link at `path`.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let metadata = unless_gone(path.symlink_metadata()).cannot("read", path)?;
        let Some(metadata) = metadata.filter(|it| it.is_file() || it.is_symlink()) else { return Ok(None) };
        let time = |seconds: i64, nanoseconds: i64| Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        Ok(Some(Self {
            size: metadata.size(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
            is_link: metadata.is_symlink(),
            is_executable: metadata.mode() & 0o100 != 0,
        }))
    }

    /// Whether any write after `moment` gives the file another stamp.
    pub fn is_settled_at(&self, moment: SystemTime) -> bool {
        moment.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|moment| self.changed + LONGEST_TICK < moment)
    }
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
