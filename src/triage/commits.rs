//! Joining groups by what bisecting found: the same first commit, and the same shape of change.

use std::collections::HashMap;

use super::custom::joined;
use super::{Culprit, Group, Lead};
use crate::model::text::counted;
use crate::store::TestResult;

/// Joins each of `groups` into the first that has its commit and its shape. No other group's number changes.
/// `leads` are by pair, and `is_fixed` holds for a group that the tester made.
pub fn join_by_commit(
    groups: &mut Vec<Group>,
    results: &[TestResult],
    leads: &[Vec<Lead>],
    is_fixed: impl Fn(&Group) -> bool,
) {
    let mut firsts = HashMap::new();
    let mut parts: Vec<Vec<Group>> = Vec::new();
    for group in groups.drain(..) {
        let commit = leads.get(group.pair).and_then(|leads| only_commit(&group, results, leads));
        let shape = group.members[0].signatures(results).next().map(|signature| signature.clue.shape);
        let key = commit.filter(|_| !is_fixed(&group)).map(|commit| (group.pair, commit, shape));
        match key.map_or(parts.len(), |key| *firsts.entry(key).or_insert(parts.len())) {
            place if place < parts.len() => parts[place].push(group),
            _ => parts.push(vec![group]),
        }
    }
    groups.extend(parts.into_iter().map(|parts| of_one_commit(parts, results)));
}

fn only_commit<'a>(group: &Group, results: &[TestResult], leads: &'a [Lead]) -> Option<&'a str> {
    let culprits = leads.iter().filter_map(|lead| lead.culprit.as_ref().filter(|_| lead.is_about(group, results)));
    let mut hashes = culprits.map(|culprit| match culprit {
        Culprit::Commit { commit, .. } => Some(commit.hash.as_str()),
        Culprit::Range(_) => None,
    });
    let first = hashes.next()??;
    hashes.all(|hash| hash == Some(first)).then_some(first)
}

fn of_one_commit(mut parts: Vec<Group>, results: &[TestResult]) -> Group {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let title = format!("{}, and {} of the same commit", parts[0].title, counted(parts.len() - 1, "other change"));
    Group { title, number: parts[0].number, ..joined(&parts, results) }
}
