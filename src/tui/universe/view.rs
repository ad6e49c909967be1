//! Drawing the tree.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::UniverseTab;
use crate::tui::Canvas;
use crate::tui::canvas::two_panes;
use crate::tui::finder::{detail, labelled};
use crate::tui::widget::Fuzzy;

impl UniverseTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let [tree, preview] = two_panes(area, 38);
        self.view_tree(canvas, tree);
        self.preview.view(canvas, preview, self.is_in_preview);
    }

    fn view_tree(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, marks) = (canvas.theme, &canvas.shared.marks);
        let mut title = Line::from("Universe");
        if marks.count() > 0 {
            title.push_span(Span::styled(format!(" ● {} marked", marks.count()), theme.mark));
        }
        let inner = canvas.pane(area, title, !self.is_in_preview);
        let inner = self.finder.view(canvas, inner);
        let Some(rows) = self.rows.as_ref().filter(|_| canvas.shared.is_loaded) else {
            return canvas.empty(inner, "Reading the universe…", &[]);
        };
        if rows.nodes.is_empty() {
            return canvas.empty(inner, "Nothing matches.", &[("global.back", "clear the filter")]);
        }
        canvas.pane_note(area, &format!("{} of {}", self.list.cursor + 1, rows.nodes.len()));
        let mut fuzzy = Fuzzy::new(self.finder.query());
        self.list.view(canvas, inner, rows.nodes.len(), !self.is_in_preview, |row| {
            let node = &rows.catalog.nodes[rows.nodes[row]];
            let (depth, label) = if self.is_tree { (node.depth, node.label()) } else { (0, &*node.name) };
            let glyph = if node.is_folder() || (node.can_open() && self.is_tree && !marks.has(node)) {
                let is_open = self.open.contains(&(node.kind, node.name.clone()));
                Span::styled(if is_open { "▾ " } else { "▸ " }, theme.muted)
            } else if marks.has(node) {
                Span::styled("● ", theme.mark)
            } else {
                "  ".into()
            };
            let mut spans = vec!["  ".repeat(depth).into(), glyph];
            spans.extend(labelled(node, label, &mut fuzzy, theme));
            (spans.into(), detail(&rows.catalog, node, theme))
        });
    }
}
