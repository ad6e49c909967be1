//! Results as JSON. `docs/commands.md` describes the fields.

use serde_json::{Value, json};

use super::{Hunk, Report, hunks};
use crate::compare::{Channel, Comparison, Noise, ProposedRule, Section};
use crate::model::{Configuration, Decision, Outcome, Problem, Trouble};
use crate::store::TestResult;
use crate::triage::{Fixed, Group, Renewal};
use crate::workspace::Verdicts;

/// A run. `describe` gives the object for each test and finding, or `None` to leave it out.
pub fn run(report: &Report, mut describe: impl FnMut(&TestResult) -> Option<Value>) -> Value {
    let plan = &report.run.plan;
    let mut numbers = vec![Vec::new(); report.results.len()];
    for group in &report.groups {
        group.members.iter().for_each(|member| numbers[member.result].push(group.number));
    }
    let mut results = |pair, findings: bool| -> Vec<Value> {
        let wanted = |(_, result): &(usize, &TestResult)| result.pair == pair && result.is_finding() == findings;
        let described = report.results.iter().enumerate().filter(wanted).filter_map(|(index, result)| {
            let mut document = describe(result)?;
            if result.outcome == Outcome::Differs {
                (document["verdict"], document["groups"]) = (json!(report.verdict(result)), json!(numbers[index]));
            }
            Some(document)
        });
        described.collect()
    };
    let mut document = heading(report);
    let pair = |pair| {
        let mut document = listed_pair(report, pair);
        document["groups"] = report.groups_of(pair).map(|it| group(report, it)).collect();
        (document["findings"], document["tests"]) = (results(pair, true).into(), results(pair, false).into());
        document
    };
    document["pairs"] = (0..plan.pairs().count()).map(pair).collect();
    if plan.is_single() {
        document["tests"] = results(0, false).into();
    }
    document
}

/// A run without its tests, for the list of runs.
pub fn listed_run(report: &Report) -> Value {
    let mut document = heading(report);
    document["pairs"] = (0..report.run.plan.pairs().count()).map(|pair| listed_pair(report, pair)).collect();
    document
}

fn listed_pair(report: &Report, pair: usize) -> Value {
    let (old, new) = report.run.plan.pairs().nth(pair).unzip();
    let fixed = report.fixed.iter().filter(|fixed| fixed.pair == pair).map(|Fixed { decision, tests, .. }| {
        json!({"change": decision.title, "note": decision.note, "link": decision.link, "tests": tests})
    });
    json!({
        "old": old, "new": new, "counts": counts(report, pair), "verdicts": report.standing(pair),
        "fixed": fixed.collect::<Vec<_>>(), "renewals": report.renewals_of(pair).map(renewal).collect::<Vec<_>>(),
        "compared_nothing": report.has_compared_nothing(pair),
    })
}

fn renewal(renewal: &Renewal) -> Value {
    let decision = &renewal.decision;
    json!({
        "id": renewal.id, "verdict": decision.verdict, "change": decision.title, "note": decision.note,
        "link": decision.link, "tests": renewal.tests,
    })
}

pub fn group(report: &Report, group: &Group) -> Value {
    let (standing, (old, new)) = (report.standing_of(group), report.run.plan.pairs().nth(group.pair).unzip());
    let mut document = json!({
        "group": group.number, "old": old, "new": new, "title": group.title, "severity": group.severity,
        "verdict": standing.verdict(), "verdicts": standing, "notes": super::groups::remarks(report, group),
        "example": report.example(group).name,
        "tests": report.tests_of(group),
    });
    if let Some(id) = report.custom_id(group) {
        document["custom"] = id.into();
    }
    if let Some(dependence) = report.dependence(group) {
        let word = |varies| if varies { "dependent" } else { "independent" };
        let blame = report.blame(group);
        document["configuration"] = json!({
            "suite": word(dependence.varies_for_suite()), "test": word(dependence.varies_by_test),
            "showing": dependence.showing, "of": dependence.judged,
            "cause": blame.map(ToString::to_string), "causes": blame.map(|blame| &blame.causes),
        });
    }
    document
}

/// A command, a folder or a test, with its `shares` in groups.
pub fn entry(report: &Report, entry: &Group, shares: &[Group]) -> Value {
    let standing = report.standing_of(entry);
    let (old, new) = report.run.plan.pairs().nth(entry.pair).unzip();
    let groups: Vec<_> = shares.iter().map(|share| share.number).collect();
    json!({
        "name": entry.title, "old": old, "new": new, "severity": entry.severity, "verdict": standing.verdict(),
        "verdicts": standing, "groups": groups, "tests": report.tests_of(entry),
    })
}

/// The distinct changes of a group, or its commands.
pub fn parts(report: &Report, parts: &[Group]) -> Value {
    parts.iter().map(|part| json!({"name": part.title, "tests": report.tests_of(part)})).collect()
}

pub fn verdicts(verdicts: &Verdicts) -> Value {
    let described = |(id, Decision { verdict, title, note, link, tests, .. }): (&str, &Decision)| {
        let tests: Vec<_> = tests.keys().collect();
        json!({"id": id, "verdict": verdict, "change": title, "note": note, "link": link, "tests": tests})
    };
    verdicts.all().map(described).collect()
}

fn heading(report: &Report) -> Value {
    let run = &report.run;
    let mut document = json!({
        "run": run.id.to_string(),
        "suite": run.plan.suite,
        "versions": run.plan.versions.iter().map(|version| &version.name).collect::<Vec<_>>(),
        "started": run.started.to_string(),
        "finished": run.finished.map(|time| time.to_string()),
    });
    if let Some(shards) = &run.plan.shards {
        document["shards"] = json!({"numbers": shards.numbers, "count": shards.count});
    }
    if !run.plan.configurations.is_empty() {
        let described = |it: &Configuration| json!({"id": it.id(), "options": it.0.iter().cloned().collect::<Value>()});
        document["configurations"] = run.plan.configurations.iter().map(described).collect();
    }
    document
}

fn counts(report: &Report, pair: usize) -> Value {
    let tally = report.tally(pair);
    Outcome::ALL.iter().map(|outcome| (outcome.name(), tally.of(*outcome))).collect()
}

pub fn result(result: &TestResult) -> Value {
    let mut document = json!({"name": result.test_name(), "outcome": result.outcome});
    if let Some(id) = result.configuration_id() {
        document["configuration"] = id.into();
    }
    if !result.summary.is_empty() {
        document["summary"] = result.summary.as_str().into();
    }
    document
}

/// A result with all that its comparison found.
pub fn compared(test: &TestResult, comparison: &Comparison) -> Value {
    let mut document = result(test);
    document["differences"] = comparison.differences.iter().map(section).collect();
    let noise = |noise: &Noise| {
        let proposals: Vec<_> = noise.proposals.iter().map(ProposedRule::toml).collect();
        json!({"evidence": section(&noise.evidence), "proposals": proposals})
    };
    document["noise"] = comparison.noise.iter().map(noise).collect();
    document
}

pub fn section(section: &Section) -> Value {
    let (hunks, is_coarse) = hunks(section);
    let hunk = |hunk: &Hunk| {
        let lines: Vec<_> = hunk.iter().map(|line| format!("{}{}", line.sign.character(), line.text())).collect();
        json!({"line": hunk[0].number, "lines": lines})
    };
    json!({
        "part": section.title, "channel": section.part.channel().map(Channel::name), "script": section.script,
        "remark": section.remark, "coarse": is_coarse, "hunks": hunks.iter().map(hunk).collect::<Vec<_>>(),
    })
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
