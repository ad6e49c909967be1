//! From something odd in one look at a sequence to a finding: steady, shrunk, confirmed and named.

use std::time::Duration;

use super::alphabet::{Move, lines_of, verb_of};
use super::answer::Answer;
use super::lab::Lab;
use super::vary::is_outsized;
use super::{Effort, Offer};
use crate::compare::{Change, Part};
use crate::model::text::one_line;
use crate::model::{Ending, Fingerprint, Observation, Result, Role, Severity, Stage};
use crate::run::{Sample, Trial};
use crate::triage::reduce;

/// The most urgent first. Like the errors of Randoop's regression tests, the last two are not changes in behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Crash,
    Hang,
    Differs,
    /// Only the old version has the command.
    Gone,
    /// Only the new version has it.
    New,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Differs => "differs",
            Self::Gone => "gone",
            Self::New => "new",
        }
    }

    pub(super) fn is_breakdown(self) -> bool {
        matches!(self, Self::Crash | Self::Hang)
    }

    /// Whether only one version has the command.
    pub fn is_about_existence(self) -> bool {
        matches!(self, Self::Gone | Self::New)
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// One line of harmless text.
    pub title: String,
    /// What each grain sends, as harmless text.
    pub commands: Vec<String>,
    /// The name of the grain that each was made from.
    pub sources: Vec<String>,
    pub offer: Offer,
    /// Whether a grain or a test that the workspace has shows it as it is.
    pub is_in_universe: bool,
    /// What the search had spent when it was shrunk.
    pub elapsed: Duration,
    pub effort: Effort,
}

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

pub(super) fn commands(moves: &[Move]) -> Vec<String> {
    moves.iter().map(|it| one_line(&lines_of(&it.step.grain).collect::<Vec<_>>().join("\n"))).collect()
}

impl Look {
    pub fn first(&self) -> &Observation {
        &self.samples[0].observation
    }

    fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.samples.iter().map(|sample| &*sample.observation)
    }

    pub fn slowest_answer(&self, step: usize) -> Duration {
        self.observations().filter_map(|it| Some(it.grains.get(step)?.elapsed)).max().unwrap_or_default()
    }

    /// The first step at which any version timed out.
    pub fn hung_step(&self) -> Option<usize> {
        self.observations().filter(|it| matches!(it.ending, Ending::TimedOut { .. })).map(answered).min()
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
                let step = match section.part {
                    Part::Grain(index) => Some(index),
                    Part::Ending => stopped,
                    _ => None,
                };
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

    /// The same symptom in a look at other moves, where it must be at the last step if it had a step.
    fn again(&self, moves: &[Move], look: &Look) -> Option<Self> {
        let step = self.step.map(|_| moves.len() - 1);
        look.symptoms(moves).into_iter().find(|it| it.step == step && it.keys.iter().any(|key| self.keys.contains(key)))
    }

    /// The moves that can matter to it.
    pub fn cause<'a>(&self, moves: &'a [Move]) -> &'a [Move] {
        &moves[..self.step.map_or(moves.len(), |step| step + 1)]
    }

    /// Whether it shows again in fresh processes, at a part in which the old version repeats itself.
    pub async fn is_steady(&self, lab: &Lab, moves: &[Move]) -> Result<bool> {
        // The engine has already seen a timeout twice.
        if self.kind == FindingKind::Hang {
            return Ok(true);
        }
        let look = lab.look(moves).await?;
        Ok(self.again(moves, &look).is_some()
            && !lab.unsteady_parts(moves, &look.samples[0]).await?.contains(&self.part))
    }

    /// The fewest and plainest of `moves` that show it, and how it shows there, unless confirming that fails.
    pub async fn shrink(&self, lab: &Lab, moves: &[Move]) -> Result<Option<(Vec<Move>, Self)>> {
        let mut fewest = self.fewest(lab, moves).await?;
        // Each further look would cost two timeouts.
        if self.kind == FindingKind::Hang {
            return Ok(Some((fewest, self.clone())));
        }
        let mut is_plainer = false;
        for index in 0..fewest.len() {
            let Some(restored) = fewest[index].restored() else { continue };
            let mut plainer = fewest.clone();
            plainer[index] = restored;
            if self.shows(lab, &plainer).await? {
                (fewest, is_plainer) = (plainer, true);
            }
        }
        // One grain as it is written may do what took several variants.
        if is_plainer {
            fewest = self.fewest(lab, &fewest).await?;
        }
        if !lab.confirms(&fewest).await? {
            return Ok(None);
        }
        Ok(self.again(&fewest, &lab.look(&fewest).await?).map(|shown| (fewest, shown)))
    }

    async fn shows(&self, lab: &Lab, moves: &[Move]) -> Result<bool> {
        Ok(!moves.is_empty() && self.again(moves, &lab.look(moves).await?).is_some())
    }

    async fn fewest(&self, lab: &Lab, moves: &[Move]) -> Result<Vec<Move>> {
        let last = self.step.map(|_| moves.len() - 1);
        let chosen = |kept: Vec<usize>| Vec::from_iter(kept.into_iter().chain(last).map(|index| moves[index].clone()));
        let shows = |kept| async move { self.shows(lab, &chosen(kept)).await };
        reduce((0..last.unwrap_or(moves.len())).collect(), shows).await.map(chosen)
    }
}
