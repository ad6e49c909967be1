//! The Compose tab: a list to pick from, beside what is being made of it.

mod actions;
mod draft;
mod forecast;
mod regroup;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;

use self::draft::Draft;
use self::regroup::Regroup;
use super::catalog::Node;
use super::finder::{Finder, Found};
use super::widget::List;
use super::{Action, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::workspace::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Test,
    Suite,
    Regroup,
}

impl Mode {
    const ALL: [Self; 3] = [Self::Test, Self::Suite, Self::Regroup];

    fn of(kind: Kind) -> Self {
        if kind == Kind::Suite { Self::Suite } else { Self::Test }
    }

    /// What can be picked.
    fn sources(self) -> &'static [Kind] {
        match self {
            Self::Test => &[Kind::Grain],
            Self::Suite => &[Kind::Test, Kind::Grain],
            Self::Regroup => &[Kind::Suite, Kind::Test],
        }
    }
}

pub(super) struct ComposeTab {
    mode: Mode,
    finder: Finder,
    sources: Option<Found>,
    list: List,
    is_in_result: bool,
    test: Draft,
    suite: Draft,
    regroup: Regroup,
    /// Where the modes' names were drawn.
    mode_areas: Vec<Rect>,
}

impl Default for ComposeTab {
    fn default() -> Self {
        Self {
            mode: Mode::Test,
            finder: Finder::default(),
            sources: None,
            list: List::default(),
            is_in_result: false,
            test: Draft::new(Kind::Test),
            suite: Draft::new(Kind::Suite),
            regroup: Regroup::default(),
            mode_areas: Vec::new(),
        }
    }
}

impl ComposeTab {
    /// Adds tests and grains to the test or the suite that is being composed, and shows it.
    pub fn receive(&mut self, kind: Kind, names: &[String], cx: &mut Cx<Self>) {
        self.switch_to(Mode::of(kind), cx);
        self.is_in_result = true;
        self.change(cx, |draft, cx| draft.add(names, cx.workspace()));
    }

    pub fn regroup_from(&mut self, source: Option<Node>, cx: &mut Cx<Self>) {
        self.switch_to(Mode::Regroup, cx);
        (self.finder, self.is_in_result) = (Finder::default(), true);
        self.search(source, cx);
    }

    fn draft(&self) -> Option<&Draft> {
        [&self.test, &self.suite].into_iter().find(|draft| Mode::of(draft.kind) == self.mode)
    }

    fn draft_mut(&mut self) -> Option<&mut Draft> {
        [&mut self.test, &mut self.suite].into_iter().find(|draft| Mode::of(draft.kind) == self.mode)
    }

    fn draft_of(&mut self, kind: Kind) -> &mut Draft {
        if kind == Kind::Suite { &mut self.suite } else { &mut self.test }
    }

    fn change(&mut self, cx: &mut Cx<Self>, change: impl FnOnce(&mut Draft, &mut Cx<Self>)) {
        if let Some(draft) = self.draft_mut() {
            change(draft, cx);
        }
        self.forecast(cx);
    }

    fn source(&self) -> Option<&Node> {
        self.sources.as_ref()?.node(self.list.cursor)
    }

    /// The suite or test that would be regrouped.
    fn source_name(&self) -> Option<String> {
        self.source().map(|node| selector(node).to_owned())
    }

    fn len(&self) -> usize {
        self.sources.as_ref().map_or(0, |sources| sources.nodes.len())
    }

    fn switch_to(&mut self, mode: Mode, cx: &mut Cx<Self>) {
        if mode != self.mode {
            (self.mode, self.finder, self.is_in_result) = (mode, Finder::default(), false);
            cx.discard(self.sources.take());
            self.search(None, cx);
        }
    }

    /// Lists the sources again, with the cursor on `wanted` if it is among them.
    fn search(&mut self, wanted: Option<Node>, cx: &mut Cx<Self>) {
        let has_all = self.mode == Mode::Regroup && "all".starts_with(self.finder.query());
        self.finder.search(self.mode.sources(), cx, move |tab, mut found, cx| {
            if has_all {
                found.nodes.splice(0..0, found.catalog.find(Kind::Grain, ""));
            }
            let same = wanted.and_then(|node| found.catalog.find(node.kind, &node.name));
            let row = found.nodes.iter().position(|index| Some(*index) == same);
            tab.list.select(row.unwrap_or(0), found.nodes.len());
            tab.finder.is_searching = false;
            cx.discard(tab.sources.replace(found));
            tab.forecast(cx);
        });
    }

    /// Works out, off the drawing thread, what saving would give.
    fn forecast(&mut self, cx: &mut Cx<Self>) {
        let (workspace, results) = (Arc::clone(cx.workspace()), Arc::clone(&cx.results));
        match self.draft() {
            Some(draft) => {
                let (kind, lines) = (draft.kind, draft.lines.clone());
                cx.latest(
                    "forecast",
                    move |_| draft::Review::new(&workspace, &results, kind, &lines),
                    move |tab, review, _| {
                        tab.draft_of(kind).review = review;
                    },
                );
            }
            None => {
                let (from, choices) = (self.source_name(), self.regroup.choices);
                let plan = move |_: &_| from.map(|from| regroup::Plan::new(&workspace, &results, &from, choices));
                cx.latest("forecast", plan, |tab, plan, _| tab.regroup.plan = plan);
            }
        }
    }

    fn update_result(&mut self, event: &Event, cx: &mut Cx<Self>) -> bool {
        match self.draft_mut() {
            Some(draft) => draft.list.update(event, draft.lines.len()),
            None => {
                let before = self.regroup.choices;
                let is_taken = self.regroup.update(event);
                if self.regroup.choices != before {
                    self.forecast(cx);
                }
                is_taken
            }
        }
    }
}

/// The root of the grains stands for the built-in suite.
fn selector(node: &Node) -> &str {
    if node.depth == 0 { "all" } else { &node.name }
}

impl Screen for ComposeTab {
    const CONTEXT: &'static str = "compose";
    const TITLE: &'static str = "Compose";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        let is_mouse = matches!(event, Event::Click(_) | Event::Wheel(..));
        match event {
            Event::Shown => self.search(self.source().cloned(), cx),
            Event::Reloaded => {
                self.test.follow_file(cx.workspace());
                self.suite.follow_file(cx.workspace());
                self.search(self.source().cloned(), cx);
            }
            Event::NextPane => (self.is_in_result, self.finder.is_typing) = (!self.is_in_result, false),
            Event::Back if self.is_in_result => self.is_in_result = false,
            Event::Click(at) if self.mode_areas.iter().any(|area| area.contains(at)) => {
                let clicked = Mode::ALL.into_iter().zip(&self.mode_areas).find(|(_, area)| area.contains(at));
                self.switch_to(clicked.map_or(self.mode, |(mode, _)| mode), cx);
            }
            _ if self.finder.update(&event) => self.search(self.source().filter(|_| event == Event::Back).cloned(), cx),
            _ if (self.is_in_result || is_mouse) && self.update_result(&event, cx) => {
                (self.is_in_result, self.finder.is_typing) = (true, false);
            }
            Event::Move(Motion::Left) => self.is_in_result = false,
            Event::Move(Motion::Right) => self.is_in_result = true,
            _ if self.list.update(&event, self.len()) => {
                self.is_in_result = false;
                if self.mode == Mode::Regroup {
                    self.forecast(cx);
                }
            }
            _ => {}
        }
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        self.finder.keyboard()
    }

    fn unfinished(&self) -> Option<String> {
        let unsaved = [&self.test, &self.suite].map(Draft::loss);
        unsaved.into_iter().flatten().reduce(|test, suite| format!("{test} {suite}"))
    }

    fn is_behind(&self) -> bool {
        self.finder.is_behind()
    }
}
