//! Some of a test's steps as a new test, such as those that a crash kept from running.

use std::collections::BTreeSet;

use super::target::stopping_grain;
use crate::model::text::one_line;
use crate::model::{Problem, Result};
use crate::run::Selection;
use crate::store::{Plan, Store, TestResult};
use crate::workspace::{Edit, Kind, StepLine, Workspace};

/// Some of the steps of a test, as a new test that is not saved yet.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// What it is called unless the tester names it, without an extension.
    stem: String,
    comment: String,
    directives: BTreeSet<String>,
    pub steps: Vec<StepLine>,
}

impl Excerpt {
    pub(super) fn new(workspace: &Workspace, folder: &str, test: &str, kept: &[usize], comment: String) -> Self {
        let (lines, stem) = (workspace.step_lines(test), Kind::Grain.stem(Kind::Test.stem(test)));
        let stem = format!("{folder}/{}", stem.strip_prefix(&format!("{folder}/")).unwrap_or(stem));
        let directives = workspace.inherited_directives().remove(test).unwrap_or_default();
        Self { stem, comment, directives, steps: kept.iter().filter_map(|index| lines.get(*index).cloned()).collect() }
    }

    /// Plans to save it, and gives its name. With no `name` it takes a free one, or that of an earlier copy of
    /// itself, in which case the edit is empty.
    pub fn edit(&self, workspace: &Workspace, name: Option<&str>) -> Result<(String, Edit)> {
        let head = [format!("# {}", one_line(&self.comment))].into_iter().chain(self.directives.iter().cloned());
        let text: String = head.chain(self.steps.iter().map(StepLine::to_string)).map(|line| line + "\n").collect();
        let held = |name: &str| workspace.source(Kind::Test, name).map(|(_, text)| text);
        let numbered = (2..).map(|number| format!("{}-{number}", self.stem));
        let mut names = [self.stem.clone()].into_iter().chain(numbered).map(|name| Kind::Test.full_name(&name));
        let name = name.map(|name| Kind::Test.full_name(name));
        let name = name.or_else(|| names.find(|name| held(name).is_none_or(|held| held == text))).unwrap_or_default();
        if held(&name) == Some(&text) {
            return Ok((name.clone(), Edit::new(format!("{name} is saved already"))));
        }
        let edit = Edit::create(workspace, Kind::Test, &name, &text)?;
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
