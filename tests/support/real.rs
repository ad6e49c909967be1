//! Copies of the shipped workspaces, to run in without touching the originals.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::project::{GRISTMILL, Project};

#[derive(Clone, Copy, Debug)]
pub enum Real {
    Sqlite,
    Redis,
    Empire,
    Jq,
    Postgresql,
    VimScreen,
}

impl Real {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "sqlite",
            Self::Redis => "redis",
            Self::Empire => "empire",
            Self::Jq => "jq",
            Self::Postgresql => "postgresql",
            Self::VimScreen => "vim-screen",
        }
    }

    pub fn pair(self) -> [&'static str; 2] {
        match self {
            Self::Sqlite => ["3.40.0", "3.46.0"],
            Self::Redis => ["7.2", "8.8"],
            Self::Empire => ["4.4.0", "4.4.1"],
            Self::Jq => ["1.7.1", "1.8.1"],
            Self::Postgresql => ["15.18", "17.10"],
            Self::VimScreen => ["9.0.1425", "9.2.0193"],
        }
    }

    /// A copy of the workspace, with the versions of `GRISTMILL_VERSIONS/NAME` or else its own.
    pub fn project(self) -> Project {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("workspaces").join(self.name());
        let elsewhere = std::env::var_os("GRISTMILL_VERSIONS").map(|folder| Path::new(&folder).join(self.name()));
        let versions = elsewhere.unwrap_or_else(|| source.join("versions"));
        for version in self.pair() {
            assert!(versions.join(version).exists(), "workspaces/{}/README.md says how to get {version}", self.name());
        }
        let project = copy_of(&source);
        std::os::unix::fs::symlink(versions, project.path("versions")).unwrap();
        project
    }
}

/// The workspace in which Gristmill tests its workbench, with this build as both versions.
pub fn workbench_workspace() -> Project {
    let project = copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("workspaces/workbench"));
    for version in ["old", "new"] {
        project.script(&format!("versions/{version}/gristmill"), &format!("#!/bin/sh\nexec '{GRISTMILL}'\n"));
    }
    project
}

fn copy_of(source: &Path) -> Project {
    let project = Project::empty();
    let entries = WalkDir::new(source)
        .into_iter()
        .filter_entry(|it| it.file_name() != "versions" && it.file_name() != ".gristmill");
    for file in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        project.write(file.path().strip_prefix(source).unwrap().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    project
}
