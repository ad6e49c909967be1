//! Keeping sessions from changing the tester's own home folder.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::unistd::{User, getuid};
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::inputs::ReadOnly;
use crate::model::text;
use crate::workspace::config;

/// How the home folder is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protection {
    /// It is mounted read-only, and the list of accounts names the private home.
    Mounts,
    /// The system denies writes to it.
    Denial,
    /// The system can do neither.
    Unavailable,
}

impl Protection {
    /// Those to try, the best first.
    pub(super) fn choices(settings: &config::Sandbox) -> &'static [Self] {
        if settings.redirect_home {
            &[Self::Mounts, Self::Denial, Self::Unavailable]
        } else {
            &[Self::Denial, Self::Unavailable]
        }
    }
}

pub(super) const UNPROTECTED: &str = "This system offers neither mount namespaces nor Landlock, so a subject that \
    ignores HOME can change your own home folder. `sandbox.writable = [\"~\"]` accepts that.";

/// What `HOME` names and what the user's account does, without links. A home of `/` stands for none.
static HOMES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let of_account = User::from_uid(getuid()).ok().flatten().map(|user| user.dir);
    let named = [std::env::home_dir(), of_account].into_iter().flatten().filter(|home| home.is_absolute());
    let real = named.filter_map(|home| home.canonicalize().ok());
    real.filter(|home| home.is_dir() && home.parent().is_some()).collect()
});

/// The tester's home folders.
pub fn homes() -> &'static [PathBuf] {
    &HOMES
}

/// Where an entry of `sandbox.writable` leads on this machine, if anything is there.
pub fn writable_path(entry: &Path, workspace: &Path) -> Option<PathBuf> {
    let path = match entry.strip_prefix("~") {
        Ok(below) => std::env::home_dir()?.join(below),
        Err(_) => workspace.join(entry),
    };
    path.canonicalize().ok()
}

/// What the sessions of `setup` in the folder `sandbox` may not change. `None` if the home needs no protection.
pub(super) fn read_only(setup: &Setup, sandbox: &Path) -> Option<ReadOnly> {
    let settings = &setup.sandbox;
    if settings.is_confined || settings.writable.iter().any(|entry| entry == Path::new("~")) {
        return None;
    }
    let workspace = Path::new(&setup.workspace);
    let listed: Vec<_> = settings.writable.iter().filter_map(|entry| writable_path(entry, workspace)).collect();
    let mut folders = HOMES.clone();
    folders.retain(|home| !listed.iter().any(|path| home.starts_with(path)));
    if folders.is_empty() {
        return None;
    }
    folders.sort();
    folders.dedup_by(|later, earlier| later.starts_with(earlier));

    // Counters that a process leaves in the build show that it lost its environment.
    let instrumented = setup.instruments.iter().flat_map(|instruments| &instruments.folders).map(PathBuf::as_path);
    let needed = [workspace, sandbox].into_iter().chain(instrumented);
    let mut exceptions = listed;
    exceptions.extend(needed.filter_map(|path| path.canonicalize().ok()));
    exceptions.extend(settings.data_at.as_deref().and_then(without_links));
    exceptions.retain(|path| folders.iter().any(|home| path.starts_with(home)));
    exceptions.sort();
    exceptions.dedup_by(|later, earlier| later.starts_with(earlier));
    Some(ReadOnly { folders, exceptions })
}

/// For a path whose end exists only inside a sandbox.
fn without_links(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
    let mut real = existing.canonicalize().ok()?;
    real.extend(path.strip_prefix(existing).ok()?);
    Some(real)
}

/// What to say of a process that was denied a write to `path`.
pub(super) fn denial_note(path: &[u8]) -> String {
    let path = text::visible(path);
    format!("was denied a write to {path}, in your own home folder; `sandbox.writable` lists exceptions")
}
