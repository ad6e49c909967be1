//! Making new sequences from what a hunt has learnt.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;

use super::alphabet::{Alphabet, Move};
use super::lore::{Habit, Lore, Manner, Stem};
use super::vary::Words;

/// Starting a session costs far more than a command, so a sequence grows by many at once, to this length.
const LENGTH: usize = 48;
const MOST_REPEATS: usize = 20;

/// The workspace's own grains, stories and frames, strung together at random.
pub(super) fn blind(alphabet: &Alphabet, count: usize, random: &mut Rng) -> Vec<Vec<Move>> {
    let pool: Vec<_> = alphabet.grains.iter().chain(&alphabet.others).collect();
    let mut sequence =
        || std::iter::from_fn(|| random.choice(&pool).copied()).flatten().take(LENGTH).cloned().collect();
    (0..count).map(|_| sequence()).collect()
}

/// None, while no action is known to be fit.
pub(super) fn bred(lore: &Lore, count: usize, random: &mut Rng) -> Vec<Vec<Move>> {
    let mut breeder = Breeder { lore, weights: weights(lore), aims: aims(lore), random };
    (0..count).map_while(|_| breeder.sequence()).collect()
}

/// What is known to differ is drawn less.
fn freshness(habit: &Habit) -> f64 {
    0.25_f64.powi(habit.differences.min(4) as i32)
}

/// How often each action is drawn.
fn weights(lore: &Lore) -> Vec<f64> {
    let mut grains_of_verb: HashMap<&str, f64> = HashMap::new();
    let all = || lore.alphabet.actions.iter().zip(&lore.habits);
    for (action, _) in all().filter(|(_, habit)| habit.manner != Manner::Untried) {
        *grains_of_verb.entry(&action.verb).or_default() += 1.0;
    }
    let weights = all().enumerate().map(|(index, (action, habit))| {
        let base = match habit.manner {
            _ if !lore.may_send(index) => return 0.0,
            Manner::Untried | Manner::Unfit => return 0.0,
            Manner::Refused => 1.0,
            Manner::ChangesNothing => 2.0,
            Manner::Accepted => 3.0,
            Manner::Stateful => 4.0,
        };
        // A change of user costs a login.
        let of_user = if action.is_default_user { 1.0 } else { 0.3 };
        // A command with many grains gets more turns than one with few, but not in proportion.
        base * of_user * freshness(habit) / grains_of_verb[action.verb.as_str()].sqrt()
    });
    weights.collect()
}

/// How often each function is aimed at: never, unless it changed and some action leads to it.
fn aims(lore: &Lore) -> Vec<f64> {
    let mut aims = vec![0.0_f64; lore.habits.iter().map(|habit| habit.reach.len()).max().unwrap_or(0)];
    for (_, habit) in lore.habits.iter().enumerate().filter(|(action, _)| lore.may_send(*action)) {
        habit.reach.ones().for_each(|function| aims[function] = aims[function].max(freshness(habit)));
    }
    aims
}

struct Breeder<'a> {
    lore: &'a Lore,
    weights: Vec<f64>,
    aims: Vec<f64>,
    random: &'a mut Rng,
}

impl Breeder<'_> {
    /// Each sequence dwells on one changed function or one command, and varies its arguments at a rate of its own.
    /// Limits lie deep, where an even mix of everything seldom gets.
    fn sequence(&mut self) -> Option<Vec<Move>> {
        let (lore, actions) = (self.lore, &self.lore.alphabet.actions);
        let aim = draw(&self.aims, |_| true, self.random).filter(|_| self.random.u8(..8) > 0);
        let is_aimed_at = |action: usize| aim.is_none_or(|function| lore.habits[action].reach.contains(function));
        let pivot = self.draw(is_aimed_at).or_else(|| self.draw(|_| true))?;
        let variety = self.random.choice([0.1, 0.4, 0.7])?;
        let stranger = self.random.choice(&lore.alphabet.users).filter(|_| self.random.u8(..3) == 0);

        let Stem { mut moves, mut seen, .. } = self.stem(aim);
        let mut user = None;
        while moves.len() < LENGTH {
            let last = moves.last().map_or(pivot, |last| last.action);
            let action = match self.random.u8(..8) {
                0 | 1 => self.draw(|it| actions[it].verb == actions[pivot].verb && is_aimed_at(it)),
                2 | 3 => self.draw(is_aimed_at),
                // Grains that lie together tend to work on the same things.
                4 | 5 => self.draw(|it| actions[it].folder == actions[last].folder),
                _ => self.draw(|_| true),
            };
            let mut next = self.varied(action.unwrap_or(pivot), variety, &seen);
            if self.random.u8(..8) == 0 {
                user = stranger.filter(|_| user.is_none());
            }
            next.step.user = user.map_or(next.step.user, Arc::clone);
            seen.add_arguments(&next.step.grain);
            self.push(next, &mut moves);
        }
        moves.truncate(LENGTH);
        Some(moves)
    }

    fn draw(&mut self, is_eligible: impl Fn(usize) -> bool) -> Option<usize> {
        draw(&self.weights, is_eligible, self.random)
    }

    /// Half of the time a sequence that was kept, and otherwise an empty one.
    fn stem(&mut self, aim: Option<usize>) -> Stem {
        let is_fit = |stem: &&Stem| aim.is_none_or(|function| stem.reach.contains(function));
        let stems: Vec<_> = self.lore.stems.iter().filter(is_fit).collect();
        // The later of two, since later stems reach further.
        let drawn = self.random.choice(0..stems.len()).max(self.random.choice(0..stems.len()));
        let mut stem = drawn.filter(|_| self.random.bool()).map(|index| stems[index].clone()).unwrap_or_default();
        stem.moves.retain(|it| self.lore.may_send(it.action));
        stem
    }

    fn varied(&mut self, action: usize, variety: f64, seen: &Words) -> Move {
        let mut next = self.lore.alphabet.plain_move(action);
        next.is_hurried = self.lore.habits[action].is_quick;
        while self.lore.may_vary(action) && self.random.f64() < variety {
            let Some(grain) = self.lore.alphabet.vocabulary.vary(&next.step.grain, seen, self.random) else { break };
            next = next.with(grain);
        }
        next
    }

    /// Adds `next`, and now and then presses on with it, which runs into limits and duplicates.
    fn push(&mut self, next: Move, moves: &mut Vec<Move>) {
        let has_effect = self.lore.habits[next.action].manner != Manner::ChangesNothing;
        match self.random.u8(..16) {
            0 if has_effect && self.lore.may_vary(next.action) => {
                let grains = self.lore.alphabet.vocabulary.countdown(&next.step.grain, self.random);
                moves.extend(grains.into_iter().map(|grain| next.with(grain)));
            }
            1 | 2 if has_effect => {
                moves.push(next);
                let phrase = moves[moves.len().saturating_sub(self.random.usize(1..=2))..].to_vec();
                let most = self.random.usize(2..=MOST_REPEATS);
                moves.extend(phrase.into_iter().cycle().take(self.random.usize(1..=most)));
            }
            _ => moves.push(next),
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
