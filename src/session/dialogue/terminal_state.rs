//! The state of a client's terminal in words: at its prompts and questions, and as it leaves it.

use std::collections::BTreeSet;

use crate::session::pty::{Pty, Settings};
use crate::terminal::{History, InputMode};

/// Where a client waits for a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Asking {
    Prompt,
    Question,
}

/// Something about the terminal that a tester would have noticed on the way through a grain.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Noticed {
    at: Asking,
    words: String,
}

#[derive(Default)]
pub(super) struct TerminalState {
    /// Where the client waits, until the terminal has been looked at there.
    pub asking: Option<Asking>,
    /// Since the state was last told.
    noticed: BTreeSet<Noticed>,
}

impl TerminalState {
    /// Whether typing is shown is left out, since the text tells that of each line.
    pub fn look(&mut self, settings: &Settings, history: &History) {
        let Some(at) = self.asking.take() else { return };
        for words in history.modes_at_prompt().into_iter().chain(settings.faults()) {
            self.noticed.insert(Noticed { at, words });
        }
    }

    /// What a tester at the prompt would notice, or would have on the way there.
    pub fn at_prompt(&mut self, pty: &Pty, history: &History) -> Vec<String> {
        self.asking = None;
        let mut state = history.modes_at_prompt();
        if let Ok(settings) = pty.settings() {
            if settings.input_mode() == InputMode::SilentLines {
                state.push("typing is not shown".to_owned());
            }
            state.extend(settings.faults());
        }
        self.with_noticed(state)
    }

    /// The same, where a grain ends with no prompt.
    pub fn at_question(&mut self, pty: &Pty, history: &History) -> Vec<String> {
        if let Ok(settings) = pty.settings() {
            self.look(&settings, history);
        }
        self.with_noticed(Vec::new())
    }

    /// What the next program on this terminal would find.
    pub fn left(&mut self, pty: &Pty, history: &History) -> Vec<String> {
        self.with_noticed([history.modes_left(), pty.changed_settings()].concat())
    }

    fn with_noticed(&mut self, mut state: Vec<String>) -> Vec<String> {
        for Noticed { at, words } in std::mem::take(&mut self.noticed) {
            match at {
                Asking::Prompt if state.contains(&words) => {}
                Asking::Prompt => state.push(format!("at an earlier prompt, {words}")),
                Asking::Question => state.push(format!("at a question, {words}")),
            }
        }
        state
    }
}
