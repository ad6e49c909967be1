//! A script while it runs: feeding the shell, and gathering what comes back until it ends.

use tokio::time::sleep_until;

use super::calls::Calls;
use super::pipes::Pipes;
use crate::model::{Context, Ending, Exit, Streams};
use crate::session::Live;
use crate::session::backoff::Backoff;
use crate::session::driver::Next;
use crate::session::keeper::Pid;
use crate::session::linger::{Awaited, Linger};
use crate::session::live::Stream;
use crate::session::shell::last_words;
use crate::session::state::{Allowance, Flood, Halt, SessionState};
use crate::session::system::signal_group;
use crate::session::timeout::Deadline;

pub(super) struct Running<'a> {
    /// What the shell has yet to be given.
    input: &'a [u8],
    streams: Streams,
    pub calls: Calls,
    /// Otherwise the shell exits with the script, which saves a round trip.
    ends_by_report: bool,
    /// Whether the script may leave calls in the background.
    has_background: bool,
}

impl<'a> Running<'a> {
    pub fn new(input: &'a [u8], next: Next, has_background: bool) -> Self {
        Self {
            input,
            streams: Streams::default(),
            calls: Calls::default(),
            ends_by_report: next != Next::Nothing,
            has_background,
        }
    }

    /// Whether the shell has come through the script, and waits for another.
    pub fn is_shell_ready(&self) -> bool {
        self.calls.script_status().is_some()
    }

    pub fn into_streams(self) -> Streams {
        self.calls.file_in(self.streams, self.has_background)
    }

    /// Gives how the script ended.
    pub async fn wait_for_end(
        &mut self,
        state: &mut SessionState<'_>,
        shell: Pid,
        mut deadline: Deadline,
    ) -> Result<Exit, Halt> {
        let mut is_interrupted = false;
        loop {
            let shell_exit = state.sandbox.keeper.exit_of(shell);
            let is_quick = deadline.begun.elapsed() < Pipes::UNWATCHED && self.input.is_empty();
            if shell_exit.is_some() || !is_quick || self.ends_by_report {
                self.exchange_bytes(state)?;
            }
            if let Some(exit) = self.calls.script_status().or(shell_exit) {
                return Ok(exit);
            }
            if deadline.has_passed() {
                let last = if self.streams.stderr.is_empty() { &self.streams.stdout } else { &self.streams.stderr };
                let busy = deadline.may_be_load(&mut state.sandbox.keeper);
                let advice = last_words(&state.secrets.hide(last.as_slice()));
                return Err(Halt::Ended(Ending::TimedOut { stage: state.stage(), advice, busy }));
            }
            let (keeper, pipes) = state.sandbox.keeper_and_pipes()?;
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                ready = pipes.wait_for_report(), if is_quick && self.ends_by_report => ready.context("cannot use a pipe")?,
                () = sleep_until(deadline.begun + Pipes::UNWATCHED), if is_quick => {}
                () = sleep_until(deadline.next_look()), if !is_quick => deadline.look(keeper),
                ready = pipes.wait_for_any(!self.input.is_empty()), if !is_quick => ready.context("cannot use a pipe")?,
            }
            if !is_interrupted && state.live.is_some_and(Live::is_hurried) {
                is_interrupted = signal_group(shell, libc::SIGINT);
            }
        }
    }

    /// Gives what the script left in the background the time to print.
    pub async fn linger(&mut self, state: &mut SessionState<'_>) -> Result<(), Halt> {
        let longest = state.setup.recipe.client.linger;
        let mut linger = Linger::new(Awaited::Everything, longest, Vec::new());
        let mut backoff = Backoff::default();
        while !longest.is_zero() && linger.goes_on(&state.client_processes()) {
            if self.exchange_bytes(state)? {
                linger.note_output();
            }
            tokio::select! {
                biased;
                heard = state.sandbox.keeper.hear() => heard?,
                () = backoff.wait() => {}
            }
        }
        if linger.has_seen_work() || self.has_background {
            self.exchange_bytes(state)?;
        }
        Ok(())
    }

    /// Writes what there is room for, and reads what has arrived. True if that was any output.
    fn exchange_bytes(&mut self, state: &mut SessionState<'_>) -> Result<bool, Halt> {
        let pipes = state.sandbox.pipes()?;
        if !self.input.is_empty() {
            self.input = &self.input[pipes.write_now(self.input).context("cannot use a pipe")?..];
        }
        // The reports come first: all that a script printed is in the pipes by the time that it reports its end.
        pipes.read_reports(&mut self.calls.unread).context("cannot use a pipe")?;
        self.calls.read();
        let mut fresh = 0;
        for (stream, bytes) in [(Stream::Stdout, &mut self.streams.stdout), (Stream::Stderr, &mut self.streams.stderr)]
        {
            let known = bytes.len();
            pipes.read_output(stream, bytes).context("cannot use a pipe")?;
            fresh += bytes.len() - known;
            if let Some(live) = state.live.filter(|_| bytes.len() > known) {
                live.append(stream, &bytes[known..]);
            }
        }
        for relay in self.calls.relays.drain(..) {
            state.sandbox.keeper.overlook(relay);
        }
        if let Err(Flood) = state.allowance.spend(fresh) {
            for bytes in [&mut self.streams.stdout, &mut self.streams.stderr] {
                bytes.truncate(Allowance::KEPT_OF_FLOOD);
                bytes.shrink_to_fit();
            }
            return Err(Halt::Ended(state.past_limit()));
        }
        Ok(fresh > 0)
    }
}
