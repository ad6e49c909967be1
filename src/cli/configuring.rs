//! The flags of `gristmill run` that choose configurations.

use std::num::NonZeroUsize;
use std::sync::Arc;

use clap::Args;

use super::sample::warn_of_unreachable;
use crate::model::{Problem, Result};
use crate::run::{Configurable, Engine, Request};
use crate::triage::{Priority, SampleChoice, SampleKind, Weighting};

#[derive(Args)]
#[command(next_help_heading = "Configurations")]
pub(super) struct Configuring {
    /// Run in each configuration of a sample: pairwise, random, a strength from 1 to 6, or a table's file
    #[arg(long, value_name = "SAMPLE")]
    sample: Option<SampleKind>,
    /// Run only the first N configurations
    #[arg(long, value_name = "N", requires = "sample")]
    budget: Option<NonZeroUsize>,
    /// Run first the configurations whose values weigh most
    #[arg(long, value_name = "WEIGHTS", requires = "sample")]
    prioritize: Option<Weighting>,
    /// Build a new pairwise sample from the weights, instead of reordering
    #[arg(long, requires = "prioritize")]
    regenerate: bool,
    /// Another seed gives another sample
    #[arg(long, value_name = "S", default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Run in the one configuration that sets these, and leaves the other options to the subject
    #[arg(long, value_name = "OPTION=VALUE", value_delimiter = ',', conflicts_with = "sample")]
    set: Vec<String>,
}

impl Configuring {
    pub fn is_asked_for(&self) -> bool {
        self.sample.is_some() || !self.set.is_empty()
    }

    pub async fn apply(&self, engine: &Arc<Engine>, request: Request) -> Result<Request> {
        let configurable = Configurable::load(&engine.workspace)?;
        let Some(kind) = self.sample.clone() else { return self.in_one(&configurable, request) };
        warn_of_unreachable(&configurable.model);
        if self.regenerate && kind != SampleKind::Covering(2) {
            return Err(Problem::new("`--regenerate` builds a pairwise sample").hint("use `--sample pairwise`").into());
        }
        let priority = self.prioritize.map(|weighting| Priority { weighting, regenerates: self.regenerate });
        SampleChoice { kind, priority, budget: self.budget.map(usize::from), seed: self.seed }
            .apply(engine, request)
            .await
    }

    fn in_one(&self, configurable: &Configurable, request: Request) -> Result<Request> {
        let (model, mut cells) = (&configurable.model, Vec::new());
        for setting in &self.set {
            let (option, value) =
                setting.split_once('=').ok_or_else(|| Problem::new(format!("`{setting}` is not OPTION=VALUE")))?;
            let factor = model.factor(option.trim())?;
            cells.retain(|(other, _)| *other != factor);
            cells.push((factor, model.factors[factor].level(value.trim())?));
        }
        if let Some(conflict) = model.conflict(&cells) {
            return Err(Problem::new(format!(
                "the model rules out {}{}",
                model.describe(&cells),
                model.listed(&conflict)
            ))
            .into());
        }
        request.in_configurations(configurable, vec![configurable.partial(&cells)])
    }
}
