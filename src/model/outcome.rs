//! What comparing two observations found.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Equal after masks: output, ending and data directory.
    Same,
    /// Different only where the old version was shown to differ from itself.
    Noisy,
    Differs,
    /// Nothing differed, but the comparison is incomplete.
    Error,
    Skipped,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Same, Self::Noisy, Self::Differs, Self::Error, Self::Skipped];

    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Noisy => "noisy",
            Self::Differs => "differs",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }

    /// Whether a tester has to look at it, unless a verdict excuses it.
    pub fn needs_a_look(self) -> bool {
        matches!(self, Self::Differs | Self::Error)
    }

    /// Stands beside the outcome's colour, so that colour never carries meaning alone.
    pub fn glyph(self) -> &'static str {
        match self {
            Self::Same => "✓",
            Self::Noisy => "~",
            Self::Differs => "✗",
            Self::Error => "!",
            Self::Skipped => "-",
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How many there are of each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([usize; Outcome::ALL.len()]);

impl Tally {
    pub fn add(&mut self, outcome: Outcome, count: usize) {
        self.0[outcome as usize] += count;
    }

    /// Counts one result under `after` that was counted under `before`.
    pub fn revise(&mut self, before: Outcome, after: Outcome) {
        self.0[before as usize] = self.0[before as usize].saturating_sub(1);
        self.add(after, 1);
    }

    pub fn of(&self, outcome: Outcome) -> usize {
        self.0[outcome as usize]
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }
}

impl FromIterator<Outcome> for Tally {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|outcome| tally.add(outcome, 1));
        tally
    }
}

/// `153 same, 6 differs`, leaving out what there is none of.
impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = Outcome::ALL.into_iter().filter(|outcome| self.of(*outcome) > 0);
        let counts: Vec<_> = present.map(|outcome| format!("{} {outcome}", self.of(outcome))).collect();
        f.pad(&if counts.is_empty() { "no results".to_owned() } else { counts.join(", ") })
    }
}
