//! Waiting, for a bounded time, for work that is still pending after a grain.

use std::time::Duration;

use tokio::time::Instant;

use super::keeper::Pid;
use super::system::{Pending, SYSTEM, Work};

/// A thread that goes on setting timers, and prints nothing for this long, is taken to be idle.
const QUIET: Duration = Duration::from_millis(250);
/// How much later than it asked a thread may be woken.
const WAKING: Duration = Duration::from_millis(2);

/// Which work is waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    /// After the last grain: all that is new, and one more round of a thread that polls.
    Everything,
    /// Between grains: only a thread that has gone to sleep in the middle of something.
    NewSleeps,
}

pub(super) struct Linger {
    awaited: Awaited,
    /// The work that the subject has even at rest, such as a runtime's own timers.
    usual: Vec<Pending>,
    seen: Vec<Pending>,
    latest: Instant,
    quiet_from: Instant,
    /// When every thread that polls has woken once. Not known before the first look.
    round_ends: Option<Instant>,
    has_seen_none: bool,
}

/// What counts as usual of the work of processes at rest. A timer that is not due within `longest` excuses no shorter one.
pub(super) fn usual_work(mut pending: Vec<Pending>, longest: Duration) -> Vec<Pending> {
    pending.retain(|it| it.work.wait().is_none_or(|wait| wait <= longest));
    pending
}

/// How long it takes until each thread among `pending` that takes short sleeps has woken.
pub(super) fn one_round(pending: &[Pending]) -> Option<Duration> {
    let sleeps = pending.iter().filter_map(|it| if let Work::Sleep(wait) = it.work { Some(wait) } else { None });
    sleeps.filter(|wait| *wait <= QUIET).max().map(|longest| longest + WAKING)
}

impl Linger {
    pub fn new(awaited: Awaited, longest: Duration, usual: Vec<Pending>) -> Self {
        let now = Instant::now();
        Self {
            awaited,
            usual,
            seen: Vec::new(),
            latest: now + longest,
            quiet_from: now + QUIET,
            round_ends: None,
            has_seen_none: false,
        }
    }

    pub fn note_output(&mut self) {
        self.quiet_from = self.quiet_from.max(Instant::now() + QUIET);
    }

    pub fn has_seen_work(&self) -> bool {
        !self.seen.is_empty()
    }

    /// The usual work, with any that was waited for in vain.
    pub fn into_usual(self) -> Vec<Pending> {
        self.usual
    }

    /// Looks at `processes` and their descendants. False once nothing more is to be expected of them in time.
    pub fn goes_on(&mut self, processes: &[Pid]) -> bool {
        self.goes_on_with(SYSTEM.pending_work(processes))
    }

    /// The same, after a look that has found this `work`.
    pub fn goes_on_with(&mut self, work: Vec<Pending>) -> bool {
        let now = Instant::now();
        let is_usual = |it: &Pending| self.usual.iter().any(|usual| usual.is_like(it));
        let (usual, mut pending): (Vec<_>, Vec<_>) = work.into_iter().partition(is_usual);
        let round = one_round(&usual).filter(|_| self.awaited == Awaited::Everything);
        let round_ends = *self.round_ends.get_or_insert(now + round.unwrap_or_default());
        pending.retain(|it| self.is_worth_waiting_for(it, now));
        if pending.is_empty() {
            if now < round_ends.min(self.latest) {
                return true;
            }
            // One process may have woken another while they were looked at in turn.
            return self.has_seen_work() && !std::mem::replace(&mut self.has_seen_none, true);
        }
        self.has_seen_none = false;
        for it in &pending {
            self.expect(*it, now);
        }
        let has_time = now < self.quiet_from.min(self.latest);
        if !has_time {
            self.usual.append(&mut pending);
        }
        has_time
    }

    fn is_worth_waiting_for(&self, pending: &Pending, now: Instant) -> bool {
        let is_awaited = match pending.work {
            Work::Sleep(_) => true,
            Work::Ending => false,
            Work::Running | Work::Timer(_) | Work::Alarm => self.awaited == Awaited::Everything,
        };
        let is_due_in_time = pending.work.wait().is_none_or(|wait| now + wait <= self.latest);
        is_awaited && (is_due_in_time || self.seen.contains(pending))
    }

    /// Allows the time that `pending` needs, unless its thread only goes on setting timers.
    fn expect(&mut self, pending: Pending, now: Instant) {
        let is_new = !self.seen.iter().any(|seen| seen.is_like(&pending));
        let due = match pending.work {
            Work::Running => now,
            Work::Timer(wait) | Work::Sleep(wait) if is_new => now + wait,
            Work::Alarm if is_new => self.latest,
            Work::Timer(_) | Work::Sleep(_) | Work::Alarm | Work::Ending => return,
        };
        self.quiet_from = self.quiet_from.max(due + QUIET);
        if !self.seen.contains(&pending) {
            self.seen.push(pending);
        }
    }
}
