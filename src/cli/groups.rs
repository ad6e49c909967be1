//! `gristmill groups`

use std::io::{self, Write};

use clap::Args;
use serde_json::Value;

use super::context::Invocation;
use super::listing::Listing;
use crate::compare::Section;
use crate::model::Result;
use crate::model::text::counted;
use crate::report::text::{BOLD, counts, pair_title};
use crate::report::{self, Report, Status, groups, json, renewals};
use crate::store::RunId;
use crate::triage::{Filter, Group, GroupIndex, ListedBy};

/// Lists a run's differences by cause: the tests that changed in the same way, the most severe first
#[derive(Args)]
pub(super) struct Groups {
    /// Show these groups in full, with their tests, their changes and their simplest example; with --by, these names
    #[arg(value_name = "GROUP")]
    names: Vec<String>,
    #[command(flatten)]
    listing: Listing,
    /// Only those that have a change with no verdict
    #[arg(long, conflicts_with = "names")]
    undecided: bool,
    /// Only those that have all these words in their title, changes, commands or tests
    #[arg(long, value_name = "WORDS", conflicts_with = "names")]
    filter: Option<String>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

/// An entry that is shown in full.
struct Opened {
    entry: Group,
    sections: Vec<Section>,
}

impl Groups {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = Report::load(&workspace, &store, self.run)?;
        let lister = Lister::new(&report, self.listing.by());
        if self.names.is_empty() {
            self.list(invocation, &lister)?;
            return Ok(report.status());
        }
        let mut opened = Vec::new();
        for entry in self.listing.named(&report, &self.names)? {
            let sections = report.sections(&entry.members[0], &store, &workspace.config.rules)?;
            opened.push(Opened { entry, sections });
        }
        invocation.print(
            || lister.document(opened.iter().map(|opened| lister.described_in_full(opened)).collect()),
            |out| {
                for opened in &opened {
                    lister.write_in_full(out, opened)?;
                }
                write_if_unfinished(out, &report)
            },
        )?;
        Ok(report.status())
    }

    fn list(&self, invocation: &Invocation, lister: &Lister) -> Result<()> {
        let report = lister.report;
        let pairs = self.listing.pairs(report)?;
        let entries = self.listing.entries(report)?;
        let filter = Filter::new(self.filter.as_deref().unwrap_or_default());
        let is_undecided = |entry: &Group| report.standing_of(entry).new > 0;
        let is_shown =
            |entry: &&Group| (!self.undecided || is_undecided(entry)) && filter.finds(entry, &report.results);
        let shown: Vec<_> = entries.iter().filter(is_shown).collect();
        let document = || lister.document(shown.iter().map(|entry| lister.described(entry)).collect());
        invocation.print(document, |out| {
            for &pair in &pairs {
                let of_pair = || entries.iter().filter(|entry| entry.pair == pair);
                let title = pair_title(&report.run.plan, pair);
                let count = counted(of_pair().count(), lister.by.noun());
                writeln!(out, "{BOLD}run {}  {title}{BOLD:#}: {count}; {}", report.run.id, counts(report, pair))?;
                for entry in shown.iter().filter(|entry| entry.pair == pair) {
                    lister.write_line(out, entry)?;
                }
                if of_pair().any(|entry| report.standing_of(entry).is_judged()) {
                    match of_pair().filter(|entry| is_undecided(entry)).count() {
                        0 if report.run.finished.is_none() => writeln!(out, "Every change so far has a verdict.")?,
                        0 => writeln!(out, "Every change has a verdict.")?,
                        left => writeln!(out, "{left} of {count} left to decide.")?,
                    }
                }
                groups::fixed(out, report, pair)?;
                renewals::list(out, report, pair)?;
                report::idle::list(out, report, pair)?;
            }
            write_if_unfinished(out, report)
        })
    }
}

fn write_if_unfinished(out: &mut impl Write, report: &Report) -> io::Result<()> {
    if report.run.finished.is_none() {
        writeln!(out, "Run {} is unfinished, so changes may be missing.", report.run.id)?;
    }
    Ok(())
}

/// Prints groups, or the entries of another list with the groups that they have a share in.
struct Lister<'a> {
    report: &'a Report,
    by: ListedBy,
    index: GroupIndex<'a>,
}

impl<'a> Lister<'a> {
    fn new(report: &'a Report, by: ListedBy) -> Self {
        Self { report, by, index: GroupIndex::new(&report.groups, &report.results) }
    }

    fn document(&self, entries: Vec<Value>) -> Value {
        let mut document = json::listed_run(self.report);
        document[format!("{}s", self.by.noun())] = entries.into();
        document
    }

    fn described(&self, entry: &Group) -> Value {
        if self.by == ListedBy::Cause {
            json::group(self.report, entry)
        } else {
            json::entry(self.report, entry, &self.index.shares(&entry.members))
        }
    }

    fn described_in_full(&self, Opened { entry, sections }: &Opened) -> Value {
        let mut described = self.described(entry);
        described["changes"] = json::parts(self.report, &entry.distinct_changes(&self.report.results));
        described["commands"] = json::parts(self.report, &entry.commands(&self.report.results));
        described["differences"] = sections.iter().map(json::section).collect();
        described
    }

    fn write_line(&self, out: &mut impl Write, entry: &Group) -> io::Result<()> {
        if self.by == ListedBy::Cause {
            groups::line(out, self.report, entry)
        } else {
            groups::entry_line(out, self.report, entry, &self.index.shares(&entry.members))
        }
    }

    fn write_in_full(&self, out: &mut impl Write, Opened { entry, sections }: &Opened) -> io::Result<()> {
        self.write_line(out, entry)?;
        for remark in groups::remarks(self.report, entry) {
            writeln!(out, "{remark}")?;
        }
        groups::names(out, self.report, entry, entry.members.len())?;
        if self.by == ListedBy::Cause {
            groups::contents(out, self.report, entry)?;
        } else {
            groups::shares(out, self.report, &self.index.shares(&entry.members))?;
        }
        report::text::sections(out, sections)
    }
}
