//! Cutting text into words, numbers, spaces and marks.

use std::ops::Range;

use bstr::ByteSlice;

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The tokens of `text`, which cover it. A number keeps its sign, its point and its exponent.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let token = start..token_end(text, start)?;
        start = token.end;
        Some(token)
    })
}

/// As [`tokens`], with each escape code for a style in one piece.
pub(super) fn tokens_and_codes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let code_end = |start: usize| {
        let parameters = text[start..].strip_prefix(b"\x1b[")?;
        let length = parameters.find_not_byteset(b"0123456789;:").filter(|at| parameters[*at] == b'm')?;
        Some(start + b"\x1b[m".len() + length)
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        let token = start..code_end(start).or_else(|| token_end(text, start))?;
        start = token.end;
        Some(token)
    })
}

fn token_end(text: &[u8], start: usize) -> Option<usize> {
    let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
    let first = *text.get(start)?;
    if first == b' ' {
        return Some(start + text[start..].iter().take_while(|byte| **byte == b' ').count());
    }
    let is_sign =
        first == b'-' && is_digit(start + 1) && !start.checked_sub(1).is_some_and(|at| is_word_byte(text[at]));
    let is_numeric = is_sign || is_digit(start);
    let mut end = start + usize::from(is_sign);
    while end < text.len() {
        let (character, size) = bstr::decode_utf8(&text[end..]);
        let joins_number = match text[end] {
            b'.' => is_numeric && is_digit(end + 1),
            b'+' | b'-' => is_numeric && is_digit(end + 1) && is_mantissa(&text[start..end]),
            _ => false,
        };
        if joins_number || character.is_some_and(|character| character.is_alphanumeric() || character == '_') {
            end += size;
        } else {
            return Some(if end == start { end + size } else { end });
        }
    }
    Some(end)
}

/// `1.5e`, but not the `12e` of a hex id.
fn is_mantissa(text: &[u8]) -> bool {
    let digits = text.strip_suffix(b"e").or_else(|| text.strip_suffix(b"E"));
    digits.is_some_and(|digits| is_number(digits) && (digits.contains(&b'.') || digits.len() == 1))
}

pub fn is_number(token: &[u8]) -> bool {
    number(token).is_some()
}

pub(super) fn number(token: &[u8]) -> Option<f64> {
    let starts_like_one = token.strip_prefix(b"-").unwrap_or(token).first()?.is_ascii_digit();
    token.to_str().ok().filter(|_| starts_like_one)?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Whether the token is a word or a number, as opposed to spaces or a mark.
pub(super) fn is_word(token: &[u8]) -> bool {
    token.len() > 1 && token[0] == b'-'
        || token.chars().next().is_some_and(|first| first.is_alphanumeric() || first == '_')
}

/// Whether the token is a word of some language, as opposed to a number or an id.
pub(super) fn is_plain_word(token: &[u8]) -> bool {
    is_word(token) && !token.iter().any(u8::is_ascii_digit) && !token.iter().all(u8::is_ascii_hexdigit)
}

/// `text` with every number as `0`.
pub(super) fn without_numbers(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    for byte in text {
        match (byte, plain.as_slice()) {
            (b'0'..=b'9', [.., b'0']) => {}
            (b'0'..=b'9', [.., b'0', b'.']) => drop(plain.pop()),
            (b'0'..=b'9', _) => plain.push(b'0'),
            _ => plain.push(*byte),
        }
    }
    plain
}

/// The lines of `text`, each with its line end.
pub(super) fn lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::with_capacity(line_count(text));
    lines.extend(text.lines_with_terminator());
    lines
}

pub(super) fn line_count(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count() + usize::from(text.last().is_some_and(|last| *last != b'\n'))
}

/// The offset of each piece, and then of their end.
pub(super) fn offsets(start: usize, pieces: &[&[u8]]) -> Vec<usize> {
    let mut end = start;
    let ends = pieces.iter().map(|piece| {
        end += piece.len();
        end
    });
    [start].into_iter().chain(ends).collect()
}

/// The length of what `old` and `new` share at the start. Whole blocks compare far sooner than their items.
pub(super) fn shared_start<T: PartialEq>(old: &[T], new: &[T]) -> usize {
    const BLOCK: usize = 32;
    let blocks = old.as_chunks::<BLOCK>().0.iter().zip(new.as_chunks::<BLOCK>().0);
    let start = BLOCK * blocks.take_while(|(old, new)| old == new).count();
    start + old[start..].iter().zip(&new[start..]).take_while(|(old, new)| old == new).count()
}

/// The lengths of what `old` and `new` share at the start, and then at the end.
pub(super) fn shared_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let start = shared_start(old, new);
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    (start, ends.take_while(|(old, new)| old == new).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stay_whole() {
        let text = "x=-1.5e-3,  é2 a-1 12e-4 $6.\n";
        let cut: Vec<_> = tokens(text.as_bytes()).map(|token| &text[token]).collect();
        assert_eq!(
            cut,
            ["x", "=", "-1.5e-3", ",", "  ", "é2", " ", "a", "-", "1", " ", "12e", "-", "4", " ", "$", "6", ".", "\n"]
        );
    }
}
