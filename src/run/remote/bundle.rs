//! A version as it travels: its setup, its files by hash, and the hashes of what must be installed.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::tree::check_confined;
use crate::model::{Context, Entry, Hash, Placeholder, Problem, Result, Tree, limits};
use crate::session::{Setup, find_program};
use crate::store::Store;
use crate::subject::{is_systems, named_files, named_paths};
use crate::workspace::config::Origin;
use crate::workspace::{CONFIG_FILE, STATE_FOLDER, Workspace};

const VERSION: &str = "version";
const WORKSPACE: &str = "workspace";
const FOLDER: Entry = Entry::Folder { mode: 0o755 };

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    setup: Setup,
    /// Holds the folder `workspace`, and `version` unless that is installed.
    tree: Tree,
    installed: Installed,
}

/// The files that do not travel, by their last names, since machines may keep a program in different folders.
type Installed = BTreeSet<(BString, Hash)>;

impl Bundle {
    /// Also gives where each content of the bundle is found.
    pub fn pack(setup: &Setup, workspace: &Workspace) -> Result<(Self, HashMap<Hash, PathBuf>)> {
        let mut setup = setup.clone();
        // These run on the controller, so what they name need not travel.
        setup.recipe.prepare.commands.clear();
        setup.recipe.views.clear();
        let (folder, root) = (Path::new(&setup.folder), &workspace.root);
        // These may hold passwords.
        let private = workspace.universe.tests.values().map(|test| root.join(&test.file));
        let private = private.chain([root.join(CONFIG_FILE)]).collect();
        let tree = Tree::from([(".".into(), FOLDER), (WORKSPACE.into(), FOLDER)]);
        let mut packer = Packer { tree, sources: HashMap::new(), private };
        if !is_systems(folder) {
            packer.add(folder, Path::new(VERSION), folder)?;
        }
        for path in named_paths(&setup).into_iter().filter(|path| path.exists()) {
            let Ok(below) = path.strip_prefix(root) else { continue };
            let is_versions = folder != root && path.starts_with(folder);
            if !is_versions && below.components().all(|part| matches!(part, Component::Normal(_))) {
                let name: PathBuf = Path::new(WORKSPACE).components().chain(below.components()).collect();
                let parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
                packer.tree.extend(parents.map(|parent| (key(parent), FOLDER)));
                packer.add(&path, &name, &path)?;
            }
        }
        // A script may open any file beside it. If both versions missed one, a test could pass for `same`.
        if setup.recipe.uses(Placeholder::Workspace) {
            packer.add_rest_of(workspace)?;
        }
        let installed = installed(&setup, !is_systems(folder))?;
        Ok((Self { setup, tree: packer.tree, installed }, packer.sources))
    }

    pub fn contents(&self) -> impl Iterator<Item = Hash> {
        self.tree.values().filter_map(Entry::content)
    }

    /// Writes the files, which `blobs` must hold, into the empty `folder`, and gives the setup that runs them there.
    pub fn unpack(self, folder: &Path, blobs: &Store) -> Result<Setup> {
        check_confined(self.tree.keys(), |path| self.tree.get(path))?;
        for (name, entry) in self.tree.iter().filter(|(name, _)| *name != ".") {
            let path = folder.join(std::ffi::OsStr::from_bytes(name));
            match entry {
                Entry::Folder { .. } => fs::create_dir(&path),
                Entry::File { mode, content, .. } => fs::write(&path, &*blobs.read_blob(content)?)
                    .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode & 0o777))),
                Entry::Link { target } => std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(target), &path),
                Entry::Fifo { .. } | Entry::Socket { .. } | Entry::Device { .. } => Ok(()),
            }
            .cannot("write", &path)?;
        }
        let has_travelled = self.tree.contains_key(VERSION.as_bytes());
        let version = if has_travelled { folder.join(VERSION) } else { self.setup.folder.clone().into() };
        let setup = self.setup.moved(&version, &folder.join(WORKSPACE))?;
        let here = installed(&setup, has_travelled)?;
        match self.installed.difference(&here).next() {
            Some((name, _)) if here.iter().any(|(own, _)| own == name) => {
                Err(Problem::new(format!("its `{name}` is not the same as the controller's")).into())
            }
            Some((name, _)) => Err(Problem::new(format!("it lacks `{name}`, which the controller has")).into()),
            None => Ok(setup),
        }
    }
}

fn key(name: &Path) -> BString {
    name.as_os_str().as_bytes().into()
}

fn hash_of(path: &Path) -> Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    File::open(path).and_then(|file| hasher.update_reader(file).map(drop)).cannot("read", path)?;
    Ok(Hash(*hasher.finalize().as_bytes()))
}

struct Packer {
    tree: Tree,
    sources: HashMap<Hash, PathBuf>,
    private: BTreeSet<PathBuf>,
}

impl Packer {
    /// Adds the workspace's other files, but for hidden ones, its universe, and its versions and their repository.
    fn add_rest_of(&mut self, workspace: &Workspace) -> Result<()> {
        let (root, config) = (&workspace.root, &workspace.config);
        let own = [&config.paths.universe, &config.paths.grains, &config.paths.suites].map(|path| root.join(path));
        let versions = config.versions.iter().filter_map(|version| match &version.origin {
            Origin::Folder(folder) => Some(folder.clone()),
            Origin::Git(_) => None,
        });
        self.private.extend(own.into_iter().chain(versions).chain(config.build.repo.clone()));
        for entry in fs::read_dir(root).cannot("list", root)? {
            let name = entry.cannot("list", root)?.file_name();
            if !name.as_bytes().starts_with(b".") {
                self.add(&root.join(&name), &Path::new(WORKSPACE).join(&name), root)?;
            }
        }
        Ok(())
    }

    /// Adds what is at `path` as `name`. A link that leads out of `top` would break, so its target goes in its place.
    fn add(&mut self, path: &Path, name: &Path, top: &Path) -> Result<()> {
        if self.private.contains(path) {
            return Ok(());
        }
        if self.tree.len() > limits::DATA_ENTRIES || name.components().count() > limits::DATA_DEPTH {
            return Err(Problem::new(format!("{} holds too many files to send to workers", top.display())).into());
        }
        let real = path.canonicalize();
        if let Ok(target) = fs::read_link(path) {
            let is_inside = |real: &PathBuf| path != top && top.canonicalize().is_ok_and(|top| real.starts_with(top));
            let kept = match &real {
                Ok(real) if is_inside(real) && target.is_relative() => Some(&target),
                Ok(real) => is_systems(real).then_some(real),
                Err(_) => Some(&target),
            };
            if let Some(target) = kept {
                self.tree.insert(key(name), Entry::Link { target: key(target) });
                return Ok(());
            }
        }
        let metadata = path.metadata().cannot("read", path)?;
        if metadata.is_file() && !real.is_ok_and(|real| self.private.contains(&real)) {
            if metadata.len() > limits::DATA_BYTES as u64 {
                return Err(Problem::new(format!("{} is too large to send to workers", path.display())).into());
            }
            let (mode, size, content) = (metadata.permissions().mode(), metadata.len(), hash_of(path)?);
            self.tree.insert(key(name), Entry::File { mode, size, content });
            self.sources.insert(content, path.to_owned());
        } else if metadata.is_dir() {
            self.tree.insert(key(name), FOLDER);
            for entry in fs::read_dir(path).cannot("list", path)? {
                let inner = entry.cannot("list", path)?.file_name();
                if inner != STATE_FOLDER && inner != ".git" {
                    self.add(&path.join(&inner), &name.join(&inner), top)?;
                }
            }
        }
        Ok(())
    }
}

/// What the commands use on this machine without its having travelled: what they still name once the folders that
/// travel are out of reach, the system's files that those link to, and the interpreters of scripts.
fn installed(setup: &Setup, version_travels: bool) -> Result<Installed> {
    let nowhere = Path::new("/dev/null/nowhere");
    let mut files =
        named_files(&setup.moved(if version_travels { nowhere } else { Path::new(&setup.folder) }, nowhere)?);
    for file in named_files(setup) {
        files.extend(
            file.canonicalize()
                .ok()
                .filter(|real| *real != file && real.is_file() && is_systems(real))
                .map(|_| file.clone()),
        );
        files.extend(interpreter(&file));
    }
    let all = files.iter().flat_map(|path| WalkDir::new(path).follow_links(true)).flatten();
    let named = |it: walkdir::DirEntry| Ok((it.file_name().as_bytes().into(), hash_of(it.path())?));
    all.filter(|entry| entry.file_type().is_file()).map(named).collect()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = Vec::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_until(b'\n', &mut line).ok()?;
    let mut words = line.strip_prefix(b"#!")?.to_str().ok()?.split_whitespace();
    find_program(words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?, crate::session::SYSTEM_PATH)
}
