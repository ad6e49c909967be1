//! Other ways to cut a run's changes than by cause. Each piece is a [`Group`], whose title is its name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::{Group, Member};
use crate::model::text::visible;
use crate::model::{Fingerprint, Severity, Signature};
use crate::store::TestResult;

/// What changes are listed by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListedBy {
    #[default]
    Cause,
    Command,
    Folder,
    Test,
}

impl ListedBy {
    pub const ALL: [Self; 4] = [Self::Cause, Self::Command, Self::Folder, Self::Test];

    /// What one entry of the list is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Cause => "group",
            Self::Command => "command",
            Self::Folder => "folder",
            Self::Test => "test",
        }
    }

    /// The changes of `groups`, pair by pair. Commands are in the order of groups, and folders and tests by name.
    pub fn list(self, groups: &[Group], results: &[TestResult]) -> Vec<Group> {
        let name: fn(&TestResult, &Signature) -> String = match self {
            Self::Cause => return groups.to_vec(),
            Self::Command => |_, signature| command_of(signature).to_owned(),
            Self::Folder => |result, _| visible(folder_of(result)),
            Self::Test => |result, _| visible(result.test_name()),
        };
        let members = ChangeSet::of_all(groups).members();
        let listed = divided(&members, |result, index| {
            let result = &results[result];
            (result.pair, name(result, &result.signatures[index]))
        });
        let mut entries: Vec<_> =
            listed.into_iter().map(|((_, name), members)| piece(name, members, results)).collect();
        if self == Self::Command {
            entries.sort_by_key(|entry| (entry.pair, entry.severity, Reverse(entry.members.len())));
        } else {
            entries.sort_by(|one, other| (one.pair, &one.title).cmp(&(other.pair, &other.title)));
        }
        entries
    }
}

fn command_of(signature: &Signature) -> &str {
    if signature.command.is_empty() { "(no command)" } else { &signature.command }
}

/// A finding is in no folder, and stands for itself.
fn folder_of(result: &TestResult) -> &str {
    let name = result.test_name();
    match name.rfind('/') {
        _ if result.is_finding() => name,
        Some(slash) => &name[..=slash],
        None => "./",
    }
}

/// What a part of a group is called, and what tells it from another that is called the same.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name<'a> {
    shown: &'a str,
    exact: Fingerprint,
}

impl Group {
    /// Its distinct changes, each with the tests that show it, the most common first.
    pub fn distinct_changes(&self, results: &[TestResult]) -> Vec<Self> {
        // A title may be cut, or be that of the first of several lines.
        self.divided_by(results, |signature| Name { shown: &signature.title, exact: signature.clue.text })
    }

    /// The commands that it shows in, the most common first.
    pub fn commands(&self, results: &[TestResult]) -> Vec<Self> {
        self.divided_by(results, |signature| Name { shown: command_of(signature), exact: Fingerprint::default() })
    }

    fn divided_by(&self, results: &[TestResult], name: impl Fn(&Signature) -> Name<'_>) -> Vec<Self> {
        let parts = divided(&self.members, |result, index| name(&results[result].signatures[index]));
        let mut parts: Vec<_> =
            parts.into_iter().map(|(name, members)| piece(name.shown.to_owned(), members, results)).collect();
        parts.sort_by_key(|part| Reverse(part.members.len()));
        parts
    }

    /// The same group, cut down to these of its members.
    pub fn with_members(&self, members: Vec<Member>) -> Self {
        Self { number: self.number, pair: self.pair, severity: self.severity, title: self.title.clone(), members }
    }
}

/// Sorts signatures under keys, which come in the order in which they are first met. `key` is given the index of a
/// result and that of its signature.
pub(super) fn divided<K: Clone + Eq + std::hash::Hash>(
    members: &[Member],
    key: impl Fn(usize, usize) -> K,
) -> Vec<(K, Vec<Member>)> {
    let mut places = HashMap::new();
    let mut parts: Vec<(K, Vec<Member>)> = Vec::new();
    for member in members {
        for &index in &member.signatures {
            let place = *places.entry(key(member.result, index)).or_insert_with_key(|key: &K| {
                parts.push((key.clone(), Vec::new()));
                parts.len() - 1
            });
            let part = &mut parts[place].1;
            match part.last_mut().filter(|last| last.result == member.result) {
                Some(last) => last.signatures.push(index),
                None => part.push(Member { result: member.result, signatures: vec![index] }),
            }
        }
    }
    parts
}

/// A group with no number. There is at least one member.
pub(super) fn piece(title: String, members: Vec<Member>, results: &[TestResult]) -> Group {
    let signatures = members.iter().flat_map(|member| member.signatures(results));
    let severity = signatures.map(|signature| signature.severity).min().unwrap_or(Severity::Text);
    Group { number: 0, pair: results[members[0].result].pair, severity, title, members }
}

/// Some of a run's changes, whichever groups they are in: indices of signatures, by the index of their result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeSet(BTreeMap<usize, BTreeSet<usize>>);

impl ChangeSet {
    pub fn of(members: &[Member]) -> Self {
        let mut chosen = Self::default();
        chosen.add(members);
        chosen
    }

    pub fn of_all<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let mut chosen = Self::default();
        for group in groups {
            chosen.add(&group.members);
        }
        chosen
    }

    pub fn add(&mut self, members: &[Member]) {
        for member in members {
            self.0.entry(member.result).or_default().extend(&member.signatures);
        }
    }

    pub fn remove(&mut self, members: &[Member]) {
        for member in members {
            let Some(signatures) = self.0.get_mut(&member.result) else { continue };
            for index in &member.signatures {
                signatures.remove(index);
            }
            if signatures.is_empty() {
                self.0.remove(&member.result);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, result: usize, signature: usize) -> bool {
        self.0.get(&result).is_some_and(|signatures| signatures.contains(&signature))
    }

    pub fn has_all(&self, members: &[Member]) -> bool {
        members.iter().all(|member| member.signatures.iter().all(|index| self.has(member.result, *index)))
    }

    pub fn has_any(&self, members: &[Member]) -> bool {
        let has_any = |member: &Member| member.signatures.iter().any(|index| self.has(member.result, *index));
        !self.is_empty() && members.iter().any(has_any)
    }

    /// In the order of the results.
    pub fn members(&self) -> Vec<Member> {
        let member = |(result, signatures): (&usize, &BTreeSet<usize>)| Member {
            result: *result,
            signatures: signatures.iter().copied().collect(),
        };
        self.0.iter().map(member).collect()
    }

    /// Each of `groups` that it has a share in, cut down to that share.
    pub fn shares(&self, groups: &[Group]) -> Vec<Group> {
        groups.iter().filter_map(|group| self.share(group)).collect()
    }

    pub fn share(&self, group: &Group) -> Option<Group> {
        let mut members = Vec::new();
        for member in &group.members {
            let signatures = member.signatures.iter().copied();
            let signatures: Vec<_> = signatures.filter(|index| self.has(member.result, *index)).collect();
            if !signatures.is_empty() {
                members.push(Member { result: member.result, signatures });
            }
        }
        (!members.is_empty()).then(|| group.with_members(members))
    }
}

/// Finds the groups of many entries, each in a time that depends only on its own size.
pub struct GroupIndex<'a> {
    groups: &'a [Group],
    /// For each signature of each result, an index into `groups`.
    places: Vec<Vec<Option<usize>>>,
}

impl<'a> GroupIndex<'a> {
    pub fn new(groups: &'a [Group], results: &[TestResult]) -> Self {
        let mut places: Vec<_> = results.iter().map(|result| vec![None; result.signatures.len()]).collect();
        for (place, group) in groups.iter().enumerate() {
            for member in &group.members {
                for index in &member.signatures {
                    places[member.result][*index] = Some(place);
                }
            }
        }
        Self { groups, places }
    }

    /// As [`ChangeSet::shares`].
    pub fn shares(&self, members: &[Member]) -> Vec<Group> {
        let mut parts = divided(members, |result, index| self.places[result][index]);
        parts.sort_by_key(|(place, _)| *place);
        parts.into_iter().filter_map(|(place, members)| Some(self.groups[place?].with_members(members))).collect()
    }
}

/// Words that must all occur in an entry's title, changes, commands or tests. Case never counts.
pub struct Filter(Vec<String>);

impl Filter {
    pub fn new(words: &str) -> Self {
        Self(words.split_whitespace().map(str::to_lowercase).collect())
    }

    /// All of an entry that a filter looks at.
    pub fn text_of(entry: &Group, results: &[TestResult]) -> String {
        let mut lines = vec![entry.title.as_str()];
        for member in &entry.members {
            lines.push(&results[member.result].name);
            for signature in member.signatures(results) {
                lines.push(&signature.title);
                lines.push(&signature.command);
            }
        }
        lines.into_iter().unique().join("\n").to_lowercase()
    }

    /// `text` is in lower case.
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().all(|word| text.contains(word))
    }

    pub fn finds(&self, entry: &Group, results: &[TestResult]) -> bool {
        self.0.is_empty() || self.matches(&Self::text_of(entry, results))
    }
}
