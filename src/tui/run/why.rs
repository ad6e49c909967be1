//! What selection decided in a run, and why: the reasons, each beside its tests.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::RunTab;
use super::board::Key;
use crate::coverage::{Decisions, PairSelection};
use crate::model::text::{counted, one_line, visible};
use crate::report::text::pair_title;
use crate::tui::canvas::{padded, split_top, two_panes};
use crate::tui::widget::{List, Scroll, paragraph};
use crate::tui::{Action, Canvas, Cx, Event, Motion, Screen};

pub(super) fn announce(decisions: &Decisions, cx: &mut Cx<RunTab>) {
    let sum = |of: fn(&PairSelection) -> usize| decisions.iter().map(of).sum::<usize>();
    let (selected, all) = (sum(PairSelection::selected_count), sum(|pair| pair.reasons.len()));
    let remark = match (sum(|pair| pair.impact.unexplained.len()), sum(|pair| pair.unreached().count())) {
        (0, 0) => String::new(),
        (0, unreached) => format!("; no test reaches {}", counted(unreached, "changed function")),
        (unexplained, _) => format!("; coverage cannot explain {}", counted(unexplained, "change")),
    };
    let key = cx.keymap.label("run.why");
    cx.notify(format!("Selected {selected} of {all}{remark}. Press {key} for the reasons"));
}

impl RunTab {
    /// Opens at the reason of the test under the cursor.
    pub(super) fn explain(&mut self, cx: &mut Cx<Self>) {
        let Some(run) = self.board.as_ref().map(|board| &board.run) else { return };
        let (id, pair, title) = (run.id, self.pair, pair_title(&run.plan, self.pair));
        let position = if let Some(Key::Test(position)) = self.key() { Some(position) } else { None };
        let results = Arc::clone(&cx.results);
        let read = move |_: &_| {
            let store = results.existing().ok()??;
            store.flush().ok()?;
            Some(Why::new(&title, store.decisions(id)?.get(pair)?, store.planned_tests(id).ok()?, position))
        };
        cx.latest("why", read, |_, why, cx| match why {
            Some(why) => cx.open(why),
            None => cx.notify("This run did not select, so every test was run"),
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    /// A change that coverage cannot explain, or that no test reaches.
    Warning,
    Run,
    Skipped,
}

struct Reason {
    kind: Kind,
    /// One line of harmless text.
    text: String,
    /// By position.
    tests: Vec<usize>,
}

pub(in crate::tui) struct Why {
    title: String,
    names: Vec<String>,
    reasons: Vec<Reason>,
    list: List,
    scroll: Scroll,
    is_in_tests: bool,
}

impl Why {
    fn new(pair: &str, selection: &PairSelection, names: Vec<String>, position: Option<usize>) -> Self {
        let unreached = selection.unreached().map(|function| format!("no test reaches {function}"));
        let warnings = selection.impact.unexplained.iter().cloned().chain(unreached);
        let warnings = warnings.map(|text| Reason { kind: Kind::Warning, text: one_line(&text), tests: Vec::new() });
        let kind = |position| if selection.is_selected(position) { Kind::Run } else { Kind::Skipped };
        let by_reason = (0..names.len()).into_group_map_by(|position| (kind(*position), selection.why(*position)));
        let of_tests = by_reason.into_iter().sorted().map(|((kind, text), tests)| Reason { kind, text, tests });
        let reasons: Vec<_> = warnings.chain(of_tests).collect();
        let mut list = List::default();
        list.cursor = position.and_then(|at| reasons.iter().position(|it| it.tests.contains(&at))).unwrap_or(0);
        let title = format!("{pair} · selected {} of {}", selection.selected_count(), counted(names.len(), "test"));
        Self { title, names, reasons, list, scroll: Scroll::default(), is_in_tests: false }
    }
}

impl Screen for Why {
    const CONTEXT: &'static str = "why";
    const TITLE: &'static str = "Why tests were run or skipped";
    const ACTIONS: &'static [Action<Self>] =
        &[Action::<Self>::new("copy", "y", "Copy these tests' names", |why, cx| {
            let tests = why.reasons.get(why.list.cursor).map_or(&[][..], |reason| &reason.tests);
            cx.copy(&counted(tests.len(), "name"), tests.iter().map(|position| &why.names[*position]).join("\n"));
        })
        .footer("copy the names")];

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Back => cx.close(),
            Event::NextPane => self.is_in_tests ^= true,
            Event::Move(motion @ (Motion::Left | Motion::Right)) => self.is_in_tests = motion == Motion::Right,
            Event::Move(_) if self.is_in_tests => drop(self.scroll.update(&event)),
            _ if self.list.update(&event, self.reasons.len()) => (self.scroll.top, self.is_in_tests) = (0, false),
            _ => drop(self.scroll.update(&event)),
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, [left, right]) = (canvas.theme, two_panes(area, 60));
        let inner = canvas.pane(left, self.title.as_str(), !self.is_in_tests);
        let digits = self.names.len().to_string().len();
        self.list.view(canvas, inner, self.reasons.len(), !self.is_in_tests, |row| {
            let Reason { kind, text, tests } = &self.reasons[row];
            let lead = match kind {
                Kind::Warning => Span::styled(format!("{:digits$} warning  ", ""), theme.warning),
                Kind::Run => Span::styled(format!("{:>digits$} run      ", tests.len()), theme.running),
                Kind::Skipped => Span::styled(format!("{:>digits$} skipped  ", tests.len()), theme.skipped),
            };
            (vec![lead, text.strip_prefix("it ").unwrap_or(text).into()].into(), Line::default())
        });
        let Some(Reason { kind, text, tests }) = self.reasons.get(self.list.cursor) else { return };
        let (title, text) = match kind {
            Kind::Warning => ("Warning".to_owned(), text.clone()),
            Kind::Run => (counted(tests.len(), "test"), format!("Each was run: {text}.")),
            Kind::Skipped => (counted(tests.len(), "test"), format!("Each was skipped: {text}.")),
        };
        let inner = canvas.pane(right, title, self.is_in_tests);
        let lines = paragraph(&text, padded(inner).width, theme.heading);
        let [above, below] = split_top(inner, lines.len() as u16 + 1);
        canvas.lines(padded(above), lines);
        self.scroll.view(canvas, below, tests.len(), |row| visible(&self.names[tests[row]]).into());
    }
}
