//! From a source's commands to the grains of its test, for the workspace's kind of client.

pub(super) mod guards;
mod python;
mod shell;
mod sql;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) use shell::ShellCode;
pub(super) use sql::{UNORDERED_AFTER, unordered_rule};

use super::files::Placement;
use super::format::Language;
use super::read::{Command, Remark};
use super::source::Source;
use super::target::Target;
use crate::model::{Input, Problem};
use crate::run::record::naming;
use crate::workspace::{DIRECTIVE, FileCopy, NEVER_ALONE, WantedFiles, without_control_characters};

const SET_UP: &str = "set-up";

/// A grain that has no name yet.
#[derive(Clone, Debug)]
pub(super) struct Step {
    /// What its name starts with.
    pub stem: String,
    /// The lines that it sends, without a last newline.
    lines: String,
    timeout: Option<Duration>,
}

impl Step {
    /// One that types `lines` at a prompt.
    fn typing(lines: String) -> Self {
        Self { stem: naming::for_input(&Input::Line(lines.clone())), lines, timeout: None }
    }

    /// The text of its file. `directives` are whole lines.
    pub fn text(&self, directives: &str) -> String {
        let mut text = format!("{NEVER_ALONE}\n{directives}");
        if let Some(timeout) = self.timeout {
            let _ = writeln!(text, "{DIRECTIVE}timeout: {}", humantime::format_duration(timeout));
        }
        format!("{text}{}\n", self.lines)
    }
}

/// The directives of the grain that starts a source's test.
pub(super) fn first_directives(source: &Source, placement: &Placement) -> String {
    let files = placement.data.as_ref().map(|folder| format!("{DIRECTIVE}files: {}\n", folder.display()));
    files.unwrap_or_default() + &guards::directives(source)
}

/// What the steps of one test are made from.
pub(super) struct Draft<'a> {
    pub source: &'a Source,
    pub target: &'a Target<'a>,
    /// The name of the test within its suite.
    pub stem: &'a str,
    pub placement: &'a mut Placement,
    pub wanted: &'a mut WantedFiles,
}

impl Draft<'_> {
    /// Adds a file among the copies, and gives its path from the workspace.
    fn add_file(&mut self, path: &Path, text: String) -> Result<PathBuf, Problem> {
        self.wanted.add_copy(path, FileCopy { bytes: text.into_bytes(), is_executable: false })?;
        Ok(self.wanted.copies_folder().join(path))
    }
}

/// `shell_code` is that of the source, if it is for a shell.
pub(super) fn steps(draft: &mut Draft, shell_code: Option<&ShellCode>) -> Result<Vec<Step>, Problem> {
    match (shell_code, draft.source.format.language()) {
        (Some(code), _) => Ok(shell::steps(draft, code)),
        (None, Language::Python) => python::steps(draft),
        (None, _) if draft.target.dialogue.is_some() => Ok(sql::typed_steps(draft)),
        (None, _) => Ok(vec![sql::piped_step(draft)?]),
    }
}

/// Whether a grain's file can hold `text` as it is.
fn is_plain_text(text: &str) -> bool {
    text.split('\n').all(|line| !line.starts_with(DIRECTIVE) && without_control_characters(line).is_ok())
}

/// Why `command` cannot be typed at a prompt, if so.
pub(super) fn objection_to_typing(command: &Command) -> Option<Remark> {
    let cause = "a grain cannot type a control character, or a line that starts with `#@ `";
    (!is_plain_text(&command.text)).then(|| Remark::new(command.line, cause))
}
