//! How early an order finds faults, and what each order may know when it is made.

use fixedbitset::FixedBitSet;

use super::measure::Measurement;
use crate::coverage::{Candidate, Order, Ordering};
use crate::run::Covered;

/// One shuffle says little about shuffling.
const SHUFFLES: u64 = 50;

/// For each fault that any test exposes, its share in the average percentage of faults detected: 1 - p/n + 1/2n,
/// where the test at place p of n is the first to expose it.
fn earliness<'a>(order: &[usize], faults: impl Iterator<Item = &'a FixedBitSet>) -> Vec<f64> {
    let firsts = faults.filter_map(|exposing| order.iter().position(|test| exposing.contains(*test)));
    firsts.map(|index| 1.0 - (index as f64 + 0.5) / order.len() as f64).collect()
}

/// The earliness of the faults of the pair `index`. The order is made as if that pair had not been run: history is
/// that of the pairs before it, and the fault matrix is that of all the others.
pub(super) fn judge(ordering: Ordering, pairs: &[Measurement], index: usize, covered: &Covered) -> Vec<f64> {
    let others = pairs.iter().enumerate().filter(|(other, _)| *other != index);
    let matrix: Vec<_> = others.flat_map(|(_, pair)| &pair.faults).map(|(_, exposing)| exposing).collect();
    let candidates = covered.tests.iter().enumerate().map(|(test, recorded)| {
        let differed = |pair: &Measurement| pair.faults.iter().any(|(_, exposing)| exposing.contains(test));
        Candidate {
            coverage: covered.of(test),
            faults: (0..matrix.len()).filter(|fault| matrix[*fault].contains(test)).collect(),
            recency: pairs[..index].iter().fold(0.0, |earlier, pair| earlier / 2.0 + f64::from(differed(pair))),
            cost: recorded.as_ref().map(|recorded| recorded.elapsed),
        }
    });
    let (candidates, pair) = (candidates.collect::<Vec<_>>(), &pairs[index]);
    let tries = 0..if ordering.order == Order::Random { SHUFFLES } else { 1 };
    let orderings =
        tries.map(|it| Ordering { seed: ordering.seed.wrapping_mul(SHUFFLES).wrapping_add(it), ..ordering });
    let orders = orderings.map(|ordering| ordering.apply(&candidates, &pair.changed));
    orders.flat_map(|order| earliness(&order, pair.faults.iter().map(|(_, exposing)| exposing))).collect()
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_earliness_is_apfd() {
        let faults = [vec![0, 3], vec![2], vec![4], vec![]].map(FixedBitSet::from_iter);
        // The first tests to expose them are at places 1, 3 and 5 of 5: 1 - 9/15 + 1/10.
        let apfd = |order: &[usize]| mean(earliness(order, faults.iter())).unwrap();
        assert!((apfd(&[0, 1, 2, 3, 4]) - 0.5).abs() < 1e-9);
        assert!((apfd(&[4, 2, 3, 0, 1]) - 0.7).abs() < 1e-9);
    }
}
