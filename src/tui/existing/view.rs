//! Drawing the answers above their preview.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::capturing::Running;
use super::preview::Preview;
use super::{ExistingTests, Stage, Way};
use crate::model::text::visible;
use crate::run::record::screen_lines;
use crate::tui::Canvas;
use crate::tui::canvas::{padded, split_top};
use crate::tui::theme::Theme;
use crate::tui::widget::{paragraph, problem_lines, trouble_lines, wrapped};

/// What the screen says for one way.
struct Wording {
    title: &'static str,
    label: &'static str,
    example: &'static str,
    advice: &'static str,
}

impl Way {
    fn wording(self) -> Wording {
        match self {
            Self::Convert => Wording {
                title: "Convert another tool's tests",
                label: "Files  ",
                example: "files or folders, such as tests",
                advice: "cram, Markdown, sqllogictest, doctest, and shell or SQL scripts.",
            },
            Self::Corpus => Wording {
                title: "Make a test of each file",
                label: "Files  ",
                example: "a glob, such as samples/**/*.json",
                advice: "The grain runs once for each file that matches. Up and down change field.",
            },
            Self::Capture => Wording {
                title: "Capture a test suite",
                label: "Command  ",
                example: "such as make check",
                advice: "It runs here, with no shell. Each call of the program becomes a grain.",
            },
        }
    }
}

impl ExistingTests {
    pub(super) fn view_panes(&mut self, canvas: &mut Canvas, area: Rect) {
        let wording = self.way.wording();
        let fields = if self.way == Way::Corpus { 2 } else { 1 };
        let [form, result] = split_top(area, fields + 3);
        let inner = padded(canvas.pane(form, wording.title, true));
        let [inputs, advice] = split_top(inner, fields);
        let [source, line] = split_top(inputs, 1);
        self.source.view(canvas, source, wording.label, wording.example, !self.is_on_line);
        if self.way == Way::Corpus {
            self.line.view(canvas, line, "Grain  ", "what to do with each file", self.is_on_line);
        }
        canvas.line(advice, Span::styled(wording.advice, canvas.theme.muted));
        let inner = canvas.pane(result, "Preview", false);
        self.view_result(canvas, inner);
    }

    fn view_result(&mut self, canvas: &mut Canvas, area: Rect) {
        let columns = padded(area).width;
        let is_capture = self.way == Way::Capture;
        let lines = match &self.stage {
            Stage::Asking if self.is_surveying => return canvas.empty(area, "Looking at the folder…", &[]),
            Stage::Asking => {
                let next =
                    if is_capture { ("existing.capture", "run the command") } else { ("existing.preview", "preview") };
                return canvas.empty(area, "Nothing is written before you have seen it here.", &[next]);
            }
            Stage::Capturing(running) => return view_running(canvas, padded(area), running),
            Stage::Planning => return canvas.empty(area, "Reading the files…", &[]),
            Stage::Writing => return canvas.empty(area, "Writing…", &[]),
            Stage::Failed(trouble) => trouble_lines(trouble, columns, canvas.theme),
            Stage::Planned(preview) => preview_lines(preview, columns, canvas.theme),
        };
        self.scroll.view(canvas, area, lines.len(), |row| lines[row].clone());
    }
}

/// The latest output, below what is being done.
fn view_running(canvas: &mut Canvas, area: Rect, running: &Running) {
    let stop = canvas.shared.keymap.label("global.back");
    let mut lines = vec![Line::styled(format!("▶ {} {stop} stops it.", running.state), canvas.theme.running)];
    let output = screen_lines(running.output.trim_ascii_end());
    let hidden = output.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
    lines.extend(output.into_iter().skip(hidden).map(Line::from));
    canvas.lines(area, lines);
}

fn preview_lines(preview: &Preview, columns: u16, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for sentence in &preview.summary {
        lines.extend(paragraph(&visible(sentence), columns, theme.base));
    }
    for problem in &preview.failures {
        lines.push(Line::default());
        lines.extend(problem_lines(problem, columns, theme));
    }
    for section in preview.sections.iter().filter(|section| !section.lines.is_empty()) {
        lines.push(Line::default());
        lines.push(Line::styled(section.heading, theme.heading));
        lines.extend(section.lines.iter().flat_map(|line| wrapped(line, columns)).map(Line::from));
    }
    lines
}
