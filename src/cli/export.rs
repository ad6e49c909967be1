//! `gristmill export`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::model::text::visible;
use crate::model::{Context, Result};
use crate::report::Status;
use crate::store::RunId;
use crate::triage::export;

/// Writes a run as one file, which `import` opens on a machine that lacks the subject
///
/// The file holds all that the sessions printed and wrote, with the rules and the verdicts. It holds no command.
#[derive(Args)]
pub(super) struct Export {
    /// [default: run-ID.gristmill]
    file: Option<PathBuf>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

impl Export {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let run = store.run(self.run)?;
        let file = self.file.unwrap_or_else(|| format!("run-{}.gristmill", run.id).into());
        export(&workspace, &store, &run, &file)?;
        let (bytes, name) = (file.metadata().cannot("read", &file)?.len(), file.to_string_lossy());
        invocation.print(
            || json!({"run": run.id.to_string(), "file": name, "bytes": bytes}),
            |out| writeln!(out, "Wrote run {} to {} ({}).", run.id, visible(&*name), indicatif::HumanBytes(bytes)),
        )?;
        Ok(Status::Clean)
    }
}
