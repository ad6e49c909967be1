//! How the pager shares out its width: one column or two, and which lines wrap.

use super::pager::{Goal, Pager};
use crate::model::Side;

/// Below this width the two sides take turns in one column.
const NARROW: u16 = 80;
/// By how many columns a key moves the divider, and how narrow that may make a side.
const DIVIDER_STEP: i16 = 8;
const NARROWEST_SIDE: u16 = 20;

/// What the tester chose. It holds from one document to the next.
#[derive(Default)]
pub(super) struct Choices {
    /// In place of wrapping all lines but those of wide tables.
    wants_wrapping: Option<bool>,
    /// In place of what fits.
    wants_one_column: Option<bool>,
    /// How far right of the middle the divider stands.
    divider_shift: i16,
}

impl Pager {
    /// Does the opposite of what it does by itself, or goes back to that.
    pub fn switch_wrapping(&mut self) {
        self.choices.wants_wrapping = if self.choices.wants_wrapping.is_some() {
            None
        } else {
            Some(self.is_too_wide(self.document.table_width))
        };
        self.goal = Some(Goal::Change);
    }

    pub fn switch_columns(&mut self) {
        let is_wanted = !self.is_one_column();
        self.choices.wants_one_column = (is_wanted != self.needs_one_column()).then_some(is_wanted);
        self.goal = Some(Goal::Change);
    }

    /// Gives more room to `side`.
    pub fn widen(&mut self, side: Side) {
        let step = if side == Side::Old { DIVIDER_STEP } else { -DIVIDER_STEP };
        self.choices.divider_shift = self.possible_shift(self.choices.divider_shift + step);
        self.goal = Some(Goal::Change);
    }

    fn possible_shift(&self, shift: i16) -> i16 {
        let most = (self.area.width / 2).saturating_sub(NARROWEST_SIDE) as i16;
        shift.clamp(-most, most)
    }

    /// Whether the pane is narrow, or a table would wrap side by side.
    fn needs_one_column(&self) -> bool {
        let half = usize::from(self.area.width.saturating_sub(1) / 2);
        self.area.width < NARROW || self.document.table_width + self.gutter_with(1) > half
    }

    pub fn is_one_column(&self) -> bool {
        self.document.is_single() || self.choices.wants_one_column.unwrap_or_else(|| self.needs_one_column())
    }

    /// The columns before the text of a line: a cursor, whose it is, its verdict, one or two numbers, and a sign.
    pub fn gutter(&self) -> usize {
        self.gutter_with(if self.is_one_column() && !self.document.is_single() { 2 } else { 1 })
    }

    fn gutter_with(&self, numbers: usize) -> usize {
        let glyphs = usize::from(self.document.is_of_group) + usize::from(self.document.has_verdicts());
        2 + glyphs + numbers * (self.document.digits + 1)
    }

    pub fn column_width(&self, side: Side) -> u16 {
        if self.is_one_column() {
            return self.area.width;
        }
        let shift = self.possible_shift(self.choices.divider_shift);
        (self.area.width.saturating_sub(1) / 2).saturating_add_signed(if side == Side::Old { shift } else { -shift })
    }

    pub fn text_width(&self, side: Side) -> usize {
        usize::from(self.column_width(side)).saturating_sub(self.gutter()).max(1)
    }

    fn is_too_wide(&self, columns: usize) -> bool {
        Side::BOTH.into_iter().any(|side| columns > self.text_width(side))
    }

    pub fn table_width_at(&self, row: usize) -> Option<usize> {
        Some(self.document.body(row)?.table_at(row)?.width)
    }

    /// Whether the lines of `row` scroll sideways, and do not wrap.
    pub fn scrolls(&self, row: usize) -> bool {
        match self.choices.wants_wrapping {
            Some(wraps) => !wraps,
            None => self.table_width_at(row).is_some_and(|width| self.is_too_wide(width)),
        }
    }

    pub fn can_scroll_sideways(&self) -> bool {
        self.choices.wants_wrapping.map_or_else(|| self.is_too_wide(self.document.table_width), |wraps| !wraps)
    }
}
