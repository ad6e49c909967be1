//! The flags of `gristmill run` that select and order tests.

use clap::Args;

use crate::coverage::{Level, Order, Ordering};
use crate::model::Result;
use crate::run::Strategy;
use crate::study;
use crate::workspace::Workspace;

#[derive(Args)]
pub(super) struct Choosing {
    /// Skip the tests that the change cannot reach, by the files and the functions that they use on the old version
    #[arg(long)]
    select: bool,
    /// List every test with the reason why it was run or skipped
    #[arg(long, requires = "select")]
    pub why: bool,
    /// Which tests start first
    #[arg(long, value_enum, default_value_t)]
    order: Order,
    /// In ordering, divide what a test gains by the time that it takes
    #[arg(long)]
    by_cost: bool,
    /// What `total` and `additional` count
    #[arg(long, value_enum, default_value_t)]
    level: Level,
    /// The seed of `--order random`
    #[arg(long, value_name = "S", default_value_t = 0)]
    order_seed: u64,
    /// The study whose fault matrix `--order exposing` uses
    #[arg(long, value_name = "STUDY", required_if_eq("order", "exposing"))]
    faults: Option<String>,
}

impl Choosing {
    pub fn strategy(&self, workspace: &Workspace) -> Result<Strategy> {
        let matrix = self.faults.as_ref().map(|study| study::Results::saved(workspace, study)).transpose()?;
        Ok(Strategy {
            select: self.select,
            ordering: Ordering { order: self.order, by_cost: self.by_cost, level: self.level, seed: self.order_seed },
            faults: matrix.map(|results| results.exposed_by_test()).unwrap_or_default(),
        })
    }
}
