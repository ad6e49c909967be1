//! Where differences stand under the tester's verdicts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::{self, Display};

use itertools::Itertools;
use serde::Serialize;

use super::folds::{Direction, Folds};
use super::{Group, Member};
use crate::model::{Decision, Fingerprint, Outcome, Signature, Verdict, unlabelled};
use crate::store::{Plan, RunVersion, TestResult};
use crate::workspace::Verdicts;

/// The decision that stands on each change of one test.
pub struct Covering<'a>(HashMap<Fingerprint, &'a Decision>);

impl<'a> Covering<'a> {
    /// A decision on the test alone holds in every configuration, unless that configuration has one of its own.
    pub fn new(test: &str, signatures: &[Signature], verdicts: &'a Verdicts) -> Self {
        let folds = Folds::new(signatures, Direction::Forward);
        let mut covering = HashMap::new();
        for name in [test, unlabelled(test).0].into_iter().dedup() {
            for decision in verdicts.about(name) {
                for change in decision.tests[name].iter().flat_map(|fingerprint| folds.changes_of(*fingerprint)) {
                    covering.entry(change).or_insert(decision);
                }
            }
        }
        Self(covering)
    }

    pub fn of(result: &TestResult, verdicts: &'a Verdicts) -> Self {
        Self::new(&result.name, &result.signatures, verdicts)
    }

    pub fn decision(&self, change: &Fingerprint) -> Option<&'a Decision> {
        self.0.get(change).copied()
    }

    /// The gravest verdict on these changes, or none while any of them is new.
    fn verdict<'s>(&self, signatures: impl Iterator<Item = &'s Signature>) -> Option<Verdict> {
        let changes = signatures.flat_map(|signature| &signature.fingerprints);
        changes.map(|change| self.decision(change).map(|decision| decision.verdict)).min().flatten()
    }
}

/// The verdict on all that differs in a test. `None` if any of it is new, or if the test does not differ.
pub fn verdict_of(result: &TestResult, verdicts: &Verdicts) -> Option<Verdict> {
    if result.outcome != Outcome::Differs {
        return None;
    }
    Covering::of(result, verdicts).verdict(result.signatures.iter())
}

/// The verdict on each of a result's signatures. `None` while any change of that one is new.
pub fn signature_verdicts(result: &TestResult, verdicts: &Verdicts) -> Vec<Option<Verdict>> {
    let covering = Covering::of(result, verdicts);
    result.signatures.iter().map(|signature| covering.verdict(std::iter::once(signature))).collect()
}

/// How many differing tests have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    pub new: usize,
    pub regression: usize,
    pub known: usize,
    pub intended: usize,
}

impl Standing {
    /// How many fail a run.
    pub fn failing(&self) -> usize {
        self.new + self.regression
    }

    /// The verdict that all have, if they have the same one.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.counts().as_slice() {
            [(verdict, _)] => *verdict,
            _ => None,
        }
    }

    /// Whether any has a verdict.
    pub fn is_judged(&self) -> bool {
        self.regression + self.known + self.intended > 0
    }

    pub fn count_of(&mut self, verdict: Option<Verdict>) -> &mut usize {
        match verdict {
            None => &mut self.new,
            Some(Verdict::Regression) => &mut self.regression,
            Some(Verdict::Known) => &mut self.known,
            Some(Verdict::Intended) => &mut self.intended,
        }
    }

    /// The verdicts that any has, each with how many have it. Those with none come first.
    pub fn counts(&self) -> Vec<(Option<Verdict>, usize)> {
        let judged = Verdict::ALL.into_iter().map(Some).zip([self.regression, self.known, self.intended]);
        [(None, self.new)].into_iter().chain(judged).filter(|(_, count)| *count > 0).collect()
    }
}

impl FromIterator<Option<Verdict>> for Standing {
    fn from_iter<I: IntoIterator<Item = Option<Verdict>>>(verdicts: I) -> Self {
        let mut standing = Self::default();
        for verdict in verdicts {
            *standing.count_of(verdict) += 1;
        }
        standing
    }
}

/// `1 new, 77 intended`, leaving out what there is none of.
impl Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let told = |(verdict, count): (Option<Verdict>, _)| format!("{count} {}", verdict.map_or("new", Verdict::name));
        f.pad(&self.counts().into_iter().map(told).collect::<Vec<_>>().join(", "))
    }
}

impl Member {
    /// The verdict on this test's share in the group.
    pub fn verdict(&self, results: &[TestResult], verdicts: &Verdicts) -> Option<Verdict> {
        Covering::of(&results[self.result], verdicts).verdict(self.signatures(results))
    }

    pub(super) fn changes(&self, results: &[TestResult]) -> impl Iterator<Item = Fingerprint> {
        self.signatures(results).flat_map(|signature| &signature.fingerprints).copied()
    }
}

impl Group {
    pub fn standing(&self, results: &[TestResult], verdicts: &Verdicts) -> Standing {
        self.members.iter().map(|member| member.verdict(results, verdicts)).collect()
    }

    /// The group with only the changes that have `verdict`, or that have none. `None` if there is no such change.
    pub fn share_with(&self, verdict: Option<Verdict>, results: &[TestResult], verdicts: &Verdicts) -> Option<Self> {
        let mut members = self.members.clone();
        for Member { result, signatures } in &mut members {
            let result = &results[*result];
            let covering = Covering::of(result, verdicts);
            signatures.retain(|index| covering.verdict(std::iter::once(&result.signatures[*index])) == verdict);
        }
        members.retain(|member| !member.signatures.is_empty());
        (!members.is_empty()).then(|| self.with_members(members))
    }

    /// The decisions that cover any of it, for their notes and links.
    pub fn decisions<'a>(&self, results: &[TestResult], verdicts: &'a Verdicts) -> Vec<&'a Decision> {
        let mut seen = HashSet::new();
        let covering = self.members.iter().flat_map(|member| {
            let covering = Covering::of(&results[member.result], verdicts);
            member.changes(results).filter_map(move |change| covering.decision(&change))
        });
        covering.filter(|decision| seen.insert(std::ptr::from_ref(*decision))).collect()
    }

    /// The group with only the result at this index, for a verdict on one test. `None` if that is no member.
    pub fn only(&self, result: usize) -> Option<Self> {
        let member = self.members.iter().find(|member| member.result == result)?;
        Some(self.with_members(vec![member.clone()]))
    }
}

/// The name of a branch may come to mean a version that has the bug. A commit cannot.
pub(super) fn identity(version: &RunVersion) -> &str {
    version.commit.as_deref().unwrap_or(&version.name)
}

/// A known bug that the new version of a pair no longer has.
#[derive(Clone, Debug, PartialEq)]
pub struct Fixed {
    pub pair: usize,
    pub decision: Decision,
    /// Those of its tests that show it to be gone.
    pub tests: Vec<String>,
}

/// The known bugs that are gone: a test agrees again with the version that lacked the bug, or shows the bug's change
/// in reverse. Two versions that both have the bug agree too, and that is no fix.
pub fn fixed(plan: &Plan, results: &[TestResult], verdicts: &Verdicts) -> Vec<Fixed> {
    let mut fixed: Vec<(&Decision, usize, Vec<String>)> = Vec::new();
    let is_compared = |it: &&TestResult| matches!(it.outcome, Outcome::Same | Outcome::Noisy | Outcome::Differs);
    // A verdict on the test alone holds in every configuration, so the bug must be gone from all that were run.
    let compared = || results.iter().filter(is_compared).filter(|_| !plan.is_single());
    let under_names =
        compared().flat_map(|it| [&*it.name, it.test_name()].into_iter().dedup().map(move |name| (name, it)));
    let known = |name| verdicts.about(name).filter(|decision| decision.verdict == Verdict::Known);
    let mut judged: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, result) in under_names.filter(|(name, _)| known(name).next().is_some()) {
        judged.entry((result.pair, name)).or_default().push(result);
    }
    for ((pair, name), results) in judged {
        let is_gone = |decision: &&Decision| results.iter().all(|it| lacks(it, (decision, name), plan, verdicts));
        for decision in known(name).filter(is_gone) {
            match fixed.iter_mut().find(|(known, its_pair, _)| std::ptr::eq(*known, decision) && *its_pair == pair) {
                Some((.., tests)) => tests.push(name.to_owned()),
                None => fixed.push((decision, pair, vec![name.to_owned()])),
            }
        }
    }
    fixed.into_iter().map(|(decision, pair, tests)| Fixed { pair, decision: decision.clone(), tests }).collect()
}

/// Whether `result` shows that the bug which `decision` has under `name` is gone.
fn lacks(result: &TestResult, (decision, name): (&Decision, &str), plan: &Plan, verdicts: &Verdicts) -> bool {
    let has = |direction| {
        let folds = Folds::new(&result.signatures, direction);
        decision.tests[name].iter().any(|fingerprint| !folds.changes_of(*fingerprint).is_empty())
    };
    let is_against_good = plan.versions.get(result.pair).map(identity) == decision.absent_in.as_deref();
    // A bug that has turned into something new is not gone.
    let is_explained = result.outcome != Outcome::Differs || verdict_of(result, verdicts).is_some();
    let seems_gone = is_against_good && is_explained && !has(Direction::Forward);
    has(Direction::Reverse) || (seems_gone && !may_be_renewed(decision, result, verdicts))
}

/// Whether a change of `result` has a verdict from a later comparer, or is a known bug of the same title. That may be
/// the same bug, with another fingerprint.
fn may_be_renewed(decision: &Decision, result: &TestResult, verdicts: &Verdicts) -> bool {
    let is_same_bug = |other: &Decision| other.verdict == Verdict::Known && other.title == decision.title;
    Covering::of(result, verdicts).0.values().any(|other| other.comparer > decision.comparer || is_same_bug(other))
}
