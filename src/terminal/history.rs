//! What one terminal has shown so far, as far as that bears on what it shows next.

use bstr::ByteSlice;

use super::echo::{self, InputMode, Typed};
use super::escapes::{drawn_once, visible_tail, without_invisible};
use super::keys::CursorKeys;
use super::modes::Modes;
use super::printed::Printed;
use super::window::Window;

/// How much of the latest output is replayed to know the screen.
const REPLAYED: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct History {
    latest: Vec<u8>,
    modes: Modes,
}

impl History {
    /// `output`, which followed `typed`, with the place of its echo. It does not become history yet.
    pub fn marked(&self, typed: Typed, mode: InputMode, output: Vec<u8>) -> Printed {
        let echo = echo::find(typed, mode, &self.latest, &output);
        Printed { echo, ..Printed::plain(output) }
    }

    /// As [`Self::marked`] for a password, whose echo is taken out, even where it cannot be told from the answer.
    pub fn marked_secret(&self, secret: &str, mode: InputMode, mut output: Vec<u8>) -> Printed {
        let first_line = output.lines_with_terminator().next().unwrap_or_default();
        let is_cut_short = !first_line.is_empty() && secret.as_bytes().starts_with(first_line);
        let may_be_echo = mode != InputMode::SilentLines
            && !secret.is_empty()
            && (is_cut_short || visible_tail(first_line).contains_str(secret));
        let found = echo::find(Typed::Line(secret), mode, &self.latest, &output);
        let Some(echo) = found.or(may_be_echo.then_some(0..first_line.len())) else { return Printed::plain(output) };
        output.drain(echo.clone());
        Printed { echo: Some(echo.start..echo.start), ..Printed::plain(output) }
    }

    /// Marks the prompt that `printed` ends in, if drawing it just once would have left the very same screen.
    pub fn mark_redrawn_prompt(&self, printed: &mut Printed) {
        let last_line = printed.bytes.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let start = last_line.max(printed.echo.as_ref().map_or(0, |echo| echo.end));
        let prompt = without_invisible(&printed.bytes[start..]);
        if prompt.len() > REPLAYED || prompt.find_byteset(b"\r\x1b").is_none() {
            return;
        }
        let once = drawn_once(&prompt);
        if once == *prompt {
            return;
        }
        let before = self.followed_by(&printed.bytes[..start]);
        let screen = |prompt: &[u8]| Window::after(&[&before, prompt].concat());
        if screen(&prompt).looks_like(&screen(&once)) {
            printed.redrawn_prompt = Some(start);
        }
    }

    pub fn add(&mut self, output: &[u8]) {
        self.modes.follow(output);
        self.latest = self.followed_by(output);
    }

    pub fn cursor_keys(&self) -> CursorKeys {
        self.modes.cursor_keys()
    }

    /// The modes that are on, in words.
    pub fn modes_left(&self) -> Vec<String> {
        self.modes.all()
    }

    /// Those of them that a tester at a prompt would notice.
    pub fn modes_at_prompt(&self) -> Vec<String> {
        self.modes.seen_at_prompt()
    }

    fn followed_by(&self, output: &[u8]) -> Vec<u8> {
        let tail = |bytes: &'_ [u8], most: usize| bytes.len().saturating_sub(most);
        let output = &output[tail(output, REPLAYED)..];
        [&self.latest[tail(&self.latest, REPLAYED - output.len())..], output].concat()
    }
}
