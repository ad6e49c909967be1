//! Freeing old runs, and every blob that no kept run needs.

use std::collections::HashSet;

use rusqlite::Connection;

use super::{DATABASE_FILE, RunRecord, Store};
use crate::compare::Contents;
use crate::model::{Hash, Problem, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Freed {
    pub runs: usize,
    pub builds: usize,
    pub bytes: u64,
}

impl Store {
    /// Keeps the latest `keep` runs. `free_builds` is given them while nothing else can use the workspace.
    pub fn collect_garbage(
        &self,
        keep: usize,
        free_builds: impl FnOnce(&[RunRecord]) -> Result<Freed>,
    ) -> Result<Freed> {
        let lock = self.lock_file()?;
        if lock.try_lock().is_err() {
            return Err(Problem::new("a run is using this workspace").hint("try again when it has ended").into());
        }
        self.flush()?;
        let size = || self.folder.join(DATABASE_FILE).metadata().map_or(0, |metadata| metadata.len());
        self.query(checkpoint)?;
        let size_before = size();
        let mut kept = self.runs()?;
        let dropped = kept.split_off(keep.min(kept.len()));
        let needed = self.blobs_needed_by(&kept)?;
        self.query(|database| {
            let transaction = database.unchecked_transaction()?;
            for run in &dropped {
                transaction.execute("DELETE FROM results WHERE run = ?1", [run.id])?;
                transaction.execute("DELETE FROM runs WHERE id = ?1", [run.id])?;
            }
            delete_blobs_except(&transaction, &needed)?;
            transaction.commit()?;
            database.execute_batch("VACUUM")?;
            checkpoint(database)
        })?;
        self.writer.forget();
        let builds = free_builds(&kept)?;
        Ok(Freed { runs: dropped.len(), bytes: builds.bytes + size_before.saturating_sub(size()), ..builds })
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

fn delete_blobs_except(database: &Connection, needed: &HashSet<Hash>) -> rusqlite::Result<()> {
    database.execute_batch("CREATE TEMP TABLE needed (hash BLOB PRIMARY KEY) WITHOUT ROWID")?;
    let mut insert = database.prepare("INSERT INTO needed VALUES (?1)")?;
    needed.iter().try_for_each(|hash| insert.execute([hash.0]).map(drop))?;
    // The cache goes first: a blob that stays only as the base of a delta may have lost what it refers to.
    database.execute_batch(
        "DELETE FROM cache WHERE value NOT IN needed;
         WITH RECURSIVE kept (hash) AS (
             SELECT hash FROM needed UNION SELECT base FROM blobs JOIN kept USING (hash) WHERE base IS NOT NULL
         )
         DELETE FROM blobs WHERE hash NOT IN kept;
         DROP TABLE needed;",
    )
}
