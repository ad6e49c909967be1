//! Knowing whether a run's results have been committed, so that a stop waits for the disk only if it must.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::model::{Context, Result};
use crate::store::Store;

/// The store commits sooner than this of its own accord, so asking costs little.
const DELAY: Duration = Duration::from_millis(500);

pub(super) struct Saver {
    store: Arc<Store>,
    /// When the first result came that no flush covers.
    unsaved_since: Option<Instant>,
    flushing: Option<JoinHandle<Result<()>>>,
    /// The store goes on refusing writes after a failure, so the run hears of it in that way too.
    saved: Result<()>,
}

impl Saver {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, unsaved_since: None, flushing: None, saved: Ok(()) }
    }

    pub fn note_result(&mut self) {
        self.unsaved_since.get_or_insert_with(Instant::now);
    }

    /// Returns once it has started a flush for results that have waited a while. It is safe to give up waiting.
    pub async fn save_soon(&mut self) {
        self.finish_flush().await;
        match self.unsaved_since {
            Some(since) => tokio::time::sleep_until(since + DELAY).await,
            None => std::future::pending().await,
        }
        self.start_flush();
    }

    pub async fn save_results(mut self) -> Result<()> {
        if self.unsaved_since.is_some() {
            return self.save_all().await;
        }
        self.finish_flush().await;
        self.saved
    }

    pub async fn save_all(mut self) -> Result<()> {
        self.start_flush();
        self.finish_flush().await;
        self.saved
    }

    fn start_flush(&mut self) {
        let store = Arc::clone(&self.store);
        self.unsaved_since = None;
        self.flushing = Some(tokio::task::spawn_blocking(move || store.flush()));
    }

    async fn finish_flush(&mut self) {
        let Some(flushing) = &mut self.flushing else { return };
        let flushed = flushing.await.context("cannot save the results").flatten();
        self.flushing = None;
        if self.saved.is_ok() {
            self.saved = flushed;
        }
    }
}
