//! The functions and blocks of an instrumented build, and reading the counters that its programs leave.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{gcc, llvm};
use crate::model::{Context, Coverage, Problem, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// As the compiler saw it, less the folder of the build.
    pub file: String,
    pub line: u32,
}

impl std::fmt::Display for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({}:{})", self.name, self.file, self.line)
    }
}

/// What the bits of a [`Coverage`] stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Map {
    pub functions: Vec<Function>,
    pub block_count: usize,
}

impl Map {
    pub fn nothing_reached(&self) -> Coverage {
        let [functions, blocks] = [self.functions.len(), self.block_count].map(FixedBitSet::with_capacity);
        Coverage { functions, blocks, lack: None }
    }
}

/// The bits of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub function: usize,
    pub first_block: usize,
}

/// Gives out bits. A function that is compiled alike in several places, as one in a header is, gets them once.
pub(super) struct Numbering<'a> {
    folders: &'a [PathBuf],
    map: Map,
    given: HashMap<(Function, u64, usize), Bits>,
}

impl Numbering<'_> {
    pub fn bits(&mut self, (symbol, file, line): (&str, &Path, u32), checksum: u64, blocks: usize) -> Bits {
        let file = without_detours(file);
        let file = self.folders.iter().find_map(|folder| file.strip_prefix(folder).ok()).unwrap_or(&file);
        let function = Function { name: demangled(symbol), file: file.to_string_lossy().into_owned(), line };
        *self.given.entry((function.clone(), checksum, blocks)).or_insert_with(|| {
            let bits = Bits { function: self.map.functions.len(), first_block: self.map.block_count };
            self.map.functions.push(function);
            self.map.block_count += blocks;
            bits
        })
    }
}

fn without_detours(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut direct, component| {
        if component != Component::ParentDir || !direct.pop() {
            direct.push(component);
        }
        direct
    })
}

fn demangled(symbol: &str) -> String {
    let as_cpp = || symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())?;
    let as_rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    as_rust.or_else(as_cpp).unwrap_or_else(|| symbol.to_owned())
}

/// All that is needed to turn the counters of one build into bits.
#[derive(Debug)]
pub struct Probes {
    pub map: Map,
    gcc: gcc::Notes,
    llvm: llvm::Mappings,
}

impl Probes {
    /// Reads gcc's notes, and the mappings in programs that LLVM instrumented, from below `folders`.
    pub fn load(folders: &[PathBuf]) -> Result<Self> {
        let mut numbering = Numbering { folders, map: Map::default(), given: HashMap::new() };
        let (mut gcc, mut llvm) = (gcc::Notes::default(), llvm::Mappings::default());
        for file in folders.iter().flat_map(|folder| files(WalkDir::new(folder).sort_by_file_name())) {
            let path = file.path();
            if has_extension(path, "gcno") {
                gcc.add(path, &fs::read(path).cannot("read", path)?, &mut numbering).cannot("read", path)?;
            } else if file.metadata().is_ok_and(|it| it.mode() & 0o111 != 0) {
                llvm.add(path, &mut numbering);
            }
        }
        if numbering.map.functions.is_empty() {
            let folder = folders.first().map(|folder| folder.display().to_string()).unwrap_or_default();
            let hint = "build C and C++ with `--coverage -O0` and keep the .gcno files, or Rust with \
                        `-C instrument-coverage`";
            return Err(Problem::new(format!("nothing in {folder} is instrumented")).hint(hint).into());
        }
        Ok(Self { map: numbering.map, gcc, llvm })
    }

    /// Adds the counters below `folder` to `coverage`, and says whether there were any.
    pub fn read(&self, folder: &Path, coverage: &mut Coverage) -> bool {
        let mut has_counters = false;
        for file in files(WalkDir::new(folder)) {
            let (path, bytes) = (file.path(), || fs::read(file.path()).map_err(|_| "it cannot be opened"));
            let read = match path.extension().and_then(|extension| extension.to_str()) {
                Some("gcda") => bytes().and_then(|bytes| self.gcc.count(path, &bytes, coverage)),
                Some("profraw") => bytes().and_then(|bytes| self.llvm.count(&bytes, coverage)),
                _ => continue,
            };
            has_counters = true;
            read.unwrap_or_else(|why| coverage.lacks(format!("a file of counters is of no use: {why}")));
        }
        has_counters
    }
}

fn files(walk: WalkDir) -> impl Iterator<Item = DirEntry> {
    let entries = walk.into_iter().filter_entry(|entry| entry.file_name() != ".git");
    entries.flatten().filter(|entry| entry.file_type().is_file())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}
