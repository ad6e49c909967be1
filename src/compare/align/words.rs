//! The words that changed between two lines, as they are shown.

use std::collections::HashMap;
use std::ops::Range;

use super::{Block, MOST_TOKENS, changed_blocks, slices};
use crate::compare::tokens::{is_word, shared_ends, shared_start, tokens};
use crate::model::{Pair, Side};

/// So many equal tokens in a row are taken for the end of a change.
const AGREEMENT: usize = 8;
/// How far that is looked for.
const FARTHEST: usize = 20_000;
/// A diff of `n` tokens may cost `n * n`. This much is spent on one line, since it is done as the line is drawn.
const EFFORT: usize = 2 * MOST_TOKENS * MOST_TOKENS;
/// A changed word is narrowed to what differs in it once so many bytes at its ends are the same.
const LONG_SHARED_ENDS: usize = 24;

/// The bytes of each change between two lines, however long they are.
pub fn changed_words(lines: Pair<&[u8]>) -> Vec<Pair<Range<usize>>> {
    let ranges = lines.map(|line| tokens(line).collect::<Vec<_>>());
    let words = Pair::from_fn(|side| slices(lines[side], &ranges[side]));
    let offset = |side: Side, token: usize| ranges[side].get(token).map_or(lines[side].len(), |token| token.start);
    let mut changes: Vec<Pair<Range<usize>>> = Vec::new();
    for block in changed_tokens(words.as_ref().map(Vec::as_slice)) {
        let change = Pair::from_fn(|side| offset(side, block[side].start)..offset(side, block[side].end));
        let change = narrowed(lines, change);
        match changes.last_mut() {
            Some(last) if is_one_phrase(lines, last, &change) => {
                *last = Pair::from_fn(|side| last[side].start..change[side].end);
            }
            _ => changes.push(change),
        }
    }
    changes
}

/// A change without the start and the end that both sides share, if those are long enough to hide it.
fn narrowed(lines: Pair<&[u8]>, change: Pair<Range<usize>>) -> Pair<Range<usize>> {
    let texts = Pair::from_fn(|side| &lines[side][change[side].clone()]);
    let (mut start, mut end) = shared_ends(texts.old, texts.new);
    if start + end < LONG_SHARED_ENDS {
        return change;
    }
    // Where characters only came or went, a neighbour marks the place on the other side.
    if texts.iter().any(|text| text.len() == start + end) {
        if start > 0 {
            start -= 1;
        } else {
            end -= 1;
        }
    }
    let is_continuation = |text: &[u8], at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    while start > 0 && texts.iter().any(|text| is_continuation(text, start)) {
        start -= 1;
    }
    while end > 0 && is_continuation(texts.old, texts.old.len() - end) {
        end -= 1;
    }
    Pair::from_fn(|side| change[side].start + start..change[side].end - end)
}

/// Changed words with a space between them read as one change. Numbers stay apart, as cells of a row do.
fn is_one_phrase(lines: Pair<&[u8]>, first: &Pair<Range<usize>>, next: &Pair<Range<usize>>) -> bool {
    let is_wording = |change: &Pair<Range<usize>>| {
        let texts = Pair::from_fn(|side| &lines[side][change[side].clone()]);
        texts.iter().any(|text| is_word(text) && !text.last().is_some_and(u8::is_ascii_digit))
    };
    &lines.old[first.old.end..next.old.start] == b" " && is_wording(first) && is_wording(next)
}

fn changed_tokens(words: Pair<&[&[u8]]>) -> Vec<Pair<Range<usize>>> {
    let (start, shared_end) = shared_ends(words.old, words.new);
    let mut at = Pair { old: start, new: start };
    let mut effort = EFFORT;
    let mut blocks = Vec::new();
    loop {
        let rest = Pair::from_fn(|side| &words[side][at[side]..words[side].len() - shared_end]);
        let all = rest.map(<[_]>::len);
        if all.old + all.new == 0 {
            return blocks;
        }
        let is_whole_and_short = blocks.is_empty() && all.old.max(all.new) <= MOST_TOKENS;
        let lengths = if is_whole_and_short { all } else { next_agreement(rest).unwrap_or(all) };
        for (old, new) in within(Pair::from_fn(|side| &rest[side][..lengths[side]]), &mut effort) {
            let block = Pair { old, new };
            blocks.push(Pair::from_fn(|side| at[side] + block[side].start..at[side] + block[side].end));
        }
        let equal = shared_start(&rest.old[lengths.old..], &rest.new[lengths.new..]);
        at = Pair::from_fn(|side| at[side] + lengths[side] + equal);
    }
}

/// How many tokens of each side come before the nearest place from which they agree again.
fn next_agreement(words: Pair<&[&[u8]]>) -> Option<Pair<usize>> {
    let mut seen: Pair<HashMap<&[&[u8]], usize, foldhash::fast::FixedState>> = Pair::default();
    for index in 0..words.old.len().max(words.new.len()).min(FARTHEST) {
        for side in Side::BOTH {
            let Some(ahead) = words[side].get(index..index + AGREEMENT) else { continue };
            if let Some(earlier) = seen[side.other()].get(ahead) {
                return Some(Pair::from_fn(|of| if of == side { index } else { *earlier }));
            }
            seen[side].entry(ahead).or_insert(index);
        }
    }
    None
}

/// The changes in a stretch that starts with one.
fn within(words: Pair<&[&[u8]]>, effort: &mut usize) -> Vec<Block> {
    let longest = words.old.len().max(words.new.len());
    if longest <= MOST_TOKENS && longest * longest <= *effort {
        *effort -= longest * longest;
        return changed_blocks(words.old, words.new).0;
    }
    if words.old.len() != words.new.len() {
        return vec![(0..words.old.len(), 0..words.new.len())];
    }
    // With as many tokens on both sides, each is mostly replaced in its place.
    let differing: Vec<_> = words.old.iter().zip(words.new).map(|(old, new)| old != new).collect();
    let mut blocks = Vec::new();
    let mut start = 0;
    for run in differing.chunk_by(|one, next| one == next) {
        let end = start + run.len();
        if run[0] {
            blocks.push((start..end, start..end));
        }
        start = end;
    }
    blocks
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn changed(old: &str, new: &str) -> Vec<String> {
        let changes = changed_words(Pair { old, new }.map(str::as_bytes));
        changes.into_iter().map(|change| format!("{} → {}", &old[change.old], &new[change.new])).collect()
    }

    #[test]
    fn changes_far_apart_in_a_long_line_are_found_one_by_one() {
        let old = (0..50_000).join(",");
        let added = (0..3000).map(|number| format!("x{number},")).join("");
        let new = old.replace(",17,", ",seventeen,").replace(",900,", &format!(",{added}900,")).replace(",49990,", ",");
        let changes = changed(&old, &new);
        assert_eq!(changes[..2], ["17 → seventeen".to_owned(), format!(" → {added}")]);
        assert!(matches!(&changes[2..], [last] if last.trim_matches([',', ' ', '→']) == "49990"), "{:?}", changes[2]);
    }

    #[test]
    fn every_value_of_a_long_line_can_change_and_leave_its_commas_alone() {
        let old = (0..5000).join(",");
        let new = (0..5000).map(|number| format!("{number}.0")).join(",");
        assert_eq!(changed(&old, &new).len(), 5000);
    }

    #[test]
    fn a_long_word_is_narrowed_to_the_whole_characters_that_differ() {
        let word = |middle: &str| format!("{0}{middle}{0}", "я".repeat(500));
        assert_eq!(changed(&word("é"), &word("è")), ["é → è"]);
        assert_eq!(changed(&word("é"), &word("ũ")), ["é → ũ"]);
        assert_eq!(changed(&word(""), &word("Z")), ["я → яZ"]);
        assert_eq!(changed("costs 12500", "costs 12600"), ["12500 → 12600"]);
    }

    #[test]
    fn a_phrase_is_one_change_and_cells_are_several() {
        assert_eq!(changed("it is too dear now", "it is quite cheap now"), ["too dear → quite cheap"]);
        assert_eq!(changed("row 1 2 end", "row 3 4 end"), ["1 → 3", "2 → 4"]);
    }

    #[test]
    fn the_changes_of_a_long_line_turn_it_into_the_other() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let kinds = if seed % 2 == 0 { 2 } else { 1000 };
            let old: Vec<_> = (0..1500).map(|_| random.u32(..kinds)).collect();
            let mut new = old.clone();
            for _ in 0..random.usize(2..20) {
                let at = random.usize(..=new.len());
                let added: Vec<_> = (0..random.usize(..30)).map(|_| random.u32(..kinds)).collect();
                new.splice(at..new.len().min(at + random.usize(..30)), added);
            }
            let lines = Pair { old, new }.map(|numbers| numbers.iter().join(" "));
            let mut patched = lines.old.clone();
            for change in changed_words(lines.as_ref().map(String::as_bytes)).into_iter().rev() {
                patched.replace_range(change.old, &lines.new[change.new]);
            }
            assert_eq!(patched, lines.new, "seed {seed}");
        }
    }
}
