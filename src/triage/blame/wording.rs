//! Saying plainly which values of an option are meant.

use itertools::Itertools;

use super::search::Condition;
use crate::model::Term;
use crate::spec::model::{Level, Model};

pub(super) fn terms(model: &Model, condition: &Condition) -> Vec<Term> {
    let term = |(factor, levels): (&usize, &Vec<Level>)| {
        let factor = &model.factors[*factor];
        let names = |wanted: bool| {
            let chosen = (0..).zip(&factor.values).filter(|(level, _)| levels.contains(level) == wanted);
            chosen.map(|(_, value)| value.name().to_owned()).collect_vec()
        };
        let values = names(true);
        Term {
            text: format!("{}{}", factor.name, relation(&values, &names(false))),
            option: factor.name.clone(),
            values,
        }
    };
    condition.0.iter().map(term).collect()
}

/// What tells the values `inside` from those `outside`.
fn relation(inside: &[String], outside: &[String]) -> String {
    let range = |names: &[String]| {
        let numbers: Option<Vec<f64>> = names.iter().map(|name| name.parse().ok()).collect();
        numbers?.into_iter().minmax().into_option()
    };
    match (inside, outside, range(inside).zip(range(outside))) {
        ([only], ..) => format!("={only}"),
        (_, _, Some(((least, _), (_, bound)))) if least > bound => format!(">{bound}"),
        (_, _, Some(((_, most), (bound, _)))) if most < bound => format!("<{bound}"),
        (_, [only], _) => format!("≠{only}"),
        _ => format!("={}", inside.join("|")),
    }
}
