//! The version `.`: the files of the tester's checkout as they are, but for those that git ignores.

mod copy;
mod file;
mod uncommitted;
mod watching;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) use copy::TreeCopy;
use file::{Contents, stamp_of};
pub use uncommitted::uncommitted_notice;

use super::checkout::{self, Tracked};
use super::git;
use super::repository::Repository;
use crate::inputs::Stamp;
use crate::model::{Hash, Problem, Result, text};
use crate::workspace::{STATE_FOLDER, Workspace};

/// The working tree as it was at one moment. Taking it writes nothing.
#[derive(Debug)]
pub(super) struct WorkingTree {
    top: PathBuf,
    /// By their paths from `top`.
    files: BTreeMap<PathBuf, SourceFile>,
    /// That of `top`, and then the repositories inside it.
    checkouts: Vec<Checkout>,
    /// Changes with anything that a build could tell.
    pub hash: Hash,
}

#[derive(Debug)]
struct SourceFile {
    contents: Contents,
    stamp: Stamp,
    /// Whether a later write is sure to change the stamp.
    is_settled: bool,
    /// A grain, say. It is copied with the rest, but an edit to it makes no other version.
    is_workspace_file: bool,
}

/// One repository's share of the working tree.
#[derive(Debug)]
struct Checkout {
    repository: Repository,
    /// From the top of the working tree.
    path: PathBuf,
    head: Option<String>,
    tracked: Vec<Tracked>,
    /// What was never checked out here, and so comes from git: the rest of a sparse checkout, and submodules that are
    /// not initialised.
    absent: Vec<Tracked>,
}

impl WorkingTree {
    /// A file that is as it was when `copy` was last brought up to date is not read again.
    pub fn read(workspace: &Workspace, repository: Repository, copy: &TreeCopy) -> Result<Self> {
        let Some(top) = repository.work_tree.clone() else {
            let problem = Problem::new("`build.repo` has no working tree, so there is no version `.`");
            return Err(problem.hint("name two revisions, as in `--versions HEAD~1,HEAD`").into());
        };
        let mut reader = Reader {
            workspace,
            copy,
            begun: SystemTime::now(),
            real_folders: HashMap::new(),
            tree: Self { top, files: BTreeMap::new(), checkouts: Vec::new(), hash: Hash::of(&[]) },
        };
        reader.add_checkout(repository, Path::new(""))?;
        let mut tree = reader.tree;
        tree.hash = tree.hash_of_all();
        Ok(tree)
    }

    /// The commit that the edits start from. A new repository has none.
    pub fn head(&self) -> Option<&str> {
        self.checkouts.first()?.head.as_deref()
    }

    /// The names of its files, each with a hash of its contents, once it is copied to `folder`.
    pub fn listing(&self, folder: &Path) -> Result<BTreeMap<PathBuf, String>> {
        let mut listing = BTreeMap::new();
        for (path, file) in &self.files {
            listing.insert(path.clone(), Hash::of_value(&file.contents).to_string());
        }
        for entry in self.absent() {
            listing.extend(checkout::expanded(folder, entry)?.into_iter().map(|entry| (entry.path, entry.object)));
        }
        Ok(listing)
    }

    /// With paths from the top.
    fn absent(&self) -> Vec<Tracked> {
        let mut all = Vec::new();
        for checkout in &self.checkouts {
            all.extend(checkout.absent.iter().map(|it| Tracked { path: checkout.path.join(&it.path), ..it.clone() }));
        }
        all
    }

    /// Covers what a copy gets only when it is first made.
    fn hash_of_layout(&self) -> Hash {
        let checkouts: Vec<_> = self.checkouts.iter().map(|checkout| checkout.path.as_os_str()).collect();
        let absent: Vec<_> = self.absent().iter().map(Tracked::index_line).collect();
        Hash::of_value(&(checkouts, absent))
    }

    fn hash_of_all(&self) -> Hash {
        let sources = self.files.iter().filter(|(_, file)| !file.is_workspace_file);
        let sources: Vec<_> = sources.map(|(path, file)| (path.as_os_str(), &file.contents)).collect();
        // A build may ask `git describe`.
        let heads: Vec<_> = self.checkouts.iter().map(|checkout| &checkout.head).collect();
        Hash::of_value(&(sources, heads, self.hash_of_layout()))
    }
}

struct Reader<'a> {
    workspace: &'a Workspace,
    copy: &'a TreeCopy,
    begun: SystemTime,
    /// Whether each folder that was asked about is one, with no link on the way to it.
    real_folders: HashMap<PathBuf, bool>,
    tree: WorkingTree,
}

impl Reader<'_> {
    fn add_checkout(&mut self, repository: Repository, path: &Path) -> Result<()> {
        let tracked = Tracked::list(repository.command())?;
        let mut absent = Vec::new();
        let mut nested = Vec::new();
        for entry in &tracked {
            let inner = path.join(&entry.path);
            let is_there = self.add_file(&inner)?;
            if entry.is_submodule() && self.is_real_folder(&inner) {
                if self.is_initialised(&inner)? {
                    nested.push(inner);
                } else {
                    absent.push(entry.clone());
                }
            } else if entry.is_sparse && !is_there {
                absent.push(entry.clone());
            }
        }
        let untracked = git::bytes(repository.command().args(["ls-files", "--others", "--exclude-standard", "-z"]))?;
        for name in git::fields(&untracked) {
            // Git lists a folder only if that is a repository of its own.
            match name.strip_suffix(b"/") {
                _ if is_litter(git::path_of(name)) => {}
                Some(folder) => nested.push(path.join(git::path_of(folder))),
                None => drop(self.add_file(&path.join(git::path_of(name)))?),
            }
        }
        let head = repository.commit_of("HEAD");
        self.tree.checkouts.push(Checkout { repository, path: path.to_owned(), head, tracked, absent });
        for inner in nested {
            self.add_checkout(Repository::nested(&self.tree.top.join(&inner))?, &inner)?;
        }
        Ok(())
    }

    /// Tells whether there is a file or a link at `path`.
    fn add_file(&mut self, path: &Path) -> Result<bool> {
        // A folder that became a link no longer holds the files that git tracks in it.
        if !path.parent().is_some_and(|parent| self.is_real_folder(parent)) {
            return Ok(false);
        }
        let whole_path = self.tree.top.join(path);
        let Some(stamp) = stamp_of(&whole_path)? else { return Ok(false) };
        let contents = match self.copy.contents_if_unchanged(path, &stamp) {
            Some(known) => Some(known.clone()),
            None => Contents::read(&whole_path, &stamp)?,
        };
        let Some(contents) = contents else { return Ok(false) };
        let is_settled = stamp.is_settled_at(self.begun);
        let is_workspace_file = self.workspace.is_own_file(&whole_path);
        self.tree.files.insert(path.to_owned(), SourceFile { contents, stamp, is_settled, is_workspace_file });
        Ok(true)
    }

    fn is_real_folder(&mut self, path: &Path) -> bool {
        let Some(parent) = path.parent() else { return true };
        if let Some(known) = self.real_folders.get(path) {
            return *known;
        }
        let is_real =
            self.is_real_folder(parent) && self.tree.top.join(path).symlink_metadata().is_ok_and(|it| it.is_dir());
        self.real_folders.insert(path.to_owned(), is_real);
        is_real
    }

    /// Whether the submodule at `path` is checked out. Fails if it holds files that git says nothing about.
    fn is_initialised(&self, path: &Path) -> Result<bool> {
        let folder = self.tree.top.join(path);
        if folder.join(".git").exists() {
            return Ok(true);
        }
        if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
            let cause = format!("submodule {} holds files, but is not a checkout", shown(path));
            return Err(Problem::new(cause).hint("empty it, and run `git submodule update --init`").into());
        }
        Ok(false)
    }
}

/// Whether an untracked file is Gristmill's state, or the lock, swap file or backup of an editor.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_swap_file = name.starts_with('.') && [".swp", ".swo", ".swx"].iter().any(|ending| name.ends_with(ending));
    let is_emacs_file = name.starts_with(".#") || (name.starts_with('#') && name.ends_with('#'));
    is_swap_file || is_emacs_file || name.ends_with('~') || path.iter().any(|it| it == STATE_FOLDER)
}

fn shown(path: &Path) -> String {
    text::visible(path.as_os_str().as_encoded_bytes())
}
