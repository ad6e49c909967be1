//! Signs that a script did not do what it was written to do, whichever version it called.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::text;

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?mx-u)
          ^ (?:/bin/)? (?:ba)?sh:\ .* (?: not\ found | exec:\ .* (?:Permission\ denied | format\ error) ) $
        | ^ .* :\ exec:\ .* :\ not\ found $
        | ^ (?:/usr/bin/)? (?:env|xargs|timeout|gristmill):\ .* :\ No\ such\ file\ or\ directory $
        | ^ .* :\ error\ while\ loading\ shared\ libraries:\ .* $",
    )
});

/// The shell that runs the grain says so, in the words of dash and of bash. `eval` tells it from one of the subject's.
static FAULT_OF_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?mx-u)
          ^ sh:\ \d+:\ eval:\ (?: .*:\ not\ found | Syntax\ error.* | Bad\ substitution ) $
        | ^ (?:ba)?sh:\ eval:\ line\ \d+:\ (?: syntax\ error | unexpected\ EOF ) .* $
        | ^ (?:ba)?sh:\ line\ \d+:\ .* :\ (?: command\ not\ found | bad\ substitution ) $",
    )
});

static STOPS_AT_FAILURE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m-u)(?:^|;)\s*set\s+(?:-[a-z]*e|-o\s+errexit)"));

fn first_line_like(pattern: &Regex, stderr: &[u8]) -> Option<String> {
    let line = pattern.find(stderr)?;
    Some(text::shortened(&text::visible(line.as_bytes()), 200))
}

/// What anyone said of a command that could not be started.
pub(super) fn not_found(stderr: &[u8]) -> Option<String> {
    // Most scripts print nothing there, and then no regex is ever compiled.
    if stderr.is_empty() { None } else { first_line_like(&NOT_FOUND, stderr) }
}

/// What the shell said of a part of the script that it could not run.
pub(super) fn fault_of_script(stderr: &[u8]) -> Option<String> {
    if stderr.is_empty() { None } else { first_line_like(&FAULT_OF_SCRIPT, stderr) }
}

/// Whether a script that has failed was stopped by `set -e` with calls of the subject still to come.
pub(super) fn is_cut_short(script: &str, name: &str, calls: usize) -> bool {
    let commands = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = commands.flat_map(|line| line.split(|it: char| it.is_whitespace() || ";|&(`".contains(it)));
    calls < words.filter(|word| *word == name).count() && STOPS_AT_FAILURE.is_match(script.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_grains_own_shell_finds_fault_with_it() {
        assert!(fault_of_script(b"x\nsh: 1: eval: toool: not found\n").is_some());
        assert!(fault_of_script(b"sh: eval: line 7: syntax error near unexpected token `then'\n").is_some());
        assert_eq!(fault_of_script(b"sh: 1: toool: not found\n"), None);
    }

    #[test]
    fn a_failure_of_the_last_call_cuts_nothing_short() {
        assert!(is_cut_short("set -eu\ntool a\ncd missing\ntool b", "tool", 1));
        assert!(!is_cut_short("set -e\n# tool fails here\ntool a | tool --bad", "tool", 2));
        assert!(!is_cut_short("tool a && tool b", "tool", 1));
    }
}
