//! The first array: a row at a time, each covering as much as it can.

use std::collections::BinaryHeap;

use fastrand::Rng;

use super::space::Space;
use crate::spec::model::{Cell, Level, Model, Row, Solver};

pub(super) struct Built {
    /// The required rows come first.
    pub rows: Vec<Row>,
    /// No array has fewer rows.
    pub lower_bound: usize,
}

struct Builder<'a> {
    model: &'a Model,
    space: &'a Space,
    solver: Solver,
    is_open: Vec<bool>,
    /// By set: its combinations that are neither covered nor known to be impossible.
    open: Vec<u32>,
    /// By set: those that needed a row and have one.
    covered: Vec<u32>,
}

/// `None` if a required row cannot be completed.
pub(super) fn build(model: &Model, space: &Space, required: &[Vec<Cell>], rng: &mut Rng) -> Option<Built> {
    let needs_row = |set| space.numbers(set).map(move |number| !space.is_idle(set, number));
    let is_open: Vec<_> = space.sets.iter().flat_map(needs_row).collect();
    let open =
        space.sets.iter().map(|set| is_open[space.numbers(set)].iter().filter(|it| **it).count() as u32).collect();
    let mut builder =
        Builder { model, space, solver: space.solver(), is_open, open, covered: vec![0; space.sets.len()] };
    let mut rows = required.iter().map(|cells| builder.add_row(cells, rng)).collect::<Option<Vec<_>>>()?;

    // The set with the most left to cover starts each row. Counts in the heap may be stale, but are never too low.
    let mut fullest: BinaryHeap<_> = builder.open.iter().copied().zip(0..).collect();
    while let Some((count, index)) = fullest.pop() {
        if count == builder.open[index] {
            rows.extend(builder.add_row_for(index, rng));
        }
        fullest.extend((builder.open[index] > 0).then(|| (builder.open[index], index)));
    }
    let largest_set = builder.covered.iter().max().map_or(0, |count| *count as usize);
    let lower_bound = largest_set.max(required.len()).max(builder.pairwise_bound());
    Some(Built { rows, lower_bound })
}

impl Builder<'_> {
    /// A row for some open combination of a set. Those that prove impossible are closed.
    fn add_row_for(&mut self, index: usize, rng: &mut Rng) -> Option<Row> {
        let (space, set) = (self.space, &self.space.sets[index]);
        let numbers = space.numbers(set);
        let first = rng.usize(numbers.clone());
        for number in (first..numbers.end).chain(numbers.start..first) {
            if self.is_open[number] {
                if let Some(row) = self.add_row(&space.cells(set, number).collect::<Vec<_>>(), rng) {
                    return Some(row);
                }
                self.is_open[number] = false;
                self.open[index] -= 1;
            }
        }
        None
    }

    fn add_row(&mut self, fixed: &[Cell], rng: &mut Rng) -> Option<Row> {
        let Self { model, space, solver, is_open, open, covered } = self;
        if !solver.allows(fixed) {
            return None;
        }
        let mut order: Vec<_> = (0..space.sizes.len()).collect();
        rng.shuffle(&mut order);
        let row = solver.complete(fixed, order, |factor, row| {
            let mut gains = vec![0u32; space.sizes[factor]];
            for &index in space.sets_of[factor].iter().filter(|index| open[**index as usize] > 0) {
                if let Some((first, stride)) = space.line(&space.sets[index as usize], factor, |other| row[other]) {
                    (0..).zip(&mut gains).for_each(|(level, gain)| *gain += u32::from(is_open[first + level * stride]));
                }
            }
            by_gain(&gains, |level| model.value((factor, level)).weight, rng)
        })?;
        for (index, set) in space.sets.iter().enumerate() {
            if open[index] > 0 && std::mem::take(&mut is_open[space.number(set, &row)]) {
                open[index] -= 1;
                covered[index] += 1;
            }
        }
        Some(row)
    }

    /// Kleitman and Spencer: N rows hold all pairs of at most C(N - 1, ⌈N / 2⌉) two-valued options.
    fn pairwise_bound(&self) -> usize {
        let (space, factors) = (self.space, self.space.sizes.len());
        let is_pairwise = space.sets.iter().all(|set| set.factors().count() == 2);
        if !is_pairwise || !self.model.submodels.is_empty() || space.sets.len() != factors * (factors - 1) / 2 {
            return 0;
        }
        let free =
            (0..factors).filter(|factor| space.sizes[*factor] > 1 && !self.solver.is_constrained(*factor)).count();
        let choose = |from: usize, taken: usize| (0..taken).fold(1, |ways, index| ways * (from - index) / (index + 1));
        (4..).find(|rows: &usize| choose(rows - 1, rows.div_ceil(2)) >= free).filter(|_| free > 1).unwrap_or(0)
    }
}

/// The values, the best first. Among equals, each comes first in proportion to its weight.
pub(super) fn by_gain(gains: &[u32], weight: impl Fn(Level) -> f64, rng: &mut Rng) -> Vec<Level> {
    let mut keyed: Vec<_> =
        (0..).zip(gains).map(|(level, gain)| (gain, rng.f64().ln() / weight(level), level)).collect();
    keyed.sort_by(|left, right| right.0.cmp(left.0).then(right.1.total_cmp(&left.1)));
    keyed.into_iter().map(|(_, _, level)| level).collect()
}
