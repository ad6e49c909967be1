//! The bubblewrap command that gives a sandbox its own network and home, its data directory at a fixed path, and
//! nothing else to write to.

use std::fs;
use std::path::{Path, PathBuf};

use super::find_program;
use crate::model::{Context, Problem, Result};
use crate::workspace::config::Sandbox;

/// The name, in a sandbox, of its own list of accounts.
pub(super) const ACCOUNTS: &str = "passwd";
const SYSTEM_ACCOUNTS: &str = "/etc/passwd";

pub fn bubblewrap() -> Option<PathBuf> {
    find_program("bwrap", &std::env::var("PATH").unwrap_or_default())
}

/// Where the processes in `sandbox` see it, or a part of it.
pub(super) fn own_paths(settings: &Sandbox, sandbox: &Path) -> Vec<PathBuf> {
    let mut paths = vec![sandbox.to_owned()];
    paths.extend(settings.data_at.clone());
    if settings.namespaces || settings.is_confined {
        paths.push(SYSTEM_ACCOUNTS.into());
    }
    paths
}

/// The words to put before the keeper's command. None, unless the settings ask for namespaces or confinement.
pub(super) fn wrapper(settings: &Sandbox, sandbox: &Path) -> Result<Vec<String>> {
    if !settings.namespaces && !settings.is_confined {
        return Ok(Vec::new());
    }
    let bubblewrap = bubblewrap().ok_or_else(|| {
        Problem::new("`sandbox.namespaces` needs bubblewrap, which is not on the PATH")
            .hint("install the package `bubblewrap`")
    })?;
    let mut words = Words(Vec::new());
    words.add(&bubblewrap.to_string_lossy(), &[]).add("--unshare-net", &[]);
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
    let systems = Path::new(SYSTEM_ACCOUNTS);
    let own = sandbox.join(ACCOUNTS);
    if let Ok(accounts) = fs::read_to_string(systems) {
        fs::write(&own, with_home(&accounts, &sandbox.join("home").to_string_lossy())).cannot("write", &own)?;
        words.add("--ro-bind", &[&own, systems]);
    }
    Ok(words.0)
}

/// `accounts`, with `home` as this user's home folder. Some programs look there, whatever `HOME` says.
fn with_home(accounts: &str, home: &str) -> String {
    let user = rustix::process::getuid().as_raw().to_string();
    let account = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        [name, password, id, group, about, _, shell] if id == user => {
            [name, password, id, group, about, home, shell].join(":") + "\n"
        }
        _ => format!("{line}\n"),
    };
    accounts.lines().map(account).collect()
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
