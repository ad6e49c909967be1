//! The tester's own groups, laid over the automatic ones.
//!
//! A custom group holds the changes that it names, and the rest of each automatic group that one of its anchors is in.
//! Where two have anchors in one automatic group, the rest stays as it is, so that no cause is joined unasked.

mod editing;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use editing::GroupEditor;

use super::listing::{divided, piece};
use super::{ChangeSet, Group, Member, groups};
use crate::model::text::{counted, one_line};
use crate::model::{ChangesByTest, CustomGroup, Fingerprint};
use crate::store::TestResult;

/// Custom groups, by the names of their blocks.
pub type CustomGroups = BTreeMap<String, CustomGroup>;

/// Where a group comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Automatic,
    /// The rest of an automatic group in which several custom groups have anchors.
    Contested,
    /// The name of its block.
    Custom(String),
}

pub struct Arranged {
    pub group: Group,
    pub origin: Origin,
}

/// The groups as the tester has them. Each keeps its number and its place: a merged group has those of its first
/// part, and what was split off stands after the group that it left, with a new number.
pub fn arranged(automatic: &[Group], results: &[TestResult], custom: &CustomGroups) -> Vec<Arranged> {
    let claims = Claims::new(custom, results);
    let mut drafts: Vec<Draft> = Vec::new();
    let mut places = HashMap::new();
    for group in automatic {
        let followers = claims.followers(group);
        let follower = if let [only] = followers[..] { Some(only) } else { None };
        let mut parts = divided(&group.members, |result, index| claims.owner(result, index).or(follower));
        parts.sort_by_key(|(owner, _)| *owner != follower);
        let is_whole = parts.len() == 1;
        for (owner, members) in parts {
            let part = if is_whole { group.clone() } else { described(members, results) };
            let number = (owner == follower).then_some(group.number);
            let Some(id) = owner else {
                let origin = if followers.is_empty() { Origin::Automatic } else { Origin::Contested };
                drafts.push(Draft { origin, number, parts: vec![part] });
                continue;
            };
            let place = *places.entry((group.pair, id)).or_insert_with(|| {
                drafts.push(Draft { origin: Origin::Custom(id.to_owned()), number: None, parts: Vec::new() });
                drafts.len() - 1
            });
            let draft = &mut drafts[place];
            draft.number = draft.number.or(number);
            draft.parts.push(part);
        }
    }
    number_the_rest(&mut drafts, automatic.len(), custom);
    drafts.into_iter().map(|draft| draft.finish(custom, results)).collect()
}

/// The changes that custom groups name, with the names of their blocks.
struct Claims<'a> {
    results: &'a [TestResult],
    exactly: Named<'a>,
    anchors: Named<'a>,
}

type Named<'a> = HashMap<&'a str, HashMap<Fingerprint, &'a str>>;

impl<'a> Claims<'a> {
    fn new(custom: &'a CustomGroups, results: &'a [TestResult]) -> Self {
        Self { results, exactly: named(custom, |it| &it.exactly), anchors: named(custom, |it| &it.anchors) }
    }

    fn find(&self, named: &Named<'a>, result: usize, signature: usize) -> Option<&'a str> {
        let result = &self.results[result];
        let blocks = named.get(result.test_name())?;
        result.signatures[signature].fingerprints.iter().find_map(|change| blocks.get(change).copied())
    }

    /// The block that names this signature, if any does.
    fn owner(&self, result: usize, signature: usize) -> Option<&'a str> {
        self.find(&self.exactly, result, signature).or_else(|| self.find(&self.anchors, result, signature))
    }

    fn is_named_exactly(&self, result: usize, signature: usize) -> bool {
        self.find(&self.exactly, result, signature).is_some()
    }

    /// The blocks that have anchors in an automatic group. A change that was split off anchors nothing.
    fn followers(&self, group: &Group) -> Vec<&'a str> {
        let mut followers = Vec::new();
        for member in &group.members {
            for &index in &member.signatures {
                if let Some(id) = self.find(&self.anchors, member.result, index)
                    && !self.is_named_exactly(member.result, index)
                    && !followers.contains(&id)
                {
                    followers.push(id);
                }
            }
        }
        followers
    }
}

/// Of two blocks that name one change, as after a merge of branches, the first has it.
fn named(custom: &CustomGroups, list: fn(&CustomGroup) -> &ChangesByTest) -> Named<'_> {
    let mut named = Named::new();
    for (id, group) in custom {
        for (test, changes) in list(group) {
            let blocks = named.entry(test).or_default();
            for change in changes {
                blocks.entry(*change).or_insert(id);
            }
        }
    }
    named
}

/// Part of an automatic group, with the title and the example that it would have alone. Those of the whole may be
/// about changes that it no longer holds.
fn described(mut members: Vec<Member>, results: &[TestResult]) -> Group {
    let share = |member: &Member| TestResult {
        signatures: member.signatures(results).cloned().collect(),
        ..results[member.result].clone()
    };
    let shares: Vec<_> = members.iter().map(share).collect();
    let alone = groups(&shares);
    let example = alone.first().map_or(0, |first| first.members[0].result);
    members[..=example].rotate_right(1);
    piece(title_of(&alone), members, results)
}

fn title_of(parts: &[Group]) -> String {
    match parts {
        [] => String::new(),
        [only] => only.title.clone(),
        [first, others @ ..] => format!("{}, and {}", first.title, counted(others.len(), "other change")),
    }
}

/// A group while its parts are gathered.
struct Draft {
    origin: Origin,
    number: Option<usize>,
    /// At least one.
    parts: Vec<Group>,
}

impl Draft {
    fn block<'a>(&self, custom: &'a CustomGroups) -> Option<&'a CustomGroup> {
        if let Origin::Custom(id) = &self.origin { custom.get(id) } else { None }
    }

    fn finish(mut self, custom: &CustomGroups, results: &[TestResult]) -> Arranged {
        let own_title = self.block(custom).and_then(|block| block.title.as_deref());
        let title = own_title.map_or_else(|| title_of(&self.parts), one_line);
        let mut group = if self.parts.len() == 1 { self.parts.remove(0) } else { joined(&self.parts, results) };
        group.title = title;
        group.number = self.number.unwrap_or_default();
        Arranged { group, origin: self.origin }
    }
}

/// The first part's example stays the example.
pub(super) fn joined(parts: &[Group], results: &[TestResult]) -> Group {
    let mut members = ChangeSet::of_all(parts).members();
    let example = members.iter().position(|member| member.result == parts[0].members[0].result).unwrap_or(0);
    members[..=example].rotate_right(1);
    piece(String::new(), members, results)
}

/// A group that was split off keeps the number that it was given, so that the next split renumbers nothing.
fn number_the_rest(drafts: &mut [Draft], last_automatic: usize, custom: &CustomGroups) {
    let mut taken = HashSet::new();
    for draft in drafts.iter_mut().filter(|draft| draft.number.is_none()) {
        let extra = draft.block(custom).and_then(|block| block.extra);
        let wanted = extra.filter(|extra| *extra > 0).map(|extra| last_automatic + extra);
        draft.number = wanted.filter(|number| taken.insert(*number));
    }
    let mut free = (last_automatic + 1..).filter(|number| !taken.contains(number));
    for draft in drafts.iter_mut().filter(|draft| draft.number.is_none()) {
        draft.number = free.next();
    }
}
