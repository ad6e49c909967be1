//! Which symptoms a hunt has looked into already, so that each cause is paid for once.

use std::collections::{HashMap, HashSet};

use super::FindingKind;
use super::answer::Answer;
use super::lab::Tried;
use super::lore::{Habit, Manner};
use super::symptom::Symptom;
use crate::model::Fingerprint;

/// Past this many findings at one grain, more are taken to be the same again.
const FINDINGS_AT_ACTION: usize = 2;

#[derive(Default)]
pub(super) struct Casebook {
    /// The keys of the symptoms that are explained, each with the index of its finding.
    known: HashMap<Fingerprint, usize>,
    noise: HashSet<Fingerprint>,
    findings_at: HashMap<Option<usize>, usize>,
}

impl Casebook {
    /// The index of the finding that explains it.
    pub fn explanation(&self, symptom: &Symptom) -> Option<usize> {
        symptom.keys.iter().find_map(|key| self.known.get(key).copied())
    }

    /// The first symptom that is neither explained nor the likely consequence of one that is.
    pub fn news<'t>(&self, tried: &'t Tried, habits: &mut [Habit]) -> Option<&'t Symptom> {
        let mut explained_step = None;
        for symptom in &tried.symptoms {
            let action = tried.action_of(symptom);
            let (manner, is_breakdown) = (action.map(|action| habits[action].manner), symptom.kind.is_breakdown());
            let is_noise = symptom.keys.iter().any(|key| self.noise.contains(key));
            if is_noise || (manner == Some(Manner::Unfit) && !is_breakdown) {
                continue;
            }
            let is_exhausted = self.findings_at.get(&action).is_some_and(|count| *count >= FINDINGS_AT_ACTION);
            if self.explanation(symptom).is_none() && (is_breakdown || !is_exhausted) {
                return Some(symptom);
            }
            if let Some(action) = action.filter(|_| explained_step != symptom.step) {
                habits[action].differences += 1;
                explained_step = symptom.step;
            }
            let was_refused = symptom.step.and_then(|step| tried.answers.get(step)).is_some_and(Answer::is_refusal);
            if symptom.kind != FindingKind::Differs || !(was_refused || manner == Some(Manner::ChangesNothing)) {
                return None;
            }
        }
        None
    }

    /// Notes that `symptom` is noise, and with it all else in the same part of `tried`.
    pub fn dismiss(&mut self, tried: &Tried, symptom: &Symptom) {
        self.noise.extend(tried.symptoms.iter().filter(|other| other.part == symptom.part).flat_map(|it| &it.keys));
    }

    /// Notes that `finding` explains `symptom`, what went with it in `tried`, and `shown`, which is its shrunk form.
    pub fn close(&mut self, tried: &Tried, [symptom, shown]: [&Symptom; 2], finding: usize) {
        let beside = tried.symptoms.iter().filter(|other| other.step == symptom.step || tried.moves.len() == 1);
        for key in beside.chain([shown]).flat_map(|symptom| &symptom.keys) {
            self.known.entry(*key).or_insert(finding);
        }
        *self.findings_at.entry(tried.action_of(symptom)).or_default() += 1;
    }
}
