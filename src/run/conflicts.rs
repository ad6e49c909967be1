//! Keeping apart the tests that would contaminate each other.
//!
//! [`Turns`] colours the graph of conflicts, so that a run starts only tests that can run together. [`Conflicts::hold`]
//! guards each session, which also covers reruns, and whatever else runs sessions without a dispatcher.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::model::Test;
use crate::workspace::Resource;

/// More sessions than ever share a resource. An owner takes them all.
const SHARES: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Shared,
    Alone,
}

/// How a test needs each resource, by its index. They are taken in this order, so two tests cannot deadlock.
#[derive(Clone, Debug, Default)]
pub(super) struct Claims(BTreeMap<usize, Hold>);

impl Claims {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) struct Conflicts {
    /// By the name of a grain or a test.
    claims: HashMap<String, Vec<(usize, Hold)>>,
    resources: Vec<Semaphore>,
}

impl Conflicts {
    pub fn new(resources: Vec<Resource>) -> Self {
        let (mut claims, count) = (HashMap::<_, Vec<_>>::new(), resources.len());
        for (index, Resource { owners, sharers }) in resources.into_iter().enumerate() {
            for (names, hold) in [(owners, Hold::Alone), (sharers, Hold::Shared)] {
                for name in names {
                    claims.entry(name).or_default().push((index, hold));
                }
            }
        }
        Self { claims, resources: (0..count).map(|_| Semaphore::new(SHARES as usize)).collect() }
    }

    /// A test's own, and those of its grains.
    pub fn claims(&self, test: &Test) -> Claims {
        let names = [&test.name].into_iter().chain(test.steps.iter().map(|step| &step.grain.name));
        let mut claims = BTreeMap::new();
        for &(resource, hold) in names.filter_map(|name| self.claims.get(name)).flatten() {
            claims.entry(resource).and_modify(|held| *held = hold.max(*held)).or_insert(hold);
        }
        Claims(claims)
    }

    /// Waits until no conflicting session runs, and keeps them away until the result is dropped.
    pub async fn hold(&self, claims: &Claims) -> Vec<SemaphorePermit<'_>> {
        let mut held = Vec::new();
        for (&resource, &hold) in &claims.0 {
            let shares = if hold == Hold::Alone { SHARES } else { 1 };
            held.push(self.resources[resource].acquire_many(shares).await.expect("the semaphore is never closed"));
        }
        held
    }
}

/// How one resource is held in each colour so far.
#[derive(Default)]
struct Usage {
    by_colour: HashMap<usize, Hold>,
    /// For each kind of hold, no lower colour has room for it.
    lowest: [usize; 2],
}

impl Usage {
    fn admits(&self, colour: usize, hold: Hold) -> bool {
        self.by_colour.get(&colour).is_none_or(|held| hold.max(*held) == Hold::Shared)
    }

    fn add(&mut self, colour: usize, hold: Hold) {
        self.by_colour.insert(colour, hold);
        for hold in [Hold::Shared, Hold::Alone] {
            while !self.admits(self.lowest[hold as usize], hold) {
                self.lowest[hold as usize] += 1;
            }
        }
    }
}

/// The order in which tests start. One colour runs at a time, and tests with no conflicts fill the room beside it.
#[derive(Default)]
pub(super) struct Turns {
    /// Each test is its rank in the order of priority, and its position in the suite.
    free: VecDeque<(usize, usize)>,
    colours: VecDeque<VecDeque<(usize, usize)>>,
    /// The positions of the current colour's tests that are under way.
    running: HashSet<usize>,
}

impl Turns {
    /// Takes positions in the order of priority, and gives each the lowest colour that none of its neighbours has.
    pub fn new(tests: impl IntoIterator<Item = (usize, Claims)>) -> Self {
        let (mut turns, mut usage) = (Self::default(), HashMap::<usize, Usage>::new());
        for (rank, (position, Claims(claims))) in tests.into_iter().enumerate() {
            let lowest = claims.iter().map(|(it, hold)| usage.entry(*it).or_default().lowest[*hold as usize]);
            let Some(mut colour) = lowest.max() else {
                turns.free.push_back((rank, position));
                continue;
            };
            while !claims.iter().all(|(resource, hold)| usage[resource].admits(colour, *hold)) {
                colour += 1;
            }
            for (resource, hold) in claims {
                usage.entry(resource).or_default().add(colour, hold);
            }
            turns.colours.resize_with(turns.colours.len().max(colour + 1), VecDeque::new);
            turns.colours[colour].push_back((rank, position));
        }
        turns
    }

    /// The position of the most urgent test that may start now.
    pub fn start(&mut self) -> Option<usize> {
        if self.running.is_empty() && self.colours.front().is_some_and(VecDeque::is_empty) {
            self.colours.pop_front();
        }
        let is_first = |bound: &(usize, usize)| self.free.front().is_none_or(|free| bound < free);
        match self.colours.front_mut().filter(|colour| colour.front().is_some_and(is_first)) {
            Some(colour) => colour.pop_front().inspect(|(_, position)| _ = self.running.insert(*position)),
            None => self.free.pop_front(),
        }
        .map(|(_, position)| position)
    }

    pub fn finish(&mut self, position: usize) {
        self.running.remove(&position);
    }

    /// Whether every test has started.
    pub fn is_empty(&self) -> bool {
        self.free.is_empty() && self.colours.iter().all(VecDeque::is_empty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(list: &[(usize, Hold)]) -> Claims {
        Claims(list.iter().copied().collect())
    }

    #[test]
    fn tests_without_conflicts_run_beside_each_colour_in_order_of_priority() {
        let (owner, sharer) = (claims(&[(0, Hold::Alone)]), claims(&[(0, Hold::Shared)]));
        let tests = [sharer.clone(), owner.clone(), Claims::default(), sharer, owner, Claims::default()];
        let mut turns = Turns::new(tests.into_iter().enumerate());
        let mut waves = Vec::new();
        while !turns.is_empty() {
            let wave: Vec<_> = std::iter::from_fn(|| turns.start()).collect();
            for position in &wave {
                turns.finish(*position);
            }
            waves.push(wave);
        }
        assert_eq!(waves, [vec![0, 2, 3, 5], vec![1], vec![4]]);
    }

    #[test]
    fn every_test_starts_once_and_never_beside_a_neighbour() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100 {
            let mut test = |_| {
                let count = random.usize(..3);
                Claims(
                    (0..count).map(|_| (random.usize(..5), [Hold::Shared, Hold::Alone][random.usize(..2)])).collect(),
                )
            };
            let tests: Vec<_> = (0..40).map(&mut test).collect();
            let conflict = |a: usize, b: usize| {
                tests[a]
                    .0
                    .iter()
                    .any(|(it, hold)| tests[b].0.get(it).is_some_and(|other| hold.max(other) == &Hold::Alone))
            };
            let (mut turns, mut running, mut done) = (Turns::new(tests.iter().cloned().enumerate()), vec![], vec![]);
            while !(turns.is_empty() && running.is_empty()) {
                while let Some(position) = turns.start() {
                    assert!(running.iter().all(|other| !conflict(position, *other)));
                    running.push(position);
                }
                done.push(running.swap_remove(random.usize(..running.len())));
                turns.finish(done[done.len() - 1]);
            }
            done.sort();
            assert_eq!(done, Vec::from_iter(0..40));
        }
    }
}
