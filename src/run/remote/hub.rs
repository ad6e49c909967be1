//! The controller's end of the connection: it queues jobs, answers workers, and keeps its space alive.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use async_nats::connection::State as Connection;
use async_nats::jetstream::context::{PublishAckFuture, PublishError};
use async_nats::jetstream::stream::StorageType;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::ledger::{Delivery, Ledger, Pending, Source};
use super::limits::Failures;
use super::messages::{Answer, Ask, BEAT, CALLS, Call, Glimpse, Job, Kind, PRESENCES, decode, encode, json};
use super::objects::Parcel;
use super::space::{Space, Topic};
use super::{Server, WorkerState};
use crate::model::{Context, Hash, Problem, Result, Trouble};
use crate::session::Live;
use crate::store::Store;

/// How many beats a run waits for a first worker, or while all are unfit, and how many for one to come back.
const FIRST_PATIENCE: usize = 3;
const PATIENCE: usize = 30;
const GLIMPSE: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq)]
pub enum Link {
    Connecting,
    Up,
    Lost(Trouble),
}

pub struct Hub {
    pub server: Server,
    pub store: Arc<Store>,
    pub ledger: Mutex<Ledger>,
    pub has_unqueued: Notify,
    pub link: watch::Sender<Link>,
    pub workers: watch::Sender<Vec<WorkerState>>,
    pub stop: CancellationToken,
    /// Two uploads under one name would spoil each other.
    uploads: Mutex<HashMap<Hash, Arc<tokio::sync::Mutex<()>>>>,
    /// Set once it is connected.
    space: OnceLock<Space>,
    queueing: Mutex<Failures>,
    /// By job, for results that could not be fetched from the object store.
    fetching: Mutex<HashMap<u64, Failures>>,
}

impl Hub {
    pub fn new(server: Server, store: Arc<Store>) -> Self {
        Self {
            server,
            store,
            ledger: Mutex::default(),
            has_unqueued: Notify::new(),
            link: watch::Sender::new(Link::Connecting),
            workers: watch::Sender::default(),
            stop: CancellationToken::new(),
            uploads: Mutex::default(),
            space: OnceLock::new(),
            queueing: Mutex::default(),
            fetching: Mutex::default(),
        }
    }

    /// How much of a test fits in a job. Until the server has told its limit, nothing is sure to.
    pub fn piece_size(&self) -> usize {
        self.space.get().map_or(0, Space::piece_size)
    }

    /// Runs until it is stopped or the run cannot go on, and then clears the server.
    pub async fn serve(self: Arc<Self>) {
        let Some(connected) = self.stop.run_until_cancelled(self.server.connect()).await else { return };
        let space = match connected {
            Ok(client) => Space::new(fastrand::u64(..), client),
            Err(trouble) => return drop(self.link.send_replace(Link::Lost(trouble))),
        };
        self.space.get_or_init(|| space.clone());
        let working = async {
            let storage = space.choose_storage().await;
            space.create(storage).await?;
            tokio::try_join!(
                self.listen(&space),
                self.queue(&space, storage),
                self.maintain(&space, storage),
                self.look_in(&space)
            )
        };
        if let Some(Err(trouble)) = self.stop.run_until_cancelled(working).await {
            self.link.send_replace(Link::Lost(trouble));
        }
        if space.client.connection_state() == Connection::Connected {
            let _ = timeout(3 * BEAT, async { (self.call(&space, true).await, space.delete().await) }).await;
        }
    }

    async fn call(&self, space: &Space, is_over: bool) {
        let call = Call { space: space.id, kind: Kind::here(), barred: self.ledger.lock().roster.barred(), is_over };
        // The next beat calls again.
        let _ = timeout(BEAT, space.client.publish(CALLS, json(&call).into())).await;
    }

    async fn listen(self: &Arc<Self>, space: &Space) -> Result<()> {
        const DOING: &str = "cannot listen for workers";
        let mut presences = space.client.subscribe(PRESENCES).await.context(DOING)?;
        let mut asks = space.client.subscribe(space.subject(Topic::Asks)).await.context(DOING)?;
        let mut password_asks = space.client.subscribe(space.subject(Topic::Passwords)).await.context(DOING)?;
        let (mut beats, mut alone, own) = (interval(BEAT), 0, Kind::here());
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(ask) = asks.next() => drop(tokio::spawn(Arc::clone(self).reply(space.clone(), ask))),
                Some(ask) = password_asks.next() => self.tell_passwords(space, ask).await,
                Some(message) = presences.next() => {
                    let Ok(presence) = serde_json::from_slice(&message.payload) else { continue };
                    if self.ledger.lock().roster.hear(presence, &own) {
                        self.publish_roster();
                    }
                }
                _ = beats.tick() => {
                    self.ledger.lock().roster.beat();
                    alone = if self.publish_roster() { 0 } else { alone + 1 };
                    self.check_patience(alone, space)?;
                    if space.client.connection_state() == Connection::Connected {
                        self.call(space, false).await;
                    }
                }
            }
        }
    }

    /// Tells whether any worker can take jobs.
    fn publish_roster(&self) -> bool {
        let ledger = self.ledger.lock();
        let (states, has_seats) = (ledger.roster.states(), ledger.roster.seats() > 0);
        drop(ledger);
        self.workers.send_if_modified(|known| std::mem::replace(known, states) != *known);
        self.link.send_if_modified(|link| {
            let comes_up = has_seats && *link == Link::Connecting;
            if comes_up {
                *link = Link::Up;
            }
            comes_up
        });
        has_seats
    }

    fn check_patience(&self, beats_alone: usize, space: &Space) -> Result<()> {
        let mut problems = self.ledger.lock().roster.objections();
        let may_come_back = problems.len() < self.workers.borrow().len();
        if beats_alone <= if may_come_back { PATIENCE } else { FIRST_PATIENCE } {
            return Ok(());
        }
        let server = &self.server;
        let problem = match space.client.connection_state() {
            Connection::Connected => Problem::new(format!("no worker at {server} can take this run"))
                .hint(format!("start `gristmill worker --nats {server}` on a machine like this one")),
            _ => Problem::new(format!("the NATS server at {server} has been out of reach for {PATIENCE} seconds")),
        };
        problems.insert(0, problem);
        Err(Trouble(problems))
    }

    /// Sends new jobs, all that have gathered at a time.
    async fn queue(self: &Arc<Self>, space: &Space, storage: StorageType) -> Result<()> {
        loop {
            self.has_unqueued.notified().await;
            let mut messages = Vec::new();
            {
                let ledger = &mut *self.ledger.lock();
                for id in ledger.unqueued.drain(..) {
                    let Some(Pending { job, .. }) = ledger.pending.get_mut(&id) else { continue };
                    messages.push((id, for_queue(job, storage)));
                    job.is_repeat = true;
                }
            }
            let mut receipts = Vec::new();
            for (id, message) in messages {
                receipts.push((id, space.jetstream.publish(space.subject(Topic::Jobs), message.into()).await));
            }
            tokio::spawn(Arc::clone(self).confirm(space.clone(), receipts));
        }
    }

    /// What the server has not taken goes again at the next beat, until it is clear that it never will.
    async fn confirm(self: Arc<Self>, space: Space, receipts: Vec<(u64, Result<PublishAckFuture, PublishError>)>) {
        let awaited = receipts.into_iter().map(|(id, receipt)| async move { (id, async { receipt?.await }.await) });
        for (id, receipt) in futures_util::future::join_all(awaited).await {
            let Err(error) = receipt else {
                self.queueing.lock().clear();
                continue;
            };
            self.ledger.lock().unqueued.push(id);
            let trouble = Problem::new(format!("the NATS server takes no job: {error}")).into();
            if let Err(lasting) = self.queueing.lock().add(&space.client, trouble) {
                self.link.send_replace(Link::Lost(lasting));
            }
        }
    }

    /// Makes the space anew if the server has lost it, as it does when it restarts, and queues every job again.
    async fn maintain(&self, space: &Space, storage: StorageType) -> Result<()> {
        let mut made = space.consumer().await?.cached_info().created;
        let mut connections = space.connections();
        let mut failures = Failures::default();
        loop {
            sleep(BEAT).await;
            let found = timeout(2 * BEAT, async {
                let now = space.connections();
                if storage == StorageType::File && now != connections {
                    // A queue on disk outlives a crash of the server, but its last jobs may not.
                    space.delete_queue().await?;
                    connections = now;
                }
                match space.consumer().await {
                    Ok(consumer) => Ok(consumer),
                    Err(_) => space.create(storage).await.and(space.consumer().await),
                }
            });
            let consumer = match found.await {
                Ok(Ok(consumer)) => consumer,
                Ok(Err(trouble)) => {
                    failures.add(&space.client, trouble)?;
                    continue;
                }
                Err(_) => continue,
            };
            failures.clear();
            if std::mem::replace(&mut made, consumer.cached_info().created) != made {
                self.ledger.lock().requeue(Instant::now());
            }
            self.has_unqueued.notify_one();
        }
    }

    /// Fetches the transcripts that somebody is looking at, and no others.
    async fn look_in(&self, space: &Space) -> Result<()> {
        loop {
            sleep(GLIMPSE).await;
            let wanted = |(id, it): (&u64, &Pending)| Some((*id, it.live.clone().filter(Live::take_interest)?));
            let wanted: Vec<_> = self.ledger.lock().pending.iter().filter_map(wanted).collect();
            let looks = wanted.into_iter().map(|(id, live)| async move {
                let asked = space.client.request(space.subject(Topic::Glimpses), encode(&id).into());
                let Glimpse { text, status, screen } =
                    decode(&timeout(3 * GLIMPSE, asked).await.ok()?.ok()?.payload).ok()?;
                let screen = crate::store::encoding::decode(&screen).unwrap_or_default();
                self.ledger.lock().pending.get(&id).map(|_| live.mirror(text.into(), screen, status))
            });
            futures_util::future::join_all(looks).await;
        }
    }

    async fn reply(self: Arc<Self>, space: Space, message: async_nats::Message) {
        let answer = async { self.answer(&space, decode(&message.payload)?).await }.await;
        let answer = answer.unwrap_or_else(|trouble| Answer::Failed(trouble.to_string()));
        if let Some(reply) = message.reply {
            // A worker that hears nothing asks again.
            let _ = space.client.publish(reply, encode(&answer).into()).await;
        }
    }

    async fn tell_passwords(&self, space: &Space, ask: async_nats::Message) {
        let (Ok(job), Some(reply)) = (decode::<u64>(&ask.payload), ask.reply) else { return };
        let passwords = self.ledger.lock().pending.get(&job).map(|pending| pending.job.passwords.clone());
        // A worker that hears nothing asks again.
        let _ = timeout(BEAT, space.client.publish(reply, encode(&passwords).into())).await;
    }

    async fn answer(&self, space: &Space, ask: Ask) -> Result<Answer> {
        match ask {
            Ask::Offer(hash) => self.offer(space, hash).await.map(|()| Answer::Yes),
            Ask::Begin { turn, is_suspect } => Ok(self.ledger.lock().permit(turn, is_suspect, Instant::now())),
            Ask::GoOn(turn) => Ok(self.ledger.lock().renew(turn, Instant::now())),
            Ask::Resign { worker, reason } => {
                self.ledger.lock().roster.bar(worker, &reason);
                Ok(Answer::Yes)
            }
            Ask::HandIn { turn, worker, harvest } => {
                let harvest = match harvest {
                    Ok(parcel) => match open(space, parcel).await {
                        Ok(bytes) => Ok(bytes),
                        Err(trouble) => {
                            match self.fetching.lock().entry(turn.job).or_default().add(&space.client, trouble) {
                                Ok(()) => return Ok(Answer::Later),
                                Err(lasting) => Err(lasting),
                            }
                        }
                    },
                    Err(cause) => Err(Problem::new(format!("a worker failed: {cause}")).into()),
                };
                let (receipt, is_kept) = oneshot::channel();
                let delivery = harvest.map(|harvest| Delivery { worker, harvest, receipt });
                let answer = self.ledger.lock().deliver(turn, worker, delivery);
                // After a yes the worker does not send the same blobs again, so they must be in the store by then.
                Ok(if answer == Answer::Yes && is_kept.await.is_err() { Answer::No } else { answer })
            }
        }
    }

    /// Only what a job refers to can be asked for.
    async fn offer(&self, space: &Space, hash: Hash) -> Result<()> {
        let source = self.ledger.lock().sources.get(&hash).cloned();
        let source = source.ok_or_else(|| Problem::new(format!("no job has the file {}", hash.short())))?;
        let turn = Arc::clone(self.uploads.lock().entry(hash).or_default());
        let _turn = turn.lock().await;
        if space.has_object(&hash).await? {
            return Ok(());
        }
        let bytes = match source {
            Source::Bytes(bytes) => Arc::unwrap_or_clone(bytes),
            Source::Stored => Arc::unwrap_or_clone(self.store.read_blob(&hash)?),
            Source::File(path) => {
                let bytes = Some(tokio::fs::read(&path).await.cannot("read", &path)?).filter(|it| Hash::of(it) == hash);
                bytes.ok_or_else(|| Problem::new(format!("{} has changed since the run began", path.display())))?
            }
        };
        space.put_object(&hash, bytes).await
    }
}

/// A password must not reach the server's disk.
fn for_queue(job: &mut Job, storage: StorageType) -> Vec<u8> {
    if storage == StorageType::Memory || job.passwords.iter().all(String::is_empty) {
        return encode(job);
    }
    let passwords = std::mem::take(&mut job.passwords);
    let message = encode(job);
    job.passwords = passwords;
    message
}

async fn open(space: &Space, parcel: Parcel) -> Result<Vec<u8>> {
    let hash = parcel.hash;
    if let Some(bytes) = parcel.into_inline()? {
        return Ok(bytes);
    }
    let bytes = space.get_object(&hash).await?;
    space.delete_object(&hash).await.map(|()| bytes)
}
