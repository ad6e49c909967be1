//! Drawing the rows of a document that are on screen.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::document::{Heading, Kind, Row};
use super::pager::{Item, Pager, Spot};
use crate::model::text::counted;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};

const SIGNS: [&str; 2] = ["-", "+"];

fn view_heading(canvas: &mut Canvas, area: Rect, heading: &Heading) {
    const CHANNEL_RULE: usize = 16;
    let theme = canvas.theme;
    let title = Span::styled(&heading.title, if heading.differs { theme.heading } else { theme.muted });
    let rule = |text: String| Span::styled(text, theme.border);
    let line = if heading.is_channel {
        let rest = "╌".repeat(CHANNEL_RULE.saturating_sub(heading.title.len()));
        vec![rule("╌╌ ".into()), title, rule(format!(" {rest}"))]
    } else {
        vec![rule("── ".into()), title, rule(format!(" {}", "─".repeat(usize::from(area.width))))]
    };
    canvas.render(area, Line::from(line));
}

impl Pager {
    /// `area` reaches the right border of a pane, on which the thumb lies.
    pub fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let [names, rows] = split_top(area, 1);
        self.settle(rows);
        self.view_names(canvas, names);
        let spots = self.spots();
        for (spot, place) in spots.iter().zip(rows.rows()) {
            self.view_row(canvas, place, *spot);
        }
        for place in rows.rows().skip(spots.len()).filter(|_| !self.is_one_column()) {
            self.view_divider(canvas, place);
        }
        if spots.len() == usize::from(rows.height) && !rows.is_empty() {
            let row_of = |spot: &Spot| {
                let rows = &self.document.stretches[spot.stretch].rows;
                if let Item::Row(row, _) = self.item(*spot) { row + 1 } else { rows.end }
            };
            let (last, len) = (spots.last().map_or(0, row_of), self.document.row_count());
            if self.top != Spot::default() || last < len {
                let down = if self.top == Spot::default() { 0 } else { (spots.len() - 1) * last / len };
                canvas.render(Rect::new(rows.right(), rows.y + down as u16, 1, 1), Span::raw("┃"));
            }
        }
    }

    /// Where the viewer is, for the pane's lower border.
    pub fn note(&self) -> Option<String> {
        match (&self.search, self.document.changes.len()) {
            (Some(search), _) if search.rows.is_empty() => Some(format!("/{}: not found", search.text)),
            (Some(search), _) => Some(format!("/{}: {} of {}", search.text, search.current + 1, search.rows.len())),
            (None, 0) => None,
            (None, count) => Some(format!("change {} of {count}", self.change + 1)),
        }
    }

    fn columns(&self, row: Rect) -> [Rect; 2] {
        let width = self.column_width();
        let right = (width + 1).min(row.width);
        [Rect { width, ..row }, Rect { x: row.x + right, width: row.width - right, ..row }]
    }

    fn view_divider(&self, canvas: &mut Canvas, row: Rect) {
        let place = Rect { x: row.x + self.column_width(), width: 1, ..row };
        canvas.render(place, Span::styled("│", canvas.theme.border));
    }

    fn view_names(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let name = |side: usize| {
            let sign = Span::styled(format!(" {} ", SIGNS[side]), [theme.removed, theme.added][side]);
            vec![sign, " ".into(), Span::styled(self.document.sides[side].as_str(), theme.heading), "   ".into()]
        };
        match &self.document.sides[..] {
            [] => {}
            [only] => canvas.line(padded(area), Line::styled(only.as_str(), theme.heading)),
            _ if self.is_one_column() => canvas.line(padded(area), [name(0), name(1)].concat()),
            _ => (0..2).zip(self.columns(area)).for_each(|(side, place)| canvas.line(padded(place), name(side))),
        }
    }

    fn view_row(&self, canvas: &mut Canvas, area: Rect, spot: Spot) {
        let theme = canvas.theme;
        let (row, side) = match self.item(spot) {
            Item::Row(row, side) => (row, side),
            Item::Fold(lines) => {
                let text = format!("{:gutter$}⋯ {}", "", counted(lines, "equal line"), gutter = self.gutter());
                return canvas.line(area, Line::styled(text, theme.fold));
            }
        };
        match (self.document.row(row), side) {
            (Row::Heading(heading), _) => view_heading(canvas, padded(area), heading),
            (Row::Script(line), _) => {
                canvas.line(padded(area), Line::styled(self.remark_lines(line).swap_remove(spot.line), theme.input));
            }
            (Row::Remark(remark), _) => {
                canvas
                    .line(padded(area), Line::styled(self.remark_lines(remark).swap_remove(spot.line), theme.warning));
            }
            (Row::Lines(..), Some(side)) => self.view_line(canvas, area, spot, row, side),
            (Row::Lines(..), None) => {
                let columns = self.columns(area);
                (0..2).for_each(|side| self.view_line(canvas, columns[side], spot, row, side));
                self.view_divider(canvas, area);
            }
        }
    }

    fn view_line(&self, canvas: &mut Canvas, area: Rect, spot: Spot, row: usize, side: usize) {
        let (theme, document) = (canvas.theme, &self.document);
        let is_change = matches!(document.stretches[spot.stretch].kind, Kind::Change { .. });
        let is_current = document.changes.get(self.change) == Some(&spot.stretch);
        let (lines, laid) = (document.lines(row), self.laid(row));
        let mut spans = vec![Span::styled(if is_current { "▌" } else { " " }, theme.accent)];
        if lines[side].is_none() {
            return canvas.render(area, Line::from(spans));
        }
        let has_both_numbers = self.is_one_column() && !document.is_single();
        for of in (0..2).filter(|of| *of == side || has_both_numbers) {
            let line = lines[of].filter(|_| spot.line == 0 && (of == side || !is_change));
            let number = line.map(|(number, _)| number.to_string()).unwrap_or_default();
            spans.push(Span::styled(format!("{number:>digits$} ", digits = document.digits), theme.line_number));
        }
        let (laid, width) = (&laid[side], self.text_width());
        let (bytes, has_more) =
            if self.is_unwrapped { laid.window(self.sideways, width) } else { (laid.row(spot.line, width), false) };
        spans.push(match (spot.line, bytes.is_empty()) {
            (0, _) if is_change => SIGNS[side].into(),
            (1.., false) => Span::styled("↪", theme.line_number),
            _ => " ".into(),
        });
        spans.extend(laid.spans(bytes, [theme.removed_word, theme.added_word][side], theme));
        canvas.buffer.set_style(area, if is_change { [theme.removed, theme.added][side] } else { Style::new() });
        canvas.render(area, Line::from(spans));
        if has_more && !area.is_empty() {
            canvas.render(Rect { x: area.right() - 1, width: 1, ..area }, Span::styled("…", theme.muted));
        }
    }
}
