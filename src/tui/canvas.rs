//! What a view draws on. Text from files and subjects must have passed through `model::text::visible`.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::Shared;
use super::theme::Theme;
use super::widget::wrapped;

/// From this width on, panes sit side by side.
pub const WIDE: u16 = 110;

/// A sentence is wrapped to at most this width.
const PROSE: u16 = 76;

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub shared: &'a Shared,
    pub theme: &'a Theme,
    /// Where the terminal's cursor shows, if anywhere.
    pub cursor: Option<Position>,
}

/// Two panes: side by side if there is room, with `percent` of the width for the first, and otherwise stacked.
pub fn two_panes(area: Rect, percent: u16) -> [Rect; 2] {
    shared_between_two(area, percent, 55)
}

/// As [`two_panes`], where the first has `down` percent of the height when they are stacked.
pub fn shared_between_two(area: Rect, across: u16, down: u16) -> [Rect; 2] {
    if area.width >= WIDE {
        Layout::horizontal([Constraint::Percentage(across), Constraint::Fill(1)]).areas(area)
    } else {
        Layout::vertical([Constraint::Percentage(down), Constraint::Fill(1)]).areas(area)
    }
}

/// The first `rows` rows of `area`, and the rest.
pub fn split_top(area: Rect, rows: u16) -> [Rect; 2] {
    let rows = rows.min(area.height);
    [Rect { height: rows, ..area }, Rect { y: area.y + rows, height: area.height - rows, ..area }]
}

/// `area` less a column on each side.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

impl<'a> Canvas<'a> {
    pub(super) fn new(buffer: &'a mut Buffer, shared: &'a Shared) -> Self {
        buffer.set_style(buffer.area, shared.theme.base);
        Self { buffer, shared, theme: &shared.theme, cursor: None }
    }

    pub fn render(&mut self, area: Rect, widget: impl Widget) {
        widget.render(area.intersection(self.buffer.area), self.buffer);
    }

    pub fn clear(&mut self, area: Rect, style: Style) {
        self.render(area, Clear);
        self.buffer.set_style(area, self.theme.base.patch(style));
    }

    /// Pushes what has been drawn into the background.
    pub(super) fn fade(&mut self, area: Rect) {
        let plain = self.theme.base.remove_modifier(Modifier::all());
        self.buffer.set_style(area, plain.patch(self.theme.faded));
        self.cursor = None;
    }

    /// One line in the first row of `area`, ending in `…` if it does not fit.
    pub fn line<'t>(&mut self, area: Rect, line: impl Into<Line<'t>>) {
        let (line, area) = (line.into(), split_top(area, 1)[0]);
        if line.width() <= usize::from(area.width) {
            self.render(area, line);
        } else if !area.is_empty() {
            self.render(Rect { width: area.width - 1, ..area }, line.left_aligned());
            self.render(Rect { x: area.right() - 1, width: 1, ..area }, Span::styled("…", self.theme.muted));
        }
    }

    /// As many of `lines` as `area` has rows for.
    pub fn lines<'t>(&mut self, area: Rect, lines: impl IntoIterator<Item = impl Into<Line<'t>>>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    /// What to press for an action such as `universe.new`.
    pub fn key(&self, action: &str) -> Span<'static> {
        Span::styled(self.shared.keymap.label(action), self.theme.key)
    }

    /// `left`, and `right` at the far end as far as there is room.
    pub fn spread(&mut self, area: Rect, left: Line, right: Line) {
        const LEAST: usize = 6;
        let room = usize::from(area.width).saturating_sub(left.width() + 2);
        if room >= right.width().min(LEAST) {
            self.line(Rect { x: area.right() - room as u16, width: room as u16, ..area }, right.right_aligned());
        }
        self.line(area, left);
    }

    /// Draws a border with a title, and gives the area inside.
    pub fn pane<'t>(&mut self, area: Rect, title: impl Into<Line<'t>>, is_focused: bool) -> Rect {
        let theme = self.theme;
        let (border, heading) =
            if is_focused { (theme.focused_border, theme.accent) } else { (theme.border, theme.base) };
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
        let inner = block.inner(area);
        self.render(area, block);
        let mut title = title.into();
        if title.width() > 0 {
            title.spans.insert(0, " ".into());
            title.spans.push(" ".into());
            let width = padded(area).width.min(title.width().try_into().unwrap_or(u16::MAX));
            let place = Rect { width, height: 1, ..padded(area) }.intersection(area);
            self.clear(place, Style::new());
            self.line(place, title.style(heading));
        }
        inner
    }

    /// A note at the right of a pane's lower border.
    pub fn pane_note(&mut self, pane: Rect, note: &str) {
        let note = Line::styled(format!(" {note} "), self.theme.muted);
        if let Ok(width) = u16::try_from(note.width())
            && width + 4 <= pane.width
            && pane.height > 1
        {
            self.line(Rect::new(pane.right() - 2 - width, pane.bottom() - 1, width, 1), note);
        }
    }

    /// An overlay's box in the middle of `area`, with room for `columns` by `rows` inside if there is that much.
    pub fn dialog(&mut self, area: Rect, title: &str, columns: u16, rows: usize) -> Rect {
        let height = u16::try_from(rows + 2).unwrap_or(u16::MAX);
        // A sliver of the screen below is only noise.
        let width = if columns + 8 > area.width { area.width } else { columns + 2 };
        let place = area.centered(Constraint::Length(width), Constraint::Length(height));
        self.clear(place, Style::new());
        self.pane(place, title, true)
    }

    /// What an empty pane says: why it is empty, and the actions to take next, such as `("universe.new", "write one")`.
    pub fn empty(&mut self, area: Rect, why: &str, next: &[(&str, &str)]) {
        let theme = self.theme;
        let mut lines: Vec<_> =
            wrapped(why, padded(area).width.min(PROSE)).into_iter().map(|line| Line::from(line).centered()).collect();
        let keys: Vec<_> = next.iter().map(|(action, _)| self.shared.keymap.label(action)).collect();
        let key_width = keys.iter().map(|key| key.width()).max().unwrap_or(0);
        let text_width = next.iter().map(|(_, text)| text.width()).max().unwrap_or(0);
        if !next.is_empty() && usize::from(area.height) > lines.len() + next.len() {
            lines.push(Line::default());
        }
        for (key, (_, text)) in keys.iter().zip(next) {
            let key = Span::styled(format!("{key:>key_width$}  "), theme.key);
            lines.push(Line::from(vec![key, Span::styled(format!("{text:text_width$}"), theme.muted)]).centered());
        }
        let place = area.centered_vertically(Constraint::Length(lines.len() as u16));
        self.lines(place, lines);
    }
}
