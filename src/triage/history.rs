//! What bisecting asks of git. It only reads.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::{Problem, Result};
use crate::subject::git::{command, output};

/// A patch is for reading. `git show` has the rest.
const LONGEST_PATCH: usize = 256 << 10;

/// All of it is the repository's text, and not yet harmless.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub hash: String,
    pub author: String,
    pub date: String,
    pub message: String,
}

/// Where a difference first shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Culprit {
    Commit {
        commit: Commit,
        patch: String,
    },
    /// Any of these, the oldest first. The last shows the difference, and the others cannot be tried.
    Range(Vec<Commit>),
}

impl Commit {
    pub(super) fn read(repo: &Path, hash: &str) -> Result<Self> {
        let words = ["show", "--no-patch", "--no-show-signature", "--format=%an%x00%as%x00%B", hash, "--"];
        let text = output(command(repo).args(words))?;
        let mut fields = text.splitn(3, '\0').map(str::to_owned);
        let mut field = || fields.next().unwrap_or_default();
        Ok(Self { hash: hash.to_owned(), author: field(), date: field(), message: field() })
    }

    /// `1a2b3c4d5e6f The subject`, as harmless text.
    pub fn line(&self) -> String {
        crate::model::text::visible(format!(
            "{} {}",
            short(&self.hash),
            self.message.lines().next().unwrap_or_default()
        ))
    }
}

pub(super) fn short(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}

/// What a commit changes; for a merge, against its first parent.
pub(super) fn patch(repo: &Path, hash: &str) -> Result<String> {
    let words = ["show", "--format=", "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature"];
    let mut patch = output(command(repo).args(words).args(["--patch", "--diff-merges=first-parent", hash, "--"]))?;
    if patch.len() > LONGEST_PATCH {
        patch.truncate(patch.floor_char_boundary(LONGEST_PATCH));
        patch.push_str(&format!("\n‹cut here; `git show {}` has the rest›", short(hash)));
    }
    Ok(patch)
}

/// The latest commits that both have in their history.
pub(super) fn forks(repo: &Path, [old, new]: [&str; 2]) -> Result<Vec<String>> {
    // It fails, with nothing to say, if there is none.
    let forks = output(command(repo).args(["merge-base", "--all", old, new])).map_err(|_| {
        Problem::new(format!("the commits {} and {} have no shared history", short(old), short(new)))
            .hint("in a shallow clone, `git fetch --unshallow` brings the rest")
    })?;
    Ok(forks.lines().map(str::to_owned).collect())
}

/// The commits that lead to `bad` and to none of `good`, those that halve them best first. It includes `bad`.
pub(super) fn suspects(repo: &Path, bad: &str, good: &[String]) -> Result<Vec<String>> {
    let listed = output(command(repo).args(["rev-list", "--bisect-all", bad, "--not"]).args(good).arg("--"))?;
    Ok(listed.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
}

/// The same commits as [`suspects`], the oldest first.
pub(super) fn in_order(repo: &Path, bad: &str, good: &[String]) -> Result<Vec<Commit>> {
    let listed =
        output(command(repo).args(["rev-list", "--topo-order", "--reverse", bad, "--not"]).args(good).arg("--"))?;
    listed.lines().map(|hash| Commit::read(repo, hash)).collect()
}
