//! `gristmill generate`

use std::io::{self, Write};

use clap::Args;
use serde_json::json;

use super::context::Invocation;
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
        if plan.specs.is_empty() && plan.edit.is_empty() {
            let cause = format!("no spec in {} has a command", workspace.config.paths.specs.display());
            let hint = "a spec is a *.tsl file with a line such as `#@ command: buy {good} {amount}`";
            return Err(Problem::new(cause).hint(hint).into());
        }
        if let Some(lock) = lock {
            lock.apply(&plan.edit, &workspace)?;
        }
        let tests: usize = plan.specs.iter().map(|(_, tests)| tests).sum();
        let document = || {
            let specs: Vec<_> = plan.specs.iter().map(|(name, tests)| json!({"name": name, "tests": tests})).collect();
            let [edited, in_use] = [&plan.edited, &plan.in_use]
                .map(|files| files.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>());
            json!({"suite": GENERATED, "tests": tests, "specs": specs, "written": plan.written,
                "removed": plan.removed, "edited": edited, "in_use": in_use})
        };
        invocation.print(document, |out| self.describe(out, &plan, tests))?;
        Ok(Status::Clean)
    }

    fn describe(&self, out: &mut impl Write, plan: &Generation, tests: usize) -> io::Result<()> {
        for (name, tests) in &plan.specs {
            writeln!(out, "{tests:>6}  {}", visible(name))?;
        }
        for (files, reason) in [(&plan.edited, "was edited by hand"), (&plan.in_use, "is stale but still in use")] {
            for file in files {
                writeln!(out, "Kept {}, which {reason}.", visible(file.as_os_str().as_encoded_bytes()))?;
            }
        }
        let (wrote, removed) = if self.dry_run { ("Would write", "remove") } else { ("Wrote", "removed") };
        let (files, tests) = (counted(plan.written, "file"), counted(tests, "test"));
        writeln!(out, "{wrote} {files} and {removed} {}. The suite `{GENERATED}` holds {tests}.", plan.removed)
    }
}
