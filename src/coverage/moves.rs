//! Which items have changed places within a file. A name means what was declared before it, so order is meaning.

use std::collections::HashSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::source::Item;
use crate::model::Hash;

/// Indexes of items. Of any two that have changed their order, at least one is here.
#[derive(Default)]
pub(super) struct Moves {
    /// The old items that have left their place, though the new file has their like.
    pub departed: Vec<usize>,
    /// The new items that are in a new place, though the old file had their like.
    pub arrived: Vec<usize>,
}

impl Moves {
    /// Looks only at the items whose order `matters`.
    pub fn between(old: &[Item], new: &[Item], matters: impl Fn(&Item) -> bool) -> Self {
        let before = Sequence::of(old, new, &matters);
        let after = Sequence::of(new, old, &matters);
        let mut moves = Self::default();
        for step in capture_diff_slices(Algorithm::Myers, &before.identities, &after.identities) {
            if step.tag() != DiffTag::Equal {
                moves.departed.extend(&before.indexes[step.old_range()]);
                moves.arrived.extend(&after.indexes[step.new_range()]);
            }
        }
        moves
    }
}

/// The items of one version that the other has too.
#[derive(Default)]
struct Sequence {
    indexes: Vec<usize>,
    identities: Vec<Hash>,
}

impl Sequence {
    fn of(items: &[Item], others: &[Item], matters: impl Fn(&Item) -> bool) -> Self {
        let others: HashSet<_> = others.iter().filter(|item| matters(item)).map(identity).collect();
        let mut sequence = Self::default();
        for (index, item) in items.iter().enumerate() {
            if matters(item) && others.contains(&identity(item)) {
                sequence.indexes.push(index);
                sequence.identities.push(identity(item));
            }
        }
        sequence
    }
}

/// A function stays the same one when its body is edited.
fn identity(item: &Item) -> Hash {
    item.signature().map_or(item.hash, |signature| signature.hash)
}
