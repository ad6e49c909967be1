//! What a recorder needs of a session, beyond starting it.

use std::time::Duration;

use super::Session;
use crate::model::{Exchange, Grain, Input, User};
use crate::session::driver::{Driver, Next};
use crate::session::secrets::hide_in_exchanges;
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
        let handover = self.driver.start(&mut self.state, user).await;
        self.state.exchanges.clear();
        handover
    }

    /// Sends one input, and waits for its whole answer. In a dialogue, `prompts` are the prompt and then the
    /// follow-ups. To a command, a line is a whole script, and may hold line ends.
    pub async fn say_by_hand(&mut self, input: &Input, prompts: &[Prompt], timeout: Duration) -> Reply {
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
        self.reply(waiting)
    }

    /// What has come of the session since it was last asked, up to `halt`.
    pub fn reply_after(&mut self, halt: Halt) -> Reply {
        self.reply(Err(halt))
    }

    fn reply(&mut self, waiting: Result<Waiting, Halt>) -> Reply {
        // A recording keeps no log, which would otherwise grow without end.
        self.take_background();
        let mut exchanges = std::mem::take(&mut self.state.exchanges);
        hide_in_exchanges(&self.state.secrets, &mut exchanges);
        Reply { waiting, exchanges }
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
