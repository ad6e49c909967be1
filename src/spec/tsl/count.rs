//! Counting frames without listing them.
//!
//! Categories that share no property multiply. Among those that do, partial frames that agree on every property that is
//! still to be read have the same continuations, so they are counted together.

use std::collections::HashMap;

use super::{Category, Property, Spec};
use crate::model::{Problem, Sets};

/// How many choices and properties may be looked at before counting is refused.
const MOST_WORK: usize = 40_000_000;

impl Spec {
    pub fn count(&self) -> Result<u128, Problem> {
        let mut work = 0;
        let mut combined = u128::from(!self.categories.is_empty());
        for group in self.independent_groups() {
            combined = combined.checked_mul(count_group(&group, &mut work)?).ok_or_else(too_many)?;
        }
        combined.checked_add(self.lone_choices().len() as u128).ok_or_else(too_many)
    }

    fn independent_groups(&self) -> impl Iterator<Item = Vec<&Category>> {
        let mut groups = Sets::apart(self.categories.len());
        let mut first_use = HashMap::new();
        for (index, category) in self.categories.iter().enumerate() {
            let set = category.choices.iter().flat_map(|it| it.effects()).flat_map(|it| it.properties.iter().copied());
            for property in set.chain(read_by(category)) {
                groups.join(index, *first_use.entry(property).or_insert(index));
            }
        }
        groups.all().into_iter().map(|group| group.into_iter().map(|index| &self.categories[index]).collect())
    }
}

fn read_by(category: &Category) -> impl Iterator<Item = Property> {
    category.choices.iter().filter_map(|choice| choice.selector.as_ref()).flat_map(|it| it.condition.properties())
}

fn count_group(group: &[&Category], work: &mut usize) -> Result<u128, Problem> {
    let reads = group.iter().enumerate().flat_map(|(index, it)| read_by(it).map(move |property| (property, index)));
    let last_read: HashMap<Property, usize> = reads.collect();
    let mut partial: HashMap<Vec<Property>, u128> = HashMap::from([(Vec::new(), 1)]);
    for (index, category) in group.iter().enumerate() {
        let conditions = read_by(category).count();
        let mut longer = HashMap::new();
        for (set, frames) in partial {
            *work += conditions + category.choices.len() * (set.len() + 8);
            if *work > MOST_WORK {
                let cause =
                    format!("too many properties depend on each other at `{}` to count the frames", category.name);
                return Err(Problem::new(cause).hint("put each category near those whose properties it reads"));
            }
            let is_set = |property| set.binary_search(&property).is_ok();
            let mut additions: Vec<_> = category.choices.iter().filter_map(|it| it.combines(&is_set)).collect();
            if additions.is_empty() {
                additions.push(&[]);
            }
            for added in additions {
                *work += added.len();
                let is_read_later = |property: &Property| last_read.get(property).is_some_and(|last| *last > index);
                let mut kept: Vec<_> = set.iter().chain(added).copied().filter(is_read_later).collect();
                kept.sort_unstable();
                kept.dedup();
                let total: &mut u128 = longer.entry(kept).or_default();
                *total = total.checked_add(frames).ok_or_else(too_many)?;
            }
        }
        partial = longer;
    }
    // Nothing is read after the last category, so one entry is left.
    Ok(partial.into_values().sum())
}

fn too_many() -> Problem {
    Problem::new("this spec has more than 10^38 frames").hint("mark choices `[single]`, or split the spec")
}
