//! Whole checkouts in folders of Gristmill's own.
//!
//! The files are written by the tester's repository, with another index and another folder. So its filters, its LFS
//! store and the remote of a partial clone all apply, and its own checkout and index stay as they are.

mod filters;
mod index;
mod submodules;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) use index::Tracked;

use super::git::{self, Settings};
use super::repository::Repository;
use crate::model::{Context, Problem, Result, Trouble, text};
use crate::session::remove;

/// Settings of the tester's that would leave files out, or write in the tester's repository.
const SWITCHED_OFF: [&str; 4] = ["core.sparseCheckout", "index.sparse", "core.splitIndex", "submodule.recurse"];

/// Makes `folder` a checkout of `commit`, with its submodules. After a failure it may have holes.
pub(super) fn check_out(source: &Repository, commit: &str, folder: &Path) -> Result<()> {
    borrow(source, Some(commit), folder)?;
    let checkout = Checkout::new(source, folder)?;
    git::output(checkout.command().args(["read-tree", "--reset", "-u", commit])).map_err(|it| checkout.explain(it))?;
    checkout.complete(&Tracked::list(own_command(folder))?)
}

/// Writes `entries` of the index of `folder`, which has [borrowed](borrow) from `source`.
pub(super) fn check_out_entries(source: &Repository, entries: &[Tracked], folder: &Path) -> Result<()> {
    let checkout = Checkout::new(source, folder)?;
    let paths = git::input(entries.iter().map(|entry| &entry.path))?;
    git::output(checkout.command().args(["checkout-index", "--force", "-z", "--stdin"]).stdin(paths))
        .map_err(|it| checkout.explain(it))?;
    checkout.complete(entries)
}

/// Makes `folder` a repository of its own at `head`, with the tags that a build may ask for, and with no index.
///
/// It borrows the objects of `source`. Unlike a worktree this leaves no trace there, and unlike a clone it works for a
/// shallow or partial repository, and for one of another owner.
pub(super) fn borrow(source: &Repository, head: Option<&str>, folder: &Path) -> Result<()> {
    let own = folder.join(".git");
    for name in ["index", "shallow"] {
        remove(&own.join(name)).cannot("write in", &own)?;
    }
    for name in ["refs", "objects/info"] {
        fs::create_dir_all(own.join(name)).cannot("write in", &own)?;
    }
    let write = |name: &str, contents: &[u8]| fs::write(own.join(name), contents).cannot("write in", &own);
    let config = match source.object_format.as_str() {
        "sha1" => "[core]\nrepositoryformatversion = 0\n".to_owned(),
        format => format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
    };
    write("config", config.as_bytes())?;
    write("HEAD", format!("{}\n", head.unwrap_or("ref: refs/heads/main")).as_bytes())?;
    write("objects/info/alternates", source.common_folder.join("objects").as_os_str().as_encoded_bytes())?;
    let tags = git::bytes(source.command().args(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]))?;
    write("packed-refs", &tags)?;
    if let Ok(shallow) = fs::read(source.common_folder.join("shallow")) {
        write("shallow", &shallow)?;
    }
    Ok(())
}

/// Gives `folder`, which has no index, one with these entries.
pub(super) fn write_index(entries: &[Tracked], folder: &Path) -> Result<()> {
    let lines = git::input(entries.iter().map(Tracked::index_line))?;
    git::output(own_command(folder).args(["update-index", "-z", "--index-info"]).stdin(lines)).map(drop)
}

/// What the checkout in `top` tracks at `below`, with the files of each submodule in place of it. Paths are from `top`.
pub(super) fn tracked_below(top: &Path, below: &Path) -> Result<Vec<Tracked>> {
    let mut all = Vec::new();
    for entry in Tracked::list(own_command(&top.join(below)))? {
        all.extend(expanded(top, Tracked { path: below.join(&entry.path), ..entry })?);
    }
    Ok(all)
}

/// The files of `entry` if it is a submodule that is checked out in `top`, and otherwise itself.
pub(super) fn expanded(top: &Path, entry: Tracked) -> Result<Vec<Tracked>> {
    if entry.is_submodule() && top.join(&entry.path).join(".git").exists() {
        tracked_below(top, &entry.path)
    } else {
        Ok(vec![entry])
    }
}

/// `git` in a checkout of Gristmill's. It never looks for a repository further up.
fn own_command(folder: &Path) -> Command {
    let mut command = git::command(folder);
    command.arg("--git-dir=.git");
    command
}

/// A folder that `source` writes files into.
struct Checkout<'a> {
    source: &'a Repository,
    /// Those of `source`.
    settings: Settings,
    folder: PathBuf,
}

impl<'a> Checkout<'a> {
    fn new(source: &'a Repository, folder: &Path) -> Result<Self> {
        Ok(Self { source, settings: source.settings()?, folder: folder.to_owned() })
    }

    fn command(&self) -> Command {
        let mut command = self.source.command_in(&self.folder);
        command.env("GIT_INDEX_FILE", self.folder.join(".git/index"));
        for setting in SWITCHED_OFF {
            command.arg("-c").arg(format!("{setting}=false"));
        }
        filters::require(&self.settings, &mut command);
        command
    }

    /// Checks that each of `entries` was written, and checks out those that are submodules.
    fn complete(&self, entries: &[Tracked]) -> Result<()> {
        let (submodules, files): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_submodule());
        // Git can pass over a file that it cannot read, and still succeed.
        if let Some(missing) = files.iter().find(|file| self.folder.join(&file.path).symlink_metadata().is_err()) {
            let cause = format!("git could not write {}", text::visible(missing.path.as_os_str().as_encoded_bytes()));
            return Err(self.explain(Problem::new(cause).into()));
        }
        filters::check_applied(self, &files)?;
        submodules::check_out(self, &submodules)
    }

    /// Adds to a failure what the repository shows of its cause.
    fn explain(&self, mut trouble: Trouble) -> Trouble {
        let is_partial = self.settings.keys().any(|key| key.ends_with(".promisor") || key == "extensions.partialclone");
        if is_partial {
            for problem in &mut trouble.0 {
                problem.hint = Some("this is a partial clone, so its remote must be within reach".to_owned());
            }
        }
        trouble
    }
}
