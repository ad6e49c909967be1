//! The emulator: what some output looks like.

use bstr::ByteSlice;

use super::{COLUMNS, ROWS};

/// Counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub row: u16,
    pub column: u16,
}

pub(super) struct Screen(vt100::Parser);

impl Screen {
    /// A window that has shown `output`.
    pub fn after(output: &[u8]) -> Self {
        let size = |cells: u16| cells.try_into().expect("the window is not empty");
        let mut screen = Self(vt100::Parser::new(size(ROWS), size(COLUMNS), 0));
        screen.show(output);
        screen
    }

    /// Output is recorded untranslated, so this adds the carriage returns that a tester's terminal would.
    pub fn show(&mut self, output: &[u8]) {
        self.0.process(&output.replace("\n", "\r\n"));
    }

    pub fn cursor(&self) -> Cursor {
        let (row, column) = self.0.screen().cursor_position();
        Cursor { row, column }
    }

    /// All its characters but the blank ones.
    pub fn characters(&self) -> String {
        without_blanks(&self.0.screen().contents())
    }

    /// The same, in the rows above `row`.
    pub fn characters_above(&self, row: u16) -> String {
        without_blanks(&self.0.screen().rows(0, COLUMNS).take(row.into()).collect::<String>())
    }

    /// Whether later text would have the same colours on both.
    pub fn has_style_of(&self, other: &Self) -> bool {
        self.0.screen().attributes_formatted() == other.0.screen().attributes_formatted()
    }

    /// Whether every cell, with its style, and the cursor are the same on both.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.0.screen().contents_formatted() == other.0.screen().contents_formatted()
    }
}

pub(super) fn without_blanks(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).collect()
}
