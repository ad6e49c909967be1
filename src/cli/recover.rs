//! `gristmill recover`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::Invocation;
use crate::model::Result;
use crate::model::text::visible;
use crate::report::Status;
use crate::triage::follow_recovery;
use crate::workspace::{EditLock, Recovery, Way, Workspace};

/// Finishes an edit of several files, such as a rename, that was interrupted
///
/// The next edit finishes it too. A file that has been changed by hand since is left as it is.
#[derive(Args)]
pub(super) struct Recover {
    /// Put the files back as they were before it instead
    #[arg(long)]
    undo: bool,
}

impl Recover {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let workspace = Workspace::load_config(&invocation.root()?)?;
        let way = if self.undo { Way::Undo } else { Way::Finish };
        let lock = EditLock::recovering(&workspace, way)?;
        follow_recovery(&workspace, lock.recovered.as_ref())?;
        let recovered = lock.recovered;
        let left_alone: Vec<_> =
            recovered.iter().flat_map(|it| &it.left_alone).map(|it| it.to_string_lossy()).collect();
        invocation.print(
            || json!({"summary": recovered.as_ref().map(Recovery::summary), "left_alone": left_alone}),
            |out| match &recovered {
                Some(recovery) => writeln!(out, "{}", described(recovery)),
                None => writeln!(out, "No edit was interrupted."),
            },
        )?;
        Ok(Status::Clean)
    }
}

/// Lines of harmless text.
pub(super) fn described(recovery: &Recovery) -> String {
    let mut text = format!("{}.", visible(recovery.summary()));
    if !recovery.left_alone.is_empty() {
        text += "\nSome of its files had been changed by hand, so these were left as they are:";
    }
    for file in &recovery.left_alone {
        text += &format!("\n  {}", visible(file.as_os_str().as_encoded_bytes()));
    }
    text
}
