//! Marks. They are on changes, not on rows, so they hold when the list is filtered or is of something else.

use super::TriageTab;
use super::list::Part;
use crate::triage::ChangeSet;
use crate::tui::Cx;

impl TriageTab {
    /// The changes under the cursor, unless it is on something that takes no verdict.
    pub(super) fn changes_at_cursor(&self) -> Option<&Part> {
        self.current().filter(|at| at.entry.details().is_some()).map(|at| at.part)
    }

    /// What a key acts on: the marked changes, or else those under the cursor.
    pub(super) fn chosen_changes(&self) -> Option<ChangeSet> {
        if self.marks.is_empty() {
            self.changes_at_cursor().map(|part| ChangeSet::of(&part.group.members))
        } else {
            Some(self.marks.clone())
        }
    }

    pub(super) fn has_chosen_changes(&self) -> bool {
        !self.marks.is_empty() || self.changes_at_cursor().is_some()
    }

    /// Marks the row under the cursor or unmarks it, and moves down.
    pub(super) fn toggle_mark(&mut self) {
        let Some(members) = self.changes_at_cursor().map(|part| part.group.members.clone()) else { return };
        if self.marks.has_all(&members) {
            self.marks.remove(&members);
        } else {
            self.marks.add(&members);
        }
        self.cursor.select(self.cursor.cursor + 1, self.rows.len());
        self.last_verdict = None;
    }

    /// Marks the undecided changes of the listed entries. If that adds nothing, it unmarks them.
    pub(super) fn toggle_all_marks(&mut self, cx: &mut Cx<Self>) {
        let Some(list) = &self.list else { return };
        let entries = self.rows.iter().filter(|row| row.part.is_none()).filter_map(|row| self.at(*row));
        let listed = entries.filter(|at| at.entry.details().is_some()).map(|at| &at.part.group);
        let members = list.undecided(&ChangeSet::of_all(listed)).members();
        if members.is_empty() {
            return cx.notify("Nothing that is listed needs a verdict");
        }
        if self.marks.has_all(&members) {
            self.marks.remove(&members);
        } else {
            self.marks.add(&members);
        }
        self.last_verdict = None;
    }

    /// How many entries have a mark, whether they are listed or not.
    pub(super) fn marked_count(&self) -> usize {
        let entries = self.list.iter().flat_map(|list| &list.entries);
        entries.filter(|entry| self.marks.has_any(&entry.whole.group.members)).count()
    }
}
