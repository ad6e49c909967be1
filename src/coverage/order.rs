//! Prioritization and minimization.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use clap::ValueEnum;
use fixedbitset::FixedBitSet;

use crate::model::{Coverage, Hash};

/// Once this many gains have been worked out, greedy ordering starts no further round.
const MOST_GAINS: usize = 500_000;
/// How many sets the search for a smallest cover may look at.
const MOST_LOOKS: usize = 3_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Order {
    /// Recent differences, then `changed`, as far as history and coverage are on record
    #[default]
    Auto,
    /// As the suite lists them
    Written,
    /// Shuffled by the seed
    Random,
    /// The most coverage first
    Total,
    /// Each next test adds the most coverage
    Additional,
    /// Each next test adds the most changed functions
    Changed,
    /// Each next test exposes the most further faults of a fault matrix
    Exposing,
    /// Those that differed most recently first
    Recent,
}

impl Order {
    pub fn needs_coverage(self) -> bool {
        matches!(self, Self::Total | Self::Additional | Self::Changed)
    }
}

/// What coverage is counted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Level {
    Functions,
    #[default]
    Blocks,
}

impl Level {
    pub fn of(self, coverage: &Coverage) -> &FixedBitSet {
        if self == Self::Functions { &coverage.functions } else { &coverage.blocks }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordering {
    pub order: Order,
    /// Whether what a test gains is divided by the time that it takes.
    pub by_cost: bool,
    pub level: Level,
    pub seed: u64,
}

/// What is known of one test.
#[derive(Clone, Debug, Default)]
pub struct Candidate<'a> {
    pub coverage: Option<&'a Coverage>,
    /// The faults of the matrix that it exposes.
    pub faults: FixedBitSet,
    /// Higher for more recent differences, and zero for none.
    pub recency: f64,
    pub cost: Option<Duration>,
}

impl Ordering {
    /// The indexes of `tests`, in the order to run them. Ties stay as written.
    pub fn apply(self, tests: &[Candidate], changed: &FixedBitSet) -> Vec<usize> {
        let known: Vec<_> = tests.iter().filter_map(|test| test.cost).collect();
        let usual = known.iter().sum::<Duration>().checked_div(known.len() as u32).unwrap_or_default();
        let cost = |test: &Candidate| test.cost.unwrap_or(usual).as_secs_f64().max(1e-6);
        let costs: Vec<_> = tests.iter().map(|test| if self.by_cost { cost(test) } else { 1.0 }).collect();
        let nothing = FixedBitSet::new();
        let covered = || tests.iter().map(|test| test.coverage.map_or(&nothing, |it| self.level.of(it)));
        let by_worth = |mut order: Vec<usize>, worth: &dyn Fn(usize) -> f64| {
            order.sort_by_cached_key(|index| Reverse(rank(worth(*index), costs[*index])));
            order
        };
        let by_change = || {
            // A test that lacks coverage may reach anything, and counts as reaching one more function.
            let hit = |test: &Candidate| {
                let mut hit = test.coverage.map(|it| &it.functions & changed).unwrap_or_default();
                let is_unknown = !changed.is_empty() && test.coverage.is_none_or(|it| it.lack.is_some());
                hit.extend(is_unknown.then_some(changed.len()));
                hit
            };
            additional(&Vec::from_iter(&tests.iter().map(hit).collect::<Vec<_>>()), &costs)
        };
        let mut written: Vec<_> = (0..tests.len()).collect();
        match self.order {
            Order::Written => by_worth(written, &|_| 1.0),
            Order::Random => {
                written.sort_by_cached_key(|index| Hash::of_value(&(self.seed, index)));
                written
            }
            Order::Total => {
                let sets: Vec<_> = covered().collect();
                by_worth(written, &|index| sets[index].count_ones(..) as f64)
            }
            Order::Additional => additional(&covered().collect::<Vec<_>>(), &costs),
            Order::Changed => by_change(),
            Order::Exposing => additional(&tests.iter().map(|test| &test.faults).collect::<Vec<_>>(), &costs),
            Order::Recent => by_worth(written, &|index| tests[index].recency),
            Order::Auto => {
                // What differed before says little if the change at hand cannot reach it.
                let is_out_of_reach = |it: &Coverage| it.lack.is_none() && it.functions.is_disjoint(changed);
                let mut order = by_worth(by_change(), &|index| tests[index].recency);
                order.sort_by_cached_key(|index| tests[*index].coverage.is_some_and(is_out_of_reach));
                order
            }
        }
    }
}

/// Numbers that are not negative are in the same order as their bits.
fn rank(worth: f64, cost: f64) -> u64 {
    (worth / cost).to_bits()
}

/// Takes the set that adds the most for its cost until none adds anything, and then starts again with the rest.
fn additional(sets: &[&FixedBitSet], costs: &[f64]) -> Vec<usize> {
    let sizes: Vec<_> = sets.iter().map(|set| set.count_ones(..)).collect();
    let (mut rest, empty): (Vec<_>, Vec<_>) = (0..sets.len()).partition(|index| sizes[*index] > 0);
    let (mut order, mut gains) = (Vec::new(), 0);
    let entry = |index: usize, gain: usize| (rank(gain as f64, costs[index]), Reverse(index));
    while !rest.is_empty() && gains < MOST_GAINS {
        let mut covered = FixedBitSet::new();
        // A gain can only shrink, so one that is still the best after it is brought up to date is the best.
        let mut heap: BinaryHeap<_> = rest.drain(..).map(|index| entry(index, sizes[index])).collect();
        while let Some((_, Reverse(index))) = heap.pop() {
            gains += 1;
            match sets[index].difference_count(&covered) {
                0 => rest.push(index),
                gain if heap.peek().is_some_and(|next| *next > entry(index, gain)) => heap.push(entry(index, gain)),
                _ => {
                    covered.union_with(sets[index]);
                    order.push(index);
                }
            }
        }
    }
    rest.sort_by_key(|index| Reverse(entry(*index, sizes[*index])));
    [order, rest, empty].concat()
}

/// The fewest of `sets` that cover what all do, in order, and whether it is proved that no fewer can.
pub fn minimize(sets: &[&FixedBitSet]) -> (Vec<usize>, bool) {
    let mut all = FixedBitSet::new();
    for set in sets {
        all.union_with(set);
    }
    let mut holders = vec![0_usize; all.len()];
    sets.iter().flat_map(|set| set.ones()).for_each(|bit| holders[bit] += 1);
    let mut rarest_first: Vec<_> = all.ones().collect();
    rarest_first.sort_by_key(|bit| holders[*bit]);

    let (mut best, mut left) = (Vec::new(), all.clone());
    for index in additional(sets, &vec![1.0; sets.len()]) {
        if !sets[index].is_disjoint(&left) {
            left.difference_with(sets[index]);
            best.push(index);
        }
    }
    let mut search = Search { sets, rarest_first, best, looks: 0 };
    search.extend(&mut Vec::new(), all);
    search.best.sort_unstable();
    (search.best, search.looks <= MOST_LOOKS)
}

/// Branch and bound: some set must cover the rarest bit that is left.
struct Search<'a> {
    sets: &'a [&'a FixedBitSet],
    rarest_first: Vec<usize>,
    best: Vec<usize>,
    looks: usize,
}

impl Search<'_> {
    fn holders(&mut self, bit: usize) -> Vec<usize> {
        self.looks += self.sets.len();
        (0..self.sets.len()).filter(|index| self.sets[*index].contains(bit)).collect()
    }

    fn rarest(&self, left: &FixedBitSet) -> Option<usize> {
        self.rarest_first.iter().copied().find(|bit| left.contains(*bit))
    }

    /// Bits of which no set holds two need a set each.
    fn least_needed(&mut self, mut left: FixedBitSet) -> usize {
        let mut count = 0;
        while let Some(bit) = self.rarest(&left).filter(|_| self.looks <= MOST_LOOKS) {
            self.holders(bit).into_iter().for_each(|index| left.difference_with(self.sets[index]));
            count += 1;
        }
        count
    }

    fn extend(&mut self, chosen: &mut Vec<usize>, mut left: FixedBitSet) {
        let before = chosen.len();
        while self.looks <= MOST_LOOKS && chosen.len() < self.best.len() {
            let Some(bit) = self.rarest(&left) else {
                self.best = chosen.clone();
                break;
            };
            let options = self.useful_holders(bit, &left);
            if let [(only, _)] = options[..] {
                left.difference_with(self.sets[only]);
                chosen.push(only);
                continue;
            }
            let least = chosen.len() + self.least_needed(left.clone());
            for (index, gain) in options {
                if least < self.best.len() {
                    chosen.push(index);
                    self.extend(chosen, &left ^ &gain);
                    chosen.pop();
                }
            }
            break;
        }
        chosen.truncate(before);
    }

    /// The sets that hold `bit`, each with what it adds, less those that add no more than another does.
    fn useful_holders(&mut self, bit: usize, left: &FixedBitSet) -> Vec<(usize, FixedBitSet)> {
        let mut all: Vec<_> = self.holders(bit).into_iter().map(|index| (index, self.sets[index] & left)).collect();
        all.sort_by_cached_key(|(_, gain)| Reverse(gain.count_ones(..)));
        let mut useful: Vec<(usize, FixedBitSet)> = Vec::new();
        for (index, gain) in all {
            self.looks += useful.len();
            if self.looks > MOST_LOOKS || !useful.iter().any(|(_, other)| gain.is_subset(other)) {
                useful.push((index, gain));
            }
        }
        useful
    }
}
