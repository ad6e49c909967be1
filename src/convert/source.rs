//! The files to convert: finding them, and reading each.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::files::{Project, References, is_own_folder};
use super::format::Format;
use super::read::{Reading, Remark, read};
use super::target::Target;
use crate::model::text::visible;
use crate::model::{Context, Location, Problem, Result, limits};
use crate::workspace::{Workspace, read_leniently, read_text};

/// Folders that hold other people's code, or what a build made.
const FOREIGN_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "vendor", "third_party"];
const MARKS_OF_FOREIGN_FOLDERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
/// How much of a line a remark shows, in bytes.
const LONGEST_EXCERPT: usize = 200;

/// A file that may hold tests.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    /// Absolute, with no link in its folder.
    pub path: PathBuf,
    /// As the tester would spell it.
    pub shown: PathBuf,
    pub format: Format,
    /// Whether it was named, and not merely found in a folder.
    pub is_named: bool,
}

/// A file that has been read.
pub(super) struct Source {
    pub path: PathBuf,
    pub shown: PathBuf,
    pub format: Format,
    pub text: String,
    pub project: Project,
    pub reading: Reading,
    pub references: References,
}

/// The files that `given` stands for, in the order of their names. A relative `given` starts at `base`.
pub(super) fn candidates(
    workspace: &Workspace,
    base: &Path,
    given: &Path,
    from: Option<Format>,
) -> Result<Vec<Candidate>> {
    let path = absolute(&base.join(given)).cannot("read", given)?;
    if !path.is_dir() {
        let unknown = || {
            let problem = Problem::new(format!("the ending of {} tells no format", given.display()));
            problem.hint("name one with `--from`: cram, markdown, trycmd, sqllogictest, doctest, shell or sql")
        };
        let format = from.or_else(|| Format::of(&path)).ok_or_else(unknown)?;
        return Ok(vec![Candidate { path, shown: given.to_owned(), format, is_named: true }]);
    }
    let mut found = Vec::new();
    for (index, entry) in walk(&path, |folder| is_own_folder(workspace, folder)).enumerate() {
        if index >= limits::CONVERTED_FILES {
            let cause = format!("{} holds more than {} files", given.display(), limits::CONVERTED_FILES);
            return Err(Problem::new(cause).hint("name the folders that hold the tests").into());
        }
        let file = entry.cannot("list", given)?.into_path();
        let Some(by_ending) = Format::of(&file).filter(|_| file.is_file()) else { continue };
        if from.is_none_or(|from| from.shares_endings_with(by_ending)) {
            let shown = given.join(file.strip_prefix(&path).unwrap_or(&file));
            found.push(Candidate { path: file, shown, format: from.unwrap_or(by_ending), is_named: false });
        }
    }
    Ok(found)
}

/// A link to a file keeps its own name and folder.
pub(super) fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    let real = path.canonicalize()?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !real.is_dir() => Ok(Path::new(".").join(folder).canonicalize()?.join(name)),
        _ => Ok(real),
    }
}

/// What lies below `top`, less what is hidden, foreign or `is_passed_over`.
pub(super) fn walk(
    top: &Path,
    is_passed_over: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let is_wanted = move |entry: &DirEntry| {
        let name = entry.file_name();
        let is_foreign = || {
            FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign)
                || MARKS_OF_FOREIGN_FOLDERS.iter().any(|mark| entry.path().join(mark).exists())
                || is_passed_over(entry.path())
        };
        if name.as_encoded_bytes().starts_with(b".") {
            return false;
        }
        !(entry.file_type().is_dir() && is_foreign())
    };
    WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted)
}

impl Source {
    pub fn read(candidate: &Candidate, project: Project, target: &Target) -> Result<Self> {
        let Candidate { path, shown, .. } = candidate;
        let text = text_of(candidate)?;
        let format = candidate.format;
        let mut reading =
            read(format, path, &text, target).map_err(|remark| problems(shown, &text, &[remark]).remove(0))?;
        if text.contains(char::REPLACEMENT_CHARACTER) && read_text(Path::new(""), path).is_err() {
            reading.leave_out_where(|command| {
                let remark = Remark::new(command.line, "this command is not UTF-8").hint("save the file as UTF-8");
                command.text.contains(char::REPLACEMENT_CHARACTER).then_some(remark)
            });
        }
        let references = References::find(&reading, format.language(), path, &project, &target.name);
        Ok(Self { path: path.clone(), shown: shown.clone(), format, text, project, reading, references })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Its commands, and the scripts that they include.
    pub fn all_code(&self) -> impl Iterator<Item = &str> {
        let commands = self.reading.commands.iter().map(|command| command.text.as_str());
        commands.chain(self.references.helpers.iter().map(String::as_str))
    }

    /// Whether it names the subject, if only as a variable such as `$TOOL`.
    pub fn mentions(&self, subject: &str) -> bool {
        let subject = subject.to_lowercase();
        self.all_code().any(|code| code.to_lowercase().contains(&subject))
    }

    pub fn problems(&self, remarks: &[Remark]) -> Vec<Problem> {
        problems(&self.shown, &self.text, remarks)
    }
}

/// Each remark once, with its line of `text`.
fn problems(file: &Path, text: &str, remarks: &[Remark]) -> Vec<Problem> {
    if remarks.is_empty() {
        return Vec::new();
    }
    let lines: Vec<_> = text.lines().collect();
    let mut seen = HashSet::new();
    let mut problems = Vec::new();
    for remark in remarks.iter().filter(|remark| seen.insert((remark.line, &remark.cause))) {
        let line = lines.get(remark.line.saturating_sub(1)).copied().unwrap_or_default();
        let location = Location::of_line(file, remark.line, &line[..line.floor_char_boundary(LONGEST_EXCERPT)]);
        problems.push(Problem { hint: remark.hint.map(str::to_owned), ..Problem::new(&remark.cause).at(location) });
    }
    problems
}

/// With LF line ends.
fn text_of(candidate: &Candidate) -> Result<String> {
    let Candidate { path, shown, .. } = candidate;
    let at_line = |line, cause: String| Problem::new(cause).at(Location::of_line(shown, line, ""));
    if path.to_str().is_none_or(|path| path.contains(char::is_control)) {
        let cause = format!("the path {} is not plain UTF-8 text", visible(shown.as_os_str().as_encoded_bytes()));
        return Err(Problem::new(cause).hint("rename it").into());
    }
    if path.metadata().cannot("read", shown)?.len() > limits::WORKSPACE_FILE as u64 {
        let mut start = Vec::new();
        let file = File::open(path).cannot("read", shown)?;
        file.take(limits::WORKSPACE_FILE as u64).read_to_end(&mut start).cannot("read", shown)?;
        let line = memchr::memchr_iter(b'\n', &start).count() + 1;
        let cause = format!("here this file passes the limit of {}", limits::mebibytes(limits::WORKSPACE_FILE));
        return Err(at_line(line, cause).hint("cut it into several files").into());
    }
    let text = read_leniently(Path::new(""), path)?;
    if let Some((before, _)) = text.split_once('\0') {
        let problem = at_line(before.matches('\n').count() + 1, "this line holds a zero byte".to_owned());
        return Err(problem.hint("if the file is text, save it as UTF-8").into());
    }
    if text.contains('\n') { Ok(text.replace("\r\n", "\n")) } else { Ok(text.replace('\r', "\n")) }
}
