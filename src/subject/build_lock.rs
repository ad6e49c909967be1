//! The lock on a build's folder. Any number of runs may use a build, and it is made again only while none does.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use crate::model::{Context, Result};

/// The locks that this process keeps for using a build, each as often as it is kept.
static KEPT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub(super) struct BuildLock {
    file: File,
    path: PathBuf,
}

impl BuildLock {
    /// The lock of `folder`, not yet taken.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.with_extension("lock");
        // NFS needs a file that is open for reading to share it, and for writing to have it alone.
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        Ok(Self { file: file.cannot("write", &path)?, path })
    }

    pub fn try_to_use(&self) -> Result<bool> {
        self.try_to(FlockOperation::NonBlockingLockShared)
    }

    pub fn try_to_build(&self) -> Result<bool> {
        self.try_to(FlockOperation::NonBlockingLockExclusive)
    }

    pub fn release(&self) -> Result<()> {
        flock(&self.file, FlockOperation::Unlock).cannot("unlock", &self.path)
    }

    fn try_to(&self, operation: FlockOperation) -> Result<bool> {
        match flock(&self.file, operation) {
            Err(Errno::WOULDBLOCK) => Ok(false),
            taken => taken.map(|()| true).cannot("lock", &self.path),
        }
    }

    /// Whether other work of this very process is using the build.
    pub fn is_kept_here(&self) -> bool {
        KEPT.lock().contains(&self.path)
    }
}

/// Keeps a build as it is, until it is dropped.
#[derive(Debug)]
pub(super) struct BuildInUse(Arc<BuildLock>);

impl BuildInUse {
    /// `lock` must be taken for use.
    pub fn new(lock: Arc<BuildLock>) -> Self {
        KEPT.lock().push(lock.path.clone());
        Self(lock)
    }
}

impl Drop for BuildInUse {
    fn drop(&mut self) {
        let mut kept = KEPT.lock();
        if let Some(index) = kept.iter().position(|path| *path == self.0.path) {
            kept.swap_remove(index);
        }
    }
}
