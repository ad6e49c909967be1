//! The sessions of a hunt, all through the engine.

use std::sync::Arc;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use futures_util::future::{try_join, try_join_all};
use parking_lot::Mutex;

use super::Effort;
use super::alphabet::Move;
use super::answer::Answer;
use super::symptom::{Look, Symptom, answered};
use crate::compare::{Channel, Focus, Lens, Part, Samples};
use crate::model::{Ending, Grain, Observation, Problem, Result, Step, Test, Trouble};
use crate::run::{Engine, Reuse, Sample};
use crate::subject::Subject;

/// How long a hurried move may take. The stored run gives a finding the workspace's whole timeout.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Lab {
    pub engine: Arc<Engine>,
    subjects: Vec<Arc<Subject>>,
    /// The old version's instrumented build. It only steers: built another way, it may lack a crash or have its own.
    twin: Option<Arc<Subject>>,
    /// The functions that changed between the versions, less those that every session executes.
    changed: FixedBitSet,
    /// A session with no steps, which shows what the old version writes unasked.
    pub idle: Arc<Observation>,
    effort: Mutex<Effort>,
}

/// A sequence that has been run.
pub(super) struct Tried {
    pub moves: Vec<Move>,
    /// Whether it is one of the workspace's own.
    pub is_given: bool,
    pub look: Look,
    /// One for each step that was answered in full, with the workspace's masks applied.
    pub answers: Vec<Answer>,
    pub symptoms: Vec<Symptom>,
    /// Its session on the instrumented build, if there is one.
    pub instrumented: Option<Arc<Observation>>,
    /// The changed functions that it executed.
    pub reach: FixedBitSet,
}

impl Tried {
    pub fn action_of(&self, symptom: &Symptom) -> Option<usize> {
        symptom.step.map(|step| self.moves[step].action)
    }

    /// The first step at which any build timed out.
    pub fn hung_step(&self) -> Option<usize> {
        let all = self.look.observations().chain(self.instrumented.as_deref());
        all.filter(|it| matches!(it.ending, Ending::TimedOut { .. })).map(answered).min()
    }
}

impl Lab {
    /// Builds the versions, and makes sure that each starts. `twin` is the old one's instrumented build.
    pub async fn open(engine: Engine, subjects: Vec<Arc<Subject>>, twin: Option<Subject>) -> Result<Self> {
        let confined = "a hunt runs under bubblewrap, and writes only in its sandbox; `--unconfined` does without";
        let hint = engine.workspace.config.sandbox.is_confined.then_some(confined);
        let idle = start(&engine, &subjects).await.map_err(hinting(hint))?;
        let (twin, mut changed) = (twin.map(Arc::new), FixedBitSet::new());
        if let Some(twin) = &twin {
            let hinted = hinting(Some("`--no-coverage` hunts without the instrumented build"));
            let unasked = start(&engine, std::slice::from_ref(twin)).await.map_err(&hinted)?;
            changed = changed_functions(&engine, twin, &subjects).await.map_err(&hinted)?;
            unasked.coverage.iter().for_each(|unasked| changed.difference_with(&unasked.functions));
        }
        Ok(Self { engine: Arc::new(engine), subjects, twin, changed, idle, effort: Mutex::default() })
    }

    pub fn effort(&self) -> Effort {
        *self.effort.lock()
    }

    fn count(&self, observation: &Observation) {
        let mut effort = self.effort.lock();
        effort.sessions += 1;
        effort.steps += observation.grains.len();
        effort.timeouts += usize::from(observation.ending.is_timeout());
    }

    async fn observe(&self, subject: &Subject, test: &Test) -> Result<Sample> {
        self.engine.observe(subject, test, Reuse::Never, None).await.inspect(|it| self.count(&it.observation))
    }

    fn test_of(&self, moves: &[Move]) -> Test {
        let timeout = Some(PATIENCE.min(self.subjects[0].setup.recipe.client.timeout));
        let step = |it: &Move| {
            if it.is_hurried && it.step.grain.timeout.is_none() {
                Step { grain: Arc::new(Grain { timeout, ..Grain::clone(&it.step.grain) }), ..it.step.clone() }
            } else {
                it.step.clone()
            }
        };
        Test { name: String::new(), steps: moves.iter().map(step).collect() }
    }

    pub async fn try_out(&self, moves: Vec<Move>, is_given: bool) -> Result<Tried> {
        let (look, instrumented) = try_join(self.look(&moves), self.on_twin(&moves)).await?;
        let (answers, symptoms) = (self.answers(&moves, &look.samples[0].observation)?, look.symptoms(&moves));
        let coverage = instrumented.iter().flat_map(|it| &it.coverage);
        let reach = coverage.flat_map(|it| it.functions.intersection(&self.changed)).collect();
        Ok(Tried { moves, is_given, look, answers, symptoms, instrumented, reach })
    }

    async fn on_twin(&self, moves: &[Move]) -> Result<Option<Arc<Observation>>> {
        let Some(twin) = &self.twin else { return Ok(None) };
        Ok(Some(self.observe(twin, &self.test_of(moves)).await?.observation))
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
        Ok(Look { samples, trial })
    }

    /// With the reruns that tell a difference from noise.
    pub async fn confirms(&self, moves: &[Move]) -> Result<bool> {
        let [old, new] = &self.subjects[..] else { return Ok(true) };
        let trial = self.engine.try_pair(old, new, &self.test_of(moves)).await?;
        trial.samples.all().for_each(|observation| self.count(observation));
        Ok(trial.comparison.outcome.needs_a_look())
    }

    pub async fn on_old(&self, moves: &[Move]) -> Result<Sample> {
        self.observe(&self.subjects[0], &self.test_of(moves)).await
    }

    /// The parts of `first`, a session of the old version, that it does not repeat in a fresh process.
    pub async fn unsteady_parts(&self, moves: &[Move], first: &Sample) -> Result<Vec<Part>> {
        let (old, samples) = (&*self.subjects[0], [first.clone(), self.on_old(moves).await?]);
        let trial = self.engine.glance([old, old], &self.test_of(moves), samples).await?;
        Ok(trial.comparison.differences.into_iter().map(|section| section.part).collect())
    }

    /// Whether the old version, in a fresh process, gives the answers that `tried` got.
    pub async fn is_repeated(&self, tried: &Tried) -> Result<bool> {
        Ok(!self.unsteady_parts(&tried.moves, &tried.look.samples[0]).await?.iter().any(Part::is_output))
    }

    fn answers(&self, moves: &[Move], observation: &Arc<Observation>) -> Result<Vec<Answer>> {
        let comparer = self.engine.store.comparer(&self.engine.workspace.config.rules);
        let samples = Samples::pair(Focus::Test, Arc::clone(observation), Arc::clone(observation));
        let sections = comparer.output(&samples, 0, Lens::Masked)?;
        let answer = |(index, it): (usize, &Move)| {
            let is_answer =
                |channel| matches!(channel, Channel::Terminal | Channel::Stdout | Channel::Stderr | Channel::Screen(_));
            let own = sections.iter().filter(|section| section.part.grain() == Some(index));
            let texts = own.filter(|section| section.part.channel().is_some_and(is_answer)).map(|section| &section.old);
            Answer::new(&it.step.grain, &bstr::concat(texts))
        };
        Ok(moves.iter().take(answered(observation)).enumerate().map(answer).collect())
    }
}

/// Makes the subjects ready, and gives what the first leaves after a session with no steps.
async fn start(engine: &Engine, subjects: &[Arc<Subject>]) -> Result<Arc<Observation>> {
    engine.make_ready(subjects, |_, _| ()).await.into_iter().collect::<Result<()>>()?;
    let (no_steps, mut idle) = (Test { name: String::new(), steps: Vec::new() }, Vec::new());
    for subject in subjects {
        let observation = engine.observe(subject, &no_steps, Reuse::Never, None).await?.observation;
        if let Ending::FailedToStart { .. } = observation.ending {
            return Err(Problem::new(format!("version `{}` {}", subject.name(), observation.ending.explained())).into());
        }
        idle.push(observation);
    }
    Ok(idle.swap_remove(0))
}

/// None, unless there are two versions and both have sources.
async fn changed_functions(engine: &Engine, twin: &Subject, subjects: &[Arc<Subject>]) -> Result<FixedBitSet> {
    match (subjects, &twin.setup.instruments) {
        ([old, new], Some(instruments)) if subjects.iter().all(|it| it.located.source_folder().is_ok()) => {
            Ok(engine.impact([&old.located, &new.located], &instruments.probes()?.map).await?.bits())
        }
        _ => Ok(FixedBitSet::new()),
    }
}

/// Gives `hint` to the problems that have none.
fn hinting(hint: Option<&str>) -> impl Fn(Trouble) -> Trouble {
    move |mut trouble| {
        trouble.0.iter_mut().filter(|it| it.hint.is_none()).for_each(|it| it.hint = hint.map(str::to_owned));
        trouble
    }
}
