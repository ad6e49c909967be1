//! Tests that were skipped because they never ran the subject, and runs that have no others.

use std::io::{self, Write};

use super::Report;
use super::text::{BOLD, DIM};
use crate::model::Outcome;
use crate::model::text::{one_line, visible};

/// How many the text names. JSON has them all.
const MOST_LISTED: usize = 20;

pub const NOTHING_COMPARED: &str = "Nothing was compared: no test ran the subject, so this does not pass.";
pub const ADVICE: &str =
    "A grain runs the subject by its name: `client.name`, or else the file name of the program in `client.command`.";

/// A pair's idle tests, each with its reason, and then whether they are all that it has.
pub fn list(out: &mut impl Write, report: &Report, pair: usize) -> io::Result<()> {
    let outcome = Outcome::Skipped;
    for result in report.idle_of(pair).take(MOST_LISTED) {
        let name = visible(&result.name);
        writeln!(out, "{DIM}{} {outcome}{DIM:#} {name}  {DIM}{}{DIM:#}", outcome.glyph(), one_line(&result.summary))?;
    }
    let more = report.idle_of(pair).skip(MOST_LISTED).count();
    if more > 0 {
        writeln!(out, "  … and {more} more in which the subject never ran")?;
    }
    if report.has_compared_nothing(pair) {
        writeln!(out, "{BOLD}{NOTHING_COMPARED}{BOLD:#} The exit code is 2.\n{ADVICE}")?;
    }
    Ok(())
}
