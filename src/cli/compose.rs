//! `gristmill compose`

use std::io::Write;
use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::Invocation;
use crate::model::text::{counted, visible};
use crate::model::{Result, Trouble};
use crate::report::Status;
use crate::workspace::{Composition, Grouping, Workspace};

/// Writes a suite whose tests hold a given number of grains, using every grain once
///
/// A test with `#@ clients: together` stays whole.
#[derive(Args)]
pub(super) struct Compose {
    /// The name of the new suite, and of the folder for its tests
    name: String,
    /// How many grains a test holds; the last test takes the remainder
    #[arg(long, value_name = "N")]
    granularity: NonZeroUsize,
    /// The suite, test or glob that has the grains
    #[arg(long, value_name = "SUITE", default_value = "all")]
    from: String,
    /// The same seed gives the same suite
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Which grains go together
    #[arg(long, value_enum, default_value_t = By::Random)]
    by: By,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Random,
    Order,
    Folder,
}

impl Compose {
    fn composition(&self, workspace: &Workspace) -> Result<Composition> {
        Trouble::unless_empty(workspace.config_problems.clone())?;
        let grouping = match self.by {
            By::Random => Grouping::Random { seed: self.seed },
            By::Order => Grouping::InOrder,
            By::Folder => Grouping::ByFolder,
        };
        Composition::new(workspace, &self.name, &self.from, self.granularity, grouping)
    }

    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        // A composition that is refused leaves nothing behind, not even the lock's folder.
        let workspace = invocation.workspace()?;
        self.composition(&workspace)?.edit(&workspace)?;
        let lock = invocation.lock_for_editing()?;
        let workspace = invocation.workspace()?;
        let composition = self.composition(&workspace)?;
        lock.apply(&composition.edit(&workspace)?, &workspace)?;
        drop(lock);
        let (name, tests, grains) =
            (&composition.name, composition.tests.len(), composition.tests.iter().flatten().count());
        invocation.print(
            || json!({"suite": name, "tests": tests, "grains": grains, "granularity": self.granularity}),
            |out| {
                writeln!(
                    out,
                    "Wrote the suite {}: {} in {}.",
                    visible(name),
                    counted(grains, "grain"),
                    counted(tests, "test")
                )
            },
        )?;
        Ok(Status::Clean)
    }
}
