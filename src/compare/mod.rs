//! The one comparer: observations in, an outcome and its visible differences out.
//!
//! Observations are cut into [`Part`]s. Each part is rendered, masked, and then judged across all the samples of
//! both versions. A part differs exactly when the two texts of its [`Section`] do, so every `differs` can be seen.

mod align;
mod binary;
mod changes;
mod clock;
mod data;
mod divergence;
mod echo;
mod edits;
mod evidence;
mod file_views;
mod judge;
mod mask;
mod noise;
mod proposal;
mod render;
mod show;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::Arc;

pub use align::{Aligned, Line, Row, align, count_changes, emphasis};
pub use binary::is_hex;
use bstr::BString;
pub use changes::Change;
pub use divergence::first_divergence;
pub use echo::{new_terminal, without_echo};
pub use evidence::Doubt;
pub use proposal::mask_for;
pub use render::{Lens, exchanges_text, visible_tail};
use serde::{Deserialize, Serialize};
pub use show::{DataEntry, FileChange, FileForm, MaskUse};
pub use tokens::{is_number, tokens};

use crate::model::{Hash, Observation, Outcome, Result, Rules, StartState, text};

/// Where the comparer finds what observations refer to.
pub trait Contents: Sync {
    fn blob(&self, hash: &Hash) -> Result<Vec<u8>>;
    fn start_state(&self, hash: &Hash) -> Result<Arc<StartState>>;
}

#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    pub rules: &'a Rules,
    pub contents: &'a dyn Contents,
}

/// What a comparison is about. What is the same for every test is compared once for the pair, as a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Focus {
    Test,
    Banner,
    StartState,
}

/// Sessions of one test on both versions. Neither list is empty; more than one each come from confirming.
#[derive(Clone, Debug)]
pub struct Samples {
    pub focus: Focus,
    pub old: Vec<Arc<Observation>>,
    pub new: Vec<Arc<Observation>>,
}

impl Samples {
    pub fn pair(focus: Focus, old: Arc<Observation>, new: Arc<Observation>) -> Self {
        Self { focus, old: vec![old], new: vec![new] }
    }

    /// The old ones first.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Observation>> {
        self.old.iter().chain(&self.new)
    }
}

/// A piece of an observation that is compared on its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Banner,
    /// The step with this index.
    Grain(usize),
    Quit,
    Ending,
    /// Whether there is anything at this path, and its type and permissions.
    Entry(BString),
    /// A file's content, or its view.
    File(BString),
    /// A view of the whole data directory.
    View(String),
}

impl Part {
    pub fn is_output(&self) -> bool {
        matches!(self, Self::Banner | Self::Grain(_) | Self::Quit | Self::Ending)
    }

    /// Its heading, in harmless text.
    pub fn title(&self, observation: &Observation) -> String {
        text::visible(match self {
            Self::Banner => "banner".to_owned(),
            Self::Grain(index) => {
                let name = observation.grains.get(*index).map_or("", |grain| &grain.name);
                format!("grain {} of {}: {name}", index + 1, observation.grains.len())
            }
            Self::Quit => "quitting".to_owned(),
            Self::Ending => "ending".to_owned(),
            Self::Entry(path) => format!("data entry: {}", text::visible(path)),
            Self::File(path) => format!("data: {}", text::visible(path)),
            Self::View(name) => format!("data view: {name}"),
        })
    }
}

/// One part, as text, on both sides. Binary files are hex around what changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub part: Part,
    pub title: String,
    pub old: BString,
    pub new: BString,
    /// What the reruns showed, where the two texts alone do not tell.
    pub remark: Option<String>,
}

impl Section {
    pub fn differs(&self) -> bool {
        self.old != self.new
    }
}

/// A part in which the old version differs from itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The evidence: two sessions of the old version.
    pub evidence: Section,
    /// The TOML of rules that would hide it, each on its own. None, where no rule fits.
    pub proposals: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub outcome: Outcome,
    /// Not empty exactly when the outcome is `differs`.
    pub differences: Vec<Section>,
    pub noise: Vec<Noise>,
    /// Why the outcome is `error`, how a banner changed in its numbers, or a session's own note.
    pub note: Option<String>,
    /// The sample of the new version that shows the first difference.
    pub shown: usize,
    /// Whether more samples could change the outcome.
    pub doubt: Doubt,
}

impl Comparison {
    /// One line of harmless text that says what was found.
    pub fn summary(&self) -> String {
        let ending = self.differences.iter().find(|section| section.part == Part::Ending);
        match (ending.or(self.differences.first()), self.noise.first(), &self.note) {
            (Some(section), ..) => {
                let more = self.differences.len() - 1;
                let more = if more == 0 { String::new() } else { format!(" (and {more} more)") };
                format!("{}: {}{more}", section.title, align::first_change(&section.old, &section.new))
            }
            (None, _, Some(note)) => text::one_line(note),
            (None, Some(Noise { evidence, .. }), None) => {
                format!("{}: {}", evidence.title, align::first_change(&evidence.old, &evidence.new))
            }
            (None, None, None) => String::new(),
        }
    }
}
