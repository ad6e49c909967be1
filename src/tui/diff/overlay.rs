//! The viewer on a screen of its own, with the results that it can step through.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Case, Host, MaskEditor, Viewer, ViewerActions};
use crate::store::RunId;
use crate::tui::{Action, Canvas, Cx, Event, Screen};

pub(in crate::tui) struct Diff {
    run: RunId,
    /// How many cases it was opened with, and each by its index.
    len: usize,
    case: Box<dyn Fn(usize) -> Case>,
    /// Those that came after.
    later: Vec<Case>,
    current: usize,
    viewer: Viewer,
}

impl Diff {
    /// Opens on the case with the index `current`.
    pub fn new(run: RunId, len: usize, case: impl Fn(usize) -> Case + 'static, current: usize) -> Self {
        Self { run, len, case: Box::new(case), later: Vec::new(), current, viewer: Viewer::default() }
    }

    /// Takes in a result that came while it was open.
    pub fn append(&mut self, run: RunId, case: Case) {
        self.later.extend((run == self.run).then_some(case));
    }

    fn case(&self, index: usize) -> Option<Case> {
        index.checked_sub(self.len).map_or_else(|| Some((self.case)(index)), |later| self.later.get(later).cloned())
    }

    fn skip(&mut self, is_forward: bool, cx: &mut Cx<Self>) {
        let next = self.current.checked_add_signed(if is_forward { 1 } else { -1 });
        match next.filter(|next| *next < self.len + self.later.len()) {
            Some(next) => {
                self.current = next;
                self.viewer.show(self.case(next), cx);
            }
            None => cx.notify(if is_forward { "That was the last test" } else { "That was the first test" }),
        }
    }
}

impl Host for Diff {
    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    fn neighbour(&mut self, is_forward: bool) -> Option<Case> {
        let is_undecided = |index: &usize| self.case(*index).is_some_and(|case| !case.is_decided());
        self.current = if is_forward {
            (self.current + 1..self.len + self.later.len()).find(is_undecided)?
        } else {
            (0..self.current).rfind(is_undecided)?
        };
        self.case(self.current)
    }
}

impl Screen for Diff {
    const CONTEXT: &'static str = "diff";
    const TITLE: &'static str = "A diff";
    const ACTIONS: &'static [Action<Self>] = &[
        Self::NEXT,
        Self::PREVIOUS,
        Self::NEXT_OF_ALL,
        Self::PREVIOUS_OF_ALL,
        Action::<Self>::new("next-test", "}", "Go to the next test", |diff, cx| diff.skip(true, cx))
            .footer("next test"),
        Action::<Self>::new("previous-test", "{", "Go to the previous test", |diff, cx| diff.skip(false, cx)),
        Self::FLIP,
        Self::NEXT_SCREEN,
        Self::PREVIOUS_SCREEN,
        Self::SCREEN_AS_TEXT,
        Self::DATA,
        Self::LENS,
        Self::FORM,
        Self::AGAINST,
        Self::NEXT_FILE,
        Self::PREVIOUS_FILE,
        Self::LOG,
        Self::NEXT_PANE,
        Self::PREVIOUS_PANE,
        Self::SEARCH,
        Action::<Self>::new("mask", "m", "Make a mask from the highlighted change", |diff, cx| {
            MaskEditor::open(diff.viewer.mask(), diff.run, cx);
        })
        .footer("mask"),
        Self::FOLD,
        Self::WRAP,
        Self::COLUMNS,
        Self::WIDEN_OLD,
        Self::WIDEN_NEW,
        Self::GROW_TREE,
        Self::SHRINK_TREE,
        Self::COPY,
        Action::<Self>::new("verdict", "r i K e c", "Say where verdicts are given", |_, cx| {
            let back = cx.keymap.label("global.back");
            cx.notify(format!("Verdicts are given in the Triage tab, which shows what they cover · {back} backs out"));
        }),
    ];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown | Event::Reloaded => self.viewer.show(self.case(self.current), cx),
            Event::Back if !self.viewer.back_out() => cx.close(),
            Event::NextPane => drop(self.viewer.next_pane()),
            _ => drop(self.viewer.update(&event, cx)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.viewer.view(canvas, area, true);
        let place = format!(" test {} of {} ", self.current + 1, self.len + self.later.len());
        let corner = Rect { x: area.x + 2, y: area.bottom() - 1, width: place.len() as u16, height: 1 };
        if area.width >= 70 {
            canvas.line(corner, Line::styled(place, canvas.theme.muted));
        }
    }

    fn is_behind(&self) -> bool {
        self.viewer.is_reading() && self.viewer.case().is_none()
    }
}
