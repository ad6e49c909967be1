//! What a build looked up, which is kept in a file beside its folder.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Located;
use crate::inputs::{Files, Lookups};
use crate::model::{Context, FileState, InputFile, Result};
use crate::store::encoding::{decode, encode};
use crate::workspace::{STATE_FOLDER, Workspace};

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct BuildInputs {
    /// Files outside its folder. If one changes, the version is built again.
    outside: Vec<InputFile>,
    /// `None` if the build could not be watched.
    inside: Option<LookedUp>,
}

/// The paths in a build's own folder that it looked up, relative to that.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct LookedUp {
    files: HashSet<PathBuf>,
    listed: HashSet<PathBuf>,
    absent: HashSet<PathBuf>,
}

impl LookedUp {
    /// Whether the build could tell that the file `name` has other contents, or that it `comes_or_goes`.
    pub fn notices(&self, name: &str, comes_or_goes: bool) -> bool {
        let path = Path::new(name);
        let is_new_name =
            |it: &Path| self.absent.contains(it) || it.parent().is_some_and(|it| self.listed.contains(it));
        self.files.contains(path) || (comes_or_goes && is_new_name(path))
    }
}

impl Located {
    fn inputs_file(&self) -> PathBuf {
        self.folder.with_extension("inputs")
    }

    fn read_build_inputs(&self) -> Option<BuildInputs> {
        self.is_built_by_gristmill().then(|| decode(&fs::read(self.inputs_file()).ok()?).ok())?
    }

    /// The files outside its folder that its build depends on, such as scripts and compilers.
    pub fn build_inputs(&self) -> Vec<InputFile> {
        self.read_build_inputs().unwrap_or_default().outside
    }

    pub fn changed_build_input(&self, files: &Files) -> Option<InputFile> {
        self.build_inputs().into_iter().find(|input| files.has_changed(input))
    }

    /// `None` unless that is known of the whole build.
    pub fn looked_up_by_build(&self) -> Option<LookedUp> {
        self.read_build_inputs()?.inside
    }
}
