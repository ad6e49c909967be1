//! `gristmill generate`

use std::io::{self, Write};

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use super::updating::{tally, with_update, write_kept};
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result};
use crate::report::Status;
use crate::spec::generate::{GENERATED, Generation};

/// Turns the frames of the workspace's specs into grains, tests and suites; keeps any that were edited
#[derive(Args)]
pub(super) struct Generate {
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Generate {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let lock = if self.dry_run { None } else { Some(invocation.lock_for_editing()?) };
        let workspace = invocation.workspace()?;
        let plan = Generation::plan(&workspace)?;
        if plan.specs.is_empty() && plan.update.edit.is_empty() {
            let cause = format!("no spec in {} has a command", workspace.config.paths.specs.display());
            let hint = "a spec is a *.tsl file with a line such as `#@ command: buy {good} {amount}`";
            return Err(Problem::new(cause).hint(hint).into());
        }
        if let Some(lock) = lock {
            lock.apply(&plan.update.edit, &workspace)?;
        }
        let tests: usize = plan.specs.iter().map(|(_, tests)| tests).sum();
        let document = || {
            let specs: Vec<_> = plan.specs.iter().map(|(name, tests)| json!({"name": name, "tests": tests})).collect();
            with_update(json!({"suite": GENERATED, "tests": tests, "specs": specs}), &plan.update)
        };
        invocation.print(document, |out| self.describe(out, &plan, tests))?;
        Ok(Status::Clean)
    }

    fn describe(&self, out: &mut impl Write, plan: &Generation, tests: usize) -> io::Result<()> {
        for (name, tests) in &plan.specs {
            writeln!(out, "{tests:>6}  {}", visible(name))?;
        }
        write_kept(out, &plan.update)?;
        let tests = counted(tests, "test");
        writeln!(out, "{} The suite `{GENERATED}` holds {tests}.", tally(&plan.update, self.dry_run))
    }
}
