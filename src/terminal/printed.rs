//! The record of what a terminal received after one input.

use std::borrow::Cow;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::escapes::{ESCAPE, drawn_once, last_visible_line, without_invisible};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Printed {
    /// Every byte, as it was written.
    pub bytes: BString,
    /// The bytes that typing caused. None if the input was not shown, or was shown in some other way than as typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Range<usize>>,
    /// What the echo left behind, if a line editor drew it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drawn_line: Option<DrawnLine>,
    /// Where the prompt starts, if a line editor drew it with moves that the screen shows no trace of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrawn_prompt: Option<usize>,
    /// The plainest output that would have drawn that prompt, if the driver has followed it on the screen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drawn_prompt: Option<BString>,
    /// Whether a line feed reached the screen with no carriage return before it, as when lines form a staircase.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_bare_line_feed: bool,
    /// How the terminal departed from a new one, if a grain or a client ended here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DrawnLine {
    /// The rows that changed, with codes for their styles. There are none if the line looks as it was typed.
    pub rows: Vec<BString>,
    /// What else the terminal was told meanwhile, such as a title.
    pub messages: BString,
}

impl Printed {
    /// Output in which nothing is marked.
    pub fn plain(bytes: impl Into<BString>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }

    /// Takes out the carriage return that a terminal puts before each line feed, so that LF and CRLF are as written.
    ///
    /// A line feed without one shows that the subject had switched that off. Output around it stays as it arrived, and
    /// is marked. So no two answers that reached the screen differently are recorded alike.
    pub fn undo_translation(&mut self) {
        let echo = self.echo.clone().unwrap_or_default();
        // The screen has shown where a drawing's line feeds led.
        let drawn_prompt = self.redrawn_prompt.filter(|_| self.drawn_prompt.is_some());
        let (typed, after) = self.bytes[..drawn_prompt.unwrap_or(self.bytes.len())].split_at(echo.end);
        // A line editor may end the line first, and move to the margin afterwards.
        let is_indented = self.drawn_line.is_none()
            && typed.ends_with(b"\n")
            && !typed.ends_with(b"\r\n")
            && !matches!(self.bytes[echo.end..], [b'\r' | ESCAPE, ..]);
        let is_bare = is_indented || has_bare_line_feed(&typed[..echo.start]) || has_bare_line_feed(after);
        self.has_bare_line_feed = is_bare;
        if !is_bare {
            self.rewrite(|bytes| bytes.replace("\r\n", "\n"));
        }
    }

    /// The bytes that count. A screen would forget trailing spaces, tabs and invalid bytes, so this uses none.
    pub fn answer(&self) -> Cow<'_, [u8]> {
        // The marks may come from another machine, so those that do not fit are ignored.
        let prompt_start = self.redrawn_prompt.filter(|start| *start <= self.bytes.len());
        let (body, prompt) = self.bytes.split_at(prompt_start.unwrap_or(self.bytes.len()));
        let echo = self.echo.clone().filter(|echo| body.get(echo.clone()).is_some()).unwrap_or_default();
        let mut answer = without_invisible(&body[echo.end..]);
        if echo.start > 0 {
            answer = [without_invisible(&body[..echo.start]), answer].concat().into();
        }
        if let Some(line) = self.drawn_line.as_ref().filter(|line| !line.messages.is_empty()) {
            answer = [line.messages.as_slice(), &answer].concat().into();
        }
        match &self.drawn_prompt {
            Some(drawn) if prompt_start.is_some() => answer.to_mut().extend_from_slice(drawn),
            _ if !prompt.is_empty() => answer.to_mut().extend(drawn_once(&without_invisible(prompt))),
            _ => {}
        }
        answer
    }

    /// The text of its last line, which mostly is a prompt.
    pub fn last_line(&self) -> Vec<u8> {
        last_visible_line(self.drawn_prompt.as_ref().unwrap_or(&self.bytes))
    }

    /// Every byte but the echo.
    pub fn without_echo(&self) -> Vec<u8> {
        let echo = self.echo.clone().unwrap_or_default();
        [&self.bytes[..echo.start], &self.bytes[echo.end..]].concat()
    }

    /// Replaces the bytes with what `change` makes of each stretch between the marks, which keep their places.
    pub fn rewrite(&mut self, change: impl Fn(&[u8]) -> Vec<u8>) {
        let old = std::mem::take(&mut self.bytes);
        let echo_marks = self.echo.iter_mut().flat_map(|echo| [&mut echo.start, &mut echo.end]);
        let mut copied = 0;
        for mark in echo_marks.chain(&mut self.redrawn_prompt) {
            self.bytes.extend(change(&old[copied..*mark]));
            copied = *mark;
            *mark = self.bytes.len();
        }
        self.bytes.extend(change(&old[copied..]));
        let of_line = self.drawn_line.iter_mut().flat_map(|line| line.rows.iter_mut().chain([&mut line.messages]));
        for drawn in of_line.chain(&mut self.drawn_prompt) {
            *drawn = change(drawn).into();
        }
    }
}

fn has_bare_line_feed(output: &[u8]) -> bool {
    output.find_iter("\n").any(|at| !output[..at].ends_with(b"\r"))
}
