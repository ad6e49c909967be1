//! The sandboxes of a process, and how many sessions may run at once.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Sandbox, Start, Watching};
use crate::model::Result;
use crate::workspace::config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Pace {
    /// Among as many other sessions as the pool allows.
    Crowded,
    /// With a processor to itself, as far as Gristmill's own sessions go.
    Quiet,
}

/// The start states of all running sessions take at most this many mebibytes, since sandboxes may be in memory.
const ROOM: usize = 2048;

pub struct Pool {
    settings: config::Sandbox,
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
        (processors() * 4).min(96)
    }

    pub fn new(settings: config::Sandbox, jobs: usize) -> Self {
        Self {
            settings,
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

    /// Waits for a turn. A sandbox that last held the start state `wanted` is the quickest to reset.
    pub async fn lease(&self, wanted: Option<&Start>, pace: Pace, watching: Watching) -> Result<Lease<'_>> {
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
        let kept = {
            let mut idle = self.idle.lock();
            let fitting = idle.iter().rposition(|sandbox| sandbox.holds() == wanted.map(|start| start.id));
            // One spare lets two versions take turns on one seat without rewriting each other's files.
            let any = (idle.len() > self.seats.available_permits().min(1)).then_some(0);
            fitting.or(any).map(|index| idle.remove(index))
        };
        let mut sandbox = kept.map_or_else(|| Sandbox::create(&self.settings), Ok)?;
        sandbox.set_watching(watching).await?;
        Ok(Lease { pool: self, sandbox, _seats: seats, _room: room })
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
