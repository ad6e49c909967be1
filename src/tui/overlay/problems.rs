//! Problems in full, each with a way to its file.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::model::text::counted;
use crate::model::{Problem, Trouble};
use crate::tui::effect::Request;
use crate::tui::widget::{Scroll, problem_lines};
use crate::tui::{Action, Availability, Canvas, Cx, Event, Motion, Screen, Shared};

const COLUMNS: u16 = 100;

pub struct Problems {
    problems: Vec<Problem>,
    /// Whether these are the workspace's own, which shrink as they are mended.
    is_live: bool,
    current: usize,
    /// Set when the cursor moves, until the view has brought it on screen.
    must_follow: bool,
    scroll: Scroll,
}

impl Problems {
    pub fn new(problems: Vec<Problem>) -> Self {
        Self { problems, is_live: false, current: 0, must_follow: false, scroll: Scroll::default() }
    }

    pub(in crate::tui) fn of_workspace(shared: &Shared) -> Self {
        Self { is_live: true, ..Self::new(shared.problems().cloned().collect()) }
    }

    fn file(&self, shared: &Shared) -> Option<std::path::PathBuf> {
        Some(shared.workspace().root.join(&self.problems.get(self.current)?.location.as_ref()?.file))
    }

    fn select(&mut self, index: usize) {
        (self.current, self.must_follow) = (index.min(self.problems.len().saturating_sub(1)), true);
    }
}

impl Screen for Problems {
    const CONTEXT: &'static str = "problems";
    const TITLE: &'static str = "Problems";
    const COVERS: bool = false;
    const ACTIONS: &'static [Action<Self>] = &[
        Action::<Self>::new("edit", "e enter", "Open the problem's file in $EDITOR", |list, cx| {
            list.file(cx).into_iter().for_each(|file| cx.request(Request::Edit(file)));
        })
        .footer("edit the file")
        .when(|list, shared| Availability::needs(list.file(shared).is_some(), "it is not in a file")),
        Action::<Self>::new("copy", "y", "Copy the problems", |list, cx| {
            cx.copy("the problems", Trouble(list.problems.clone()).to_string());
        })
        .footer("copy"),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Back => cx.close(),
            Event::Reloaded if self.is_live => {
                self.problems = cx.problems().cloned().collect();
                self.select(self.current);
                if self.problems.is_empty() {
                    cx.notify("No problems are left");
                    cx.close();
                }
            }
            Event::Move(Motion::Up) if self.current > 0 => self.select(self.current - 1),
            Event::Move(Motion::Down) if self.current + 1 < self.problems.len() => self.select(self.current + 1),
            Event::Move(Motion::Top) => self.select(0),
            Event::Move(Motion::Bottom) => self.select(usize::MAX),
            _ => drop(self.scroll.update(&event)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let columns = COLUMNS.min(area.width - 4);
        let (mut lines, mut current) = (Vec::new(), 0..0);
        for (index, problem) in self.problems.iter().enumerate() {
            let start = lines.len();
            for mut line in problem_lines(problem, columns - 4, canvas.theme) {
                line.spans
                    .insert(0, Span::styled(if index == self.current { "▌ " } else { "  " }, canvas.theme.accent));
                lines.push(line);
            }
            if index == self.current {
                current = start..lines.len();
            }
            lines.push(Line::default());
        }
        lines.pop();
        let inner = canvas.dialog(area, &counted(self.problems.len(), "problem"), columns, lines.len());
        if std::mem::take(&mut self.must_follow) {
            self.scroll.top = self.scroll.top.max(current.end.saturating_sub(inner.height.into())).min(current.start);
        }
        self.scroll.view(canvas, inner, lines.len(), |row| lines[row].clone());
    }
}
