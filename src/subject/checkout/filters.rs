//! Filters such as LFS and git-crypt. Where one is missing or fails, git writes the file as it is stored and succeeds.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use itertools::Itertools;

use super::{Checkout, Tracked};
use crate::model::{Problem, Result, text};
use crate::subject::git::{self, Settings};

/// How the file starts that LFS stores in place of the real one.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
/// What `git check-attr` says of a file that names no filter.
const NO_FILTER: [&[u8]; 3] = [b"unspecified", b"unset", b"set"];

/// Makes `git` fail if a filter does.
pub(super) fn require(settings: &Settings, git: &mut Command) {
    git.env_remove("GIT_LFS_SKIP_SMUDGE");
    for (key, command) in settings {
        let filter = key.strip_suffix(".smudge").or(key.strip_suffix(".process"));
        if let Some(filter) = filter.filter(|filter| filter.starts_with("filter.") && !command.is_empty()) {
            git.arg("-c").arg(format!("{filter}.required=true"));
        }
    }
}

/// Fails if one of `files` names a filter that cannot have given its real contents.
pub(super) fn check_applied(checkout: &Checkout, files: &[&Tracked]) -> Result<()> {
    let paths = git::input(files.iter().map(|file| &file.path))?;
    let printed = git::bytes(checkout.command().args(["check-attr", "-z", "--stdin", "filter"]).stdin(paths))?;
    for (path, _, filter) in git::fields(&printed).tuples() {
        if NO_FILTER.contains(&filter) {
            continue;
        }
        let filter = filter.to_str_lossy();
        if !is_configured(&checkout.settings, &filter) {
            return Err(not_configured(&text::visible(path), &text::visible(filter.as_bytes())).into());
        }
        if filter == "lfs" && is_lfs_pointer(&checkout.folder.join(git::path_of(path))) {
            let cause = format!("LFS left a pointer in place of {}", text::visible(path));
            let hint = "unset `lfs.fetchexclude`, `lfs.fetchinclude` and `lfs.skipdownloaderrors`, and run \
                        `git lfs install --force` without `--skip-smudge`";
            return Err(Problem::new(cause).hint(hint).into());
        }
    }
    Ok(())
}

/// A filter that only cleans is whole: its files are meant to be checked out as they are stored.
fn is_configured(settings: &Settings, filter: &str) -> bool {
    let has = |step: &&str| settings.get(&format!("filter.{filter}.{step}")).is_some_and(|command| !command.is_empty());
    ["smudge", "process", "clean"].iter().any(has)
}

fn not_configured(path: &str, filter: &str) -> Problem {
    let problem = Problem::new(format!("{path} needs the git filter `{filter}`, which is not configured"));
    if filter == "lfs" {
        problem.hint("install git-lfs, and run `git lfs install`")
    } else {
        problem
            .hint(format!("set it up, or if the file is right as stored, run `git config filter.{filter}.smudge cat`"))
    }
}

fn is_lfs_pointer(path: &Path) -> bool {
    let mut start = [0; LFS_POINTER.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == LFS_POINTER
}
