//! The metrics of Qu, Cohen and Rothermel, "Configuration-Aware Regression Testing", as percentages.

use std::collections::BTreeSet;

use statrs::stats_tests::Alternative;
use statrs::stats_tests::mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu};

/// A fault matrix or a block matrix, as the cells that hold a 1: each a fault or a block, and a test.
pub type Matrix = BTreeSet<(usize, usize)>;

pub fn percentage(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// The faults that some test detects, or the blocks that some test covers.
pub fn found(matrix: &Matrix) -> BTreeSet<usize> {
    matrix.iter().map(|(row, _)| *row).collect()
}

/// BC of a block matrix, and FC of a fault matrix.
pub fn coverage(matrix: &Matrix, rows: usize) -> f64 {
    percentage(found(matrix).len(), rows)
}

/// CAF: the faults that are not detected by the same tests in both.
pub fn across_faults(one: &Matrix, other: &Matrix, faults: usize) -> f64 {
    coverage(&(one ^ other), faults)
}

/// CAT: the tests that do not detect the same faults in both.
pub fn across_tests(one: &Matrix, other: &Matrix, tests: usize) -> f64 {
    percentage((one ^ other).iter().map(|(_, test)| test).collect::<BTreeSet<_>>().len(), tests)
}

/// For each fault that the order finds, the place of the first to find it, from 1 and in ascending order.
fn first_places(order: &[&BTreeSet<usize>]) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    let finds = (1..).zip(order).flat_map(|(place, faults)| faults.iter().map(move |fault| (place, fault)));
    finds.filter(|(_, fault)| seen.insert(*fault)).map(|(place, _)| place).collect()
}

/// NCF: how many configurations, in this order, it takes to find all that they find.
pub fn needed(order: &[&BTreeSet<usize>]) -> usize {
    first_places(order).last().copied().unwrap_or(0)
}

/// NAPFD: how early the first `budget` of an order find the `faults` that there are.
pub fn napfd(order: &[&BTreeSet<usize>], faults: usize, budget: usize) -> f64 {
    let places = first_places(&order[..budget.min(order.len())]);
    let share = percentage(places.len(), faults);
    share - percentage(places.iter().sum(), faults * budget) + share / (2 * budget) as f64
}

/// The two-sided p-value of Wilcoxon's rank-sum test. `None` where all values are the same, or one side has none.
pub fn rank_sum(one: &[f64], other: &[f64]) -> Option<f64> {
    let varies = one.iter().chain(other).any(|value| Some(value) != one.first());
    let tested =
        mannwhitneyu(one, other, MannWhitneyUMethod::AsymptoticInclContinuityCorrection, Alternative::TwoSided);
    tested.ok().filter(|_| varies).map(|(_, chance)| chance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near(value: f64, wanted: f64) {
        assert!((value - wanted).abs() < 0.005, "{value} is not {wanted}");
    }

    #[test]
    fn the_papers_table_2_gives_its_napfd() {
        let tests =
            [&[7, 8][..], &[2], &[2, 4, 7], &[1, 3], &[4, 5, 6]].map(|it| BTreeSet::from_iter(it.iter().copied()));
        let order = [3, 5, 2, 4, 1].map(|test| &tests[test - 1]);
        assert_near(napfd(&order, 8, 5), 60.0);
        assert_near(napfd(&order, 8, 3), 43.75);
        assert_eq!((needed(&order), needed(&order[..3])), (5, 2));
    }

    #[test]
    fn one_configuration_that_finds_everything_gives_the_best_figures_of_table_7() {
        let all = BTreeSet::from_iter(0..13);
        for (budget, best) in [(5, 90.0), (10, 95.0), (15, 96.67), (60, 99.17)] {
            assert_near(napfd(&[&all], 13, budget), best);
        }
    }

    #[test]
    fn the_papers_table_8_gives_its_caf_and_cat() {
        let first = Matrix::from([(1, 0), (2, 0), (2, 1)]);
        let second = &first | &(0..4).map(|test| (0, test)).collect();
        assert_near(across_faults(&first, &second, 3), 33.33);
        assert_near(across_tests(&first, &second, 4), 100.0);
        assert_near(coverage(&first, 3), 66.67);
        assert_near(coverage(&second, 3), 100.0);
    }

    #[test]
    fn the_rank_sum_test_tells_apart_samples_that_do_not_overlap() {
        // U is 0, its mean 12.5 and its variance 25 × 11 / 12, so z is 12 / 4.787.
        let chance = rank_sum(&[1.0, 2.0, 3.0, 4.0, 5.0], &[6.0, 7.0, 8.0, 9.0, 10.0]).unwrap();
        assert_near(chance * 100.0, 1.22);
        assert_eq!(rank_sum(&[1.0; 9], &[1.0; 9]), None);
    }
}
