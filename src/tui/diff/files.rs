//! The data directories of two sessions, as one tree.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use ratatui::text::{Line, Span};

use crate::compare::{DataEntry, FileChange, Part, Section};
use crate::model::text::visible;
use crate::model::{Entry, FileName};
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

/// `entries` in the order of a tree, after any of `differences` that none of them stands for.
pub(super) fn tree(mut entries: Vec<DataEntry>, differences: &[Section]) -> Vec<Node> {
    let mut counted: Vec<_> = differences.iter().filter_map(name_of).collect();
    counted.sort();
    counted.dedup();
    let labels: HashSet<_> = entries.iter().map(|entry| entry.file.label()).collect();
    let named = |name: &BString| Node { name: name.clone(), file: None, change: None, counts: true, is_folder: false };
    let mut nodes: Vec<_> = counted.iter().filter(|name| !labels.contains(*name)).map(named).collect();
    entries.retain(|entry| entry.file.path != "." || entry.change() != FileChange::Unchanged);
    entries.sort_by(|one, other| {
        let by_path = || one.file.path.split_str("/").cmp(other.file.path.split_str("/"));
        one.file.area.cmp(&other.file.area).then_with(by_path)
    });
    nodes.extend(entries.into_iter().map(|entry| Node {
        change: Some(entry.change()),
        counts: counted.binary_search(&entry.file.label()).is_ok(),
        is_folder: matches!(entry.new.or(entry.old), Some(Entry::Folder { .. })),
        name: entry.file.label(),
        file: Some(entry.file),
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
        // What lies at the top of the home or the temporary folder is named with that folder.
        let below_top = self.file.as_ref().map(|file| &file.path).filter(|path| path.contains(&b'/'));
        let parts: Vec<_> = below_top.map_or_else(|| vec![&self.name[..]], |path| path.split_str("/").collect());
        let (indent, slash) = ("  ".repeat(parts.len() - 1), if self.is_folder { "/" } else { "" });
        let label = format!("{glyph} {indent}{}{slash}", visible(parts[parts.len() - 1]));
        (Span::styled(label, style).into(), Span::styled(word, theme.muted).into())
    }
}
