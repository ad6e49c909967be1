//! The functions that a change reaches, and why.

use std::fmt::{self, Display};

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Edited,
    Deleted,
    /// Only the new version has it. The edited functions that call it stand for it.
    Added,
    /// Its own text is the same, but this changed.
    Depends(String),
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited => f.write_str("edited"),
            Self::Deleted => f.write_str("deleted"),
            Self::Added => f.write_str("added"),
            Self::Depends(on) => write!(f, "depends on {on}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFunction {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub cause: Cause,
    /// What stands for it in coverage. A template has many bits, and a function that was not compiled has none.
    pub bits: Vec<usize>,
}

impl Display for ChangedFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{}, {})", self.name, self.file, self.line, self.cause)
    }
}

/// What a change can reach.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Impact {
    /// Those whose own text changed come first.
    pub functions: Vec<ChangedFunction>,
    /// The changes that coverage cannot explain. Any one of them selects every test that runs a program which differs.
    pub unexplained: Vec<String>,
    /// The functions that start a process which may end without leaving its coverage.
    pub forking: FixedBitSet,
}

impl Impact {
    /// The Empire paper's view: only functions whose own text changed or that were deleted. It is not safe.
    pub fn of_edits_only(&self) -> Self {
        let is_edit = |function: &&ChangedFunction| matches!(function.cause, Cause::Edited | Cause::Deleted);
        Self { functions: self.functions.iter().filter(is_edit).cloned().collect(), ..Self::default() }
    }

    pub fn bits(&self) -> FixedBitSet {
        self.functions.iter().flat_map(|function| function.bits.iter().copied()).collect()
    }
}
