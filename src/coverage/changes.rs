//! What differs between the sources of two versions, as functions of the old one's instrumented build.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::ByteSlice;

use super::source::{Item, Language, file_name};
use super::spread::{Program, SourceFile};
use super::{Impact, Map};
use crate::model::Hash;

/// Files that are for people, unless the code names them.
const PAPERS: [&str; 11] = [
    "README",
    "CHANGELOG",
    "CHANGES",
    "CONTRIBUTING",
    "LICENSE",
    "LICENCE",
    "COPYING",
    "AUTHORS",
    ".GITIGNORE",
    ".CLANG-FORMAT",
    ".EDITORCONFIG",
];

/// The extensions of files that C code includes, but that may as well be a part of a makefile.
const FRAGMENTS: [&str; 5] = ["inc", "def", "inl", "tpp", "tbl"];

/// The files of one version, by relative path.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    code: BTreeMap<String, Vec<u8>>,
    others: BTreeMap<String, Hash>,
    /// The text of those `others` that code may include, and which then depend on its names.
    fragments: BTreeMap<String, Vec<u8>>,
}

impl Sources {
    pub fn add(&mut self, path: String, bytes: Vec<u8>) {
        if Language::of(&path, Language::C).is_some() && !is_build_script(&path) {
            self.code.insert(path, bytes);
            return;
        }
        self.add_data(path.clone(), &bytes);
        if is_fragment(&path) {
            self.fragments.insert(path, bytes);
        }
    }

    /// Adds a file that is never taken for code.
    pub fn add_data(&mut self, path: String, bytes: &[u8]) {
        self.others.insert(path, Hash::of(bytes));
    }

    pub fn has_same_code(&self, other: &Self) -> bool {
        self.code == other.code
    }

    /// The files of code that are not the same in `other`.
    pub fn changed_code<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.code.iter().filter(|(path, text)| other.code.get(*path) != Some(text)).map(|(path, _)| path.as_str())
    }

    fn is_paper(&self, path: &str) -> bool {
        let stem = path.strip_suffix(".md").or(path.strip_suffix(".txt")).unwrap_or(path);
        PAPERS.contains(&file_name(stem).to_uppercase().as_str()) && !self.is_named_in_code(path)
    }

    fn is_named_in_code(&self, path: &str) -> bool {
        let endings = ['"', '>'].map(|closing| format!("{}{closing}", file_name(path)));
        let mut texts = self.code.values().chain(self.fragments.values());
        texts.any(|text| endings.iter().any(|ending| text.contains_str(ending)))
    }
}

/// Whether it is C or C++, or what those may include.
pub fn is_c_family(path: &str) -> bool {
    is_fragment(path) || Language::of(path, Language::C).is_some_and(|language| language != Language::Rust)
}

fn is_fragment(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| FRAGMENTS.contains(&extension))
}

/// It is a part of the build, like a makefile.
fn is_build_script(path: &str) -> bool {
    file_name(path) == "build.rs"
}

/// A file that differs between two versions, and is not code.
pub struct OtherChange<'a> {
    pub path: &'a str,
    /// Whether only one of them has it.
    pub comes_or_goes: bool,
    /// Whether it is a file for people, such as a README.
    pub is_paper: bool,
    /// Whether the new code may include it.
    pub is_named_in_code: bool,
}

impl Impact {
    /// `map` is of the old version. `bears_on_build` tells of a change to a file that is not code.
    pub fn between(old: &Sources, new: &Sources, map: &Map, bears_on_build: impl Fn(OtherChange) -> bool) -> Self {
        let is_cpp = |path: &String| Language::of(path, Language::C) == Some(Language::Cpp);
        let headers = if old.code.keys().chain(new.code.keys()).any(is_cpp) { Language::Cpp } else { Language::C };
        let parse = |path: &str, text: Option<&Vec<u8>>| -> Vec<Item> {
            Language::of(path, headers).zip(text).map(|(language, text)| language.items(text)).unwrap_or_default()
        };
        let mut compiled: HashMap<Option<&str>, Vec<usize>> = HashMap::new();
        for (bit, function) in map.functions.iter().enumerate() {
            if !is_build_script(&function.file) {
                compiled.entry(source_of(&function.file, old)).or_default().push(bit);
            }
        }
        let paths: BTreeSet<_> = old.code.keys().chain(new.code.keys()).collect();
        let files = paths.into_iter().map(|path| {
            let (before, after) = (old.code.get(path), new.code.get(path));
            SourceFile {
                path,
                old: parse(path, before),
                new: (before != after).then(|| parse(path, after)),
                comes_or_goes: before.is_none() || after.is_none(),
                compiled: compiled.remove(&Some(path.as_str())).unwrap_or_default(),
            }
        });
        // A change to one of these is among those of the other files.
        let fragments = old.fragments.iter().filter(|(path, _)| old.is_named_in_code(path)).map(|(path, text)| {
            SourceFile { path, old: headers.items(text), new: None, comes_or_goes: false, compiled: Vec::new() }
        });
        let files: Vec<_> = files.chain(fragments).collect();
        let mut impact = Program::new(&files, map).impact(&compiled.remove(&None).unwrap_or_default());
        let others: BTreeSet<_> = old.others.keys().chain(new.others.keys()).collect();
        let changed = others.into_iter().filter(|path| old.others.get(*path) != new.others.get(*path));
        let changed = changed.filter(|path| {
            bears_on_build(OtherChange {
                path,
                comes_or_goes: !old.others.contains_key(*path) || !new.others.contains_key(*path),
                is_paper: old.is_paper(path) && new.is_paper(path),
                is_named_in_code: new.is_named_in_code(path),
            })
        });
        impact.unexplained.splice(0..0, changed.map(|path| format!("{path} changed, and is not C, C++ or Rust code")));
        impact
    }
}

/// The source that the compiler knew as `file`: the one that is the longest end of that path.
fn source_of<'a>(file: &str, sources: &'a Sources) -> Option<&'a str> {
    let mut ends = [file].into_iter().chain(file.match_indices('/').map(|(slash, _)| &file[slash + 1..]));
    ends.find_map(|end| sources.code.get_key_value(end)).map(|(path, _)| path.as_str())
}
