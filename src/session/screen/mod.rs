//! The driver of a full-screen program: pressing each line's keys, and taking the screen once it has settled.

mod display;
mod inputs;
mod program;
mod settling;

use std::time::Duration;

use self::display::Display;
use self::inputs::{Answer, await_text, goal_before, press_all, press_line};
use self::program::{Program, Stop};
use self::settling::Goal;
use super::driver::Next;
use super::keeper::Pid;
use super::pty::Pty;
use super::shell::last_lines_of;
use super::state::{Allowance, Flood, Halt, SessionState};
use super::system::signal_group;
use super::timeout::Deadline;
use crate::model::{Context, Ending, Exchange, Exit, Grain, Input, Output, Role, Sent, Trouble, User, keys_in};
use crate::terminal::{Key, Screen};
use crate::workspace::config;

pub(super) struct ScreenDriver<'a> {
    config: &'a config::Screen,
    program: Option<Program>,
    user: &'a User,
    unsent: usize,
}

impl<'a> ScreenDriver<'a> {
    pub fn new(config: &'a config::Screen, user: &'a User) -> Self {
        Self { config, program: None, user, unsent: 0 }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.program.as_ref().map(|program| program.pid)
    }

    pub fn unsent(&self) -> usize {
        self.unsent
    }

    /// Leaves a program of `user` at its first screen, unless there is one already.
    pub async fn start(&mut self, state: &mut SessionState<'_>, user: &'a User) -> Result<(), Halt> {
        if self.user != user {
            self.finish(state).await?;
        }
        self.user = user;
        if self.program.is_some() {
            return Ok(());
        }
        let setup = state.setup;
        let pty = Pty::open_screen(self.config.size).context("cannot open a terminal")?;
        let pid = state.start_client(&pty, self.user).await?;
        let program = self.program.insert(Program::new(pid, Display::new(pty, self.config.size)));
        let settled = program.settle(state, Goal::FirstScreen, &mut Deadline::after(setup.recipe.client.timeout)).await;
        program.note_usual_work(state);
        self.record(state, Sent::Nothing, settled.map(|()| None)).await
    }

    pub async fn step(&mut self, state: &mut SessionState<'_>, grain: &Grain, next: Next) -> Result<(), Halt> {
        match self.send_grain(state, grain, next).await {
            // A grain that quits must not keep the later grains of a coarse test from being compared.
            Err(Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. })) if next != Next::Nothing => {
                state.note_exit(Exit::SUCCESS);
                Ok(())
            }
            sent => sent,
        }
    }

    async fn send_grain(&mut self, state: &mut SessionState<'_>, grain: &Grain, next: Next) -> Result<(), Halt> {
        let timeout = grain.timeout.unwrap_or(state.setup.recipe.client.timeout);
        let is_blank = |input: &Input| matches!(input, Input::Line(line) if line.is_empty());
        let inputs: Vec<_> = grain.inputs.iter().filter(|input| !is_blank(input)).collect();
        self.unsent = inputs.len();
        for (index, input) in inputs.iter().enumerate() {
            self.send(state, input, goal_before(inputs.get(index + 1).copied()), timeout).await?;
        }
        // A grain of blank lines sends nothing, and shows the screen as it is.
        if inputs.is_empty() {
            self.record(state, Sent::Line(String::new()), Ok(None)).await?;
        }
        let Some(program) = self.program.as_mut().filter(|_| next != Next::SameUser) else { return Ok(()) };
        match program.linger(state).await {
            Ok(false) => Ok(()),
            lingered => self.record(state, Sent::Nothing, lingered.map(|_| None)).await,
        }
    }

    /// Without a `goal`, the screen after keys is left to the next input.
    async fn send(
        &mut self,
        state: &mut SessionState<'_>,
        input: &Input,
        goal: Option<Goal>,
        timeout: Duration,
    ) -> Result<(), Halt> {
        let Some(program) = &mut self.program else { return Ok(()) };
        state.sandbox.check_leave()?;
        let deadline = &mut Deadline::after(timeout);
        let Answer { sent, screen, is_whole } = match input {
            Input::Line(line) => {
                let keys = keys_in(line).map_err(Trouble::from)?;
                press_line(program, state, Sent::Line(line.clone()), &keys, goal, deadline).await
            }
            Input::Key(key) => {
                press_line(program, state, Sent::Key(key.clone()), std::slice::from_ref(key), goal, deadline).await
            }
            Input::Resize(size) => {
                program.display.resize(*size).context("cannot resize the terminal")?;
                press_line(program, state, Sent::Resize(*size), &[], goal, deadline).await
            }
            Input::Wait(source) => await_text(program, state, source, goal, deadline).await?,
        };
        if is_whole {
            self.unsent = self.unsent.saturating_sub(1);
        }
        if goal.is_none() && matches!(screen, Ok(None)) {
            state.record(Exchange::new(sent, Output::None));
            return Ok(());
        }
        self.record(state, sent, screen).await
    }

    /// Ends the program, if there is one.
    pub async fn finish(&mut self, state: &mut SessionState<'_>) -> Result<(), Halt> {
        let timeout = state.setup.recipe.client.timeout;
        if let Some(quit) = self.config.quit.clone().filter(|_| self.program.is_some()) {
            let unsent = self.unsent;
            let sent = self.send(state, &Input::Line(quit), Some(Goal::EndOfLine), timeout).await;
            self.unsent = unsent;
            match sent {
                Err(Halt::Ended(Ending::Exited { role: Role::Client, code, .. })) => state.note_exit(Exit::Code(code)),
                // Some servers end with their last client.
                Ok(()) | Err(Halt::Ended(Ending::Exited { role: Role::Server, code: 0, .. })) => {}
                Err(halt) => return Err(halt),
            }
        }
        let Some(program) = self.program.take() else { return Ok(()) };
        let exit = hang_up(program, state, timeout).await?;
        state.record(Exchange { exit: Some(exit).filter(|exit| !exit.is_crash()), ..Exchange::note("hung up") });
        if exit.is_crash() { Err(Halt::Ended(Ending::of(Role::Client, exit, state.stage()))) } else { Ok(()) }
    }

    /// Presses a key that a tester has typed, and waits only until the program could take another.
    pub async fn press_by_hand(&mut self, state: &mut SessionState<'_>, key: &Key) -> Result<(), Halt> {
        let Some(program) = &mut self.program else { return Ok(()) };
        state.allowance = Allowance::whole();
        let deadline = &mut Deadline::after(state.setup.recipe.client.timeout);
        let pressed = press_all(program, state, &mut std::slice::from_ref(key), deadline).await;
        match pressed {
            Ok(()) | Err(Stop::TimedOut { .. }) => Ok(()),
            Err(stop) => self.record(state, Sent::Key(key.clone()), Err(stop)).await,
        }
    }

    /// Sends a line that a tester has typed, or a directive, as a test would.
    pub async fn say_by_hand(
        &mut self,
        state: &mut SessionState<'_>,
        input: &Input,
        timeout: Duration,
    ) -> Result<(), Halt> {
        self.send(state, input, Some(Goal::EndOfLine), timeout).await
    }

    /// Keeps the live window up to date, until the program ends. It is safe to give up waiting.
    pub async fn watch(&mut self, state: &mut SessionState<'_>) -> Halt {
        let Some(program) = &mut self.program else { return std::future::pending().await };
        let stop = program.watch(state).await;
        match self.record(state, Sent::Nothing, Err(stop)).await {
            Err(halt) => halt,
            Ok(()) => unreachable!("a stop is always a halt"),
        }
    }

    /// Adds an exchange to `state`. Its screen is the one in `answer`, or else the one that shows now.
    async fn record(
        &mut self,
        state: &mut SessionState<'_>,
        sent: Sent,
        answer: Result<Option<Screen>, Stop>,
    ) -> Result<(), Halt> {
        let Some(Program { display, .. }) = &mut self.program else { return Ok(()) };
        let mut screen = match &answer {
            Ok(Some(screen)) => screen.clone(),
            // How far a flood got is luck.
            Err(Stop::PastLimit) => Screen { columns: display.screen().columns, ..Screen::default() },
            _ => display.screen().clone(),
        };
        if matches!(answer, Err(Stop::Exited(Exit::Code(_)))) && state.setup.compared.terminal {
            screen.remarks.extend(display.state_left());
        }
        display.forget_events();
        let kept = state.allowance.spend(screen.weight()).map_err(|Flood| Stop::PastLimit);
        let stop = answer.err().or(kept.err());
        let shown = if stop.is_some() { screen.text() } else { String::new() };
        state.record(Exchange::new(sent, Output::Screen(screen)));
        match stop {
            Some(stop) => Err(self.halt_at(state, stop, &shown).await),
            None => Ok(()),
        }
    }

    /// The ending that `stop` stands for. `shown` is the text of the last screen.
    async fn halt_at(&mut self, state: &mut SessionState<'_>, stop: Stop, shown: &str) -> Halt {
        let stage = state.stage();
        let ending = match stop {
            Stop::Exited(exit) => {
                self.program = None;
                match state.ending_after(exit).await {
                    Ok(ending) => ending,
                    Err(halt) => return halt,
                }
            }
            Stop::ServerExited(exit) => Ending::of(Role::Server, exit, stage),
            Stop::PastLimit => state.past_limit(),
            Stop::TimedOut { advice, may_be_load } => Ending::TimedOut { stage, advice, busy: may_be_load },
            Stop::Failed(trouble) => return Halt::Failed(trouble),
        };
        match ending {
            _ if state.stage.is_some() => Halt::Ended(ending),
            Ending::TimedOut { .. } => Halt::slow_start("it neither drew a screen nor waited for a key in time".into()),
            _ => {
                let said = last_lines_of(&state.secrets.hide(shown.trim().as_bytes()), 10);
                Halt::failed_start(format!("{} before the first key\n{said}", ending.manner()).trim_end().to_owned())
            }
        }
    }
}

/// Ends a program as a closed window would, and tells how it took that.
async fn hang_up(mut program: Program, state: &mut SessionState<'_>, timeout: Duration) -> Result<Exit, Trouble> {
    let pid = program.pid;
    // The signal comes first. With the end of its input at the same moment, luck would decide which it acts on.
    signal_group(pid, libc::SIGHUP);
    let live = state.live.take();
    let settled = program.settle(state, Goal::Interruption, &mut Deadline::after(timeout)).await;
    state.live = live;
    if let Err(Stop::Failed(trouble)) = settled {
        return Err(trouble);
    }
    drop(program);
    state.sandbox.keeper.wait_or_kill(pid, timeout).await
}
