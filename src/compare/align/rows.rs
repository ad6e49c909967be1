//! The lines of two texts in rows.

use std::ops::Range;

use super::changed_blocks;
use crate::compare::pairing::pair_lines;
use crate::compare::tokens::{lines, offsets};
use crate::model::{Pair, Side};

/// The changed lines of two texts that are weighed for likeness, at most. Any others are paired by position.
const MOST_WEIGHED_LINES: usize = 20_000;
const MOST_WEIGHED_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// Its bytes in the text, with its line end if it has one.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Equal,
    /// The old line became the new one.
    Edited,
    /// A line went or came. Any line beside it only fills the room.
    Unrelated,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub lines: Pair<Option<Line>>,
    pub kind: RowKind,
}

impl Row {
    pub fn is_changed(&self) -> bool {
        self.kind != RowKind::Equal
    }

    pub fn line_count(&self) -> usize {
        if self.is_changed() { self.lines.iter().flatten().count() } else { 1 }
    }
}

/// Rows of one kind. The lines of each side stand in the first of them.
struct Run {
    rows: Range<usize>,
    lines: Pair<Range<usize>>,
    kind: RowKind,
}

/// Every line of two texts, in order, with changed lines beside each other.
///
/// Rows are made as they are asked for, since those of a long text would take far more memory than it does.
pub struct Aligned {
    /// For each text, the offset of each line and then of its end.
    offsets: Pair<Vec<usize>>,
    runs: Vec<Run>,
    /// Time ran out, so some lines that are marked as changed may be equal.
    pub coarse: bool,
}

/// Changed lines stand beside each other by position. That is enough for finding them.
pub fn align(old: &[u8], new: &[u8]) -> Aligned {
    aligned(Pair { old, new }, |_| None)
}

/// Each changed line stands beside the one that is most like it, for people to read.
pub fn align_by_likeness(old: &[u8], new: &[u8]) -> Aligned {
    let mut weighed_lines = 0;
    let mut weighed_bytes = 0;
    aligned(Pair { old, new }, |block| {
        let count = block.old.len() + block.new.len();
        let size: usize = block.old.iter().chain(block.new).map(|line| line.len()).sum();
        let is_obvious = block.iter().all(|lines| lines.len() == 1) || block.iter().any(|lines| lines.is_empty());
        if is_obvious || weighed_lines + count > MOST_WEIGHED_LINES || weighed_bytes + size > MOST_WEIGHED_BYTES {
            return None;
        }
        weighed_lines += count;
        weighed_bytes += size;
        Some(pair_lines(block.old, block.new))
    })
}

/// `find_pairs` gives the alike lines of a changed block, or `None` to go by position.
fn aligned(texts: Pair<&[u8]>, mut find_pairs: impl FnMut(Pair<&[&[u8]]>) -> Option<Vec<Pair<usize>>>) -> Aligned {
    let lines = texts.map(lines);
    let (blocks, coarse) = changed_blocks(&lines.old, &lines.new);
    let mut aligned = Aligned { offsets: lines.as_ref().map(|lines| offsets(0, lines)), runs: Vec::new(), coarse };
    for (old, new) in blocks {
        let block = Pair { old, new };
        let start = block.as_ref().map(|lines| lines.start);
        aligned.extend_to(start, RowKind::Equal);
        if let Some(pairs) = find_pairs(Pair::from_fn(|side| &lines[side][block[side].clone()])) {
            for pair in pairs {
                let at = Pair::from_fn(|side| start[side] + pair[side]);
                aligned.add_unpaired(at);
                aligned.extend_to(at.map(|index| index + 1), RowKind::Edited);
            }
        } else {
            let shared = block.old.len().min(block.new.len());
            aligned.extend_to(start.map(|index| index + shared), RowKind::Edited);
        }
        aligned.add_unpaired(block.map(|lines| lines.end));
    }
    aligned.extend_to(lines.as_ref().map(Vec::len), RowKind::Equal);
    aligned
}

impl Aligned {
    fn line_counts(&self) -> Pair<usize> {
        self.runs.last().map_or_else(Pair::default, |last| last.lines.as_ref().map(|lines| lines.end))
    }

    /// Where as many lines came as went, each is taken to replace one, however unlike they are.
    fn add_unpaired(&mut self, end: Pair<usize>) {
        let start = self.line_counts();
        let is_even = end.old - start.old == end.new - start.new;
        self.extend_to(end, if is_even { RowKind::Edited } else { RowKind::Unrelated });
    }

    /// Adds rows for the lines before `end` that have none yet.
    fn extend_to(&mut self, end: Pair<usize>, kind: RowKind) {
        let start = self.line_counts();
        let lines = Pair::from_fn(|side| start[side]..end[side]);
        let rows = self.row_count()..self.row_count() + lines.old.len().max(lines.new.len());
        match self.runs.last_mut() {
            _ if rows.is_empty() => {}
            Some(last) if last.kind == kind && kind != RowKind::Unrelated => {
                last.rows.end = rows.end;
                last.lines = Pair::from_fn(|side| last.lines[side].start..end[side]);
            }
            _ => self.runs.push(Run { rows, lines, kind }),
        }
    }

    pub fn row_count(&self) -> usize {
        self.runs.last().map_or(0, |last| last.rows.end)
    }

    /// The rows of each change.
    pub fn changes(&self) -> impl Iterator<Item = Range<usize>> {
        let stretches = self.runs.chunk_by(|one, next| one.kind != RowKind::Equal && next.kind != RowKind::Equal);
        let changed = stretches.filter(|runs| runs[0].kind != RowKind::Equal);
        changed.map(|runs| runs[0].rows.start..runs[runs.len() - 1].rows.end)
    }

    /// For each change and each text, the offset of each changed line and then of their end.
    pub(in crate::compare) fn changed_offsets(&self) -> impl Iterator<Item = [&[usize]; 2]> {
        self.changes().map(|rows| {
            let lines = self.lines_in(rows);
            Side::BOTH.map(|side| &self.offsets[side][lines[side].start..=lines[side].end])
        })
    }

    fn run_at(&self, row: usize) -> Option<&Run> {
        self.runs.get(self.runs.partition_point(|run| run.rows.end <= row))
    }

    /// The indices of the lines that stand in `rows`.
    pub fn lines_in(&self, rows: Range<usize>) -> Pair<Range<usize>> {
        let lines_above = |row: usize, side: Side| match self.run_at(row) {
            Some(run) => run.lines[side].end.min(run.lines[side].start + row - run.rows.start),
            None => self.line_counts()[side],
        };
        Pair::from_fn(|side| lines_above(rows.start, side)..lines_above(rows.end, side))
    }

    /// The row of the line with this index.
    pub fn row_of_line(&self, side: Side, index: usize) -> usize {
        let run = self.runs.get(self.runs.partition_point(|run| run.lines[side].end <= index));
        run.map_or(self.row_count(), |run| run.rows.start + index - run.lines[side].start)
    }

    /// The row of the line that holds the byte at `offset`.
    pub fn row_of_byte(&self, side: Side, offset: usize) -> usize {
        self.row_of_line(side, self.offsets[side].partition_point(|start| *start <= offset) - 1)
    }

    /// Past the last row it has no lines.
    pub fn row(&self, row: usize) -> Row {
        let Some(run) = self.run_at(row) else { return Row { lines: Pair::default(), kind: RowKind::Equal } };
        let line = |side: Side| {
            let index = run.lines[side].start + row - run.rows.start;
            let offsets = &self.offsets[side];
            (index < run.lines[side].end).then(|| Line { number: index + 1, bytes: offsets[index]..offsets[index + 1] })
        };
        Row { lines: Pair::from_fn(line), kind: run.kind }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line numbers of each changed row, with 0 for none.
    fn changed_rows(aligned: &Aligned) -> Vec<[usize; 2]> {
        let numbers = |row: Row| Side::BOTH.map(|side| row.lines[side].as_ref().map_or(0, |line| line.number));
        aligned.changes().flatten().map(|row| numbers(aligned.row(row))).collect()
    }

    #[test]
    fn a_new_line_does_not_part_the_edited_ones_from_their_like() {
        let old = b"top\nwheat costs 5\nrye costs 7\nend\n";
        let new = b"top\nWarning: prices are up\nwheat costs 6\nrye costs 8\nend\n";
        let aligned = align_by_likeness(old, new);
        assert_eq!(changed_rows(&aligned), [[0, 2], [2, 3], [3, 4]]);
        assert_eq!(aligned.changes().count(), 1);
        assert_eq!(aligned.row_of_line(Side::Old, 1), 2);
        assert_eq!(aligned.lines_in(1..3), Pair { old: 1..2, new: 1..3 });
        assert_eq!(changed_rows(&align(old, new)), [[2, 2], [3, 3], [0, 4]]);
    }

    #[test]
    fn a_huge_change_takes_no_room_for_each_row() {
        let old = "old\n".repeat(MOST_WEIGHED_LINES);
        let aligned = align_by_likeness(old.as_bytes(), b"one\ntwo\n");
        assert_eq!(aligned.row_count(), MOST_WEIGHED_LINES);
        assert_eq!(aligned.runs.len(), 2);
    }
}
