//! The grains of SQL: statements typed at a prompt, or one file that a command reads.
//!
//! Where the order of a query's rows does not count, a comment says so, and a rule sorts the lines from there to the next
//! such comment. So each query's rows are compared on their own, and no value is hidden.

use std::fmt::Write;
use std::time::Duration;

use itertools::Itertools;

use super::{Draft, SET_UP, Step};
use crate::convert::files::sql_copy;
use crate::convert::format::Format;
use crate::convert::quoted;
use crate::convert::read::sql_syntax::without_tabs;
use crate::convert::read::{Command, Rows};
use crate::model::{Hash, Problem, text};

/// A source with more statements than this has several in each grain, since each grain is a file.
const MOST_SINGLE_STATEMENTS: usize = 300;
/// One statement in so many then starts a grain. Its text decides, so an edit of the source changes only one grain.
const STATEMENTS_IN_GRAIN: u64 = 100;
const MOST_IN_GRAIN: usize = 1_000;
/// What a command may take for each statement of its file, beside `client.timeout`.
const TIME_PER_STATEMENT: Duration = Duration::from_millis(10);
/// How much of a query stands above its rows, in columns.
const LONGEST_HEADING: usize = 300;

pub(in crate::convert) const UNORDERED_AFTER: &str = r"(?:--|#) rowsort\b";
const UNORDERED_UNTIL: &str = r"(?:--|#) (?:nosort|next)\b";

/// The rule for the grains in `folder`, as TOML.
pub(in crate::convert) fn unordered_rule(folder: &str) -> String {
    let grains = toml::Value::from(format!("/{}", globset::escape(folder)));
    format!(
        "# The rows of sqllogictest's `rowsort` and `valuesort` queries.\n[[unordered]]\ngrains = [{grains}]\n\
         after = '{UNORDERED_AFTER}'\nuntil = '{UNORDERED_UNTIL}'\n"
    )
}

/// sqllogictest is about the values, which a client's usual display may hide. A plain script chooses its own display.
fn set_up(draft: &Draft) -> Option<&'static str> {
    draft.target.lines_for_plain_rows().filter(|_| draft.source.format == Format::Sqllogictest)
}

pub(super) fn typed_steps(draft: &Draft) -> Vec<Step> {
    let mut steps = Vec::new();
    if let Some(lines) = set_up(draft) {
        steps.push(Step { stem: SET_UP.to_owned(), lines: lines.to_owned(), timeout: None });
    }
    let commands = &draft.source.reading.commands;
    let is_small = commands.len() <= MOST_SINGLE_STATEMENTS;
    let runs = commands.chunk_by(|_, next| !is_small && !starts_grain(next));
    steps.extend(runs.flat_map(|run| run.chunks(MOST_IN_GRAIN)).map(typed_step));
    steps
}

fn starts_grain(command: &Command) -> bool {
    let hash = Hash::of(command.text.as_bytes()).short();
    u64::from_str_radix(&hash, 16).is_ok_and(|number| number.is_multiple_of(STATEMENTS_IN_GRAIN))
}

fn typed_step(commands: &[Command]) -> Step {
    let mut lines = Vec::new();
    let mut is_after_unordered = false;
    for command in commands {
        let is_copy_data = command.text.ends_with("\n\\.");
        let sql = if is_copy_data { command.text.clone() } else { without_tabs(&command.text) };
        // The rows before must end at the first line of this statement, but its own comment stands on the last.
        if is_after_unordered && sql.contains('\n') {
            lines.push("-- next".to_owned());
        }
        lines.push(match command.rows {
            Rows::InAnyOrder => format!("{sql} -- rowsort"),
            _ if is_after_unordered => format!("{sql} -- nosort"),
            _ => sql,
        });
        is_after_unordered = command.rows == Rows::InAnyOrder;
    }
    Step { stem: Step::typing(commands[0].text.clone()).stem, ..Step::typing(lines.join("\n")) }
}

/// One call, since a transaction, a setting or a database in memory would not last from one call to the next.
pub(super) fn piped_step(draft: &mut Draft) -> Result<Step, Problem> {
    let commands = &draft.source.reading.commands;
    let mut script = String::new();
    if let Some(lines) = set_up(draft) {
        let _ = writeln!(script, "{lines}");
    }
    for command in commands {
        // A command does not show its input, so each query's rows get a heading.
        if command.rows != Rows::NotExpected {
            let order = if command.rows == Rows::InAnyOrder { "rowsort" } else { "nosort" };
            let query = text::shortened(&command.text.split_whitespace().join(" "), LONGEST_HEADING);
            let query = text::visible(query).replace('\\', "/").replace('\'', "''");
            let _ = writeln!(script, "SELECT '# {order}: {query}' AS heading;");
        }
        let _ = writeln!(script, "{}", command.text);
    }
    let file = draft.add_file(&sql_copy(draft.stem), script)?;
    let mut lines = format!("{} < \"$workspace\"/{}", draft.target.name, quoted(&file.to_string_lossy()));
    if let Some(start) = draft.placement.start.take() {
        let start = quoted(&format!("./{}", start.display()));
        lines = format!("mkdir -p {start} && cd {start} && {lines}");
    }
    let extra_seconds = (TIME_PER_STATEMENT * commands.len() as u32).as_secs();
    let timeout = (extra_seconds > 0).then(|| draft.target.timeout + Duration::from_secs(extra_seconds));
    Ok(Step { stem: "sql".to_owned(), lines, timeout })
}
