//! A share of a suite's tests, for one of several machines that know nothing of each other.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Hash, limits};

/// `2/4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1 to `count`.
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "write the shard's number and the number of shards, as in `2/4`".to_owned();
        let (number, count) = text.split_once('/').ok_or_else(malformed)?;
        let number = number.trim().parse().map_err(|_| malformed())?;
        let count = count.trim().parse().map_err(|_| malformed())?;
        if !(1..=limits::SHARDS).contains(&count) {
            return Err(format!("the number of shards must be from 1 to {}", limits::SHARDS));
        }
        if !(1..=count).contains(&number) {
            return Err(format!("shards are numbered from 1 to {count}"));
        }
        Ok(Self { number, count })
    }
}

impl Shard {
    /// The positions of its tests among `names`, in order.
    ///
    /// The tests are ordered by the hashes of their names, and cut into equal pieces. So slow neighbours are spread
    /// out, and a test stays in its shard, where the cache knows it, when others come and go.
    pub fn positions(self, names: &[&str]) -> Vec<usize> {
        let mut all: Vec<usize> = (0..names.len()).collect();
        all.sort_by_cached_key(|position| Hash::of(names[*position].as_bytes()));
        let start = (self.number - 1) * all.len() / self.count;
        let end = self.number * all.len() / self.count;
        all[start..end].iter().copied().sorted().collect()
    }
}

/// The shards that a run holds, when that is not the whole suite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shards {
    pub numbers: BTreeSet<usize>,
    pub count: usize,
    /// Covers the whole suite, the versions and the rules, and nothing of the machine.
    pub whole: Hash,
    /// For each of the run's tests, where it stands in the whole suite.
    pub positions: Vec<usize>,
    /// It was imported as the run of the whole suite, so the shards that it lacks count against it.
    pub is_joined: bool,
}

impl Shards {
    pub fn only(shard: Shard, whole: Hash, positions: Vec<usize>) -> Self {
        Self { numbers: BTreeSet::from([shard.number]), count: shard.count, whole, positions, is_joined: false }
    }

    pub fn is_only(&self, shard: Shard) -> bool {
        !self.is_joined && self.count == shard.count && self.numbers.iter().eq([&shard.number])
    }

    pub fn missing(&self) -> Vec<usize> {
        (1..=self.count).filter(|number| !self.numbers.contains(number)).collect()
    }
}

/// `shard 2 of 4`, or `shards 1, 2 of 4`.
impl Display for Shards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.numbers.len() == 1 { "shard" } else { "shards" };
        write!(f, "{noun} {} of {}", self.numbers.iter().join(", "), self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(names: &[String], count: usize) -> Vec<Vec<usize>> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        (1..=count).map(|number| Shard { number, count }.positions(&names)).collect()
    }

    fn names(count: usize) -> Vec<String> {
        (0..count).map(|number| format!("g{number}.gr")).collect()
    }

    #[test]
    fn every_test_is_in_one_shard_and_shards_are_of_equal_size() {
        for test_count in [0, 1, 2, 7, 100] {
            for shard_count in [1, 3, 8] {
                let shards = split(&names(test_count), shard_count);
                assert!(shards.concat().into_iter().sorted().eq(0..test_count));
                let sizes = test_count / shard_count..=test_count.div_ceil(shard_count);
                assert!(shards.iter().all(|shard| sizes.contains(&shard.len())), "{shards:?}");
            }
        }
    }

    #[test]
    fn a_new_test_moves_at_most_one_other_across_each_cut() {
        let before = split(&names(1000), 4);
        let after = split(&names(1001), 4);
        let left = |(before, after): (&Vec<usize>, &Vec<usize>)| before.iter().filter(|it| !after.contains(it)).count();
        assert!(before.iter().zip(&after).map(left).sum::<usize>() <= 3);
    }

    #[test]
    fn a_shard_that_cannot_be_is_refused() {
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, count: 4 }));
        assert_eq!("0/4".parse::<Shard>().unwrap_err(), "shards are numbered from 1 to 4");
        assert_eq!("5/4".parse::<Shard>().unwrap_err(), "shards are numbered from 1 to 4");
        assert!("1/0".parse::<Shard>().unwrap_err().contains("from 1 to 1000"));
        assert!("2".parse::<Shard>().unwrap_err().contains("`2/4`"));
    }
}
