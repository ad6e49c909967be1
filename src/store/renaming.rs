//! Giving tests other names in the stored runs.

use std::collections::{BTreeMap, HashSet};

use super::Store;
use crate::model::{Context, Result, labelled, unlabelled};

impl Store {
    /// `new_names` are by old name. A run that has another test of the new name, since deleted, keeps the old one.
    pub fn rename_tests(&self, new_names: &BTreeMap<String, String>) -> Result<()> {
        self.flush()?;
        for run in self.runs()? {
            let before = self.planned_tests(run.id)?;
            let taken: HashSet<_> = before.iter().collect();
            let renamed = |old: &String| {
                let (test, id) = unlabelled(old);
                let new = new_names.get(test).map(|new| id.map_or_else(|| new.clone(), |id| labelled(new, id)));
                new.filter(|new| !taken.contains(new)).unwrap_or_else(|| old.clone())
            };
            let after: Vec<_> = before.iter().map(renamed).collect();
            if after == before {
                continue;
            }
            let tests = serde_json::to_string(&after).context("cannot encode a plan")?;
            let pairs = run.plan.pairs().count().max(1) as i64;
            self.query(|database| {
                let transaction = database.unchecked_transaction()?;
                transaction.execute("UPDATE runs SET tests = ?2 WHERE id = ?1", (run.id, &tests))?;
                let statement = "UPDATE results SET name = ?4 WHERE run = ?1 AND pair = ?2 AND name = ?3";
                for (old, new) in before.iter().zip(&after).filter(|(old, new)| old != new) {
                    for pair in 0..pairs {
                        transaction.prepare_cached(statement)?.execute((run.id, pair, old, new))?;
                    }
                }
                transaction.commit()
            })?;
        }
        Ok(())
    }
}
