//! Drawing the grid, and below it the configuration and the groups of the cell under the cursor.

use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Grid;
use crate::model::text::{counted, shortened, visible};
use crate::report::text::pair_title;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::widget::paragraph;

impl Grid {
    pub(super) fn cell_width(&self) -> usize {
        (self.columns().to_string().len() + 1).max(3)
    }

    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let details = self.details(canvas, area.width.saturating_sub(4));
        // A height that follows the cursor would move the rows under it.
        let [above, below] = split_top(area, area.height - (area.height * 2 / 5).min(12));
        let (run, plan) = (self.run.id, &self.run.plan);
        let size = format!("{} in {}", counted(self.tests.len(), "test"), counted(self.columns(), "configuration"));
        let inner = canvas.pane(above, format!("Run {run} · {} · {size}", pair_title(plan, self.pair)), true);
        let title = format!("Configuration {} · @{}", self.column + 1, plan.configurations[self.column].id());
        self.view_cells(canvas, inner);
        let inner = padded(canvas.pane(below, title, false));
        canvas.lines(inner, details);
    }

    fn view_cells(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, room, width) = (canvas.theme, usize::from(padded(area).width), self.cell_width());
        let name_width = self.longest.min(room.saturating_sub(self.columns() * width + 1).max(room / 3));
        let fitting = (room.saturating_sub(name_width + 1) / width).max(1);
        let first = self.drawn.0.clamp((self.column + 1).saturating_sub(fitting), self.column);
        let columns = first..self.columns().min(first + fitting);
        self.drawn = (first, padded(area).x + name_width as u16 + 1);

        let [head, body] = split_top(area, 1);
        let number = |column: usize| {
            Span::styled(
                format!("{:^width$}", column + 1),
                if column == self.column { theme.accent } else { theme.muted },
            )
        };
        let indent = Span::raw(" ".repeat(name_width + 1));
        canvas.line(padded(head), Line::from_iter([indent].into_iter().chain(columns.clone().map(number))));
        let mut list = std::mem::take(&mut self.list);
        let cursor = (list.cursor, self.column);
        list.view(canvas, body, self.rows.len(), true, |row| {
            let name = shortened(&visible(&self.tests[self.rows[row]]), name_width);
            let cell = |column| {
                let outcome = self.cell(self.rows[row], column).map(|result| result.outcome);
                let (glyph, style) = outcome.map_or(("·", theme.faded), |it| (it.glyph(), theme.outcome(it)));
                if (row, column) == cursor {
                    Span::styled(format!("{:^width$}", format!("[{glyph}]")), style.add_modifier(Modifier::BOLD))
                } else {
                    Span::styled(format!("{glyph:^width$}"), style)
                }
            };
            let gap = " ".repeat((name_width + 1).saturating_sub(name.width()));
            (Line::from_iter([Span::raw(name + &gap)].into_iter().chain(columns.clone().map(cell))), Line::default())
        });
        self.list = list;
    }

    fn details(&self, canvas: &Canvas, columns: u16) -> Vec<Line<'static>> {
        let (theme, groups) = (canvas.theme, self.groups());
        let mut paragraphs = Vec::new();
        for group in &groups {
            paragraphs.push((format!("{}. {}", group.number, group.title), theme.base));
            paragraphs
                .extend(self.report.as_ref().and_then(|it| it.dependence_words(group)).map(|it| (it, theme.accent)));
        }
        let told = self.current().filter(|result| groups.is_empty() && !result.summary.is_empty());
        paragraphs.extend(told.map(|result| (visible(&result.summary), theme.outcome(result.outcome))));
        paragraphs.extend(self.is_tracing.then(|| ("Trying other configurations…".to_owned(), theme.running)));
        paragraphs.push((self.run.plan.configurations[self.column].to_string(), theme.muted));
        paragraphs.into_iter().flat_map(|(text, style)| paragraph(&text, columns, style)).collect()
    }
}
