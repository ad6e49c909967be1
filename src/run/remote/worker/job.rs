//! One job on a worker, from taking it to the ack, which comes only once the controller has the result.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_nats::jetstream::{AckKind, Message};
use tokio::sync::SemaphorePermit;
use tokio::time::sleep;

use super::shift::{PAUSE, Shift, resign};
use crate::model::{Hash, Observation, Problem, Result};
use crate::run::remote::messages::{Answer, Ask, BEAT, Harvest, Job, Script, decode, encode};
use crate::run::remote::objects::Parcel;
use crate::session::{Live, Pace, Pool, observe};

/// Beside a session shorter than this, the wait for the next job would show.
const BRISK: Duration = Duration::from_millis(50);
const SEND_TRIES: usize = 20;

/// A job's place on the worker, which is given up however the job ends.
struct Place {
    shift: Arc<Shift>,
    is_held: bool,
    running: Option<u64>,
}

impl Place {
    /// Makes room for the next job while this one's result is on its way.
    fn vacate(&mut self) {
        if std::mem::take(&mut self.is_held) {
            self.shift.worker.held.send_modify(|held| *held -= 1);
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.vacate();
        if let Some(job) = self.running {
            self.shift.worker.running.lock().remove(&job);
            self.shift.lives.lock().remove(&job);
        }
    }
}

impl Shift {
    pub fn take(self: Arc<Self>, message: Message) {
        self.worker.held.send_modify(|held| *held += 1);
        let mut place = Place { shift: Arc::clone(&self), is_held: true, running: None };
        self.worker.tasks.clone().spawn(async move {
            let progress = async {
                loop {
                    sleep(BEAT).await;
                    let _ = message.ack_with(AckKind::Progress).await;
                }
            };
            let verdict = tokio::select! {
                biased;
                () = self.end.cancelled() => AckKind::Nak(None),
                verdict = Box::pin(self.handle(&message, &mut place)) => verdict,
                never = progress => never,
            };
            drop(place);
            // If this is lost, the job comes again, and the controller says that it needs no more work.
            let _ = message.ack_with(verdict).await;
        });
    }

    async fn handle(self: &Arc<Self>, message: &Message, place: &mut Place) -> AckKind {
        let job: Job = match decode(&message.payload) {
            Ok(job) => job,
            Err(trouble) => return self.give_up(&trouble.to_string()).await,
        };
        let setup = match self.setup(job.bundle).await {
            Ok(Ok(setup)) => Ok(setup),
            Ok(Err(unfit)) => return self.give_up(&unfit.to_string()).await,
            Err(trouble) => Err(trouble),
        };
        let is_suspect = message.info().is_ok_and(|info| info.delivered > 1);
        let observed = async {
            let (setup, start, script) = (setup?, self.start(job.start).await?, self.script(&job).await?);
            let (user, steps) = script.into_steps(&job.passwords).ok_or_else(|| Problem::new("a job lacks a user"))?;
            let Some(_seats) = self.seats(&job, is_suspect).await else { return Ok(None) };
            let live = job.is_watched.then(Live::default);
            place.running = Some(job.id);
            self.worker.running.lock().insert(job.id);
            self.lives.lock().extend(live.clone().map(|live| (job.id, live)));
            let pool = self.pool.get_or_init(|| Pool::new(setup.sandbox.clone(), self.worker.settings.jobs));
            let mut sandbox = match pool.lease(Some(start.id), Pace::Crowded).await {
                Ok(sandbox) => sandbox,
                Err(trouble) => {
                    self.give_up(&trouble.to_string()).await;
                    // The shift has ended, which hands the job back.
                    std::future::pending().await
                }
            };
            loop {
                let begun = Instant::now();
                let left = observe(&mut sandbox, (&setup, &start, &self.store), (&user, &steps), live.as_ref()).await?;
                // A timeout that passed while the worker was frozen says nothing about the subject.
                if !(left.ending.is_timeout() && self.worker.was_frozen_since(begun)) {
                    sandbox.give_back();
                    self.is_brisk.store(left.elapsed < BRISK, Ordering::Relaxed);
                    return Result::<_>::Ok(Some(left));
                }
                if self.ask(&Ask::Begin { job: job.id, is_suspect: false }, false).await == Answer::No {
                    return Ok(None);
                }
            }
        };
        let observed = observed.await;
        place.vacate();
        if let Some(observed) = observed.transpose() {
            self.hand_in(job.id, observed).await;
        }
        AckKind::Ack
    }

    async fn give_up(&self, reason: &str) -> AckKind {
        resign(&self.worker, &self.space, &self.end, reason).await;
        AckKind::Nak(None)
    }

    async fn script(&self, job: &Job) -> Result<Script> {
        match job.script.clone().into_inline()? {
            Some(bytes) => decode(&bytes),
            None => decode(&self.fetch(job.script.hash).await?),
        }
    }

    /// Waits for the job's turn. `None` if it needs no more work. A job whose worker was lost runs alone, so that if
    /// it kills this worker too, no other job takes the blame.
    async fn seats(&self, job: &Job, is_suspect: bool) -> Option<SemaphorePermit<'_>> {
        let count = if is_suspect || job.pace == Pace::Quiet { self.worker.settings.jobs } else { 1 };
        loop {
            let seats = self.worker.seats.acquire_many(count as u32).await.expect("the semaphore is never closed");
            if !is_suspect && !job.is_repeat {
                return Some(seats);
            }
            match self.ask(&Ask::Begin { job: job.id, is_suspect }, false).await {
                Answer::Yes => return Some(seats),
                Answer::No => return None,
                Answer::Later | Answer::Failed(_) => drop(seats),
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns when the controller has the result, or needs none.
    async fn hand_in(&self, job: u64, observed: Result<Observation>) {
        let (mut packed, mut failures) = (observed.and_then(|observation| self.pack(observation)), 0);
        loop {
            let (harvest, is_long) = match &packed {
                Err(trouble) => (Err(trouble.to_string()), false),
                Ok((parcel, None, _)) => (Ok(parcel.clone()), false),
                Ok((parcel, Some(bytes), _)) => match self.space.put_object(&parcel.hash, bytes.clone()).await {
                    Ok(()) => (Ok(parcel.clone()), true),
                    Err(trouble) => {
                        failures += 1;
                        packed = if failures < SEND_TRIES { packed } else { Err(trouble) };
                        sleep(BEAT).await;
                        continue;
                    }
                },
            };
            match self.ask(&Ask::HandIn { job, worker: self.worker.id, harvest }, is_long).await {
                Answer::Yes => return self.delivered.lock().extend(packed.into_iter().flat_map(|(.., blobs)| blobs)),
                Answer::No => return,
                Answer::Later | Answer::Failed(_) => sleep(PAUSE).await,
            }
        }
    }

    /// The parcel, its bytes if they do not fit in it, and the blobs that it holds.
    fn pack(&self, observation: Observation) -> Result<(Parcel, Option<Vec<u8>>, HashSet<Hash>)> {
        let new: HashSet<_> = observation.blobs().filter(|hash| !self.delivered.lock().contains(hash)).collect();
        let blobs = new.iter().map(|hash| Ok(Arc::unwrap_or_clone(self.store.read_blob(hash)?).into()));
        let (parcel, rest) = Parcel::of(encode(&Harvest { observation, blobs: blobs.collect::<Result<_>>()? }));
        Ok((parcel, rest, new))
    }
}
