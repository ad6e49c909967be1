//! What is stored about a change so that it can be put together with others of the same cause.

use serde::{Deserialize, Serialize};

use super::Fingerprint;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clue {
    pub kind: ChangeKind,
    /// Which of the test's grains or files it is in.
    pub site: u32,
    /// The signatures of a site that have the same number are on the same lines.
    pub line: u32,
    /// What sort of line changed, and how. Alone it is no evidence.
    pub shape: Fingerprint,
    /// The words that changed or that label the change, the strictest form first. Each is evidence by itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wordings: Vec<Fingerprint>,
    /// The commands, functions or options of the input that may be to blame, as harmless text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// A title for the whole line, if that has other changes too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_title: Option<String>,
    /// Of all the text that changed, wherever and however often.
    pub text: Fingerprint,
    /// How many lines changed in this way.
    pub lines: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeKind {
    /// A crash, a hang or another ending, with all that follows from it.
    Ending,
    /// All that changed in a grain which fails in one version only.
    Failure {
        /// The command, function or option that the error says is not there.
        missing: Option<String>,
    },
    /// An exit status.
    Status,
    /// A file that only one version has: `added` or `gone`.
    File(String),
    /// A cell of a table, by the name of its column.
    Cell(String),
    /// A number beside some words.
    Value,
    /// A short answer with no words of its own, such as `2.68`.
    Answer,
    /// Such a line in a long answer.
    Row,
    #[default]
    Text,
    Frame,
    /// The changes past a limit, which were not looked into.
    Many,
    /// Spacing, or a line that points at an error. It goes with whatever else changed there.
    Minor,
}
