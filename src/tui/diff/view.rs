//! Drawing the viewer's pane: its title, its tabs, and the tree of files beside the text.

use std::ops::RangeInclusive;

use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders};

use super::files::{TreeLook, fold_line, fold_row};
use super::sheet::Sheet;
use super::{Pane, Viewer};
use crate::compare::{FileForm, Lens, is_hex};
use crate::model::text::{shortened, shortened_in_middle, visible};
use crate::tui::Canvas;
use crate::tui::canvas::padded;

/// From this width on, the tree of files stands beside the text, and not above it.
const TREE_BESIDE: u16 = 128;
const TREE_WIDTH: u16 = 32;
/// What the tree leaves for the text, however it is resized.
const LEAST_TEXT: Size = Size { width: 40, height: 4 };
/// Beside the text, one step of resizing is this many columns. Above it, it is one row.
const COLUMNS_IN_STEP: i16 = 6;

/// How many steps larger than usual the tester has made the tree.
#[derive(Default)]
pub(super) struct TreeSize {
    steps: i16,
}

impl TreeSize {
    pub fn grow(&mut self) {
        self.steps = self.steps.saturating_add(1);
    }

    pub fn shrink(&mut self) {
        self.steps = self.steps.saturating_sub(1);
    }

    /// `usual` after the steps, each of `step` cells. Those that would leave `allowed` are forgotten.
    fn applied(&mut self, usual: u16, step: i16, allowed: RangeInclusive<u16>) -> u16 {
        let size = |steps: i16| usual.saturating_add_signed(steps.saturating_mul(step));
        while self.steps != 0 && !allowed.contains(&size(self.steps)) {
            self.steps -= self.steps.signum();
        }
        size(self.steps)
    }

    /// The place of a tree of `rows`, with a rule drawn after it, and the place of the text.
    fn split(&mut self, canvas: &mut Canvas, area: Rect, rows: usize) -> [Rect; 2] {
        let is_beside = area.width >= TREE_BESIDE;
        let layout = if is_beside {
            let width = self.applied(TREE_WIDTH, COLUMNS_IN_STEP, 12..=area.width - LEAST_TEXT.width);
            Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
        } else {
            let usual = rows.min(usize::from(area.height / 4).max(1)) as u16;
            let height = self.applied(usual, 1, 1..=area.height.saturating_sub(LEAST_TEXT.height + 1));
            Layout::vertical([Constraint::Length(height + 1), Constraint::Fill(1)])
        };
        let [tree, text] = layout.areas(area);
        let edge = if is_beside { Borders::RIGHT } else { Borders::BOTTOM };
        let block = Block::new().borders(edge).border_style(canvas.theme.border);
        let inner = block.inner(tree);
        canvas.render(tree, block);
        [inner, text]
    }
}

impl Viewer {
    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        let Some(sheet) = &self.sheet else {
            canvas.pane(area, "", is_focused);
            return;
        };
        let (theme, result) = (canvas.theme, &sheet.case.result);
        let tabs: Vec<_> =
            sheet.panes.iter().map(|(pane, count)| (*pane, tab_label(*pane, *count, area.width))).collect();
        let tabs_width: u16 = tabs.iter().map(|(_, label)| label.len() as u16).sum();
        let name =
            shortened_in_middle(&visible(&result.name), usize::from(area.width.saturating_sub(tabs_width + 9)).max(1));
        let glyph = Span::styled(format!("{} ", result.outcome.glyph()), theme.outcome(result.outcome));
        let mut inner = canvas.pane(area, vec![glyph, name.into()], is_focused);
        self.tabs.clear();
        let mut x = area.right().saturating_sub(tabs_width + 2);
        for (pane, label) in tabs.into_iter().filter(|_| area.width > tabs_width + 8) {
            let place = Rect { x, width: label.len() as u16, height: 1, ..area }.intersection(area);
            canvas.clear(place, if pane == sheet.pane { theme.tab } else { theme.muted });
            canvas.line(place, label);
            self.tabs.push((place, pane));
            x += place.width;
        }
        if sheet.pane == Pane::Data && !sheet.files.is_empty() {
            let fold = fold_row(&sheet.files, self.files.cursor);
            let rows = fold.map_or(sheet.files.len(), |fold| fold + 1);
            let [tree, text] = self.tree_size.split(canvas, inner, rows);
            inner = text;
            let columns = usize::from(padded(tree).width);
            let look = TreeLook { is_judged: sheet.is_judged, is_of_group: !sheet.case.own.is_empty(), columns, theme };
            self.files.view(canvas, tree, rows, is_focused && self.is_in_files, |row| {
                if Some(row) == fold {
                    return (fold_line(sheet.files.len() - row, theme), Line::default());
                }
                sheet.files[row].row(look)
            });
        }
        let place = if let Some(shown) = self.screens.shown(&self.pager) {
            self.screens.view(canvas, inner, &self.pager.document, &shown);
            Some(format!("screen {} of {}", shown.index + 1, shown.count))
        } else {
            self.pager.view(canvas, inner);
            self.pager.note()
        };
        let note: Vec<_> = self.manner_of(sheet).map(str::to_owned).into_iter().chain(place).collect();
        if !note.is_empty() {
            // A host may have a note of its own at the left.
            let room = usize::from(area.width).saturating_sub(if area.width >= 70 { 28 } else { 6 });
            canvas.pane_note(area, &shortened(&note.join(" · "), room.max(1)));
        }
    }

    fn manner_of(&self, sheet: &Sheet) -> Option<&'static str> {
        let shows_hex = || sheet.document.sections().any(|section| is_hex(&section.old) || is_hex(&section.new));
        match (sheet.pane, self.manner.lens, self.manner.form) {
            _ if sheet.panes.is_empty() => None,
            (Pane::Output, Lens::Raw, _) => Some("raw bytes"),
            (Pane::Output, Lens::Masked, _) if sheet.case.versions.len() > 1 => Some("masked"),
            (Pane::Output, ..) => Some("unmasked"),
            (Pane::Data, ..) if sheet.masked.is_some() => Some("as compared"),
            (Pane::Data, _, None | Some(FileForm::View)) if shows_hex() => Some("hex, with no view"),
            (Pane::Data, _, None | Some(FileForm::View)) => Some("view"),
            (Pane::Data, _, Some(FileForm::Text)) => Some("text"),
            (Pane::Data, _, Some(FileForm::Hex)) => Some("hex"),
            (Pane::Log | Pane::Noise, ..) => None,
        }
    }
}

fn tab_label(pane: Pane, count: usize, width: u16) -> String {
    let name = match pane {
        Pane::Output => "Output",
        Pane::Data => "Data",
        Pane::Log if width < 76 => "Log",
        Pane::Log => "Server log",
        Pane::Noise => "Noise",
    };
    if count == 0 { format!(" {name} ") } else { format!(" {name} ({count}) ") }
}
