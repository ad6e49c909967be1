//! Finding the paths that commands name. It reads their text and runs nothing, so a path that is worked out is missed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::Glob;
use regex::Regex;

use super::{Project, normalized};
use crate::convert::format::Language;
use crate::convert::read::{Command, Reading, Remark, SCRIPT_VARIABLE, Start, with_own_path_as_variable};
use crate::convert::regex;
use crate::model::limits;
use crate::workspace::{open_plain, read_leniently};

/// Stands for the folder of the script that is being read.
const OWN_FOLDER: &str = "GRISTMILL_OWN_FOLDER";
const MOST_HELPERS: usize = 50;
/// How far before a path its command is looked for, in bytes.
const CONTEXT: usize = 200;

/// The usual ways in which a script finds its folder.
static FINDS_OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let script = format!(r"(?:{SCRIPT_VARIABLE}|BASH_SOURCE(?:\[0\])?)");
    regex(&format!(r#"(?:\$\(|`)dirname [^\n)`]*{script}\}}?"?(?:\)")?[)`]|\$\{{{script}%/\*\}}"#))
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$(?:\{(\w+)\}|(\w+))"));
/// The rest of a word.
static TAIL: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:\$\{[^}]*\}|\{[^}\s]*\}|[^\s;|&<>()}:,`\\])*"));
/// These three match what stands before a path.
static ASSIGNS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?:^|[\s;])(\w+)="?(?:\$\{\w+:?[-=]|(?:\$\(|`)(?:cd|realpath|readlink -f)(?: --)? )?"?$"#)
});
static ENTERS: LazyLock<Regex> = LazyLock::new(|| regex(r#"\b(?:cd|pushd)(?: --)? +"?$"#));
static INCLUDES: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?:^|[\s;])(?:source|\.) +"?$"#));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""([^"\n]*)"|'([^'\n]*)'"#));
/// What a variable stands for if it is not set, as in `${TOOL:-../bin/tool}`.
static DEFAULT_VALUE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{\w+:?[-=]([^\s}]+)\}"));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r#"[^\s;|&<>()=,@"'`]+"#));

/// All paths are absolute, and lie in the source's project.
#[derive(Debug, Default)]
pub(in crate::convert) struct References {
    /// Files and folders that exist, each with the line that first names it.
    pub paths: BTreeMap<PathBuf, usize>,
    /// Those of `paths` that are spelt out, with no glob or unknown variable.
    pub named: HashSet<PathBuf>,
    /// Paths by which the subject is called, whether or not they exist.
    pub subject_paths: Vec<PathBuf>,
    /// Where the commands must start, if they name files from there.
    pub start: Option<PathBuf>,
    /// Whether they use the folder of their source.
    pub uses_own_folder: bool,
    /// Whether they may write among their sources, and so need a copy of their own.
    pub may_write: bool,
    /// The texts of the scripts that they include.
    pub helpers: Vec<String>,
    pub remarks: Vec<Remark>,
}

struct Finder<'a> {
    source: &'a Path,
    project: &'a Project,
    /// What shell commands call the subject.
    subject: Option<&'a str>,
    /// Those that hold a path in the project.
    variables: HashMap<String, PathBuf>,
    /// Where the commands would start.
    start: Option<PathBuf>,
    /// The folders that they enter.
    entered: Vec<PathBuf>,
    included: HashSet<PathBuf>,
    line: usize,
    found: References,
}

impl References {
    pub fn find(reading: &Reading, language: Language, source: &Path, project: &Project, subject: &str) -> Self {
        let folder = source.parent().unwrap_or(source);
        let is_shell = language == Language::Shell;
        let mut finder = Finder {
            source,
            project,
            subject: is_shell.then_some(subject),
            variables: HashMap::from([("TESTDIR".to_owned(), folder.to_owned())]),
            start: None,
            entered: Vec::new(),
            included: HashSet::new(),
            line: 1,
            found: Self::default(),
        };
        // trycmd's way to give a test its files.
        let given = source.with_extension("in");
        if is_shell && given.is_dir() && project.holds(&given) {
            finder.found.paths.insert(given.clone(), 1);
            finder.found.start = Some(given);
            return finder.found;
        }
        if reading.start == Start::AmongSources {
            finder.start = Some(likely_start(&reading.commands, language, [folder, &project.root]));
        }
        for command in &reading.commands {
            finder.line = command.line;
            if is_shell {
                finder.read_shell(&command.text, folder);
            } else {
                finder.read_relative_words(&command.text, language);
            }
        }
        finder.found
    }
}

/// The first of `folders` from which the commands name a file.
fn likely_start(commands: &[Command], language: Language, folders: [&Path; 2]) -> PathBuf {
    let words: HashSet<_> = commands.iter().flat_map(|command| relative_words(&command.text, language)).collect();
    let has_a_file = |folder: &&Path| words.iter().any(|word| folder.join(word).is_file());
    folders.into_iter().find(has_a_file).unwrap_or(folders[0]).to_owned()
}

/// The pieces of `text` that could be relative paths.
fn relative_words(text: &str, language: Language) -> Vec<&str> {
    let quoted = QUOTED.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let mut words: Vec<_> = quoted.map(|found| found.as_str()).collect();
    // Elsewhere only the commands of a client, such as `.read`, take a path without quotes.
    if language == Language::Shell || text.starts_with(['.', '\\']) {
        words.extend(WORD.find_iter(text).map(|found| found.as_str()));
    }
    if language == Language::Shell {
        let defaults = DEFAULT_VALUE.captures_iter(text).filter_map(|found| found.get(1));
        words.extend(defaults.map(|found| found.as_str()));
    } else {
        words.retain(|word| word.contains(['.', '/']));
    }
    words.retain(|word| !word.starts_with(['/', '~', '-', '$']) && word.contains(char::is_alphanumeric));
    words
}

impl Finder<'_> {
    /// `folder` is that of the file which holds `text`.
    fn read_shell(&mut self, text: &str, folder: &Path) {
        let text = FINDS_OWN_FOLDER.replace_all(text, format!("$${{{OWN_FOLDER}}}"));
        self.found.uses_own_folder |= text.contains(SCRIPT_VARIABLE);
        for variable in VARIABLE.captures_iter(&text) {
            let (Some(whole), Some(name)) = (variable.get(0), variable.get(1).or(variable.get(2))) else { continue };
            let known = self.variables.get(name.as_str()).map(PathBuf::as_path);
            let Some(base) = known.or((name.as_str() == OWN_FOLDER).then_some(folder)) else { continue };
            let path = self.path_from(base, &text[whole.end()..]);
            let before = &text[text.floor_char_boundary(whole.start().saturating_sub(CONTEXT))..whole.start()];
            self.found.uses_own_folder = true;
            self.add_spelt_path(path, before);
        }
        self.read_relative_words(&text, Language::Shell);
    }

    /// The path of a word that starts with `base`. What a variable stands for in it becomes `*`.
    fn path_from(&self, base: &Path, rest: &str) -> PathBuf {
        let joined = |tail: &str| {
            let name = self.source.file_name().unwrap_or_default().to_string_lossy();
            let tail = tail.replace(['"', '\''], "").replace("${TESTFILE}", &name).replace("$TESTFILE", &name);
            normalized(Path::new(&format!("{}{}", base.display(), VARIABLE.replace_all(&tail, "*"))))
        };
        // Within quotes, a space does not end it.
        let to_quote = rest.split(['"', '\n']).next().filter(|tail| tail.starts_with('/') && tail.contains(' '));
        let spaced = to_quote.map(joined).filter(|path| path.exists());
        spaced.unwrap_or_else(|| joined(TAIL.find(rest).map_or("", |tail| tail.as_str())))
    }

    fn add_spelt_path(&mut self, path: PathBuf, before: &str) {
        let assigned = ASSIGNS.captures(before).map(|found| found[1].to_owned());
        let is_entered = assigned.is_none() && ENTERS.is_match(before);
        let is_written = before.trim_end_matches([' ', '"']).ends_with('>');
        // What is used of a folder around the source is named later.
        let is_only_a_base = (assigned.is_some() || is_entered) && self.source.starts_with(&path);
        let is_included = INCLUDES.is_match(before);
        let is_found = is_only_a_base || self.add(&path, is_included);
        if is_included && expanded(&path).is_empty() {
            let cause = format!("{} is included here, and does not exist", path.display());
            self.found.remarks.push(Remark::new(self.line, cause));
        }
        self.found.may_write |= is_entered || is_written || !is_found;
        if is_entered && !self.entered.contains(&path) {
            self.entered.push(path.clone());
        }
        if let Some(name) = assigned.filter(|_| !self.is_subject(&path)) {
            self.variables.insert(name, path);
        }
    }

    fn read_relative_words(&mut self, text: &str, language: Language) {
        if self.start.is_none() && self.entered.is_empty() {
            return;
        }
        let bases: Vec<_> = self.start.iter().chain(&self.entered).cloned().collect();
        for word in relative_words(text, language) {
            let word = VARIABLE.replace_all(word, "*");
            if self.subject == Some(&word) || !word.contains(char::is_alphanumeric) {
                continue;
            }
            for base in &bases {
                let is_found = self.add(&normalized(&base.join(&*word)), false);
                if is_found && self.start.as_ref() == Some(base) {
                    self.found.start = Some(base.clone());
                }
            }
        }
    }

    /// Tells whether `path`, which may be a glob, stands for anything that can come along.
    fn add(&mut self, path: &Path, is_included: bool) -> bool {
        if self.is_subject(path) && self.project.holds(path) {
            self.found.subject_paths.push(path.to_owned());
            return true;
        }
        if path.exists() {
            self.found.named.insert(path.to_owned());
        }
        let mut is_found = false;
        for path in expanded(path) {
            if !self.project.holds(&path) {
                let cause = format!("{} lies outside the project, and is not copied", path.display());
                self.found.remarks.push(Remark::new(self.line, cause));
                continue;
            }
            is_found = true;
            self.found.paths.entry(path.clone()).or_insert(self.line);
            if self.subject.is_some() && (is_included || is_shell_script(&path)) {
                self.read_helper(path, is_included);
            }
        }
        is_found
    }

    fn is_subject(&self, path: &Path) -> bool {
        self.subject.is_some_and(|subject| super::copying::is_subject(path, subject))
    }

    fn read_helper(&mut self, file: PathBuf, is_included: bool) {
        if file == self.source || self.included.len() >= MOST_HELPERS || !self.included.insert(file.clone()) {
            return;
        }
        let (Some(folder), Ok(text)) = (file.parent(), read_leniently(Path::new(""), &file)) else { return };
        // In one that is included, `$0` is still the test's path.
        let code = if is_included { text.clone() } else { with_own_path_as_variable(&text) };
        self.read_shell(&code, folder);
        self.found.helpers.push(text);
    }
}

fn is_shell_script(file: &Path) -> bool {
    const LONGEST_FIRST_LINE: u64 = 64;
    static NAMES_SHELL: LazyLock<Regex> = LazyLock::new(|| regex(r"^#!.*\b(?:ba|da)?sh\b"));
    if let Some(extension) = file.extension() {
        return extension == "sh" || extension == "bash";
    }
    let Ok(plain) = open_plain(Path::new(""), file) else { return false };
    let start = std::io::read_to_string(plain.file.take(LONGEST_FIRST_LINE));
    start.is_ok_and(|start| NAMES_SHELL.is_match(&start))
}

/// The paths that exist and that `path` stands for, as it is or as a shell's glob.
fn expanded(path: &Path) -> Vec<PathBuf> {
    let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
    if path.exists() {
        return vec![path.to_owned()];
    }
    if !is_glob(&path.to_string_lossy()) {
        return Vec::new();
    }
    let mut found = vec![PathBuf::new()];
    for name in path {
        let pattern = name.to_string_lossy();
        let glob = if is_glob(&pattern) { Glob::new(&pattern).ok() } else { None };
        found = match glob.map(|glob| glob.compile_matcher()) {
            None => found.iter().map(|folder| folder.join(name)).filter(|path| path.exists()).collect(),
            Some(matcher) => {
                let entries = found.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
                let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
                let matching = visible.filter(|entry| matcher.is_match(entry.file_name()));
                matching.map(|entry| entry.path()).take(limits::CONVERTED_FILES).collect()
            }
        };
    }
    found
}
