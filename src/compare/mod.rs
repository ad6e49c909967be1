//! The one comparer: observations in, an outcome and its visible differences out.
//!
//! Observations are cut into [`Part`]s. Each part is rendered, masked, and then judged across all the samples of
//! both versions. A part differs exactly when the two texts of its [`Section`] do, so every `differs` can be seen.

mod align;
mod banner;
mod binary;
mod changes;
mod channels;
mod clock;
mod clues;
mod colours;
mod data;
mod divergence;
mod edits;
mod file_views;
mod judge;
mod mask;
mod noise;
mod pairing;
mod part;
mod policy;
mod pool;
mod proposal;
mod render;
mod screens;
mod show;
mod stamps;
mod start_difference;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod walk;

use std::sync::Arc;

pub use align::{Aligned, Line, Row, RowKind, align, align_by_likeness, changed_words, count_changes, emphasis};
pub use binary::is_hex;
use bstr::BString;
pub use changes::Change;
pub use clock::holds_time_of;
pub use colours::ColourChange;
pub use divergence::first_divergence;
pub use noise::{Doubt, Hint, Origin, SteadyChange, chance_of_one_side, judge_alone};
pub use part::{Channel, Part};
pub use policy::{Advice, Progress, Request, next_request};
pub use pool::{EvidencePool, Phase, Showing};
pub use proposal::{ProposedCells, ProposedRule, Spot, mask_over};
pub use render::{Lens, transcript_of};
pub use screens::{Area, Screens, facts_of};
use serde::{Deserialize, Serialize};
pub use show::{DataEntry, FileChange, FileForm, MaskUse};
pub use table::{Table, Tables};
pub use tokens::{is_number, tokens};

use crate::model::{Hash, Observation, Outcome, Pair, Result, Rules, StartState, text};

/// Grows whenever the comparer could judge the same observations in another way. Stored outcomes and verdicts name it.
pub const REVISION: u32 = 6;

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

/// Sessions of one test on both versions. Neither list is empty; more than one each come from confirming. Those at
/// the same index ran side by side.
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
    pub fn all(&self) -> impl Iterator<Item = &Arc<Observation>> + Clone {
        self.old.iter().chain(&self.new)
    }

    pub fn progress(&self) -> Progress {
        let periods = |samples: &Vec<Arc<Observation>>| samples.iter().map(|sample| sample.period).collect();
        Progress::of(Pair { old: &self.old, new: &self.new }.map(periods))
    }
}

/// One part, as text, on both sides. Binary files are hex around what changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub part: Part,
    pub title: String,
    /// The script that a command's grain ran, as harmless text. A dialogue shows its inputs within its text.
    pub script: Option<String>,
    pub old: BString,
    pub new: BString,
    /// What the two texts alone do not tell, such as what the reruns showed.
    pub remark: Option<String>,
    /// What the texts stand for, if they are screens.
    pub screens: Option<Arc<Screens>>,
}

impl Section {
    /// A part of `observation`, under its usual heading.
    pub fn of(observation: &Observation, part: Part, texts: Pair<Vec<u8>>) -> Self {
        let script = part.stage().and_then(|stage| channels::StageRecord::of(observation, stage).script());
        Self { script: script.map(text::visible_lines), ..Self::titled(part.title(observation), part, texts) }
    }

    pub fn titled(title: String, part: Part, texts: Pair<impl Into<BString>>) -> Self {
        Self { part, title, script: None, old: texts.old.into(), new: texts.new.into(), remark: None, screens: None }
    }

    /// The start of the script, as the lines that show it above the texts.
    pub fn script_lines(&self) -> Vec<String> {
        const MOST_LINES: usize = 8;
        let all = self.script.iter().flat_map(|script| script.lines());
        let shown =
            all.clone().take(MOST_LINES).map(|line| format!("{}{}", render::INPUT_MARK, text::shortened(line, 400)));
        let hidden = all.count().saturating_sub(MOST_LINES);
        shown.chain((hidden > 0).then(|| format!("‹{}›", text::counted(hidden, "more line")))).collect()
    }

    pub fn texts(&self) -> Pair<&[u8]> {
        Pair { old: &self.old, new: &self.new }
    }

    pub fn differs(&self) -> bool {
        self.old != self.new
    }
}

/// A part in which the old version differs from itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The evidence: a session of each version.
    pub evidence: Section,
    /// Rules that would hide it. None, where no rule fits.
    pub proposals: Vec<ProposedRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub outcome: Outcome,
    /// Not empty when the outcome is `differs`, and otherwise only if they are not confirmed. A part has one for each way
    /// in which the new version differed.
    pub differences: Vec<Section>,
    pub noise: Vec<Noise>,
    /// Why the outcome is `error` or `skipped`, how a banner changed in its release, or a session's own note.
    pub note: Option<String>,
    /// The sample of the new version that shows the first difference.
    pub shown: usize,
    /// What more samples could change.
    pub doubt: Doubt,
}

impl Comparison {
    /// One line of harmless text that says what was found.
    pub fn summary(&self) -> String {
        let about_exit = |section: &&Section| section.part.channel() == Some(Channel::Exit);
        let ending = self.differences.iter().find(|section| section.part == Part::Ending);
        let gravest = ending.or_else(|| self.differences.iter().find(about_exit)).or(self.differences.first());
        let gravest = gravest.filter(|_| self.outcome == Outcome::Differs);
        match (gravest, self.noise.first(), &self.note) {
            (Some(section), ..) => {
                let more = self.differences.len() - 1;
                let more = if more == 0 { String::new() } else { format!(" (and {more} more)") };
                format!("{}: {}{more}", section.title, summary::first_change(&section.old, &section.new))
            }
            (None, _, Some(note)) => text::one_line(note),
            (None, Some(Noise { evidence, .. }), None) => {
                format!("{}: {}", evidence.title, summary::first_change(&evidence.old, &evidence.new))
            }
            (None, None, None) => String::new(),
        }
    }
}
