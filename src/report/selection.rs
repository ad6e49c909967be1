//! What selection found and decided, as text and as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::text::{BOLD, DIM, pair_title};
use super::{Report, json};
use crate::coverage::{ChangedFunction, Decisions, PairSelection};
use crate::model::text::{counted, one_line, visible};

/// How much of a list the text shows. JSON has it all.
const MOST_LISTED: usize = 12;

/// A run, with the changes of each pair and the reason for each test, if it selected.
pub fn run(report: &Report, selection: &Decisions) -> Value {
    let mut document = json::run(report, |result| {
        let mut test = json::result(result);
        if let Some(pair) = selection.get(result.pair).filter(|_| !result.is_finding()) {
            test["reason"] = pair.why(result.position).into();
        }
        Some(test)
    });
    for (index, pair) in selection.iter().enumerate() {
        document["pairs"][index]["selection"] = changes(pair);
    }
    document
}

pub fn changes(pair: &PairSelection) -> Value {
    let function = |it: &ChangedFunction| json!({"name": it.name, "file": it.file, "line": it.line, "cause": it.cause.to_string()});
    json!({
        "selected": pair.selected_count(),
        "changed": pair.impact.functions.iter().map(function).collect::<Value>(),
        "unreached": pair.unreached().map(function).collect::<Value>(),
        "files": pair.differing_files(),
        "unexplained": pair.impact.unexplained,
    })
}

/// What each pair selected and, if `tells_why`, the reason for each test.
pub fn summary(out: &mut impl Write, report: &Report, selection: &Decisions, tells_why: bool) -> io::Result<()> {
    for (index, pair) in selection.iter().enumerate() {
        overview(out, &pair_title(&report.run.plan, index), pair)?;
        for result in report.of_pair(index).filter(|result| tells_why && !result.is_finding()) {
            reason(out, pair, result.position, &result.name)?;
        }
    }
    Ok(())
}

pub fn reason(out: &mut impl Write, pair: &PairSelection, position: usize, name: &str) -> io::Result<()> {
    let decision = if pair.is_selected(position) { "run " } else { "skip" };
    writeln!(out, "  {decision} {}  {DIM}{}{DIM:#}", visible(name), pair.why(position))
}

pub fn overview(out: &mut impl Write, title: &str, pair: &PairSelection) -> io::Result<()> {
    let tests = counted(pair.reasons.len(), "test");
    let functions = match pair.impact.functions.len() {
        0 => String::new(),
        count => format!(", for {}", counted(count, "changed function")),
    };
    writeln!(out, "{BOLD}{title}{BOLD:#}  selected {} of {tests}{functions}", pair.selected_count())?;
    list(out, "Tests look up these, which differ", pair.differing_files().iter())?;
    let all = if pair.selected_count() == pair.reasons.len() { "test" } else { "test of the programs that differ" };
    list(out, &format!("Coverage cannot explain this, so every {all} is selected"), pair.impact.unexplained.iter())?;
    list(out, "No test reaches these changed functions", pair.unreached())
}

pub fn list(out: &mut impl Write, heading: &str, items: impl Iterator<Item = impl ToString>) -> io::Result<()> {
    let items: Vec<_> = items.collect();
    if !items.is_empty() {
        writeln!(out, "{heading}:")?;
    }
    items.iter().take(MOST_LISTED).try_for_each(|item| writeln!(out, "  {}", one_line(&item.to_string())))?;
    if items.len() > MOST_LISTED { writeln!(out, "  … and {} more", items.len() - MOST_LISTED) } else { Ok(()) }
}
