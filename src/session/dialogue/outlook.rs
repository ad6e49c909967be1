//! What a client that waits on its terminal may still do without any input.

use std::fs::File;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::Instant;

use crate::session::keeper::Pid;
use crate::session::system::{Pending, SYSTEM, Work};

/// A callback that is due within this time belongs to the input that set it.
const SOON: Duration = Duration::from_millis(250);
/// The longest that a prompt is held back for such work.
const LONGEST_HOLD: Duration = Duration::from_millis(500);
/// After this many holds in vain, the client is taken to be always at work.
const HOLDS_IN_VAIN: u32 = 3;
/// A timer of this length that another thread has had from the start is a runtime's own, such as a garbage collector's.
const HOUSEKEEPING: Duration = Duration::from_secs(2);

pub(super) struct Outlook {
    pid: Pid,
    terminal: u64,
    /// Not known until its main thread has been seen to wait at a prompt.
    has_event_loop: Option<bool>,
    /// Whether that had a short timer before any input, and so always has one.
    ticks: bool,
    housekeeping: Vec<Pending>,
    held_since: Option<Instant>,
    holds_in_vain: u32,
}

impl Outlook {
    pub fn new(pid: Pid, terminal: u64) -> Self {
        Self {
            pid,
            terminal,
            has_event_loop: None,
            ticks: false,
            housekeeping: Vec::new(),
            held_since: None,
            holds_in_vain: 0,
        }
    }

    /// Finds out how the client waits, at a prompt. `kept` is the file that tells.
    pub fn look(&mut self, kept: &OnceLock<File>, is_first_prompt: bool) {
        if self.has_event_loop.is_some() {
            return;
        }
        self.has_event_loop = SYSTEM.is_in_event_loop(self.pid, kept);
        if is_first_prompt && self.has_event_loop == Some(true) {
            let mut work = SYSTEM.pending_work(&[self.pid]);
            self.ticks = work.iter().any(|it| self.is_callback(it));
            work.retain(|it| it.thread != self.pid && it.work.wait().is_some_and(|wait| wait >= HOUSEKEEPING));
            self.housekeeping = work;
        }
    }

    pub fn begin_exchange(&mut self) {
        self.held_since = None;
    }

    /// Whether to wait a little at a prompt, so that luck does not decide if some output comes before the next input.
    /// An editor that has drawn its prompt may have another thread colour it.
    pub fn holds_back_prompt(&mut self, is_drawn: bool) -> bool {
        if !(is_drawn || self.has_event_loop == Some(true)) || self.holds_in_vain >= HOLDS_IN_VAIN {
            return false;
        }
        if self.has_settled() {
            return false;
        }
        let is_in_vain = self.held_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_HOLD;
        self.holds_in_vain += u32::from(is_in_vain);
        !is_in_vain
    }

    /// Whether it has an event loop, in which nothing runs or is soon due. Its runtime's own timers keep it from being idle.
    pub fn has_run_callbacks(&self) -> bool {
        self.awaits_callbacks() && self.has_settled()
    }

    fn awaits_callbacks(&self) -> bool {
        self.has_event_loop == Some(true) && !self.ticks
    }

    fn has_settled(&self) -> bool {
        let is_awaited = |timer: &Pending| self.awaits_callbacks() && self.is_callback(timer);
        SYSTEM.rest(&[self.pid], &[], self.terminal).is_some_and(|rest| !rest.timers.iter().any(is_awaited))
    }

    /// Whether nothing but input can wake `processes` within `timeout`.
    pub fn is_idle(&self, processes: &[Pid], timeout: Duration) -> bool {
        let may_fire = |timer: &Pending| {
            timer.work.wait().is_none_or(|wait| wait <= timeout) && !self.housekeeping.contains(timer)
        };
        let is_resting = || {
            let rest = SYSTEM.rest(processes, &[], self.terminal);
            rest.is_some_and(|rest| rest.is_on_terminal && !rest.timers.iter().any(may_fire))
        };
        is_resting() && SYSTEM.hears_only(processes, self.terminal) && is_resting()
    }

    fn is_callback(&self, pending: &Pending) -> bool {
        pending.thread == self.pid && matches!(pending.work, Work::Timer(wait) if wait <= SOON)
    }
}
