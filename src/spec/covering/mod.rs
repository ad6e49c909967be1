//! Covering arrays: few rows that between them hold every combination of the values of any `strength` options.

mod array;
mod greedy;
mod priority;
mod search;
mod shrink;
mod space;
#[cfg(test)]
mod tests;
mod verify;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use fastrand::Rng;
pub use priority::{Weights, regenerate, reorder};
pub use space::count_combinations;
pub use verify::verify;

use self::shrink::Until;
use self::space::Space;
use super::model::{Cell, Model, Row, Solver};
use crate::model::{Problem, Result};

/// How long to go on shrinking an array that has not met its lower bound.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    /// On all cores. The result depends on the machine.
    Time(Duration),
    /// On one core. The result depends only on the model and the seed.
    Steps(u64),
}

#[derive(Clone, Debug)]
pub struct Sampling {
    pub strength: usize,
    pub seed: u64,
    pub effort: Effort,
    /// Rows, whole or partial, that the sample must hold.
    pub required: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub struct Covering {
    pub rows: Vec<Row>,
    /// No array has fewer rows.
    pub lower_bound: usize,
}

impl Sampling {
    /// A sampling that is quick and always gives the same rows, so that the cache serves the next run.
    pub fn repeatable(model: &Model, strength: usize, seed: u64) -> Result<Self> {
        // A step visits the combinations of one cell.
        const VISITS: usize = 100_000_000;
        let per_step = count_combinations(model, strength)? * strength / model.cells().count();
        let steps = (VISITS / per_step.max(1)).min(20_000) as u64;
        Ok(Self { strength, seed, effort: Effort::Steps(steps), required: Vec::new() })
    }
}

/// A covering array that has passed [`verify`].
pub fn cover(model: &Model, sampling: &Sampling) -> Result<Covering> {
    let started = Instant::now();
    count_combinations(model, sampling.strength)?;
    let mut rng = Rng::with_seed(sampling.seed);
    let mut covering = Covering { rows: Vec::new(), lower_bound: 0 };
    let specials: Vec<_> = model.cells().filter(|cell| model.value(*cell).stands_alone()).collect();
    for (part, special) in [None].into_iter().chain(specials.iter().copied().map(Some)).enumerate() {
        let belongs = |cells: &&Vec<Cell>| cells.iter().copied().find(|cell| specials.contains(cell)) == special;
        let required: Vec<_> = sampling.required.iter().filter(belongs).cloned().collect();
        let space = Space::new(model, sampling.strength, special);
        let built = greedy::build(model, &space, &required, &mut rng).ok_or_else(|| {
            Problem::new("a required row cannot be completed without a value that is tested alone")
                .hint("name that value in the row")
        })?;
        // The plain rows are most of the work, and get three quarters of the time.
        let share = if specials.is_empty() { 1.0 } else { 0.75 + 0.25 * part as f64 / specials.len() as f64 };
        let until = match sampling.effort {
            Effort::Time(time) => Until::Time(started + time.mul_f64(share)),
            Effort::Steps(steps) => Until::Steps(steps),
        };
        covering.lower_bound += built.lower_bound;
        covering.rows.extend(shrink::shrink(&space, built, &required, until, &mut rng));
    }
    if covering.rows.is_empty() {
        return Err(Problem::new("the constraints leave no row with at most one value that is tested alone").into());
    }
    verify(model, sampling.strength, &sampling.required, &covering.rows)
        .map_err(|problem| problem.hint("the array failed its check, which is a fault in Gristmill"))?;
    Ok(covering)
}

/// `count` different rows drawn at random, as a control. Fewer, if the model has no more.
pub fn random(model: &Model, count: usize, seed: u64) -> Vec<Row> {
    const TRIES_FOR_A_ROW: usize = 100;
    let (sizes, mut rng) = (model.sizes(), Rng::with_seed(seed));
    let mut solver = Solver::new(&sizes, &model.formulas_around(None));
    let mut order: Vec<_> = (0..sizes.len()).collect();
    let draws = (0..count * TRIES_FOR_A_ROW).map_while(|_| {
        rng.shuffle(&mut order);
        solver.complete(&[], order.clone(), |factor, _| greedy::by_gain(&vec![0; sizes[factor]], |_| 1.0, &mut rng))
    });
    let mut seen = HashSet::new();
    draws.filter(|row| seen.insert(row.clone())).take(count).collect()
}
