//! The built-in demo: a workspace, and a history from which its subject's git repository is made.
//!
//! `history/base` is the first commit, `history/patches` holds the others in order, and each line of `history/tags`
//! gives a tag and the patch that it follows. Nothing here knows what the subject is.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::git;
use crate::model::{Context, Problem, Result};
use crate::workspace::{CONFIG_FILE, STATE_FOLDER};

pub const DEFAULT_FOLDER: &str = "gristmill-demo";

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/workspaces/outpost");

/// Unpacks the demo into `folder`, which must be new or empty, and gives its full path. A demo that is there already
/// is left as it is.
pub fn unpack(folder: &Path) -> Result<PathBuf> {
    if folder.join(CONFIG_FILE).exists() && folder.join("repo/.git").exists() {
        return folder.canonicalize().cannot("open", folder);
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let hint = "name a new or empty folder: `gristmill demo DIR`";
        return Err(Problem::new(format!("{} already holds other files", folder.display())).hint(hint).into());
    }
    fs::create_dir_all(folder).cannot("make", folder)?;
    let root = folder.canonicalize().cannot("open", folder)?;
    // It is put together aside, so that a failure leaves the folder empty for the next try.
    let stage = tempfile::tempdir_in(&root).cannot("write in", folder)?;
    extract(&FILES, stage.path()).cannot("write in", folder)?;
    make_repository(&stage.path().join("history"), &stage.path().join("repo"))?;
    for entry in
        fs::read_dir(stage.path()).cannot("list", folder)?.flatten().filter(|entry| entry.file_name() != "history")
    {
        fs::rename(entry.path(), root.join(entry.file_name())).cannot("write in", folder)?;
    }
    Ok(root)
}

fn extract(folder: &Dir, root: &Path) -> std::io::Result<()> {
    folder.entries().iter().filter(|entry| !entry.path().ends_with(STATE_FOLDER)).try_for_each(|entry| match entry {
        DirEntry::Dir(inner) => {
            fs::create_dir(root.join(inner.path()))?;
            extract(inner, root)
        }
        DirEntry::File(file) => fs::write(root.join(file.path()), file.contents()),
    })
}

/// The tester's own settings for git are left out, so that the commits are the same everywhere.
fn make_repository(history: &Path, repo: &Path) -> Result<()> {
    const FIRST_DATE: &str = "2020-01-01T12:00:00Z";
    fs::rename(history.join("base"), repo).cannot("make", repo)?;
    let git = || {
        let mut command = git::command(repo);
        command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [("NAME", "Outpost"), ("EMAIL", "outpost@example.invalid"), ("DATE", FIRST_DATE)];
            command.envs(identity.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        command
    };
    git::output(git().args(["init", "--quiet", "--template=", "--initial-branch=main"]))?;
    git::output(git().args(["add", "--force", "."]))?;
    git::output(git().args(["commit", "--quiet", "--message", "Start"]))?;
    let patches = FILES.get_dir("history/patches").into_iter().flat_map(Dir::files);
    let mut patches: Vec<_> = patches.filter_map(|patch| patch.path().file_name()).collect();
    patches.sort();
    let paths = patches.iter().map(|patch| history.join("patches").join(patch));
    git::output(git().args(["am", "--quiet", "--committer-date-is-author-date"]).args(paths))?;
    let tags = fs::read_to_string(history.join("tags")).cannot("read", history)?;
    for (tag, patch) in tags.lines().filter_map(|line| line.split_once(' ')) {
        let later = patches.iter().filter(|name| **name > std::ffi::OsStr::new(patch)).count();
        git::output(git().args(["tag", tag, &format!("HEAD~{later}")]))?;
    }
    Ok(())
}
