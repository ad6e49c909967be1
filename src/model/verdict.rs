//! What the tester decides about differences, and the small records of changes that groups and verdicts are made from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Clue, Hash, Problem};

/// The gravest first, which is the one that stands where two cover the same change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Regression,
    Known,
    Intended,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Regression, Self::Known, Self::Intended];

    /// As it is written in files, commands and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Regression => "regression",
            Self::Known => "known",
            Self::Intended => "intended",
        }
    }

    pub fn glyph(self) -> &'static str {
        match self {
            Self::Regression => "▼",
            Self::Known => "◆",
            Self::Intended => "✓",
        }
    }

    /// Whether a difference with this verdict lets a run pass.
    pub fn excuses(self) -> bool {
        self != Self::Regression
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Known { "known bug" } else { self.name() })
    }
}

impl FromStr for Verdict {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        let unknown = || Problem::new(format!("unknown verdict `{name}`")).hint("it is regression, intended or known");
        Self::ALL.into_iter().find(|verdict| verdict.name() == name).ok_or_else(unknown)
    }
}

/// A short hash. That of a change covers its exact text and its place, but no line number, time or version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint([u8; 8]);

impl Fingerprint {
    pub fn of(value: &impl Serialize) -> Self {
        let hash = Hash::of_value(value).0;
        Self(std::array::from_fn(|index| hash[index]))
    }
}

impl Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let number = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
        number.map(|number| Self(number.to_be_bytes())).ok_or_else(|| {
            Problem::new(format!("`{text}` is not the fingerprint of a change"))
                .hint("a fingerprint is 16 hex digits; `gristmill verdict` writes them")
        })
    }
}

/// What sort of change it is, the most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Crash,
    Hang,
    /// Any other change in how a session ended, such as a crash that is gone.
    Ending,
    /// A grain that gives an error in one version only.
    Failure,
    /// A number or an id in the output.
    Value,
    Data,
    Text,
    /// The same lines, in another order.
    Order,
    /// A frame or a ruled heading that came or went.
    Layout,
    Spacing,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Ending => "ending",
            Self::Failure => "failure",
            Self::Value => "value",
            Self::Data => "data",
            Self::Text => "text",
            Self::Order => "order",
            Self::Layout => "layout",
            Self::Spacing => "spacing",
        }
    }

    pub fn is_about_ending(self) -> bool {
        self <= Self::Ending
    }
}

/// One way in which a grain or a file changed, however often it did. It is stored with the result, so that grouping and verdicts
/// read no observation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub severity: Severity,
    /// One line of harmless text.
    pub title: String,
    /// The command or function that it is about, or else the file, as harmless text.
    #[serde(default)]
    pub command: String,
    /// What was sent, as one line of harmless text. Empty for a change outside the grains.
    #[serde(default)]
    pub input: String,
    #[serde(default)]
    pub clue: Clue,
    /// By any of these, its changes are known again in another session or test.
    pub patterns: Vec<Fingerprint>,
    /// The exact changes.
    pub fingerprints: Vec<Fingerprint>,
    /// What those would be with the versions swapped.
    pub reversals: Vec<Fingerprint>,
    /// Where it first occurs: an index into the comparison's differences.
    pub section: u32,
    /// The test's granularity, and then the size of that section. The least is the simplest example.
    pub bulk: (u32, u32),
}

/// One block of `verdicts.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    /// What it is about, for whoever reads the file.
    pub title: String,
    pub note: Option<String>,
    pub link: Option<String>,
    /// For a known bug, the commit or the name of a version that lacks it.
    pub absent_in: Option<String>,
    /// The revision of the comparer that made its fingerprints.
    pub comparer: u32,
    /// What it covers, by test.
    pub tests: BTreeMap<String, BTreeSet<Fingerprint>>,
}
