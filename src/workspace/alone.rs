//! Grains that mean nothing without the steps before them, and so never run alone unless they are named.

use std::collections::HashSet;

use super::Workspace;
use super::formats::DIRECTIVE;
use crate::model::Problem;

/// The line that says so.
pub const NEVER_ALONE: &str = "#@ alone: no";

/// Reads the value of the directive `alone`.
pub(super) fn parse_alone(value: &str) -> Result<bool, Problem> {
    match value.trim() {
        "yes" => Ok(true),
        "no" => Ok(false),
        other => Err(Problem::new(format!("`alone` is `yes` or `no`, not `{other}`"))),
    }
}

fn is_never_alone(grain_text: &str) -> bool {
    let mut directives = grain_text.lines().filter_map(|line| line.strip_prefix(DIRECTIVE)?.split_once(':'));
    directives.any(|(name, value)| name.trim() == "alone" && parse_alone(value) == Ok(false))
}

impl Workspace {
    /// `names`, with each grain that never runs alone replaced by the tests that it is a step of.
    pub(super) fn without_lone_steps<'a>(&'a self, names: Vec<&'a str>) -> Vec<&'a str> {
        let is_step = |name: &&str| self.universe.grains.get(*name).is_some_and(|grain| is_never_alone(&grain.text));
        let steps: HashSet<_> = names.iter().copied().filter(is_step).collect();
        if steps.is_empty() {
            return names;
        }
        let mut kept: Vec<_> = names.into_iter().filter(|name| !steps.contains(name)).collect();
        let listed: HashSet<_> = kept.iter().copied().collect();
        for (name, test) in &self.universe.tests {
            let mut grains = test.value.iter().filter_map(|step| self.grain_of(step));
            if !listed.contains(name.as_str()) && grains.any(|grain| steps.contains(grain.value.name.as_str())) {
                kept.push(name);
            }
        }
        kept
    }

    /// The tests that a name, a folder or a glob has `matched`. A grain that is named runs alone, whatever it says.
    pub(super) fn tests_to_run<'a>(&'a self, entry: &str, matched: Vec<&'a str>) -> Vec<&'a str> {
        if self.find_test(entry).is_some_and(|(_, name)| matched == [name]) {
            return matched;
        }
        self.without_lone_steps(matched)
    }
}
