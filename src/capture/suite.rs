//! Running the suite's command, with the stand-in first on its PATH and the tracer beside it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use bstr::ByteSlice;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdout};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::call::bytes_of;
use super::tracer::{self, READY};
use super::{Capture, PLACEHOLDER, Progress, SuiteStreams, VARIABLE};
use crate::model::text::visible;
use crate::model::{Context, Exit, Problem, Result};
use crate::session::{SYSTEM_PATH, own_program, signal_group, start_with_usual_limit};

/// How the suite's command ended, or `None` if it was stopped.
pub(super) async fn run(
    capture: &Capture,
    stand_in: &Path,
    tell: &(dyn Fn(Progress) + Sync),
    stop: &CancellationToken,
) -> Result<Option<Exit>> {
    let tracer = TracerProcess::start(stand_in).await?;
    let mut suite = Suite::start(capture, stand_in)?;
    let ended = tokio::select! {
        biased;
        () = stop.cancelled() => None,
        exit = suite.wait(tell) => Some(exit.context("cannot wait for the command")?),
    };
    if ended.is_none() {
        suite.stop().await;
        return Ok(None);
    }
    tracer.complete_records().await?;
    Ok(ended)
}

/// The variables that the suite starts with. The tracer has the same, and so can tell what the suite has set.
fn lead_to_stand_in(command: &mut Command, stand_in: &Path) {
    let mut path = OsString::from(stand_in.parent().unwrap_or(stand_in));
    path.push(":");
    path.push(std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into()));
    command.env("PATH", path).env(VARIABLE, stand_in);
}

/// It ends, and the calls with it, if this is dropped before the records are complete.
struct TracerProcess {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl TracerProcess {
    async fn start(stand_in: &Path) -> Result<Self> {
        const FAILURE: &str = "cannot start to watch the calls";
        let mut command = Command::new(own_program().context(FAILURE)?);
        command.arg(tracer::ARGUMENT).args(stand_in.parent()).current_dir("/");
        // Ctrl-C is for the suite, whose calls need their tracer to clean up.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        lead_to_stand_in(&mut command, stand_in);
        let mut process = tokio::process::Command::from(command).spawn().context(FAILURE)?;
        let answers = BufReader::new(process.stdout.take().ok_or("it has no output").context(FAILURE)?);
        let mut tracer = Self { process, answers };
        tracer.wait_until_ready().await.context(FAILURE)?;
        Ok(tracer)
    }

    async fn complete_records(mut self) -> Result<()> {
        if let Some(orders) = &mut self.process.stdin {
            // If it has ended, waiting shows that.
            let _ = orders.write_all(&[READY]).await;
        }
        self.wait_until_ready().await.context("cannot keep the calls")
    }

    async fn wait_until_ready(&mut self) -> io::Result<()> {
        let mut answer = Vec::new();
        self.answers.read_until(READY, &mut answer).await?;
        match answer.as_slice() {
            [READY] => Ok(()),
            [] => Err(io::Error::other("the process that watched them has been killed")),
            cause => Err(io::Error::other(visible(cause.trim()))),
        }
    }
}

struct Suite {
    process: Child,
    /// Both of its streams, if they are not the tester's.
    output: Option<pipe::Receiver>,
}

impl Suite {
    fn start(capture: &Capture, stand_in: &Path) -> Result<Self> {
        let filled =
            |word: &OsString| OsString::from_vec(word.as_encoded_bytes().replace(PLACEHOLDER, bytes_of(stand_in)));
        let mut words = capture.command.iter().map(filled);
        let program = words.next().ok_or_else(|| Problem::new("no command was given"))?;
        let mut command = Command::new(&program);
        command.args(words).current_dir(&capture.folder);
        lead_to_stand_in(&mut command, stand_in);
        start_with_usual_limit(&mut command);
        let output = connect(&mut command, capture.streams).context("cannot give the command its streams")?;
        let process = tokio::process::Command::from(command).spawn().map_err(|error| failed_start(&program, &error))?;
        Ok(Self { process, output })
    }

    async fn wait(&mut self, tell: &(dyn Fn(Progress) + Sync)) -> io::Result<Exit> {
        let mut buffer = vec![0; 64 << 10];
        let status = loop {
            let Some(output) = &mut self.output else { break self.process.wait().await? };
            tokio::select! {
                biased;
                status = self.process.wait() => break status?,
                length = output.read(&mut buffer) => match length? {
                    0 => self.output = None,
                    length => tell(Progress::Printed(&buffer[..length])),
                },
            }
        };
        // What it left running may hold the pipe open, so only what is there now is read.
        if let Some(length) = self.output.as_ref().and_then(|output| rustix::io::read(output, &mut buffer[..]).ok()) {
            tell(Progress::Printed(&buffer[..length]));
        }
        Ok(status.signal().map_or_else(|| Exit::Code(status.code().unwrap_or_default()), Exit::Signal))
    }

    /// Gives it the time to clean up. On a terminal it has most likely had Ctrl-C itself.
    async fn stop(&mut self) {
        const AFTER_CTRL_C: Duration = Duration::from_millis(500);
        const AFTER_SIGTERM: Duration = Duration::from_secs(2);
        if self.output.is_none() {
            let _ = timeout(AFTER_CTRL_C, self.process.wait()).await;
        }
        self.signal(libc::SIGTERM);
        let _ = timeout(AFTER_SIGTERM, self.process.wait()).await;
    }

    fn signal(&self, signal: i32) {
        if let Some(pid) = self.process.id() {
            signal_group(pid as i32, signal);
        }
    }
}

impl Drop for Suite {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
    }
}

/// Gives the end to read from, if there is one.
fn connect(command: &mut Command, streams: SuiteStreams) -> io::Result<Option<pipe::Receiver>> {
    match streams {
        SuiteStreams::Testers => Ok(None),
        SuiteStreams::TestersErrors => {
            command.stdout(io::stderr().as_fd().try_clone_to_owned()?);
            Ok(None)
        }
        SuiteStreams::Told => {
            let (reader, writer) = io::pipe()?;
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
            // SAFETY: between fork and exec it makes one system call. The suite then cannot reach the tester's terminal.
            unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
            pipe::Receiver::from_owned_fd(reader.into()).map(Some)
        }
    }
}

fn failed_start(program: &OsStr, error: &io::Error) -> Problem {
    let problem = Problem::new(format!("cannot start `{}`: {error}", visible(program.as_encoded_bytes())));
    if program.as_encoded_bytes().contains_str(" ") || program.as_encoded_bytes().contains_str("=") {
        return problem.hint("no shell reads the command; write `env NAME=VALUE COMMAND` or `sh -c '…'`");
    }
    problem
}
