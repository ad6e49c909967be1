//! From the names of versions to their folders and commits.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::build_folders::{BuildName, builds_folder};
use super::build_lock::BuildInUse;
use super::repository::Repository;
use super::working_tree::{TreeCopy, WorkingTree};
use super::{checkout, git};
use crate::model::{ClientKind, Grain, Hash, Placeholder, Problem, Result, ShellLine, Trouble};
use crate::workspace::config::{Origin, Version, WORKING_TREE};
use crate::workspace::{Watched, Workspace};

/// A version that is known to exist. One that Gristmill builds may not be built yet.
#[derive(Clone, Debug)]
pub struct Located {
    pub version: Version,
    /// The full hash of a git version. The working tree has none.
    pub commit: Option<String>,
    /// The value of `{version}`.
    pub folder: PathBuf,
    /// What is applied to the checkout of a git version before it is built.
    pub patch: Option<Arc<[u8]>>,
    /// For the version `.`, its files as they were when it was located.
    pub(super) working_tree: Option<Arc<WorkingTree>>,
    /// Set once it is built.
    pub(super) in_use: Arc<OnceLock<BuildInUse>>,
}

impl Located {
    fn in_folder(version: Version, folder: PathBuf) -> Self {
        Self { version, commit: None, folder, patch: None, working_tree: None, in_use: Arc::default() }
    }

    /// Whether it is a commit or the working tree, rather than a folder that the tester made.
    pub fn is_built_by_gristmill(&self) -> bool {
        self.commit.is_some() || self.is_working_tree()
    }

    pub fn is_working_tree(&self) -> bool {
        self.working_tree.is_some()
    }

    /// For the working tree, what the commit is for a git version: it changes exactly when the version does.
    pub fn working_tree_hash(&self) -> Option<Hash> {
        self.working_tree.as_ref().map(|tree| tree.hash)
    }

    /// The last commit in its history: its own, or the one that the edits of the working tree start from.
    pub fn last_commit(&self) -> Option<&str> {
        self.commit.as_deref().or_else(|| self.working_tree.as_ref()?.head())
    }

    /// The paths whose change may make its name mean another version. Locating it again tells whether it has.
    pub fn watched(&self, workspace: &Workspace) -> Vec<Watched> {
        if let Some(tree) = &self.working_tree {
            return tree.watched();
        }
        // As it is written, since it may be a link that is pointed elsewhere.
        if let Origin::Folder(folder) = &self.version.origin {
            return vec![Watched::whole(folder.clone())];
        }
        let repository = workspace.config.build.repo.as_ref().and_then(|repo| Repository::find(repo).ok());
        repository.map(|repository| repository.watched_references()).unwrap_or_default()
    }

    /// The files that its build started from, those of submodules included, by their names in its folder. It must be
    /// built by Gristmill, and have been built.
    ///
    /// Each has a text that stands for it where it cannot be read: a link's target, or a hash. Equal texts mean equal
    /// contents, but a commit and the working tree hash them differently.
    pub fn source_files(&self) -> Result<HashMap<String, String>> {
        let hashes = match &self.working_tree {
            Some(tree) => tree.listing(&self.folder)?,
            None => {
                let tracked = checkout::tracked_below(&self.folder, Path::new(""))?;
                tracked.into_iter().map(|entry| (entry.path, entry.object)).collect()
            }
        };
        let mut files = HashMap::new();
        for (path, hash) in hashes {
            let target = fs::read_link(self.folder.join(&path));
            let text = target.map_or(hash, |target| format!("a link to {}", target.display()));
            files.insert(path.to_string_lossy().into_owned(), text);
        }
        Ok(files)
    }

    /// This git version with `patch` applied, as a version of its own.
    pub fn patched(&self, workspace: &Workspace, name: &str, patch: Arc<[u8]>) -> Result<Self> {
        if self.commit.is_none() {
            let kind = if self.is_working_tree() { "the working tree" } else { "a folder" };
            return Err(
                Problem::new(format!("patches need a git version, and `{}` is {kind}", self.version.name)).into()
            );
        }
        let version = Version { name: name.to_owned(), ..self.version.clone() };
        Ok(Self { version, patch: Some(patch), ..self.clone() }.in_own_folder(workspace))
    }

    /// Another commit, given by its full hash, with this version's overrides.
    pub fn at_commit(&self, workspace: &Workspace, commit: &str, name: &str) -> Self {
        let version = Version { name: name.to_owned(), origin: Origin::Git(commit.to_owned()), ..self.version.clone() };
        let beside = Self::in_folder(version, self.folder.clone());
        Self { commit: Some(commit.to_owned()), ..beside }.in_own_folder(workspace)
    }

    /// The same sources, built by another command.
    pub(super) fn built_by(&self, workspace: &Workspace, command: ShellLine) -> Self {
        let version = Version { build_command: Some(command), ..self.version.clone() };
        Self { version, ..self.clone() }.in_own_folder(workspace)
    }

    /// Moves a version that was derived from another to a folder of its own, beside that one's.
    fn in_own_folder(self, workspace: &Workspace) -> Self {
        let command = self.version.build_command.as_ref();
        let name = BuildName { commit: self.commit.as_deref(), command, patch: self.patch.as_deref() };
        let folder = self.folder.with_file_name(name.in_workspace(workspace));
        Self { folder, in_use: Arc::default(), ..self }
    }
}

/// The listed versions, and then the last commit, the working tree, the tags and the branches of `build.repo`.
pub fn version_choices(workspace: &Workspace) -> Vec<String> {
    let mut names: Vec<_> = workspace.config.versions.iter().map(|version| version.name.clone()).collect();
    if let Some(repo) = &workspace.config.build.repo {
        names.extend(["HEAD", WORKING_TREE].map(str::to_owned));
        names.extend(git::references(repo).unwrap_or_default());
    }
    names.into_iter().unique().collect()
}

/// The versions of these names, or everything that is wrong with any of them.
pub fn locate_all(workspace: &Workspace, names: &[String]) -> Result<Vec<Located>> {
    let (mut located, mut problems) = (Vec::new(), Vec::new());
    for name in names {
        match locate(workspace, name) {
            Ok(version) => located.push(version),
            Err(problem) if !problems.contains(&problem) => problems.push(problem),
            Err(_) => {}
        }
    }
    Trouble::unless_empty(problems).map(|()| located)
}

/// Fails if two neighbours among `versions` would start the very same program, since every test would be `same`. A
/// version that is named twice is meant to be compared with itself.
pub fn check_distinct<'a>(versions: &[&Located], mut grains: impl Iterator<Item = &'a Grain>) -> Result<(), Problem> {
    let are_alike = |pair: &&[&Located]| {
        let (old, new) = (&pair[0].version, &pair[1].version);
        old.name != new.name
            && !old.recipe.templates_of_sessions().any(|template| template.uses(Placeholder::Version))
            && Hash::of_value(&old.recipe) == Hash::of_value(&new.recipe)
    };
    let Some([old, new]) = versions.windows(2).find(are_alike) else { return Ok(()) };
    let names_version = |grain: &Grain| ["$version", "${version"].iter().any(|name| grain.script().contains(name));
    if old.version.recipe.client.kind() == ClientKind::Command && grains.any(names_version) {
        return Ok(());
    }
    let cause = format!(
        "`{}` and `{}` would start the very same program, because nothing uses {{version}}",
        old.version.name, new.version.name
    );
    let problem = Problem::new(cause).hint("write {version} in the command, where the version's folder belongs");
    Err(Problem { location: new.version.location.clone().map(Box::new), ..problem })
}

/// A listed version, any revision of `build.repo`, or its working tree.
pub fn locate(workspace: &Workspace, name: &str) -> Result<Located, Problem> {
    let config = &workspace.config;
    let listed = config.versions.iter().find(|version| version.name == name).cloned();
    let version = listed.unwrap_or_else(|| config.plain_version(name, Origin::in_repo(name)));
    let location = version.location.clone();
    let located = match (version.origin.clone(), &config.build.repo) {
        (Origin::Folder(folder), _) => locate_folder(version, &folder),
        (Origin::Git(revision), Some(repo)) => locate_commit(workspace, version, repo, &revision),
        (Origin::WorkingTree, Some(repo)) => locate_working_tree(workspace, version, repo),
        (Origin::Git(_), None) => Err(unknown(workspace, "version", name)),
        (Origin::WorkingTree, None) => {
            Err(Problem::new("the version `.` needs a repository").hint("set `repo` under [build]"))
        }
    };
    located.map_err(|problem| Problem { location: location.map(Box::new), ..problem })
}

fn locate_folder(version: Version, folder: &Path) -> Result<Located, Problem> {
    match folder.canonicalize() {
        Ok(real) if real.is_dir() => Ok(Located::in_folder(version, real)),
        _ => Err(Problem::new(format!("version `{}` has no folder at {}", version.name, folder.display()))),
    }
}

fn locate_commit(workspace: &Workspace, version: Version, repo: &Path, revision: &str) -> Result<Located, Problem> {
    let Some(commit) = git::commit_of(repo, revision) else {
        let kind = if version.location.is_some() { "revision" } else { "version" };
        return Err(open(repo)?.explain_missing(unknown(workspace, kind, revision)));
    };
    let name = BuildName { commit: Some(&commit), command: version.build_command.as_ref(), patch: None };
    let folder = builds_folder(workspace)?.join(name.in_workspace(workspace));
    Ok(Located { commit: Some(commit), ..Located::in_folder(version, folder) })
}

fn locate_working_tree(workspace: &Workspace, version: Version, repo: &Path) -> Result<Located, Problem> {
    let repository = open(repo)?;
    let name = BuildName { commit: None, command: version.build_command.as_ref(), patch: None };
    let folder = builds_folder(workspace)?.join(name.in_workspace(workspace));
    let tree = WorkingTree::read(workspace, repository, &TreeCopy::open(&folder)).map_err(first_problem)?;
    Ok(Located { working_tree: Some(Arc::new(tree)), ..Located::in_folder(version, folder) })
}

fn open(repo: &Path) -> Result<Repository, Problem> {
    Repository::find(repo).map_err(first_problem).map_err(|problem| Problem {
        cause: format!("`build.repo`, {}, cannot be used: {}", repo.display(), problem.cause),
        ..problem
    })
}

fn first_problem(trouble: Trouble) -> Problem {
    trouble.0.into_iter().next().unwrap_or_else(|| Problem::new("git failed"))
}

fn unknown(workspace: &Workspace, kind: &str, name: &str) -> Problem {
    let choices = version_choices(workspace);
    // A name of one character is near to every short one.
    Problem::unknown(kind, name, choices.iter().map(String::as_str).filter(|choice| *choice != WORKING_TREE))
}
