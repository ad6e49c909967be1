//! From what the parts of some samples show to one outcome.

use std::sync::Arc;

use itertools::Itertools;

use super::policy::is_unconfirmed;
use super::walk::{Walk, Wanted};
use super::{Comparer, Comparison, Doubt, Focus, Part, Samples, Section, banner, summary};
use crate::model::{Ending, Fingerprint, Observation, Outcome, Pair, Result, text};

impl Comparer<'_> {
    pub fn compare(&self, samples: &Samples) -> Result<Comparison> {
        let failed_start = samples.all().find(|it| matches!(it.ending, Ending::FailedToStart { .. }));
        // How each version words its complaint is not what the test is about, and a verdict on that would excuse it.
        let lacks_file = samples.focus == Focus::Test
            && samples.all().any(|it| it.uncopied_need.is_some())
            && samples.all().all(|it| it.has_failure());
        let mut walk = Walk::new(*self, samples, Wanted::Differences)?;
        if failed_start.is_none() && !lacks_file {
            walk.output();
            walk.files()?;
        }
        let Walk { sections, noise, mut doubt, shown, .. } = walk;
        doubt.tidy();
        let note = [&samples.new[0], &samples.old[0]].iter().find_map(|it| it.notes.first().cloned());
        let shown = shown.unwrap_or(0);
        let mut comparison = Comparison { outcome: Outcome::Differs, differences: sections, noise, note, shown, doubt };
        if let Some(note) = note_on_release(&comparison.differences, samples) {
            comparison.note = Some(note);
            comparison.differences.clear();
            comparison.doubt = Doubt::default();
        }
        if !comparison.differences.is_empty() {
            return Ok(comparison);
        }
        let mut tests = samples.all().filter(|_| samples.focus == Focus::Test);
        let gap = failed_start.map(|it| it.ending.explained()).or_else(|| tests.clone().find_map(|it| it.gap()));
        if gap.is_some() {
            return Ok(Comparison { outcome: Outcome::Error, note: gap, ..comparison });
        }
        if let Some(idleness) = tests.find_map(|it| it.idleness()) {
            return Ok(Comparison { outcome: Outcome::Skipped, note: Some(idleness), ..comparison });
        }
        comparison.outcome = if comparison.noise.is_empty() { Outcome::Same } else { Outcome::Noisy };
        Ok(comparison)
    }
}

impl Comparison {
    /// Whether the versions end differently because one timed out or passed a limit, and each has ended alike in all its
    /// sessions.
    pub fn rests_on_timeout(&self, samples: &Samples) -> bool {
        let ends_alike = |side: &[Arc<Observation>]| side.iter().map(|sample| sample.ending.to_string()).all_equal();
        self.differences.iter().any(|section| section.part == Part::Ending)
            && samples.all().any(|sample| sample.ending.is_timeout() || sample.ending.cut_at().is_some())
            && ends_alike(&samples.old)
            && ends_alike(&samples.new)
    }

    /// Whether a tester would see no difference between the two.
    pub fn shows_the_same(&self, other: &Self) -> bool {
        *self == Self { doubt: self.doubt.clone(), ..other.clone() }
    }

    /// Makes the outcome `error` if the samples are too few to bear it out, as they are after a mask was removed.
    ///
    /// `vouched` has the changes that other tests of the run confirmed. Results of release 0.1.0 have no such list,
    /// and had reruns for each change that was confirmed.
    pub fn hold_to_evidence(&mut self, samples: &Samples, vouched: Option<&[Fingerprint]>) {
        let progress = samples.progress();
        let is_unconfirmed = match vouched {
            Some(vouched) => {
                let is_vouched_for = self.doubt.steady_changes.iter().all(|change| vouched.contains(&change.text));
                is_unconfirmed(&self.doubt, &progress, is_vouched_for)
            }
            None => self.outcome == Outcome::Differs && progress.pairs() == 1,
        };
        if !is_unconfirmed || self.rests_on_timeout(samples) || self.outcome == Outcome::Error {
            return;
        }
        let sessions = text::counted(progress.pairs(), "session");
        let what = self.summary();
        self.note =
            Some(format!("not confirmed: {what}. With {sessions} of each version it may be noise; run it again"));
        self.outcome = Outcome::Error;
    }
}

/// What to say in place of `differences`, if they are only those that any two releases have in their banners.
fn note_on_release(differences: &[Section], samples: &Samples) -> Option<String> {
    let [Section { part: Part::Banner, old, new, .. }] = differences else { return None };
    let places = Pair { old: &samples.old[0].places, new: &samples.new[0].places };
    banner::differ_only_in_release(Pair { old: old.as_slice(), new }, places)
        .then(|| format!("the banner changed only in its version or its date: {}", summary::first_change(old, new)))
}
