//! Putting together the tests that changed in the same way. It reads only stored signatures, in about linear time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::model::{Fingerprint, Outcome, Sets, Severity, Signature};
use crate::store::TestResult;

/// So many kinds of change in one part, always in the same tests, are one rewrite.
const REWRITE: usize = 3;
/// In a pair with more groups than this, changes of text that always come together are one group.
const SCREENFUL: usize = 20;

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
    let differing = results.iter().enumerate().filter(|(_, result)| result.outcome == Outcome::Differs);
    let nodes: Vec<Node> = differing
        .flat_map(|(result, it)| {
            it.signatures.iter().enumerate().map(move |(index, signature)| Node { result, index, signature })
        })
        .collect();
    let mut sets = Sets::apart(nodes.len());
    let mut firsts = HashMap::with_capacity(nodes.len());
    for (at, node) in nodes.iter().enumerate() {
        for pattern in &node.signature.patterns {
            sets.join(at, *firsts.entry((results[node.result].pair, *pattern)).or_insert(at));
        }
    }
    let mut companions: HashMap<Vec<usize>, Vec<usize>> = HashMap::new();
    for set in sets.all() {
        let mut tests: Vec<_> = set.iter().map(|at| nodes[*at].result).collect();
        tests.dedup();
        companions.entry(tests).or_default().push(set[0]);
    }
    for (tests, firsts) in &companions {
        join_companions(&mut sets, &nodes, firsts, tests.len());
    }
    let mut sizes: HashMap<usize, usize> = HashMap::new();
    sets.all().iter().for_each(|set| *sizes.entry(results[nodes[set[0]].result].pair).or_default() += 1);
    for (_, firsts) in companions.iter().filter(|(tests, _)| sizes[&results[tests[0]].pair] > SCREENFUL) {
        let texts: Vec<_> = firsts.iter().filter(|at| nodes[**at].signature.severity == Severity::Text).collect();
        texts.windows(2).for_each(|pair| sets.join(*pair[0], *pair[1]));
    }
    let mut groups: Vec<_> = sets.all().iter().map(|set| group(set, &nodes, results)).collect();
    groups.sort_by_key(|group| (group.pair, group.severity, Reverse(group.members.len())));
    groups.iter_mut().zip(1..).for_each(|(group, number)| group.number = number);
    groups
}

struct Node<'a> {
    result: usize,
    index: usize,
    signature: &'a Signature,
}

/// Joins those kinds of change, each given by its node in their first test, that have one cause. They are known to
/// occur in exactly the same tests.
fn join_companions(sets: &mut Sets, nodes: &[Node], firsts: &[usize], tests: usize) {
    let signature = |at: &usize| nodes[*at].signature;
    let stands_alone =
        |at: &usize| signature(at).severity.is_about_ending() || signature(at).severity == Severity::Layout;
    let firsts: Vec<_> = firsts.iter().copied().filter(|at| !stands_alone(at)).collect();
    // A changed value is never put down to the wording around it.
    let mut sections: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let (padding, solid): (Vec<usize>, Vec<_>) =
        firsts.iter().partition(|at| signature(at).severity == Severity::Spacing);
    for at in &solid {
        sections.entry((signature(at).section, signature(at).severity)).or_default().push(*at);
    }
    for section in sections.values() {
        let is_one = |pair: &&[usize]| section.len() >= REWRITE || signature(&pair[0]).spot == signature(&pair[1]).spot;
        section.windows(2).filter(is_one).for_each(|pair| sets.join(pair[0], pair[1]));
    }
    for at in &padding {
        let beside = solid.iter().find(|other| signature(other).section == signature(at).section);
        sets.join(*at, *beside.unwrap_or(at));
    }
    // A trace in the data goes with the output that it comes with. One test alone shows that only if both are
    // numbers, or neither is.
    let (data, output): (Vec<usize>, Vec<_>) = firsts.iter().partition(|at| signature(at).severity == Severity::Data);
    for trace in &data {
        let is_akin = |at: &&usize| signature(at).is_numeric == signature(trace).is_numeric;
        let cause = output.iter().find(is_akin).or(output.first().filter(|_| tests > 1));
        sets.join(*trace, *cause.unwrap_or(if tests > 1 || output.is_empty() { &data[0] } else { trace }));
    }
}

fn group(set: &[usize], nodes: &[Node], results: &[TestResult]) -> Group {
    let member = |run: &[usize]| Member {
        result: nodes[run[0]].result,
        signatures: run.iter().map(|at| nodes[*at].index).collect(),
    };
    let mut members: Vec<_> = set.chunk_by(|one, next| nodes[*one].result == nodes[*next].result).map(member).collect();
    let bulk = |member: &Member| {
        let signatures = &results[member.result].signatures;
        let (grains, bytes) = signatures[member.signatures[0]].bulk;
        (grains, signatures.len() - member.signatures.len(), bytes)
    };
    let simplest = (0..members.len()).min_by_key(|at| bulk(&members[*at])).unwrap_or(0);
    members[..=simplest].rotate_right(1);
    // What was printed reads better than its trace in the data.
    let shown = members[0].signatures(results).min_by_key(|it| (it.severity == Severity::Data, it.severity));
    let mut title = shown.map(|signature| signature.title.clone()).unwrap_or_default();
    let others = members[0].signatures(results).filter(|signature| signature.title != title).count();
    if others > 0 {
        title = format!("{title} (and {others} more)");
    }
    let severity = set.iter().map(|at| nodes[*at].signature.severity).min().unwrap_or(Severity::Text);
    Group { number: 0, pair: results[members[0].result].pair, severity, title, members }
}
