//! Running one session on whichever worker takes it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use super::bundle::{Bundle, for_workers};
use super::hub::{Hub, Link};
use super::ledger::{Delivery, Source};
use super::messages::{Harvest, Job, Script, decode, encode};
use super::objects::Parcel;
use super::outside::{Checked, Mismatch, Outside};
use super::shipment::Packing;
use super::tree::check_confined;
use super::{Server, WorkerState};
use crate::inputs::Files;
use crate::model::{Context, Ending, Entry, GrainFiles, Hash, Observation, Problem, Result, Step, Trouble, User, text};
use crate::run::engine::Observed;
use crate::session::{Live, Pace, Setup, Start, Watching};
use crate::store::Store;
use crate::workspace::Workspace;

/// One session to run, here or elsewhere.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub setup: &'a Setup,
    pub start: &'a Start,
    pub steps: (&'a User, &'a [Step]),
    pub pace: Pace,
    /// On a worker it is watched in any case.
    pub watching: Watching,
    pub live: Option<&'a Live>,
    /// Whether other sessions must not overlap it.
    pub has_conflicts: bool,
}

/// The hashes of what has been packed.
type Packed<K> = Mutex<HashMap<K, Arc<OnceCell<Result<Hash>>>>>;

/// Dropping it ends the run's work on the workers, and clears the server.
pub struct Remote {
    hub: Arc<Hub>,
    thread: Option<JoinHandle<()>>,
    workspace: Arc<Workspace>,
    /// By the hash of a setup, and by whether the workspace is needed.
    bundles: Packed<(Hash, bool)>,
    shipments: Packed<Packing>,
    /// Set once a session has looked up a file of the workspace that was not sent.
    needs_workspace: AtomicBool,
    outside: Outside,
    /// What the tester should know, by topic.
    notices: Mutex<Vec<Notice>>,
    /// The workers that have started each bundle.
    proven: Mutex<HashSet<(u64, Hash)>>,
    next_job: AtomicU64,
}

struct Notice {
    /// The worker that it is about, if any. Only the first about each is told.
    worker: Option<u64>,
    text: String,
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
    pub fn start(server: Server, workspace: Arc<Workspace>, store: Arc<Store>, files: Arc<Files>) -> Result<Self> {
        let hub = Arc::new(Hub::new(server, store));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let serving = Arc::clone(&hub).serve();
        let thread = std::thread::spawn(move || {
            runtime.block_on(serving);
            runtime.shutdown_background();
        });
        Ok(Self {
            hub,
            thread: Some(thread),
            workspace,
            bundles: Packed::default(),
            shipments: Packed::default(),
            needs_workspace: AtomicBool::new(false),
            outside: Outside::new(files),
            notices: Mutex::default(),
            proven: Mutex::default(),
            next_job: AtomicU64::new(fastrand::u64(..u64::MAX / 2)),
        })
    }

    /// The lines of harmless text that have come up since the first `count`.
    pub fn notices_after(&self, count: usize) -> Vec<String> {
        self.notices.lock().iter().skip(count).map(|notice| notice.text.clone()).collect()
    }

    fn notice(&self, worker: Option<u64>, text: impl FnOnce() -> String) {
        let mut notices = self.notices.lock();
        if notices.iter().all(|notice| notice.worker != worker) {
            notices.push(Notice { worker, text: text::one_line(&text()) });
        }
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
    /// cannot start it, and serves a session that needs a file which never travels.
    pub(in crate::run) async fn attempt<F>(&self, attempt: Attempt<'_>, here: impl Fn() -> F) -> Result<Observed>
    where
        F: Future<Output = Result<Observed>>,
    {
        self.offer(attempt.start);
        let (_, steps) = attempt.steps;
        if steps.iter().any(|step| step.grain.files != GrainFiles::default()) {
            self.needs_workspace.store(true, Ordering::Relaxed);
        }
        loop {
            let has_workspace = self.needs_workspace.load(Ordering::Relaxed);
            let bundle = self.bundle(attempt.setup, has_workspace).await?;
            let Delivery { worker, harvest, receipt } = self.submit(attempt, bundle).await?;
            let Harvest { mut observation, blobs, counters, inputs } = decode(&harvest)?;
            self.keep(&observation, blobs, attempt)?;
            // The worker may have stopped waiting.
            let _ = receipt.send(());
            let Checked { inputs, mismatch } = self.outside.check(inputs, attempt.setup, &observation.places);
            let mut objection = None;
            match mismatch {
                None => {}
                Some(Mismatch::Unfit(reason)) => objection = Some(reason),
                Some(Mismatch::Tolerable(what)) => self.notice(Some(worker), || {
                    format!("The worker {} {what}.", self.hub.ledger.lock().roster.name_of(worker))
                }),
                Some(Mismatch::LeftBehind(path)) if !has_workspace && !path.starts_with(&attempt.setup.folder) => {
                    self.needs_workspace.store(true, Ordering::Relaxed);
                    continue;
                }
                Some(Mismatch::LeftBehind(path)) => {
                    let name = path.display();
                    self.notice(None, || {
                        format!("{name} is not sent to workers, so the sessions that need it run here.")
                    });
                    return here().await;
                }
            }
            match &observation.ending {
                // It will be tried again in quiet.
                Ending::FailedToStart { timed_out: true, .. } if attempt.pace == Pace::Crowded => {}
                Ending::FailedToStart { reason, .. } if !self.proven.lock().contains(&(worker, bundle)) => {
                    let is_barred = self.hub.ledger.lock().roster.is_barred(worker);
                    if is_barred || !matches!(here().await?.observation.ending, Ending::FailedToStart { .. }) {
                        let reason = reason.replace('\n', ": ");
                        objection.get_or_insert(format!(
                            "a version that starts on the controller does not start there: {reason}"
                        ));
                    }
                }
                _ => drop(self.proven.lock().insert((worker, bundle))),
            }
            if let Some(reason) = objection {
                self.hub.ledger.lock().roster.bar(worker, &reason);
                continue;
            }
            let Setup { folder, workspace, instruments, .. } = attempt.setup;
            observation.places.moved_from = Some([folder.clone(), workspace.clone()]);
            instruments.iter().try_for_each(|instruments| instruments.cover(&mut observation, &counters))?;
            attempt.live.inspect(|live| live.show_ended(&observation));
            return Ok(Observed { observation, inputs });
        }
    }

    async fn bundle(&self, setup: &Setup, has_workspace: bool) -> Result<Hash> {
        let cell = Arc::clone(self.bundles.lock().entry((Hash::of_value(setup), has_workspace)).or_default());
        let pack = || async {
            let setup = for_workers(setup);
            let shipment = self.shipment(Packing::of(&setup, has_workspace)).await?;
            let bundle = tokio::task::spawn_blocking(move || Bundle::new(setup, shipment));
            Ok(self.offer_bytes(encode(&bundle.await.context("cannot pack a version")??)))
        };
        cell.get_or_init(pack).await.clone()
    }

    async fn shipment(&self, packing: Packing) -> Result<Hash> {
        let cell = Arc::clone(self.shipments.lock().entry(packing.clone()).or_default());
        let pack = || async {
            let workspace = Arc::clone(&self.workspace);
            let packed = tokio::task::spawn_blocking(move || packing.pack(&workspace));
            let (shipment, files) = packed.await.context("cannot pack a version")??;
            self.hub.ledger.lock().sources.extend(files.into_iter().map(|(hash, path)| (hash, Source::File(path))));
            Ok(self.offer_bytes(encode(&shipment)))
        };
        cell.get_or_init(pack).await.clone()
    }

    fn offer_bytes(&self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.hub.ledger.lock().sources.insert(hash, Source::Bytes(Arc::new(bytes)));
        hash
    }

    fn offer(&self, start: &Start) {
        let sources = &mut self.hub.ledger.lock().sources;
        if sources.insert(start.id, Source::Stored).is_none() {
            sources.extend(start.state.blobs().map(|hash| (hash, Source::Stored)));
        }
    }

    async fn submit(&self, attempt: Attempt<'_>, bundle: Hash) -> Result<Delivery> {
        let Attempt { setup, start, steps, pace, live, has_conflicts, .. } = attempt;
        let (script, passwords) = Script::with_passwords(steps, &setup.secrets);
        let (script, long) = Parcel::of(encode(&script), self.hub.piece_size());
        if let Some(bytes) = long {
            self.offer_bytes(bytes);
        }
        let (id, is_watched) = (self.next_job.fetch_add(1, Ordering::Relaxed), live.is_some());
        let job =
            Job { id, bundle, start: start.id, script, passwords, pace, is_watched, has_conflicts, is_repeat: false };
        let answer = self.hub.ledger.lock().add(job, live.cloned())?;
        self.hub.has_unqueued.notify_one();
        tokio::select! {
            answer = answer => answer.context("a job was lost")?,
            trouble = self.lost() => Err(trouble),
        }
    }

    /// Checks what a worker sent, and stores its blobs under the hashes that they really have.
    fn keep(
        &self,
        observation: &Observation,
        blobs: Vec<bstr::BString>,
        Attempt { setup, start, steps, .. }: Attempt,
    ) -> Result<()> {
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
        let base_of = |(path, entry): (&bstr::BString, &Option<Entry>)| {
            Some((entry.as_ref()?.content()?, state.tree.get(path)?.content()?))
        };
        let bases: HashMap<_, _> = changes.iter().filter_map(base_of).filter(|(own, base)| own != base).collect();
        for content in observation.blobs() {
            match blobs.remove(&content) {
                Some(bytes) => store.put_blob(content, bytes.into(), bases.get(&content).copied())?,
                None => drop(store.read_blob(&content)?),
            }
        }
        Ok(())
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.hub.stop.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}
