//! The lease under which a session with conflicts runs. Once it has run out the controller may start a conflicting
//! session elsewhere, so this one must not take another step.

use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use tokio::time::sleep;

use super::shift::{PAUSE, Shift};
use crate::run::remote::messages::{Answer, Ask, BEAT, LEASE, Turn};

/// When a lease ends, by a clock that goes on while the machine is suspended.
#[derive(Clone, Copy)]
pub struct Term(Duration);

fn now() -> Duration {
    clock_gettime(ClockId::Boottime).try_into().unwrap_or_default()
}

impl Term {
    /// To be taken before asking, so that it ends here sooner than on the controller.
    pub fn from_now() -> Self {
        Self(now() + LEASE)
    }

    fn left(self) -> Option<Duration> {
        self.0.checked_sub(now())
    }
}

impl Shift {
    /// Does `work` for as long as the controller renews the lease. Otherwise drops it, and gives the last answer.
    pub async fn under_lease<T>(&self, turn: Turn, term: Term, work: impl Future<Output = T>) -> Result<T, Answer> {
        let term = Mutex::new(term);
        let left = || term.lock().left();
        let renewing = async {
            sleep(BEAT).await;
            loop {
                let next = Term::from_now();
                match self.ask(&Ask::GoOn(turn), false).await {
                    Answer::Yes => {
                        *term.lock() = next;
                        sleep(BEAT).await;
                    }
                    Answer::Later | Answer::Failed(_) => sleep(PAUSE).await,
                    refusal @ (Answer::No | Answer::Taken) => break refusal,
                }
            }
        };
        let running_out = async {
            while let Some(left) = left() {
                sleep(left).await;
            }
        };
        // After a freeze the subject's output may wake this task before any timer does, so the clock is read first.
        let has_run_out = std::future::poll_fn(|_| if left().is_none() { Poll::Ready(()) } else { Poll::Pending });
        tokio::select! {
            biased;
            () = has_run_out => Err(Answer::Taken),
            () = running_out => Err(Answer::Taken),
            refusal = renewing => Err(refusal),
            done = work => Ok(done),
        }
    }
}
