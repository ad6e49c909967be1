//! One fingerprint for many changes of a test, so that a verdict on a long test stays one short line.
//!
//! A fold stands for all the changes of one signature, of one severity in one section, of one severity, or of the
//! whole test. It is made from their fingerprints alone, so it matches only while the test shows exactly those.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use itertools::Itertools;

use crate::model::{Fingerprint, Signature};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    /// The changes as they would be with the versions swapped.
    Reverse,
}

/// The folds of one level, which have no change in common, with the changes of each.
type Level = HashMap<Fingerprint, Vec<Fingerprint>>;

/// The changes of one test, and their folds.
pub(super) struct Folds<'a> {
    signatures: &'a [Signature],
    direction: Direction,
    // Most tests have no verdict, and most verdicts no fold, so both are made when they are first needed.
    changes: OnceCell<HashSet<Fingerprint>>,
    /// The smallest folds first.
    levels: OnceCell<[Level; 4]>,
}

impl<'a> Folds<'a> {
    pub fn new(signatures: &'a [Signature], direction: Direction) -> Self {
        Self { signatures, direction, changes: OnceCell::new(), levels: OnceCell::new() }
    }

    /// The changes that a fingerprint in a verdict stands for. None, if the test does not show them.
    pub fn changes_of(&self, fingerprint: Fingerprint) -> Vec<Fingerprint> {
        if self.changes().contains(&fingerprint) {
            return vec![fingerprint];
        }
        self.levels().iter().find_map(|level| level.get(&fingerprint)).cloned().unwrap_or_default()
    }

    /// Those of every change and every fold.
    pub fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        self.changes().iter().chain(self.levels().iter().flat_map(Level::keys)).copied()
    }

    /// Fingerprints that stand for exactly `changes`. Folds are no larger than it takes to get down to `most`, since
    /// a fold stops matching as soon as one of its changes is gone.
    pub fn fold(&self, changes: &BTreeSet<Fingerprint>, most: usize) -> BTreeSet<Fingerprint> {
        if changes.len() <= most {
            return changes.clone();
        }
        // What stands for each change.
        let mut names: HashMap<_, _> = changes.iter().map(|change| (*change, *change)).collect();
        let mut shortest = changes.clone();
        for level in self.levels() {
            for (fold, members) in level {
                if members.iter().all(|member| changes.contains(member)) {
                    names.extend(members.iter().map(|member| (*member, *fold)));
                }
            }
            shortest = names.values().copied().collect();
            if shortest.len() <= most {
                break;
            }
        }
        shortest
    }

    fn own(&self, signature: &'a Signature) -> &'a [Fingerprint] {
        if self.direction == Direction::Forward { &signature.fingerprints } else { &signature.reversals }
    }

    fn changes(&self) -> &HashSet<Fingerprint> {
        self.changes.get_or_init(|| self.signatures.iter().flat_map(|it| self.own(it)).copied().collect())
    }

    fn levels(&self) -> &[Level; 4] {
        self.levels.get_or_init(|| {
            [
                self.level(|index, _| index),
                self.level(|_, signature| (signature.severity, signature.section)),
                self.level(|_, signature| signature.severity),
                self.level(|_, _| ()),
            ]
        })
    }

    /// A fold for the signatures that share each `key`, if they have more than one change.
    fn level<K: Hash + Eq>(&self, key: impl Fn(usize, &Signature) -> K) -> Level {
        let keyed = self.signatures.iter().enumerate().map(|(index, it)| (key(index, it), self.own(it)));
        let mut level = Level::new();
        for lists in keyed.into_group_map().into_values() {
            let mut changes = lists.concat();
            changes.sort_unstable();
            if changes.len() > 1 {
                level.insert(Fingerprint::of(&("fold", &changes)), changes);
            }
        }
        level
    }
}
