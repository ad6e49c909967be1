//! Where one sample departs from the reference, as finely as can be told: by word in text, by byte in binary.
//!
//! Noise changes values and leaves the layout alone. So wherever the layout is the same, items are paired by position:
//! a diff would take `3 5` against `5 2` for a shift.

use std::ops::Range;

use bstr::ByteSlice;

use super::align::{changed_blocks, slices};
use super::tokens::{
    is_word, line_count, lines, offsets, shared_ends, shared_start, tokens_and_codes, without_numbers,
};

/// The bytes `at` in the reference stand as the bytes `with` in the sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Edit {
    pub at: Range<usize>,
    pub with: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    Binary,
}

/// In order, and never overlapping. Applying them to `reference` gives `sample`.
pub(super) fn edits(form: Form, reference: &[u8], sample: &[u8]) -> Vec<Edit> {
    let mut finder = Finder { reference, sample, edits: Vec::new() };
    match form {
        _ if reference == sample => {}
        Form::Text => finder.by_line(),
        Form::Binary => finder.by_byte(),
    }
    finder.edits
}

/// The union of `ranges`, as sorted ranges that do not touch.
pub(super) fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

/// `edits` cut at the edges of the sorted `places`, where they replace byte for byte.
pub(super) fn cut_at_edges(edits: Vec<Edit>, places: &[Range<usize>]) -> Vec<Edit> {
    let edges: Vec<_> = places.iter().flat_map(|place| [place.start, place.end]).collect();
    let mut cut = Vec::new();
    for mut edit in edits {
        let within = edges[edges.partition_point(|edge| *edge <= edit.at.start)..].iter();
        let end = if edit.at == edit.with { edit.at.end } else { 0 };
        for &edge in within.take_while(|edge| **edge < end) {
            cut.push(Edit { at: edit.at.start..edge, with: edit.at.start..edge });
            (edit.at.start, edit.with.start) = (edge, edge);
        }
        cut.push(edit);
    }
    cut
}

struct Finder<'a> {
    reference: &'a [u8],
    sample: &'a [u8],
    edits: Vec<Edit>,
}

/// Runs of spaces, line ends, and what stands between them.
fn fields(line: &[u8]) -> Vec<&[u8]> {
    line.chunk_by(|before, after| before.is_ascii_whitespace() == after.is_ascii_whitespace() && *after != b'\n')
        .collect()
}

impl Finder<'_> {
    fn by_line(&mut self) {
        let (reference, sample) = (self.reference, self.sample);
        if line_count(reference) == line_count(sample) {
            return self.line_for_line(0..reference.len(), 0..sample.len());
        }
        let (old, new) = (lines(reference), lines(sample));
        let shapes = |lines: &[&[u8]]| lines.iter().map(|line| without_numbers(line)).collect::<Vec<_>>();
        let blocks = changed_blocks(&shapes(&old), &shapes(&new)).0;
        let (old_at, new_at) = (offsets(0, &old), offsets(0, &new));
        let (mut at, mut with) = (0, 0);
        let uneven = blocks.into_iter().filter(|(removed, added)| removed.len() != added.len());
        for (removed, added) in uneven.chain([(old.len()..old.len(), new.len()..new.len())]) {
            self.line_for_line(old_at[at]..old_at[removed.start], new_at[with]..new_at[added.start]);
            self.push(old_at[removed.start]..old_at[removed.end], new_at[added.start]..new_at[added.end]);
            (at, with) = (removed.end, added.end);
        }
    }

    /// For two stretches with as many lines each.
    fn line_for_line(&mut self, mut at: Range<usize>, mut with: Range<usize>) {
        loop {
            let (old, new) = (&self.reference[at.clone()], &self.sample[with.clone()]);
            let equal = old[..shared_start(old, new)].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
            let [Some(old), Some(new)] = [old, new].map(|text| text[equal..].lines_with_terminator().next()) else {
                return;
            };
            let starts = (at.start + equal, with.start + equal);
            (at.start, with.start) = (starts.0 + old.len(), starts.1 + new.len());
            self.by_field(starts.0..at.start, starts.1..with.start);
        }
    }

    fn by_field(&mut self, at: Range<usize>, with: Range<usize>) {
        let (old, new) = (fields(&self.reference[at.clone()]), fields(&self.sample[with.clone()]));
        let (old_at, new_at) = (offsets(at.start, &old), offsets(with.start, &new));
        if old.len() != new.len() {
            let (start, end) = shared_ends(&old, &new);
            return self.by_token(old_at[start]..old_at[old.len() - end], new_at[start]..new_at[new.len() - end]);
        }
        for field in (0..old.len()).filter(|field| old[*field] != new[*field]) {
            self.by_token(old_at[field]..old_at[field + 1], new_at[field]..new_at[field + 1]);
        }
    }

    fn by_token(&mut self, at: Range<usize>, with: Range<usize>) {
        let cut = |text| slices(text, &tokens_and_codes(text).collect::<Vec<_>>());
        let (old, new) = (cut(&self.reference[at.clone()]), cut(&self.sample[with.clone()]));
        let (old_at, new_at) = (offsets(at.start, &old), offsets(with.start, &new));
        let is_code = |token: &[u8]| token.starts_with(b"\x1b[");
        let has_same_marks = |(old, new): (&&[u8], &&[u8])| {
            old == new || (is_word(old) && is_word(new)) || (is_code(old) && is_code(new))
        };
        if old.len() != new.len() || !old.iter().zip(&new).all(has_same_marks) {
            let (start, end) = shared_ends(&old, &new);
            return self.push(old_at[start]..old_at[old.len() - end], new_at[start]..new_at[new.len() - end]);
        }
        for token in (0..old.len()).filter(|token| old[*token] != new[*token]) {
            self.push(old_at[token]..old_at[token + 1], new_at[token]..new_at[token + 1]);
        }
    }

    fn by_byte(&mut self) {
        /// Past this, a diff of bytes is too slow, and finds mostly chance.
        const LONGEST_DIFF: usize = 4096;
        let (old, new) = (self.reference, self.sample);
        if old.len() == new.len() {
            return (0..old.len()).filter(|at| old[*at] != new[*at]).for_each(|at| self.push(at..at + 1, at..at + 1));
        }
        let (start, end) = shared_ends(old, new);
        let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
        let is_short = old.len().max(new.len()) <= LONGEST_DIFF;
        for (at, with) in if is_short { changed_blocks(old, new).0 } else { vec![(0..old.len(), 0..new.len())] } {
            self.push(start + at.start..start + at.end, start + with.start..start + with.end);
        }
    }

    fn push(&mut self, at: Range<usize>, with: Range<usize>) {
        match self.edits.last_mut() {
            _ if at.is_empty() && with.is_empty() => {}
            Some(last) if last.at.end == at.start => (last.at.end, last.with.end) = (at.end, with.end),
            _ => self.edits.push(Edit { at, with }),
        }
    }
}
