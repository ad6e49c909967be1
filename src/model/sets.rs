//! Disjoint sets of numbered things.

/// Each set is named by its first node.
pub struct Sets(Vec<usize>);

impl Sets {
    /// Each node in a set of its own.
    pub fn apart(nodes: usize) -> Self {
        Self((0..nodes).collect())
    }

    /// The first node of the set that holds `node`.
    pub fn first(&mut self, mut node: usize) -> usize {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.first(one), self.first(other));
        self.0[one.max(other)] = one.min(other);
    }

    /// Every set, in order.
    pub fn all(&mut self) -> Vec<Vec<usize>> {
        let mut sets = vec![Vec::new(); self.0.len()];
        (0..self.0.len()).for_each(|node| sets[self.first(node)].push(node));
        sets.retain(|set| !set.is_empty());
        sets
    }
}
