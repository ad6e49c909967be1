//! Drawing the rows of a document that are on screen.

use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::document::{Heading, LinePlace, Row};
use super::look::{Look, group_glyph, verdict_glyph};
use super::pager::{Item, Pager, Spot};
use crate::model::text::{counted, shortened_in_middle};
use crate::model::{Pair, Side};
use crate::report::Sign;
use crate::report::owners::Owner;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;

pub(super) fn view_heading(canvas: &mut Canvas, area: Rect, heading: &Heading) {
    const CHANNEL_RULE: usize = 16;
    let theme = canvas.theme;
    let title = shortened_in_middle(&heading.title, usize::from(area.width).saturating_sub(4).max(1));
    let title = Span::styled(title, if heading.differs { theme.heading } else { theme.muted });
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
        let mut places = rows.rows();
        let header = self.pinned_header(&spots);
        if let Some(header) = header
            && let Some(place) = places.next()
        {
            self.view_row(canvas, place, header);
            canvas.buffer.set_style(place, Style::new().underlined());
        }
        for (spot, place) in spots.iter().skip(usize::from(header.is_some())).zip(places) {
            self.view_row(canvas, place, *spot);
        }
        for place in rows.rows().skip(spots.len()).filter(|_| !self.is_one_column()) {
            self.view_divider(canvas, place);
        }
        if spots.len() == usize::from(rows.height) && !rows.is_empty() {
            let last = spots.last().map_or(0, |spot| self.last_row(*spot) + 1);
            let len = self.document.row_count();
            if self.top != Spot::default() || last < len {
                let down = if self.top == Spot::default() { 0 } else { (spots.len() - 1) * last / len };
                canvas.render(Rect::new(rows.right(), rows.y + down as u16, 1, 1), Span::raw("┃"));
            }
        }
    }

    /// Where the viewer is, for the pane's lower border.
    pub fn note(&self) -> Option<String> {
        if let Some(search) = &self.search {
            let found = format!("{} of {}", search.current + 1, search.rows.len());
            return Some(format!("/{}: {}", search.text, if search.rows.is_empty() { "not found" } else { &found }));
        }
        let stretch = &self.document.stretches[*self.document.changes.get(self.change)?];
        let place = format!("change {} of {}", self.change + 1, self.document.changes.len());
        let columns = stretch.rows.clone().take(8).find_map(|row| self.laid(row).columns.clone());
        Some([place].into_iter().chain(columns).join(" · "))
    }

    fn columns(&self, row: Rect) -> Pair<Rect> {
        let width = self.column_width(Side::Old);
        let right = (width + 1).min(row.width);
        Pair { old: Rect { width, ..row }, new: Rect { x: row.x + right, width: row.width - right, ..row } }
    }

    fn view_divider(&self, canvas: &mut Canvas, row: Rect) {
        let place = Rect { x: row.x + self.column_width(Side::Old), width: 1, ..row };
        canvas.render(place, Span::styled("│", canvas.theme.border));
    }

    fn view_names(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let sides = match &self.document.sides[..] {
            [old, new] => Pair { old, new },
            [only] => return canvas.line(padded(area), Line::styled(only.as_str(), theme.heading)),
            _ => return,
        };
        let name = |side: Side| {
            let style = Look::of_change(side, None, theme).line;
            let sign = Span::styled(format!(" {} ", Sign::of(side).character()), style);
            let name = shortened_in_middle(sides[side], usize::from(area.width / 2).saturating_sub(8).max(1));
            vec![sign, " ".into(), Span::styled(name, theme.heading)]
        };
        if self.is_one_column() {
            let both = [name(Side::Old), vec!["   ".into()], name(Side::New)].concat();
            return canvas.spread(padded(area), both.into(), self.legend(theme));
        }
        let columns = self.columns(area);
        canvas.line(padded(columns.old), name(Side::Old));
        canvas.spread(padded(columns.new), name(Side::New).into(), self.legend(theme));
    }

    /// What the glyphs before the lines mean.
    fn legend(&self, theme: &Theme) -> Line<'static> {
        let document = &self.document;
        let mut entries = Vec::new();
        for owner in document.owners.iter().unique_by(|owner| owner.is_other).filter(|_| document.is_of_group) {
            entries.push((group_glyph(*owner, theme), if owner.is_other { "others" } else { "this group" }));
        }
        for verdict in document.owners.iter().filter_map(|owner| owner.verdict).unique() {
            entries.push((verdict_glyph(verdict, theme), verdict.name()));
        }
        let mut legend = Line::default();
        for (glyph, meaning) in entries {
            legend.push_span(if legend.spans.is_empty() { "" } else { "  " });
            legend.push_span(glyph);
            legend.push_span(Span::styled(format!(" {meaning}"), theme.muted));
        }
        legend
    }

    fn view_row(&self, canvas: &mut Canvas, area: Rect, spot: Spot) {
        let theme = canvas.theme;
        let row = match self.item(spot) {
            Item::Row(row) => row,
            Item::Line(place) => place.row,
            Item::Fold(lines) => {
                let text = format!("{:gutter$}⋯ {}", "", counted(lines, "equal line"), gutter = self.gutter());
                return canvas.line(area, Line::styled(text, theme.fold));
            }
        };
        let wrapped = |text: &str, style: Style| Line::styled(self.remark_lines(text).swap_remove(spot.line), style);
        match (self.document.row(row), self.item(spot)) {
            (Row::Heading(heading), _) => view_heading(canvas, padded(area), heading),
            (Row::Script(line), _) => canvas.line(padded(area), wrapped(line, theme.input)),
            (Row::Remark(remark), _) => canvas.line(padded(area), wrapped(remark, theme.warning)),
            (Row::Lines(..), Item::Line(place)) => self.view_line(canvas, area, spot, place),
            (Row::Lines(..), _) => {
                let columns = self.columns(area);
                for side in Side::BOTH {
                    self.view_line(canvas, columns[side], spot, LinePlace { row, side });
                }
                self.view_divider(canvas, area);
            }
        }
    }

    /// The glyphs that say whose a line is, and its verdict.
    fn owner_glyphs(&self, owner: Option<Owner>, theme: &Theme) -> Vec<Span<'static>> {
        let mut glyphs = Vec::new();
        if self.document.is_of_group {
            glyphs.push(owner.map_or(" ".into(), |owner| group_glyph(owner, theme)));
        }
        if self.document.has_verdicts() {
            glyphs.push(owner.and_then(|owner| owner.verdict).map_or(" ".into(), |it| verdict_glyph(it, theme)));
        }
        glyphs
    }

    fn view_line(&self, canvas: &mut Canvas, area: Rect, spot: Spot, place: LinePlace) {
        let theme = canvas.theme;
        let side = place.side;
        let Row::Lines(body, row) = self.document.row(place.row) else { return };
        let is_current = self.document.changes.get(self.change) == Some(&spot.stretch);
        let mut spans = vec![Span::styled(if is_current { "▌" } else { " " }, theme.accent)];
        if row.lines[side].is_none() {
            return canvas.render(area, Line::from(spans));
        }
        let owner = body.owners.of_line(&row, side);
        spans.extend(self.owner_glyphs(owner.filter(|_| spot.line == 0), theme));
        let has_both_numbers = self.is_one_column() && !self.document.is_single();
        for of in Side::BOTH.into_iter().filter(|of| *of == side || has_both_numbers) {
            let line = row.lines[of].as_ref().filter(|_| spot.line == 0 && (of == side || !row.is_changed()));
            let number = line.map(|line| line.number.to_string()).unwrap_or_default();
            spans.push(Span::styled(format!("{number:>digits$} ", digits = self.document.digits), theme.line_number));
        }
        let laid = &self.laid(place.row).lines[side];
        let scrolls = self.scrolls(place.row);
        let width = self.text_width(side);
        let bytes = if scrolls { laid.window(self.sideways, width) } else { laid.row(spot.line, width) };
        spans.push(match spot.line {
            0 if row.is_changed() => Sign::of(side).character().to_string().into(),
            1.. if !bytes.is_empty() => Span::styled("↪", theme.line_number),
            _ => " ".into(),
        });
        let look = if row.is_changed() { Look::of_change(side, owner, theme) } else { Look::default() };
        spans.extend(laid.spans(bytes.clone(), look, theme));
        canvas.buffer.set_style(area, look.line);
        canvas.render(area, Line::from(spans));
        if !scrolls || usize::from(area.width) <= self.gutter() {
            return;
        }
        // The mark at an edge covers a character, and tells whether a change is out of sight there.
        let mut mark_edge = |x: u16, hidden: Range<usize>| {
            let mark = if laid.has_change_in(&hidden) {
                Span::styled("≠", look.words)
            } else {
                Span::styled("…", theme.muted)
            };
            canvas.render(Rect { x, width: 1, ..area }, mark);
        };
        if bytes.start > 0 {
            mark_edge(area.x + self.gutter() as u16, 0..bytes.start + 1);
        }
        if bytes.end < laid.len() {
            mark_edge(area.right() - 1, bytes.end.saturating_sub(1)..laid.len());
        }
    }
}
