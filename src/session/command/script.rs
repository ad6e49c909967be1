//! The lines of shell that Gristmill writes around a grain.
//!
//! Their commands start with a backslash, since the subject may go by the name of one of them.

use std::fmt::Write;

use super::calls::{CALL, END, LONGEST_ARGUMENTS};
use super::pipes::REPORTS;
use crate::model::{Placeholder, Values};

const FUNCTION: &str = "gristmill_subject";

/// `text` as one word that the shell takes as it stands.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Sets the variables that a grain can use. They are not exported.
pub(super) fn variables(values: &Values) -> String {
    assignments(&[Placeholder::Workspace, Placeholder::Version, Placeholder::Data, Placeholder::Port], values)
}

fn assignments(placeholders: &[Placeholder], values: &Values) -> String {
    let mut lines = String::new();
    for placeholder in placeholders {
        let _ = writeln!(lines, "{}={}", placeholder.name(), quoted(values.get(*placeholder)));
    }
    lines
}

/// Whether `script` could tell the shell function that wraps the subject from the subject itself: by signalling it in
/// the background, by closing a stream, or by using the descriptor that it borrows. In doubt it is taken to.
pub(super) fn needs_relay(script: &str) -> bool {
    let without_other_uses = script.replace("&&", "").replace(">&", "").replace("<&", "");
    without_other_uses.contains('&') || ["&-", "9<", "9>"].iter().any(|text| script.contains(text))
}

/// How the shell is to call the subject.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub words: &'a [String],
    /// Holds the pipes, and the relay under the subject's name.
    pub folder: &'a str,
    pub needs_relay: bool,
}

impl Subject<'_> {
    /// An alias comes before the shell's own commands, and before the PATH, on which other programs find the relay.
    pub fn definition(&self, values: &Values) -> String {
        let mut lines = String::new();
        if !values.get(Placeholder::User).is_empty() {
            lines.push_str(&assignments(&[Placeholder::User, Placeholder::Password], values));
        }
        let target = if self.needs_relay {
            quoted(&format!("{}/{}", self.folder, self.name))
        } else {
            lines.push_str(&self.function());
            FUNCTION.to_owned()
        };
        let _ = writeln!(lines, r"\alias {}={}", self.name, quoted(&target));
        // A grain may have switched tracing on, which must not show these lines, or the password.
        format!("{{\n{lines}}} 2>/dev/null\n")
    }

    /// Does what the relay does, without starting one more program. Whatever the shell says of a signal goes with the
    /// report, which so tells that from an exit status above 128.
    fn function(&self) -> String {
        let command: Vec<_> = self.words.iter().map(|word| quoted(word)).collect();
        let command = command.join(" ");
        let reports = reports(self.folder);
        format!(
            r#"{FUNCTION}() {{
if (\exec {command} "$@" 2>&9 9>&-); then \set -- 0 "$*"; else \set -- "$?" "$*"; fi
\printf '\0{CALL} %s %.{LONGEST_ARGUMENTS}s\0' "$1" "$2" >&2
\return "$1"
}} 9>&2 2>>{reports}
"#
        )
    }
}

/// Runs `script`, and then reports its status or, if it `is_last`, exits with that.
pub(super) fn run(script: &str, folder: &str, is_last: bool) -> String {
    // The last has no redirection, which would also take the standard error of a trap on exit.
    let ending = if is_last {
        r"\exit".to_owned()
    } else {
        format!(r#"{{ \printf '\0{END} %s\0' "$?" >>{}; }} 2>/dev/null"#, reports(folder))
    };
    // Under `command`, a syntax error does not end the shell.
    format!("\\command eval {} </dev/null; {ending}\n", quoted(script))
}

fn reports(folder: &str) -> String {
    quoted(&format!("{folder}/{REPORTS}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_scripts_that_could_tell_the_difference_need_the_relay() {
        for script in ["tool a | tool b && echo ok", "tool 2>&1 <&0", "tool 9"] {
            assert!(!needs_relay(script), "{script}");
        }
        for script in ["tool & kill $!", "tool&&tool&", "tool 2>&-", "exec 9>lock", "tool 9<file"] {
            assert!(needs_relay(script), "{script}");
        }
    }
}
