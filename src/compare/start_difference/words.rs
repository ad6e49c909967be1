//! Taking the start states' differences out of one line, or of a binary file.

use std::ops::Range;

use bstr::ByteSlice;

use crate::compare::align::slices;
use crate::compare::edits::{Edit, Form, edits};
use crate::compare::tokens::{offsets, shared_ends, tokens};
use crate::model::Pair;

/// Where the rows of one version have the columns that those of the other lack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Columns {
    DifferAtEnd,
    Unknown,
}

pub(super) fn conformed_bytes(start: Pair<&[u8]>, ends: &Pair<Vec<&[u8]>>) -> Vec<Vec<u8>> {
    conformed(Form::Binary, start, &edits(Form::Binary, start.old, start.new), ends)
}

/// The new `ends` of a line, as they are compared. `None` if the line must be compared as it is.
pub(super) fn conformed_line(start: Pair<&[u8]>, ends: &Pair<Vec<&[u8]>>, columns: Columns) -> Option<Vec<Vec<u8>>> {
    let differences = differing_words(start, Matching::FromStart);
    let from_start = conformed(Form::Text, start, &differences, ends);
    if columns == Columns::DifferAtEnd {
        return Some(from_start);
    }
    // In a run of equal values, nothing tells which one the other version lacks.
    let from_end = conformed(Form::Text, start, &differing_words(start, Matching::FromEnd), ends);
    let agree = |texts: &[Vec<u8>]| texts.iter().map(|text| ends.old.contains(&text.as_slice())).collect::<Vec<_>>();
    (agree(&from_start) == agree(&from_end)).then_some(from_start)
}

/// The words that only one side of `start` has, and that `end`, which began as that side, has lost.
pub(super) fn lost_words<'a>(start: Pair<&'a [u8]>, end: &[u8]) -> Vec<&'a [u8]> {
    let own = own_edits(Form::Text, start.old, end);
    let is_lost = |words: &Range<usize>| own.iter().any(|edit| edit.at.start < words.end && words.start < edit.at.end);
    let only_here = differing_words(start, Matching::FromStart).into_iter().filter(|it| it.with.is_empty());
    only_here.filter(|it| is_lost(&it.at)).map(|it| &start.old[it.at]).collect()
}

/// Which end of two lines is matched first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Matching {
    FromStart,
    FromEnd,
}

/// Words that only the old line has count one by one, so that touching one does not bring back the rest.
fn differing_words(lines: Pair<&[u8]>, matching: Matching) -> Vec<Edit> {
    let words = lines.map(|line| slices(line, &tokens(line).collect::<Vec<_>>()));
    let starts = words.as_ref().map(|words| offsets(0, words));
    let mut blocks = Vec::new();
    let whole = words.as_ref().map(|words| 0..words.len());
    if matching == Matching::FromStart {
        unlike_stretches(&words, whole, &mut blocks);
    } else {
        unlike_stretches(
            &words.as_ref().map(|words| words.iter().rev().copied().collect()),
            whole.clone(),
            &mut blocks,
        );
        let mirrored = |block: Pair<Range<usize>>| {
            Pair::from_fn(|side| whole[side].end - block[side].end..whole[side].end - block[side].start)
        };
        blocks = blocks.into_iter().rev().map(mirrored).collect();
    }
    let mut differences = Vec::new();
    for block in blocks {
        let with = starts.new[block.new.start]..starts.new[block.new.end];
        if with.is_empty() {
            differences
                .extend(block.old.map(|word| Edit { at: starts.old[word]..starts.old[word + 1], with: with.clone() }));
        } else {
            differences.push(Edit { at: starts.old[block.old.start]..starts.old[block.old.end], with });
        }
    }
    differences
}

/// Adds the parts of `within` that are left when the longest runs of equal words are matched first. A shortest diff
/// would scatter the zeros of one row over those of the other.
fn unlike_stretches(words: &Pair<Vec<&[u8]>>, within: Pair<Range<usize>>, found: &mut Vec<Pair<Range<usize>>>) {
    const MOST_COMPARISONS: usize = 4_000_000;
    let (start, end) = shared_ends(&words.old[within.old.clone()], &words.new[within.new.clone()]);
    let within = within.map(|range| range.start + start..range.end - end);
    let is_affordable = within.old.len() * within.new.len() <= MOST_COMPARISONS;
    let stretches = Pair::from_fn(|side| &words[side][within[side].clone()]);
    let Some(run) = is_affordable.then(|| longest_run(stretches)).flatten() else {
        found.extend([within].into_iter().filter(|within| within.iter().any(|range| !range.is_empty())));
        return;
    };
    unlike_stretches(words, Pair::from_fn(|side| within[side].start..within[side].start + run[side].start), found);
    unlike_stretches(words, Pair::from_fn(|side| within[side].start + run[side].end..within[side].end), found);
}

/// The first of the longest runs that both sides have.
fn longest_run(words: Pair<&[&[u8]]>) -> Option<Pair<Range<usize>>> {
    let mut longest: Option<Pair<Range<usize>>> = None;
    // For each new word, the length of the run that ends just before it.
    let mut lengths = vec![0; words.new.len() + 1];
    for (old, word) in words.old.iter().enumerate() {
        for new in (0..words.new.len()).rev() {
            let length = if words.new[new] == *word { lengths[new] + 1 } else { 0 };
            lengths[new + 1] = length;
            if length > longest.as_ref().map_or(0, |run| run.old.len()) {
                longest = Some(Pair { old, new }.map(|last| last + 1 - length..last + 1));
            }
        }
    }
    longest
}

/// The new `ends`, in which each of the start states' `differences` that is untouched reads as in the old one.
fn conformed(form: Form, start: Pair<&[u8]>, differences: &[Edit], ends: &Pair<Vec<&[u8]>>) -> Vec<Vec<u8>> {
    let own = Pair::from_fn(|side| ends[side].iter().map(|end| own_edits(form, start[side], end)).collect::<Vec<_>>());
    let is_untouched = |difference: &&Edit| {
        own.old.iter().all(|edits| position_after(edits, &difference.at).is_some())
            && own.new.iter().all(|edits| position_after(edits, &difference.with).is_some())
    };
    let untouched: Vec<_> = differences.iter().filter(is_untouched).collect();
    let mut conformed = Vec::new();
    for (end, edits) in ends.new.iter().zip(&own.new) {
        let mut text = Vec::with_capacity(end.len());
        let mut copied = 0;
        for difference in &untouched {
            let Some(position) = position_after(edits, &difference.with) else { continue };
            text.extend_from_slice(&end[copied..position]);
            text.extend_from_slice(&start.old[difference.at.clone()]);
            copied = position + difference.with.len();
        }
        text.extend_from_slice(&end[copied..]);
        conformed.push(text);
    }
    conformed
}

/// What a session did to `start`. As long as no field came or went, each is held against the one in its place.
fn own_edits(form: Form, start: &[u8], end: &[u8]) -> Vec<Edit> {
    if form == Form::Binary || start.fields().count() == end.fields().count() {
        edits(form, start, end)
    } else {
        differing_words(Pair { old: start, new: end }, Matching::FromStart)
    }
}

/// Where `range` starts once `edits` are made, unless they touch it.
fn position_after(edits: &[Edit], range: &Range<usize>) -> Option<usize> {
    let before = edits.partition_point(|edit| edit.at.end <= range.start);
    if edits.get(before).is_some_and(|next| next.at.start < range.end) {
        return None;
    }
    let Some(last) = edits[..before].last() else { return Some(range.start) };
    let fills_the_gap = range.is_empty() && last.at == *range;
    (!fills_the_gap).then_some(last.with.end + range.start - last.at.end)
}
