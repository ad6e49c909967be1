//! `gristmill hunt`

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::context::{Interrupts, Invocation, tell};
use super::naming::{last_pair, versions_or};
use super::progress::spinner;
use crate::hunt::{self, Finding, Haul, Offers, Progress, Settings};
use crate::model::Result;
use crate::model::text::{counted, shortened, visible};
use crate::report::{self, Report, Status};
use crate::store::RunId;

/// Generates tests that tell two versions apart, or that crash or hang one
#[derive(Args)]
pub(super) struct Hunt {
    /// The old and the new, or just one [default: the last two listed]
    #[arg(long, value_name = "A[,B]", value_delimiter = ',')]
    versions: Vec<String>,
    /// How long to search, once the versions are built; confirming gets as long again, or 10 if that is more [default: 30, unless there is a count]
    #[arg(long, value_name = "S", value_parser = seconds)]
    seconds: Option<Duration>,
    /// How many sequences to try; with the same seed they are the same ones
    #[arg(long, value_name = "N")]
    count: Option<NonZeroUsize>,
    /// Where the random choices start
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Stop once this many tests are found
    #[arg(long, value_name = "N")]
    findings: Option<NonZeroUsize>,
    /// Keep out the grains with these tags, as well as those tagged `no-hunt`
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    without: Vec<String>,
    /// Save the tests that are found, in the suite `hunted`
    #[arg(long)]
    save: bool,
    /// Save the steady sequences that added coverage or, without any, reached something new, in the suite `steady`
    #[arg(long)]
    save_steady: bool,
    /// Do not hunt, but save the tests that were found, or with --save-steady the steady sequences, of this earlier hunt
    #[arg(long, value_name = "ID", conflicts_with_all = ["versions", "seconds", "count"])]
    run: Option<RunId>,
    /// Try plain random sequences of the grains, with no feedback and no varied arguments
    #[arg(long)]
    blind: bool,
    /// Do not use the old version's instrumented build
    #[arg(long)]
    no_coverage: bool,
    /// Do not confine the subject with bubblewrap
    #[arg(long)]
    unconfined: bool,
    #[command(flatten)]
    spread: super::spread::Spread,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or_else(|| "expected a number above 0".to_owned())
}

impl Hunt {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        if let Some(run) = self.run {
            let saved =
                save(invocation, &Offers::of_run(&workspace, run)?, self.save || !self.save_steady, self.save_steady)?;
            invocation.print(|| json!({"run": run.to_string(), "saved": saved}), |out| writeln!(out, "{saved}."))?;
            return Ok(Status::Clean);
        }
        workspace.verdicts()?;
        let versions = versions_or(&self.versions, last_pair(&workspace));
        let (settings, stop) = (self.settings(versions), CancellationToken::new());
        let Some(haul) = follow(&workspace.root, &settings, &stop).await? else { return Ok(Status::Interrupted) };
        let report = Report::load(&workspace, &store, Some(haul.run))?;
        let document = || {
            let mut document = report::json::run(&report, |result| Some(report::json::result(result)));
            document["hunt"] = describe(&settings, &haul);
            document
        };
        let mut status = report.status();
        invocation.print(document, |out| {
            list(out, &settings, &haul.progress)?;
            let is_worth_telling = status != Status::Clean || !haul.progress.findings.is_empty();
            if is_worth_telling { report::text::summary(out, &report) } else { Ok(()) }
        })?;
        if let Some(time) = settings.confirming_time().filter(|_| report.run.finished.is_none()) {
            let seconds = time.as_secs_f64();
            tell(&format!(
                "Confirming was stopped after {seconds} s. To give a test all its time, save it and run it."
            ));
        }
        if self.save || self.save_steady {
            // Passing the trouble on would print a second JSON document.
            match save(invocation, &haul.offers, self.save, self.save_steady) {
                Ok(saved) => tell(&format!("{saved}.")),
                Err(trouble) => {
                    tell(&report::render_trouble(&trouble));
                    status = Status::Trouble;
                }
            }
        } else if !haul.progress.findings.is_empty() {
            let run = haul.run;
            tell(&format!("`gristmill diff` shows what was found, and `gristmill hunt --run {run}` saves the tests."));
        }
        Ok(if stop.is_cancelled() { Status::Interrupted } else { status })
    }

    fn settings(&self, versions: Vec<String>) -> Settings {
        Settings {
            versions,
            seed: self.seed,
            time: self.seconds.or(self.count.is_none().then_some(hunt::DEFAULT_TIME)),
            sequences: self.count.map(usize::from),
            findings: self.findings.map(usize::from),
            without: self.without.clone(),
            is_blind: self.blind,
            ignores_coverage: self.no_coverage,
            is_unconfined: self.unconfined,
            jobs: self.spread.jobs,
            nats: self.spread.nats.clone(),
        }
    }
}

fn save(invocation: &Invocation, offers: &Offers, with_findings: bool, with_steady: bool) -> Result<String> {
    let lock = invocation.lock_for_editing()?;
    let workspace = invocation.workspace()?;
    let edit = offers.edit(&workspace, with_findings, with_steady)?;
    lock.apply(&edit, &workspace).map(|()| edit.summary)
}

/// Shows the hunt's progress. One interrupt ends the search and keeps its findings, and a second ends everything.
async fn follow(root: &std::path::Path, settings: &Settings, stop: &CancellationToken) -> Result<Option<Haul>> {
    let (mut interrupts, bar) = (Interrupts::new()?, spinner());
    if !settings.is_unconfined && crate::session::bubblewrap().is_none() {
        let warning = "bubblewrap is not installed, so nothing confines what the generated commands write or reach.";
        bar.suspend(|| tell(warning));
    }
    let show = |progress: &Progress| {
        let (seconds, found) = (progress.elapsed.as_secs(), progress.findings.len());
        bar.set_message(format!("{seconds} s, {found} found, {}: {}", progress.phase.name(), progress.counts()));
    };
    let mut hunting = Box::pin(hunt::hunt(root, settings, stop, &show));
    loop {
        tokio::select! {
            haul = &mut hunting => return haul.map(Some),
            () = interrupts.next() => {
                if stop.is_cancelled() {
                    return Ok(None);
                }
                stop.cancel();
                bar.suspend(|| tell("Stopping, and storing what was found. Interrupt again to drop it."));
            }
        }
    }
}

/// It speaks of tests that were found: in the run's summary below, a finding is about the banner or the start state.
fn list(out: &mut impl Write, settings: &Settings, progress: &Progress) -> io::Result<()> {
    let (unconfirmed, confirmed): (Vec<_>, Vec<_>) = progress.findings.iter().partition(|it| it.is_unconfirmed);
    let (existence, behaviour): (Vec<&Finding>, Vec<_>) = confirmed.iter().partition(|it| it.kind.is_about_existence());
    for (heading, findings) in [
        ("Behaviour", behaviour),
        ("Commands that only one version has", existence),
        ("Not confirmed in time", unconfirmed),
    ] {
        if !findings.is_empty() {
            writeln!(out, "{heading}")?;
        }
        for Finding { kind, title, commands, offer, is_in_universe, is_shrunk, .. } in findings {
            let origin = if *is_in_universe { "  (the universe shows it too)" } else { "" };
            let size = if *is_shrunk { "" } else { "  (the search ended before it was shrunk)" };
            writeln!(
                out,
                "  {:<8} {}{origin}{size}\n           {}",
                kind.name(),
                visible(&offer.name),
                shortened(title, 100)
            )?;
            commands.iter().try_for_each(|command| writeln!(out, "           > {}", shortened(command, 100)))?;
        }
    }
    let (tests, seconds) = (counted(confirmed.len(), "test"), progress.elapsed.as_secs_f64());
    let guide = if progress.has_coverage { " and coverage" } else { "" };
    writeln!(out, "Found {tests} in {seconds:.1} s of search with seed {}{guide}: {}", settings.seed, progress.counts())
}

fn describe(settings: &Settings, Haul { progress, offers, .. }: &Haul) -> Value {
    let finding = |it: &Finding| {
        json!({
            "kind": it.kind.name(), "test": it.offer.name, "title": it.title, "commands": it.commands,
            "sources": it.sources, "in_universe": it.is_in_universe, "seconds": it.elapsed.as_secs_f64(),
            "sessions": it.effort.sessions, "shrunk": it.is_shrunk,
        })
    };
    let (unconfirmed, confirmed): (Vec<_>, Vec<_>) = progress.findings.iter().partition(|it| it.is_unconfirmed);
    json!({
        "seed": settings.seed, "seconds": progress.elapsed.as_secs_f64(), "sequences": progress.sequences,
        "sessions": progress.effort.sessions, "steps": progress.effort.steps, "timeouts": progress.effort.timeouts,
        "behaviours": progress.behaviours, "unsteady": progress.unsteady,
        "confined": progress.is_confined, "coverage": progress.has_coverage,
        "findings": confirmed.into_iter().map(finding).collect::<Value>(),
        "unconfirmed": unconfirmed.into_iter().map(finding).collect::<Value>(),
        "steady": offers.steady.iter().map(|offer| &offer.name).collect::<Vec<_>>(),
    })
}
