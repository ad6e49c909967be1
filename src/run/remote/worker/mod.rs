//! A worker: it serves every controller that calls, with one set of seats and one cache.

mod cache;
mod job;
mod lease;
mod shift;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use async_nats::Client;
use async_nats::connection::State as Connection;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::cache::Cache;
use self::shift::Shift;
use super::Server;
use super::messages::{BEAT, CALLS, Call, Kind, PRESENCES, Presence, json};
use super::space::Space;
use crate::model::{Context, Result, text};

/// A controller that misses this many calls has crashed, and its workers clear its space.
const MISSED_CALLS: usize = 10;

pub struct WorkerSettings {
    pub server: Server,
    pub name: String,
    /// How many sessions run at once.
    pub jobs: usize,
    pub cache: PathBuf,
}

pub struct Worker {
    id: u64,
    settings: WorkerSettings,
    client: Client,
    cache: Cache,
    seats: Semaphore,
    /// How many jobs it has taken from any queue, and not yet run.
    held: watch::Sender<usize>,
    running: Mutex<HashSet<u64>>,
    /// The last beat, and the last one that came so late that the process must have been frozen.
    pulse: Mutex<(Instant, Option<Instant>)>,
    tasks: TaskTracker,
    tell: fn(&str),
}

/// A controller that has called, or whose space is on the server.
#[derive(Default)]
struct Caller {
    has_called: bool,
    missed: usize,
    end: CancellationToken,
}

impl Worker {
    /// `tell` is given a line for the log whenever a run comes or goes.
    pub async fn connect(settings: WorkerSettings, tell: fn(&str)) -> Result<Arc<Self>> {
        let client = settings.server.connect().await?;
        let (cache, seats) = (Cache::open(&settings.cache)?, Semaphore::new(settings.jobs));
        let ((held, running, tasks), pulse) = (Default::default(), Mutex::new((Instant::now(), None)));
        Ok(Arc::new(Self { id: fastrand::u64(..), settings, client, cache, seats, held, running, pulse, tasks, tell }))
    }

    /// Works until `leave` comes. Then the jobs in hand go back to their queues.
    pub async fn serve(self: Arc<Self>, leave: impl Future<Output = ()>) -> Result<()> {
        let mut calls = self.client.subscribe(CALLS).await.context("cannot listen for runs")?;
        self.client.flush().await.context("cannot listen for runs")?;
        // A controller may have crashed while no worker was there to clear up after it.
        let mut callers: HashMap<_, _> =
            Space::all(&self.client).await?.into_iter().map(|id| (id, Caller::default())).collect();
        let WorkerSettings { server, name, jobs, .. } = &self.settings;
        (self.tell)(&format!(
            "{} is ready at {server}, for {} at once",
            text::visible(name),
            text::counted(*jobs, "session")
        ));
        let (mut beats, mut leave) = (interval(BEAT), std::pin::pin!(leave));
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                () = &mut leave => break,
                _ = beats.tick() => self.beat(&mut callers).await,
                Some(message) = calls.next() => if let Ok(call) = serde_json::from_slice(&message.payload) {
                    self.hear(call, &mut callers).await;
                },
            }
        }
        for caller in callers.values() {
            caller.end.cancel();
        }
        self.tasks.close();
        let _ = timeout(2 * BEAT, async {
            (self.announce(true).await, self.tasks.wait().await, self.client.flush().await)
        })
        .await;
        self.cache.blobs.flush()
    }

    async fn announce(&self, is_leaving: bool) {
        let (name, seats) = (self.settings.name.clone(), self.settings.jobs);
        let running = if is_leaving { Vec::new() } else { self.running.lock().iter().copied().collect() };
        let presence = Presence { id: self.id, name, kind: Kind::here(), seats, running, is_leaving };
        // The next beat announces it again.
        let _ = timeout(BEAT, self.client.publish(PRESENCES, json(&presence).into())).await;
    }

    async fn beat(&self, callers: &mut HashMap<u64, Caller>) {
        let now = Instant::now();
        let thaw = self.is_late().then_some(now).or(self.pulse.lock().1);
        *self.pulse.lock() = (now, thaw);
        if self.client.connection_state() != Connection::Connected {
            return;
        }
        self.announce(false).await;
        for caller in callers.values_mut() {
            caller.missed += 1;
        }
        for (id, caller) in callers.extract_if(|_, caller| caller.missed > MISSED_CALLS) {
            caller.end.cancel();
            let space = Space::new(id, self.client.clone());
            self.tasks.spawn(async move { space.delete().await });
        }
    }

    fn is_late(&self) -> bool {
        self.pulse.lock().0.elapsed() > 2 * BEAT
    }

    fn was_frozen_since(&self, time: Instant) -> bool {
        self.is_late() || self.pulse.lock().1.is_some_and(|thaw| thaw > time)
    }

    async fn hear(self: &Arc<Self>, call: Call, callers: &mut HashMap<u64, Caller>) {
        if call.is_over {
            return callers.remove(&call.space).into_iter().for_each(|caller| caller.end.cancel());
        }
        let space = Space::new(call.space, self.client.clone());
        let caller = callers.entry(call.space).or_default();
        let is_new = !std::mem::replace(&mut caller.has_called, true);
        caller.missed = 0;
        let refusal = Kind::here().mismatch(&call.kind);
        let refusal =
            refusal.or(call.barred.contains(&self.id).then(|| "the controller has found it unfit".to_owned()));
        match refusal {
            Some(reason) if !caller.end.is_cancelled() => {
                (self.tell)(&format!("this worker takes no work from {}: {}", space.name(), text::visible(reason)));
                caller.end.cancel();
            }
            None if is_new => drop(self.tasks.spawn(Shift::work(Arc::clone(self), space, caller.end.clone()))),
            _ => {}
        }
        if is_new {
            self.announce(false).await;
        }
    }
}
