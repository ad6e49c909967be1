//! From the text of another tool's file to the commands that it sends. Expected output is dropped, since the old version
//! is the oracle.

mod cram;
mod doctest;
mod markdown;
mod shell;
pub(super) mod shell_syntax;
mod sql;
pub(super) mod sql_syntax;
mod sqllogictest;

use std::path::Path;
use std::time::Duration;

pub(super) use self::shell::with_own_path_as_variable;
use super::format::Format;
use super::target::Target;

/// What a script's `$0` becomes.
pub(super) const SCRIPT_VARIABLE: &str = "TESTSCRIPT";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Command {
    /// Where it starts, counted from 1.
    pub line: usize,
    /// Without a last newline.
    pub text: String,
    pub timeout: Option<Duration>,
    pub rows: Rows,
}

/// What a command of SQL answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rows {
    #[default]
    NotExpected,
    InOrder,
    InAnyOrder,
}

impl Command {
    pub fn new(line: usize, text: impl Into<String>) -> Self {
        Self { line, text: text.into(), ..Self::default() }
    }

    fn push_line(&mut self, line: &str) {
        self.text.push('\n');
        self.text.push_str(line);
    }
}

/// Something to say about one line of a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Remark {
    pub line: usize,
    pub cause: String,
    pub hint: Option<&'static str>,
}

impl Remark {
    pub fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into(), hint: None }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

/// Where a tool runs a file's commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Start {
    EmptyFolder,
    /// Beside the file, or at the top of its project.
    #[default]
    AmongSources,
}

/// All that one source holds.
#[derive(Debug, Default)]
pub(super) struct Reading {
    pub commands: Vec<Command>,
    /// What is not carried over.
    pub remarks: Vec<Remark>,
    /// How many commands are not.
    pub left_out: usize,
    /// How many the source itself skips.
    pub skipped: usize,
    pub start: Start,
    /// Whether the source says that bash runs it.
    pub names_bash: bool,
}

impl Reading {
    pub fn leave_out(&mut self, remark: Remark) {
        self.left_out += 1;
        self.remarks.push(remark);
    }

    /// Leaves out each command that `objection` gives a reason against.
    pub fn leave_out_where(&mut self, objection: impl Fn(&Command) -> Option<Remark>) {
        for command in std::mem::take(&mut self.commands) {
            match objection(&command) {
                Some(remark) => self.leave_out(remark),
                None => self.commands.push(command),
            }
        }
    }
}

/// `text` has LF line ends. Fails at the first line that the format's own tool would refuse.
pub(super) fn read(format: Format, file: &Path, text: &str, target: &Target) -> Result<Reading, Remark> {
    match format {
        Format::Cram => cram::read(text, &cram::Options::beside(file)),
        Format::Markdown => Ok(markdown::read(text, markdown::Runner::of(file), &target.name)),
        Format::Trycmd => Ok(markdown::read(text, markdown::Runner::Trycmd, &target.name)),
        Format::Sqllogictest => sqllogictest::read(text, target.database.as_deref().unwrap_or_default()),
        Format::Doctest if is_python_module(file) => doctest::read_module(text),
        Format::Doctest => doctest::read(text),
        Format::Shell => shell::read(text),
        Format::Sql => sql::read(text),
    }
}

pub(super) fn is_python_module(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"))
}

#[cfg(test)]
fn texts(reading: &Reading) -> Vec<&str> {
    reading.commands.iter().map(|command| command.text.as_str()).collect()
}
