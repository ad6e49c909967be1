//! Copying what a test refers to: once for all tests if they only read it, and otherwise for each.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Project, References, SHARED_FOLDER, common_ancestor, data_copies, is_own_folder, relative};
use crate::convert::read::{Remark, Start};
use crate::convert::source::Source;
use crate::convert::{quoted, target::Target};
use crate::model::limits;
use crate::workspace::{FileCopy, WantedFiles, Workspace};

/// Where a test that starts in an empty folder has its own copy of its sources.
const HIDDEN_SOURCES: &str = ".sources";
/// It holds the path that runs the version under test, whatever a test does to `PATH`.
pub(in crate::convert) const SUBJECT_VARIABLE: &str = "GRISTMILL_SUBJECT";
/// What a file costs beside its bytes, so that the limit on bytes also bounds their number.
const BYTES_PER_FILE: usize = 1024;

/// How a test finds its files.
#[derive(Debug, Default)]
pub(in crate::convert) struct Placement {
    /// The folder of the workspace that is to be copied into the data directory.
    pub data: Option<PathBuf>,
    /// The folder of the data directory in which the commands start, unless that is its top.
    pub start: Option<PathBuf>,
    /// A word for the shell that names the copy of the source's folder.
    pub own_folder: Option<String>,
    /// Whether a path among the copies leads to the subject.
    pub has_stand_in: bool,
    pub remarks: Vec<Remark>,
}

pub(in crate::convert) struct Copier<'a> {
    workspace: &'a Workspace,
    /// What scripts call the subject. A dialogue has none.
    subject: Option<&'a str>,
    /// The paths that were copied for all tests, and whether each holds a stand-in.
    shared: HashMap<PathBuf, bool>,
    pub bytes: usize,
}

/// Copies of the files below `from` go below `to`, which starts at the folder of copies.
struct Mapping<'a> {
    from: &'a Path,
    to: PathBuf,
    project: &'a Project,
}

impl<'a> Copier<'a> {
    pub fn new(workspace: &'a Workspace, target: &'a Target) -> Self {
        let subject = target.dialogue.is_none().then_some(target.name.as_str());
        Self { workspace, subject, shared: HashMap::new(), bytes: 0 }
    }

    /// `stem` is the name of the source's test within the suite.
    pub fn place(&mut self, source: &Source, stem: &str, wanted: &mut WantedFiles) -> Placement {
        let references = &source.references;
        let is_private = references.start.is_some() || references.may_write;
        if !is_private && !references.uses_own_folder {
            return Placement::default();
        }
        let mut placement = Placement::default();
        let folder = source.folder();
        let project = &source.project;
        let mapping = if is_private {
            let data = data_copies(stem);
            let is_hidden = source.reading.start == Start::EmptyFolder && references.start.is_none();
            let inside = Path::new(if is_hidden { HIDDEN_SOURCES } else { "" });
            let top = top_of(references, folder);
            let own_folder = inside.join(relative(folder, top));
            placement.own_folder =
                Some(format!("\"$data\"/{}", quoted(&Path::new(".").join(own_folder).to_string_lossy())));
            placement.start = references.start.as_ref().map(|start| relative(start, top)).filter(|it| it != "");
            placement.data = Some(wanted.copies_folder().join(&data));
            Mapping { from: top, to: data.join(inside), project }
        } else {
            let to = Path::new(SHARED_FOLDER).join(project.root.file_name().unwrap_or_default());
            let own_folder = wanted.copies_folder().join(&to).join(relative(folder, &project.root));
            placement.own_folder = Some(format!("\"$workspace\"/{}", quoted(&own_folder.to_string_lossy())));
            Mapping { from: &project.root, to, project }
        };
        let bytes_before = self.bytes;
        // With the source, the copy of its folder is sure to exist.
        let own = references.uses_own_folder.then_some((&source.path, &1));
        for (path, line) in references.paths.iter().chain(own) {
            let known = self.shared.get(path).copied().filter(|_| !is_private);
            let has_stand_in = known.unwrap_or_else(|| {
                let mut remark = |cause: String| placement.remarks.push(Remark::new(*line, cause));
                self.copy(path, &mapping, wanted, &mut remark)
            });
            placement.has_stand_in |= has_stand_in;
            if !is_private {
                self.shared.insert(path.clone(), has_stand_in);
            }
        }
        for path in &references.subject_paths {
            placement.has_stand_in |= self.add(path, stand_in(), &mapping, wanted).is_ok();
        }
        if self.bytes == bytes_before {
            placement.data = None;
        }
        placement.own_folder.take_if(|_| !references.uses_own_folder);
        placement
    }

    /// Copies a file or a folder, and tells whether that holds the subject.
    fn copy(
        &mut self,
        path: &Path,
        mapping: &Mapping,
        wanted: &mut WantedFiles,
        remark: &mut dyn FnMut(String),
    ) -> bool {
        let shown = |path: &Path| relative(path, &mapping.project.root).display().to_string();
        let Some(files) = self.files_at(path, mapping.project) else {
            let size = limits::mebibytes(limits::REFERRED_BYTES);
            let limit = format!("{} files or {size}", limits::REFERRED_FILES);
            remark(format!(
                "{} holds more than {limit}, and is not copied",
                Path::new(".").join(shown(path)).display()
            ));
            return false;
        };
        let mut has_stand_in = false;
        for file in files {
            let copy = if self.subject.is_some_and(|subject| is_subject(&file, subject)) {
                has_stand_in = true;
                Ok(stand_in())
            } else {
                read(&file).map_err(|error| format!("cannot copy {}: {error}", shown(&file)))
            };
            if let Err(cause) = copy.and_then(|copy| self.add(&file, copy, mapping, wanted)) {
                remark(cause);
            }
        }
        has_stand_in
    }

    fn add(&mut self, file: &Path, copy: FileCopy, mapping: &Mapping, wanted: &mut WantedFiles) -> Result<(), String> {
        let bytes = copy.bytes.len() + BYTES_PER_FILE;
        wanted.add_copy(&mapping.to.join(relative(file, mapping.from)), copy).map_err(|problem| problem.cause)?;
        self.bytes += bytes;
        Ok(())
    }

    /// The plain files at or below `path`, through links that stay in the project. None if they pass the limits.
    fn files_at(&self, path: &Path, project: &Project) -> Option<Vec<PathBuf>> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_outside = entry.depth() > 0 && entry.path_is_symlink() && !project.holds(entry.path());
            let is_tool_state = [".git", ".hg", "__pycache__"].iter().any(|name| entry.file_name() == *name);
            !is_outside && !is_tool_state && !is_own_folder(self.workspace, entry.path())
        };
        let mut files = Vec::new();
        let mut bytes = 0;
        let entries = WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
        for (index, entry) in entries.enumerate() {
            if entry.file_type().is_file() {
                bytes += entry.metadata().map_or(0, |metadata| metadata.len());
                files.push(entry.into_path());
            }
            if index > limits::REFERRED_FILES || bytes > limits::REFERRED_BYTES as u64 {
                return None;
            }
        }
        Some(files)
    }
}

/// The deepest folder that holds all that a test needs.
fn top_of<'a>(references: &'a References, own_folder: &'a Path) -> &'a Path {
    let mut top = references.start.as_deref().unwrap_or(own_folder);
    let own = references.uses_own_folder.then_some(own_folder);
    let paths = references.paths.keys().chain(&references.subject_paths).map(PathBuf::as_path);
    for path in paths.chain(own) {
        top = common_ancestor(top, path);
    }
    top
}

/// Whether `path` is the project's own build or launcher of the subject. A copy of it would be the same program on both
/// sides of every comparison.
pub(super) fn is_subject(path: &Path, subject: &str) -> bool {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() && is_executable(&metadata) => {
            [path.file_name(), path.file_stem()].contains(&Some(subject.as_ref()))
        }
        Ok(_) => false,
        Err(_) => path.file_name() == Some(subject.as_ref()),
    }
}

fn stand_in() -> FileCopy {
    let script = format!("#!/bin/sh\n# Runs the version under test.\nexec \"${{{SUBJECT_VARIABLE}:?}}\" \"$@\"\n");
    FileCopy { bytes: script.into_bytes(), is_executable: true }
}

fn read(file: &Path) -> std::io::Result<FileCopy> {
    Ok(FileCopy { is_executable: is_executable(&fs::metadata(file)?), bytes: fs::read(file)? })
}

fn is_executable(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}
