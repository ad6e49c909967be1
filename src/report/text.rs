//! Results as text for a terminal, with colours that the stream may strip.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::line::Spelling;
use super::{Report, ShownScripts, groups, idle, renewals, unified};
use crate::compare::{Comparison, Section};
use crate::model::Outcome;
use crate::model::text::{counted, one_line, shortened, visible, visible_lines};
use crate::store::{Plan, RunRecord, TestResult};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// How many tests of one outcome a summary names. `diff` and `--format json` have them all.
const MOST_LISTED: usize = 200;
/// With more differing tests than this, a pair is told group by group.
const FEW: usize = 5;

pub fn colour(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Same => AnsiColor::Green.on_default(),
        Outcome::Noisy => AnsiColor::Yellow.on_default(),
        Outcome::Differs => AnsiColor::Red.on_default(),
        Outcome::Error => AnsiColor::Magenta.on_default(),
        Outcome::Skipped => DIM,
    }
}

/// The pair with this index, or the single version.
pub fn pair_title(plan: &Plan, pair: usize) -> String {
    visible(plan.pairs().nth(pair).map_or_else(|| plan.arrow(), |(old, new)| format!("{old} → {new}")))
}

/// The counts of a pair, in words that fit a single version too.
pub fn counts(report: &Report, pair: usize) -> String {
    let (mut tally, standing) = (report.tally(pair).to_string(), report.standing(pair));
    if standing.is_judged() {
        tally = tally.replace("differs", &format!("differs ({standing})"));
    }
    let findings = report.of_pair(pair).filter(|it| it.is_finding() && it.outcome == Outcome::Differs).count();
    match (report.run.plan.is_single(), findings) {
        (true, _) => tally.replace("same", "ran"),
        (false, 0) => tally,
        (false, _) => format!("{tally}; {}", counted(findings, "finding")),
    }
}

/// Everything in a run that is worth a look, and its counts.
pub fn summary(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let plan = &report.run.plan;
    for pair in report.pairs() {
        if plan.versions.len() > 2 {
            writeln!(out, "{BOLD}{}{BOLD:#}", pair_title(plan, pair))?;
        }
        let is_grouped = has_many_differences(report, pair);
        for group in report.groups_of(pair).filter(|_| is_grouped).take(MOST_LISTED) {
            groups::line(out, report, group)?;
            if group.members.len() > 1 && report.standing_of(group).failing() > 0 {
                groups::names(out, report, group, MOST_LISTED)?;
            }
        }
        if let Some(more) = report.groups_of(pair).count().checked_sub(MOST_LISTED).filter(|more| *more > 0) {
            writeln!(out, "  … and {}", counted(more, "more group"))?;
        }
        let outcomes = [Outcome::Differs, Outcome::Error, Outcome::Noisy, Outcome::Same];
        for outcome in outcomes.into_iter().skip(usize::from(is_grouped)) {
            let results = report.of_pair(pair).filter(|it| it.outcome == outcome && !it.summary.is_empty());
            list(out, report, &results.collect::<Vec<_>>())?;
        }
        groups::fixed(out, report, pair)?;
        renewals::list(out, report, pair)?;
        idle::list(out, report, pair)?;
    }
    totals(out, report)
}

pub fn has_many_differences(report: &Report, pair: usize) -> bool {
    // Only a group can say how it depends on configuration.
    let few = if report.run.plan.configurations.len() > 1 { 0 } else { FEW };
    report.of_pair(pair).filter(|result| result.outcome == Outcome::Differs).count() > few
}

fn is_note(result: &TestResult) -> bool {
    result.is_finding() && result.outcome == Outcome::Same
}

/// Whether `next` only repeats the note on a banner that `one` has, for another user.
pub fn repeats_note(one: &TestResult, next: &TestResult) -> bool {
    is_note(one) && is_note(next) && (one.pair, &one.summary) == (next.pair, &next.summary)
}

/// ` [intended]`, or nothing.
fn verdict_tag(report: &Report, result: &TestResult) -> String {
    report.verdict(result).map(|verdict| format!(" [{verdict}]")).unwrap_or_default()
}

/// A line of counts for each pair.
pub fn totals(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let RunRecord { id, plan, finished, .. } = &report.run;
    let state = if finished.is_some() { "" } else { " (unfinished)" };
    let mut within = match plan.configurations.as_slice() {
        [] => String::new(),
        [only] => format!(", with {}", shortened(&only.to_string(), 60)),
        all => format!(", in {} configurations", all.len()),
    };
    if let Some(shards) = &plan.shards {
        within.push_str(&format!(", in {shards}"));
    }
    report.pairs().try_for_each(|pair| {
        writeln!(out, "{BOLD}run {id}{BOLD:#}  {}: {}{within}{state}", pair_title(plan, pair), counts(report, pair))
    })
}

/// Errors and notes tend to be the same for many tests, and are told once.
fn list(out: &mut impl Write, report: &Report, results: &[&TestResult]) -> io::Result<()> {
    let is_repeat =
        |one: &&TestResult, other: &&TestResult| one.outcome != Outcome::Differs && one.summary == other.summary;
    let runs: Vec<_> = results.chunk_by(is_repeat).collect();
    for run in runs.iter().take(MOST_LISTED) {
        let (first, style) = (run[0], colour(run[0].outcome));
        let (glyph, word) =
            if first.outcome == Outcome::Same { ("·", "note") } else { (first.outcome.glyph(), first.outcome.name()) };
        let others = if run.len() > 1 { format!(" and {} more", run.len() - 1) } else { String::new() };
        // A note on the banner says what it is about.
        let name = if is_note(first) {
            String::new()
        } else {
            format!("{}{others}{}  ", visible(&first.name), verdict_tag(report, first))
        };
        writeln!(out, "{style}{glyph} {word:7}{style:#} {name}{DIM}{}{DIM:#}", without_name(first))?;
    }
    let left_out: usize = runs.iter().skip(MOST_LISTED).map(|run| run.len()).sum();
    if left_out > 0 { writeln!(out, "  … and {left_out} more") } else { Ok(()) }
}

/// The summary of a grain that ran alone need not name it again.
fn without_name(result: &TestResult) -> String {
    let own_title = format!("grain 1 of 1: {}", visible(result.test_name()));
    let rest = result.summary.strip_prefix(&own_title);
    // After a comma comes the channel.
    let rest = rest.and_then(|rest| rest.strip_prefix(": ").or_else(|| rest.strip_prefix(", ")));
    visible(rest.unwrap_or(&result.summary))
}

/// One line of the list of runs.
pub fn run_line(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let RunRecord { id, plan, started, finished } = &report.run;
    let started = jiff::tz::TimeZone::system().to_datetime(*started).strftime("%Y-%m-%d %H:%M").to_string();
    let counts: Vec<_> = report.pairs().map(|pair| counts(report, pair)).collect();
    let state = if finished.is_some() { "" } else { " (unfinished)" };
    writeln!(
        out,
        "{BOLD}{id:>4}{BOLD:#}  {started}  {}  {}  {}{state}",
        visible(plan.title()),
        visible(plan.arrow()),
        counts.join(" | ")
    )
}

/// The heading of one result.
pub fn heading(out: &mut impl Write, report: &Report, result: &TestResult) -> io::Result<()> {
    let (outcome, style) = (result.outcome, colour(result.outcome));
    writeln!(
        out,
        "{style}{} {outcome}{style:#} {BOLD}{}{BOLD:#}{}  {}",
        outcome.glyph(),
        visible(&result.name),
        verdict_tag(report, result),
        pair_title(&report.run.plan, result.pair)
    )?;
    report.run.plan.configuration_of(result).map_or(Ok(()), |it| writeln!(out, "{DIM}with {it}{DIM:#}"))
}

/// All that a comparison found: its differences, and its noise with the evidence and the rules proposed.
pub fn comparison(out: &mut impl Write, comparison: &Comparison, spelling: Spelling) -> io::Result<()> {
    comparison.note.iter().try_for_each(|note| writeln!(out, "{}", visible_lines(note)))?;
    let mut scripts = ShownScripts::default();
    for difference in &comparison.differences {
        section_after(out, difference, "", &mut scripts, spelling)?;
    }
    for noise in &comparison.noise {
        section_after(out, &noise.evidence, "noise in ", &mut scripts, spelling)?;
        for proposal in &noise.proposals {
            writeln!(out, "{DIM}proposed: {}{DIM:#}", one_line(proposal.toml().trim()))?;
        }
    }
    Ok(())
}

/// Some sections of one test.
pub fn sections(out: &mut impl Write, sections: &[Section]) -> io::Result<()> {
    let mut scripts = ShownScripts::default();
    sections.iter().try_for_each(|section| section_after(out, section, "", &mut scripts, Spelling::Readable))
}

/// A section that stands alone.
pub fn section(out: &mut impl Write, section: &Section, prefix: &str) -> io::Result<()> {
    section_after(out, section, prefix, &mut ShownScripts::default(), Spelling::Readable)
}

fn section_after(
    out: &mut impl Write,
    section: &Section,
    prefix: &str,
    scripts: &mut ShownScripts,
    spelling: Spelling,
) -> io::Result<()> {
    let title = AnsiColor::Cyan.on_default();
    writeln!(out, "{title}── {prefix}{}{title:#}", section.title)?;
    scripts.lines_for(section).iter().try_for_each(|line| writeln!(out, "{BOLD}{line}{BOLD:#}"))?;
    section.remark.iter().try_for_each(|remark| writeln!(out, "{DIM}{remark}{DIM:#}"))?;
    unified::write_hunks(out, section, spelling)
}
