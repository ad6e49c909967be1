//! The preview: a file's problems, its text, what uses it, and how it has fared.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::UniverseTab;
use super::sheet::Sheet;
use crate::model::{ClientKind, Verdict};
use crate::tui::canvas::padded;
use crate::tui::catalog::Catalog;
use crate::tui::theme::Theme;
use crate::tui::widget::{Scroll, problem_lines, wrapped};
use crate::tui::{Canvas, Cx};
use crate::workspace::Kind;

/// The width of the labels before facts.
const LABEL: usize = 8;

#[derive(Default)]
pub(super) struct Preview {
    /// It stays until the next is ready, so that the pane never flickers.
    sheet: Option<Sheet>,
    pub scroll: Scroll,
}

impl Preview {
    pub fn show(&mut self, current: Option<(Arc<Catalog>, usize)>, cx: &mut Cx<UniverseTab>) {
        let results = Arc::clone(&cx.results);
        let gather = move |_: &_| current.map(|(catalog, index)| Sheet::new(&catalog, index, &results));
        cx.latest("preview", gather, |tab, sheet, _| {
            let name = |sheet: &Option<Sheet>| sheet.as_ref().map(|it| (it.node.kind, Arc::clone(&it.node.name)));
            if name(&sheet) != name(&tab.preview.sheet) {
                tab.preview.scroll.top = 0;
            }
            tab.preview.sheet = sheet;
        });
    }

    pub fn view(&mut self, canvas: &mut Canvas, area: Rect, is_focused: bool) {
        let theme = canvas.theme;
        let inner = canvas.pane(area, self.sheet.as_ref().map_or("", |sheet| &sheet.title), is_focused);
        let Some(sheet) = self.sheet.as_ref().filter(|_| canvas.shared.is_loaded) else { return };
        if sheet.node.is_folder() && sheet.node.size == 0 {
            return view_nothing_yet(canvas, inner, sheet.node.kind);
        }
        let columns = padded(inner).width;
        let problems = sheet.problems.iter().flat_map(|it| problem_lines(it, columns, theme).into_iter().chain(gap()));
        let above: Vec<_> = problems.collect();
        let mut below = sheet.lines_below_text(columns, theme);
        if sheet.node.is_one_test() && sheet.recent.is_empty() && !sheet.node.is_broken {
            let key = canvas.key("universe.try");
            let [before, after] = ["Not run yet. Press ", " to try it."].map(|text| Span::styled(text, theme.muted));
            below.extend(gap().into_iter().chain([vec![before, key, after].into()]));
        }
        let (after_text, after_below) = (above.len() + sheet.text.len(), above.len() + sheet.text.len() + below.len());
        self.scroll.view(canvas, inner, after_below + sheet.transcript.len(), |row| match row {
            _ if row < above.len() => above[row].clone(),
            _ if row < after_text => sheet.numbered(row - above.len(), theme),
            _ if row < after_below => below[row - after_text].clone(),
            _ => {
                let index = row - after_below;
                Line::styled(sheet.transcript[index].as_str(), theme.transcript_line(sheet.transcript_kinds[index]))
            }
        });
    }
}

fn gap<'a>() -> Option<Line<'a>> {
    Some(Line::default())
}

fn view_nothing_yet(canvas: &mut Canvas, area: Rect, kind: Kind) {
    let client = canvas.shared.workspace().config.recipe.client.kind();
    let (why, next) = match kind {
        Kind::Grain if client == ClientKind::Screen => {
            ("No grains yet. A grain is lines of keys, and the screen after each is compared.", "write a grain")
        }
        Kind::Grain if client == ClientKind::Command => {
            ("No grains yet. A grain is a short script for sh that calls the program.", "write a grain")
        }
        Kind::Grain => ("No grains yet. A grain is one command, with the answers to its questions.", "write a grain"),
        Kind::Test => ("No tests yet. A test runs grains in order, from a fresh start.", "write a test"),
        Kind::Suite => ("No suites yet. A suite lists tests; `all` runs every grain alone.", "write a suite"),
    };
    let mut keys = vec![("universe.new", next)];
    if kind == Kind::Grain {
        keys.push(("universe.record", "record some by using the program"));
        keys.push(("universe.convert", "convert another tool's tests"));
        keys.push(("universe.corpus", "make a test of each input file"));
        if client == ClientKind::Command {
            keys.push(("universe.capture", "capture a test suite as it runs"));
        }
    } else {
        keys.push(("global.tab-2", "compose one from grains"));
    }
    canvas.empty(area, why, &keys);
}

impl Sheet {
    fn numbered(&self, row: usize, theme: &Theme) -> Line<'_> {
        let (line, width) = (self.text[row].as_str(), self.text.len().to_string().len());
        let style = match self.node.kind {
            Kind::Grain if line.starts_with("#@ ") => theme.tag,
            Kind::Grain => theme.input,
            _ if line.trim_start().starts_with('#') => theme.muted,
            _ => Default::default(),
        };
        Line::from(vec![Span::styled(format!("{:>width$}  ", row + 1), theme.line_number), Span::styled(line, style)])
    }

    fn lines_below_text(&self, columns: u16, theme: &Theme) -> Vec<Line<'_>> {
        let label =
            |text: &str, row: usize| Span::styled(format!("{:LABEL$}", if row == 0 { text } else { "" }), theme.muted);
        let mut facts = Vec::new();
        for (name, items) in &self.facts {
            let rows = wrapped(items, columns.saturating_sub(LABEL as u16)).into_iter().enumerate();
            facts.extend(rows.map(|(row, text)| Line::from(vec![label(name, row), text.into()])));
        }
        facts.extend(self.recent.iter().enumerate().map(|(row, past)| {
            let glyph = theme.result_glyph(past.outcome, past.verdict);
            let word = past.verdict.map_or(past.outcome.name(), Verdict::name);
            let outcome = Span::styled(format!("{} {word:7} ", glyph.content), glyph.style);
            Line::from(vec![
                label("Recent", row),
                outcome,
                past.place.as_str().into(),
                Span::styled(format!("  {}", past.summary), theme.muted),
            ])
        }));
        let width = self.members.iter().map(|(name, _)| name.width()).max().unwrap_or(0).min(usize::from(columns / 2));
        let members = self.members.iter().map(|(name, detail)| {
            let padding = " ".repeat(width.saturating_sub(name.width()) + 2);
            Line::from(vec![name.as_str().into(), padding.into(), Span::styled(detail.as_str(), theme.muted)])
        });
        let heading = self.transcript_heading.iter().map(|heading| Line::styled(heading.as_str(), theme.heading));
        let mut lines = Vec::new();
        let file = self.file.iter().map(|line| Line::from(vec![Span::styled("│ ", theme.muted), line.as_str().into()]));
        for part in
            [file.collect(), facts, members.collect(), heading.collect()].into_iter().filter(|part| !part.is_empty())
        {
            lines.extend(gap().filter(|_| !lines.is_empty() || !self.text.is_empty()));
            lines.extend(part);
        }
        lines
    }
}
