//! A screen as it is seen at one moment. Two that look alike are equal, however they were drawn.

use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthChar;

use super::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    pub const SMALLEST: Self = Self { columns: 2, rows: 1 };
    pub const LARGEST: Self = Self { columns: 1000, rows: 500 };
}

impl Default for Size {
    fn default() -> Self {
        Self { columns: 80, rows: 24 }
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.columns, self.rows)
    }
}

/// The text is not `COLUMNSxROWS`, between [`Size::SMALLEST`] and [`Size::LARGEST`].
#[derive(Debug)]
pub struct NotASize;

impl FromStr for Size {
    type Err = NotASize;

    fn from_str(text: &str) -> Result<Self, NotASize> {
        let (columns, rows) = text.split_once(['x', 'X', '×']).ok_or(NotASize)?;
        let number = |digits: &str| digits.trim().parse().map_err(|_| NotASize);
        let size = Self { columns: number(columns)?, rows: number(rows)? };
        let fits = (Self::SMALLEST.columns..=Self::LARGEST.columns).contains(&size.columns)
            && (Self::SMALLEST.rows..=Self::LARGEST.rows).contains(&size.rows);
        if fits { Ok(size) } else { Err(NotASize) }
    }
}

/// Counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub row: u16,
    pub column: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CursorShape {
    Block,
    Underline,
    Bar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub at: Position,
    pub shape: CursorShape,
    pub is_blinking: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Screen {
    pub columns: u16,
    pub rows: Vec<Row>,
    /// None while it is hidden.
    pub cursor: Option<Cursor>,
    /// What else a person would notice, in words, such as the bell or the window's title.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

impl Screen {
    /// The text of its rows, each ended by a line feed.
    pub fn text(&self) -> String {
        self.rows.iter().map(|row| row.text().trim_end_matches(' ').to_owned() + "\n").collect()
    }

    pub fn is_blank(&self) -> bool {
        self.rows.iter().all(|row| row.spans.is_empty())
    }

    /// About how many bytes it takes to keep.
    pub fn weight(&self) -> usize {
        let spans = self.rows.iter().flat_map(|row| &row.spans);
        self.rows.len() * size_of::<Row>() + spans.map(|span| size_of::<Span>() + span.text.len()).sum::<usize>()
    }
}

/// It ends with its last cell that shows something.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Row {
    spans: Vec<Span>,
}

/// Neighbouring cells of one style.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    #[serde(default, skip_serializing_if = "Style::is_plain")]
    pub style: Style,
}

/// One character, with the marks that combine with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Two for a wide character.
    pub columns: Range<usize>,
    pub text: &'a str,
    pub style: Style,
}

impl Row {
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    pub fn cells(&self) -> Vec<Cell<'_>> {
        let mut cells = Vec::new();
        let mut column = 0;
        for span in &self.spans {
            let mut rest = span.text.as_str();
            while let Some(first) = rest.chars().next() {
                let mut others = rest.char_indices().skip(1);
                let end = others.find(|(_, next)| next.width() != Some(0)).map_or(rest.len(), |(at, _)| at);
                let width = first.width().unwrap_or(1).clamp(1, 2);
                cells.push(Cell { columns: column..column + width, text: &rest[..end], style: span.style });
                column += width;
                rest = &rest[end..];
            }
        }
        cells
    }

    /// What each of the first `width` columns shows. The second of a wide character has no text.
    pub fn by_column(&self, width: usize) -> Vec<Cell<'_>> {
        let mut columns = Vec::with_capacity(width);
        for cell in self.cells() {
            let rest = cell.columns.clone().skip(1).map(|_| Cell { text: "", ..cell.clone() });
            columns.push(cell.clone());
            columns.extend(rest);
        }
        let blank = |column| Cell { columns: column..column + 1, text: " ", style: Style::default() };
        columns.extend((columns.len()..width).map(blank));
        columns.truncate(width);
        columns
    }

    /// The row with `text`, which is as wide as `columns`, in their place.
    pub fn overwritten(&self, columns: Range<usize>, text: &str) -> Self {
        let width = self.cells().last().map_or(0, |cell| cell.columns.end).max(columns.end);
        let mut row = RowBuilder::default();
        for (column, cell) in self.by_column(width).into_iter().enumerate() {
            let is_cut = cell.columns.start < columns.end && columns.start < cell.columns.end;
            if column == columns.start {
                row.push_text(text, Style::default());
            } else if !is_cut {
                row.push_text(cell.text, cell.style);
            } else if !columns.contains(&column) {
                row.push(' ', cell.style);
            }
        }
        row.finish()
    }

    /// The row with `character` in each of `columns`, which keep their styles. No wide character may be cut.
    pub fn with_characters(&self, columns: Range<usize>, character: char) -> Self {
        let mut row = RowBuilder::default();
        for cell in self.cells() {
            if columns.contains(&cell.columns.start) {
                row.push_text(&character.to_string().repeat(cell.columns.len()), cell.style);
            } else {
                row.push_text(cell.text, cell.style);
            }
        }
        row.finish()
    }

    /// Its text with escape codes for the styles. It starts and ends in the plain style.
    pub fn coded(&self) -> String {
        let mut text = String::new();
        let mut in_force = Style::default();
        for span in &self.spans {
            let is_blank = span.text.bytes().all(|byte| byte == b' ');
            if span.style != in_force && !(is_blank && in_force.on_blank() == span.style) {
                in_force = span.style;
                text += &in_force.code();
            }
            text += &span.text;
        }
        if !in_force.is_plain() {
            text += &Style::default().code();
        }
        text
    }
}

/// Makes a row from the left. It leaves out whatever does not show.
#[derive(Default)]
pub struct RowBuilder {
    spans: Vec<Span>,
}

impl RowBuilder {
    pub fn push(&mut self, character: char, style: Style) {
        let style = if character == ' ' { style.on_blank() } else { style };
        match self.spans.last_mut() {
            Some(last) if last.style == style => last.text.push(character),
            _ => self.spans.push(Span { text: character.into(), style }),
        }
    }

    pub fn push_text(&mut self, text: &str, style: Style) {
        for character in text.chars() {
            match self.spans.last_mut() {
                Some(last) if character.width() == Some(0) => last.text.push(character),
                _ => self.push(character, style),
            }
        }
    }

    pub fn finish(mut self) -> Row {
        if let Some(last) = self.spans.last_mut().filter(|last| last.style.is_plain()) {
            last.text.truncate(last.text.trim_end_matches(' ').len());
        }
        self.spans.pop_if(|last| last.text.is_empty());
        Row { spans: self.spans }
    }
}
