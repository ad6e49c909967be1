//! The files that a grain is given, and the lines that make what version control cannot hold: empty folders, links,
//! permissions, odd names, and the session's own paths in a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::draft::operand;
use super::layout::Style;
use super::words::{Piece, Word, marker, quoted};
use crate::model::{Hash, text};
use crate::workspace::{CONFIG_FILE, FileCopy};

pub(super) struct Preparation {
    subject_name: String,
    style: Style,
    /// By the paths that they are stored under.
    copies: BTreeMap<PathBuf, FileCopy>,
    /// The names to give back, each at a path whose folders have theirs back.
    odd_names: BTreeSet<PathBuf>,
    /// The folders that hold nothing that makes them.
    folders: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, Word>,
    /// By variable, the files that hold its marker.
    with_markers: BTreeMap<&'static str, BTreeSet<PathBuf>>,
    modes: BTreeMap<PathBuf, u32>,
}

impl Preparation {
    pub fn new(subject_name: &str, style: Style) -> Self {
        Self {
            subject_name: subject_name.to_owned(),
            style,
            copies: BTreeMap::new(),
            odd_names: BTreeSet::new(),
            folders: BTreeSet::new(),
            links: BTreeMap::new(),
            with_markers: BTreeMap::new(),
            modes: BTreeMap::new(),
        }
    }

    /// How a script calls one of the system's programs. The subject may go by its name.
    pub fn utility(&self, name: &str) -> String {
        if name == self.subject_name { format!("command -p {name}") } else { name.to_owned() }
    }

    /// A folder comes before what it holds.
    pub fn add_folder(&mut self, place: PathBuf, mode: u32) {
        let Some(parent) = place.parent() else { return };
        self.folders.remove(parent);
        self.note_mode(&place, mode, 0o755);
        self.folders.insert(place);
    }

    pub fn add_link(&mut self, place: PathBuf, target: Word) {
        self.links.insert(place, target);
    }

    pub fn add_file(&mut self, place: PathBuf, content: &Word, mode: u32) {
        for piece in content.pieces() {
            if let Piece::Variable(name) = piece {
                self.with_markers.entry(name).or_default().insert(place.clone());
            }
        }
        let is_executable = mode & 0o100 != 0;
        self.note_mode(&place, mode, if is_executable { 0o755 } else { 0o644 });
        for path in place.ancestors() {
            self.folders.remove(path);
            if path.file_name().is_some_and(is_odd) {
                self.odd_names.insert(path.to_owned());
            }
        }
        let stored = place.iter().map(stored_name).collect();
        self.copies.insert(stored, FileCopy { bytes: content.with_markers(), is_executable });
    }

    /// What others may do mostly comes from the umask, and what the owner may do from a test.
    fn note_mode(&mut self, place: &Path, mode: u32, of_copy: u32) {
        let telling = if self.style != Style::Exact { 0o700 } else { 0o777 };
        if mode & telling != of_copy & telling {
            self.modes.insert(place.to_owned(), mode);
        }
    }

    /// The lines, and the files by their paths from the data directory.
    pub fn finish(self) -> (String, BTreeMap<PathBuf, FileCopy>) {
        let mut lines = String::new();
        let mut add = |utility: &str, arguments: String| {
            lines.push_str(&format!("{} {arguments}\n", self.utility(utility)));
        };
        for path in &self.odd_names {
            let stored = path.with_file_name(stored_name(path.file_name().unwrap_or_default()));
            add("mv", operands([&stored, path]));
        }
        if !self.folders.is_empty() {
            add("mkdir", format!("-p {}", operands(&self.folders)));
        }
        for (place, target) in &self.links {
            add("ln", format!("-s -- {} {}", target.quoted(), operands([place])));
        }
        for (name, files) in &self.with_markers {
            add("sed", format!("-i \"s|{}|${name}|g\" {}", marker(name), operands(files)));
        }
        // A folder last, since it may then be closed.
        for (place, mode) in self.modes.iter().rev() {
            add("chmod", format!("{mode:03o} {}", operands([place])));
        }
        (lines, self.copies)
    }
}

fn operands<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    paths.into_iter().map(|path| quoted(&operand(path))).collect::<Vec<_>>().join(" ")
}

/// Whether git, Gristmill or another system would take a file of this name for something else.
fn is_odd(name: &OsStr) -> bool {
    const MEANINGFUL: [&str; 5] = [".git", ".gitignore", ".gitattributes", ".gitmodules", CONFIG_FILE];
    let Some(name) = name.to_str() else { return true };
    MEANINGFUL.contains(&name) || name.contains(char::is_control) || name.trim() != name || text::composed(name) != name
}

fn stored_name(name: &OsStr) -> PathBuf {
    if !is_odd(name) {
        return name.into();
    }
    let letters: String = name.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    format!("{letters}-{}", &Hash::of(name.as_encoded_bytes()).short()[..6]).into()
}
