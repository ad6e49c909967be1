//! What can be decided about an entry, and found out about it.

use std::collections::HashSet;
use std::sync::Arc;

use super::TriageTab as Tab;
use super::docket::Topic;
use super::inquiry::{Inquiry, Question};
use super::verdict::{Remarks, Request, changes_of};
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result, Verdict};
use crate::report::Report;
use crate::triage::{Group, Proposal, Remark, mask_of, past_crash, run_like};
use crate::tui::diff::{Diff, MaskEditor, ViewerActions};
use crate::tui::overlay::{Choice, Confirm, Picker, Prompt};
use crate::tui::run::{Launch, RunTab};
use crate::tui::{Action, Availability, Cx, Shared};
use crate::workspace::{Edit, Workspace};

pub(super) const ACTIONS: &[Action<Tab>] = &[
    Tab::NEXT,
    Tab::PREVIOUS,
    Action::<Tab>::new("regression", "r", "Mark as a regression", |tab, cx| tab.decide(Verdict::Regression, cx))
        .footer("regression")
        .when(on_group),
    Action::<Tab>::new("intended", "i", "Mark as intended", |tab, cx| tab.decide(Verdict::Intended, cx))
        .footer("intended")
        .when(on_group),
    Action::<Tab>::new("known", "K", "Mark as a known bug", |tab, cx| tab.decide(Verdict::Known, cx))
        .footer("known")
        .when(on_group),
    Action::new("note", "e", "Write the verdict's note or link", Tab::annotate).footer("note").when(|tab, shared| {
        on_group(tab, shared).and(Availability::needs(tab.verdict().is_some(), "give it one verdict first"))
    }),
    Action::new("clear", "c", "Take the verdict back", Tab::withdraw).when(|tab, _| {
        let is_judged = |(_, entry, _): (_, &super::Entry, _)| match &entry.topic {
            Topic::Group { standing, .. } => standing.is_judged(),
            topic => matches!(topic, Topic::Fixed(_)),
        };
        Availability::needs(tab.current().is_some_and(is_judged), "there is none")
    }),
    Action::new("adopt", "A", "Adopt the proposed rule", Tab::adopt_rule)
        .footer("adopt")
        .when(|tab, _| Availability::needs(tab.proposal().is_some(), "go to some noise that has one")),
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
    Action::<Tab>::new("tests", "space", "List the entry's tests, or close the list", |tab, cx| {
        tab.set_open(tab.opened != Some(tab.place(tab.list.cursor).0));
        tab.follow(cx);
    })
    .footer("tests")
    .when(on_entry),
    Action::new("open", "enter", "Open the diff on the whole screen", Tab::open).footer("open").when(on_entry),
    Tab::DATA,
    Tab::LENS,
    Tab::FORM,
    Tab::AGAINST,
    Tab::NEXT_FILE,
    Tab::PREVIOUS_FILE,
    Tab::LOG,
    Action::new("report", "E", "Write a report, or export the run", Tab::share)
        .footer("report")
        .when(|tab, _| Availability::needs(tab.docket.is_some(), "there is no run yet")),
    Action::new("import", "I", "Import a run from a file", Tab::import),
    Action::<Tab>::new("past", "o", "Open a past run", |_, cx| cx.tell(RunTab::pick_run)),
    Tab::NEXT_PANE,
    Tab::PREVIOUS_PANE,
    Tab::SEARCH,
    Tab::FOLD,
    Tab::WRAP,
    Tab::COLUMNS,
    Tab::COPY,
];

fn on_entry(tab: &Tab, _: &Shared) -> Availability {
    Availability::needs(tab.current().is_some(), "nothing needs a look")
}

fn on_group(tab: &Tab, _: &Shared) -> Availability {
    let is_on_group = tab.current().is_some_and(|(docket, entry, _)| docket.group(entry).is_some());
    Availability::needs(is_on_group, "go to a difference first")
}

impl Tab {
    /// The group under the cursor, cut down to one test if the cursor is on one.
    pub(super) fn chosen(&self) -> Option<(Arc<Report>, Group)> {
        let (docket, entry, member) = self.current()?;
        let group = docket.group(entry)?;
        let group = member.map_or_else(|| Some(group.clone()), |member| group.only(entry.results[member]))?;
        Some((Arc::clone(&docket.report), group))
    }

    /// The verdict that all that is under the cursor has.
    fn verdict(&self) -> Option<Verdict> {
        let (_, entry, member) = self.current()?;
        let Topic::Group { standing, verdicts, .. } = &entry.topic else { return None };
        member.map_or(standing.verdict(), |member| verdicts[member])
    }

    fn proposal(&self) -> Option<&Proposal> {
        if let Topic::Noise(proposal) = &self.current()?.1.topic { proposal.as_deref() } else { None }
    }

    /// Keys wait until the list shows the edit.
    fn save(&mut self, cx: &mut Cx<Self>, plan: impl FnOnce(&Workspace) -> Result<Edit> + Send + 'static) {
        self.is_saving = true;
        cx.try_edit(plan, |tab, saved, cx| {
            tab.refresh(cx);
            saved.unwrap_or_else(|trouble| cx.fail(trouble));
        });
    }

    /// Asks first if that would replace a regression that some of the group's tests have for themselves.
    fn decide(&mut self, verdict: Verdict, cx: &mut Cx<Self>) {
        let Some((report, group)) = self.chosen() else { return };
        let groups = [group.clone()];
        let changes = changes_of(&groups, &report, &report.verdicts);
        let regressions = if verdict.excuses() { changes.regressions() } else { Vec::new() };
        if regressions.is_empty() || changes.has_one_verdict() {
            // A regression that was given elsewhere since the list was read is left alone.
            let overruled = regressions.into_iter().collect();
            return self.save_verdict(Request { report, group, verdict, overruled, remarks: None }, cx);
        }
        let tests = counted(regressions.len(), "test");
        let more = if regressions.len() > 1 { format!(" and {} more", regressions.len() - 1) } else { String::new() };
        let choices = vec![
            Choice::new("Leave the regression").detail(&format!("of {}{more}", visible(&regressions[0]))),
            Choice::new("Overrule the regression").detail(&format!("mark every test as {verdict}")),
        ];
        cx.pick(Picker::new(format!("This group has a regression in {tests}"), choices), move |tab, index, cx| {
            let overruled = if index == 0 { HashSet::new() } else { regressions.into_iter().collect() };
            tab.save_verdict(Request { report, group, verdict, overruled, remarks: None }, cx);
        });
    }

    fn save_verdict(&mut self, request: Request, cx: &mut Cx<Self>) {
        self.save(cx, move |workspace| request.plan(workspace));
    }

    fn annotate(&mut self, cx: &mut Cx<Self>) {
        let Some(((report, group), verdict)) = self.chosen().zip(self.verdict()) else { return };
        let (note, link) = remarks_on(&report, &group);
        let text = note.into_iter().chain(link).collect::<Vec<_>>().join(" ");
        let advice = "Why it is so. An address at the end, such as a bug report's, is kept as the link.";
        cx.prompt(
            Prompt::new(format!("Note on this {verdict}"), &text.replace(char::is_control, " "), advice),
            move |tab, text, cx| {
                let (before, last) = text.rsplit_once(' ').unwrap_or(("", &text));
                let (note, link) = if last.contains("://") { (before.trim(), last) } else { (text.as_str(), "") };
                let remarks = Some(Remarks { note: Remark::of_text(note), link: Remark::of_text(link) });
                tab.save_verdict(Request { report, group, verdict, overruled: HashSet::new(), remarks }, cx);
            },
        );
    }

    fn withdraw(&mut self, cx: &mut Cx<Self>) {
        if let Some((report, group)) = self.chosen() {
            return self
                .save(cx, move |workspace| changes_of(&[group], &report, &workspace.verdicts()?).clear(workspace));
        }
        let Some((docket, entry, _)) = self.current() else { return };
        let Topic::Fixed(index) = entry.topic else { return };
        let fixed = docket.report.fixed[index].clone();
        let summary = format!("Took back the verdict on “{}”", entry.title);
        self.save(cx, move |workspace| {
            let gone: HashSet<_> = fixed.tests.iter().map(String::as_str).collect();
            workspace.verdicts()?.remove(workspace, summary, |_, decision, test| {
                gone.contains(test) && decision.tests.get(test) == fixed.decision.tests.get(test)
            })
        });
    }

    fn adopt_rule(&mut self, cx: &mut Cx<Self>) {
        let Some(Proposal { rule, effect, .. }) = self.proposal().cloned() else { return };
        let adopt = move |tab: &mut Self, (), cx: &mut Cx<Self>| tab.save(cx, move |it| Edit::adopt_rules(it, &rule));
        if effect.hidden.is_empty() {
            return adopt(self, (), cx);
        }
        let question = format!("It would hide a difference in {}. Adopt it?", counted(effect.hidden.len(), "test"));
        cx.confirm(Confirm::new(question, effect.hidden), adopt);
    }

    fn mask(&mut self, cx: &mut Cx<Self>) {
        let Some((docket, ..)) = self.current() else { return };
        let run = docket.report.run.id;
        let rule = self.proposal().map_or_else(|| self.viewer.mask(), |proposal| Ok(proposal.rule.clone()));
        let Some((report, group)) = self.chosen() else { return MaskEditor::open(rule, run, cx) };
        let results = Arc::clone(&cx.results);
        let workspace = Arc::clone(cx.workspace());
        let of_group = move |_: &_| mask_of(&group, &report.results, &*results.open()?, &workspace.config.rules);
        cx.latest("mask", of_group, move |_, of_group: Result<_>, cx| MaskEditor::open(of_group.or(rule), run, cx));
    }

    fn open(&mut self, cx: &mut Cx<Self>) {
        let Some((docket, entry, member)) = self.current() else { return };
        let (shared, index) = (Arc::clone(docket), self.place(self.list.cursor).0);
        let case = move |member| shared.case(&shared.entries[index], member);
        cx.open(Diff::new(docket.report.run.id, entry.results.len(), case, member.unwrap_or(0)));
    }

    fn inquire(&mut self, question: Question, cx: &mut Cx<Self>) {
        let Some(((report, group), (_, entry, member))) = self.chosen().zip(self.current()) else { return };
        match &entry.topic {
            Topic::Group { lead, .. } if question == Question::Bisect && member.is_none() && lead.culprit.is_some() => {
                lead.culprit.iter().for_each(|culprit| cx.open(Inquiry::answered(&group.title, culprit)));
            }
            _ => cx.open(Inquiry::new(question, report, vec![group])),
        }
    }

    pub(super) fn is_traceable(&self) -> bool {
        matches!(self.current().map(|(_, entry, _)| &entry.topic), Some(Topic::Group { lead, .. }) if lead.is_traceable)
    }

    /// The answer is about the whole group, even where the cursor is on one of its tests.
    fn trace(&mut self, cx: &mut Cx<Self>) {
        let Some((docket, entry, _)) = self.current() else { return };
        cx.open(Inquiry::new(
            Question::Trace,
            Arc::clone(&docket.report),
            Vec::from_iter(docket.group(entry).cloned()),
        ));
    }

    fn bisect_all(&mut self, cx: &mut Cx<Self>) {
        let Some((report, chosen)) = self.chosen() else { return };
        let is_open = |group: &&Group| report.standing_of(group).failing() > 0 && !report.example(group).is_finding();
        match report.groups_of(chosen.pair).filter(is_open).cloned().collect::<Vec<_>>() {
            groups if groups.is_empty() => cx.notify("Every group of this pair is excused"),
            groups => cx.open(Inquiry::new(Question::Bisect, report, groups)),
        }
    }

    fn run_past_crash(&mut self, cx: &mut Cx<Self>) {
        let Some((case, (docket, ..))) = self.viewer.case().cloned().zip(self.current()) else { return };
        let report = Arc::clone(&docket.report);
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

/// The note and the link that a group's verdict has now.
fn remarks_on(report: &Report, group: &Group) -> (Option<String>, Option<String>) {
    let decisions = group.decisions(&report.results, &report.verdicts);
    (decisions.iter().find_map(|it| it.note.clone()), decisions.iter().find_map(|it| it.link.clone()))
}
