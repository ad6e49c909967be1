//! One job on a worker, from taking it to the ack, which comes only once the controller has the result.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_nats::jetstream::{AckKind, Message};
use tokio::sync::SemaphorePermit;
use tokio::time::sleep;

use super::lease::Lease;
use super::shift::{PAUSE, Shift, resign};
use crate::model::{Hash, Problem, Result, Step, Trouble, User};
use crate::run::remote::messages::{Answer, Ask, BEAT, Harvest, Job, Script, Turn, decode, encode};
use crate::run::remote::objects::Parcel;
use crate::session::{Live, Pace, Pool, SessionPlan, Setup, Start, Watched, observe_with_lookups, watched};

/// Beside a session shorter than this, the wait for the next job would show.
const BRISK: Duration = Duration::from_millis(50);
const SEND_TRIES: usize = 20;

/// Why a job has no harvest.
enum Setback {
    Failed(Trouble),
    /// The controller does not want it from this turn.
    Refused(Answer),
    /// This machine can run none of the controller's jobs.
    Unfit(Trouble),
}

impl From<Trouble> for Setback {
    fn from(trouble: Trouble) -> Self {
        Self::Failed(trouble)
    }
}

impl From<Answer> for Setback {
    fn from(answer: Answer) -> Self {
        Self::Refused(answer)
    }
}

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
                () = self.end.cancelled() => Some(AckKind::Nak(None)),
                verdict = Box::pin(self.handle(&message, &mut place)) => verdict,
                never = progress => never,
            };
            drop(place);
            if let Some(verdict) = verdict {
                // If this is lost, the job comes again, and the controller says that it needs no more work.
                let _ = message.ack_with(verdict).await;
            }
        });
    }

    /// `None` if the job is left to whoever has it now, or takes it next.
    async fn handle(self: &Arc<Self>, message: &Message, place: &mut Place) -> Option<AckKind> {
        let job: Job = match decode(&message.payload) {
            Ok(job) => job,
            Err(trouble) => return self.give_up(&trouble.to_string()).await,
        };
        let settled = match self.settle(job.bundle).await {
            Ok(Ok(settled)) => Ok(settled),
            Ok(Err(unfit)) => return self.give_up(&unfit.to_string()).await,
            Err(trouble) => Err(trouble),
        };
        let turn = Turn { job: job.id, ticket: fastrand::u64(..) };
        let is_suspect = message.info().is_ok_and(|info| info.delivered > 1);
        let harvested = async {
            let (settled, start, script) = (settled?, self.start(job.start).await?, self.script(&job).await?);
            let passwords = self.passwords(&job).await?;
            let setup = settled.with_secrets(script.secrets(&passwords));
            let (user, steps) =
                script.into_steps(&passwords).ok_or_else(|| Trouble::from(Problem::new("a job lacks a user")))?;
            let (_seats, lease) = self.seats(&job, turn, is_suspect).await?;
            let live = job.is_watched.then(Live::default);
            place.running = Some(job.id);
            self.worker.running.lock().insert(job.id);
            self.lives.lock().extend(live.clone().map(|live| (job.id, live)));
            let session = self.session((turn, lease.clone()), (&setup, &start), (&user, &steps), live.as_ref());
            match &lease {
                Some(lease) => self.under_lease(turn, lease, session).await?,
                None => session.await,
            }
        };
        let harvested = harvested.await;
        place.vacate();
        let answer = match harvested {
            Ok(harvest) => self.hand_in(turn, Ok(harvest)).await,
            Err(Setback::Failed(trouble)) => self.hand_in(turn, Err(trouble)).await,
            Err(Setback::Refused(answer)) => answer,
            Err(Setback::Unfit(trouble)) => return self.give_up(&trouble.to_string()).await,
        };
        (answer != Answer::Taken).then_some(AckKind::Ack)
    }

    /// Dropping it kills the subject. The harvest has no blobs yet.
    async fn session(
        &self,
        (turn, lease): (Turn, Option<Lease>),
        (setup, start): (&Setup, &Start),
        steps: (&User, &[Step]),
        live: Option<&Live>,
    ) -> Result<Harvest, Setback> {
        let pool = self.pool.get_or_init(|| Pool::new(self.worker.settings.jobs));
        let plan = SessionPlan { setup, start, store: &self.store, user: steps.0, steps: steps.1, live };
        let lease = &lease;
        let once = |watching| async move {
            let mut sandbox = pool.lease(setup, Some(start), Pace::Crowded, watching).await.map_err(Setback::Unfit)?;
            sandbox.may_go_on = lease.clone().map(|lease| Box::new(move || lease.holds()) as _);
            let Watched { value: observation, lookups } = observe_with_lookups(&mut sandbox, plan).await?;
            let counters = setup.instruments.as_ref().map(|_| sandbox.counters().0).unwrap_or_default();
            sandbox.give_back();
            Ok::<_, Setback>(Watched { value: (observation, counters), lookups })
        };
        loop {
            let begun = Instant::now();
            let Watched { value: (observation, counters), lookups } =
                watched(once, |(observation, _)| observation.ending.is_timeout()).await?;
            // A timeout that passed while the worker was frozen says nothing about the subject.
            if !(observation.ending.is_timeout() && self.worker.was_frozen_since(begun)) {
                self.sessions.fetch_add(1, Ordering::Relaxed);
                self.is_brisk.store(observation.elapsed < BRISK, Ordering::Relaxed);
                return Ok(Harvest { observation, blobs: Vec::new(), counters, inputs: self.files.inputs(lookups) });
            }
            if let refusal @ (Answer::No | Answer::Taken) = self.ask(&Ask::GoOn(turn)).await {
                return Err(refusal.into());
            }
        }
    }

    async fn give_up(&self, reason: &str) -> Option<AckKind> {
        resign(&self.worker, &self.space, &self.end, reason).await;
        Some(AckKind::Nak(None))
    }

    async fn script(&self, job: &Job) -> Result<Script> {
        match job.script.clone().into_inline()? {
            Some(bytes) => decode(&bytes),
            None => decode(&self.fetch(job.script.hash).await?),
        }
    }

    /// Waits for seats, and for the controller's leave where that is needed. A job whose worker was lost runs alone,
    /// so that if it kills this worker too, no other job takes the blame.
    async fn seats(
        &self,
        job: &Job,
        turn: Turn,
        is_suspect: bool,
    ) -> Result<(SemaphorePermit<'_>, Option<Lease>), Answer> {
        let count = if is_suspect || job.pace == Pace::Quiet { self.worker.settings.jobs } else { 1 };
        loop {
            let seats = self.worker.seats.acquire_many(count as u32).await.expect("the semaphore is never closed");
            let lease = job.has_conflicts.then(Lease::from_now);
            if !is_suspect && !job.is_repeat && lease.is_none() {
                return Ok((seats, None));
            }
            match self.ask(&Ask::Begin { turn, is_suspect }).await {
                Answer::Yes => return Ok((seats, lease)),
                refusal @ (Answer::No | Answer::Taken) => return Err(refusal),
                Answer::Later | Answer::Failed(_) => drop(seats),
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns when the controller has the result, or wants none from this turn.
    async fn hand_in(&self, turn: Turn, harvested: Result<Harvest>) -> Answer {
        let (mut packed, mut failures) = (harvested.and_then(|harvest| self.pack(harvest)), 0);
        loop {
            let harvest = match &packed {
                Err(trouble) => Err(trouble.to_string()),
                Ok((parcel, None, _)) => Ok(parcel.clone()),
                Ok((parcel, Some(bytes), _)) => match self.space.put_object(&parcel.hash, bytes.clone()).await {
                    Ok(()) => Ok(parcel.clone()),
                    Err(trouble) => {
                        failures += 1;
                        packed = if failures < SEND_TRIES { packed } else { Err(trouble) };
                        sleep(BEAT).await;
                        continue;
                    }
                },
            };
            match self.ask(&Ask::HandIn { turn, worker: self.worker.id, harvest }).await {
                Answer::Yes => {
                    self.delivered.lock().extend(packed.into_iter().flat_map(|(.., blobs)| blobs));
                    return Answer::Yes;
                }
                refusal @ (Answer::No | Answer::Taken) => return refusal,
                Answer::Later | Answer::Failed(_) => sleep(PAUSE).await,
            }
        }
    }

    /// The parcel, its bytes if they do not fit in it, and the blobs that it holds.
    fn pack(&self, harvest: Harvest) -> Result<(Parcel, Option<Vec<u8>>, HashSet<Hash>)> {
        let new: HashSet<_> =
            harvest.observation.blobs().filter(|hash| !self.delivered.lock().contains(hash)).collect();
        let blobs = new.iter().map(|hash| Ok(Arc::unwrap_or_clone(self.store.read_blob(hash)?).into()));
        let (parcel, rest) =
            Parcel::of(encode(&Harvest { blobs: blobs.collect::<Result<_>>()?, ..harvest }), self.space.piece_size());
        Ok((parcel, rest, new))
    }
}
