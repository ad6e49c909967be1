//! Choosing the configurations of a run: a sample, the order to run it in, and how much of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use super::groups;
use crate::model::{Configuration, Context, Problem, Result, limits};
use crate::run::{Configurable, Engine, Request};
use crate::spec::covering::{self, Sampling, Weights};
use crate::spec::model::{Cell, Model, Row};
use crate::store::{Plan, TestResult};
use crate::workspace::read_leniently;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SampleKind {
    /// A covering array of this strength.
    Covering(usize),
    /// As many random rows as a pairwise array has.
    Random,
    /// The rows of a table, such as `gristmill sample` prints.
    Table(PathBuf),
}

impl FromStr for SampleKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.parse()) {
            ("pairwise", _) => Ok(Self::Covering(2)),
            ("random", _) => Ok(Self::Random),
            (_, Ok(strength @ 1..=limits::STRENGTH)) => Ok(Self::Covering(strength)),
            _ if Path::new(text).exists() => Ok(Self::Table(text.into())),
            _ => Err(format!("expected pairwise, random, a strength from 1 to {}, or a file", limits::STRENGTH)),
        }
    }
}

/// Where the weights of values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Weighting {
    /// The blocks that each configuration covers on the old version
    Coverage,
    /// The groups that each configuration found in the latest run that tested the old version
    Faults,
    /// The weights in the model
    Spec,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Priority {
    pub weighting: Weighting,
    /// Build a new pairwise sample from the weights, instead of reordering the one there is.
    pub regenerates: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleChoice {
    pub kind: SampleKind,
    pub priority: Option<Priority>,
    /// Only the first so many are run.
    pub budget: Option<usize>,
    pub seed: u64,
}

impl SampleKind {
    pub fn rows(&self, model: &Model, seed: u64) -> Result<Vec<Row>> {
        let cover = |strength| covering::cover(model, &Sampling::repeatable(model, strength, seed)?).map(|it| it.rows);
        match self {
            Self::Covering(strength) => cover(*strength),
            Self::Random => Ok(covering::random(model, cover(2)?.len(), seed)),
            Self::Table(file) => {
                let rows = model.read_rows(file, &read_leniently(Path::new("."), file)?)?;
                if rows.is_empty() || rows.iter().any(|cells| cells.len() < model.factors.len()) {
                    return Err(Problem::new(format!("{} must have rows, each with every option", file.display()))
                        .hint("`gristmill sample MODEL --require FILE` completes partial rows")
                        .into());
                }
                Ok(rows
                    .into_iter()
                    .map(|cells| BTreeSet::from_iter(cells).iter().map(|cell| cell.1).collect())
                    .collect())
            }
        }
    }
}

impl Priority {
    pub fn apply(&self, model: &Model, rows: Vec<Row>, weights: &Weights, seed: u64) -> Result<Vec<Row>> {
        if self.regenerates {
            covering::regenerate(model, weights, seed)
        } else {
            Ok(covering::reorder(rows, weights, seed))
        }
    }
}

impl SampleChoice {
    /// `request` in the chosen configurations. Weights from coverage take sessions, the first time.
    pub async fn apply(&self, engine: &Arc<Engine>, request: Request) -> Result<Request> {
        let configurable = Configurable::load(&engine.workspace)?;
        let (model, kind, seed) = (configurable.model.clone(), self.kind.clone(), self.seed);
        let mut rows = sample_apart(move || kind.rows(&model, seed)).await?;
        if let Some(priority) = &self.priority {
            let weights = match priority.weighting {
                Weighting::Spec => Weights::of_spec(&configurable.model),
                Weighting::Faults => {
                    Weights::of_findings(&configurable.model, &earlier_faults(engine, &configurable, &request)?)
                }
                Weighting::Coverage => {
                    let mut findings = Vec::new();
                    for configuration in configurable.configurations(&rows) {
                        let old = (&request.subjects[0], &configuration);
                        let (blocks, _) = engine.blocks_in(&configurable, old, &request.tests).await?;
                        findings.push((configurable.cells(&configuration), blocks));
                    }
                    Weights::of_findings(&configurable.model, &findings)
                }
            };
            let priority = priority.clone();
            let model = configurable.model.clone();
            rows = sample_apart(move || priority.apply(&model, rows, &weights, seed)).await?;
        }
        rows.truncate(self.budget.unwrap_or(usize::MAX));
        request.in_configurations(&configurable, configurable.configurations(&rows))
    }
}

/// Samples on a thread that nothing waits for at exit, so that an interrupt ends the command at once.
pub async fn sample_apart<T: Send + 'static>(sample: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || drop(sender.send(sample())));
    receiver.await.context("sampling failed")?
}

/// What each configuration found in the latest run in which the request's old version was the new one.
fn earlier_faults(
    engine: &Engine,
    configurable: &Configurable,
    request: &Request,
) -> Result<Vec<(Vec<Cell>, BTreeSet<usize>)>> {
    let old = request.subjects[0].name();
    let pair_of = |plan: &Plan| plan.pairs().position(|(_, new)| new == old).filter(|_| plan.configurations.len() > 1);
    let found = engine.store.runs()?.into_iter().find_map(|run| Some((pair_of(&run.plan)?, run)));
    let (pair, run) = found.ok_or_else(|| {
        Problem::new(format!("no stored run has tested `{old}` in several configurations"))
            .hint(format!("first run `--versions EARLIER,{old} --sample pairwise`, or prioritize by coverage or spec"))
    })?;
    let mut results = engine.store.results(run.id, &engine.workspace.config.rules)?;
    results.retain(|result: &TestResult| result.pair == pair);
    let groups = groups(&results);
    let finding = |configuration: &Configuration| {
        let id = configuration.id();
        let shown =
            groups.iter().filter(|it| it.members.iter().any(|it| results[it.result].configuration_id() == Some(&id)));
        (configurable.cells(configuration), shown.map(|group| group.number).collect())
    };
    Ok(run.plan.configurations.iter().map(finding).collect())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_runtime_ends_while_sampling_goes_on() {
        let (runtime, barrier) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(std::sync::Barrier::new(2)));
        let shared = Arc::clone(&barrier);
        let sampling = sample_apart(move || Ok([shared.wait(), shared.wait()]));
        assert!(runtime.block_on(async { sampling.now_or_never() }).is_none());
        barrier.wait();
        drop(runtime);
        barrier.wait();
    }
}
