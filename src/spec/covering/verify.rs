//! Checks an array against its model. It shares no numbering, counts or search with the generator.

use itertools::Itertools;

use super::space::sets;
use crate::model::Problem;
use crate::spec::model::{Cell, Kind, Level, Model, Row, Solver, cells_of};

/// Fails unless every row is allowed, the required rows are there, and every possible combination is in some row.
pub fn verify(model: &Model, strength: usize, required: &[Vec<Cell>], rows: &[Row]) -> Result<(), Problem> {
    if let Some(index) = rows.iter().position(|row| !model.allows(row)) {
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
        let mut solver = Solver::new(&sizes, &model.formulas_around(special));
        // A value that stands alone hides the rest of its row, so the row counts only for combinations with it.
        let counts = |row: &&Row| cells_of(row).find(|cell| model.value(*cell).stands_alone()) == special;
        let counted = rows.iter().filter(counts).collect_vec();
        if let Some(cell) = special.filter(|cell| model.value(*cell).kind == Kind::Single) {
            if counted.is_empty() && solver.allows(&[cell]) {
                return lacks(&[cell]);
            }
            continue;
        }
        let columns = (0..sizes.len()).map(|factor| counted.iter().map(|row| row[factor]).collect_vec()).collect_vec();
        for set in sets(model, strength).filter(|set| special.is_none_or(|(factor, _)| set.contains(&factor))) {
            let is_needed = |cells: &Vec<Cell>| cells.iter().all(|cell| model.value(*cell).kind != Kind::Absent);
            if let Some(cells) = missing(&set, &sizes, &columns).find(|cells| is_needed(cells) && solver.allows(cells))
            {
                return lacks(&cells);
            }
        }
    }
    Ok(())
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
    codes.into_iter().for_each(|code| is_seen[code as usize] = true);
    (0..total).filter(move |code| !is_seen[*code]).map(move |code| {
        set.iter().zip(&places).map(|(&factor, place)| (factor, (code / place % sizes[factor]) as Level)).collect()
    })
}
