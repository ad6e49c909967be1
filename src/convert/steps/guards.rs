//! The directives that keep a converted test from passing for a reason that its own runner would not have had.

use std::fmt::Write;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::convert::format::{Format, Language};
use crate::convert::read::Remark;
use crate::convert::regex;
use crate::convert::source::Source;
use crate::workspace::DIRECTIVE;

/// What is said of something that was not carried over. None has a character that is special in a regex.
const LACKS_IN_SHELL: [&str; 4] = ["No such file", "not found", "can't cd", "parameter not set"];
const LACKS_IN_PYTHON: [&str; 4] = ["NameError", "ModuleNotFoundError", "ImportError", "FileNotFoundError"];
const LACK_OF_CHECKOUT: &str = "not a git repository";
/// How `sh` and `bash` start a complaint of their own.
const OF_THE_SHELL: &str = r": (line )?\d+: .*";

static FIXED_TEMPORARY_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:^|[\s=<>:"'])(?:/var)?/tmp/[^\s"']"#));
static ABSOLUTE_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:^|[\s=(`"'])(/[\w./-]+)"#));

/// The lines for the first grain of a source's test.
pub(in crate::convert) fn directives(source: &Source) -> String {
    let mut lines = String::new();
    if let Some(pattern) = unexpected(source) {
        let _ = writeln!(lines, "{DIRECTIVE}unexpected: {pattern}");
    }
    // Sessions that shared the file at once would take each other's changes for noise.
    if source.all_code().any(|code| FIXED_TEMPORARY_PATH.is_match(code)) {
        let _ = writeln!(lines, "{DIRECTIVE}resource: /tmp");
    }
    lines
}

/// A pattern for the complaints that `source` does not expect.
fn unexpected(source: &Source) -> Option<String> {
    let text = source.text.to_lowercase();
    let unmentioned = |phrases: &[&str]| {
        let pattern = phrases.iter().filter(|phrase| !text.contains(&phrase.to_lowercase())).join("|");
        Some(pattern).filter(|pattern| !pattern.is_empty())
    };
    let of_lack = match source.format.language() {
        Language::Python => return unmentioned(&LACKS_IN_PYTHON),
        Language::Shell if source.format == Format::Cram => unmentioned(&LACKS_IN_SHELL),
        // The others need not write down errors, so one from the subject may be just what they test.
        Language::Shell => unmentioned(&LACKS_IN_SHELL).map(|pattern| format!("{OF_THE_SHELL}({pattern})")),
        Language::Sql => return None,
    };
    let patterns = of_lack.into_iter().chain(unmentioned(&[LACK_OF_CHECKOUT]));
    patterns.reduce(|one, other| format!("{one}|{other}"))
}

/// On the first path at which each kind of thing is out of a session's reach.
pub(in crate::convert) fn remarks(source: &Source, subject: &str) -> Vec<Remark> {
    let first_line = |is_in: &dyn Fn(&str) -> bool| {
        source.reading.commands.iter().find(|command| is_in(&command.text)).map(|command| command.line)
    };
    let mut remarks = Vec::new();
    if let Some(line) = first_line(&|text| FIXED_TEMPORARY_PATH.is_match(text)) {
        let cause = "what is written in /tmp is not compared, and the tests that use it must take turns";
        remarks.push(Remark::new(line, cause).hint("use $TMPDIR, which each session has of its own"));
    }
    let installed = format!("bin/{subject}");
    let is_installed = |text: &str| ABSOLUTE_PATH.captures_iter(text).any(|found| found[1].ends_with(&installed));
    if let Some(line) = first_line(&is_installed) {
        let cause = format!("this path runs the same `{subject}` for every version");
        remarks.push(Remark::new(line, cause).hint("call it by its name alone"));
    }
    remarks
}
