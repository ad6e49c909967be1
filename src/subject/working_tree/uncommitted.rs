//! Telling the tester that a run on the last commit leaves out the edits made since.

use std::path::PathBuf;

use super::{is_litter, shown};
use crate::model::Result;
use crate::model::text::visible;
use crate::subject::repository::Repository;
use crate::subject::{Located, git};
use crate::workspace::Workspace;
use crate::workspace::config::Origin;

/// What to say if one of `versions` is `HEAD` or its branch, none is the working tree, and the two differ.
pub fn uncommitted_notice(workspace: &Workspace, versions: &[&Located]) -> Option<String> {
    if versions.iter().any(|it| it.is_working_tree()) || versions.iter().all(|it| it.commit.is_none()) {
        return None;
    }
    let repository = Repository::find(workspace.config.build.repo.as_ref()?).ok()?;
    let branch = git::output(repository.command().args(["symbolic-ref", "--quiet", "--short", "HEAD"])).ok();
    let is_head = |revision: &String| revision == "HEAD" || revision == "@" || Some(revision) == branch.as_ref();
    let head = versions.iter().find(|it| matches!(&it.version.origin, Origin::Git(revision) if is_head(revision)))?;
    let edited = edited_files(workspace, &repository).ok()?;
    let files = match &edited[..] {
        [] => return None,
        [only] => shown(only),
        [first, rest @ ..] => format!("{} and {} more", shown(first), rest.len()),
    };
    let name = visible(&head.version.name);
    Some(format!("{name} leaves out the uncommitted edits to {files}. The version `.` has them."))
}

fn edited_files(workspace: &Workspace, repository: &Repository) -> Result<Vec<PathBuf>> {
    let Some(top) = &repository.work_tree else { return Ok(Vec::new()) };
    let words = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
    let printed = git::bytes(repository.command().args(words))?;
    // Each line has two letters and a space before its path.
    let paths = git::fields(&printed).filter_map(|line| line.get(3..)).map(git::path_of);
    Ok(paths.filter(|path| !is_litter(path) && !workspace.is_own_file(&top.join(path))).map(PathBuf::from).collect())
}
