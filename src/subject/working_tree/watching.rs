//! What to watch for edits to the working tree. Folders that git ignores are often huge and busy, and are left out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Checkout, WorkingTree, is_litter};
use crate::subject::git;
use crate::subject::repository::Repository;
use crate::workspace::Watched;

impl WorkingTree {
    pub fn watched(&self) -> Vec<Watched> {
        let mut watched = Vec::new();
        for checkout in &self.checkouts {
            let top = self.top_of(checkout);
            let repository = checkout.repository.clone();
            watched.extend(repository.watched_references());
            watched.push(Watched::whole(repository.common_folder.join("info/exclude")));
            watched.push(Watched::folders(top, self.folders_of(checkout), "not ignored", move |paths| {
                not_ignored(&repository, paths)
            }));
        }
        watched
    }

    fn top_of(&self, checkout: &Checkout) -> PathBuf {
        self.top.components().chain(checkout.path.components()).collect()
    }

    /// Those that hold a file of the version, or would if one were made there. Those of submodules are left to them.
    fn folders_of(&self, checkout: &Checkout) -> BTreeSet<PathBuf> {
        let top = self.top_of(checkout);
        let submodules = checkout.tracked.iter().filter(|entry| entry.is_submodule()).map(|it| top.join(&it.path));
        let others: BTreeSet<_> = self.checkouts.iter().map(|it| self.top_of(it)).chain(submodules).collect();
        let holders = checkout.tracked.iter().flat_map(|entry| entry.path.ancestors().skip(1));
        let holders: BTreeSet<_> = holders.collect();
        let holds_tracked = |folder: &PathBuf| folder.strip_prefix(&top).is_ok_and(|it| holders.contains(it));

        let mut folders = BTreeSet::new();
        let mut level = vec![top.clone()];
        while !level.is_empty() {
            let below = level.iter().flat_map(|folder| subfolders(folder)).filter(|folder| !others.contains(folder));
            let (mut next, untracked): (Vec<_>, Vec<_>) = below.partition(holds_tracked);
            next.extend(not_ignored(&checkout.repository, untracked));
            folders.extend(level);
            level = next;
        }
        folders
    }
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()).collect()
}

/// Those of `paths` that can be part of the version. In doubt, they all can.
fn not_ignored(repository: &Repository, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.retain(|path| path.file_name().is_some_and(|name| name != ".git" && !is_litter(Path::new(name))));
    if paths.is_empty() {
        return paths;
    }
    let ask = |input| git::bytes(repository.command().args(["check-ignore", "-z", "--stdin"]).stdin(input));
    // It fails if none is ignored.
    let printed = git::input(&paths).and_then(ask).unwrap_or_default();
    let ignored: BTreeSet<_> = git::fields(&printed).map(git::path_of).collect();
    paths.retain(|path| !ignored.contains(path.as_path()));
    paths
}
