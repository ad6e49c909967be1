//! Taking out of a test's files what the two start states already differ in. That is the pair's finding.
//!
//! A difference is taken out only where no session of either version touched it. So whatever a test wrote, changed or
//! removed is still compared, also in the same line.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::align::{changed_blocks, slices};
use super::edits::{Edit, Form, edits};
use super::pairing::pair_lines;
use super::tokens::{lines, offsets, shared_ends, tokens};
use crate::model::{Pair, Side};

/// Rewrites `samples`, each of which began as its side of `start`.
pub(super) fn take_out(form: Form, start: Pair<&[u8]>, samples: Pair<&mut [Vec<u8>]>) {
    if start.old == start.new {
        return;
    }
    match form {
        Form::Text => take_out_of_text(start, samples),
        Form::Binary => {
            let differences = edits(Form::Binary, start.old, start.new);
            let ends = samples.as_ref().map(|samples| samples.iter().map(Vec::as_slice).collect());
            let conformed = conformed(Form::Binary, start, &differences, &ends);
            for (sample, conformed) in samples.new.iter_mut().zip(conformed) {
                *sample = conformed;
            }
        }
    }
}

fn take_out_of_text(start: Pair<&[u8]>, mut samples: Pair<&mut [Vec<u8>]>) {
    let start = start.map(lines);
    let mut ends = Pair::from_fn(|side| samples[side].iter().map(|text| End::of(&start[side], text)).collect());
    let mut unpaired: Pair<Vec<usize>> = Pair::default();
    for (old, new) in changed_blocks(&start.old, &start.new).0 {
        let block = Pair { old, new };
        let is_untouched = Side::BOTH.iter().all(|side| block[*side].clone().all(|line| is_kept(&ends, *side, line)));
        let pairs = if is_untouched && block.old.len() == block.new.len() {
            block.old.clone().zip(block.new.clone()).map(|(old, new)| Pair { old, new }).collect()
        } else {
            counterparts(&start, &block)
        };
        for side in Side::BOTH {
            let is_paired = |line: &usize| pairs.binary_search_by_key(line, |pair| pair[side]).is_ok();
            unpaired[side].extend(block[side].clone().filter(|line| !is_paired(line)));
        }
        for pair in pairs {
            conform_line(Pair::from_fn(|side| start[side][pair[side]]), pair, &mut ends);
        }
    }
    for side in Side::BOTH {
        drop_lines(side, &start, &unpaired, &mut ends);
    }
    let texts = ends.map(|ends: Vec<End>| ends.iter().map(End::text).collect::<Vec<_>>());
    for side in Side::BOTH {
        samples[side].clone_from_slice(&texts[side]);
    }
}

/// The lines of a changed block that are forms of each other, as indices into the whole texts.
fn counterparts(texts: &Pair<Vec<&[u8]>>, block: &Pair<Range<usize>>) -> Vec<Pair<usize>> {
    let in_block = match [block.old.len(), block.new.len()] {
        [1, 1] => vec![Pair { old: 0, new: 0 }],
        _ => pair_lines(&texts.old[block.old.clone()], &texts.new[block.new.clone()]),
    };
    in_block.into_iter().map(|pair| Pair::from_fn(|side| block[side].start + pair[side])).collect()
}

/// What one session left of a text.
struct End<'a> {
    lines: Vec<&'a [u8]>,
    /// For each line of the start state, the line that it became, unless it was removed.
    successors: Vec<Option<usize>>,
    is_kept: Vec<bool>,
    /// The lines that the session added or changed.
    written: HashSet<&'a [u8]>,
    /// What is compared in place of each line, if anything.
    replacements: Vec<Option<Vec<u8>>>,
}

type Ends<'a> = Pair<Vec<End<'a>>>;

impl<'a> End<'a> {
    fn of(start: &[&'a [u8]], text: &'a [u8]) -> Self {
        let texts = Pair { old: start.to_vec(), new: lines(text) };
        let mut successors = Vec::with_capacity(start.len());
        let mut is_kept = vec![true; start.len()];
        let mut written = HashSet::new();
        let mut next = 0;
        for (old, new) in changed_blocks(&texts.old, &texts.new).0 {
            successors.extend((next..new.start).map(Some));
            successors.resize(old.end, None);
            is_kept[old.clone()].fill(false);
            written.extend(&texts.new[new.clone()]);
            next = new.end;
            for pair in counterparts(&texts, &Pair { old, new }) {
                successors[pair.old] = Some(pair.new);
            }
        }
        successors.extend((next..texts.new.len()).map(Some));
        Self { replacements: vec![None; texts.new.len()], lines: texts.new, successors, is_kept, written }
    }

    fn replace(&mut self, start_line: usize, text: Vec<u8>) {
        if let Some(line) = self.successors[start_line] {
            self.replacements[line] = Some(text);
        }
    }

    fn text(&self) -> Vec<u8> {
        let lines = self.lines.iter().zip(&self.replacements);
        bstr::concat(lines.map(|(line, replacement)| replacement.as_deref().unwrap_or(line)))
    }
}

fn is_kept(ends: &Ends, side: Side, line: usize) -> bool {
    ends[side].iter().all(|end| end.is_kept[line])
}

/// Lets the new version's form of a line read as the old one's, in the words that nobody touched.
fn conform_line(start: Pair<&[u8]>, line: Pair<usize>, ends: &mut Ends) {
    if is_kept(ends, Side::Old, line.old) && is_kept(ends, Side::New, line.new) {
        for end in &mut ends.new {
            end.replace(line.new, start.old.to_vec());
        }
        return;
    }
    let successors = Pair::from_fn(|side| {
        ends[side].iter().map(|end| Some(end.lines[end.successors[line[side]]?])).collect::<Option<Vec<_>>>()
    });
    let Pair { old: Some(old), new: Some(new) } = successors else { return };
    let conformed = conformed(Form::Text, start, &differing_words(start), &Pair { old, new });
    for (end, text) in ends.new.iter_mut().zip(conformed) {
        end.replace(line.new, text);
    }
}

/// Drops the lines that only the start state of `side` has, and that nobody touched.
fn drop_lines(side: Side, start: &Pair<Vec<&[u8]>>, unpaired: &Pair<Vec<usize>>, ends: &mut Ends) {
    let other = side.other();
    // What the other version removed may be any of these in another form, which this one should have removed too.
    let is_removed = |line: &usize| ends[other].iter().any(|end| end.successors[*line].is_none());
    if unpaired[other].iter().any(is_removed) {
        return;
    }
    for &line in &unpaired[side] {
        let is_written_by_other = ends[other].iter().any(|end| end.written.contains(start[side][line]));
        if is_kept(ends, side, line) && !is_written_by_other {
            for end in &mut ends[side] {
                end.replace(line, Vec::new());
            }
        }
    }
}

/// Words that only the old line has count one by one, so that touching one does not bring back the rest.
fn differing_words(lines: Pair<&[u8]>) -> Vec<Edit> {
    let words = lines.map(|line| slices(line, &tokens(line).collect::<Vec<_>>()));
    let starts = words.as_ref().map(|words| offsets(0, words));
    let mut blocks = Vec::new();
    unlike_stretches(&words, words.as_ref().map(|words| 0..words.len()), &mut blocks);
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
        differing_words(Pair { old: start, new: end })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn compared(form: Form, start: [&str; 2], end: [&str; 2]) -> [String; 2] {
        let [mut old, mut new] = end.map(|text| [text.as_bytes().to_vec()]);
        take_out(form, Pair::from(start).map(str::as_bytes), Pair { old: &mut old, new: &mut new });
        [old, new].map(|[text]| String::from_utf8(text).unwrap())
    }

    fn is_same(start: [&str; 2], end: [&str; 2]) -> bool {
        let [old, new] = compared(Form::Text, start, end);
        old == new
    }

    #[test]
    fn the_same_deed_on_unlike_start_states_is_no_difference() {
        assert!(is_same(["format 1\ncash 5\n", "format 2\ncash 5\n"], ["format 1\ncash 9\n", "format 2\ncash 9\n"]));
        assert!(is_same(["ann host 5 a b\n", "ann 5\n"], ["ann host 7 a b\n", "ann 7\n"]));
        let rows =
            |cash: &str| [format!("ann x 0 0 {cash} 0 end{}\n", " 0".repeat(30)), format!("ann 0 0 {cash} 0 end\n")];
        assert!(is_same(rows("0").each_ref().map(String::as_str), rows("7").each_ref().map(String::as_str)));
        assert!(is_same(["log\n", "log\nmigrated\n"], ["log\nsold\n", "log\nmigrated\nsold\n"]));
        assert!(is_same(["work 0\n", "work 100\n"], ["work 100\n", "work 100\n"]));
        assert!(is_same(["a\nv 1\n", "a\nindex\nv 2\n"], ["a\nindex\nv 1\n", "a\nindex\nv 2\n"]));
    }

    #[test]
    fn what_only_one_version_did_remains() {
        let start = ["v1 cash 5\n", "v2 cash 5\n"];
        assert_eq!(compared(Form::Text, start, ["v1 cash 7\n", "v2 cash 8\n"]), ["v1 cash 7\n", "v1 cash 8\n"]);
        assert!(!is_same(["work 0\n", "work 100\n"], ["work 5\n", "work 100\n"]));
        assert!(!is_same(["work 0\n", "work 100\n"], ["work 5\n", "work 105\n"]));
        assert!(!is_same(["ann a b\n", "ann\n"], ["ann a c\n", "ann\n"]));
    }

    #[test]
    fn a_record_that_only_one_version_removed_remains_whatever_its_form() {
        assert!(!is_same(["ship 1 a\nend\n", "ship 1 b\nend\n"], ["end\n", "ship 1 b\nend\n"]));
        assert!(!is_same(["ship 1\nend\n", "end\nvessel one\n"], ["end\n", "end\nvessel one\n"]));
        assert!(!is_same(["end\nvessel one\n", "ship 1\nend\n"], ["end\nvessel one\n", "end\n"]));
    }

    #[test]
    fn a_binary_header_is_left_out_and_the_rest_is_compared() {
        let start = ["\x01--00", "\x02--00"];
        assert_eq!(compared(Form::Binary, start, ["\x01--07", "\x02--08"]), ["\x01--07", "\x01--08"]);
    }

    #[test]
    fn a_field_that_one_version_alone_changes_always_shows() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let old: Vec<Vec<u8>> = (0..6).map(|_| (0..5).map(|_| random.u8(..3)).collect()).collect();
            let mut new = old.clone();
            for _ in 0..4 {
                new[random.usize(..6)][random.usize(..5)] = random.u8(3..6);
            }
            let mut end = [old.clone(), new.clone()];
            end[random.usize(..2)][random.usize(..6)][random.usize(..5)] = 9;
            let [old, new, old_end, new_end] = [&old, &new, &end[0], &end[1]]
                .map(|rows| rows.iter().map(|row| format!("{row:?}\n")).collect::<String>());
            assert!(is_same([&old, &new], [&old, &new]), "seed {seed}");
            assert!(!is_same([&old, &new], [&old_end, &new_end]), "seed {seed}");
        }
    }
}
