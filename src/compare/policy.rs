//! The sampling policy: from what the samples of a test show to the samples that are taken next. It is a pure
//! function, so `tests/support/noise` can simulate it.
//!
//! Noise of a kind that has a chance of 1 in 20 or more should pass for a change in fewer than 1 in 100,000 tests.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::noise::{Doubt, Hint, chance_of_one_side};
use crate::model::{Pair, Period};

/// A fair coin passes for a steady change in 2 of 4^10 tests.
pub const STEADY_PAIRS: usize = 10;
/// Samples of each version for a place that has been seen to vary.
const NOISY_PAIRS: usize = 8;
/// The same in a thorough look, and where its values are few.
const THOROUGH_PAIRS: usize = 16;
const FEW_VALUED_PAIRS: usize = 32;
/// Something that has a chance of 1 in 20 is missing from this many samples once in 13 million tries.
const MOST_SAMPLES: usize = 320;
const ODDITY_PROOF: f64 = 1e-6;
/// More samples of the new version would mostly turn up other rare things that both versions do.
const MOST_PAIRS_FOR_ODDITY: usize = 32;
/// Where sessions are quick, the old version gets this many chances to show something rarer than that.
const OLDS_FOR_RARE_ODDITY: usize = 2000;
/// How many seconds of the clock the old version must have met, if it missed one that the new version met.
const SECONDS_FOR_ODDITY: usize = 20;

/// How long the sessions of one test may take together: to confirm a difference, and to look for a faint one.
const BUDGET: Duration = Duration::from_secs(300);
const THOROUGH_BUDGET: Duration = Duration::from_secs(10);
/// Past the budget, this many sessions of each version that agree are believed.
const PAIRS_PAST_BUDGET: usize = 3;

/// The samples of one test so far.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub samples: Pair<usize>,
    pub spent: Duration,
    /// The seconds of the clock that each version's sessions have met.
    seconds: Pair<BTreeSet<i64>>,
}

impl Progress {
    pub fn of(sessions: Pair<Vec<Period>>) -> Self {
        let length = |period: &Period| Duration::from_millis(period.end.abs_diff(period.start));
        let seconds = |period: &Period| -> RangeInclusive<i64> { period.start / 1000..=period.end / 1000 };
        Self {
            samples: sessions.as_ref().map(Vec::len),
            spent: sessions.iter().flatten().map(length).sum(),
            seconds: sessions.as_ref().map(|periods| periods.iter().flat_map(seconds).collect()),
        }
    }

    pub fn pairs(&self) -> usize {
        self.samples.old.min(self.samples.new)
    }

    /// Whether the new version may have drawn on a seed that the old one never had.
    fn has_missed_a_second(&self) -> bool {
        self.seconds.old.len() < SECONDS_FOR_ODDITY && !self.seconds.new.is_subset(&self.seconds.old)
    }
}

/// What the rest of the run means for one test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Advice {
    /// Other tests have confirmed all of its steady changes.
    pub is_vouched_for: bool,
    /// It is the one to look closely at some noisy place.
    pub is_thorough: bool,
    /// The least number of sessions of each version that the tester asked for.
    pub repeat: usize,
}

/// How many samples each version should have next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub samples: Pair<usize>,
    /// To wait for first, so that the clock moves on.
    pub pause: Duration,
}

/// `None` if there are enough.
pub fn next_request(doubt: &Doubt, progress: &Progress, advice: Advice) -> Option<Request> {
    let have = progress.samples;
    let mut pairs = advice.repeat;
    let mut olds = 0;
    let mut pause = Duration::ZERO;
    if progress.spent < BUDGET {
        pairs = pairs.max(pairs_needed(doubt, progress, advice));
        if is_oddity_open(doubt, progress) {
            olds = (2 * have.old).min(olds_for_oddity(have.new));
        } else if is_oddity_unproved(doubt, progress) && progress.has_missed_a_second() {
            olds = have.old + 1;
            pause = Duration::from_secs(1);
        } else if is_oddity_unproved(doubt, progress) && progress.spent < THOROUGH_BUDGET / 2 {
            olds = (2 * have.old).min(OLDS_FOR_RARE_ODDITY);
        }
    } else if !doubt.steady_changes.is_empty() && !advice.is_vouched_for {
        pairs = pairs.max(PAIRS_PAST_BUDGET);
    }
    if advice.is_thorough {
        let affordable = THOROUGH_BUDGET.as_secs_f64() / progress.spent.as_secs_f64() * progress.pairs() as f64;
        pairs = pairs.max(pairs_for_thorough_look(doubt, progress).min(affordable as usize));
    }
    let samples = Pair { old: have.old.max(pairs).max(olds), new: have.new.max(pairs) };
    (samples != have).then_some(Request { samples, pause })
}

fn pairs_needed(doubt: &Doubt, progress: &Progress, advice: Advice) -> usize {
    let have = progress.pairs();
    let mut pairs = 0;
    if !doubt.steady_changes.is_empty() && !advice.is_vouched_for {
        // In steps, since noise needs fewer, and since other tests may vouch for the change meanwhile.
        pairs = [2, 4, NOISY_PAIRS].into_iter().find(|step| *step > have).unwrap_or(STEADY_PAIRS);
    }
    if !doubt.noisy_places.is_empty() {
        pairs = pairs.max(NOISY_PAIRS);
    }
    if is_oddity_open(doubt, progress) {
        let is_common = doubt.rarest_oddity.is_some_and(|hits| 2 * hits >= progress.samples.new);
        let step = if have < STEADY_PAIRS { STEADY_PAIRS.min(have + 4) } else { have + 4 };
        let more = if is_common { step } else { doubled(have) };
        // One that came once is looked for in the old version first.
        let is_worth_more = doubt.rarest_oddity > Some(1) || progress.samples.old >= 2 * MOST_PAIRS_FOR_ODDITY;
        pairs = pairs.max(if is_worth_more { more.min(MOST_PAIRS_FOR_ODDITY) } else { NOISY_PAIRS });
    }
    if doubt.hint >= Hint::Strong {
        pairs = pairs.max(doubled(have));
    }
    pairs
}

fn pairs_for_thorough_look(doubt: &Doubt, progress: &Progress) -> usize {
    if doubt.noisy_places.is_empty() || doubt.has_unlike_noise {
        return 0;
    }
    let least = if doubt.has_few_values { FEW_VALUED_PAIRS } else { THOROUGH_PAIRS };
    if doubt.hint >= Hint::Weak { least.max(doubled(progress.pairs())) } else { least }
}

fn doubled(pairs: usize) -> usize {
    if pairs < NOISY_PAIRS { NOISY_PAIRS } else { (2 * pairs).min(MOST_SAMPLES) }
}

/// Many sessions of the new version meet rarer things, which takes more of the old one to find there too.
fn olds_for_oddity(news: usize) -> usize {
    MOST_SAMPLES.max(4 * news)
}

fn is_oddity_unproved(doubt: &Doubt, progress: &Progress) -> bool {
    let Pair { old, new } = progress.samples;
    // What every session of the new version does is a steady change beside noise.
    let is_steady = |hits: usize| hits == new && progress.pairs() >= STEADY_PAIRS;
    doubt.rarest_oddity.is_some_and(|hits| !is_steady(hits) && chance_of_one_side(hits, new, old) > ODDITY_PROOF)
}

fn is_oddity_open(doubt: &Doubt, progress: &Progress) -> bool {
    is_oddity_unproved(doubt, progress) && progress.samples.old < olds_for_oddity(progress.samples.new)
}

/// Whether the samples are too few to tell a difference from noise, so that neither may be claimed.
pub(super) fn is_unconfirmed(doubt: &Doubt, progress: &Progress, is_vouched_for: bool) -> bool {
    let least = if progress.spent < BUDGET { STEADY_PAIRS } else { PAIRS_PAST_BUDGET };
    let is_steady_open = !doubt.steady_changes.is_empty() && !is_vouched_for && progress.pairs() < least;
    // What every session of the new version does is believed past the budget, as a steady change is.
    let is_believed = progress.spent >= BUDGET
        && progress.pairs() >= PAIRS_PAST_BUDGET
        && doubt.rarest_oddity == Some(progress.samples.new);
    let is_hint_open = doubt.hint == Hint::Clear && !doubt.has_unlike_noise;
    is_steady_open || (is_oddity_open(doubt, progress) && !is_believed) || is_hint_open
}
