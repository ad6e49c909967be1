//! A hunt's progress above its findings.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{HuntScreen, Stage};
use crate::hunt::{BARRED_TAG, DEFAULT_TIME, Finding, FindingKind, Phase};
use crate::model::text::{counted, visible};
use crate::tui::Canvas;
use crate::tui::canvas::{padded, shared_between_two, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{gauge, paragraph};

const BAR: usize = 24;

fn look_of(kind: FindingKind, theme: &Theme) -> (&'static str, Style) {
    match kind {
        FindingKind::Crash | FindingKind::Hang => ("!", theme.error),
        FindingKind::Differs => ("✗", theme.differs),
        FindingKind::Gone => ("-", theme.warning),
        FindingKind::New => ("+", theme.warning),
    }
}

impl HuntScreen {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let time = self.settings.time.unwrap_or(DEFAULT_TIME);
        let (versions, length) = (visible(self.settings.versions.join(" → ")), humantime::format_duration(time));
        let title = format!("Hunt on {versions} · {length} · seed {}", self.settings.seed);
        if let Stage::Unstarted = self.stage {
            let why = format!(
                "A hunt makes sequences from your grains and specs, varies their arguments, and runs them for real. \
                 It leaves out the grains that are tagged {BARRED_TAG}."
            );
            let inner = canvas.pane(area, title, true);
            let next = [("hunt.start", "start"), ("hunt.time", "set the time"), ("hunt.versions", "choose versions")];
            return canvas.empty(inner, &why, &next);
        }
        let [top, rest] = split_top(area, 4);
        let inner = padded(canvas.pane(top, title, false));
        self.view_progress(canvas, inner, self.progress.elapsed.div_duration_f64(time));
        if self.progress.phase != Phase::Preparing {
            let confined = if self.progress.is_confined { "confined" } else { "not confined" };
            let guide = if self.progress.has_coverage { ", with coverage" } else { "" };
            canvas.pane_note(top, &format!("{confined}{guide}"));
        }
        let [left, right] = shared_between_two(rest, 55, 45);
        self.view_findings(canvas, left);
        let finding = self.progress.findings.get(self.findings.cursor);
        let has_room = self.is_hunting() && right.height >= 16;
        let rows = if has_room { right.height / 2 } else { right.height };
        let [above, below] = split_top(right, finding.map_or(0, |_| rows));
        if let Some(finding) = finding {
            view_finding(canvas, above, finding);
        }
        let inner = padded(canvas.pane(below, "The latest sequence", false));
        canvas.lines(inner, self.progress.latest.iter().map(String::as_str));
    }

    fn view_progress(&self, canvas: &mut Canvas, area: Rect, share: f64) {
        let (theme, progress) = (canvas.theme, &self.progress);
        let (share, state) = match &self.stage {
            Stage::Done(haul) => (1.0, format!("done, and stored as run {}", haul.run)),
            _ => (share, progress.phase.name().to_owned()),
        };
        let [first, second] = split_top(area, 1);
        let words = format!("  {} s  {state}", progress.elapsed.as_secs());
        canvas.line(first, Line::from_iter(gauge(share, BAR, theme).into_iter().chain([words.into()])));
        canvas.line(second, Line::styled(progress.counts(), theme.muted));
    }

    fn view_findings(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, findings) = (canvas.theme, &self.progress.findings);
        let inner = canvas.pane(area, counted(findings.len(), "finding"), true);
        if findings.is_empty() {
            let why = if self.is_hunting() { "Nothing so far." } else { "This hunt found nothing." };
            return canvas.empty(inner, why, &[]);
        }
        self.findings.view(canvas, inner, findings.len(), true, |index| {
            let finding = &findings[index];
            let (glyph, style) = look_of(finding.kind, theme);
            let kind = Span::styled(format!("{glyph} {:<8}", finding.kind.name()), style);
            let size = Line::styled(counted(finding.commands.len(), "grain"), theme.muted);
            (Line::from(vec![kind, finding.title.as_str().into()]), size)
        });
    }
}

fn view_finding(canvas: &mut Canvas, area: Rect, finding: &Finding) {
    let theme = canvas.theme;
    let inner = padded(canvas.pane(area, visible(&finding.offer.name), false));
    let style = look_of(finding.kind, theme).1;
    let title = paragraph(&finding.title, inner.width, style);
    let commands = finding.commands.iter().zip(1..).map(|(command, number)| {
        Line::from(vec![Span::styled(format!("{number:>2} "), theme.line_number), command.as_str().into()])
    });
    canvas.lines(inner, title.into_iter().chain([Line::default()]).chain(commands));
    let origin = if finding.is_in_universe { "the universe shows it too" } else { "new to the universe" };
    canvas.pane_note(area, if finding.is_unconfirmed { "not confirmed in time" } else { origin });
}
