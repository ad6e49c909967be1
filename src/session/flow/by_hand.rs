//! What a recorder needs of a session, beyond starting it.

use std::time::Duration;

use super::{Course, Session};
use crate::model::{Echo, Exchange, Input, Observation, Sent, User, limits};
use crate::session::Waiting;
use crate::workspace::config::Prompt;

impl<'a> Session<'a> {
    /// Leaves a client of `user` waiting for a command, as between two grains of a test.
    pub async fn start_grain(&mut self, user: &'a User) -> Course {
        self.allowance.0 = limits::GRAIN_OUTPUT;
        let handover = self.hand_over(user).await;
        self.dialogue.clear();
        handover
    }

    /// As [`Self::say`], where `prompts` are the prompt and then the follow-ups. Also gives what was said and heard.
    pub async fn say_by_hand(
        &mut self,
        input: &Input,
        prompts: &[Prompt],
        timeout: Duration,
    ) -> (Course<Waiting>, Vec<Exchange>) {
        let prompts: Vec<_> = prompts.iter().collect();
        let mut said = self.say_until(input, &prompts, timeout, false).await;
        if matches!(said, Ok(Waiting::Command)) {
            said = self.await_sentinel(self.setup.recipe.client.timeout).await.map(|()| Waiting::Command);
        }
        self.waiting = *said.as_ref().unwrap_or(&Waiting::Command);
        (said, std::mem::take(&mut self.dialogue))
    }

    /// Takes the line at which the subject fell silent for its prompt.
    pub fn accept_as_prompt(&mut self) -> Waiting {
        self.waiting = Waiting::Command;
        self.waiting
    }

    /// Who would show a line that was typed now.
    pub fn echo(&self) -> Option<Echo> {
        Some(self.client.as_ref()?.prepare(Sent::Nothing, "").ok()?.0.echo)
    }

    /// An observation with no dialogue, that holds the session's places and its period until now.
    pub fn circumstances(&self) -> Observation {
        let period = self.setup.period_since(self.begun.0);
        Observation { banner: Vec::new(), grains: Vec::new(), period, ..self.observation.clone() }
    }
}
