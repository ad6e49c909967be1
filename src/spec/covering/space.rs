//! The combinations to cover, each with a number.

use itertools::Itertools;

use crate::model::{Problem, limits};
use crate::spec::model::{Cell, Formula, Kind, Level, Model, Solver};

/// Options whose values are to be combined.
#[derive(Clone, Copy)]
pub(super) struct Set {
    /// The number of its first combination.
    pub base: u32,
    len: u16,
    factors: [u16; limits::STRENGTH],
}

impl Set {
    pub fn factors(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.factors[..usize::from(self.len)].iter().map(|factor| usize::from(*factor))
    }
}

/// One part of a sample: the rows with no value that stands alone, or those with one such value.
pub(super) struct Space {
    pub sizes: Vec<usize>,
    pub sets: Vec<Set>,
    /// The sets that each option is in, by index.
    pub sets_of: Vec<Vec<u32>>,
    pub formulas: Vec<Formula>,
    /// Values that need no combining.
    pub idle: Vec<Cell>,
    pub combinations: usize,
}

impl Space {
    pub fn new(model: &Model, strength: usize, special: Option<Cell>) -> Self {
        let sizes = model.sizes();
        let mut space = Self {
            sets: Vec::new(),
            sets_of: vec![Vec::new(); sizes.len()],
            formulas: model.formulas_around(special),
            idle: model.cells().filter(|cell| model.value(*cell).kind == Kind::Absent).collect(),
            combinations: 0,
            sizes,
        };
        match special {
            Some(cell) if model.value(cell).kind == Kind::Single => space.add(&[cell.0]),
            Some((factor, _)) => {
                for set in sets(model, strength).filter(|set| set.contains(&factor)) {
                    space.add(&set);
                }
            }
            None => sets(model, strength).for_each(|set| space.add(&set)),
        }
        space
    }

    fn add(&mut self, factors: &[usize]) {
        let mut set = Set { base: self.combinations as u32, len: factors.len() as u16, factors: Default::default() };
        for (slot, factor) in set.factors.iter_mut().zip(factors) {
            *slot = *factor as u16;
            self.sets_of[*factor].push(self.sets.len() as u32);
        }
        self.combinations += self.size(&set);
        self.sets.push(set);
    }

    pub fn solver(&self) -> Solver {
        Solver::new(&self.sizes, &self.formulas)
    }

    pub fn size(&self, set: &Set) -> usize {
        set.factors().map(|factor| self.sizes[factor]).product()
    }

    pub fn numbers(&self, set: &Set) -> std::ops::Range<usize> {
        set.base as usize..set.base as usize + self.size(set)
    }

    /// The number of the combination of `set` that `row` holds.
    pub fn number(&self, set: &Set, row: &[Level]) -> usize {
        set.base as usize
            + set.factors().fold(0, |number, factor| number * self.sizes[factor] + usize::from(row[factor]))
    }

    /// The number of the combination of `set` that has the first value of `varied` and the values of `level`
    /// elsewhere, and how far on that of each next value is. `None` if `level` lacks one.
    #[inline]
    pub fn line(&self, set: &Set, varied: usize, level: impl Fn(usize) -> Option<Level>) -> Option<(usize, usize)> {
        let (mut number, mut stride) = (0, 0);
        for factor in set.factors() {
            let size = self.sizes[factor];
            if factor == varied {
                number *= size;
                stride = 1;
            } else {
                number = number * size + usize::from(level(factor)?);
                stride *= size;
            }
        }
        Some((set.base as usize + number, stride))
    }

    pub fn cells(&self, set: &Set, number: usize) -> impl Iterator<Item = Cell> {
        set.factors().rev().scan(number - set.base as usize, |rest, factor| {
            let level = *rest % self.sizes[factor];
            *rest /= self.sizes[factor];
            Some((factor, level as Level))
        })
    }

    /// Whether the combination holds a value that needs no combining.
    pub fn is_idle(&self, set: &Set, number: usize) -> bool {
        !self.idle.is_empty() && self.cells(set, number).any(|cell| self.idle.binary_search(&cell).is_ok())
    }
}

/// Every set of options that must be combined. Within a sub-model, its own strength holds.
fn sets(model: &Model, strength: usize) -> impl Iterator<Item = Vec<usize>> {
    let is_inside = |set: &[usize]| model.submodels.iter().any(|sub| set.iter().all(|it| sub.factors.contains(it)));
    let across = (0..model.factors.len()).combinations(strength.min(model.factors.len()));
    let within = model.submodels.iter().flat_map(move |submodel| {
        let strength = submodel.strength.unwrap_or(strength).min(submodel.factors.len());
        submodel.factors.iter().copied().combinations(strength)
    });
    across.filter(move |set| !is_inside(set)).chain(within)
}

/// How many combinations there are, before constraints. Refuses too many, without listing any.
pub fn count_combinations(model: &Model, strength: usize) -> Result<usize, Problem> {
    if !(1..=limits::STRENGTH).contains(&strength) {
        return Err(Problem::new(format!("the strength must be from 1 to {}", limits::STRENGTH)));
    }
    let count = |factors: &[usize], strength: usize| {
        let mut by_strength = [0u128; limits::STRENGTH + 1];
        by_strength[0] = 1;
        for factor in factors {
            for taken in (1..=strength).rev() {
                by_strength[taken] += by_strength[taken - 1] * model.factors[*factor].values.len() as u128;
            }
        }
        by_strength[strength.min(factors.len())]
    };
    let within = model.submodels.iter().map(|sub| count(&sub.factors, sub.strength.unwrap_or(strength)));
    let total = count(&(0..model.factors.len()).collect_vec(), strength) + within.sum::<u128>();
    usize::try_from(total).ok().filter(|total| *total <= limits::COMBINATIONS).ok_or_else(|| {
        let limit = limits::COMBINATIONS;
        Problem::new(format!("at strength {strength} this model has {total} combinations, and the limit is {limit}"))
            .hint("lower the strength, or raise it only for a sub-model of the options that interact")
    })
}
