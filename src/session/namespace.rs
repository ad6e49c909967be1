//! The bubblewrap command that gives a sandbox its own network and home, its data directory at a fixed path, and
//! nothing else to write to.

use std::fs;
use std::path::{Path, PathBuf};

use super::accounts::{Accounts, NOBODY, must_hide_root};
use super::find_program;
use crate::model::{Context, Problem, Result};
use crate::workspace::config::Sandbox;

pub fn bubblewrap() -> Option<PathBuf> {
    find_program("bwrap", &std::env::var("PATH").unwrap_or_default())
}

/// The words to put before the keeper's command. None, unless the settings ask for namespaces or confinement.
pub(super) fn wrapper(settings: &Sandbox, sandbox: &Path, accounts: Option<&Accounts>) -> Result<Vec<String>> {
    if !settings.needs_bubblewrap() {
        return Ok(Vec::new());
    }
    let bubblewrap = bubblewrap().ok_or_else(|| {
        Problem::new("`sandbox.namespaces` needs bubblewrap, which is not on the PATH")
            .hint("install the package `bubblewrap`")
    })?;
    let mut words = Words(Vec::new());
    words.add(&bubblewrap.to_string_lossy(), &[]).add("--unshare-net", &[]);
    if must_hide_root(settings) {
        let id = NOBODY.to_string();
        words.add("--unshare-user", &[]).add("--uid", &[Path::new(&id)]).add("--gid", &[Path::new(&id)]);
    }
    let bind = if settings.is_confined { "--ro-bind" } else { "--dev-bind" };
    words.root_with_room_for(settings.data_at.as_deref().unwrap_or(Path::new("/")), bind)?;
    if settings.is_confined {
        // Gristmill opens the subject's terminal outside. Root could mount the tree again if it kept its capabilities.
        words.add("--dev", &[Path::new("/dev")]).add("--dev-bind", &[Path::new("/dev/pts"); 2]);
        words.add("--bind", &[sandbox; 2]).add("--cap-drop", &[]).add("ALL", &[]);
    }
    if let Some(path) = &settings.data_at {
        words.add("--bind", &[&sandbox.join("data"), path]);
    }
    if let Some(accounts) = accounts {
        words.add("--ro-bind", &[&accounts.copy, &accounts.original]);
    }
    Ok(words.0)
}

struct Words(Vec<String>);

impl Words {
    fn add(&mut self, option: &str, paths: &[&Path]) -> &mut Self {
        self.0.push(option.to_owned());
        self.0.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
        self
    }

    /// The machine's own tree. If `path` is not in it, the nearest folder that is gets rebuilt in memory, entry by
    /// entry, so that making the mount point changes nothing outside.
    fn root_with_room_for(&mut self, path: &Path, bind: &str) -> Result<&mut Self> {
        let root = Path::new("/");
        let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(root);
        if existing == path {
            return Ok(self.add(bind, &[root, root]));
        }
        let existing = existing.canonicalize().cannot("follow", existing)?;
        if existing != root {
            self.add(bind, &[root, root]).add("--tmpfs", &[&existing]);
        }
        for entry in fs::read_dir(&existing).cannot("list", &existing)?.flatten().map(|entry| entry.path()) {
            match fs::read_link(&entry) {
                Ok(target) => self.add("--symlink", &[&target, &entry]),
                Err(_) => self.add(&format!("{bind}-try"), &[&entry, &entry]),
            };
        }
        Ok(self)
    }
}
