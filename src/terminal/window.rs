//! A dialogue's window, replayed from its recorded output.

use std::ops::Range;

use bstr::ByteSlice;

use super::{COLUMNS, Emulator, Position, ROWS, Row, Size, Style, last_visible_line, moves_cursor};

pub(super) struct Window(Emulator);

impl Window {
    /// A window that has shown `output`.
    pub fn after(output: &[u8]) -> Self {
        let mut window = Self(Emulator::new(Size { columns: COLUMNS, rows: ROWS }));
        window.show(output);
        window
    }

    /// Output is recorded as it was written, so this adds the carriage returns that a tester's terminal would.
    pub fn show(&mut self, output: &[u8]) {
        self.0.show(&output.replace("\n", "\r\n"));
    }

    pub fn cursor(&self) -> Position {
        self.0.position()
    }

    /// All its characters but the blank ones.
    pub fn characters(&self) -> String {
        self.characters_above(ROWS)
    }

    /// The same, in the rows above `row`.
    pub fn characters_above(&self, row: u16) -> String {
        (0..row).map(|row| without_blanks(&self.0.row(row).text())).collect()
    }

    /// The text of each row, without the blanks at its end.
    pub fn rows(&self) -> Vec<String> {
        (0..ROWS).map(|row| self.0.row(row).text().trim_end().to_owned()).collect()
    }

    /// The style of each cell in `rows` that shows something.
    pub fn styles(&self, rows: Range<u16>) -> Vec<Style> {
        let styles_in = |row: Row| -> Vec<Style> {
            let shown = row.cells().into_iter().filter(|cell| cell.text != " " || !cell.style.is_plain());
            shown.map(|cell| cell.style).collect()
        };
        rows.flat_map(|row| styles_in(self.0.row(row))).collect()
    }

    /// Whether later text would have the same colours on both.
    pub fn has_style_of(&self, other: &Self) -> bool {
        self.0.pen() == other.0.pen()
    }

    /// Whether every cell, with its style, and the cursor are the same on both.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.0.screen() == other.0.screen() && self.cursor() == other.cursor() && self.has_style_of(other)
    }
}

/// The last few rows up to the cursor.
pub(super) fn text_at_cursor(screen: &Emulator) -> String {
    const ROWS_ABOVE: u16 = 8;
    let cursor = screen.position();
    let mut text = String::new();
    for row in cursor.row.saturating_sub(ROWS_ABOVE)..cursor.row {
        text += screen.row(row).text().trim_end();
        text.push('\n');
    }
    text.extend(screen.row(cursor.row).by_column(cursor.column.into()).iter().map(|cell| cell.text));
    text
}

/// What stands before the cursor, in its row, after the recorded `output`.
pub fn line_at_cursor(output: &[u8]) -> Vec<u8> {
    if !moves_cursor(output) {
        return last_visible_line(output);
    }
    let text = text_at_cursor(&Window::after(output).0);
    text.rsplit('\n').next().unwrap_or_default().into()
}

/// Whether a program that has printed `output` has taken over the whole window.
pub fn is_full_screen(output: &[u8]) -> bool {
    let window = Window::after(output);
    let has_cleared = ["\x1b[2J", "\x1b[H"].iter().any(|code| output.contains_str(code));
    let has_text_below = window.rows().iter().skip(usize::from(window.cursor().row) + 1).any(|row| !row.is_empty());
    window.0.is_on_alternate_screen() || (has_cleared && (has_text_below || window.0.screen().cursor.is_none()))
}

pub(super) fn without_blanks(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).collect()
}
