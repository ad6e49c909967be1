//! The verdicts that need renewal, as text for a terminal, and the words that every report has for them.

use std::io::{self, Write};

use super::Report;
use super::text::{DIM, colour};
use crate::model::Outcome;
use crate::model::text::{counted, one_line, visible};
use crate::triage::Renewal;

pub const GLYPH: &str = "↻";
pub const ADVICE: &str = "A verdict from an earlier Gristmill may no longer match its change. \
                          Give it again if the change is still the same.";

/// How many verdicts of a pair are listed, and how many tests of each. `--format json` has them all.
const MOST_VERDICTS: usize = 200;
const MOST_TESTS: usize = 10;

/// The verdict's note and link, as lines of harmless text.
pub fn remarks(renewal: &Renewal) -> Vec<String> {
    let decision = &renewal.decision;
    decision.note.iter().chain(&decision.link).map(|remark| one_line(remark)).collect()
}

/// Those of a pair, and what to do about them.
pub fn list(out: &mut impl Write, report: &Report, pair: usize) -> io::Result<()> {
    let count = report.renewals_of(pair).count();
    if count == 0 {
        return Ok(());
    }
    for renewal in report.renewals_of(pair).take(MOST_VERDICTS) {
        write_one(out, renewal)?;
    }
    if count > MOST_VERDICTS {
        writeln!(out, "  … and {}", counted(count - MOST_VERDICTS, "more verdict"))?;
    }
    writeln!(out, "{DIM}{ADVICE}{DIM:#}")
}

fn write_one(out: &mut impl Write, renewal: &Renewal) -> io::Result<()> {
    const INDENT: &str = "          ";
    let style = colour(Outcome::Noisy);
    let id = one_line(&renewal.id);
    let verdict = renewal.decision.verdict;
    let title = one_line(&renewal.decision.title);
    writeln!(out, "{style}{GLYPH} renew  {style:#} verdict {id} needs renewal: {title}  [{verdict}]")?;
    for remark in remarks(renewal) {
        writeln!(out, "{INDENT}{DIM}{remark}{DIM:#}")?;
    }
    let mut names: Vec<_> = renewal.tests.iter().take(MOST_TESTS).map(visible).collect();
    if renewal.tests.len() > MOST_TESTS {
        names.push(format!("… and {} more", renewal.tests.len() - MOST_TESTS));
    }
    writeln!(out, "{INDENT}{}", names.join("  "))
}
