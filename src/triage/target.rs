//! One difference of one test, confirmed to be steady, and looking for it again with other steps or another version.

use std::sync::Arc;

use futures_util::future::{try_join, try_join_all};

use super::Member;
use crate::compare::{Change, Channel, Focus, Part, Samples};
use crate::model::text::one_line;
use crate::model::{Configuration, Fingerprint, Outcome, Problem, Result, Severity, Stage, Test, labelled};
use crate::run::{Configurable, Engine, Reuse, Trial};
use crate::store::{Plan, TestResult};
use crate::subject::Subject;
use crate::workspace::Workspace;

/// So many more sessions of the new version are tried before a test is said not to differ.
const RETRIES: usize = 12;

/// What to shrink or bisect.
#[derive(Clone, Debug)]
pub struct Target {
    pub test: Test,
    /// Which of its changes, as [`Member::patterns`] gives them. If empty, the most severe that no verdict
    /// excuses.
    pub patterns: Vec<Fingerprint>,
    /// The one that it differed in.
    pub configuration: Option<Configuration>,
}

impl Target {
    /// One test's share in a group.
    pub fn of(workspace: &Workspace, plan: &Plan, member: &Member, results: &[TestResult]) -> Result<Self> {
        let result = &results[member.result];
        if result.is_finding() {
            return Err(Problem::new(format!("{} is the same for every test, and has no grains", result.name)).into());
        }
        let (test, configuration) = (workspace.test(result.test_name())?, plan.configuration_of(result).cloned());
        Ok(Self { test, patterns: member.patterns(results), configuration })
    }

    /// What results and verdicts call it.
    pub fn name(&self) -> String {
        let name = &self.test.name;
        self.configuration.as_ref().map_or_else(|| name.clone(), |it| labelled(name, &it.id()))
    }

    /// A pair of versions in its configuration, built and prepared.
    pub(super) async fn ready_pair(
        &self,
        engine: &Engine,
        pair: &[Arc<Subject>; 2],
        progress: OnProgress<'_>,
    ) -> Result<[Arc<Subject>; 2]> {
        let mut pair = pair.clone();
        if let Some(configuration) = self.configuration.clone() {
            let configured = Configurable::load(&engine.workspace)?.configure(&pair, configuration);
            pair.clone_from_slice(&configured.subjects);
        }
        make_ready(engine, &pair, progress).await.map(|()| pair)
    }
}

/// What a long job is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The version or commit of this name is being built.
    Building(String),
    /// The test of this name is run again, to be sure of what it shows.
    Confirming(String),
    /// This many grains are known to be enough, after so many candidates.
    Shrinking { grains: usize, tried: usize },
    /// So much of a corpus file is known to be enough.
    ShrinkingFile { bytes: usize, tried: usize },
    /// A commit is tried, out of so many that may still be the first.
    Bisecting { commit: String, left: usize },
}

pub type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

/// One line of harmless text.
impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&one_line(&match self {
            Self::Building(name) => format!("building {name}"),
            Self::Confirming(name) => format!("confirming {name}"),
            Self::Shrinking { grains, tried } => format!("down to {grains} grains, {tried} candidates tried"),
            Self::ShrinkingFile { bytes, tried } => format!("down to {bytes} bytes, {tried} candidates tried"),
            Self::Bisecting { commit, left } => format!("trying {commit}, {left} commits left"),
        }))
    }
}

/// Builds and prepares `subjects`, or fails as the first of them does.
pub(super) async fn make_ready(engine: &Engine, subjects: &[Arc<Subject>], progress: OnProgress<'_>) -> Result<()> {
    let building = |index: usize, output: &[u8]| {
        if output.is_empty() {
            progress(Progress::Building(subjects[index].name().to_owned()));
        }
    };
    engine.make_ready(subjects, building).await.into_iter().collect()
}

/// How hard to look at a candidate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// One session on each version, through the cache.
    Glance,
    /// With the reruns that tell a change from noise.
    Confirm,
}

impl Care {
    /// This, and then more care, in case a glance was fooled by noise.
    pub fn and_more(self) -> &'static [Self] {
        if self == Self::Glance { &[Self::Glance, Self::Confirm] } else { &[Self::Confirm] }
    }
}

/// The difference that is sought.
pub(super) struct Sought {
    pub change: Change,
    /// Where it shows. For an ending, that is where the session stopped.
    pub part: Part,
    /// The titles of the test's other changes.
    pub others: Vec<String>,
    /// A glance cannot find a change that has noise beside it.
    pub care: Care,
}

impl Sought {
    /// Fails, and says why, unless the target differs in the same way in every session.
    pub async fn find(engine: &Engine, subjects: [&Subject; 2], target: &Target) -> Result<Self> {
        let (name, verdicts) = (&target.name(), engine.workspace.verdicts()?);
        let trial = fresh_trial(engine, subjects, &target.test).await?;
        let changes = trial.comparison.changes(&trial.samples);
        let signatures = trial.comparison.signatures(&trial.samples);
        let covering = super::Covering::new(name, &signatures, &verdicts);
        let is_excused =
            |change: &Change| covering.decision(&change.fingerprint).is_some_and(|it| it.verdict.excuses());
        let wanted = changes.iter().filter(|change| target.patterns.is_empty() || change.has_any(&target.patterns));
        // What is printed depends less on the other grains than its trace in the data does.
        let is_trace = |change: &Change| !target.patterns.is_empty() && change.severity == Severity::Data;
        let Some(change) = wanted.min_by_key(|change| (is_excused(change), is_trace(change), change.severity)) else {
            return Err(no_difference(engine, subjects, &target.test, &trial).await?.into());
        };
        let (shown, sessions) = (sessions_showing(engine, &trial, change)?, trial.samples.new.len());
        if shown < sessions {
            return Err(unsteady(name, format!("{shown} of {sessions} sessions showed “{}”", change.title)).into());
        }
        let part = &trial.comparison.differences[change.section].part;
        let is_noisy = trial.comparison.noise.iter().any(|noise| noise.evidence.part == *part);
        Ok(Self {
            part: stopping_grain(&trial.samples)
                .filter(|_| *part == Part::Ending)
                .map_or(part.clone(), |index| Part::Output(Stage::Grain(index), Channel::Terminal)),
            others: signatures.into_iter().filter(|it| !change.has_any(&it.patterns)).map(|it| it.title).collect(),
            care: if is_noisy { Care::Confirm } else { Care::Glance },
            change: change.clone(),
        })
    }

    /// The change in `trial` that `is_it` takes for this one, if every session of the new version shows it.
    pub fn found_in(
        &self,
        engine: &Engine,
        trial: &Trial,
        is_it: fn(&Change, &Change) -> bool,
    ) -> Result<Option<Change>> {
        let found = trial.comparison.changes(&trial.samples).into_iter().find(|change| is_it(&self.change, change));
        let sessions = trial.samples.new.len();
        match found {
            Some(change) if sessions == 1 || sessions_showing(engine, trial, &change)? == sessions => Ok(Some(change)),
            _ => Ok(None),
        }
    }
}

/// Runs `test` on a pair, through the cache.
pub(super) async fn attempt(engine: &Engine, subjects: [&Subject; 2], test: &Test, care: Care) -> Result<Trial> {
    if care == Care::Confirm {
        return engine.try_pair(subjects[0], subjects[1], test).await;
    }
    let [old, new] = subjects.map(|subject| engine.observe(subject, test, Reuse::Cached, None));
    engine.glance(subjects, test, try_join(old, new).await?.into()).await
}

async fn fresh_trial(engine: &Engine, subjects: [&Subject; 2], test: &Test) -> Result<Trial> {
    let old = engine.observe(subjects[0], test, Reuse::Fresh, None).await?;
    let new = engine.observe(subjects[1], test, Reuse::Fresh, None).await?;
    engine.confirm(subjects, test, [old, new]).await
}

fn sessions_showing(engine: &Engine, trial: &Trial, change: &Change) -> Result<usize> {
    // No one session shows that the versions vary in unlike ways. All of them together do.
    if trial.comparison.doubt.has_unlike_noise && trial.comparison.doubt.rarest_oddity.is_none() {
        return Ok(trial.samples.new.len());
    }
    let comparer = engine.store.comparer(&engine.workspace.config.rules);
    trial.samples.new.iter().try_fold(0, |count, new| {
        let samples = Samples { focus: Focus::Test, old: trial.samples.old.clone(), new: vec![Arc::clone(new)] };
        let changes = comparer.compare(&samples)?.changes(&samples);
        Ok(count + usize::from(changes.iter().any(|other| change.is_like(other))))
    })
}

/// The first grain at which a session ended.
pub(super) fn stopping_grain(samples: &Samples) -> Option<usize> {
    let grain = |stage| if let Stage::Grain(index) = stage { Some(index) } else { None };
    samples.all().filter_map(|observation| grain(observation.ending.stage()?)).min()
}

fn unsteady(test: &str, evidence: String) -> Problem {
    Problem::new(format!("`{test}` differs only sometimes: {evidence}"))
        .hint("a search needs a difference that shows every time; `gristmill diff` shows this one")
}

/// Why there is nothing to search for. One pair of sessions that agree does not show that they always do.
async fn no_difference(engine: &Engine, subjects: [&Subject; 2], test: &Test, trial: &Trial) -> Result<Problem> {
    let (name, between) = (&test.name, format!("between {} and {}", subjects[0].name(), subjects[1].name()));
    let summary = trial.comparison.summary();
    Ok(match trial.comparison.outcome {
        Outcome::Error => Problem::new(format!("`{name}` cannot be compared {between}: {summary}")),
        Outcome::Differs => Problem::new(format!("`{name}` does not show that change now, but: {summary}")),
        Outcome::Noisy => Problem::new(format!("`{name}` does not differ {between}, apart from noise: {summary}")),
        Outcome::Same | Outcome::Skipped => {
            let trials = try_join_all((0..RETRIES).map(|_| fresh_trial(engine, subjects, test))).await?;
            match trials.iter().filter(|trial| trial.comparison.outcome == Outcome::Differs).count() {
                0 => Problem::new(format!("`{name}` does not differ {between}")),
                count => unsteady(name, format!("in {count} of {} tries", RETRIES + 1)),
            }
        }
    })
}
