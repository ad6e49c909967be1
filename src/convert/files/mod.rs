//! The files that a test refers to: finding them, and copying them into the workspace.

mod copying;
mod project;
mod references;

use std::path::{Component, Path, PathBuf};

pub(super) use copying::{Copier, Placement, SUBJECT_VARIABLE};
pub(super) use project::Project;
pub(super) use references::References;

use crate::workspace::{COPIES_FOLDER, STATE_FOLDER, Workspace};

/// Below the folder of copies: what tests only read, and so share.
const SHARED_FOLDER: &str = "shared";

/// Below the folder of copies: what the test `stem` gets in its data directory. No test's folder lies in another's.
pub(super) fn data_copies(stem: &str) -> PathBuf {
    Path::new("data").join(format!("{stem}.data"))
}

/// Below the folder of copies: the statements of the test `stem`, for a command to read.
pub(super) fn sql_copy(stem: &str) -> PathBuf {
    Path::new("sql").join(format!("{stem}.sql"))
}

/// All the places in which the test `stem` can have copies.
pub(super) fn copies_of(stem: &str) -> [PathBuf; 3] {
    [SHARED_FOLDER.into(), data_copies(stem), sql_copy(stem)]
}

/// `path` without `.` and `..`, whether or not it exists.
pub(super) fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// The deepest folder that holds both, or is one of them.
pub(super) fn common_ancestor<'a>(one: &'a Path, other: &Path) -> &'a Path {
    one.ancestors().find(|ancestor| other.starts_with(ancestor)).unwrap_or(one)
}

/// The way from the folder `from` to `path`, which are both absolute.
pub(super) fn relative(path: &Path, from: &Path) -> PathBuf {
    let common = common_ancestor(from, path).components().count();
    let up = from.components().skip(common).map(|_| Component::ParentDir);
    up.chain(path.components().skip(common)).collect()
}

/// Whether `path` is a part of `workspace` that holds tests or their copies, which are never converted or copied again.
pub(super) fn is_own_folder(workspace: &Workspace, path: &Path) -> bool {
    let Ok(below) = path.strip_prefix(&workspace.root) else { return false };
    let paths = &workspace.config.paths;
    let is_copies = below.starts_with(COPIES_FOLDER) && path.with_added_extension("copies").is_file();
    let own = [&paths.universe, &paths.grains, &paths.suites, Path::new(STATE_FOLDER)];
    is_copies || (below != Path::new("") && own.contains(&below))
}
