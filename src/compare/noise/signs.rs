//! Signs that two versions vary in unlike ways, and their chance of being luck.
//!
//! If the versions behave alike, it is chance which of them any sample came from. So a feature that is seen often on
//! one side and never on the other has a known, small chance of being luck.

use std::hash::Hash;

use foldhash::HashMap;

use super::doubt::{Doubt, Hint};
use crate::model::{Pair, Side};

/// Chances of luck, once multiplied by the number of features that were tried.
const PROOF: f64 = 2e-7;
const STRONG_HINT: f64 = 0.005;
const WEAK_HINT: f64 = 0.05;
/// A feature that fewer of the samples have than one in this many is not followed up.
const RAREST_FOLLOWED: usize = 32;

/// The chance that all `hits` fall among the `side` samples of one version, when the other has `other` samples.
pub fn chance_of_one_side(hits: usize, side: usize, other: usize) -> f64 {
    (0..hits.min(side)).map(|hit| (side - hit) as f64 / (side + other - hit) as f64).product()
}

/// The chance that at most `fewer` of `fewer + more` hits fall on one side, when each side has `samples`.
fn chance_of_split(fewer: usize, more: usize, samples: usize) -> f64 {
    let hits = fewer + more;
    let ways = |count: usize, chosen: usize| statrs::function::factorial::ln_binomial(count as u64, chosen as u64);
    let exactly = |here: usize| (ways(samples, here) + ways(samples, hits - here) - ways(2 * samples, hits)).exp();
    (hits.saturating_sub(samples)..=fewer).map(exactly).sum()
}

/// How unlike the two sides must be in a feature before it counts at all.
///
/// A new version is a little faster or slower, and that alone shifts timings and the order in which threads finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// One side always has it, and the other never.
    Total,
    /// One side always has it, and the other at most half of the time.
    Wide,
    /// One side never has it, or always.
    OneSided,
    /// Also where one side has it, or lacks it, four times as often as the other.
    Lopsided,
}

/// How many samples of each version have each feature.
pub(super) struct Tally<F> {
    /// Of each version. Only as many are counted as the other has, since those span the same stretch of time.
    samples: usize,
    counts: HashMap<F, Count>,
}

#[derive(Default)]
struct Count {
    samples: Pair<usize>,
    /// The last sample that was counted, so that none counts twice.
    last: Option<(Side, usize)>,
}

/// A feature that the versions have unequally often.
pub(super) struct Sign<F> {
    pub feature: F,
    /// The version that has it more often.
    pub side: Side,
    chance: f64,
    /// Of the samples that speak for it, and of all the samples of one version.
    hits: usize,
    samples: usize,
    /// The least that it hints at, whatever its chance.
    pub least_hint: Hint,
}

impl<F: Eq + Hash> Tally<F> {
    pub fn new(samples: usize) -> Self {
        Self { samples, counts: HashMap::default() }
    }

    pub fn add(&mut self, side: Side, sample: usize, feature: F) {
        if sample >= self.samples {
            return;
        }
        let count = self.counts.entry(feature).or_default();
        if count.last != Some((side, sample)) {
            count.last = Some((side, sample));
            count.samples[side] += 1;
        }
    }

    /// Adds its signs to `signs`, each under `label`'s name for its feature.
    pub fn report<G>(self, signs: &mut Signs<G>, rule: impl Fn(&F) -> Rule, label: impl Fn(F) -> G) {
        const FEWEST_CONTESTED: usize = 4;
        let samples = self.samples;
        for (feature, count) in self.counts {
            let Pair { old, new } = count.samples;
            if old + new >= FEWEST_CONTESTED && old + new < 2 * samples {
                signs.tried += 1;
            }
            let side = if old > new { Side::Old } else { Side::New };
            let split = Split { more: old.max(new), fewer: old.min(new), samples };
            let rule = rule(&feature);
            let Some(chance) = split.chance(rule.gap) else { continue };
            let least_hint = split.least_hint(rule);
            if chance < WEAK_HINT || least_hint > Hint::None {
                let hits = split.more - split.fewer;
                signs.all.push(Sign { feature: label(feature), side, chance, hits, samples, least_hint });
            }
        }
    }
}

/// How one kind of feature is weighed.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub gap: Gap,
    /// What it hints at when one version never has it and the other sometimes.
    pub if_never: Hint,
    /// What it hints at when one version always has it and the other not.
    pub if_always: Hint,
}

impl Rule {
    pub const fn plain(gap: Gap) -> Self {
        Self { gap, if_never: Hint::None, if_always: Hint::None }
    }
}

struct Split {
    more: usize,
    fewer: usize,
    samples: usize,
}

impl Split {
    /// `None` if the gap is too narrow to count.
    fn chance(&self, gap: Gap) -> Option<f64> {
        let Self { more, fewer, samples } = *self;
        let is_one_sided = fewer == 0 || more == samples;
        let counts = match gap {
            _ if more == fewer => false,
            Gap::Total => fewer == 0 && more == samples,
            Gap::Wide => more == samples && 2 * fewer <= samples,
            Gap::OneSided => is_one_sided,
            Gap::Lopsided => 4 * fewer <= more || 4 * (samples - more) <= samples - fewer,
        };
        if !counts {
            None
        } else if is_one_sided {
            Some(chance_of_one_side(more - fewer, samples, samples))
        } else {
            Some(chance_of_split(fewer, more, samples))
        }
    }

    fn least_hint(&self, rule: Rule) -> Hint {
        if (self.more - self.fewer) * RAREST_FOLLOWED < self.samples {
            Hint::None
        } else if self.more == self.samples {
            rule.if_always
        } else if self.fewer == 0 {
            rule.if_never
        } else {
            Hint::None
        }
    }
}

/// The signs in one part.
pub(super) struct Signs<F> {
    all: Vec<Sign<F>>,
    /// With many features, one of them is bound to look odd.
    tried: usize,
}

impl<F> Signs<F> {
    pub fn new() -> Self {
        Self { all: Vec::new(), tried: 0 }
    }

    /// The signs that are proved. What the others hint at goes to `doubt`.
    pub fn proved(self, doubt: &mut Doubt) -> Vec<Sign<F>> {
        /// With fewer samples, a gap is too often total by luck.
        const FEWEST_FOR_CLEAR: usize = 4;
        let tried = self.tried.max(1) as f64;
        let mut proved = Vec::new();
        for sign in self.all {
            let chance = sign.chance * tried;
            if chance < PROOF {
                proved.push(sign);
                continue;
            }
            let is_enough = sign.samples >= FEWEST_FOR_CLEAR;
            let hint = if is_enough && sign.hits == sign.samples {
                Hint::Clear
            } else if chance < STRONG_HINT || (is_enough && 8 * sign.hits >= 7 * sign.samples) {
                Hint::Strong
            } else if chance < WEAK_HINT {
                Hint::Weak
            } else {
                Hint::None
            };
            doubt.hint = doubt.hint.max(hint).max(sign.least_hint);
        }
        if !proved.is_empty() {
            doubt.has_unlike_noise = true;
            // What is proved has its echoes in weaker signs, which would each be followed to the end.
            if doubt.hint < Hint::Clear {
                doubt.hint = Hint::None;
            }
        }
        proved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chances_are_those_of_drawing_without_putting_back() {
        assert!((chance_of_one_side(8, 8, 8) - 1.0 / 12_870.0).abs() < 1e-12);
        assert!((chance_of_split(0, 8, 8) - 1.0 / 12_870.0).abs() < 1e-12);
        // The lady who tastes tea: three or more right of four.
        assert!((chance_of_split(1, 3, 4) - 17.0 / 70.0).abs() < 1e-9);
    }
}
