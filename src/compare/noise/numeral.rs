//! A value read as numbers with text around them, such as `1m23.50s`.

use bstr::ByteSlice;

/// A value with more numbers than this is an id, or a whole passage.
const MOST_NUMBERS: usize = 4;
/// Stands for each number in a value's unit.
pub(super) const NUMBER_MARK: u8 = 0;

pub(super) struct Numeral {
    /// The text around the numbers, with a mark in place of each.
    pub unit: Vec<u8>,
    pub numbers: Vec<Number>,
}

pub(super) struct Number {
    pub size: f64,
    /// How many digits follow its point.
    pub decimals: usize,
    /// Whether it starts with a zero that it does not need.
    pub is_padded: bool,
    pub last_digit: u8,
}

impl Numeral {
    pub fn of(value: &[u8]) -> Option<Self> {
        let mut numeral = Self { unit: Vec::new(), numbers: Vec::new() };
        let mut rest = value;
        while let Some(first) = rest.first() {
            let is_sign = *first == b'-' && rest.len() == value.len() && rest.get(1).is_some_and(u8::is_ascii_digit);
            if !is_sign && !first.is_ascii_digit() {
                numeral.unit.push(*first);
                rest = &rest[1..];
                continue;
            }
            if numeral.numbers.len() == MOST_NUMBERS {
                return None;
            }
            numeral.numbers.push(take_number(&mut rest)?);
            numeral.unit.push(NUMBER_MARK);
        }
        (!numeral.numbers.is_empty()).then_some(numeral)
    }

    /// A little-endian number in a binary file.
    pub fn of_bytes(value: &[u8]) -> Option<Self> {
        let size = value.iter().rev().fold(0.0, |sum, byte| sum * 256.0 + f64::from(*byte));
        let number = Number { size, decimals: 0, is_padded: false, last_digit: 0 };
        (value.len() <= 8).then(|| Self { unit: vec![NUMBER_MARK], numbers: vec![number] })
    }
}

/// Reads the number at the start of `text`, and moves past it.
fn take_number(text: &mut &[u8]) -> Option<Number> {
    let digits_from = |start: usize| text.iter().skip(start).take_while(|byte| byte.is_ascii_digit()).count();
    let start = usize::from(text[0] == b'-');
    let whole = digits_from(start);
    let mut end = start + whole;
    let decimals = if text.get(end) == Some(&b'.') { digits_from(end + 1) } else { 0 };
    if decimals > 0 {
        end += 1 + decimals;
    }
    let last_digit = text[end - 1];
    if matches!(text[end..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) {
        end += 2 + digits_from(end + 2);
    }
    let size: f64 = text[..end].to_str().ok()?.parse().ok()?;
    let is_padded = whole > 1 && text[start] == b'0';
    *text = &text[end..];
    size.is_finite().then_some(Number { size, decimals, is_padded, last_digit })
}

/// The range that some numbers come from, widened so that only what is clearly beyond it falls outside.
pub(super) fn range_of(sizes: &[f64]) -> std::ops::RangeInclusive<f64> {
    let mut sorted = sizes.to_vec();
    sorted.sort_by(f64::total_cmp);
    // One session that the machine held up must not widen the range for all.
    let strays = sorted.len() / 8;
    let least = sorted[strays];
    let most = sorted[sorted.len() - 1 - strays];
    let margin = most - least;
    least - margin..=most + margin
}

pub(super) fn median(sizes: &[f64]) -> f64 {
    let mut sorted = sizes.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied().unwrap_or_default()
}
