//! Where builds are kept, what their folders are called, and freeing them.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::Located;
use super::git;
use crate::model::{Context, FileState, Hash, InputFile, Problem, Result, ShellLine, text};
use crate::session::remove;
use crate::store::{Freed, RunRecord};
use crate::workspace::config::{Origin, WORKING_TREE};
use crate::workspace::{CONFIG_FILE, STATE_FOLDER, Workspace};

const BUILDS: &str = "builds";
/// Stands where the name of another build's folder has the start of the commit. Some programs show the length of
/// their own path, so it has as many characters as that.
const WORKING_TREE_NAME: &str = "the_working_tree";
/// Beside the builds in the user's cache, a link to the workspace that they belong to.
const OWNER_LINK: &str = "workspace";

/// All that a build's folder is named for.
pub(super) struct BuildName<'a> {
    /// None for the working tree.
    pub commit: Option<&'a str>,
    pub command: Option<&'a ShellLine>,
    pub patch: Option<&'a [u8]>,
}

impl BuildName<'_> {
    pub fn in_workspace(&self, workspace: &Workspace) -> String {
        let repo = workspace.config.build.repo.as_ref().map(|repo| repo.as_os_str());
        // A build may hold its own path, so one that has moved with its workspace is made again.
        let recipe = Hash::of_value(&(self.command, &workspace.root, repo, self.patch)).short();
        format!("{}-{}", self.commit.map_or(WORKING_TREE_NAME, start_of), &recipe[..8])
    }
}

fn start_of(commit: &str) -> &str {
    commit.get(..WORKING_TREE_NAME.len()).unwrap_or(commit)
}

/// The folder that holds the workspace's builds. It may not be there yet.
///
/// Many tools search upward, for `node_modules` or a `Cargo.toml`, say. From a workspace that lies in a checkout they
/// would find the tester's files, so its builds go to the user's cache.
pub(super) fn builds_folder(workspace: &Workspace) -> Result<PathBuf, Problem> {
    let Some(checkout) = workspace.root.ancestors().find(|folder| folder.join(".git").exists()) else {
        return Ok(workspace.state_folder().join(BUILDS));
    };
    // A home folder that is kept in git holds the cache too, and matters only if it is what is built.
    let repo = workspace.config.build.repo.as_ref().and_then(|repo| repo.canonicalize().ok()).unwrap_or_default();
    let sources = repo.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&repo);
    let caches = cached_builds_folders(workspace);
    let outside_all = caches.iter().find(|cache| !cache.starts_with(sources) && !cache.starts_with(checkout));
    let outside_sources = caches.iter().find(|cache| !cache.starts_with(sources));
    outside_all.or(outside_sources).cloned().ok_or_else(|| {
        Problem::new(format!("there is no folder for builds outside the checkout {}", checkout.display()))
            .hint("set XDG_CACHE_HOME to a folder outside it")
    })
}

impl Located {
    /// What a session with these `inputs` searched for above its build, if only the tester's checkout has that, as it
    /// may have a `node_modules`. Both versions would fail alike without it.
    pub fn untracked_need(&self, workspace: &Workspace, inputs: &[InputFile]) -> Option<String> {
        let repo = workspace.config.build.repo.as_ref().filter(|_| self.is_built_by_gristmill())?;
        let absent = inputs.iter().filter(|input| input.state == FileState::Absent);
        let mut names = absent.filter_map(|input| input.path().strip_prefix(self.folder.parent()?).ok());
        let is_untracked = |name: &&Path| {
            let top = || repo.ancestors().find(|folder| folder.join(".git").exists());
            !self.folder.join(name).exists() && top().is_some_and(|top| top.join(name).exists())
        };
        names.find(is_untracked).map(|name| text::visible(name.as_os_str().as_encoded_bytes()))
    }
}

/// The places in the user's cache where the workspace's builds may be, the best first.
fn cached_builds_folders(workspace: &Workspace) -> Vec<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = std::env::home_dir().map(|home| home.join(".cache"));
    let caches = named.into_iter().chain(usual).filter(|cache| cache.is_absolute());
    let own = Hash::of_value(&workspace.root).short();
    let folders = caches.map(|cache| without_links(&cache.join("gristmill").join(BUILDS).join(&own)));
    folders.filter(|folder| folder.to_str().is_some()).collect()
}

/// `path`, whose end need not exist, as a program that runs there would see it.
fn without_links(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), _, _) => real,
        (Err(_), Some(parent), Some(name)) => without_links(parent).join(name),
        _ => path.to_owned(),
    }
}

/// Makes `builds`, which [`builds_folder`] gave.
pub(super) fn make_builds_folder(workspace: &Workspace, builds: &Path) -> Result<()> {
    if builds.starts_with(workspace.state_folder()) {
        return workspace.writable_folder(&Path::new(STATE_FOLDER).join(BUILDS)).map(drop);
    }
    DirBuilder::new().recursive(true).mode(0o700).create(builds).map_err(|error| {
        Problem::new(format!("cannot make {} for builds: {error}", builds.display()))
            .hint("set XDG_CACHE_HOME to a folder that you can write in, outside the checkout")
    })?;
    match std::os::unix::fs::symlink(&workspace.root, builds.join(OWNER_LINK)) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
        linked => linked.cannot("write in", builds),
    }
}

/// Removes the builds that neither a `kept` run nor a listed version uses, and those of workspaces that are gone.
pub fn free_builds(workspace: &Workspace, kept: &[RunRecord]) -> Result<Freed> {
    let mut freed = Freed::default();
    let needed = needed_names(workspace, kept);
    let current = builds_folder(workspace).ok();
    let caches = cached_builds_folders(workspace);
    let in_workspace = workspace.writable_folder(&Path::new(STATE_FOLDER).join(BUILDS))?;
    for builds in caches.iter().chain([&in_workspace]) {
        let needed = if Some(builds) == current.as_ref() { &needed[..] } else { &[] };
        free_all_but(builds, needed, &mut freed)?;
    }
    if let Some(all_workspaces) = current.as_ref().filter(|it| caches.contains(it)).and_then(|it| it.parent()) {
        for builds in entries(all_workspaces)?.into_iter().filter(|builds| is_orphaned(builds)) {
            free_all_but(&builds, &[], &mut freed)?;
            remove(&builds).cannot("remove", &builds)?;
        }
    }
    Ok(freed)
}

/// How the names of the builds start that are still of use.
fn needed_names(workspace: &Workspace, kept: &[RunRecord]) -> Vec<String> {
    let config = &workspace.config;
    let in_runs = || kept.iter().flat_map(|run| &run.plan.versions);
    let mut needed: Vec<_> =
        in_runs().filter_map(|it| it.commit.as_deref()).map(|it| start_of(it).to_owned()).collect();
    let mut versions = config.versions.clone();
    if in_runs().any(|version| version.name == WORKING_TREE) {
        versions.push(config.plain_version(WORKING_TREE, Origin::WorkingTree));
    }
    for version in &versions {
        match (&version.origin, &config.build.repo) {
            (Origin::Git(revision), Some(repo)) => {
                needed.extend(git::commit_of(repo, revision).map(|commit| start_of(&commit).to_owned()));
            }
            (Origin::WorkingTree, _) => {
                for command in [&version.build_command, &version.coverage.command] {
                    let name = BuildName { commit: None, command: command.as_ref(), patch: None };
                    needed.push(name.in_workspace(workspace));
                }
            }
            _ => {}
        }
    }
    needed
}

fn is_orphaned(builds: &Path) -> bool {
    let owner = fs::read_link(builds.join(OWNER_LINK));
    owner.is_ok_and(|root| root.join(CONFIG_FILE).try_exists().is_ok_and(|exists| !exists))
}

fn free_all_but(builds: &Path, needed: &[String], freed: &mut Freed) -> Result<()> {
    for path in entries(builds)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name == OWNER_LINK || needed.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        let files = walkdir::WalkDir::new(&path).follow_root_links(false).into_iter().flatten();
        freed.bytes += files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>();
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            freed.builds += 1;
        }
        remove(&path).cannot("remove", &path)?;
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    Ok(fs::read_dir(folder).cannot("list", folder)?.flatten().map(|entry| entry.path()).collect())
}
