//! Checks an array against its model. It shares the model's data with the generator, and none of its code: which
//! combinations are needed, and what the constraints allow, are worked out again here in another way.

mod possible;

use itertools::Itertools;

use self::possible::{Possible, truth};
use crate::model::Problem;
use crate::spec::model::{Cell, Kind, Level, Model, Row};

/// Fails unless every row is allowed, the required rows are there, and every possible combination is in some row.
pub fn verify(model: &Model, strength: usize, required: &[Vec<Cell>], rows: &[Row]) -> Result<(), Problem> {
    if let Some(index) = rows.iter().position(|row| !is_allowed(model, row)) {
        return Err(Problem::new(format!("row {} breaks the model's constraints", index + 1)));
    }
    let lacks = |cells: &[Cell]| Err(Problem::new(format!("no row holds {}", model.describe(cells))));
    let is_held = |cells: &[Cell]| rows.iter().any(|row| cells.iter().all(|&(factor, level)| row[factor] == level));
    if let Some(cells) = required.iter().find(|cells| !is_held(cells)) {
        return lacks(cells);
    }
    let sizes = model.sizes();
    let specials = model.cells().filter(|cell| model.value(*cell).stands_alone());
    for special in [None].into_iter().chain(specials.map(Some)) {
        let mut possible = Possible::new(model, values_beside(model, special));
        // A value that stands alone hides the rest of its row, so the row counts only for combinations with it.
        let counted = rows.iter().filter(|row| standing_alone(model, row).next() == special).collect_vec();
        if counted.is_empty() && !possible.with(&[]) {
            continue;
        }
        if let Some(cell) = special.filter(|cell| model.value(*cell).kind == Kind::Single) {
            if counted.is_empty() {
                return lacks(&[cell]);
            }
            continue;
        }
        let columns = (0..sizes.len()).map(|factor| counted.iter().map(|row| row[factor]).collect_vec()).collect_vec();
        for set in sets(model, strength).filter(|set| special.is_none_or(|(factor, _)| set.contains(&factor))) {
            let is_needed = |cells: &Vec<Cell>| cells.iter().all(|cell| model.value(*cell).kind != Kind::Absent);
            if let Some(cells) = missing(&set, &sizes, &columns).find(|it| is_needed(it) && possible.with(it)) {
                return lacks(&cells);
            }
        }
    }
    Ok(())
}

fn standing_alone(model: &Model, row: &[Level]) -> impl Iterator<Item = Cell> {
    row.iter().copied().enumerate().filter(|cell| model.value(*cell).stands_alone())
}

fn is_allowed(model: &Model, row: &[Level]) -> bool {
    let has_values = row.len() == model.factors.len()
        && row.iter().zip(&model.factors).all(|(level, factor)| usize::from(*level) < factor.values.len());
    has_values
        && standing_alone(model, row).count() <= 1
        && model.constraints.iter().all(|it| truth(&it.formula, &|factor| &row[factor..=factor]) == Some(true))
}

/// By option, the values of the rows in which `special`, and no other value, stands alone.
fn values_beside(model: &Model, special: Option<Cell>) -> Vec<Vec<Level>> {
    let mut values = vec![Vec::new(); model.factors.len()];
    let plain = model.cells().filter(|cell| !model.value(*cell).stands_alone());
    plain.for_each(|(factor, level)| values[factor].push(level));
    if let Some((factor, level)) = special {
        values[factor] = vec![level];
    }
    values
}

/// The sets of options to combine: those of each sub-model, and those that lie within none.
fn sets(model: &Model, strength: usize) -> impl Iterator<Item = Vec<usize>> {
    let whole = ((0..model.factors.len()).collect_vec(), strength, model.submodels.as_slice());
    let parts = model.submodels.iter().map(move |it| (it.factors.clone(), it.strength.unwrap_or(strength), &[][..]));
    [whole].into_iter().chain(parts).flat_map(|(factors, strength, inner)| {
        let size = strength.min(factors.len());
        let reaches_out =
            move |set: &Vec<usize>| inner.iter().all(|sub| set.iter().any(|it| !sub.factors.contains(it)));
        factors.into_iter().combinations(size).filter(reaches_out)
    })
}

/// The combinations of `set` that the columns do not hold.
fn missing(set: &[usize], sizes: &[usize], columns: &[Vec<Level>]) -> impl Iterator<Item = Vec<Cell>> {
    let (mut codes, mut places, mut total) = (vec![0u32; columns[0].len()], Vec::new(), 1);
    for &factor in set {
        codes.iter_mut().zip(&columns[factor]).for_each(|(code, level)| *code += u32::from(*level) * total as u32);
        places.push(total);
        total *= sizes[factor];
    }
    let mut is_seen = vec![false; total];
    for code in codes {
        is_seen[code as usize] = true;
    }
    (0..total).filter(move |code| !is_seen[*code]).map(move |code| {
        set.iter().zip(&places).map(|(&factor, place)| (factor, (code / place % sizes[factor]) as Level)).collect()
    })
}
