//! A change to a workspace's files that is made whole or not at all, overwrites nothing unseen, and can be undone.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::files::inside;
use super::{Workspace, save};
use crate::model::{Context, Problem, Result, Trouble, limits};

const BOM: &str = "\u{feff}";

/// A file's bytes, and the permissions to give it if it has to be made.
#[derive(Clone, Debug)]
pub(super) struct Content {
    bytes: Vec<u8>,
    permissions: Option<Permissions>,
}

/// What a file holds before and after, where `None` is no file.
type Change = [Option<Content>; 2];

/// Planning an edit reads files and writes none.
#[derive(Clone, Debug)]
pub struct Edit {
    /// What it does, as a sentence in the past tense.
    pub summary: String,
    changes: BTreeMap<PathBuf, Change>,
}

impl Edit {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), changes: BTreeMap::new() }
    }

    /// Those that it makes, changes or removes.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let changed = self.changes.iter().filter(|(_, [before, after])| bytes_of(before) != bytes_of(after));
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
        let permissions = before.as_ref().and_then(|content| content.permissions.clone());
        let after = Content { bytes: [mark, text].concat().into_bytes(), permissions };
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

    pub fn apply(&self, workspace: &Workspace) -> Result<()> {
        carry_out(workspace, self.changes.iter().map(|(file, [before, after])| (file.as_path(), before, after)))
    }

    pub fn undo(&self, workspace: &Workspace) -> Result<()> {
        carry_out(workspace, self.changes.iter().map(|(file, [before, after])| (file.as_path(), after, before)))
    }
}

fn bytes_of(content: &Option<Content>) -> Option<&[u8]> {
    content.as_ref().map(|content| &content.bytes[..])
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
    Ok(Some(Content { bytes: fs::read(&path).cannot("read", file)?, permissions: Some(metadata.permissions()) }))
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
type Transition<'a> = (&'a Path, &'a Option<Content>, &'a Option<Content>);

fn carry_out<'a>(workspace: &Workspace, transitions: impl Iterator<Item = Transition<'a>>) -> Result<()> {
    let mut transitions: Vec<_> = transitions.filter(|(_, from, to)| bytes_of(from) != bytes_of(to)).collect();
    let mut conflicts = Vec::new();
    for (file, from, _) in &transitions {
        let found = read(&workspace.root, file)?;
        if bytes_of(&found) != bytes_of(from) {
            conflicts.push(conflict(file, from.is_some(), found.is_some()));
        }
    }
    Trouble::unless_empty(conflicts)?;
    // New files first and removals last, so that a crash half way leaves a copy too many, never one too few.
    transitions.sort_by_key(|(_, from, to)| (to.is_none(), from.is_some()));
    for (done, (file, from, to)) in transitions.iter().enumerate() {
        if let Err(mut trouble) = put(workspace, file, from, to) {
            for (file, from, to) in transitions[..done].iter().rev() {
                trouble.0.extend(put(workspace, file, to, from).err().into_iter().flat_map(|trouble| trouble.0));
            }
            return Err(trouble);
        }
    }
    Ok(())
}

fn put(workspace: &Workspace, file: &Path, from: &Option<Content>, to: &Option<Content>) -> Result<()> {
    let (root, paths) = (&workspace.root, &workspace.config.paths);
    let Some(content) = to else {
        fs::remove_file(inside(root, file)?).cannot("remove", file)?;
        let is_fixed =
            |folder: &Path| [&paths.grains, &paths.universe, &paths.suites].iter().any(|it| it.starts_with(folder));
        // A folder that is left empty goes too. One that is not refuses.
        let _ =
            file.ancestors().skip(1).take_while(|it| !is_fixed(it)).try_for_each(|it| fs::remove_dir(root.join(it)));
        return Ok(());
    };
    save(root, file, &content.bytes)?;
    match &content.permissions {
        Some(permissions) if from.is_none() => {
            fs::set_permissions(root.join(file), permissions.clone()).cannot("save", file)
        }
        _ => Ok(()),
    }
}
