//! Drawing the viewer's pane: its title, its tabs, and the tree of files beside the text.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Block, Borders};

use super::sheet::Sheet;
use super::{Pane, Viewer};
use crate::compare::{FileForm, Lens, is_hex};
use crate::model::text::{shortened, visible};
use crate::tui::Canvas;

/// From this width on, the tree of files stands beside the text, and not above it.
const TREE_BESIDE: u16 = 128;
const TREE_WIDTH: u16 = 32;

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
        let name = shortened(&visible(&result.name), usize::from(area.width.saturating_sub(tabs_width + 9)).max(1));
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
            let tree;
            [tree, inner] = split_off_tree(canvas, inner, sheet.files.len());
            let is_focused = is_focused && self.is_in_files;
            self.files
                .view(canvas, tree, sheet.files.len(), is_focused, |row| sheet.files[row].row(sheet.is_judged, theme));
        }
        self.pager.view(canvas, inner);
        let note: Vec<_> = self.manner_of(sheet).map(str::to_owned).into_iter().chain(self.pager.note()).collect();
        if !note.is_empty() {
            canvas.pane_note(area, &note.join(" · "));
        }
    }

    fn manner_of(&self, sheet: &Sheet) -> Option<&'static str> {
        let shows_hex = || sheet.document.sections.iter().any(|section| is_hex(&section.old) || is_hex(&section.new));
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

/// The place of the tree, with a rule drawn after it, and the place of the text.
fn split_off_tree(canvas: &mut Canvas, area: Rect, files: usize) -> [Rect; 2] {
    let rows = files.min(usize::from(area.height / 3).max(1)) as u16;
    let ([tree, text], edge) = if area.width >= TREE_BESIDE {
        (Layout::horizontal([Constraint::Length(TREE_WIDTH), Constraint::Fill(1)]).areas(area), Borders::RIGHT)
    } else {
        (Layout::vertical([Constraint::Length(rows + 1), Constraint::Fill(1)]).areas(area), Borders::BOTTOM)
    };
    let block = Block::new().borders(edge).border_style(canvas.theme.border);
    let inner = block.inner(tree);
    canvas.render(tree, block);
    [inner, text]
}
