//! Joining what is left of grains by the changed function that they execute, or by a name that their inputs share.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use itertools::Itertools;

use super::causes::Firsts;
use super::sites::{Site, Sites};
use crate::model::{ChangeKind, Fingerprint, Sets};

/// What no rewrite explains in one grain.
pub(super) struct Remainder<'a> {
    pub site: &'a Site<'a>,
    pub nodes: Vec<usize>,
}

impl Remainder<'_> {
    /// That of most of its lines. An exit status is never put down to what was printed.
    fn shape(&self, sites: &Sites) -> Fingerprint {
        let mut lines: HashMap<Fingerprint, u32> = HashMap::new();
        let mut statuses = Vec::new();
        for clue in self.nodes.iter().map(|node| &sites.signature(*node).clue) {
            match clue.kind {
                ChangeKind::Minor => {}
                ChangeKind::Status => statuses.push(clue.shape),
                _ => *lines.entry(clue.shape).or_default() += clue.lines,
            }
        }
        let main = lines.into_iter().max_by_key(|(shape, lines)| (*lines, *shape)).map(|(shape, _)| shape);
        match main {
            Some(main) if statuses.is_empty() => main,
            _ => Fingerprint::of(&(main, statuses)),
        }
    }
}

/// `lstrip`, `rstrip` and `strip` count as one name.
fn stem(name: &str) -> &str {
    name.strip_prefix(['l', 'r']).filter(|rest| rest.len() > 3).unwrap_or(name)
}

pub(super) fn join_by_name(rests: &[Remainder], sites: &Sites, sets: &mut Sets) {
    let missing = missing_names(sites);
    let everywhere = inputs_by_name(sites.all.iter().filter(|site| !site.is_file()).map(|site| (site, None)));
    let shapes: Vec<_> = rests.iter().map(|rest| rest.shape(sites)).collect();
    let in_shape = inputs_by_name(rests.iter().zip(&shapes).map(|(rest, shape)| (rest.site, Some(*shape))));
    let mut by_name = Firsts::new();
    let mut by_function = Firsts::new();
    let mut by_input = Firsts::new();
    for (rest, shape) in rests.iter().zip(shapes) {
        let Site { pair, first, .. } = *rest.site;
        let node = rest.nodes[0];
        // Where the code is known, it outranks any guess from the input.
        if let Some(function) = rest.site.function {
            by_function.join(sets, (pair, shape, function), node);
            continue;
        }
        // Whatever uses a function that one version lacks changed for that reason.
        // A path stays whole, since the names of its folders are no functions.
        let words = first.input.split(|character: char| !character.is_alphanumeric() && !"_-/".contains(character));
        let is_failure = matches!(first.clue.kind, ChangeKind::Failure { .. });
        if let Some(failure) = words.filter(|_| !is_failure).find_map(|word| missing.get(&(pair, word))) {
            sets.join(node, *failure);
            continue;
        }
        by_input.join(sets, (pair, shape, first.input.as_str(), first.command.as_str()), node);
        let counts = |name: &str| Counts {
            in_shape: in_shape[&(pair, Some(shape), name)],
            everywhere: everywhere[&(pair, None, name)],
        };
        let names = first.clue.names.iter().map(|name| stem(name));
        let is_sole = first.clue.names.len() == 1;
        let telling = names.filter(|name| is_sole || counts(name).is_telling());
        let best =
            telling.max_by_key(|name| (counts(name).in_shape, std::cmp::Reverse(counts(name).everywhere), *name));
        if let Some(name) = best {
            by_name.join(sets, (pair, shape, name), node);
        }
    }
}

/// How many different inputs have a name.
struct Counts {
    in_shape: usize,
    everywhere: usize,
}

impl Counts {
    /// A name that is in many changes of other shapes merely comes along.
    fn is_telling(&self) -> bool {
        2 * self.in_shape >= self.everywhere
    }
}

fn inputs_by_name<'a>(
    sites: impl Iterator<Item = (&'a Site<'a>, Option<Fingerprint>)>,
) -> HashMap<(usize, Option<Fingerprint>, &'a str), usize> {
    let mut seen = HashSet::new();
    let mut counts = HashMap::new();
    for (site, shape) in sites {
        if seen.insert((site.pair, shape, &site.first.input, &site.first.clue.names)) {
            for name in site.first.clue.names.iter().map(|name| stem(name)).unique() {
                *counts.entry((site.pair, shape, name)).or_default() += 1;
            }
        }
    }
    counts
}

/// For each pair and each name that an error says is not there, a node of that error.
fn missing_names<'a>(sites: &Sites<'a>) -> HashMap<(usize, &'a str), usize> {
    let mut missing = HashMap::new();
    for site in &sites.all {
        let ChangeKind::Failure { missing: Some(name) } = &site.first.clue.kind else { continue };
        // A short option means something else to each command.
        if name.trim_start_matches('-').len() > 2 {
            missing.entry((site.pair, name.as_str())).or_insert(site.nodes.start);
        }
    }
    missing
}
