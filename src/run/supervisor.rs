//! Ending a run in good time, whatever its threads are doing.
//!
//! Comparing or scanning a large file keeps a thread busy, and nothing can interrupt that. So a run has threads of its
//! own, and the caller's stay free for signals and keys. A run that does not heed a stop in time is left behind. It
//! starts nothing more, and if the process exits first, the keepers kill its subjects and remove its sandboxes.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::oneshot;

use super::saver::Saver;
use super::{End, Event};
use crate::model::{Context, Result};
use crate::store::Store;

/// How long a run that is stopped may take to clean up.
const CLEANING_UP: Duration = Duration::from_secs(1);

/// Runs `work`, passes its events on, saves its results, and then sends [`Event::Ended`]. `stop` is ready once the work
/// has been told to stop.
pub(super) async fn supervise<F: Future<Output = Result<End>>>(
    work: impl FnOnce(UnboundedSender<Event>) -> F + Send + 'static,
    stop: impl Future<Output = ()>,
    store: Arc<Store>,
    events: UnboundedSender<Event>,
) {
    let (sender, mut told) = mpsc::unbounded_channel();
    let mut ended = on_own_threads(move || work(sender));
    let patience = async {
        stop.await;
        tokio::time::sleep(CLEANING_UP).await;
    };
    tokio::pin!(patience);
    let mut saver = Saver::new(store);
    let end = loop {
        tokio::select! {
            biased;
            Some(event) = told.recv() => pass_on(event, &mut saver, &events),
            end = &mut ended => break end.context("the run ended unexpectedly").flatten(),
            () = &mut patience => break Ok(End::Stopped),
            () = saver.save_soon() => {}
        }
    };
    while let Ok(event) = told.try_recv() {
        pass_on(event, &mut saver, &events);
    }
    // After a stop, the large files of the tests that were cut short are not worth waiting for.
    let saved = if end == Ok(End::Stopped) { saver.save_results().await } else { saver.save_all().await };
    let _ = events.send(Event::Ended(end.and_then(|end| saved.map(|()| end))));
}

fn pass_on(event: Event, saver: &mut Saver, events: &UnboundedSender<Event>) {
    if matches!(event, Event::Finished(_) | Event::Revised { .. }) {
        saver.note_result();
    }
    // A listener that has gone does not end the run.
    let _ = events.send(event);
}

/// Answers once the work has ended, with all the tasks that it started.
fn on_own_threads<F: Future<Output = Result<End>>>(
    work: impl FnOnce() -> F + Send + 'static,
) -> oneshot::Receiver<Result<End>> {
    let (sender, receiver) = oneshot::channel();
    // If the thread cannot be started, the sender is dropped, which the receiver hears of.
    let _ = std::thread::Builder::new().spawn(move || {
        let runtime = tokio::runtime::Runtime::new().context("cannot start the run");
        let end = runtime.and_then(|runtime| runtime.block_on(work()));
        let _ = sender.send(end);
    });
    receiver
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_run_that_is_stopped_ends_while_its_thread_is_still_busy() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(folder.path()).unwrap());
        let (_release, released) = std::sync::mpsc::channel::<()>();
        let (has_begun, begun) = oneshot::channel();
        let work = move |sender: UnboundedSender<Event>| async move {
            let _ = sender.send(Event::Notice("busy".to_owned()));
            has_begun.send(()).unwrap();
            let _ = released.recv();
            Ok(End::Finished)
        };
        let (events, mut heard) = mpsc::unbounded_channel();
        supervise(work, async { begun.await.unwrap() }, store, events).await;
        assert!(matches!(heard.recv().await, Some(Event::Notice(_))));
        assert!(matches!(heard.recv().await, Some(Event::Ended(Ok(End::Stopped)))));
        assert!(heard.recv().await.is_none());
    }
}
