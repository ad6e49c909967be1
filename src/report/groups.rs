//! Groups and verdicts as text for a terminal.

use std::io::{self, Write};

use itertools::Itertools;

use super::Report;
use super::text::{BOLD, DIM, colour};
use crate::model::Outcome;
use crate::model::text::{one_line, visible};
use crate::triage::{Group, Member};

const INDENT: &str = "        ";

/// What the verdicts say of a group: nothing, `intended`, or `1 new, 77 intended`.
pub fn verdict_words(report: &Report, group: &Group) -> Option<String> {
    let standing = report.standing_of(group);
    standing.is_judged().then(|| standing.verdict().map_or_else(|| standing.to_string(), |it| it.to_string()))
}

/// The notes and links of a group's verdicts, as lines of harmless text.
pub fn remarks(report: &Report, group: &Group) -> Vec<String> {
    let decisions = group.decisions(&report.results, &report.verdicts);
    decisions.iter().flat_map(|decision| [&decision.note, &decision.link]).flatten().map(|it| one_line(it)).collect()
}

/// Whether a remark can be made a link. No other scheme is, since a workspace may come from anyone.
pub(super) fn is_web_link(remark: &str) -> bool {
    let is_plain = remark.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>`".contains(&byte));
    is_plain && ["https://", "http://"].iter().any(|scheme| remark.starts_with(scheme))
}

/// `✗` while any of a group fails a run, in its colour.
fn glyph(report: &Report, group: &Group) -> String {
    let outcome = if report.standing_of(group).failing() > 0 { Outcome::Differs } else { Outcome::Same };
    let style = colour(outcome);
    format!("{style}{}{style:#}", outcome.glyph())
}

/// `  [intended]`, or nothing.
fn verdict_tag(report: &Report, group: &Group) -> String {
    verdict_words(report, group).map(|words| format!("  [{words}]")).unwrap_or_default()
}

/// One line for a group: its number, its size, its title, its verdict and its simplest example.
pub fn line(out: &mut impl Write, report: &Report, group: &Group) -> io::Result<()> {
    write!(out, "{} {:>2}. {:>9}  ", glyph(report, group), group.number, report.size_words(group))?;
    let example = visible(&report.example(group).name);
    writeln!(out, "{BOLD}{}{BOLD:#}{}  {DIM}{example}{DIM:#}", group.title, verdict_tag(report, group))?;
    report.dependence_words(group).iter().try_for_each(|words| writeln!(out, "{INDENT}{words}"))
}

/// One line for a command, a folder or a test: its size, its name, its verdict and the groups of its `shares`.
pub fn entry_line(out: &mut impl Write, report: &Report, entry: &Group, shares: &[Group]) -> io::Result<()> {
    write!(out, "{} {:>9}  ", glyph(report, entry), report.size_words(entry))?;
    let noun = if shares.len() == 1 { "group" } else { "groups" };
    let numbers = shares.iter().map(|share| share.number).join(", ");
    writeln!(out, "{BOLD}{}{BOLD:#}{}  {DIM}{noun} {numbers}{DIM:#}", entry.title, verdict_tag(report, entry))
}

/// All that a verdict on a group covers: each distinct change, and each command.
pub fn contents(out: &mut impl Write, report: &Report, group: &Group) -> io::Result<()> {
    for (index, change) in group.distinct_changes(&report.results).iter().enumerate() {
        write!(out, "{INDENT}{DIM}change {:<2} {:>9}{DIM:#}  ", index + 1, report.size_words(change))?;
        writeln!(out, "{}{}", change.title, verdict_tag(report, change))?;
    }
    let commands = group.commands(&report.results);
    writeln!(out, "{INDENT}{DIM}in{DIM:#} {}", commands.iter().map(|command| &command.title).join(", "))
}

/// The groups that a command, a folder or a test has a share in.
pub fn shares(out: &mut impl Write, report: &Report, shares: &[Group]) -> io::Result<()> {
    for share in shares {
        write!(out, "{INDENT}{DIM}group {:<2} {:>9}{DIM:#}  ", share.number, report.size_words(share))?;
        writeln!(out, "{}{}", share.title, verdict_tag(report, share))?;
    }
    Ok(())
}

/// The names of a group's tests, several to a line.
pub fn names(out: &mut impl Write, report: &Report, group: &Group, most: usize) -> io::Result<()> {
    const WIDTH: usize = 100;
    let is_mixed = report.standing_of(group).verdict().is_none() && report.standing_of(group).is_judged();
    let is_new = |member: &Member| is_mixed && member.verdict(&report.results, &report.verdicts).is_none();
    let mut names: Vec<_> = (group.members.iter())
        .map(|member| {
            format!(
                "{}{}",
                visible(report.results[member.result].test_name()),
                if is_new(member) { " (new)" } else { "" }
            )
        })
        .unique()
        .collect();
    let more = names.drain(most.min(names.len())..).count();
    names.extend((more > 0).then(|| format!("… and {more} more")));
    let mut line = String::new();
    for name in names {
        if !line.is_empty() && line.len() + name.len() > WIDTH - INDENT.len() {
            writeln!(out, "{INDENT}{}", std::mem::take(&mut line).trim_end())?;
        }
        line.extend([&name, "  "]);
    }
    writeln!(out, "{INDENT}{}", line.trim_end())
}

/// The known bugs that are gone in a pair.
pub fn fixed(out: &mut impl Write, report: &Report, pair: usize) -> io::Result<()> {
    let style = colour(Outcome::Same);
    report.fixed.iter().filter(|fixed| fixed.pair == pair).try_for_each(|fixed| {
        let others = if fixed.tests.len() > 1 { format!(" and {} more", fixed.tests.len() - 1) } else { String::new() };
        let (test, title) = (visible(&fixed.tests[0]), one_line(&fixed.decision.title));
        writeln!(out, "{style}✓ fixed  {style:#} {test}{others}  {DIM}the known bug is gone: {title}{DIM:#}")
    })
}
