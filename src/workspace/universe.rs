//! All of a workspace's grains, tests and suites, as they are written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::config::Paths;
use super::formats::{StepLine, SuiteLine, parse_grain, parse_suite, parse_test};
use super::{CONFIG_FILE, Corpus, VERDICTS_FILE, read_text};
use crate::model::text::composed;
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

/// Grains and tests are named by their paths below their folders, and suites by the same without `.suite`. Names are
/// [`composed`], whatever form their files' names have.
#[derive(Clone, Debug, Default)]
pub struct Universe {
    pub grains: BTreeMap<String, Source<Arc<Grain>>>,
    pub tests: BTreeMap<String, Source<Vec<StepLine>>>,
    pub suites: BTreeMap<String, Source<Vec<SuiteLine>>>,
    /// By the name of each grain that has `#@ each:`.
    pub corpora: BTreeMap<String, Arc<Corpus>>,
    /// What kept a folder from being listed, so that files may be missing.
    pub problems: Vec<Problem>,
    /// Through a link, a file can change with no word of it under its own name.
    has_links: bool,
}

impl Universe {
    pub(super) fn load(root: &Path, paths: &Paths) -> Self {
        let mut universe = Self::default();
        for kind in [Kind::Grain, Kind::Test, Kind::Suite] {
            universe.read_folder(root, paths, kind);
        }
        universe.problems.dedup();
        universe.find_corpora(root, paths, |_| None);
        universe
    }

    /// `known` gives the corpus of a grain where that need not be looked for again.
    fn find_corpora(&mut self, root: &Path, paths: &Paths, known: impl Fn(&Source<Arc<Grain>>) -> Option<Arc<Corpus>>) {
        for (name, grain) in self.grains.iter().filter(|(_, grain)| !grain.value.files.each.is_empty()) {
            let corpus = known(grain).unwrap_or_else(|| Arc::new(Corpus::find(root, paths, grain)));
            self.corpora.insert(name.clone(), corpus);
        }
    }

    /// This universe with only the `changed` files read again. None if that may not be all, as when one is a folder.
    pub(super) fn updated(&self, root: &Path, paths: &Paths, changed: &BTreeSet<PathBuf>) -> Option<Self> {
        let is_more_than_a_file = |path: &PathBuf| path.is_dir() || path.is_symlink();
        if self.has_links || !self.problems.is_empty() || changed.iter().any(is_more_than_a_file) {
            return None;
        }
        let mut universe = Self { grains: self.grains.clone(), tests: self.tests.clone(), ..Self::default() };
        // Suites are few, and two files can stand for one.
        universe.read_folder(root, paths, Kind::Suite);
        for kind in [Kind::Grain, Kind::Test] {
            let (folder, mut files) = (paths.folder_of(kind), Vec::new());
            let top = root.join(folder);
            for path in changed.iter().filter(|path| path.starts_with(&top) || top.starts_with(path)) {
                let below = path.strip_prefix(&top).ok()?.to_str().filter(|below| !below.is_empty())?;
                // Another file may have the same name in another form.
                if !below.is_ascii() {
                    return None;
                }
                let was_a_file = match kind {
                    Kind::Grain => forget(&mut universe.grains, below),
                    _ => forget(&mut universe.tests, below),
                };
                was_a_file.then_some(())?;
                files.extend(kind.name_of(below).filter(|_| path.exists()).map(|it| (it.to_owned(), folder.join(it))));
            }
            universe.read(root, kind, &files);
        }
        universe.find_corpora(root, paths, |grain| {
            let corpus = self.corpora.get(&grain.value.name)?;
            let mut changed = changed.iter().filter_map(|path| path.strip_prefix(root).ok());
            let is_stale = changed.any(|path| path == grain.file || corpus.may_change_with(path));
            (!is_stale).then(|| Arc::clone(corpus))
        });
        Some(universe)
    }

    fn read_folder(&mut self, root: &Path, paths: &Paths, kind: Kind) {
        let folder = paths.folder_of(kind);
        let entries = walk(root, folder, &mut self.problems);
        self.has_links |= entries.iter().any(DirEntry::path_is_symlink);
        let mut files = named(root, folder, entries, |file| kind.name_of(file));
        files.retain(|(_, file)| Some(file) != paths.versions.as_ref());
        // Of `smoke` and `smoke.suite` the later counts, which must not be up to the file system.
        files.sort_unstable_by(|(_, one), (_, other)| one.as_os_str().cmp(other.as_os_str()));
        self.read(root, kind, &files);
    }

    fn read(&mut self, root: &Path, kind: Kind, files: &[(String, PathBuf)]) {
        match kind {
            Kind::Grain => self.grains.append(&mut read_all(root, files, |name, file, text| {
                let (grain, problems) = parse_grain(name, file, text);
                (Arc::new(grain), problems)
            })),
            Kind::Test => self.tests.append(&mut read_all(root, files, |_, file, text| parse_test(file, text))),
            Kind::Suite => self.suites.append(&mut read_all(root, files, |_, file, text| parse_suite(file, text))),
        }
    }
}

/// Takes out the source at this path. False if the path was that of a folder.
fn forget<T>(sources: &mut BTreeMap<String, T>, path: &str) -> bool {
    sources.remove(path);
    let folder = format!("{path}/");
    sources.range(folder.clone()..).next().is_none_or(|(next, _)| !next.starts_with(&folder))
}

impl Paths {
    pub(super) fn folder_of(&self, kind: Kind) -> &Path {
        match kind {
            Kind::Grain => &self.grains,
            Kind::Test => &self.universe,
            Kind::Suite => &self.suites,
        }
    }

    /// See [`super::Workspace::is_own_file`]. `path` is relative to the workspace.
    pub(super) fn is_own_file(&self, path: &Path) -> bool {
        // Beside a program's sources, a `.ts` file may well be one of them.
        let is_in = |folder: &Path| folder != Path::new("") && path.starts_with(folder);
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("gr") => is_in(&self.grains),
            Some("ts") => is_in(&self.universe),
            Some("suite") => is_in(&self.suites),
            _ => path == Path::new(CONFIG_FILE) || path == Path::new(VERDICTS_FILE),
        }
    }
}

impl Kind {
    /// What the file at this path below the kind's folder is called, if it is one of this kind.
    pub(super) fn name_of(self, file: &str) -> Option<&str> {
        if self == Self::Suite { suite_name(file) } else { file.ends_with(self.extension()).then_some(file) }
    }
}

/// The Empire paper's suites have no extension, and may have dots in their names. Notes and backups are not suites.
fn suite_name(file_name: &str) -> Option<&str> {
    let is_other = [".md", ".txt", ".bak", ".orig", ".ts", ".gr", ".toml", "~", "README"];
    file_name.strip_suffix(".suite").or((!is_other.iter().any(|end| file_name.ends_with(end))).then_some(file_name))
}

/// What the file at this path below the folder of specs is called, if it is a TSL spec.
pub fn spec_name(file: &str) -> Option<&str> {
    file.strip_suffix(".tsl").or(file.strip_suffix(".spec"))
}

/// The files below `folder` that `name_of` gives a name to, with their paths from `root`.
pub fn list_files(
    root: &Path,
    folder: &Path,
    problems: &mut Vec<Problem>,
    name_of: impl Fn(&str) -> Option<&str>,
) -> Vec<(String, PathBuf)> {
    named(root, folder, walk(root, folder, problems), name_of)
}

fn walk(root: &Path, folder: &Path, problems: &mut Vec<Problem>) -> Vec<DirEntry> {
    let top = root.join(folder);
    if !top.exists() {
        return Vec::new();
    }
    // Editors keep their locks and swap files under hidden names.
    let walk = WalkDir::new(&top).follow_links(true).min_depth(1).into_iter();
    let mut entries = Vec::new();
    for entry in walk.filter_entry(|entry| !is_hidden(entry.file_name())) {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) if error.path().and_then(Path::file_name).is_some_and(is_hidden) => {}
            Err(error) => problems.push(Problem::new(format!("cannot list {}: {error}", folder.display()))),
        }
    }
    entries
}

fn named(
    root: &Path,
    folder: &Path,
    entries: Vec<DirEntry>,
    name_of: impl Fn(&str) -> Option<&str>,
) -> Vec<(String, PathBuf)> {
    let top = root.join(folder);
    let named = |entry: DirEntry| {
        let below = entry.path().strip_prefix(&top).ok()?;
        Some((name_of(&below.to_string_lossy())?.to_owned(), folder.join(below)))
    };
    entries.into_iter().filter(|entry| !entry.file_type().is_dir()).filter_map(named).collect()
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn namesake_problem(file: &Path) -> Problem {
    let cause = format!("two files are called {}, and differ only in how its accents are encoded", file.display());
    Problem::new(cause).hint("remove or rename one of them; `LC_ALL=C ls -b` tells them apart")
}

fn read_all<T: Send>(
    root: &Path,
    files: &[(String, PathBuf)],
    parse: impl Fn(&str, &Path, &str) -> (T, Vec<Problem>) + Sync,
) -> BTreeMap<String, Source<T>> {
    let composed_path = |file: &Path| composed(&file.to_string_lossy()).into_owned();
    let counts = files.iter().filter(|(name, _)| !name.is_ascii()).counts_by(|(_, file)| composed_path(file));
    let has_namesake = |file: &Path| counts.get(&composed_path(file)).is_some_and(|count| *count > 1);
    let read = |(name, file): &(String, PathBuf)| {
        let name = composed(name);
        let (text, unreadable) = match read_text(root, file) {
            Ok(text) => (text, None),
            Err(trouble) => (String::new(), Some(trouble.0)),
        };
        let (value, problems) = parse(&name, file, &text);
        let mut problems = unreadable.unwrap_or(problems);
        if !name.is_ascii() && has_namesake(file) {
            problems.push(namesake_problem(file));
        }
        (name.into_owned(), Source { file: file.clone(), text, value, problems })
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads).max(256));
        let readers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().map(read).collect::<Vec<_>>())).collect();
        readers.into_iter().flat_map(|reader| reader.join().expect("reading a file does not panic")).collect()
    })
}
