//! Rows that scroll, with a cursor or without.

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::tui::canvas::padded;
use crate::tui::{Canvas, Event, Motion};

/// A window onto rows. It learns its place and their number when it is drawn.
#[derive(Clone, Debug, Default)]
pub struct Scroll {
    pub top: usize,
    len: usize,
    area: Rect,
}

impl Scroll {
    pub fn contains(&self, position: Position) -> bool {
        self.area.contains(position)
    }

    fn height(&self) -> usize {
        usize::from(self.area.height).max(1)
    }

    fn last_top(&self) -> usize {
        self.len.saturating_sub(self.height())
    }

    /// Whether the last row is on screen, so that live output should be followed.
    pub fn is_at_end(&self) -> bool {
        self.top >= self.last_top()
    }

    /// The rows down that `event` asks for.
    fn distance(&self, event: &Event) -> Option<isize> {
        let page = (self.height() as isize - 1).max(1);
        match event {
            Event::Move(Motion::Up) => Some(-1),
            Event::Move(Motion::Down) => Some(1),
            Event::Move(Motion::PageUp) => Some(-page),
            Event::Move(Motion::PageDown) => Some(page),
            Event::Move(Motion::Top) => Some(isize::MIN),
            Event::Move(Motion::Bottom) => Some(isize::MAX),
            Event::Wheel(position, rows) if self.contains(*position) => Some(*rows),
            _ => None,
        }
    }

    /// Follows a vertical motion, or the wheel over it. Says whether the event was one of those.
    pub fn update(&mut self, event: &Event) -> bool {
        self.distance(event).map(|rows| self.top = self.top.saturating_add_signed(rows).min(self.last_top())).is_some()
    }

    /// Takes `area`, the inside of a pane, for `len` rows, and gives the index and the place of each that shows.
    pub fn rows(&mut self, canvas: &mut Canvas, area: Rect, len: usize) -> Vec<(usize, Rect)> {
        (self.area, self.len) = (area, len);
        self.top = self.top.min(self.last_top());
        let height = usize::from(area.height);
        if len > height && height > 0 {
            // The thumb lies on the pane's border.
            let size = (height * height / len).max(1);
            let y = area.y + ((height - size) * self.top).div_ceil(self.last_top()) as u16;
            Rect::new(area.right(), y, 1, size as u16).rows().for_each(|cell| canvas.render(cell, Span::raw("┃")));
        }
        (self.top..len).zip(area.rows()).collect()
    }

    pub fn view<'t>(&mut self, canvas: &mut Canvas, area: Rect, len: usize, mut line: impl FnMut(usize) -> Line<'t>) {
        for (index, row) in self.rows(canvas, area, len) {
            canvas.line(padded(row), line(index));
        }
    }
}

/// Rows with a cursor, which is always on screen. Its owner keeps the rows.
#[derive(Clone, Debug, Default)]
pub struct List {
    pub cursor: usize,
    scroll: Scroll,
}

impl List {
    pub fn contains(&self, position: Position) -> bool {
        self.scroll.contains(position)
    }

    /// The row under `position`.
    pub fn row_at(&self, position: Position) -> Option<usize> {
        let row = || self.scroll.top + usize::from(position.y - self.scroll.area.y);
        self.contains(position).then(row).filter(|row| *row < self.scroll.len)
    }

    /// Follows a vertical motion, or the mouse over it, among `len` rows. Says whether the event was one of those.
    pub fn update(&mut self, event: &Event, len: usize) -> bool {
        let wanted = match event {
            Event::Click(position) => self.row_at(*position),
            _ => self.scroll.distance(event).map(|rows| self.cursor.saturating_add_signed(rows)),
        };
        wanted.map(|row| self.select(row, len)).is_some()
    }

    pub fn select(&mut self, row: usize, len: usize) {
        self.cursor = row.min(len.saturating_sub(1));
    }

    /// Draws the rows that show. `row` gives what is at the left of one, and what is at its right if there is room.
    pub fn view<'t>(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        len: usize,
        is_focused: bool,
        mut row: impl FnMut(usize) -> (Line<'t>, Line<'t>),
    ) {
        self.select(self.cursor, len);
        let height = usize::from(area.height).max(1);
        let margin = ((height - 1) / 2).min(2);
        let lowest_top = (self.cursor + margin + 1).saturating_sub(height);
        self.scroll.top = self.scroll.top.clamp(lowest_top, self.cursor.saturating_sub(margin));
        for (index, place) in self.scroll.rows(canvas, area, len) {
            let (left, right) = row(index);
            canvas.spread(padded(place), left, right);
            if index == self.cursor {
                let style = if is_focused { canvas.theme.selection } else { canvas.theme.idle_selection };
                canvas.buffer.set_style(place, style);
            }
        }
    }
}

/// Live output: it follows the end until it is scrolled up.
#[derive(Clone, Debug, Default)]
pub struct Tail {
    pub scroll: Scroll,
    is_held: bool,
}

impl Tail {
    /// As [`Scroll::update`].
    pub fn update(&mut self, event: &Event) -> bool {
        let has_scrolled = self.scroll.update(event);
        self.is_held = if has_scrolled { !self.scroll.is_at_end() } else { self.is_held };
        has_scrolled
    }

    /// As [`Scroll::rows`].
    pub fn rows(&mut self, canvas: &mut Canvas, area: Rect, len: usize) -> Vec<(usize, Rect)> {
        self.scroll.top = if self.is_held { self.scroll.top } else { usize::MAX };
        self.scroll.rows(canvas, area, len)
    }

    pub fn view<'t>(&mut self, canvas: &mut Canvas, area: Rect, len: usize, mut line: impl FnMut(usize) -> Line<'t>) {
        for (index, row) in self.rows(canvas, area, len) {
            canvas.line(padded(row), line(index));
        }
    }
}
