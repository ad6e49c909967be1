//! Running one session on whichever worker takes it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, oneshot, watch};

use super::bundle::Bundle;
use super::hub::{Hub, Link, Pending, Source, deadly};
use super::messages::{Harvest, Job, Script, decode, encode};
use super::objects::Parcel;
use super::tree::check_confined;
use super::{Server, WorkerState};
use crate::model::{Context, Ending, Entry, Hash, Observation, Problem, Result, Step, Trouble, User};
use crate::session::{Live, Pace, Setup, Start};
use crate::store::Store;
use crate::workspace::Workspace;

/// One session to run, here or elsewhere.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub setup: &'a Setup,
    pub start: &'a Start,
    pub steps: (&'a User, &'a [Step]),
    pub pace: Pace,
    pub live: Option<&'a Live>,
}

/// Dropping it ends the run's work on the workers, and clears the server.
pub struct Remote {
    hub: Arc<Hub>,
    thread: Option<JoinHandle<()>>,
    workspace: Arc<Workspace>,
    /// The hash of each setup's bundle.
    bundles: Mutex<HashMap<Hash, Arc<OnceCell<Result<Hash>>>>>,
    /// The workers that have started each bundle.
    proven: Mutex<HashSet<(u64, Hash)>>,
    next_job: AtomicU64,
}

/// How the workers stand.
pub struct News<'a> {
    remote: &'a Remote,
    workers: watch::Receiver<Vec<WorkerState>>,
}

impl News<'_> {
    /// Waits for a change. Fails once the run cannot go on.
    pub async fn next(&mut self) -> Result<Vec<WorkerState>> {
        tokio::select! {
            biased;
            trouble = self.remote.lost() => Err(trouble),
            _ = self.workers.changed() => Ok(self.workers.borrow().clone()),
        }
    }

    /// For the end of a run, when nothing of it runs any more.
    pub fn last(&self) -> Vec<WorkerState> {
        let states = self.remote.hub.ledger.lock().roster.states();
        states.into_iter().map(|state| WorkerState { running: 0, ..state }).collect()
    }
}

impl Remote {
    /// Begins to connect. The connection has a thread of its own, so that comparing never delays a sign of life.
    pub fn start(server: Server, workspace: Arc<Workspace>, store: Arc<Store>) -> Result<Self> {
        let hub = Arc::new(Hub::new(server, store));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let serving = Arc::clone(&hub).serve();
        let thread = std::thread::spawn(move || {
            runtime.block_on(serving);
            runtime.shutdown_background();
        });
        let ((bundles, proven), next_job) = (Default::default(), AtomicU64::new(fastrand::u64(..u64::MAX / 2)));
        Ok(Self { hub, thread: Some(thread), workspace, bundles, proven, next_job })
    }

    /// Waits for a first worker, for a few seconds.
    pub async fn connected(&self) -> Result<()> {
        self.until(|link| *link != Link::Connecting).await
    }

    /// Waits until the run cannot go on.
    async fn lost(&self) -> Trouble {
        self.until(|link| matches!(link, Link::Lost(_))).await.expect_err("the link is lost")
    }

    async fn until(&self, is_reached: impl Fn(&Link) -> bool) -> Result<()> {
        match &*self.hub.link.subscribe().wait_for(is_reached).await.expect("the hub holds the sender") {
            Link::Lost(trouble) => Err(trouble.clone()),
            Link::Connecting | Link::Up => Ok(()),
        }
    }

    pub fn news(&self) -> News<'_> {
        let mut workers = self.hub.workers.subscribe();
        workers.mark_changed();
        News { remote: self, workers }
    }

    pub fn seats(&self) -> usize {
        self.hub.ledger.lock().roster.seats()
    }

    /// `here` runs the same session on this machine. That tells a version which cannot start from a worker which
    /// cannot start it, such as one that lacks a library.
    pub async fn attempt<F>(&self, attempt: Attempt<'_>, here: impl Fn() -> F) -> Result<Observation>
    where
        F: Future<Output = Result<Observation>>,
    {
        let bundle = self.bundle(attempt.setup).await?;
        self.offer(attempt.start);
        loop {
            let (worker, harvest) = self.submit(attempt, bundle).await?;
            let observation = self.keep(decode(&harvest)?, attempt)?;
            match &observation.ending {
                // It will be tried again in quiet.
                Ending::FailedToStart { timed_out: true, .. } if attempt.pace == Pace::Crowded => {}
                Ending::FailedToStart { reason, .. } if !self.proven.lock().contains(&(worker, bundle)) => {
                    let is_barred = self.hub.ledger.lock().roster.is_barred(worker);
                    if is_barred || !matches!(here().await?.ending, Ending::FailedToStart { .. }) {
                        let reason = format!("a version that starts on the controller does not start there: {reason}");
                        self.hub.ledger.lock().roster.bar(worker, &reason.replace('\n', ": "));
                        continue;
                    }
                }
                _ => drop(self.proven.lock().insert((worker, bundle))),
            }
            attempt.live.inspect(|live| live.show_ended(&observation));
            return Ok(observation);
        }
    }

    async fn bundle(&self, setup: &Setup) -> Result<Hash> {
        let cell = Arc::clone(self.bundles.lock().entry(Hash::of_value(setup)).or_default());
        let pack = || async {
            let (setup, workspace) = (setup.clone(), Arc::clone(&self.workspace));
            let packed = tokio::task::spawn_blocking(move || Bundle::pack(&setup, &workspace));
            let (bundle, files) = packed.await.context("cannot pack a version")??;
            let bytes = encode(&bundle);
            let (hash, mut ledger) = (Hash::of(&bytes), self.hub.ledger.lock());
            ledger.sources.extend(files.into_iter().map(|(hash, path)| (hash, Source::File(path))));
            ledger.sources.insert(hash, Source::Bytes(Arc::new(bytes)));
            Ok(hash)
        };
        cell.get_or_init(pack).await.clone()
    }

    fn offer(&self, start: &Start) {
        let sources = &mut self.hub.ledger.lock().sources;
        if sources.insert(start.id, Source::Stored).is_none() {
            sources.extend(start.state.tree.values().filter_map(Entry::content).map(|hash| (hash, Source::Stored)));
        }
    }

    async fn submit(
        &self,
        Attempt { start, steps, pace, live, .. }: Attempt<'_>,
        bundle: Hash,
    ) -> Result<(u64, Vec<u8>)> {
        let (script, passwords) = Script::with_passwords(steps);
        let (script, long) = Parcel::of(encode(&script));
        let (id, test, (result, answer)) =
            (self.next_job.fetch_add(1, Ordering::Relaxed), script.hash, oneshot::channel());
        let job =
            Job { id, bundle, start: start.id, script, passwords, pace, is_watched: live.is_some(), is_repeat: false };
        {
            let mut ledger = self.hub.ledger.lock();
            if ledger.deadly.contains(&test) {
                return Err(deadly());
            }
            ledger.sources.extend(long.map(|bytes| (test, Source::Bytes(Arc::new(bytes)))));
            ledger.pending.insert(
                id,
                Pending { job, test, live: live.cloned(), retries: 0, unsure_until: Instant::now(), result },
            );
            ledger.unqueued.push(id);
        }
        self.hub.has_unqueued.notify_one();
        tokio::select! {
            answer = answer => answer.context("a job was lost")?,
            trouble = self.lost() => Err(trouble),
        }
    }

    /// Checks what a worker sent, and stores its blobs under the hashes that they really have.
    fn keep(
        &self,
        Harvest { observation, blobs }: Harvest,
        Attempt { setup, start, steps, .. }: Attempt,
    ) -> Result<Observation> {
        let (state, changes, store) = (&start.state, &observation.changes, &self.hub.store);
        let is_in_test = |stage| !matches!(stage, crate::model::Stage::Grain(index) if index >= steps.1.len().max(1));
        if observation.start != start.id
            || observation.grains.len() != steps.1.len()
            || !observation.ending.stage().is_none_or(is_in_test)
        {
            return Err(Problem::new("a worker sent the result of another test").into());
        }
        // Views write this tree out. A changed entry can also bring the start state's files below a link.
        let has_link = changes.values().any(|entry| matches!(entry, Some(Entry::Link { .. })));
        let older = state.tree.keys().take_while(|_| has_link).filter(|path| !setup.ignore.matches(path));
        let paths = changes.keys().chain(older).filter(|path| state.entry_after(changes, path).is_some());
        check_confined(paths, |path| state.entry_after(changes, path))?;

        let mut blobs: HashMap<_, _> = blobs.into_iter().map(|bytes| (Hash::of(&bytes), bytes)).collect();
        for (path, content) in changes.iter().filter_map(|(path, entry)| Some((path, entry.as_ref()?.content()?))) {
            if let Some(bytes) = blobs.remove(&content) {
                store.put_blob(
                    content,
                    bytes.into(),
                    state.tree.get(path).and_then(Entry::content).filter(|it| *it != content),
                )?;
            } else {
                store.read_blob(&content)?;
            }
        }
        Ok(observation)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.hub.stop.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}
