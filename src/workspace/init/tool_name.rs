//! What the grains of a new workspace call a command-line tool.

use super::{VERSION, file_name};

/// The name for the command that was `typed`, which a version runs as `started`. Both are in words.
pub(super) fn of_command(typed: &[String], started: &[String]) -> String {
    let is_the_versions = |word: &&String| word.contains(VERSION);
    if started[0].contains(VERSION) || !started.iter().any(|word| is_the_versions(&word)) {
        return callable(file_name(&typed[0]));
    }
    // The first word is only an interpreter, as in `python3 tool.py` or `env PYTHONPATH={version} python3 -m tool`.
    let script = started.iter().position(|word| is_the_versions(&word) && !word.contains('=') && !word.ends_with('}'));
    let file = file_name(&typed[script.unwrap_or(typed.len() - 1)]);
    callable(file.rsplit_once('.').map_or(file, |(stem, _)| stem))
}

/// The name where no command was typed, given the words that start each version: `jq` for `jq-1.6` and `jq-1.7`.
pub(super) fn of_programs(commands: &[Vec<String>]) -> String {
    let names: Vec<_> = commands.iter().map(|words| file_name(&words[0])).collect();
    let newest = names.last().copied().unwrap_or_default();
    if names.iter().all(|name| *name == newest) {
        return callable(newest);
    }
    callable(newest.trim_end_matches(|character: char| character.is_ascii_digit() || "-_. ".contains(character)))
}

/// `name` without what a shell would read as more than a name.
fn callable(name: &str) -> String {
    let is_special = |character: char| !character.is_alphanumeric() && !"_-+.".contains(character);
    match name.replace(is_special, "-").trim_matches(['.', '-']) {
        "" => "tool".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(command: &str) -> Vec<String> {
        shlex::split(command).unwrap()
    }

    #[test]
    fn a_tool_is_named_after_the_part_that_is_under_test() {
        let name = |typed, started| of_command(&words(typed), &words(started));
        assert_eq!(name("grep -n", "{version}/bin/rg -n"), "grep");
        assert_eq!(name("curl -s", "curl -s"), "curl");
        assert_eq!(name("java -jar lib/mill.jar -q", "java -jar {version}/lib/mill.jar -q"), "mill");
        let module = "env PYTHONPATH={version}/src python3 -m mill";
        assert_eq!(name(module, module), "mill");
    }

    #[test]
    fn a_name_from_programs_leaves_out_their_versions() {
        let name = |old, new| of_programs(&[words(old), words(new)]);
        assert_eq!(name("{version}/jq-1.6", "{version}/jq-1.7"), "jq");
        assert_eq!(name("{version}/bin/sqlite3", "{version}/sqlite3"), "sqlite3");
        assert_eq!(name("{version}/1", "'{version}/my tool 2'"), "my-tool");
    }
}
