//! What a session executed. The bits are indexes into the functions and blocks of one instrumented build.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub functions: FixedBitSet,
    pub blocks: FixedBitSet,
    /// Why more may have been executed than the bits say.
    pub lack: Option<String>,
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        self.functions.union_with(&other.functions);
        self.blocks.union_with(&other.blocks);
        self.lack = self.lack.take().or_else(|| other.lack.clone());
    }

    /// Keeps the first reason, which is the nearest to the cause.
    pub fn lacks(&mut self, reason: impl Into<String>) {
        self.lack.get_or_insert_with(|| reason.into());
    }
}
