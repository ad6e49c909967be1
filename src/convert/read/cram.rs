//! cram and prysk: an indented `$ ` starts a command, and `> ` continues it.

use std::path::Path;

use super::{Command, Reading, Remark, Start, shell_syntax};
use crate::workspace::read_leniently;

/// What a `.cramrc` or a `.pryskrc` says.
pub(super) struct Options {
    indent: usize,
    names_bash: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { indent: 2, names_bash: false }
    }
}

impl Options {
    /// Those of the nearest such file above `file`.
    pub fn beside(file: &Path) -> Self {
        let read = |folder: &Path| {
            [".cramrc", ".pryskrc"].iter().find_map(|name| read_leniently(folder, Path::new(name)).ok())
        };
        let text = file.ancestors().skip(1).find_map(read).unwrap_or_default();
        let mut options = Self::default();
        for (key, value) in text.lines().filter_map(|line| line.split_once(['=', ':'])) {
            match key.trim() {
                "shell" => options.names_bash = value.trim().ends_with("bash"),
                "indent" => options.indent = value.trim().parse::<u8>().map_or(options.indent, usize::from),
                _ => {}
            }
        }
        options
    }
}

pub(super) fn read(text: &str, options: &Options) -> Result<Reading, Remark> {
    let indent = " ".repeat(options.indent);
    let mut reading = Reading { start: Start::EmptyFolder, names_bash: options.names_bash, ..Reading::default() };
    for (line, number) in text.lines().zip(1..) {
        let indented = line.strip_prefix(&indent).unwrap_or_default();
        if let Some(command) = indented.strip_prefix("$ ") {
            reading.commands.push(Command::new(number, command));
        } else if let Some(more) = indented.strip_prefix("> ") {
            let orphan = || Remark::new(number, "this line continues no command").hint("a command starts with `$ `");
            reading.commands.last_mut().ok_or_else(orphan)?.push_line(more);
        } else if is_misindented(line, &indent) {
            let cause = format!("this is no command to cram, which wants {} spaces before the `$`", options.indent);
            reading.remarks.push(Remark::new(number, cause));
        }
    }
    reading.commands.retain(|command| !shell_syntax::is_comment(&command.text));
    Ok(reading)
}

/// A line that is indented further is expected output, and one that is not indented is prose.
fn is_misindented(line: &str, indent: &str) -> bool {
    line.starts_with([' ', '\t']) && !line.starts_with(indent) && line.trim_start().starts_with("$ ")
}

#[cfg(test)]
mod tests {
    use super::super::texts;
    use super::*;

    #[test]
    fn prose_output_and_comments_are_no_commands() {
        let text = "Prose\n$ prose\n  $ cat <<EOF\n  > a\n  > \n  > EOF\n  a\n  [1]\n  $ # why\n\t$ tab\n  $ b";
        let reading = read(text, &Options::default()).unwrap();
        assert_eq!(texts(&reading), ["cat <<EOF\na\n\nEOF", "b"]);
        assert_eq!(reading.remarks[0].line, 10);
        assert_eq!(read("x\n  > y\n", &Options::default()).unwrap_err().line, 2);
    }
}
