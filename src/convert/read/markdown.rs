//! Markdown with commands in its code blocks, as scrut and trycmd run them and as READMEs show them.

use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::shell_syntax::{Traits, is_comment, is_complete};
use super::{Command, Reading, Remark, Start};
use crate::convert::{quoted, regex};
use crate::workspace::parse_duration;

/// The languages of blocks in which `$ ` starts a command.
const SHELL_LANGUAGES: [&str; 9] =
    ["", "console", "shell-session", "shellsession", "sh-session", "terminal", "sh", "shell", "bash"];
/// A README also tells how to get and build the program, which no test should do.
const INSTALLERS: &str = "sudo doas su apt apt-get dnf yum pacman apk zypper brew port snap flatpak nix nix-env choco \
    scoop winget pip pip3 pipx uv conda mamba npm npx yarn pnpm gem cargo rustup go make cmake docker podman curl wget \
    ssh scp";
const REMOTE_GIT: [&str; 4] = ["clone", "fetch", "pull", "push"];
/// The lines of a command that is taken to go on because it is not complete.
const MOST_LINES: usize = 500;

static TIMEOUT: LazyLock<Regex> = LazyLock::new(|| regex(r#"\btimeout: *"?([^,}"]+)"#));
/// Settings of scrut that change what a command does.
static UNSUPPORTED_SETTING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:^|[{,%\s])(environment|detached|wait|prepend|append):"));

/// Who runs a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runner {
    Scrut,
    /// It has no shell, and only splits a command into words.
    Trycmd,
    /// Whoever reads a README.
    Reader,
}

impl Runner {
    /// Who runs the `console` blocks of `file`.
    pub fn of(file: &Path) -> Self {
        if file.with_extension("in").is_dir() || file.with_extension("out").is_dir() {
            Self::Trycmd
        } else {
            Self::Reader
        }
    }
}

struct Block {
    /// What follows the opening fence.
    info: String,
    /// The number of the first line of `code`.
    line: usize,
    code: String,
}

impl Block {
    /// None if it holds no commands.
    fn runner(&self, of_console: Runner) -> Option<Runner> {
        let language = self.info.split([',', ' ', '{']).next().unwrap_or_default().to_lowercase();
        match (language.as_str(), of_console) {
            ("scrut", _) => Some(Runner::Scrut),
            ("trycmd", _) | ("" | "console", Runner::Trycmd) => Some(Runner::Trycmd),
            (language, Runner::Reader) if SHELL_LANGUAGES.contains(&language) => Some(Runner::Reader),
            _ => None,
        }
    }

    fn is_ignored(&self) -> bool {
        self.info.split([',', ' ']).any(|attribute| attribute == "ignore")
    }
}

/// `subject` is what commands call the program under test.
pub(super) fn read(text: &str, of_console: Runner, subject: &str) -> Reading {
    let blocks = blocks(text);
    let mut reading = Reading::default();
    let is_scrut = blocks.iter().any(|block| block.runner(of_console) == Some(Runner::Scrut));
    if is_scrut {
        reading.start = Start::EmptyFolder;
        reading.names_bash = true;
        let front_matter = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        for (line, number) in front_matter.unwrap_or_default().0.lines().zip(2..) {
            remark_on_setting(line, number, &mut reading);
        }
    }
    for block in &blocks {
        // In a file for scrut, other blocks only illustrate.
        let Some(runner) = block.runner(of_console).filter(|runner| !is_scrut || *runner == Runner::Scrut) else {
            continue;
        };
        let commands = commands_in(block, runner, &mut reading);
        if block.is_ignored() {
            reading.skipped += commands.len();
            continue;
        }
        for command in commands.into_iter().filter(|command| !is_comment(&command.text)) {
            let checked = match runner {
                Runner::Scrut => Ok(with_settings(command, block, &mut reading)),
                Runner::Trycmd => without_shell(command),
                Runner::Reader => safe_to_run(command, subject),
            };
            match checked {
                Ok(command) => reading.commands.push(command),
                Err(remark) => reading.leave_out(remark),
            }
        }
    }
    reading
}

fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open = None;
    let mut line = 1;
    let mut counted_to = 0;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                line += text[counted_to..range.start].matches('\n').count();
                counted_to = range.start;
                open = Some(match kind {
                    CodeBlockKind::Fenced(info) => {
                        Block { info: info.to_string(), line: line + 1, code: String::new() }
                    }
                    CodeBlockKind::Indented => Block { info: String::new(), line, code: String::new() },
                });
            }
            Event::Text(code) => {
                if let Some(block) = &mut open {
                    block.code.push_str(&code);
                }
            }
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

fn commands_in(block: &Block, runner: Runner, reading: &mut Reading) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut lines = block.code.lines().zip(block.line..).peekable();
    while let Some((line, number)) = lines.next() {
        let Some(first) = line.strip_prefix("$ ") else { continue };
        let mut command = Command::new(number, first);
        while let Some(&(line, next_number)) = lines.peek() {
            let marked = line.strip_prefix("> ").or((line == ">").then_some(""));
            let is_open = runner == Runner::Reader && next_number - number < MOST_LINES && !is_complete(&command.text);
            match marked {
                Some(more) if is_open || runner != Runner::Reader => command.push_line(more),
                // As trycmd takes it.
                Some(more) if more.trim_start().starts_with('-') => command.text += &format!(" {}", more.trim_start()),
                Some(_) => {
                    let remark = Remark::new(next_number, "this line was taken for output");
                    reading.remarks.push(remark.hint("if it holds more arguments, convert with `--from trycmd`"));
                    break;
                }
                None if is_open && !line.starts_with("$ ") => command.push_line(line),
                None => break,
            }
            lines.next();
        }
        commands.push(command);
    }
    commands
}

/// scrut's settings stand after the fence, or on lines that start with `% `.
fn with_settings(mut command: Command, block: &Block, reading: &mut Reading) -> Command {
    let lines = block.code.lines().zip(block.line..).take_while(|(line, _)| !line.starts_with("$ "));
    let settings = lines.filter(|(line, _)| line.starts_with("% "));
    for (setting, number) in settings.chain([(block.info.as_str(), block.line - 1)]) {
        if let Some(timeout) = TIMEOUT.captures(setting) {
            command.timeout = parse_duration(&timeout[1]).ok();
        }
        remark_on_setting(setting, number, reading);
    }
    command
}

fn remark_on_setting(setting: &str, line: usize, reading: &mut Reading) {
    if let Some(found) = UNSUPPORTED_SETTING.captures(setting) {
        reading.remarks.push(Remark::new(line, format!("scrut's setting `{}` is not carried over", &found[1])));
    }
}

/// The command that gives the same words in a shell.
fn without_shell(command: Command) -> Result<Command, Remark> {
    let unsplittable = || Remark::new(command.line, "this command has a quote that is never closed");
    let mut words = Vec::new();
    let mut is_program_named = false;
    for word in shlex::split(&command.text).ok_or_else(unsplittable)? {
        let assignment = word.split_once('=').filter(|_| !is_program_named);
        is_program_named |= assignment.is_none();
        words.push(match assignment {
            Some((name, value)) => format!("{}={}", quoted(name), quoted(value)),
            None => quoted(&word),
        });
    }
    Ok(Command { text: words.join(" "), ..command })
}

fn safe_to_run(command: Command, subject: &str) -> Result<Command, Remark> {
    if !is_complete(&command.text) {
        return Err(Remark::new(command.line, "this command is not valid shell, and may be only a pattern"));
    }
    for words in Traits::of(&command.text).commands {
        let name = words[0].as_str();
        let is_remote_git = name == "git" && words.iter().any(|word| REMOTE_GIT.contains(&word.as_str()));
        if is_remote_git || (name != subject && INSTALLERS.split_whitespace().any(|installer| installer == name)) {
            return Err(Remark::new(command.line, format!("`{name}` installs, builds or downloads, and is left out")));
        }
    }
    Ok(command)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::texts;
    use super::*;

    #[test]
    fn a_readme_gives_its_commands_but_not_how_to_install() {
        let text = "# T\n```console\n$ sudo make install\n$ tool a \\\n   b\nout\n$ tool <file>\n$ tool c\n> --d\n```\n\
            - item\n\n  ```sh\n  $ cat <<E\n  x\n  E\n  x\n  ```\n```python\n$ no\n```\n```console,ignore\n$ no\n```\n";
        let reading = read(text, Runner::Reader, "tool");
        assert_eq!(texts(&reading), ["tool a \\\n   b", "tool c --d", "cat <<E\nx\nE"]);
        assert_eq!(reading.remarks.iter().map(|remark| remark.line).collect::<Vec<_>>(), [3, 7]);
        assert_eq!((reading.left_out, reading.skipped, reading.commands[2].line), (2, 1, 14));
    }

    #[test]
    fn trycmd_has_no_shell_and_scrut_has_settings() {
        let trycmd = read("```\n$ A=b tool * '$x'\n> a=b\n? 2\n```\n", Runner::Trycmd, "tool");
        assert_eq!(texts(&trycmd), ["A=b tool '*' '$x' 'a=b'"]);
        let text = "```sh\n$ no\n```\n```scrut {timeout: 90s, detached: true}\n# why\n$ a\n> b\n```\n";
        let scrut = read(text, Runner::Reader, "tool");
        assert_eq!(texts(&scrut), ["a\nb"]);
        assert_eq!((scrut.commands[0].timeout, scrut.remarks[0].line), (Some(Duration::from_secs(90)), 4));
    }
}
