//! The files that travel with a version. They are packed and unpacked once, however many configurations it runs in.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::tree::check_confined;
use crate::inputs::{hash_of, is_systems};
use crate::model::{Context, Entry, Hash, Placeholder, Places, Problem, Result, Tree, User, limits};
use crate::session::Setup;
use crate::store::Store;
use crate::workspace::config::Origin;
use crate::workspace::{CONFIG_FILE, STATE_FOLDER, Workspace};

pub const VERSION: &str = "version";
pub const WORKSPACE: &str = "workspace";
const FOLDER: Entry = Entry::Folder { mode: 0o755 };

/// What must travel for a setup.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Packing {
    /// `None` if it is installed.
    version: Option<PathBuf>,
    /// What the commands name, relative to the workspace.
    named: BTreeSet<PathBuf>,
    has_rest_of_workspace: bool,
}

/// Holds the folder [`WORKSPACE`], and [`VERSION`] unless that is installed.
#[derive(Serialize, Deserialize)]
pub struct Shipment(Tree);

impl Packing {
    /// The whole workspace is packed if a session `needs_workspace`, and also if it is likely to.
    pub fn of(setup: &Setup, needs_workspace: bool) -> Self {
        let (folder, root) = (Path::new(&setup.folder), Path::new(&setup.workspace));
        let is_versions = |path: &PathBuf| folder != root && path.starts_with(folder);
        let paths = named_paths(setup).into_iter().filter(|path| !is_versions(path) && path.exists());
        let below = paths.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));
        Self {
            version: (!is_systems(folder)).then(|| folder.to_owned()),
            named: below.filter(|path| path.components().all(|part| matches!(part, Component::Normal(_)))).collect(),
            has_rest_of_workspace: needs_workspace || setup.recipe.uses(Placeholder::Workspace),
        }
    }

    /// Also gives where each content of the shipment is found.
    pub fn pack(&self, workspace: &Workspace) -> Result<(Shipment, HashMap<Hash, PathBuf>)> {
        let root = &workspace.root;
        let (universe, kept_back) = (&workspace.config.paths.universe, BTreeSet::new());
        let tree = Tree::from([(".".into(), FOLDER), (WORKSPACE.into(), FOLDER)]);
        let mut packer = Packer { tree, sources: HashMap::new(), kept_back, universe };
        if let Some(folder) = &self.version {
            packer.add(folder, Path::new(VERSION), folder)?;
        }
        for below in &self.named {
            let name: PathBuf = Path::new(WORKSPACE).components().chain(below.components()).collect();
            let parents = name.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
            packer.tree.extend(parents.map(|parent| (key(parent), FOLDER)));
            let path: PathBuf = root.components().chain(below.components()).collect();
            packer.add(&path, &name, &path)?;
        }
        if self.has_rest_of_workspace {
            packer.add_rest_of(workspace)?;
        }
        Ok((Shipment(packer.tree), packer.sources))
    }
}

/// Every word of a command or a variable, as a path, whether or not it is one.
fn named_paths(setup: &Setup) -> Vec<PathBuf> {
    // Spaces in these two must not cut a path in two.
    const MARKED_WORKSPACE: &str = "/\0workspace";
    const MARKED_VERSION: &str = "/\0version";
    let values = setup.values(&Places::default(), &User::default());
    let marked = values.with(Placeholder::Workspace, MARKED_WORKSPACE).with(Placeholder::Version, MARKED_VERSION);
    let mut paths = Vec::new();
    for template in setup.recipe.templates() {
        let filled = template.fill(&marked);
        let pieces = filled.split(|it: char| it.is_whitespace() || "'\"=:;<>|&(),".contains(it));
        for piece in pieces.chain([filled.as_str()]) {
            paths.push(piece.replace(MARKED_WORKSPACE, &setup.workspace).replace(MARKED_VERSION, &setup.folder).into());
        }
    }
    paths
}

impl Shipment {
    pub fn contents(&self) -> impl Iterator<Item = Hash> {
        self.0.values().filter_map(Entry::content)
    }

    /// Writes the files, which `blobs` must hold, into the new `folder`.
    pub fn unpack(&self, folder: &Path, blobs: &Store) -> Result<()> {
        fs::create_dir(folder).cannot("make", folder)?;
        check_confined(self.0.keys(), |path| self.0.get(path))?;
        for (name, entry) in self.0.iter().filter(|(name, _)| *name != ".") {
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
        Ok(())
    }
}

fn key(name: &Path) -> BString {
    name.as_os_str().as_bytes().into()
}

struct Packer<'a> {
    tree: Tree,
    sources: HashMap<Hash, PathBuf>,
    kept_back: BTreeSet<PathBuf>,
    /// Relative to a workspace.
    universe: &'a Path,
}

impl Packer<'_> {
    /// `gristmill.toml` and tests may hold passwords, and so may the copy of them in a checkout of the repository.
    fn is_private(&self, path: &Path) -> bool {
        let is_in_universe =
            |root: &Path| path.starts_with(root.join(self.universe)) && root.join(CONFIG_FILE).exists();
        let is_test = path.extension().is_some_and(|it| it == "ts") && path.ancestors().skip(1).any(is_in_universe);
        is_test || path.ends_with(CONFIG_FILE) || self.kept_back.contains(path)
    }

    /// Adds the workspace's other files, but for hidden ones, its universe, and its versions and their repository.
    fn add_rest_of(&mut self, workspace: &Workspace) -> Result<()> {
        let (root, config) = (&workspace.root, &workspace.config);
        let own = [&config.paths.universe, &config.paths.grains, &config.paths.suites].map(|path| root.join(path));
        let versions = config.versions.iter().filter_map(|version| match &version.origin {
            Origin::Folder(folder) => Some(folder.clone()),
            Origin::Git(_) | Origin::WorkingTree => None,
        });
        self.kept_back.extend(own.into_iter().chain(versions).chain(config.build.repo.clone()));
        for entry in fs::read_dir(root).cannot("list", root)? {
            let name = entry.cannot("list", root)?.file_name();
            let path = root.join(&name);
            let there = Path::new(WORKSPACE).join(&name);
            if name.as_bytes().starts_with(b".") {
                self.add_stand_in(&path, &there);
            } else {
                self.add(&path, &there, root)?;
            }
        }
        Ok(())
    }

    /// Adds something empty in place of what stays behind, so that its folder lists the same names on a worker. A
    /// session that looks any closer is noticed.
    fn add_stand_in(&mut self, path: &Path, name: &Path) {
        let empty = if path.is_dir() { FOLDER } else { Entry::File { mode: 0o644, size: 0, content: Hash::of(b"") } };
        if empty != FOLDER {
            self.sources.entry(Hash::of(b"")).or_insert_with(|| "/dev/null".into());
        }
        self.tree.entry(key(name)).or_insert(empty);
    }

    /// Adds what is at `path` as `name`. A link that leads out of `top` would break, so its target goes in its place.
    fn add(&mut self, path: &Path, name: &Path, top: &Path) -> Result<()> {
        if self.is_private(path) {
            self.add_stand_in(path, name);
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
        if metadata.is_file() && !real.is_ok_and(|real| self.is_private(&real)) {
            if metadata.len() > limits::DATA_BYTES as u64 {
                return Err(Problem::new(format!("{} is too large to send to workers", path.display())).into());
            }
            let (mode, size, content) =
                (metadata.permissions().mode(), metadata.len(), hash_of(path).cannot("read", path)?);
            self.tree.insert(key(name), Entry::File { mode, size, content });
            self.sources.insert(content, path.to_owned());
        } else if metadata.is_dir() {
            self.tree.insert(key(name), FOLDER);
            for entry in fs::read_dir(path).cannot("list", path)? {
                let inner = entry.cannot("list", path)?.file_name();
                if inner == STATE_FOLDER || inner == ".git" {
                    self.add_stand_in(&path.join(&inner), &name.join(&inner));
                } else {
                    self.add(&path.join(&inner), &name.join(&inner), top)?;
                }
            }
        } else {
            self.add_stand_in(path, name);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::save;

    #[test]
    fn a_checkouts_copy_of_the_workspace_travels_without_what_may_hold_passwords() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        save(&root, Path::new(CONFIG_FILE), "").unwrap();
        for file in ["app.ts", "universe/stars.ts", "qa/gristmill.toml", "qa/universe/a/login.ts", "qa/helper.ts"] {
            save(&root, &Path::new("checkout").join(file), "text").unwrap();
        }
        let version = Some(root.join("checkout"));
        let packing = Packing { version, named: BTreeSet::new(), has_rest_of_workspace: false };
        let (Shipment(tree), _) = packing.pack(&Workspace::load(&root).unwrap()).unwrap();
        let files = tree
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::File { size: 1.., .. }))
            .map(|(name, _)| name.to_string());
        assert_eq!(Vec::from_iter(files), ["version/app.ts", "version/qa/helper.ts", "version/universe/stars.ts"]);
    }
}
