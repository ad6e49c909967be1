//! Drawing the screens of both versions, with the changed cells marked.

use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders};

use super::document::{Body, Document, Heading};
use super::draw::view_heading;
use super::look::{Look, group_glyph, verdict_glyph};
use super::screens::{ScreenPager, Shown};
use crate::compare::{Screens, facts_of};
use crate::model::{Pair, Side};
use crate::report::Sign;
use crate::report::owners::Owner;
use crate::terminal::{Screen, Strip};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::ScreenPane;

/// The column at the left of a screen, which marks the changed rows.
const GUTTER: u16 = 1;
const MOST_NOTES: usize = 3;

/// One version's screen, and what is to be marked on it.
struct Drawing<'a> {
    document: &'a Document,
    body: &'a Body,
    screens: &'a Screens,
    changed: &'a [Strip],
    side: Side,
}

impl ScreenPager {
    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, document: &Document, shown: &Shown) {
        let section = &shown.body.section;
        let Some(screens) = &section.screens else { return };
        self.area = area;
        let changed = if section.differs() { screens.changed_cells() } else { Vec::new() };
        let [heading, rest] = split_top(area, 1);
        view_heading(
            canvas,
            heading,
            &Heading { title: section.title.clone(), differs: section.differs(), is_channel: false },
        );
        let notes = notes(shown.body, screens, &changed, canvas.theme);
        let [places, _] = split_top(rest, rest.height - (notes.len() as u16).min(rest.height / 3));
        let whole = screens.shown.iter().flatten().map(size_of).fold(Rect::new(0, 0, 2, 1), Rect::union);
        let alone = if document.is_single() { Some(Side::New) } else { self.alone };
        let places = match alone {
            Some(side) => Pair::from_fn(|it| (it == side).then_some(split_top(places, whole.height + 1)[0])),
            None => split(canvas, places, whole).map(Some),
        };
        let bottom = places.iter().flatten().map(|place| place.bottom()).max().unwrap_or(rest.y);
        canvas.lines(padded(split_top(rest, bottom - rest.y)[1]), notes);
        let room = places.iter().flatten().map(|place| inside(*place)).min_by_key(|it| it.area()).unwrap_or_default();
        let corner = self.corner.get_or_insert_with(|| corner_showing(screens, &changed, room));
        corner.x = corner.x.min(whole.width.saturating_sub(room.width));
        corner.y = corner.y.min(whole.height.saturating_sub(room.height));
        for side in Side::BOTH {
            if let Some(place) = places[side] {
                Drawing { document, body: shown.body, screens, changed: &changed, side }.view(canvas, place, *corner);
            }
        }
    }
}

fn size_of(screen: &Screen) -> Rect {
    Rect::new(0, 0, screen.columns, screen.rows.len() as u16)
}

/// What a version's place leaves for its cells, below its name and beside the gutter.
fn inside(place: Rect) -> Rect {
    let [_, rows] = split_top(place, 1);
    Rect { x: rows.x + GUTTER.min(rows.width), width: rows.width.saturating_sub(GUTTER), ..rows }
}

/// Side by side, unless only one above the other would show both whole.
fn split(canvas: &mut Canvas, area: Rect, screen: Rect) -> Pair<Rect> {
    let needed = Rect { width: screen.width + GUTTER, height: screen.height + 1, ..area };
    if area.width <= 2 * needed.width && area.width >= needed.width && area.height >= 2 * needed.height {
        let [old, below] = split_top(area, needed.height);
        return Pair { old, new: split_top(below, needed.height)[0] };
    }
    let [area, _] = split_top(area, needed.height);
    let [old, divider, new] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    canvas.render(divider, Block::new().borders(Borders::LEFT).border_style(canvas.theme.border));
    Pair { old, new }
}

/// Scrolled no further than it takes to see the first change, with a little before it.
fn corner_showing(screens: &Screens, changed: &[Strip], room: Rect) -> Position {
    const MARGIN: u16 = 3;
    let cursor = screens.shown.new.as_ref().and_then(|screen| screen.cursor).map(|cursor| cursor.at);
    let at_cursor =
        cursor.map(|at| Strip { row: at.row.into(), columns: at.column.into()..usize::from(at.column) + 1 });
    let Some(first) = changed.first().cloned().or(at_cursor) else { return Position::ORIGIN };
    let end_of_row = changed.iter().filter(|strip| strip.row == first.row).map(|strip| strip.columns.end).max();
    let right = end_of_row.unwrap_or(first.columns.end) as u16 + MARGIN;
    Position {
        x: right.saturating_sub(room.width).min((first.columns.start as u16).saturating_sub(MARGIN)),
        y: (first.row as u16 + MARGIN).saturating_sub(room.height).min(first.row as u16),
    }
}

/// What the cells alone do not tell.
fn notes(body: &Body, screens: &Screens, changed: &[Strip], theme: &Theme) -> Vec<Line<'static>> {
    let mut notes: Vec<_> =
        body.section.remark.iter().map(|remark| Line::styled(remark.clone(), theme.muted)).collect();
    let facts = screens.shown.as_ref().map(|screen| screen.as_ref().map(facts_of).unwrap_or_default());
    let mut unlike = Line::default();
    for side in Side::BOTH.into_iter().filter(|_| screens.shown.iter().all(Option::is_some)) {
        for fact in facts[side].iter().filter(|fact| !facts[side.other()].contains(fact)) {
            let text = format!("{} {fact}", Sign::of(side).character());
            unlike.extend([Span::styled(text, Look::of_change(side, None, theme).line), "  ".into()]);
        }
    }
    if !unlike.spans.is_empty() {
        notes.push(unlike);
    }
    notes.extend(screens.changes_of_style(changed).into_iter().map(|words| Line::styled(words, theme.differs)));
    notes.truncate(MOST_NOTES);
    notes
}

impl Drawing<'_> {
    fn view(&self, canvas: &mut Canvas, place: Rect, corner: Position) {
        let Some(screen) = &self.screens.shown[self.side] else {
            self.view_name(canvas, place, String::new());
            return canvas.empty(inside(place), "It did not get so far.", &[]);
        };
        let pane = ScreenPane { screen, area: inside(place), corner };
        self.view_name(canvas, place, part_in_sight(&pane));
        pane.view(canvas);
        for strip in &self.screens.noise {
            pane.mark(canvas, strip, canvas.theme.noisy);
        }
        for strip in self.changed {
            self.mark(canvas, &pane, strip);
        }
        pane.view_cursor(canvas);
    }

    fn view_name(&self, canvas: &mut Canvas, place: Rect, in_sight: String) {
        let names = &self.document.sides;
        let name = if self.side == Side::Old { names.first() } else { names.last() };
        let mut left = Line::from(format!(" {}", name.map_or("", String::as_str))).style(canvas.theme.heading);
        if !self.document.is_single() {
            let sign = format!("{}", Sign::of(self.side).character());
            left.spans.insert(0, Span::styled(sign, Look::of_change(self.side, None, canvas.theme).line));
        }
        canvas.spread(split_top(place, 1)[0], left, Line::styled(in_sight, canvas.theme.muted));
    }

    fn mark(&self, canvas: &mut Canvas, pane: &ScreenPane, strip: &Strip) {
        let theme = canvas.theme;
        let owner = self.owner_of(strip.row);
        // Where only the style has changed, a colour over it would hide just that.
        let style = if self.screens.has_same_text(strip) {
            Style::new().underlined()
        } else {
            let words = Look::of_change(self.side, owner, theme).words;
            Style::new().not_reversed().patch(words)
        };
        pane.mark(canvas, strip, style);
        let glyph = match owner {
            Some(Owner { verdict: Some(verdict), .. }) => verdict_glyph(verdict, theme),
            Some(owner) if self.document.is_of_group => group_glyph(owner, theme),
            _ => Span::styled("≠", theme.differs),
        };
        if let Some(start) = pane.place_of(strip.row, pane.corner.x.into()) {
            canvas.render(Rect { x: start.x - GUTTER, y: start.y, width: GUTTER, height: 1 }, glyph);
        }
    }

    /// A screen's rows are the first lines of its text.
    fn owner_of(&self, row: usize) -> Option<Owner> {
        let aligned = &self.body.aligned;
        let is_there = row < aligned.lines_in(0..aligned.row_count())[self.side].end;
        is_there.then(|| self.body.owners.of_row(&aligned.row(aligned.row_of_line(self.side, row))))?
    }
}

/// Which rows and columns show, if not all do.
fn part_in_sight(pane: &ScreenPane) -> String {
    let whole = size_of(pane.screen);
    let mut parts = Vec::new();
    if whole.height > pane.area.height {
        parts.push(format!("rows {}–{}", pane.corner.y + 1, pane.corner.y + pane.area.height));
    }
    if whole.width > pane.area.width {
        parts.push(format!("cols {}–{}", pane.corner.x + 1, pane.corner.x + pane.area.width));
    }
    parts.join(", ") + " "
}
