//! A private folder and a keeper, used by one session after another.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bstr::{BString, ByteSlice};

use super::attributes::number_link_groups;
use super::command::Pipes;
use super::confinement::Confinement;
use super::copies::Copier;
use super::directory::{Directory, Snapshot};
use super::home::{Protection, denial_note};
use super::keeper::Keeper;
use super::root::{PIPES, Root};
use super::scan::{Omit, ROOT, ScanError, Stamp};
use super::secrets::hide_in_snapshot;
use super::space::SpaceSigns;
use super::system::SYSTEM;
use super::{Setup, Start, StoredFiles, Watched, Watching, ports};
use crate::inputs::Recorder;
use crate::model::{
    Area, Attributes, Changes, Context, Entry, FileName, Hash, Observation, Placeholder, Places, Problem, Result,
    Secrets, StartState, Tree,
};
use crate::store::Store;

const PREFIX: &str = "gristmill-";
/// Readline takes a tab in a grain as text, and prints nothing of its own accord.
const INPUTRC: &str = "set disable-completion on\nset enable-bracketed-paste off\nset bell-style none\n";

/// Where sandboxes are made: in `TMPDIR` if the tester set it, or else in memory if there is plenty.
static PARENT: LazyLock<PathBuf> = LazyLock::new(|| {
    const PLENTY: u64 = 4 << 30;
    let memory = SYSTEM.memory_folder(PLENTY).filter(|_| std::env::var_os("TMPDIR").is_none());
    let parent = memory.unwrap_or_else(std::env::temp_dir);
    parent.canonicalize().unwrap_or(parent)
});

/// What `HOME` and `TMPDIR` start as.
static EMPTY: LazyLock<Arc<StartState>> = LazyLock::new(|| {
    let tree = Tree::from([(ROOT.into(), Entry::Folder { mode: 0o700 })]);
    Arc::new(StartState { tree, ..StartState::default() })
});

/// How a session's folders depart from how they started.
pub(super) struct FilesLeft {
    data: Snapshot,
    home: Snapshot,
    temporary: Snapshot,
    beside: Snapshot,
}

impl FilesLeft {
    /// Puts what is compared in `observation`, and gives the changes to ignored data files.
    pub fn file_in(self, observation: &mut Observation) -> Changes {
        let named = |area: Area, attributes: BTreeMap<BString, Attributes>| {
            attributes.into_iter().map(move |(path, attributes)| (FileName { area, path }, attributes))
        };
        observation.attributes.extend(named(Area::Data, self.data.attributes));
        observation.attributes.extend(named(Area::Home, self.home.attributes));
        observation.attributes.extend(named(Area::Temporary, self.temporary.attributes));
        observation.attributes.extend(named(Area::Beside, self.beside.attributes));
        number_link_groups(&mut observation.attributes);
        observation.changes = self.data.changes;
        observation.home = without_folders_of(self.home.changes, &self.home.ignored);
        observation.temporary = without_folders_of(self.temporary.changes, &self.temporary.ignored);
        observation.beside = without_folders_of(self.beside.changes, &self.beside.ignored);
        self.data.ignored
    }
}

/// `changes` without the folders that were made only to hold `ignored` entries.
fn without_folders_of(mut changes: Changes, ignored: &Changes) -> Changes {
    let holds_any = |folder: &BString, entries: &Changes| {
        let inside = BString::from([folder.as_slice(), b"/"].concat());
        entries.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
    };
    let folders: Vec<_> = changes.keys().filter(|path| holds_any(path, ignored)).cloned().collect();
    for folder in folders.iter().rev() {
        if !holds_any(folder, &changes) {
            changes.remove(folder);
        }
    }
    changes
}

/// Dropping it kills whatever runs in it, and removes it.
pub struct Sandbox {
    pub(super) keeper: Keeper,
    /// A keeper that watches cannot stop, so sessions of the other kind have this one.
    other_keeper: Option<Keeper>,
    pub(super) confinement: Confinement,
    /// Asked before each input. A no ends the session in trouble.
    pub may_go_on: Option<Box<dyn Fn() -> bool + Send + Sync>>,
    /// Of the same length for every sandbox, so that one can stand for another inside a file.
    path: String,
    /// The same for all the sessions of a pool.
    secrets: Secrets,
    root: Root,
    data: Directory,
    home: Directory,
    temporary: Directory,
    /// Made for the first session of a command.
    pipes: Option<Pipes>,
    /// Of the program among the pipes that has the subject's name. A subject that updates itself may write to it.
    relay: Option<Stamp>,
    /// The inode of the data directory, if that is mounted at a fixed path.
    mounted: Option<u64>,
    holds: Option<Hash>,
    /// The folder of the version whose start state that is.
    version: String,
    /// Notes the originals of what is copied here, which the keeper does not see.
    originals: Recorder,
}

impl Sandbox {
    /// A sandbox for sessions of `setup`, or why the system does not offer this `protection`.
    pub(super) async fn create(setup: &Setup, protection: Protection) -> Result<Result<Self, String>> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&*PARENT);
        let folder = folder.cannot("make a sandbox in", &PARENT)?;
        let make = |name| Directory::make(folder.path().join(name)).cannot("make a sandbox in", &PARENT);
        let data = make("data")?;
        let home = make("home")?;
        let temporary = make("tmp")?;
        fs::write(folder.path().join("inputrc"), INPUTRC).cannot("make a sandbox in", &PARENT)?;
        let inode = folder.path().join("data").metadata().cannot("make a sandbox in", &PARENT)?.ino();
        let confinement = Confinement::new(setup, folder.path(), protection)?;
        let root = Root::adopt(folder.path(), &setup.secrets).cannot("make a sandbox in", &PARENT)?;
        let keeper = match confinement.start_keeper().await? {
            Ok(keeper) => keeper,
            Err(why) => return Ok(Err(why)),
        };
        Ok(Ok(Self {
            keeper,
            other_keeper: None,
            confinement,
            secrets: setup.secrets.clone(),
            root,
            path: folder.keep().to_string_lossy().into_owned(),
            data,
            home,
            temporary,
            pipes: None,
            relay: None,
            mounted: setup.sandbox.data_at.is_some().then_some(inode),
            holds: None,
            version: String::new(),
            originals: Recorder::default(),
            may_go_on: None,
        }))
    }

    /// Whether `folder` is a sandbox in which no session has left anything of its own.
    pub(super) fn is_at(folder: &Path) -> bool {
        let has_name = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()));
        has_name && fs::read(folder.join("inputrc")).is_ok_and(|contents| contents == INPUTRC.as_bytes())
    }

    /// Nothing may be alive.
    pub(super) async fn set_watching(&mut self, watching: Watching) -> Result<()> {
        if self.keeper.is_watching() == (watching == Watching::On) {
            return Ok(());
        }
        match &mut self.other_keeper {
            Some(other) => std::mem::swap(&mut self.keeper, other),
            None if watching == Watching::On => {
                self.keeper.watch(self.confinement.watched_work()).await?;
            }
            None => {
                // The keeper will make sure that this is a sandbox.
                self.root.restore().cannot("clear", Path::new(&self.path))?;
                let plain = self.confinement.start_keeper().await?.map_err(Confinement::lost)?;
                self.other_keeper = Some(std::mem::replace(&mut self.keeper, plain));
            }
        }
        Ok(())
    }

    /// `value`, with what has been looked up here since the sandbox was leased. Nothing may be alive.
    pub async fn with_lookups<T>(&mut self, value: T) -> Result<Watched<T>> {
        let mut lookups = self.keeper.take_lookups().await?;
        lookups.add_earlier(self.originals.take());
        Ok(Watched { value, lookups })
    }

    /// For files of the workspace at `root`.
    pub(super) fn copier<'a>(&'a mut self, root: &'a Path) -> Copier<'a> {
        let data = self.file("data");
        Copier::new(root, data, self.keeper.is_watching().then_some(&mut self.originals))
    }

    /// The start state that was last put here, and so is quickest to put here again.
    pub fn holds(&self) -> Option<Hash> {
        self.holds
    }

    pub(super) fn version(&self) -> &str {
        &self.version
    }

    pub(super) fn check_leave(&self) -> Result<()> {
        let may_go_on = self.may_go_on.as_ref().is_none_or(|ask| ask());
        may_go_on.then_some(()).ok_or_else(|| Problem::new("the session may not go on").into())
    }

    /// What to say of the first write to the tester's home that was denied since `reset`, if one was seen.
    pub(super) fn denial_note(&self) -> Option<String> {
        self.keeper.failed_writes().denied.as_ref().map(|path| denial_note(&self.secrets.hide_path(path)))
    }

    /// Fails if there has been a lack of space since `reset`, in which `sent` was sent and `printed` was printed.
    pub(super) fn check_space(&self, sent: Vec<&str>, printed: Vec<&[u8]>) -> Result<()> {
        let signs = SpaceSigns { was_seen_full: self.keeper.failed_writes().was_full, sent, printed };
        Ok(signs.check(Path::new(&self.path))?)
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        Path::new(&self.path).join(name)
    }

    /// Whether a session has left enough of the sandbox for another to use it.
    pub fn is_intact(&self) -> bool {
        let is_mounted = |inode| fs::symlink_metadata(self.file("data")).is_ok_and(|it| it.ino() == inode);
        self.root.is_untouched() || (self.root.is_intact() && self.mounted.is_none_or(is_mounted))
    }

    /// Makes the sandbox as new, with the files of `start`, and gives the places of the next session.
    pub fn reset(&mut self, setup: &Setup, start: &Start, store: &Store) -> Result<Places> {
        self.root.restore().cannot("clear", Path::new(&self.path))?;
        self.keeper.forget_session();
        let files = StoredFiles { store, secrets: &setup.secrets };
        self.home.restore(&self.starting_home(setup, &start.state, files)?, files)?;
        self.temporary.restore(&EMPTY, files)?;
        self.holds = Some(start.id);
        self.version.clone_from(&setup.folder);
        if start.state.relocated.is_empty() {
            self.data.restore(&start.state, files)?;
        } else {
            self.data.restore(&self.relocated(start.state.tree.clone(), &start.state.relocated, files)?, files)?;
        }
        let needs_port = setup.sandbox.port.is_none() && setup.recipe.uses(Placeholder::Port);
        Ok(Places {
            sandbox: self.path.clone(),
            version: setup.folder.clone(),
            workspace: setup.workspace.clone(),
            port: needs_port.then(ports::free_port).transpose()?,
            ..Places::default()
        })
    }

    /// The file of a configuration, and what preparing made of the home folder that held it.
    fn starting_home(&self, setup: &Setup, state: &StartState, files: StoredFiles) -> Result<Arc<StartState>> {
        let file = setup.recipe.file.as_ref().filter(|file| file.is_in_home);
        if file.is_none() && state.home.is_empty() {
            return Ok(Arc::clone(&EMPTY));
        }
        let mut unprepared = StartState::clone(&EMPTY);
        if let Some(file) = file {
            super::start::add_file(&mut unprepared.tree, file, files)?;
        }
        self.relocated(unprepared.tree_after(&state.home), &state.relocated_in_home, files)
    }

    /// Leaves empty pipes for a command whose subject is called `name`.
    pub(super) fn renew_pipes(&mut self, name: &str) -> Result<()> {
        let relay = self.file(PIPES).join(name);
        let stamp_now = || rustix::fs::lstat(&relay).ok().map(|stat| Stamp::of(&stat));
        let is_relay_unwritten = stamp_now().zip(self.relay).is_some_and(|(now, then)| now.is_unwritten_since(&then));
        if !is_relay_unwritten || !self.pipes.as_ref().is_some_and(|pipes| pipes.renew(name)) {
            self.pipes = Some(Pipes::make(format!("{}/{PIPES}", self.path), name).cannot("run commands in", &PARENT)?);
            self.relay = stamp_now();
        }
        Ok(())
    }

    pub(super) fn pipes(&mut self) -> Result<&mut Pipes> {
        self.keeper_and_pipes().map(|(_, pipes)| pipes)
    }

    pub(super) fn keeper_and_pipes(&mut self) -> Result<(&mut Keeper, &mut Pipes)> {
        Ok((&mut self.keeper, self.pipes.as_mut().ok_or_else(|| Problem::new("the sandbox has no pipes"))?))
    }

    /// `tree`, with this sandbox's path wherever it has that of the sandbox that prepared it.
    fn relocated(
        &self,
        mut tree: Tree,
        origins: &BTreeMap<BString, String>,
        files: StoredFiles,
    ) -> Result<Arc<StartState>> {
        for (path, origin) in origins {
            match tree.get_mut(path) {
                Some(Entry::File { content, size, .. }) => {
                    let bytes = files.secrets.hide(files.read(content)?.replace(origin, &self.path)).into_owned();
                    let base = std::mem::replace(content, Hash::of(&bytes));
                    *size = bytes.len() as u64;
                    files.store.put_blob(*content, bytes, Some(base).filter(|base| base != content))?;
                }
                Some(Entry::Link { target }) => {
                    let real = files.secrets.reveal(target).replace(origin, &self.path);
                    *target = files.secrets.hide(real).into_owned().into();
                }
                _ => {}
            }
        }
        Ok(Arc::new(StartState { tree, ..StartState::default() }))
    }

    /// What has changed since `reset`, or the limit that is passed. No process may be alive.
    pub(super) fn files_left(&mut self, setup: &Setup, store: &Store) -> Result<Result<FilesLeft, String>> {
        ScanError::split(self.snapshots(setup, store))
    }

    fn snapshots(&mut self, setup: &Setup, store: &Store) -> Result<FilesLeft, ScanError> {
        // This goes first, since it opens up a folder that would shut out the others.
        let beside = self.snapshot(Area::Beside, setup, store)?;
        let data = self.snapshot(Area::Data, setup, store)?;
        let home = self.snapshot(Area::Home, setup, store)?;
        let temporary = self.snapshot(Area::Temporary, setup, store)?;
        Ok(FilesLeft { data, home, temporary, beside })
    }

    fn snapshot(&mut self, area: Area, setup: &Setup, store: &Store) -> Result<Snapshot, ScanError> {
        let is_ignored = |path: &[u8]| {
            let is_named = !setup.ignore.is_empty() && setup.ignore.matches(area.file(path).label());
            let is_viewed_live = area == Area::Data && setup.viewed_live.covers(path);
            is_named || is_viewed_live || !setup.compared.covers(area, path)
        };
        let files = StoredFiles { store, secrets: &setup.secrets };
        let snapshot = match area {
            // A view may need to know the ignored files of the data directory.
            Area::Data => self.data.snapshot(files, &is_ignored, Omit::Contents),
            Area::Home => self.home.snapshot(files, &is_ignored, Omit::Everything),
            Area::Temporary => self.temporary.snapshot(files, &is_ignored, Omit::Everything),
            Area::Beside => self.root.snapshot(files, &is_ignored),
        };
        let mut snapshot = snapshot.map_err(|error| error.within(area))?;
        snapshot.attributes.retain(|_, _| setup.compared.attributes);
        Ok(hide_in_snapshot(&setup.secrets, snapshot))
    }

    /// The changes to the home folder since `reset`, or the limit that it is past.
    pub fn home_changes(&mut self, setup: &Setup, store: &Store) -> Result<Result<Changes, String>> {
        let snapshot = self.snapshot(Area::Home, setup, store);
        ScanError::split(snapshot.map(|snapshot| without_folders_of(snapshot.changes, &snapshot.ignored)))
    }

    /// Every change to the data directory since `reset`, ignored or not, or the limit that it is past.
    pub fn all_data_changes(&mut self, store: &Store) -> Result<Result<Changes, String>> {
        let files = StoredFiles { store, secrets: &self.secrets };
        let snapshot = self.data.snapshot(files, &|_| false, Omit::Contents);
        let snapshot = snapshot.map(|snapshot| hide_in_snapshot(&self.secrets, snapshot));
        ScanError::split(snapshot.map(|snapshot| snapshot.changes).map_err(|error| error.within(Area::Data)))
    }

    /// Ends whatever a view left running, and finds what to put back for the next session.
    pub async fn tidy(&mut self, setup: &Setup, store: &Store) -> Result<()> {
        self.sweep().await?;
        self.files_left(setup, store).map(drop)
    }
}
