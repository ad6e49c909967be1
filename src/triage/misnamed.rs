//! Files that are nearly grains or tests. Nothing runs them, so without a warning a tester would think that they pass.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::model::Problem;
use crate::model::text::counted;
use crate::workspace::config::Paths;
use crate::workspace::{Kind, STATE_FOLDER, Workspace};

/// So many files are named, and the rest are counted.
const MOST_WARNINGS: usize = 20;

const GRAIN_EXTENSIONS: &[&str] = &["gr", "rg", "grain", "grains", "grn"];
const TEST_EXTENSIONS: &[&str] = &["ts", "st", "test", "tst"];
/// What lines of input are often saved as. These only count in the grains folder.
const SCRIPT_EXTENSIONS: &[&str] = &["txt", "sh", "sql"];
/// What a folder may be called that was meant to be the grains folder.
const GRAIN_FOLDERS: &[&str] = &["grains", "grain"];

const NOTE_PREFIXES: &[&str] = &["readme", "license", "licence", "copying"];
/// Emacs's locks and autosaves, office locks, and the attributes that macOS writes beside a file.
const LEFTOVER_PREFIXES: &[&str] = &[".#", "#", ".~", "._"];
const LEFTOVER_SUFFIXES: &[&str] =
    &["~", ".bak", ".bck", ".orig", ".rej", ".save", ".tmp", ".swp", ".swo", ".swn", "-swp", ".crswap", "___"];
/// Where tools keep their own copies of the tester's files.
const TOOL_FOLDERS: &[&str] = &[STATE_FOLDER, ".git", ".hg", ".jj", ".svn", ".history", ".idea", ".vscode"];

/// A file that was probably meant to be a grain or a test. Paths are relative to the workspace.
struct Misnamed {
    file: PathBuf,
    kind: Kind,
    /// Where it would count as one.
    wanted: PathBuf,
}

/// What a file's name was probably meant to be.
struct Guess {
    kind: Kind,
    stem: String,
}

/// A folder to look in.
struct Place {
    folder: PathBuf,
    depth: usize,
    /// Not everywhere, since `.ts` is TypeScript too.
    may_hold_tests: bool,
}

/// A warning for each file that is nearly a grain or a test, with what to rename or move.
pub(super) fn warnings(workspace: &Workspace) -> Vec<Problem> {
    let misnamed = find(workspace);
    let mut warnings = Vec::new();
    for file in misnamed.iter().take(MOST_WARNINGS) {
        warnings.push(file.warning(workspace));
    }
    if misnamed.len() > MOST_WARNINGS {
        let more = counted(misnamed.len() - MOST_WARNINGS, "more file");
        let problem = Problem::new(format!("and {more} that may be meant as grains or tests"));
        warnings.push(problem.hint("mend those above, and check again"));
    }
    warnings
}

/// In the order of their paths.
fn find(workspace: &Workspace) -> Vec<Misnamed> {
    let loaded = loaded_files(workspace);
    let mut found = BTreeMap::new();
    for place in places(workspace) {
        for file in place.files(&workspace.root) {
            if loaded.contains(file.as_path()) || found.contains_key(&file) {
                continue;
            }
            if let Some(misnamed) = Misnamed::of(&file, &place, &workspace.config.paths) {
                found.insert(file, misnamed);
            }
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    // Through a link, or where the file system ignores case, a file may be loaded under another path.
    let real_path = |file: &Path| workspace.root.join(file).canonicalize().ok();
    let really_loaded: HashSet<_> = loaded.into_iter().filter_map(real_path).collect();
    found.retain(|file, _| real_path(file).is_some_and(|path| !really_loaded.contains(&path)));
    found.into_values().collect()
}

fn loaded_files(workspace: &Workspace) -> HashSet<&Path> {
    let universe = &workspace.universe;
    let mut files = HashSet::new();
    files.extend(universe.grains.values().map(|source| source.file.as_path()));
    files.extend(universe.tests.values().map(|source| source.file.as_path()));
    files.extend(universe.suites.values().map(|source| source.file.as_path()));
    files.extend(workspace.config.paths.versions.as_deref());
    files
}

/// The most particular come first, since the first place that holds a file says where it should go. The rest of the
/// workspace is left alone: it may hold whole versions of the subject.
fn places(workspace: &Workspace) -> Vec<Place> {
    let paths = &workspace.config.paths;
    let top = Path::new("");
    let mut folders = vec![paths.grains.clone()];
    for parent in [paths.grains.parent().unwrap_or(top), &paths.universe, top] {
        folders.extend(grain_folders_in(&workspace.root, parent));
    }
    folders.push(paths.suites.clone());
    folders.push(paths.specs.clone());
    folders.push(paths.universe.clone());
    let mut places = Vec::new();
    for folder in folders {
        if places.iter().all(|place: &Place| place.folder != folder) {
            places.push(Place { folder, depth: usize::MAX, may_hold_tests: true });
        }
    }
    places.push(Place { folder: top.to_owned(), depth: 1, may_hold_tests: false });
    places
}

/// The folders directly in `parent` that are named like a grains folder.
fn grain_folders_in(root: &Path, parent: &Path) -> Vec<PathBuf> {
    let Ok(entries) = root.join(parent).read_dir() else { return Vec::new() };
    let mut folders = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if GRAIN_FOLDERS.contains(&name.trim()) {
            folders.push(parent.join(entry.file_name()));
        }
    }
    folders
}

impl Place {
    /// Hidden files too. What cannot be listed is left out, since loading the universe reports it.
    fn files(&self, root: &Path) -> Vec<PathBuf> {
        let is_a_tools = |entry: &DirEntry| TOOL_FOLDERS.iter().any(|name| entry.file_name() == *name);
        let walk = WalkDir::new(root.join(&self.folder)).follow_links(true).min_depth(1).max_depth(self.depth);
        let mut files = Vec::new();
        for entry in walk.into_iter().filter_entry(|entry| !is_a_tools(entry)).flatten() {
            if entry.file_type().is_file()
                && let Ok(file) = entry.path().strip_prefix(root)
            {
                files.push(file.to_owned());
            }
        }
        files
    }
}

impl Misnamed {
    fn of(file: &Path, place: &Place, paths: &Paths) -> Option<Self> {
        let name = file.file_name()?.to_string_lossy();
        if is_leftover(&name) {
            return None;
        }
        let below = file.strip_prefix(&place.folder).ok()?;
        // A grains folder that is the whole workspace holds all sorts of files.
        let is_among_grains = place.folder == paths.grains && paths.grains != Path::new("");
        let guess = match guess_from_extension(&name) {
            Some(guess) => guess,
            None if is_among_grains && !is_hidden(below) => guess_from_script(&name)?,
            None => return None,
        };
        if guess.kind == Kind::Test && !place.may_hold_tests {
            return None;
        }
        let home = folder_of(guess.kind, paths);
        let below_home = file.strip_prefix(home).unwrap_or(below);
        let mut wanted = home.to_owned();
        for folder in below_home.parent()? {
            wanted.push(folder.to_string_lossy().trim_start_matches('.'));
        }
        wanted.push(guess.file_name());
        // Such a file is new since the universe was loaded.
        if wanted == file {
            return None;
        }
        Some(Self { file: file.to_owned(), kind: guess.kind, wanted })
    }

    fn warning(&self, workspace: &Workspace) -> Problem {
        let noun = if self.kind == Kind::Grain { "grain" } else { "test" };
        let home = folder_of(self.kind, &workspace.config.paths);
        let reason = match self.file.strip_prefix(home) {
            Err(_) => format!("it is outside `{}`", home.display()),
            Ok(below) if is_hidden(below) => "hidden names are passed over".to_owned(),
            Ok(below) if below.to_string_lossy().ends_with(char::is_whitespace) => {
                "its name ends in a space".to_owned()
            }
            Ok(_) => format!("its name does not end in `{}`", self.kind.extension()),
        };
        let verb = if self.wanted.parent() == self.file.parent() { "rename" } else { "move" };
        let wanted = self.wanted.display();
        let hint = if workspace.root.join(&self.wanted).exists() {
            format!("if it is one, {verb} it to a name like `{wanted}`, which is taken")
        } else {
            format!("if it is one, {verb} it to `{wanted}`")
        };
        Problem::new(format!("`{}` does not run as a {noun}: {reason}", self.file.display())).hint(hint)
    }
}

impl Guess {
    fn file_name(&self) -> String {
        let stem = self.stem.trim_start_matches('.');
        let stem = if stem.is_empty() { "unnamed" } else { stem };
        format!("{stem}{}", self.kind.extension())
    }
}

fn folder_of(kind: Kind, paths: &Paths) -> &Path {
    if kind == Kind::Grain { &paths.grains } else { &paths.universe }
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether an editor or a merge left a file of this name.
fn is_leftover(name: &str) -> bool {
    let name = name.to_lowercase();
    LEFTOVER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || LEFTOVER_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// For `bug.gr` itself, and for `bug.GR`, `bug.grain`, `bug.gr copy` and `bug.gr.txt`.
fn guess_from_extension(name: &str) -> Option<Guess> {
    let (stem, extension) = name.rsplit_once('.')?;
    let extension = extension.split_whitespace().next().unwrap_or_default().to_lowercase();
    if GRAIN_EXTENSIONS.contains(&extension.as_str()) {
        return Some(Guess { kind: Kind::Grain, stem: stem.to_owned() });
    }
    if TEST_EXTENSIONS.contains(&extension.as_str()) {
        return Some(Guess { kind: Kind::Test, stem: stem.to_owned() });
    }
    // Swap files have this form, with more endings than can be listed.
    if name.starts_with('.') {
        return None;
    }
    let (stem, inner) = stem.rsplit_once('.')?;
    let kind = match inner.to_lowercase().as_str() {
        "gr" => Kind::Grain,
        "ts" => Kind::Test,
        _ => return None,
    };
    Some(Guess { kind, stem: stem.to_owned() })
}

/// For `bug`, `bug.txt` and the like.
fn guess_from_script(name: &str) -> Option<Guess> {
    let lowercase = name.to_lowercase();
    if NOTE_PREFIXES.iter().any(|prefix| lowercase.starts_with(prefix)) {
        return None;
    }
    let stem = match name.trim_end().rsplit_once('.') {
        None => name.trim_end(),
        Some((stem, extension)) if SCRIPT_EXTENSIONS.contains(&extension.to_lowercase().as_str()) => stem,
        Some(_) => return None,
    };
    Some(Guess { kind: Kind::Grain, stem: stem.to_owned() })
}
