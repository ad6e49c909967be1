//! The data directories of two sessions, as one list with the changed files first.

use std::collections::{BTreeMap, HashSet};

use bstr::{BString, ByteSlice};
use ratatui::text::{Line, Span};

use super::look::{group_glyph, verdict_glyph};
use crate::compare::{DataEntry, FileChange, Part, Section};
use crate::model::text::{counted, shortened_in_middle, visible};
use crate::model::{Entry, FileName};
use crate::report::owners::{Owner, Owners};
use crate::tui::theme::Theme;

/// A file, a folder, or a view of the whole directory.
#[derive(Clone, Debug)]
pub(super) struct Node {
    /// Its path, or the name under which it was compared.
    pub name: BString,
    /// `None` for what neither session has under this name, and so is the change.
    pub file: Option<FileName>,
    pub change: Option<FileChange>,
    /// Whether it is one of the differences. Masks, views and noise may excuse a change.
    pub counts: bool,
    /// Of its differences, if that is known.
    pub owner: Option<Owner>,
    is_folder: bool,
}

/// The name of the node that a section is about.
pub(super) fn name_of(section: &Section) -> Option<BString> {
    match &section.part {
        Part::Entry(file) | Part::File(file) => Some(file.label()),
        Part::View(name) => Some(format!("‹view› {name}").into()),
        _ => None,
    }
}

/// The nodes that differ, then those whose change is excused, then the rest. `owners` are those of `differences`.
pub(super) fn tree(mut entries: Vec<DataEntry>, differences: &[Section], owners: &[Owners]) -> Vec<Node> {
    let mut differing: BTreeMap<BString, Option<Owner>> = BTreeMap::new();
    for (index, section) in differences.iter().enumerate() {
        let Some(name) = name_of(section) else { continue };
        let known = differing.entry(name).or_default();
        *known = known.iter().copied().chain(owners.get(index).and_then(Owners::of_section)).min();
    }
    let labels: HashSet<_> = entries.iter().map(|entry| entry.file.label()).collect();
    let mut nodes = Vec::new();
    for (name, owner) in differing.iter().filter(|(name, _)| !labels.contains(*name)) {
        nodes.push(Node {
            name: name.clone(),
            file: None,
            change: None,
            counts: true,
            owner: *owner,
            is_folder: false,
        });
    }
    entries.retain(|entry| entry.file.path != "." || entry.change() != FileChange::Unchanged);
    entries.sort_by(|one, other| {
        let by_path = || one.file.path.split_str("/").cmp(other.file.path.split_str("/"));
        one.file.area.cmp(&other.file.area).then_with(by_path)
    });
    for entry in entries {
        let name = entry.file.label();
        nodes.push(Node {
            change: Some(entry.change()),
            counts: differing.contains_key(&name),
            owner: differing.get(&name).copied().flatten(),
            is_folder: matches!(entry.new.or(entry.old), Some(Entry::Folder { .. })),
            name,
            file: Some(entry.file),
        });
    }
    nodes.sort_by_key(|node| [!node.counts, node.owner.is_some_and(|owner| owner.is_other), !node.is_changed()]);
    nodes
}

/// The row of the fold that stands for the unchanged nodes. There is none once the cursor is on one of them.
pub(super) fn fold_row(nodes: &[Node], cursor: usize) -> Option<usize> {
    let changed = nodes.partition_point(Node::is_changed);
    (cursor < changed && changed + 1 < nodes.len()).then_some(changed)
}

pub(super) fn fold_line(hidden: usize, theme: &Theme) -> Line<'static> {
    Line::styled(format!("⋯ {}", counted(hidden, "unchanged file")), theme.fold)
}

/// What all the rows of a tree have in common.
#[derive(Clone, Copy)]
pub(super) struct TreeLook<'a> {
    /// False beside the start state, where nothing counts or is excused.
    pub is_judged: bool,
    pub is_of_group: bool,
    pub columns: usize,
    pub theme: &'a Theme,
}

impl Node {
    pub fn is_changed(&self) -> bool {
        self.counts || self.change != Some(FileChange::Unchanged)
    }

    /// What is at the left of its row, and at the right.
    pub fn row(&self, look: TreeLook) -> (Line<'static>, Line<'static>) {
        let theme = look.theme;
        let (glyph, word, style) = match self.change {
            Some(FileChange::Added) => ("+", "added", theme.success),
            Some(FileChange::Removed) => ("-", "removed", theme.failure),
            _ if !self.is_changed() => (" ", "", theme.muted),
            _ => ("±", "changed", theme.warning),
        };
        let is_excused = look.is_judged && self.is_changed() && !self.counts;
        let is_open = !is_excused && self.owner.is_none_or(Owner::is_open);
        let mut right = Line::from(Span::styled(if is_excused { "excused" } else { word }, theme.muted));
        if let Some(owner) = self.owner.filter(|owner| look.is_of_group || owner.verdict.is_some()) {
            // The glyph at the left says what the word would.
            right = Line::default();
            if look.is_of_group {
                right.push_span(group_glyph(owner, theme));
            }
            right.push_span(owner.verdict.map_or(" ".into(), |verdict| verdict_glyph(verdict, theme)));
        }
        let name = format!("{}{}", visible(&self.name), if self.is_folder { "/" } else { "" });
        let beside = if right.width() == 0 { 0 } else { right.width() + 2 };
        let name = shortened_in_middle(&name, look.columns.saturating_sub(beside + 2).max(8));
        (Span::styled(format!("{glyph} {name}"), if is_open { style } else { theme.muted }).into(), right)
    }
}
