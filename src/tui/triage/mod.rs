//! The Triage tab: a run's differences by cause, beside the viewer, and all that can be decided about them.

mod about;
mod actions;
mod answer;
mod deciding;
mod grouping;
mod inquiry;
mod layout;
mod list;
mod marking;
mod note;
mod rows;
mod sharing;
mod verdict;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;

pub(super) use self::inquiry::Inquiry;
use self::layout::Sizes;
use self::list::{Source, TriageList};
use self::rows::{Opened, Row};
use super::diff::{Case, Host, Viewer};
use super::finder::Finder;
use super::widget::{List, Scroll};
use super::{Action, Canvas, Cx, Event, Keyboard, Motion, Screen};
use crate::model::{Hash, Result, Trouble};
use crate::store::RunId;
use crate::triage::{ChangeSet, ListedBy, Member, Proposal, proposals};
use crate::workspace::{Edit, Workspace};

/// What proposals were worked out for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Occasion {
    run: RunId,
    results: usize,
    rules: Hash,
}

struct Proposed {
    occasion: Occasion,
    proposals: Arc<[Proposal]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Focus {
    #[default]
    List,
    Viewer,
    About,
}

/// Keys wait while the list is behind, so that those typed ahead act on what it is about to show.
#[derive(Default)]
enum Lag {
    #[default]
    None,
    /// An edit is being planned or made.
    Editing,
    /// The list is being made again.
    Listing(Landing),
}

/// Where the cursor goes once the list shows an edit.
#[derive(Default)]
enum Landing {
    #[default]
    Stay,
    NextUndecided,
    /// The entry that has this test's changes.
    At(Member),
}

#[derive(Default)]
pub(super) struct TriageTab {
    /// The run that the Run tab shows. `None` is the latest.
    run: Option<RunId>,
    /// Nothing is read before the tab is first shown.
    is_wanted: bool,
    is_reading: bool,
    lag: Lag,
    list: Option<Arc<TriageList>>,
    trouble: Option<Trouble>,
    proposed: Option<Proposed>,
    /// What they were last asked for. That work cannot be cut short, so it is not started twice.
    asked_for: Option<Occasion>,

    by: ListedBy,
    pair: usize,
    finder: Finder,
    hides_decided: bool,
    /// The entry whose parts are listed below it.
    opened: Option<Opened>,
    /// Those that are listed, in order.
    rows: Vec<Row>,
    cursor: List,
    marks: ChangeSet,
    /// What the last verdict was given on, until the tester moves. A note is then about that.
    last_verdict: Option<ChangeSet>,

    focus: Focus,
    sizes: Sizes,
    about: Scroll,
    /// The row that `about` was scrolled in.
    about_row: Option<Row>,
    viewer: Viewer,
}

impl TriageTab {
    pub fn show_run(&mut self, run: RunId, cx: &mut Cx<Self>) {
        self.run = Some(run);
        if self.list.as_ref().is_none_or(|list| list.report.run.id != run) {
            self.refresh(cx);
        }
    }

    /// Makes the list again, under the rules and verdicts as they are now. The run is read only if it has changed.
    pub fn refresh(&mut self, cx: &mut Cx<Self>) {
        self.read(false, cx);
    }

    fn read(&mut self, is_after_reload: bool, cx: &mut Cx<Self>) {
        if !self.is_wanted || matches!(self.lag, Lag::Editing) {
            return;
        }
        self.is_reading = true;
        // The verdicts come with the first catalog, and that is announced as a reload.
        if !cx.is_loaded {
            return;
        }
        let rules = cx.workspace().config.rules.fingerprint();
        let still_holds = |proposed: &&Proposed| {
            proposed.occasion.rules == rules && self.run.is_none_or(|run| run == proposed.occasion.run)
        };
        let proposed = self.proposed.as_ref().filter(still_holds);
        let source = Source {
            workspace: Arc::clone(cx.workspace()),
            verdicts: Arc::clone(&cx.catalog.verdicts),
            run: self.run,
            by: self.by,
            proposals: proposed.map(|proposed| Arc::clone(&proposed.proposals)).unwrap_or_default(),
            before: self.list.clone(),
            is_after_reload,
        };
        let results = Arc::clone(&cx.results);
        let verdict_problems = cx.catalog.verdict_problems.clone();
        let read = move |_: &_| {
            let Some(store) = results.with_runs()? else { return Ok(None) };
            Trouble::unless_empty(verdict_problems)?;
            TriageList::read(&source, &store).map(Some)
        };
        cx.latest("list", read, move |tab, list, cx| {
            tab.adopt(list, cx);
            tab.propose(rules, cx);
        });
    }

    fn adopt(&mut self, list: Result<Option<Arc<TriageList>>>, cx: &mut Cx<Self>) {
        self.is_reading = false;
        self.trouble = list.as_ref().err().cloned();
        let landing = match std::mem::take(&mut self.lag) {
            Lag::Listing(landing) => landing,
            other => {
                self.lag = other;
                Landing::Stay
            }
        };
        let sought = if let Landing::At(member) = &landing { Some(member.clone()) } else { None };
        let before = self.replace_list(list.ok().flatten(), sought);
        if matches!(landing, Landing::NextUndecided) {
            self.go_to_undecided();
            self.say_the_end(cx);
        }
        self.follow(cx);
        cx.discard(before);
    }

    /// Makes an edit. If it succeeds, `then` says where the cursor goes.
    fn save(
        &mut self,
        cx: &mut Cx<Self>,
        plan: impl FnOnce(&Workspace) -> Result<Edit> + Send + 'static,
        then: impl FnOnce(&mut Self) -> Landing + Send + 'static,
    ) {
        self.lag = Lag::Editing;
        cx.try_edit(plan, |tab, saved, cx| {
            let landing = match saved {
                Ok(()) => then(tab),
                Err(trouble) => {
                    cx.fail(trouble);
                    Landing::Stay
                }
            };
            tab.lag = Lag::Listing(landing);
            tab.refresh(cx);
        });
    }

    /// Works out the rules for the noise, which takes longer than all the rest, and then makes the list again.
    fn propose(&mut self, rules: Hash, cx: &mut Cx<Self>) {
        let Some(report) = self.list.as_ref().map(|list| Arc::clone(&list.report)) else { return };
        let occasion = Occasion { run: report.run.id, results: report.results.len(), rules };
        if self.asked_for.replace(occasion) == Some(occasion) {
            return;
        }
        let results = Arc::clone(&cx.results);
        let workspace = Arc::clone(cx.workspace());
        let propose = move |_: &_| proposals(&workspace, &*results.open()?, &report.results);
        cx.latest("proposals", propose, move |tab, proposals, cx| {
            // A result that cannot be read says so in the viewer.
            let proposals: Arc<[_]> = proposals.unwrap_or_default().into();
            let has_any = !proposals.is_empty();
            tab.proposed = Some(Proposed { occasion, proposals });
            if has_any {
                tab.refresh(cx);
            }
        });
    }

    fn is_proposing(&self, rules: Hash) -> bool {
        let run = self.list.as_ref().map(|list| list.report.run.id);
        self.proposed
            .as_ref()
            .is_none_or(|Proposed { occasion, .. }| Some(occasion.run) != run || occasion.rules != rules)
    }

    fn case(&self) -> Option<Case> {
        self.current().map(|at| at.list.case(at.entry, at.member()))
    }

    /// Brings the header, the About pane and the viewer up to date with the cursor.
    fn follow(&mut self, cx: &mut Cx<Self>) {
        if let Some(list) = self.list.as_ref().filter(|list| !list.entries.is_empty() && cx.is_current_tab()) {
            cx.show_pair(&list.report.run.plan, self.pair);
        }
        if self.about_row != self.row() {
            self.about_row = self.row();
            self.about.top = 0;
        }
        self.viewer.show(self.case(), cx);
    }

    fn next_pane(&mut self) {
        self.finder.is_typing = false;
        self.focus = match self.focus {
            Focus::List => Focus::Viewer,
            Focus::Viewer if self.viewer.next_pane() => Focus::Viewer,
            Focus::Viewer => Focus::About,
            Focus::About => Focus::List,
        };
    }

    /// Escape lets go of one thing at a time.
    fn back_out(&mut self) {
        if self.viewer.back_out() {
            return;
        }
        if self.focus != Focus::List {
            self.focus = Focus::List;
        } else if self.finder.is_active() {
            self.finder = Finder::default();
            self.list_rows(self.row());
        } else if self.opening().is_some() {
            self.set_opening(None);
        } else {
            self.marks = ChangeSet::default();
        }
    }

    fn follow_motion(&mut self, motion: Motion, cx: &mut Cx<Self>) {
        let event = Event::Move(motion);
        match (self.focus, motion) {
            (Focus::Viewer, _) => drop(self.viewer.update(&event, cx)),
            (Focus::About, _) => drop(self.about.update(&event)),
            (Focus::List, Motion::Left) => self.set_opening(None),
            (Focus::List, Motion::Right) if self.opening().is_some() => {}
            (Focus::List, Motion::Right) => self.set_opening(Some(self.usual_opening())),
            (Focus::List, _) => {
                self.cursor.update(&event, self.rows.len());
                self.last_verdict = None;
            }
        }
    }

    fn follow_mouse(&mut self, event: &Event, cx: &mut Cx<Self>) {
        let is_click = matches!(event, Event::Click(_));
        let is_on_about = matches!(event, Event::Click(at) | Event::Wheel(at, _) if self.about.contains(*at));
        if self.cursor.update(event, self.rows.len()) {
            self.focus = Focus::List;
            self.last_verdict = None;
        } else if is_on_about {
            self.about.update(event);
            if is_click {
                self.focus = Focus::About;
            }
        } else if self.viewer.update(event, cx) && is_click {
            self.focus = Focus::Viewer;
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
        let shown = self.current()?.member();
        // An open entry shows the same as one of its parts.
        let needs_a_look =
            |index: &usize| self.at(self.rows[*index]).is_some_and(|at| !at.part.is_decided() && at.member() != shown);
        let here = self.cursor.cursor;
        let found = if is_forward { (here..self.rows.len()).find(needs_a_look) } else { (0..here).rfind(needs_a_look) };
        self.cursor.cursor = found?;
        self.last_verdict = None;
        self.case()
    }
}

impl Screen for TriageTab {
    const CONTEXT: &'static str = "triage";
    const TITLE: &'static str = "Triage";
    const ACTIONS: &'static [Action<Self>] = actions::ACTIONS;

    fn update(&mut self, event: Event, cx: &mut Cx<Self>) {
        match event {
            Event::Shown => {
                self.is_wanted = true;
                return self.refresh(cx);
            }
            // A reading that is under way may have had another reason, and this one takes its place.
            Event::Reloaded => return self.read(!self.is_reading, cx),
            Event::NextPane => self.next_pane(),
            Event::Back => self.back_out(),
            Event::Move(motion) => self.follow_motion(motion, cx),
            Event::Click(_) | Event::Wheel(..) => self.follow_mouse(&event, cx),
            Event::Key(_) | Event::Paste(_) => {
                if self.finder.update(&event) {
                    self.last_verdict = None;
                    self.list_rows(None);
                }
            }
        }
        self.follow(cx);
    }

    fn view(&mut self, canvas: &mut Canvas, area: Rect) {
        self.view_panes(canvas, area);
    }

    fn keyboard(&self) -> Keyboard {
        self.finder.keyboard()
    }

    fn is_behind(&self) -> bool {
        !matches!(self.lag, Lag::None) || (self.is_reading && self.list.is_none())
    }
}
