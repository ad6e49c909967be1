//! The causes of what grains printed, found from the grain downward.
//!
//! 1. A rewrite that recurs under unlike inputs, and explains its lines in full, is peeled off.
//! 2. What is left of a grain is one change.
//! 3. Those are joined on evidence alone: the same error, or the same shape and the same command or function.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use itertools::Itertools;

use super::naming::{Remainder, join_by_name};
use super::sites::{Site, Sites};
use crate::model::{ChangeKind, Fingerprint, Sets};

/// A wording or a shape, in one pair of versions.
pub(super) type Key = (usize, Fingerprint);

/// Joins the nodes that come with the same key.
pub(super) struct Firsts<K>(HashMap<K, usize>);

impl<K: std::hash::Hash + Eq> Firsts<K> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn join(&mut self, sets: &mut Sets, key: K, node: usize) {
        sets.join(node, *self.0.entry(key).or_insert(node));
    }
}

/// Under how many different inputs, or in how many different lines, each wording occurs.
struct Recurrence(HashMap<Key, usize>);

impl Recurrence {
    fn of(sites: &Sites) -> Self {
        let mut seen = HashSet::new();
        let mut counts = HashMap::new();
        for site in sites.all.iter().filter(|site| !site.is_file()) {
            for clue in site.nodes.clone().map(|node| &sites.signature(node).clue) {
                // That one command gives bare answers in another form is no news of any other.
                let is_bare = matches!(clue.kind, ChangeKind::Answer | ChangeKind::Row);
                let input = if is_bare { &site.first.command } else { &site.first.input };
                // One input gives unlike lines in unlike states.
                let line = (!is_bare).then_some(clue.shape);
                for wording in &clue.wordings {
                    if seen.insert((site.pair, *wording, input, line)) {
                        *counts.entry((site.pair, *wording)).or_default() += 1;
                    }
                }
            }
        }
        Self(counts)
    }

    /// The most widespread of `wordings`, if any recurs. Taking only one keeps unlike changes from being chained.
    fn best(&self, pair: usize, wordings: &[Fingerprint]) -> Option<Key> {
        let keys = wordings.iter().rev().map(|wording| (pair, *wording));
        keys.filter(|key| self.0[key] > 1).max_by_key(|key| self.0[key])
    }
}

/// Sets of nodes, in which those of files still stand alone.
pub(super) fn in_output(sites: &Sites) -> Sets {
    let recurrence = Recurrence::of(sites);
    let mut sets = Sets::apart(sites.nodes.len());
    let mut rewrites = Firsts::new();
    let mut rests = Vec::new();
    for site in sites.all.iter().filter(|site| !site.is_file()) {
        let nodes = peel(site, sites, &recurrence, &mut rewrites, &mut sets);
        if !nodes.is_empty() {
            rests.push(Remainder { site, nodes });
        }
    }
    let mut unexplained = Vec::new();
    let mut partial_rewrites = Firsts::new();
    for rest in with_rows_apart(rests, sites) {
        for node in &rest.nodes {
            sets.join(rest.nodes[0], *node);
        }
        // A wording that always comes with something more is the steady part of one change.
        let wordings = rest.nodes.iter().map(|node| &sites.signature(*node).clue.wordings);
        let recurring = wordings.filter_map(|wordings| recurrence.best(rest.site.pair, wordings));
        match recurring.filter(|key| !rewrites.0.contains_key(key)).max_by_key(|key| (recurrence.0[key], *key)) {
            Some(key) => partial_rewrites.join(&mut sets, key, rest.nodes[0]),
            None => unexplained.push(rest),
        }
    }
    join_by_name(&unexplained, sites, &mut sets);
    join_companions(sites, &mut sets);
    sets
}

/// Joins the site's rewrites with those of other sites, and gives the nodes that are left.
fn peel(
    site: &Site,
    sites: &Sites,
    recurrence: &Recurrence,
    rewrites: &mut Firsts<Key>,
    sets: &mut Sets,
) -> Vec<usize> {
    let clue = |node: usize| &sites.signature(node).clue;
    let key = |node: usize| match clue(node).kind {
        ChangeKind::Ending | ChangeKind::Frame | ChangeKind::Failure { .. } => {
            clue(node).wordings.first().map(|wording| (site.pair, *wording))
        }
        _ => recurrence.best(site.pair, &clue(node).wordings),
    };
    let (minor, mut solid): (Vec<_>, Vec<_>) = site.nodes.clone().partition(|it| clue(*it).kind == ChangeKind::Minor);
    solid.sort_by_key(|node| clue(*node).line);
    let stands_alone = |node: &usize| matches!(clue(*node).kind, ChangeKind::Ending | ChangeKind::Frame);
    let mut rest = Vec::new();
    for line in
        solid.chunk_by(|one, next| clue(*one).line == clue(*next).line && !stands_alone(one) && !stands_alone(next))
    {
        let Some(keys) = line.iter().map(|node| key(*node)).collect::<Option<Vec<_>>>() else {
            rest.extend(line);
            continue;
        };
        for (node, key) in line.iter().zip(keys) {
            rewrites.join(sets, key, *node);
        }
        let cells = line.iter().filter(|node| matches!(clue(**node).kind, ChangeKind::Cell(_)));
        for (one, next) in cells.tuple_windows() {
            sets.join(*one, *next);
        }
    }
    let widest = solid.iter().filter(|node| clue(**node).kind != ChangeKind::Ending).max_by_key(|node| {
        (clue(**node).kind == ChangeKind::Frame, key(**node).and_then(|key| recurrence.0.get(&key)))
    });
    for node in minor {
        match widest {
            _ if !rest.is_empty() => rest.push(node),
            Some(rewrite) => sets.join(*rewrite, node),
            None => rewrites.join(sets, (site.pair, clue(node).shape), node),
        }
    }
    rest
}

/// Where a command's rows change in one way alone in some test, that is a change of its own in the others too.
fn with_rows_apart<'a>(rests: Vec<Remainder<'a>>, sites: &Sites) -> Vec<Remainder<'a>> {
    let key = |site: &'a Site, node: usize| {
        let clue = &sites.signature(node).clue;
        (clue.kind == ChangeKind::Row).then_some((site.pair, site.first.command.as_str(), clue.shape))
    };
    let only_key = |rest: &Remainder<'a>| rest.nodes.iter().map(|node| key(rest.site, *node)).all_equal_value().ok()?;
    let seen_alone: HashSet<_> = rests.iter().filter_map(only_key).collect();
    let mut apart = Vec::with_capacity(rests.len());
    for Remainder { site, mut nodes } in rests {
        let own_key = |node: &usize| key(site, *node).filter(|key| seen_alone.contains(key));
        nodes.sort_by_key(own_key);
        let runs = nodes.chunk_by(|one, next| own_key(one) == own_key(next));
        apart.extend(runs.map(|nodes| Remainder { site, nodes: nodes.to_vec() }));
    }
    apart
}

/// Changes that are in exactly the same grains have one cause, as far as anything shows.
fn join_companions(sites: &Sites, sets: &mut Sets) {
    let mut sites_of: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, site) in sites.all.iter().enumerate().filter(|(_, site)| !site.is_file()) {
        for node in site.nodes.clone() {
            if !matches!(sites.signature(node).clue.kind, ChangeKind::Ending | ChangeKind::Frame) {
                sites_of.entry(sets.first(node)).or_default().push(index);
            }
        }
    }
    let mut companions = Firsts::new();
    for (first, mut indices) in sites_of {
        indices.dedup();
        let is_alone = matches!(sites.signature(first).clue.kind, ChangeKind::Ending | ChangeKind::Frame);
        if !is_alone {
            companions.join(sets, indices, first);
        }
    }
}
