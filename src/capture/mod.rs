//! Making grains from the calls that any test suite makes of the subject.
//!
//! The suite runs with a [`stand_in`] under the subject's name, and a [`tracer`] keeps a record of each call. Each
//! distinct call is then drafted as a grain and replayed. Those that do what their calls did are saved.

mod call;
mod cause;
mod contents;
mod distinct;
mod draft;
mod environment;
mod layout;
mod mentions;
mod observer;
mod originals;
mod preparation;
mod privacy;
mod random_names;
mod replay;
mod report;
mod saving;
mod settings;
pub mod stand_in;
mod streams;
mod suite;
pub mod tracer;
mod variables;
mod words;
mod zones;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
pub use tokio_util::sync::CancellationToken as Stop;

pub use self::cause::{Cause, Uncopied};
use self::contents::Contents;
use self::distinct::{Candidate, DistinctCalls, left_out};
use self::privacy::Privacy;
use self::replay::Replayer;
pub use self::report::{CaptureReport, LeftOut};
use self::saving::CapturedFiles;
use self::settings::Settings;
use self::variables::own_variables;
use crate::model::text::visible;
use crate::model::{Context, Exit, Problem, Result, Trouble};
use crate::run::record::ready;
use crate::session::command::launcher;
use crate::session::tracing;
use crate::store::Store;
use crate::workspace::config::Driver;
use crate::workspace::{Kind, Update, Workspace};

/// Stands for the stand-in's path in the words of the command.
pub const PLACEHOLDER: &str = "{subject}";
/// Holds that path while the command runs.
pub const VARIABLE: &str = "GRISTMILL_SUBJECT";
pub const DEFAULT_NAME: &str = "captured";

/// What to capture.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The suite's program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    /// Where it runs. The checkout around that, or else the folder itself, is the project, whose files grains get.
    pub folder: PathBuf,
    /// More folders that count as the project.
    pub projects: Vec<PathBuf>,
    /// Of the suite to write, and of the folder of its grains.
    pub name: String,
    /// What stands behind the stand-in. By default the old one of the usual pair.
    pub version: Option<String>,
    pub streams: SuiteStreams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuiteStreams {
    /// Those of this process.
    Testers,
    /// The same, but with standard error for standard output, which is needed for something else.
    TestersErrors,
    /// No input and no terminal. The output comes as [`Progress::Printed`].
    Told,
}

/// Bytes in it are as a program printed them.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Building(&'a [u8]),
    Started { stand_in: &'a Path, version: &'a str },
    Printed(&'a [u8]),
    Replayed { done: usize, total: usize },
}

#[derive(Clone, Debug)]
pub struct Captured {
    pub report: CaptureReport,
    /// Its edit has not been made.
    pub update: Update,
}

/// What it takes to turn the record of a call into a grain.
struct Surroundings {
    settings: Settings,
    subject_name: String,
    contents: Contents,
    privacy: Privacy,
}

impl Capture {
    /// With the usual name and version, and with the suite's output told.
    pub fn new(command: Vec<OsString>, folder: PathBuf) -> Self {
        let name = DEFAULT_NAME.to_owned();
        Self { command, folder, projects: Vec::new(), name, version: None, streams: SuiteStreams::Told }
    }

    /// Runs the suite, replays its calls, and plans the edit. It changes none of the workspace's files.
    ///
    /// `None` if it was stopped. `stop` gives the suite the time to clean up, and dropping this kills it.
    pub async fn run(
        &self,
        workspace: &Arc<Workspace>,
        tell: impl Fn(Progress) + Sync,
        stop: &Stop,
    ) -> Result<Option<Captured>> {
        let name = Kind::Suite.checked_name(&self.name)?;
        let folder = settings::new_folder()?;
        let Some(replayer) = stop.run_until_cancelled(self.prepare(workspace, folder.path(), &tell)).await else {
            return Ok(None);
        };
        let replayer = Arc::new(replayer?);
        let stand_in = &replayer.surroundings.settings.stand_in;
        tell(Progress::Started { stand_in, version: replayer.subject.name() });
        let begun = Instant::now();
        let Some(exit) = suite::run(self, stand_in, &tell, stop).await? else { return Ok(None) };
        let report = CaptureReport::new(name, replayer.subject.name(), exit, begun.elapsed());
        stop.run_until_cancelled(make_grains(replayer, folder.path(), report, &tell)).await.transpose()
    }

    /// Makes the version ready, and puts the stand-in in `folder`.
    async fn prepare(
        &self,
        workspace: &Arc<Workspace>,
        folder: &Path,
        tell: &(impl Fn(Progress) + Sync),
    ) -> Result<Replayer> {
        Trouble::unless_empty(workspace.config_problems.clone())?;
        let Driver::Command { name, .. } = &workspace.config.recipe.client.driver else {
            let problem =
                Problem::new("only the calls of a plain command can be captured, and this subject is a dialogue");
            return Err(problem.hint("`gristmill init --preset cli` sets up a workspace for one").into());
        };
        if tracing().is_none() {
            let problem = Problem::new("this system cannot show which files a call reads, so nothing can be captured");
            return Err(problem.hint("capture on Linux, on x86-64 or Arm; the grains then run anywhere").into());
        }
        let version = self.version.clone().or(workspace.config.default_versions().into_iter().next());
        let version = version.ok_or_else(|| Problem::new("no version was named").hint("add `--version V`"))?;
        let store = Store::open(&workspace.state_folder())?;
        let (engine, subject) = ready(workspace, store, &version, |output| tell(Progress::Building(output))).await?;

        launcher::write(folder, &[name], stand_in::ARGUMENT).cannot("write in", folder)?;
        let settings = Settings::new(self, workspace, &subject, &folder.join(name))?;
        settings.write(folder).cannot("write in", folder)?;
        let privacy = Privacy::new(&own_variables(), subject.setup.secrets.clone());
        let surroundings =
            Surroundings { settings, subject_name: name.clone(), contents: Contents::within(folder), privacy };
        Ok(Replayer { engine, subject, surroundings })
    }
}

async fn make_grains(
    replayer: Arc<Replayer>,
    folder: &Path,
    mut report: CaptureReport,
    tell: &(impl Fn(Progress) + Sync),
) -> Result<Captured> {
    const LOST: &str = "a call was lost";
    let reader = Arc::clone(&replayer);
    let folder = folder.to_owned();
    let reading = tokio::task::spawn_blocking(move || DistinctCalls::read(&folder, &reader.surroundings));
    let distinct = reading.await.context(LOST)??;
    if distinct.count == 0 {
        return Err(never_called(&replayer.surroundings.subject_name, report.exit).into());
    }
    report.calls = distinct.count;
    report.left_out = distinct.left_out;

    let total = distinct.candidates.len();
    let replay = |candidate: Candidate| {
        let replayer = Arc::clone(&replayer);
        tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
            let outcome = replayer.reproduce(&candidate.call).await;
            (candidate, outcome)
        }))
    };
    let mut replays = futures_util::stream::iter(distinct.candidates).map(replay).buffered(2 * replayer.engine.jobs());
    let workspace = &replayer.engine.workspace;
    let mut files = CapturedFiles::new(&report.name);
    let mut done = 0;
    tell(Progress::Replayed { done, total });
    while let Some(replayed) = replays.next().await {
        let (Candidate { call, name }, outcome) = replayed.context(LOST)?;
        match outcome? {
            Ok(reproduced) => {
                report.private_variables.extend(reproduced.draft.private_variables.iter().cloned());
                report.unchecked_output += usize::from(call.outputs.stdout.is_none());
                if let Some(file) = &call.files.read_elsewhere {
                    report.uncopied_files.insert(visible(replayer.surroundings.privacy.hide(file)));
                }
                report.grains.push(files.add(workspace, &name, reproduced)?);
            }
            Err(cause) => report.left_out.push(left_out(&call, cause, &replayer.surroundings)),
        }
        done += 1;
        tell(Progress::Replayed { done, total });
    }

    // The tester may have edited files while the suite ran.
    let root = workspace.root.clone();
    let may_be_partial = report.exit != Exit::SUCCESS || report.grains.is_empty();
    let planning = tokio::task::spawn_blocking(move || files.plan(&Workspace::load(&root)?, may_be_partial));
    Ok(Captured { report, update: planning.await.context(LOST)?? })
}

fn never_called(subject_name: &str, exit: Exit) -> Problem {
    let name = visible(subject_name);
    let variable: String = name.to_uppercase().chars().filter(char::is_ascii_alphanumeric).collect();
    Problem::new(format!("the command {exit}, and never called the stand-in for `{name}`")).hint(format!(
        "it is first on the PATH. Where the suite has a path for `{name}`, give it {PLACEHOLDER} or ${VARIABLE} for \
         that, as in `make check {variable}={PLACEHOLDER}` or `env {variable}={PLACEHOLDER} ./test.sh`"
    ))
}
