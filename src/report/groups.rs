//! Groups and verdicts as text for a terminal.

use std::io::{self, Write};

use itertools::Itertools;

use super::Report;
use super::text::{BOLD, DIM, colour};
use crate::model::Outcome;
use crate::model::text::{one_line, visible};
use crate::triage::{Group, Member};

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

/// One line for a group: its number, its size, its title, its verdict and its simplest example.
pub fn line(out: &mut impl Write, report: &Report, group: &Group) -> io::Result<()> {
    let fails = report.standing_of(group).failing() > 0;
    let outcome = if fails { Outcome::Differs } else { Outcome::Same };
    let (style, size) = (colour(outcome), report.size_words(group));
    let verdict = verdict_words(report, group).map(|words| format!("  [{words}]")).unwrap_or_default();
    write!(out, "{style}{}{style:#} {:>2}. {size:>9}  ", outcome.glyph(), group.number)?;
    let example = visible(&report.example(group).name);
    writeln!(out, "{BOLD}{}{BOLD:#}{verdict}  {DIM}{example}{DIM:#}", group.title)?;
    report.dependence_words(group).iter().try_for_each(|words| writeln!(out, "        {words}"))
}

/// The names of a group's tests, several to a line.
pub fn names(out: &mut impl Write, report: &Report, group: &Group, most: usize) -> io::Result<()> {
    const INDENT: &str = "        ";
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
