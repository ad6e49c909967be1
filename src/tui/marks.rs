//! The marked tests and grains. They are kept by their place in the catalog, so marking a folder looks up no name.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::catalog::{Catalog, Node};

pub struct Marks {
    catalog: Arc<Catalog>,
    /// Indexes of nodes, in the order in which they were marked.
    order: Vec<usize>,
    is_marked: FixedBitSet,
}

impl Marks {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { is_marked: FixedBitSet::with_capacity(catalog.nodes.len()), order: Vec::new(), catalog }
    }

    pub fn has(&self, node: &Node) -> bool {
        self.catalog.find(node.kind, &node.name).is_some_and(|index| self.is_marked.contains(index))
    }

    pub fn count(&self) -> usize {
        self.order.len()
    }

    /// In the order in which they were marked.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.order.iter().map(|index| &self.catalog.nodes[*index])
    }

    /// Marks the tests and grains among these nodes of `catalog`.
    pub fn add(&mut self, catalog: &Catalog, indexes: impl IntoIterator<Item = usize>) {
        self.add_own(self.own_indexes(catalog, indexes));
    }

    /// As [`Self::add`], but unmarks them if all are marked.
    pub fn toggle(&mut self, catalog: &Catalog, indexes: impl IntoIterator<Item = usize>) {
        let own = self.own_indexes(catalog, indexes);
        if own.iter().all(|index| self.is_marked.contains(*index)) {
            for index in own {
                self.is_marked.remove(index);
            }
            self.order.retain(|index| self.is_marked.contains(*index));
        } else {
            self.add_own(own);
        }
    }

    pub fn clear(&mut self) {
        self.order.clear();
        self.is_marked.clear();
    }

    /// Keeps the marks of the files that `catalog` still has.
    pub fn move_to(&mut self, catalog: Arc<Catalog>) {
        let before = std::mem::replace(self, Self::new(catalog));
        self.add(&before.catalog, before.order);
    }

    fn add_own(&mut self, own: Vec<usize>) {
        self.order.extend(own.into_iter().filter(|index| !self.is_marked.put(*index)));
    }

    /// `catalog` may be an earlier one, whose nodes are then mostly where they were.
    fn own_indexes(&self, catalog: &Catalog, indexes: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let is_own = std::ptr::eq(catalog, &*self.catalog);
        let own_index = |index: usize| {
            let node = Some(&catalog.nodes[index]).filter(|node| node.is_runnable())?;
            let is_same = |own: &Node| own.kind == node.kind && own.name == node.name;
            if is_own || self.catalog.nodes.get(index).is_some_and(is_same) {
                Some(index)
            } else {
                self.catalog.find(node.kind, &node.name)
            }
        };
        indexes.into_iter().filter_map(own_index).collect()
    }
}
