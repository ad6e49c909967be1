//! Screens as parts. A screen is masked cell by cell, and then judged as text with one line for each row.

mod areas;
mod masking;
mod release;

use std::ops::Range;

pub use areas::Area;
pub(super) use areas::{areas_around, varying_cells};
pub(super) use masking::MaskedScreen;
pub(super) use release::Release;

use super::render::{push_remark, quoted};
use crate::model::Pair;
use crate::model::text::visible;
use crate::terminal::{Cell, Cursor, CursorShape, Screen, Strip, style_in_words};

/// The screens that a section's texts stand for.
#[derive(Clone, Debug, PartialEq)]
pub struct Screens {
    /// Under the same masks as the texts. None on a side that did not get so far.
    pub shown: Pair<Option<Screen>>,
    /// The cells in which the old version differs from itself.
    pub noise: Vec<Strip>,
}

impl Screens {
    /// The cells that are not the same on both sides.
    pub fn unequal_cells(&self) -> Vec<Strip> {
        varying_cells(&self.shown.iter().flatten().collect::<Vec<_>>())
    }

    /// Those of them that are no noise. Where that leaves none, it is the noise that has changed.
    pub fn changed_cells(&self) -> Vec<Strip> {
        let unequal = self.unequal_cells();
        let steady: Vec<_> = unequal.iter().flat_map(|strip| without(strip, &self.noise)).collect();
        if steady.is_empty() && self.cursors_agree() { unequal } else { steady }
    }

    pub fn cursors_agree(&self) -> bool {
        let cursors = self.shown.as_ref().map(|screen| screen.as_ref().map(|screen| screen.cursor));
        cursors.old == cursors.new
    }

    pub fn has_same_text(&self, strip: &Strip) -> bool {
        let cells = self.cells_of(strip);
        cells.old.iter().map(|cell| cell.text).eq(cells.new.iter().map(|cell| cell.text))
    }

    /// In words, the ways in which any of `strips` has changed in style alone.
    pub fn changes_of_style(&self, strips: &[Strip]) -> Vec<String> {
        const MOST: usize = 3;
        let mut seen = Vec::new();
        let mut lines = Vec::new();
        for strip in strips.iter().filter(|strip| self.has_same_text(strip)) {
            let words = self.cells_of(strip).map(|cells| cells.first().map(|cell| style_in_words(cell.style.into())));
            let Pair { old: Some(old), new: Some(new) } = words else { continue };
            let change =
                if old == new { "another underline, or blinking".to_owned() } else { format!("{old} → {new}") };
            if !seen.contains(&change) && lines.len() < MOST {
                lines.push(format!("row {}, column {}: {change}", strip.row + 1, strip.columns.start + 1));
                seen.push(change);
            }
        }
        lines
    }

    fn cells_of(&self, strip: &Strip) -> Pair<Vec<Cell<'_>>> {
        self.shown.as_ref().map(|screen| {
            let row = screen.as_ref().and_then(|screen| screen.rows.get(strip.row));
            row.map(|row| row.by_column(strip.columns.end).split_off(strip.columns.start)).unwrap_or_default()
        })
    }

    /// Masks that would hide the changed cells.
    pub fn areas_of_change(&self) -> Vec<Area> {
        areas_around(&self.changed_cells(), &self.shown.iter().flatten().collect::<Vec<_>>())
    }
}

/// The pieces of `strip` that none of `others` covers.
fn without(strip: &Strip, others: &[Strip]) -> Vec<Strip> {
    let is_covered = |column: &usize| others.iter().any(|it| it.row == strip.row && it.columns.contains(column));
    let columns = strip.columns.clone().filter(|column| !is_covered(column));
    runs(columns).into_iter().map(|columns| Strip { row: strip.row, columns }).collect()
}

/// Rising numbers, as ranges.
fn runs(numbers: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some(last) if last.end == number => last.end += 1,
            _ => runs.push(number..number + 1),
        }
    }
    runs
}

/// Two texts are equal exactly when their screens are.
pub(super) fn screen_text(screen: &Screen) -> Vec<u8> {
    let mut text = Vec::new();
    for row in &screen.rows {
        text.extend_from_slice(&quoted(row.coded().as_bytes()));
        text.push(b'\n');
    }
    for line in facts_of(screen) {
        push_remark(&mut text, &line.replace('‹', "‹‹"));
    }
    text
}

/// What is compared beside the cells, as harmless text.
pub fn facts_of(screen: &Screen) -> Vec<String> {
    let cursor = screen.cursor.map_or("cursor hidden".to_owned(), cursor_in_words);
    [cursor].into_iter().chain(screen.remarks.iter().map(visible)).collect()
}

fn cursor_in_words(cursor: Cursor) -> String {
    let blinking = if cursor.is_blinking { "blinking " } else { "" };
    let shape = match cursor.shape {
        CursorShape::Block => "",
        CursorShape::Underline => "underline ",
        CursorShape::Bar => "bar ",
    };
    format!("{blinking}{shape}cursor at row {}, column {}", cursor.at.row + 1, cursor.at.column + 1)
}
