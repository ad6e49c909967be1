//! The lasting screen of a dialogue. Output reaches its emulator only once something has to be known about the screen.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::drawing::{has_moves, moves_cursor};
use super::editor::Redraws;
use super::escapes::visible_tail;
use super::window::text_at_cursor;
use super::{COLUMNS, Emulator, Printed, ROWS, Size};

/// The cursor's place, the kind of terminal, a mode, or a colour.
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?-u)\x1b(?:\[[?>]?[0-9]{0,5}(?:[cn]|\$p)|\](?:1[012]|4;[0-9]{1,3});\?(?:\x07|\x1b\\))";
    Regex::new(source).expect("a valid regex")
});
const LONGEST_QUESTION: usize = 16;

/// What a line editor was given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edited<'a> {
    Nothing,
    Line(&'a str),
    Key,
}

/// Each method takes all the `output` of the exchange in hand, as it reached the terminal.
#[derive(Default)]
pub struct Console {
    emulator: Option<Box<Emulator>>,
    /// The output of earlier exchanges that the emulator has yet to see.
    earlier: Vec<u8>,
    /// How much of this exchange's output it has seen.
    shown: usize,
    /// The screen as this exchange found it, once the emulator has gone past that.
    at_input: Option<Box<Emulator>>,
    was_prompt_drawn: bool,
}

impl Console {
    /// What the terminal types in answer to the output from `known` on.
    pub fn answers(&mut self, output: &[u8], known: usize) -> Vec<u8> {
        // A question may have begun in the previous read.
        let from = known.saturating_sub(LONGEST_QUESTION);
        if QUESTION.find_iter(&output[from..]).any(|question| from + question.end() > known) {
            self.show(output).take_answers()
        } else {
            Vec::new()
        }
    }

    /// The text that ends at the cursor, as a person would read it.
    pub fn text_at_cursor(&mut self, output: &[u8]) -> Vec<u8> {
        if !moves_cursor(output) {
            return visible_tail(output).into_owned();
        }
        let emulator = self.show(output);
        emulator.take_answers();
        text_at_cursor(emulator).into_bytes()
    }

    /// Marks what a line editor drew in `printed`: the line that it `edited`, and a prompt if the output ends in one.
    pub fn mark_redraws(&mut self, printed: &mut Printed, edited: Edited, ends_in_editor: bool) {
        let may_hold_line =
            edited != Edited::Nothing && (self.was_prompt_drawn || Redraws::may_hold_line(&printed.bytes));
        self.was_prompt_drawn = false;
        let is_redrawn = may_hold_line || (ends_in_editor && has_moves(&printed.bytes));
        if !is_redrawn {
            return;
        }
        let at_input = self.at_input.take().map_or_else(|| self.before_exchange().twin(), |at_input| *at_input);
        let mut redraws = Redraws::after(at_input, &printed.bytes);
        match edited {
            Edited::Line(line) if may_hold_line => redraws.mark_line(printed, line),
            Edited::Key if may_hold_line => redraws.mark_line_left(printed),
            _ => {}
        }
        if ends_in_editor {
            redraws.mark_prompt(printed);
        }
        self.was_prompt_drawn = printed.drawn_prompt.is_some();
    }

    pub fn end_exchange(&mut self, output: &[u8]) {
        const ENOUGH_TO_TRIM: usize = 32 << 10;
        let unshown = output.get(self.shown..).unwrap_or_default();
        self.earlier.extend_from_slice(&unshown[scrolled_off(unshown)..]);
        if self.earlier.len() > ENOUGH_TO_TRIM {
            self.earlier.drain(..scrolled_off(&self.earlier));
        }
        self.shown = 0;
        self.at_input = None;
    }

    fn before_exchange(&mut self) -> &mut Emulator {
        let size = Size { columns: COLUMNS, rows: ROWS };
        let emulator = self.emulator.get_or_insert_with(|| Box::new(Emulator::new(size)));
        if !self.earlier.is_empty() {
            emulator.show(&std::mem::take(&mut self.earlier));
            emulator.take_answers();
        }
        emulator
    }

    fn show(&mut self, output: &[u8]) -> &mut Emulator {
        if self.at_input.is_none() {
            self.at_input = Some(Box::new(self.before_exchange().twin()));
        }
        let unshown = output.get(self.shown..).unwrap_or_default();
        self.shown = output.len();
        let emulator = self.before_exchange();
        emulator.show(&unshown[scrolled_off(unshown)..]);
        emulator
    }
}

/// How much of the start of `output` has long left the screen by its end.
fn scrolled_off(output: &[u8]) -> usize {
    const MOST_KEPT: usize = 128 << 10;
    let earliest = output.len().saturating_sub(MOST_KEPT);
    // An editor's line feeds may go over the same rows again.
    let line_feed = output[earliest..].rfind_iter("\n").nth(4 * usize::from(ROWS));
    earliest + line_feed.unwrap_or(0)
}
