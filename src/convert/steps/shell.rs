//! The grains of shell commands: one for each, after one that sets up what their own tool would have.

use std::fmt::Write;

use super::{Draft, SET_UP, Step, is_plain_text};
use crate::convert::files::SUBJECT_VARIABLE;
use crate::convert::format::Format;
use crate::convert::quoted;
use crate::convert::read::shell_syntax::{Exits, Traits};
use crate::convert::read::{Command, SCRIPT_VARIABLE};
use crate::convert::source::Source;
use crate::run::record::naming;

/// The variables by which cram, prysk and scrut name a folder for temporary files.
const TEMPORARY: [&str; 4] = ["CRAMTMP", "PRYSK_TEMP", "TMP", "TEMP"];
/// A function that only the test's first shell has. After a grain that ends the shell the next gets a new one, in which
/// a command such as `rm -r "$dir"/*` must not run.
const FIRST_SHELL: &str = "earlier_steps_ran";

/// What the syntax of a source's commands says.
pub(in crate::convert) struct ShellCode {
    /// For each command.
    traits: Vec<Traits>,
    /// The first line of the source that needs bash.
    pub line_for_bash: Option<usize>,
    /// Over the commands and what they include.
    exits: Exits,
}

impl ShellCode {
    pub fn of(source: &Source) -> Self {
        let commands = &source.reading.commands;
        let traits: Vec<_> = commands.iter().map(|command| Traits::of(&command.text)).collect();
        // A helper that is run as a program has a shell of its own.
        let includes = traits.iter().flat_map(|it| &it.commands).any(|words| words[0] == "." || words[0] == "source");
        let included = source.references.helpers.iter().filter(|_| includes);
        let of_helpers: Vec<_> = included.map(|text| Traits::of(text)).collect();
        let first_for_bash = traits.iter().position(|it| it.needs_bash);
        let first_for_bash = first_for_bash.or(of_helpers.iter().any(|it| it.needs_bash).then_some(0));
        // No step follows the last.
        let before_last = &traits[..traits.len().saturating_sub(1)];
        let exits = before_last.iter().chain(&of_helpers).map(|it| it.exits).max().unwrap_or_default();
        Self { line_for_bash: first_for_bash.map(|index| commands[index].line), traits, exits }
    }
}

pub(super) fn steps(draft: &Draft, code: &ShellCode) -> Vec<Step> {
    let mut steps = Vec::new();
    let set_up = set_up(draft, code.exits);
    if !set_up.is_empty() {
        steps.push(Step { stem: SET_UP.to_owned(), lines: set_up.join("\n"), timeout: None });
    }
    for command in joined(draft.source, code) {
        let stem = naming::for_script(&command.text, &draft.target.name);
        steps.push(Step { stem, lines: guarded(&command.text, code.exits), timeout: command.timeout });
    }
    steps
}

fn set_up(draft: &Draft, exits: Exits) -> Vec<String> {
    let Draft { source, placement, .. } = draft;
    let uses = |variable: &str| {
        let spellings = [format!("${variable}"), format!("${{{variable}")];
        source.all_code().any(|code| spellings.iter().any(|spelling| code.contains(spelling)))
    };
    let mut lines = Vec::new();
    if let Some(folder) = &placement.own_folder {
        lines.push(format!("export TESTDIR={folder}"));
    }
    if uses("TESTFILE") {
        lines.push(format!("export TESTFILE={}", quoted(&source.file_name())));
    }
    if uses(SCRIPT_VARIABLE) {
        lines.push(format!("{SCRIPT_VARIABLE}=\"$TESTDIR\"/{}", quoted(&source.file_name())));
    }
    if uses("TESTSHELL") {
        lines.push("export TESTSHELL=\"$0\"".to_owned());
    }
    for variable in TEMPORARY.into_iter().filter(|variable| uses(variable)) {
        lines.push(format!("export {variable}=\"$TMPDIR\""));
    }
    // A helper in another language may find a stand-in that was copied for another test.
    if placement.has_stand_in || placement.own_folder.is_some() {
        lines.push(format!("export {SUBJECT_VARIABLE}=\"$(command -v {})\"", draft.target.name));
    }
    if let Some(start) = &placement.start {
        let start = quoted(&format!("./{}", start.display()));
        lines.push(format!("mkdir -p {start} && cd {start}"));
    }
    if exits != Exits::Never {
        lines.push(format!("{FIRST_SHELL}() {{ :; }}"));
    }
    lines
}

/// `$?` does not reach from one grain to the next, so a command that reads it joins the one before. In cram it does
/// not reach that far either.
fn joined(source: &Source, code: &ShellCode) -> Vec<Command> {
    let mut joined: Vec<Command> = Vec::new();
    for (command, traits) in source.reading.commands.iter().zip(&code.traits) {
        match joined.last_mut() {
            Some(last) if traits.reads_status && source.format != Format::Cram => {
                last.text = format!("{}\n{}", last.text, command.text);
                last.timeout = last.timeout.max(command.timeout);
            }
            _ => joined.push(command.clone()),
        }
    }
    joined
}

fn guarded(command: &str, exits: Exits) -> String {
    let text = if is_plain_text(command) { command.to_owned() } else { spelt_out(command) };
    match exits {
        Exits::Never => text,
        Exits::Harmlessly => format!("{FIRST_SHELL} 2>/dev/null || exit 0\n{text}"),
        // `set -e` passes over the failure of `a && b` and of `! a`, but not over that of a whole grain.
        Exits::AtAnyFailure if command.contains("&&") || command.contains("! ") => {
            format!("{FIRST_SHELL} || exit\n{text}\n:")
        }
        Exits::OnPurpose | Exits::AtAnyFailure => format!("{FIRST_SHELL} || exit\n{text}"),
    }
}

/// One line that runs `command`, with no control character in it.
fn spelt_out(command: &str) -> String {
    let mut escaped = String::new();
    for character in command.chars() {
        match character {
            '\n' => escaped.push_str(r"\n"),
            _ if character.is_ascii_control() || r"\'%".contains(character) => {
                let _ = write!(escaped, "\\{:03o}", character as u32);
            }
            _ => escaped.push(character),
        }
    }
    format!("eval \"$(printf -- '{escaped}')\"")
}
