//! Words for how the values of a noisy place are unlike.
//!
//! No single value shows that, and a verdict on one would never hold again. So a diff shows what each version's values
//! have in common, in words that the next run finds too, and its remark gives the values.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use itertools::Itertools;

use super::earlier::Link;
use super::kinds::Kinds;
use super::numeral::{NUMBER_MARK, Numeral, median};
use super::order::counted;
use super::shape::{Aspect, Shape};
use crate::compare::tokens::shared_start;
use crate::model::{Pair, Side, text};

pub(in crate::compare) const NOISE_MARK: &str = "‹noise›";
const MOST_LISTED: usize = 8;

impl Shape<'_> {
    /// What stands in the place on each side, if `aspects` are unlike. The two texts are not equal.
    pub fn described(&self, aspects: &BTreeSet<Aspect>) -> Pair<Vec<u8>> {
        let mut texts = Pair::from_fn(|side| self.description(side, aspects));
        if texts.old == texts.new {
            texts.new.extend(format!("‹{}›", self.shift(aspects)).bytes());
        }
        texts
    }

    /// How the new values differ from the old, where each alone has the same description.
    fn shift(&self, aspects: &BTreeSet<Aspect>) -> String {
        let by = |amounts: Pair<f64>, [more, less]: [&str; 2]| {
            let amount = amounts.new - amounts.old;
            let about = power_of_ten(amount.abs().log10().round());
            (amount != 0.0).then(|| format!("{} by about {about}", if amount > 0.0 { more } else { less }))
        };
        let lengths = |side: Side| self.values[side].iter().map(|value| value.len() as f64).collect_vec();
        let commonest = |side: Side| counted(self.values[side].iter()).into_iter().max_by_key(|(_, count)| *count);
        let shift = if aspects.contains(&Aspect::Range) {
            by(Pair::from_fn(|side| median(&self.sizes(side))), ["higher", "lower"])
        } else if aspects.contains(&Aspect::Length) {
            by(Pair::from_fn(|side| median(&lengths(side))), ["longer", "shorter"])
        } else if aspects.contains(&Aspect::Values) {
            let most = commonest(Side::New).filter(|(_, count)| 3 * count > 2 * self.values.new.len());
            most.map(|(value, _)| format!("mostly {}", shown(value)))
        } else {
            aspects.contains(&Aspect::Links).then(|| "no longer goes with the values before it".to_owned())
        };
        shift.unwrap_or_else(|| "varies in another way".to_owned())
    }

    fn description(&self, side: Side, aspects: &BTreeSet<Aspect>) -> Vec<u8> {
        /// A few numbers above this are most likely times or counters, which the next run will not have.
        const LARGEST_LISTED: f64 = 1e6;
        let values = &self.values[side];
        if values.iter().all_equal() {
            return values.first().map(|value| value.to_vec()).unwrap_or_default();
        }
        let distinct = self.distinct(side);
        let is_list = distinct.len() <= MOST_LISTED && 4 * distinct.len() <= values.len();
        if is_list && median(&self.sizes(side)) <= LARGEST_LISTED {
            return format!("‹{}›", distinct.iter().map(|value| shown(value)).join(" or ")).into_bytes();
        }
        let ends = self.steady_ends(side, aspects.contains(&Aspect::Bytes));
        let middles: Vec<_> =
            values.iter().map(|value| &value[ends.start.len()..value.len() - ends.end.len()]).collect();
        let words: Vec<_> = aspects.iter().filter_map(|aspect| self.words(side, *aspect, &middles)).collect();
        let middle = if words.is_empty() { NOISE_MARK.to_owned() } else { format!("‹{}›", words.join(", ")) };
        [ends.start, middle.as_bytes(), ends.end].concat()
    }

    fn words(&self, side: Side, aspect: Aspect, middles: &[&[u8]]) -> Option<String> {
        let numbers = || self.numerals_of(side).filter_map(|numeral| numeral.numbers.last());
        match aspect {
            Aspect::Values | Aspect::Unit | Aspect::Bytes => None,
            Aspect::Range => {
                let size = median(&self.sizes(side));
                let power = size.abs().log10().floor();
                let bound = |power: f64| size.signum() * power_of_ten(power);
                Some(if size == 0.0 {
                    "about 0".to_owned()
                } else {
                    format!("{} to {}", bound(power), bound(power + 1.0))
                })
            }
            Aspect::Decimals => {
                let count = numbers().map(|number| number.decimals).all_equal_value().ok()?;
                Some(text::counted(count, "decimal"))
            }
            Aspect::Padding => numbers().any(|number| number.is_padded).then(|| "padded with zeros".to_owned()),
            Aspect::LastDigit => {
                let digit = numbers().map(|number| number.last_digit).all_equal_value().ok()?;
                Some(format!("ends in {}", char::from(digit)))
            }
            Aspect::Length => Some(format!("{} long", middles.iter().map(|it| it.len()).all_equal_value().ok()?)),
            Aspect::Kinds => Kinds::of_all(middles).pattern(),
            Aspect::Links => {
                let repeats = |links: &Vec<Link>| links.iter().any(|link| matches!(link, Link::Repeats { .. }));
                self.links[side].iter().all(repeats).then(|| "as earlier".to_owned())
            }
        }
    }

    /// The text that all values of one version start and end with. Unless it is to be `exact`, that is short of what
    /// could be the slow part of a number or an id.
    fn steady_ends(&self, side: Side, exact: bool) -> Ends<'_> {
        let values = &self.values[side];
        let first = values[0];
        if let Ok(unit) = self.numerals_of(side).map(|numeral| &numeral.unit).all_equal_value()
            && self.numerals_of(side).count() == values.len()
        {
            let start = unit.find_byte(NUMBER_MARK).unwrap_or(0);
            let end = unit.iter().rev().position(|byte| *byte == NUMBER_MARK).unwrap_or(0);
            return Ends { start: &first[..start], end: &first[first.len() - end..] };
        }
        let shared_end = |value: &&[u8]| first.iter().rev().zip(value.iter().rev()).take_while(|(a, b)| a == b).count();
        let start = values.iter().map(|value| shared_start(first, value)).min().unwrap_or(0);
        let room = values.iter().map(|value| value.len() - start).min().unwrap_or(0);
        let end = values.iter().map(shared_end).min().unwrap_or(0).min(room);
        let could_vary =
            |character: char| (!exact && character.is_ascii_hexdigit()) || character == char::REPLACEMENT_CHARACTER;
        Ends {
            start: first[..start].trim_end_with(could_vary),
            end: first[first.len() - end..].trim_start_with(could_vary),
        }
    }

    fn numerals_of(&self, side: Side) -> impl Iterator<Item = &Numeral> {
        self.numerals.iter().flat_map(move |numerals| numerals[side].iter().flatten())
    }

    fn sizes(&self, side: Side) -> Vec<f64> {
        self.numerals_of(side).filter_map(|numeral| numeral.numbers.last()).map(|number| number.size).collect()
    }

    /// In order: numbers by their size.
    fn distinct(&self, side: Side) -> Vec<&[u8]> {
        let size = |index: usize| {
            let numeral = self.numerals.as_ref().and_then(|numerals| numerals[side][index].as_ref());
            numeral.map(|numeral| numeral.numbers.iter().map(|number| number.size).collect::<Vec<_>>())
        };
        let values = &self.values[side];
        let by_size = |one: &usize, other: &usize| {
            let order = size(*one).partial_cmp(&size(*other)).unwrap_or(std::cmp::Ordering::Equal);
            order.then(values[*one].cmp(values[*other]))
        };
        (0..values.len()).sorted_by(by_size).map(|index| values[index]).dedup().collect()
    }

    /// The values of both versions, for a remark.
    pub fn examples(&self) -> String {
        const MOST_EXAMPLES: usize = 4;
        let examples = |side| match self.distinct(side).as_slice() {
            [only] => format!("always {}", shown(only)),
            all if all.len() <= MOST_EXAMPLES => {
                let count = |value: &[u8]| self.values[side].iter().filter(|other| **other == value).count();
                all.iter().map(|value| format!("{} in {}", shown(value), count(value))).join(", ")
            }
            [least, .., most] if self.numerals.is_some() => format!("{} to {}", shown(least), shown(most)),
            all => format!("{}, …", all[..2].iter().map(|value| shown(value)).join(", ")),
        };
        format!("over {} sessions, old: {}; new: {}", self.values.new.len(), examples(Side::Old), examples(Side::New))
    }
}

struct Ends<'a> {
    start: &'a [u8],
    end: &'a [u8],
}

/// Read from text, since `powf` gives 0.010000000000000002.
fn power_of_ten(power: f64) -> f64 {
    format!("1e{power}").parse().unwrap_or_default()
}

fn shown(value: &[u8]) -> String {
    text::shortened(&text::visible(value), 24)
}

/// What stands for the values of a place in which only the new version varies.
pub(super) fn varying(values: Vec<&[u8]>) -> Vec<u8> {
    let shape = Shape::new(crate::compare::edits::Form::Text, Pair { old: values, new: Vec::new() });
    let ends = shape.steady_ends(Side::Old, false);
    let what = if shape.numerals.is_some() { "‹a number that varies›" } else { "‹a word that varies›" };
    [ends.start, what.as_bytes(), ends.end].concat()
}

/// How often the new version did what the old one never has, unless that was every time.
pub(super) fn rarity(odd: usize, samples: Pair<usize>) -> Option<String> {
    let Pair { old, new } = samples;
    (odd < new)
        .then(|| format!("the new version did this in {odd} of {new} sessions, and the old one in none of {old}"))
}
