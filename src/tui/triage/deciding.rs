//! Giving verdicts and notes, taking them back, and saying when nothing is left.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::list::{Topic, TriageList};
use super::note::NoteLine;
use super::verdict::{Regressions, Request, changes_of};
use super::{Lag, Landing, TriageTab};
use crate::model::text::{counted, visible};
use crate::model::{Problem, Verdict};
use crate::report::text::pair_title;
use crate::triage::{ChangeSet, Member};
use crate::tui::overlay::{Choice, Picker, Prompt};
use crate::tui::shared::Notice;
use crate::tui::{Cx, Shared};
use crate::workspace::Workspace;

impl TriageTab {
    /// Asks first if that would replace a regression that only some of the chosen changes have.
    pub(super) fn decide(&mut self, verdict: Verdict, cx: &mut Cx<Self>) {
        let (Some(list), Some(mut changes)) = (&self.list, self.chosen_changes()) else { return };
        if self.hides_decided {
            changes = list.undecided(&changes);
            if changes.is_empty() {
                return refuse_hidden(cx);
            }
        }
        let request = Request::new(list, changes, verdict);
        self.lag = Lag::Editing;
        let look = move || (request.regressions(), request);
        cx.spawn(look, |tab, (Regressions { names, is_one_verdict }, request), cx| {
            if names.is_empty() || is_one_verdict {
                tab.give(Request { overruled: names.into_iter().collect(), ..request }, cx);
            } else {
                tab.lag = Lag::None;
                tab.refresh(cx);
                tab.ask_to_overrule(request, names, cx);
            }
        });
    }

    fn ask_to_overrule(&self, request: Request, names: Vec<String>, cx: &mut Cx<Self>) {
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        let choices = vec![
            Choice::new("Leave the regression").detail(&format!("of {}{more}", visible(&names[0]))),
            Choice::new("Overrule the regression").detail(&format!("mark every test as {}", request.verdict)),
        ];
        let subject = if self.marks.is_empty() { format!("This {}", self.by.noun()) } else { "What is marked".into() };
        let question = format!("{subject} has a regression in {}", counted(names.len(), "test"));
        cx.pick(Picker::new(question, choices), move |tab, index, cx| {
            let overruled = if index == 0 { HashSet::new() } else { names.into_iter().collect() };
            tab.give(Request { overruled, ..request }, cx);
        });
    }

    fn give(&mut self, request: Request, cx: &mut Cx<Self>) {
        let changes = request.changes.clone();
        let results = Arc::clone(&request.report.results);
        let plan = move |workspace: &Workspace| request.plan(workspace);
        self.save(cx, plan, move |tab| {
            // A run that is under way may have been read again since.
            let is_of_list = tab.list.as_ref().is_some_and(|list| Arc::ptr_eq(&list.report.results, &results));
            tab.marks = ChangeSet::default();
            tab.last_verdict = is_of_list.then_some(changes);
            Landing::NextUndecided
        });
    }

    /// Adds to the notice of a verdict, if it was the last that the pair needed.
    pub(super) fn say_the_end(&self, cx: &mut Cx<Self>) {
        if let Some(ending) = self.ending(cx)
            && let Some(Notice::Done(text)) = &mut cx.notice
        {
            *text = format!("{text}. {ending}");
        }
    }

    /// What to say once every change of the pair has a verdict.
    pub(super) fn ending(&self, shared: &Shared) -> Option<String> {
        let list = self.list.as_ref()?;
        let progress = list.progress.get(self.pair).filter(|progress| progress.is_finished())?;
        let mut text = format!("Every {} is decided: {}.", list.by.noun(), progress.entries);
        if progress.errors > 0 {
            text += &format!(" {} could not be compared.", counted(progress.errors, "test"));
        }
        let key = |action| shared.keymap.label(action);
        if let Some(pair) = list.progress.iter().position(|other| other.entries.new > 0) {
            let action = if pair > self.pair { "triage.next-pair" } else { "triage.previous-pair" };
            text += &format!(" {} is not: {} leads there.", pair_title(&list.report.run.plan, pair), key(action));
        } else if list.report.run.finished.is_none() {
            text += " The run is unfinished, so more may come.";
        } else {
            text += &format!(" {} writes a report.", key("triage.report"));
        }
        Some(text)
    }

    /// A verdict moves the cursor on, so a note that follows it at once is about what was just decided.
    pub(super) fn annotate(&mut self, cx: &mut Cx<Self>) {
        let Some(list) = self.list.clone() else { return };
        let last = self.last_verdict.clone().filter(|_| self.marks.is_empty());
        if last.is_none() && self.hides_decided {
            return refuse_hidden(cx);
        }
        let Some(changes) = last.or_else(|| self.chosen_changes()) else { return };
        let Some(verdict) = one_verdict(&list, &changes.members()) else {
            return cx.fail(Problem::new("a note is on a verdict").hint("give all of it one verdict first"));
        };
        let report = &list.report;
        let groups = changes.shares(&report.groups);
        let decisions =
            groups.iter().flat_map(|group| group.decisions(&report.results, &report.verdicts)).collect_vec();
        let line = NoteLine::of(&decisions);

        let title = format!("Note on {}", changes_of(&groups, report, &report.verdicts).described());
        let request = Request::new(&list, changes, verdict);
        cx.prompt(Prompt::new(title, &line.text(), line.advice(verdict)), move |tab, text, cx| {
            let Some(remarks) = line.edited(&text) else { return cx.notify("Nothing was changed") };
            let request = Request { remarks: Some(remarks), ..request };
            tab.save(cx, move |workspace| request.plan(workspace), Self::unmark);
        });
    }

    pub(super) fn withdraw(&mut self, cx: &mut Cx<Self>) {
        let Some(report) = self.list.as_ref().map(|list| Arc::clone(&list.report)) else { return };
        if let Some(changes) = self.chosen_changes() {
            if self.hides_decided {
                return refuse_hidden(cx);
            }
            let plan = move |workspace: &Workspace| {
                changes_of(&changes.shares(&report.groups), &report, &workspace.verdicts()?).clear(workspace)
            };
            self.last_verdict = None;
            return self.save(cx, plan, Self::unmark);
        }
        let Some(at) = self.current() else { return };
        let Topic::Fixed(index) = at.entry.topic else { return };
        let fixed = report.fixed[index].clone();
        let summary = format!("Took back the verdict on “{}”", at.entry.whole.group.title);
        let plan = move |workspace: &Workspace| {
            let gone: HashSet<_> = fixed.tests.iter().map(String::as_str).collect();
            workspace.verdicts()?.remove(workspace, summary, |_, decision, test| {
                gone.contains(test) && decision.tests.get(test) == fixed.decision.tests.get(test)
            })
        };
        self.save(cx, plan, |_| Landing::Stay);
    }

    pub(super) fn unmark(&mut self) -> Landing {
        self.marks = ChangeSet::default();
        Landing::Stay
    }
}

/// No key alters a verdict that is out of sight.
fn refuse_hidden(cx: &mut Cx<TriageTab>) {
    let hint = format!("{} shows it", cx.keymap.label("triage.hide"));
    cx.fail(Problem::new("what is decided is hidden, and stays as it is").hint(hint));
}

/// The verdict that every change has, if they have the same. Writing a note gives it again, so the gravest won't do.
fn one_verdict(list: &TriageList, members: &[Member]) -> Option<Verdict> {
    members.iter().flat_map(|member| list.verdicts_of(member)).all_equal_value().ok().flatten()
}
