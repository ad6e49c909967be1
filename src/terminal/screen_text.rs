//! A screen as plain text in which to search, and the cells that any of its bytes stand in.

use std::ops::Range;

use super::Screen;

/// Neighbouring cells of one row, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strip {
    pub row: usize,
    pub columns: Range<usize>,
}

pub struct ScreenText {
    pub text: String,
    /// In order.
    cells: Vec<PlacedCell>,
}

struct PlacedCell {
    bytes: Range<usize>,
    strip: Strip,
}

impl ScreenText {
    /// With a line for each row, as [`Screen::text`] has it.
    pub fn in_rows(screen: &Screen) -> Self {
        Self::new(screen, |_| true)
    }

    /// With no line end after a full row, so that what was wrapped there is found.
    pub fn unwrapped(screen: &Screen) -> Self {
        Self::new(screen, |width| width < usize::from(screen.columns))
    }

    fn new(screen: &Screen, ends_line: impl Fn(usize) -> bool) -> Self {
        let mut text = String::new();
        let mut placed = Vec::new();
        for (index, row) in screen.rows.iter().enumerate() {
            let mut cells = row.cells();
            while cells.pop_if(|last| last.text == " ").is_some() {}
            for cell in &cells {
                let strip = Strip { row: index, columns: cell.columns.clone() };
                placed.push(PlacedCell { bytes: text.len()..text.len() + cell.text.len(), strip });
                text += cell.text;
            }
            if ends_line(cells.last().map_or(0, |last| last.columns.end)) {
                text.push('\n');
            }
        }
        Self { text, cells: placed }
    }

    /// The text of the cells of `strip`, unless they have none.
    pub fn bytes_of(&self, strip: &Strip) -> Option<Range<usize>> {
        let is_inside =
            |cell: &&PlacedCell| cell.strip.row == strip.row && strip.columns.contains(&cell.strip.columns.start);
        let mut inside = self.cells.iter().filter(is_inside);
        let first = inside.next()?;
        Some(first.bytes.start..inside.next_back().unwrap_or(first).bytes.end)
    }

    /// The cells that hold any of `bytes`, row by row.
    pub fn strips(&self, bytes: Range<usize>) -> Vec<Strip> {
        let first = self.cells.partition_point(|cell| cell.bytes.end <= bytes.start);
        let mut strips: Vec<Strip> = Vec::new();
        for cell in self.cells[first..].iter().take_while(|cell| cell.bytes.start < bytes.end) {
            match strips.last_mut() {
                Some(last) if last.row == cell.strip.row => last.columns.end = cell.strip.columns.end,
                _ => strips.push(cell.strip.clone()),
            }
        }
        strips
    }
}
