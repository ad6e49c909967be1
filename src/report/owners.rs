//! Whose the changes in a diff are: those of the group that is shown, or another's; and which have a verdict.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::line::{Emphasis, ShownLine};
use crate::compare::{Change, Comparison, Row, RowKind, Samples, Section};
use crate::model::{Pair, Severity, Side, Verdict};

/// Where one line holds several changes, the least of their owners stands for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    /// Whether the change is of another group than the one that is shown.
    pub is_other: bool,
    pub verdict: Option<Verdict>,
}

impl Owner {
    /// Whether it is of the group that is shown, and has no verdict.
    pub fn is_open(self) -> bool {
        !self.is_other && self.verdict.is_none()
    }
}

/// The bytes of one section that each owner's changes cover. Those of one owner are in order, and apart.
#[derive(Clone, Debug, Default)]
pub struct Owners(BTreeMap<Owner, Pair<Vec<Range<usize>>>>);

impl Owners {
    /// One for each of the comparison's differences. `owner_of` is given the index of a signature.
    pub fn of_differences(samples: &Samples, comparison: &Comparison, owner_of: impl Fn(usize) -> Owner) -> Vec<Self> {
        let mut all = vec![Self::default(); comparison.differences.len()];
        for change in comparison.changes(samples) {
            let covered = covered_by(&change, &comparison.differences[change.section]);
            let ranges = all[change.section].0.entry(owner_of(change.signature)).or_default();
            for side in Side::BOTH {
                ranges[side].extend(covered[side].clone());
            }
        }
        for ranges in all.iter_mut().flat_map(|owners| owners.0.values_mut()) {
            merge_overlapping(&mut ranges.old);
            merge_overlapping(&mut ranges.new);
        }
        all
    }

    pub fn all(&self) -> impl Iterator<Item = Owner> {
        self.0.keys().copied()
    }

    /// `None` if it is not known whose the section's changes are.
    pub fn of_section(&self) -> Option<Owner> {
        self.all().next()
    }

    /// Each owner of any of `bytes`, with the size of its change there.
    fn overlapping(&self, side: Side, bytes: &Range<usize>) -> impl Iterator<Item = (Owner, usize)> {
        self.0.iter().filter_map(move |(owner, ranges)| {
            let ranges = &ranges[side];
            let range = ranges.get(ranges.partition_point(|range| range.end <= bytes.start))?;
            (range.start < bytes.end).then_some((*owner, range.len()))
        })
    }

    fn of_side(&self, row: &Row, side: Side) -> Option<Owner> {
        self.overlapping(side, &row.lines[side].as_ref()?.bytes).map(|(owner, _)| owner).next()
    }

    /// A changed row that no change accounts for is put down to the section's owner, so that it is not passed over.
    pub fn of_row(&self, row: &Row) -> Option<Owner> {
        if !row.is_changed() {
            return None;
        }
        Side::BOTH.into_iter().filter_map(|side| self.of_side(row, side)).min().or(self.of_section())
    }

    pub fn of_line(&self, row: &Row, side: Side) -> Option<Owner> {
        let own = if row.kind == RowKind::Unrelated { self.of_side(row, side) } else { None };
        own.or_else(|| self.of_row(row))
    }

    /// A frame covers all the cells within it, so the smallest change at `bytes` counts.
    pub fn are_words_of_other(&self, side: Side, bytes: &Range<usize>) -> bool {
        self.overlapping(side, bytes).min_by_key(|(_, size)| *size).is_some_and(|(owner, _)| owner.is_other)
    }

    /// Tells the words that other groups changed in a row from the shown group's own.
    pub fn attribute(&self, lines: &mut Pair<Option<ShownLine>>) {
        for side in Side::BOTH {
            let pieces = lines[side].iter_mut().flat_map(|line| &mut line.pieces);
            for piece in pieces.filter(|piece| piece.emphasis == Emphasis::Changed) {
                if self.are_words_of_other(side, &piece.source) {
                    piece.emphasis = Emphasis::ChangedByOther;
                }
            }
        }
    }
}

fn covered_by(change: &Change, section: &Section) -> Pair<Option<Range<usize>>> {
    let texts = section.texts();
    let ranges = Pair { old: &change.old, new: &change.new };
    Pair::from_fn(|side| {
        let range = ranges[side].clone();
        if range.is_empty() {
            // Words that came or went have a place in both lines. A whole line has none on the other side.
            let counterpart = &texts[side.other()][ranges[side.other()].clone()];
            return (!counterpart.ends_with(b"\n")).then_some(range.start..range.start + 1);
        }
        if change.severity != Severity::Order {
            return Some(range);
        }
        // The line before a moved one only says where that went.
        let last_line = texts[side][range.start..range.end - 1].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        Some(range.start + last_line..range.end)
    })
}

fn merge_overlapping(ranges: &mut Vec<Range<usize>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
}
