//! Results as JSON. `docs/commands.md` describes the fields.

use serde_json::{Value, json};

use super::{Hunk, Report, hunks};
use crate::compare::{Comparison, Section};
use crate::model::{Outcome, Problem, Trouble};
use crate::store::TestResult;

/// A run. `describe` gives the object for each test and finding, or `None` to leave it out.
pub fn run(report: &Report, mut describe: impl FnMut(&TestResult) -> Option<Value>) -> Value {
    let plan = &report.run.plan;
    let mut results = |pair, findings: bool| -> Vec<Value> {
        report.of_pair(pair).filter(|result| result.is_finding() == findings).filter_map(&mut describe).collect()
    };
    let mut document = heading(report);
    let pair = |(pair, (old, new))| json!({"old": old, "new": new, "counts": counts(report, pair), "findings": results(pair, true), "tests": results(pair, false)});
    document["pairs"] = plan.pairs().enumerate().map(pair).collect();
    if plan.is_single() {
        document["tests"] = results(0, false).into();
    }
    document
}

/// A run without its tests, for the list of runs.
pub fn listed_run(report: &Report) -> Value {
    let mut document = heading(report);
    let pair = |(pair, (old, new))| json!({"old": old, "new": new, "counts": counts(report, pair)});
    document["pairs"] = report.run.plan.pairs().enumerate().map(pair).collect();
    document
}

fn heading(report: &Report) -> Value {
    let run = &report.run;
    json!({
        "run": run.id.to_string(),
        "suite": run.plan.suite,
        "versions": run.plan.versions.iter().map(|version| &version.name).collect::<Vec<_>>(),
        "started": run.started.to_string(),
        "finished": run.finished.map(|time| time.to_string()),
    })
}

fn counts(report: &Report, pair: usize) -> Value {
    let tally = report.tally(pair);
    Outcome::ALL.iter().map(|outcome| (outcome.name(), tally.of(*outcome))).collect()
}

pub fn result(result: &TestResult) -> Value {
    let mut document = json!({"name": result.name, "outcome": result.outcome});
    if !result.summary.is_empty() {
        document["summary"] = result.summary.as_str().into();
    }
    document
}

/// A result with all that its comparison found.
pub fn compared(test: &TestResult, comparison: &Comparison) -> Value {
    let mut document = result(test);
    document["differences"] = comparison.differences.iter().map(section).collect();
    let noise = comparison
        .noise
        .iter()
        .map(|noise| json!({"evidence": section(&noise.evidence), "proposals": noise.proposals}));
    document["noise"] = noise.collect();
    document
}

pub fn section(section: &Section) -> Value {
    let (hunks, is_coarse) = hunks(section);
    let hunk = |hunk: &Hunk| {
        let lines: Vec<_> = hunk.iter().map(|line| format!("{}{}", line.sign.character(), line.text())).collect();
        json!({"line": hunk[0].number, "lines": lines})
    };
    json!({"part": section.title, "remark": section.remark, "coarse": is_coarse, "hunks": hunks.iter().map(hunk).collect::<Vec<_>>()})
}

pub fn problems(problems: &[Problem]) -> Value {
    let problem = |problem: &Problem| {
        let location = problem.location.as_deref();
        let file = location.map(|location| location.file.to_string_lossy());
        json!({"file": file, "line": location.map(|location| location.line), "cause": problem.cause, "hint": problem.hint})
    };
    problems.iter().map(problem).collect()
}

pub fn trouble(trouble: &Trouble) -> Value {
    json!({"problems": problems(&trouble.0)})
}
