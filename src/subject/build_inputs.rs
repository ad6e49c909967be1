//! What a build looked up, which is kept in a file beside its folder.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::Located;
use super::build::BuildStart;
use crate::coverage::is_c_family;
use crate::inputs::{Files, LateInput, Lookups, Purpose};
use crate::model::text::visible;
use crate::model::{Context, FileState, InputFile, Result, Unknown};
use crate::store::encoding::{decode, encode};
use crate::workspace::{STATE_FOLDER, Workspace};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct BuildInputs {
    /// Files outside its folder. If one changes, the version is built again.
    outside: BTreeMap<BString, InputFile>,
    /// `None` unless the whole build was watched.
    inside: Option<LookedUp>,
    /// As [`Lookups::readers`], over all the builds since the last clean one.
    readers: BTreeMap<BString, BTreeSet<BString>>,
    /// The files that a build must read again because of an edit, each with the file that was edited.
    unread: BTreeMap<BString, BString>,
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

fn is_source(name: &BString) -> bool {
    is_c_family(&name.to_str_lossy())
}

impl BuildInputs {
    /// A makefile may not know that a source includes a header. The earlier builds show it.
    fn note_edit(&mut self, edited: BString) {
        let Some(readers) = self.readers.get(&edited) else { return };
        let sources = readers.iter().filter(|first| is_source(first));
        for name in sources.chain([&edited]) {
            self.unread.insert(name.clone(), edited.clone());
        }
    }

    /// Of a build that has succeeded: what it has left out, as a sentence with no full stop.
    pub fn overlooked(&self) -> Option<String> {
        let (unread, edited) = self.unread.first_key_value()?;
        Some(format!("The build did not read {} again after the edit of {}", visible(unread), visible(edited)))
    }

    pub fn add(&mut self, build: &Finished, files: &Files) {
        let Finished { version, start, lookups, .. } = *build;
        let is_whole = matches!(lookups.unknown, None | Some(Unknown::Changing(_) | Unknown::Interrupted));
        self.is_hindered |= matches!(lookups.unknown, Some(Unknown::Hindered(_)));
        if self.is_hindered {
            self.unread.clear();
        }
        self.add_outside(build, is_whole, files);
        self.inside =
            (is_whole && *start == BuildStart::Clean).then(|| LookedUp::below(&version.real_folder(), lookups));

        // What was compiled again may include other files now.
        let compiled: BTreeSet<_> = lookups.readers.values().flatten().filter(|first| is_source(first)).collect();
        for readers in self.readers.values_mut() {
            readers.retain(|first| !compiled.contains(first));
        }
        for (name, readers) in &lookups.readers {
            self.readers.entry(name.clone()).or_default().extend(readers.iter().cloned());
        }
        self.readers.retain(|_, readers| !readers.is_empty());
        // An edited file that its readers no longer want need not be read.
        self.unread.retain(|name, _| !lookups.readers.contains_key(name) && self.readers.contains_key(name));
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
}

fn bytes_of(path: &Path) -> &BStr {
    path.as_os_str().as_encoded_bytes().into()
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
            names.insert(bytes_of(name).into());
        }
        looked_up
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
        self.read_build_inputs()?.inside
    }

    /// A build that goes on from the last one looks up only a part of what it depends on, so it adds to that one's.
    pub(super) fn build_inputs_before(&self, start: &BuildStart) -> BuildInputs {
        let BuildStart::FromLastBuild { edited } = start else { return BuildInputs::default() };
        let mut inputs = self.read_build_inputs().unwrap_or_default();
        for name in edited {
            inputs.note_edit(bytes_of(name).into());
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
