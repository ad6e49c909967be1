//! Where differences stand under the tester's verdicts, and what a new verdict would cover.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Display};

use itertools::Itertools;
use serde::Serialize;

use super::{Group, Member};
use crate::compare::REVISION;
use crate::model::{Decision, Fingerprint, Outcome, Signature, Verdict};
use crate::store::{Plan, RunVersion, TestResult};
use crate::workspace::{Covered, Verdicts};

/// The verdict on some changes of one test: the gravest of theirs, or none while any of them is new.
fn verdict_on<'a>(verdicts: &Verdicts, test: &str, signatures: impl Iterator<Item = &'a Signature>) -> Option<Verdict> {
    let changes = signatures.flat_map(|signature| &signature.fingerprints);
    changes.map(|change| verdicts.covering(test, change).map(|decision| decision.verdict)).min().flatten()
}

/// The verdict on all that differs in a test. `None` if any of it is new, or if the test does not differ.
pub fn verdict_of(result: &TestResult, verdicts: &Verdicts) -> Option<Verdict> {
    verdict_on(verdicts, &result.name, result.signatures.iter()).filter(|_| result.outcome == Outcome::Differs)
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

    fn counts(&self) -> Vec<(Option<Verdict>, usize)> {
        let judged = Verdict::ALL.into_iter().map(Some).zip([self.regression, self.known, self.intended]);
        [(None, self.new)].into_iter().chain(judged).filter(|(_, count)| *count > 0).collect()
    }
}

impl FromIterator<Option<Verdict>> for Standing {
    fn from_iter<I: IntoIterator<Item = Option<Verdict>>>(verdicts: I) -> Self {
        let mut standing = Self::default();
        for verdict in verdicts {
            *match verdict {
                None => &mut standing.new,
                Some(Verdict::Regression) => &mut standing.regression,
                Some(Verdict::Known) => &mut standing.known,
                Some(Verdict::Intended) => &mut standing.intended,
            } += 1;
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
        verdict_on(verdicts, &results[self.result].name, self.signatures(results))
    }
}

impl Group {
    pub fn standing(&self, results: &[TestResult], verdicts: &Verdicts) -> Standing {
        self.members.iter().map(|member| member.verdict(results, verdicts)).collect()
    }

    /// The decisions that cover any of it, for their notes and links.
    pub fn decisions<'a>(&self, results: &[TestResult], verdicts: &'a Verdicts) -> Vec<&'a Decision> {
        let mut seen = HashSet::new();
        let covering = self.members.iter().flat_map(|member| {
            let changes = member.signatures(results).flat_map(|signature| &signature.fingerprints);
            changes.filter_map(|change| verdicts.covering(&results[member.result].name, change))
        });
        covering.filter(|decision| seen.insert(std::ptr::from_ref(*decision))).collect()
    }

    /// The group with only the result at this index, for a verdict on one test. `None` if that is no member.
    pub fn only(&self, result: usize) -> Option<Self> {
        let member = self.members.iter().find(|member| member.result == result)?;
        Some(Self { members: vec![member.clone()], title: self.title.clone(), ..*self })
    }

    /// The group's changes, under every name by which a verdict can cover them, for [`Verdicts::withdraw`].
    pub fn covered(&self, results: &[TestResult]) -> Covered {
        let mut covered = Covered::new();
        for member in &self.members {
            for name in [results[member.result].name.as_str(), results[member.result].test_name()] {
                let changes = member.signatures(results).flat_map(|it| &it.fingerprints);
                covered.entry(name.to_owned()).or_default().extend(changes);
            }
        }
        covered
    }

    /// Exactly the changes that the group shows, test by test. A change that a test shows in every configuration of
    /// the run stands under the test alone, and any other under the test in its configuration.
    fn shown(&self, plan: &Plan, results: &[TestResult]) -> Covered {
        let configurations = plan.configurations.len();
        let changes = self.members.iter().flat_map(|member| {
            let own = member.signatures(results).flat_map(|it| &it.fingerprints).unique();
            own.map(|change| (&results[member.result], *change))
        });
        let changes: Vec<_> = changes.collect();
        let counts = changes.iter().counts_by(|(result, change)| (result.test_name(), *change));
        let mut covered = Covered::new();
        for (result, change) in changes {
            let is_everywhere = configurations > 1 && counts[&(result.test_name(), change)] == configurations;
            covered
                .entry(if is_everywhere { result.test_name() } else { &result.name }.to_owned())
                .or_default()
                .insert(change);
        }
        covered
    }

    /// A verdict on the group, with no note or link yet, for [`Verdicts::decide`].
    pub fn decision(&self, verdict: Verdict, plan: &Plan, results: &[TestResult]) -> Decision {
        let old = plan.versions.get(self.pair).filter(|_| verdict == Verdict::Known);
        let (absent_in, tests) = (old.map(|old| identity(old).to_owned()), self.shown(plan, results));
        Decision { verdict, title: self.title.clone(), note: None, link: None, absent_in, comparer: REVISION, tests }
    }
}

/// The name of a branch may come to mean a version that has the bug. A commit cannot.
fn identity(version: &RunVersion) -> &str {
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
    let has = |list: fn(&Signature) -> &Vec<Fingerprint>| {
        result.signatures.iter().flat_map(list).any(|it| decision.tests[name].contains(it))
    };
    let is_against_good = plan.versions.get(result.pair).map(identity) == decision.absent_in.as_deref();
    // A bug that has turned into something new is not gone.
    let is_explained = result.outcome != Outcome::Differs || verdict_of(result, verdicts).is_some();
    let seems_gone = is_against_good && is_explained && !has(|it| &it.fingerprints);
    has(|it| &it.reversals) || (seems_gone && !may_be_renewed(decision, result, verdicts))
}

/// Whether a verdict from a later comparer covers a change of `result`. That may be the same bug, with another
/// fingerprint.
fn may_be_renewed(decision: &Decision, result: &TestResult, verdicts: &Verdicts) -> bool {
    let changes = result.signatures.iter().flat_map(|signature| &signature.fingerprints);
    let mut covering = changes.filter_map(|change| verdicts.covering(&result.name, change));
    covering.any(|other| other.comparer > decision.comparer)
}
