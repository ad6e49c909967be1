//! A worker's folder: the blobs that it was sent, which stay, and a scratch folder for each run, which goes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{Context, Result};
use crate::session::remove;
use crate::store::{Store, open_lock};

const SCRATCH: &str = "run-";
const SCRATCH_LOCK: &str = "scratch.lock";

pub struct Cache {
    folder: PathBuf,
    pub blobs: Store,
}

/// Dropping it removes it.
pub struct Scratch {
    pub path: PathBuf,
    /// Tells other workers with the same cache that it is in use.
    lock: Option<File>,
}

impl Cache {
    /// Removes the scratch folders that killed workers have left.
    pub fn open(folder: &Path) -> Result<Self> {
        let blobs = Store::open(folder)?;
        let cache = Self { folder: folder.canonicalize().cannot("open", folder)?, blobs };
        for entry in fs::read_dir(folder).cannot("list", folder)?.flatten() {
            // One that was made this instant is not locked yet.
            let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_scratch =
                entry.file_name().to_string_lossy().starts_with(SCRATCH) && entry.path().join(".gitignore").exists();
            if is_scratch
                && age > Some(Duration::from_secs(1))
                && open_lock(&entry.path().join(SCRATCH_LOCK)).is_ok_and(|it| it.try_lock().is_ok())
            {
                // Another worker may be removing it too.
                let _ = remove(&entry.path());
            }
        }
        Ok(cache)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        let path =
            tempfile::Builder::new().prefix(SCRATCH).tempdir_in(&self.folder).cannot("write in", &self.folder)?.keep();
        let lock = open_lock(&path.join(SCRATCH_LOCK))?;
        lock.lock_shared().cannot("lock", &path)?;
        Ok(Scratch { path, lock: Some(lock) })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // NFS does not remove a folder that holds an open file.
        self.lock = None;
        // The next worker to start tries again.
        let _ = remove(&self.path);
    }
}
