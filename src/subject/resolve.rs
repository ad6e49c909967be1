//! From the names of versions to their folders and commits.

use std::path::PathBuf;
use std::sync::Arc;

use super::{build, git};
use crate::model::{ClientKind, Grain, Hash, Placeholder, Problem, Result, Trouble};
use crate::workspace::Workspace;
use crate::workspace::config::{Origin, Version};

/// A version that is known to exist. A git version may not be built yet.
#[derive(Clone, Debug)]
pub struct Located {
    pub version: Version,
    /// The full hash of a git version.
    pub commit: Option<String>,
    /// The value of `{version}`.
    pub folder: PathBuf,
    /// What is applied to the checkout of a git version before it is built.
    pub patch: Option<Arc<[u8]>>,
}

impl Located {
    /// This git version with `patch` applied, as a version of its own.
    pub fn patched(&self, workspace: &Workspace, name: &str, patch: Arc<[u8]>) -> Result<Self> {
        let not_git = || Problem::new(format!("patches need a git version, and `{}` is a folder", self.version.name));
        let (commit, command) = (self.commit.as_ref().ok_or_else(not_git)?, self.version.build_command.as_ref());
        let version = Version { name: name.to_owned(), ..self.version.clone() };
        let folder = build::folder_of(workspace, commit, command, Some(&patch));
        Ok(Self { version, commit: self.commit.clone(), folder, patch: Some(patch) })
    }

    /// Another commit, given by its full hash, with this version's overrides.
    pub fn at_commit(&self, workspace: &Workspace, commit: &str, name: &str) -> Self {
        let version = Version { name: name.to_owned(), origin: Origin::Git(commit.to_owned()), ..self.version.clone() };
        let folder = build::folder_of(workspace, commit, version.build_command.as_ref(), None);
        Self { version, commit: Some(commit.to_owned()), folder, patch: None }
    }
}

/// The listed versions, and then the tags and branches of `build.repo`.
pub fn version_choices(workspace: &Workspace) -> Vec<String> {
    let mut names: Vec<_> = workspace.config.versions.iter().map(|version| version.name.clone()).collect();
    let references = workspace.config.build.repo.iter().flat_map(|repo| git::references(repo).unwrap_or_default());
    names.extend(references.filter(|name| !names.contains(name)).collect::<Vec<_>>());
    names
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

/// A listed version, or any revision of `build.repo`.
pub fn locate(workspace: &Workspace, name: &str) -> Result<Located, Problem> {
    let config = &workspace.config;
    let listed = config.versions.iter().find(|version| version.name == name).cloned();
    let version = listed.unwrap_or_else(|| config.plain_version(name, Origin::Git(name.to_owned())));
    let placed = |problem: Problem| match &version.location {
        Some(location) => problem.at(location.clone()),
        None => problem,
    };
    let unknown =
        |kind, name| placed(Problem::unknown(kind, name, version_choices(workspace).iter().map(String::as_str)));
    let (commit, folder) = match (&version.origin, &config.build.repo) {
        (Origin::Folder(folder), _) => {
            let missing = || placed(Problem::new(format!("version `{name}` has no folder at {}", folder.display())));
            (None, folder.canonicalize().ok().filter(|folder| folder.is_dir()).ok_or_else(missing)?)
        }
        (Origin::Git(_), None) => return Err(unknown("version", name)),
        (Origin::Git(revision), Some(repo)) => {
            let commit = git::commit_of(repo, revision).ok_or_else(|| match git::common_folder(repo) {
                Err(trouble) => {
                    placed(Problem::new(format!("`build.repo`, {}, cannot be used: {trouble}", repo.display())))
                }
                Ok(_) => unknown(if version.location.is_some() { "revision" } else { "version" }, revision),
            })?;
            let folder = build::folder_of(workspace, &commit, version.build_command.as_ref(), None);
            (Some(commit), folder)
        }
    };
    Ok(Located { version, commit, folder, patch: None })
}

impl Located {
    pub fn is_built_by_gristmill(&self) -> bool {
        self.commit.is_some()
    }
    pub fn working_tree_hash(&self) -> Option<Hash> {
        None
    }
    pub fn watched(&self, _: &Workspace) -> Vec<crate::workspace::Watched> {
        vec![crate::workspace::Watched::whole(self.folder.clone())]
    }
}
