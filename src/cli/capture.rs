//! `gristmill capture`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde_json::{Value, json};

use super::Format;
use super::context::{Interrupts, Invocation, tell};
use super::updating::{tally, with_update, write_kept};
use crate::capture::{self, CaptureReport, Captured, LeftOut, Progress, Stop, SuiteStreams};
use crate::model::text::{counted, visible, visible_lines};
use crate::model::{Context, Result};
use crate::report::Status;

/// Runs a project's own tests, and makes a grain of each distinct call of the subject
///
/// A stand-in for the subject is first on the command's PATH. `{subject}` in the command, and the variable
/// GRISTMILL_SUBJECT, give its path. Each grain is replayed before it is saved.
/// Exits with 1 if the command failed or a call was left out, and with 2 if no call became a grain.
#[derive(Args)]
pub(super) struct Capture {
    /// The name of the suite to write, and of the folder of its grains
    #[arg(long, value_name = "NAME", default_value = capture::DEFAULT_NAME)]
    name: String,
    /// The version behind the stand-in [default: the old one of the usual pair]
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// A folder whose files grains may get, besides the current checkout and temporary folders; may be repeated
    #[arg(long, value_name = "DIR")]
    project: Vec<PathBuf>,
    /// Runs the tests, in the current folder
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Capture {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let mut interrupts = Interrupts::new()?;
        let workspace = invocation.workspace()?;
        let capture = capture::Capture {
            command: self.command,
            folder: std::env::current_dir().context("cannot find the current folder")?,
            projects: self.project,
            name: self.name,
            version: self.version,
            streams: if invocation.format == Format::Json {
                SuiteStreams::TestersErrors
            } else {
                SuiteStreams::Testers
            },
        };
        let style = ProgressStyle::with_template("Replaying {pos} of {len} calls").context("cannot show progress")?;
        let bar = ProgressBar::no_length().with_style(style);
        let stop = Stop::new();
        let mut running = std::pin::pin!(capture.run(&workspace, |progress| show(progress, &bar), &stop));
        let captured = loop {
            tokio::select! {
                biased;
                () = interrupts.next() => stop.cancel(),
                captured = &mut running => break captured,
            }
        };
        bar.finish_and_clear();
        let Some(captured) = captured?.filter(|_| !stop.is_cancelled()) else {
            tell("Stopped. Nothing was written.");
            return Ok(Status::Interrupted);
        };
        invocation.lock_for_editing()?.apply(&captured.update.edit, &workspace)?;
        invocation.print(|| document(&captured), |out| write_text(out, &captured))?;
        if captured.report.grains.is_empty() {
            return Ok(Status::Trouble);
        }
        Ok(if captured.report.is_complete() { Status::Clean } else { Status::Differences })
    }
}

fn show(progress: Progress, bar: &ProgressBar) {
    match progress {
        Progress::Building(output) | Progress::Printed(output) => tell(visible_lines(output).trim_end()),
        Progress::Started { stand_in, version } => {
            let path = visible(stand_in.as_os_str().as_encoded_bytes());
            tell(&format!("The stand-in for version {} is {path}, first on the PATH.", visible(version)));
        }
        Progress::Replayed { done, total } => {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }
}

fn document(Captured { report, update }: &Captured) -> Value {
    let document = json!({
        "suite": report.name,
        "version": report.version,
        "command": {"ended": report.exit.brief(), "seconds": report.elapsed.as_secs_f64()},
        "calls": report.calls,
        "distinct": report.distinct_calls(),
        "grains": report.grains,
        "unchecked_output": report.unchecked_output,
        "uncopied_files": report.uncopied_files,
        "left_out": report.left_out.iter().map(left_out_document).collect::<Vec<_>>(),
        "private_variables": report.private_variables,
    });
    with_update(document, update)
}

fn left_out_document(LeftOut { call, cause }: &LeftOut) -> Value {
    json!({"call": call, "kind": cause.name(), "cause": cause.to_string(), "hint": cause.hint()})
}

fn write_text(out: &mut impl Write, Captured { report, update }: &Captured) -> io::Result<()> {
    writeln!(out, "{}", report.summary())?;
    write_left_out(out, report)?;
    for note in report.notes() {
        writeln!(out, "{note}")?;
    }
    write_kept(out, update)?;
    writeln!(out, "{}", tally(update, false))?;
    if report.grains.is_empty() {
        return Ok(());
    }
    let name = visible(&report.name);
    writeln!(out, "`gristmill run {}` compares the versions on them.", shlex::try_quote(&name).unwrap_or_default())
}

fn write_left_out(out: &mut impl Write, report: &CaptureReport) -> io::Result<()> {
    const MOST_CAUSES: usize = 20;
    const MOST_CALLS: usize = 3;
    let causes: Vec<_> = report.left_out.iter().map(|it| &it.cause).unique_by(|cause| cause.to_string()).collect();
    for cause in causes.iter().take(MOST_CAUSES) {
        let calls: Vec<_> = report.left_out.iter().filter(|it| it.cause == **cause).collect();
        let hint = cause.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
        writeln!(out, "✗ Left out {}: {cause}{hint}", counted(calls.len(), "call"))?;
        for shown in calls.iter().map(|it| &it.call).unique().take(MOST_CALLS) {
            writeln!(out, "    {shown}")?;
        }
    }
    if causes.len() > MOST_CAUSES {
        writeln!(out, "✗ `--format json` lists {}.", counted(causes.len() - MOST_CAUSES, "more cause"))?;
    }
    Ok(())
}
