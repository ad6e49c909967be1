//! Running the project's own test command, and showing how far it is.

use std::sync::Arc;

use tokio::sync::watch;

use super::ExistingTests;
use super::preview::Preview;
use crate::capture::{Capture, Progress};
use crate::model::text::visible;
use crate::model::{Problem, Result};
use crate::tui::Cx;
use crate::tui::effect::Mailbox;
use crate::workspace::Workspace;

/// How much of the latest output is kept for the screen, in bytes.
const KEPT_OUTPUT: usize = 16 << 10;

/// What the screen shows while the command runs.
#[derive(Clone)]
pub(super) struct Running {
    pub state: String,
    /// As it was printed.
    pub output: Vec<u8>,
}

impl Running {
    pub fn new() -> Self {
        Self { state: "Making the version ready…".to_owned(), output: Vec::new() }
    }

    fn follow(&mut self, progress: Progress) {
        match progress {
            Progress::Building(bytes) | Progress::Printed(bytes) => {
                self.output.extend_from_slice(bytes);
                self.output.drain(..self.output.len().saturating_sub(KEPT_OUTPUT));
            }
            Progress::Started { version, .. } => self.state = format!("Running the command on {}…", visible(version)),
            Progress::Replayed { done, total } => self.state = format!("Replaying {done} of {total} calls…"),
        }
    }
}

/// The job is not dropped when it is cancelled, so that the suite has the time to clean up.
pub(super) fn start(typed: String, cx: &mut Cx<ExistingTests>) {
    let workspace = Arc::clone(cx.workspace());
    cx.task(Some("plan"), |mailbox: Mailbox<ExistingTests>| async move {
        let (sender, mut latest) = watch::channel(Running::new());
        let relay = async {
            while latest.changed().await.is_ok() {
                let running = latest.borrow_and_update().clone();
                mailbox.send(|screen: &mut ExistingTests, _: &mut Cx<_>| screen.show_running(running)).await;
            }
        };
        let (planned, ()) = futures_util::future::join(capture(&workspace, &typed, sender, &mailbox), relay).await;
        if let Some(planned) = planned.transpose() {
            mailbox.send(|screen: &mut ExistingTests, cx: &mut Cx<_>| screen.show(planned, cx)).await;
        }
    });
}

/// None if it was stopped.
async fn capture(
    workspace: &Arc<Workspace>,
    typed: &str,
    sender: watch::Sender<Running>,
    mailbox: &Mailbox<ExistingTests>,
) -> Result<Option<Preview>> {
    let words = shlex::split(typed).filter(|words| !words.is_empty());
    let words =
        words.ok_or_else(|| Problem::new("this is no command").hint("look for a quote that is never closed"))?;
    let capture = Capture::new(words.into_iter().map(Into::into).collect(), workspace.root.clone());
    let tell = |progress: Progress| sender.send_modify(|running| running.follow(progress));
    let captured = capture.run(workspace, tell, mailbox.stale()).await?;
    captured.map(Preview::of_capture).transpose()
}
