//! Drawing the Run tab.

use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::board::{Board, Key};
use super::{Launch, RunTab};
use crate::model::text::{counted, shortened, shortened_in_middle, visible};
use crate::model::{Outcome, Verdict};
use crate::session::{Live, LiveStatus};
use crate::triage::Standing;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, shared_between_two, split_top};
use crate::tui::theme::Theme;

/// The most that a column of the grid takes for a version's name.
const WIDEST_COLUMN: usize = 8;

impl RunTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(board) = &self.board else { return self.view_nothing_yet(canvas, area) };
        let [progress, rest] = split_top(area, 1);
        self.view_progress(board, canvas, padded(progress));
        let workers = if self.own_run == Some(board.run.id) { &self.workers[..] } else { &[] };
        let rest = super::workers::view(workers, canvas, rest);
        let [tests, detail] = shared_between_two(rest, if board.pairs() > 1 { 36 } else { 28 }, 38);
        self.view_tests(canvas, tests);
        let shows_glimpse = self.shows_glimpse();
        match &mut self.glimpse {
            _ if self.builds.is_shown => self.builds.view(canvas, detail, self.is_in_detail),
            Some(glimpse) if shows_glimpse => glimpse.view(canvas, detail, &mut self.tail, self.is_in_detail),
            _ if self.viewer.case().is_some() => self.viewer.view(canvas, detail, self.is_in_detail),
            _ => {
                let inner = canvas.pane(detail, "", self.is_in_detail);
                match (self.key(), &self.active) {
                    _ if self.viewer.is_reading() || self.glimpsed.is_some() => {}
                    (None, _) => {}
                    (Some(Key::Finding(_)), _) => canvas.empty(inner, "There is no such finding on this pair.", &[]),
                    (_, Some(_)) => canvas.empty(inner, "This test has not started yet.", &[]),
                    (_, None) => canvas.empty(inner, "This test did not run.", &[("run.resume", "resume the run")]),
                }
            }
        }
    }

    fn view_nothing_yet(&self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.pane(area, "Run", true);
        if self.active.is_some() {
            canvas.empty(inner, "Looking at the versions…", &[]);
        } else if !self.is_reading {
            let start = format!("run {}", Launch::proposed(canvas.shared).title());
            let next = [
                ("run.start", start.as_str()),
                ("run.launch", "choose a suite and versions"),
                ("global.hunt", "hunt for differences that no test shows"),
            ];
            canvas.empty(
                inner,
                "Nothing has run yet. A run shows what one version does differently from another.",
                &next,
            );
        }
    }

    fn view_progress(&self, board: &Board, canvas: &mut Canvas, area: Rect) {
        let (theme, tally, total) = (canvas.theme, board.tally, board.run.plan.result_count());
        let mut counts = vec![Span::styled(format!("  {}/{total}", tally.total()), theme.heading)];
        for outcome in Outcome::ALL.into_iter().filter(|outcome| tally.of(*outcome) > 0) {
            if outcome == Outcome::Differs && board.standing.is_judged() {
                counts.extend(verdict_counts(board.standing, area.width >= 100, theme));
                continue;
            }
            let word = match outcome {
                _ if area.width < 100 && board.tally.of(Outcome::Error) + board.tally.of(Outcome::Skipped) > 0 => "",
                Outcome::Same if board.run.plan.is_single() => " ran",
                Outcome::Same => " same",
                Outcome::Noisy => " noisy",
                Outcome::Differs if tally.of(outcome) == 1 => " differs",
                Outcome::Differs => " differ",
                Outcome::Error => " error",
                Outcome::Skipped => " skipped",
            };
            counts.push(Span::styled(
                format!("  {} {}{word}", outcome.glyph(), tally.of(outcome)),
                theme.outcome(outcome),
            ));
        }
        let mut spans = bar(board, usize::from(if area.width < 100 { area.width / 8 } else { area.width / 4 }), theme);
        spans.extend(counts);
        canvas.spread(area, spans.into(), self.state(board, theme));
    }

    /// What the run is doing, or how it ended.
    fn state(&self, board: &Board, theme: &Theme) -> Line<'static> {
        let building = self.builds.under_way();
        let (text, style) = match (&self.active, self.took) {
            (Some(active), _) => match active.pace {
                _ if active.is_stopping => ("stopping…".to_owned(), theme.warning),
                _ if active.is_paused => ("‖ paused".to_owned(), theme.warning),
                _ if active.second_looks.is_some() => {
                    (format!("looking again at {}…", counted(active.second_looks.unwrap_or(0), "test")), theme.running)
                }
                None if !building.is_empty() => (format!("building {}…", building.join(", ")), theme.running),
                None => (active.learning.clone().unwrap_or_else(|| "getting ready…".to_owned()), theme.running),
                Some((since, before)) if board.tally.total() > before => {
                    let rate = (board.tally.total() - before) as f64 / since.elapsed().as_secs_f64();
                    let left = board.run.plan.result_count().saturating_sub(board.tally.total()) as f64 / rate;
                    let (digits, left) = (usize::from(rate < 10.0), clock(Duration::from_secs(left.ceil() as u64)));
                    (format!("{rate:.digits$} tests/s  {left} left"), theme.running)
                }
                Some(_) => ("running…".to_owned(), theme.running),
            },
            _ if self.is_watching() => ("◉ watching".to_owned(), theme.running),
            _ if !board.is_complete() => ("unfinished".to_owned(), theme.warning),
            _ if board.has_compared_nothing() => {
                ("! nothing compared: no test ran the subject".to_owned(), theme.error)
            }
            _ if self.took.is_none() && board.is_triaged() => ("all decided".to_owned(), theme.success),
            (None, Some(took)) if board.is_triaged() => {
                (format!("all decided · done in {}", clock(took)), theme.success)
            }
            (None, Some(took)) if took.as_secs() < 60 => (format!("done in {:.1} s", took.as_secs_f64()), theme.muted),
            (None, Some(took)) => (format!("done in {}", clock(took)), theme.muted),
            (None, None) => (String::new(), theme.muted),
        };
        Line::styled(text, style)
    }

    fn view_tests(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(board) = &self.board else { return };
        let (theme, plan) = (canvas.theme, &board.run.plan);
        let versions = if board.pairs() > 1 { String::new() } else { format!(" · {}", plan.arrow()) };
        let inner = canvas.pane(
            area,
            visible(format!("Run {} · {}{versions}", board.run.id, plan.title())),
            !self.is_in_detail,
        );
        let mut inner = self.finder.view_asking(canvas, inner, "part of a name");
        if self.rows.is_empty() {
            if self.finder.is_active() {
                canvas.empty(inner, "Nothing matches.", &[("global.back", "clear the filter")]);
            } else {
                canvas.empty(inner, "Every test is the same, skipped or excused.", &[("run.hide", "show them")]);
            }
            return;
        }
        let mode = match (&self.active, self.is_following) {
            (Some(_), true) => "following · ",
            (Some(_), false) => "pinned · ",
            (None, _) if self.hides_same => "same hidden · ",
            (None, _) => "",
        };
        canvas.pane_note(area, &format!("{mode}{} of {}", self.list.cursor + 1, self.rows.len()));
        let grid = (board.pairs() > 1).then(|| Grid::new(board, self.pair, padded(inner).width));
        if let Some(grid) = &grid {
            let heading;
            [heading, inner] = split_top(inner, 1);
            let first = Span::styled(visible(&plan.versions[grid.pairs.start].name), theme.muted);
            let name = |pair: usize| {
                let name = shortened(&visible(&plan.versions[pair + 1].name), grid.column - 2);
                Span::styled(format!("→{name}"), if pair == self.pair { theme.accent } else { theme.muted })
            };
            canvas.line(padded(heading), grid.row(first, true, name));
        }
        let cursor = self.list.cursor;
        let name_columns = usize::from(padded(inner).width.saturating_sub(2)).max(1);
        self.list.view(canvas, inner, self.rows.len(), !self.is_in_detail, |index| {
            let (key, row) = (self.rows[index], board.row(self.rows[index]));
            let has_any = row.results.iter().any(Option::is_some) || lives(board, key).is_some();
            let name = Span::styled(visible(&row.name), if has_any { Default::default() } else { theme.muted });
            let line = match &grid {
                Some(grid) => grid.row(name, false, |pair| {
                    let glyph = glyph(board, key, pair, theme);
                    let is_here = pair == self.pair && index == cursor;
                    let [open, close] = if is_here { ["[", "]"] } else { [" ", " "] };
                    Span::styled(format!("{open}{}{close}", glyph.content), glyph.style)
                }),
                None => {
                    let text = shortened_in_middle(&name.content, name_columns);
                    vec![glyph(board, key, 0, theme), " ".into(), Span::styled(text, name.style)].into()
                }
            };
            (line, Line::default())
        });
    }
}

/// The columns of a sequence that fit, which include the chosen one.
struct Grid {
    pairs: std::ops::Range<usize>,
    name: usize,
    column: usize,
}

impl Grid {
    fn new(board: &Board, chosen: usize, width: u16) -> Self {
        let widest = board.run.plan.versions.iter().map(|version| version.name.width()).max().unwrap_or(0);
        let (column, width) = (widest.clamp(2, WIDEST_COLUMN) + 2, usize::from(width));
        let count = (width * 3 / 5 / column).clamp(1, board.pairs());
        let first = (chosen + 1).saturating_sub(count);
        Self { pairs: first..first + count, name: width.saturating_sub(count * column + 1).max(1), column }
    }

    fn row<'a>(&self, name: Span<'a>, is_heading: bool, cell: impl Fn(usize) -> Span<'a>) -> Line<'a> {
        let text = shortened_in_middle(&name.content, self.name);
        let gap = " ".repeat(self.name.saturating_sub(text.width()));
        let text = if is_heading { format!("{gap}{text} ") } else { format!("{text}{gap} ") };
        let cells = self.pairs.clone().map(cell).flat_map(|cell| {
            let gap = " ".repeat(self.column.saturating_sub(cell.width()));
            [cell, gap.into()]
        });
        [Span::styled(text, name.style)].into_iter().chain(cells).collect()
    }
}

fn lives(board: &Board, key: Key) -> Option<&Vec<Live>> {
    if let Key::Test(position) = key { board.running.get(&position) } else { None }
}

fn glyph(board: &Board, key: Key, pair: usize, theme: &Theme) -> Span<'static> {
    let is_stuck = |live: &Live| matches!(live.status(), LiveStatus::Stuck(_));
    match (&board.row(key).results[pair], lives(board, key)) {
        (Some(result), _) => theme.result_glyph(result.outcome, board.row(key).verdicts[pair]),
        (None, Some(lives)) if lives.iter().any(is_stuck) => Span::styled("?", theme.warning),
        (None, Some(_)) => Span::styled("▶", theme.running),
        (None, None) => Span::styled("·", theme.muted),
    }
}

/// `✗ 5 new  ✓ 77 intended`. Only the last needs its word, since its glyph is also that of `same`.
fn verdict_counts(standing: Standing, has_room: bool, theme: &Theme) -> Vec<Span<'static>> {
    let count = |(verdict, count): (Option<Verdict>, usize)| {
        let glyph = theme.result_glyph(Outcome::Differs, verdict);
        let mut text = format!("  {} {count}", glyph.content);
        if has_room || verdict == Some(Verdict::Intended) {
            text += &format!(" {}", verdict.map_or("new", Verdict::name));
        }
        Span::styled(text, glyph.style)
    };
    standing.counts().into_iter().map(count).collect()
}

/// Each outcome has its share, and at least one cell. What a verdict excuses has the colour of `same`.
fn bar(board: &Board, width: usize, theme: &Theme) -> Vec<Span<'static>> {
    let (mut spans, mut left) = (Vec::new(), board.tally.total() * width / board.run.plan.result_count().max(1));
    let rest = Span::styled("░".repeat(width.saturating_sub(left)), theme.border);
    for outcome in [Outcome::Differs, Outcome::Error, Outcome::Noisy, Outcome::Skipped, Outcome::Same] {
        let count = match outcome {
            Outcome::Differs => board.standing.failing(),
            Outcome::Same => board.tally.of(outcome) + board.standing.known + board.standing.intended,
            _ => board.tally.of(outcome),
        };
        let cells = (count * width).div_ceil(board.run.plan.result_count().max(1)).min(left);
        spans.push(Span::styled("█".repeat(cells), theme.outcome(outcome)));
        left -= cells;
    }
    spans.reverse();
    spans.push(rest);
    spans
}

/// `1:05`, or `1:02:05`.
fn clock(time: Duration) -> String {
    let (minutes, seconds) = (time.as_secs() / 60, time.as_secs() % 60);
    if minutes < 60 {
        format!("{minutes}:{seconds:02}")
    } else {
        format!("{}:{:02}:{seconds:02}", minutes / 60, minutes % 60)
    }
}
