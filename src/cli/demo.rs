//! `gristmill demo`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use super::interrupts::exiting_if_hung_up;
use crate::model::text::visible;
use crate::model::{Problem, Result};
use crate::report::Status;
use crate::subject::demo;

/// Unpacks the built-in demo, a small game with planted faults, and opens it
#[derive(Args)]
pub(super) struct Demo {
    /// Where to unpack it. If the demo is there already, it is opened as it is [default: gristmill-demo]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Do not open the workbench
    #[arg(long)]
    no_open: bool,
}

impl Demo {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let folder = self.folder.unwrap_or_else(|| demo::DEFAULT_FOLDER.into());
        let root = demo::unpack(&invocation.folder.clone().unwrap_or_default().join(folder))?;
        if !self.no_open && has_terminal() {
            return exiting_if_hung_up(crate::tui::open_demo(root)).await;
        }
        let path = visible(root.as_os_str().as_encoded_bytes());
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        invocation.print(
            || json!({"workspace": root.to_string_lossy()}),
            |out| writeln!(out, "The demo is in {path}. Try:\n  gristmill -C {quoted} run all --versions v1,v2\n  gristmill -C {quoted}"),
        )?;
        Ok(Status::Clean)
    }
}

pub(super) fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub(super) async fn open_workbench(root: PathBuf) -> Result<Status> {
    if !has_terminal() {
        return Err(Problem::new("the workbench needs a terminal")
            .hint("`gristmill --help` lists the commands")
            .into());
    }
    exiting_if_hung_up(crate::tui::open(root)).await
}
