//! The controller's end of the connection: it queues jobs, answers workers, and keeps its space alive.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::connection::State as Connection;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::ledger::{Delivery, Ledger, Pending, Source};
use super::messages::{Answer, Ask, BEAT, CALLS, Call, Glimpse, Kind, PRESENCES, decode, encode, json};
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
}

impl Hub {
    pub fn new(server: Server, store: Arc<Store>) -> Self {
        let (ledger, has_unqueued, workers, stop, uploads) = Default::default();
        Self { server, store, ledger, has_unqueued, link: watch::Sender::new(Link::Connecting), workers, stop, uploads }
    }

    /// Runs until it is stopped or the run cannot go on, and then clears the server.
    pub async fn serve(self: Arc<Self>) {
        let Some(connected) = self.stop.run_until_cancelled(self.server.connect()).await else { return };
        let space = match connected {
            Ok(client) => Space::new(fastrand::u64(..), client),
            Err(trouble) => return drop(self.link.send_replace(Link::Lost(trouble))),
        };
        let working = async {
            space.create().await?;
            tokio::try_join!(self.listen(&space), self.queue(&space), self.maintain(&space), self.look_in(&space))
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
        let (mut beats, mut alone, own) = (interval(BEAT), 0, Kind::here());
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(ask) = asks.next() => drop(tokio::spawn(Arc::clone(self).reply(space.clone(), ask))),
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
        self.link.send_if_modified(|link| has_seats && std::mem::replace(link, Link::Up) != Link::Up);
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
    async fn queue(self: &Arc<Self>, space: &Space) -> Result<()> {
        loop {
            self.has_unqueued.notified().await;
            let mut messages = Vec::new();
            {
                let ledger = &mut *self.ledger.lock();
                for id in ledger.unqueued.drain(..) {
                    let Some(Pending { job, .. }) = ledger.pending.get_mut(&id) else { continue };
                    messages.push((id, encode(job)));
                    job.is_repeat = true;
                }
            }
            let mut receipts = Vec::new();
            for (id, message) in messages {
                receipts.push((id, space.jetstream.publish(space.subject(Topic::Jobs), message.into()).await));
            }
            let hub = Arc::clone(self);
            let confirm = |(id, receipt): (u64, Result<async_nats::jetstream::context::PublishAckFuture, _>)| async move {
                if let Ok(receipt) = receipt { receipt.await.is_err().then_some(id) } else { Some(id) }
            };
            let confirmed = futures_util::future::join_all(receipts.into_iter().map(confirm));
            // What failed goes again at the next beat.
            tokio::spawn(async move {
                let failed = confirmed.await;
                hub.ledger.lock().unqueued.extend(failed.into_iter().flatten());
            });
        }
    }

    /// Makes the space anew if the server has lost it, as it does when it restarts, and queues every job again.
    async fn maintain(&self, space: &Space) -> Result<()> {
        let mut made = space.consumer().await?.cached_info().created;
        loop {
            sleep(BEAT).await;
            let found = timeout(2 * BEAT, async {
                match space.consumer().await {
                    Ok(consumer) => Ok(consumer),
                    Err(_) => space.create().await.and(space.consumer().await),
                }
            });
            let Ok(Ok(consumer)) = found.await else { continue };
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
                let Glimpse { text, status } = decode(&timeout(3 * GLIMPSE, asked).await.ok()?.ok()?.payload).ok()?;
                self.ledger.lock().pending.get(&id).map(|_| live.mirror(text.into(), status))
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
                        Err(_) => return Ok(Answer::Later),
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

async fn open(space: &Space, parcel: Parcel) -> Result<Vec<u8>> {
    let hash = parcel.hash;
    if let Some(bytes) = parcel.into_inline()? {
        return Ok(bytes);
    }
    let bytes = space.get_object(&hash).await?;
    space.delete_object(&hash).await.map(|()| bytes)
}
