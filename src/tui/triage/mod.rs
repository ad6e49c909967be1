//! The Triage tab: a run's differences by cause, beside the viewer, and all that can be decided about them.

mod actions;
mod answer;
mod docket;
mod inquiry;
mod sharing;
mod verdict;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;

use self::docket::{Docket, Entry};
pub(super) use self::inquiry::Inquiry;
use super::diff::{Case, Host, Viewer};
use super::widget::List;
use super::{Action, Canvas, Cx, Event, Motion, Screen};
use crate::model::{Hash, Result, Trouble};
use crate::store::RunId;
use crate::triage::{Proposal, proposals};

/// What proposals were worked out for: a run, the number of its results, and the rules.
type Occasion = (RunId, usize, Hash);

#[derive(Default)]
pub(super) struct TriageTab {
    /// The run that the Run tab shows. `None` is the latest.
    run: Option<RunId>,
    /// Nothing is read before the tab is first shown.
    is_wanted: bool,
    is_reading: bool,
    is_saving: bool,
    docket: Option<Arc<Docket>>,
    trouble: Option<Trouble>,
    proposals: Option<(Occasion, Arc<[Proposal]>)>,
    /// What they were last asked for. That work cannot be cut short, so it is not started twice.
    asked_for: Option<Occasion>,
    /// The entry whose tests are listed below it.
    opened: Option<usize>,
    list: List,
    is_in_viewer: bool,
    viewer: Viewer,
}

impl TriageTab {
    pub fn show_run(&mut self, run: RunId, cx: &mut Cx<Self>) {
        self.run = Some(run);
        if self.docket.as_ref().is_none_or(|docket| docket.report.run.id != run) {
            (self.opened, self.list.cursor) = (None, 0);
            self.refresh(cx);
        }
    }

    /// Reads the run again, under the rules and verdicts as they are now.
    pub fn refresh(&mut self, cx: &mut Cx<Self>) {
        if !self.is_wanted {
            return;
        }
        self.is_reading = true;
        let (results, workspace, run) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()), self.run);
        let rules = workspace.config.rules.fingerprint();
        let known =
            self.proposals.as_ref().filter(|((id, _, then), _)| *then == rules && run.is_none_or(|run| run == *id));
        let known = known.map(|(_, proposals)| Arc::clone(proposals)).unwrap_or_default();
        let read = move |_: &_| {
            let store = results.with_runs()?;
            store.map(|store| Docket::read(&workspace, &store, run, &known)).transpose()
        };
        cx.latest("docket", read, move |tab, docket: Result<_>, cx| {
            (tab.is_reading, tab.is_saving, tab.trouble) = (false, false, docket.as_ref().err().cloned());
            tab.adopt(docket.ok().flatten().map(Arc::new), cx);
            tab.propose(rules, cx);
        });
    }

    /// The cursor stays with its entry, if that is still there.
    fn adopt(&mut self, docket: Option<Arc<Docket>>, cx: &mut Cx<Self>) {
        let ((index, member), was_open) = (self.place(self.list.cursor), self.opened.take());
        let before = std::mem::replace(&mut self.docket, docket);
        let old = before.as_ref().and_then(|docket| docket.entries.get(index));
        let is_same = |entry: &Entry| old.is_some_and(|old| (old.pair, &old.title) == (entry.pair, &entry.title));
        let found = self.entries().get(index).filter(|it| is_same(it)).map(|_| index);
        let found = found.or_else(|| self.entries().iter().position(is_same));
        self.opened = found.filter(|_| was_open == Some(index));
        let below = member.filter(|_| found.is_some()).map_or(0, |member| member + 1);
        self.list.select(found.unwrap_or(index) + below, self.len());
        self.follow(cx);
        cx.discard(before);
    }

    /// Works out the rules for the noise, which takes longer than all the rest, and then reads the run again.
    fn propose(&mut self, rules: Hash, cx: &mut Cx<Self>) {
        let Some(report) = self.docket.as_ref().map(|docket| Arc::clone(&docket.report)) else { return };
        let occasion = (report.run.id, report.results.len(), rules);
        if self.asked_for.replace(occasion) == Some(occasion) {
            return;
        }
        let (results, workspace) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()));
        let propose = move |_: &_| proposals(&workspace, &*results.open()?, &report.results);
        cx.latest("proposals", propose, move |tab, proposals, cx| {
            // A result that cannot be read says so in the viewer.
            tab.proposals = Some((occasion, proposals.unwrap_or_default().into()));
            if tab.proposals.as_ref().is_some_and(|(_, proposals)| !proposals.is_empty()) {
                tab.refresh(cx);
            }
        });
    }

    fn is_proposing(&self, rules: Hash) -> bool {
        let run = self.docket.as_ref().map(|docket| docket.report.run.id);
        self.proposals.as_ref().is_none_or(|((id, _, then), _)| Some(*id) != run || *then != rules)
    }

    fn entries(&self) -> &[Entry] {
        self.docket.as_ref().map_or(&[], |docket| &docket.entries)
    }

    fn opened_len(&self) -> usize {
        self.opened.and_then(|opened| self.entries().get(opened)).map_or(0, |entry| entry.results.len())
    }

    fn len(&self) -> usize {
        self.entries().len() + self.opened_len()
    }

    /// The index of the entry in a row, and which of its tests the row is, if it is one.
    fn place(&self, row: usize) -> (usize, Option<usize>) {
        match self.opened {
            Some(opened) if row > opened + self.opened_len() => (row - self.opened_len(), None),
            Some(opened) if row > opened => (opened, Some(row - opened - 1)),
            _ => (row, None),
        }
    }

    fn current(&self) -> Option<(&Arc<Docket>, &Entry, Option<usize>)> {
        let (docket, (index, member)) = (self.docket.as_ref()?, self.place(self.list.cursor));
        Some((docket, docket.entries.get(index)?, member))
    }

    fn case(&self) -> Option<Case> {
        self.current().map(|(docket, entry, member)| docket.case(entry, member.unwrap_or(0)))
    }

    fn follow(&mut self, cx: &mut Cx<Self>) {
        if let Some((docket, entry, _)) = self.current().filter(|_| cx.is_current_tab()) {
            cx.show_pair(&docket.report.run.plan, entry.pair);
        }
        self.viewer.show(self.case(), cx);
    }

    fn set_open(&mut self, is_open: bool) {
        let (index, member) = self.place(self.list.cursor);
        if !is_open || member.is_none() {
            (self.opened, self.list.cursor) = (is_open.then_some(index), index);
        }
    }
}

impl Host for TriageTab {
    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    fn neighbour(&mut self, is_forward: bool) -> Option<Case> {
        // An open entry and its first test show the same.
        let shown = |row: usize| (self.place(row).0, self.place(row).1.unwrap_or(0));
        let (cursor, is_other) = (self.list.cursor, |row: &usize| shown(*row) != shown(self.list.cursor));
        self.list.cursor = if is_forward { (cursor..self.len()).find(is_other) } else { (0..cursor).rfind(is_other) }?;
        self.case()
    }
}

impl Screen for TriageTab {
    const CONTEXT: &'static str = "triage";
    const TITLE: &'static str = "Triage";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown | Event::Reloaded => {
                self.is_wanted |= event == Event::Shown;
                return self.refresh(cx);
            }
            Event::NextPane => self.is_in_viewer = !self.is_in_viewer || self.viewer.next_pane(),
            Event::Back if self.viewer.back_out() => {}
            Event::Back if self.is_in_viewer => self.is_in_viewer = false,
            Event::Move(_) if self.is_in_viewer => drop(self.viewer.update(&event, cx)),
            Event::Back | Event::Move(Motion::Left) => self.set_open(false),
            Event::Move(Motion::Right) => self.set_open(true),
            _ if self.list.update(&event, self.len()) => self.is_in_viewer = false,
            _ => self.is_in_viewer |= self.viewer.update(&event, cx) && matches!(event, Event::Click(_)),
        }
        self.follow(cx);
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn is_behind(&self) -> bool {
        self.is_saving || (self.is_reading && self.docket.is_none())
    }
}
