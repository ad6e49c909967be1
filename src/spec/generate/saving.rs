//! Bringing the generated files in line with the specs, without losing anything that a person wrote.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::drafts::steps_text;
use super::{Drafts, GENERATED, all_drafts};
use crate::model::text::counted;
use crate::model::{Result, Trouble};
use crate::workspace::{Edit, Kind, Source, Stamp, StepLine, SuiteLine, Workspace, read_text};

/// What generating would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct Generation {
    pub edit: Edit,
    /// Each spec that has a command, with its number of tests.
    pub specs: Vec<(String, usize)>,
    pub written: usize,
    pub removed: usize,
    /// Files that a spec would replace, had they not been edited, or copied there.
    pub edited: Vec<PathBuf>,
    /// Files that no frame gives any longer, but that a test, a suite or `prepare.test` names.
    pub in_use: Vec<PathBuf>,
}

/// A file that the specs call for.
struct WantedFile {
    /// Of its grain, test or suite.
    name: String,
    stamp: Stamp,
    body: String,
}

type Wanted = BTreeMap<PathBuf, WantedFile>;

/// What tells a stale file from one that must stay.
struct Context<'a> {
    workspace: &'a Workspace,
    wanted: &'a Wanted,
    /// The suites, tests and grains that the last generation listed.
    listed: HashSet<&'a str>,
    /// The tests and grains that the files which stay refer to.
    named: HashSet<&'a str>,
}

impl Generation {
    pub fn plan(workspace: &Workspace) -> Result<Self> {
        Trouble::unless_empty([&workspace.config_problems[..], &workspace.universe.problems].concat())?;
        let drafts = all_drafts(workspace)?;
        let (wanted, specs) = wanted_files(workspace, &drafts);
        let tests = specs.iter().map(|(_, tests)| tests).sum();
        let edit = Edit::new(format!("Generated {} from {}", counted(tests, "test"), counted(specs.len(), "spec")));
        let mut plan = Self { edit, specs, written: 0, removed: 0, edited: Vec::new(), in_use: Vec::new() };
        for (file, WantedFile { name, stamp, body }) in &wanted {
            let seen = read_text(&workspace.root, file).ok();
            let is_copy = seen.as_ref().is_some_and(|seen| Stamp::is_for(seen, name) == Some(false));
            if is_copy || stamp.would_lose_work(&workspace.root, file) {
                plan.edited.push(file.clone());
                continue;
            }
            let text = stamp.on_named(body, name);
            if seen.as_ref().is_none_or(|seen| seen.lines().ne(text.lines())) {
                plan.edit.write(workspace, file, seen.as_deref(), &text)?;
                plan.written += 1;
            }
        }
        plan.remove_stale(workspace, &wanted, &drafts)?;
        Ok(plan)
    }

    /// Suites first and grains last, since what stays keeps whatever it names.
    fn remove_stale(&mut self, workspace: &Workspace, wanted: &Wanted, drafts: &[Drafts]) -> Result<()> {
        let universe = &workspace.universe;
        let grain_name = |step: &StepLine| Some(workspace.grain_of(step)?.value.name.as_str());
        let new_tests = drafts.iter().flat_map(|drafts| &drafts.frames).filter_map(|draft| draft.test.as_ref());
        let new_steps = new_tests.flat_map(|(_, steps)| steps);
        let named = new_steps.filter_map(grain_name).chain(workspace.prepare_test()).collect();
        let mut context = Context { workspace, wanted, listed: last_listed(workspace), named };
        for (name, suite) in &universe.suites {
            if self.stays_as_it_is(&context, name, suite, Stamp::Generated)? {
                context.named.extend(suite.value.iter().filter_map(|line| Some(workspace.find_test(&line.entry)?.1)));
            }
        }
        for (name, test) in &universe.tests {
            if self.stays_as_it_is(&context, name, test, Stamp::Generated)? {
                context.named.extend(test.value.iter().filter_map(grain_name));
            }
        }
        for (name, grain) in &universe.grains {
            self.stays_as_it_is(&context, name, grain, Stamp::GeneratedGrain)?;
        }
        Ok(())
    }

    /// Plans to remove the file if it is stale, and tells whether it is neither removed nor generated anew.
    fn stays_as_it_is<T>(&mut self, context: &Context, name: &str, source: &Source<T>, stamp: Stamp) -> Result<bool> {
        let Context { workspace, wanted, listed, named } = context;
        if !Path::new(name).starts_with(GENERATED) || !stamp.is_intact(&source.text) {
            return Ok(true);
        }
        let is_wanted = wanted.contains_key(&source.file);
        // A generated file that was copied or moved is the tester's.
        if !Stamp::is_for(&source.text, name).unwrap_or(is_wanted || listed.contains(name)) {
            return Ok(true);
        }
        if is_wanted {
            return Ok(false);
        }
        if named.contains(name) {
            self.in_use.push(source.file.clone());
            return Ok(true);
        }
        // Checks that it still holds what was loaded.
        self.edit.write(workspace, &source.file, Some(&source.text), &source.text)?;
        self.edit.discard(workspace, &source.file)?;
        self.removed += 1;
        Ok(false)
    }
}

/// What the generated suites list, and those suites. Release 0.1.0 left no other record of the names that it wrote.
fn last_listed(workspace: &Workspace) -> HashSet<&str> {
    let mut listed = HashSet::new();
    for (name, suite) in &workspace.universe.suites {
        if !Path::new(name).starts_with(GENERATED) || !Stamp::Generated.is_intact(&suite.text) {
            continue;
        }
        let tests: Vec<_> = suite.value.iter().filter_map(|line| Some(workspace.find_test(&line.entry)?.1)).collect();
        // A spec's suite has the name of the folder that its tests are in, and a copy has another.
        if tests.iter().all(|test| Path::new(test).starts_with(name)) {
            listed.insert(name.as_str());
        }
        let steps = tests.iter().filter_map(|test| workspace.universe.tests.get(*test)).flat_map(|test| &test.value);
        listed.extend(steps.filter_map(|step| Some(workspace.grain_of(step)?.value.name.as_str())));
        listed.extend(tests);
    }
    listed
}

fn wanted_files(workspace: &Workspace, all: &[Drafts]) -> (Wanted, Vec<(String, usize)>) {
    let (mut wanted, mut specs, mut whole_suite) = (Wanted::new(), Vec::new(), String::new());
    let mut want = |kind: Kind, name: &str, body: String| {
        let stamp = if kind == Kind::Grain { Stamp::GeneratedGrain } else { Stamp::Generated };
        wanted.insert(workspace.file_for(kind, name), WantedFile { name: name.to_owned(), stamp, body });
    };
    for Drafts { spec, frames } in all {
        let (mut suite, mut listed) = (String::new(), HashSet::new());
        for draft in frames.iter().filter(|draft| listed.insert(draft.name())) {
            want(Kind::Grain, &draft.grain, draft.text.clone());
            if let Some((name, steps)) = &draft.test {
                want(Kind::Test, name, steps_text(steps));
            }
            suite.push_str(&format!("{}\n", SuiteLine::text_for(draft.name())));
        }
        specs.push((spec.name.clone(), listed.len()));
        whole_suite.push_str(&suite);
        want(Kind::Suite, &format!("{GENERATED}/{}", spec.name), suite);
    }
    if !all.is_empty() {
        want(Kind::Suite, GENERATED, whole_suite);
    }
    (wanted, specs)
}
