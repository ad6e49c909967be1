//! A worker's work for one controller: pulling jobs as there is room, and fetching what they refer to.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_nats::RequestErrorKind;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Worker;
use super::cache::Scratch;
use crate::inputs::Files;
use crate::model::{Context, Hash, Problem, Result, StartState, text};
use crate::run::remote::bundle::Bundle;
use crate::run::remote::limits::Failures;
use crate::run::remote::messages::{Answer, Ask, BEAT, Glimpse, Job, decode, encode};
use crate::run::remote::shipment::Shipment;
use crate::run::remote::space::{Space, Topic};
use crate::run::remote::tree::{check_changes_confined, check_confined};
use crate::session::{Live, Pool, Setup, Start};
use crate::store::{Store, encoding};

/// How long to wait before asking again, of a server or a controller that did not answer.
pub const PAUSE: Duration = Duration::from_millis(250);
/// An upload goes on though the worker that asked for it asks again.
const UPLOAD: Duration = Duration::from_secs(10);
/// A large result is sent again if its answer does not come.
const DOWNLOAD: Duration = Duration::from_secs(300);
const PARALLEL_FETCHES: usize = 16;
const FETCH_TRIES: usize = 12;

type Shelf<T> = Mutex<HashMap<Hash, Arc<OnceCell<T>>>>;

pub struct Shift {
    pub worker: Arc<Worker>,
    pub space: Space,
    pub end: CancellationToken,
    /// The sandbox settings are the workspace's, so they are the same in all bundles.
    pub pool: OnceLock<Pool>,
    /// What sessions start from and leave. That may hold passwords, so it goes when the run does.
    pub store: Arc<Store>,
    /// The blobs that the controller has taken.
    pub delivered: Mutex<HashSet<Hash>>,
    pub lives: Mutex<HashMap<u64, Live>>,
    /// Whether the last session was so short that waiting for the next would show.
    pub is_brisk: AtomicBool,
    /// How many sessions have run to their end.
    pub sessions: AtomicUsize,
    pub files: Files,
    bundles: Shelf<Result<Arc<Setup>>>,
    /// Where each is unpacked.
    shipments: Shelf<Result<PathBuf>>,
    starts: Shelf<Start>,
    scratch: Scratch,
}

impl Shift {
    pub async fn work(worker: Arc<Worker>, space: Space, end: CancellationToken) {
        let opened = worker.cache.scratch().and_then(|scratch| Ok((Arc::new(Store::open(&scratch.path)?), scratch)));
        let (store, scratch) = match opened {
            Ok(opened) => opened,
            Err(trouble) => return resign(&worker, &space, &end, &trouble.to_string()).await,
        };
        let shift = Arc::new(Self {
            worker,
            space,
            end,
            pool: OnceLock::new(),
            files: Files::new(Arc::clone(&store)),
            store,
            delivered: Mutex::default(),
            lives: Mutex::default(),
            is_brisk: AtomicBool::new(false),
            sessions: AtomicUsize::new(0),
            bundles: Shelf::default(),
            shipments: Shelf::default(),
            starts: Shelf::default(),
            scratch,
        });
        (shift.worker.tell)(&format!("joined {}", shift.space.name()));
        let pulling = async {
            let mut failures = Failures::default();
            loop {
                // The queue is missing while the server restarts, and until the controller has made it again.
                let pulled = shift.pull(&mut failures).await;
                if let Err(lasting) = pulled.or_else(|trouble| failures.add(&shift.space.client, trouble)) {
                    return resign(&shift.worker, &shift.space, &shift.end, &lasting.to_string()).await;
                }
                sleep(PAUSE).await;
            }
        };
        shift.end.run_until_cancelled(async { tokio::join!(pulling, shift.show_glimpses()) }).await;
        let sessions = text::counted(shift.sessions.load(Ordering::Relaxed), "session");
        (shift.worker.tell)(&format!("left {} after {sessions}", shift.space.name()));
    }

    async fn pull(self: &Arc<Self>, failures: &mut Failures) -> Result<()> {
        const DOING: &str = "cannot take jobs";
        let (consumer, worker) = (self.space.consumer().await?, &self.worker);
        let mut held = worker.held.subscribe();
        // Short jobs come in batches, one more for each seat. Long ones stay in the queue, for whoever is free first.
        let capacity = || worker.settings.jobs * (1 + usize::from(self.is_brisk.load(Ordering::Relaxed)));
        // The server writes its `max_request_batch` there, and refuses a larger batch.
        let limit = usize::try_from(consumer.cached_info().config.max_batch).ok().filter(|limit| *limit > 0);
        loop {
            let taken = *held.wait_for(|held| *held < capacity()).await.context(DOING)?;
            let room = capacity().saturating_sub(taken).clamp(1, limit.unwrap_or(usize::MAX));
            let mut batch = consumer.batch().max_messages(room).expires(BEAT).messages().await.context(DOING)?;
            while let Some(message) = timeout(2 * BEAT, batch.next()).await.context(DOING)? {
                Arc::clone(self).take(message.context(DOING)?);
            }
            failures.clear();
        }
    }

    async fn show_glimpses(&self) {
        let Ok(mut looks) = self.space.client.subscribe(self.space.subject(Topic::Glimpses)).await else { return };
        while let Some(look) = looks.next().await {
            let live = decode(&look.payload).ok().and_then(|job: u64| self.lives.lock().get(&job).cloned());
            if let Some((live, reply)) = live.zip(look.reply) {
                let text = live.text();
                let tail = &text[text.len().saturating_sub(self.space.piece_size())..];
                let screen = crate::store::encoding::encode(&live.screen());
                let fits = tail.len() + screen.len() <= self.space.piece_size();
                let glimpse = Glimpse {
                    text: tail.into(),
                    status: live.status(),
                    screen: if fits { screen } else { Vec::new() },
                };
                // The controller looks again if it still cares.
                let _ = self.space.client.publish(reply, encode(&glimpse).into()).await;
            }
        }
    }

    /// Asks once. Silence counts as `Later`.
    pub async fn ask(&self, ask: &Ask) -> Answer {
        let patience = match ask {
            Ask::Offer(_) => UPLOAD,
            Ask::HandIn { harvest: Ok(parcel), .. } if !parcel.is_inline() => DOWNLOAD,
            _ => 2 * BEAT,
        };
        match request(&self.space, ask, patience).await {
            Ok(answer) => answer,
            Err(trouble) => {
                resign(&self.worker, &self.space, &self.end, &trouble.to_string()).await;
                Answer::Later
            }
        }
    }

    /// Those in the job, or else the controller's. The refusal is for a job that needs no more work.
    pub async fn passwords(&self, job: &Job) -> Result<Vec<String>, Answer> {
        if !job.passwords.is_empty() {
            return Ok(job.passwords.clone());
        }
        loop {
            let asked = self.space.client.request(self.space.subject(Topic::Passwords), encode(&job.id).into());
            if let Ok(Ok(reply)) = timeout(2 * BEAT, asked).await
                && let Ok(passwords) = decode::<Option<_>>(&reply.payload)
            {
                return passwords.ok_or(Answer::No);
            }
            sleep(PAUSE).await;
        }
    }

    /// From the cache, or else from the controller, into the cache.
    pub async fn fetch(&self, hash: Hash) -> Result<Arc<Vec<u8>>> {
        let blobs = &self.worker.cache.blobs;
        if let Ok(bytes) = blobs.read_blob(&hash) {
            return Ok(bytes);
        }
        let bytes = self.download(hash).await?;
        blobs.put_blob(hash, bytes.clone(), None).map(|()| Arc::new(bytes))
    }

    /// A failure may be the server restarting, so only a lasting one counts.
    pub async fn download(&self, hash: Hash) -> Result<Vec<u8>> {
        let mut failures = 0;
        loop {
            let trouble = match self.ask(&Ask::Offer(hash)).await {
                Answer::Yes => match self.space.get_object(&hash).await {
                    Ok(bytes) => return Ok(bytes),
                    Err(trouble) => Some(trouble),
                },
                Answer::Failed(cause) => Some(Problem::new(cause).into()),
                Answer::No | Answer::Taken | Answer::Later => None,
            };
            failures += usize::from(trouble.is_some());
            trouble.filter(|_| failures >= FETCH_TRIES).map_or(Ok(()), Err)?;
            sleep(2 * PAUSE).await;
        }
    }

    async fn fetch_all(&self, hashes: HashSet<Hash>) -> Result<()> {
        let fetches = stream::iter(hashes).map(|hash| async move { self.fetch(hash).await.map(drop) });
        fetches.buffer_unordered(PARALLEL_FETCHES).try_collect().await
    }

    /// The outer failure is one of transport. The inner one means that this machine cannot run the version.
    pub async fn settle(self: &Arc<Self>, hash: Hash) -> Result<Result<Arc<Setup>>> {
        let cell = Arc::clone(self.bundles.lock().entry(hash).or_default());
        let install = || async {
            // A recipe's environment may hold secrets, so the bundle itself is not cached.
            let bundle: Bundle = decode(&self.download(hash).await?)?;
            let folder = self.unpack(bundle.shipment).await?;
            let settled = tokio::task::spawn_blocking(move || bundle.settle(&folder?).map(Arc::new));
            settled.await.context("cannot unpack a version")
        };
        cell.get_or_try_init(install).await.cloned()
    }

    /// Fails as [`Self::settle`] does.
    async fn unpack(self: &Arc<Self>, hash: Hash) -> Result<Result<PathBuf>> {
        let cell = Arc::clone(self.shipments.lock().entry(hash).or_default());
        let install = || async {
            let shipment: Shipment = decode(&self.fetch(hash).await?)?;
            self.fetch_all(shipment.contents().collect()).await?;
            let (shift, folder) = (Arc::clone(self), self.scratch.path.join(hash.short()));
            let unpack = move || shipment.unpack(&folder, &shift.worker.cache.blobs).map(|()| folder);
            tokio::task::spawn_blocking(unpack).await.context("cannot unpack a version")
        };
        cell.get_or_try_init(install).await.cloned()
    }

    pub async fn start(&self, id: Hash) -> Result<Start> {
        let cell = Arc::clone(self.starts.lock().entry(id).or_default());
        let install = || async {
            let state: StartState = encoding::decode(&self.fetch(id).await?)?;
            check_confined(state.tree.keys(), |path| state.tree.get(path))?;
            check_changes_confined(&state.home)?;
            let contents: HashSet<_> = state.blobs().collect();
            self.fetch_all(contents.clone()).await?;
            for hash in contents {
                self.store.put_blob(hash, Arc::unwrap_or_clone(self.fetch(hash).await?), None)?;
            }
            Result::<_>::Ok(Start { id, state: Arc::new(state), manifest: None })
        };
        cell.get_or_try_init(install).await.cloned()
    }
}

/// Fails if asking again cannot help.
async fn request(space: &Space, ask: &Ask, patience: Duration) -> Result<Answer> {
    let request = async_nats::Request::new().payload(encode(ask).into()).timeout(Some(patience));
    // An answer that was on its way when the connection broke never comes.
    let before = space.connections();
    let reconnected = async {
        while space.connections() == before {
            sleep(BEAT).await;
        }
    };
    tokio::select! {
        reply = space.client.send_request(space.subject(Topic::Asks), request) => match reply {
            Ok(reply) => Ok(decode(&reply.payload).unwrap_or(Answer::Later)),
            Err(error) if error.kind() == RequestErrorKind::MaxPayloadExceeded => {
                Err(Problem::new(format!("a message is over the NATS server's `max_payload`: {error}")).into())
            }
            Err(_) => Ok(Answer::Later),
        },
        () = reconnected => Ok(Answer::Later),
    }
}

/// Tells the controller why this worker takes no more of its jobs, and ends the shift.
pub async fn resign(worker: &Worker, space: &Space, end: &CancellationToken, reason: &str) {
    let told = &reason[..reason.floor_char_boundary(space.piece_size())];
    let ask = Ask::Resign { worker: worker.id, reason: told.to_owned() };
    let telling = async {
        while request(space, &ask, 2 * BEAT).await != Ok(Answer::Yes) {
            sleep(PAUSE).await;
        }
    };
    if end.run_until_cancelled(telling).await.is_some() && !end.is_cancelled() {
        end.cancel();
        (worker.tell)(&format!("this worker takes no work from {}: {}", space.name(), text::one_line(reason)));
    }
}
