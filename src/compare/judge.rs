//! From what the parts of some samples show to one outcome.

use super::walk::{Walk, Wanted};
use super::{Comparer, Comparison, Doubt, Focus, Part, Samples, Section, align, banner};
use crate::model::{Ending, Outcome, Pair, Result};

impl Comparer<'_> {
    pub fn compare(&self, samples: &Samples) -> Result<Comparison> {
        let failed_start = samples.all().find(|it| matches!(it.ending, Ending::FailedToStart { .. }));
        let mut walk = Walk::new(*self, samples, Wanted::Differences)?;
        if failed_start.is_none() {
            walk.output();
            walk.files()?;
        }
        let Walk { sections, noise, doubt, shown, .. } = walk;
        let note = [&samples.new[0], &samples.old[0]].iter().find_map(|it| it.notes.first().cloned());
        let shown = shown.unwrap_or(0);
        let mut comparison = Comparison { outcome: Outcome::Differs, differences: sections, noise, note, shown, doubt };
        if let Some(note) = note_on_release(&comparison.differences, samples) {
            comparison.note = Some(note);
            comparison.differences.clear();
            comparison.doubt = Doubt::Settled;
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

/// What to say in place of `differences`, if they are only those that any two releases have in their banners.
fn note_on_release(differences: &[Section], samples: &Samples) -> Option<String> {
    let [Section { part: Part::Banner, old, new, .. }] = differences else { return None };
    let places = Pair { old: &samples.old[0].places, new: &samples.new[0].places };
    banner::differ_only_in_release(Pair { old: old.as_slice(), new }, places)
        .then(|| format!("the banner changed only in its version or its date: {}", align::first_change(old, new)))
}
