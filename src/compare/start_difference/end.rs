//! What one session left of a text, line by line.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use bstr::ByteSlice;

use crate::compare::Tables;
use crate::compare::align::changed_blocks;
use crate::compare::changes::is_heading_of;
use crate::compare::pairing::pair_lines;
use crate::compare::render::push_remark;
use crate::compare::tokens::{lines, offsets};
use crate::model::Pair;

/// What a session did below a heading or a table's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Writing {
    Edited,
    Added,
}

pub(super) struct End<'a> {
    lines: Vec<&'a [u8]>,
    /// For each line of the start state, the line that it became, unless it was removed.
    successors: Vec<Option<usize>>,
    is_kept: Vec<bool>,
    /// By the index of each line that heads some that the session wrote.
    headings: HashMap<usize, Writing>,
    /// By what stands before the colon of such lines, as a table's name does in the view of a database.
    labels: HashMap<&'a [u8], Writing>,
    pub has_moved_lines: bool,
    /// What is compared in place of each line, if anything.
    replacements: Vec<Option<Vec<u8>>>,
    /// What the session did that would not show otherwise.
    remarks: Vec<String>,
}

/// The lines of a changed block that are forms of each other, as indices into the whole texts.
pub(super) fn counterparts(texts: &Pair<Vec<&[u8]>>, block: &Pair<Range<usize>>) -> Vec<Pair<usize>> {
    let in_block = match [block.old.len(), block.new.len()] {
        [1, 1] => vec![Pair { old: 0, new: 0 }],
        _ => pair_lines(&texts.old[block.old.clone()], &texts.new[block.new.clone()]),
    };
    in_block.into_iter().map(|pair| Pair::from_fn(|side| block[side].start + pair[side])).collect()
}

impl<'a> End<'a> {
    pub fn of(start: &[&'a [u8]], text: &'a [u8]) -> Self {
        let texts = Pair { old: start.to_vec(), new: lines(text) };
        let mut successors = Vec::with_capacity(start.len());
        let mut is_kept = vec![true; start.len()];
        let mut writings = vec![None; texts.new.len()];
        let mut next = 0;
        for (old, new) in changed_blocks(&texts.old, &texts.new).0 {
            successors.extend((next..new.start).map(Some));
            successors.resize(old.end, None);
            is_kept[old.clone()].fill(false);
            writings[new.clone()].fill(Some(Writing::Added));
            next = new.end;
            for pair in counterparts(&texts, &Pair { old, new }) {
                successors[pair.old] = Some(pair.new);
                writings[pair.new] = Some(Writing::Edited);
            }
        }
        successors.extend((next..texts.new.len()).map(Some));

        let removed: HashSet<_> =
            start.iter().zip(&successors).filter(|(_, it)| it.is_none()).map(|(line, _)| line).collect();
        let mut added = texts.new.iter().zip(&writings).filter(|(_, writing)| **writing == Some(Writing::Added));
        let has_moved_lines = added.any(|(line, _)| removed.contains(line));
        let mut end = Self {
            replacements: vec![None; texts.new.len()],
            lines: texts.new,
            successors,
            is_kept,
            headings: HashMap::new(),
            labels: HashMap::new(),
            has_moved_lines,
            remarks: Vec::new(),
        };
        end.find_headings(text, &writings);
        end
    }

    fn find_headings(&mut self, text: &[u8], writings: &[Option<Writing>]) {
        let Some(last) = writings.iter().rposition(Option::is_some) else { return };
        let tables = Tables::of(text);
        let starts = offsets(0, &self.lines);
        let mut above: Vec<usize> = Vec::new();
        for (index, line) in
            self.lines.iter().enumerate().take(last + 1).filter(|(_, line)| !line.trim_ascii().is_empty())
        {
            while above.last().is_some_and(|heading| !is_heading_of(self.lines[*heading], line)) {
                above.pop();
            }
            if let Some(writing) = writings[index] {
                let header = tables.at(starts[index]).and_then(|table| starts.binary_search(&table.header.start).ok());
                for heading in above.iter().copied().chain(header).filter(|heading| *heading != index) {
                    let known = self.headings.entry(heading).or_insert(writing);
                    *known = writing.max(*known);
                }
                if let Some((label, _)) = line.split_once_str(":") {
                    let known = self.labels.entry(label).or_insert(writing);
                    *known = writing.max(*known);
                }
            }
            above.push(index);
        }
    }

    pub fn has_kept(&self, start_line: usize) -> bool {
        self.is_kept[start_line]
    }

    /// What a line of the start state became.
    pub fn successor(&self, start_line: usize) -> Option<&'a [u8]> {
        Some(self.lines[self.successors[start_line]?])
    }

    /// What the session did to the lines that this one heads or describes.
    pub fn writing_under(&self, start_line: usize) -> Option<Writing> {
        let line = self.successors[start_line]?;
        let quoted = self.lines[line].split_str("\"").skip(1).step_by(2);
        quoted.filter_map(|name| self.labels.get(name)).chain(self.headings.get(&line)).max().copied()
    }

    pub fn replace(&mut self, start_line: usize, text: Vec<u8>) {
        if let Some(line) = self.successors[start_line] {
            self.replacements[line] = Some(text);
        }
    }

    pub fn remark(&mut self, deed: &str, text: &[u8]) {
        self.remarks.push(format!("{deed}: {}", text.trim_ascii().as_bstr()));
    }

    pub fn text(&self) -> Vec<u8> {
        let lines = self.lines.iter().zip(&self.replacements);
        let mut text = bstr::concat(lines.map(|(line, replacement)| replacement.as_deref().unwrap_or(line)));
        for remark in &self.remarks {
            push_remark(&mut text, remark);
        }
        text
    }
}
