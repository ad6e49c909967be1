//! Hearing of changes to files, and reading a workspace again after one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode};
use notify_debouncer_full::{Config, DebounceEventResult, Debouncer, NoCache, new_debouncer_opt};
use parking_lot::Mutex;

use super::{CONFIG_FILE, STATE_FOLDER, STUDIES_FOLDER, Universe, VERDICTS_FILE, Workspace};
use crate::model::{Context, Problem, Result, Trouble};

/// Long enough for an editor's several writes to count as one change.
const QUIET: Duration = Duration::from_millis(60);

/// A file, or a folder with what is below it. It need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watched {
    path: PathBuf,
    scope: Scope,
}

/// Which changes below a watched folder count.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Scope {
    Whole,
    Visible,
    Itself,
    Names,
    Folders(Arc<Folders>),
}

/// The entries of some folders, as far as a filter lets them through.
struct Folders {
    paths: BTreeSet<PathBuf>,
    /// Tells one filter from another.
    label: String,
    filter: Box<dyn Fn(Vec<PathBuf>) -> Vec<PathBuf> + Send + Sync>,
}

impl PartialEq for Folders {
    fn eq(&self, other: &Self) -> bool {
        self.paths == other.paths && self.label == other.label
    }
}

impl Eq for Folders {}

impl std::fmt::Debug for Folders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.paths.fmt(f)
    }
}

impl Watched {
    /// Such as a version's folder, a fixture or a repository's refs. `path` is absolute.
    pub fn whole(path: PathBuf) -> Self {
        Self { path, scope: Scope::Whole }
    }

    /// Without hidden names, under which editors keep their locks and swap files.
    pub fn visible(path: PathBuf) -> Self {
        Self { path, scope: Scope::Visible }
    }

    /// Only `path` itself, and the names in it if it `is_listed`.
    pub fn entry(path: PathBuf, is_listed: bool) -> Self {
        Self { path, scope: if is_listed { Scope::Names } else { Scope::Itself } }
    }

    /// Only the entries of `folders`, which are `path` and some below it. `filter` is given those that changed, on the
    /// watcher's thread, and gives back those that count. Filters with the same `label` must be the same.
    pub fn folders(
        path: PathBuf,
        folders: BTreeSet<PathBuf>,
        label: &str,
        filter: impl Fn(Vec<PathBuf>) -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Self {
        Self {
            path,
            scope: Scope::Folders(Arc::new(Folders {
                paths: folders,
                label: label.to_owned(),
                filter: Box::new(filter),
            })),
        }
    }

    /// Those of the `changed` paths that count for it.
    fn touched_by(&self, changed: &BTreeSet<&PathBuf>) -> Vec<PathBuf> {
        let changed = changed.iter().copied();
        let below = changed.clone().filter(|path| self.holds(path)).cloned().collect();
        let mut touched = match &self.scope {
            Scope::Folders(folders) => (folders.filter)(below),
            Scope::Whole | Scope::Visible | Scope::Itself | Scope::Names => below,
        };
        touched.extend(changed.filter(|path| self.path.starts_with(path)).cloned());
        touched
    }

    pub fn holds(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.path) else { return false };
        let is_in_scope = match &self.scope {
            Scope::Whole => true,
            Scope::Itself => false,
            Scope::Names => below.iter().count() == 1,
            Scope::Visible => !below.iter().any(|name| name.as_encoded_bytes().starts_with(b".")),
            Scope::Folders(folders) => path.parent().is_some_and(|parent| folders.paths.contains(parent)),
        };
        is_in_scope && !below.iter().any(|name| name == STATE_FOLDER)
    }
}

/// Watches until it is dropped.
pub struct Watcher {
    debouncer: Debouncer<RecommendedWatcher, NoCache>,
    watched: Arc<Mutex<Vec<Watched>>>,
    folders: Vec<PathBuf>,
    sees_all: bool,
}

impl Watcher {
    /// `on_change` runs on the watcher's thread, with the paths that changed. If events were lost, those are all
    /// that is watched.
    pub fn new(mut on_change: impl FnMut(BTreeSet<PathBuf>) + Send + 'static) -> Result<Self> {
        let watched: Arc<Mutex<Vec<Watched>>> = Arc::default();
        let wanted = Arc::clone(&watched);
        let hear = move |events: DebounceEventResult| {
            let wanted = wanted.lock().clone();
            let changed: BTreeSet<_> = match events {
                Ok(events) if !events.iter().any(|event| event.need_rescan()) => {
                    let paths = events.iter().flat_map(|event| &event.paths).collect();
                    wanted.iter().flat_map(|it| it.touched_by(&paths)).collect()
                }
                _ => wanted.into_iter().map(|it| it.path).collect(),
            };
            if !changed.is_empty() {
                on_change(changed);
            }
        };
        let kinds = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let config = Config::default().with_timeout(QUIET).with_notify_config(kinds);
        let debouncer = new_debouncer_opt(config, hear, NoCache).context("cannot watch for changes to files")?;
        Ok(Self { debouncer, watched, folders: Vec::new(), sees_all: true })
    }

    /// Whether everything that it was last given could be watched.
    pub fn sees_all(&self) -> bool {
        self.sees_all
    }

    /// Replaces what is watched. Call it again after each change, before reading, since a folder may have been made
    /// or replaced. What can be watched still is, if some cannot.
    pub fn watch(&mut self, watched: Vec<Watched>) -> Result<()> {
        let mut folders = BTreeMap::new();
        for Watched { path, scope } in &watched {
            // Editors and builds replace what they write, and only the folder above sees that.
            if let Some(above) = path.ancestors().skip(1).find(|above| above.is_dir()) {
                folders.entry(above.to_owned()).or_insert(RecursiveMode::NonRecursive);
            }
            if let Scope::Folders(below) = scope {
                for folder in below.paths.iter().filter(|folder| folder.is_dir()) {
                    folders.entry(folder.clone()).or_insert(RecursiveMode::NonRecursive);
                }
            } else if *scope == Scope::Names && path.is_dir() {
                folders.entry(path.clone()).or_insert(RecursiveMode::NonRecursive);
            } else if *scope != Scope::Itself && path.is_dir() {
                folders.insert(path.clone(), RecursiveMode::Recursive);
            }
        }
        *self.watched.lock() = watched;
        for folder in self.folders.drain(..) {
            // The watch of a folder that was removed has gone with it.
            let _ = self.debouncer.unwatch(folder);
        }
        let (mut problems, mut covered) = (Vec::new(), None::<PathBuf>);
        for (folder, mode) in folders {
            if covered.as_ref().is_some_and(|covered| folder.starts_with(covered)) {
                continue;
            }
            if let Err(error) = self.debouncer.watch(&folder, mode) {
                problems.push(Problem::new(format!("changes in {} will go unseen: {error}", folder.display())));
            }
            covered = (mode == RecursiveMode::Recursive).then(|| folder.clone());
            self.folders.push(folder);
        }
        self.sees_all = problems.is_empty();
        Trouble::unless_empty(problems)
    }
}

impl Workspace {
    /// The files and folders that the workspace is read from. Those of corpora are known once its universe is loaded.
    pub fn sources(&self) -> Vec<Watched> {
        [self.own_sources(), self.corpus_sources()].concat()
    }

    pub fn corpus_sources(&self) -> Vec<Watched> {
        self.universe.corpora.values().flat_map(|corpus| corpus.watched(&self.root)).collect()
    }

    pub fn own_sources(&self) -> Vec<Watched> {
        let paths = &self.config.paths;
        [CONFIG_FILE, VERDICTS_FILE, STUDIES_FOLDER]
            .map(Path::new)
            .into_iter()
            .chain([&paths.universe, &paths.grains, &paths.suites].map(PathBuf::as_path))
            .chain(paths.versions.as_deref())
            .chain(self.config.configurations.iter().map(|delivery| delivery.model.as_path()))
            .map(|path| Watched::visible(self.root.join(path)))
            .collect()
    }

    /// The workspace with `gristmill.toml` read again, and an empty universe. If that file is broken, the
    /// configuration stays as it was, and `config_problems` says what is wrong.
    pub fn with_config_reloaded(&self) -> Self {
        let config_problems = match Self::load_config(&self.root) {
            Ok(fresh) if fresh.config_problems.is_empty() => return fresh,
            Ok(fresh) => fresh.config_problems,
            Err(trouble) => trouble.0,
        };
        Self { root: self.root.clone(), config: self.config.clone(), config_problems, universe: Universe::default() }
    }

    /// The workspace after changes to these paths, with nothing else read again. None if that may not be enough.
    pub fn after_changes(&self, changed: &BTreeSet<PathBuf>) -> Option<Self> {
        let mut fresh = Some(self.with_config_reloaded()).filter(|fresh| fresh.own_sources() == self.own_sources())?;
        fresh.universe = self.universe.updated(&self.root, &self.config.paths, changed)?;
        // Otherwise something else must be watched.
        (fresh.corpus_sources() == self.corpus_sources()).then_some(fresh)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_folder_is_heard_from_when_it_is_made_and_its_state_never() {
        let folder = tempfile::tempdir().unwrap();
        let universe = folder.path().canonicalize().unwrap().join("universe");
        let (sender, changes) = mpsc::channel();
        let mut watcher = Watcher::new(move |changed| drop(sender.send(changed))).unwrap();
        let next = || changes.recv_timeout(Duration::from_secs(60)).unwrap();

        watcher.watch(vec![Watched::visible(universe.clone())]).unwrap();
        fs::write(folder.path().join("notes"), "").unwrap();
        fs::create_dir_all(universe.join(STATE_FOLDER)).unwrap();
        assert_eq!(next(), BTreeSet::from([universe.clone()]));

        watcher.watch(vec![Watched::visible(universe.clone())]).unwrap();
        for name in [".gristmill/results", ".a.gr.swp", "a.gr"] {
            fs::write(universe.join(name), "text").unwrap();
        }
        assert_eq!(next(), BTreeSet::from([universe.join("a.gr")]));
    }
}
