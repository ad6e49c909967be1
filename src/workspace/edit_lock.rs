//! Commands and workbenches that edit one workspace take turns. Each plans its edit while it holds the lock, so no
//! edit is planned on files that another is about to change.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::edit_journal::{Journal, Recovery, Way};
use super::{Edit, STATE_FOLDER, Workspace, make_state_folder, open_lock};
use crate::model::{Context, Problem, Result};

const LOCK_FILE: &str = "edit.lock";

/// Held while an edit is planned and made. The system releases it if the process is killed.
pub struct EditLock {
    /// It holds the count of edits.
    file: File,
    root: PathBuf,
    /// The interrupted edit that taking the lock has finished, if there was one.
    pub recovered: Option<Recovery>,
}

impl EditLock {
    /// Waits for its turn, and finishes an edit that was interrupted.
    pub fn take(workspace: &Workspace) -> Result<Self> {
        Self::recovering(workspace, Way::Finish)
    }

    /// Waits for its turn, and deals in this `way` with an edit that was interrupted.
    pub fn recovering(workspace: &Workspace, way: Way) -> Result<Self> {
        let path = lock_path(&workspace.root);
        let file = make_state_folder(&workspace.state_folder()).and_then(|()| open_lock(&path)).map_err(|trouble| {
            let hint = format!("nothing was changed; an edit must be able to write in {STATE_FOLDER}");
            Problem::new(trouble.to_string()).hint(hint)
        })?;
        file.lock().cannot("lock", &path)?;
        let mut lock = Self { file, root: workspace.root.clone(), recovered: None };
        if let Some(journal) = Journal::read(&workspace.root)? {
            lock.count_edit()?;
            lock.recovered = Some(journal.recover(workspace, way)?);
        }
        Ok(lock)
    }

    /// How many edits the workspace has had. While it is the same, no other Gristmill has changed a file.
    pub fn edit_count(&self) -> u64 {
        count_in(&self.file)
    }

    pub fn apply(&self, edit: &Edit, workspace: &Workspace) -> Result<()> {
        self.count_edit()?;
        edit.carry_out(workspace)
    }

    fn count_edit(&self) -> Result<()> {
        let count = self.edit_count().wrapping_add(1);
        self.file.write_all_at(&count.to_le_bytes(), 0).cannot("write", &lock_path(&self.root))
    }
}

fn lock_path(root: &Path) -> PathBuf {
    root.join(STATE_FOLDER).join(LOCK_FILE)
}

/// A new file holds no count yet.
fn count_in(file: &File) -> u64 {
    let mut bytes = [0; 8];
    file.read_exact_at(&mut bytes, 0).map_or(0, |()| u64::from_le_bytes(bytes))
}

impl Workspace {
    /// Takes a turn, plans an edit on the files as they are then, and makes it.
    pub fn edit(&self, plan: impl FnOnce(&Self) -> Result<Edit>) -> Result<Edit> {
        let lock = EditLock::take(self)?;
        let current = Self::load(&self.root)?;
        let edit = plan(&current)?;
        lock.apply(&edit, &current)?;
        Ok(edit)
    }

    /// What to tell the tester, if an edit was interrupted and the files are half way through it.
    pub fn interrupted_edit(&self) -> Option<Problem> {
        if !Journal::exists(&self.root) {
            return None;
        }
        // An edit that is under way has a journal too.
        let lock = open_lock(&lock_path(&self.root)).ok();
        if lock.as_ref().is_some_and(|lock| lock.try_lock_shared().is_err()) {
            return None;
        }
        let journal = match Journal::read(&self.root) {
            Ok(journal) => journal?,
            Err(trouble) => return trouble.0.into_iter().next(),
        };
        let problem = Problem::new(format!("an edit was interrupted: {}", journal.summary()));
        Some(problem.hint("`gristmill recover` finishes it, and `gristmill recover --undo` undoes it"))
    }
}
