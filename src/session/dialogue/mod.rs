//! The driver of a dialogue: logging in, sending each line at a prompt, and quitting.

mod blocking;
mod client;
mod keyboard;
mod outlook;
mod prompts;
mod reader;
mod terminal_state;

use std::time::Duration;

pub(super) use blocking::{OpenGrain, Progress};
pub use prompts::propose_prompt;
use tokio::time::Instant;

use self::client::{Client, Pause, WaitFor};
use super::driver::Next;
use super::keeper::Pid;
use super::linger::{Awaited, Linger, usual_work};
use super::pty::Pty;
use super::shell::last_lines_of;
use super::state::{Halt, SessionState};
use super::system::{Pending, SYSTEM};
use crate::compare::transcript_of;
use crate::model::{Context, Ending, Exchange, Exit, Grain, Input, Placeholder, Role, Sent, User};
use crate::terminal::InputMode;
use crate::workspace::config::{Dialogue, Prompt};

/// What the subject is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Command,
    /// The rest of a command: it shows a follow-up, or is in the middle of something.
    More,
}

pub(super) struct DialogueDriver<'a> {
    config: &'a Dialogue,
    client: Option<Client>,
    user: &'a User,
    waiting: Waiting,
    /// What the client had pending at its first prompt.
    usual_work: Vec<Pending>,
    unsent: usize,
}

impl<'a> DialogueDriver<'a> {
    pub fn new(config: &'a Dialogue, user: &'a User) -> Self {
        Self { config, client: None, user, waiting: Waiting::Command, usual_work: Vec::new(), unsent: 0 }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.client.as_ref().map(|client| client.pid)
    }

    pub fn unsent(&self) -> usize {
        self.unsent
    }

    /// Leaves a client of `user` waiting for a command.
    pub async fn start(&mut self, state: &mut SessionState<'_>, user: &'a User) -> Result<(), Halt> {
        if self.user != user || self.waiting == Waiting::More {
            self.finish(state).await?;
        }
        self.user = user;
        if self.client.is_none() { self.log_in(state).await } else { Ok(()) }
    }

    async fn log_in(&mut self, state: &mut SessionState<'_>) -> Result<(), Halt> {
        let setup = state.setup;
        let pty = Pty::open_translating().context("cannot open a terminal")?;
        let pid = state.start_client(&pty, self.user).await?;
        self.client = Some(Client::new(pid, pty, self.config.trust_prompt)?);

        let values = setup.values(&state.places, self.user);
        let mut sent = Sent::Nothing;
        let mut secret = String::new();
        let mut steps = self.config.login.iter();
        loop {
            let step = steps.next();
            // The prompt may come early: not every user is asked for a password.
            let prompts: Vec<_> = step.map(|step| &step.expect).into_iter().chain([&self.config.prompt]).collect();
            let wait = WaitFor { prompts: &prompts, timeout: setup.recipe.client.timeout, silence_is_enough: false };
            match (self.exchange(state, sent, &secret, &wait).await?, step) {
                (Pause::At(0), Some(step)) if step.send.uses(Placeholder::Password) => {
                    sent = Sent::Secret;
                    secret = step.send.fill(&values);
                }
                (Pause::At(0), Some(step)) => sent = Sent::Line(step.send.fill(&values)),
                (Pause::At(_), _) => break,
                (pause, _) => return Err(self.halt_at(state, pause).await),
            }
        }
        self.waiting = Waiting::Command;
        if let Some(client) = &mut self.client {
            client.note_first_prompt(state, self.config.unindent.clone())?;
        }
        if !setup.recipe.client.linger.is_zero() {
            let work = SYSTEM.pending_work(&state.client_processes());
            self.usual_work = usual_work(work, setup.recipe.client.linger);
        }
        Ok(())
    }

    pub async fn step(&mut self, state: &mut SessionState<'_>, grain: &Grain, next: Next) -> Result<(), Halt> {
        match self.send_grain(state, grain, next).await {
            // A grain such as `quit` must not keep the later grains of a coarse test from being compared.
            Err(Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. })) if next != Next::Nothing => {
                state.record(Exchange { exit: Some(Exit::SUCCESS), ..Exchange::note(Exit::SUCCESS.to_string()) });
                Ok(())
            }
            sent => sent,
        }
    }

    async fn send_grain(&mut self, state: &mut SessionState<'_>, grain: &Grain, next: Next) -> Result<(), Halt> {
        let client = &state.setup.recipe.client;
        let timeout = grain.timeout.unwrap_or(client.timeout);
        let prompts: Vec<_> = self.config.prompts().collect();
        let is_key = |input: &Input| matches!(input, Input::Key(_));
        let is_blank = |input: &Input| matches!(input, Input::Line(line) if line.trim().is_empty());
        self.unsent = grain.inputs.iter().filter(|input| !is_blank(input)).count();
        for (index, input) in grain.inputs.iter().enumerate() {
            let silence_is_enough = grain.inputs.get(index + 1).is_some_and(|next| is_key(next) || is_key(input));
            self.unsent -= usize::from(!is_blank(input));
            self.say(state, input, &WaitFor { prompts: &prompts, timeout, silence_is_enough }).await?;
        }
        if self.waiting == Waiting::Command {
            self.await_sentinel(state, timeout).await?;
        }
        if next != Next::SameUser && !client.linger.is_zero() {
            self.linger(state, client.linger).await?;
        }
        if self.waiting == Waiting::More {
            state.record(Exchange::note("the grain ended before the subject had stopped asking"));
            if let Some(key) = &self.config.cancel {
                let wait = WaitFor { prompts: &prompts, timeout, silence_is_enough: false };
                self.say(state, &Input::Key(key.clone()), &wait).await?;
            }
        }
        if let Some(client) = &mut self.client {
            let words = match self.waiting {
                Waiting::Command => client.state_at_prompt(),
                Waiting::More => client.state_at_question(),
            };
            note_terminal_state(state, words);
        }
        Ok(())
    }

    /// Sends one input, and waits for its whole answer.
    async fn say(&mut self, state: &mut SessionState<'_>, input: &Input, wait: &WaitFor<'_>) -> Result<(), Halt> {
        let sent = match input {
            Input::Line(line) => Sent::Line(line.clone()),
            Input::Key(key) => Sent::Key(key.clone()),
            // A dialogue's grains are refused if they have these.
            Input::Wait(_) | Input::Resize(_) => return Ok(()),
        };
        self.waiting = match self.exchange(state, sent, "", wait).await? {
            Pause::At(0) => Waiting::Command,
            Pause::At(_) | Pause::Silent => Waiting::More,
            pause => return Err(self.halt_at(state, pause).await),
        };
        Ok(())
    }

    /// Sends the sentinel command. Whatever comes before its answer is late output of the grain.
    async fn await_sentinel(&mut self, state: &mut SessionState<'_>, timeout: Duration) -> Result<(), Halt> {
        let Some(sentinel) = &self.config.sentinel else { return Ok(()) };
        let prompts: Vec<_> = self.config.prompts().collect();
        let deadline = Instant::now() + timeout;
        let grains_own = state.exchanges.len();
        let mut sent = Sent::Line(sentinel.send.clone());
        let mut heard = Vec::new();
        let end = loop {
            let timeout = deadline.saturating_duration_since(Instant::now());
            let wait = WaitFor { prompts: &prompts, timeout, silence_is_enough: false };
            let pause = self.exchange(state, sent, "", &wait).await?;
            if !matches!(pause, Pause::At(_)) {
                return Err(self.halt_at(state, pause).await);
            }
            for exchange in state.exchanges.drain(grains_own..) {
                heard.extend_from_slice(&exchange.printed().map(|printed| printed.without_echo()).unwrap_or_default());
            }
            if let Some(answer) = sentinel.expect.0.find_iter(&heard).last() {
                break answer.start();
            }
            sent = Sent::Nothing;
        };
        if let Some(last) = state.exchanges.last_mut().and_then(Exchange::printed_mut).filter(|_| end > 0) {
            last.redrawn_prompt = None;
            last.drawn_prompt = None;
            last.bytes.extend_from_slice(&heard[..end]);
        }
        Ok(())
    }

    async fn linger(&mut self, state: &mut SessionState<'_>, longest: Duration) -> Result<(), Halt> {
        let Some(client) = &mut self.client else { return Ok(()) };
        match client.linger(state, Linger::new(Awaited::Everything, longest, self.usual_work.clone())).await? {
            Pause::At(_) => Ok(()),
            pause => Err(self.halt_at(state, pause).await),
        }
    }

    /// Ends the client, if there is one.
    pub async fn finish(&mut self, state: &mut SessionState<'_>) -> Result<(), Halt> {
        let timeout = state.setup.recipe.client.timeout;
        // Anything that was sent to an open question would be taken for its answer.
        if self.client.is_some() && self.waiting == Waiting::Command {
            match self.quit(state, timeout).await? {
                Pause::Exited(exit @ Exit::Code(_)) => {
                    self.let_go(state);
                    state.note_exit(exit);
                }
                // Some servers end with their last client.
                Pause::At(_) | Pause::ServerExited(Exit::SUCCESS) => {}
                pause => return Err(self.halt_at(state, pause).await),
            }
        }
        let Some(client) = self.client.take() else { return Ok(()) };
        let keeper = &mut state.sandbox.keeper;
        let has_server_ended = state.server.as_mut().is_some_and(|it| it.exit(keeper, Some(client.pid)).is_some());
        let exit = client.hang_up(keeper, timeout).await?;
        if !has_server_ended {
            state.record(Exchange { exit: Some(exit).filter(|exit| !exit.is_crash()), ..Exchange::note("hung up") });
        }
        if exit.is_crash() { Err(Halt::Ended(Ending::of(Role::Client, exit, state.stage()))) } else { Ok(()) }
    }

    /// Asks the client to end, and answers each question of the logout that it asks, once.
    async fn quit(&mut self, state: &mut SessionState<'_>, timeout: Duration) -> Result<Pause, Halt> {
        let mut unanswered: Vec<_> = self.config.logout.iter().collect();
        let mut sent = self.config.quit.clone().map_or(Sent::EndOfInput, Sent::Line);
        loop {
            let prompts: Vec<_> = unanswered.iter().map(|step| &step.expect).chain(self.config.prompts()).collect();
            let wait = WaitFor { prompts: &prompts, timeout, silence_is_enough: false };
            match self.exchange(state, sent, "", &wait).await? {
                Pause::At(index) if index < unanswered.len() => {
                    let values = state.setup.values(&state.places, self.user);
                    sent = Sent::Line(unanswered.remove(index).send.fill(&values));
                }
                pause => return Ok(pause),
            }
        }
    }

    /// Lets go of a client that has exited of its own accord, and notes what it left the terminal in.
    fn let_go(&mut self, state: &mut SessionState) {
        if let Some(mut client) = self.client.take() {
            note_terminal_state(state, client.state_left());
        }
    }

    async fn exchange(
        &mut self,
        state: &mut SessionState<'_>,
        sent: Sent,
        secret: &str,
        wait: &WaitFor<'_>,
    ) -> Result<Pause, Halt> {
        let Some(client) = &mut self.client else { return Ok(Pause::Exited(Exit::SUCCESS)) };
        Ok(client.converse(state, sent, secret, wait).await?)
    }

    /// The ending that a pause other than a prompt stands for.
    async fn halt_at(&mut self, state: &mut SessionState<'_>, pause: Pause) -> Halt {
        let stage = state.stage();
        let ending = match pause {
            Pause::Exited(exit) => {
                if let Exit::Code(_) = exit {
                    self.let_go(state);
                }
                self.client = None;
                match state.ending_after(exit).await {
                    Ok(ending) => ending,
                    Err(halt) => return halt,
                }
            }
            Pause::ServerExited(exit) => Ending::of(Role::Server, exit, stage),
            Pause::PastLimit => state.past_limit(),
            Pause::TimedOut { advice, may_be_load } => Ending::TimedOut { stage, advice, busy: may_be_load },
            Pause::At(_) | Pause::Silent => {
                Ending::TimedOut { stage, advice: "it fell silent with no prompt".to_owned(), busy: false }
            }
        };
        match ending {
            _ if state.stage.is_some() => Halt::Ended(ending),
            Ending::TimedOut { advice, .. } => Halt::slow_start(format!("no prompt came in time; {advice}")),
            _ => {
                let said = last_lines_of(&state.secrets.hide(transcript_of(&state.exchanges)), 10);
                Halt::failed_start(format!("{} before the first prompt\n{said}", ending.manner()).trim_end().to_owned())
            }
        }
    }

    /// Sends an input that a tester has typed. `prompts` are the prompt and then the follow-ups.
    pub async fn say_by_hand(
        &mut self,
        state: &mut SessionState<'_>,
        input: &Input,
        prompts: &[Prompt],
        timeout: Duration,
    ) -> Result<Waiting, Halt> {
        let prompts: Vec<_> = prompts.iter().collect();
        self.waiting = Waiting::Command;
        if let Some(client) = &mut self.client {
            client.is_attended = true;
        }
        self.say(state, input, &WaitFor { prompts: &prompts, timeout, silence_is_enough: false }).await?;
        if self.waiting == Waiting::Command {
            self.await_sentinel(state, state.setup.recipe.client.timeout).await?;
        }
        Ok(self.waiting)
    }

    pub fn accept_as_prompt(&mut self) {
        self.waiting = Waiting::Command;
    }

    pub fn input_mode(&self) -> Option<InputMode> {
        self.client.as_ref()?.input_mode().ok()
    }
}

fn note_terminal_state(state: &mut SessionState, words: Vec<String>) {
    if let Some(last) = state.exchanges.iter_mut().rev().find_map(Exchange::printed_mut) {
        last.state = Some(words);
    }
}
