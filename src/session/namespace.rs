//! The bubblewrap command that gives a sandbox its own network, and its data directory at a fixed path.

use std::fs;
use std::path::Path;

use super::find_program;
use crate::model::{Context, Problem, Result};
use crate::workspace::config::Sandbox;

/// The words to put before the keeper's command. None, unless the workspace asks for namespaces.
pub(super) fn wrapper(settings: &Sandbox, data: &Path) -> Result<Vec<String>> {
    if !settings.namespaces {
        return Ok(Vec::new());
    }
    let bubblewrap = find_program("bwrap", &std::env::var("PATH").unwrap_or_default()).ok_or_else(|| {
        Problem::new("`sandbox.namespaces` needs bubblewrap, which is not on the PATH")
            .hint("install the package `bubblewrap`")
    })?;
    let mut words = Words(Vec::new());
    words.add(&bubblewrap.to_string_lossy(), &[]).add("--unshare-net", &[]);
    match &settings.data_at {
        None => drop(words.add("--dev-bind", &[Path::new("/"); 2])),
        Some(path) => drop(words.root_with_room_for(path)?.add("--bind", &[data, path])),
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
    fn root_with_room_for(&mut self, path: &Path) -> Result<&mut Self> {
        let root = Path::new("/");
        let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(root);
        if existing == path {
            return Ok(self.add("--dev-bind", &[root, root]));
        }
        let existing = existing.canonicalize().cannot("follow", existing)?;
        if existing != root {
            self.add("--dev-bind", &[root, root]).add("--tmpfs", &[&existing]);
        }
        for entry in fs::read_dir(&existing).cannot("list", &existing)?.flatten().map(|entry| entry.path()) {
            match fs::read_link(&entry) {
                Ok(target) => self.add("--symlink", &[&target, &entry]),
                Err(_) => self.add("--dev-bind-try", &[&entry, &entry]),
            };
        }
        Ok(self)
    }
}
