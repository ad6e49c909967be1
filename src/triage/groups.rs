//! Putting together the tests that changed for one cause. It reads only stored signatures, in about linear time.

mod causes;
mod naming;
mod sites;
mod title;
mod traces;

use std::cmp::Reverse;

use self::sites::Sites;
use crate::model::{Fingerprint, Severity, Signature};
use crate::store::TestResult;

/// The tests of one pair that changed in one way.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Counted from 1 through the whole run. Verdicts do not change it.
    pub number: usize,
    pub pair: usize,
    pub severity: Severity,
    /// One line of harmless text.
    pub title: String,
    /// The simplest example first, and then in the suite's order.
    pub members: Vec<Member>,
}

/// One test's share in a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// An index into the results that were grouped.
    pub result: usize,
    /// Indices into that result's signatures.
    pub signatures: Vec<usize>,
}

impl Member {
    pub fn signatures<'a>(&self, results: &'a [TestResult]) -> impl Iterator<Item = &'a Signature> {
        self.signatures.iter().map(|index| &results[self.result].signatures[*index])
    }

    /// With [`crate::compare::Change::has_any`], these pick the group's changes out of the test's.
    pub fn patterns(&self, results: &[TestResult]) -> Vec<Fingerprint> {
        self.signatures(results).flat_map(|signature| &signature.patterns).copied().collect()
    }
}

/// The groups of each pair in turn: by severity, and then by size.
pub fn groups(results: &[TestResult]) -> Vec<Group> {
    let sites = Sites::of(results);
    let mut sets = causes::in_output(&sites);
    traces::join_data(&sites, &mut sets);
    let mut groups: Vec<_> = sets.all().iter().map(|set| group(set, &sites, results)).collect();
    // What is found for the pair is so in every test.
    let size =
        |group: &Group| if results[group.members[0].result].is_finding() { usize::MAX } else { group.members.len() };
    groups.sort_by_key(|group| (group.pair, group.severity, Reverse(size(group))));
    for (group, number) in groups.iter_mut().zip(1..) {
        group.number = number;
    }
    groups
}

fn group(set: &[usize], sites: &Sites, results: &[TestResult]) -> Group {
    let nodes = &sites.nodes;
    let member = |run: &[usize]| Member {
        result: nodes[run[0]].result,
        signatures: run.iter().map(|at| nodes[*at].index).collect(),
    };
    let mut members: Vec<_> = set.chunk_by(|one, next| nodes[*one].result == nodes[*next].result).map(member).collect();
    let bulk = |member: &Member| {
        let signatures = &results[member.result].signatures;
        let (grains, bytes) = signatures[member.signatures[0]].bulk;
        let is_only_trace = member.signatures(results).all(|signature| signature.severity == Severity::Data);
        (
            grains,
            is_only_trace,
            signatures[member.signatures[0]].severity != Severity::Failure,
            signatures.len() - member.signatures.len(),
            bytes,
        )
    };
    let simplest = (0..members.len()).min_by_key(|at| bulk(&members[*at])).unwrap_or(0);
    members[..=simplest].rotate_right(1);
    let severity = set.iter().map(|at| nodes[*at].signature.severity).min().unwrap_or(Severity::Text);
    let title = title::of(&members, results);
    Group { number: 0, pair: results[members[0].result].pair, severity, title, members }
}
