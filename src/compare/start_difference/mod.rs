//! Taking out of a test's files what the two start states already differ in. That is the pair's finding.
//!
//! A difference is taken out only where no session of either version touched it, and where it has no bearing on what
//! they did. So whatever a test wrote, changed or removed is still compared, also in the same line.

mod end;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashSet;

use self::end::{End, Writing, counterparts};
use self::words::{Columns, conformed_bytes, conformed_line, lost_words};
use super::align::changed_blocks;
use super::edits::Form;
use super::tokens::{is_word, lines, tokens};
use crate::model::{Pair, Side};

const REMOVED_OWN: &str = "removed what only its start state has";

/// Rewrites `samples`, each of which began as its side of `start`.
pub(super) fn take_out(form: Form, start: Pair<&[u8]>, mut samples: Pair<&mut [Vec<u8>]>) {
    if start.old == start.new {
        return;
    }
    let ends = samples.as_ref().map(|samples| samples.iter().map(Vec::as_slice).collect::<Vec<_>>());
    if form == Form::Binary {
        let conformed = conformed_bytes(start, &ends);
        return samples.new.clone_from_slice(&conformed);
    }
    let texts = Texts::new(start, &ends).taken_out();
    for side in Side::BOTH {
        samples[side].clone_from_slice(&texts[side]);
    }
}

struct Texts<'a> {
    start: Pair<Vec<&'a [u8]>>,
    ends: Pair<Vec<End<'a>>>,
    /// The lines that the start states have in other forms.
    pairs: Vec<Pair<usize>>,
    /// The lines that only one of them has.
    unpaired: Pair<Vec<usize>>,
}

impl<'a> Texts<'a> {
    fn new(start: Pair<&'a [u8]>, ends: &Pair<Vec<&'a [u8]>>) -> Self {
        let start = start.map(lines);
        let ends = Pair::from_fn(|side| ends[side].iter().map(|text| End::of(&start[side], text)).collect());
        let mut texts = Self { start, ends, pairs: Vec::new(), unpaired: Pair::default() };
        for (old, new) in changed_blocks(&texts.start.old, &texts.start.new).0 {
            let block = Pair { old, new };
            let is_untouched = Side::BOTH.iter().all(|side| block[*side].clone().all(|it| texts.is_kept(*side, it)));
            let pairs = if is_untouched && block.old.len() == block.new.len() {
                block.old.clone().zip(block.new.clone()).map(|(old, new)| Pair { old, new }).collect()
            } else {
                counterparts(&texts.start, &block)
            };
            for side in Side::BOTH {
                let is_paired = |line: &usize| pairs.binary_search_by_key(line, |pair| pair[side]).is_ok();
                texts.unpaired[side].extend(block[side].clone().filter(|line| !is_paired(line)));
            }
            texts.pairs.extend(pairs);
        }
        texts
    }

    fn is_kept(&self, side: Side, line: usize) -> bool {
        self.ends[side].iter().all(|end| end.has_kept(line))
    }

    fn writing_under(&self, side: Side, line: usize) -> Option<Writing> {
        self.ends[side].iter().filter_map(|end| end.writing_under(line)).max()
    }

    fn taken_out(mut self) -> Pair<Vec<Vec<u8>>> {
        let columns = self.columns();
        for pair in self.pairs.clone() {
            self.conform(pair, columns);
        }
        for side in Side::BOTH {
            // Without the lines that were passed, a line that moved would seem to have stayed.
            let has_moved_alone = self.ends[side].iter().any(|end| end.has_moved_lines)
                && !self.ends[side.other()].iter().any(|end| end.has_moved_lines);
            if !has_moved_alone {
                self.drop_unpaired(side);
            }
        }
        self.ends.map(|ends| ends.iter().map(End::text).collect())
    }

    /// What the changed headers of the rows that were written say about their columns.
    fn columns(&self) -> Columns {
        let is_header =
            |line: &&Pair<usize>| Side::BOTH.iter().any(|side| self.writing_under(*side, line[*side]).is_some());
        let is_extended = |line: &Pair<usize>| {
            names_in(self.start.old[line.old]).zip(names_in(self.start.new[line.new])).all(|(old, new)| old == new)
        };
        let mut headers = self.pairs.iter().filter(is_header).peekable();
        if headers.peek().is_some() && headers.all(is_extended) { Columns::DifferAtEnd } else { Columns::Unknown }
    }

    /// Lets the new version's form of a line read as the old one's, in the words that nobody touched.
    fn conform(&mut self, line: Pair<usize>, columns: Columns) {
        let start = Pair::from_fn(|side| self.start[side][line[side]]);
        let writing = Side::BOTH.iter().filter_map(|side| self.writing_under(*side, line[*side])).max();
        if writing.is_some_and(|writing| changes_meaning(start, writing)) {
            return;
        }
        if Side::BOTH.iter().all(|side| self.is_kept(*side, line[*side])) {
            for end in &mut self.ends.new {
                end.replace(line.new, start.old.to_vec());
            }
            return;
        }
        if self.are_other_records(line) {
            for side in Side::BOTH {
                self.remark_if_removed(side, line[side], "removed");
            }
            return;
        }
        let successors = Pair::from_fn(|side| self.ends[side].iter().map(|end| end.successor(line[side])).collect());
        let Pair { old: Some(old), new: Some(new) } = successors else { return };
        let successors: Pair<Vec<_>> = Pair { old, new };
        let Some(conformed) = conformed_line(start, &successors, columns) else { return };
        if conformed.iter().any(|text| successors.old.contains(&text.as_slice())) {
            self.remark_on_lost_words(start, &successors);
        }
        for (end, text) in self.ends.new.iter_mut().zip(conformed) {
            end.replace(line.new, text);
        }
    }

    fn remark_on_lost_words(&mut self, start: Pair<&[u8]>, successors: &Pair<Vec<&[u8]>>) {
        for side in Side::BOTH {
            let own_first = Pair { old: start[side], new: start[side.other()] };
            for (end, successor) in self.ends[side].iter_mut().zip(&successors[side]) {
                let lost = lost_words(own_first, successor);
                if lost.iter().any(|word| is_word(word)) {
                    end.remark(REMOVED_OWN, &lost.concat());
                }
            }
        }
    }

    /// Whether each of two lines has a name that the other start state has in another of its own lines.
    fn are_other_records(&self, line: Pair<usize>) -> bool {
        let names = Pair::from_fn(|side| names_in(self.start[side][line[side]]).collect::<HashSet<_>>());
        Side::BOTH.iter().all(|side| {
            let other = side.other();
            let own: HashSet<_> = names[*side].difference(&names[other]).copied().collect();
            let lines = self.pairs.iter().map(|pair| pair[other]).chain(self.unpaired[other].iter().copied());
            !own.is_empty() && lines.flat_map(|line| names_in(self.start[other][line])).any(|name| own.contains(name))
        })
    }

    fn remark_if_removed(&mut self, side: Side, line: usize, deed: &str) {
        for end in self.ends[side].iter_mut().filter(|end| end.successor(line).is_none()) {
            end.remark(deed, self.start[side][line]);
        }
    }

    /// Drops the lines that only the start state of `side` has, unless a session touched them or wrote under them.
    fn drop_unpaired(&mut self, side: Side) {
        for line in self.unpaired[side].clone() {
            self.remark_if_removed(side, line, REMOVED_OWN);
            if self.is_kept(side, line) && self.writing_under(side, line).is_none() {
                for end in &mut self.ends[side] {
                    end.replace(line, Vec::new());
                }
            }
        }
    }
}

/// The words without digits.
fn names_in(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(line).map(|token| &line[token]).filter(|token| is_word(token) && !token.iter().any(u8::is_ascii_digit))
}

/// Whether the same text means something else under each of two headers: their columns are in another order, or a row
/// was added and they are not as many.
fn changes_meaning(headers: Pair<&[u8]>, writing: Writing) -> bool {
    let names = headers.map(|header| names_in(header).collect::<Vec<_>>());
    let sets = names.as_ref().map(|names| names.iter().collect::<HashSet<_>>());
    let shared =
        Pair::from_fn(|side| names[side].iter().filter(|name| sets[side.other()].contains(name)).collect::<Vec<_>>());
    let is_reordered = shared.old.len() == shared.new.len() && shared.old != shared.new;
    is_reordered || (writing == Writing::Added && names.old.len() != names.new.len())
}
