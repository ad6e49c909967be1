//! `gristmill groups`

use std::io::Write;

use clap::Args;

use super::context::Invocation;
use crate::model::Result;
use crate::model::text::counted;
use crate::report::text::{BOLD, pair_title};
use crate::report::{self, Report, Status, groups, json, renewals};
use crate::store::RunId;
use crate::triage::Group;

/// Lists a run's differences by cause: the tests that changed in the same way, the most severe first
#[derive(Args)]
pub(super) struct Groups {
    /// Show these groups in full, with their tests and their simplest example
    #[arg(value_name = "GROUP")]
    numbers: Vec<usize>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

impl Groups {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = Report::load(&workspace, &store, self.run)?;
        let opened = |number: &usize| {
            let group = report.group(*number)?;
            Ok((group, report.sections(&group.members[0], &store, &workspace.config.rules)?))
        };
        let opened = self.numbers.iter().map(opened).collect::<Result<Vec<_>>>()?;
        let document = || {
            let mut document = json::listed_run(&report);
            let described = |(group, sections): &(&Group, Vec<_>)| {
                let mut described = json::group(&report, group);
                described["differences"] = sections.iter().map(json::section).collect();
                described
            };
            document["groups"] = if opened.is_empty() {
                report.groups.iter().map(|group| json::group(&report, group)).collect()
            } else {
                opened.iter().map(described).collect()
            };
            document
        };
        invocation.print(document, |out| {
            for (group, sections) in &opened {
                groups::line(out, &report, group)?;
                groups::remarks(&report, group).iter().try_for_each(|remark| writeln!(out, "{remark}"))?;
                groups::names(out, &report, group, group.members.len())?;
                report::text::sections(out, sections)?;
            }
            for pair in report.pairs().filter(|_| opened.is_empty()) {
                let (title, count) =
                    (pair_title(&report.run.plan, pair), counted(report.groups_of(pair).count(), "group"));
                writeln!(
                    out,
                    "{BOLD}run {}  {title}{BOLD:#}: {count}; {}",
                    report.run.id,
                    report::text::counts(&report, pair)
                )?;
                report.groups_of(pair).try_for_each(|group| groups::line(out, &report, group))?;
                groups::fixed(out, &report, pair)?;
                renewals::list(out, &report, pair)?;
                report::idle::list(out, &report, pair)?;
            }
            Ok(())
        })?;
        Ok(report.status())
    }
}
