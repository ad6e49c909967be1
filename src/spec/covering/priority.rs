//! Putting the most promising configurations first, after Qu, Cohen and Rothermel, "Configuration-Aware Regression
//! Testing", section 3.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;

use super::{count_combinations, verify};
use crate::model::Result;
use crate::spec::model::{Cell, Kind, Level, Model, Row, Solver, cells_of};

/// Sums of weights that are closer than this are a tie.
const TIE: f64 = 1e-9;

/// How much each value of each option matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights(pub Vec<Vec<f64>>);

impl Weights {
    /// The weights that the model gives, as shares of their option's.
    pub fn of_spec(model: &Model) -> Self {
        let shares = model.factors.iter().map(|factor| {
            let total: f64 = factor.values.iter().map(|value| value.weight).sum();
            factor.values.iter().map(|value| value.weight / total).collect()
        });
        Self(shares.collect())
    }

    /// From what each earlier configuration found, be it blocks or faults. An option that none of those which found
    /// most had, as one that is new, gets even weights.
    pub fn of_findings<T: Ord>(model: &Model, findings: &[(Vec<Cell>, BTreeSet<T>)]) -> Self {
        let total = findings.iter().flat_map(|(_, found)| found).collect::<BTreeSet<_>>().len();
        let mut weights: Vec<_> = model.sizes().into_iter().map(|size| vec![0.0; size]).collect();
        let (mut left, mut seen): (Vec<_>, _) = (findings.iter().collect(), BTreeSet::new());
        loop {
            let adds = |found: &BTreeSet<T>| found.iter().filter(|item| !seen.contains(item)).count();
            let Some(most) = left.iter().map(|(_, found)| adds(found)).max().filter(|most| *most > 0) else { break };
            let group: Vec<_>;
            (group, left) = left.into_iter().partition(|(_, found)| adds(found) == most);
            let share = most as f64 / total as f64 / group.len() as f64;
            group
                .iter()
                .flat_map(|(cells, _)| cells)
                .for_each(|&(factor, level)| weights[factor][usize::from(level)] += share);
            seen.extend(&group[0].1);
        }
        for values in weights.iter_mut().filter(|values| values.iter().all(|weight| *weight == 0.0)) {
            let even = 1.0 / values.len() as f64;
            values.fill(even);
        }
        Self(weights)
    }

    fn of(&self, (factor, level): Cell) -> f64 {
        self.0[factor][usize::from(level)]
    }
}

/// The pairs of values that no row holds yet, each worth the product of its weights.
struct Pairs<'a> {
    weights: &'a Weights,
    covered: HashSet<(Cell, Cell)>,
}

impl Pairs<'_> {
    fn is_open(&self, one: Cell, other: Cell) -> bool {
        one.0 != other.0 && !self.covered.contains(&(one.min(other), one.max(other)))
    }

    /// What `cell` adds beside `others`. A pair of no weight still counts a little, so that it gets covered.
    fn worth(&self, cell: Cell, others: impl Iterator<Item = Cell>) -> f64 {
        let open = others.filter(|other| self.is_open(cell, *other));
        open.map(|other| self.weights.of(cell) * self.weights.of(other) + 10.0 * TIE).sum()
    }

    fn benefit(&self, row: &[Level]) -> f64 {
        cells_of(row).map(|cell| self.worth(cell, cells_of(&row[..cell.0]))).sum()
    }

    fn cover(&mut self, row: &[Level]) {
        self.covered
            .extend(cells_of(row).flat_map(|cell| cells_of(&row[..cell.0]).map(move |earlier| (earlier, cell))));
    }
}

/// The same rows, each next one being that whose uncovered pairs weigh most. The seed breaks ties.
pub fn reorder(mut rows: Vec<Row>, weights: &Weights, seed: u64) -> Vec<Row> {
    Rng::with_seed(seed).shuffle(&mut rows);
    let mut pairs = Pairs { weights, covered: HashSet::new() };
    // A row's benefit only falls, so one that was last seen below the best so far needs no second look.
    let mut left: Vec<_> = rows.into_iter().map(|row| (f64::INFINITY, row)).collect();
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let mut best = (0, f64::NEG_INFINITY);
        for (index, (benefit, row)) in left.iter_mut().enumerate() {
            if *benefit > best.1 + TIE {
                *benefit = pairs.benefit(row);
            }
            if *benefit > best.1 + TIE {
                best = (index, *benefit);
            }
        }
        let (_, row) = left.remove(best.0);
        pairs.cover(&row);
        ordered.push(row);
    }
    ordered
}

/// A new pairwise array, built a row at a time so that the weightiest pairs come first.
pub fn regenerate(model: &Model, weights: &Weights, seed: u64) -> Result<Vec<Row>> {
    count_combinations(model, 2)?;
    let (mut rows, mut rng) = (Vec::new(), Rng::with_seed(seed));
    let specials = model.cells().filter(|cell| model.value(*cell).stands_alone());
    for special in [None].into_iter().chain(specials.map(Some)) {
        rows.extend(regenerate_around(model, special, weights, &mut rng));
    }
    // Sub-models may ask for more than pairs, and a lone option has none.
    match model.factors.len() {
        1 => Ok(reorder(
            model.cells().map(|(_, level)| vec![level]).filter(|row| model.allows(row)).collect(),
            weights,
            seed,
        )),
        _ => Ok(verify(&Model { submodels: Vec::new(), ..model.clone() }, 2, &[], &rows).map(|()| rows)?),
    }
}

/// The rows that hold `special`, or those with no value that stands alone.
fn regenerate_around(model: &Model, special: Option<Cell>, weights: &Weights, rng: &mut Rng) -> Vec<Row> {
    let sizes = model.sizes();
    let mut solver = Solver::new(&sizes, &model.formulas_around(special));
    let mut pairs = Pairs { weights, covered: HashSet::new() };
    let cells: Vec<_> = model.cells().collect();
    let mut wanted = Vec::new();
    for (index, &other) in cells.iter().enumerate() {
        for &one in cells[..index].iter().filter(|one| one.0 != other.0) {
            let is_ours = special.is_none_or(|cell| cell == one || cell == other);
            let is_needed = [one, other].iter().all(|cell| model.value(*cell).kind != Kind::Absent);
            if is_ours && is_needed && solver.allows(&[one, other]) {
                wanted.push([one, other]);
            } else {
                pairs.covered.insert((one, other));
            }
        }
    }
    rng.shuffle(&mut wanted);
    let weight = |[one, other]: &[Cell; 2]| weights.of(*one) * weights.of(*other);
    wanted.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
    if let Some(cell) = special.filter(|cell| model.value(*cell).kind == Kind::Single) {
        wanted = vec![[cell, cell]];
    }
    let mut rows = Vec::new();
    // Starting from the weightiest open pair makes sure that every row adds something.
    for [one, other] in wanted {
        if one != other && !pairs.is_open(one, other) {
            continue;
        }
        let mut open_weight = vec![0.0; sizes.len()];
        for cell in &cells {
            open_weight[cell.0] += pairs.worth(*cell, cells.iter().copied());
        }
        let mut order: Vec<_> = (0..sizes.len()).collect();
        order.sort_by(|left, right| open_weight[*right].total_cmp(&open_weight[*left]));
        let row = solver.complete(&[one, other], order, |factor, row| {
            // A pair with an option that is still unset will come about in one of its values.
            let partners = |is_set: bool| {
                cells.iter().copied().filter(move |&(other, level)| row[other] == is_set.then_some(level))
            };
            let hope = |cell| {
                partners(false).map(|other| pairs.worth(cell, [other].into_iter()) / sizes[other.0] as f64).sum::<f64>()
            };
            let worth = |level| pairs.worth((factor, level), partners(true)) + hope((factor, level));
            let mut levels: Vec<_> = (0..sizes[factor] as Level).map(|level| (worth(level), level)).collect();
            rng.shuffle(&mut levels);
            levels.sort_by(|left, right| right.0.total_cmp(&left.0));
            levels.into_iter().map(|(_, level)| level).collect()
        });
        rows.extend(row.inspect(|row| pairs.cover(row)));
    }
    rows
}
