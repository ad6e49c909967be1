//! The emulator: what some output looks like.

use std::ops::Range;

use bstr::ByteSlice;

use super::{COLUMNS, ROWS};

/// Counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub row: u16,
    pub column: u16,
}

/// How one cell is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Style {
    foreground: vt100::Color,
    background: vt100::Color,
    is_bold: bool,
    is_dim: bool,
    is_italic: bool,
    is_underlined: bool,
    is_inverse: bool,
}

impl Style {
    /// None for a cell that shows nothing.
    fn of(cell: &vt100::Cell) -> Option<Self> {
        let is_filled = cell.bgcolor() != vt100::Color::Default || cell.inverse();
        if cell.contents().trim().is_empty() && !is_filled {
            return None;
        }
        Some(Self {
            foreground: cell.fgcolor(),
            background: cell.bgcolor(),
            is_bold: cell.bold(),
            is_dim: cell.dim(),
            is_italic: cell.italic(),
            is_underlined: cell.underline(),
            is_inverse: cell.inverse(),
        })
    }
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

    /// Output is recorded as it was written, so this adds the carriage returns that a tester's terminal would.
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

    /// The text of each row, without the blanks at its end.
    pub fn rows(&self) -> Vec<String> {
        self.0.screen().rows(0, COLUMNS).map(|row| row.trim_end().to_owned()).collect()
    }

    /// The style of each cell in `rows` that shows something.
    pub fn styles(&self, rows: Range<u16>) -> Vec<Style> {
        let cells = rows.flat_map(|row| (0..COLUMNS).filter_map(move |column| self.0.screen().cell(row, column)));
        cells.filter_map(Style::of).collect()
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
