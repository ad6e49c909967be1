//! Where the parts of a repository are, and why it may lack a revision.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::git;
use crate::model::{Context, Problem, Result};
use crate::workspace::Watched;

/// `build.repo`, or a submodule.
#[derive(Clone, Debug)]
pub(super) struct Repository {
    /// Holds `HEAD` and the index. Each linked worktree has its own.
    pub git_folder: PathBuf,
    /// Holds the objects and the references.
    pub common_folder: PathBuf,
    /// The top of the tester's checkout. A bare repository has none.
    pub work_tree: Option<PathBuf>,
    /// `sha1` or `sha256`.
    pub object_format: String,
}

impl Repository {
    /// The repository that holds `folder`. Git refuses one of another owner, unless `safe.directory` names it.
    pub fn find(folder: &Path) -> Result<Self> {
        let described = Self::described_by(git::command(folder));
        if described.is_err() {
            git::check_release()?;
        }
        let mut repository = described?;
        if let Ok(top) = git::bytes(git::command(folder).args(["rev-parse", "--show-toplevel"])) {
            let top = git::path_of(top.strip_suffix(b"\n").unwrap_or(&top));
            repository.work_tree = Some(top.canonicalize().cannot("open", top)?);
        }
        Ok(repository)
    }

    /// The repository whose checkout is `folder`, inside another. As in git, it is trusted if that one is.
    pub fn nested(folder: &Path) -> Result<Self> {
        let repository = Self::described_by(command_with(&folder.join(".git"), folder))?;
        Ok(Self { work_tree: Some(folder.to_owned()), ..repository })
    }

    /// The repository that is kept in `git_folder`, apart from any checkout.
    pub fn stored(git_folder: &Path) -> Result<Self> {
        Self::described_by(command_with(git_folder, git_folder))
    }

    fn described_by(mut git: Command) -> Result<Self> {
        git.args(["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format"]);
        let printed = git::bytes(&mut git)?;
        let lines: Vec<_> = printed.lines().collect();
        let [git_folder, common_folder, object_format] = lines[..] else {
            return Err(Problem::new("the path of the repository holds a line break").into());
        };
        Ok(Self {
            git_folder: git::path_of(git_folder).to_owned(),
            common_folder: git::path_of(common_folder).to_owned(),
            work_tree: None,
            object_format: object_format.to_str_lossy().into_owned(),
        })
    }

    pub fn command(&self) -> Command {
        self.command_in(self.work_tree.as_deref().unwrap_or(&self.git_folder))
    }

    /// `git` with this repository's objects and settings, and `folder` in place of its checkout.
    pub fn command_in(&self, folder: &Path) -> Command {
        command_with(&self.git_folder, folder)
    }

    pub fn commit_of(&self, revision: &str) -> Option<String> {
        git::commit_named(self.command(), revision)
    }

    pub fn settings(&self) -> Result<git::Settings> {
        git::settings(self.command().arg("config"))
    }

    /// The files in which a revision can come to name another commit.
    pub fn watched_references(&self) -> Vec<Watched> {
        let mut paths = vec![self.git_folder.join("HEAD")];
        if self.git_folder != self.common_folder {
            paths.push(self.git_folder.join("reftable"));
        }
        paths.extend(["refs", "packed-refs", "reftable"].map(|name| self.common_folder.join(name)));
        paths.into_iter().map(Watched::whole).collect()
    }

    /// `unknown`, which says that a revision is missing, with the likely cause if the repository shows one.
    pub fn explain_missing(&self, unknown: Problem) -> Problem {
        if self.common_folder.join("shallow").exists() {
            let cause = format!("{}: `build.repo` is a shallow clone, which lacks part of the history", unknown.cause);
            let fetch = "`git fetch --unshallow --tags` brings the rest";
            let hint = unknown.hint.map_or(fetch.to_owned(), |nearest| format!("{fetch}; or {nearest}"));
            return Problem::new(cause).hint(hint);
        }
        let any_commit = git::output(self.command().args(["rev-list", "--all", "--max-count=1"]));
        if any_commit.is_ok_and(|commit| commit.is_empty()) {
            return Problem::new(format!("{}: `build.repo` has no commits yet", unknown.cause))
                .hint("commit first, or run the working tree alone with `--versions .`");
        }
        unknown
    }
}

fn command_with(git_folder: &Path, work_tree: &Path) -> Command {
    let mut command = git::command(work_tree);
    command.arg("--git-dir").arg(git_folder).arg("--work-tree").arg(work_tree);
    command
}
