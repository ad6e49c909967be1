//! Room on the disk that is set aside for `gc`. SQLite cannot delete without writing first, so on a full disk nothing
//! could be freed otherwise.

use std::path::{Path, PathBuf};

use super::schema::FULL_DISK_HINT;
use super::{DATABASE_FILE, open_lock};
use crate::model::{Problem, Result};

const RESERVE_FILE: &str = "reserve";
/// Enough for the index of the write-ahead log, and for one small step of `gc`.
const LEAST_BYTES: u64 = 512 << 10;

pub(super) struct Reserve {
    folder: PathBuf,
}

impl Reserve {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// Sets aside enough for a database of `database_bytes`. What of that is only in its log must be copied into its
    /// file before the log can be used again, and so needs room too.
    pub fn grow_for(&self, database_bytes: u64) -> Result<()> {
        let wanted = LEAST_BYTES + database_bytes.saturating_sub(self.size_of(DATABASE_FILE));
        if self.size_of(RESERVE_FILE) >= wanted {
            return Ok(());
        }
        allocate(&open_lock(&self.folder.join(RESERVE_FILE))?, wanted).map_err(|error| {
            Problem::new(format!("cannot use the store in .gristmill: {error}")).hint(FULL_DISK_HINT).into()
        })
    }

    /// Gives all of it back to the disk.
    pub fn release(&self) {
        // There may be none.
        let _ = std::fs::remove_file(self.folder.join(RESERVE_FILE));
    }

    fn size_of(&self, name: &str) -> u64 {
        self.folder.join(name).symlink_metadata().map_or(0, |metadata| metadata.len())
    }
}

/// Once the last user has closed the store, its log is gone and needs no room.
impl Drop for Reserve {
    fn drop(&mut self) {
        let has_log = self.size_of(&format!("{DATABASE_FILE}-wal")) > 0;
        if !has_log
            && self.size_of(RESERVE_FILE) > LEAST_BYTES
            && let Ok(file) = open_lock(&self.folder.join(RESERVE_FILE))
        {
            // A larger reserve does no harm.
            let _ = file.set_len(LEAST_BYTES);
        }
    }
}

/// Whether the disk that holds `folder` has less room than it takes to work with a store.
pub(super) fn is_disk_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_BYTES)
}

#[cfg(target_os = "linux")]
fn allocate(file: &std::fs::File, bytes: u64) -> std::io::Result<()> {
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, bytes) {
        Err(rustix::io::Errno::OPNOTSUPP) => fill(file, bytes),
        allocated => Ok(allocated?),
    }
}

#[cfg(not(target_os = "linux"))]
fn allocate(file: &std::fs::File, bytes: u64) -> std::io::Result<()> {
    fill(file, bytes)
}

fn fill(mut file: &std::fs::File, bytes: u64) -> std::io::Result<()> {
    use std::io::{Read, Seek, SeekFrom};
    let missing = bytes.saturating_sub(file.seek(SeekFrom::End(0))?);
    std::io::copy(&mut std::io::repeat(0xff).take(missing), &mut file).map(drop)
}
