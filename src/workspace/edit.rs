//! A change to a workspace's files that is made whole or not at all, overwrites nothing unseen, and can be undone.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::edit_journal::Journal;
use super::files::inside;
use super::{EditLock, FileCopy, Workspace, check_size, save};
use crate::model::{Context, Problem, Result, Trouble, limits};

const BOM: &str = "\u{feff}";

/// A file's bytes, and the permissions to give it if it has to be made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Content {
    bytes: Vec<u8>,
    mode: Option<u32>,
}

impl Content {
    fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }
}

/// What a file holds before and after, where `None` is no file.
type Change = [Option<Content>; 2];

/// Planning an edit reads files and writes none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// What it does, as a sentence in the past tense.
    pub summary: String,
    /// The command that asked for it, so that giving that command again after an interruption only finishes it.
    pub command: Option<String>,
    /// Those of the grains and tests that it renames, by their old names. Stored runs are to follow.
    #[serde(default)]
    pub new_names: BTreeMap<String, String>,
    changes: BTreeMap<PathBuf, Change>,
}

impl Edit {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), command: None, new_names: BTreeMap::new(), changes: BTreeMap::new() }
    }

    /// Those that it makes, changes or removes.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let changed = self.changes.iter().filter(|(_, [before, after])| is_change(before, after));
        changed.map(|(file, _)| file.as_path())
    }

    pub fn is_empty(&self) -> bool {
        self.files().next().is_none()
    }

    /// Plans to put `text` in `file`, which held `seen` when it was read, or did not exist. A byte-order mark stays.
    pub fn write(&mut self, workspace: &Workspace, file: &Path, seen: Option<&str>, text: &str) -> Result<()> {
        let before = read(&workspace.root, file)?;
        let found = bytes_of(&before);
        if found.is_some_and(|bytes| str::from_utf8(bytes).is_err()) {
            return Err(Problem::new(format!("{} is not UTF-8", file.display()))
                .hint("nothing was overwritten")
                .into());
        }
        let mark = if found.is_some_and(|bytes| bytes.starts_with(BOM.as_bytes())) { BOM } else { "" };
        if found.map(|bytes| &bytes[mark.len()..]) != seen.map(str::as_bytes) {
            return Err(conflict(file, seen.is_some(), found.is_some()).into());
        }
        check_size(file, mark.len() + text.len())?;
        let mode = before.as_ref().and_then(|content| content.mode);
        let after = Content { bytes: [mark, text].concat().into_bytes(), mode };
        self.changes.insert(file.to_owned(), [before, Some(after)]);
        Ok(())
    }

    /// Plans to put `copy` in `file`, whatever that holds now.
    pub(super) fn write_copy(&mut self, workspace: &Workspace, file: &Path, copy: &FileCopy) -> Result<()> {
        let before = read(&workspace.root, file)?;
        let mode = if copy.is_executable { 0o755 } else { 0o644 };
        let after = Content { bytes: copy.bytes.clone(), mode: Some(mode) };
        self.changes.insert(file.to_owned(), [before, Some(after)]);
        Ok(())
    }

    pub fn discard(&mut self, workspace: &Workspace, file: &Path) -> Result<()> {
        self.remove(workspace, file).map(drop)
    }

    /// Plans to remove `file`, and gives what it would otherwise hold after this edit.
    pub(super) fn remove(&mut self, workspace: &Workspace, file: &Path) -> Result<Content> {
        if workspace.root.join(file).is_symlink() {
            let hint = "move or delete it in a shell";
            return Err(Problem::new(format!("{} is a link", file.display())).hint(hint).into());
        }
        let content = self.content(workspace, file)?;
        self.changes.entry(file.to_owned()).or_insert_with(|| [Some(content.clone()), None])[1] = None;
        Ok(content)
    }

    /// What `file` will hold after this edit, as far as it is planned.
    pub(super) fn content(&self, workspace: &Workspace, file: &Path) -> Result<Content> {
        let content = match self.changes.get(file) {
            Some([_, after]) => after.clone(),
            None => read(&workspace.root, file)?,
        };
        content.ok_or_else(|| conflict(file, true, false).into())
    }

    /// Plans to make `file`, which must not exist.
    pub(super) fn make(&mut self, workspace: &Workspace, file: &Path, content: Content) -> Result<()> {
        if self.changes.contains_key(file) || read(&workspace.root, file)?.is_some() {
            return Err(conflict(file, false, true).into());
        }
        self.changes.insert(file.to_owned(), [None, Some(content)]);
        Ok(())
    }

    /// Makes an edit that was planned without the lock. It fails if a file has changed since, so wherever the edit can
    /// be planned again, [`Workspace::edit`] is better.
    pub fn apply(&self, workspace: &Workspace) -> Result<()> {
        EditLock::take(workspace)?.apply(self, workspace)
    }

    /// The edit that undoes this one.
    pub fn reversed(&self) -> Self {
        let swapped = |(file, [before, after]): (&PathBuf, &Change)| (file.clone(), [after.clone(), before.clone()]);
        let changes = self.changes.iter().map(swapped).collect();
        let new_names = self.new_names.iter().map(|(old, new)| (new.clone(), old.clone())).collect();
        Self { summary: format!("Undone: {}", self.summary), command: None, new_names, changes }
    }

    /// Only the holder of the lock may call it.
    pub(super) fn carry_out(&self, workspace: &Workspace) -> Result<()> {
        let steps = self.steps();
        let mut conflicts = Vec::new();
        for step in &steps {
            let found = read(&workspace.root, step.file)?;
            if bytes_of(&found) != bytes_of(step.from) {
                conflicts.push(conflict(step.file, step.from.is_some(), found.is_some()));
            }
        }
        Trouble::unless_empty(conflicts)?;
        // One file is replaced whole or not at all.
        if steps.len() <= 1 {
            return steps.iter().try_for_each(|step| step.take(workspace));
        }
        Journal::write(&workspace.root, self)?;
        for (done, step) in steps.iter().enumerate() {
            let Err(mut trouble) = step.take(workspace) else { continue };
            let taken_back = steps[..done].iter().rev().try_for_each(|step| step.reversed().take(workspace));
            // Otherwise the journal stays, and the edit counts as interrupted.
            if let Err(more) = taken_back.and_then(|()| Journal::remove(&workspace.root)) {
                trouble.0.extend(more.0);
            }
            return Err(trouble);
        }
        Journal::remove(&workspace.root)
    }

    /// Takes the steps that an interruption has left, and gives the files that it left alone.
    pub(super) fn complete(&self, workspace: &Workspace) -> Result<Vec<PathBuf>> {
        let mut left_alone = Vec::new();
        let mut is_any_unwritten = false;
        for step in self.steps() {
            let found = read(&workspace.root, step.file)?;
            if !is_change(&found, step.to) {
                continue;
            }
            // What is to be removed may be the only copy of what could not be written, or still be named there.
            let must_stay = step.to.is_none() && is_any_unwritten;
            if bytes_of(&found) == bytes_of(step.from) && !must_stay {
                step.take(workspace)?;
            } else {
                is_any_unwritten |= step.to.is_some();
                left_alone.push(step.file.to_owned());
            }
        }
        Ok(left_alone)
    }

    /// New files first and removals last, so that a crash half way leaves a copy too many, never one too few.
    fn steps(&self) -> Vec<Step<'_>> {
        let all = self.changes.iter().map(|(file, [from, to])| Step { file, from, to });
        let mut steps: Vec<_> = all.filter(|step| is_change(step.from, step.to)).collect();
        steps.sort_by_key(|step| (step.to.is_none(), step.from.is_some()));
        steps
    }
}

fn bytes_of(content: &Option<Content>) -> Option<&[u8]> {
    content.as_ref().map(|content| &content.bytes[..])
}

fn is_change(before: &Option<Content>, after: &Option<Content>) -> bool {
    bytes_of(before) != bytes_of(after) || is_change_of_executable_bit(before, after)
}

fn is_change_of_executable_bit(before: &Option<Content>, after: &Option<Content>) -> bool {
    let (Some(before), Some(after)) = (before, after) else { return false };
    before.mode.is_some() && after.mode.is_some() && before.is_executable() != after.is_executable()
}

pub(super) fn read_copy(root: &Path, file: &Path) -> Result<Option<FileCopy>> {
    Ok(read(root, file)?.map(|content| FileCopy { is_executable: content.is_executable(), bytes: content.bytes }))
}

fn read(root: &Path, file: &Path) -> Result<Option<Content>> {
    let path = inside(root, file)?;
    let metadata = match fs::metadata(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata.cannot("read", file)?,
    };
    if !metadata.is_file() || metadata.len() > limits::WORKSPACE_FILE as u64 {
        let limit = limits::mebibytes(limits::WORKSPACE_FILE);
        return Err(Problem::new(format!("{} is not a plain file of at most {limit}", file.display())).into());
    }
    Ok(Some(Content { bytes: fs::read(&path).cannot("read", file)?, mode: Some(metadata.permissions().mode()) }))
}

const OUTSIDE: &str = "outside Gristmill";

/// Whether an edit failed because its file was changed or deleted by something else.
pub fn is_conflict(problem: &Problem) -> bool {
    problem.cause.ends_with(OUTSIDE)
}

fn conflict(file: &Path, was_there: bool, is_there: bool) -> Problem {
    let file = file.display();
    match (was_there, is_there) {
        (false, _) => Problem::new(format!("{file} already exists")).hint("nothing was overwritten"),
        (true, false) => Problem::new(format!("{file} was deleted {OUTSIDE}")).hint("nothing was changed"),
        (true, true) => Problem::new(format!("{file} was changed {OUTSIDE}")).hint("nothing was overwritten"),
    }
}

/// A file, what it must hold now, and what it is to hold.
struct Step<'a> {
    file: &'a Path,
    from: &'a Option<Content>,
    to: &'a Option<Content>,
}

impl Step<'_> {
    fn reversed(&self) -> Self {
        Self { file: self.file, from: self.to, to: self.from }
    }

    fn take(&self, workspace: &Workspace) -> Result<()> {
        let Some(content) = self.to else { return remove(workspace, self.file) };
        save(&workspace.root, self.file, &content.bytes)?;
        match content.mode {
            Some(mode) if self.from.is_none() || is_change_of_executable_bit(self.from, self.to) => {
                fs::set_permissions(workspace.root.join(self.file), Permissions::from_mode(mode))
                    .cannot("save", self.file)
            }
            _ => Ok(()),
        }
    }
}

fn remove(workspace: &Workspace, file: &Path) -> Result<()> {
    let root = &workspace.root;
    let paths = &workspace.config.paths;
    fs::remove_file(inside(root, file)?).cannot("remove", file)?;
    let is_fixed =
        |folder: &Path| [&paths.grains, &paths.universe, &paths.suites].iter().any(|it| it.starts_with(folder));
    // A folder that is left empty goes too. One that is not refuses.
    let _ = file.ancestors().skip(1).take_while(|it| !is_fixed(it)).try_for_each(|it| fs::remove_dir(root.join(it)));
    Ok(())
}
