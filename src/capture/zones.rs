//! Whose a path is, which decides whether a grain gets a copy of what is there.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::inputs::{BYTECODE, is_systems};
use crate::session::homes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Zone {
    Elsewhere,
    System,
    Temporary,
    Version,
    Project,
    Home,
    /// What the capture itself has put there, and what a program keeps for itself.
    Own,
}

impl Zone {
    pub fn is_copied(self) -> bool {
        matches!(self, Self::Project | Self::Temporary)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Root {
    /// It holds no links.
    pub path: PathBuf,
    pub zone: Zone,
}

/// The innermost root above a path decides, so a project may lie in the home folder, and a home folder in `/tmp`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Zones {
    roots: Vec<Root>,
    pub version: PathBuf,
}

impl Zones {
    /// A project that is the home folder, or holds it, does not count.
    pub fn new(projects: &[PathBuf], version: &Path, own: &[PathBuf]) -> Self {
        let mut zones = Self { roots: Vec::new(), version: version.to_owned() };
        for folder in [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()] {
            zones.add(&folder, Zone::Temporary);
        }
        zones.add(version, Zone::Version);
        let projects: Vec<&PathBuf> = projects.iter().filter(|project| zones.may_be_project(project)).collect();
        for project in &projects {
            if !projects.iter().any(|other| other != project && project.starts_with(other)) {
                zones.add(project, Zone::Project);
            }
        }
        for home in homes() {
            zones.add(home, Zone::Home);
        }
        for path in own {
            zones.add(path, Zone::Own);
        }
        zones
    }

    fn add(&mut self, path: &Path, zone: Zone) {
        if let Some(path) = path.canonicalize().ok().filter(|path| path.parent().is_some()) {
            self.roots.push(Root { path, zone });
        }
    }

    fn may_be_project(&self, folder: &Path) -> bool {
        let is_temporary = self.roots.iter().any(|root| root.zone == Zone::Temporary && root.path.starts_with(folder));
        !is_temporary && !holds_home(folder)
    }

    pub fn roots(&self) -> &[Root] {
        &self.roots
    }

    pub fn root_of(&self, path: &Path) -> Option<&Root> {
        let above = self.roots.iter().filter(|root| path.starts_with(&root.path));
        above.max_by_key(|root| (root.path.as_os_str().len(), root.zone))
    }

    pub fn zone_of(&self, path: &Path) -> Zone {
        match self.root_of(path) {
            _ if path.iter().any(|name| name == BYTECODE) => Zone::Own,
            Some(root) => root.zone,
            None if is_systems(path) => Zone::System,
            None => Zone::Elsewhere,
        }
    }

    /// Whether `path` is in a project that is also the version's folder, as when the subject is built where it is.
    pub fn is_also_versions(&self, path: &Path) -> bool {
        self.root_of(path).is_some_and(|root| root.zone == Zone::Project && root.path == self.version)
    }

    /// Whether `path` is in a zone that is copied, or has one below it.
    pub fn leads_to_copies(&self, path: &Path) -> bool {
        let holds_root = self.roots.iter().any(|root| root.zone.is_copied() && root.path.starts_with(path));
        path.parent().is_some() && (holds_root || self.zone_of(path).is_copied())
    }
}

pub(super) fn holds_home(folder: &Path) -> bool {
    homes().iter().any(|home| home.starts_with(folder))
}

/// The checkout that `folder` lies in, or else itself. A home folder that is kept in git is no project.
pub(super) fn project_around(folder: &Path) -> PathBuf {
    let mut above = folder.ancestors().take_while(|above| !holds_home(above));
    above.find(|above| above.join(".git").exists()).unwrap_or(folder).to_owned()
}
