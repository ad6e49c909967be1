//! `gristmill gc`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::hunt::Offers;
use crate::model::Result;
use crate::model::text::counted;
use crate::report::Status;
use crate::store::Store;
use crate::subject::free_builds;

/// Frees old runs, and the observations and builds that no kept run needs
#[derive(Args)]
pub(super) struct Gc {
    /// How many of the latest runs to keep
    #[arg(long, value_name = "N", default_value_t = 10)]
    keep: usize,
}

impl Gc {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let workspace = invocation.configured()?;
        let freed = Store::collect_garbage(&workspace.state_folder(), self.keep, |kept| {
            Offers::free(&workspace, kept)?;
            free_builds(&workspace, kept)
        })?;
        let (runs, builds, bytes) =
            (counted(freed.runs, "run"), counted(freed.builds, "build"), indicatif::HumanBytes(freed.bytes));
        invocation.print(|| json!({"freed": freed}), |out| writeln!(out, "Freed {runs} and {builds}: {bytes}."))?;
        Ok(Status::Clean)
    }
}
