//! The changes in one section: lines that moved, frames that came or went, edited lines, and lines of one side only.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::pattern::{Input, Likeness, is_one_value, words};
use super::{Extent, Piece, frame};
use crate::compare::align::slices;
use crate::compare::binary::is_hex;
use crate::compare::pairing::pair_lines;
use crate::compare::summary::first_change;
use crate::compare::table::is_rule;
use crate::compare::{Channel, Part, Section, align, emphasis};
use crate::model::{Pair, Severity, Side};

/// Changed lines that stand together, on the old side and on the new.
pub(super) struct Block {
    pub lines: [Vec<Range<usize>>; 2],
    /// Where it starts in each text.
    start: [usize; 2],
}

impl Block {
    pub fn bytes(&self, side: usize) -> Range<usize> {
        self.start[side]..self.lines[side].last().map_or(self.start[side], |line| line.end)
    }
}

fn blocks(section: &Section) -> Vec<Block> {
    let block = |sides: [&[usize]; 2]| Block {
        start: sides.map(|offsets| offsets[0]),
        lines: sides.map(|offsets| offsets.windows(2).map(|line| line[0]..line[1]).collect()),
    };
    align(&section.old, &section.new).changed_offsets().map(block).collect()
}

/// All the changes in `section`.
pub(super) fn pieces(section: &Section, input: &Input) -> Vec<Piece> {
    let whole = |likeness| vec![Piece::of_section(section, likeness)];
    match &section.part {
        Part::Entry(_) => {
            let title = first_change(&section.old, &section.new);
            return whole(Likeness::new(Severity::Data, title, &(&section.old, &section.new, file_kind(section))));
        }
        Part::File(_) if section.old.is_empty() || section.new.is_empty() => {
            let title = if section.old.is_empty() { "written" } else { "no longer written" };
            return whole(Likeness::new(Severity::Data, title, &(title, file_kind(section))));
        }
        Part::File(_) if is_hex(&section.old) => {
            return whole(Likeness::new(Severity::Data, "bytes changed", &("bytes", file_kind(section))));
        }
        Part::Output(_, channel @ (Channel::Stdout | Channel::Stderr))
            if is_hex(&section.old) || is_hex(&section.new) =>
        {
            return whole(Likeness::new(Severity::Text, "bytes changed", &("bytes", channel.name())));
        }
        _ => {}
    }
    let mut blocks = blocks(section);
    let mut pieces = Vec::new();
    blocks.retain(|block| frame::pieces(section, block, input).map(|found| pieces.extend(found)).is_none());
    pieces.extend(take_moved(section, &mut blocks));
    for block in &blocks {
        for run in runs(section, block) {
            pieces.extend(run.pieces(section, input));
        }
    }
    pieces.sort_by_key(|piece| (piece.old.start, piece.new.start));
    pieces
}

/// Only the changes within lines that both sides have.
pub(super) fn edited(section: &Section, input: &Input) -> Vec<Piece> {
    let blocks = blocks(section);
    let runs = blocks.iter().flat_map(|block| runs(section, block)).filter(|run| run.is_edit);
    // A line that was cut short is no edit.
    let runs = runs.filter(|run| {
        [&section.old[run.old[0].clone()], &section.new[run.new[0].clone()]].iter().all(|it| it.ends_with(b"\n"))
    });
    runs.flat_map(|run| run.pieces(section, input)).collect()
}

/// The lines that only one side has.
pub(super) fn unmatched(section: &Section, side: Side) -> Vec<&[u8]> {
    let blocks = blocks(section);
    let text = Pair { old: &section.old, new: &section.new }[side];
    let runs = blocks.iter().flat_map(|block| runs(section, block)).filter(|run| !run.is_edit);
    runs.flat_map(|run| Pair { old: run.old, new: run.new }[side]).map(|line| &text[line.clone()]).collect()
}

/// A data file's path without its numbers.
fn file_kind(section: &Section) -> Vec<u8> {
    match &section.part {
        Part::Entry(file) | Part::File(file) => crate::compare::tokens::without_numbers(&file.label()),
        _ => Vec::new(),
    }
}

/// Takes the lines that were removed in one place and added in another out of `blocks`.
fn take_moved(section: &Section, blocks: &mut [Block]) -> Vec<Piece> {
    let mut removed: HashMap<&[u8], Vec<Range<usize>>> = HashMap::new();
    for line in blocks.iter().flat_map(|block| &block.lines[0]).rev() {
        removed.entry(&section.old[line.clone()]).or_default().push(line.clone());
    }
    let mut moved = Vec::new();
    for block in blocks.iter_mut() {
        block.lines[1].retain(|new| {
            let text = &section.new[new.clone()];
            let old = removed.get_mut(text).filter(|_| words(text).next().is_some()).and_then(Vec::pop);
            old.map(|old| moved.push((old, new.clone()))).is_none()
        });
    }
    let mut gone: Vec<_> = moved.iter().map(|(old, _)| old.start).collect();
    gone.sort_unstable();
    for block in blocks {
        block.lines[0].retain(|line| gone.binary_search(&line.start).is_err());
    }
    // With the line before it, the fingerprint tells where a line went.
    let with_previous = |text: &[u8], line: Range<usize>| {
        text[..line.start.saturating_sub(1)].rfind_byte(b'\n').map_or(0, |newline| newline + 1)..line.end
    };
    let piece = |(old, new): (Range<usize>, Range<usize>)| {
        let likeness = Likeness::new(Severity::Order, "lines in another order", &("order", file_kind(section)));
        Piece::new(with_previous(&section.old, old), with_previous(&section.new, new), Extent::Whole, likeness)
    };
    moved.into_iter().map(piece).collect()
}

/// One line and its edited form, or else lines that have no like on the other side.
struct Run<'a> {
    old: &'a [Range<usize>],
    new: &'a [Range<usize>],
    is_edit: bool,
    /// Where it starts in each text.
    start: [usize; 2],
}

fn runs<'a>(section: &Section, block: &'a Block) -> Vec<Run<'a>> {
    let [old, new] = &block.lines;
    let start = |side: usize, at: usize| block.lines[side].get(at).map_or(block.bytes(side).end, |line| line.start);
    let run = |at: Range<usize>, with: Range<usize>, is_edit| Run {
        start: [start(0, at.start), start(1, with.start)],
        old: &old[at],
        new: &new[with],
        is_edit,
    };
    let mut runs = Vec::new();
    let mut done = Pair { old: 0, new: 0 };
    for pair in pair_lines(&slices(&section.old, old), &slices(&section.new, new)) {
        runs.push(run(done.old..pair.old, done.new..pair.new, false));
        done = pair.map(|index| index + 1);
        runs.push(run(pair.old..done.old, pair.new..done.new, true));
    }
    runs.push(run(done.old..old.len(), done.new..new.len(), false));
    runs
}

impl Run<'_> {
    fn pieces(&self, section: &Section, input: &Input) -> Vec<Piece> {
        let is_alone = self.old.len() <= 1 && self.new.len() <= 1;
        let extent = if self.is_edit { Extent::Edit } else { Extent::Replacement { is_alone } };
        let end = |lines: &[Range<usize>], side: usize| lines.last().map_or(self.start[side], |line| line.end);
        let (old_end, new_end) = (end(self.old, 0), end(self.new, 1));
        let alone = |old: Range<usize>, new: Range<usize>| {
            let likeness = input.line(&section.old[old.clone()], &section.new[new.clone()]);
            Piece::new(old, new, extent, likeness)
        };
        let paired = self.old.iter().zip(self.new).flat_map(|(old, new)| edits(section, [old, new], input, extent));
        let removed = self.old.iter().skip(self.new.len()).map(|old| alone(old.clone(), new_end..new_end));
        let added = self.new.iter().skip(self.old.len()).map(|new| alone(old_end..old_end, new.clone()));
        paired.chain(removed).chain(added).collect()
    }
}

/// The changes between two lines.
fn edits(section: &Section, lines: [&Range<usize>; 2], input: &Input, extent: Extent) -> Vec<Piece> {
    let (old, new) = (&section.old[lines[0].clone()], &section.new[lines[1].clone()]);
    let is_value =
        |(at, with): &(Range<usize>, Range<usize>)| is_one_value(&old[at.clone()]) && is_one_value(&new[with.clone()]);
    let mut edits: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for edit in emphasis(old, new) {
        match edits.last_mut() {
            // Changed words with only spaces between them are one phrase.
            Some(last)
                if old[last.0.end..edit.0.start].trim_ascii().is_empty() && !is_value(last) && !is_value(&edit) =>
            {
                (last.0.end, last.1.end) = (edit.0.end, edit.1.end);
            }
            _ => edits.push(edit),
        }
    }
    let is_ruling = is_rule(old) && is_rule(new);
    let likeness = |(at, with): &(Range<usize>, Range<usize>)| {
        if is_ruling { Likeness::spacing() } else { input.edit(old, at.clone(), &new[with.clone()]) }
    };
    let likenesses: Vec<_> = edits.iter().map(likeness).collect();
    // Padding gives way to what changed beside it.
    let cause = likenesses.iter().find(|likeness| likeness.severity != Severity::Spacing).cloned();
    let shifted = |range: Range<usize>, side: usize| lines[side].start + range.start..lines[side].start + range.end;
    let piece = |((at, with), likeness): (_, Likeness)| Piece {
        old: shifted(at, 0),
        new: shifted(with, 1),
        lines: Pair::from(lines).map(Range::clone),
        likeness: cause.as_ref().filter(|_| likeness.severity == Severity::Spacing).cloned().unwrap_or(likeness),
        extent,
    };
    edits.into_iter().zip(likenesses).map(piece).collect()
}
