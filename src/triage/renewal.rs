//! Verdicts that need renewal. A fingerprint depends on how output is compared, so a verdict that was given under an
//! earlier comparer may no longer match its change. Such a verdict is listed, and never dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::folds::{Direction, Folds};
use super::verdict_of;
use crate::compare::REVISION;
use crate::model::{Decision, Fingerprint, Outcome, Signature};
use crate::store::TestResult;
use crate::workspace::Verdicts;

/// A verdict from an earlier comparer that may be about changes which now count as new.
#[derive(Clone, Debug, PartialEq)]
pub struct Renewal {
    pub pair: usize,
    /// The name of its block in `verdicts.toml`.
    pub id: String,
    pub decision: Decision,
    /// Those of its tests for which it needs renewal, as the block names them.
    pub tests: BTreeSet<String>,
    /// The results of those tests that have the new changes, as indices.
    pub results: Vec<usize>,
}

/// The verdicts that need renewal, by pair.
pub fn renewals(results: &[TestResult], verdicts: &Verdicts) -> Vec<Renewal> {
    if !verdicts.all().any(|(_, decision)| decision.comparer < REVISION) {
        return Vec::new();
    }
    let shown = shown_by_test(results);
    let mut renewals = BTreeMap::new();
    for (index, result) in results.iter().enumerate() {
        let has_new_change = result.outcome == Outcome::Differs && verdict_of(result, verdicts).is_none();
        if !has_new_change {
            continue;
        }
        // A verdict on the test alone holds in every configuration.
        for name in [result.name.as_str(), result.test_name()].into_iter().dedup() {
            for (id, decision) in verdicts.blocks_about(name) {
                if decision.comparer >= REVISION || fits(&decision.tests[name], result, &shown[result.name.as_str()]) {
                    continue;
                }
                let renewal = renewals.entry((result.pair, id)).or_insert_with(|| Renewal {
                    pair: result.pair,
                    id: id.to_owned(),
                    decision: decision.clone(),
                    tests: BTreeSet::new(),
                    results: Vec::new(),
                });
                renewal.tests.insert(name.to_owned());
                if renewal.results.last() != Some(&index) {
                    renewal.results.push(index);
                }
            }
        }
    }
    renewals.into_values().collect()
}

/// The fingerprints that each test shows. One that turns up in another pair, or in reverse, is still good.
fn shown_by_test(results: &[TestResult]) -> HashMap<&str, HashSet<Fingerprint>> {
    let mut shown: HashMap<_, HashSet<_>> = HashMap::new();
    for result in results {
        let fingerprints = shown.entry(result.name.as_str()).or_default();
        for direction in [Direction::Forward, Direction::Reverse] {
            fingerprints.extend(Folds::new(&result.signatures, direction).fingerprints());
        }
    }
    shown
}

/// Whether the test still shows all that was `decided`, and no signature only in part. A change that the comparer now
/// cuts into more pieces keeps some of its fingerprints and gains others.
fn fits(decided: &BTreeSet<Fingerprint>, result: &TestResult, shown: &HashSet<Fingerprint>) -> bool {
    let folds = Folds::new(&result.signatures, Direction::Forward);
    let changes: HashSet<_> = decided.iter().flat_map(|fingerprint| folds.changes_of(*fingerprint)).collect();
    let is_covered_in_part = |signature: &Signature| {
        let covered = signature.fingerprints.iter().filter(|change| changes.contains(change)).count();
        0 < covered && covered < signature.fingerprints.len()
    };
    decided.iter().all(|change| shown.contains(change)) && !result.signatures.iter().any(is_covered_in_part)
}
