//! What one controller has on the server, and its names there.

use async_nats::Client;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy, StorageType};
use async_nats::jetstream::{self, object_store};
use futures_util::TryStreamExt;

use super::messages::ACK_WAIT;
use crate::model::{Context, Problem, Result};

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
        format!("gristmill.{:016x}.{}", self.id, ["jobs", "asks", "glimpses"][topic as usize])
    }

    /// Makes whatever is missing. The consumer comes last, so where it exists, all does.
    pub async fn create(&self) -> Result<()> {
        const DOING: &str = "cannot set up the run on the NATS server";
        let files = object_store::Config { bucket: self.name(), ..Default::default() };
        if self.jetstream.get_object_store(self.name()).await.is_err() {
            self.jetstream.create_object_store(files).await.context(DOING)?;
        }
        let jobs = stream::Config {
            name: self.name(),
            subjects: vec![self.subject(Topic::Jobs)],
            retention: RetentionPolicy::WorkQueue,
            // Jobs hold passwords, which must not reach the server's disk.
            storage: StorageType::Memory,
            ..Default::default()
        };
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
        let stream = self.jetstream.get_or_create_stream(jobs).await.context(DOING)?;
        stream.create_consumer(workers).await.context(DOING).map(drop)
    }

    pub async fn consumer(&self) -> Result<PullConsumer> {
        const DOING: &str = "cannot find the run's queue";
        let stream = self.jetstream.get_stream_no_info(self.name()).await.context(DOING)?;
        let name = stream.consumer_names().try_next().await.context(DOING)?.ok_or_else(|| Problem::new(DOING))?;
        stream.get_consumer(&name).await.context(DOING)
    }

    /// Either part may be gone already.
    pub async fn delete(&self) {
        let _ =
            tokio::join!(self.jetstream.delete_stream(self.name()), self.jetstream.delete_object_store(self.name()));
    }
}
