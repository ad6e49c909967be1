//! The spec, and beside it its problems or what it generates.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::SpecEditor;
use crate::model::text::visible;
use crate::spec::generate::{Draft, Preview};
use crate::spec::tsl::Mark;
use crate::tui::canvas::{padded, split_top, two_panes};
use crate::tui::widget::{clipped, problem_lines};
use crate::tui::{Canvas, editor};

/// A row of the preview, as harmless text.
pub(super) enum Row {
    Name(String, Option<Mark>),
    /// A step before or after the frame's own grain.
    Step(String),
    Line(String),
}

pub(super) fn rows(preview: &Preview) -> Vec<Row> {
    let listed = preview.listing.iter().map(|line| {
        if line.starts_with(' ') { Row::Line(clipped(line.trim_start())) } else { Row::Name(clipped(line), None) }
    });
    preview.drafts.iter().flat_map(rows_of).chain(listed).collect()
}

fn rows_of(draft: &Draft) -> Vec<Row> {
    let mut rows = vec![Row::Name(visible(draft.name().rsplit('/').next().unwrap_or_default()), draft.mark)];
    let lines = |user: Option<&String>| {
        let user = user.map_or(String::new(), |user| format!("{user}: "));
        let sent = draft.text.lines().filter(|line| !line.starts_with("#@ tags"));
        sent.map(move |line| Row::Line(clipped(format!("{user}{line}"))))
    };
    match &draft.test {
        None => rows.extend(lines(None)),
        Some((_, steps)) => {
            for step in steps {
                if step.grain == draft.grain {
                    rows.extend(lines(step.user.as_ref()));
                } else {
                    rows.push(Row::Step(visible(&step.grain)));
                }
            }
        }
    }
    rows
}

impl SpecEditor {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, [left, right]) = (canvas.theme, two_panes(area, 58));
        let title = editor::title(&self.spec.file, self.seen.as_deref(), self.is_changed(), theme);
        let inner = padded(canvas.pane(left, title, true));
        self.text.view(canvas, inner);

        let Preview { frames, problems, drafts, .. } = &self.preview;
        let title = match frames {
            Some(1) => "1 frame".to_owned(),
            Some(count) => format!("{count} frames"),
            None => "Frames".to_owned(),
        };
        let inner = canvas.pane(right, title, false);
        let notes = problems.first().map(|it| problem_lines(it, padded(inner).width, theme)).unwrap_or_default();
        let [above, below] = split_top(inner, notes.len() as u16 + u16::from(!notes.is_empty()));
        canvas.lines(padded(above), notes);
        self.scroll.view(canvas, below, self.rows.len(), |index| {
            let style = |style| if problems.is_empty() { style } else { theme.faded };
            match &self.rows[index] {
                Row::Name(name, mark) => {
                    let mark = mark.map(|mark| format!("  {mark}")).unwrap_or_default();
                    Line::from(vec![
                        Span::styled(name.as_str(), style(theme.test)),
                        Span::styled(mark, style(theme.tag)),
                    ])
                }
                Row::Step(grain) => Line::styled(format!("  + {grain}"), style(theme.muted)),
                Row::Line(line) => Line::styled(format!("  {line}"), style(theme.base)),
            }
        });
        match problems.len() {
            0 if drafts.is_empty() => canvas.pane_note(right, "with no `#@ command:` it generates nothing"),
            0 if *frames > Some(drafts.len() as u128) => {
                canvas.pane_note(right, &format!("the first {}", drafts.len()));
            }
            0 | 1 => {}
            count => canvas.pane_note(right, &format!("{count} problems")),
        }
    }
}
