//! Whether the values that the new version shows in a noisy place could have come from the old one.
//!
//! If the versions behave alike, it is chance which of them any sample came from. So something that is seen often on
//! one side and never on the other has a known, small chance of being luck.

use std::collections::{HashMap, HashSet};

use super::edits::Form;
use super::tokens::{is_word, number, tokens};
use crate::model::{Hash, text};

/// Whether more samples could change an outcome, and how many to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Settled,
    /// Each version has agreed with itself so far. A small change may yet be a die roll. Tests that changed in the
    /// same way have the same `signature`.
    Steady {
        is_small: bool,
        signature: Hash,
    },
    /// There are signs of noise. This many samples of both versions are wanted, and of the old one in all.
    Open {
        pairs: usize,
        olds: usize,
    },
}

impl Doubt {
    /// Samples of each version for a place that has been seen to vary.
    pub const NOISY_PAIRS: usize = 8;

    /// The doubt about two parts together.
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Settled, doubt) | (doubt, Self::Settled) => doubt,
            (Self::Steady { is_small, signature }, Self::Steady { is_small: also_small, signature: next }) => {
                Self::Steady { is_small: is_small && also_small, signature: Hash::of_value(&(signature, next)) }
            }
            (Self::Open { pairs, olds }, Self::Open { pairs: more_pairs, olds: more_olds }) => {
                Self::Open { pairs: pairs.max(more_pairs), olds: olds.max(more_olds) }
            }
            (open @ Self::Open { .. }, _) | (_, open) => open,
        }
    }
}

/// The chance that all `hits` fall among the `side` samples of one version, when the other has `other` samples.
pub(super) fn chance_of_one_side(hits: usize, side: usize, other: usize) -> f64 {
    (0..hits).map(|hit| (side - hit) as f64 / (side + other - hit) as f64).product()
}

/// The kinds of character in some text. Digits are one kind, letters are four, and each mark is its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(u128);

impl Shape {
    const EMPTY: u8 = b'1';
    const BEYOND_ASCII: u8 = b'2';

    pub fn of(value: &[u8]) -> Self {
        let kind = |byte: &u8| match byte {
            b'0'..=b'9' => b'0',
            b'a'..=b'f' => b'a',
            b'g'..=b'z' => b'g',
            b'A'..=b'F' => b'A',
            b'G'..=b'Z' => b'G',
            0x80.. => Self::BEYOND_ASCII,
            _ => *byte,
        };
        Self(
            value
                .iter()
                .map(kind)
                .chain(value.is_empty().then_some(Self::EMPTY))
                .fold(0, |kinds, kind| kinds | 1 << kind),
        )
    }

    pub fn of_all(values: &[&[u8]]) -> Self {
        Self(values.iter().fold(0, |kinds, value| kinds | Self::of(value).0))
    }

    fn kinds(self) -> impl Iterator<Item = u8> {
        (0..128).filter(move |kind| self.0 & 1 << kind != 0)
    }

    /// A regex for text of this shape on one line.
    pub fn pattern(self) -> Option<String> {
        let mut class = String::new();
        for kind in self.kinds() {
            match kind {
                b'0' => class.push_str("0-9"),
                b'a' | b'A' => class.extend([kind, b'-', kind + 5].map(char::from)),
                b'g' | b'G' => class.extend([kind, b'-', kind + 19].map(char::from)),
                Self::BEYOND_ASCII => class.push_str(r"\P{ascii}"),
                Self::EMPTY | 0..b' ' | 0x7f => return None,
                _ => class.push_str(&regex::escape(&char::from(kind).to_string())),
            }
        }
        Some(if class == "0-9" {
            r"\d+".to_owned()
        } else {
            format!("[{}]+", class.replace("a-fg-z", "a-z").replace("A-FG-Z", "A-Z"))
        })
    }
}

/// What the old version has shown in one place.
pub(super) struct Habit<'a> {
    form: Form,
    values: &'a [&'a [u8]],
    counts: HashMap<&'a [u8], usize>,
    shape: Shape,
    is_numeric: bool,
}

/// The strongest sign that the two versions draw their values differently.
pub(super) struct Suspicion {
    /// The chance of seeing it by luck.
    pub chance: f64,
    /// The new sample that shows it best.
    pub sample: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Feature<'a> {
    Value(&'a [u8]),
    Word(&'a [u8]),
    Length(usize),
    Kind(u8),
    Byte(usize, u8),
}

impl<'a> Habit<'a> {
    pub fn new(form: Form, values: &'a [&'a [u8]]) -> Self {
        let counts = itertools::Itertools::counts(values.iter().copied());
        let is_numeric = values.iter().all(|value| magnitude(form, value).is_some());
        Self { form, values, counts, shape: Shape::of_all(values), is_numeric }
    }

    /// Whether values repeat, as a die's do, so that rare ones take many samples to meet.
    pub fn has_few_values(&self) -> bool {
        self.counts.len() * 4 <= self.values.len() * 3
    }

    /// Whether one value, taken alone, is of a kind that the old version has shown.
    pub fn admits(&self, value: &[u8]) -> bool {
        match self.form {
            _ if self.counts.contains_key(value) => true,
            Form::Binary => {
                self.values.iter().any(|seen| seen.len() == value.len() || seen.len() != self.values[0].len())
            }
            // Once no word has been seen only once, the list of words is probably whole.
            Form::Text => {
                let may_be_more = self.is_numeric || self.counts.values().any(|count| *count == 1);
                may_be_more && Shape::of(value).0 & !self.shape.0 == 0
            }
        }
    }

    /// Compares as many values of each version, since those were sampled over the same stretch of time.
    pub fn suspicion(&self, new: &[&'a [u8]]) -> Suspicion {
        let pairs = self.values.len().min(new.len());
        let (old, new) = (&self.values[..pairs], &new[..pairs]);
        let mut seen: HashMap<Feature, [Vec<usize>; 2]> = HashMap::new();
        for (side, values) in [old, new].into_iter().enumerate() {
            for (sample, value) in values.iter().enumerate() {
                self.features(value)
                    .into_iter()
                    .for_each(|feature| seen.entry(feature).or_default()[side].push(sample));
            }
        }
        let one_sided = seen.into_values().filter(|sides| sides.iter().any(Vec::is_empty));
        let ranges = [[outside(self.form, new, old), Vec::new()], [Vec::new(), outside(self.form, old, new)]];
        let signs = one_sided.chain(ranges).map(|[old, new]| (old.len().max(new.len()), new.first().copied()));
        let (hits, sample) = signs.max().unwrap_or_default();
        Suspicion { chance: chance_of_one_side(hits, pairs, pairs), sample: sample.unwrap_or(0) }
    }

    fn features(&self, value: &'a [u8]) -> HashSet<Feature<'a>> {
        const BYTES_TOLD_APART: usize = 64;
        let mut features = HashSet::from([Feature::Value(value)]);
        if self.form == Form::Binary {
            features.extend(value.iter().take(BYTES_TOLD_APART).enumerate().map(|(at, byte)| Feature::Byte(at, *byte)));
        } else {
            features.extend(Shape::of(value).kinds().map(Feature::Kind));
        }
        if !self.is_numeric {
            features.insert(Feature::Length(value.len()));
            features.extend(tokens(value).map(|token| &value[token]).filter(|token| is_word(token)).map(Feature::Word));
        }
        features
    }

    /// The values of both versions, in words.
    pub fn described_beside(&self, new: &[&[u8]]) -> String {
        let describe = |values: &[&[u8]]| {
            let mut distinct = values.to_vec();
            distinct.sort_by(|one, other| {
                magnitude(self.form, one)
                    .partial_cmp(&magnitude(self.form, other))
                    .unwrap_or(std::cmp::Ordering::Equal)
                    .then(one.cmp(other))
            });
            distinct.dedup();
            let shown = |value: &&[u8]| match magnitude(self.form, value).filter(|_| self.form == Form::Binary) {
                Some(number) => number.to_string(),
                None => text::shortened(&text::visible(value), 24),
            };
            match distinct.as_slice() {
                [only] => format!("always {}", shown(only)),
                [least, .., most] if self.is_numeric => format!("{} to {}", shown(least), shown(most)),
                _ => distinct
                    .iter()
                    .take(4)
                    .map(shown)
                    .chain((distinct.len() > 4).then(|| "…".to_owned()))
                    .collect::<Vec<_>>()
                    .join(", "),
            }
        };
        format!("over {} sessions, old: {}; new: {}", new.len(), describe(self.values), describe(new))
    }
}

fn magnitude(form: Form, value: &[u8]) -> Option<f64> {
    match form {
        Form::Text => number(value),
        Form::Binary => {
            (value.len() <= 8).then(|| value.iter().rev().fold(0.0, |sum, byte| sum * 256.0 + f64::from(*byte)))
        }
    }
}

/// The samples among `values` that lie clearly outside the range of `known`.
fn outside(form: Form, known: &[&[u8]], values: &[&[u8]]) -> Vec<usize> {
    let numbers = |values: &[&[u8]]| values.iter().map(|value| magnitude(form, value)).collect::<Option<Vec<_>>>();
    let (Some(mut known), Some(values)) = (numbers(known), numbers(values)) else { return Vec::new() };
    known.sort_by(f64::total_cmp);
    let (samples, least, most) = (known.len(), known[0], known[known.len() - 1]);
    known.dedup();
    // A range with few values has been seen whole. Any other reaches further than its samples do.
    let margin = if known.len() * 2 <= samples { 0.0 } else { (most - least) / 2.0 };
    (0..values.len()).filter(|at| values[*at] < least - margin || values[*at] > most + margin).collect()
}
