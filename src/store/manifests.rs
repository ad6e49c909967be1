//! Manifests in the store, and the cache entries that they vouch for.
//!
//! Most sessions look up nearly the same paths. So a manifest is a tree of blobs, cut at places that the paths alone
//! decide. Two manifests then share all but the few nodes above the paths in which they differ.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};

use super::Store;
use super::encoding::{decode, encode};
use crate::model::{Hash, InputFile, Manifest, Result};

/// A node has 2 to the power of this many entries, on average.
const WIDTH_BITS: u32 = 4;

#[derive(Serialize, Deserialize)]
enum Node {
    Leaf(Vec<InputFile>),
    Branch(Vec<Hash>),
}

/// A node that waits for its parent.
struct Child {
    hash: Hash,
    /// How many levels of nodes end with its last path.
    height: u32,
}

/// An observation or a start state in the cache. It holds for as long as its inputs are as they were.
#[derive(Clone, Copy, Debug)]
pub struct CacheEntry {
    pub id: Hash,
    pub manifest: Manifest,
}

/// Finds inputs of some kind in many manifests, and looks at each node that they share only once.
#[derive(Default)]
pub struct InputSearch {
    found: HashMap<Hash, Option<InputFile>>,
}

impl InputSearch {
    /// `is_wanted` must be the same in every call.
    pub fn first(
        &mut self,
        store: &Store,
        manifest: Manifest,
        is_wanted: &mut dyn FnMut(&InputFile) -> bool,
    ) -> Result<Option<InputFile>> {
        if let Some(found) = self.found.get(&manifest.0) {
            return Ok(found.clone());
        }
        let found = match store.node(&manifest.0)? {
            Node::Leaf(inputs) => inputs.into_iter().find(|input| is_wanted(input)),
            Node::Branch(children) => {
                let mut below = children.into_iter().map(|child| self.first(store, Manifest(child), is_wanted));
                below.find_map(Result::transpose).transpose()?
            }
        };
        self.found.insert(manifest.0, found.clone());
        Ok(found)
    }
}

fn height_of(input: &InputFile) -> u32 {
    let mut hasher = DefaultHasher::new();
    hasher.write(&input.path);
    hasher.finish().trailing_zeros() / WIDTH_BITS
}

/// Where the manifest of a row of the cache is remembered.
fn manifest_key(key: &Hash, id: &Hash) -> Hash {
    Hash::of_value(&("manifest", key, id))
}

impl Store {
    pub fn put_manifest(&self, mut inputs: Vec<InputFile>) -> Result<Manifest> {
        inputs.sort_by(|one, other| one.path.cmp(&other.path));
        inputs.dedup();
        let mut children = Vec::new();
        for leaf in inputs.split_inclusive(|input| height_of(input) > 0) {
            let hash = self.put_bytes(encode(&Node::Leaf(leaf.to_vec())))?;
            children.push(Child { hash, height: leaf.last().map_or(0, height_of) });
        }
        let mut level = 1;
        while children.len() > 1 {
            let mut parents = Vec::new();
            for siblings in children.split_inclusive(|child| child.height > level) {
                let hash = self.put_bytes(encode(&Node::Branch(siblings.iter().map(|it| it.hash).collect())))?;
                parents.push(Child { hash, height: siblings.last().map_or(0, |child| child.height) });
            }
            children = parents;
            level += 1;
        }
        match children.pop() {
            Some(root) => Ok(Manifest(root.hash)),
            None => self.put_bytes(encode(&Node::Leaf(Vec::new()))).map(Manifest),
        }
    }

    fn node(&self, hash: &Hash) -> Result<Node> {
        decode(&self.read_blob(hash)?)
    }

    /// Each input of any of `manifests`, once.
    pub fn inputs_in(&self, manifests: impl IntoIterator<Item = Manifest>) -> Result<HashSet<InputFile>> {
        let mut search = InputSearch::default();
        let mut inputs = HashSet::new();
        for manifest in manifests {
            search.first(self, manifest, &mut |input| {
                inputs.insert(input.clone());
                false
            })?;
        }
        Ok(inputs)
    }

    /// Adds the blobs of `manifest` to `blobs`. A damaged one refers to nothing.
    pub(super) fn add_nodes(&self, manifest: Manifest, blobs: &mut HashSet<Hash>) {
        if blobs.insert(manifest.0)
            && let Ok(Node::Branch(children)) = self.node(&manifest.0)
        {
            for child in children {
                self.add_nodes(Manifest(child), blobs);
            }
        }
    }

    pub fn put_cache_entry(&self, key: Hash, entry: CacheEntry) -> Result<()> {
        self.remember(manifest_key(&key, &entry.id), entry.manifest.0)?;
        self.remember(key, entry.id)
    }

    /// What was last put under `key` and has been flushed. It may be out of date.
    pub fn cache_entry(&self, key: &Hash) -> Option<CacheEntry> {
        let id = self.cached(key).ok()??;
        let manifest = Manifest(self.cached(&manifest_key(key, &id)).ok()??);
        Some(CacheEntry { id, manifest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FileState;

    fn absent(path: String) -> InputFile {
        InputFile { path: path.into(), state: FileState::Absent }
    }

    #[test]
    fn manifests_come_back_whole_and_share_what_they_have_in_common() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let common: Vec<_> = (0..2000).map(|number| absent(format!("/lib/{number}"))).collect();
        let mut nodes = HashSet::new();
        for session in 0..100 {
            let inputs = [common.clone(), vec![absent(format!("/lib/{session}.own"))]].concat();
            let manifest = store.put_manifest(inputs.clone()).unwrap();
            store.add_nodes(manifest, &mut nodes);
            if session % 25 == 0 {
                assert_eq!(store.inputs_in([manifest]).unwrap(), inputs.into_iter().collect());
            }
        }
        // Apart, each would take some 130.
        assert!(nodes.len() < 700, "{}", nodes.len());
        assert_eq!(store.inputs_in([store.put_manifest(Vec::new()).unwrap()]).unwrap().len(), 0);
    }
}
