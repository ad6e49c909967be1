//! `gristmill run`

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::choosing::Choosing;
use super::configuring::Configuring;
use super::context::{Interrupts, Invocation, tell};
use super::follow::{follow, print};
use super::naming::versions_or;
use crate::model::{Result, Severity, Shard, text};
use crate::report::{Report, Status};
use crate::run::{self, End, Engine, Options, Request, Strategy};
use crate::store::{Plan, RunId, Store};
use crate::triage::{export, past_crash};
use crate::workspace::Workspace;

/// Runs a suite on one version, a pair, or a sequence, and compares each version with the one before
#[derive(Args)]
pub(super) struct Run {
    /// A suite, a test, a grain or a glob; `all` is every grain, alone
    #[arg(required_unless_present = "resume")]
    suite: Option<String>,
    /// Oldest first: listed versions, revisions of `build.repo`, or `.` for its working tree [default: the last two
    /// listed, or all that `paths.versions` lists, or else `HEAD,.`]
    #[arg(long, value_name = "A,B[,C…]", value_delimiter = ',')]
    versions: Vec<String>,
    /// Take nothing from the cache
    #[arg(long)]
    fresh: bool,
    /// Run every test at least N times on each version, to find faults that show only sometimes
    #[arg(long, value_name = "N", value_parser = |text: &str| run::parse_repeat(text).map_err(|problem| problem.cause))]
    repeat: Option<usize>,
    /// Build the versions again, each from a clean checkout
    #[arg(long, conflicts_with = "resume")]
    rebuild: bool,
    /// Complete a run that was stopped or killed [default: the latest]
    #[arg(long, value_name = "ID", num_args = 0..=1)]
    resume: Option<Option<RunId>>,
    /// Keep going, and rerun whatever an edit or a rebuild affects
    #[arg(long, conflicts_with_all = ["resume", "why"])]
    watch: bool,
    /// Run only the Kth of N equal shares of the tests; `import` joins the exported shards
    #[arg(long, value_name = "K/N", requires = "suite", conflicts_with = "watch")]
    shard: Option<Shard>,
    /// Also write the run to this file, as `export` does, whatever its outcome
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    export: Option<PathBuf>,
    #[command(flatten)]
    choosing: Choosing,
    #[command(flatten)]
    configuring: Configuring,
    #[command(flatten)]
    spread: super::spread::Spread,
}

impl Run {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let mut interrupts = Interrupts::new()?;
        let workspace = invocation.workspace()?;
        let verdicts = workspace.verdicts()?;
        if let Some(file) = &self.export {
            workspace.check_output(file)?;
        }
        let strategy = self.choosing.strategy(&workspace)?;
        let (mut request, store) = self.request(&workspace)?;
        let options = Options { fresh: self.fresh, repeat: self.repeat, ..self.spread.options() };
        if self.rebuild {
            request.discard_builds(&workspace)?;
        }
        // A run that selected goes on selecting when it is resumed.
        request.strategy = Strategy { select: strategy.select || request.strategy.select, ..strategy };
        if let Some(run) = request.resumes.as_ref().filter(|run| run.finished.is_some()) {
            tell(&format!("Run {} has finished, so there is nothing to resume.", run.id));
        }
        let store = Arc::new(store);
        let engine = || Engine::new(Arc::clone(&workspace), Arc::clone(&store), options.clone());
        if self.configuring.is_asked_for() && request.resumes.is_none() {
            let engine = Arc::new(engine()?);
            tokio::select! {
                configured = self.configuring.apply(&engine, request) => request = configured?,
                () = interrupts.next() => return Ok(Status::Interrupted),
            }
        }
        if let Some(shard) = self.shard.filter(|_| request.resumes.is_none()) {
            request = request.in_shard(shard, &workspace);
        }
        if self.watch {
            return super::watch::watch(invocation, &workspace, store, request, options, &mut interrupts).await;
        }
        let (report, mut end) = follow(
            run::Run::start(Arc::clone(&workspace), Arc::clone(&store), request, options.clone()),
            &mut interrupts,
        )
        .await?;
        let mut report = report.judged(verdicts);
        if end == End::Finished && report.run.plan.configurations.len() > 1 {
            let engine = engine()?;
            tokio::select! {
                () = super::blame::after_run(&engine, &mut report) => {}
                () = interrupts.next() => end = End::Stopped,
            }
        }
        if let Some(file) = &self.export {
            export(&workspace, &store, &store.run(Some(report.run.id))?, file)?;
        }
        print(invocation, &store, (&report, end), self.choosing.why)?;
        offer_rest(&report, &workspace, &store);
        Ok(if end == End::Stopped { Status::Interrupted } else { report.status() })
    }

    fn request(&self, workspace: &Workspace) -> Result<(Request, Store)> {
        let open_store = || Store::open(&workspace.state_folder());
        let Some(suite) = &self.suite else {
            let store = open_store()?;
            return Ok((Request::resume(workspace, &store, self.resume.flatten())?, store));
        };
        let versions = versions_or(&self.versions, workspace.config.default_versions());
        let (request, store) = (Request::new(workspace, suite, &versions)?, open_store()?);
        // With the suite named too, `--resume` means that run, or a new one if it was never stored.
        let is_meant = |run: &crate::store::RunRecord| {
            let is_same =
                run.plan.suite == *suite && run.plan.versions.iter().map(|version| &version.name).eq(&versions);
            let is_same = is_same && run.plan.configurations.is_empty() != self.configuring.is_asked_for();
            let is_same = is_same && self.is_shard_of(&run.plan);
            self.resume.is_some_and(|id| id.map_or(is_same, |id| id == run.id))
        };
        match store.runs()?.into_iter().find(is_meant).map(|run| run.id).or(self.resume.flatten()) {
            Some(id) => Ok((Request::resume(workspace, &store, Some(id))?, store)),
            None => Ok((request, store)),
        }
    }

    fn is_shard_of(&self, plan: &Plan) -> bool {
        match (self.shard, &plan.shards) {
            (Some(shard), Some(shards)) => shards.is_only(shard),
            (None, None) => true,
            _ => false,
        }
    }
}

/// After a crash in mid-test, so that one fault does not hide the next.
fn offer_rest(report: &Report, workspace: &Workspace, store: &Store) {
    let crashes = report.groups.iter().filter(|group| group.severity <= Severity::Hang);
    let mut crashed = crashes.flat_map(|group| &group.members).map(|member| &report.results[member.result]);
    if let Some(result) = crashed.find(|result| matches!(past_crash(workspace, store, result), Ok(Some(_)))) {
        let name = text::visible(&result.name);
        let name = shlex::try_quote(&name).unwrap_or_default();
        tell(&format!("Some grains never ran. `gristmill shrink {name} --past-crash` runs them."));
    }
}
