//! `gristmill runs`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::model::Result;
use crate::report::{self, Report, Status};

/// Lists the stored runs, the latest first
#[derive(Args)]
pub(super) struct Runs {}

impl Runs {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let verdicts = workspace.verdicts()?;
        let (mut documents, mut lines) = (Vec::new(), Vec::new());
        // One run at a time, since each may have a great many results.
        for run in store.runs()? {
            let results = store.results(run.id, &workspace.config.rules)?;
            let report = Report::new(run, results).judged(verdicts.clone());
            documents.push(report::json::listed_run(&report));
            report::text::run_line(&mut lines, &report).expect("writing to memory does not fail");
        }
        let text = if lines.is_empty() { b"There is no run yet.\n".to_vec() } else { lines };
        invocation.print(|| json!({"runs": documents}), |out| out.write_all(&text))?;
        Ok(Status::Clean)
    }
}
