//! Which entries are listed, and where the cursor goes among them.

use std::sync::Arc;

use super::TriageTab;
use super::list::{Entry, Part, TriageList};
use crate::triage::{ChangeSet, Filter, ListedBy, Member};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    /// An index into the list's entries.
    pub entry: usize,
    /// For a row below the opened entry, an index into its parts.
    pub part: Option<usize>,
}

/// What an opened entry lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    Tests,
    Changes,
    Groups,
}

pub(super) struct Opened {
    pub entry: usize,
    pub opening: Opening,
    pub parts: Vec<Part>,
}

/// What is under the cursor.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    pub list: &'a Arc<TriageList>,
    pub row: Row,
    pub entry: &'a Entry,
    /// The whole entry, or one of its tests, changes or groups.
    pub part: &'a Part,
}

impl<'a> Current<'a> {
    /// The test that the viewer shows.
    pub fn member(&self) -> &'a Member {
        &self.part.group.members[self.list.example(self.part)]
    }
}

impl TriageTab {
    pub(super) fn row(&self) -> Option<Row> {
        self.rows.get(self.cursor.cursor).copied()
    }

    pub(super) fn at(&self, row: Row) -> Option<Current<'_>> {
        let list = self.list.as_ref()?;
        let entry = list.entries.get(row.entry)?;
        let part = match row.part {
            Some(index) => self.opened.as_ref()?.parts.get(index)?,
            None => &entry.whole,
        };
        Some(Current { list, row, entry, part })
    }

    pub(super) fn current(&self) -> Option<Current<'_>> {
        self.at(self.row()?)
    }

    /// Makes the rows again. The cursor goes to `wanted`, or to the row after where that would be.
    pub(super) fn list_rows(&mut self, wanted: Option<Row>) {
        let filter = Filter::new(self.finder.query());
        let is_hidden = |part: &Part| self.hides_decided && part.is_decided();
        let mut rows = Vec::new();
        for (index, entry) in self.list.iter().flat_map(|list| list.entries.iter().enumerate()) {
            if entry.whole.group.pair != self.pair || is_hidden(&entry.whole) || !filter.matches(&entry.text) {
                continue;
            }
            rows.push(Row { entry: index, part: None });
            if let Some(opened) = self.opened.as_ref().filter(|opened| opened.entry == index) {
                let shown = (0..opened.parts.len()).filter(|part| !is_hidden(&opened.parts[*part]));
                rows.extend(shown.map(|part| Row { entry: index, part: Some(part) }));
            }
        }
        self.rows = rows;
        let place = wanted.map_or(0, |wanted| self.rows.partition_point(|row| *row < wanted));
        self.cursor.select(place, self.rows.len());
    }

    /// Puts `list` in place of the one that is shown, and gives that one. The cursor stays with its entry, or goes to
    /// the entry that has the change `sought`.
    pub(super) fn replace_list(
        &mut self,
        list: Option<Arc<TriageList>>,
        sought: Option<Member>,
    ) -> Option<Arc<TriageList>> {
        let row = self.row();
        let opened = self.opened.take();
        let before = std::mem::replace(&mut self.list, list);
        let (Some(old), Some(new)) = (before.clone(), self.list.clone()) else {
            self.start_at_the_top();
            return before;
        };
        if old.report.run.id != new.report.run.id {
            self.start_at_the_top();
            return before;
        }
        if !new.has_results_of(&old) {
            self.marks = ChangeSet::default();
            self.last_verdict = None;
        }
        let successor = |index: usize| successor(&old, &new, &old.entries[index]);
        if let Some(opened) = opened.filter(|_| old.by == new.by && sought.is_none())
            && let Some(entry) = successor(opened.entry)
        {
            self.open_entry(entry, opened.opening);
        }
        let sought = sought.filter(|_| new.has_results_of(&old)).and_then(|member| holder(&new, &member));
        let wanted = match (sought, row) {
            (Some(entry), _) => Some(Row { entry, part: None }),
            (None, Some(row)) => {
                let entry = successor(row.entry).unwrap_or(row.entry);
                let is_open = self.opened.as_ref().is_some_and(|opened| opened.entry == entry);
                Some(Row { entry, part: row.part.filter(|_| is_open) })
            }
            (None, None) => None,
        };
        self.list_rows(wanted);
        before
    }

    /// Shows the first pair that has anything undecided, or else anything at all.
    fn start_at_the_top(&mut self) {
        let wholes = || self.list.iter().flat_map(|list| &list.entries).map(|entry| &entry.whole);
        let undecided = wholes().filter(|whole| whole.is_undecided()).map(|whole| whole.group.pair).min();
        self.pair = undecided.or_else(|| wholes().map(|whole| whole.group.pair).min()).unwrap_or(0);
        self.marks = ChangeSet::default();
        self.last_verdict = None;
        self.list_rows(None);
        self.go_to_undecided();
    }

    /// Goes to the first undecided row from the cursor on, going round. It stays if there is none.
    pub(super) fn go_to_undecided(&mut self) {
        let start = self.cursor.cursor;
        let is_undecided = |index: &usize| self.at(self.rows[*index]).is_some_and(|at| at.part.is_undecided());
        if let Some(index) = (start..self.rows.len()).chain(0..start).find(is_undecided) {
            self.cursor.cursor = index;
        }
    }

    /// What `right` lists below an entry.
    pub(super) fn usual_opening(&self) -> Opening {
        let is_test = |at: Current| at.list.by == ListedBy::Test && at.entry.details().is_some();
        if self.current().is_some_and(is_test) { Opening::Groups } else { Opening::Tests }
    }

    /// Lists the parts of the entry under the cursor, or with `None` closes that list.
    pub(super) fn set_opening(&mut self, opening: Option<Opening>) {
        let Some(row) = self.row() else { return };
        self.opened = None;
        if let Some(opening) = opening {
            self.open_entry(row.entry, opening);
        }
        self.list_rows(Some(Row { part: None, ..row }));
    }

    /// What the entry under the cursor lists, if it is open.
    pub(super) fn opening(&self) -> Option<Opening> {
        let entry = self.row()?.entry;
        self.opened.as_ref().filter(|opened| opened.entry == entry).map(|opened| opened.opening)
    }

    fn open_entry(&mut self, index: usize, opening: Opening) {
        let Some(list) = &self.list else { return };
        let entry = &list.entries[index];
        let parts = match opening {
            Opening::Tests => list.tests(&entry.whole),
            Opening::Changes => list.contents(&entry.whole).changes.clone(),
            Opening::Groups => entry.details().map(|details| details.shares.clone()).unwrap_or_default(),
        };
        self.opened = Some(Opened { entry: index, opening, parts });
    }
}

/// The entry of `new` that stands for one of `old`. Titles need not be unique, so its changes decide where they can.
fn successor(old: &TriageList, new: &TriageList, entry: &Entry) -> Option<usize> {
    let group = &entry.whole.group;
    if entry.details().is_some() && new.has_results_of(old) {
        return holder(new, &group.members[0]);
    }
    new.entries.iter().position(|other| other.whole.group.pair == group.pair && other.whole.group.title == group.title)
}

/// The entry that has the first of a member's signatures.
fn holder(list: &TriageList, member: &Member) -> Option<usize> {
    let signature = member.signatures.first()?;
    let has_it = |other: &Member| other.result == member.result && other.signatures.contains(signature);
    list.entries.iter().position(|entry| entry.whole.group.members.iter().any(has_it))
}
