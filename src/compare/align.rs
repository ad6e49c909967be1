//! Two texts side by side. Outcomes are decided by equality; a diff only says where to look.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::tokens::{lines, shared_ends, tokens};
use crate::model::text;

/// After this long a diff settles for large blocks.
const PATIENCE: Duration = Duration::from_secs(3);

/// A stretch of the old items, and the stretch of the new ones that replaces it.
pub(super) type Block = (Range<usize>, Range<usize>);

/// Where `old` and `new` differ, and whether time ran out.
pub(super) fn changed_blocks<T: Hash + Ord>(old: &[T], new: &[T]) -> (Vec<Block>, bool) {
    let deadline = Instant::now() + PATIENCE;
    let mut blocks: Vec<Block> = Vec::new();
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline)) {
        match (operation.as_tag_tuple(), blocks.last_mut()) {
            ((DiffTag::Equal, ..), _) => {}
            ((_, old, new), Some(last)) if last.0.end == old.start && last.1.end == new.start => {
                (last.0.end, last.1.end) = (old.end, new.end);
            }
            ((_, old, new), _) => blocks.push((old, new)),
        }
    }
    (blocks, Instant::now() >= deadline)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// Its bytes in the text, with its line end if it has one.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub old: Option<Line>,
    pub new: Option<Line>,
    pub changed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Aligned {
    pub rows: Vec<Row>,
    /// Time ran out, so some lines that are marked as changed may be equal.
    pub coarse: bool,
}

/// Every line of both texts, in order, with changed lines beside each other.
pub fn align(old: &[u8], new: &[u8]) -> Aligned {
    let (old_lines, new_lines) = (lines(old), lines(new));
    let (blocks, coarse) = changed_blocks(&old_lines, &new_lines);
    let (mut old_side, mut new_side) = (numbered(&old_lines), numbered(&new_lines));
    let mut rows = Vec::with_capacity(old_lines.len().max(new_lines.len()));
    let mut done = 0;
    let end = (old_lines.len()..old_lines.len(), new_lines.len()..new_lines.len());
    for (removed, added) in blocks.into_iter().chain([end]) {
        rows.extend((done..removed.start).map(|_| Row { old: old_side.next(), new: new_side.next(), changed: false }));
        rows.extend((0..removed.len().max(added.len())).map(|row| Row {
            old: (row < removed.len()).then(|| old_side.next()).flatten(),
            new: (row < added.len()).then(|| new_side.next()).flatten(),
            changed: true,
        }));
        done = removed.end;
    }
    Aligned { rows, coarse }
}

fn numbered(lines: &[&[u8]]) -> impl Iterator<Item = Line> {
    lines.iter().zip(1..).scan(0, |offset, (line, number)| {
        let bytes = *offset..*offset + line.len();
        *offset = bytes.end;
        Some(Line { number, bytes })
    })
}

/// The bytes that changed between two lines, word by word: each stretch of `old` with what replaces it in `new`.
pub fn emphasis(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    /// Unrelated text makes a diff slow, and its emphasis useless.
    const MOST_TOKENS: usize = 1000;
    let (old_tokens, new_tokens): (Vec<_>, Vec<_>) = (tokens(old).collect(), tokens(new).collect());
    let (old_words, new_words) = (slices(old, &old_tokens), slices(new, &new_tokens));
    let (start, end) = shared_ends(&old_words, &new_words);
    let (old_middle, new_middle) = (&old_words[start..old_words.len() - end], &new_words[start..new_words.len() - end]);
    let blocks = match old_middle.len().max(new_middle.len()) > MOST_TOKENS {
        true => vec![(0..old_middle.len(), 0..new_middle.len())],
        false => changed_blocks(old_middle, new_middle).0,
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
    let changes = |row: &Row| match (&row.old, &row.new) {
        (Some(before), Some(after)) => emphasis(&old[before.bytes.clone()], &new[after.bytes.clone()]).len(),
        _ => 1,
    };
    align(old, new).rows.iter().filter(|row| row.changed).map(changes).sum()
}

pub(super) fn slices<'a>(text: &'a [u8], ranges: &[Range<usize>]) -> Vec<&'a [u8]> {
    ranges.iter().map(|range| &text[range.clone()]).collect()
}

/// The first line that differs, as `old → new`, starting a little before the change.
pub(super) fn first_change(old: &[u8], new: &[u8]) -> String {
    use bstr::ByteSlice;
    const LEAD: usize = 24;
    let shared = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let line_start = old[..shared].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    let word_start = |from: usize| old[from..shared].find_byte(b' ').map_or(shared, |space| from + space + 1);
    let start = if shared - line_start > LEAD { word_start(shared - LEAD) } else { line_start };
    let shown = |side: &[u8]| match side[start..side.len().min(start + 400)].lines_with_terminator().next() {
        None => "(nothing)".to_owned(),
        Some(b"\n") => "(blank line)".to_owned(),
        Some(line) => text::shortened(&text::visible(line.strip_suffix(b"\n").unwrap_or(line)), 48),
    };
    match (shown(old), shown(new)) {
        (old, new) if old == new => format!("{old} (the line's end)"),
        (old, new) => format!("{old} → {new}"),
    }
}
