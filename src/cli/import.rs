//! `gristmill import`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::model::Result;
use crate::report::{self, Report, Status, json};
use crate::triage::import;
use crate::workspace::CONFIG_FILE;

/// Adds an exported run to the workspace, or makes a workspace for it; checks every hash, and runs nothing
#[derive(Args)]
pub(super) struct Import {
    /// What `export` wrote
    file: PathBuf,
}

impl Import {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let root = invocation.root().ok().or(invocation.folder.clone()).unwrap_or_else(|| ".".into());
        let imported = import(&root, &self.file)?;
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
            report::text::totals(out, &report)
        })?;
        Ok(Status::Clean)
    }
}
