//! The bytes that calls read and printed, by their hashes. The tracer writes them, and the capture reads them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::model::{Context, Hash, Result, limits};

/// Those of one call. They stay in memory until it has ended, so that it does not wait for the disk.
#[derive(Default)]
pub(super) struct CallContents {
    by_hash: HashMap<Hash, Vec<u8>>,
    size: usize,
}

impl CallContents {
    pub fn add(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.size += bytes.len();
        self.by_hash.insert(hash, bytes);
        hash
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

pub(super) struct Contents {
    folder: PathBuf,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    hashes: HashSet<Hash>,
    size: usize,
}

impl Contents {
    /// In the capture's own `folder`.
    pub fn within(folder: &Path) -> Self {
        Self { folder: folder.join(".contents"), written: Mutex::default() }
    }

    /// False if that would pass the limit of a capture.
    pub fn keep(&self, contents: CallContents) -> io::Result<bool> {
        let mut written = self.written.lock();
        let mut unwritten = contents.by_hash;
        unwritten.retain(|hash, _| !written.hashes.contains(hash));
        let size = written.size + unwritten.values().map(Vec::len).sum::<usize>();
        if size > limits::CAPTURE_BYTES {
            return Ok(false);
        }
        if written.hashes.is_empty() {
            fs::create_dir_all(&self.folder)?;
        }
        for (hash, bytes) in unwritten {
            fs::write(self.folder.join(hash.to_string()), bytes)?;
            written.hashes.insert(hash);
        }
        written.size = size;
        Ok(true)
    }

    pub fn read(&self, hash: Hash) -> Result<Vec<u8>> {
        let path = self.folder.join(hash.to_string());
        fs::read(&path).cannot("read", &path)
    }
}
