//! What is odd in one look at a sequence. Nothing here runs anything.

use std::time::Duration;

use super::FindingKind;
use super::alphabet::{Move, verb_of};
use super::answer::Answer;
use super::vary::is_outsized;
use crate::compare::{Change, Part};
use crate::model::text::one_line;
use crate::model::{Ending, Fingerprint, Observation, Role, Severity, Stage};
use crate::run::{Sample, Trial};

/// A sequence, run once on each version.
pub(super) struct Look {
    /// The old version's comes first.
    pub samples: Vec<Sample>,
    /// Unless there is only one version.
    pub trial: Option<Trial>,
}

/// One thing that is odd in a look.
#[derive(Clone, Debug)]
pub(super) struct Symptom {
    pub kind: FindingKind,
    pub title: String,
    /// The step that shows it, unless it shows only afterwards.
    pub step: Option<usize>,
    /// Symptoms that share any of these have one cause.
    pub keys: Vec<Fingerprint>,
    pub part: Part,
}

/// How many steps got their whole answer.
pub(super) fn answered(observation: &Observation) -> usize {
    match (&observation.ending, observation.ending.stage()) {
        (Ending::FailedToStart { .. }, _) => 0,
        (_, Some(Stage::Grain(index))) => index,
        _ => observation.grains.len(),
    }
}

fn breakdown(ending: &Ending) -> Option<FindingKind> {
    match ending {
        Ending::Signalled { .. } | Ending::Exited { role: Role::Server, code: 1.., .. } => Some(FindingKind::Crash),
        Ending::TimedOut { .. } => Some(FindingKind::Hang),
        _ => None,
    }
}

impl Look {
    pub fn first(&self) -> &Observation {
        &self.samples[0].observation
    }

    pub fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.samples.iter().map(|sample| &*sample.observation)
    }

    pub fn slowest_answer(&self, step: usize) -> Duration {
        self.observations().filter_map(|it| Some(it.grains.get(step)?.elapsed)).max().unwrap_or_default()
    }

    /// A command that was given a huge number may rightly take long, if every version does.
    fn was_asked_for_much(&self, step: usize, moves: &[Move]) -> bool {
        moves.get(step).is_some_and(|it| it.is_varied() && is_outsized(&it.step.grain))
            && self.observations().all(|it| it.ending.cut_at() == Some(Stage::Grain(step)))
    }

    /// In the order of the steps. Whatever follows a crash or a hang is its consequence, and is left out.
    pub fn symptoms(&self, moves: &[Move]) -> Vec<Symptom> {
        let stopped = self.observations().map(answered).min().filter(|step| *step < moves.len());
        let broken = self.observations().filter_map(|it| Some((answered(it), breakdown(&it.ending)?, &it.ending)));
        let broken = broken.min_by_key(|(step, ..)| *step);
        let mut symptoms = Vec::new();
        if let Some(trial) = &self.trial {
            for change in trial.comparison.changes(&trial.samples) {
                let section = &trial.comparison.differences[change.section];
                let step = if section.part == Part::Ending { stopped } else { section.part.grain() };
                let is_consequence = broken.is_some_and(|(at, ..)| step.is_none_or(|step| step >= at));
                if !is_consequence {
                    let grain = step.and_then(|step| moves.get(step)).map(|it| &*it.step.grain);
                    let lacks = |text| grain.is_some_and(|grain| Answer::new(grain, text).knows_no_such_command());
                    let lacking = [lacks(&section.old), lacks(&section.new)];
                    let name = grain.map_or_else(String::new, |grain| grain.name.clone());
                    symptoms.push(Symptom::of_change(change, section.part.clone(), step, lacking, &name));
                }
            }
        }
        symptoms.sort_by_key(|symptom| symptom.step.unwrap_or(usize::MAX));
        symptoms.extend(broken.filter(|(step, ..)| !self.was_asked_for_much(*step, moves)).map(
            |(step, kind, ending)| {
                let verb = moves.get(step).map(|it| verb_of(&it.step.grain));
                let keys = vec![Fingerprint::of(&(&verb, ending.manner()))];
                Symptom { kind, title: one_line(&ending.manner()), step: verb.map(|_| step), keys, part: Part::Ending }
            },
        ));
        symptoms
    }
}

impl Symptom {
    fn of_change(change: Change, part: Part, step: Option<usize>, lacking: [bool; 2], grain: &str) -> Self {
        let (kind, title) = match lacking {
            [true, false] => (FindingKind::New, "only the new version has this command".to_owned()),
            [false, true] => (FindingKind::Gone, "only the old version has this command".to_owned()),
            _ if change.severity == Severity::Crash => (FindingKind::Crash, change.title),
            _ => (FindingKind::Differs, change.title),
        };
        let mut keys = change.patterns;
        keys.push(change.fingerprint);
        if kind.is_about_existence() {
            keys = vec![Fingerprint::of(&(kind.name(), grain))];
        }
        Self { kind, title, step, keys, part }
    }
}
