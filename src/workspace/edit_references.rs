//! Every place that names a grain, a test or a suite, and how it follows a rename.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml_edit::{Document, Item, Table, TableLike, Value};

use super::edit_text::with_lines;
use super::formats::{DIRECTIVE, Declaration, with_name};
use super::{
    CONFIG_FILE, Edit, Kind, STUDIES_FOLDER, StepLine, SuiteLine, Workspace, list_files, read_text, spec_name,
};
use crate::model::{Context, CorpusName, Globs, Result, Trouble};

/// Bytes of a file, and the text that replaces them.
type Splice = (Range<usize>, String);

pub(super) struct Renaming<'a> {
    before: &'a Workspace,
    /// The workspace as its names will be.
    after: Workspace,
    /// The new name of each grain and test that moves.
    names: BTreeMap<&'a str, &'a str>,
    suites: BTreeMap<&'a str, &'a str>,
}

impl<'a> Renaming<'a> {
    /// Each move is a kind, an old name and a new one.
    pub fn new(before: &'a Workspace, moves: &'a [(Kind, &'a str, String)]) -> Self {
        fn rekeyed<T: Clone>(sources: &BTreeMap<String, T>, names: &BTreeMap<&str, &str>) -> BTreeMap<String, T> {
            let key = |name: &str| names.get(name).map_or(name, |new| new).to_owned();
            sources.iter().map(|(name, source)| (key(name), source.clone())).collect()
        }
        let of = |is_suite: bool| {
            let moves = moves.iter().filter(|(kind, ..)| (*kind == Kind::Suite) == is_suite);
            moves.map(|(_, old, new)| (*old, new.as_str())).collect()
        };
        let (names, suites, mut after) = (of(false), of(true), before.with_config_reloaded());
        after.universe.grains = rekeyed(&before.universe.grains, &names);
        after.universe.tests = rekeyed(&before.universe.tests, &names);
        Self { before, after, names, suites }
    }

    /// Plans to change each file that refers to something that moves.
    pub fn follow(&self, edit: &mut Edit) -> Result<()> {
        let (workspace, universe) = (self.before, &self.before.universe);
        for grain in universe.grains.values() {
            edit.rewrite(workspace, grain, |_, line| self.in_directive(line))?;
        }
        for test in universe.tests.values() {
            edit.rewrite(workspace, test, |_, line| {
                self.in_directive(line).or_else(|| Some(vec![self.in_step(line)?]))
            })?;
        }
        for suite in universe.suites.values() {
            edit.rewrite(workspace, suite, |_, line| self.in_suite(line))?;
        }
        for file in self.files_in(&workspace.config.paths.specs, spec_name)? {
            self.change(edit, &file, |text| Ok(with_lines(text, |_, line| Some(vec![self.in_spec(line)?]))))?;
        }
        for file in self.files_in(Path::new(STUDIES_FOLDER), |name| name.strip_suffix(".toml"))? {
            self.splice(edit, &file, |top| in_list(top.get("suites"), |entry| self.in_study(entry)))?;
        }
        self.splice(edit, Path::new(CONFIG_FILE), |top| self.in_config(top))?;
        workspace.verdicts()?.follow(workspace, edit, &self.names)
    }

    fn files_in(&self, folder: &Path, name_of: impl Fn(&str) -> Option<&str>) -> Result<Vec<PathBuf>> {
        let mut problems = Vec::new();
        let files = list_files(&self.before.root, folder, &mut problems, name_of);
        Trouble::unless_empty(problems).map(|()| files.into_iter().map(|(_, file)| file).collect())
    }

    fn change(&self, edit: &mut Edit, file: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let text = read_text(&self.before.root, file)?;
        let changed = change(&text)?;
        if changed == text { Ok(()) } else { edit.write(self.before, file, Some(&text), &changed) }
    }

    /// Replacing only the values' own bytes keeps line ends, which printing the document would not.
    fn splice(&self, edit: &mut Edit, file: &Path, splices: impl FnOnce(&Table) -> Vec<Splice>) -> Result<()> {
        self.change(edit, file, |text| {
            let document = Document::parse(text).cannot("look for references in", file)?;
            let mut changed = text.to_owned();
            for (span, new) in splices(&document).into_iter().sorted_by_key(|(span, _)| span.start).rev() {
                changed.replace_range(span, &new);
            }
            Ok(changed)
        })
    }

    fn in_step(&self, line: &str) -> Option<String> {
        let step = StepLine::parse(line)?;
        Some(with_name(line, &step.grain, &self.in_grain_name(&step)?))
    }

    /// What stands in brackets after the grain's name stays.
    fn in_grain_name(&self, step: &StepLine) -> Option<String> {
        let new = self.names.get(self.before.grain_of(step)?.value.name.as_str())?;
        Some(format!("{new}{}", &step.grain[CorpusName::without_file(&step.grain).len()..]))
    }

    fn in_directive(&self, line: &str) -> Option<Vec<String>> {
        let Ok(Declaration::Contaminates(entry)) = Declaration::parse(line.strip_prefix(DIRECTIVE)?) else {
            return None;
        };
        let head = line.trim_end().strip_suffix(entry)?;
        Some(self.in_entry(entry)?.iter().map(|entry| format!("{head}{entry}")).collect())
    }

    fn in_suite(&self, line: &str) -> Option<Vec<String>> {
        let entry = SuiteLine::parse(line)?;
        let entries = self.in_entry(&entry)?;
        let first = if entries[0] == entry { line.to_owned() } else { with_name(line, &entry, &entries[0]) };
        Some([first].into_iter().chain(entries[1..].iter().map(|it| SuiteLine::text_for(it))).collect())
    }

    fn in_spec(&self, line: &str) -> Option<String> {
        let (name, step) = line[line.find('#')?..].strip_prefix(DIRECTIVE)?.split_once(':')?;
        let step_after = ["setup", "check"].contains(&name.trim()).then(|| self.in_step(step))??;
        Some(format!("{}{step_after}", line.strip_suffix(step)?))
    }

    /// Each entry is a suite of its own, so a glob that still matches gets no company.
    fn in_study(&self, entry: &str) -> Option<Vec<String>> {
        match self.before.find_suite(entry) {
            Some((suite, _)) => Some(vec![self.suites.get(suite)?.to_string()]),
            None => self.in_entry(entry).filter(|entries| entries[0] != entry),
        }
    }

    fn in_config(&self, top: &Table) -> Vec<Splice> {
        let prepare = top.get("prepare").and_then(|prepare| prepare.get("test"));
        let test = |name: &str| Some(vec![self.names.get(self.before.find_test(name)?.1)?.to_string()]);
        let rules = ["mask", "unordered", "tolerance"].into_iter().filter_map(|key| top.get(key)).flat_map(tables);
        let scopes = rules.flat_map(|rule| in_list(rule.get("grains"), |glob| self.in_scope(glob)));
        in_list(prepare, test).into_iter().chain(scopes).collect()
    }

    /// A rule's globs are those of `.gitignore`, and match only grains.
    fn in_scope(&self, glob: &str) -> Option<Vec<String>> {
        let exactly = |name: &str| format!("{}{}", if name.contains('/') { "" } else { "/" }, globset::escape(name));
        self.following(glob, exactly, |workspace, glob| {
            let globs = Globs::new(vec![glob.to_owned()]).unwrap_or_default().composed();
            workspace.universe.grains.keys().filter(|name| globs.matches(name)).map(String::as_str).collect()
        })
    }

    /// An entry is a test, a grain, a folder or a glob.
    fn in_entry(&self, entry: &str) -> Option<Vec<String>> {
        if CorpusName::parse(entry).is_some() {
            return Some(vec![self.in_grain_name(&StepLine { grain: entry.to_owned(), ..StepLine::default() })?]);
        }
        match self.before.find_test(entry) {
            Some((_, name)) => Some(vec![self.names.get(name)?.to_string()]),
            None => self.following(entry, str::to_owned, |it, entry| it.entry_members(entry).unwrap_or_default()),
        }
    }

    /// What must stand in place of `glob` for it to keep its `members`. None if it keeps them as it is.
    fn following(
        &self,
        glob: &str,
        exactly: impl Fn(&str) -> String,
        members: impl for<'w> Fn(&'w Workspace, &str) -> Vec<&'w str>,
    ) -> Option<Vec<String>> {
        let before = members(self.before, glob);
        let (old, new) = before.iter().find_map(|name| self.names.get_key_value(name))?;
        let wanted: Vec<_> = before.iter().map(|name| self.names.get(name).map_or(*name, |new| *new)).collect();
        let matched = |glob: &str| HashSet::<_>::from_iter(members(&self.after, glob));
        let kept = matched(glob);
        let lost: Vec<_> = wanted.iter().filter(|name| !kept.contains(*name)).map(|name| exactly(name)).collect();
        if lost.is_empty() {
            return None;
        }
        // A glob over a folder that has moved follows it.
        let shared_end = old.rsplit('/').zip(new.rsplit('/')).take_while(|(old, new)| old == new).count();
        let folder = |name: &'a str| name.rsplitn(shared_end + 1, '/').nth(shared_end);
        let moved =
            folder(old).zip(folder(new)).and_then(|(old, new)| Some(format!("{new}{}", glob.strip_prefix(old)?)));
        match moved.filter(|moved| matched(moved) == wanted.iter().copied().collect()) {
            Some(moved) => Some(vec![moved]),
            None => Some((!kept.is_empty()).then(|| glob.to_owned()).into_iter().chain(lost).collect()),
        }
    }
}

/// One table or a list of them, however they are written.
fn tables(item: &Item) -> Vec<&dyn TableLike> {
    let listed = (0..).map_while(|index: usize| item.get(index));
    [item].into_iter().chain(listed).filter_map(Item::as_table_like).collect()
}

/// Replaces a string, or each in a list, with the strings that `follow` gives.
fn in_list(item: Option<&Item>, follow: impl Fn(&str) -> Option<Vec<String>>) -> Vec<Splice> {
    let Some(value) = item.and_then(Item::as_value) else { return Vec::new() };
    let splice = |string: &Value| {
        let new = follow(string.as_str()?)?;
        let text = new.iter().map(Value::from).join(", ");
        Some((string.span()?, if new.len() > 1 && !value.is_array() { format!("[{text}]") } else { text }))
    };
    [value].into_iter().chain(value.as_array().into_iter().flatten()).filter_map(splice).collect()
}
