//! All of a workspace's grains, tests and suites, as they are written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::config::Paths;
use super::formats::{StepLine, SuiteLine, parse_grain, parse_suite, parse_test};
use super::read_text;
use crate::model::{Grain, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Grain,
    Test,
    Suite,
}

/// One file: what could be read of it, and what is wrong with it.
#[derive(Clone, Debug)]
pub struct Source<T> {
    /// Relative to the workspace.
    pub file: PathBuf,
    pub text: String,
    pub value: T,
    pub problems: Vec<Problem>,
}

/// Grains and tests are named by their paths below their folders, and suites by the same without `.suite`.
#[derive(Clone, Debug, Default)]
pub struct Universe {
    pub grains: BTreeMap<String, Source<Arc<Grain>>>,
    pub tests: BTreeMap<String, Source<Vec<StepLine>>>,
    pub suites: BTreeMap<String, Source<Vec<SuiteLine>>>,
    /// What kept a folder from being listed, so that files may be missing.
    pub problems: Vec<Problem>,
}

impl Universe {
    pub(super) fn load(root: &Path, paths: &Paths) -> Self {
        let mut problems = Vec::new();
        let grains = list_files(root, &paths.grains, &mut problems, |name| name.ends_with(".gr").then_some(name));
        let tests = list_files(root, &paths.universe, &mut problems, |name| name.ends_with(".ts").then_some(name));
        let mut suites = list_files(root, &paths.suites, &mut problems, suite_name);
        suites.retain(|(_, file)| Some(file) != paths.versions.as_ref());
        problems.dedup();
        let grains = read_all(root, &grains, |name, file, text| {
            let (grain, problems) = parse_grain(name, file, text);
            (Arc::new(grain), problems)
        });
        let tests = read_all(root, &tests, |_, file, text| parse_test(file, text));
        let suites = read_all(root, &suites, |_, file, text| parse_suite(file, text));
        Self { grains, tests, suites, problems }
    }
}

/// The Empire paper's suites have no extension, and may have dots in their names. Notes and backups are not suites.
fn suite_name(file_name: &str) -> Option<&str> {
    let is_other = [".md", ".txt", ".bak", ".orig", ".ts", ".gr", ".toml", "~", "README"];
    file_name.strip_suffix(".suite").or((!is_other.iter().any(|end| file_name.ends_with(end))).then_some(file_name))
}

/// The files below `folder` that `name_of` gives a name to, with their paths from `root`.
pub fn list_files(
    root: &Path,
    folder: &Path,
    problems: &mut Vec<Problem>,
    name_of: impl Fn(&str) -> Option<&str>,
) -> Vec<(String, PathBuf)> {
    let top = root.join(folder);
    if !top.exists() {
        return Vec::new();
    }
    // Editors keep their locks and swap files under hidden names.
    let walk = WalkDir::new(&top).follow_links(true).min_depth(1).into_iter();
    let visible = walk.filter_entry(|entry| !is_hidden(entry.file_name()));
    let mut files = Vec::new();
    for entry in visible {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => {
                let below = entry.path().strip_prefix(&top).unwrap_or(entry.path());
                files.extend(name_of(&below.to_string_lossy()).map(|name| (name.to_owned(), folder.join(below))));
            }
            Err(error) if error.path().and_then(Path::file_name).is_some_and(is_hidden) => {}
            Err(error) => problems.push(Problem::new(format!("cannot list {}: {error}", folder.display()))),
        }
    }
    files
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn read_all<T: Send>(
    root: &Path,
    files: &[(String, PathBuf)],
    parse: impl Fn(&str, &Path, &str) -> (T, Vec<Problem>) + Sync,
) -> BTreeMap<String, Source<T>> {
    let read = |(name, file): &(String, PathBuf)| {
        let (text, unreadable) = match read_text(root, file) {
            Ok(text) => (text, None),
            Err(trouble) => (String::new(), Some(trouble.0)),
        };
        let (value, problems) = parse(name, file, &text);
        (name.clone(), Source { file: file.clone(), text, value, problems: unreadable.unwrap_or(problems) })
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads).max(256));
        let readers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().map(read).collect::<Vec<_>>())).collect();
        readers.into_iter().flat_map(|reader| reader.join().expect("reading a file does not panic")).collect()
    })
}
