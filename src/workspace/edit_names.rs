//! Edits that make, move and remove names, and keep what refers to them right.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::edit_text::with_lines;
use super::formats::with_name;
use super::stamp::keeping_stamp;
use super::{CONFIG_FILE, Edit, Kind, Source, SuiteLine, Workspace, read_text};
use crate::model::text::counted;
use crate::model::{Context, Problem, Result};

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
        format!("{}{}", stem.unwrap_or(typed), self.extension())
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
    /// The file and the text of a grain, a test or a suite.
    pub fn source(&self, kind: Kind, name: &str) -> Option<(&Path, &str)> {
        fn parts<T>(source: &Source<T>) -> (&Path, &str) {
            (&source.file, &source.text)
        }
        match kind {
            Kind::Grain => self.universe.grains.get(name).map(parts),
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
        let paths = &self.config.paths;
        match kind {
            Kind::Grain => paths.grains.join(name),
            Kind::Test => paths.universe.join(name),
            Kind::Suite => paths.suites.join(format!("{name}.suite")),
        }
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

    fn prepare_test(&self) -> Option<&str> {
        Some(self.find_test(self.config.recipe.prepare.test.as_ref()?)?.1)
    }

    fn file_of(&self, kind: Kind, name: &str) -> Result<&Path, Problem> {
        let unknown = || Problem::new(format!("there is no {} `{name}`", kind.noun()));
        self.source(kind, name).map(|(file, _)| file).ok_or_else(unknown)
    }
}

fn runnable_names(files: &[(Kind, String)]) -> HashSet<&str> {
    files.iter().filter(|(kind, _)| *kind != Kind::Suite).map(|(_, name)| name.as_str()).collect()
}

/// The new name of each grain and test that moves.
type NewNames<'a> = BTreeMap<&'a str, String>;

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

    /// Gives each `(kind, old name, new name)` its new name. Every test keeps its steps, every suite keeps its
    /// tests, and `prepare.test` follows.
    pub fn rename(workspace: &Workspace, moves: &[(Kind, String, String)]) -> Result<Self> {
        let mut checked = Vec::new();
        for (kind, old, new) in moves {
            if kind.full_name(new) != *old {
                checked.push((*kind, old.as_str(), workspace.free_name(*kind, new)?));
            }
        }
        let runnable = checked.iter().filter(|(kind, ..)| *kind != Kind::Suite);
        let names: NewNames = runnable.map(|(_, old, new)| (*old, new.clone())).collect();
        let mut edit = Self::new("");
        let followed = edit.follow_in_tests(workspace, &names)?
            + edit.follow_in_suites(workspace, &names)?
            + edit.follow_in_config(workspace, &names)?;
        for (kind, old, new) in &checked {
            let content = edit.remove(workspace, workspace.file_of(*kind, old)?)?;
            edit.make(workspace, &workspace.file_for(*kind, new), content)?;
        }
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
                workspace.entry_members(&entry.entry).is_ok_and(|names| names.iter().all(|name| gone.contains(name)))
            };
            let emptied: HashSet<_> = suite.value.iter().filter(is_emptied).map(|entry| entry.line).collect();
            edit.rewrite(workspace, suite, |number, _| emptied.contains(&number).then(Vec::new))?;
        }
        for (kind, name) in doomed {
            edit.remove(workspace, workspace.file_of(*kind, name)?)?;
        }
        Ok(edit)
    }

    /// Plans to replace lines of `source`. Gives the number of files that change.
    fn rewrite<T>(
        &mut self,
        workspace: &Workspace,
        source: &Source<T>,
        replace: impl FnMut(usize, &str) -> Option<Vec<String>>,
    ) -> Result<usize> {
        let text = with_lines(&source.text, replace);
        if text == source.text {
            return Ok(0);
        }
        self.write(workspace, &source.file, Some(&source.text), &keeping_stamp(&source.text, text)).map(|()| 1)
    }

    fn follow_in_tests(&mut self, workspace: &Workspace, names: &NewNames) -> Result<usize> {
        let follow = |test: &Source<Vec<super::StepLine>>| {
            self.rewrite(workspace, test, |number, line| {
                let step = &test.value[test.value.binary_search_by_key(&number, |step| step.line).ok()?];
                let new = names.get(workspace.grain_of(step)?.value.name.as_str())?;
                Some(vec![with_name(line, &step.grain, new)])
            })
        };
        workspace.universe.tests.values().map(follow).sum()
    }

    fn follow_in_suites(&mut self, workspace: &Workspace, names: &NewNames) -> Result<usize> {
        let after = renamed(workspace, names);
        let follow = |suite: &Source<Vec<SuiteLine>>| {
            self.rewrite(workspace, suite, |number, line| {
                let entry = &suite.value[suite.value.binary_search_by_key(&number, |entry| entry.line).ok()?].entry;
                let entries = following(entry, workspace, &after, names)?;
                let first = if entries[0] == *entry { line.to_owned() } else { with_name(line, entry, &entries[0]) };
                Some([first].into_iter().chain(entries[1..].iter().map(|it| SuiteLine::text_for(it))).collect())
            })
        };
        workspace.universe.suites.values().map(follow).sum()
    }

    fn follow_in_config(&mut self, workspace: &Workspace, names: &NewNames) -> Result<usize> {
        let Some(new) = workspace.prepare_test().and_then(|test| names.get(test)) else { return Ok(0) };
        let file = Path::new(CONFIG_FILE);
        let text = read_text(&workspace.root, file)?;
        // Replacing only the value's own bytes keeps line ends, which printing the document would not.
        let document = toml_edit::Document::parse(text.as_str()).cannot("change", file)?;
        let span = document.get("prepare").and_then(|prepare| prepare.get("test")?.span());
        let Some(span) = span else { return Ok(0) };
        let changed = format!("{}{}{}", &text[..span.start], toml_edit::Value::from(new), &text[span.end..]);
        self.write(workspace, file, Some(&text), &changed).map(|()| 1)
    }
}

/// The workspace as its names will be.
fn renamed(workspace: &Workspace, names: &NewNames) -> Workspace {
    fn rekeyed<T: Clone>(sources: &BTreeMap<String, T>, names: &NewNames) -> BTreeMap<String, T> {
        sources
            .iter()
            .map(|(name, source)| (names.get(name.as_str()).unwrap_or(name).clone(), source.clone()))
            .collect()
    }
    let mut after = workspace.with_config_reloaded();
    after.universe.grains = rekeyed(&workspace.universe.grains, names);
    after.universe.tests = rekeyed(&workspace.universe.tests, names);
    after
}

/// The entries that must stand in place of a suite's `entry` for it to keep its tests. None if it keeps them as it is.
fn following(entry: &str, before: &Workspace, after: &Workspace, names: &NewNames) -> Option<Vec<String>> {
    let members = before.entry_members(entry).ok()?;
    let (old, new) = members.iter().find_map(|name| names.get_key_value(name))?;
    let wanted: Vec<_> = members.iter().map(|name| names.get(name).map_or(*name, String::as_str)).collect();
    if before.find_test(entry).is_some() {
        return Some(vec![new.clone()]);
    }
    let matched = |entry: &str| after.entry_members(entry).unwrap_or_default().into_iter().collect::<HashSet<_>>();
    let kept = matched(entry);
    let lost: Vec<_> = wanted.iter().filter(|name| !kept.contains(*name)).map(|name| (*name).to_owned()).collect();
    if lost.is_empty() {
        return None;
    }
    // A glob over a folder that has moved follows it.
    let shared_end = old.rsplit('/').zip(new.rsplit('/')).take_while(|(old, new)| old == new).count();
    let folder = |name: &'_ str| name.rsplitn(shared_end + 1, '/').nth(shared_end).map(str::to_owned);
    let moved = folder(old).zip(folder(new)).and_then(|(old, new)| Some(format!("{new}{}", entry.strip_prefix(&old)?)));
    match moved.filter(|moved| matched(moved) == wanted.iter().copied().collect()) {
        Some(moved) => Some(vec![moved]),
        None => Some((!kept.is_empty()).then(|| entry.to_owned()).into_iter().chain(lost).collect()),
    }
}
