//! What a grain asked for: the commands, functions and options that its input names.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use itertools::Itertools;
use regex::Regex;

use super::words::{quoted_ranges, regex};
use crate::compare::render::INPUT_MARK;
use crate::compare::tokens::without_numbers;
use crate::model::{FileRecord, GrainRecord, Sent, text};
use crate::terminal::without_escapes;

/// Longer inputs are mostly data, so only their start is read.
const LONGEST: usize = 4000;
/// A longer corpus file is about too many things to be known by the names in it.
const LONGEST_STATEMENT: usize = 400;
const MOST_NAMES: usize = 6;

/// Keywords, and functions that only wrap or show a result. Sharing one says nothing about a cause.
const COMMON: &str = "and as begin catch const console def do done echo elif else end eval false fi fn for from function \
    if import in into is lambda len length let list local map new nil none not null of or pcall print printf println \
    puts range repr require return select set str then this tostring true try type typeof upper lower values var where \
    while with";
/// Commands that say little without their next word.
const LEADS: [&str; 6] = ["config", "help", "info", "pragma", "show", "explain"];

static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{L}_]\w*"));
static COMMAND: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*([.:\\/]?\p{L}[\w-]*)(?:\s*;?\s*$|\s+([^\s=(;]+))"));
static FOLDER_VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\$(?:\w+|\{\w+\})/"));
static ASSIGNMENTS: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*\s+)+"#));
static OPTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:--\p{L}[\w-]*|-\p{L})"));

/// How likely a word is to be what the input is about, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Subcommand,
    Call,
    Command,
    Word,
    LongOption,
    ShortOption,
}

#[derive(Clone, Debug)]
pub(super) struct Name {
    pub text: String,
    pub role: Role,
}

#[derive(Default)]
pub(super) struct Input {
    /// The statement or the call of the subject that the change is put down to.
    statement: String,
    /// The argument of that call that is a program in the subject's language, if it seems to have one.
    code: Option<String>,
    /// All that the grain sent.
    whole: String,
    words: HashSet<Vec<u8>>,
    /// Those of the statement.
    own_names: Vec<Name>,
    /// Those of the whole grain.
    pub all_names: Vec<Name>,
}

impl Input {
    /// `printed` is the grain's text as far as its first change. `program` is what a script calls the subject.
    pub fn of(grain: &GrainRecord, printed: &[u8], program: &str) -> Self {
        let sent = grain.exchanges.iter().filter_map(|exchange| exchange.sent.text());
        let mut whole = sent.map(start_of).join("\n");
        let mut input = Self::default();
        if let Some(file) = &grain.file {
            input.read_file(file, program);
            whole = format!("{whole}\n{}", file.start);
        } else if grain.exchanges.iter().any(|exchange| matches!(exchange.sent, Sent::Script(_))) {
            input.read_script(&whole, program);
        } else {
            input.read_dialogue(grain, printed);
        }
        let words = WORD.find_iter(&whole).map(|word| word.as_str().into()).collect();
        Self { whole, words, ..input }
    }

    /// Keys have no words to be known by, so the line of `keys` that led to a screen is its one name.
    pub fn of_keys(grain: &GrainRecord, keys: &str) -> Self {
        let name = |keys: &str| Name { text: text::shortened(keys, 28), role: Role::Command };
        let lines: Vec<_> = grain.exchanges.iter().filter_map(|exchange| exchange.sent.text()).collect();
        Self {
            statement: keys.to_owned(),
            own_names: Vec::from_iter((!keys.is_empty()).then(|| name(keys))),
            all_names: lines.into_iter().map(name).collect(),
            ..Self::of(grain, b"", "")
        }
    }

    /// The grain is the same for a whole corpus, so only the file tells its tests apart.
    fn read_file(&mut self, file: &FileRecord, program: &str) {
        self.read_script(&file.start, program);
        if !self.all_names.is_empty() {
            return;
        }
        if file.start.len() <= LONGEST_STATEMENT && !file.start.trim().is_empty() {
            self.own_names = names_in_statement(&self.statement);
            self.all_names = self.own_names.clone();
        } else {
            self.statement.clone_from(&file.path);
            self.code = file.path.rsplit('/').next().map(str::to_owned);
            self.all_names = names_in_code(&file.start);
        }
    }

    /// Earlier calls mostly set things up for the last.
    fn read_script(&mut self, script: &str, program: &str) {
        for command in simple_commands(script) {
            let words = shlex::split(command).unwrap_or_default();
            let by_path = || words.first().filter(|word| word.ends_with(&format!("/{program}"))).map(|_| 0);
            let Some(at) = words.iter().position(|word| is_subject(word, program)).or_else(by_path) else { continue };
            // A suite sets much the same variables for every call, and they would crowd out its arguments.
            self.statement = ASSIGNMENTS.replace(command.trim(), "").into_owned();
            self.code = words[at + 1..].iter().rfind(|word| word.contains(' ')).cloned();
            self.own_names = names_in_arguments(program, &words[at + 1..]);
            self.all_names.extend(self.own_names.clone());
        }
        if self.statement.is_empty() {
            self.statement = script.trim().to_owned();
        }
    }

    fn read_dialogue(&mut self, grain: &GrainRecord, printed: &[u8]) {
        let prompt_after = |index: usize| {
            let printed = grain.exchanges.get(index).and_then(|exchange| exchange.printed());
            without_numbers(&printed.map(|printed| printed.last_line()).unwrap_or_default())
        };
        let prompt = prompt_after(grain.exchanges.len().saturating_sub(1));
        let mut statements: Vec<String> = Vec::new();
        for (index, exchange) in grain.exchanges.iter().enumerate() {
            let Some(line) = exchange.sent.text().map(start_of) else { continue };
            match statements.last_mut() {
                Some(statement) if prompt_after(index - 1) != prompt => *statement += &format!("\n{line}"),
                _ => statements.push(line.to_owned()),
            }
        }
        let starts_statement = |line: &&[u8]| {
            let line = without_numbers(&without_escapes(line));
            line.starts_with_str(INPUT_MARK) || (!prompt.is_empty() && line.starts_with(&prompt))
        };
        let begun = printed.lines().filter(starts_statement).count();
        self.statement = statements.get(begun.saturating_sub(1)).or(statements.last()).cloned().unwrap_or_default();
        self.own_names = names_in_statement(&self.statement);
        self.all_names = statements.iter().flat_map(|statement| names_in_statement(statement)).collect();
    }

    pub fn has_word(&self, word: &[u8]) -> bool {
        self.words.contains(word)
    }

    pub fn holds(&self, text: &[u8]) -> bool {
        self.whole.as_bytes().contains_str(text)
    }

    /// The statement's names of the likeliest role that it has, as harmless text.
    pub fn names(&self) -> Vec<String> {
        let best = self.own_names.iter().map(|name| name.role).min();
        let names = self.own_names.iter().filter(|name| Some(name.role) == best);
        names.map(|name| text::visible(&name.text)).unique().take(MOST_NAMES).collect()
    }

    /// The statement as one line of harmless text.
    pub fn line(&self) -> String {
        text::shortened(&text::one_line(self.statement.trim()), 200)
    }

    /// What to call it in a title.
    pub fn command(&self) -> String {
        let first = self.own_names.iter().filter(|name| name.role != Role::ShortOption).min_by_key(|name| name.role);
        first.map_or_else(
            || text::shortened(&self.code.as_deref().map_or_else(|| self.line(), text::one_line), 28),
            |name| text::visible(&name.text),
        )
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST)]
}

fn is_common(word: &str) -> bool {
    word.len() < 2 || COMMON.split_whitespace().any(|common| common.eq_ignore_ascii_case(word))
}

/// Other tools' tests often call it by a variable of its name, as in `${TOOL}`.
fn is_subject(word: &str, program: &str) -> bool {
    let variable = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    word == program || variable.is_some_and(|name| name.eq_ignore_ascii_case(program))
}

/// A script cut at the shell's operators.
fn simple_commands(script: &str) -> Vec<&str> {
    let mut quote = None;
    let mut is_escaped = false;
    let ends_command = |character: char| {
        let was_escaped = std::mem::take(&mut is_escaped);
        match (character, quote) {
            _ if was_escaped => {}
            ('\\', None | Some('"')) => is_escaped = true,
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            ('|' | ';' | '&' | '\n' | '(' | ')' | '<' | '>', None) => return true,
            _ => {}
        }
        false
    };
    script.split(ends_command).collect()
}

fn names_in_arguments(program: &str, arguments: &[String]) -> Vec<Name> {
    let mut names = Vec::new();
    let mut may_be_subcommand = true;
    let mut follows_option = false;
    let mut follows_short_option = false;
    for argument in arguments {
        let option = OPTION.find(argument).map(|option| option.as_str());
        let is_plain = argument.len() > 1 && argument.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        match option {
            Some(option) if option.starts_with("--") => names.push(Name::new(option, Role::LongOption)),
            Some(option) => names.push(Name::new(option, Role::ShortOption)),
            None if is_plain && may_be_subcommand && !follows_short_option => {
                names.push(Name::new(&format!("{program} {argument}"), Role::Subcommand));
                names.push(Name::new(argument, Role::Word));
            }
            None if is_plain && argument.contains('-') => names.push(Name::new(argument, Role::Word)),
            None if is_file_name(argument) => {}
            None => names.extend(names_in_code(argument)),
        }
        let is_value = follows_short_option || (follows_option && !is_plain);
        may_be_subcommand &= option.is_some() || is_value;
        follows_option = option.is_some();
        follows_short_option = option.is_some_and(|option| option.len() == 2);
    }
    // Most errors start with it, whatever they are about.
    names.retain(|name| name.text != program);
    // Beside a program in some language, a short option mostly sets the form of its input or output.
    if arguments.iter().any(|argument| !is_file_name(argument) && argument.contains([' ', '(', '[', '{'])) {
        names.retain(|name| name.role != Role::ShortOption);
    }
    names
}

fn is_file_name(argument: &str) -> bool {
    let argument = FOLDER_VARIABLE.replace(argument, "/");
    argument.contains(['.', '/']) && argument.chars().all(|it| it.is_alphanumeric() || "./_-".contains(it))
}

fn names_in_statement(statement: &str) -> Vec<Name> {
    let mut names = names_in_code(statement);
    let Some(captures) = COMMAND.captures(statement.lines().next().unwrap_or_default()) else { return names };
    let first = &captures[1];
    let next =
        captures.get(2).filter(|next| next.len() > 1 && LEADS.iter().any(|lead| lead.eq_ignore_ascii_case(first)));
    match next {
        Some(next) => names.push(Name::new(&format!("{first} {}", next.as_str()), Role::Command)),
        None if is_common(first) => {}
        None if !first.starts_with(char::is_alphabetic) => names.push(Name::new(first, Role::Subcommand)),
        None => names.push(Name::new(first, Role::Command)),
    }
    names
}

/// The words that are no keyword, no variable, no field of the data and no part of a string.
fn names_in_code(code: &str) -> Vec<Name> {
    let strings = quoted_ranges(code.as_bytes());
    let mut names = Vec::new();
    for word in WORD.find_iter(code).filter(|word| !is_common(word.as_str())) {
        let before = &code[..word.start()];
        let after = &code[word.end()..];
        let is_in_string = strings.iter().any(|string| string.contains(&word.start()));
        let receiver = before.strip_suffix('.').map(|rest| rest.chars().next_back().unwrap_or(' '));
        let is_method = receiver.is_some_and(|last| ")]}\"'".contains(last));
        let is_field = receiver.is_some_and(|last| !is_method && !last.is_alphanumeric());
        if is_in_string
            || is_field
            || before.ends_with("console.")
            || before.ends_with(|last: char| last == '$' || last.is_ascii_digit())
        {
            continue;
        }
        let is_call = after.starts_with('(') || is_method || before.trim_end().ends_with('|');
        names.push(Name::new(word.as_str(), if is_call { Role::Call } else { Role::Word }));
        // A module's constant, such as `math.pi`, tells as much as a call.
        let module = before.strip_suffix('.').and_then(|rest| rest.rsplit(|it: char| !it.is_alphanumeric()).next());
        if let Some(module) = module.filter(|module| !is_call && !is_common(module)) {
            names.push(Name::new(&format!("{module}.{}", word.as_str()), Role::Call));
        }
    }
    names
}

impl Name {
    fn new(text: &str, role: Role) -> Self {
        Self { text: text.to_owned(), role }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_statement(statement: &str) -> Vec<String> {
        Input { own_names: names_in_statement(statement), ..Input::default() }.names()
    }

    fn of_script(script: &str) -> Vec<String> {
        let mut input = Input::default();
        input.read_script(script, "tool");
        input.names()
    }

    #[test]
    fn a_statement_is_about_its_functions_or_else_its_command() {
        assert_eq!(of_statement("select length(date('now', 'utc'));"), ["date"]);
        assert_eq!(of_statement("census 0,0 ?civ>5"), ["census"]);
        assert_eq!(of_statement("show ship stats"), ["show ship"]);
        assert!(of_statement("select 7 / 2;").is_empty());
    }

    #[test]
    fn a_call_is_shown_without_its_variables() {
        let mut input = Input::default();
        input.read_script("mkdir in\nA=\"$data\"/a B='1 2' C= tool -V", "tool");
        assert_eq!(input.command(), "tool -V");
    }

    #[test]
    fn a_script_is_about_its_last_call_of_the_subject() {
        assert_eq!(of_script("tool init\ntool -C here log --oneline | head -1"), ["tool log"]);
        assert_eq!(of_script("echo 'a;b' | tool -r '.name | split(\"sep\")'"), ["split"]);
        assert_eq!(of_script("tool --indent 0 notes.json > out"), ["--indent"]);
        assert_eq!(of_script("tool --seed 12 mean-of -f ${CASE}/tool"), ["tool mean-of"]);
        assert_eq!(of_script("tool -n put -f ${CASE}/tool"), ["put"]);
        assert_eq!(of_script("${TOOL} filter \\\n  --all"), ["tool filter"]);
        assert_eq!(of_script("\"$TESTDIR\"/../bin/tool filter"), ["tool filter"]);
    }
}
