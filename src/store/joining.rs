//! Making one run of the exported shards of a suite.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::archive::Contents;
use super::{Archive, Plan, TestResult};
use crate::model::{Outcome, Problem, Result, Shards, Trouble};

/// An archive that holds shards.
#[derive(Clone, Copy)]
struct Part<'a> {
    file: &'a Path,
    contents: &'a Contents,
    shards: &'a Shards,
}

/// The one run that `archives` hold together. While a shard is missing, it has not finished.
pub(super) fn join(archives: &[Archive]) -> Result<Contents> {
    if let [only] = archives
        && only.plan().shards.as_ref().is_none_or(|shards| shards.is_joined)
    {
        return Ok(only.contents.clone());
    }
    let parts = archives.iter().map(Part::of).collect::<Result<Vec<_>>>()?;
    let first = *parts.first().ok_or_else(|| Problem::new("no file was named"))?;
    for (one, other) in parts.iter().tuple_combinations() {
        one.check_fit(other)?;
    }
    let shards = Shards {
        numbers: parts.iter().flat_map(|part| &part.shards.numbers).copied().collect(),
        positions: parts.iter().flat_map(|part| &part.shards.positions).copied().sorted().collect(),
        is_joined: true,
        ..first.shards.clone()
    };
    if !shards.positions.iter().all_unique() {
        return Err(misfit("two shards hold the same test".to_owned()));
    }

    let mut tests = vec![String::new(); parts.iter().map(|part| part.contents.tests.len()).sum()];
    let mut results = Vec::new();
    for part in &parts {
        for (position, name) in part.contents.tests.iter().enumerate() {
            tests[part.position_in(&shards, position)].clone_from(name);
        }
        for result in &part.contents.results {
            results.push(TestResult { position: part.position_in(&shards, result.position), ..result.clone() });
        }
    }

    let is_whole = shards.missing().is_empty();
    let ends: Option<Vec<_>> = parts.iter().map(|part| part.contents.finished).collect();
    let plan = Plan {
        test_count: tests.len(),
        // A shard's search saw only its own tests.
        blames: Vec::new(),
        shards: if is_whole { None } else { Some(shards) },
        ..first.contents.plan.clone()
    };
    Ok(Contents {
        plan,
        started: parts.iter().map(|part| part.contents.started).min().unwrap_or_default(),
        finished: ends.filter(|_| is_whole).and_then(|ends| ends.into_iter().max()),
        tests,
        results: with_each_finding_once(results),
        attachments: first.contents.attachments.clone(),
    })
}

impl<'a> Part<'a> {
    fn of(archive: &'a Archive) -> Result<Self> {
        let Some(shards) = &archive.plan().shards else {
            let problem = Problem::new(format!("{} is a whole run, and not a shard", archive.file.display()));
            return Err(problem.hint("import it alone; only runs of `run --shard` are joined").into());
        };
        if shards.is_joined {
            return Err(misfit(format!("{} was itself joined from shards", archive.file.display())));
        }
        Ok(Self { file: archive.file, contents: &archive.contents, shards })
    }

    fn check_fit(&self, other: &Self) -> Result<()> {
        let files = format!("{} and {}", self.file.display(), other.file.display());
        if let Some(what) = self.first_difference(other) {
            return Err(misfit(format!("{files} are not shards of one run: they have other {what}")));
        }
        match self.shards.numbers.intersection(&other.shards.numbers).next() {
            Some(number) => Err(misfit(format!("{files} both hold shard {number}"))),
            None => Ok(()),
        }
    }

    fn first_difference(&self, other: &Self) -> Option<&'static str> {
        let plan = &self.contents.plan;
        let other_plan = &other.contents.plan;
        // A version's fingerprint covers its machine, so it is left out.
        let versions =
            |plan: &'_ Plan| plan.versions.iter().map(|it| (it.name.clone(), it.commit.clone())).collect_vec();
        if self.shards.count != other.shards.count {
            Some("numbers of shards")
        } else if versions(plan) != versions(other_plan) {
            Some("versions")
        } else if plan.configurations != other_plan.configurations {
            Some("configurations")
        } else if self.shards.whole != other.shards.whole {
            Some("tests, corpus files, rules or working trees")
        } else {
            None
        }
    }

    /// Where the test at `position` in this part stands in the run of all of `joined`.
    fn position_in(&self, joined: &Shards, position: usize) -> usize {
        let own = &self.shards.positions;
        let configuration = position / own.len();
        let in_suite = own[position % own.len()];
        configuration * joined.positions.len() + joined.positions.partition_point(|other| *other < in_suite)
    }
}

fn misfit(cause: String) -> Trouble {
    Problem::new(cause).hint("nothing was imported; name each shard of one run once").into()
}

/// Every shard looks at the banner and the start state. What the worst of them saw stands.
fn with_each_finding_once(results: Vec<TestResult>) -> Vec<TestResult> {
    let weight = |finding: &TestResult| match finding.outcome {
        Outcome::Skipped | Outcome::Same => 0,
        Outcome::Noisy => 1,
        Outcome::Differs => 2,
        Outcome::Error => 3,
    };
    let (mut findings, mut tests): (Vec<_>, Vec<_>) = results.into_iter().partition(TestResult::is_finding);
    findings.sort_by_key(weight);
    let worst: HashMap<_, _> = findings.into_iter().map(|it| ((it.pair, it.name.clone()), it)).collect();
    tests.extend(worst.into_values());
    tests
}
