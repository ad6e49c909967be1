//! The data directories of two sessions, as one tree.

use bstr::{BString, ByteSlice};
use ratatui::text::{Line, Span};

use crate::compare::{DataEntry, FileChange, Part, Section};
use crate::model::Entry;
use crate::model::text::visible;
use crate::tui::theme::Theme;

/// A file, a folder, or a view of the whole directory.
#[derive(Clone, Debug)]
pub(super) struct Node {
    /// Its path, or the name under which it was compared.
    pub name: BString,
    /// `None` for what is in neither directory under this name.
    pub change: Option<FileChange>,
    /// Whether it is one of the differences. Masks, views and noise may excuse a change.
    pub counts: bool,
    is_folder: bool,
}

/// The name of the node that a section is about.
pub(super) fn name_of(section: &Section) -> Option<BString> {
    match &section.part {
        Part::Entry(path) | Part::File(path) => Some(path.clone()),
        Part::View(name) => Some(format!("‹view› {name}").into()),
        _ => None,
    }
}

/// `entries` in the order of a tree, after any of `differences` that none of them stands for.
pub(super) fn tree(mut entries: Vec<DataEntry>, differences: &[Section]) -> Vec<Node> {
    let mut counted: Vec<_> = differences.iter().filter_map(name_of).collect();
    counted.sort();
    counted.dedup();
    let is_elsewhere = |name: &&BString| entries.binary_search_by(|entry| entry.path.cmp(name)).is_err();
    let named = |name: &BString| Node { name: name.clone(), change: None, counts: true, is_folder: false };
    let mut nodes: Vec<_> = counted.iter().filter(is_elsewhere).map(named).collect();
    entries.retain(|entry| entry.path != "." || entry.change() != FileChange::Unchanged);
    entries.sort_by(|one, other| one.path.split_str("/").cmp(other.path.split_str("/")));
    nodes.extend(entries.into_iter().map(|entry| Node {
        change: Some(entry.change()),
        counts: counted.binary_search(&entry.path).is_ok(),
        is_folder: matches!(entry.new.or(entry.old), Some(Entry::Folder { .. })),
        name: entry.path,
    }));
    nodes
}

impl Node {
    pub fn is_changed(&self) -> bool {
        self.change != Some(FileChange::Unchanged)
    }

    /// Its row in the tree. `is_judged` is false beside the start state, where nothing counts or is excused.
    pub fn row(&self, is_judged: bool, theme: &Theme) -> (Line<'static>, Line<'static>) {
        let (glyph, word, style) = match self.change {
            Some(FileChange::Added) => ("+", "added", theme.success),
            Some(FileChange::Removed) => ("-", "removed", theme.failure),
            Some(FileChange::Unchanged) if !self.counts => (" ", "", theme.muted),
            _ => ("±", "changed", theme.warning),
        };
        let is_excused = is_judged && self.is_changed() && !self.counts;
        let (word, style) = if is_excused { ("excused", theme.muted) } else { (word, style) };
        let parts: Vec<_> = if self.change.is_some() { self.name.split_str("/").collect() } else { vec![&self.name] };
        let (indent, slash) = ("  ".repeat(parts.len() - 1), if self.is_folder { "/" } else { "" });
        let label = format!("{glyph} {indent}{}{slash}", visible(parts[parts.len() - 1]));
        (Span::styled(label, style).into(), Span::styled(word, theme.muted).into())
    }
}
