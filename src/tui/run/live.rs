//! The transcripts of a test that is under way, old beside new.

use std::sync::Arc;

use bstr::ByteSlice;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use crate::compare::first_divergence;
use crate::model::text::visible;
use crate::model::{Ending, Rules};
use crate::session::{Live, LiveStatus, propose_prompt};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{Tail, clipped, wrapped};

struct Side {
    version: String,
    status: LiveStatus,
    lines: Vec<String>,
    /// The first line that parts from the other side.
    divergence: Option<usize>,
}

/// The windows of one test at one moment, made ready off the drawing thread.
pub(super) struct Glimpse {
    pub name: Arc<str>,
    sides: Vec<Side>,
}

impl Glimpse {
    pub fn of(name: Arc<str>, windows: &[(String, Live)], rules: &Rules) -> Self {
        let texts: Vec<_> = windows.iter().map(|(_, live)| live.text()).collect();
        let openings: Option<Vec<_>> = windows.iter().map(|(_, live)| live.opening()).collect();
        let divergence = match openings.as_deref() {
            Some([old, new]) => first_divergence(rules, [(old, &texts[0]), (new, &texts[1])]),
            _ => None,
        };
        let side = |(side, (version, live)): (usize, &(String, Live))| Side {
            version: visible(version),
            status: live.status(),
            lines: texts[side].split_str("\n").map(clipped).collect(),
            divergence: divergence.map(|lines| lines[side]),
        };
        Self { name, sides: windows.iter().enumerate().map(side).collect() }
    }

    pub fn view(&self, canvas: &mut Canvas, area: Rect, tail: &mut Tail, is_focused: bool) {
        let theme = canvas.theme;
        let advice: Vec<_> = self.sides.iter().flat_map(|side| side.advice(area.width.saturating_sub(2))).collect();
        let [panes, below] = split_top(area, area.height - (advice.len() as u16).min(area.height / 2));
        padded(below).rows().zip(advice).for_each(|(row, line)| canvas.line(row, Line::styled(line, theme.warning)));
        let places = Layout::horizontal(self.sides.iter().map(|_| Constraint::Fill(1))).split(panes);
        let inners: Vec<_> = self
            .sides
            .iter()
            .zip(&*places)
            .map(|(side, place)| canvas.pane(*place, side.title(theme), is_focused))
            .collect();
        let whole = inners.iter().copied().reduce(Rect::union).unwrap_or_default();
        // The newest lines of a side that is still being written matter more than the end of one that is done.
        let running = self.sides.iter().find(|side| matches!(side.status, LiveStatus::Running | LiveStatus::Stuck(_)));
        let longest = self.sides.iter().map(|side| side.lines.len()).max().unwrap_or(0);
        let len = running.map_or(longest, |side| side.lines.len().max(longest.min(usize::from(whole.height))));
        for (index, row) in tail.rows(canvas, whole, len) {
            for (number, (side, inner)) in self.sides.iter().zip(&inners).enumerate() {
                let Some(text) = side.lines.get(index) else { continue };
                let place = Rect { y: row.y, height: 1, ..*inner };
                let mut line = Line::from(vec![" ".into(), text.as_str().into()]);
                if side.divergence == Some(index) {
                    canvas.buffer.set_style(place, [theme.removed, theme.added][number]);
                    line.spans[0] = Span::styled("≠", theme.differs);
                }
                if side.status == LiveStatus::Running && index + 1 == side.lines.len() {
                    line.push_span(Span::styled("▌", theme.running));
                }
                canvas.line(place, line);
            }
        }
        if let Some((line, place)) = self.sides.last().and_then(|side| side.divergence).zip(places.last()) {
            canvas.pane_note(*place, &format!("≠ from line {}", line + 1));
        }
    }
}

impl Side {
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
