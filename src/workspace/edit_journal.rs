//! An edit of several files is written down before the first of them changes, and struck out after the last. One that
//! was interrupted can so be finished or undone.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::files::inside;
use super::{Edit, STATE_FOLDER, Workspace, save};
use crate::model::{Context, Problem, Result, Trouble};

const JOURNAL_FILE: &str = "edit.journal";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Finish,
    Undo,
}

/// What became of an edit that was interrupted.
#[derive(Clone, Debug)]
pub struct Recovery {
    pub way: Way,
    /// The edit, as it was planned.
    pub edit: Edit,
    /// The files that were left as they are, because they or others had been changed by hand since.
    pub left_alone: Vec<PathBuf>,
}

impl Recovery {
    /// As a sentence without its full stop.
    pub fn summary(&self) -> String {
        let verb = if self.way == Way::Finish { "Finished" } else { "Undid" };
        format!("{verb} an interrupted edit: {}", self.edit.summary)
    }
}

pub(super) struct Journal(Edit);

impl Journal {
    pub fn write(root: &Path, edit: &Edit) -> Result<()> {
        save(root, &relative(), postcard::to_stdvec(edit).context("cannot write down the edit")?)?;
        File::open(root.join(relative())).and_then(|file| file.sync_all()).cannot("save", &relative())
    }

    pub fn remove(root: &Path) -> Result<()> {
        fs::remove_file(root.join(relative())).cannot("remove", &relative())
    }

    pub fn exists(root: &Path) -> bool {
        root.join(relative()).exists()
    }

    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = inside(root, &relative())?;
        let damaged = || -> Trouble {
            let problem = Problem::new(format!("an edit was interrupted, and {} is damaged", relative().display()));
            problem.hint("remove that file, and see what `gristmill check` finds").into()
        };
        match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(metadata) if !metadata.is_file() => Err(damaged()),
            _ => {
                let bytes = fs::read(&path).cannot("read", &relative())?;
                let edit: Edit = postcard::from_bytes(&bytes).map_err(|_| damaged())?;
                // A workspace may come from anyone, and what is written into a repository's own folder may be run.
                for file in edit.files() {
                    if inside(root, file)?.strip_prefix(root).is_ok_and(|real| real.iter().any(|name| name == ".git")) {
                        return Err(damaged());
                    }
                }
                Ok(Some(Self(edit)))
            }
        }
    }

    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    /// The journal stays until the end, so this can be interrupted too.
    pub fn recover(self, workspace: &Workspace, way: Way) -> Result<Recovery> {
        let left_alone = match way {
            Way::Finish => self.0.complete(workspace)?,
            Way::Undo => self.0.reversed().complete(workspace)?,
        };
        Self::remove(&workspace.root)?;
        Ok(Recovery { way, edit: self.0, left_alone })
    }
}

fn relative() -> PathBuf {
    Path::new(STATE_FOLDER).join(JOURNAL_FILE)
}
