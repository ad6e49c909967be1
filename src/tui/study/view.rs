//! Drawing the studies, and the results of one.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::{Running, Study, StudyTab};
use crate::model::text::{one_line, visible};
use crate::study::{Part, Row, sheet};
use crate::tui::Canvas;
use crate::tui::canvas::{WIDE, padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{gauge, trouble_lines, wrapped};

/// From this width of the results on, the charts stand beside the tables.
const BESIDE: u16 = 112;
const TABLE_COLUMNS: u16 = 60;

impl StudyTab {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        if self.studies.is_empty() {
            let inner = canvas.pane(area, "Studies", true);
            let why = "No studies yet. A study measures what selecting and ordering tests gains, at each granularity.";
            return canvas.empty(inner, why, &[("study.new", "make one")]);
        }
        let [progress, area] = split_top(area, self.running.is_some().into());
        self.running.iter().for_each(|running| view_progress(canvas, padded(progress), running));
        let [list, results] = if area.width >= WIDE {
            Layout::horizontal([Constraint::Length(28), Constraint::Fill(1)]).areas(area)
        } else {
            split_top(area, self.studies.len().min(4) as u16 + 2)
        };
        self.view_list(canvas, list);
        self.view_results(canvas, results);
    }

    fn view_list(&mut self, canvas: &mut Canvas, area: Rect) {
        let (inner, theme) = (canvas.pane(area, "Studies", !self.is_in_results), canvas.theme);
        self.list.view(canvas, inner, self.studies.len(), !self.is_in_results, |row| {
            let study = &self.studies[row];
            let (glyph, state, style) = match (&study.design, &study.results) {
                _ if self.running.as_ref().is_some_and(|it| it.name == study.name) => ("▶ ", "running", theme.running),
                (Err(_), _) => ("✗ ", "broken", theme.failure),
                (_, Some(results)) if results.is_complete => ("✓ ", "done", theme.success),
                (_, Some(_)) => ("~ ", "unfinished", theme.warning),
                (_, None) => ("  ", "not run", theme.muted),
            };
            (
                Line::from(vec![Span::styled(glyph, style), visible(&study.name).into()]),
                Line::styled(state, theme.muted),
            )
        });
    }

    fn view_results(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(study) = self.studies.get(self.list.cursor) else { return };
        let inner = canvas.pane(area, visible(&study.name), self.is_in_results);
        if let (Ok(design), None) = (&study.design, &study.results) {
            if self.running.as_ref().is_some_and(|running| running.name == study.name) {
                canvas.empty(inner, "Results appear as each granularity is done.", &[]);
            } else {
                let next = [("study.run", "run it"), ("study.edit", "edit it")];
                canvas.empty(inner, &one_line(&design.description), &next);
            }
            return;
        }
        let lines = lines(study, padded(inner).width, canvas.theme);
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }
}

fn view_progress(canvas: &mut Canvas, area: Rect, running: &Running) {
    let bar = gauge(running.done as f64 / running.total.max(1) as f64, 20, canvas.theme);
    let words = format!("  {}/{}  {}", running.done, running.total, visible(&running.doing));
    canvas.line(area, Line::from_iter(bar.into_iter().chain([words.into()])));
}

fn lines(study: &Study, columns: u16, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines: Vec<Line> = match &study.design {
        Ok(design) if design.description.is_empty() => Vec::new(),
        Ok(design) => wrapped(&one_line(&design.description), columns).into_iter().map(Line::from).collect(),
        Err(trouble) => trouble_lines(trouble, columns, theme),
    };
    let Some(results) = &study.results else { return lines };
    lines.extend((!lines.is_empty()).then(Line::default));
    let part = |part, columns: u16| -> Vec<Line> {
        sheet(results, part, columns.into()).into_iter().flat_map(|row| styled(row, columns, theme)).collect()
    };
    if columns < BESIDE {
        return [lines, part(Part::Charts, columns), vec![Line::default()], part(Part::Tables, columns)].concat();
    }
    let (mut tables, charts) = (part(Part::Tables, TABLE_COLUMNS), part(Part::Charts, columns - TABLE_COLUMNS - 2));
    tables.resize(tables.len().max(charts.len()), Line::default());
    for (line, chart) in tables.iter_mut().zip(charts) {
        line.push_span(" ".repeat(usize::from(TABLE_COLUMNS + 2).saturating_sub(line.width())));
        line.extend(chart);
    }
    [lines, tables].concat()
}

fn styled(row: Row, columns: u16, theme: &Theme) -> Vec<Line<'static>> {
    match row {
        Row::Heading(text) => vec![Span::styled(text, theme.heading).into()],
        Row::Quiet(text) => {
            wrapped(&text, columns).into_iter().map(|it| Span::styled(it, theme.muted).into()).collect()
        }
        Row::Text(text) => vec![text.into()],
        Row::Bar { series, label, bar, value } => {
            // The first technique is the control.
            let styles = [theme.muted, theme.running, theme.accent, theme.success, theme.suite, theme.tag];
            vec![vec![label.into(), Span::styled(bar, styles[series % styles.len()]), value.into()].into()]
        }
    }
}
