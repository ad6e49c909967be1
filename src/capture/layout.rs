//! Where a call's files go in the data directory, and how the paths that it was given change with that.
//!
//! Of the project, and of each temporary folder, a grain gets the innermost folder that holds all that the call used.
//! That leaves out the names above it, which are the likeliest to be random.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::call::{Call, CallFiles, FolderUsage, Original, bytes_of};
use super::mentions::{has_path_at, paths_below, without_climbing};
use super::random_names::Renames;
use super::settings::Settings;
use super::words::Word;
use super::zones::{Root, Zone, Zones};
use crate::inputs::{as_path, is_systems};

/// How closely a grain follows its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// As a person would write it, and alike for calls that differ only by chance.
    Short,
    /// The same, but an absolute path stays one, for a call that prints the paths that it is given.
    FullPaths,
    /// With the names, permissions and variables that the call had, since it does something else without them.
    Exact,
}

/// What a layout has to find room for, besides the call's files.
pub(super) struct Needs<'a> {
    /// All the text that could hold paths.
    pub texts: Vec<&'a [u8]>,
    /// The names of the files that hold its input, at the top of the data directory.
    pub input_files: Vec<String>,
}

pub(super) struct Layout {
    bases: Vec<Base>,
    renames: Renames,
    aliases: Vec<Replacement>,
    replacements: Vec<Replacement>,
    /// The folder of the data directory in which the call starts. `None` if it never uses the one that it had.
    pub folder: Option<PathBuf>,
}

/// A folder that the grain gets.
struct Base {
    root: Root,
    original: PathBuf,
    /// From the data directory.
    place: PathBuf,
}

struct Replacement {
    path: BString,
    with: Word,
}

impl Layout {
    pub fn new(call: &Call, needs: &Needs, settings: &Settings, style: Style) -> Self {
        let aliases = call.files.aliases.iter();
        let aliases =
            longest_first(aliases.map(|(path, real)| Replacement { path: path.clone(), with: Word::of(real) }));
        let texts: Vec<_> = needs.texts.iter().map(|text| unaliased(text, &aliases)).collect();
        let folder = as_path(&call.folder);
        let uses_folder =
            settings.zones.zone_of(folder).is_copied() && (style == Style::Exact || is_used(folder, call));
        let folder = uses_folder.then_some(folder);

        let mut bases = bases_of(call, folder, &texts, &settings.zones, style);
        place_bases(&mut bases, call, needs);
        let mut renames = Renames::default();
        if style != Style::Exact {
            let below_bases = call.files.all().filter(|(path, _)| bases.iter().any(|base| base.has_below(path)));
            let named_in = texts.iter().map(|text| &**text).chain(folder.map(bytes_of));
            renames = Renames::new(below_bases.collect(), named_in, &settings.zones);
        }
        let replacements = replacements_for(&bases, settings);
        let mut layout = Self { bases, renames, aliases, replacements, folder: None };
        layout.folder = folder.and_then(|folder| layout.place_of(folder, &settings.zones));
        layout
    }

    /// From the data directory, if the grain gets it.
    pub fn place_of(&self, path: &Path, zones: &Zones) -> Option<PathBuf> {
        let base = self.bases.iter().find(|base| zones.root_of(path) == Some(&base.root))?;
        let below = self.renames.apply(bytes_of(path.strip_prefix(&base.original).ok()?));
        Some(base.place.iter().chain(as_path(&below)).collect())
    }

    /// `text` with the paths that the grain has in the place of those that the call had.
    pub fn rewritten(&self, text: &[u8]) -> Word {
        replaced(&unaliased(text, &self.aliases), &self.replacements, &self.renames)
    }
}

impl Base {
    fn has_below(&self, path: &Path) -> bool {
        path != self.original && path.starts_with(&self.original)
    }
}

fn is_used(folder: &Path, call: &Call) -> bool {
    let is_passed = matches!(call.files.get(folder), Some(Original::Folder { usage: FolderUsage::Passed, .. }));
    !is_passed || call.files.all().any(|(path, _)| path != folder && path.starts_with(folder))
}

/// The base that holds `folder` comes first.
fn bases_of(call: &Call, folder: Option<&Path>, texts: &[Cow<[u8]>], zones: &Zones, style: Style) -> Vec<Base> {
    let mut needed: Vec<PathBuf> = folder.into_iter().map(Path::to_owned).collect();
    for text in texts {
        for root in zones.roots().iter().filter(|root| root.zone.is_copied()) {
            let named = paths_below(text, bytes_of(&root.path)).filter(|path| zones.root_of(path) == Some(root));
            needed.extend(named.flat_map(|path| folders_for(path, root, call)));
        }
    }
    for (path, entry) in call.files.all() {
        match entry.original {
            Original::Absent | Original::Folder { usage: FolderUsage::Passed, .. } => {}
            Original::Folder { .. } => needed.push(path.to_owned()),
            Original::File { .. } | Original::Link(_) => needed.extend(path.parent().map(Path::to_owned)),
        }
    }
    let mut bases: Vec<Base> = Vec::new();
    for folder in needed {
        let Some(root) = zones.root_of(&folder).filter(|root| root.zone.is_copied()) else { continue };
        match bases.iter_mut().find(|base| base.root == *root) {
            Some(base) => base.original = common_folder(&base.original, &folder),
            None => {
                let original = if style == Style::Exact { root.path.clone() } else { folder };
                bases.push(Base { root: root.clone(), original, place: PathBuf::new() });
            }
        }
    }
    bases
}

/// The folders that a base must hold for `path` to mean the same below it.
fn folders_for(path: &Path, root: &Root, call: &Call) -> Vec<PathBuf> {
    let before_climbing: PathBuf = path.iter().take_while(|name| *name != "..").collect();
    let ends = [before_climbing, without_climbing(path)];
    ends.iter().filter_map(|end| folder_for(end, root, &call.files, as_path(&call.folder))).collect()
}

fn folder_for(path: &Path, root: &Root, files: &CallFiles, own_folder: &Path) -> Option<PathBuf> {
    let top = root.path.join(path.strip_prefix(&root.path).ok()?.iter().next().unwrap_or_default());
    // Such text is data, or the folder itself, for which a session has its own.
    if root.zone == Zone::Temporary && (path == root.path || files.get(&top).is_none()) {
        return None;
    }
    // The name of a folder that it is given may matter, unless that is its own or the suite's temporary one.
    let is_whole = own_folder.starts_with(path) || path == root.path || (root.zone == Zone::Temporary && path == top);
    let innermost = if is_whole { path } else { path.parent()? };
    let is_folder = |above: &&Path| *above == root.path || matches!(files.get(above), Some(Original::Folder { .. }));
    innermost.ancestors().find(is_folder).map(Path::to_owned)
}

fn common_folder(one: &Path, other: &Path) -> PathBuf {
    one.iter().zip(other).take_while(|(one, other)| one == other).map(|(name, _)| name).collect()
}

/// The first base is the data directory itself, unless the call would then see what else is there.
fn place_bases(bases: &mut [Base], call: &Call, needs: &Needs) {
    let mut counts = BTreeMap::new();
    for base in bases.iter_mut() {
        let name = if base.root.zone == Zone::Temporary { "tmp" } else { "project" };
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        base.place = if *count == 1 { name.into() } else { format!("{name}{count}").into() };
    }
    let Some((first, others)) = bases.split_first_mut() else { return };
    let is_listed =
        matches!(call.files.get(&first.original), Some(Original::Folder { usage: FolderUsage::Listed, .. }));
    let mut neighbours = others.iter().map(|base| base.place.as_path()).chain(needs.input_files.iter().map(Path::new));
    if !neighbours.any(|name| is_listed || call.files.get(&first.original.join(name)).is_some()) {
        first.place = PathBuf::new();
    }
}

fn replacements_for(bases: &[Base], settings: &Settings) -> Vec<Replacement> {
    let below = |variable, place: &Path| {
        let mut word = Word::default();
        word.push_variable(variable);
        if place != Path::new("") {
            word.push_text(&[b"/", bytes_of(place)].concat());
        }
        word
    };
    let replacement = |path: &Path, with| Replacement { path: bytes_of(path).into(), with };
    let mut all: Vec<_> = bases.iter().map(|base| replacement(&base.original, below("data", &base.place))).collect();
    let version = &settings.zones.version;
    if !is_systems(version) {
        all.push(replacement(version, below("version", Path::new(""))));
    }
    // A session has the subject on its PATH.
    let name = settings.stand_in.file_name().unwrap_or_default();
    for path in [&settings.stand_in, &settings.program] {
        all.push(replacement(path, Word::of(name.as_encoded_bytes())));
    }
    longest_first(all.into_iter())
}

fn longest_first(all: impl Iterator<Item = Replacement>) -> Vec<Replacement> {
    all.sorted_by_key(|replacement| std::cmp::Reverse(replacement.path.len())).collect()
}

fn unaliased<'a>(text: &'a [u8], aliases: &[Replacement]) -> Cow<'a, [u8]> {
    if aliases.is_empty() {
        return text.into();
    }
    replaced(text, aliases, &Renames::default()).with_markers().into()
}

fn replaced(text: &[u8], replacements: &[Replacement], renames: &Renames) -> Word {
    let mut word = Word::default();
    let mut copied = 0;
    for start in text.find_iter("/") {
        if start < copied {
            continue;
        }
        if let Some(found) = replacements.iter().find(|replacement| has_path_at(text, start, &replacement.path)) {
            word.push_text(&renames.apply(&text[copied..start]));
            word.append(&found.with);
            copied = start + found.path.len();
        }
    }
    word.push_text(&renames.apply(&text[copied..]));
    word
}
