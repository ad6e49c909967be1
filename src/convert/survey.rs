//! A quick look for tests that a project already has: files to convert, inputs for a corpus, and a command to capture.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::{common_ancestor, is_own_folder, relative};
use super::format::{Format, Language, has_test_ending};
use super::read::read;
use super::source::walk;
use super::target::Target;
use crate::workspace::config::Origin;
use crate::workspace::init::test_command;
use crate::workspace::{Workspace, read_leniently};

/// The entries of a folder that are looked at, and the files that are read to see whether they hold commands.
const MOST_ENTRIES: usize = 50_000;
const MOST_READ: usize = 200;
const LARGEST_READ: u64 = 256 << 10;
const SMALLEST_CORPUS: usize = 3;
const MOST_OF_A_KIND: usize = 3;

/// Parts of the names of folders that hold tests or inputs.
const TEST_FOLDERS: [&str; 9] = ["test", "spec", "example", "sample", "fixture", "corpus", "case", "input", "regress"];
/// Folders whose files are the program, or about it.
const PROGRAM_FOLDERS: [&str; 10] = ["src", "lib", "include", "bin", "doc", "docs", "man", "build", "specs", "studies"];
/// The endings of expected output, and of code that drives tests.
const NOT_INPUT: &str = "out err stdout stderr expected expout experr exp golden snap diff log o d pyc bats";

/// The paths start at the workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    pub suites: Vec<FoundSuite>,
    pub corpora: Vec<FoundCorpus>,
    /// What runs the project's own tests.
    pub test_command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundSuite {
    /// A file or a folder.
    pub path: PathBuf,
    pub format: Format,
    pub files: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundCorpus {
    pub glob: String,
    pub files: usize,
}

impl Survey {
    /// Looks in the workspace's folder, and for suites also in its repository.
    pub fn of(workspace: &Workspace) -> Self {
        let root = &workspace.root;
        let target = Target::of(workspace, None);
        let own = files_below(workspace, root);
        let mut suites = suites_among(&own, root, &target);
        let repo = workspace.config.build.repo.as_ref().and_then(|repo| repo.canonicalize().ok());
        if let Some(repo) = repo.filter(|repo| !repo.starts_with(root)) {
            let mut files = files_below(workspace, &repo);
            files.retain(|file| !file.starts_with(root));
            suites.extend(suites_among(&files, &repo, &target));
        }
        suites.sort_by_key(|suite| std::cmp::Reverse(suite.files));
        suites.truncate(MOST_OF_A_KIND);
        let corpora = corpora_among(&own, root, &suites);
        for suite in &mut suites {
            suite.path = Some(relative(&suite.path, root)).filter(|path| path != "").unwrap_or(".".into());
        }
        let test_command = test_command(root).filter(|_| target.dialogue.is_none());
        Self { suites, corpora, test_command: test_command.map(str::to_owned) }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

fn files_below(workspace: &Workspace, top: &Path) -> Vec<PathBuf> {
    let is_version = |folder: &Path| {
        let mut origins = workspace.config.versions.iter().map(|version| &version.origin);
        origins.any(|origin| matches!(origin, Origin::Folder(own) if own == folder))
    };
    let entries = walk(top, |folder| is_own_folder(workspace, folder) || is_version(folder)).take(MOST_ENTRIES);
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn is_among_tests(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    TEST_FOLDERS.iter().any(|name| path.contains(name))
}

/// The files of one kind below one entry of the top folder.
struct Cluster<'a> {
    /// The deepest path that is or holds them all.
    path: &'a Path,
    files: usize,
}

fn add_to<'a, K: Ord>(clusters: &mut BTreeMap<K, Cluster<'a>>, key: K, path: &'a Path) {
    let cluster = clusters.entry(key).or_insert(Cluster { path, files: 0 });
    cluster.path = common_ancestor(cluster.path, path);
    cluster.files += 1;
}

fn suites_among(files: &[PathBuf], top: &Path, target: &Target) -> Vec<FoundSuite> {
    let mut clusters = BTreeMap::new();
    let mut files_read = 0;
    for file in files {
        let Some(format) = Format::of(file).map(|format| target.reading_of(format)) else { continue };
        let below = file.strip_prefix(top).unwrap_or(file);
        // A script elsewhere may build or release the project.
        if target.check(format).is_err() || (format == Format::Shell && !is_among_tests(below)) {
            continue;
        }
        let key = (format, below.parent().and_then(|folder| folder.iter().next()));
        if !(has_test_ending(file) && clusters.contains_key(&key)) {
            files_read += 1;
            if files_read > MOST_READ && !has_test_ending(file) || !holds_commands(file, format, target) {
                continue;
            }
        }
        add_to(&mut clusters, key, file);
    }
    // Converting a folder takes every format in it, and its scripts are mostly the helpers of its tests.
    let mut suites: Vec<_> = clusters
        .into_iter()
        .map(|((format, _), cluster)| FoundSuite { path: cluster.path.to_owned(), format, files: cluster.files })
        .collect();
    let others: Vec<_> = suites.iter().filter(|it| it.format != Format::Shell).map(|it| it.path.clone()).collect();
    suites.retain(|it| it.format != Format::Shell || !others.iter().any(|other| it.path.starts_with(other)));
    suites
}

fn holds_commands(file: &Path, format: Format, target: &Target) -> bool {
    if file.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_READ) {
        return has_test_ending(file) || format == Format::Sql;
    }
    let Ok(text) = read_leniently(Path::new(""), file) else { return false };
    let Ok(reading) = read(format, file, &text.replace("\r\n", "\n"), target) else { return false };
    let may_be_anything = format.language() == Language::Shell && !has_test_ending(file);
    let subject = target.name.to_lowercase();
    reading.commands.iter().any(|command| !may_be_anything || command.text.to_lowercase().contains(&subject))
}

/// The endings that many files share, those in folders of tests first.
fn corpora_among(files: &[PathBuf], top: &Path, suites: &[FoundSuite]) -> Vec<FoundCorpus> {
    let mut clusters = BTreeMap::new();
    for file in files {
        let below = file.strip_prefix(top).unwrap_or(file);
        let Some(ending) = file.extension().and_then(|ending| ending.to_str()) else { continue };
        let Some(folder) = below.parent() else { continue };
        let Some(first) = folder.iter().next() else { continue };
        let is_converted = suites.iter().any(|it| file.starts_with(&it.path) && Format::of(file) == Some(it.format));
        let is_program = PROGRAM_FOLDERS.iter().any(|name| first == *name);
        let is_output = NOT_INPUT.split(' ').any(|other| other == ending);
        if !(is_converted || is_program || is_output || has_test_ending(file)) {
            add_to(&mut clusters, (first, ending), folder);
        }
    }
    let mut found: Vec<_> = clusters.into_iter().filter(|(_, cluster)| cluster.files >= SMALLEST_CORPUS).collect();
    found.sort_by_key(|(_, cluster)| (!is_among_tests(cluster.path), std::cmp::Reverse(cluster.files)));
    let corpus = |((_, ending), cluster): ((_, &str), Cluster)| {
        let folder = globset::escape(cluster.path.to_str()?);
        Some(FoundCorpus { glob: format!("{folder}/**/*.{}", globset::escape(ending)), files: cluster.files })
    };
    found.into_iter().filter_map(corpus).take(MOST_OF_A_KIND).collect()
}
