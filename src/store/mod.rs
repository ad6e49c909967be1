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
mod manifests;
mod runs;
mod schema;
mod writer;

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Archive, Attachments};
pub use coverage::TestCoverage;
pub use file_system::{is_on_network, open_lock};
pub use gc::Freed;
pub use manifests::{CacheEntry, InputSearch};
use parking_lot::Mutex;
pub use runs::{Plan, Recent, ResultInputs, RunId, RunRecord, RunVersion, SampleIds, TestResult};
use rusqlite::{Connection, OptionalExtension};

use self::blobs::BlobReader;
use self::encoding::{Record, decode_stored, encode};
use self::schema::Journal;
use self::writer::{Write, Writer};
use crate::compare::{Comparer, Contents};
use crate::model::{Context, Hash, Observation, Problem, Result, Rules, StartState};

const DATABASE_FILE: &str = "store.db";
/// Shared by all who use the store, and taken whole by `gc`.
const USE_LOCK: &str = "use.lock";

pub struct Store {
    folder: PathBuf,
    reader: Mutex<BlobReader>,
    writer: Writer,
    start_states: Mutex<HashMap<Hash, Arc<StartState>>>,
}

/// While anyone holds one, `gc` leaves the store and the builds alone.
pub struct InUse(#[expect(dead_code, reason = "held for its lock")] File);

impl Store {
    /// Opens the store in `folder`, and makes it if need be, private to the user and ignored by git.
    pub fn open(folder: &Path) -> Result<Self> {
        // A workspace may come from anyone, links and all.
        if let Some(link) = [folder.to_owned(), folder.join(DATABASE_FILE)].iter().find(|path| path.is_symlink()) {
            return Err(Problem::new(format!("{} is a link", link.display())).hint("remove it").into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(folder).cannot("make", folder)?;
        if let Ok(mut ignore) = File::create_new(folder.join(".gitignore")) {
            std::io::Write::write_all(&mut ignore, b"*\n").cannot("write in", folder)?;
        }
        let file = folder.join(DATABASE_FILE);
        let journal = if is_on_network(folder) { Journal::Rollback } else { Journal::WriteAhead };
        let reader = BlobReader::new(schema::open(&file, journal)?);
        Ok(Self {
            folder: folder.to_owned(),
            reader: Mutex::new(reader),
            writer: Writer::start(schema::open(&file, journal)?),
            start_states: Mutex::default(),
        })
    }

    /// Whether anything was ever stored in `folder`, so that just looking need not make a store.
    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE_FILE).exists()
    }

    pub fn comparer<'a>(&'a self, rules: &'a Rules) -> Comparer<'a> {
        Comparer { rules, contents: self }
    }

    /// Waits for any `gc` to end, and keeps others away.
    pub fn begin_use(&self) -> Result<InUse> {
        let lock = self.lock_file()?;
        lock.lock_shared().cannot("lock", &self.folder)?;
        self.writer.forget();
        self.reader.lock().forget();
        Ok(InUse(lock))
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
