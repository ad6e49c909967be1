//! What surrounds every screen: the header, the status line and the footer.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::action::{About, Offer};
use super::canvas::padded;
use super::global::{self, Global};
use super::keys::Key;
use super::shared::Notice;
use super::widget::wrapped;
use super::{Canvas, Keyboard, Screen};
use crate::model::text::{counted, shortened, visible};

const SMALLEST: (u16, u16) = (30, 8);
const NOTICE_ROWS: usize = 4;

/// What a click does.
pub(super) enum Target {
    Tab(usize),
    Action(About),
}

pub(super) type Targets = Vec<(Rect, Target)>;

/// The header, the body and the footer, unless the terminal is too small for them.
pub(super) fn layout(canvas: &mut Canvas, area: Rect) -> Option<[Rect; 3]> {
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        canvas.empty(area, "This window is too small.", &[]);
        return None;
    }
    Some(Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(area))
}

/// Draws `line` at the left of `rest`, takes that much from `rest`, and gives the place.
fn put(canvas: &mut Canvas, rest: &mut Rect, line: Line) -> Rect {
    let place = Rect { width: rest.width.min(line.width().try_into().unwrap_or(u16::MAX)), ..*rest };
    canvas.render(place, line);
    (rest.x, rest.width) = (place.right(), rest.width - place.width);
    place
}

pub(super) fn header(canvas: &mut Canvas, area: Rect, tabs: &[&str], current: usize, targets: &mut Targets) {
    const ON_WORKERS: &str = " on workers";
    let (theme, shared) = (canvas.theme, canvas.shared);
    canvas.clear(area, theme.bar);
    let mut rest = padded(area);
    let name = shortened(&visible(shared.workspace().name()), usize::from(area.width / 5));
    put(canvas, &mut rest, Line::styled(format!("{name}  "), theme.heading));
    for (tab, title) in tabs.iter().enumerate() {
        let key = shared.keymap.label(&format!("global.tab-{}", tab + 1));
        let line = if tab != current {
            Line::from(vec![Span::styled(format!(" {key} "), theme.muted), format!("{title} ").into()])
        } else if tabs.len() == 1 {
            Line::styled(format!(" {title} "), theme.tab)
        } else {
            Line::styled(format!(" {key} {title} "), theme.tab)
        };
        targets.push((put(canvas, &mut rest, line), Target::Tab(tab)));
    }
    let pair = shared.pair.iter().map(|(old, new)| format!("  {} → {}", visible(old), visible(new)));
    let pair = Span::styled(pair.collect::<String>(), theme.heading);
    let place = match shared.workers {
        Some(_) if pair.width() + ON_WORKERS.len() > usize::from(rest.width) => " NATS",
        Some(_) => ON_WORKERS,
        None => "",
    };
    let mut pair = Line::from(vec![pair, Span::styled(place, theme.running)]);
    let count = shared.problems().count();
    let problems =
        (count > 0).then(|| format!("{} {}", shared.keymap.label("global.problems"), counted(count, "problem")));
    let problems = Line::styled(problems.unwrap_or_default(), theme.failure);
    if count > 0 && problems.width() + pair.width() >= usize::from(rest.width) {
        pair = Line::default();
    }
    let gap = usize::from(rest.width).saturating_sub(problems.width() + pair.width());
    put(canvas, &mut rest, " ".repeat(gap).into());
    targets.push((put(canvas, &mut rest, problems), Target::Action(Global::PROBLEMS.about)));
    canvas.line(rest, pair);
}

/// A notice lies over the last rows of the body, so that nothing moves when it comes or goes.
pub(super) fn status(canvas: &mut Canvas, body: Rect) {
    let (glyph, text, style) = match &canvas.shared.notice {
        Some(Notice::Done(text)) => ("✓", text, canvas.theme.success),
        Some(Notice::Failed(text)) => ("✗", text, canvas.theme.failure),
        None => return,
    };
    let lines = wrapped(&visible(text), body.width - 4);
    let height = lines.len().min(NOTICE_ROWS) as u16;
    let area = Rect { y: body.bottom() - height, height, ..body };
    canvas.clear(area, canvas.theme.bar);
    for (number, (row, line)) in padded(area).rows().zip(lines).enumerate() {
        canvas.line(row, Line::styled(format!("{} {line}", if number == 0 { glyph } else { " " }), style));
    }
}

pub(super) fn footer(canvas: &mut Canvas, area: Rect, offers: &[Offer], keyboard: Keyboard, targets: &mut Targets) {
    let (theme, shared) = (canvas.theme, canvas.shared);
    canvas.clear(area, theme.bar);
    let can_back_out = shared.has_overlay || keyboard != Keyboard::Commands;
    let hint = |offer: &Offer| {
        let back = (can_back_out && offer.about == Global::BACK.about).then_some("back");
        let label = offer.about.footer.or(back).filter(|_| offer.disabled.is_none())?;
        let is_own = |key: &&Key| global::answering(**key, offers, keyboard, shared) == Some(offer.about);
        let key = shared.keymap.keys(&offer.about).iter().find(is_own)?;
        let line = Line::from(vec![Span::styled(format!(" {key} "), theme.key), format!("{label} ").into()]);
        Some((line, offer.about))
    };
    let (everywhere, here): (Vec<_>, Vec<_>) =
        offers.iter().filter_map(hint).partition(|(_, action)| action.context == Global::CONTEXT);
    // The ways to find out more are always shown. The screen's own keys get the room that is left.
    let reserved: usize = everywhere.iter().map(|(line, _)| line.width()).sum();
    let mut rest = area;
    for (line, action) in here {
        if line.width() + reserved <= usize::from(rest.width) {
            targets.push((put(canvas, &mut rest, line), Target::Action(action)));
        }
    }
    let gap = usize::from(rest.width).saturating_sub(reserved);
    put(canvas, &mut rest, " ".repeat(gap).into());
    for (line, action) in everywhere {
        targets.push((put(canvas, &mut rest, line), Target::Action(action)));
    }
}
