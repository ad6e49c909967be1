//! What a build looked up, which is kept in a file beside its folder.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString};
use serde::{Deserialize, Serialize};

use super::Located;
use super::build::BuildStart;
use super::git::path_of;
use crate::inputs::{BuildSteps, Files, LateInput, Lookups, Purpose};
use crate::model::text::visible;
use crate::model::{Context, FileState, InputFile, Result, Unknown};
use crate::store::encoding::{decode, encode};
use crate::workspace::{STATE_FOLDER, Workspace};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct BuildInputs {
    /// Files outside its folder. If one changes, the version is built again.
    outside: BTreeMap<BString, InputFile>,
    /// Over all the builds since the last clean one.
    inside: LookedUp,
    /// Whether `inside` is that of one clean build, all of which was watched.
    is_inside_whole: bool,
    /// What went into what, over the same builds.
    steps: BuildSteps,
    /// The sources that a build must compile again, each with the edited file that is the reason.
    uncompiled: BTreeMap<BString, BString>,
    /// The archives and programs that a build must make again, each with the object file that is the reason.
    unlinked: BTreeMap<BString, BString>,
    /// Whether watching got in the way, and so is not worth trying again.
    pub is_hindered: bool,
}

/// A build command that has ended.
pub(super) struct Finished<'a> {
    pub version: &'a Located,
    pub workspace: &'a Workspace,
    pub start: &'a BuildStart,
    pub words: &'a [String],
    pub lookups: &'a Lookups,
}

impl BuildInputs {
    /// Why a build cannot be trusted to take up these changes, as a sentence with no full stop. Only for a compiler
    /// is it known what should follow from an edit. Any other program may turn a file into flags, or into nothing.
    pub fn obstacle(&self, edited: &[PathBuf], added: &[PathBuf]) -> Option<String> {
        if let Some(name) = edited.iter().find(|name| self.inside.is_read_by_others(name)) {
            return Some(format!("{} has changed, and more than a compiler reads it", visible(bytes_of(name))));
        }
        // Cargo knows every file that a crate is made from.
        let mut added = added.iter().filter(|name| name.extension().is_none_or(|extension| extension != "rs"));
        let name = added.find(|name| self.inside.notices(name))?;
        Some(format!("{} is new, in a place where the build looks", visible(bytes_of(name))))
    }

    /// A makefile may not know that a source includes a header. The earlier builds show it.
    fn note_edit(&mut self, edited: &BStr) {
        for source in self.steps.compiled_into.get(edited).into_iter().flatten() {
            self.uncompiled.insert(source.clone(), edited.into());
        }
    }

    /// Of a build that has succeeded: what it has left out, as a sentence with no full stop.
    pub fn overlooked(&self) -> Option<String> {
        let (product, cause) = self.uncompiled.first_key_value().or(self.unlinked.first_key_value())?;
        Some(format!("The build left {} as it was, though {} has changed", visible(product), visible(cause)))
    }

    pub fn add(&mut self, build: &Finished, files: &Files) {
        let Finished { version, start, lookups, .. } = *build;
        let is_whole = matches!(lookups.unknown, None | Some(Unknown::Changing(_) | Unknown::Interrupted));
        self.is_hindered |= matches!(lookups.unknown, Some(Unknown::Hindered(_)));
        self.add_outside(build, is_whole, files);
        self.inside.add(&version.real_folder(), lookups);
        self.is_inside_whole = is_whole && *start == BuildStart::Clean;
        self.add_steps(&lookups.steps, &version.folder);
    }

    fn add_steps(&mut self, new: &BuildSteps, folder: &Path) {
        let compiled: BTreeSet<_> = new.compiled_into.values().flatten().collect();
        self.uncompiled.retain(|source, _| !compiled.contains(source));
        for object in &new.written {
            for product in self.steps.linked_into.get(object).into_iter().flatten() {
                self.unlinked.insert(product.clone(), object.clone());
            }
        }
        // Archivers and linkers also write files that they then remove.
        self.unlinked.retain(|product, _| !new.written.contains(product) && folder.join(path_of(product)).exists());

        // What was compiled again may include other files now.
        for sources in self.steps.compiled_into.values_mut() {
            sources.retain(|source| !compiled.contains(source));
        }
        for (name, sources) in &new.compiled_into {
            self.steps.compiled_into.entry(name.clone()).or_default().extend(sources.iter().cloned());
        }
        for (object, products) in &new.linked_into {
            self.steps.linked_into.entry(object.clone()).or_default().extend(products.iter().cloned());
        }
    }

    fn add_outside(&mut self, build: &Finished, is_whole: bool, files: &Files) {
        let Finished { version, workspace, words, lookups, .. } = *build;
        let folder = version.real_folder();
        let is_wanted = |input: &InputFile| !input.path().starts_with(&folder) && is_lasting(input, workspace);
        for input in files.some_inputs(lookups, is_wanted) {
            let input = match input {
                LateInput::Known(input) => input,
                // The tester may have edited it during the build. It will count as changed.
                LateInput::Changed(input) if input.path().starts_with(&workspace.root) => input,
                LateInput::Changed(_) => continue,
            };
            self.outside.insert(input.path.clone(), input);
        }
        if !is_whole {
            let named = words.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file());
            let inputs = named.flat_map(|path| files.resolve(path, Purpose::Look).unwrap_or_default());
            self.outside.extend(inputs.filter(is_wanted).map(|input| (input.path.clone(), input)));
        }
    }
}

/// The paths in a build's own folder that it looked up, relative to that.
#[derive(Default, Serialize, Deserialize)]
pub struct LookedUp {
    files: HashSet<BString>,
    listed: HashSet<BString>,
    absent: HashSet<BString>,
    read_by_others: HashSet<BString>,
}

fn bytes_of(path: &Path) -> &BStr {
    path.as_os_str().as_encoded_bytes().into()
}

impl LookedUp {
    fn add(&mut self, folder: &Path, lookups: &Lookups) {
        for input in lookups.outline() {
            let Ok(name) = input.path().strip_prefix(folder) else { continue };
            let names = match input.state {
                FileState::Absent => &mut self.absent,
                FileState::Folder { listing: Some(_), .. } => &mut self.listed,
                _ => &mut self.files,
            };
            names.insert(bytes_of(name).into());
        }
        self.read_by_others.extend(lookups.steps.read_by_others.iter().cloned());
    }

    /// Whether any program but a compiler read the file `name`.
    pub fn is_read_by_others(&self, name: &Path) -> bool {
        self.read_by_others.contains(bytes_of(name))
    }

    /// Whether the build read the file `name`, or asked about it.
    pub fn has(&self, name: &Path) -> bool {
        self.files.contains(bytes_of(name))
    }

    /// Whether the build could tell that there is a file `name`, or that there is none.
    pub fn notices(&self, name: &Path) -> bool {
        let is_listed = name.parent().is_some_and(|parent| self.listed.contains(bytes_of(parent)));
        self.has(name) || is_listed || name.ancestors().any(|path| self.absent.contains(bytes_of(path)))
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
        self.read_build_inputs().unwrap_or_default().outside.into_values().collect()
    }

    pub fn changed_build_input(&self, files: &Files) -> Option<InputFile> {
        self.build_inputs().into_iter().find(|input| files.has_changed(input))
    }

    /// `None` unless that is known of the whole build.
    pub fn looked_up_by_build(&self) -> Option<LookedUp> {
        self.read_build_inputs().filter(|inputs| inputs.is_inside_whole).map(|inputs| inputs.inside)
    }

    /// A build that goes on from the last one looks up only a part of what it depends on, so it adds to that one's.
    pub(super) fn build_inputs_before(&self, start: &BuildStart) -> BuildInputs {
        let BuildStart::FromLastBuild { edited, .. } = start else { return BuildInputs::default() };
        let mut inputs = self.read_build_inputs().unwrap_or_default();
        for name in edited {
            inputs.note_edit(bytes_of(name));
        }
        inputs
    }

    pub(super) fn keep_build_inputs(&self, inputs: &BuildInputs) -> Result<()> {
        let file = self.inputs_file();
        fs::write(&file, encode(inputs)).cannot("write", &file)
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
