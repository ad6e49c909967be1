//! The tests that a grain with `#@ each:` stands for: one for each file that its globs match.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::Paths;
use super::file_glob::starts_at_own_folder;
use super::formats::place_of_directive;
use super::{FileGlob, Source, Watched, Workspace};
use crate::model::text::{composed, visible};
use crate::model::{CorpusFile, CorpusName, Grain, Problem};

#[derive(Debug, Default)]
pub struct Corpus {
    /// By the name of the test.
    pub files: BTreeMap<String, Arc<CorpusFile>>,
    pub problems: Vec<Problem>,
    globs: Vec<FileGlob>,
    /// Those in which a new file could match. Relative to the workspace.
    folders: BTreeSet<PathBuf>,
}

impl Corpus {
    pub(super) fn find(root: &Path, paths: &Paths, grain: &Source<Arc<Grain>>) -> Self {
        let mut corpus = Self::default();
        for glob in &grain.value.files.each {
            if let Err(problem) = corpus.add(root, paths, &grain.value.name, glob) {
                corpus.problems.push(problem.at(place_of_directive(&grain.file, &grain.text, glob)));
            }
        }
        let files = &grain.value.files;
        let own_folders: BTreeSet<_> = corpus.files.values().map(|file| files.folder_of(file)).collect();
        for glob in files.with.iter().filter(|glob| starts_at_own_folder(glob) && !own_folders.is_empty()) {
            if !own_folders.iter().any(|folder| matches_any(root, glob, Some(folder))) {
                let problem = Problem::new(format!("`{glob}` matches nothing beside any file of the corpus"));
                corpus.problems.push(problem.at(place_of_directive(&grain.file, &grain.text, glob)));
            }
        }
        corpus
    }

    fn add(&mut self, root: &Path, paths: &Paths, grain: &str, written: &str) -> Result<(), Problem> {
        let glob = FileGlob::parse(written, None)?;
        let mut matches = glob.find(root)?;
        self.globs.push(glob);
        self.folders.extend(matches.folders);
        matches.files.retain(|file| !paths.is_own_file(file));
        if let Some(link) = matches.broken_links.first() {
            let problem = Problem::new(format!("`{}` is a link that leads to nothing", name_of(link)));
            return Err(problem.hint("mend it or remove it"));
        }
        if matches.files.is_empty() {
            return Err(no_match(root, written));
        }
        for path in matches.files {
            let file = CorpusFile::at(&path);
            let mut name = CorpusName { grain, file: &name_of(&path) }.to_string();
            // Two files can look alike, such as those whose accents are encoded in different ways.
            while self.files.get(&name).is_some_and(|other| **other != file) {
                name.insert(name.len() - 1, '~');
            }
            self.files.insert(name, Arc::new(file));
        }
        Ok(())
    }

    /// Whether a change at `path`, from the workspace, may have added or removed a test.
    pub(super) fn may_change_with(&self, path: &Path) -> bool {
        self.globs.iter().any(|glob| path.starts_with(&glob.base) || glob.base.starts_with(path))
    }

    /// What tells of files that join it, leave it or change.
    pub(super) fn watched(&self, root: &Path) -> Vec<Watched> {
        let folders: BTreeSet<_> = self.folders.iter().map(|folder| root.join(folder)).collect();
        let watched = |glob: &FileGlob| {
            let base = root.join(&glob.base);
            let below: BTreeSet<_> = folders.iter().filter(|folder| folder.starts_with(&base)).cloned().collect();
            let known_folders = below.clone();
            let label = &glob.written;
            let glob = glob.clone();
            let root = root.to_owned();
            Watched::folders(base, below, label, move |mut changed| {
                changed.retain(|path| {
                    let is_match = path.strip_prefix(&root).is_ok_and(|path| glob.matches(path));
                    is_match || path.is_dir() || known_folders.contains(path)
                });
                changed
            })
        };
        self.globs.iter().map(watched).collect()
    }

    /// The folder that all its globs start with.
    pub fn common_folder(&self) -> &Path {
        let Some(first) = self.globs.first() else { return Path::new("") };
        let is_common = |folder: &&Path| {
            (self.folders.contains(*folder) || *folder != first.base)
                && self.globs.iter().all(|glob| glob.base.starts_with(folder))
        };
        first.base.ancestors().find(is_common).unwrap_or(Path::new(""))
    }
}

impl Workspace {
    /// The files that `#@ each:` would give with this glob. There is at least one.
    pub fn corpus_files(&self, glob: &str) -> Result<Vec<PathBuf>, Problem> {
        let mut corpus = Corpus::default();
        corpus.add(&self.root, &self.config.paths, "", glob)?;
        Ok(corpus.files.values().map(|file| file.path().to_owned()).collect())
    }
}

/// `path` as harmless text that a line of a test or a suite can quote.
pub(super) fn name_of(path: &Path) -> String {
    let name = composed(&visible(path.as_os_str().as_encoded_bytes())).into_owned();
    if name.contains('\'') { name.replace('"', "\\x22") } else { name }
}

/// `folder` is what `{folder}` stands for.
pub(super) fn matches_any(root: &Path, written: &str, folder: Option<&Path>) -> bool {
    let found = FileGlob::parse(written, folder).and_then(|glob| glob.find(root));
    found.is_ok_and(|matches| !matches.files.is_empty())
}

pub(super) fn no_match(root: &Path, written: &str) -> Problem {
    let at_any_depth = format!("**/{written}");
    let hint = if written.contains([' ', ',']) && !written.contains('{') {
        "give each glob a line of its own".to_owned()
    } else if matches_any(root, &at_any_depth, None) {
        format!("did you mean `{at_any_depth}`?")
    } else {
        "a glob starts at the workspace's folder, where gristmill.toml is".to_owned()
    };
    Problem::new(format!("`{written}` matches no file")).hint(hint)
}
