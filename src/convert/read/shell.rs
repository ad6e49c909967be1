//! A plain shell script: each command at its top is one, with any others on its lines.

use std::io::Write;
use std::ops::Range;
use std::process::Stdio;

use super::shell_syntax::{nodes, parse};
use super::{Command, Reading, Remark, SCRIPT_VARIABLE};

/// The shells whose scripts `sh` or bash can run.
const SHELLS: [&str; 5] = ["sh", "dash", "ash", "ksh", "bash"];

pub(super) fn read(text: &str) -> Result<Reading, Remark> {
    let mut reading = Reading::default();
    if let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        let mut words = line.split_whitespace().map(|word| word.rsplit('/').next().unwrap_or(word));
        let Some(shell) = words.find(|word| SHELLS.contains(word)) else {
            return Err(Remark::new(1, "this script is for neither `sh` nor bash"));
        };
        reading.names_bash = ["ksh", "bash"].contains(&shell);
        let options: Vec<_> = words.filter(|word| word.starts_with('-') && word.len() > 1).collect();
        if !options.is_empty() {
            reading.commands.push(Command::new(1, format!("set {}", options.join(" "))));
        }
    }
    let text = with_own_path_as_variable(&format!("{text}\n"));
    let lines: Vec<_> = text.lines().collect();
    for rows in rows_of_commands(&text)? {
        let command = lines[rows.start..rows.end.min(lines.len())].join("\n");
        reading.commands.push(Command::new(rows.start + 1, command.trim_end_matches('\n')));
    }
    Ok(reading)
}

/// The lines of each command, counted from 0.
fn rows_of_commands(text: &str) -> Result<Vec<Range<usize>>, Remark> {
    let tree = parse(text);
    let top = tree.root_node();
    // The parser refuses some scripts that bash accepts. Such a script stays in one piece.
    let is_understood = !top.has_error();
    if !is_understood && !bash_accepts(text) {
        let fault = nodes(top).into_iter().find(|node| node.is_error() || node.is_missing());
        let line = fault.map_or(1, |node| node.start_position().row + 1);
        let hint = "look for a quote, a here-document or a block that is never closed";
        return Err(Remark::new(line, "this is not valid shell").hint(hint));
    }
    let mut commands: Vec<Range<usize>> = Vec::new();
    for node in top.named_children(&mut top.walk()).filter(|node| node.kind() != "comment") {
        let end = node.end_position();
        let rows = node.start_position().row..end.row + usize::from(end.column > 0);
        match commands.last_mut() {
            Some(last) if rows.start < last.end || !is_understood => last.end = last.end.max(rows.end),
            _ => commands.push(rows),
        }
    }
    Ok(commands)
}

/// Bash only reads the script, and runs none of it.
fn bash_accepts(text: &str) -> bool {
    let mut command = std::process::Command::new("bash");
    command.args(["--norc", "-n"]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let Ok(mut bash) = command.spawn() else { return false };
    if let Some(mut input) = bash.stdin.take() {
        // It stops reading at the first error.
        let _ = input.write_all(text.as_bytes());
    }
    bash.wait().is_ok_and(|status| status.success())
}

/// A grain has no `$0`, by which scripts find the files beside them.
pub(in crate::convert) fn with_own_path_as_variable(text: &str) -> String {
    let tree = parse(text);
    let mut changed = String::new();
    let mut done = 0;
    for node in nodes(tree.root_node()) {
        let is_name = ["variable_name", "special_variable_name", "subscript"].contains(&node.kind());
        let Some(parent) = node.parent().filter(|_| is_name) else { continue };
        if !["0", "BASH_SOURCE", "BASH_SOURCE[0]"].contains(&&text[node.byte_range()]) {
            continue;
        }
        let name = match parent.kind() {
            "simple_expansion" => format!("{{{SCRIPT_VARIABLE}}}"),
            "expansion" => SCRIPT_VARIABLE.to_owned(),
            _ => continue,
        };
        changed.push_str(&text[done..node.start_byte()]);
        changed.push_str(&name);
        done = node.end_byte();
    }
    changed + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::super::texts;
    use super::*;

    #[test]
    fn a_script_is_cut_between_its_commands() {
        let text = "#!/bin/sh -e\n# why\na; b # c\n\ncat <<E | d\n# text\nE\nif e; then\n  f\nfi\ng \\\n h &\nwait";
        let commands = ["set -e", "a; b # c", "cat <<E | d\n# text\nE", "if e; then\n  f\nfi", "g \\\n h &", "wait"];
        assert_eq!(texts(&read(text).unwrap()), commands);
        assert_eq!(read("a\nb\nc 'd\ne\n").unwrap_err().line, 3);
        assert_eq!(read("#!/usr/bin/env python3\n").unwrap_err().line, 1);
    }

    #[test]
    fn only_the_shells_own_dollar_zero_is_replaced() {
        let reading = read("awk '{print $0}' \"$0\" ${0%/*} ${BASH_SOURCE[0]}").unwrap();
        assert_eq!(texts(&reading), ["awk '{print $0}' \"${TESTSCRIPT}\" ${TESTSCRIPT%/*} ${TESTSCRIPT}"]);
    }
}
