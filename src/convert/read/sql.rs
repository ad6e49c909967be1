//! A plain script of SQL, with the commands of a client such as `.mode` and `\d`.

use std::sync::LazyLock;

use regex::Regex;

use super::sql_syntax::{ended, is_comment, is_complete};
use super::{Command, Reading, Remark};
use crate::convert::regex;

/// The lines with a semicolon that one statement may have. Each of them makes it be read again.
const MOST_SEMICOLONS: usize = 1_000;

/// What starts rows of data, which end at a line `\.`.
static COPY_FROM_INPUT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?is)^\s*\\?copy\b.*\bfrom\s+stdin\b"));
/// psql's ways to send a query without a semicolon.
static SENDS_QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"\\g(?:set|exec|desc|x)?(?:\s+\S+)?\s*$"));

pub(super) fn read(text: &str) -> Result<Reading, Remark> {
    let mut reading = Reading::default();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        if line.starts_with('#') {
            continue;
        }
        let mut command = Command::new(number, line);
        if !line.trim_start().starts_with(['.', '\\']) {
            finish_statement(&mut command, lines.by_ref().map(|(line, _)| line))?;
        }
        if COPY_FROM_INPUT.is_match(&command.text) {
            for (row, _) in lines.by_ref() {
                command.push_line(row);
                if row == "\\." {
                    break;
                }
            }
        }
        if !is_comment(&command.text) {
            reading.commands.push(command);
        }
    }
    Ok(reading)
}

/// Adds lines to `command` until it is a whole statement or a whole comment.
fn finish_statement<'a>(command: &mut Command, mut lines: impl Iterator<Item = &'a str>) -> Result<(), Remark> {
    let unended = Remark::new(command.line, "this statement never ends")
        .hint("look for a quote, a comment or a trigger that is never closed");
    let mut semicolons = 0;
    let mut line_start = 0;
    loop {
        let line = &command.text[line_start..];
        let may_end_comment = line_start == 0 || line.contains("*/");
        if (may_end_comment && is_comment(&command.text)) || SENDS_QUERY.is_match(line) {
            return Ok(());
        }
        if line.contains(';') {
            semicolons += 1;
            if is_complete(&command.text) {
                return Ok(());
            }
        }
        if semicolons > MOST_SEMICOLONS {
            return Err(unended);
        }
        let Some(next) = lines.next() else {
            command.text = ended(&command.text).ok_or(unended)?;
            return Ok(());
        };
        line_start = command.text.len() + 1;
        command.push_line(next);
    }
}

#[cfg(test)]
mod tests {
    use super::super::texts;
    use super::*;

    #[test]
    fn a_statement_ends_at_a_semicolon_outside_quotes_comments_and_triggers() {
        let statements = [
            ".mode csv",
            "SELECT 'a;\n\n-- b', '$$'; -- c",
            "CREATE TRIGGER t AFTER INSERT ON a BEGIN\n  DELETE FROM b;\nEND;",
            "CREATE FUNCTION f() RETURNS int AS $$\n  SELECT 1;\n$$ LANGUAGE sql;",
            "CREATE TRIGGER t AFTER INSERT ON a EXECUTE FUNCTION f();",
            "COPY a FROM stdin;\nit's\n\\.",
        ];
        let text = format!("-- it's\n/* a;\nb */\n\n{}\nSELECT 1 -- last", statements.join("\n"));
        let reading = read(&text).unwrap();
        assert_eq!(texts(&reading), [&statements[..], &["SELECT 1 -- last\n;"]].concat());
        assert_eq!(read("SELECT 1;\nSELECT 'a;\nSELECT 2;\n").unwrap_err().line, 2);
    }
}
