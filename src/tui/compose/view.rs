//! Drawing the Compose tab.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::draft::Draft;
use super::forecast::Forecast;
use super::{ComposeTab, Mode, selector};
use crate::model::text::{counted, visible};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, shared_between_two, split_top};
use crate::tui::finder::{detail, labelled};
use crate::tui::widget::{Fuzzy, clipped};
use crate::workspace::{Kind, StepLine, SuiteLine};

impl Mode {
    /// Its name, what it is for, and the title of its list.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Test => ["Test", "grains in order, each as a user", "Grains"],
            Self::Suite => ["Suite", "a list of tests, grains and globs", "Tests and grains"],
            Self::Regroup => ["Regroup", "the same grains at another granularity", "Suites and tests"],
        }
    }
}

impl ComposeTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let [modes, rest] = split_top(area, 1);
        self.view_modes(canvas, padded(modes));
        let [sources, result] = shared_between_two(rest, 38, if self.mode == Mode::Regroup { 33 } else { 48 });
        self.view_sources(canvas, sources);
        let is_focused = self.is_in_result;
        if let Some(draft) = self.draft_mut() {
            return view_draft(draft, canvas, result, is_focused);
        }
        let inner =
            canvas.pane(result, format!("Regroup {}", visible(self.source_name().unwrap_or_default())), is_focused);
        let [form, summary] = split_top(inner, inner.height.saturating_sub(1));
        self.regroup.view(canvas, form, is_focused);
        if let Some(Ok(plan)) = &self.regroup.plan {
            view_summary(canvas, summary, plan.forecast());
        }
    }

    fn view_modes(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let mut line = Line::from(canvas.key("compose.previous-mode"));
        self.mode_areas.clear();
        for mode in Mode::ALL {
            let (glyph, style) = if mode == self.mode { ("◉", theme.accent) } else { ("○", theme.muted) };
            let name = Span::styled(format!(" {glyph} {} ", mode.words()[0]), style);
            self.mode_areas.push(Rect { x: area.x + line.width() as u16, width: name.width() as u16, ..area });
            line.push_span(name);
        }
        line.push_span(canvas.key("compose.next-mode"));
        line.push_span(Span::styled(format!("   {}", self.mode.words()[1]), theme.muted));
        canvas.line(area, line);
    }

    fn view_sources(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let inner = canvas.pane(area, self.mode.words()[2], !self.is_in_result);
        let inner = self.finder.view(canvas, inner);
        let Some(sources) = self.sources.as_ref().filter(|_| canvas.shared.is_loaded) else { return };
        match (sources.nodes.len(), self.finder.is_active()) {
            (0, true) => canvas.empty(inner, "Nothing matches.", &[("global.back", "clear the filter")]),
            (0, false) => canvas.empty(inner, "There are no grains yet.", &[("global.tab-1", "write one in Universe")]),
            (len, _) => canvas.pane_note(area, &format!("{} of {len}", self.list.cursor + 1)),
        }
        let mut fuzzy = Fuzzy::new(self.finder.query());
        self.list.view(canvas, inner, sources.nodes.len(), !self.is_in_result, |row| {
            let node = &sources.catalog.nodes[sources.nodes[row]];
            let detail = match node.depth {
                0 => Line::styled(counted(node.size, "grain"), theme.muted),
                _ if node.kind == Kind::Grain => Line::styled(sources.catalog.gist(node), theme.muted),
                _ => detail(&sources.catalog, node, theme),
            };
            (labelled(node, selector(node), &mut fuzzy, theme).into(), detail)
        });
    }
}

fn view_draft(draft: &mut Draft, canvas: &mut Canvas, area: Rect, is_focused: bool) {
    let (theme, workspace) = (canvas.theme, canvas.shared.workspace());
    let name =
        draft.origin.as_ref().map_or_else(|| format!("New {}", draft.kind.noun()), |origin| visible(&origin.name));
    let state = match &draft.origin {
        Some(origin) if origin.has_conflict => Span::styled(" ✗ changed outside", theme.failure),
        _ => Span::styled(if draft.is_changed() { " · not saved" } else { "" }, theme.muted),
    };
    let inner = canvas.pane(area, vec![name.into(), state], is_focused);
    if draft.lines.is_empty() {
        return view_no_lines(canvas, inner, draft.kind);
    }
    let [rows, summary] = split_top(inner, inner.height.saturating_sub(1));
    let (width, catalog) = (draft.lines.len().to_string().len(), &canvas.shared.catalog);
    let default_user = workspace.user(None).map(|user| user.name).unwrap_or_default();
    let name_width = draft.review.name_width.min(usize::from(rows.width / 2));
    let users = workspace.config.users.iter().map(|user| user.name.width() + 2);
    let mark_width = if draft.review.has_blocking_step { "&".len() } else { 0 };
    let user_width = users.max().unwrap_or(0) + mark_width;
    let gist = |name: &str| catalog.find_runnable(name).map(|index| catalog.gist(&catalog.nodes[index]));
    draft.list.view(canvas, rows, draft.lines.len(), is_focused, |row| {
        let line = &draft.lines[row];
        let entry = match draft.kind {
            Kind::Suite => SuiteLine::parse(line).map(|entry| {
                let count = draft.review.matches.get(line).map(|count| counted(*count, "test"));
                (gist(&entry).or(count), Span::default(), entry)
            }),
            _ => StepLine::parse(line).map(|step| {
                let (user, style) = step.user.map_or((default_user.clone(), theme.muted), |user| (user, theme.user));
                let user = if user.is_empty() { user } else { clipped(user) + " " };
                let user = if step.may_block {
                    user + "& "
                } else if user.is_empty() {
                    user
                } else {
                    user + " "
                };
                (gist(&step.grain), Span::styled(format!("{user:user_width$}"), style), step.grain)
            }),
        };
        let mut spans = vec![Span::styled(format!("{:>width$} ", row + 1), theme.line_number)];
        spans.push(Span::styled(if draft.review.is_broken(row) { "✗" } else { " " }, theme.failure));
        match entry {
            Some((gist, user, name)) => {
                let padding = " ".repeat(name_width.saturating_sub(name.width()) + 2);
                spans.extend([
                    (clipped(name) + &padding).into(),
                    user,
                    Span::styled(gist.unwrap_or_default(), theme.muted),
                ]);
            }
            None => spans.push(Span::styled(clipped(&**line), theme.muted)),
        }
        (spans.into(), Line::default())
    });
    match draft.review.problems.first() {
        Some(problem) => {
            let hint = problem.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
            canvas.line(padded(summary), Line::styled(visible(format!("✗ {}{hint}", problem.cause)), theme.failure));
        }
        None => view_summary(canvas, summary, draft.review.forecast),
    }
}

fn view_no_lines(canvas: &mut Canvas, area: Rect, kind: Kind) {
    let (why, next): (_, &[_]) = match kind {
        Kind::Suite => (
            "A suite is a list of tests to run.",
            &[
                ("compose.add", "add the one under the cursor"),
                ("compose.add-all", "add all that the filter found"),
                ("compose.add-marks", "add what is marked in Universe"),
                ("compose.add-glob", "add a glob, such as market/*"),
                ("compose.open", "open a saved suite"),
            ],
        ),
        _ => (
            "A test runs grains in order, from one fresh start.",
            &[
                ("compose.add", "add the grain under the cursor"),
                ("compose.filter", "find a grain"),
                ("compose.open", "open a saved test"),
            ],
        ),
    };
    canvas.empty(area, why, next);
}

fn view_summary(canvas: &mut Canvas, area: Rect, forecast: Forecast) {
    canvas.clear(area, canvas.theme.bar);
    canvas.line(padded(area), forecast.to_string());
}
