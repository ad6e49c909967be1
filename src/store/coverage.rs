//! Coverage on record, the selections of runs, and other values that are kept under a key.
//!
//! `gc` frees all but the selections of the runs that it keeps. The rest is collected again when it is needed.

use std::collections::HashMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::encoding::{decode, encode};
use super::{RunId, Store};
use crate::coverage::Decisions;
use crate::model::{Coverage, Hash, Manifest, Result};

/// One test on one instrumented build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestCoverage {
    pub coverage: Coverage,
    pub elapsed: Duration,
    /// Of the session. Without one it is of no use to a later run.
    #[serde(default)]
    pub manifest: Option<Manifest>,
}

pub(super) fn selection_key(run: RunId) -> Hash {
    Hash::of_value(&("selection", run))
}

impl Store {
    pub fn put_keyed(&self, key: Hash, value: &impl Serialize) -> Result<()> {
        self.remember(key, self.put_bytes(encode(value))?)
    }

    /// What was put under `key` and has been flushed. A damaged value counts as missing.
    pub fn keyed<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        decode(&self.read_blob(&self.cached(key).ok()??).ok()?).ok()
    }

    pub fn put_decisions(&self, run: RunId, selection: &Decisions) -> Result<()> {
        self.put_keyed(selection_key(run), selection)
    }

    /// Why each test of a run was run or skipped, if the run selected.
    pub fn decisions(&self, run: RunId) -> Option<Decisions> {
        self.record(&self.cached(&selection_key(run)).ok()??).ok()
    }

    /// For each test that differed in one of the last 20 runs, a weight that halves with each run since.
    pub fn recent_differences(&self) -> Result<HashMap<String, f64>> {
        let query = "SELECT name, sum(1.0 / (1 << (latest - run))) FROM results, (SELECT max(id) AS latest FROM runs)
                     WHERE run > latest - 20 AND outcome = 'differs' GROUP BY name";
        self.query(|database| database.prepare(query)?.query_map([], |row| row.try_into())?.collect())
    }
}
