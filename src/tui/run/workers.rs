//! The workers of a run, with their load and their health, as a pane of the Run tab.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::model::text::{counted, shortened};
use crate::run::{Health, WorkerState};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;

const NAME: usize = 14;
const GAUGE: usize = 6;
/// The least that one worker takes of a row.
const CELL: u16 = 38;

/// Draws the pane at the top of `area`, if there are any workers, and gives the rest. It takes at most a quarter.
pub(super) fn view(workers: &[WorkerState], canvas: &mut Canvas, area: Rect) -> Rect {
    if workers.is_empty() || area.height < 12 {
        return area;
    }
    let across = usize::from((area.width.saturating_sub(4) / CELL).max(1));
    // A reason takes a whole row. What needs a look comes first, so that it is never cut off.
    let (unfit, mut others): (Vec<_>, Vec<_>) = workers.iter().partition(|it| matches!(it.health, Health::Unfit(_)));
    others.sort_by_key(|worker| (worker.health != Health::Silent, worker.health == Health::Left));
    let rows: Vec<_> = unfit.chunks(1).chain(others.chunks(across)).take(usize::from(area.height / 4 - 2)).collect();
    let [pane, rest] = split_top(area, rows.len() as u16 + 2);
    let inner = padded(canvas.pane(pane, "Workers", false));
    for (row, area) in rows.iter().zip(inner.rows()) {
        let width = if matches!(row[0].health, Health::Unfit(_)) { area.width } else { area.width / across as u16 };
        for (worker, column) in row.iter().zip(0..) {
            canvas.line(Rect { x: area.x + column * width, width, ..area }, cell(worker, canvas.theme));
        }
    }
    let well: Vec<_> = workers.iter().filter(|worker| worker.health == Health::Well).collect();
    let (running, seats) = well.iter().fold((0, 0), |(running, seats), it| (running + it.running, seats + it.seats));
    let hidden = workers.len() - rows.iter().map(|row| row.len()).sum::<usize>();
    let hidden = if hidden > 0 { format!(" · {hidden} not shown") } else { String::new() };
    let note =
        format!("{} of {} well · {running} of {} busy{hidden}", well.len(), workers.len(), counted(seats, "seat"));
    canvas.pane_note(pane, &note);
    rest
}

fn cell(worker: &WorkerState, theme: &Theme) -> Line<'static> {
    let WorkerState { name, health, seats, running, done } = worker;
    let (glyph, style, state) = match health {
        Health::Well => {
            let filled = (running * GAUGE).div_ceil(*seats.max(&1)).min(GAUGE);
            ("●", theme.running, format!("{}{} {running}/{seats}", "█".repeat(filled), "░".repeat(GAUGE - filled)))
        }
        Health::Silent => ("?", theme.warning, "silent".to_owned()),
        Health::Left => ("·", theme.muted, "left".to_owned()),
        Health::Unfit(reason) => ("✗", theme.failure, format!("unfit: {reason}")),
    };
    let name = shortened(name, NAME);
    let gap = " ".repeat(NAME.saturating_sub(name.width()));
    let done = if *done > 0 { format!(" {done} done") } else { String::new() };
    let (state, done) = (Span::styled(format!("{state:10}"), style), Span::styled(done, theme.muted));
    vec![Span::styled(glyph, style), format!(" {name}{gap} ").into(), state, done].into()
}
