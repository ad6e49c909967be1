//! Python's doctests: `>>> ` starts an example, and `... ` continues it.

use std::sync::LazyLock;

use regex::Regex;

use super::{Command, Reading, Remark};
use crate::convert::regex;

const TAB_WIDTH: usize = 8;

/// A comment or a string. One in triple quotes has the groups `prefix`, and `double` or `single`.
static COMMENT_OR_STRING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xs) \#[^\n]*
        | (?<prefix>[rRuUbBfF]{0,2}) (?: """(?<double>(?:\\.|[^\\])*?)""" | '''(?<single>(?:\\.|[^\\])*?)''' )
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'"#,
    )
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| regex(r#"\\(?:([\\'"])|\n)"#));
static SKIP: LazyLock<Regex> = LazyLock::new(|| regex(r"#\s*doctest:.*\+SKIP"));
/// What the prompt takes for a block, which only a blank line ends.
static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:@|(?:if|for|while|try|with|def|class|async)\b|match\b.*:\n)"));

pub(super) fn read(text: &str) -> Result<Reading, Remark> {
    let mut reading = Reading::default();
    add_examples(text, 1, &mut reading)?;
    Ok(reading)
}

/// The examples in the docstrings of a module.
pub(super) fn read_module(text: &str) -> Result<Reading, Remark> {
    let mut reading = Reading::default();
    if !text.contains(">>>") {
        return Ok(reading);
    }
    let mut line = 1;
    let mut counted_to = 0;
    for found in COMMENT_OR_STRING.captures_iter(text) {
        let Some(string) = found.name("double").or(found.name("single")) else { continue };
        line += text[counted_to..string.start()].matches('\n').count();
        counted_to = string.start();
        if found["prefix"].contains(['r', 'R']) {
            add_examples(string.as_str(), line, &mut reading)?;
        } else {
            add_examples(&ESCAPE.replace_all(string.as_str(), "$1"), line, &mut reading)?;
        }
    }
    Ok(reading)
}

fn add_examples(text: &str, first_line: usize, reading: &mut Reading) -> Result<(), Remark> {
    let mut lines = text.lines().map(with_tabs_expanded).zip(first_line..).peekable();
    while let Some((line, number)) = lines.next() {
        let indent = indent_of(&line);
        let Some(first) = line[indent..].strip_prefix(">>>") else { continue };
        let mut command = Command::new(number, after_prompt(first, number)?);
        while let Some((line, number)) = lines.next_if(|(line, _)| line.trim_start_matches(' ').starts_with("...")) {
            if indent_of(&line) != indent {
                return Err(Remark::new(number, "this `...` is not indented as its `>>>` is"));
            }
            command.push_line(after_prompt(&line[indent + "...".len()..], number)?);
        }
        if SKIP.is_match(&command.text) {
            reading.skipped += 1;
        } else if !super::shell_syntax::is_comment(&command.text) {
            command.text = as_typed(&command.text);
            reading.commands.push(command);
        }
    }
    Ok(())
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn after_prompt(rest: &str, line: usize) -> Result<&str, Remark> {
    let code = rest.strip_prefix(' ').or(rest.is_empty().then_some(""));
    code.ok_or_else(|| Remark::new(line, "a prompt needs a space after it"))
}

/// As doctest does, before it reads anything.
fn with_tabs_expanded(line: &str) -> String {
    let mut expanded = String::new();
    let mut column = 0;
    for character in line.chars() {
        if character == '\t' {
            let width = TAB_WIDTH - column % TAB_WIDTH;
            expanded.push_str(&" ".repeat(width));
            column += width;
        } else {
            expanded.push(character);
            column += 1;
        }
    }
    expanded
}

/// doctest compiles an example whole. At the prompt, a blank line ends a block, and nothing else does.
fn as_typed(code: &str) -> String {
    let strings: Vec<_> = COMMENT_OR_STRING.find_iter(code).map(|found| found.range()).collect();
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in code.split('\n') {
        let is_in_string = || strings.iter().any(|string| string.contains(&offset));
        let is_leading_comment = lines.is_empty() && line.trim_start().starts_with('#');
        if !is_leading_comment && (!line.trim().is_empty() || is_in_string()) {
            lines.push(line);
        }
        offset += line.len() + 1;
    }
    let typed = lines.join("\n");
    if BLOCK.is_match(&typed) { typed + "\n" } else { typed }
}

#[cfg(test)]
mod tests {
    use super::super::texts;
    use super::*;

    #[test]
    fn a_block_has_a_blank_line_at_its_end_and_nowhere_else() {
        let text = "Prose\n\t>>> def f():\n\t...     a = '''\n\t...\n\t... '''\n\t...\n\t...     return a\n\
            >>> # why\n>>> f()  # doctest: +SKIP\n>>> for x in [1]: x\n1\n>>> [1,\n...  2]\n[1,\n ...]\n";
        let reading = read(text).unwrap();
        assert_eq!(texts(&reading), ["def f():\n    a = '''\n\n'''\n    return a\n", "for x in [1]: x\n", "[1,\n 2]"]);
        assert_eq!(reading.skipped, 1);
        assert_eq!(read(">>> 1\n1\n>>>2\n").unwrap_err().line, 3);
    }

    #[test]
    fn only_the_docstrings_of_a_module_hold_examples() {
        let text =
            "# it's\nx = '\"\"\"'\ndef f():\n    \"\"\"\n    >>> '\\\\n'\n    \"\"\"\n    r'''>>> \"\\\\n\"'''\n";
        let reading = read_module(text).unwrap();
        assert_eq!(texts(&reading), [r"'\n'", r#""\\n""#]);
        assert_eq!(reading.commands[1].line, 7);
    }
}
