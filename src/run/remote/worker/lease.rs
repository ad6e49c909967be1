//! The lease under which a session with conflicts runs. Once it has run out the controller may start a conflicting
//! session elsewhere, so this one must not take another step.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;

use super::shift::{PAUSE, Shift};
use crate::run::remote::messages::{Answer, Ask, BEAT, LEASE, Turn};
use crate::session::clock;

/// When it ends, by a clock that goes on while the machine is suspended.
#[derive(Clone)]
pub struct Lease(Arc<Mutex<Duration>>);

impl Lease {
    /// To be made before asking, so that it ends here sooner than on the controller.
    pub fn from_now() -> Self {
        Self(Arc::new(Mutex::new(clock() + LEASE)))
    }

    fn left(&self) -> Option<Duration> {
        self.0.lock().checked_sub(clock())
    }

    pub fn holds(&self) -> bool {
        self.left().is_some()
    }
}

impl Shift {
    /// Does `work` for as long as the controller renews the lease. Otherwise drops it, and gives the last answer.
    ///
    /// A freeze can come in the middle of a step of `work`, which must therefore check the lease before each input.
    pub async fn under_lease<T>(&self, turn: Turn, lease: &Lease, work: impl Future<Output = T>) -> Result<T, Answer> {
        let renewing = async {
            sleep(BEAT).await;
            loop {
                let asked = clock();
                match self.ask(&Ask::GoOn(turn)).await {
                    Answer::Yes => {
                        *lease.0.lock() = asked + LEASE;
                        sleep(BEAT).await;
                    }
                    Answer::Later | Answer::Failed(_) => sleep(PAUSE).await,
                    refusal @ (Answer::No | Answer::Taken) => break refusal,
                }
            }
        };
        let running_out = async {
            while let Some(left) = lease.left() {
                sleep(left).await;
            }
        };
        // After a freeze the subject's output may wake this task before any timer does, so the clock is read first.
        let has_run_out = std::future::poll_fn(|_| if lease.holds() { Poll::Pending } else { Poll::Ready(()) });
        tokio::select! {
            biased;
            () = has_run_out => Err(Answer::Taken),
            () = running_out => Err(Answer::Taken),
            refusal = renewing => Err(refusal),
            done = work => lease.holds().then_some(done).ok_or(Answer::Taken),
        }
    }
}
