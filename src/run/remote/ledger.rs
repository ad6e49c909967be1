//! The controller's record of the jobs that have no result yet, and of who may run each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::oneshot;

use super::messages::{Answer, BEAT, Job, LEASE, Turn};
use super::roster::Roster;
use crate::model::{Hash, Problem, Result, Trouble};
use crate::session::Live;

/// How often a job is given to another worker, alone there, after its worker was lost.
const RETRIES: usize = 2;

/// Where the controller finds what a worker may ask for.
#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Bytes(Arc<Vec<u8>>),
    Stored,
}

/// What a worker handed in.
pub struct Delivery {
    pub worker: u64,
    /// Encoded.
    pub harvest: Vec<u8>,
    /// To be sent once its blobs are in the store.
    pub receipt: oneshot::Sender<()>,
}

pub struct Pending {
    pub job: Job,
    pub live: Option<Live>,
    retries: usize,
    /// Until then, a worker may be running it without having said so.
    unsure_until: Instant,
    /// The turn that has its lease, if it has conflicts.
    holder: Option<Turn>,
    result: oneshot::Sender<Result<Delivery>>,
}

#[derive(Default)]
pub struct Ledger {
    /// By id, which grows, so that jobs are queued again in their order.
    pub pending: BTreeMap<u64, Pending>,
    pub unqueued: Vec<u64>,
    pub sources: HashMap<Hash, Source>,
    pub roster: Roster,
    /// The scripts of the tests that keep killing workers.
    deadly: HashSet<Hash>,
}

fn deadly() -> Trouble {
    Problem::new(format!("{} workers in a row were lost while they ran this test", RETRIES + 1)).into()
}

impl Pending {
    fn is_anothers(&self, turn: Turn) -> bool {
        self.holder.is_some_and(|holder| holder != turn)
    }

    fn lease(&mut self, turn: Turn, now: Instant) {
        if self.job.has_conflicts {
            (self.holder, self.unsure_until) = (Some(turn), now + LEASE + BEAT);
        }
    }
}

impl Ledger {
    pub fn add(&mut self, job: Job, live: Option<Live>) -> Result<oneshot::Receiver<Result<Delivery>>> {
        if self.deadly.contains(&job.script.hash) {
            return Err(deadly());
        }
        let (result, delivery) = oneshot::channel();
        self.unqueued.push(job.id);
        self.pending
            .insert(job.id, Pending { job, live, retries: 0, unsure_until: Instant::now(), holder: None, result });
        Ok(delivery)
    }

    /// For when the server has lost the queue. Workers that still run a job get time to say so.
    pub fn requeue(&mut self, now: Instant) {
        self.unqueued = self.pending.keys().copied().collect();
        self.pending.values_mut().for_each(|pending| pending.unsure_until = pending.unsure_until.max(now + 2 * BEAT));
    }

    /// The job, if its result is still awaited.
    fn wanted(&mut self, job: u64) -> Option<&mut Pending> {
        if self.pending.get(&job)?.result.is_closed() {
            self.pending.remove(&job);
        }
        self.pending.get_mut(&job)
    }

    pub fn permit(&mut self, turn: Turn, is_suspect: bool, now: Instant) -> Answer {
        let is_running = self.roster.is_running(turn.job);
        let Some(pending) = self.wanted(turn.job) else { return Answer::No };
        if is_running || now < pending.unsure_until {
            return Answer::Later;
        }
        pending.unsure_until = now + 2 * BEAT;
        pending.lease(turn, now);
        pending.retries += usize::from(is_suspect);
        if pending.retries <= RETRIES {
            return Answer::Yes;
        }
        if let Some(pending) = self.pending.remove(&turn.job) {
            self.deadly.insert(pending.job.script.hash);
            drop(pending.result.send(Err(deadly())));
        }
        Answer::No
    }

    pub fn renew(&mut self, turn: Turn, now: Instant) -> Answer {
        match self.wanted(turn.job) {
            None => Answer::No,
            Some(pending) if pending.is_anothers(turn) => Answer::Taken,
            Some(pending) => {
                pending.lease(turn, now);
                Answer::Yes
            }
        }
    }

    /// Taking the job out of the ledger is what makes a second result count for nothing.
    pub fn deliver(&mut self, turn: Turn, worker: u64, delivery: Result<Delivery>) -> Answer {
        // A result lets conflicting tests start, so it must come from the one session that may still be running.
        if self.pending.get(&turn.job).is_some_and(|pending| pending.is_anothers(turn)) {
            return Answer::Taken;
        }
        let Some(pending) = self.pending.remove(&turn.job) else { return Answer::No };
        self.roster.credit(worker);
        if pending.result.send(delivery).is_ok() { Answer::Yes } else { Answer::No }
    }
}

#[cfg(test)]
mod tests {
    use super::super::objects::Parcel;
    use super::*;
    use crate::session::Pace;

    #[test]
    fn a_lease_passes_on_only_once_it_has_run_out_and_then_its_old_holder_is_refused() {
        let (script, _) = Parcel::of(Vec::new(), 0);
        let hash = Hash::of(b"");
        let (passwords, pace, [is_watched, is_repeat]) = (Vec::new(), Pace::Crowded, [false; 2]);
        let job = Job {
            id: 1,
            bundle: hash,
            start: hash,
            script,
            passwords,
            pace,
            is_watched,
            has_conflicts: true,
            is_repeat,
        };
        let mut ledger = Ledger::default();
        let _awaited = ledger.add(job, None).unwrap();
        let ([first, second], start) = ([1, 2].map(|ticket| Turn { job: 1, ticket }), Instant::now());
        assert_eq!(ledger.permit(first, false, start), Answer::Yes);
        assert_eq!(ledger.renew(first, start + BEAT), Answer::Yes);
        ledger.requeue(start + BEAT);
        assert_eq!(ledger.permit(second, true, start + BEAT + LEASE), Answer::Later);

        let later = start + 2 * BEAT + LEASE;
        assert_eq!([ledger.permit(second, true, later), ledger.renew(first, later)], [Answer::Yes, Answer::Taken]);
        let answers = [first, second, second].map(|turn| ledger.deliver(turn, 0, Err(deadly())));
        assert_eq!(answers, [Answer::Taken, Answer::Yes, Answer::No]);
    }
}
