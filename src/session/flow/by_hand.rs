//! What a recorder needs of a session, beyond starting it.

use std::time::Duration;

use super::Session;
use super::together::{BLOCKED, BlockedStep, OpenClients, dialogue_of};
use crate::model::{Exchange, Grain, Input, User};
use crate::session::dialogue::OpenGrain;
use crate::session::driver::{Driver, Next};
use crate::session::secrets::hide_in_exchanges;
use crate::session::standstill::Standstill;
use crate::session::{Halt, Waiting};
use crate::terminal::{InputMode, Key};
use crate::workspace::config::Prompt;

/// What came of one input.
pub struct Reply {
    pub waiting: Result<Waiting, Halt>,
    pub exchanges: Vec<Exchange>,
}

impl Reply {
    pub fn empty() -> Self {
        Self { waiting: Ok(Waiting::Command), exchanges: Vec::new() }
    }
}

impl<'a> Session<'a> {
    /// Leaves a client of `user` waiting for a command, as between two grains of a test.
    pub async fn start_grain(&mut self, user: &'a User) -> Result<(), Halt> {
        self.state.allowance.begin_grain();
        let handover = if self.open_clients.is_some() {
            self.turn_to_user(user);
            self.await_blocked_step().await?;
            self.log_in_beside_others(user).await
        } else {
            self.driver.start(&mut self.state, user).await
        };
        self.state.exchanges.clear();
        handover
    }

    /// From now on the client of `user`, which is the one that runs, and each later one stay open.
    pub fn keep_clients_open(&mut self, user: &'a User) {
        self.open_clients.get_or_insert_with(|| OpenClients::of(user));
    }

    /// As [`Self::start_grain`], but does not wait for a client that is blocked.
    pub async fn change_user(&mut self, user: &'a User) -> Result<(), Halt> {
        if self.open_clients.is_some() {
            self.turn_to_user(user);
            self.note_user();
        }
        if self.is_blocked() { Ok(()) } else { self.start_grain(user).await }
    }

    /// Whether the current client has yet to answer its last input.
    pub fn is_blocked(&mut self) -> bool {
        self.open_clients.is_some() && self.blocked_step().is_some()
    }

    /// As [`Self::say_by_hand`], where any input may block or release another.
    async fn say_beside_others(&mut self, input: &Input, prompts: &[Prompt], timeout: Duration) -> Reply {
        let waiting = self.say_unless_blocked(input, prompts, timeout).await;
        let exchanges = self.take_exchanges();
        let looked = if waiting.is_ok() { self.look_at_others("a step").await } else { Ok(()) };
        self.state.exchanges.clear();
        Reply { waiting: looked.and(waiting), exchanges }
    }

    async fn say_unless_blocked(
        &mut self,
        input: &Input,
        prompts: &[Prompt],
        timeout: Duration,
    ) -> Result<Waiting, Halt> {
        let usual_timeout = self.plan.setup.recipe.client.timeout;
        let standstill = Standstill::before_input(&mut self.state, usual_timeout);
        *self.blocked_step() = None;
        let driver = dialogue_of(&mut self.driver)?;
        driver.set_blocked_at(Some(standstill.clone()));
        let waiting = driver.say_by_hand(&mut self.state, input, prompts, timeout).await;
        driver.set_blocked_at(None);
        if waiting.is_ok() && driver.is_unanswered() {
            self.state.record(Exchange::note(BLOCKED));
            let grain = OpenGrain::awaiting_answer(standstill, usual_timeout);
            *self.blocked_step() = Some(BlockedStep { index: None, grain });
        }
        waiting
    }

    /// Sends one input, and waits for its whole answer. In a dialogue, `prompts` are the prompt and then the
    /// follow-ups. To a command, a line is a whole script, and may hold line ends.
    pub async fn say_by_hand(&mut self, input: &Input, prompts: &[Prompt], timeout: Duration) -> Reply {
        if self.open_clients.is_some() {
            return self.say_beside_others(input, prompts, timeout).await;
        }
        let waiting = match &mut self.driver {
            Driver::Dialogue(driver) => driver.say_by_hand(&mut self.state, input, prompts, timeout).await,
            Driver::Screen(driver) => {
                driver.say_by_hand(&mut self.state, input, timeout).await.map(|()| Waiting::Command)
            }
            Driver::Command(driver) => {
                let grain = Grain { inputs: vec![input.clone()], timeout: Some(timeout), ..Grain::default() };
                driver.step(&mut self.state, &grain, None, Next::SameUser).await.map(|()| Waiting::Command)
            }
        };
        Reply { waiting, exchanges: self.take_exchanges() }
    }

    /// What has come of the session since it was last asked, up to `halt`.
    pub fn reply_after(&mut self, halt: Halt) -> Reply {
        Reply { waiting: Err(halt), exchanges: self.take_exchanges() }
    }

    fn take_exchanges(&mut self) -> Vec<Exchange> {
        // A recording keeps no log, which would otherwise grow without end.
        self.take_background();
        let mut exchanges = std::mem::take(&mut self.state.exchanges);
        hide_in_exchanges(&self.state.secrets, &mut exchanges);
        exchanges
    }

    /// Presses one key of a full-screen program, and does not wait for its screen to settle.
    pub async fn press_by_hand(&mut self, key: &Key) -> Result<(), Halt> {
        let Driver::Screen(driver) = &mut self.driver else { return Ok(()) };
        driver.press_by_hand(&mut self.state, key).await
    }

    /// Shows a full-screen program in the live window, until it ends. It is safe to give up waiting.
    pub async fn watch_screen(&mut self) -> Halt {
        let Driver::Screen(driver) = &mut self.driver else { return std::future::pending().await };
        driver.watch(&mut self.state).await
    }

    /// Takes the line at which the subject fell silent for its prompt.
    pub fn accept_as_prompt(&mut self) -> Waiting {
        if let Driver::Dialogue(driver) = &mut self.driver {
            driver.accept_as_prompt();
        }
        Waiting::Command
    }

    /// Who would show a line that was typed now, if there is a terminal.
    pub fn input_mode(&self) -> Option<InputMode> {
        match &self.driver {
            Driver::Dialogue(driver) => driver.input_mode(),
            Driver::Command(_) | Driver::Screen(_) => None,
        }
    }
}
