//! The evidence that the tests of one run pool, by change and by place.
//!
//! A change that many tests show one way, and none the other way, needs no reruns in each. A place that any test
//! showed to vary is doubted in all. While tests still come in, advice is hopeful. Once all are in it depends only on
//! what they showed, and each test is asked about again, so that no outcome depends on the order of the suite.

use std::collections::{HashMap, HashSet};

use super::noise::{Doubt, SteadyChange};
use super::policy::{Advice, STEADY_PAIRS};
use crate::model::Fingerprint;

/// How many tests must show a change before any of them goes without reruns.
const MANY_TESTS: usize = 5;

/// Whether more tests may come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Open,
    Complete,
}

/// For one pair of versions.
#[derive(Default)]
pub struct EvidencePool {
    changes: HashMap<Fingerprint, Support>,
    /// For each place that varies, the first by name of the tests in which it does.
    noisy_places: HashMap<Fingerprint, String>,
    /// The noisy places of tests in which the versions vary in unlike ways.
    suspect_places: HashSet<Fingerprint>,
}

#[derive(Default)]
struct Support {
    /// Up to as many as are needed.
    tests: HashSet<String>,
    /// The most pairs of sessions in which any one test has shown it.
    most_pairs: usize,
    /// It looked steady in some test, until that was run again.
    is_refuted: bool,
}

/// What one test shows after some pairs of sessions, and what it showed before them.
#[derive(Clone, Copy)]
pub struct Showing<'a> {
    pub test: &'a str,
    pub pairs: usize,
    pub doubt: &'a Doubt,
    pub before: &'a Doubt,
}

impl EvidencePool {
    pub fn note(&mut self, Showing { test, pairs, doubt, before }: Showing) {
        // A change also leaves the list when there is noise beside it, and is then an oddity.
        let may_be_oddity =
            |change: &SteadyChange| doubt.rarest_oddity.is_some() && !doubt.noisy_places.contains(&change.place);
        for change in &before.steady_changes {
            if !doubt.steady_changes.contains(change) && !may_be_oddity(change) {
                self.changes.entry(change.key).or_default().is_refuted = true;
            }
        }
        for change in &doubt.steady_changes {
            let support = self.changes.entry(change.key).or_default();
            if support.tests.len() < MANY_TESTS {
                support.tests.insert(test.to_owned());
            }
            support.most_pairs = support.most_pairs.max(pairs);
        }
        for place in &doubt.noisy_places {
            let first = self.noisy_places.entry(*place).or_insert_with(|| test.to_owned());
            if test < first.as_str() {
                test.clone_into(first);
            }
            if doubt.has_unlike_noise {
                self.suspect_places.insert(*place);
            }
        }
    }

    /// For a test that has been noted.
    pub fn advice(&self, test: &str, doubt: &Doubt, phase: Phase) -> Advice {
        let is_vouched_for = doubt.steady_changes.iter().all(|change| self.vouches(change, phase));
        let is_first_in = |place| self.noisy_places.get(place).is_none_or(|first| first == test);
        let needs_a_look = |place| is_first_in(place) || self.suspect_places.contains(place);
        let is_thorough = phase == Phase::Complete && doubt.noisy_places.iter().any(needs_a_look);
        Advice { is_vouched_for, is_thorough, repeat: 0 }
    }

    /// Whether confirming `change` in one test would serve the others that show it.
    pub fn could_vouch(&self, change: &SteadyChange) -> bool {
        let is_refuted = self.changes.get(&change.key).is_some_and(|support| support.is_refuted);
        !is_refuted && !self.changes.contains_key(&change.reverse) && !self.noisy_places.contains_key(&change.place)
    }

    pub fn vouches(&self, change: &SteadyChange, phase: Phase) -> bool {
        let is_supported = |support: &Support| {
            support.most_pairs >= STEADY_PAIRS && (phase == Phase::Open || support.tests.len() >= MANY_TESTS)
        };
        self.could_vouch(change) && self.changes.get(&change.key).is_some_and(is_supported)
    }
}
