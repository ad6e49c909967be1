//! The pools of evidence that an engine's tests share, and whose turn it is to confirm a change that many show.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::compare::{Advice, Doubt, EvidencePool, Phase, Showing};
use crate::model::{Fingerprint, Hash, Pair};
use crate::subject::Subject;

/// One for each pair of versions.
#[derive(Default)]
pub(in crate::run) struct Pools(Mutex<HashMap<[Hash; 2], Arc<SharedPool>>>);

impl Pools {
    pub(super) fn of(&self, subjects: Pair<&Subject>) -> Arc<SharedPool> {
        Arc::clone(self.0.lock().entry([subjects.old.key, subjects.new.key]).or_default())
    }
}

#[derive(Default)]
pub(super) struct SharedPool {
    evidence: Mutex<EvidencePool>,
    /// The changes that some test is confirming now.
    taken: Mutex<HashSet<Fingerprint>>,
    released: Notify,
}

/// The changes that one test confirms for all. They are free again when it is dropped.
pub(super) struct Turn {
    pool: Arc<SharedPool>,
    changes: Vec<Fingerprint>,
}

impl SharedPool {
    pub fn note(&self, showing: Showing) {
        self.evidence.lock().note(showing);
    }

    pub fn advice(&self, test: &str, doubt: &Doubt, phase: Phase) -> Advice {
        self.evidence.lock().advice(test, doubt, phase)
    }

    /// Waits for as long as other tests are confirming all that this one would have to.
    pub async fn turn(self: &Arc<Self>, doubt: &Doubt) -> Turn {
        loop {
            let released = self.released.notified();
            if let Some(changes) = self.take(doubt) {
                return Turn { pool: Arc::clone(self), changes };
            }
            released.await;
        }
    }

    fn take(&self, doubt: &Doubt) -> Option<Vec<Fingerprint>> {
        let evidence = self.evidence.lock();
        let mut taken = self.taken.lock();
        let open: Vec<_> = doubt.steady_changes.iter().filter(|it| !evidence.vouches(it, Phase::Open)).collect();
        if !open.is_empty() && open.iter().all(|change| evidence.could_vouch(change) && taken.contains(&change.key)) {
            return None;
        }
        Some(open.into_iter().map(|change| change.key).filter(|key| taken.insert(*key)).collect())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if !self.changes.is_empty() {
            self.pool.taken.lock().retain(|change| !self.changes.contains(change));
            self.pool.released.notify_waiters();
        }
    }
}
