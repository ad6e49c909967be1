//! Bringing the generated files in line with the specs, without losing anything that a person wrote.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::drafts::steps_text;
use super::{Drafts, GENERATED, all_drafts};
use crate::model::text::counted;
use crate::model::{Result, Trouble};
use crate::workspace::{Edit, Source, Stamp, StepLine, SuiteLine, Workspace, read_text};

/// What generating would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct Generation {
    pub edit: Edit,
    /// Each spec that has a command, with its number of tests.
    pub specs: Vec<(String, usize)>,
    pub written: usize,
    pub removed: usize,
    /// Files that a spec would replace, had they not been edited.
    pub edited: Vec<PathBuf>,
    /// Files that no frame gives any longer, but that a test, a suite or `prepare.test` names.
    pub in_use: Vec<PathBuf>,
}

type Wanted = BTreeMap<PathBuf, (Stamp, String)>;

impl Generation {
    pub fn plan(workspace: &Workspace) -> Result<Self> {
        Trouble::unless_empty([&workspace.config_problems[..], &workspace.universe.problems].concat())?;
        let drafts = all_drafts(workspace)?;
        let (wanted, specs) = wanted_files(workspace, &drafts);
        let tests = specs.iter().map(|(_, tests)| tests).sum();
        let edit = Edit::new(format!("Generated {} from {}", counted(tests, "test"), counted(specs.len(), "spec")));
        let mut plan = Self { edit, specs, written: 0, removed: 0, edited: Vec::new(), in_use: Vec::new() };
        for (file, (stamp, body)) in &wanted {
            if stamp.would_lose_work(&workspace.root, file) {
                plan.edited.push(file.clone());
                continue;
            }
            let (seen, text) = (read_text(&workspace.root, file).ok(), stamp.on(body));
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
        let mut named: HashSet<_> = new_steps.filter_map(grain_name).chain(workspace.prepare_test()).collect();
        for (name, suite) in &universe.suites {
            if self.stays_as_it_is(workspace, wanted, (name, suite), Stamp::Generated, &named)? {
                named.extend(suite.value.iter().filter_map(|line| Some(workspace.find_test(&line.entry)?.1)));
            }
        }
        for (name, test) in &universe.tests {
            if self.stays_as_it_is(workspace, wanted, (name, test), Stamp::Generated, &named)? {
                named.extend(test.value.iter().filter_map(grain_name));
            }
        }
        for grain in &universe.grains {
            self.stays_as_it_is(workspace, wanted, grain, Stamp::GeneratedGrain, &named)?;
        }
        Ok(())
    }

    /// Plans to remove the file if it is stale, and tells whether it is neither removed nor generated anew.
    fn stays_as_it_is<T>(
        &mut self,
        workspace: &Workspace,
        wanted: &Wanted,
        (name, source): (&String, &Source<T>),
        stamp: Stamp,
        named: &HashSet<&str>,
    ) -> Result<bool> {
        // A generated file that was moved elsewhere is the tester's.
        if !Path::new(name).starts_with(GENERATED) || !stamp.is_intact(&source.text) {
            return Ok(true);
        }
        if wanted.contains_key(&source.file) {
            return Ok(false);
        }
        if named.contains(name.as_str()) {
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

fn wanted_files(workspace: &Workspace, all: &[Drafts]) -> (Wanted, Vec<(String, usize)>) {
    let paths = &workspace.config.paths;
    let (mut wanted, mut specs, mut whole_suite) = (Wanted::new(), Vec::new(), String::new());
    for Drafts { spec, frames } in all {
        let (mut suite, mut listed) = (String::new(), HashSet::new());
        for draft in frames.iter().filter(|draft| listed.insert(draft.name())) {
            wanted.insert(paths.grains.join(&draft.grain), (Stamp::GeneratedGrain, draft.text.clone()));
            if let Some((name, steps)) = &draft.test {
                wanted.insert(paths.universe.join(name), (Stamp::Generated, steps_text(steps)));
            }
            suite.push_str(&format!("{}\n", SuiteLine::text_for(draft.name())));
        }
        specs.push((spec.name.clone(), listed.len()));
        whole_suite.push_str(&suite);
        wanted.insert(paths.suites.join(format!("{GENERATED}/{}.suite", spec.name)), (Stamp::Generated, suite));
    }
    if !all.is_empty() {
        wanted.insert(paths.suites.join(format!("{GENERATED}.suite")), (Stamp::Generated, whole_suite));
    }
    (wanted, specs)
}
