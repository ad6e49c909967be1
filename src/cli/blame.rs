//! `gristmill blame`

use clap::Args;

use super::context::{Invocation, tell};
use super::spread::{Spread, engine};
use crate::model::text::one_line;
use crate::model::{Problem, Result, Trouble};
use crate::report::{Report, Status, groups, json};
use crate::run::Engine;
use crate::store::RunId;
use crate::triage::{self, Group};

/// A run traces so many groups by itself, and `blame` the rest.
const TRACED_BY_A_RUN: usize = 5;

/// Finds the fewest option values that bring on a group, by running its simplest test in other configurations
#[derive(Args)]
pub(super) struct Blame {
    /// The groups [default: all that depend on configuration and have not been traced]
    #[arg(value_name = "GROUP")]
    numbers: Vec<usize>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
    #[command(flatten)]
    spread: Spread,
}

impl Blame {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let engine = engine(&invocation.workspace()?, self.spread.options())?;
        let mut report = Report::load(&engine.workspace, &engine.store, self.run)?;
        if report.run.plan.configurations.is_empty() {
            let problem = Problem::new(format!("run {} has no configurations", report.run.id));
            return Err(problem.hint("run again with `--sample pairwise`").into());
        }
        let named = self.numbers.iter().map(|number| report.group(*number).cloned()).collect::<Result<Vec<_>>>()?;
        let wanted = if named.is_empty() { untraced(&report).cloned().collect() } else { named };
        let traced = trace(&engine, &mut report, &wanted).await;
        let is_shown = |group: &&Group| self.numbers.is_empty() || self.numbers.contains(&group.number);
        let shown = || report.groups.iter().filter(is_shown);
        invocation.print(
            || serde_json::json!({"groups": shown().map(|group| json::group(&report, group)).collect::<Vec<_>>()}),
            |out| shown().try_for_each(|group| groups::line(out, &report, group)),
        )?;
        if let Some(trouble) = &traced {
            tell(&crate::report::render_trouble(trouble));
        }
        Ok(if traced.is_some() { Status::Trouble } else { Status::Clean })
    }
}

fn untraced(report: &Report) -> impl Iterator<Item = &Group> {
    report.groups.iter().filter(|group| {
        let is_dependent = report.dependence(group).is_some_and(|dependence| dependence.varies_for_suite());
        is_dependent && report.blame(group).is_none() && !report.example(group).is_finding()
    })
}

/// Traces the gravest of a run's dependent groups that no verdict excuses. The run stands, whatever goes wrong here.
pub(super) async fn after_run(engine: &Engine, report: &mut Report) {
    let failing = untraced(report).filter(|group| report.standing_of(group).failing() > 0);
    let wanted: Vec<_> = failing.cloned().collect();
    if let Some(trouble) = trace(engine, report, &wanted[..wanted.len().min(TRACED_BY_A_RUN)]).await {
        tell(&format!("Tracing failed: {}", one_line(&trouble.to_string())));
    }
    if wanted.len() > TRACED_BY_A_RUN {
        tell("`gristmill blame` traces the other groups that depend on configuration.");
    }
}

/// Stores each finding as it is made, and gives what went wrong with the others.
async fn trace(engine: &Engine, report: &mut Report, wanted: &[Group]) -> Option<Trouble> {
    let mut problems = Vec::new();
    for group in wanted {
        tell(&format!("tracing group {} to its options", group.number));
        let traced = triage::trace(engine, &mut report.run, &report.results, group);
        problems.extend(traced.await.err().into_iter().flat_map(|trouble| trouble.0));
    }
    problems.dedup();
    Trouble::unless_empty(problems).err()
}
