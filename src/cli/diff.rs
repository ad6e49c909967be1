//! `gristmill diff`

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, Write};

use bstr::BString;
use clap::{Args, ValueEnum};
use serde_json::Value;

use super::context::{Invocation, Out};
use super::naming::select;
use crate::compare::{Comparer, Comparison, Lens};
use crate::model::text::visible_lines;
use crate::model::{Observation, Outcome, Problem, Result, Rules, Trouble};
use crate::report::line::Spelling;
use crate::report::text::{BOLD, has_many_differences, pair_title, repeats_note};
use crate::report::{self, Report, Status, json};
use crate::store::{RunId, Store, TestResult};

/// Shows the differences of a stored run, under the masks as they are now
#[derive(Args)]
pub(super) struct Diff {
    /// A test, a folder or a glob [default: all that differs or ended in an error]
    test: Option<String>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
    /// What to show of each test
    #[arg(long, value_enum, default_value_t = Show::Masked)]
    show: Show,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Show {
    /// The differences
    Masked,
    /// The output's differences without masks
    Unmasked,
    /// The differences in the raw bytes that were printed
    Raw,
    /// The whole transcript of each version
    Transcript,
    /// What each version's server printed
    ServerLog,
}

/// What is shown of one result.
enum Shown {
    Compared(Box<Comparison>),
    /// By version.
    Texts(Vec<(String, BString)>),
}

impl Diff {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let (rules, mut report) = (&workspace.config.rules, Report::load(&workspace, &store, self.run)?);
        if let Some(selector) = &self.test {
            let names: HashSet<_> = select(&report.results, selector)?.into_iter().map(|it| it.name.clone()).collect();
            report.retain(|result| names.contains(&result.name));
        }
        let is_wanted =
            |result: &&TestResult| self.test.is_some() || result.outcome != Outcome::Same || !result.summary.is_empty();
        // One damaged test must not hide the others.
        let problems = RefCell::new(Vec::new());
        let show = |result: &TestResult| {
            let shown = self.shown(&report, result, &store, rules);
            let named = |problem: Problem| Problem { cause: format!("{}: {}", result.name, problem.cause), ..problem };
            shown.map_err(|trouble| problems.borrow_mut().extend(trouble.0.into_iter().map(named))).ok()
        };
        let document =
            || json::run(&report, |result| Some(describe(result, Some(result).filter(is_wanted).and_then(show))));
        invocation.print(document, |out| {
            for pair in report.pairs().filter(|pair| self.test.is_none() && has_many_differences(&report, *pair)) {
                writeln!(out, "{BOLD}{}{BOLD:#}", pair_title(&report.run.plan, pair))?;
                report.groups_of(pair).try_for_each(|group| report::groups::line(out, &report, group))?;
                writeln!(out)?;
            }
            let mut wanted: Vec<_> = report.results.iter().filter(is_wanted).collect();
            // They have no differences, and are listed below.
            wanted.retain(|result| self.test.is_some() || !result.is_idle());
            wanted.dedup_by(|next, kept| repeats_note(kept, next));
            let spelling = if matches!(self.show, Show::Raw) { Spelling::Exact } else { Spelling::Readable };
            for result in wanted {
                report::text::heading(out, &report, result)?;
                show(result).map_or(Ok(()), |shown| write_shown(out, result, &shown, spelling))?;
                writeln!(out)?;
            }
            for pair in report.pairs() {
                report::groups::fixed(out, &report, pair)?;
                report::renewals::list(out, &report, pair)?;
                if self.test.is_none() || report.has_compared_nothing(pair) {
                    report::idle::list(out, &report, pair)?;
                }
            }
            report::text::totals(out, &report)
        })?;
        let problems = problems.into_inner();
        if !problems.is_empty() {
            super::context::tell(&report::render_trouble(&Trouble(problems)));
            return Ok(Status::Trouble);
        }
        Ok(report.status())
    }

    fn shown(&self, report: &Report, result: &TestResult, store: &Store, rules: &Rules) -> Result<Shown> {
        let texts = |text: fn(&Observation) -> BString| {
            let ids = result.samples.old.first().into_iter().chain(result.samples.new.first());
            let sides = report.run.plan.versions.iter().skip(result.pair).zip(ids);
            sides
                .map(|(version, id)| Ok((version.name.clone(), text(&store.observation(id)?))))
                .collect::<Result<_>>()
                .map(Shown::Texts)
        };
        let lens = match self.show {
            Show::Masked => Lens::Masked,
            Show::Unmasked => Lens::Unmasked,
            Show::Raw => Lens::Raw,
            Show::Transcript => return texts(Comparer::transcript),
            Show::ServerLog => return texts(Observation::server_log),
        };
        let Some((samples, mut comparison)) = store.comparison(result, rules)? else {
            return texts(Comparer::transcript);
        };
        if lens != Lens::Masked {
            comparison.differences = store.comparer(rules).output(&samples, comparison.shown, lens)?;
            comparison.differences.retain(|section| section.differs());
            comparison.noise.clear();
        }
        Ok(Shown::Compared(Box::new(comparison)))
    }
}

fn describe(result: &TestResult, shown: Option<Shown>) -> Value {
    match shown {
        Some(Shown::Compared(comparison)) => json::compared(result, &comparison),
        Some(Shown::Texts(texts)) => {
            let mut document = json::result(result);
            let text = |(version, text): &(String, BString)| serde_json::json!({"version": version, "text": visible_lines(text)});
            document["texts"] = texts.iter().map(text).collect();
            document
        }
        None => json::result(result),
    }
}

fn write_shown(out: &mut Out, result: &TestResult, shown: &Shown, spelling: Spelling) -> io::Result<()> {
    match shown {
        Shown::Compared(comparison) => report::text::comparison(out, comparison, spelling),
        Shown::Texts(texts) if texts.is_empty() => writeln!(out, "{}", visible_lines(&result.summary)),
        Shown::Texts(texts) => texts.iter().try_for_each(|(version, text)| {
            writeln!(out, "── {}\n{}", visible_lines(version), visible_lines(text).trim_end_matches('\n'))
        }),
    }
}
