//! The sandboxes of a process, and how many sessions may run at once.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::confinement::Confinement;
use super::home::{Protection, UNPROTECTED};
use super::{Sandbox, Setup, Start, Watching, jobs_within_limit};
use crate::model::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Pace {
    /// Among as many other sessions as the pool allows.
    Crowded,
    /// With a processor to itself, as far as Gristmill's own sessions go.
    Quiet,
}

/// The start states of all running sessions take at most this many mebibytes, since sandboxes may be in memory.
const ROOM: usize = 2048;

/// From this many mebibytes on, writing a start state costs more than making a sandbox.
const LARGE_START: usize = 4;
const MOST_SPARES: usize = 16;

pub struct Pool {
    /// The best that the system has granted. All sessions get the same, or they could not be compared.
    protection: Mutex<Option<Protection>>,
    /// What the tester should hear of once, and has not yet.
    notices: Mutex<Vec<String>>,
    has_noticed_denial: AtomicBool,
    idle: Mutex<Vec<Sandbox>>,
    jobs: AtomicUsize,
    seats: Arc<Semaphore>,
    /// All the seats, while any quiet session runs.
    hush: tokio::sync::Mutex<Weak<OwnedSemaphorePermit>>,
    processors: Arc<Semaphore>,
    /// In mebibytes.
    room: Arc<Semaphore>,
}

/// A sandbox in use. Dropping it kills whatever runs there; [`Lease::give_back`] keeps it for the next session.
pub struct Lease<'a> {
    pool: &'a Pool,
    sandbox: Sandbox,
    _seats: (Arc<OwnedSemaphorePermit>, Option<OwnedSemaphorePermit>),
    _room: OwnedSemaphorePermit,
}

fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Pool {
    /// More sessions than processors, because real servers idle as they start and stop.
    pub fn default_jobs() -> usize {
        jobs_within_limit((processors() * 4).min(96))
    }

    pub fn new(wanted_jobs: usize) -> Self {
        let jobs = jobs_within_limit(wanted_jobs);
        let mut notices = Vec::new();
        if jobs < wanted_jobs {
            notices.push(format!("The limit on open files (`ulimit -Hn`) allows --jobs {jobs}, not {wanted_jobs}."));
        }
        Self {
            protection: Mutex::default(),
            notices: Mutex::new(notices),
            has_noticed_denial: AtomicBool::new(false),
            idle: Mutex::default(),
            jobs: AtomicUsize::new(jobs),
            seats: Arc::new(Semaphore::new(jobs)),
            hush: Default::default(),
            processors: Arc::new(Semaphore::new(processors().min(jobs))),
            room: Arc::new(Semaphore::new(ROOM)),
        }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.load(Ordering::Relaxed)
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    /// Whether the system has been found to offer no protection for the tester's home.
    pub fn is_home_unprotected(&self) -> bool {
        *self.protection.lock() == Some(Protection::Unavailable)
    }

    /// Waits for a turn for a session of `setup`. A sandbox that last held the start state `wanted` is the quickest to
    /// reset.
    pub async fn lease(
        &self,
        setup: &Setup,
        wanted: Option<&Start>,
        pace: Pace,
        watching: Watching,
    ) -> Result<Lease<'_>> {
        let take = async |from: &Arc<Semaphore>, count: usize| {
            Arc::clone(from).acquire_many_owned(count as u32).await.expect("the semaphore is never closed")
        };
        let room = take(&self.room, wanted.map_or(0, |start| (start.state.size() >> 20) as usize).min(ROOM)).await;
        let seats = match pace {
            Pace::Crowded => (Arc::new(take(&self.seats, 1).await), None),
            Pace::Quiet => {
                let mut hush = self.hush.lock().await;
                let all = match hush.upgrade() {
                    Some(all) => all,
                    None => Arc::new(take(&self.seats, self.jobs()).await),
                };
                *hush = Arc::downgrade(&all);
                drop(hush);
                (all, Some(take(&self.processors, 1).await))
            }
        };
        let kept = self.take_idle(setup, wanted);
        let mut sandbox = match kept.filter(|sandbox| sandbox.confinement.suits(setup)) {
            Some(sandbox) => sandbox,
            None => self.make_sandbox(setup).await?,
        };
        sandbox.set_watching(watching).await?;
        Ok(Lease { pool: self, sandbox, _seats: seats, _room: room })
    }

    /// The idle sandbox in which the fewest files have to be written, unless a new one is the better choice.
    fn take_idle(&self, setup: &Setup, wanted: Option<&Start>) -> Option<Sandbox> {
        let mut idle = self.idle.lock();
        let fitting = idle.iter().rposition(|sandbox| {
            sandbox.holds() == wanted.map(|start| start.id) && sandbox.confinement.is_made_for(setup)
        });
        // The start states of one version are much alike.
        let of_version =
            || idle.iter().position(|it| it.version() == setup.folder && it.confinement.is_made_for(setup));
        let size = wanted.map_or(0, |start| (start.state.size() >> 20) as usize);
        // Spares let two versions take turns on the seats without rewriting each other's files.
        let index = if size >= LARGE_START {
            let spares = (ROOM / 4 / size).clamp(1, self.jobs().min(MOST_SPARES));
            fitting.or_else(of_version).or((idle.len() > spares).then_some(0))
        } else {
            fitting.or((idle.len() > self.seats.available_permits().min(1)).then_some(0))
        };
        index.map(|index| idle.remove(index))
    }

    async fn make_sandbox(&self, setup: &Setup) -> Result<Sandbox> {
        let granted = *self.protection.lock();
        let choices = granted.as_ref().map_or(Protection::choices(&setup.sandbox), std::slice::from_ref);
        let mut refusal = String::new();
        for &protection in choices {
            match Sandbox::create(setup, protection).await? {
                Ok(sandbox) if sandbox.confinement.needs_protection() => {
                    let is_news = self.protection.lock().replace(protection).is_none();
                    if is_news && protection == Protection::Unavailable {
                        self.notices.lock().push(UNPROTECTED.to_owned());
                    }
                    return Ok(sandbox);
                }
                Ok(sandbox) => return Ok(sandbox),
                Err(why) => refusal = why,
            }
        }
        Err(Confinement::lost(refusal).into())
    }

    /// Runs fewer sessions at once from now on, because the load made one time out.
    pub async fn back_off(&self) {
        // Holding this keeps a quiet session from waiting for more seats than there are.
        let _hush = self.hush.lock().await;
        if self.jobs() > processors()
            && let Ok(seat) = self.seats.acquire().await
        {
            seat.forget();
            self.jobs.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

impl Lease<'_> {
    /// Nothing may still run in the sandbox.
    pub fn give_back(self) {
        if let Some(note) = self.sandbox.denial_note()
            && !self.pool.has_noticed_denial.swap(true, Ordering::Relaxed)
        {
            self.pool.notices.lock().push(format!("A session {note}."));
        }
        if self.sandbox.is_intact() {
            self.pool.idle.lock().push(self.sandbox);
        }
    }
}

impl Deref for Lease<'_> {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}
