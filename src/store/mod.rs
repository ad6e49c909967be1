//! Runs and observations: one SQLite file that holds results, the cache, and compressed blobs named by content.
//!
//! Writes are queued and committed in batches by one thread, in order. So a result is never stored before what it
//! refers to, and after any crash the store holds a whole prefix of what was written.

mod archive;
mod blobs;
mod coverage;
pub mod encoding;
mod file_system;
mod format2;
mod gc;
mod joining;
mod manifests;
mod renaming;
mod reserve;
mod runs;
mod schema;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Archive, ArchivedRun, Attachments};
pub use coverage::TestCoverage;
pub use file_system::is_on_network;
pub use gc::Freed;
pub use manifests::{CacheEntry, InputSearch};
use parking_lot::Mutex;
pub use runs::{Plan, Recent, ResultInputs, RunId, RunRecord, RunVersion, SampleIds, TestResult};
use rusqlite::{Connection, OptionalExtension};

use self::blobs::BlobReader;
use self::encoding::{Record, decode_stored, encode};
use self::file_system::is_read_only;
use self::reserve::Reserve;
use self::schema::Journal;
use self::writer::{User, Write, Writer};
use crate::compare::{Comparer, Contents};
use crate::model::{Context, Hash, Observation, Problem, Result, Rules, StartState, Trouble};
pub use crate::workspace::open_lock;
use crate::workspace::{make_state_folder, refuse_link};

const DATABASE_FILE: &str = "store.db";
/// Shared by all who use the store, and taken whole by `gc`.
const USE_LOCK: &str = "use.lock";

pub struct Store {
    folder: PathBuf,
    reader: Mutex<BlobReader>,
    writer: Writer,
    start_states: Mutex<HashMap<Hash, Arc<StartState>>>,
    /// Why it can only be read, if that is so.
    unwritable: Option<Trouble>,
    /// The last field, since it is dropped after the connections have closed.
    reserve: Reserve,
}

/// While anyone holds one, `gc` leaves the store and the builds alone, and a failure to write is not forgotten.
pub struct InUse {
    _lock: File,
    _user: User,
}

impl Store {
    /// Opens the store in `folder`, and makes it if need be, private to the user and ignored by git. One that cannot
    /// be written to, even for a full disk, can still be read.
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(DATABASE_FILE);
        refuse_link(folder)?;
        refuse_link(&file)?;
        if file.exists() && (is_read_only(folder) || is_read_only(&file)) {
            let problem = Problem::new(format!("the store in {} is read-only", folder.display()));
            return Self::open_to_read(
                folder,
                problem.hint("its runs can be read; for more, copy the workspace").into(),
            );
        }
        match Self::open_to_write(folder) {
            Err(trouble) if file.exists() && reserve::is_disk_full(folder) => Self::open_to_read(folder, trouble),
            opened => opened,
        }
    }

    fn open_to_write(folder: &Path) -> Result<Self> {
        make_state_folder(folder)?;
        let file = folder.join(DATABASE_FILE);
        let journal = if is_on_network(folder) { Journal::Rollback } else { Journal::WriteAhead };
        let reader = schema::open(&file, journal)?;
        let writer = Writer::start(schema::open(&file, journal)?, Reserve::new(folder));
        Ok(Self::new(folder, reader, writer, None))
    }

    fn open_to_read(folder: &Path, unwritable: Trouble) -> Result<Self> {
        let reader = schema::open_to_read(&folder.join(DATABASE_FILE))?;
        Ok(Self::new(folder, reader, Writer::refusing(unwritable.clone()), Some(unwritable)))
    }

    fn new(folder: &Path, reader: Connection, writer: Writer, unwritable: Option<Trouble>) -> Self {
        Self {
            folder: folder.to_owned(),
            reader: Mutex::new(BlobReader::new(reader)),
            writer,
            start_states: Mutex::default(),
            unwritable,
            reserve: Reserve::new(folder),
        }
    }

    /// Whether anything was ever stored in `folder`, so that just looking need not make a store.
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE_FILE).exists()
    }

    pub fn comparer<'a>(&'a self, rules: &'a Rules) -> Comparer<'a> {
        Comparer { rules, contents: self }
    }

    /// Waits for any `gc` to end, and keeps others away. Fails if the store can only be read.
    pub fn begin_use(&self) -> Result<InUse> {
        self.check_writable()?;
        let lock = self.lock_file()?;
        lock.lock_shared().cannot("lock", &self.folder)?;
        let user = self.writer.add_user();
        self.reader.lock().forget();
        Ok(InUse { _lock: lock, _user: user })
    }

    /// As [`Self::begin_use`], for one who writes nothing. It lasts while the file is open.
    fn begin_reading(&self) -> Result<Option<File>> {
        let lock = if self.unwritable.is_some() {
            File::open(self.folder.join(USE_LOCK)).ok()
        } else {
            Some(self.lock_file()?)
        };
        if let Some(lock) = &lock {
            lock.lock_shared().cannot("lock", &self.folder)?;
        }
        Ok(lock)
    }

    /// Fails, and says why, if the store can only be read.
    pub fn check_writable(&self) -> Result<()> {
        self.unwritable.clone().map_or(Ok(()), Err)
    }

    fn lock_file(&self) -> Result<File> {
        open_lock(&self.folder.join(USE_LOCK))
    }

    /// Waits until all that was queued is committed.
    pub fn flush(&self) -> Result<()> {
        self.writer.flush()
    }

    /// Stores `bytes`, as a delta against the blob `base` if there is one.
    pub fn put_blob(&self, hash: Hash, bytes: Vec<u8>, base: Option<Hash>) -> Result<()> {
        self.writer.put_blob(hash, bytes, base)
    }

    pub fn read_blob(&self, hash: &Hash) -> Result<Arc<Vec<u8>>> {
        self.writer.queued_blob(hash).map_or_else(|| self.reader.lock().read(hash), Ok)
    }

    fn put_bytes(&self, bytes: Vec<u8>) -> Result<Hash> {
        let hash = Hash::of(&bytes);
        self.put_blob(hash, bytes, None)?;
        Ok(hash)
    }

    fn record<T: Record>(&self, hash: &Hash) -> Result<T> {
        decode_stored(&self.read_blob(hash)?).context("the store is damaged")
    }

    pub fn put_observation(&self, observation: &Observation) -> Result<Hash> {
        self.put_bytes(encode(observation))
    }

    pub fn observation(&self, hash: &Hash) -> Result<Observation> {
        self.record(hash)
    }

    pub fn put_start_state(&self, state: Arc<StartState>) -> Result<Hash> {
        let hash = self.put_bytes(encode(&state))?;
        self.start_states.lock().insert(hash, state);
        Ok(hash)
    }

    /// The observation or start state that was last remembered under `key`.
    pub fn cached(&self, key: &Hash) -> Result<Option<Hash>> {
        self.query(|database| {
            let mut statement = database.prepare_cached("SELECT value FROM cache WHERE key = ?1")?;
            statement.query_row([key.0], |row| row.get(0).map(Hash)).optional()
        })
    }

    pub fn remember(&self, key: Hash, value: Hash) -> Result<()> {
        self.writer.push(Write::Cache { key, value })
    }

    fn query<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(self.reader.lock().database()).map_err(schema::trouble)
    }
}

impl Contents for Store {
    fn blob(&self, hash: &Hash) -> Result<Vec<u8>> {
        self.read_blob(hash).map(Arc::unwrap_or_clone)
    }

    fn start_state(&self, hash: &Hash) -> Result<Arc<StartState>> {
        if let Some(state) = self.start_states.lock().get(hash) {
            return Ok(Arc::clone(state));
        }
        let state: Arc<StartState> = Arc::new(self.record(hash)?);
        self.start_states.lock().insert(*hash, Arc::clone(&state));
        Ok(state)
    }
}
