//! Running a line of shell in a sandbox: a prepare command, a view, or a server's stop command.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;

use super::keeper::{Exit, Pid, Streams};
use super::setup::Secrets;
use super::{Sandbox, Setup, data_dir};
use crate::model::{Context, Placeholder, Places, Problem, Result, ShellLine, User, limits, text};
use crate::workspace::config::Environment;

const OUTPUT: &str = "output";
const ERRORS: &str = "errors";

/// What a command printed on standard output, or why it failed.
pub type Printed = Result<Vec<u8>, String>;

impl Sandbox {
    /// Runs `line` to its end. Whatever it leaves running stays until [`Self::sweep`].
    pub async fn run_line(
        &mut self,
        setup: &Setup,
        line: &ShellLine,
        (places, user, file): (&Places, &User, &str),
        timeout: Duration,
    ) -> Result<Printed> {
        let pid = self.start_line(setup, line, (places, user, file)).await?;
        let (output, errors) = (self.file(OUTPUT), self.file(ERRORS));
        let is_too_long = || {
            [&output, &errors].iter().any(|file| file.metadata().is_ok_and(|it| it.len() > limits::DATA_FILE as u64))
        };
        let too_long = format!("printed more than the limit of {}", limits::mebibytes(limits::DATA_FILE));
        let flood = async {
            while !is_too_long() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let failure = tokio::select! {
            exit = self.keeper.wait_for(pid) => match exit? {
                _ if is_too_long() => Some(too_long),
                Exit::Code(0) => None,
                exit => Some(exit.to_string()),
            },
            () = tokio::time::sleep(timeout) => Some(format!("did not end within {}", humantime::format_duration(timeout))),
            () = flood => Some(too_long),
        };
        let secrets = Secrets::of(user, &[]);
        let Some(failure) = failure else {
            let mut printed = std::fs::read(&output).cannot("read", &output)?;
            secrets.scrub(&mut printed);
            return Ok(Ok(printed));
        };
        let said = [&output, &errors].map(|file| last_lines(file, 10)).join("\n");
        let mut failure = format!("`{}` {failure}\n{}", line.source, said.trim()).trim_end().to_owned();
        secrets.scrub_string(&mut failure);
        Ok(Err(failure))
    }

    pub(super) async fn start_line(
        &mut self,
        setup: &Setup,
        line: &ShellLine,
        (places, user, file): (&Places, &User, &str),
    ) -> Result<Pid> {
        let values = setup.values(places, user).with(Placeholder::File, file);
        let (output, errors) = (self.file(OUTPUT), self.file(ERRORS));
        [&output, &errors].iter().try_for_each(|file| data_dir::remove(file).cannot("remove", file))?;
        let mut spawn =
            setup.spawn(line.words(), places, &values, &Environment::new(), Streams::Files { output, errors });
        spawn.env.extend(line.variables(&values));
        self.keeper.spawn(spawn).await?.map_err(|failure| Problem::new(failure).into())
    }

    /// Kills whatever is still alive in the sandbox.
    pub async fn sweep(&mut self) -> Result<()> {
        self.keeper.sweep().await.map(drop)
    }
}

/// The last `count` lines of a file, as harmless text.
pub fn last_lines(file: &Path, count: usize) -> String {
    const TAIL: u64 = 16 << 10;
    let mut tail = Vec::new();
    let read = |mut file: File| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
        file.take(TAIL).read_to_end(&mut tail)
    };
    File::open(file).and_then(read).map(|_| last_lines_of(&tail, count)).unwrap_or_default()
}

pub(super) fn last_lines_of(bytes: &[u8], count: usize) -> String {
    let shown = |line: &[u8]| text::shortened(&text::visible(line[..line.len().min(1000)].replace("\t", "    ")), 240);
    let mut lines: Vec<_> = bytes.lines().rev().take(count).map(shown).collect();
    lines.reverse();
    lines.join("\n")
}
