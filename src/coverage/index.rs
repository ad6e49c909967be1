//! The items of one version of a file, for looking up.

use std::collections::{HashMap, HashSet};

use super::source::Item;
use crate::model::Hash;

pub(super) struct Index<'a> {
    pub hashes: HashSet<Hash>,
    /// Each with the hash of its item, since another item may move into the same lines.
    pub placements: HashSet<(Hash, Hash)>,
    pub spacings: HashSet<(Hash, Hash)>,
    functions: HashMap<&'a str, usize>,
    headings: HashSet<Hash>,
    signatures: HashSet<Hash>,
}

impl<'a> Index<'a> {
    pub fn of(items: &'a [Item]) -> Self {
        let mut functions = HashMap::new();
        items.iter().filter(|item| item.is_function()).for_each(|it| *functions.entry(&*it.name).or_default() += 1);
        let (hashes, placements) = items.iter().map(|item| (item.hash, (item.hash, item.placement))).unzip();
        let spacings = items.iter().map(|item| (item.hash, item.spacing)).collect();
        let headings = items.iter().filter_map(Item::heading).collect();
        let signatures = items.iter().filter_map(Item::signature).map(|signature| signature.hash).collect();
        Self { hashes, placements, spacings, functions, headings, signatures }
    }

    pub fn lacks_signature_of(&self, item: &Item) -> bool {
        item.signature().is_some_and(|signature| !self.signatures.contains(&signature.hash))
    }

    pub fn lacks_heading_of(&self, item: &Item) -> bool {
        item.heading().is_some_and(|heading| !self.headings.contains(&heading))
    }

    /// How many functions have the name of `item`.
    pub fn count(&self, item: &Item) -> usize {
        self.functions.get(item.name.as_str()).copied().unwrap_or(0)
    }
}
