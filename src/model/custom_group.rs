//! A group that the tester has merged, split off or retitled.

use std::collections::{BTreeMap, BTreeSet};

use super::Fingerprint;

/// Changes, by test.
pub type ChangesByTest = BTreeMap<String, BTreeSet<Fingerprint>>;

/// One `[group]` block of `verdicts.toml`. It names changes, so it holds however groups are numbered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CustomGroup {
    /// With none, it is named after what it holds.
    pub title: Option<String>,
    /// The titles of the groups that it was made from, for whoever reads the file.
    pub made_from: Vec<String>,
    /// It holds the automatic groups that these changes are in, and so any later test with the same cause.
    pub anchors: ChangesByTest,
    /// It holds these changes, wherever they would be otherwise.
    pub exactly: ChangesByTest,
    /// With no automatic group to take its number from, it is numbered so far after the last of them.
    pub extra: Option<usize>,
}

impl CustomGroup {
    /// The tests that it names, each once.
    pub fn tests(&self) -> BTreeSet<&str> {
        self.anchors.keys().chain(self.exactly.keys()).map(String::as_str).collect()
    }
}
