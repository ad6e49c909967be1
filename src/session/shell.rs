//! Running a line of shell in a sandbox: a prepare command, a view, or a server's stop command.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;

use super::keeper::{Pid, Streams};
use super::secrets::secrets_of;
use super::system::signal_group;
use super::{Sandbox, Setup, directory};
use crate::model::{Context, Exit, Placeholder, Places, Problem, Result, Secrets, ShellLine, User, limits, text};
use crate::workspace::config::Environment;

pub(super) const OUTPUT: &str = ".gristmill-output";
pub(super) const ERRORS: &str = ".gristmill-errors";

/// What gives the placeholders of a line their values.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub setup: &'a Setup,
    pub places: &'a Places,
    pub user: &'a User,
}

/// What a line printed, if it succeeded.
pub struct LineOutput {
    /// With any passwords still in it.
    pub output: Vec<u8>,
    /// The end of its standard error, if there was any, as harmless text.
    pub complaint: Option<String>,
}

impl Sandbox {
    /// Runs `line` to its end, with `file` for `{file}`, and gives what it printed or why it failed. Whatever it leaves
    /// running stays until [`Self::sweep`].
    pub async fn run_line(
        &mut self,
        surroundings: Surroundings<'_>,
        line: &ShellLine,
        file: &str,
        timeout: Duration,
    ) -> Result<Result<LineOutput, String>> {
        let pid = self.start_line(surroundings, line, file).await?;
        let output = self.file(OUTPUT);
        let errors = self.file(ERRORS);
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
                Exit::SUCCESS => None,
                exit => Some(exit.to_string()),
            },
            () = tokio::time::sleep(timeout) => Some(format!("did not end within {}", humantime::format_duration(timeout))),
            () = flood => Some(too_long),
        };
        if self.keeper.exit_of(pid).is_none() {
            // It may hold something that a server needs in order to stop.
            signal_group(pid, libc::SIGKILL);
        }
        let secrets = secrets_of(surroundings.setup, [surroundings.user]);
        let complaint = last_lines(&errors, 10, &secrets);
        self.check_space(vec![&line.source], vec![complaint.as_bytes()])?;
        if let Some(failure) = failure {
            let denial = self.denial_note().map(|note| format!("it {note}")).unwrap_or_default();
            let said = format!("{}\n{complaint}\n{denial}", last_lines(&output, 10, &secrets));
            let failure = format!("`{}` {failure}\n{}", line.source, said.trim());
            return Ok(Err(secrets.hide_in_message(failure.trim_end())));
        }
        let output = std::fs::read(&output).cannot("read", &output)?;
        Ok(Ok(LineOutput { output, complaint: Some(complaint).filter(|text| !text.trim().is_empty()) }))
    }

    pub(super) async fn start_line(
        &mut self,
        surroundings: Surroundings<'_>,
        line: &ShellLine,
        file: &str,
    ) -> Result<Pid> {
        let Surroundings { setup, places, user } = surroundings;
        let values = setup.values(places, user).with(Placeholder::File, file);
        let output = self.file(OUTPUT);
        let errors = self.file(ERRORS);
        [&output, &errors].iter().try_for_each(|file| directory::remove(file).cannot("remove", file))?;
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
pub fn last_lines(file: &Path, count: usize, secrets: &Secrets) -> String {
    const TAIL: u64 = 16 << 10;
    let mut tail = Vec::new();
    let read = |mut file: File| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
        file.take(TAIL).read_to_end(&mut tail)
    };
    File::open(file).and_then(read).map(|_| last_lines_of(&secrets.hide(tail), count)).unwrap_or_default()
}

/// What to say of a subject that timed out after `output`.
pub(super) fn last_words(output: &[u8]) -> String {
    let last = last_lines_of(output, 1);
    if last.is_empty() { "it printed nothing".to_owned() } else { format!("its last line was `{last}`") }
}

pub(super) fn last_lines_of(bytes: &[u8], count: usize) -> String {
    let shown = |line: &[u8]| text::shortened(&text::visible(line[..line.len().min(1000)].replace("\t", "    ")), 240);
    let mut lines: Vec<_> = bytes.lines().rev().take(count).map(shown).collect();
    lines.reverse();
    lines.join("\n")
}
