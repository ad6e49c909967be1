//! What `shrink` and `bisect` share: from their arguments to an engine, a pair and targets, and their progress.

use std::sync::Arc;

use clap::Args;
use indicatif::ProgressBar;

use super::context::{Invocation, tell};
use super::naming::{chosen, last_pair, versions_or};
use super::progress::spinner;
use crate::model::{Problem, Result, unlabelled};
use crate::report::Report;
use crate::run::{Engine, Options, Request};
use crate::store::{RunId, Store};
use crate::subject::Subject;
use crate::triage::{Group, Progress, Target};
use crate::workspace::Workspace;

#[derive(Args)]
pub(super) struct Search {
    /// Look for the change of this group of a stored run, in its simplest test unless one is named
    #[arg(long, short, value_name = "N", value_delimiter = ',')]
    group: Vec<usize>,
    /// The old version and the new [default: those of the group, or the last two listed]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    versions: Vec<String>,
    /// The run that the groups or the configuration are from [default: the latest]
    #[arg(long, value_name = "ID")]
    pub run: Option<RunId>,
    #[command(flatten)]
    spread: super::spread::Spread,
}

impl Search {
    pub fn options(&self) -> Options {
        self.spread.options()
    }

    pub fn prepare(
        &self,
        invocation: &Invocation,
        tests: &[String],
    ) -> Result<(Engine, [Arc<Subject>; 2], Vec<Target>)> {
        let workspace = invocation.workspace()?;
        let store = Arc::new(Store::open(&workspace.state_folder())?);
        let engine = Engine::new(Arc::clone(&workspace), Arc::clone(&store), self.options())?;
        let (targets, versions) = if self.group.is_empty() {
            let targets = tests.iter().map(|name| self.of_test(&workspace, &store, name));
            (targets.collect::<Result<_>>()?, last_pair(&workspace))
        } else {
            self.of_groups(&workspace, &Report::load(&workspace, &store, self.run)?, tests)?
        };
        let versions = versions_or(&self.versions, versions);
        let subjects = Request::of_tests(&workspace, "", Ok(Vec::new()), &versions)?.subjects;
        let not_two = |_| Problem::new("this takes two versions").hint("for example `--versions OLD,NEW`");
        Ok((engine, subjects.try_into().map_err(not_two)?, targets))
    }

    /// `name` may end in the id of one of the run's configurations, as results do.
    fn of_test(&self, workspace: &Workspace, store: &Store, name: &str) -> Result<Target> {
        let (name, id) = unlabelled(name);
        let configuration = id.map(|id| -> Result<_> {
            let run = store.run(self.run)?;
            let found = run.plan.configurations.into_iter().find(|configuration| configuration.id() == id);
            let unknown = Problem::new(format!("run {} has no configuration @{id}", run.id));
            Ok(found.ok_or(unknown.hint("`--run` names another"))?)
        });
        Ok(Target { test: workspace.test(name)?, patterns: Vec::new(), configuration: configuration.transpose()? })
    }

    fn of_groups(
        &self,
        workspace: &Workspace,
        report: &Report,
        tests: &[String],
    ) -> Result<(Vec<Target>, Vec<String>)> {
        let groups = chosen(report, &self.group, tests)?;
        if groups.iter().any(|group| group.pair != groups[0].pair) {
            return Err(Problem::new("these groups belong to different pairs").hint("take one pair at a time").into());
        }
        let target = |group: &Group| Target::of(workspace, &report.run.plan, &group.members[0], &report.results);
        let versions = report.run.plan.versions.iter().skip(groups[0].pair).take(2);
        Ok((groups.iter().map(target).collect::<Result<_>>()?, versions.map(|it| it.name.clone()).collect()))
    }
}

/// A spinner on a terminal, and a line for each build anywhere.
pub(super) struct Spinner(ProgressBar);

impl Spinner {
    pub fn new() -> Self {
        Self(spinner())
    }

    pub fn show(&self, progress: Progress) {
        if matches!(progress, Progress::Building(_)) {
            self.0.suspend(|| tell(&progress.to_string()));
        }
        self.0.set_message(progress.to_string());
    }
}

/// Says that a test has more changes than the one that was followed.
pub(super) fn mention_others(test: &str, others: &[String]) {
    if let Some(first) = others.first() {
        let more = if others.len() > 1 { format!(" and {} more", others.len() - 1) } else { String::new() };
        let test = crate::model::text::visible(test);
        tell(&format!("{test} also shows “{first}”{more}. After a run, `--group N` picks the change to follow."));
    }
}
