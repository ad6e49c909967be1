//! Freeing old runs, and every blob that no kept run needs.
//!
//! The disk may be full, so the work is done in small transactions, each of which gives its room back before the next.
//! Runs go before their results and the cache before its blobs, so what is left after an interruption is whole.

use std::collections::HashSet;
use std::path::Path;

use rusqlite::{Connection, ErrorCode};

use super::reserve::{Reserve, is_disk_full};
use super::{RunRecord, Store, schema};
use crate::compare::Contents;
use crate::model::{Hash, Problem, Result};
use crate::workspace::refuse_link;

/// The most rows that one transaction deletes, or pages that it gives back.
const LARGEST_STEP: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Freed {
    pub runs: usize,
    pub builds: usize,
    pub bytes: u64,
}

impl Store {
    /// Keeps the latest `keep` runs of the store in `folder`. `free_builds` is given them while nothing else can use
    /// the workspace.
    pub fn collect_garbage(
        folder: &Path,
        keep: usize,
        free_builds: impl FnOnce(&[RunRecord]) -> Result<Freed>,
    ) -> Result<Freed> {
        refuse_link(folder)?;
        let was_full = is_disk_full(folder);
        if was_full {
            Reserve::new(folder).release();
        }
        let mut store = Self::open(folder)?;
        if !was_full {
            store.check_writable()?;
        }
        let lock = store.lock_file()?;
        if lock.try_lock().is_err() {
            return Err(Problem::new("a run is using this workspace").hint("try again when it has ended").into());
        }
        let mut kept = store.runs()?;
        let dropped = kept.split_off(keep.min(kept.len()));
        // Builds go first, since removing them takes no room and may make enough to write to the store.
        let builds = free_builds(&kept)?;
        if store.check_writable().is_err() {
            drop(store);
            store = Self::open(folder)?;
        }
        match store.check_writable().and_then(|()| store.delete(&dropped, &kept)) {
            Ok(bytes) => Ok(Freed { runs: dropped.len(), bytes: builds.bytes + bytes, ..builds }),
            Err(_) if is_disk_full(folder) => {
                let problem = Problem::new("the disk is too full even to delete from the store");
                Err(problem.hint("free 1 MiB in some other way, and try again; the kept runs are whole").into())
            }
            Err(trouble) => Err(trouble),
        }
    }

    /// Gives the number of bytes that it has freed.
    fn delete(&self, dropped: &[RunRecord], kept: &[RunRecord]) -> Result<u64> {
        self.reserve.release();
        let size_before = self.query(schema::size_of)?;
        let needed = self.blobs_needed_by(kept)?;
        let deleted = self.query(|database| {
            database.pragma_update(None, "temp_store", "MEMORY")?;
            checkpoint(database)?;
            for run in dropped {
                database.execute("DELETE FROM runs WHERE id = ?1", [run.id])?;
                checkpoint(database)?;
            }
            delete_all_but(database, &needed)?;
            database.pragma_update(None, "temp_store", "DEFAULT")?;
            shrink(database)
        });
        let size = self.query(schema::size_of)?;
        // Where there is still no room for it, the next run says so.
        let _ = self.reserve.grow_for(size);
        deleted.map(|()| size_before.saturating_sub(size))
    }

    /// The observations and manifests of `runs`, and all that those refer to. A damaged blob refers to nothing.
    pub fn blobs_needed_by(&self, runs: &[RunRecord]) -> Result<HashSet<Hash>> {
        let mut needed = HashSet::new();
        for run in runs {
            needed.extend(self.cached(&super::coverage::selection_key(run.id))?);
            for result in self.stored_results(run.id)? {
                for manifest in result.manifests() {
                    self.add_nodes(manifest, &mut needed);
                }
                for id in result.samples.old.into_iter().chain(result.samples.new) {
                    let Some(Ok(observation)) = needed.insert(id).then(|| self.observation(&id)) else { continue };
                    needed.extend(observation.blobs());
                    if let Some(Ok(start)) =
                        needed.insert(observation.start).then(|| self.start_state(&observation.start))
                    {
                        needed.extend(start.blobs());
                    }
                }
            }
        }
        Ok(needed)
    }
}

fn checkpoint(database: &Connection) -> rusqlite::Result<()> {
    database.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
}

fn delete_all_but(database: &Connection, needed: &HashSet<Hash>) -> rusqlite::Result<()> {
    let transaction = database.unchecked_transaction()?;
    transaction.execute_batch(
        "DROP TABLE IF EXISTS temp.needed; CREATE TEMP TABLE needed (hash BLOB PRIMARY KEY) WITHOUT ROWID",
    )?;
    for hash in needed {
        transaction.prepare_cached("INSERT INTO needed VALUES (?1)")?.execute([hash.0])?;
    }
    transaction.commit()?;
    delete_rows(database, "results", "rowid", "run NOT IN (SELECT id FROM runs)")?;
    // The cache goes first: a blob that stays only as the base of a delta may have lost what it refers to.
    delete_rows(database, "cache", "key", "value NOT IN needed")?;
    let is_unneeded = "hash NOT IN (
        WITH RECURSIVE kept (hash) AS (
            SELECT hash FROM needed UNION SELECT base FROM blobs JOIN kept USING (hash) WHERE base IS NOT NULL
        )
        SELECT hash FROM kept
    )";
    delete_rows(database, "blobs", "rowid", is_unneeded)?;
    database.execute_batch("DROP TABLE needed")
}

/// Deletes the rows of `table` that meet `condition`, a few at a time.
fn delete_rows(database: &Connection, table: &str, key: &str, condition: &str) -> rusqlite::Result<()> {
    let mut select = database.prepare(&format!("SELECT {key} FROM {table} WHERE {condition} ORDER BY {key}"))?;
    let keys: Vec<rusqlite::types::Value> = select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut delete = database.prepare(&format!("DELETE FROM {table} WHERE {key} = ?1"))?;
    in_steps(database, keys.len(), |step| {
        for key in &keys[step] {
            delete.execute([key])?;
        }
        Ok(())
    })
}

/// Gives the room of what was deleted back to the disk.
fn shrink(database: &Connection) -> rusqlite::Result<()> {
    const INCREMENTAL: u8 = 2;
    if database.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u8>(0))? == INCREMENTAL {
        let free_pages: u32 = database.pragma_query_value(None, "freelist_count", |row| row.get(0))?;
        return in_steps(database, free_pages as usize, |step| {
            // It frees a page for each row that is read.
            database.pragma(None, "incremental_vacuum", step.len() as u32, |_| Ok(()))
        });
    }
    // The store of release 0.1.0 has to be copied once. Until there is room for that, new runs use its free pages.
    match database.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM") {
        Err(error) if !is_out_of_room(&error) => Err(error),
        _ => checkpoint(database),
    }
}

/// Calls `work` on consecutive ranges of `0..count`, each in a transaction, and on shorter ones if room runs out.
fn in_steps(
    database: &Connection,
    count: usize,
    mut work: impl FnMut(std::ops::Range<usize>) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let mut done = 0;
    let mut length = LARGEST_STEP;
    while done < count {
        let end = count.min(done + length);
        let transaction = database.unchecked_transaction()?;
        let committed = work(done..end).and_then(|()| transaction.commit());
        match committed {
            Ok(()) => {
                done = end;
                length = LARGEST_STEP.min(2 * length);
            }
            Err(error) if is_out_of_room(&error) && end - done > 1 => length = (end - done).div_ceil(4),
            Err(error) => return Err(error),
        }
        checkpoint(database)?;
    }
    Ok(())
}

fn is_out_of_room(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}
