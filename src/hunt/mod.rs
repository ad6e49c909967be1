//! Hunting: feedback-directed random testing, after Randoop, for terminal programs.
//!
//! Sequences are bred in rounds of a fixed size. A round runs side by side and is learnt from in order, so the same seed
//! and count give the same sequences whatever the number of jobs.

mod alphabet;
mod answer;
mod breed;
mod casebook;
mod finding;
mod lab;
mod lore;
mod offer;
mod search;
mod shrink;
mod symptom;
mod vary;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use finding::{Finding, FindingKind};
pub use offer::{Offer, Offers};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::alphabet::Alphabet;
use self::lab::Lab;
use self::search::Search;
use crate::coverage::Order;
use crate::model::text::counted;
use crate::model::{Outcome, Problem, Result};
use crate::run::{Engine, Event, Options, Request, Run};
use crate::session::bubblewrap;
use crate::store::{RunId, Store, TestResult};
use crate::workspace::Workspace;

/// A grain with this tag is never run by a hunt.
pub const BARRED_TAG: &str = "no-hunt";
pub const DEFAULT_TIME: Duration = Duration::from_secs(30);
/// However short the search, confirming may take this long.
const LEAST_CONFIRMING: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// One, or the old and the new.
    pub versions: Vec<String>,
    pub seed: u64,
    /// The search ends at the first of these three bounds. Its time starts once the versions are built.
    pub time: Option<Duration>,
    pub sequences: Option<usize>,
    pub findings: Option<usize>,
    /// Tags that keep a grain out, besides [`BARRED_TAG`].
    pub without: Vec<String>,
    /// Plain random sequences of the grains as they are, with no feedback.
    pub is_blind: bool,
    pub ignores_coverage: bool,
    pub is_unconfined: bool,
    pub jobs: Option<usize>,
    pub nats: Option<crate::run::Server>,
}

impl Settings {
    /// How long the run of the findings may take. A hang costs it several whole timeouts.
    pub fn confirming_time(&self) -> Option<Duration> {
        self.time.map(|time| time.max(LEAST_CONFIRMING))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Preparing,
    Searching,
    Shrinking,
    Confirming,
}

/// What a search has spent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    pub sessions: usize,
    pub steps: usize,
    /// Sessions that timed out. The engine has tried each twice.
    pub timeouts: usize,
}

/// How far a hunt has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub phase: Phase,
    pub elapsed: Duration,
    pub sequences: usize,
    pub effort: Effort,
    /// Kinds of output line, sets of changed files and blocks of code that have been reached.
    pub behaviours: usize,
    /// Sequences that later ones extend.
    pub kept: usize,
    /// Grains that are left out because a version does not repeat their answer.
    pub unsteady: usize,
    /// The lines of the latest sequence.
    pub latest: Vec<String>,
    pub findings: Vec<Finding>,
    pub is_confined: bool,
    pub has_coverage: bool,
}

/// What a hunt ends with.
#[derive(Clone, Debug)]
pub struct Haul {
    /// The stored run of the findings, which is unfinished if its time ran out.
    pub run: RunId,
    /// It lacks the findings that this run showed to be none.
    pub progress: Progress,
    pub offers: Offers,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Preparing => "getting ready",
            Self::Searching => "searching",
            Self::Shrinking => "shrinking",
            Self::Confirming => "confirming",
        }
    }
}

impl Progress {
    pub fn counts(&self) -> String {
        let [sequences, sessions, behaviours] =
            [(self.sequences, "sequence"), (self.effort.sessions, "session"), (self.behaviours, "behaviour")]
                .map(|(count, noun)| counted(count, noun));
        format!("{sequences}, {sessions}, {behaviours}, {} kept, {} unsteady", self.kept, self.unsteady)
    }
}

/// Hunts in the workspace at `root`. `stop` ends the search early, and what was found is still confirmed and stored.
/// Dropping the future ends everything.
pub async fn hunt(
    root: &Path,
    settings: &Settings,
    stop: &CancellationToken,
    tell: &(dyn Fn(&Progress) + Sync),
) -> Result<Haul> {
    if settings.versions.len() > 2 {
        return Err(Problem::new("a hunt takes one version or two").hint("hunt each pair in turn").into());
    }
    let mut workspace = Workspace::load(root)?;
    let is_confined = !settings.is_unconfined && bubblewrap().is_some();
    workspace.config.sandbox.is_confined = is_confined;
    let workspace = Arc::new(workspace);
    let mut request = Request::of_tests(&workspace, "(hunt)", Ok(Vec::new()), &settings.versions)?;
    let alphabet = Alphabet::new(&workspace, &settings.without)?;
    let store = Arc::new(Store::open(&workspace.state_folder())?);
    let options = Options { jobs: settings.jobs, nats: settings.nats.clone(), ..Options::default() };
    let engine = Engine::new(Arc::clone(&workspace), Arc::clone(&store), options.clone())?;

    let wants_coverage = !settings.ignores_coverage && !settings.is_blind;
    // This fails only where the version names no instrumented build that is there.
    let twin = request.subjects[0].located.instrumented(&workspace).ok().filter(|_| wants_coverage);
    let progress = Progress { is_confined, has_coverage: twin.is_some(), ..Progress::default() };
    tell(&progress);
    let lab = Lab::open(engine, request.subjects.clone(), twin).await?;
    // With no finding there is still a run, which compares the banners and the start states.
    let placeholder = Offer::of(&workspace, &alphabet.first_sequence(), String::new());
    let (mut progress, steady) = Search::new(lab, alphabet, settings, progress, tell).run(stop).await?;

    let mut findings: Vec<_> = progress.findings.iter().collect();
    // Hangs go last, so that they cannot use up the time of the others.
    findings.sort_by_key(|finding| finding.kind == FindingKind::Hang);
    request.strategy.ordering.order = Order::Written;
    let offers = findings.iter().map(|finding| &finding.offer).chain(findings.is_empty().then_some(&placeholder));
    request.tests = offers.map(|offer| offer.test(&workspace)).collect::<Result<_>>()?;
    let run = Run::start(Arc::clone(&workspace), store, request, options);
    let (run, results) = finish(run, settings.confirming_time()).await?;
    progress.findings.retain_mut(|finding| {
        let outcome = results.iter().find(|result| result.name == finding.offer.name).map(|result| result.outcome);
        finding.is_unconfirmed = outcome.is_none();
        outcome.is_none_or(Outcome::needs_a_look)
    });
    let offers = Offers { findings: progress.findings.iter().map(|finding| finding.offer.clone()).collect(), steady };
    offers.keep(&workspace, run)?;
    Ok(Haul { run, progress, offers })
}

/// Follows the run to its end, and stops it once `time` has passed.
async fn finish(mut run: Run, time: Option<Duration>) -> Result<(RunId, Vec<TestResult>)> {
    let control = run.control.clone();
    let _deadline = AbortOnDropHandle::new(tokio::spawn(async move {
        tokio::time::sleep(time.unwrap_or(Duration::MAX)).await;
        control.stop();
    }));
    let (mut id, mut results) = (None, Vec::new());
    while let Some(event) = run.events.recv().await {
        match event {
            Event::Planned { run, .. } => id = Some(run.id),
            Event::Finished(result) => results.push(result),
            Event::Revised { result, .. } => result.replace_in(&mut results),
            Event::Ended(end) => drop(end?),
            _ => {}
        }
    }
    Ok((id.ok_or_else(|| Problem::new("the run of the findings ended unexpectedly"))?, results))
}
