//! Asking git. Nothing here changes the tester's repository or checkout.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::model::{Context, Problem, Result, text};

/// The oldest release of git that has every option that Gristmill uses.
const OLDEST_RELEASE: [u32; 2] = [2, 31];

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
        // Otherwise `git status` rewrites the index, and a fetch asks for a password in the middle of the screen.
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null());
    command
}

/// What `command` prints, without its last line end.
pub fn output(command: &mut Command) -> Result<String> {
    let printed = bytes(command)?;
    Ok(String::from_utf8_lossy(&printed).trim_end_matches('\n').to_owned())
}

/// All that `command` prints. The name of a file need not be text.
pub(super) fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run git")?;
    if !output.status.success() {
        return Err(Problem::new(format!("git failed: {}", text::visible_lines(output.stderr.trim_ascii()))).into());
    }
    Ok(output.stdout)
}

/// Standard input that holds these fields, each ended by a zero byte. Unlike a pipe, a file cannot fill up.
pub(super) fn input(fields: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Stdio> {
    let mut text = Vec::new();
    for field in fields {
        text.extend(field.as_ref().as_bytes());
        text.push(0);
    }
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    file.write_all(&text).and_then(|()| file.rewind()).context("cannot write a temporary file")?;
    Ok(file.into())
}

/// The fields of what a command printed under `-z`.
pub(super) fn fields(printed: &[u8]) -> impl Iterator<Item = &[u8]> {
    printed.split_inclusive(|byte| *byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

pub(super) fn path_of(printed: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(printed))
}

/// The values of git's configuration by their keys, such as `filter.lfs.smudge`.
pub(super) type Settings = BTreeMap<String, String>;

/// What `config`, which is a `git config` command, lists.
pub(super) fn settings(config: &mut Command) -> Result<Settings> {
    let printed = bytes(config.args(["--list", "-z"]))?;
    let mut settings = Settings::new();
    for field in fields(&printed) {
        let (key, value) = field.split_once_str("\n").unwrap_or((field, b"true"));
        settings.insert(key.to_str_lossy().into_owned(), value.to_str_lossy().into_owned());
    }
    Ok(settings)
}

/// Fails if the installed git is too old.
pub(super) fn check_release() -> Result<()> {
    let said = output(Command::new("git").arg("--version"))?;
    let release = said.trim_start_matches("git version ");
    let numbers: Vec<u32> = release.split('.').map_while(|number| number.parse().ok()).take(2).collect();
    if numbers.len() == 2 && numbers[..] < OLDEST_RELEASE[..] {
        let [major, minor] = OLDEST_RELEASE;
        return Err(Problem::new(format!("git {release} is too old"))
            .hint(format!("install {major}.{minor} or later"))
            .into());
    }
    Ok(())
}

/// The full hash of `revision`, if the repository has such a commit.
pub fn commit_of(repo: &Path, revision: &str) -> Option<String> {
    commit_named(command(repo), revision)
}

/// As [`commit_of`], in the repository that `git` is set up for.
pub(super) fn commit_named(mut git: Command, revision: &str) -> Option<String> {
    let words = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")];
    output(git.args(words)).ok().filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The names of the tags and branches, the newest first.
pub fn references(repo: &Path) -> Result<Vec<String>> {
    let words =
        ["for-each-ref", "--sort=-creatordate", "--format=%(refname:short)", "refs/tags", "refs/heads", "refs/remotes"];
    Ok(output(command(repo).args(words))?.lines().map(str::to_owned).collect())
}
