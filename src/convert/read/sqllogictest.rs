//! sqllogictest, with what DuckDB and sqllogictest-rs have added to it.

use super::sql_syntax::{ended, is_comment};
use super::{Command, Reading, Remark, Rows};
use crate::model::limits;

/// The records that are one line, which no blank line need follow.
const CONTROLS: &str = "halt hash-threshold mode control subtest sleep loop foreach concurrentloop concurrentforeach \
    endloop require require-env load restart reconnect connection include set reset unzip tags test-env continue";
/// DuckDB's names for a folder to write in.
const SCRATCH_FOLDERS: [&str; 3] = ["__TEST_DIR__", "{TEST_DIR}", "{TEMP_DIR}"];
const MOST_NESTED_LOOPS: usize = 16;
/// The records that a file may come to once its loops are written out.
const MOST_RECORDS: usize = 200_000;

struct Record<'a> {
    /// That of `words`.
    line: usize,
    /// Its `skipif` and `onlyif` lines.
    conditions: Vec<Condition<'a>>,
    /// Never empty.
    words: Vec<&'a str>,
    sql: String,
}

struct Condition<'a> {
    is_only_if: bool,
    /// A database, or a comparison such as `i=0`.
    subject: &'a str,
}

/// `database` is in lower case.
pub(super) fn read(text: &str, database: &str) -> Result<Reading, Remark> {
    let records = records(text)?;
    let mut reader = Reader { database, ..Reader::default() };
    reader.read(&records)?;
    let mut reading = reader.reading;
    // A loop repeats its remarks.
    reading.remarks.sort_by_key(|remark| remark.line);
    reading.remarks.dedup();
    Ok(reading)
}

fn records(text: &str) -> Result<Vec<Record<'_>>, Remark> {
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.starts_with('#'));
    let mut records = Vec::new();
    let mut conditions = Vec::new();
    // An expected error or output can hold single blank lines.
    let mut is_in_long_result = false;
    while let Some((text, line)) = lines.next() {
        let words: Vec<_> = text.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        match words[..] {
            [] => is_in_long_result = false,
            [keyword @ ("skipif" | "onlyif"), subject, ..] => {
                conditions.push(Condition { is_only_if: keyword == "onlyif", subject });
            }
            ["statement" | "query" | "system", kind, ..] => {
                let body = paragraph(&mut lines);
                let sql = body.split(|line| line.trim_end() == "----").next().unwrap_or_default();
                if sql.is_empty() {
                    return Err(Remark::new(line, "this record has no SQL"));
                }
                is_in_long_result = sql.len() < body.len() && (kind == "error" || words[0] == "system");
                records.push(Record { line, conditions: std::mem::take(&mut conditions), words, sql: sql.join("\n") });
            }
            [keyword, ..] if CONTROLS.split_whitespace().any(|control| control == keyword) => {
                records.push(Record { line, conditions: std::mem::take(&mut conditions), words, sql: String::new() });
            }
            _ if is_in_long_result => drop(paragraph(&mut lines)),
            _ => {
                let hint = "a record starts with a line such as `statement ok` or `query I rowsort`";
                return Err(Remark::new(line, "this line starts no record of sqllogictest").hint(hint));
            }
        }
    }
    Ok(records)
}

/// The lines up to the next blank one, which is taken too.
fn paragraph<'a>(lines: impl Iterator<Item = (&'a str, usize)>) -> Vec<&'a str> {
    lines.map(|(line, _)| line).take_while(|line| !line.trim().is_empty()).collect()
}

#[derive(Default)]
struct Reader<'a> {
    database: &'a str,
    reading: Reading,
    /// Those of the loops that it is in.
    variables: Vec<Variable<'a>>,
    is_halted: bool,
    /// After `mode skip`.
    is_skipping: bool,
    /// After `control sortmode rowsort`.
    sorts_by_default: bool,
    records_seen: usize,
    bytes: usize,
}

struct Variable<'a> {
    name: &'a str,
    value: String,
}

impl<'a> Reader<'a> {
    fn read(&mut self, mut records: &[Record<'a>]) -> Result<(), Remark> {
        while let Some((record, rest)) = records.split_first() {
            records = rest;
            self.count(record)?;
            if is_loop(record) {
                let (body, after) = body_of_loop(record, rest)?;
                records = after;
                self.repeat(record, body)?;
            } else if record.sql.is_empty() {
                self.control(record)?;
            } else if self.is_halted || self.is_skipping || !self.applies(record) {
                self.reading.skipped += 1;
            } else {
                self.add(record);
            }
        }
        Ok(())
    }

    fn count(&mut self, record: &Record) -> Result<(), Remark> {
        self.records_seen += 1;
        if self.records_seen <= MOST_RECORDS && self.bytes <= limits::WORKSPACE_FILE {
            return Ok(());
        }
        let size = limits::mebibytes(limits::WORKSPACE_FILE);
        let cause = format!("with its loops written out, this file has more than {MOST_RECORDS} records or {size}");
        Err(Remark::new(record.line, cause))
    }

    fn applies(&self, record: &Record) -> bool {
        record.conditions.iter().all(|condition| self.holds(condition.subject) == condition.is_only_if)
    }

    fn holds(&self, subject: &str) -> bool {
        let is_postgres = |name: &str| ["postgres", "postgresql"].contains(&name);
        let name = subject.to_lowercase();
        name == self.database
            || (is_postgres(&name) && is_postgres(self.database))
            || subject.split("&&").all(|comparison| self.compares(comparison) == Some(true))
    }

    /// Works out a comparison of a loop's variable, such as `i<>0`.
    fn compares(&self, comparison: &str) -> Option<bool> {
        let (name, rest) = comparison.split_at(comparison.find(['<', '>', '='])?);
        let other = rest.trim_start_matches(['<', '>', '=']);
        let operator = &rest[..rest.len() - other.len()];
        let value = &self.variables.iter().rfind(|variable| variable.name == name)?.value;
        let sign = match (value.parse::<i64>(), other.parse::<i64>()) {
            (Ok(value), Ok(other)) => value.cmp(&other),
            _ => value.as_str().cmp(other),
        };
        Some(operator.contains(match sign {
            std::cmp::Ordering::Less => '<',
            std::cmp::Ordering::Equal => '=',
            std::cmp::Ordering::Greater => '>',
        }))
    }

    fn add(&mut self, record: &Record) {
        if record.words[0] == "system" {
            return self.reading.leave_out(Remark::new(record.line, "a `system` command is not SQL, and is left out"));
        }
        let Some(text) = ended(&self.filled(&record.sql)).filter(|text| !is_comment(text)) else {
            let cause = "no semicolon would end this statement, so the client would take the next for a part of it";
            return self.reading.leave_out(Remark::new(record.line, cause));
        };
        let rows = match record.words[..] {
            ["statement", ..] => Rows::NotExpected,
            [_, _, "rowsort" | "valuesort" | "sort", ..] => Rows::InAnyOrder,
            [_, _, "nosort", ..] => Rows::InOrder,
            _ if self.sorts_by_default => Rows::InAnyOrder,
            _ => Rows::InOrder,
        };
        let is_connection = |word: &&str| word.starts_with("con") && word.len() <= "con99".len();
        if record.words[1] != "error" && record.words.get(2).is_some_and(is_connection) {
            self.remark_once(record, "named connections are not carried over: all records use one");
        }
        self.bytes += text.len();
        self.reading.commands.push(Command { rows, ..Command::new(record.line, text) });
    }

    fn filled(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for Variable { name, value } in self.variables.iter().rev() {
            // `a,b` takes values such as `1,2`.
            for (name, value) in name.split(',').zip(value.splitn(name.split(',').count(), ',')) {
                text = text.replace(&format!("${{{name}}}"), value).replace(&format!("{{{name}}}"), value);
            }
        }
        for folder in SCRATCH_FOLDERS {
            text = text.replace(folder, ".");
        }
        text
    }

    fn control(&mut self, record: &Record) -> Result<(), Remark> {
        if !self.applies(record) || self.is_halted {
            return Ok(());
        }
        match record.words[..] {
            ["halt", ..] => self.is_halted = true,
            ["mode", "skip", ..] => self.is_skipping = true,
            ["mode", "unskip", ..] => self.is_skipping = false,
            ["control", "sortmode", mode, ..] => self.sorts_by_default = mode != "nosort",
            ["endloop", ..] => return Err(Remark::new(record.line, "this ends no loop")),
            // These only tell the runner how to check or report.
            ["hash-threshold" | "mode" | "control" | "subtest" | "tags", ..] => {}
            _ => self.remark_once(record, &format!("`{}` is not carried over", record.words[0])),
        }
        Ok(())
    }

    fn remark_once(&mut self, record: &Record, cause: &str) {
        if self.reading.remarks.iter().all(|remark| remark.cause != cause) {
            self.reading.remarks.push(Remark::new(record.line, cause));
        }
    }

    fn repeat(&mut self, record: &Record<'a>, body: &[Record<'a>]) -> Result<(), Remark> {
        let malformed = || Remark::new(record.line, "a loop is `loop NAME START END` or `foreach NAME VALUE…`");
        let [keyword, name, ref arguments @ ..] = record.words[..] else { return Err(malformed()) };
        if self.variables.len() >= MOST_NESTED_LOOPS {
            return Err(Remark::new(record.line, format!("loops are nested more than {MOST_NESTED_LOOPS} deep")));
        }
        if keyword.starts_with("concurrent") {
            self.remark_once(record, "a concurrent loop is carried over as a plain one");
        }
        let mut values: Vec<_> = arguments.iter().map(|argument| self.filled(argument)).collect();
        if keyword.ends_with("loop") {
            let [start, end] = &values[..] else { return Err(malformed()) };
            let (Ok(start), Ok(end)) = (start.parse::<i64>(), end.parse::<i64>()) else { return Err(malformed()) };
            values = (start..end).take(MOST_RECORDS + 1).map(|value| value.to_string()).collect();
        }
        for value in values {
            self.count(record)?;
            if value.starts_with('<') && value.ends_with('>') {
                self.reading.left_out += body.iter().filter(|record| !record.sql.is_empty()).count();
                self.remark_once(record, &format!("the list `{value}` is DuckDB's own, and its turns are left out"));
                continue;
            }
            self.variables.push(Variable { name, value });
            self.read(body)?;
            self.variables.pop();
        }
        Ok(())
    }
}

fn is_loop(record: &Record) -> bool {
    ["loop", "foreach", "concurrentloop", "concurrentforeach"].contains(&record.words[0])
}

/// Cuts the records that follow the `start` of a loop at its `endloop`.
fn body_of_loop<'r, 'a>(
    start: &Record,
    rest: &'r [Record<'a>],
) -> Result<(&'r [Record<'a>], &'r [Record<'a>]), Remark> {
    let mut depth = 1;
    for (index, record) in rest.iter().enumerate() {
        if is_loop(record) {
            depth += 1;
        } else if record.words[0] == "endloop" {
            depth -= 1;
        }
        if depth == 0 {
            return Ok((&rest[..index], &rest[index + 1..]));
        }
    }
    Err(Remark::new(start.line, "this loop has no `endloop`"))
}

#[cfg(test)]
mod tests {
    use super::super::texts;
    use super::*;

    #[test]
    fn records_for_other_databases_are_skipped() {
        let text = "hash-threshold 8\n\nstatement ok\nCREATE TABLE t(a)\n\nonlyif mysql # why\nhalt\n\n\
            skipif sqlite\nquery I\nSELECT 0\n----\n0\n\nskipif mysql\nquery I rowsort label-1\nSELECT a\n# why\n  FROM t\n\
            ----\n1\n\nstatement error\nSELECT 'a\n\nonlyif SQLite\nhalt\n\nstatement ok\nSELECT 9\n";
        let reading = read(text, "sqlite").unwrap();
        assert_eq!(texts(&reading), ["CREATE TABLE t(a);", "SELECT a\n  FROM t;"]);
        assert_eq!(reading.commands[1].rows, Rows::InAnyOrder);
        assert_eq!((reading.skipped, reading.left_out, reading.remarks[0].line), (2, 1, 23));
        assert_eq!(read("statement ok\nSELECT 1\n\nstatment ok\nSELECT 2\n", "sqlite").unwrap_err().line, 4);
    }

    #[test]
    fn duckdbs_loops_are_written_out_within_a_limit() {
        let text = "require json\nloop i 0 2\nforeach t a <numeric>\n\nskipif i=1\nstatement error\nSELECT ${i}, {t}\n\
            ----\nNo\n\nmore of it\n\nendloop\nendloop\n\nmode skip\n\nstatement ok\nSELECT 9\n";
        let reading = read(text, "duckdb").unwrap();
        assert_eq!(texts(&reading), ["SELECT 0, a;"]);
        assert_eq!((reading.skipped, reading.left_out, reading.remarks.len()), (2, 2, 2));
        let endless = "loop i 0 99999999999\nloop j 0 0\nendloop\nendloop\n";
        assert!(read(endless, "duckdb").unwrap_err().cause.contains("more than 200000 records"));
    }
}
