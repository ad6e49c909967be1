//! Merging, splitting and retitling groups, and switching what the list is of.

use std::sync::Arc;

use super::{Lag, Landing, TriageTab};
use crate::model::Result;
use crate::report::Report;
use crate::triage::{ChangeSet, GroupEditor, ListedBy, Remark};
use crate::tui::Cx;
use crate::tui::overlay::Prompt;
use crate::workspace::{Edit, Workspace};

/// Changes, with the report that they are indices into. The list may be of a later one by the time that they are used.
struct Chosen {
    report: Arc<Report>,
    changes: ChangeSet,
}

impl TriageTab {
    /// Marks that are all in one group are merged with what is under the cursor.
    pub(super) fn merge(&mut self, cx: &mut Cx<Self>) {
        let Some(mut chosen) = self.chosen() else { return };
        let marked_groups = chosen.report.groups.iter().filter(|group| self.marks.has_any(&group.members)).count();
        if let Some(part) = self.changes_at_cursor().filter(|_| marked_groups == 1) {
            chosen.changes.add(&part.group.members);
        }
        self.edit_groups(chosen, cx, |editor, workspace, changes| editor.merge(workspace, changes, &Remark::Keep));
    }

    pub(super) fn split(&mut self, cx: &mut Cx<Self>) {
        let Some(chosen) = self.chosen() else { return };
        self.edit_groups(chosen, cx, |editor, workspace, changes| editor.split(workspace, changes, &Remark::Keep));
    }

    pub(super) fn retitle(&mut self, cx: &mut Cx<Self>) {
        let Some(at) = self.current() else { return };
        let group = &at.entry.whole.group;
        let chosen = Chosen { report: Arc::clone(&at.list.report), changes: ChangeSet::of(&group.members) };
        let advice = "It holds in later runs and in reports. With no text, the automatic title comes back.";
        cx.prompt(Prompt::new("Title of this group", &group.title, advice), move |tab, title, cx| {
            tab.edit_groups(chosen, cx, move |editor, workspace, changes| editor.retitle(workspace, changes, &title));
        });
    }

    pub(super) fn reset(&mut self, cx: &mut Cx<Self>) {
        let Some(chosen) = self.chosen() else { return };
        self.edit_groups(chosen, cx, |editor, workspace, changes| editor.reset(workspace, changes));
    }

    fn chosen(&self) -> Option<Chosen> {
        Some(Chosen { report: Arc::clone(&self.list.as_ref()?.report), changes: self.chosen_changes()? })
    }

    /// The cursor then goes to the group that has the chosen changes.
    fn edit_groups(
        &mut self,
        Chosen { report, changes }: Chosen,
        cx: &mut Cx<Self>,
        plan: impl FnOnce(&GroupEditor, &Workspace, &ChangeSet) -> Result<Edit> + Send + 'static,
    ) {
        let first = changes.members().into_iter().next();
        let plan = move |workspace: &Workspace| plan(&report.group_editor(&workspace.verdicts()?), workspace, &changes);
        self.save(cx, plan, |tab| {
            tab.marks = ChangeSet::default();
            tab.last_verdict = None;
            first.map_or(Landing::Stay, Landing::At)
        });
    }

    pub(super) fn list_by_next(&mut self, cx: &mut Cx<Self>) {
        let index = ListedBy::ALL.iter().position(|by| *by == self.by).unwrap_or(0);
        self.by = ListedBy::ALL[(index + 1) % ListedBy::ALL.len()];
        self.last_verdict = None;
        let shown = self.current().map(|at| at.member().clone());
        self.lag = Lag::Listing(shown.map_or(Landing::Stay, Landing::At));
        self.refresh(cx);
    }
}
