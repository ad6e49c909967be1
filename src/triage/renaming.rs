//! Stored runs follow a rename. Verdicts name tests, so a run that kept the old names would have lost its verdicts.

use crate::model::{Context, Result};
use crate::store::Store;
use crate::workspace::{Edit, Recovery, Way, Workspace};

/// To be called when `edit` has been made, while its lock is still held.
pub fn follow_renames(workspace: &Workspace, edit: &Edit) -> Result<()> {
    let folder = workspace.state_folder();
    if edit.new_names.is_empty() || !Store::exists(&folder) {
        return Ok(());
    }
    let renamed = Store::open(&folder).and_then(|store| store.rename_tests(&edit.new_names));
    renamed.context("the files were renamed, but stored runs keep the old names, and so lack their verdicts")
}

/// As [`follow_renames`], for an edit that was interrupted before it got so far.
pub fn follow_recovery(workspace: &Workspace, recovery: Option<&Recovery>) -> Result<()> {
    match recovery {
        Some(Recovery { way: Way::Finish, edit, .. }) => follow_renames(workspace, edit),
        _ => Ok(()),
    }
}
