//! What a build looked up, which is kept in a file beside its folder.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Located;
use super::build::BuildStart;
use crate::inputs::{Files, LateInput, Lookups, Purpose};
use crate::model::{Context, FileState, InputFile, Result, Unknown};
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
    fn below(folder: &Path, lookups: &Lookups) -> Self {
        let mut looked_up = Self::default();
        for input in lookups.outline() {
            let Ok(name) = input.path().strip_prefix(folder) else { continue };
            let names = match input.state {
                FileState::Absent => &mut looked_up.absent,
                FileState::Folder { listing: Some(_), .. } => &mut looked_up.listed,
                _ => &mut looked_up.files,
            };
            names.insert(name.to_owned());
        }
        looked_up
    }

    /// Whether the build read the file `name`, or asked about it.
    pub fn has(&self, name: &Path) -> bool {
        self.files.contains(name)
    }

    /// Whether the build could tell that there is a file `name`, or that there is none.
    pub fn notices(&self, name: &Path) -> bool {
        let is_listed = name.parent().is_some_and(|parent| self.listed.contains(parent));
        self.has(name) || is_listed || name.ancestors().any(|path| self.absent.contains(path))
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

    /// Keeps what a build has looked up. `words` are those of its command.
    pub(super) fn keep_build_inputs(
        &self,
        workspace: &Workspace,
        files: &Files,
        (start, words): (BuildStart, &[String]),
        lookups: &Lookups,
    ) -> Result<()> {
        let folder = self.real_folder();
        let is_whole = matches!(lookups.unknown, None | Some(Unknown::Changing(_) | Unknown::Interrupted));
        // A build that goes on from the last one looks up only a part of what it depends on.
        let earlier = if start == BuildStart::Clean { Vec::new() } else { self.build_inputs() };
        let mut outside: BTreeMap<_, _> = earlier.into_iter().map(|input| (input.path.clone(), input)).collect();
        let is_wanted = |input: &InputFile| !input.path().starts_with(&folder) && is_lasting(input, workspace);
        for input in files.some_inputs(lookups, is_wanted) {
            let input = match input {
                LateInput::Known(input) => input,
                // The tester may have edited it during the build. It will count as changed.
                LateInput::Changed(input) if input.path().starts_with(&workspace.root) => input,
                LateInput::Changed(_) => continue,
            };
            outside.insert(input.path.clone(), input);
        }
        if !is_whole {
            let named = words.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file());
            let inputs = named.flat_map(|path| files.resolve(path, Purpose::Look).unwrap_or_default());
            outside.extend(inputs.filter(is_wanted).map(|input| (input.path.clone(), input)));
        }
        let inside = (is_whole && start == BuildStart::Clean).then(|| LookedUp::below(&folder, lookups));
        let file = self.inputs_file();
        fs::write(&file, encode(&BuildInputs { outside: outside.into_values().collect(), inside })).cannot("write", &file)
    }
}

/// Whether a change to `input` calls for a new build. Builds also use caches and settings that change all the time.
fn is_lasting(input: &InputFile, workspace: &Workspace) -> bool {
    const RESTLESS: [&str; 3] = ["/etc", "/run", "/var"];
    let path = input.path();
    let is_in_cache = || path.ancestors().skip(1).any(|folder| folder.join("CACHEDIR.TAG").exists());
    if path.iter().any(|name| name == STATE_FOLDER || name == ".git") {
        return false;
    }
    if path.starts_with(&workspace.root) {
        return path != workspace.root && !is_in_cache();
    }
    let is_program = match input.state {
        FileState::File { mode, .. } => mode & 0o111 != 0,
        FileState::Link(_) => false,
        _ => return false,
    };
    let below_home = std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    let is_hidden = below_home.is_some_and(|below| below.as_os_str().as_encoded_bytes().starts_with(b"."));
    let is_restless = is_hidden || RESTLESS.iter().any(|folder| path.starts_with(folder));
    (is_program || !is_restless) && !is_in_cache()
}
