//! What can be decided about an entry, and found out about it.

use std::sync::Arc;

use super::inquiry::{Inquiry, Question};
use super::list::Topic;
use super::rows::{Current, Opening};
use super::{Focus, Landing, TriageTab as Tab};
use crate::model::text::counted;
use crate::model::{Problem, Result, Verdict};
use crate::report::Report;
use crate::triage::{ChangeSet, Group, ListedBy, Proposal, mask_of, past_crash, run_like};
use crate::tui::diff::{Diff, MaskEditor, ViewerActions};
use crate::tui::finder::Finder;
use crate::tui::overlay::Confirm;
use crate::tui::run::{Launch, RunTab};
use crate::tui::{Action, Availability, Cx, Shared};
use crate::workspace::Edit;

pub(super) const ACTIONS: &[Action<Tab>] = &[
    Action::<Tab>::new("keep-filter", "enter", "Keep the filter", |tab, _| tab.finder.is_typing = false)
        .footer("keep the filter")
        .when(|tab, _| Availability::only_if(tab.finder.is_typing)),
    Tab::NEXT,
    Tab::PREVIOUS,
    Action::<Tab>::new("regression", "r", "Mark as a regression", |tab, cx| tab.decide(Verdict::Regression, cx))
        .footer("regression")
        .when(has_chosen),
    Action::<Tab>::new("intended", "i", "Mark as intended", |tab, cx| tab.decide(Verdict::Intended, cx))
        .footer("intended")
        .when(has_chosen),
    Action::<Tab>::new("known", "K", "Mark as a known bug", |tab, cx| tab.decide(Verdict::Known, cx))
        .footer("known")
        .when(has_chosen),
    Action::new("note", "e", "Write the verdict's note or link", Tab::annotate).footer("note").when(|tab, _| {
        let is_decided = tab.changes_at_cursor().is_some_and(|part| part.standing.verdict().is_some());
        let is_elsewhere = tab.last_verdict.is_some() || !tab.marks.is_empty();
        Availability::needs(is_decided || is_elsewhere, "give it one verdict first")
    }),
    Action::new("clear", "c", "Take the verdict back", Tab::withdraw).when(|tab, _| {
        let is_judged = |at: Current| at.part.standing.is_judged() || matches!(at.entry.topic, Topic::Fixed(_));
        Availability::needs(!tab.marks.is_empty() || tab.current().is_some_and(is_judged), "there is none")
    }),
    Action::<Tab>::new("mark", "space", "Mark this for one verdict or a merge, or unmark it", |tab, cx| {
        tab.toggle_mark();
        tab.follow(cx);
    })
    .footer("mark")
    .when(on_group),
    Action::new("mark-all", "*", "Mark all that is listed and undecided", Tab::toggle_all_marks).when(on_entry),
    Action::new("merge", "M", "Merge the marked groups, or the one marked into this", Tab::merge).footer("merge").when(
        |tab, shared| by_cause(tab, shared).and(Availability::needs(!tab.marks.is_empty(), "mark a group first")),
    ),
    Action::new("split", "X", "Split these tests or changes off their group", Tab::split).footer("split").when(
        |tab, shared| {
            let is_part = tab.by != ListedBy::Cause || tab.row().is_some_and(|row| row.part.is_some());
            let why_not = "list the group's tests or changes, and go to one or mark some";
            has_chosen(tab, shared).and(Availability::needs(is_part || !tab.marks.is_empty(), why_not))
        },
    ),
    Action::new("next-pair", "}", "Go to the next pair of the sequence", |tab, cx| Tab::step_pair(tab, true, cx))
        .footer("next pair")
        .when(has_pairs),
    Action::new("previous-pair", "{", "Go to the previous pair", |tab, cx| Tab::step_pair(tab, false, cx))
        .when(has_pairs),
    Action::new("adopt", "A", "Adopt the proposed rule", Tab::adopt_rule)
        .footer("adopt")
        .when(|tab, _| Availability::needs(tab.proposal().is_some(), "go to some noise that has one")),
    Action::<Tab>::new("tests", "t", "List the entry's tests, or close the list", |tab, cx| {
        tab.toggle_opening(Opening::Tests, cx);
    })
    .footer("tests")
    .when(on_entry),
    Action::<Tab>::new("changes", "C", "List the entry's distinct changes, or close the list", |tab, cx| {
        tab.toggle_opening(Opening::Changes, cx);
    })
    .footer("changes")
    .when(on_group),
    Action::<Tab>::new("filter", "/", "Filter by title, change, command or test", |tab, cx| {
        tab.finder = Finder::typing();
        tab.focus = Focus::List;
        tab.list_rows(tab.row());
        tab.follow(cx);
    })
    .footer("filter")
    .when(|tab, shared| Availability::only_if(tab.focus != Focus::Viewer).and(has_entries(tab, shared))),
    Action::<Tab>::new("hide", "D", "Hide what is decided, or show it", |tab, cx| {
        tab.hides_decided ^= true;
        tab.list_rows(tab.row());
        tab.follow(cx);
    })
    .when(has_entries),
    Action::new("by", "V", "List by cause, command, folder or test", Tab::list_by_next)
        .footer("list by")
        .when(has_entries),
    Action::<Tab>::new("about", "W", "Read all that a verdict here would cover, or go back", |tab, _| {
        tab.focus = if tab.focus == Focus::About { Focus::List } else { Focus::About };
    })
    .when(on_entry),
    Action::new("retitle", "R", "Give the group a title", Tab::retitle)
        .when(|tab, shared| by_cause(tab, shared).and(on_group(tab, shared))),
    Action::new("reset", "U", "Take back the group's merge, split or title", Tab::reset)
        .when(|tab, shared| by_cause(tab, shared).and(has_chosen(tab, shared))),
    Action::new("mask", "m", "Make a mask from the highlighted change", Tab::mask).footer("mask").when(on_entry),
    Action::<Tab>::new("shrink", "s", "Find the fewest grains that show it", |tab, cx| {
        tab.inquire(Question::Shrink, cx);
    })
    .footer("shrink")
    .when(on_group),
    Action::<Tab>::new("bisect", "b", "Find the first commit that shows it", |tab, cx| {
        tab.inquire(Question::Bisect, cx);
    })
    .footer("bisect")
    .when(on_group),
    Action::new("bisect-all", "B", "Bisect every group of the pair that fails", Tab::bisect_all).when(on_group),
    Action::new("trace", "O", "Find the options that bring it on", Tab::trace)
        .footer("options")
        .when(|tab, _| Availability::needs(tab.is_traceable(), "go to a difference that depends on unknown options")),
    Action::new("past-crash", "p", "Run the grains that a crash kept from running", Tab::run_past_crash)
        .footer("past the crash")
        .when(|tab, _| Availability::needs(tab.viewer.has_unrun_grains(), "every grain of this test ran")),
    Action::new("open", "enter", "Open the diff on the whole screen", Tab::open).footer("open").when(on_entry),
    Tab::FLIP,
    Tab::NEXT_SCREEN,
    Tab::PREVIOUS_SCREEN,
    Tab::SCREEN_AS_TEXT,
    Tab::DATA,
    Tab::LENS,
    Tab::FORM,
    Tab::AGAINST,
    Tab::NEXT_FILE,
    Tab::PREVIOUS_FILE,
    Tab::LOG,
    Action::new("report", "E", "Write a report, or export the run", Tab::share)
        .footer("report")
        .when(|tab, _| Availability::needs(tab.list.is_some(), "there is no run yet")),
    Action::new("import", "I", "Import a run from a file", Tab::import),
    Action::<Tab>::new("past", "o", "Open a past run", |_, cx| cx.tell(RunTab::pick_run)),
    Tab::NEXT_PANE,
    Tab::PREVIOUS_PANE,
    Tab::SEARCH.when(|tab, _| Availability::only_if(tab.focus == Focus::Viewer && tab.viewer.case().is_some())),
    Tab::FOLD,
    Tab::WRAP,
    Tab::COLUMNS,
    Tab::COPY,
    Action::<Tab>::new("wider", ">", "Give the list more room", |tab, _| tab.sizes.widen(1)).when(has_entries),
    Action::<Tab>::new("narrower", "<", "Give the diff more room", |tab, _| tab.sizes.widen(-1)).when(has_entries),
    Action::<Tab>::new("longer", "+", "Make the list longer", |tab, _| tab.sizes.lengthen(1)).when(has_entries),
    Action::<Tab>::new("shorter", "-", "Make the list shorter", |tab, _| tab.sizes.lengthen(-1)).when(has_entries),
];

fn on_entry(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.current().is_some(), "nothing needs a look")
}

fn has_entries(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.list.as_ref().is_some_and(|list| !list.entries.is_empty()), "nothing needs a look")
}

fn has_pairs(tab: &Tab, _: &Shared) -> Availability {
    Availability::only_if(tab.list.as_ref().is_some_and(|list| list.progress.len() > 1))
}

fn on_group(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.changes_at_cursor().is_some(), "go to a difference first")
}

fn has_chosen(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.has_chosen_changes(), "go to a difference first")
}

fn by_cause(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.by == ListedBy::Cause, "list by cause first")
}

impl Tab {
    /// The group of the change that is shown, cut down to what is under the cursor. The test that is shown is first.
    pub(super) fn shown_group(&self) -> Option<(Arc<Report>, Group)> {
        let at = self.current()?;
        let shown = ChangeSet::of(std::slice::from_ref(at.member()));
        let (group, _) = at.list.groups_of(at.member().result).find(|(group, _)| shown.has_any(&group.members))?;
        let mut share = ChangeSet::of(&at.part.group.members).share(group)?;
        let example = share.members.iter().position(|member| member.result == at.member().result)?;
        share.members[..=example].rotate_right(1);
        Some((Arc::clone(&at.list.report), share))
    }

    fn proposal(&self) -> Option<&Proposal> {
        if let Topic::Noise(proposal) = &self.current()?.entry.topic { proposal.as_deref() } else { None }
    }

    fn toggle_opening(&mut self, opening: Opening, cx: &mut Cx<Self>) {
        self.set_opening(Some(opening).filter(|_| self.opening() != Some(opening)));
        self.follow(cx);
    }

    /// Marks are let go, so that no verdict reaches a pair that is out of sight.
    fn step_pair(&mut self, is_forward: bool, cx: &mut Cx<Self>) {
        let Some(pairs) = self.list.as_ref().map(|list| list.progress.len()) else { return };
        self.pair = (self.pair + if is_forward { 1 } else { pairs - 1 }) % pairs;
        self.marks = ChangeSet::default();
        self.last_verdict = None;
        self.list_rows(None);
        self.go_to_undecided();
        self.follow(cx);
    }

    fn adopt_rule(&mut self, cx: &mut Cx<Self>) {
        let Some(Proposal { rule, effect, .. }) = self.proposal().cloned() else { return };
        let adopt = move |tab: &mut Self, (), cx: &mut Cx<Self>| {
            tab.save(cx, move |workspace| Edit::adopt_rules(workspace, &rule), |_| Landing::Stay);
        };
        if effect.hidden.is_empty() {
            return adopt(self, (), cx);
        }
        let question = format!("It would hide a difference in {}. Adopt it?", counted(effect.hidden.len(), "test"));
        cx.confirm(Confirm::new(question, effect.hidden), adopt);
    }

    fn mask(&mut self, cx: &mut Cx<Self>) {
        let Some(run) = self.current().map(|at| at.list.report.run.id) else { return };
        let rule = self.proposal().map_or_else(|| self.viewer.mask(), |proposal| Ok(proposal.rule.clone()));
        let Some((report, group)) = self.shown_group() else { return MaskEditor::open(rule, run, cx) };
        let results = Arc::clone(&cx.results);
        let workspace = Arc::clone(cx.workspace());
        let of_group = move |_: &_| mask_of(&group, &report.results, &*results.open()?, &workspace.config.rules);
        cx.latest("mask", of_group, move |_, of_group: Result<_>, cx| MaskEditor::open(of_group.or(rule), run, cx));
    }

    /// From one of an entry's tests, the diff can step to the others.
    fn open(&mut self, cx: &mut Cx<Self>) {
        let Some(at) = self.current() else { return };
        let part = if self.opening() == Some(Opening::Tests) { &at.entry.whole } else { at.part };
        let members = part.group.members.clone();
        let first = members.iter().position(|member| member == at.member()).unwrap_or(0);
        let count = members.len();
        let list = Arc::clone(at.list);
        let entry = at.row.entry;
        let case = move |index: usize| list.case(&list.entries[entry], &members[index]);
        cx.open(Diff::new(at.list.report.run.id, count, case, first));
    }

    fn inquire(&mut self, question: Question, cx: &mut Cx<Self>) {
        let (Some((report, group)), Some(at)) = (self.shown_group(), self.current()) else { return };
        let culprit = at.entry.details().and_then(|details| details.culprit.as_ref());
        match culprit.filter(|_| question == Question::Bisect && at.row.part.is_none()) {
            Some(culprit) => cx.open(Inquiry::answered(&group.title, culprit)),
            None => cx.open(Inquiry::new(question, report, vec![group])),
        }
    }

    fn is_traceable(&self) -> bool {
        self.current().and_then(|at| at.entry.details()).is_some_and(|details| details.is_traceable)
    }

    /// The answer is about the whole group, even where the cursor is on one of its tests.
    fn trace(&mut self, cx: &mut Cx<Self>) {
        let Some(at) = self.current() else { return };
        cx.open(Inquiry::new(Question::Trace, Arc::clone(&at.list.report), vec![at.entry.whole.group.clone()]));
    }

    fn bisect_all(&mut self, cx: &mut Cx<Self>) {
        let Some(report) = self.list.as_ref().map(|list| Arc::clone(&list.report)) else { return };
        let is_open = |group: &&Group| report.standing_of(group).failing() > 0 && !report.example(group).is_finding();
        match report.groups_of(self.pair).filter(is_open).cloned().collect::<Vec<_>>() {
            groups if groups.is_empty() => cx.notify("Every group of this pair is excused"),
            groups => cx.open(Inquiry::new(Question::Bisect, report, groups)),
        }
    }

    fn run_past_crash(&mut self, cx: &mut Cx<Self>) {
        let (Some(case), Some(list)) = (self.viewer.case().cloned(), &self.list) else { return };
        let report = Arc::clone(&list.report);
        let (results, workspace) = (Arc::clone(&cx.results), Arc::clone(cx.workspace()));
        let plan = move || {
            let rest = past_crash(&workspace, &*results.open()?, &case.result)?;
            let (name, edit) =
                rest.ok_or_else(|| Problem::new("every grain of this test ran"))?.edit(&workspace, None)?;
            Ok((run_like(&report.run.plan, &case.result, name), edit))
        };
        cx.spawn(plan, |_, planned: Result<_>, cx| match planned {
            Ok((selection, edit)) => cx.edit(
                |_| Ok(edit),
                |_, (), cx| {
                    let launch = Launch { selection, options: cx.options(), ..Launch::default() };
                    cx.go_to(|tab: &mut RunTab, cx: &mut Cx<_>| tab.launch(launch, cx));
                },
            ),
            Err(trouble) => cx.fail(trouble),
        });
    }
}
