//! What stays true of lines or words that come in varying order: a record holds together, and a heading keeps its own.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashSet;

use super::doubt::Doubt;
use super::signs::{Gap, Rule, Signs, Tally};
use crate::model::{Pair, Side};

/// The longer the text, the nearer must two items be to count as neighbours.
const MOST_NEIGHBOURS: usize = 4000;
const FURTHEST_NEIGHBOUR: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation<T> {
    Near {
        first: T,
        second: T,
        distance: usize,
    },
    /// A heading is an item that keeps its position.
    Under {
        heading: Option<T>,
        item: T,
    },
}

/// Notes on what one version's samples always have and the other's never. Each sample is its items in order.
pub(super) fn unlike_relations<T: Copy + Eq + Hash>(
    samples: Pair<&[Vec<T>]>,
    text_of: impl Fn(T) -> Vec<u8>,
    doubt: &mut Doubt,
) -> Pair<BTreeSet<Vec<u8>>> {
    let pairs = samples.old.len().min(samples.new.len());
    // An item that only one version has shows as a change of its own.
    let items = samples.map(|samples| samples[0].iter().copied().collect::<HashSet<_>>());
    let shared = |sample: &Vec<T>| -> Vec<T> {
        sample.iter().copied().filter(|item| items.iter().all(|items| items.contains(item))).collect()
    };
    let samples = samples.map(|samples| samples[..pairs].iter().map(shared).collect::<Vec<_>>());
    let headings: HashSet<_> = samples.iter().flat_map(|samples| fixed_items(samples)).collect();
    let reach = (MOST_NEIGHBOURS / samples.old[0].len().max(1)).clamp(2, FURTHEST_NEIGHBOUR);

    // Only what the first sample of a version has can be in all of them.
    let firsts: HashSet<_> = samples.iter().flat_map(|samples| relations(&samples[0], &headings, reach)).collect();
    let mut tally = Tally::new(pairs);
    for side in Side::BOTH {
        for (sample, items) in samples[side].iter().enumerate() {
            for relation in relations(items, &headings, reach).into_iter().filter(|it| firsts.contains(it)) {
                tally.add(side, sample, relation);
            }
        }
    }
    let mut signs = Signs::new();
    tally.report(&mut signs, |_| Rule::plain(Gap::Total), |relation| relation);
    let proved = signs.proved(doubt);

    // The nearest say it best, and the others follow from them.
    let distance = |relation: &Relation<T>| if let Relation::Near { distance, .. } = relation { *distance } else { 0 };
    let nearest = proved.iter().map(|sign| distance(&sign.feature)).min();
    let mut notes: Pair<BTreeSet<_>> = Pair::default();
    for sign in proved.into_iter().filter(|sign| Some(distance(&sign.feature)) == nearest) {
        let text = |item| text_of(item).trim_ascii_end().to_vec();
        notes[sign.side].insert(match sign.feature {
            Relation::Near { first, second, .. } => [text(first), " ‹always goes with› ".into(), text(second)].concat(),
            Relation::Under { heading: Some(heading), item } => {
                [text(item), " ‹always comes after› ".into(), text(heading)].concat()
            }
            Relation::Under { heading: None, item } => [text(item), " ‹always comes at the start›".into()].concat(),
        });
    }
    notes
}

/// The items that occur once, and at the same position in all samples.
fn fixed_items<T: Copy + Eq + Hash>(samples: &[Vec<T>]) -> Vec<T> {
    let first = &samples[0];
    let counts = super::order::counted(first.iter());
    let is_fixed =
        |(index, item): &(usize, &T)| counts[item] == 1 && samples.iter().all(|it| it.get(*index) == Some(item));
    first.iter().enumerate().filter(is_fixed).map(|(_, item)| *item).collect()
}

fn relations<T: Copy + Eq + Hash>(items: &[T], headings: &HashSet<T>, reach: usize) -> Vec<Relation<T>> {
    let mut relations = Vec::new();
    let mut heading = None;
    for (index, item) in items.iter().copied().enumerate() {
        relations.push(Relation::Under { heading, item });
        if headings.contains(&item) {
            heading = Some(item);
        }
        let followers = items[index + 1..].iter().take(reach).zip(1..);
        relations.extend(followers.map(|(second, distance)| Relation::Near { first: item, second: *second, distance }));
    }
    relations
}
