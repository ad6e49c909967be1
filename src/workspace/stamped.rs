//! Bringing the files that a command writes up to date, without losing anything that a person wrote.
//!
//! `generate`, `convert` and `capture` each list the files that they call for, and get an edit. It never replaces a file
//! that was edited, and removes only the stale files that the same command wrote and that nothing names.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::copies::{Copies, FileCopy};
use super::formats::parse_test;
use super::{Edit, Kind, Source, Stamp, StepLine, Workspace, WrittenBy, read_text};
use crate::model::{Problem, Result};

/// All the files that a command calls for below one name.
#[derive(Debug)]
pub struct WantedFiles {
    written_by: WrittenBy,
    /// Only a grain, test or suite that has this name, or lies in the folder of this name, can be stale.
    folder: String,
    stamped: BTreeMap<PathBuf, StampedFile>,
    copies: Copies,
    /// The grains, tests and suites that stay as they are, though they are not called for.
    spared: HashSet<String>,
}

#[derive(Debug)]
struct StampedFile {
    kind: Kind,
    name: String,
    body: String,
}

/// What bringing the files up to date would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct Update {
    pub edit: Edit,
    pub written: usize,
    pub removed: usize,
    /// Files that would be replaced, had they not been edited, or copied there.
    pub edited: Vec<PathBuf>,
    /// Files that are no longer called for, but that a grain, a test, a suite or `prepare.test` names.
    pub in_use: Vec<PathBuf>,
}

impl WantedFiles {
    /// `folder` holds the grains and tests, and is the name of their suite.
    pub fn new(written_by: WrittenBy, folder: &str) -> Self {
        Self {
            written_by,
            folder: folder.to_owned(),
            stamped: BTreeMap::new(),
            copies: Copies::new(folder),
            spared: HashSet::new(),
        }
    }

    /// `name` is the whole name, such as `FOLDER/buy.gr`, and `body` is the text without a stamp.
    pub fn add(&mut self, workspace: &Workspace, kind: Kind, name: &str, body: String) {
        self.stamped.insert(workspace.file_for(kind, name), StampedFile { kind, name: name.to_owned(), body });
    }

    /// Where the copies go, from the workspace's root: `files/FOLDER`.
    pub fn copies_folder(&self) -> &Path {
        self.copies.folder()
    }

    /// `path` starts at [`Self::copies_folder`]. Fails if a workspace cannot hold a file of this name or size.
    pub fn add_copy(&mut self, path: &Path, copy: FileCopy) -> Result<(), Problem> {
        self.copies.add(path, copy)
    }

    /// Keeps the grain, test or suite `name` as it is, and so also the grains and copies that it names.
    pub fn spare(&mut self, name: &str) {
        self.spared.insert(name.to_owned());
    }

    /// Keeps the copies below `folder` that are no longer called for. It starts at [`Self::copies_folder`].
    pub fn spare_copies(&mut self, folder: &Path) {
        self.copies.spare(folder);
    }

    /// `summary` is that of the edit.
    pub fn plan(&self, workspace: &Workspace, summary: String) -> Result<Update> {
        self.check_name_is_free(workspace)?;
        let mut update =
            Update { edit: Edit::new(summary), written: 0, removed: 0, edited: Vec::new(), in_use: Vec::new() };
        for (file, wanted) in &self.stamped {
            self.write(workspace, file, wanted, &mut update)?;
        }
        let staying_grains = self.remove_stale(workspace, &mut update)?;
        self.copies.plan(workspace, &staying_grains, &mut update)?;
        Ok(update)
    }

    /// Two commands would take each other's suite for an edit, and remove each other's copies.
    fn check_name_is_free(&self, workspace: &Workspace) -> Result<(), Problem> {
        let Some((_, suite)) = workspace.find_suite(&self.folder) else { return Ok(()) };
        let mut others = [WrittenBy::Convert, WrittenBy::Capture].into_iter().filter(|it| *it != self.written_by);
        if others.any(|other| other.stamp(Kind::Suite).is_intact(&suite.text)) {
            let problem = Problem::new(format!("the suite `{}` was written by another command", self.folder));
            return Err(problem.hint("give this one a name of its own"));
        }
        Ok(())
    }

    fn write(&self, workspace: &Workspace, file: &Path, wanted: &StampedFile, update: &mut Update) -> Result<()> {
        let stamp = self.written_by.stamp(wanted.kind);
        let mut seen = None;
        if workspace.root.join(file).exists() {
            let is_ours = |text: &String| stamp.is_intact(text) && Stamp::is_for(text, &wanted.name) != Some(false);
            seen = read_text(&workspace.root, file).ok().filter(is_ours);
            if seen.is_none() {
                update.edited.push(file.to_owned());
                return Ok(());
            }
        }
        let text = stamp.on_named(&wanted.body, &wanted.name);
        if seen.as_ref().is_none_or(|seen| seen.lines().ne(text.lines())) {
            update.edit.write(workspace, file, seen.as_deref(), &text)?;
            update.written += 1;
        }
        Ok(())
    }

    /// Suites first and grains last, since what stays keeps whatever it names. Gives the texts of the grains that stay
    /// as they are.
    fn remove_stale<'a>(&'a self, workspace: &'a Workspace, update: &mut Update) -> Result<Vec<&'a str>> {
        let universe = &workspace.universe;
        let grain_name = |step: &StepLine| Some(workspace.grain_of(step)?.value.name.as_str());
        let mut sweep = Sweep { workspace, wanted: self, listed: self.last_listed(workspace), named: HashSet::new() };
        sweep.named.extend(workspace.prepare_test());
        for (file, test) in self.stamped.iter().filter(|(_, wanted)| wanted.kind == Kind::Test) {
            let (steps, _) = parse_test(file, &test.body);
            sweep.named.extend(steps.iter().filter_map(grain_name));
        }
        for (name, suite) in &universe.suites {
            if sweep.stays_as_it_is(Kind::Suite, name, suite, update)? {
                sweep.named.extend(suite.value.iter().filter_map(|line| Some(workspace.find_test(&line.entry)?.1)));
            }
        }
        for (name, test) in &universe.tests {
            if sweep.stays_as_it_is(Kind::Test, name, test, update)? {
                sweep.named.extend(test.value.iter().filter_map(grain_name));
            }
        }
        let mut staying_grains = Vec::new();
        for (name, grain) in &universe.grains {
            if sweep.stays_as_it_is(Kind::Grain, name, grain, update)? {
                staying_grains.push(grain.text.as_str());
            }
        }
        Ok(staying_grains)
    }

    fn holds(&self, name: &str) -> bool {
        Path::new(name).starts_with(&self.folder)
    }

    /// What the generated suites list, and those suites. Release 0.1.0 left no other record of the names that it wrote.
    fn last_listed<'a>(&self, workspace: &'a Workspace) -> HashSet<&'a str> {
        let mut listed = HashSet::new();
        for (name, suite) in &workspace.universe.suites {
            if !self.holds(name) || !Stamp::Generated.is_intact(&suite.text) {
                continue;
            }
            let tests: Vec<_> =
                suite.value.iter().filter_map(|line| Some(workspace.find_test(&line.entry)?.1)).collect();
            // A spec's suite has the name of the folder that its tests are in, and a copy has another.
            if tests.iter().all(|test| Path::new(test).starts_with(name)) {
                listed.insert(name.as_str());
            }
            let sources = tests.iter().filter_map(|test| workspace.universe.tests.get(*test));
            let steps = sources.flat_map(|test| &test.value);
            listed.extend(steps.filter_map(|step| Some(workspace.grain_of(step)?.value.name.as_str())));
            listed.extend(tests);
        }
        listed
    }
}

/// What tells a stale file from one that must stay.
struct Sweep<'a> {
    workspace: &'a Workspace,
    wanted: &'a WantedFiles,
    /// The suites, tests and grains that the last generation listed.
    listed: HashSet<&'a str>,
    /// The tests and grains that the files which stay refer to.
    named: HashSet<&'a str>,
}

impl Sweep<'_> {
    /// Plans to remove the file if it is stale, and tells whether it is neither removed nor written anew.
    fn stays_as_it_is<T>(&self, kind: Kind, name: &str, source: &Source<T>, update: &mut Update) -> Result<bool> {
        let wanted = self.wanted;
        if !wanted.holds(name) || !wanted.written_by.stamp(kind).is_intact(&source.text) {
            return Ok(true);
        }
        let is_wanted = wanted.stamped.contains_key(&source.file);
        // A stamped file that was copied or moved is the tester's.
        if !Stamp::is_for(&source.text, name).unwrap_or(is_wanted || self.listed.contains(name)) {
            return Ok(true);
        }
        if is_wanted {
            return Ok(false);
        }
        if wanted.spared.contains(name) {
            return Ok(true);
        }
        if self.named.contains(name) {
            update.in_use.push(source.file.clone());
            return Ok(true);
        }
        // Checks that it still holds what was loaded.
        update.edit.write(self.workspace, &source.file, Some(&source.text), &source.text)?;
        update.edit.discard(self.workspace, &source.file)?;
        update.removed += 1;
        Ok(false)
    }
}
