//! The thread that commits queued writes in batches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::{Connection, params};

use super::blobs::{BlobReader, Packer};
use super::reserve::Reserve;
use super::schema::{self, trouble};
use super::{RunId, TestResult};
use crate::model::{Hash, Result, Trouble};

/// How long a write may wait for others to share its commit.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// A batch of this size goes at once, and at twice this the sessions wait for the disk.
const BATCH_BYTES: usize = 4 << 20;
/// How many hashes are remembered as stored. Many tests leave the same files.
const MOST_KNOWN: usize = 50_000;

pub(super) enum Write {
    Blob { hash: Hash, bytes: Arc<Vec<u8>>, base: Option<Hash> },
    Cache { key: Hash, value: Hash },
    Result { run: RunId, result: Box<TestResult> },
}

#[derive(Default)]
struct Queue {
    writes: Vec<Write>,
    /// The blobs of `writes`, and of the batch that is being committed.
    blobs: HashMap<Hash, Arc<Vec<u8>>>,
    bytes: usize,
    known: HashSet<Hash>,
    is_committing: bool,
    is_urgent: bool,
    is_closed: bool,
    /// Once a batch is lost, nothing more is written: it might refer to what was lost.
    failure: Option<Trouble>,
    /// How many runs and the like are under way. Any of them may have had writes in a lost batch.
    users: usize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_work: Condvar,
    has_committed: Condvar,
}

pub(super) struct Writer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    /// The answer to every write, in a store that can only be read.
    refusal: Option<Trouble>,
}

/// Counts among the users until it is dropped.
pub(super) struct User(Arc<Shared>);

impl Drop for User {
    fn drop(&mut self) {
        self.0.queue.lock().users -= 1;
    }
}

impl Writer {
    pub fn start(database: Connection, reserve: Reserve) -> Self {
        let shared = Arc::<Shared>::default();
        let thread = std::thread::spawn({
            let shared = Arc::clone(&shared);
            move || serve(&shared, BlobReader::new(database), &reserve)
        });
        Self { shared, thread: Some(thread), refusal: None }
    }

    pub fn refusing(refusal: Trouble) -> Self {
        Self { shared: Arc::default(), thread: None, refusal: Some(refusal) }
    }

    pub fn queued_blob(&self, hash: &Hash) -> Option<Arc<Vec<u8>>> {
        self.shared.queue.lock().blobs.get(hash).cloned()
    }

    pub fn put_blob(&self, hash: Hash, bytes: Vec<u8>, base: Option<Hash>) -> Result<()> {
        let mut queue = self.shared.queue.lock();
        self.shared
            .has_committed
            .wait_while(&mut queue, |queue| queue.bytes > 2 * BATCH_BYTES && queue.failure.is_none());
        self.check(&queue)?;
        if queue.known.contains(&hash) || queue.blobs.contains_key(&hash) {
            return Ok(());
        }
        let bytes = Arc::new(bytes);
        queue.bytes += bytes.len();
        queue.blobs.insert(hash, Arc::clone(&bytes));
        self.enqueue(&mut queue, Write::Blob { hash, bytes, base });
        Ok(())
    }

    pub fn push(&self, write: Write) -> Result<()> {
        let mut queue = self.shared.queue.lock();
        self.check(&queue)?;
        self.enqueue(&mut queue, write);
        Ok(())
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        self.refusal.as_ref().or(queue.failure.as_ref()).cloned().map_or(Ok(()), Err)
    }

    fn enqueue(&self, queue: &mut Queue, write: Write) {
        queue.writes.push(write);
        if queue.writes.len() == 1 || queue.bytes > BATCH_BYTES {
            self.shared.has_work.notify_one();
        }
    }

    pub fn flush(&self) -> Result<()> {
        let mut queue = self.shared.queue.lock();
        // Others may go on writing, so this waits for the batch in hand and the next, not for an empty queue.
        for _ in 0..usize::from(queue.is_committing) + usize::from(!queue.writes.is_empty()) {
            if queue.failure.is_none() && (queue.is_committing || !queue.writes.is_empty()) {
                queue.is_urgent = true;
                self.shared.has_work.notify_one();
                self.shared.has_committed.wait(&mut queue);
            }
        }
        queue.failure.clone().map_or(Ok(()), Err)
    }

    /// A full disk may have room again, so the first user starts afresh. While there is another, a failure stays, or
    /// that one would never learn that it has lost results.
    pub fn add_user(&self) -> User {
        let mut queue = self.shared.queue.lock();
        // `gc` may have removed them.
        queue.known.clear();
        if queue.users == 0 {
            queue.failure = None;
        }
        queue.users += 1;
        User(Arc::clone(&self.shared))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.has_work.notify_one();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn serve(shared: &Shared, mut reader: BlobReader, reserve: &Reserve) {
    let mut packer = Packer::new();
    let mut queue = shared.queue.lock();
    loop {
        shared.has_work.wait_while(&mut queue, |queue| queue.writes.is_empty() && !queue.is_closed);
        let can_wait = |queue: &mut Queue| !queue.is_urgent && !queue.is_closed && queue.bytes <= BATCH_BYTES;
        shared.has_work.wait_while_for(&mut queue, can_wait, BATCH_TIME);
        if queue.writes.is_empty() {
            return;
        }
        let batch = std::mem::take(&mut queue.writes);
        (queue.is_committing, queue.is_urgent) = (true, false);
        let result = MutexGuard::unlocked(&mut queue, || commit(&mut reader, &mut packer, &batch, reserve));
        queue.is_committing = false;
        if queue.known.len() > MOST_KNOWN {
            queue.known.clear();
        }
        for write in &batch {
            if let Write::Blob { hash, bytes, .. } = write {
                queue.bytes -= bytes.len();
                queue.blobs.remove(hash);
                queue.known.insert(*hash);
            }
        }
        if let Err(failure) = result {
            *queue =
                Queue { failure: Some(failure), is_closed: queue.is_closed, users: queue.users, ..Queue::default() };
        }
        shared.has_committed.notify_all();
    }
}

fn commit(reader: &mut BlobReader, packer: &mut Packer, batch: &[Write], reserve: &Reserve) -> Result<()> {
    reader.database().execute_batch("BEGIN IMMEDIATE").map_err(trouble)?;
    let written = batch.iter().try_for_each(|write| apply(reader, packer, write));
    let reserved = written.and_then(|()| reserve.grow_for(schema::size_of(reader.database()).map_err(trouble)?));
    let committed = reserved.and_then(|()| reader.database().execute_batch("COMMIT").map_err(trouble));
    if committed.is_err() {
        // SQLite has often rolled back already, and the first error is the one that matters.
        let _ = reader.database().execute_batch("ROLLBACK");
        reader.forget();
    }
    committed
}

fn apply(reader: &mut BlobReader, packer: &mut Packer, write: &Write) -> Result<()> {
    let execute = |database: &Connection, statement, parameters: &[&dyn rusqlite::ToSql]| {
        database.prepare_cached(statement).and_then(|mut it| it.execute(parameters)).map(drop).map_err(trouble)
    };
    match write {
        // Checking what is there, and not just that it is there, mends a damaged blob.
        Write::Blob { hash, .. } if reader.holds(hash)? => Ok(()),
        Write::Blob { hash, bytes, base } => {
            let base = match base {
                Some(base) => reader.read_as_base(base)?.map(|bytes| (base.0, bytes)),
                None => None,
            };
            let packed = packer.pack(bytes, base.as_ref().map(|(_, bytes)| bytes.as_slice()))?;
            let row = params![hash.0, base.map(|(hash, _)| hash), bytes.len() as i64, packed];
            execute(reader.database(), "INSERT OR REPLACE INTO blobs VALUES (?1, ?2, ?3, ?4)", row)
        }
        Write::Cache { key, value } => {
            execute(reader.database(), "INSERT OR REPLACE INTO cache VALUES (?1, ?2)", params![key.0, value.0])
        }
        Write::Result { run, result } => result.insert(reader.database(), *run).map_err(trouble),
    }
}
