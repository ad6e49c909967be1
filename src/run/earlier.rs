//! Which results of an earlier run still hold, for a run that is resumed and for the next round of watch mode.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::{Engine, Request};
use crate::inputs::Files;
use crate::model::{Hash, Problem, Result, Test, text};
use crate::store::TestResult;
use crate::subject::{Subject, test_key};

#[derive(Default)]
pub(super) struct Earlier {
    /// Each is at its place in the request.
    pub kept: Vec<TestResult>,
    pub outdated: Vec<TestResult>,
}

/// Covers all that the results of `test` rest on, apart from files.
pub(super) fn result_key(subjects: &[Arc<Subject>], test: &Test) -> Hash {
    let versions: Vec<_> = subjects.iter().map(|subject| subject.key).collect();
    Hash::of_value(&(versions, test_key(test)))
}

impl Request {
    /// The results that still hold of the run that it resumes, if any. The others are removed.
    pub(super) fn kept_results(&self, engine: &Engine) -> Result<Vec<TestResult>> {
        let Some(run) = &self.resumes else { return Ok(Vec::new()) };
        let results = engine.store.results(run.id, &engine.workspace.config.rules)?;
        if run.finished.is_none() {
            let Earlier { kept, outdated } = self.sort_out(results, &engine.files);
            return engine.store.remove_results(run.id, &outdated).map(|()| kept);
        }
        // A run that has finished stays as it is, but must not pass for one on today's files.
        let outdated = self.sort_out(results.clone(), &engine.files).outdated;
        let Some(stale) = outdated.iter().find(|it| it.samples.inputs.is_some() && !it.is_deselected()) else {
            return Ok(results);
        };
        let changed = stale.manifests().find_map(|manifest| engine.files.first_change(manifest).ok()?);
        let name = changed.map_or_else(|| text::visible(&stale.name), |input| input.shown());
        Err(Problem::new(format!("{name} has changed since run {} finished", run.id)).hint("start a new run").into())
    }

    /// The versions must be built.
    pub(super) fn sort_out(&self, results: Vec<TestResult>, files: &Files) -> Earlier {
        let positions: HashMap<_, _> = self.names().into_iter().zip(0..).collect();
        let passes = self.passes();
        let pair_count = self.subjects.len().max(2) - 1;
        let holds = |result: &TestResult, position: usize| {
            let key = result_key(passes[position / self.tests.len()].1, &self.tests[position % self.tests.len()]);
            result.samples.inputs.as_ref().is_some_and(|inputs| inputs.key == key)
                && result.manifests().all(|manifest| files.holds(manifest))
                // Deciding again costs little, and the decision also rests on files that no session looked up.
                && !result.is_deselected()
        };

        let mut earlier = Earlier::default();
        let (findings, tests): (Vec<_>, Vec<_>) = results.into_iter().partition(TestResult::is_finding);
        for (name, results) in tests.into_iter().into_group_map_by(|result| result.name.clone()) {
            let position = positions.get(&name).copied().filter(|_| results.len() == pair_count);
            match position.filter(|position| results.iter().all(|result| holds(result, *position))) {
                Some(position) => earlier.kept.extend(results.into_iter().map(|it| TestResult { position, ..it })),
                None => earlier.outdated.extend(results),
            }
        }
        // Every session depends on all that the banner and the start state do.
        let configurations: HashSet<_> =
            earlier.kept.iter().map(|it| it.configuration_id().map(str::to_owned)).collect();
        for finding in findings {
            if configurations.contains(&finding.configuration_id().map(str::to_owned)) {
                earlier.kept.push(finding);
            } else {
                earlier.outdated.push(finding);
            }
        }
        earlier
    }
}
