//! The project of a source. Nothing outside it is copied.

use std::path::{Path, PathBuf};

use super::common_ancestor;

const REPOSITORY_MARKS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

#[derive(Clone, Debug)]
pub(in crate::convert) struct Project {
    pub root: PathBuf,
    /// Whether the root is the tester's home or holds it, and so bounds nothing.
    is_too_wide: bool,
}

impl Project {
    /// That of the sources in `folder`: their repository, or else the folder at which their path parts from the
    /// workspace's. Neither depends on how they were named, so the names of their tests do not either.
    pub fn of(folder: &Path, workspace: &Path) -> Self {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_too_wide = |path: &Path| path.parent().is_none() || home.as_ref().is_some_and(|it| it.starts_with(path));
        let candidates: Vec<_> = folder.ancestors().take_while(|path| !is_too_wide(path)).collect();
        let is_repository = |path: &&&Path| REPOSITORY_MARKS.iter().any(|mark| path.join(mark).exists());
        let shared = common_ancestor(folder, workspace);
        let is_own = |path: &&&Path| **path == workspace || !shared.starts_with(path);
        let root = candidates.iter().find(is_repository).or_else(|| candidates.iter().rfind(is_own));
        Self { root: root.copied().unwrap_or(folder).to_owned(), is_too_wide: candidates.is_empty() }
    }

    /// Whether `path` may be copied, wherever its links lead.
    pub fn holds(&self, path: &Path) -> bool {
        let is_inside = |path: &Path| path.starts_with(&self.root);
        !self.is_too_wide && is_inside(path) && path.canonicalize().ok().is_none_or(|real| is_inside(&real))
    }
}
