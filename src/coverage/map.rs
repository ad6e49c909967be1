//! The functions and blocks of an instrumented build, and reading the counters that its programs leave.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use bstr::BString;
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{gcc, llvm};
use crate::model::{Context, Coverage, Hash, Problem, Result};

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
    /// The functions that look unexecuted if `exit`, `longjmp` or an exception leaves them before their first counter.
    #[serde(default)]
    pub counted_late: FixedBitSet,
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

    pub fn note_counted_late(&mut self, bits: Bits) {
        self.map.counted_late.grow_and_insert(bits.function);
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
    /// The hash of the map.
    pub id: Hash,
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
        Ok(Self { id: Hash::of_value(&numbering.map), map: numbering.map, gcc, llvm })
    }

    /// Where gcc's counters go if nothing redirects them: beside the notes.
    pub fn default_counters(&self) -> Vec<PathBuf> {
        self.gcc.paths().map(|notes| notes.with_extension("gcda")).collect()
    }

    /// Adds `counters` to `coverage`.
    pub fn read(&self, Counters(files): &Counters, coverage: &mut Coverage) {
        for (path, bytes) in files {
            let path = Path::new(OsStr::from_bytes(path));
            let read = match bytes {
                Some(bytes) if has_extension(path, "gcda") => self.gcc.count(path, bytes, coverage),
                Some(bytes) => self.llvm.count(bytes, coverage),
                None => Err("it cannot be opened"),
            };
            read.unwrap_or_else(|why| coverage.lacks(format!("a file of counters is of no use: {why}")));
        }
    }
}

/// The files that instrumented programs left, each with its bytes if it could be read. Only a machine that has the
/// build's notes can make sense of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Counters(Vec<(BString, Option<BString>)>);

impl Counters {
    pub fn below(folder: &Path) -> Self {
        let counters = Self::paths_below(folder);
        Self(counters.map(|path| (path.as_os_str().as_bytes().into(), fs::read(&path).ok().map(Into::into))).collect())
    }

    pub fn paths_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
        files(WalkDir::new(folder)).map(DirEntry::into_path).filter(|path| Self::is_file_of_them(path))
    }

    pub fn is_file_of_them(path: &Path) -> bool {
        has_extension(path, "gcda") || has_extension(path, "profraw")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn files(walk: WalkDir) -> impl Iterator<Item = DirEntry> {
    let entries = walk.into_iter().filter_entry(|entry| entry.file_name() != ".git");
    entries.flatten().filter(|entry| entry.file_type().is_file())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}
