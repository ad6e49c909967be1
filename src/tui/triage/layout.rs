//! Where the Triage tab's panes go, and how the tester has resized them.

use ratatui::layout::{Constraint, Layout, Rect};

use crate::tui::canvas::{WIDE, split_top};

/// What a row of the list takes besides its title, with the pane's borders.
const BESIDE_TITLE: usize = 13;
const COLUMNS_A_STEP: i32 = 6;
const ROWS_A_STEP: i32 = 2;
/// No pane gets smaller than this.
const FEWEST_COLUMNS: u16 = 24;
const FEWEST_ROWS: u16 = 3;

/// How much larger the list is than it would be by itself.
#[derive(Default)]
pub(super) struct Sizes {
    columns: i32,
    rows: i32,
    /// Whether the panes were last drawn one above the other.
    is_stacked: bool,
}

/// What the list would like to show.
pub(super) struct Wanted {
    pub rows: usize,
    pub title_columns: usize,
}

pub(super) enum Places {
    /// The list above the About pane, beside the viewer.
    Wide { list: Rect, about: Rect, viewer: Rect },
    /// The list above all the rest.
    Stacked { list: Rect, rest: Rect },
}

impl Sizes {
    /// Where panes are stacked, the list grows downward instead.
    pub fn widen(&mut self, steps: i32) {
        if self.is_stacked {
            self.lengthen(steps);
        } else {
            self.columns += steps * COLUMNS_A_STEP;
        }
    }

    pub fn lengthen(&mut self, steps: i32) {
        self.rows += steps * ROWS_A_STEP;
    }

    pub fn places(&mut self, area: Rect, wanted: &Wanted) -> Places {
        self.is_stacked = area.width < WIDE;
        let rows = wanted.rows + 2;
        if self.is_stacked {
            let usual = rows.min(share(area.height, 38));
            let [list, rest] = split_top(area, resized(usual, &mut self.rows, FEWEST_ROWS, area.height));
            return Places::Stacked { list, rest };
        }
        let usual = (wanted.title_columns + BESIDE_TITLE).clamp(share(area.width, 31), share(area.width, 42));
        let width = resized(usual, &mut self.columns, FEWEST_COLUMNS, area.width);
        let [left, viewer] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area);
        let usual = rows.clamp(share(area.height, 35), share(area.height, 66));
        let [list, about] = split_top(left, resized(usual, &mut self.rows, FEWEST_ROWS, area.height));
        Places::Wide { list, about, viewer }
    }
}

fn share(whole: u16, percent: usize) -> usize {
    usize::from(whole) * percent / 100
}

/// `usual` and `extra` together, as far as that leaves `least` to both panes. What goes beyond is taken from `extra`,
/// so that the first step back shows.
fn resized(usual: usize, extra: &mut i32, least: u16, whole: u16) -> u16 {
    let least = i32::from(least);
    let most = (i32::from(whole) - least).max(least);
    let usual = (usual as i32).clamp(least, most);
    let size = (usual + *extra).clamp(least, most);
    *extra = size - usual;
    size as u16
}
