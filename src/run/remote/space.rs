//! What one controller has on the server, and its names there.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use async_nats::Client;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::{CreateStreamErrorKind, DeleteStreamErrorKind};
use async_nats::jetstream::stream::{self, RetentionPolicy, StorageType};
use async_nats::jetstream::{self, object_store};
use futures_util::TryStreamExt;

use super::limits::LIMITS_HINT;
use super::messages::ACK_WAIT;
use crate::model::{Context, Problem, Result, Trouble};

const PREFIX: &str = "gristmill_";

#[derive(Clone)]
pub struct Space {
    pub id: u64,
    pub client: Client,
    pub jetstream: jetstream::Context,
}

#[derive(Clone, Copy)]
pub enum Topic {
    Jobs,
    Asks,
    Glimpses,
    Passwords,
}

impl Space {
    pub fn new(id: u64, client: Client) -> Self {
        Self { id, jetstream: jetstream::new(client.clone()), client }
    }

    /// The ids of the spaces of which the server has any part.
    pub async fn all(client: &Client) -> Result<Vec<u64>> {
        let streams = jetstream::new(client.clone()).stream_names().try_collect::<Vec<_>>();
        let id = |name: &String| u64::from_str_radix(name.trim_start_matches("OBJ_").strip_prefix(PREFIX)?, 16).ok();
        Ok(streams.await.context("cannot list the streams of the NATS server")?.iter().filter_map(id).collect())
    }

    /// Of the stream, and of the object store.
    pub fn name(&self) -> String {
        format!("{PREFIX}{:016x}", self.id)
    }

    pub fn subject(&self, topic: Topic) -> String {
        format!("gristmill.{:016x}.{}", self.id, ["jobs", "asks", "glimpses", "passwords"][topic as usize])
    }

    /// Makes whatever is missing. The consumer comes last, so where it exists, all does.
    pub async fn create(&self, queue: StorageType) -> Result<()> {
        let files = object_store::Config { bucket: self.name(), ..Default::default() };
        if self.jetstream.get_object_store(self.name()).await.is_err() {
            self.jetstream.create_object_store(files).await.map_err(not_set_up)?;
        }
        let workers = pull::Config {
            // A queue that is made again numbers its jobs from 1 again. Under the same name, the late ack of an old job
            // would remove a new one.
            durable_name: Some(format!("workers_{:016x}", fastrand::u64(..))),
            ack_wait: ACK_WAIT,
            // The controller bounds the jobs, and counts their tries.
            max_ack_pending: -1,
            max_waiting: 1 << 16,
            ..Default::default()
        };
        let stream = self.jetstream.get_or_create_stream(self.queue(queue)).await.map_err(not_set_up)?;
        stream.create_consumer(workers).await.map_err(not_set_up).map(drop)
    }

    /// Makes the queue in memory if the server allows that, and tells where it is to be.
    pub async fn choose_storage(&self) -> StorageType {
        // An account that has none may still make the stream, and then takes no message.
        if self.jetstream.query_account().await.is_ok_and(|account| account.limits.max_memory == Some(0)) {
            return StorageType::File;
        }
        match self.jetstream.create_stream(self.queue(StorageType::Memory)).await {
            // Its words for having no memory store differ between a server, a cluster and an account.
            Err(error) if matches!(error.kind(), CreateStreamErrorKind::JetStream(_)) => StorageType::File,
            _ => StorageType::Memory,
        }
    }

    fn queue(&self, storage: StorageType) -> stream::Config {
        stream::Config {
            name: self.name(),
            subjects: vec![self.subject(Topic::Jobs)],
            retention: RetentionPolicy::WorkQueue,
            storage,
            ..Default::default()
        }
    }

    /// How often the client has connected.
    pub fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    pub async fn consumer(&self) -> Result<PullConsumer> {
        const DOING: &str = "cannot find the run's queue";
        let stream = self.jetstream.get_stream_no_info(self.name()).await.context(DOING)?;
        let name = stream.consumer_names().try_next().await.context(DOING)?.ok_or_else(|| Problem::new(DOING))?;
        stream.get_consumer(&name).await.context(DOING)
    }

    /// It may be gone already.
    pub async fn delete_queue(&self) -> Result<()> {
        match self.jetstream.delete_stream(self.name()).await {
            Err(error) if matches!(error.kind(), DeleteStreamErrorKind::JetStream(it) if it.code() == 404) => Ok(()),
            deleted => deleted.context("cannot delete the run's queue").map(drop),
        }
    }

    /// Either part may be gone already.
    pub async fn delete(&self) {
        let _ =
            tokio::join!(self.jetstream.delete_stream(self.name()), self.jetstream.delete_object_store(self.name()));
    }
}

fn not_set_up(error: impl Display) -> Trouble {
    Problem::new(format!("cannot set up the run on the NATS server: {error}")).hint(LIMITS_HINT).into()
}
