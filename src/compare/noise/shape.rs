//! The shape of one noisy place: what its values have in common, and whether the new version's values fit that.

use foldhash::HashSet;
use itertools::Itertools;

use super::doubt::Hint;
use super::earlier::{EarlierValues, Link};
use super::kinds::Kinds;
use super::numeral::{Numeral, range_of};
use super::order::counted;
use super::signs::{Gap, Rule, Signs, Tally};
use crate::compare::edits::Form;
use crate::model::{Pair, Side};

/// Bytes are told apart by their position up to this far from each end of a value.
const BYTES_TOLD_APART: usize = 48;
const MOST_FEW_VALUES: usize = 24;
/// With fewer, the numbers that were seen say little about those that can come.
const MANY_SAMPLES: usize = 64;

/// What can be unlike about the values of two versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Aspect {
    Values,
    Unit,
    Range,
    Decimals,
    Padding,
    LastDigit,
    Length,
    Kinds,
    Bytes,
    /// How it relates to earlier places.
    Links,
}

#[derive(PartialEq, Eq, Hash)]
enum Feature<'a> {
    Value(&'a [u8]),
    Unit(&'a [u8]),
    /// Each of these names one number of the value by its index.
    Beyond {
        number: usize,
        range_of: Side,
    },
    Decimals {
        number: usize,
        count: usize,
    },
    Padded {
        number: usize,
    },
    LastDigit {
        number: usize,
        digit: u8,
    },
    Length(usize),
    Kind(u8),
    Byte {
        from_start: usize,
        byte: u8,
    },
    LateByte {
        from_end: usize,
        byte: u8,
    },
    LengthBeyond {
        range_of: Side,
    },
    Link(Link),
}

impl Feature<'_> {
    fn aspect(&self) -> Aspect {
        match self {
            Self::Value(_) => Aspect::Values,
            Self::Unit(_) => Aspect::Unit,
            Self::Beyond { .. } => Aspect::Range,
            Self::Decimals { .. } => Aspect::Decimals,
            Self::Padded { .. } => Aspect::Padding,
            Self::LastDigit { .. } => Aspect::LastDigit,
            Self::Length(_) | Self::LengthBeyond { .. } => Aspect::Length,
            Self::Kind(_) => Aspect::Kinds,
            Self::Byte { .. } | Self::LateByte { .. } => Aspect::Bytes,
            Self::Link(_) => Aspect::Links,
        }
    }
}

/// The values of one place, in each sample that has one.
pub(super) struct Shape<'a> {
    form: Form,
    pub values: Pair<Vec<&'a [u8]>>,
    /// Where the old values are numbers in a few units, each value read so.
    pub numerals: Option<Pair<Vec<Option<Numeral>>>>,
    pub links: Pair<Vec<Vec<Link>>>,
}

impl<'a> Shape<'a> {
    /// The old version has at least one value.
    pub fn new(form: Form, values: Pair<Vec<&'a [u8]>>) -> Self {
        let read = if form == Form::Text { Numeral::of } else { Numeral::of_bytes };
        let old: Vec<_> = values.old.iter().map_while(|value| read(value).map(Some)).collect();
        let units = old.iter().flatten().map(|numeral| &numeral.unit).unique().count();
        let is_numeric = old.len() == values.old.len() && units <= (old.len() / 4).clamp(1, 3);
        let numerals = is_numeric.then(|| Pair { old, new: values.new.iter().map(|value| read(value)).collect() });
        Self { form, values, numerals, links: Pair::default() }
    }

    /// For a place that every sample has.
    pub fn note_links(&mut self, earlier: &mut EarlierValues) {
        self.links = earlier.links(self.values.as_ref().map(Vec::as_slice));
    }

    /// Whether values recur, as a die's do, so that enough samples show them all.
    pub fn has_few_values(&self) -> bool {
        let all = self.values.iter().flatten();
        let distinct = all.clone().collect::<HashSet<_>>().len();
        distinct <= MOST_FEW_VALUES && 4 * distinct <= 3 * all.count()
    }

    /// For each new value, whether it is so unlike all the old ones that once is enough.
    pub fn oddities(&self) -> Vec<bool> {
        let old = &self.values.old;
        let is_hex = |value: &[u8]| !value.is_empty() && value.iter().all(u8::is_ascii_hexdigit);
        let is_number_or_id = |value: &[u8]| is_hex(value) || value.iter().any(u8::is_ascii_digit);
        // An id with other letters may by rare chance have no digit.
        let are_numbers_or_ids =
            self.numerals.is_some() || old.iter().all(|value| is_hex(value.strip_prefix(b"0x").unwrap_or(value)));
        let is_one_length = old.iter().map(|value| value.len()).all_equal();
        let is_whole_list = self.is_whole_list();
        let is_negative = |value: &[u8]| matches!(value, [b'-', b'0'..=b'9', ..]);
        let is_never_negative = self.numerals.is_some() && !old.iter().any(|value| is_negative(value));
        let known: HashSet<_> = old.iter().collect();
        let is_odd = |value: &&[u8]| match self.form {
            _ if known.contains(value) => false,
            Form::Binary => is_one_length && value.len() != old[0].len(),
            Form::Text if is_never_negative && is_negative(value) => true,
            Form::Text => is_whole_list || (are_numbers_or_ids && !is_number_or_id(value)),
        };
        self.values.new.iter().map(is_odd).collect()
    }

    /// Whether the old version has probably shown every value that it has.
    fn is_whole_list(&self) -> bool {
        let old = &self.values.old;
        let fewest_runs = counted(old.iter().dedup()).into_values().min().unwrap_or(0);
        if fewest_runs < runs_for_whole_list(old.len()) {
            return false;
        }
        if old.len() < MANY_SAMPLES {
            return self.numerals.is_none();
        }
        // Values that move on with the clock are never all seen.
        let (early, late) = old.split_at(old.len() / 2);
        early.iter().collect::<HashSet<_>>() == late.iter().collect()
    }

    /// Adds the signs that the versions' values are unlike, each under `label`'s name for its aspect.
    pub fn report<G>(&self, signs: &mut Signs<G>, label: impl Fn(Aspect) -> G) {
        let pairs = self.values.old.len().min(self.values.new.len());
        let mut tally = Tally::new(pairs);
        for side in Side::BOTH {
            for (sample, value) in self.values[side].iter().enumerate().take(pairs) {
                tally.add(side, sample, Feature::Value(value));
                for link in self.links[side].get(sample).into_iter().flatten() {
                    tally.add(side, sample, Feature::Link(*link));
                }
                if self.numerals.is_none() || self.form == Form::Binary {
                    self.add_bytes(value, |feature| tally.add(side, sample, feature));
                }
            }
        }
        if let Some(numerals) = &self.numerals {
            add_numerals(numerals.as_ref().map(|numerals| &numerals[..pairs]), &mut tally);
        } else if pairs > 0 {
            add_lengths(self.values.as_ref().map(|values| &values[..pairs]), &mut tally);
        }
        let has_few_values = self.has_few_values();
        tally.report(signs, |feature| self.rule(feature, has_few_values), |feature| label(feature.aspect()));
    }

    fn add_bytes(&self, value: &[u8], mut add: impl FnMut(Feature<'a>)) {
        add(Feature::Length(value.len()));
        for (from_start, &byte) in value.iter().take(BYTES_TOLD_APART).enumerate() {
            add(Feature::Byte { from_start, byte });
        }
        for (from_end, &byte) in value.iter().rev().take(BYTES_TOLD_APART).enumerate() {
            add(Feature::LateByte { from_end, byte });
        }
        if self.form == Form::Text {
            for kind in Kinds::of(value).each() {
                add(Feature::Kind(kind));
            }
        }
    }

    fn rule(&self, feature: &Feature, has_few_values: bool) -> Rule {
        let steady = Rule { if_always: Hint::Weak, ..Rule::plain(Gap::OneSided) };
        match feature {
            Feature::Value(_) => Rule {
                gap: if self.numerals.is_some() { Gap::OneSided } else { Gap::Lopsided },
                if_never: if has_few_values { Hint::Weak } else { Hint::None },
                if_always: Hint::Strong,
            },
            Feature::Beyond { .. } | Feature::LengthBeyond { .. } => Rule::plain(Gap::Lopsided),
            Feature::Link(Link::Repeats { .. }) => Rule { if_always: Hint::Strong, ..Rule::plain(Gap::Wide) },
            Feature::Link(Link::IsBelowLast | Link::ComesWith { .. }) => Rule { if_never: Hint::Weak, ..steady },
            Feature::Padded { .. } => Rule { if_never: Hint::Weak, ..steady },
            Feature::Kind(_) => Rule { if_never: Hint::Weak, ..Rule::plain(Gap::OneSided) },
            Feature::Unit(_) | Feature::Decimals { .. } | Feature::Length(_) => steady,
            Feature::LastDigit { .. } | Feature::Byte { .. } | Feature::LateByte { .. } => Rule::plain(Gap::OneSided),
        }
    }
}

fn add_lengths(values: Pair<&[&[u8]]>, tally: &mut Tally<Feature>) {
    let lengths = values.map(|values| values.iter().map(|value| value.len() as f64).collect_vec());
    for range_of in Side::BOTH {
        let range = super::numeral::range_of(&lengths[range_of]);
        for side in Side::BOTH {
            for sample in lengths[side].iter().positions(|length| !range.contains(length)) {
                tally.add(side, sample, Feature::LengthBeyond { range_of });
            }
        }
    }
}

fn add_numerals<'a>(numerals: Pair<&'a [Option<Numeral>]>, tally: &mut Tally<Feature<'a>>) {
    let Some(Some(first)) = numerals.old.first() else { return };
    // Sizes in other units cannot be compared.
    let sizes = |side: Side, number: usize| -> Vec<f64> {
        let alike = numerals[side].iter().flatten().filter(|numeral| numeral.unit == first.unit);
        alike.map(|numeral| numeral.numbers[number].size).collect()
    };
    let ranges = Pair::from_fn(|side| {
        let all = (0..first.numbers.len()).map(|number| sizes(side, number));
        all.filter(|sizes| !sizes.is_empty()).map(|sizes| range_of(&sizes)).collect_vec()
    });
    for side in Side::BOTH {
        for (sample, numeral) in numerals[side].iter().enumerate() {
            let Some(numeral) = numeral else { continue };
            let mut add = |feature| tally.add(side, sample, feature);
            add(Feature::Unit(&numeral.unit));
            for (number, read) in numeral.numbers.iter().enumerate() {
                add(Feature::Decimals { number, count: read.decimals });
                add(Feature::LastDigit { number, digit: read.last_digit });
                if read.size < 0.0 {
                    add(Feature::Kind(b'-'));
                }
                if read.is_padded {
                    add(Feature::Padded { number });
                }
                for range_of in Side::BOTH {
                    let range = ranges[range_of].get(number).filter(|_| numeral.unit == first.unit);
                    if range.is_some_and(|range| !range.contains(&read.size)) {
                        add(Feature::Beyond { number, range_of });
                    }
                }
            }
        }
    }
}

/// In how many runs of samples each value must have come up, for there to be probably no others. Sessions that follow
/// each other may share a clock or a seed, so a run of them counts as one.
pub(super) fn runs_for_whole_list(samples: usize) -> usize {
    if samples < MANY_SAMPLES { 2 } else { 4 }
}
