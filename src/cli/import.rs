//! `gristmill import`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde_json::json;

use super::context::Invocation;
use crate::model::Result;
use crate::report::{self, Report, Status, json};
use crate::triage::import;
use crate::workspace::CONFIG_FILE;

/// Adds an exported run to the workspace, or makes a workspace for it; checks every hash, and runs nothing
#[derive(Args)]
pub(super) struct Import {
    /// What `export` wrote: one run, or the shards of one, which are joined
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Import {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let root = invocation.root().ok().or(invocation.folder.clone()).unwrap_or_else(|| ".".into());
        let imported = import(&root, &self.files)?;
        let (workspace, store) = invocation.stored()?;
        let report = Report::load(&workspace, &store, Some(imported.run))?;
        let document = || {
            let mut document = json::listed_run(&report);
            document["new_workspace"] = json!(imported.is_new_workspace);
            document["other_rules"] = json!(imported.has_other_rules);
            document
        };
        invocation.print(document, |out| {
            if imported.is_new_workspace {
                writeln!(
                    out,
                    "Made a {CONFIG_FILE} with the run's rules. `gristmill` opens the run in the workbench."
                )?;
            }
            if imported.has_other_rules {
                writeln!(out, "The run was judged by other rules. These apply here; in an empty folder its own do.")?;
            }
            if let Some(shards) = &report.run.plan.shards {
                let missing = shards.missing().iter().join(", ");
                writeln!(out, "Of {} shards, these are missing: {missing}. So the run cannot pass.", shards.count)?;
            }
            report::text::totals(out, &report)
        })?;
        Ok(Status::Clean)
    }
}
