//! Lines that come in any order: telling whether they do, and putting all samples into one order.

use std::collections::{BTreeSet, VecDeque};
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::doubt::Doubt;
use super::relations::unlike_relations;
use crate::compare::render::INPUT_MARK;
use crate::compare::tokens::{lines, tokens};
use crate::model::Pair;

/// Past this many lines without a match, they are paired in the order in which they come.
const MOST_STRAYS: usize = 200;

/// How the samples of the old version are laid out.
pub(super) enum Layout<'a> {
    /// Each line keeps its position.
    Fixed,
    /// The same lines, apart from their noise, in varying order.
    Shuffled(Keys<'a>),
    /// Lines come and go.
    Loose,
}

/// Knows a line again by what is steady in it.
pub(super) struct Keys<'a> {
    /// The lines, and the tokens of the other lines, that every old sample has equally often.
    steady_lines: HashSet<&'a [u8]>,
    steady_tokens: HashSet<&'a [u8]>,
}

/// The items that every sample has equally often.
pub(super) fn steady_items<'a, S: Iterator<Item = &'a [u8]>>(samples: impl Iterator<Item = S>) -> HashSet<&'a [u8]> {
    let mut steady: Option<HashMap<&[u8], usize>> = None;
    for sample in samples {
        let counts = counted(sample);
        match &mut steady {
            Some(steady) => steady.retain(|item, count| counts.get(item) == Some(count)),
            None => steady = Some(counts),
        }
    }
    steady.unwrap_or_default().into_keys().collect()
}

pub(super) fn counted<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

pub(super) fn tokens_of(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(line).map(|token| &line[token])
}

impl<'a> Layout<'a> {
    pub fn of(old: &'a [Vec<u8>]) -> Self {
        let samples: Vec<_> = old.iter().unique().map(|text| lines(text)).collect();
        if !samples.iter().map(Vec::len).all_equal() {
            return Self::Loose;
        }
        // Only the positions at which the samples disagree can hold a line that has moved.
        let varies = |index: &usize| !samples.iter().map(|lines| lines[*index]).all_equal();
        let varying: Vec<_> = (0..samples[0].len()).filter(varies).collect();
        if varying.len() < 2 {
            return Self::Fixed;
        }
        let steady_lines = steady_items(samples.iter().map(|lines| lines.iter().copied()));
        let other_tokens = |lines: &[&'a [u8]]| {
            let others = lines.iter().filter(|line| !steady_lines.contains(*line));
            others.flat_map(|line| tokens_of(line)).collect_vec().into_iter()
        };
        let steady_tokens = steady_items(samples.iter().map(|lines| other_tokens(lines)));
        let keys = Keys { steady_lines, steady_tokens };
        let sequence = |lines: &Vec<&[u8]>| varying.iter().map(|index| keys.of(lines[*index])).collect_vec();
        let sequences: Vec<_> = samples.iter().map(sequence).collect();
        if sequences.iter().all_equal() {
            return Self::Fixed;
        }
        if sequences.into_iter().map(|sequence| sequence.into_iter().sorted_unstable().collect_vec()).all_equal() {
            return Self::Shuffled(keys);
        }
        // Words may move between lines that stay, as in a numbered list of a set's members.
        let has_moved = |index: &usize| samples.iter().any(|lines| keys.steady_lines.contains(lines[*index]));
        if varying.iter().any(has_moved) { Self::Loose } else { Self::Fixed }
    }
}

impl Keys<'_> {
    fn of(&self, line: &[u8]) -> u64 {
        let hash = |text: &[u8]| FixedState::default().hash_one(text);
        if self.steady_lines.contains(line) {
            return !hash(line);
        }
        // A sum, since the words within a line may come in any order too.
        tokens_of(line).filter(|token| self.steady_tokens.contains(token)).map(hash).fold(0, u64::wrapping_add)
    }

    /// `text` in an order that its noise has no part in, so that another run shows the same. Inputs come first.
    pub fn sorted(&self, text: &[u8]) -> Vec<u8> {
        let mut lines = lines(text);
        lines.sort_by_cached_key(|line| {
            let is_input = line.starts_with(INPUT_MARK.as_bytes());
            (!line.ends_with(b"\n"), !is_input, if is_input { Vec::new() } else { self.steady_text(line) })
        });
        lines.concat()
    }

    /// `text` with each line where its like stands in `reference`. Lines that have no like come last.
    pub fn reordered(&self, reference: &[u8], text: &[u8]) -> Vec<u8> {
        let wanted = lines(reference);
        let given = lines(text);
        let mut unused: HashMap<u64, VecDeque<usize>> = HashMap::default();
        for (index, line) in given.iter().enumerate() {
            unused.entry(self.of(line)).or_default().push_back(index);
        }
        let mut chosen: Vec<_> = wanted.iter().map(|line| unused.get_mut(&self.of(line))?.pop_front()).collect();
        let mut strays = unused.into_values().flatten().sorted_by_key(|index| given[*index]).collect_vec();
        match_strays(Pair { old: &wanted, new: &given }, &mut chosen, &mut strays);

        let mut order: Vec<_> = chosen.into_iter().flatten().chain(strays).collect();
        // A last line without an end, such as a prompt, stays last.
        if let Some(open) = order.iter().position(|index| !given[*index].ends_with(b"\n")) {
            order[open..].rotate_left(1);
        }
        order.into_iter().flat_map(|index| given[index]).copied().collect()
    }

    /// Notes on lines that belong together in one version and not in the other, such as one that has gone to another
    /// record.
    pub fn unlike_relations(&self, texts: Pair<&[Vec<u8>]>, doubt: &mut Doubt) -> Pair<BTreeSet<Vec<u8>>> {
        let keys = |text: &Vec<u8>| lines(text).into_iter().map(|line| self.of(line)).collect_vec();
        let samples = texts.map(|texts| texts.iter().map(keys).collect_vec());
        let examples: HashMap<_, _> = samples.old[0].iter().copied().zip(lines(&texts.old[0])).collect();
        let text_of = |key| examples.get(&key).map(|line| self.steady_text(line)).unwrap_or_default();
        unlike_relations(samples.as_ref().map(Vec::as_slice), text_of, doubt)
    }

    /// `line` without the words that vary.
    fn steady_text(&self, line: &[u8]) -> Vec<u8> {
        let is_steady = |token: &&[u8]| self.steady_lines.contains(line) || self.steady_tokens.contains(token);
        tokens_of(line).filter(is_steady).flatten().copied().collect()
    }
}

/// Gives each old line that has no like the stray with which it shares the most tokens.
fn match_strays(lines: Pair<&[&[u8]]>, chosen: &mut [Option<usize>], strays: &mut Vec<usize>) {
    let open: Vec<_> = chosen.iter().positions(Option::is_none).collect();
    if open.len().max(strays.len()) > MOST_STRAYS {
        let paired = open.len().min(strays.len());
        for (position, stray) in open.into_iter().zip(strays.drain(..paired)) {
            chosen[position] = Some(stray);
        }
        return;
    }
    let mut offers = Vec::new();
    for position in open {
        let wanted: HashSet<_> = tokens_of(lines.old[position]).collect();
        for stray in strays.iter().copied() {
            let shared: usize = tokens_of(lines.new[stray]).filter(|it| wanted.contains(it)).map(<[u8]>::len).sum();
            offers.push((std::cmp::Reverse(shared), position, stray));
        }
    }
    offers.sort_by_key(|(shared, ..)| *shared);
    for (_, position, stray) in offers {
        if chosen[position].is_none()
            && let Some(index) = strays.iter().position(|other| *other == stray)
        {
            chosen[position] = Some(strays.remove(index));
        }
    }
}
