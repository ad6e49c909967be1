//! The lines of shell that Gristmill writes around a grain.
//!
//! Their commands start with a backslash, since the subject may go by the name of one of them.

use std::fmt::Write;

use super::calls::{CALL, CUT_OFF, END, LONGEST_ARGUMENTS};
use super::pipes::{IS_CUT_OFF, REPORTS, bare_path};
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

/// Whether `script` may start something in the background. In doubt it is taken to.
pub(super) fn has_background(script: &str) -> bool {
    script.contains('&') && script.replace("&&", "").replace(">&", "").replace("<&", "").contains('&')
}

/// How the subject's name leads to the subject. A later route costs more, and passes for the subject in more ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    Function,
    /// For a script that could tell the function from the subject: by signalling it in the background, by closing a
    /// stream, or by using the descriptor that it borrows. Also for one that takes the relay off the PATH with `env`.
    Relay,
    /// The relay with no alias, for a script that asks where the subject is.
    Path,
}

impl Route {
    pub fn of(script: &str) -> Self {
        if script.contains("command -v") {
            Self::Path
        } else if has_background(script) || ["&-", "9<", "9>", "env -"].iter().any(|text| script.contains(text)) {
            Self::Relay
        } else {
            Self::Function
        }
    }
}

/// How the shell is to call the subject.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub words: &'a [String],
    /// Holds the pipes, and the relay under the subject's name.
    pub folder: &'a str,
    pub route: Route,
}

impl Subject<'_> {
    /// An alias comes before the shell's own commands, and before the PATH, on which other programs find the relay.
    pub fn definition(&self, values: &Values) -> String {
        let mut lines = String::new();
        if !values.get(Placeholder::User).is_empty() {
            lines.push_str(&assignments(&[Placeholder::User, Placeholder::Password], values));
        }
        if !values.get(Placeholder::File).is_empty() {
            lines.push_str(&assignments(&[Placeholder::File], values));
        }
        if self.route == Route::Function {
            lines.push_str(&self.function());
        } else if self.name != "env" {
            lines.push_str(&self.env_function());
        }
        let name = self.name;
        let _ = match self.route {
            Route::Function => writeln!(lines, r"\alias {name}={FUNCTION}"),
            Route::Relay => writeln!(lines, r"\alias {name}={}", quoted(&quoted(&format!("{}/{name}", self.folder)))),
            Route::Path => writeln!(lines, r"\unalias {name} || \:"),
        };
        // A grain may have switched tracing on, which must not show these lines, or the password.
        format!("{{\n{lines}}} 2>/dev/null\n")
    }

    /// Does what the relay does, without starting one more program. Whatever the shell says of a signal goes with the
    /// report, which so tells that from an exit status above 128.
    fn function(&self) -> String {
        let command: Vec<_> = self.words.iter().map(|word| quoted(word)).collect();
        let command = command.join(" ");
        let reports = reports(self.folder);
        let is_cut_off = quoted(&format!("{}/{IS_CUT_OFF}", self.folder));
        let sigpipe = 128 + libc::SIGPIPE;
        format!(
            r#"{FUNCTION}() {{
if (\exec {command} "$@" 2>&9 9>&-); then \set -- 0 "$*"; else \set -- "$?" "$*"; fi
case $1 in {sigpipe}) if {is_cut_off} 2>&9; then \set -- "$@" {CUT_OFF}; fi;; esac
\printf '\0%s %s %.{LONGEST_ARGUMENTS}s\0' "${{3-{CALL}}}" "$1" "$2" >&2
\return "$1"
}} 9>&2 2>>{reports}
"#
        )
    }

    /// With no PATH at all, `env -i` would find the system's program of the subject's name.
    fn env_function(&self) -> String {
        let path = quoted(&bare_path(self.folder));
        format!(
            r#"env() {{
case "${{1-}} ${{2-}}" in
"-i "[!-]* | "- "[!-]* | "--ignore-environment "[!-]*) \shift; \command env -i PATH={path} "$@";;
*) \command env "$@";;
esac
}}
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
            assert_eq!(Route::of(script), Route::Function, "{script}");
        }
        for script in ["tool & kill $!", "tool&&tool&", "tool 2>&-", "exec 9>lock", "tool 9<file"] {
            assert_eq!(Route::of(script), Route::Relay, "{script}");
        }
    }
}
