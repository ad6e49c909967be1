//! Writes that fail through no fault of the subject, as far as the paths that it names show them.

use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

/// What sessions may not change. All the paths exist, and hold no links.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadOnly {
    /// None of these is inside another.
    pub folders: Vec<PathBuf>,
    /// Each of these is inside one of the folders.
    pub exceptions: Vec<PathBuf>,
}

impl ReadOnly {
    pub fn covers(&self, path: &Path) -> bool {
        let is_below = |above: &PathBuf| path.starts_with(above);
        self.folders.iter().any(is_below) && !self.exceptions.iter().any(is_below)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedWrites {
    /// The first read-only path that a process tried to change.
    pub denied: Option<BString>,
    /// Whether the sandbox had no space left when a process removed or replaced a file.
    pub was_full: bool,
}

/// What is left on a file system.
#[derive(Clone, Copy, Debug)]
pub struct FreeSpace {
    pub bytes: u64,
    has_room_for_entries: bool,
}

impl FreeSpace {
    /// `None` if the file system of `folder` has no size, or does not tell.
    pub fn at(folder: &Path) -> Option<Self> {
        let counts = rustix::fs::statvfs(folder).ok().filter(|counts| counts.f_blocks > 0)?;
        let has_room_for_entries = counts.f_files == 0 || counts.f_favail > 0;
        Some(Self { bytes: counts.f_bavail.saturating_mul(counts.f_frsize), has_room_for_entries })
    }

    pub fn is_none_left(self) -> bool {
        /// A file system on a disk refuses writes while it still has a few blocks.
        const UNUSABLE: u64 = 64 << 10;
        self.bytes < UNUSABLE || !self.has_room_for_entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_holds_for_what_is_below_it_and_not_for_a_longer_name() {
        let read_only = ReadOnly { folders: vec!["/home/a".into()], exceptions: vec!["/home/a/work".into()] };
        let paths = ["/home/a", "/home/a/workshop", "/home/a/work/file", "/home/ab"];
        assert_eq!(paths.map(|path| read_only.covers(Path::new(path))), [true, true, false, false]);
    }
}
