//! The command line: a file for each command, over the same code that the workbench uses.

mod bisect;
mod blame;
mod capture;
mod check;
mod choosing;
mod compose;
mod configuring;
mod context;
mod convert;
mod coverage;
mod demo;
mod diff;
mod edit;
mod export;
mod follow;
mod frames;
mod gc;
mod generate;
mod group;
mod groups;
mod hunt;
mod import;
mod init;
mod interrupts;
mod listing;
mod manual;
mod mask;
mod minimize;
mod naming;
mod noise;
mod progress;
mod record;
mod recover;
mod report;
mod run;
mod runs;
mod sample;
mod search;
mod shrink;
mod spread;
mod study;
mod updating;
mod verdict;
mod watch;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use self::context::Invocation;
use self::interrupts::exiting_if_busy;
use crate::capture::{stand_in, tracer};
use crate::model::{Context, Problem, Result, text};
use crate::report::{Document, Status};
use crate::session::command::relay;
use crate::session::{keeper, raise_open_files_limit};

/// Shows what one version of a terminal program does differently from another.
///
/// With no command, opens the workbench. Exit codes: 0 nothing to look at, 1 differences, 2 trouble, 130 interrupted.
#[derive(Parser)]
#[command(name = "gristmill", version)]
pub struct Arguments {
    /// The workspace [default: the nearest one upward]
    #[arg(short = 'C', value_name = "DIR", global = true)]
    workspace: Option<PathBuf>,
    /// `json` prints one document on standard output; `junit`, `markdown` and `html` are for `report`
    #[arg(long, global = true, value_enum, default_value_t = Output::Text)]
    format: Output,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Output {
    Text,
    Json,
    Junit,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl Output {
    /// How commands print, and what `report` prints if that is more than they know.
    fn split(self) -> (Format, Option<Document>) {
        match self {
            Self::Text => (Format::Text, None),
            Self::Json => (Format::Json, None),
            Self::Junit => (Format::Text, Some(Document::Junit)),
            Self::Markdown => (Format::Text, Some(Document::Markdown)),
            Self::Html => (Format::Text, Some(Document::Html)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Init(init::Init),
    Record(record::Record),
    Convert(convert::Convert),
    Capture(capture::Capture),
    Check(check::Check),
    Run(run::Run),
    Runs(runs::Runs),
    Diff(diff::Diff),
    Groups(groups::Groups),
    Group(group::Group),
    Verdict(verdict::Verdict),
    Mask(mask::Mask),
    Shrink(shrink::Shrink),
    Bisect(bisect::Bisect),
    Blame(blame::Blame),
    Report(report::Report),
    Export(export::Export),
    Import(import::Import),
    Noise(noise::Noise),
    Coverage(coverage::Coverage),
    Minimize(minimize::Minimize),
    Study(study::Study),
    Compose(compose::Compose),
    Frames(frames::Frames),
    Generate(generate::Generate),
    Hunt(hunt::Hunt),
    #[command(flatten)]
    Edit(edit::EditCommand),
    Recover(recover::Recover),
    Sample(sample::Sample),
    Worker(worker::Worker),
    Gc(gc::Gc),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// How long tasks may take to drop their sandboxes once a command has ended. One that only computes is left behind.
const LONGEST_SHUTDOWN: Duration = Duration::from_millis(400);

pub fn main() -> ExitCode {
    if let Some(code) = serve_as_helper() {
        return code;
    }
    let Arguments { workspace, format, command } = Arguments::parse();
    raise_open_files_limit();
    let (format, document) = format.split();
    let invocation = Invocation::new(workspace, format);
    let runtime = tokio::runtime::Runtime::new().context("cannot start");
    let status = runtime.and_then(|runtime| {
        let status = runtime.block_on(execute(command, &invocation, document));
        runtime.shutdown_timeout(LONGEST_SHUTDOWN);
        status
    });
    ExitCode::from(status.unwrap_or_else(|trouble| invocation.complain(&trouble)) as u8)
}

/// Gristmill starts its own binary for several jobs, each with a first argument of its own.
fn serve_as_helper() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    let first = words.next()?;
    let path = words.next().map(PathBuf::from);
    let served = match first.to_str()? {
        keeper::ARGUMENT => keeper::serve(path.as_deref()),
        tracer::ARGUMENT => tracer::serve(&path?),
        relay::ARGUMENT => return Some(relay::serve(&path?, &words.collect::<Vec<_>>())),
        stand_in::ARGUMENT => return Some(stand_in::serve(&path?, &words.collect::<Vec<_>>())),
        _ => return None,
    };
    let Err(error) = served else { return Some(ExitCode::SUCCESS) };
    context::tell(&format!("error: {}", text::visible(error.to_string())));
    Some(ExitCode::from(Status::Trouble as u8))
}

async fn execute(command: Option<Command>, invocation: &Invocation, document: Option<Document>) -> Result<Status> {
    match command {
        Some(Command::Report(command)) => command.execute(invocation, document),
        _ if document.is_some() => {
            Err(Problem::new("only `report` has that format").hint("other commands print `text` or `json`").into())
        }
        None => init::open_or_offer(invocation).await,
        Some(Command::Init(command)) => command.execute(invocation).await,
        Some(Command::Record(command)) => command.execute(invocation).await,
        Some(Command::Convert(command)) => command.execute(invocation),
        Some(Command::Capture(command)) => command.execute(invocation).await,
        Some(Command::Demo(command)) => command.execute(invocation).await,
        Some(Command::Check(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Run(command)) => exiting_if_busy(command.execute(invocation)).await,
        Some(Command::Runs(command)) => command.execute(invocation),
        Some(Command::Diff(command)) => command.execute(invocation),
        Some(Command::Groups(command)) => command.execute(invocation),
        Some(Command::Group(command)) => command.execute(invocation),
        Some(Command::Verdict(command)) => command.execute(invocation),
        Some(Command::Mask(command)) => command.execute(invocation),
        Some(Command::Shrink(command)) => command.execute(invocation).await,
        Some(Command::Bisect(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Blame(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Export(command)) => command.execute(invocation),
        Some(Command::Import(command)) => command.execute(invocation),
        Some(Command::Noise(command)) => command.execute(invocation),
        Some(Command::Coverage(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Minimize(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Study(command)) => exiting_if_busy(command.execute(invocation)).await,
        Some(Command::Compose(command)) => command.execute(invocation),
        Some(Command::Frames(command)) => command.execute(invocation),
        Some(Command::Generate(command)) => command.execute(invocation),
        Some(Command::Hunt(command)) => command.execute(invocation).await,
        Some(Command::Edit(command)) => command.execute(invocation),
        Some(Command::Recover(command)) => command.execute(invocation),
        Some(Command::Sample(command)) => context::until_interrupted(command.execute(invocation)).await,
        Some(Command::Worker(command)) => command.execute().await,
        Some(Command::Gc(command)) => command.execute(invocation),
        Some(Command::Completions(command)) => command.execute(Arguments::command()),
        Some(Command::Man(command)) => command.execute(Arguments::command()),
    }
}
