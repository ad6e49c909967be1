//! The transcripts of a test that is under way, old beside new.

use std::sync::Arc;

use ratatui::layout::{Constraint, Direction, Layout, Rect};
use ratatui::text::{Line, Span};

use super::pairing::{self, Column, LiveLine};
use crate::compare::{Channel, first_divergence};
use crate::model::text::{shortened, visible};
use crate::model::{ClientKind, Ending, Pair, Rules};
use crate::report::transcript::LineKind;
use crate::session::{Live, LiveScreen, LiveStatus, propose_prompt};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{ScreenPane, Tail, clipped, wrapped};

const GUTTER: u16 = 2;

/// The index of a line, and a piece of that line on each side.
type Row = (usize, [Option<String>; 2]);

struct Side {
    version: String,
    status: LiveStatus,
    /// `None` is a gap.
    lines: Vec<Option<ShownLine>>,
    /// The first line that parts from the other side.
    divergence: Option<usize>,
    screen: Option<LiveScreen>,
}

struct ShownLine {
    text: String,
    kind: LineKind,
}

/// The windows of one test at one moment, made ready off the drawing thread.
pub(super) struct Glimpse {
    pub name: Arc<str>,
    /// One or two.
    sides: Vec<Side>,
    /// A width, and the lines wrapped to it.
    rows: (u16, Vec<Row>),
}

fn shown_lines(column: &Column) -> Vec<Option<ShownLine>> {
    let shown = |line: LiveLine| ShownLine { text: clipped(line.bytes), kind: line.kind };
    column.iter().map(|line| line.map(shown)).collect()
}

impl Glimpse {
    pub fn of(name: Arc<str>, windows: &[(String, Live)], rules: &Rules) -> Self {
        let texts: Vec<_> = windows.iter().map(|(_, live)| live.text()).collect();
        let openings: Option<Vec<_>> = windows.iter().map(|(_, live)| live.opening()).collect();
        let mut columns: Vec<_> = texts.iter().map(|text| pairing::column_of(text)).collect();
        let divergence = match openings.as_deref() {
            Some([old, new]) if old.kind == ClientKind::Command => {
                let paired = pairing::with_gaps(Pair { old: &columns[0], new: &columns[1] });
                let ended = paired.as_ref().map(|column| pairing::text_of(pairing::of_ended_scripts(column)));
                columns = vec![paired.old, paired.new];
                first_divergence(rules, [(old, &ended.old), (new, &ended.new)])
            }
            Some([old, new]) => first_divergence(rules, [(old, &texts[0]), (new, &texts[1])]),
            _ => None,
        };
        // A side that is done keeps in step with the other.
        let is_running = |live: &Live| live.status() == LiveStatus::Running;
        let running = windows.iter().find(|(_, live)| is_running(live));
        let reached = running.map_or(usize::MAX, |(_, live)| live.screen().map_or(0, |shown| shown.inputs));
        let side = |(side, (version, live)): (usize, &(String, Live))| Side {
            version: visible(version),
            status: live.status(),
            lines: shown_lines(&columns[side]),
            divergence: divergence.map(|lines| lines[side]),
            screen: if is_running(live) { live.screen() } else { live.screen_after(reached) },
        };
        Self { name, sides: windows.iter().enumerate().map(side).collect(), rows: Default::default() }
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, tail: &mut Tail, is_focused: bool) {
        if self.sides.iter().any(|side| side.screen.is_some()) {
            return self.view_screens(canvas, area, is_focused);
        }
        let theme = canvas.theme;
        let advice: Vec<_> = self.sides.iter().flat_map(|side| side.advice(area.width.saturating_sub(2))).collect();
        let [panes, below] = split_top(area, area.height - (advice.len() as u16).min(area.height / 2));
        canvas.lines(padded(below), advice.into_iter().map(|line| Line::styled(line, theme.warning)));
        let places = Layout::horizontal(self.sides.iter().map(|_| Constraint::Fill(1))).split(panes);
        let inners: Vec<_> = self
            .sides
            .iter()
            .zip(&*places)
            .map(|(side, place)| canvas.pane(*place, side.title(theme), is_focused))
            .collect();
        let whole = inners.iter().copied().reduce(Rect::union).unwrap_or_default();
        self.wrap_to(inners.iter().map(|inner| inner.width).min().unwrap_or(0).saturating_sub(GUTTER));
        let rows = &self.rows.1;
        // The newest lines of a side that is still being written matter more than the end of one that is done.
        let running = self.sides.iter().find(|side| matches!(side.status, LiveStatus::Running | LiveStatus::Stuck(_)));
        let written = running.map_or(rows.len(), |side| rows.partition_point(|(line, _)| *line < side.lines.len()));
        for (index, row) in tail.rows(canvas, whole, written.max(rows.len().min(usize::from(whole.height)))) {
            let (number, pieces) = &rows[index];
            for (at, (side, inner)) in self.sides.iter().zip(&inners).enumerate() {
                let Some(piece) = &pieces[at] else { continue };
                let place = Rect { y: row.y, height: 1, ..*inner };
                let style = side.kind_of(*number).map(|kind| theme.transcript_line(kind)).unwrap_or_default();
                let mut line = Line::from(vec!["  ".into(), Span::styled(piece.as_str(), style)]);
                if side.divergence == Some(*number) {
                    canvas.buffer.set_style(place, [theme.removed, theme.added][at]);
                    line.spans[0] = Span::styled("≠ ", theme.differs);
                }
                if side.status == LiveStatus::Running && index + 1 == written {
                    line.push_span(Span::styled("▌", theme.running));
                }
                canvas.render(place, line);
            }
        }
        if self.sides.iter().all(|side| matches!(side.status, LiveStatus::Cached | LiveStatus::Ended(_))) {
            canvas.pane_note(places[0], "comparing, and confirming…");
        }
        if let Some((line, place)) = self.sides.last().and_then(|side| side.divergence).zip(places.last()) {
            let channel = self.sides.iter().find_map(|side| side.kind_of(line)?.place.channel);
            let note = match channel {
                Some(Channel::Exit) => "≠ in how it ended".to_owned(),
                Some(channel) => format!("≠ in {}", channel.name()),
                None => format!("≠ from line {}", line + 1),
            };
            canvas.pane_note(*place, &note);
        }
    }

    fn view_screens(&self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        const BORDERS: u16 = 2;
        let screens = || self.sides.iter().filter_map(|side| Some(&side.screen.as_ref()?.screen));
        let is_too_narrow = screens().any(|screen| area.width < 2 * (screen.columns + BORDERS));
        let is_high_enough = screens().all(|screen| area.height >= 2 * (screen.rows.len() as u16 + BORDERS));
        let direction = if is_too_narrow && is_high_enough { Direction::Vertical } else { Direction::Horizontal };
        let places = Layout::new(direction, self.sides.iter().map(|_| Constraint::Fill(1))).split(area);
        for (side, place) in self.sides.iter().zip(&*places) {
            let inner = canvas.pane(*place, side.title(canvas.theme), is_focused);
            let Some(shown) = &side.screen else { continue };
            let pane = ScreenPane::following_cursor(&shown.screen, inner);
            pane.view(canvas);
            pane.view_cursor(canvas);
            if shown.inputs > 0 {
                let room = usize::from(place.width.saturating_sub(6)).max(1);
                canvas.pane_note(*place, &shortened(&format!("line {}: {}", shown.inputs, shown.after), room));
            }
        }
    }

    fn wrap_to(&mut self, columns: u16) {
        if self.rows.0 == columns && !self.rows.1.is_empty() {
            return;
        }
        let pieces = |line: &Option<ShownLine>| {
            let text = line.as_ref().map_or("", |line| &line.text);
            if text.len() > usize::from(columns) { wrapped(text, columns) } else { vec![text.to_owned()] }
        };
        let mut rows = Vec::new();
        for number in 0..self.sides.iter().map(|side| side.lines.len()).max().unwrap_or(0) {
            let line = |side: usize| self.sides.get(side)?.lines.get(number);
            let mut sides = [0, 1].map(|side| line(side).map(pieces).unwrap_or_default().into_iter());
            let height = sides[0].len().max(sides[1].len());
            rows.extend((0..height).map(|_| (number, sides.each_mut().map(Iterator::next))));
        }
        self.rows = (columns, rows);
    }
}

impl Side {
    fn kind_of(&self, line: usize) -> Option<LineKind> {
        Some(self.lines.get(line)?.as_ref()?.kind)
    }

    fn title(&self, theme: &Theme) -> Line<'_> {
        let (status, style) = match &self.status {
            LiveStatus::Queued => ("waiting".to_owned(), theme.muted),
            LiveStatus::Running => ("▶ running".to_owned(), theme.running),
            LiveStatus::Stuck(_) => ("? stuck".to_owned(), theme.warning),
            LiveStatus::Cached => ("from the cache".to_owned(), theme.muted),
            LiveStatus::Ended(Ending::Finished) => ("finished".to_owned(), theme.muted),
            LiveStatus::Ended(ending) => (visible(ending.manner()), theme.failure),
        };
        vec![format!("{} ", self.version).into(), Span::styled(status, style)].into()
    }

    fn advice(&self, columns: u16) -> Vec<String> {
        let LiveStatus::Stuck(line) = &self.status else { return Vec::new() };
        let (version, pattern) = (&self.version, propose_prompt(line));
        let advice = format!(
            "? {version} waits at `{line}`, which no pattern matches. If that is a question, add '{pattern}' to client.followups."
        );
        wrapped(&visible(advice), columns)
    }
}
