//! Some of a test's steps as a new test, such as those that a crash kept from running.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::target::stopping_grain;
use crate::model::text::{counted, one_line, visible};
use crate::model::{CorpusName, Hash, Problem, Result};
use crate::run::Selection;
use crate::store::{Plan, Store, TestResult};
use crate::workspace::{COPIES_FOLDER, Edit, Kind, OneFileCorpus, StepLine, Workspace};

/// Some of the steps of a test, as a new test that is not saved yet.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// What it is called unless the tester names it, without an extension.
    stem: String,
    comment: String,
    directives: BTreeSet<String>,
    pub steps: Vec<StepLine>,
    pub files: Vec<ShrunkFile>,
}

/// What is left of the corpus file of one step.
#[derive(Clone, Debug)]
pub struct ShrunkFile {
    /// An index of the excerpt's steps.
    pub step: usize,
    pub original: PathBuf,
    pub size_before: usize,
    pub bytes: Vec<u8>,
    /// False if the search stopped at its limit.
    pub is_least: bool,
}

impl ShrunkFile {
    /// Where it is saved. Other contents get another folder, so nothing is overwritten.
    pub fn saved_path(&self) -> PathBuf {
        let name = self.original.file_name().unwrap_or_default().to_string_lossy();
        Path::new(COPIES_FOLDER).join("shrunk").join(self.id()).join(name.replace(char::REPLACEMENT_CHARACTER, "_"))
    }

    fn id(&self) -> String {
        Hash::of_value(&(self.original.as_os_str().as_encoded_bytes(), &self.bytes)).short()[..8].to_owned()
    }

    /// How far it came, as one line of harmless text.
    pub fn summary(&self) -> String {
        let name = visible(self.original.as_os_str().as_encoded_bytes());
        let limit = if self.is_least { "" } else { ", where the search reached its limit" };
        format!("{} of {} in {name}{limit}", self.bytes.len(), counted(self.size_before, "byte"))
    }

    /// Its first lines, as harmless text.
    pub fn first_lines(&self) -> Vec<String> {
        const MOST: usize = 20;
        let mut lines: Vec<_> = self.bytes.lines().take(MOST + 1).map(visible).collect();
        if let Some(last) = lines.get_mut(MOST) {
            *last = "…".to_owned();
        }
        lines
    }
}

impl Excerpt {
    pub(super) fn new(workspace: &Workspace, folder: &str, test: &str, kept: &[usize], comment: String) -> Self {
        let lines = workspace.step_lines(test);
        let stem = Kind::Grain.stem(Kind::Test.stem(CorpusName::without_file(test)));
        let stem = format!("{folder}/{}", stem.strip_prefix(&format!("{folder}/")).unwrap_or(stem));
        let directives = workspace.inherited_directives().remove(test).unwrap_or_default();
        let steps = kept.iter().filter_map(|index| lines.get(*index).cloned()).collect();
        Self { stem, comment, directives, steps, files: Vec::new() }
    }

    pub(super) fn with_files(self, files: Vec<ShrunkFile>) -> Self {
        Self { files, ..self }
    }

    /// Plans to save it, and gives its name. With no `name` it takes a free one, or that of an earlier copy of
    /// itself, in which case the edit is empty.
    pub fn edit(&self, workspace: &Workspace, name: Option<&str>) -> Result<(String, Edit)> {
        let mut edit = Edit::new("");
        let mut steps = self.steps.clone();
        for file in &self.files {
            let step = &mut steps[file.step];
            step.grain = edit.add_one_file_corpus(
                workspace,
                &OneFileCorpus {
                    like: step,
                    grain: &format!("shrunk/{}.gr", file.id()),
                    original: &file.original,
                    path: &file.saved_path(),
                    bytes: &file.bytes,
                },
            )?;
        }
        let head = [format!("# {}", one_line(&self.comment))].into_iter().chain(self.directives.iter().cloned());
        let text: String = head.chain(steps.iter().map(StepLine::to_string)).map(|line| line + "\n").collect();
        let held = |name: &str| workspace.source(Kind::Test, name).map(|(_, text)| text);
        let numbered = (2..).map(|number| format!("{}-{number}", self.stem));
        let mut names = [self.stem.clone()].into_iter().chain(numbered).map(|name| Kind::Test.full_name(&name));
        let name = name.map(|name| Kind::Test.full_name(name));
        let name = name.or_else(|| names.find(|name| held(name).is_none_or(|held| held == text))).unwrap_or_default();
        if held(&name) == Some(&text) {
            edit.summary = format!("{name} is saved already");
            return Ok((name, edit));
        }
        edit.write(workspace, &workspace.file_for(Kind::Test, &workspace.free_name(Kind::Test, &name)?), None, &text)?;
        edit.summary = format!("Created {name}");
        Ok((name, edit))
    }
}

/// If a session of this result ended in mid-test: the test without the grain that ended it, so that the later grains
/// run, in the state that the earlier ones leave.
pub fn past_crash(workspace: &Workspace, store: &Store, result: &TestResult) -> Result<Option<Excerpt>> {
    let Some(samples) = store.samples(&result.samples)? else { return Ok(None) };
    let (grains, name) = (&samples.old[0].grains, result.test_name());
    let Some(crashed) = stopping_grain(&samples).filter(|index| index + 1 < grains.len()) else { return Ok(None) };
    if !workspace.test(name)?.steps.iter().map(|step| &step.grain.name).eq(grains.iter().map(|grain| &grain.name)) {
        return Err(Problem::new(format!("`{name}` has changed since it ran")).hint("run it again").into());
    }
    let kept: Vec<_> = (0..grains.len()).filter(|index| *index != crashed).collect();
    let comment = format!("{name} without grain {}, {}, which ended its session.", crashed + 1, grains[crashed].name);
    Ok(Some(Excerpt::new(workspace, "past-crash", name, &kept, comment)))
}

/// A run of `suite` as `result` was run: on its pair, and in its configuration.
pub fn run_like(plan: &Plan, result: &TestResult, suite: String) -> Selection {
    let versions = plan.versions.iter().skip(result.pair).take(2).map(|version| version.name.clone()).collect();
    let configurations = Vec::from_iter(plan.configuration_of(result).cloned());
    Selection { suite, versions, configurations, ..Selection::default() }
}
