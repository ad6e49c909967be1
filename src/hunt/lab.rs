//! The sessions of a hunt, all through the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::alphabet::Move;
use super::answer::Answer;
use crate::compare::{Focus, Lens, Part, Samples};
use crate::model::{Ending, Grain, Observation, Outcome, Problem, Result, Step, Test, Trouble};
use crate::run::{Engine, Reuse, Sample, Trial};
use crate::subject::Subject;

/// A varied argument may well ask the subject to wait. The stored run gives a finding the workspace's whole timeout.
const PATIENCE_WITH_VARIANTS: Duration = Duration::from_secs(2);

pub(super) struct Lab {
    pub engine: Arc<Engine>,
    subjects: Vec<Arc<Subject>>,
    /// A session with no steps, which shows what the subject writes and executes unasked.
    pub idle: Arc<Observation>,
    sessions: AtomicUsize,
}

/// A sequence, run once on each version.
pub(super) struct Look {
    pub old: Sample,
    /// Unless there is only one version.
    pub trial: Option<Trial>,
}

impl Lab {
    /// Builds the versions, and makes sure that each starts.
    pub async fn open(engine: Engine, subjects: Vec<Arc<Subject>>) -> Result<Self> {
        let explained = |mut trouble: Trouble| {
            if engine.workspace.config.sandbox.is_confined {
                let hint = "a hunt runs under bubblewrap, and writes only in its sandbox; `--unconfined` does without";
                trouble.0.iter_mut().filter(|it| it.hint.is_none()).for_each(|it| it.hint = Some(hint.to_owned()));
            }
            trouble
        };
        engine.make_ready(&subjects, |_, _| ()).await.into_iter().collect::<Result<()>>().map_err(explained)?;
        let mut idle = Vec::new();
        for subject in &subjects {
            let observation =
                engine.observe(subject, &no_steps(), Reuse::Fresh, None).await.map_err(explained)?.observation;
            if let Ending::FailedToStart { .. } = observation.ending {
                let cause = format!("version `{}` {}", subject.name(), observation.ending.explained());
                return Err(explained(Problem::new(cause).into()));
            }
            idle.push(observation);
        }
        let engine = Arc::new(engine);
        Ok(Self { engine, sessions: subjects.len().into(), subjects, idle: idle.remove(0) })
    }

    pub fn sessions(&self) -> usize {
        self.sessions.load(Ordering::Relaxed)
    }

    async fn observe(&self, subject: &Subject, test: &Test) -> Result<Sample> {
        self.sessions.fetch_add(1, Ordering::Relaxed);
        self.engine.observe(subject, test, Reuse::Fresh, None).await
    }

    fn test_of(&self, moves: &[Move]) -> Test {
        let timeout = Some(PATIENCE_WITH_VARIANTS.min(self.subjects[0].setup.recipe.client.timeout));
        let step = |it: &Move| match it.is_varied && it.step.grain.timeout.is_none() {
            true => Step { grain: Arc::new(Grain { timeout, ..Grain::clone(&it.step.grain) }), ..it.step.clone() },
            false => it.step.clone(),
        };
        Test { name: String::new(), steps: moves.iter().map(step).collect() }
    }

    pub async fn look(&self, moves: &[Move]) -> Result<Look> {
        let test = self.test_of(moves);
        let samples = try_join_all(self.subjects.iter().map(|subject| self.observe(subject, &test))).await?;
        let trial = match (&self.subjects[..], &samples[..]) {
            ([old, new], [before, after]) => {
                Some(self.engine.glance([old, new], &test, [before.clone(), after.clone()]).await?)
            }
            _ => None,
        };
        Ok(Look { old: samples[0].clone(), trial })
    }

    /// With the reruns that tell a difference from noise.
    pub async fn confirms(&self, moves: &[Move]) -> Result<bool> {
        let [old, new] = &self.subjects[..] else { return Ok(true) };
        let trial = self.engine.try_pair(old, new, &self.test_of(moves)).await?;
        self.sessions.fetch_add(trial.samples.all().count(), Ordering::Relaxed);
        Ok(matches!(trial.comparison.outcome, Outcome::Differs | Outcome::Error))
    }

    pub async fn on_old(&self, moves: &[Move]) -> Result<Sample> {
        self.observe(&self.subjects[0], &self.test_of(moves)).await
    }

    /// The parts of `first` that the old version does not repeat in a fresh process.
    pub async fn unsteady_parts(&self, moves: &[Move], first: &Sample) -> Result<Vec<Part>> {
        let (old, samples) = (&*self.subjects[0], [first.clone(), self.on_old(moves).await?]);
        let comparison = self.engine.glance([old, old], &self.test_of(moves), samples).await?.comparison;
        Ok(comparison.differences.into_iter().map(|section| section.part).collect())
    }

    /// One for each step that was answered in full, with the workspace's masks applied.
    pub fn answers(&self, moves: &[Move], observation: &Arc<Observation>) -> Result<Vec<Answer>> {
        let comparer = self.engine.store.comparer(&self.engine.workspace.config.rules);
        let samples = Samples::pair(Focus::Test, Arc::clone(observation), Arc::clone(observation));
        let sections = comparer.output(&samples, 0, Lens::Masked)?;
        let answered = super::finding::answered(observation).min(moves.len());
        let answer = |(index, it): (usize, &Move)| {
            let section = sections.iter().find(|section| section.part == Part::Grain(index));
            section.map(|section| Answer::new(&it.step.grain, &section.old)).unwrap_or_default()
        };
        Ok(moves[..answered].iter().enumerate().map(answer).collect())
    }
}

fn no_steps() -> Test {
    Test { name: String::new(), steps: Vec::new() }
}
