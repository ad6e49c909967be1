//! Shrinking by local search: drop a row, then change cells until nothing is left uncovered.
//!
//! Each step puts one uncovered combination in the row where that costs least. A combination that stays uncovered
//! grows in weight, which pushes the search out of dead ends.

use fastrand::Rng;

use super::array::{Array, Gap};
use super::space::Space;
use crate::spec::model::{Cell, Level, Row, Solver, cells_of};

/// How many further cells a move may change to meet the constraints again.
const MOST_REPAIRS: usize = 8;
/// For how many steps, at most, a cell that was changed is left alone.
const TENURE: u64 = 3;
/// After how many steps the weights are forgotten.
const MEMORY: u64 = 100_000;
/// One step in this many may change several cells of a row.
const LEAP_EVERY: u32 = 1000;

/// Weights find the few hard combinations of a mixed or constrained model, and only distract where all are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Temper {
    Weighted,
    Even,
}

pub(super) struct Search<'a> {
    space: &'a Space,
    array: Array<'a>,
    /// The cells that the first rows must keep.
    required: &'a [Vec<Cell>],
    solver: Solver,
    /// The formulas that mention each option, and the options of each formula.
    formulas_of: Vec<Vec<usize>>,
    factors_of: Vec<Vec<usize>>,
    /// By row and option: the step from which the cell may change again.
    free_from: Vec<u64>,
    steps: u64,
    temper: Temper,
    rng: Rng,
    /// The move that is being judged, the row as it would leave it, and the gaps that it might fill.
    changes: Vec<Cell>,
    trial: Row,
    nearby: Vec<(Gap, i64)>,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space, rows: Vec<Row>, required: &'a [Vec<Cell>], temper: Temper, rng: Rng) -> Self {
        let width = space.sizes.len();
        let factors_of: Vec<_> = space.formulas.iter().map(|formula| formula.factors()).collect();
        let mut formulas_of = vec![Vec::new(); width];
        for (index, factors) in factors_of.iter().enumerate() {
            for factor in factors {
                formulas_of[*factor].push(index);
            }
        }
        let mut free_from = vec![0; rows.len() * width];
        for (row, cells) in required.iter().enumerate() {
            for (factor, _) in cells {
                free_from[row * width + factor] = u64::MAX;
            }
        }
        let (array, solver) = (Array::new(space, rows), space.solver());
        let (changes, trial, nearby) = Default::default();
        Self {
            space,
            array,
            required,
            solver,
            formulas_of,
            factors_of,
            free_from,
            steps: 0,
            temper,
            rng,
            changes,
            trial,
            nearby,
        }
    }

    pub fn len(&self) -> usize {
        self.array.live.len()
    }

    /// The rows, if they cover everything.
    pub fn covering(&self) -> Option<Vec<Row>> {
        self.array.gaps.is_empty().then(|| self.array.live_rows())
    }

    pub fn change_temper(&mut self) {
        self.temper = if self.temper == Temper::Even { Temper::Weighted } else { Temper::Even };
        self.array.reset_weights();
    }

    /// Drops the row that is missed least.
    pub fn drop_row(&mut self) {
        let spare = self.array.live.iter().copied().skip(self.required.len());
        if let Some(row) = spare.min_by_key(|row| self.array.losses(*row).iter().sum::<i64>()) {
            self.array.remove(row);
        }
    }

    pub fn step(&mut self) {
        if self.array.gaps.is_empty() {
            return;
        }
        self.steps += 1;
        if self.steps.is_multiple_of(MEMORY) {
            self.array.reset_weights();
        }
        let chosen = self.rng.usize(..self.array.gaps.len());
        let gap = self.array.gaps[chosen];
        let shares_cell = |other: &&Gap| other.cells().any(|cell| gap.cells().any(|own| own == cell));
        self.nearby.clear();
        self.nearby.extend(self.array.gaps.iter().filter(shares_cell).map(|gap| (*gap, self.array.weight(gap))));

        let reach = if self.rng.u32(..LEAP_EVERY) == 0 { usize::MAX } else { 1 };
        let best = self.best_row(&gap, reach).or_else(|| self.best_row(&gap, usize::MAX));
        let Some((row, score)) = best else { return self.force(&gap) };
        if score <= 0 && self.temper == Temper::Weighted {
            self.array.press(chosen);
        }
        self.plan(row, &gap);
        self.apply(row);
    }

    /// Of the rows that lack at most `reach` of the gap's cells, the one that gains most by taking them.
    fn best_row(&mut self, gap: &Gap, reach: usize) -> Option<(usize, i64)> {
        let (mut best, mut ties) = (None::<(usize, i64)>, 0);
        let most_gain: i64 = self.nearby.iter().map(|(_, weight)| weight).sum();
        for place in 0..self.len() {
            let row = self.array.live[place];
            let (levels, losses) = (self.array.row(row), self.array.losses(row));
            let lacking = gap.cells().filter(|&(factor, level)| levels[factor] != level);
            let (count, loss) = lacking.fold((0, 0), |(count, loss), (factor, _)| (count + 1, loss + losses[factor]));
            if count > reach || best.is_some_and(|(_, best)| most_gain - loss < best) || !self.plan(row, gap) {
                continue;
            }
            let loss: i64 = self.changes.iter().map(|(factor, _)| self.array.losses(row)[*factor]).sum();
            let gain: i64 =
                self.nearby.iter().filter(|(gap, _)| gap.is_in(&self.trial)).map(|(_, weight)| weight).sum();
            let score = gain - loss;
            match best {
                Some((_, best)) if score < best => continue,
                Some((_, best)) if score == best => ties += 1,
                _ => ties = 1,
            }
            if self.rng.u32(..ties) == 0 {
                best = Some((row, score));
            }
        }
        best
    }

    fn is_free(&self, row: usize, factor: usize) -> bool {
        self.free_from[row * self.space.sizes.len() + factor] <= self.steps
    }

    /// Works out the changes that put the gap in the row and keep the constraints. False if it finds none.
    fn plan(&mut self, row: usize, gap: &Gap) -> bool {
        let levels = self.array.row(row);
        self.changes.clear();
        self.changes.extend(gap.cells().filter(|&(factor, level)| levels[factor] != level));
        if !self.changes.iter().all(|(factor, _)| self.is_free(row, *factor)) {
            return false;
        }
        levels.clone_into(&mut self.trial);
        self.changes.iter().for_each(|&(factor, level)| self.trial[factor] = level);
        for _ in 0..=MOST_REPAIRS {
            let mut touched = self.changes.iter().flat_map(|(factor, _)| &self.formulas_of[*factor]);
            let Some(&broken) = touched.find(|index| !self.space.formulas[**index].holds(&self.trial)) else {
                return true;
            };
            let Some((factor, level)) = self.repair(row, gap, broken) else { return false };
            self.trial[factor] = level;
            self.changes.push((factor, level));
        }
        false
    }

    /// The cheapest one further change that mends a formula.
    fn repair(&mut self, row: usize, gap: &Gap, broken: usize) -> Option<Cell> {
        let mut best: Option<(i64, Cell)> = None;
        for &factor in &self.factors_of[broken] {
            let loss = self.array.losses(row)[factor];
            let is_settled = gap.cells().chain(self.changes.iter().copied()).any(|(other, _)| other == factor);
            if is_settled || !self.is_free(row, factor) || best.is_some_and(|(least, _)| least <= loss) {
                continue;
            }
            let (kept, size) = (self.trial[factor], self.space.sizes[factor]);
            // It starts at a different value from step to step, and at the same one throughout a step.
            let mending = (0..size).map(|turn| ((turn + self.steps as usize) % size) as Level).find(|level| {
                self.trial[factor] = *level;
                self.space.formulas[broken].holds(&self.trial)
            });
            self.trial[factor] = kept;
            best = mending.map(|level| (loss, (factor, level))).or(best);
        }
        best.map(|(_, cell)| cell)
    }

    /// Puts the gap in a random row, with whatever else the solver finds that this takes.
    fn force(&mut self, gap: &Gap) {
        let row = self.array.live[self.rng.usize(..self.array.live.len())];
        let (kept, levels) = (self.required.get(row).map_or(&[][..], Vec::as_slice), self.array.row(row));
        let fixed: Vec<_> = gap.cells().chain(kept.iter().copied()).collect();
        let Some(wanted) = self.solver.nearest(&fixed, levels, &self.space.sizes).filter(|row| gap.is_in(row)) else {
            return;
        };
        self.changes = cells_of(&wanted).filter(|&(factor, level)| levels[factor] != level).collect();
        self.apply(row);
    }

    fn apply(&mut self, row: usize) {
        for &cell in &self.changes {
            self.array.set(row, cell);
            self.free_from[row * self.space.sizes.len() + cell.0] = self.steps + 2 + self.rng.u64(..TENURE);
        }
    }
}
