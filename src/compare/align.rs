//! Two texts side by side. Outcomes are decided by equality; a diff only says where to look.

mod rows;
mod words;

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use similar::{Algorithm, DiffTag};

pub use self::rows::{Aligned, Line, Row, RowKind, align, align_by_likeness};
pub use self::words::changed_words;
use super::tokens::{shared_ends, shared_start, tokens};

/// After this long a diff settles for large blocks.
const PATIENCE: Duration = Duration::from_secs(3);

/// Up to this many items are diffed at once.
const LONG: usize = 20_000;

/// Up to this many tokens of a line are diffed at once. Unrelated text makes a diff slow.
const MOST_TOKENS: usize = 1000;

/// A stretch of the old items, and the stretch of the new ones that replaces it.
pub(super) type Block = (Range<usize>, Range<usize>);

/// Where `old` and `new` differ, and whether time ran out.
pub(super) fn changed_blocks<T: Hash + Ord>(old: &[T], new: &[T]) -> (Vec<Block>, bool) {
    let deadline = Instant::now() + PATIENCE;
    let is_long = old.len().max(new.len()) > LONG;
    let blocks = if is_long { by_windows(old, new, deadline) } else { at_once(old, new, deadline) };
    (blocks, Instant::now() >= deadline)
}

fn at_once<T: Hash + Ord>(old: &[T], new: &[T], deadline: Instant) -> Vec<Block> {
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline));
    joined(operations.iter().filter(|it| it.tag() != DiffTag::Equal).map(|it| (it.old_range(), it.new_range())))
}

/// Blocks that touch become one.
fn joined(blocks: impl IntoIterator<Item = Block>) -> Vec<Block> {
    let join = |last: Block, next: Block| {
        if last.0.end == next.0.start && last.1.end == next.1.start {
            Ok((last.0.start..next.0.end, last.1.start..next.1.end))
        } else {
            Err((last, next))
        }
    };
    blocks.into_iter().coalesce(join).collect()
}

/// A whole diff hashes every item, though most of two long texts is usually equal. This steps over what is equal, and
/// diffs a window at each change. The window grows until nearly all of it matches, which chance alone does not bring.
fn by_windows<T: Hash + Ord>(old: &[T], new: &[T], deadline: Instant) -> Vec<Block> {
    const FIRST_WINDOW: usize = 128;
    let (start, end) = shared_ends(old, new);
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let (mut blocks, mut at, mut with, mut window) = (Vec::new(), start, start, FIRST_WINDOW);
    loop {
        let [before, after] = [&old[at..], &new[with..]].map(|rest| &rest[..window.min(rest.len())]);
        let is_all = at + before.len() == old.len() && with + after.len() == new.len();
        let mut found = at_once(before, after, deadline);
        if !is_all {
            let matched = before.len() - found.iter().map(|(removed, _)| removed.len()).sum::<usize>();
            // The end of a window cuts changes in two, so only its first half is believed.
            found.retain(|(removed, added)| matched * 8 >= window * 7 && removed.end.max(added.end) <= window / 2);
        }
        blocks.extend(found.iter().map(|(old, new)| (at + old.start..at + old.end, with + new.start..with + new.end)));
        match found.last() {
            _ if is_all => return joined(blocks),
            None => window *= 4,
            Some((removed, added)) => {
                (at, with) = (at + removed.end, with + added.end);
                let equal = shared_start(&old[at..], &new[with..]);
                (at, with, window) = (at + equal, with + equal, FIRST_WINDOW);
            }
        }
    }
}

/// The bytes that changed between two lines, word by word: each stretch of `old` with what replaces it in `new`.
///
/// Fingerprints rest on its answers, and each of them reads the whole line. So in a long line it gives one change, from
/// the first to the last, where [`changed_words`] tells them apart.
pub fn emphasis(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let (old_tokens, new_tokens): (Vec<_>, Vec<_>) = (tokens(old).collect(), tokens(new).collect());
    let (old_words, new_words) = (slices(old, &old_tokens), slices(new, &new_tokens));
    let (start, end) = shared_ends(&old_words, &new_words);
    let (old_middle, new_middle) = (&old_words[start..old_words.len() - end], &new_words[start..new_words.len() - end]);
    let blocks = if old_middle.len().max(new_middle.len()) > MOST_TOKENS {
        vec![(0..old_middle.len(), 0..new_middle.len())]
    } else {
        changed_blocks(old_middle, new_middle).0
    };
    let bytes = |text: &[u8], tokens: &[Range<usize>], block: Range<usize>| {
        let offset = |index: usize| tokens.get(start + index).map_or(text.len(), |token| token.start);
        offset(block.start)..offset(block.end)
    };
    let in_bytes = |(removed, added): Block| (bytes(old, &old_tokens, removed), bytes(new, &new_tokens, added));
    blocks.into_iter().map(in_bytes).collect()
}

/// How many separate changes lie between two texts, word by word.
pub fn count_changes(old: &[u8], new: &[u8]) -> usize {
    let changes = |row: Row| match (&row.lines.old, &row.lines.new) {
        (Some(before), Some(after)) => emphasis(&old[before.bytes.clone()], &new[after.bytes.clone()]).len(),
        _ => 1,
    };
    let aligned = align(old, new);
    aligned.changes().flatten().map(|row| changes(aligned.row(row))).sum()
}

pub(super) fn slices<'a>(text: &'a [u8], ranges: &[Range<usize>]) -> Vec<&'a [u8]> {
    ranges.iter().map(|range| &text[range.clone()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_give_a_true_diff_and_among_distinct_items_the_shortest() {
        for seed in 0..40 {
            let (mut random, kinds) = (fastrand::Rng::with_seed(seed), if seed % 2 == 0 { u64::MAX } else { 3 });
            let old: Vec<_> = (0..1500).map(|_| random.u64(..kinds)).collect();
            let mut new = old.clone();
            for _ in 0..random.usize(..8) {
                let (at, most) = (random.usize(..=new.len()), random.choice([3, 200]).unwrap());
                let added: Vec<_> = (0..random.usize(..most)).map(|_| random.u64(..kinds)).collect();
                new.splice(at..new.len().min(at + random.usize(..most)), added);
            }
            let deadline = Instant::now() + Duration::from_secs(600);
            let (blocks, mut patched) = (by_windows(&old, &new, deadline), old.clone());
            for (removed, added) in blocks.iter().rev().cloned() {
                patched.splice(removed, new[added].iter().copied());
            }
            assert_eq!(patched, new, "seed {seed}");
            assert!(kinds == 3 || blocks == at_once(&old, &new, deadline), "seed {seed}");
        }
    }
}
