//! What a hunt has learnt from the sequences that it ran. Nothing here runs anything.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fixedbitset::FixedBitSet;

use super::alphabet::{Alphabet, Move};
use super::lab::Tried;
use super::vary::Words;
use crate::model::{Fingerprint, Observation};

const LONGEST_STEM: usize = 24;
/// A grain that first answered within this time is later given only a short one.
const QUICK: Duration = Duration::from_millis(100);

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

/// What is known of one action.
#[derive(Clone, Default)]
pub(super) struct Habit {
    pub manner: Manner,
    pub is_quick: bool,
    /// The changed functions that it leads to.
    pub reach: FixedBitSet,
    /// How often it has shown a difference or noise, which costs sessions and hides whatever comes after.
    pub differences: u32,
}

/// A sequence that is worth extending, with the names and ids that it printed.
#[derive(Clone, Default)]
pub(super) struct Stem {
    pub moves: Vec<Move>,
    pub seen: Words,
    pub reach: FixedBitSet,
}

/// What a sequence reached that none had before.
pub(super) struct Novelty {
    /// How many of its moves it took.
    pub length: usize,
    pub adds_coverage: bool,
}

pub(super) struct Lore {
    pub alphabet: Alphabet,
    /// By action.
    pub habits: Vec<Habit>,
    pub stems: Vec<Stem>,
    /// By the kin of the action that hung.
    hangs: HashMap<Fingerprint, usize>,
    behaviours: HashSet<Fingerprint>,
    blocks: FixedBitSet,
    reach: FixedBitSet,
}

impl Lore {
    pub fn new(alphabet: Alphabet) -> Self {
        let habits = vec![Habit::default(); alphabet.actions.len()];
        let (stems, hangs, behaviours, blocks, reach) = Default::default();
        Self { alphabet, habits, stems, hangs, behaviours, blocks, reach }
    }

    pub fn behaviours(&self) -> usize {
        self.behaviours.len() + self.blocks.count_ones(..)
    }

    fn hangs_near(&self, action: usize) -> usize {
        self.hangs.get(&self.alphabet.actions[action].kin).copied().unwrap_or(0)
    }

    /// A hang costs as much as hundreds of sessions. After one, the action's kin are sent only as they are written.
    pub fn may_vary(&self, action: usize) -> bool {
        self.hangs_near(action) == 0
    }

    /// After a second, they are not sent at all.
    pub fn may_send(&self, action: usize) -> bool {
        self.habits[action].manner != Manner::Unfit && self.hangs_near(action) < 2
    }

    pub fn note_hang(&mut self, tried: &Tried) {
        if let Some(it) = tried.hung_step().and_then(|step| tried.moves.get(step)) {
            let habit = &mut self.habits[it.action];
            habit.manner = if it.is_varied() { habit.manner } else { Manner::Unfit };
            *self.hangs.entry(self.alphabet.actions[it.action].kin).or_default() += 1;
        }
    }

    /// Notes what the actions of one of the workspace's own sequences do, and gives those that are new and seem fit.
    /// `idle` is a session with no steps.
    pub fn classify(&mut self, tried: &Tried, idle: &Observation) -> Vec<Move> {
        let (observation, is_alone) = (tried.look.first(), tried.moves.len() == 1);
        let mut fresh = Vec::new();
        for (index, it) in tried.moves.iter().enumerate().take(tried.answers.len() + 1) {
            let habit = &mut self.habits[it.action];
            if habit.manner != Manner::Untried {
                continue;
            }
            let has_broken = tried.symptoms.iter().any(|it| it.step == Some(index) && it.kind.is_breakdown());
            let writes = || observation.changes.keys().any(|path| !idle.changes.contains_key(path));
            habit.manner = match tried.answers.get(index).filter(|_| !has_broken) {
                None => Manner::Unfit,
                Some(answer) if answer.is_refusal() => Manner::Refused,
                Some(_) if is_alone && writes() => Manner::Stateful,
                Some(_) if is_alone && observation.changes.is_empty() => Manner::ChangesNothing,
                Some(_) => Manner::Accepted,
            };
            habit.is_quick = tried.look.slowest_answer(index) < QUICK;
            habit.reach.union_with(&tried.reach);
            fresh.extend((habit.manner != Manner::Unfit).then(|| it.clone()));
        }
        self.reach.union_with(&tried.reach);
        fresh
    }

    /// Notes what a sequence printed, which files it changed and what it executed.
    pub fn learn(&mut self, tried: &Tried) -> Option<Novelty> {
        // Which move led there cannot be told, so all share the credit.
        let newly_reached: FixedBitSet = tried.reach.difference(&self.reach).collect();
        self.reach.union_with(&newly_reached);
        let mut length = 0;
        for (index, (it, answer)) in tried.moves.iter().zip(&tried.answers).enumerate() {
            let (habit, verb) = (&mut self.habits[it.action], &self.alphabet.actions[it.action].verb);
            habit.reach.union_with(&newly_reached);
            if answer.is_refusal() {
                self.alphabet.vocabulary.note_refusal(&it.step.grain, &answer.lines);
            } else if habit.manner == Manner::Refused && !it.is_varied() {
                habit.manner = Manner::Stateful;
            }
            let before = self.behaviours.len();
            self.behaviours.extend(answer.shapes(verb, &it.step.grain));
            length = if self.behaviours.len() > before { index + 1 } else { length };
        }
        let (changes, coverage) =
            (&tried.look.first().changes, tried.instrumented.as_ref().and_then(|it| it.coverage.as_ref()));
        let added = coverage.filter(|coverage| !coverage.blocks.is_subset(&self.blocks));
        let adds_coverage = added.inspect(|coverage| self.blocks.union_with(&coverage.blocks)).is_some();
        // These two are known only for the session as a whole.
        if self.behaviours.insert(Fingerprint::of(&changes.keys().collect::<Vec<_>>())) || adds_coverage {
            length = tried.answers.len();
        }
        (length > 0).then_some(Novelty { length, adds_coverage })
    }

    /// Keeps the start of a steady sequence for extending, without the moves that were refused or changed nothing.
    pub fn keep(&mut self, tried: &Tried, length: usize) {
        // A stem that differs would hide what its extensions show.
        let length = tried.symptoms.iter().filter_map(|symptom| symptom.step).fold(length, usize::min);
        let mut stem = Stem { reach: tried.reach.clone(), ..Stem::default() };
        for (it, answer) in tried.moves[..length].iter().zip(&tried.answers).filter(|(_, it)| !it.is_refusal()) {
            // Clocks and masked text stand between these marks.
            let lines = answer.lines.iter().filter(|line| !line.contains('‹'));
            lines.for_each(|line| self.alphabet.vocabulary.pick_from(line, &mut stem.seen));
            if self.habits[it.action].manner != Manner::ChangesNothing {
                stem.moves.push(it.clone());
            }
        }
        stem.moves.drain(..stem.moves.len().saturating_sub(LONGEST_STEM));
        if !stem.moves.is_empty() {
            self.stems.push(stem);
        }
    }
}
