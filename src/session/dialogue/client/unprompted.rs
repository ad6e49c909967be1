//! A client that waits on its terminal with no prompt at the cursor.

use std::time::Duration;

use bstr::ByteSlice;

use super::{Client, Pause, WaitFor};
use crate::model::{Secrets, Sent};
use crate::session::dialogue::prompts::{has_buried_prompt, last_line, propose_prompt};
use crate::session::dialogue::reader::ReadError;
use crate::session::shell::last_words;
use crate::session::state::SessionState;
use crate::session::system::Attention;
use crate::terminal::{InputMode, moves_cursor, visible_tail};

/// How long a client must have been silent, where a timer or a connection could still wake it.
const LONG_SILENCE: Duration = Duration::from_secs(1);

pub(super) struct FirstPrompt {
    pub line: Vec<u8>,
    pub mode: InputMode,
}

impl Client {
    /// Why the answer is over nonetheless, if it is.
    pub(super) fn pause_without_prompt(
        &mut self,
        state: &mut SessionState,
        wait: &WaitFor,
    ) -> Result<Option<Pause>, ReadError> {
        if self.attention() != Attention::OnTerminal {
            return Ok(None);
        }
        let is_idle = self.outlook.is_idle(&state.client_processes(), wait.timeout);
        let is_long_silent = self.reader.last_heard.elapsed() >= LONG_SILENCE.min(wait.timeout / 2);
        let is_resting = is_idle || is_long_silent || self.outlook.has_run_callbacks();
        if !is_resting || self.pty.has_unread_input() || self.reader.read_now()? {
            return Ok(None);
        }
        if let Sent::Key(key) = &self.sent {
            // A key that edits the line brings no prompt.
            let edits = key.is_text() || moves_cursor(&self.reader.output);
            return Ok((is_idle || edits).then_some(Pause::Silent));
        }
        if let Some(prompt) = self.buried_prompt(wait)? {
            return Ok(Some(Pause::At(prompt)));
        }
        if is_idle && self.is_silence_enough(wait) {
            return Ok(Some(Pause::Silent));
        }
        if !is_idle || self.is_attended {
            return Ok(None);
        }
        Ok(Some(Pause::TimedOut { advice: self.advice(wait, &state.secrets), may_be_load: false }))
    }

    /// The index of the prompt for a command, if output has landed after it.
    fn buried_prompt(&self, wait: &WaitFor) -> Result<Option<usize>, ReadError> {
        let mode = self.input_mode()?;
        let mut answer = self.reader.output.as_slice();
        // An editor draws the old prompt again with the line.
        if self.sent != Sent::Nothing && mode != InputMode::SilentLines {
            answer = answer.split_once_str("\n").map(|(_, rest)| rest).unwrap_or_default();
        }
        let (index, first_line) = match &self.first_prompt {
            Some(first) if first.mode != mode => return Ok(None),
            Some(first) => (0, first.line.as_slice()),
            // It comes after the question of a login.
            None => (wait.prompts.len() - 1, b"".as_slice()),
        };
        Ok(has_buried_prompt(wait.prompts[index], first_line, answer).then_some(index))
    }

    pub(super) fn show_as_stuck(&mut self) {
        let shown = self.reader.text_at_cursor();
        if let Some(live) = &self.reader.live {
            live.set_stuck(&shown, last_line);
        }
    }

    /// What to tell the tester about a timeout.
    pub(super) fn advice(&mut self, wait: &WaitFor, secrets: &Secrets) -> String {
        let shown = self.reader.text_at_cursor();
        let shows_prompt = self.prompt_at_cursor(wait).is_some();
        let output = self.reader.output.as_slice();
        let hidden = secrets.hide(output);
        // The screen may hold just a piece of a password, which could not be hidden.
        let line = if *hidden == *output { last_line(&secrets.hide(shown.as_slice())) } else { last_line(&hidden) };
        if line.is_empty() {
            return last_words(&visible_tail(&hidden));
        }
        if self.attention() != Attention::OnTerminal && shows_prompt {
            return format!("it shows `{line}` but does not read its terminal; if it polls, set `trust_prompt = true`");
        }
        format!(
            "it stopped at `{line}`; if that is a prompt or a follow-up, its pattern is '{}'",
            propose_prompt(&line)
        )
    }
}
