//! How the values of a noisy place relate to those of earlier places in the same session, in any part.

use std::cmp::Ordering;

use foldhash::HashMap;
use itertools::Itertools;

use super::numeral::Numeral;
use crate::model::{Pair, Side};

/// A place is held against this many choices before it, each of at most this many values.
const MOST_CHOICES: usize = 4;
const MOST_CHOICE_VALUES: usize = 3;

/// Places are counted through all parts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Link {
    /// An id that is printed twice must stay one id.
    Repeats { place: usize },
    /// A list that is sorted must stay so.
    IsBelowLast,
    /// `ok` must go on coming with exit status 0.
    ComesWith { place: usize, value: usize, own_value: usize },
}

/// The values of the places so far.
#[derive(Default)]
pub(in crate::compare) struct EarlierValues {
    places: usize,
    /// By version and sample, the first place that showed each value.
    first_places: Pair<Vec<HashMap<Vec<u8>, usize>>>,
    last: Option<Pair<Vec<Vec<u8>>>>,
    choices: Vec<Choice>,
}

/// A place with very few values.
struct Choice {
    place: usize,
    /// The number of each sample's value.
    values: Pair<Vec<usize>>,
}

impl EarlierValues {
    /// Notes the values of the next place, which every sample has, and gives the links of each.
    pub(super) fn links(&mut self, values: Pair<&[&[u8]]>) -> Pair<Vec<Vec<Link>>> {
        self.places += 1;
        let mut links = values.map(|values| vec![Vec::new(); values.len()]);
        self.add_repeats(values, &mut links);
        self.add_order(values, &mut links);
        self.add_choices(values, &mut links);
        links
    }

    fn add_repeats(&mut self, values: Pair<&[&[u8]]>, links: &mut Pair<Vec<Vec<Link>>>) {
        for side in Side::BOTH {
            let first_places = &mut self.first_places[side];
            first_places.resize_with(first_places.len().max(values[side].len()), HashMap::default);
            for ((value, first_places), links) in values[side].iter().zip(first_places).zip(&mut links[side]) {
                let place = *first_places.entry(id_in(value).to_vec()).or_insert(self.places);
                if place != self.places {
                    links.push(Link::Repeats { place });
                }
            }
        }
    }

    fn add_order(&mut self, values: Pair<&[&[u8]]>, links: &mut Pair<Vec<Vec<Link>>>) {
        let owned = values.map(|values| values.iter().map(|value| value.to_vec()).collect_vec());
        let Some(last) = self.last.replace(owned) else { return };
        let are_numbers = last.iter().flatten().map(Vec::as_slice).chain(values.iter().copied().flatten().copied());
        let are_numbers = { are_numbers }.all(|value| size_of(value).is_some());
        let order = |one: &[u8], other: &[u8]| match (size_of(one), size_of(other)) {
            (Some(one), Some(other)) if are_numbers => one.total_cmp(&other),
            _ => one.cmp(other),
        };
        // Two values of unlike size are in order for no other reason, and a slightly faster version can change that.
        let reaches = |from: &[&[u8]], into: &[&[u8]]| {
            let most = from.iter().max_by(|one, other| order(one, other));
            most.is_some_and(|most| into.iter().any(|value| order(value, most) == Ordering::Less))
        };
        let overlaps = |side: Side| {
            let last = last[side].iter().map(Vec::as_slice).collect_vec();
            reaches(&last, values[side]) && reaches(values[side], &last)
        };
        if !Side::BOTH.into_iter().all(overlaps) {
            return;
        }
        for side in Side::BOTH {
            for ((value, last), links) in values[side].iter().zip(&last[side]).zip(&mut links[side]) {
                if order(value, last) == Ordering::Less {
                    links.push(Link::IsBelowLast);
                }
            }
        }
    }

    fn add_choices(&mut self, values: Pair<&[&[u8]]>, links: &mut Pair<Vec<Vec<Link>>>) {
        let distinct = values.iter().copied().flatten().unique().take(MOST_CHOICE_VALUES + 1).collect_vec();
        if distinct.len() > MOST_CHOICE_VALUES {
            return;
        }
        let number = |value| distinct.iter().position(|known| *known == value).unwrap_or(0);
        let own = Pair::from_fn(|side| values[side].iter().map(number).collect_vec());
        for Choice { place, values } in self.choices.iter().rev().take(MOST_CHOICES) {
            for side in Side::BOTH {
                for ((value, own_value), links) in values[side].iter().zip(&own[side]).zip(&mut links[side]) {
                    links.push(Link::ComesWith { place: *place, value: *value, own_value: *own_value });
                }
            }
        }
        self.choices.push(Choice { place: self.places, values: own });
    }
}

fn size_of(value: &[u8]) -> Option<f64> {
    let numeral = Numeral::of(value)?;
    let [number] = numeral.numbers.as_slice() else { return None };
    Some(number.size)
}

/// `value` without a label such as the `job_` of `job_3fa2`.
fn id_in(value: &[u8]) -> &[u8] {
    let has_digit = |piece: &&[u8]| piece.iter().any(u8::is_ascii_digit);
    value.split(|byte| *byte == b'_').filter(has_digit).max_by_key(|piece| piece.len()).unwrap_or(value)
}
