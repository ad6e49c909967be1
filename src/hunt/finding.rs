//! What a hunt finds: a sequence that tells two versions apart, or that crashes or hangs one.

use std::time::Duration;

use super::{Effort, Offer};

/// The most urgent first. Like the errors of Randoop's regression tests, the last two are not changes in behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Crash,
    Hang,
    Differs,
    /// Only the old version has the command.
    Gone,
    /// Only the new version has it.
    New,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Differs => "differs",
            Self::Gone => "gone",
            Self::New => "new",
        }
    }

    pub(super) fn is_breakdown(self) -> bool {
        matches!(self, Self::Crash | Self::Hang)
    }

    /// Whether only one version has the command.
    pub fn is_about_existence(self) -> bool {
        matches!(self, Self::Gone | Self::New)
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// One line of harmless text.
    pub title: String,
    /// What each grain sends, as harmless text.
    pub commands: Vec<String>,
    /// The name of the grain that each was made from.
    pub sources: Vec<String>,
    pub offer: Offer,
    /// Whether a grain or a test that the workspace has shows it as it is.
    pub is_in_universe: bool,
    /// False if the search ended first.
    pub is_shrunk: bool,
    /// Whether the time for confirming ran out before it had an outcome.
    pub is_unconfirmed: bool,
    /// What the search had spent when it was shrunk.
    pub elapsed: Duration,
    pub effort: Effort,
}
