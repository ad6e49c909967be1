//! Waiting, for a bounded time, for work that is still pending after a client's last grain.

use std::time::Duration;

use tokio::time::Instant;

use super::keeper::Pid;
use super::system::{Pending, SYSTEM, Work};

/// A thread that goes on setting timers, and prints nothing for this long, is taken to be idle.
const QUIET: Duration = Duration::from_millis(250);

pub(super) struct Linger {
    /// The work that the subject has even at rest, such as a runtime's own timers.
    usual: Vec<Pending>,
    seen: Vec<Pending>,
    latest: Instant,
    quiet_from: Instant,
    has_seen_none: bool,
}

impl Linger {
    pub fn new(longest: Duration, usual: Vec<Pending>) -> Self {
        let now = Instant::now();
        Self { usual, seen: Vec::new(), latest: now + longest, quiet_from: now + QUIET, has_seen_none: false }
    }

    pub fn note_output(&mut self) {
        self.quiet_from = self.quiet_from.max(Instant::now() + QUIET);
    }

    pub fn has_seen_work(&self) -> bool {
        !self.seen.is_empty()
    }

    /// Looks at `processes` and their descendants. False once nothing more is to be expected of them in time.
    pub fn goes_on(&mut self, processes: &[Pid]) -> bool {
        let now = Instant::now();
        let mut pending = SYSTEM.pending_work(processes);
        pending.retain(|it| !self.usual.iter().any(|usual| usual.is_like(it)));
        pending
            .retain(|it| self.seen.contains(it) || !matches!(it.work, Work::Timer(wait) if now + wait > self.latest));
        if pending.is_empty() {
            // One process may have woken another while they were looked at in turn.
            return self.has_seen_work() && !std::mem::replace(&mut self.has_seen_none, true);
        }
        self.has_seen_none = false;
        for it in pending {
            let is_new = !self.seen.iter().any(|seen| seen.is_like(&it) && seen.work != Work::Running);
            let due = match it.work {
                Work::Running => now,
                Work::Timer(wait) if is_new => now + wait,
                Work::Alarm if is_new => self.latest,
                Work::Timer(_) | Work::Alarm => continue,
            };
            self.quiet_from = self.quiet_from.max(due + QUIET);
            if !self.seen.contains(&it) {
                self.seen.push(it);
            }
        }
        now < self.quiet_from.min(self.latest)
    }
}
