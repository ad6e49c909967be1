//! Telling a line's own wording from the values and names in it, which vary from test to test.

use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::Regex;

use super::input::Input;
use crate::compare::tokens::{is_word, tokens};

/// Words that are values.
const LITERALS: [&str; 12] =
    ["true", "false", "null", "nil", "none", "nan", "inf", "infinity", "undefined", "yes", "no", "empty"];
/// Words that any message may have.
const FILLERS: [&str; 20] = [
    "an", "and", "are", "at", "be", "by", "for", "from", "has", "in", "is", "it", "not", "of", "on", "or", "such",
    "the", "to", "with",
];

pub(super) fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

pub(super) fn is_filler(word: &[u8]) -> bool {
    FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler.as_bytes()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(super) enum Class {
    Wording,
    /// A word of the input, or one in quotes.
    Name,
    Value,
    Mark,
}

/// A line's tokens, less its spaces.
pub(super) struct Words<'a> {
    pub line: &'a [u8],
    tokens: Vec<Token>,
}

struct Token {
    bytes: Range<usize>,
    class: Class,
}

impl<'a> Words<'a> {
    pub fn of(line: &'a [u8], input: &Input) -> Self {
        let mut quoted = quoted_ranges(line);
        // A sentence that is printed as a string is still a message.
        let is_sentence = |range: &Range<usize>| range.len() == line.trim_ascii().len() && line.fields().count() > 4;
        quoted.retain(|range| !is_sentence(range));
        let mut is_in_placeholder = false;
        let mut classed = Vec::new();
        for bytes in tokens(line) {
            let token = &line[bytes.clone()];
            is_in_placeholder |= token == "‹".as_bytes();
            let is_literal = || LITERALS.iter().any(|literal| token.eq_ignore_ascii_case(literal.as_bytes()));
            let is_quoted = is_within(&quoted, bytes.start);
            let class = match token {
                _ if token.trim_ascii().is_empty() => continue,
                _ if is_in_placeholder => Class::Value,
                _ if !is_word(token) => Class::Mark,
                _ if token.iter().any(u8::is_ascii_digit) || is_literal() => Class::Value,
                _ if is_quoted || token.len() == 1 || input.has_word(token) => Class::Name,
                _ => Class::Wording,
            };
            is_in_placeholder &= token != "›".as_bytes();
            classed.push(Token { bytes, class });
        }
        Self { line, tokens: classed }
    }

    fn text(&self, token: &Token) -> &'a [u8] {
        &self.line[token.bytes.clone()]
    }

    /// The tokens of these classes that start within `bytes`.
    pub fn within(&self, bytes: Range<usize>, classes: &[Class]) -> Vec<&'a [u8]> {
        let first = self.tokens.partition_point(|token| token.bytes.start < bytes.start);
        let tokens = self.tokens[first..].iter().take_while(|token| token.bytes.start < bytes.end);
        tokens.filter(|token| classes.contains(&token.class)).map(|token| self.text(token)).collect()
    }

    pub fn all(&self, classes: &[Class]) -> Vec<&'a [u8]> {
        self.within(0..self.line.len(), classes)
    }

    pub fn wording(&self) -> Vec<&'a [u8]> {
        self.all(&[Class::Wording])
    }

    /// Whether it reads as a message, and not as a bare result: it has two words of its own, or a label.
    pub fn is_message(&self) -> bool {
        let is_label = |pair: &[Token]| pair[0].class == Class::Wording && self.text(&pair[1]) == b":";
        self.wording().len() >= 2 || self.tokens.windows(2).next().is_some_and(is_label)
    }

    /// Each two words of wording that stand side by side.
    pub fn phrases(&self) -> Vec<[&'a [u8]; 2]> {
        let pairs = self.tokens.windows(2).filter(|pair| pair.iter().all(|token| token.class == Class::Wording));
        let phrases = pairs.map(|pair| [self.text(&pair[0]), self.text(&pair[1])]);
        phrases.filter(|phrase| !phrase.iter().all(|word| is_filler(word))).collect()
    }

    /// Its punctuation, less what is in quotes or within a word.
    pub fn notation(&self) -> Vec<&'a [u8]> {
        let quoted = quoted_ranges(self.line);
        let is_letter = |at: Option<usize>| at.and_then(|at| self.line.get(at)).is_some_and(u8::is_ascii_alphabetic);
        let is_own = |token: &&Token| {
            let is_between_letters = is_letter(token.bytes.start.checked_sub(1)) && is_letter(Some(token.bytes.end));
            let is_hyphen = is_between_letters && self.text(token) == b"-";
            token.class == Class::Mark && !is_hyphen && !is_within(&quoted, token.bytes.start)
        };
        self.tokens.iter().filter(is_own).map(|token| self.text(token)).collect()
    }

    /// The order of its words and values, with each run of one class as one.
    pub fn outline(&self) -> Vec<bool> {
        let words = self.tokens.iter().filter(|token| token.class != Class::Mark);
        words.map(|token| token.class == Class::Value).dedup().take(4).collect()
    }
}

/// `ranges` are in order.
fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    let next = ranges.get(ranges.partition_point(|range| range.end <= at));
    next.is_some_and(|range| range.contains(&at))
}

/// The stretches in quotes, in order. An apostrophe within a word opens none.
pub(super) fn quoted_ranges(text: &[u8]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut from = 0;
    while let Some(offset) = text[from..].find_byteset(b"\"'`") {
        let start = from + offset;
        let closing: &[u8] = if text[start] == b'`' { b"`'" } else { &text[start..=start] };
        let is_apostrophe = text[start] == b'\'' && start > 0 && text[start - 1].is_ascii_alphabetic();
        from = start + 1;
        if let Some(length) = text[from..].find_byteset(closing).filter(|_| !is_apostrophe) {
            from += length + 1;
            ranges.push(start..from);
        }
    }
    ranges
}

/// Whether two words are one, spelt in two ways. No prefix counts, since `un` turns a meaning round.
pub(super) fn are_spellings(one: &[u8], other: &[u8]) -> bool {
    const SHORTEST: usize = 5;
    let is_text = |word: &[u8]| word.iter().all(|byte| byte.is_ascii_alphabetic() || b" -".contains(byte));
    let letters = |word: &[u8]| {
        word.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).dedup().collect::<Vec<_>>()
    };
    let mut words = [letters(one), letters(other)];
    words.sort_by_key(Vec::len);
    let [short, long] = words;
    if !is_text(one) || !is_text(other) || short.len() < SHORTEST || one.eq_ignore_ascii_case(other) {
        return false;
    }
    let lacks_vowel = |at: usize| b"aeiou".contains(&long[at]) && [&long[..at], &long[at + 1..]].concat() == short;
    short == long || (long.len() == short.len() + 1 && (2..long.len() - 1).any(lacks_vowel))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spelling_is_told_from_another_word() {
        for [one, other] in [["harbours", "harbors"], ["hitchance", "hit chance"], ["messsages", "messages"]] {
            assert!(are_spellings(one.as_bytes(), other.as_bytes()), "{one}");
        }
        for [one, other] in [["mounted", "unmounted"], ["typical", "atypical"], ["maximum", "minimum"]] {
            assert!(!are_spellings(one.as_bytes(), other.as_bytes()), "{one}");
        }
    }
}
