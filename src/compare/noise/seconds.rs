//! Noise that follows the clock, such as the id of a commit. All the sessions of one second are then one draw.
//!
//! However many sessions the old version has, it gets few draws, and so misses rare things that both versions do: two
//! ids that start alike, say. One or two odd draws of the new version prove nothing then, unless it goes on so.

use itertools::Itertools;

use super::{Hint, Judgement};
use crate::model::Pair;

/// A fault of one session in 20 shows in more odd draws than this, 99 times in 100, within so many sessions.
const MOST_ODD_DRAWS: usize = 2;
const SESSIONS_FOR_A_REPEAT: usize = 128;
const FEWEST_DRAWS: usize = 4;

/// Whether sessions in a row print the same, and no text ever comes back.
fn follows_clock(texts: &[Vec<u8>]) -> bool {
    let draws = texts.iter().dedup().collect_vec();
    let has_repeats = draws.len() < texts.len();
    // A session that runs into the next second may stand between two that do not.
    let distinct = draws.iter().unique().count();
    has_repeats && distinct >= FEWEST_DRAWS && 10 * distinct >= 9 * draws.len()
}

/// What `judge` makes of the rest of `texts`, if all the differences in `whole` rest on so few draws of the clock.
/// While it is too soon to say, `whole` asks for more samples.
pub(super) fn without_odd_draws(
    texts: Pair<&[Vec<u8>]>,
    whole: &mut Judgement,
    judge: impl Fn(Pair<&[Vec<u8>]>) -> Judgement,
) -> Option<Judgement> {
    let is_sometimes = whole.doubt.rarest_oddity.is_some_and(|hits| hits < texts.new.len());
    if !is_sometimes || whole.doubt.has_unlike_noise || whole.differences.is_empty() || !follows_clock(texts.old) {
        return None;
    }
    let mut new = texts.new.to_vec();
    let mut odd_sample = whole.differences[0].sample;
    for _ in 0..MOST_ODD_DRAWS {
        let odd = new[odd_sample].clone();
        for (text, beside) in new.iter_mut().zip(texts.old).filter(|(text, _)| **text == odd) {
            text.clone_from(beside);
        }
        let rest = judge(Pair { old: texts.old, new: &new });
        match rest.differences.first() {
            Some(difference) => odd_sample = difference.sample,
            None if new.len() >= SESSIONS_FOR_A_REPEAT && follows_clock(texts.new) => return Some(rest),
            None => {
                whole.doubt.hint = whole.doubt.hint.max(Hint::Strong);
                break;
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::compare::noise::{Origin, judge_alone};
    use crate::model::{Outcome, Pair};

    /// Eight sessions in each second. Those of the new version for which `is_odd` holds lack a line.
    fn outcome(sessions: usize, is_odd: impl Fn(usize) -> bool) -> Outcome {
        let text = |session: usize, is_odd: bool| {
            let id = fastrand::Rng::with_seed(session as u64 / 8).u64(1 << 60..);
            format!("commit {id:x}\n{}done\n", if is_odd { "" } else { "one more folder\n" }).into_bytes()
        };
        let old: Vec<_> = (0..4 * sessions).map(|session| text(session, false)).collect();
        let new: Vec<_> = (0..sessions).map(|session| text(session, is_odd(session))).collect();
        judge_alone(Pair { old: &old, new: &new }, &Origin::default()).0
    }

    #[test]
    fn one_odd_second_is_noise_once_it_has_had_time_to_come_again() {
        assert_eq!(outcome(32, |session| session == 7), Outcome::Differs);
        assert_eq!(outcome(128, |session| session == 7), Outcome::Noisy);
    }

    #[test]
    fn a_fault_that_comes_again_differs() {
        assert_eq!(outcome(128, |session| session % 30 == 7), Outcome::Differs);
        assert_eq!(outcome(128, |_| true), Outcome::Differs);
    }
}
