//! The line formats of grains, tests and suites. Each parser gives a value and its problems.

use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;

use super::FileGlob;
use super::alone::parse_alone;
use super::file_glob::check_inside;
use super::together::parse_clients;
use crate::model::{Grain, GrainFiles, Input, Location, Problem, key_named, limits, size_in, text};

pub const DIRECTIVE: &str = "#@ ";

/// Parses each line of `text`, and gives a problem the place of its line.
fn each_line(file: &Path, text: &str, mut parse: impl FnMut(usize, &str) -> Result<(), Problem>) -> Vec<Problem> {
    let problems = text.lines().zip(1..).filter_map(|(line, number)| {
        let problem = without_control_characters(line).and_then(|()| parse(number, line)).err()?;
        Some(problem.at(Location::of_line(file, number, line)))
    });
    problems.take(100).collect()
}

pub fn without_control_characters(line: &str) -> Result<(), Problem> {
    let Some(control) = line.chars().find(|character| character.is_ascii_control() && *character != '\t') else {
        return Ok(());
    };
    let hint = match control {
        '\r' => "end lines with LF or CRLF",
        '\0' => "save the file as UTF-8, not UTF-16",
        _ => "a grain sends a key with a line such as `#@ key: ctrl-c`",
    };
    Err(Problem::new(format!("this line holds the control character {}", text::visible([control as u8]))).hint(hint))
}

pub fn parse_grain(name: &str, file: &Path, text: &str) -> (Grain, Vec<Problem>) {
    let mut grain = Grain { name: name.to_owned(), ..Grain::default() };
    let mut problems = each_line(file, text, |_, line| match line.strip_prefix(DIRECTIVE) {
        Some(directive) => apply_directive(&mut grain, directive),
        None => {
            check_not_mistyped(line)?;
            grain.inputs.push(Input::Line(line.to_owned()));
            Ok(())
        }
    });
    if grain.inputs.is_empty() && problems.is_empty() {
        problems.push(Problem::new("this grain has no line to send").at(Location::of_span(file, text, 0..0)));
    }
    if grain.files.each.is_empty() {
        problems.extend(need_of_corpus(&grain.files, file, text));
    }
    (grain, problems)
}

/// A shell would take a mistyped directive for a comment, and both versions would then lack the files alike.
fn check_not_mistyped(line: &str) -> Result<(), Problem> {
    let Some((head, _)) = line.split_once(':').filter(|(head, _)| head.contains('@')) else { return Ok(()) };
    let head: String = head.split_whitespace().collect();
    match head.strip_prefix("#@") {
        Some(name @ ("each" | "in" | "with" | "files" | "wait" | "resize")) => {
            Err(Problem::new("this line is nearly a directive")
                .hint(format!("start the line with `{DIRECTIVE}{name}:`, which has one plain space")))
        }
        _ => Ok(()),
    }
}

/// The problem with a directive that means nothing without `#@ each:`.
fn need_of_corpus(files: &GrainFiles, file: &Path, text: &str) -> Option<Problem> {
    if let Some(folder) = &files.copied_to {
        let problem = Problem::new("`#@ in:` says where the file of `#@ each:` goes, and this grain has none");
        return Some(problem.at(place_of_directive(file, text, folder)));
    }
    let problem = |glob: &String| Some(FileGlob::parse(glob, None).err()?.at(place_of_directive(file, text, glob)));
    files.with.iter().find_map(problem)
}

/// The line of a grain on which a directive has `value`.
pub(super) fn place_of_directive(file: &Path, text: &str, value: &str) -> Location {
    let has_value = |line: &str| {
        let directive = line.strip_prefix(DIRECTIVE).and_then(|directive| directive.split_once(':'));
        directive.is_some_and(|(_, written)| path_in(written).is_ok_and(|path| path == value))
    };
    match text.lines().zip(1..).find(|(line, _)| has_value(line)) {
        Some((line, number)) => Location::of_line(file, number, line),
        None => Location::of_span(file, text, 0..0),
    }
}

/// The path or glob that is the whole value of a directive. It needs no quotes, but may have them.
fn path_in(value: &str) -> Result<&str, Problem> {
    let value = value.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let path = unquoted.unwrap_or(value);
    if path.is_empty() {
        return Err(Problem::new("this directive names nothing").hint("give a path from the workspace's folder"));
    }
    Ok(path)
}

fn folder_in(value: &str) -> Result<String, Problem> {
    let folder = path_in(value)?;
    check_inside(folder).map(|()| folder.to_owned())
}

/// `folder` stands for `{folder}`, where that is allowed.
fn glob_in(value: &str, folder: Option<&Path>) -> Result<String, Problem> {
    let glob = path_in(value)?;
    FileGlob::parse(glob, folder).map(|_| glob.to_owned())
}

pub fn regex_in(value: &str) -> Result<String, Problem> {
    let source = value.trim();
    match regex::bytes::Regex::new(source) {
        Ok(regex) if !regex.is_match(b"") => Ok(source.to_owned()),
        Ok(_) => Err(Problem::new("this pattern matches every line")),
        Err(error) => Err(Problem::new(format!("bad regex: {}", error.to_string().lines().last().unwrap_or_default()))),
    }
}

/// The lines of a grain that give it these files.
pub fn file_directives(files: &GrainFiles) -> String {
    let lines = |name: &str, values: &[String]| -> String {
        values.iter().map(|value| format!("{DIRECTIVE}{name}: {value}\n")).collect()
    };
    let all = [
        lines("each", &files.each),
        lines("in", files.copied_to.as_slice()),
        lines("with", &files.with),
        lines("files", &files.folders),
    ];
    all.concat()
}

fn apply_directive(grain: &mut Grain, directive: &str) -> Result<(), Problem> {
    let Some((name, value)) = directive.split_once(':') else {
        return Err(Problem::new("a directive needs a colon").hint("for example `#@ tags: economy`"));
    };
    match name.trim() {
        "tags" => grain.tags.extend(list_items(value).map(str::to_owned)),
        "resource" | "contaminates" => drop(Declaration::parse(directive)?),
        "generated" | "converted" | "captured" => {}
        "clients" => return Err(Problem::new("`#@ clients:` belongs in a test, not in a grain")),
        "alone" => drop(parse_alone(value)?),
        "unexpected" => grain.unexpected.push(regex_in(value)?),
        "timeout" => grain.timeout = Some(parse_duration(value)?),
        "key" => grain.inputs.push(Input::Key(key_named(value.trim())?)),
        "wait" => grain.inputs.push(Input::Wait(regex_in(value)?)),
        "resize" => grain.inputs.push(Input::Resize(size_in(value)?)),
        "each" => grain.files.each.push(glob_in(value, None)?),
        "in" => grain.files.copied_to = Some(folder_in(value)?),
        // How far `..` may go depends on the file, so here the folder is as deep as the glob could need.
        "with" => grain.files.with.push(glob_in(value, Some(Path::new(&"any/".repeat(value.len()))))?),
        "files" => grain.files.folders.push(folder_in(value)?),
        other => {
            let known = [
                "tags",
                "timeout",
                "key",
                "wait",
                "resize",
                "each",
                "in",
                "with",
                "files",
                "alone",
                "unexpected",
                "resource",
                "contaminates",
            ];
            return Err(Problem::unknown("directive", other, known));
        }
    }
    Ok(())
}

/// What a directive's value lists, with spaces or commas between.
pub(super) fn list_items(value: &str) -> impl Iterator<Item = &str> {
    value.split([',', ' ', '\t']).filter(|item| !item.is_empty())
}

/// A directive that keeps sessions apart. Tests can have one, as well as grains.
pub(super) enum Declaration<'a> {
    Resources(Vec<&'a str>),
    /// A test, a grain, a folder or a glob.
    Contaminates(&'a str),
}

impl<'a> Declaration<'a> {
    /// `directive` is what follows the `#@ `.
    pub fn parse(directive: &'a str) -> Result<Self, Problem> {
        let (name, value) = directive.split_once(':').unwrap_or((directive, ""));
        let names: Vec<_> = list_items(value).collect();
        let empty = |example| Problem::new("this directive names nothing").hint(format!("for example `{example}`"));
        match name.trim() {
            "resource" if names.is_empty() => Err(empty("#@ resource: database")),
            "resource" => Ok(Self::Resources(names)),
            "contaminates" if names.is_empty() => Err(empty("#@ contaminates: bank/*")),
            "contaminates" => Ok(Self::Contaminates(value.trim())),
            other => Err(Problem::unknown("directive", other, ["resource", "contaminates"])),
        }
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, Problem> {
    const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
    match humantime::parse_duration(text.trim()) {
        Ok(duration) if !duration.is_zero() && duration <= LONGEST => Ok(duration),
        _ => Err(Problem::new(format!("`{}` is not a time between 1ms and 7days", text.trim()))
            .hint("give a number and its unit, such as 500ms, 30s or 2m")),
    }
}

/// The text of a grain file that sends `inputs`.
pub fn grain_text(inputs: &[Input]) -> String {
    let line = |input: &Input| match input {
        Input::Line(line) => format!("{line}\n"),
        Input::Key(key) => format!("{DIRECTIVE}key: {key}\n"),
        Input::Wait(pattern) => format!("{DIRECTIVE}wait: {pattern}\n"),
        Input::Resize(size) => format!("{DIRECTIVE}resize: {size}\n"),
    };
    inputs.iter().map(line).collect()
}

/// One line of a test, as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepLine {
    /// Counted from 1; 0 for a step that is not in a file yet.
    pub line: usize,
    pub grain: String,
    pub user: Option<String>,
    pub password: Option<String>,
    /// Whether it ends in ` &`.
    pub may_block: bool,
    /// Whether its test has `#@ clients: together`, which is no part of the line.
    pub is_together: bool,
}

impl StepLine {
    /// The step on one line of a test, unless it is blank, a comment or malformed.
    pub fn parse(line: &str) -> Option<Self> {
        let (mut steps, problems) = parse_test(Path::new(""), line);
        steps.pop().filter(|_| problems.is_empty())
    }

    /// This step in place of the one on `line`, with that line's comment.
    pub fn replacing(&self, line: &str) -> String {
        let end = words(line).ok().and_then(|words| Some(words.last()?.1));
        format!("{self}{}", &line[end.unwrap_or(line.len())..])
    }
}

impl Display for StepLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [Some(&self.grain), self.user.as_ref(), self.password.as_ref()];
        f.write_str(&words.into_iter().flatten().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))?;
        if self.may_block { f.write_str(" &") } else { Ok(()) }
    }
}

fn quoted(word: &str) -> String {
    let is_plain =
        !matches!(word, "" | "&") && !word.starts_with(['#', '"', '\'']) && !word.contains(char::is_whitespace);
    match (is_plain, word.contains('"')) {
        (true, _) => word.to_owned(),
        (false, false) => format!("\"{word}\""),
        (false, true) => format!("'{word}'"),
    }
}

/// The words of a line, up to a comment, each with the offset of its end. A word that starts with a quote runs to
/// the next such quote; nothing else is special, so that a password may hold any character.
fn words(line: &str) -> Result<Vec<(&str, usize)>, Problem> {
    let mut found = Vec::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next().filter(|first| *first != '#') {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first).ok_or_else(|| Problem::new("a quote is never closed"))?,
            _ => rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len())),
        };
        found.push((word, line.len() - after.len()));
        rest = after.trim_start();
    }
    Ok(found)
}

/// The name that the first `count` words spell, with the spaces between them as written.
fn name_of(line: &str, words: &[(&str, usize)], count: usize) -> String {
    let name = if count == 1 { words[0].0 } else { line[..words[count - 1].1].trim_start() };
    name.trim_start_matches("./").to_owned()
}

/// `line`, of a test or a suite, with `new` in place of the name `old` that it starts with.
pub(super) fn with_name(line: &str, old: &str, new: &str) -> String {
    let words = words(line).unwrap_or_default();
    let end = (1..=words.len()).find(|count| name_of(line, &words, *count) == old).map(|count| words[count - 1].1);
    let indent = &line[..line.len() - line.trim_start().len()];
    end.map_or_else(|| line.to_owned(), |end| format!("{indent}{}{}", quoted(new), &line[end..]))
}

/// Checks what follows the `#@ ` of a line of a test. True if it keeps the clients open together.
fn read_directive_of_test(directive: &str) -> Result<bool, Problem> {
    let (name, value) = directive.split_once(':').unwrap_or((directive, ""));
    match name.trim() {
        "clients" => parse_clients(value).map(|()| true),
        "resource" | "contaminates" => Declaration::parse(directive).map(|_| false),
        other => Err(Problem::unknown("directive", other, ["clients", "resource", "contaminates"])),
    }
}

pub(super) fn parse_test(file: &Path, text: &str) -> (Vec<StepLine>, Vec<Problem>) {
    let mut steps = Vec::new();
    let mut is_together = false;
    let mut problems = each_line(file, text, |number, line| {
        if let Some(directive) = line.strip_prefix(DIRECTIVE) {
            is_together |= read_directive_of_test(directive)?;
        }
        let mut words = words(line)?;
        let Some(&(last, end)) = words.last() else { return Ok(()) };
        // In quotes it is a password.
        let may_block = words.len() > 1 && last == "&" && line[..end].ends_with('&');
        if may_block {
            words.pop();
        }
        // A name with spaces needs no quotes: it runs to its extension.
        let is_of_corpus = words[0].0.contains(".gr[");
        let ending = if is_of_corpus { "]" } else { ".gr" };
        let name_words = words.iter().position(|(word, _)| word.ends_with(ending)).map_or(1, |last| last + 1);
        let mut rest = words[name_words..].iter().map(|(word, _)| (*word).to_owned());
        let grain = name_of(line, &words, name_words);
        steps.push(StepLine {
            line: number,
            grain,
            user: rest.next(),
            password: rest.next(),
            may_block,
            is_together: false,
        });
        match rest.next() {
            None => Ok(()),
            Some(_) => Err(Problem::new("this step has too many words").hint("a step is GRAIN [USER [PASSWORD]] [&]")),
        }
    });
    for step in &mut steps {
        step.is_together = is_together;
    }
    let start = || Location::of_span(file, text, 0..0);
    if steps.is_empty() && problems.is_empty() {
        problems.push(Problem::new("this test has no steps").at(start()));
    }
    if steps.len() > limits::GRAINS_IN_TEST {
        let cause = format!("this test has {} grains; the limit is {}", steps.len(), limits::GRAINS_IN_TEST);
        problems.push(Problem::new(cause).at(start()));
        steps.clear();
    }
    for location in problems.iter_mut().filter_map(|problem| problem.location.as_mut()) {
        hide_password(location);
    }
    (steps, problems)
}

/// Cuts a step's excerpt after its user, since errors end up in logs.
fn hide_password(location: &mut Location) {
    let kept: Vec<_> = location.excerpt.split_whitespace().collect();
    if kept.len() > 2 {
        *location = Location::of_line(&location.file, location.line, &format!("{} {} …", kept[0], kept[1]));
    }
}

/// One line of a suite, or of a list of versions: a name or a glob.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SuiteLine {
    pub line: usize,
    pub entry: String,
}

impl SuiteLine {
    /// The entry on one line of a suite, unless it is blank, a comment or malformed.
    pub fn parse(line: &str) -> Option<String> {
        parse_suite(Path::new(""), line).0.pop().map(|line| line.entry)
    }

    /// The line of a suite that names `entry`.
    pub fn text_for(entry: &str) -> String {
        quoted(entry)
    }
}

pub(super) fn parse_suite(file: &Path, text: &str) -> (Vec<SuiteLine>, Vec<Problem>) {
    let mut entries = Vec::new();
    let problems = each_line(file, text, |number, line| {
        let words = words(line)?;
        if !words.is_empty() {
            entries.push(SuiteLine { line: number, entry: name_of(line, &words, words.len()) });
        }
        Ok(())
    });
    (entries, problems)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grain_sends_its_lines_exactly_as_written() {
        let (grain, problems) =
            parse_grain("g", Path::new("g"), "#@ tags: a, b\r\n# text \r\n\r\n#@x\n#@ key: ctrl-c\n#@ timeout: 30s");
        assert_eq!(problems, []);
        assert_eq!(grain_text(&grain.inputs), "# text \n\n#@x\n#@ key: ctrl-c\n");
        assert_eq!((grain.tags, grain.timeout), (vec!["a".to_owned(), "b".to_owned()], Some(Duration::from_secs(30))));
    }

    #[test]
    fn every_bad_line_of_a_grain_is_reported() {
        let (_, problems) = parse_grain("g", Path::new("g"), "#@ tag: a\nok\n#@ timeout: 30\nup\x1b[A\n");
        let lines: Vec<_> = problems.iter().map(|problem| problem.location.as_ref().unwrap().line).collect();
        assert_eq!(lines, [1, 3, 4]);
        assert_eq!(problems[0].hint.as_deref(), Some("did you mean `tags`?"));
    }

    #[test]
    fn steps_take_spaces_quotes_and_comments() {
        let text = "# why\n\n  build1.gr\t1  foo # note\nmy  grain.gr bob\n\"a b.gr\" 'c d' p#1\n";
        let (steps, problems) = parse_test(Path::new("t"), text);
        assert_eq!(problems, []);
        let written: Vec<_> = steps.iter().map(StepLine::to_string).collect();
        assert_eq!(written, ["build1.gr 1 foo", "\"my  grain.gr\" bob", "\"a b.gr\" \"c d\" p#1"]);
    }

    #[test]
    fn an_ampersand_marks_a_step_unless_it_is_in_quotes() {
        let (steps, problems) =
            parse_test(Path::new("t"), "a.gr &\n#@ clients: together\na.gr b c & # why\na.gr b '&'\n");
        assert_eq!(problems, []);
        assert!(steps.iter().all(|step| step.is_together));
        let written: Vec<_> = steps.iter().map(StepLine::to_string).collect();
        assert_eq!(written, ["a.gr &", "a.gr b c &", "a.gr b \"&\""]);
    }

    #[test]
    fn a_bad_step_does_not_show_its_password() {
        let (_, problems) = parse_test(Path::new("t"), "a.gr bob two words\n");
        assert_eq!(problems[0].location.as_ref().unwrap().excerpt, "a.gr bob …");
    }
}
