//! Data directories, as names and hashes.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use bstr::BString;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Coverage, Period, Places};

/// The name of some content: its BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }

    /// The hash of a value, for keys that must change when any part of it does.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(&postcard::to_stdvec(value).expect("plain data always serializes"))
    }

    /// The first 16 hex digits.
    pub fn short(&self) -> String {
        self.to_string()[..16].to_owned()
    }
}

impl Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.short())
    }
}

/// What stands under one name in a data directory. Times are never recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    File { mode: u32, size: u64, content: Hash },
    Folder { mode: u32 },
    Link { target: BString },
    Fifo { mode: u32 },
    Socket { mode: u32 },
    Device { mode: u32 },
}

impl Entry {
    pub fn content(&self) -> Option<Hash> {
        match self {
            Self::File { content, .. } => Some(*content),
            _ => None,
        }
    }

    /// Everything that is compared about the entry, apart from a file's content.
    pub fn description(&self) -> BString {
        let (kind, mode) = match self {
            Self::Link { target } => return [b"link to ", target.as_slice()].concat().into(),
            Self::File { mode, .. } => ("file", mode),
            Self::Folder { mode } => ("folder", mode),
            Self::Fifo { mode } => ("FIFO", mode),
            Self::Socket { mode } => ("socket", mode),
            Self::Device { mode } => ("device", mode),
        };
        format!("{kind}, permissions {mode:04o}").into()
    }
}

/// A data directory, by `/`-separated relative path. The directory itself is the entry `.`.
pub type Tree = BTreeMap<BString, Entry>;

/// The paths at which two trees differ, in order.
pub fn unlike<'a>(one: &'a Tree, other: &'a Tree) -> impl Iterator<Item = &'a BString> {
    let paired = one.iter().merge_join_by(other, |(one, _), (other, _)| one.cmp(other));
    paired.filter(|pair| pair.as_ref().left() != pair.as_ref().right()).map(|pair| pair.into_left().0)
}

/// How a data directory departs from its start state. `None` is a removal.
pub type Changes = BTreeMap<BString, Option<Entry>>;

/// What `{data}` and `HOME` hold when a test starts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StartState {
    pub tree: Tree,
    /// When it was prepared, if any command or test had a part in it.
    pub prepared: Option<Period>,
    /// Everywhere that it was prepared.
    pub places: Vec<Places>,
    /// The entries that hold the path of a sandbox, with that path. Each session gets them with its own.
    pub relocated: BTreeMap<BString, String>,
    /// What preparing it executed, on an instrumented build.
    pub coverage: Option<Coverage>,
    /// What preparing it did to the home folder, which was empty but for the file of a configuration.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub home: Changes,
    /// As `relocated`, for the entries of `home`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub relocated_in_home: BTreeMap<BString, String>,
    /// What the live views print before any grain, by their names. One that fails then is not among them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub live_views: BTreeMap<String, Hash>,
}

impl StartState {
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.tree.values().chain(self.home.values().flatten())
    }

    /// The contents of all its files, and the texts of its views.
    pub fn blobs(&self) -> impl Iterator<Item = Hash> {
        self.entries().filter_map(Entry::content).chain(self.live_views.values().copied())
    }

    /// The bytes of all its files.
    pub fn size(&self) -> u64 {
        self.entries().map(|entry| if let Entry::File { size, .. } = entry { *size } else { 0 }).sum()
    }

    /// What stands at `path` after `changes`.
    pub fn entry_after<'a>(&'a self, changes: &'a Changes, path: &BString) -> Option<&'a Entry> {
        changes.get(path).map_or_else(|| self.tree.get(path), Option::as_ref)
    }

    /// The whole tree after `changes`.
    pub fn tree_after(&self, changes: &Changes) -> Tree {
        let paths = self.tree.keys().chain(changes.keys());
        paths.filter_map(|path| Some((path.clone(), self.entry_after(changes, path)?.clone()))).collect()
    }
}
