//! What a hunt has learnt, and the sequences that it makes of that. Nothing here runs anything.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::alphabet::{Alphabet, Move};
use super::answer::Answer;
use super::vary::Words;
use crate::model::Fingerprint;

/// Starting a session costs far more than a command, so a sequence grows by many at once.
const BURST: usize = 24;
const LONGEST_STEM: usize = 16;
/// About as long as a stem with its burst.
const BLIND_LENGTH: usize = 32;

/// What an action did when it was first tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Manner {
    #[default]
    Untried,
    /// It is unsteady, hangs, or ends the session.
    Unfit,
    Refused,
    ChangesNothing,
    /// Accepted, and whether it changes the data cannot be told.
    Accepted,
    /// It changes the data, or it is accepted only in some states.
    Stateful,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lore {
    pub manner: Manner,
    /// Whether a grain of the same command has hung.
    pub is_retired: bool,
    /// How often it has shown a difference, which then hid whatever came after.
    pub differences: u32,
}

/// A sequence that is worth extending, with the names and ids that it printed.
#[derive(Clone, Default)]
struct Stem {
    moves: Vec<Move>,
    seen: Words,
}

/// What a sequence reached that none had before.
pub(super) struct Novelty {
    /// How many of its moves it took.
    pub length: usize,
}

pub(super) struct Breeder {
    pub alphabet: Alphabet,
    /// By action.
    pub lore: Vec<Lore>,
    stems: Vec<Stem>,
    behaviours: HashSet<Fingerprint>,
    random: Rng,
}

impl Breeder {
    pub fn new(alphabet: Alphabet, seed: u64) -> Self {
        let (lore, random) = (vec![Lore::default(); alphabet.actions.len()], Rng::with_seed(seed));
        Self { alphabet, lore, stems: Vec::new(), behaviours: HashSet::new(), random }
    }

    pub fn behaviours(&self) -> usize {
        self.behaviours.len()
    }

    pub fn stems(&self) -> usize {
        self.stems.len()
    }

    /// Grains at random, as they are.
    pub fn blind(&mut self, count: usize) -> Vec<Vec<Move>> {
        let Alphabet { grains, others, .. } = &self.alphabet;
        let pool = if grains.is_empty() { others } else { grains };
        let mut sequence = || (0..BLIND_LENGTH).flat_map(|_| pool[self.random.usize(..pool.len())].clone()).collect();
        (0..count).map(|_| sequence()).collect()
    }

    /// None, while no action is known to be fit.
    pub fn breed(&mut self, count: usize) -> Vec<Vec<Move>> {
        let weights = self.weights();
        if weights.iter().all(|weight| *weight == 0.0) {
            return Vec::new();
        }
        (0..count).map(|_| self.extended(&weights)).collect()
    }

    fn weights(&self) -> Vec<f64> {
        let mut grains_of_verb: BTreeMap<&str, f64> = BTreeMap::new();
        let all = || self.alphabet.actions.iter().zip(&self.lore);
        for (action, _) in all().filter(|(_, lore)| lore.manner != Manner::Untried) {
            *grains_of_verb.entry(&action.verb).or_default() += 1.0;
        }
        let weights = all().map(|(action, lore)| {
            let base = match lore.manner {
                Manner::Untried | Manner::Unfit => return 0.0,
                _ if lore.is_retired => return 0.0,
                Manner::Refused => 1.0,
                Manner::ChangesNothing => 2.0,
                Manner::Accepted => 3.0,
                Manner::Stateful => 4.0,
            };
            let steered = if action.is_default_user { 1.0 } else { 0.3 };
            // A command with many grains gets more turns than one with few, but not in proportion.
            base * steered / grains_of_verb[action.verb.as_str()].sqrt() / 4_f64.powi(lore.differences.min(4) as i32)
        });
        weights.collect()
    }

    fn extended(&mut self, weights: &[f64]) -> Vec<Move> {
        let (actions, random) = (&self.alphabet.actions, &mut self.random);
        // The later of two, since later stems reach further.
        let drawn = [(); 2].map(|()| random.usize(..=self.stems.len())).into_iter().max().unwrap_or(0);
        let stem = self.stems.get(drawn).filter(|_| random.u8(..4) > 0);
        let Stem { mut moves, mut seen } = stem.cloned().unwrap_or_default();
        moves.retain(|it| self.lore[it.action].manner != Manner::Unfit);
        let stranger = (random.u8(..8) == 0).then(|| &actions[random.usize(..actions.len())].step.user);
        for _ in 0..BURST {
            // Grains that lie together tend to work on the same things.
            let folder = moves.last().filter(|_| random.bool()).map(|last| &actions[last.action].folder);
            let near = |index: usize| folder.is_none_or(|folder| actions[index].folder == *folder);
            let Some(action) = draw(weights, near, random) else { continue };
            let mut next = self.alphabet.plain_move(action);
            while random.u8(..5) < 2 {
                let Some(grain) = self.alphabet.vocabulary.vary(&next.step.grain, &seen, random) else { break };
                (next.step.grain, next.is_varied) = (Arc::new(grain), true);
            }
            if let Some(user) = stranger.filter(|_| random.u8(..3) == 0) {
                next.step.user = Arc::clone(user);
            }
            seen.add_arguments(&next.step.grain);
            moves.push(next);
            // Doing a thing again runs into limits and duplicates.
            while random.u8(..10) == 0 {
                moves.extend(moves.last().cloned());
            }
        }
        moves
    }

    /// Notes what a sequence printed, and which files it changed.
    pub fn learn(&mut self, (moves, answers): (&[Move], &[Answer]), files: Fingerprint) -> Option<Novelty> {
        let mut length = 0;
        for (index, (it, answer)) in moves.iter().zip(answers).enumerate() {
            let manner = &mut self.lore[it.action].manner;
            if *manner == Manner::Refused && !it.is_varied && !answer.is_refusal() {
                *manner = Manner::Stateful;
            }
            let before = self.behaviours.len();
            self.behaviours.extend(answer.shapes(&self.alphabet.actions[it.action].verb, &it.step.grain));
            length = if self.behaviours.len() > before { index + 1 } else { length };
        }
        // This is known only for the session as a whole.
        if self.behaviours.insert(files) {
            length = answers.len();
        }
        (length > 0).then_some(Novelty { length })
    }

    /// Keeps a steady sequence for extending, without the moves that were refused or changed nothing.
    pub fn keep(&mut self, moves: &[Move], answers: &[Answer]) {
        let mut stem = Stem::default();
        for (it, answer) in moves.iter().zip(answers).filter(|(_, answer)| !answer.is_refusal()) {
            // Clocks and masked text stand between these marks.
            let lines = answer.lines.iter().filter(|line| !line.contains('‹'));
            lines.for_each(|line| self.alphabet.vocabulary.pick_from(line, &mut stem.seen));
            if !matches!(self.lore[it.action].manner, Manner::ChangesNothing | Manner::Unfit) {
                stem.moves.push(it.clone());
            }
        }
        stem.moves.drain(..stem.moves.len().saturating_sub(LONGEST_STEM));
        if !stem.moves.is_empty() {
            self.stems.push(stem);
        }
    }
}

/// An index for which `is_eligible` holds, with a chance in proportion to its weight.
fn draw(weights: &[f64], is_eligible: impl Fn(usize) -> bool, random: &mut Rng) -> Option<usize> {
    let eligible = || weights.iter().enumerate().filter(|(index, weight)| **weight > 0.0 && is_eligible(*index));
    let mut left = random.f64() * eligible().map(|(_, weight)| weight).sum::<f64>();
    let drawn = eligible().find(|(_, weight)| {
        left -= **weight;
        left <= 0.0
    });
    drawn.map(|(index, _)| index)
}
