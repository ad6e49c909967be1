//! Ctrl-C, and the signals that ask a program to end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::model::{Context, Result};
use crate::report::Status;

/// Set from when a command hears of an interrupt until it has kept and printed what there is.
static IS_WINDING_UP: AtomicBool = AtomicBool::new(false);

/// Says that nothing would be lost if the process exited now.
pub(super) fn wound_up() {
    IS_WINDING_UP.store(false, Ordering::Relaxed);
}

pub(super) struct Interrupts([Signal; 3]);

impl Interrupts {
    pub fn new() -> Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hangup] = kinds.map(|kind| signal(kind).context("cannot listen for signals"));
        Ok(Self([interrupt?, terminate?, hangup?]))
    }

    pub async fn next(&mut self) {
        self.next_is_ctrl_c().await;
    }

    pub async fn next_is_ctrl_c(&mut self) -> bool {
        let signals = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        let (_, index, _) = futures_util::future::select_all(signals).await;
        IS_WINDING_UP.store(true, Ordering::Relaxed);
        index == 0
    }
}

/// Runs a command that leaves nothing worth keeping if it is cut short.
pub(super) async fn until_interrupted(command: impl Future<Output = Result<Status>>) -> Result<Status> {
    let mut interrupts = Interrupts::new()?;
    let command = async {
        tokio::select! {
            status = command => status,
            () = interrupts.next() => {
                wound_up();
                Ok(Status::Interrupted)
            }
        }
    };
    exiting_if_busy(command).await
}

/// Runs a command that listens for interrupts. If it is too busy to hear one, or to return once it has wound up, the
/// process exits. That is as safe as SIGKILL: the keepers clean up, and the store is whole.
pub(super) async fn exiting_if_busy(command: impl Future<Output = Result<Status>>) -> Result<Status> {
    exit_if_busy_after(&[SIGINT, SIGTERM, SIGHUP])?;
    command.await
}

/// The same for the workbench, in which Ctrl-C is a key or else the editor's.
pub(super) async fn exiting_if_hung_up(workbench: impl Future<Output = Result<Status>>) -> Result<Status> {
    exit_if_busy_after(&[SIGTERM, SIGHUP])?;
    workbench.await
}

fn exit_if_busy_after(signals: &[i32]) -> Result<()> {
    const LONGEST_WAIT: Duration = Duration::from_millis(1200);
    const LOOK: Duration = Duration::from_millis(50);
    let mut signals = signal_hook::iterator::Signals::new(signals).context("cannot listen for signals")?;
    let watch = move || {
        signals.forever().next();
        std::thread::sleep(LONGEST_WAIT);
        while IS_WINDING_UP.load(Ordering::Relaxed) {
            std::thread::sleep(LOOK);
        }
        signal_hook::low_level::exit(Status::Interrupted as i32);
    };
    std::thread::Builder::new().spawn(watch).context("cannot listen for signals")?;
    Ok(())
}
