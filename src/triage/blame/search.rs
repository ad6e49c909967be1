//! The search for the fewest option values that bring on a difference.
//!
//! It keeps a row that shows the difference, and the values of it that are known to matter. Any row that has those
//! values and does not show it must lack one more, which halving finds. The search ends when a pairwise sample of the
//! other options shows the difference throughout.

use std::collections::BTreeMap;

use crate::model::Result;
use crate::spec::covering::{self, Sampling};
use crate::spec::model::{Cell, Constraint, Formula, Level, Model, Row, cells_of};

/// A difference that needs more options than this is more likely unsteady.
const MOST_OPTIONS: usize = 8;

pub(super) trait Oracle {
    /// Whether the difference shows in each of these.
    fn shows(&self, rows: &[Row]) -> impl Future<Output = Result<Vec<bool>>> + Send;
}

/// By option, the values of which it must have one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Condition(pub BTreeMap<usize, Vec<Level>>);

impl Condition {
    pub fn holds(&self, row: &[Level]) -> bool {
        self.0.iter().all(|(factor, levels)| levels.contains(&row[*factor]))
    }
}

/// A condition that `showing` meets and under which the difference always showed. `None` if there is no steady one.
/// `clean` are rows in which it is thought not to show.
pub(super) async fn find(
    model: &Model,
    showing: Row,
    clean: &[Row],
    oracle: &impl Oracle,
) -> Result<Option<Condition>> {
    let search = Search { model, clean, oracle };
    let mut exact = Condition::default();
    if !search.shows(&showing).await? {
        return Ok(None);
    }
    while let Some(hiding) = search.counterexample(&exact).await? {
        // Always from `showing` itself: a row on the way may show the difference for another cause.
        let factor = search.halve(showing.clone(), hiding).await?;
        if exact.0.len() == MOST_OPTIONS {
            return Ok(None);
        }
        exact.0.insert(factor, vec![showing[factor]]);
    }
    // Each option is now given every other value that does as well. One with no other kind is needless.
    let mut condition = exact.clone();
    for &factor in exact.0.keys() {
        let wider = search.widened(&condition, factor, &showing).await?;
        if wider != condition && search.counterexample(&wider).await?.is_none() {
            condition = wider;
        }
    }
    Ok(Some(condition).filter(|condition| !condition.0.is_empty()))
}

struct Search<'a, O> {
    model: &'a Model,
    clean: &'a [Row],
    oracle: &'a O,
}

impl<O: Oracle> Search<'_, O> {
    async fn shows(&self, row: &Row) -> Result<bool> {
        Ok(self.oracle.shows(std::slice::from_ref(row)).await?[0])
    }

    /// A row that meets the condition and does not show the difference.
    async fn counterexample(&self, condition: &Condition) -> Result<Option<Row>> {
        for row in self.clean.iter().filter(|row| condition.holds(row)) {
            if !self.shows(row).await? {
                return Ok(Some(row.clone()));
            }
        }
        let mut model = Model { submodels: Vec::new(), ..self.model.clone() };
        let among = condition.0.iter().map(|(factor, levels)| Formula::Among(*factor, levels.clone()));
        // Bad input hides whatever else a row would do.
        let is_named = |(factor, _): &Cell| condition.0.contains_key(factor);
        let bad = self.model.cells().filter(|cell| self.model.value(*cell).stands_alone() && !is_named(cell));
        let formulas = among.chain(bad.map(|cell| !Formula::is(cell)));
        model.constraints.extend(formulas.map(|formula| Constraint { formula, location: None }));
        if !model.solver().allows(&[]) {
            return Ok(None);
        }
        let rows = covering::cover(&model, &Sampling::repeatable(&model, 2, 0)?)?.rows;
        let shown = self.oracle.shows(&rows).await?;
        Ok(rows.into_iter().zip(shown).find(|(_, shows)| !shows).map(|(row, _)| row))
    }

    /// Brings two rows together until no allowed row lies between them. Gives an option in which they still differ.
    async fn halve(&self, mut showing: Row, mut hiding: Row) -> Result<usize> {
        loop {
            let apart: Vec<Cell> = cells_of(&hiding).filter(|&(factor, level)| showing[factor] != level).collect();
            let (first, second) = apart.split_at(apart.len() / 2);
            let with = |cells: &[Cell]| {
                let mut row = showing.clone();
                for &(factor, level) in cells {
                    row[factor] = level;
                }
                row
            };
            let all_but = (0..apart.len()).map(|index| with(&[&apart[..index], &apart[index + 1..]].concat()));
            let mut between = [first, second].into_iter().chain(apart.chunks(1)).map(with).chain(all_but);
            let Some(row) = between.find(|row| *row != showing && *row != hiding && self.model.allows(row)) else {
                // An unsteady difference can make one row both, and then any option will do until the limit.
                return Ok(apart.first().map_or(0, |(factor, _)| *factor));
            };
            if self.shows(&row).await? {
                showing = row;
            } else {
                hiding = row;
            }
        }
    }

    /// The condition, with every value of `factor` that shows the difference where `showing` does.
    async fn widened(&self, condition: &Condition, factor: usize, showing: &Row) -> Result<Condition> {
        let sizes = self.model.sizes();
        let others = condition.0.keys().filter(|other| **other != factor).map(|other| (*other, showing[*other]));
        let rows: Vec<_> = {
            let mut solver = self.model.solver();
            let with =
                |level| solver.nearest(&others.clone().chain([(factor, level)]).collect::<Vec<_>>(), showing, &sizes);
            (0..sizes[factor] as Level).filter_map(with).filter(|row| self.model.allows(row)).collect()
        };
        let shown = self.oracle.shows(&rows).await?;
        let levels: Vec<_> = rows.iter().zip(shown).filter(|(_, shows)| *shows).map(|(row, _)| row[factor]).collect();
        let mut wider = condition.clone();
        if levels.len() == rows.len() {
            wider.0.remove(&factor);
        } else {
            wider.0.insert(factor, levels);
        }
        Ok(wider)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use futures_util::FutureExt;

    use super::super::wording::terms;
    use super::*;

    impl Oracle for fn(&Row) -> bool {
        async fn shows(&self, rows: &[Row]) -> Result<Vec<bool>> {
            Ok(rows.iter().map(self).collect())
        }
    }

    fn told(constraints: &str, showing: [Level; 5], fault: fn(&Row) -> bool) -> Option<String> {
        told_beside(constraints, showing, &[], fault)
    }

    fn told_beside(constraints: &str, showing: [Level; 5], clean: &[Row], fault: fn(&Row) -> bool) -> Option<String> {
        let options = "swapfile: off, on\nupdatecount: 0, 1, 200\nmode: a, b, c, d\nx: 0, 1\ny: 0, 1\n";
        let model = Model::parse(Path::new("m"), &format!("{options}{constraints}")).unwrap();
        let condition = find(&model, showing.to_vec(), clean, &fault).now_or_never().unwrap().unwrap()?;
        Some(terms(&model, &condition).iter().map(|term| term.text.as_str()).collect::<Vec<_>>().join(" and "))
    }

    #[test]
    fn the_options_that_matter_are_found_with_all_of_their_values() {
        assert_eq!(
            told("", [1, 2, 3, 0, 1], |row| row[0] == 1 && row[1] > 0).unwrap(),
            "swapfile=on and updatecount>0"
        );
        assert_eq!(told("", [1, 0, 3, 0, 1], |row| row[2] != 1 && row[1] < 2).unwrap(), "updatecount<200 and mode≠b");
        assert_eq!(told("", [1, 0, 3, 0, 1], |row| row[2] > 1).unwrap(), "mode=c|d");
        let four = told("", [1, 0, 3, 0, 1], |row| row[0] == 1 && row[2..] == [3, 0, 1]);
        assert_eq!(four.unwrap(), "swapfile=on and mode=d and x=0 and y=1");
    }

    #[test]
    fn of_two_causes_the_one_that_the_row_has_is_found() {
        let fault = |row: &Row| row[0] == 1 || (row[1] == 1 && row[3] == 0);
        assert_eq!(told_beside("", [1, 0, 0, 0, 0], &[vec![0, 1, 0, 1, 1]], fault).unwrap(), "swapfile=on");
    }

    #[test]
    fn an_option_that_a_constraint_drags_along_is_not_named() {
        assert_eq!(told("IF [y] = 1 THEN [x] = 1;", [0, 0, 0, 1, 1], |row| row[4] == 1).unwrap(), "y=1");
    }

    #[test]
    fn a_difference_that_always_or_never_shows_has_no_cause() {
        assert_eq!([told("", [0; 5], |_| true), told("", [0; 5], |_| false)], [None, None]);
    }
}
