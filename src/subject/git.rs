//! Asking git. Nothing here changes the tester's repository or checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::model::{Context, Problem, Result, text};

/// The variables through which a git hook, or a CI job, would point every git command at its own repository.
pub(super) const REDIRECTIONS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// `git` in `folder`, with no hooks.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for name in REDIRECTIONS {
        command.env_remove(name);
    }
    command
        .arg("-C")
        .arg(folder)
        .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"])
        .stdin(Stdio::null());
    command
}

/// What `command` prints, without its last line end.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run git")?;
    if !output.status.success() {
        return Err(Problem::new(format!("git failed: {}", text::visible_lines(output.stderr.trim_ascii()))).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

/// The full hash of `revision`, if the repository has such a commit.
pub fn commit_of(repo: &Path, revision: &str) -> Option<String> {
    let words = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")];
    output(command(repo).args(words)).ok().filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The names of the tags and branches, the newest first.
pub fn references(repo: &Path) -> Result<Vec<String>> {
    let words =
        ["for-each-ref", "--sort=-creatordate", "--format=%(refname:short)", "refs/tags", "refs/heads", "refs/remotes"];
    Ok(output(command(repo).args(words))?.lines().map(str::to_owned).collect())
}

/// The folder that holds the repository's objects and references.
pub fn common_folder(repo: &Path) -> Result<PathBuf> {
    output(command(repo).args(["rev-parse", "--git-common-dir"])).map(|folder| repo.join(folder))
}

/// Makes the new `folder` a repository of its own at `commit`, with the tags that a build may ask for.
///
/// It borrows the objects of `repo`. Unlike a worktree this leaves no trace there, and unlike a clone it reaches every
/// commit of a shallow repository.
pub(super) fn check_out(repo: &Path, commit: &str, folder: &Path) -> Result<()> {
    let (source, own) = (common_folder(repo)?, folder.join(".git"));
    fs::create_dir(folder).cannot("make", folder)?;
    let format = if commit.len() > 40 { "--object-format=sha256" } else { "--object-format=sha1" };
    output(command(folder).args(["init", "--quiet", "--template=", format]))?;
    let objects = format!("{}\n", source.join("objects").display());
    fs::write(own.join("objects/info/alternates"), objects).cannot("write in", &own)?;
    if source.join("shallow").exists() {
        fs::copy(source.join("shallow"), own.join("shallow")).cannot("write in", &own)?;
    }
    output(
        command(folder)
            .args(["fetch", "--quiet", "--update-shallow", "--no-auto-gc"])
            .arg(&source)
            .arg("+refs/tags/*:refs/tags/*"),
    )
    .ok();
    output(command(folder).args(["checkout", "--quiet", "--detach", commit])).map(drop)
}
