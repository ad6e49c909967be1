//! Edits that make, move and remove names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::edit_references::Renaming;
use super::edit_text::with_lines;
use super::stamp::keeping_stamp;
use super::{CONFIG_FILE, Edit, Kind, Source, SuiteLine, Workspace};
use crate::model::text::{composed, counted, visible};
use crate::model::{CorpusName, Problem, Result};

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Grain => "grain",
            Self::Test => "test",
            Self::Suite => "suite",
        }
    }

    /// The name that `typed` means, with or without its extension.
    pub fn full_name(self, typed: &str) -> String {
        let stem = typed.strip_suffix(if self == Self::Suite { ".suite" } else { self.extension() });
        format!("{}{}", composed(stem.unwrap_or(typed)), self.extension())
    }

    /// As [`Self::full_name`], if a file of this kind can be called that.
    pub fn checked_name(self, typed: &str) -> Result<String, Problem> {
        let name = self.full_name(typed);
        let is_plain = |part: &str| {
            !part.is_empty() && !part.starts_with('.') && part.trim() == part && !part.contains(char::is_control)
        };
        let hint = match self.stem(&name) {
            "all" if self == Self::Suite => "`all` is built in",
            stem if stem.contains('"') && stem.contains('\'') => "no test or suite could quote both kinds of quote",
            stem if stem.split('/').all(is_plain) => return Ok(name),
            _ => "use a plain name such as `market/buy`, no part of which is empty or starts with a dot",
        };
        Err(Problem::new(format!("`{typed}` cannot be the name of a {}", self.noun())).hint(hint))
    }

    /// `name` without its extension.
    pub fn stem(self, name: &str) -> &str {
        name.strip_suffix(self.extension()).unwrap_or(name)
    }

    /// What ends its name. A suite's name has no extension, though its file may.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Grain => ".gr",
            Self::Test => ".ts",
            Self::Suite => "",
        }
    }
}

impl Workspace {
    /// The file and the text of a grain, a test or a suite. For the test of a corpus, they are its grain's.
    pub fn source(&self, kind: Kind, name: &str) -> Option<(&Path, &str)> {
        fn parts<T>(source: &Source<T>) -> (&Path, &str) {
            (&source.file, &source.text)
        }
        match kind {
            Kind::Grain => self.universe.grains.get(CorpusName::without_file(name)).map(parts),
            Kind::Test => self.universe.tests.get(name).map(parts),
            Kind::Suite => self.universe.suites.get(name).map(parts),
        }
    }

    /// `name` with its extension, if a new grain, test or suite can have it.
    pub fn free_name(&self, kind: Kind, name: &str) -> Result<String, Problem> {
        let name = kind.checked_name(name)?;
        if self.source(kind, &name).is_some() {
            return Err(Problem::new(format!("there is already a {} `{name}`", kind.noun())));
        }
        Ok(name)
    }

    /// The file that a new grain, test or suite gets.
    pub fn file_for(&self, kind: Kind, name: &str) -> PathBuf {
        let folder = self.config.paths.folder_of(kind);
        if kind == Kind::Suite { folder.join(format!("{name}.suite")) } else { folder.join(name) }
    }

    /// The tests that would be left without a step if `doomed` were deleted, and `gristmill.toml` if it would be left
    /// without its `prepare.test`.
    pub fn broken_by_deleting(&self, doomed: &[(Kind, String)]) -> Vec<&str> {
        let gone = runnable_names(doomed);
        let is_lost = |step| self.grain_of(step).is_some_and(|grain| gone.contains(grain.value.name.as_str()));
        let tests = self
            .universe
            .tests
            .iter()
            .filter(|(name, test)| !gone.contains(name.as_str()) && test.value.iter().any(is_lost));
        let config = self.prepare_test().filter(|name| gone.contains(name)).map(|_| CONFIG_FILE);
        config.into_iter().chain(tests.map(|(name, _)| name.as_str())).collect()
    }

    /// The test or grain that `prepare.test` names.
    pub fn prepare_test(&self) -> Option<&str> {
        Some(self.find_test(self.config.recipe.prepare.test.as_ref()?)?.1)
    }

    fn file_of(&self, kind: Kind, name: &str) -> Result<&Path, Problem> {
        if let Some((_, file)) = self.find_corpus_test(name) {
            let hint = format!("change the grain, or {} itself", visible(file.path().to_string_lossy().as_bytes()));
            return Err(Problem::new(format!("`{name}` is made from a file of a corpus")).hint(hint));
        }
        let unknown = || Problem::new(format!("there is no {} `{name}`", kind.noun()));
        self.source(kind, name).map(|(file, _)| file).ok_or_else(unknown)
    }
}

fn runnable_names(files: &[(Kind, String)]) -> HashSet<&str> {
    files.iter().filter(|(kind, _)| *kind != Kind::Suite).map(|(_, name)| name.as_str()).collect()
}

impl Edit {
    pub fn duplicate(workspace: &Workspace, kind: Kind, name: &str, copy: &str) -> Result<Self> {
        let copy = workspace.free_name(kind, copy)?;
        let mut edit = Self::new(format!("Copied {name} to {copy}"));
        let content = edit.content(workspace, workspace.file_of(kind, name)?)?;
        edit.make(workspace, &workspace.file_for(kind, &copy), content).map(|()| edit)
    }

    /// The moves that take `files` to the folder `to`. Those below the folder `from` keep their paths below it.
    pub fn moves_between(files: Vec<(Kind, String)>, from: Option<&str>, to: &str) -> Vec<(Kind, String, String)> {
        let moved = |(kind, name): (Kind, String)| {
            let below = from.and_then(|from| name.strip_prefix(from.trim_end_matches('/'))?.strip_prefix('/'));
            let rest = below.or(name.rsplit('/').next()).unwrap_or(&name);
            let new = format!("{}/{rest}", to.trim_end_matches('/'));
            (kind, name, new.strip_prefix('/').filter(|_| to.trim_matches('/').is_empty()).unwrap_or(&new).to_owned())
        };
        files.into_iter().map(moved).collect()
    }

    /// Gives each `(kind, old name, new name)` its new name, and every reference to it too.
    pub fn rename(workspace: &Workspace, moves: &[(Kind, String, String)]) -> Result<Self> {
        let mut checked = Vec::new();
        for (kind, old, new) in moves {
            if kind.full_name(new) != *old {
                checked.push((*kind, old.as_str(), workspace.free_name(*kind, new)?));
            }
        }
        let mut edit = Self::new("");
        let mut with_tests = checked.clone();
        for (kind, old, new) in &checked {
            let corpus = workspace.universe.corpora.get(*old).filter(|_| *kind == Kind::Grain);
            for test in corpus.iter().flat_map(|corpus| corpus.files.keys()) {
                with_tests.push((*kind, test, format!("{new}{}", &test[old.len()..])));
            }
        }
        Renaming::new(workspace, &with_tests).follow(&mut edit)?;
        let followed = edit.files().count();
        for (kind, old, new) in &checked {
            let content = edit.remove(workspace, workspace.file_of(*kind, old)?)?;
            edit.make(workspace, &workspace.file_for(*kind, new), content)?;
        }
        let runnable = with_tests.into_iter().filter(|(kind, ..)| *kind != Kind::Suite);
        edit.new_names = runnable.map(|(_, old, new)| (old.to_owned(), new)).collect();
        edit.summary = match &checked[..] {
            [(_, old, new)] => format!("Renamed {old} to {new}"),
            _ => format!("Moved {}", counted(checked.len(), "file")),
        };
        if followed > 0 {
            edit.summary += &format!(", and updated {}", counted(followed, "file"));
        }
        Ok(edit)
    }

    /// Also drops the lines of suites that would be left naming nothing. A test that has a deleted grain as a step
    /// is left as it is, and so shows as broken: without the step it would be another test.
    pub fn delete(workspace: &Workspace, doomed: &[(Kind, String)]) -> Result<Self> {
        let mut edit = Self::new(match doomed {
            [(_, name)] => format!("Deleted {name}"),
            _ => format!("Deleted {}", counted(doomed.len(), "file")),
        });
        let gone = runnable_names(doomed);
        for suite in workspace.universe.suites.values() {
            let is_emptied = |entry: &&SuiteLine| {
                let is_gone = |name: &&str| gone.contains(CorpusName::without_file(name));
                workspace.entry_members(&entry.entry).is_ok_and(|names| names.iter().all(is_gone))
            };
            let emptied: HashSet<_> = suite.value.iter().filter(is_emptied).map(|entry| entry.line).collect();
            edit.rewrite(workspace, suite, |number, _| emptied.contains(&number).then(Vec::new))?;
        }
        for (kind, name) in doomed {
            edit.remove(workspace, workspace.file_of(*kind, name)?)?;
        }
        Ok(edit)
    }

    /// Plans to replace lines of `source`.
    pub(super) fn rewrite<T>(
        &mut self,
        workspace: &Workspace,
        source: &Source<T>,
        replace: impl FnMut(usize, &str) -> Option<Vec<String>>,
    ) -> Result<()> {
        let text = with_lines(&source.text, replace);
        if text == source.text {
            return Ok(());
        }
        self.write(workspace, &source.file, Some(&source.text), &keeping_stamp(&source.text, text))
    }
}
