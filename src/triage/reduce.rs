//! Delta debugging: the fewest items that still pass a check.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::model::Result;

/// Among this few, every two items are tried for removal together, as a `begin` and its `end` must be.
const FEW: usize = 10;
/// So many candidates are under way at once, each with its own copy of the items.
const AT_ONCE: usize = 64;

/// A part of `items` that passes, and from which no one item can go. All of `items` must pass.
///
/// Each round tries leaving out each chunk, side by side, and then all that could go at once.
pub async fn reduce<Check: Future<Output = Result<bool>>>(
    mut items: Vec<usize>,
    passes: impl Fn(Vec<usize>) -> Check,
) -> Result<Vec<usize>> {
    let mut size = items.len();
    while !items.is_empty() {
        let chunks = items.chunks(size).map(<[usize]>::to_vec).collect();
        let mut fewer = without_spare(&items, chunks, &passes).await?;
        if fewer.is_none() && size == 1 && items.len() <= FEW {
            let pairs = (0..items.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let pairs = pairs.map(|(first, second)| vec![items[first], items[second]]).collect();
            fewer = without_spare(&items, pairs, &passes).await?;
        }
        match fewer {
            Some(fewer) => (size, items) = (size.min(fewer.len().div_ceil(2)).max(1), fewer),
            None if size == 1 => break,
            None => size = size.div_ceil(2),
        }
    }
    Ok(items)
}

/// `items` without as many of `chunks` as are quickly found to be spare, if any is.
async fn without_spare<Check: Future<Output = Result<bool>>>(
    items: &[usize],
    chunks: Vec<Vec<usize>>,
    passes: &impl Fn(Vec<usize>) -> Check,
) -> Result<Option<Vec<usize>>> {
    let without = |chunks: &[Vec<usize>]| -> Vec<usize> {
        let removed: foldhash::HashSet<_> = chunks.iter().flatten().collect();
        items.iter().copied().filter(|item| !removed.contains(item)).collect()
    };
    let checks = stream::iter(0..chunks.len()).map(|index| passes(without(&chunks[index..=index])));
    let passed: Vec<_> = checks.buffered(AT_ONCE).try_collect().await?;
    let mut spare: Vec<_> =
        chunks.into_iter().zip(passed).filter_map(|(chunk, passed)| passed.then_some(chunk)).collect();
    // Each of two may be spare only while the other stays.
    while spare.len() > 1 && !passes(without(&spare)).await? {
        spare.truncate(spare.len() / 2);
    }
    Ok((!spare.is_empty()).then(|| without(&spare)))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;

    use super::*;

    fn reduced(count: usize, passes: impl Fn(&[usize]) -> bool) -> (Vec<usize>, usize) {
        let checks = Cell::new(0);
        let check = |items: Vec<usize>| {
            checks.set(checks.get() + 1);
            std::future::ready(Ok(passes(&items)))
        };
        (reduce((0..count).collect(), check).now_or_never().unwrap().unwrap(), checks.get())
    }

    #[test]
    fn any_three_of_64_are_found_in_few_checks() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let mut needed = random.choose_multiple(0..64, 3);
            needed.sort_unstable();
            let (found, checks) = reduced(64, |items| needed.iter().all(|item| items.contains(item)));
            assert_eq!(found, needed);
            assert!(checks < 80, "{checks} checks for {needed:?}");
        }
    }

    #[test]
    fn items_that_stand_in_for_each_other_or_must_go_together_are_removed() {
        assert_eq!(reduced(16, |items| items.contains(&2) || items.contains(&13)).0.len(), 1);
        assert_eq!(reduced(8, |items| items.contains(&4) && items.contains(&1) == items.contains(&6)).0, [4]);
        assert_eq!(reduced(8, |_| true).0, [0usize; 0]);
    }
}
