//! One fingerprint for many changes of a test, so that a verdict on a long test stays one short line.
//!
//! A fold stands for all the changes of one signature, of one severity in one section, of one severity, or of the
//! whole test. It is made from their fingerprints alone, so it matches only while the test shows exactly those.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use crate::model::{Fingerprint, Signature};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    /// The changes as they would be with the versions swapped.
    Reverse,
}

/// What the changes of one fold have in common.
#[derive(Clone, Copy)]
enum Scope {
    Signature,
    SeverityInSection,
    Severity,
    Test,
}

impl Scope {
    /// The narrowest first.
    const ALL: [Self; 4] = [Self::Signature, Self::SeverityInSection, Self::Severity, Self::Test];
}

/// The folds of one scope, which have no change in common, with the changes of each.
type Level = HashMap<Fingerprint, Vec<Fingerprint>>;

/// The changes of one test, and their folds.
pub(super) struct Folds<'a> {
    signatures: &'a [Signature],
    direction: Direction,
    // Most tests have no verdict, and most verdicts no fold, so both are made when they are first needed.
    changes: OnceCell<HashSet<Fingerprint>>,
    /// One for each of [`Scope::ALL`].
    levels: [OnceCell<Level>; 4],
}

impl<'a> Folds<'a> {
    pub fn new(signatures: &'a [Signature], direction: Direction) -> Self {
        Self { signatures, direction, changes: OnceCell::new(), levels: Default::default() }
    }

    /// The changes that a fingerprint in a verdict stands for. None, if the test does not show them.
    pub fn changes_of(&self, fingerprint: Fingerprint) -> Vec<Fingerprint> {
        if self.changes().contains(&fingerprint) {
            return vec![fingerprint];
        }
        self.levels().find_map(|level| level.get(&fingerprint)).cloned().unwrap_or_default()
    }

    /// Those of every change and every fold.
    pub fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        self.changes().iter().chain(self.levels().flat_map(Level::keys)).copied()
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

    fn levels(&self) -> impl Iterator<Item = &Level> {
        self.levels.iter().zip(Scope::ALL).map(|(level, scope)| level.get_or_init(|| self.level(scope)))
    }

    /// A single change needs no fold.
    fn level(&self, scope: Scope) -> Level {
        let key = |index: usize, signature: &Signature| match scope {
            Scope::Signature => (None, index),
            Scope::SeverityInSection => (Some(signature.severity), signature.section as usize),
            Scope::Severity => (Some(signature.severity), 0),
            Scope::Test => (None, 0),
        };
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
