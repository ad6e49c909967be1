//! One full-screen program on its terminal: pressing keys, and waiting until it has answered them.

use std::time::Duration;

use regex::bytes::Regex;
use tokio::time::{Instant, sleep_until};

use super::display::{Display, DisplayError};
use super::settling::{Goal, Habits, Look, Settling, has_short_timer};
use crate::model::{Exit, Problem, Trouble, text};
use crate::session::backoff::Backoff;
use crate::session::keeper::Pid;
use crate::session::linger::{Awaited, Linger, usual_work};
use crate::session::state::SessionState;
use crate::session::system::{Pending, Rest, SYSTEM, Work};
use crate::session::timeout::Deadline;
use crate::terminal::{Key, Screen};

/// Why a program's answer is not the settled screen that was waited for.
pub(super) enum Stop {
    Exited(Exit),
    ServerExited(Exit),
    TimedOut { advice: String, may_be_load: bool },
    PastLimit,
    Failed(Trouble),
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::Failed(trouble)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(Problem::new(format!("cannot use the terminal: {error}")).into())
    }
}

impl From<DisplayError> for Stop {
    fn from(error: DisplayError) -> Self {
        match error {
            DisplayError::Flood => Self::PastLimit,
            DisplayError::Io(error) => error.into(),
        }
    }
}

pub(super) struct Program {
    pub pid: Pid,
    pub display: Display,
    habits: Habits,
    usual_work: Vec<Pending>,
}

impl Program {
    pub fn new(pid: Pid, display: Display) -> Self {
        Self { pid, display, habits: Habits::default(), usual_work: Vec::new() }
    }

    /// Each key goes in one write, once the one before it has been read. So there is always room for it.
    pub fn press(&mut self, key: &Key) -> Result<(), Stop> {
        if key.is_ambiguous() {
            // What earlier keys drew must not pass for the answer to this one.
            self.display.screen();
        }
        self.display.pty.write_now(&key.bytes_in(self.display.emulator.cursor_keys()))?;
        Ok(())
    }

    pub async fn settle(
        &mut self,
        state: &mut SessionState<'_>,
        goal: Goal,
        deadline: &mut Deadline,
    ) -> Result<(), Stop> {
        let mut settling = Settling::new(goal, state.setup.recipe.client.linger);
        let begun = Instant::now();
        let mut updates_before = None;
        let mut backoff = Backoff::eager();
        loop {
            self.check_alive(state)?;
            let has_read = !self.display.pty.has_unread_input();
            let rest = if has_read { self.rest(state) } else { None };
            // Output is looked for after the program was seen to wait, since all that it drew is there by then.
            let has_drawn = self.display.take_in(state)?;
            // With a short timer, it may have woken since, and be in the middle of drawing.
            let may_have_woken = |rest: &Rest| has_drawn && (self.display.has_just_answered || has_short_timer(rest));
            let rest = rest.filter(|rest| !may_have_woken(rest));
            if has_read {
                let updates = self.display.emulator.updates();
                // Finding a change takes a copy of the screen, which most keys can do without.
                let is_watched = match goal {
                    Goal::FirstScreen | Goal::LineBeforeInterruption => true,
                    Goal::EndOfLine | Goal::AfterText => rest.as_ref().is_some_and(has_short_timer),
                    Goal::EscapeOver => rest.is_some(),
                    Goal::NextKey | Goal::Interruption => false,
                };
                let changed_at = is_watched.then(|| self.display.changed_at()).filter(|at| *at >= begun);
                let look = Look {
                    now: Instant::now(),
                    rest: rest.as_ref(),
                    changed_at,
                    updates: updates - *updates_before.get_or_insert(updates),
                    is_in_update: self.display.emulator.is_in_update(),
                    is_blank: goal == Goal::FirstScreen && self.display.screen().is_blank(),
                };
                if settling.is_over(&look, &mut self.habits) {
                    if !self.habits.is_restless && matches!(goal, Goal::FirstScreen | Goal::EndOfLine | Goal::AfterText)
                    {
                        self.display.give_up_update();
                    }
                    return Ok(());
                }
            }
            if deadline.has_passed() {
                return Err(timed_out(
                    state,
                    deadline,
                    advice(has_read, rest.is_some() && !self.display.is_drawing()).to_owned(),
                ));
            }
            if has_drawn {
                backoff = Backoff::eager();
            }
            self.pause(state, &mut backoff, deadline).await?;
        }
    }

    /// The screen on which `pattern` matches, once that is whole.
    pub async fn wait_for(
        &mut self,
        state: &mut SessionState<'_>,
        pattern: &Regex,
        goal: Goal,
        deadline: &mut Deadline,
    ) -> Result<Screen, Stop> {
        let shows_it = |screen: &Screen| pattern.is_match(screen.text().as_bytes());
        let mut backoff = Backoff::default();
        loop {
            self.check_alive(state)?;
            let has_read = !self.display.pty.has_unread_input();
            self.display.take_in(state)?;
            if has_read && !self.display.is_half_drawn() && shows_it(self.display.screen()) {
                break;
            }
            if deadline.has_passed() {
                let advice = format!("`{}` did not appear on the screen", text::visible(pattern.as_str()));
                return Err(timed_out(state, deadline, advice));
            }
            self.pause(state, &mut backoff, deadline).await?;
        }
        let first = self.display.screen().clone();
        self.settle(state, goal, deadline).await?;
        let whole = self.display.screen();
        Ok(if shows_it(whole) { whole.clone() } else { first })
    }

    /// Notes the work that it has even at its first screen.
    pub fn note_usual_work(&mut self, state: &mut SessionState) {
        let longest = state.setup.recipe.client.linger;
        if !longest.is_zero() {
            self.usual_work = usual_work(SYSTEM.pending_work(&state.client_processes()), longest);
        }
    }

    /// Gives work that is still pending the time to draw. True if it has changed the screen.
    pub async fn linger(&mut self, state: &mut SessionState<'_>) -> Result<bool, Stop> {
        let longest = state.setup.recipe.client.linger;
        if longest.is_zero() || !self.habits.is_calm() {
            return Ok(false);
        }
        let mut linger = Linger::new(Awaited::Everything, longest, self.usual_work.clone());
        let mut deadline = Deadline::after(longest);
        let mut backoff = Backoff::default();
        let mut before = None;
        while linger.goes_on(&state.client_processes()) {
            before.get_or_insert_with(|| self.display.screen().clone());
            self.pause(state, &mut backoff, &mut deadline).await?;
            if self.display.take_in(state)? {
                linger.note_output();
            }
        }
        let Some(before) = before.filter(|_| linger.has_seen_work()) else { return Ok(false) };
        self.settle(state, Goal::AfterText, &mut Deadline::after(state.setup.recipe.client.timeout)).await?;
        Ok(*self.display.screen() != before)
    }

    /// Shows what the program draws by itself, until it ends. It is safe to give up waiting.
    pub async fn watch(&mut self, state: &mut SessionState<'_>) -> Stop {
        let mut backoff = Backoff::default();
        loop {
            let mut deadline = Deadline::after(Duration::from_secs(1));
            let watched = async {
                self.check_alive(state)?;
                self.display.take_in(state)?;
                self.pause(state, &mut backoff, &mut deadline).await
            };
            if let Err(stop) = watched.await {
                return stop;
            }
        }
    }

    /// Fails if the program or its server has ended, once the screen shows all that was drawn.
    fn check_alive(&mut self, state: &mut SessionState<'_>) -> Result<(), Stop> {
        let keeper = &mut state.sandbox.keeper;
        if let Some(exit) = keeper.exit_of(self.pid) {
            self.display.take_in(state)?;
            self.display.give_up_update();
            return Err(Stop::Exited(exit));
        }
        match state.server.as_mut().and_then(|server| server.exit(keeper, Some(self.pid))) {
            Some(exit) => Err(Stop::ServerExited(exit)),
            None => Ok(()),
        }
    }

    /// Waits for output, for news from the keeper, or for a moment.
    async fn pause(
        &mut self,
        state: &mut SessionState<'_>,
        backoff: &mut Backoff,
        deadline: &mut Deadline,
    ) -> Result<(), Stop> {
        let keeper = &mut state.sandbox.keeper;
        tokio::select! {
            biased;
            heard = keeper.hear() => heard?,
            () = sleep_until(deadline.next_look()) => deadline.look(keeper),
            output = self.display.await_output() => output?,
            () = backoff.wait() => {}
        }
        Ok(())
    }

    fn rest(&self, state: &mut SessionState) -> Option<Rest> {
        let all = state.sandbox.keeper.children();
        let is_servers = |pid: &Pid| state.server.as_ref().is_some_and(|server| server.is_own(*pid));
        let servers: Vec<_> = all.iter().copied().filter(is_servers).collect();
        let mut clients = vec![self.pid];
        clients.extend(all.iter().filter(|pid| **pid != self.pid && !is_servers(pid)));
        let mut rest = SYSTEM.rest(&clients, &servers, self.display.pty.device)?;
        // An orphan that came meanwhile was not looked at.
        if state.sandbox.keeper.children() != all {
            return None;
        }
        let read_timer = self.display.pty.settings().ok()?.read_timer().filter(|_| rest.is_on_terminal);
        rest.timers.extend(read_timer.map(|length| Pending { thread: self.pid, work: Work::Timer(length) }));
        Some(rest)
    }
}

fn timed_out(state: &mut SessionState, deadline: &Deadline, advice: String) -> Stop {
    Stop::TimedOut { advice, may_be_load: deadline.may_be_load(&mut state.sandbox.keeper) }
}

fn advice(has_read: bool, is_asleep: bool) -> &'static str {
    if !has_read {
        return "it does not read its keys";
    }
    if is_asleep {
        return "it waits, but not for a key; if that is meant, follow the line with `#@ wait: REGEX`";
    }
    "it does not come to rest; if it never does, follow the line with `#@ wait: REGEX`"
}
