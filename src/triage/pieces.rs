//! Ways to cut a file into pieces that may be removed, from the coarsest to the finest.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::bytes::Regex;

/// Brackets that are deeper than this are left to the finer cuts.
const DEEPEST: usize = 8;
/// The longest run of tokens that is tried as one piece.
const LONGEST_RUN: usize = 4;

/// A string in quotes, a word, a run of spaces, or any one byte.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w\x80-\xff]+|[ \t]+|."#).expect("a valid regex")
});

/// The bytes that go together. The pieces of one cut never overlap.
pub(super) type Piece = Vec<Range<usize>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cut {
    Lines,
    /// The statements and members of lists that have this many brackets around them, each with its own brackets.
    Items {
        depth: usize,
        separator: Separator,
    },
    /// A pair of brackets without what they hold, but with the word before them and a key that they start with.
    Brackets,
    /// Runs of so many tokens, after the first `skipped`.
    Tokens {
        length: usize,
        skipped: usize,
    },
    Characters,
}

/// Which separator goes with an item. The last of a list can go only with the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    After,
    Before,
}

impl Cut {
    pub fn all() -> Vec<Self> {
        let mut cuts = vec![Self::Lines];
        for depth in 0..=DEEPEST {
            cuts.extend([Separator::After, Separator::Before].map(|separator| Self::Items { depth, separator }));
        }
        cuts.push(Self::Brackets);
        for length in 1..=LONGEST_RUN {
            cuts.extend((0..length).map(|skipped| Self::Tokens { length, skipped }));
        }
        cuts.push(Self::Characters);
        cuts
    }

    pub fn pieces(self, text: &[u8]) -> Vec<Piece> {
        let ranges = match self {
            Self::Lines => in_a_row(text.lines_with_terminator().map(<[u8]>::len)),
            Self::Items { depth, separator } => items(text, depth, separator),
            Self::Brackets => return brackets(text),
            Self::Tokens { length, skipped } => {
                let tokens = tokens(text).skip(skipped).collect_vec();
                tokens.chunks_exact(length).map(|run| run[0].start..run[length - 1].end).collect()
            }
            Self::Characters => text.char_indices().map(|(start, end, _)| start..end).collect(),
        };
        ranges.into_iter().map(|range| vec![range]).collect()
    }
}

/// `text` with only those of its `pieces` whose indexes are `kept`, in order. What is in no piece stays.
pub(super) fn keeping(text: &[u8], pieces: &[Piece], kept: &[usize]) -> Vec<u8> {
    let removed = pieces.iter().enumerate().filter(|(index, _)| kept.binary_search(index).is_err());
    let mut left = Vec::new();
    let mut copied = 0;
    for range in removed.flat_map(|(_, piece)| piece).sorted_by_key(|range| range.start) {
        left.extend_from_slice(&text[copied..range.start]);
        copied = range.end;
    }
    left.extend_from_slice(&text[copied..]);
    left
}

fn in_a_row(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for length in lengths {
        ranges.push(start..start + length);
        start += length;
    }
    ranges
}

fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    TOKEN.find_iter(text).map(|token| token.range())
}

fn items(text: &[u8], wanted_depth: usize, separator: Separator) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    for token in tokens(text) {
        match text[token.clone()] {
            [b'(' | b'[' | b'{'] => {
                depth += 1;
                if depth == wanted_depth {
                    start = token.end;
                }
            }
            [b')' | b']' | b'}'] if depth > 0 => {
                if depth == wanted_depth {
                    items.push(start..token.start);
                }
                depth -= 1;
            }
            [b',' | b';' | b'\n'] if depth == wanted_depth => {
                let is_left_to_next = separator == Separator::Before && text[token.start] != b'\n';
                let end = if is_left_to_next { token.start } else { token.end };
                // A separator alone stays with the item after it.
                if text[start..token.start].trim() != b"," {
                    items.push(start..end);
                    start = end;
                }
            }
            _ => {}
        }
    }
    if depth == wanted_depth {
        items.push(start..text.len());
    }
    items.retain(|item| !item.is_empty());
    items
}

fn brackets(text: &[u8]) -> Vec<Piece> {
    let mut pairs = Vec::new();
    let mut open: Vec<Range<usize>> = Vec::new();
    let mut last_start = 0;
    let mut word_before = None;
    for token in tokens(text) {
        match text[token.clone()] {
            [b'(' | b'[' | b'{'] => open.push(word_before.unwrap_or(token.start)..token.end),
            [b':'] => {
                if let Some(opening) = open.last_mut().filter(|opening| last_start == opening.end) {
                    opening.end = token.end;
                }
            }
            [b')' | b']' | b'}'] => pairs.extend(open.pop().map(|opening| vec![opening, token.clone()])),
            _ => {}
        }
        last_start = token.start;
        word_before = text[token.start].is_ascii_alphabetic().then_some(token.start);
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(cut: Cut, text: &str) -> Vec<String> {
        let shown = |piece: Piece| piece.into_iter().map(|range| &text[range]).collect();
        cut.pieces(text.as_bytes()).into_iter().map(shown).collect()
    }

    #[test]
    fn items_keep_their_brackets_and_strings_whole() {
        let text = r#"{"a,]": [1, 2], "b": f(3)}"#;
        assert_eq!(
            cut(Cut::Items { depth: 1, separator: Separator::After }, text),
            [r#""a,]": [1, 2],"#, r#" "b": f(3)"#]
        );
        assert_eq!(cut(Cut::Items { depth: 2, separator: Separator::Before }, text), ["1", ", 2", "3"]);
        assert_eq!(cut(Cut::Brackets, text), ["[]", "f()", r#"{"a,]":}"#]);
    }

    #[test]
    fn no_two_pieces_overlap_whatever_the_text() {
        const BYTES: &[u8] = b"(){}[],;\n \"'\\a\xff\xc3\xa9";
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let text: Vec<_> = (0..random.usize(..30)).map(|_| BYTES[random.usize(..BYTES.len())]).collect();
            for cut in Cut::all() {
                let pieces = cut.pieces(&text);
                let size: usize = pieces.iter().flatten().map(Range::len).sum();
                assert_eq!(keeping(&text, &pieces, &[]).len(), text.len() - size, "{cut:?} {text:?}");
                assert_eq!(keeping(&text, &pieces, &Vec::from_iter(0..pieces.len())), text);
            }
        }
    }
}
