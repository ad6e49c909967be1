//! Watch mode: waiting for a change that calls for a run, and starting it.

use std::sync::Arc;

use super::{Launch, RunTab};
use crate::model::text::one_line;
use crate::model::{Context, Problem, Result};
use crate::run::{Round, Watch};
use crate::store::Store;
use crate::tui::{Cx, Mailbox};

impl RunTab {
    pub(super) fn start_watching(&mut self, cx: &mut Cx<Self>) {
        let is_own = self.active.is_some() || self.board.as_ref().map(|board| board.run.id) == self.own_run;
        match (&mut self.launch, is_own) {
            (Some(launch), true) => launch.is_watching = true,
            _ => {
                let Some(mut selection) = self.selection_shown() else { return };
                // A suite may gain tests.
                selection.tests.take_if(|_| cx.workspace().test_names(&selection.suite).is_ok());
                (self.launch, self.own_run) =
                    (Some(Launch { selection, options: cx.options(), is_watching: true, rebuilds: false }), None);
            }
        }
        self.watch(cx);
    }

    pub(super) fn is_watching(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| launch.is_watching)
    }

    pub(super) fn stop_watching(&mut self, cx: &mut Cx<Self>) {
        self.launch.iter_mut().for_each(|launch| launch.is_watching = false);
        cx.cancel("watch");
        cx.discard(self.watch.take());
    }

    /// In watch mode, waits for a change that calls for a run, and starts it.
    pub(super) fn watch(&mut self, cx: &mut Cx<Self>) {
        let Some(launch) = self.launch.as_ref().filter(|launch| launch.is_watching && self.active.is_none()) else {
            return;
        };
        let (root, selection, results) =
            (cx.workspace().root.clone(), launch.selection.clone(), Arc::clone(&cx.results));
        let (watch, last) = (self.watch.take(), self.basis.take().filter(|(run, _)| Some(*run) == self.own_run));
        let prepare = move |_: &_| Ok((watch.map_or_else(|| Watch::new(root, selection, last), Ok)?, results.open()?));
        cx.latest("watch", prepare, |tab, prepared: Result<_>, cx| match prepared {
            Ok((watch, store)) => cx.task(Some("watch"), |mailbox| await_round(watch, store, mailbox)),
            Err(trouble) => {
                tab.stop_watching(cx);
                cx.fail(trouble);
            }
        });
    }
}

async fn await_round(mut watch: Watch, store: Arc<Store>, mailbox: Mailbox<RunTab>) {
    loop {
        let round = tokio::task::block_in_place(|| watch.round(&store));
        let round = round.and_then(|round| match watch.unseen.take() {
            Some(trouble) if matches!(round, Round::Nothing) => Err(trouble).context("watch mode is incomplete"),
            _ => Ok(round),
        });
        let news = round.as_ref().map(Round::news).map_err(Clone::clone);
        mailbox
            .send(|_: &mut RunTab, cx: &mut Cx<_>| match news {
                Ok(news) => news.into_iter().for_each(|news| cx.notify(news)),
                // A file that is half edited must not put a list in front of its editor.
                Err(trouble) => cx.fail(Problem::new(format!("Cannot run: {}", one_line(&trouble.to_string())))),
            })
            .await;
        if let Ok(Round::Run { workspace, request, .. }) = round {
            let start = move |tab: &mut RunTab, cx: &mut Cx<_>| {
                tab.watch = Some(watch);
                tab.start(None, (workspace, store, *request), cx);
            };
            return mailbox.send(start).await;
        }
        if mailbox.stale().run_until_cancelled(watch.changed()).await.is_none() {
            return;
        }
    }
}
