//! Which old line became which new one, among changed lines that stand together.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::tokens::{is_word, tokens};
use crate::model::Pair;
use crate::terminal::without_escapes;

/// How many lines of each side are weighed against each other at once.
const WINDOW: usize = 64;
/// In a block of more lines than this the window is narrow, so that a huge text stays quick.
const LONG_BLOCK: usize = 4000;
const NARROW_WINDOW: usize = 8;

/// The lines that are alike, by their indices and in order. Of all such pairings it is about the most alike.
pub(super) fn pair_lines(old: &[&[u8]], new: &[&[u8]]) -> Vec<Pair<usize>> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let window = if old.len().max(new.len()) > LONG_BLOCK { NARROW_WINDOW } else { WINDOW };
    let lines = Pair { old, new }.map(|lines| lines.iter().map(|line| Words::of(line)).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    let mut start = Pair { old: 0, new: 0 };
    while start.old < old.len() && start.new < new.len() {
        let rest = Pair::from_fn(|side| &lines[side][start[side]..]);
        let mut found = best_pairs(rest.map(|rest| &rest[..window.min(rest.len())]));
        let is_last = rest.iter().all(|rest| rest.len() <= window);
        if !is_last {
            // A line near the end of a window may have a better match just past it.
            found.retain(|pair| pair.old.min(pair.new) < window / 2);
        }
        pairs.extend(found.iter().map(|pair| Pair::from_fn(|side| start[side] + pair[side])));
        if is_last {
            break;
        }
        let passed = match found.last() {
            Some(last) => last.map(|index| index + 1),
            None => unmatched_stretch(rest.map(<[Words]>::len), window / 2),
        };
        start = Pair::from_fn(|side| start[side] + passed[side]);
    }
    pairs
}

/// How many lines to pass where none match. Those of the longer side are the likelier to have no counterpart.
fn unmatched_stretch(left: Pair<usize>, step: usize) -> Pair<usize> {
    Pair::from_fn(|side| if left[side] + step <= left[side.other()] { 0 } else { step })
}

fn best_pairs(lines: Pair<&[Words]>) -> Vec<Pair<usize>> {
    // The best total from each two lines onwards.
    let mut totals = vec![vec![0; lines.new.len() + 1]; lines.old.len() + 1];
    let mut scores = vec![vec![0; lines.new.len()]; lines.old.len()];
    for old in (0..lines.old.len()).rev() {
        for new in (0..lines.new.len()).rev() {
            scores[old][new] = lines.old[old].likeness(&lines.new[new]);
            let paired = scores[old][new] + totals[old + 1][new + 1];
            totals[old][new] = paired.max(totals[old + 1][new]).max(totals[old][new + 1]);
        }
    }
    let mut pairs = Vec::new();
    let mut at = Pair { old: 0, new: 0 };
    while at.old < lines.old.len() && at.new < lines.new.len() {
        let score = scores[at.old][at.new];
        let total = totals[at.old][at.new];
        if score > 0 && total == score + totals[at.old + 1][at.new + 1] {
            pairs.push(at);
            at = at.map(|index| index + 1);
        } else if total == totals[at.old + 1][at.new] {
            at.old += 1;
        } else {
            at.new += 1;
        }
    }
    pairs
}

/// The different words of a line, as sorted hashes.
struct Words {
    /// Those without digits. A line with no word at all is known by its marks.
    names: Vec<u64>,
    values: Vec<u64>,
    /// A row is mostly known by its first cell.
    first: Option<u64>,
}

impl Words {
    fn of(line: &[u8]) -> Self {
        let line = without_escapes(line);
        let mut words = Self { names: Vec::new(), values: Vec::new(), first: None };
        let solid = || tokens(&line).map(|token| &line[token]).filter(|token| !token.trim_ascii().is_empty());
        let has_words = solid().any(is_word);
        for word in solid().filter(|token| is_word(token) || !has_words) {
            let hash = FixedState::default().hash_one(word);
            words.first = words.first.or(Some(hash));
            if word.iter().any(u8::is_ascii_digit) {
                words.values.push(hash);
            } else {
                words.names.push(hash);
            }
        }
        words.names.sort_unstable();
        words.values.sort_unstable();
        // A word that fills a hundred columns must not outweigh the rest.
        words.names.dedup();
        words.values.dedup();
        words
    }

    /// 0 unless about half of the words are in both lines, any number standing for any other, or one line is the
    /// other with much added.
    fn likeness(&self, other: &Self) -> usize {
        let all = self.names.len() + self.values.len() + other.names.len() + other.values.len();
        let names = count_shared(&self.names, &other.names);
        let places_of_values = self.values.len().min(other.values.len());
        let starts_alike = self.first.is_some() && self.first == other.first;
        let is_extended = starts_alike && names >= 4 && 5 * names >= 4 * self.names.len().min(other.names.len());
        if 4 * (names + places_of_values) + usize::from(starts_alike) <= all && !is_extended {
            return 0;
        }
        let values = count_shared(&self.values, &other.values);
        let share = 1000 * (4 * names + 2 * values + places_of_values) / (2 * all);
        let share = if is_extended { share.max(700) } else { share };
        let score = share + if starts_alike { 500 } else { 0 };
        // A good match is worth more than several poor ones.
        score * score
    }
}

fn count_shared(mut one: &[u64], mut other: &[u64]) -> usize {
    let mut shared = 0;
    while let (Some(first), Some(other_first)) = (one.first(), other.first()) {
        let order = first.cmp(other_first);
        if order == Ordering::Equal {
            shared += 1;
        }
        if order != Ordering::Greater {
            one = &one[1..];
        }
        if order != Ordering::Less {
            other = &other[1..];
        }
    }
    shared
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(old: &[impl AsRef<[u8]>], new: &[impl AsRef<[u8]>]) -> Vec<[usize; 2]> {
        let old: Vec<_> = old.iter().map(AsRef::as_ref).collect();
        let new: Vec<_> = new.iter().map(AsRef::as_ref).collect();
        pair_lines(&old, &new).into_iter().map(|pair| [pair.old, pair.new]).collect()
    }

    #[test]
    fn a_row_that_went_does_not_take_the_place_of_the_next() {
        assert_eq!(paired(&["host 13 1 512", "user 13 1 32"], &["user 3 0 32"]), [[1, 0]]);
        assert!(paired(&["no such table"], &["42"]).is_empty());
    }

    #[test]
    fn rows_keep_their_partners_through_a_long_block() {
        let rows = |price: usize| (0..300).map(move |row| format!("{row} item {}", row + price));
        let old: Vec<_> = rows(1000).collect();
        let new: Vec<_> = rows(2000).skip(5).collect();
        assert_eq!(paired(&old, &new), (0..295).map(|row| [row + 5, row]).collect::<Vec<_>>());
    }
}
