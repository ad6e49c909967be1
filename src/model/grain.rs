//! What is sent to a subject: grains, and tests made of them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{CorpusFile, Problem};
use crate::terminal::{Key, Size, UnknownKey};

/// One command, with the answers to any questions that it asks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grain {
    pub name: String,
    pub inputs: Vec<Input>,
    pub tags: Vec<String>,
    pub timeout: Option<Duration>,
    pub files: GrainFiles,
    /// `#@ unexpected:`, valid regexes for lines that show that the grain's test lacks something.
    pub unexpected: Vec<String>,
}

/// The directives by which a grain has files of the workspace copied into the data directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrainFiles {
    /// `#@ each:`, the globs of its corpus.
    pub each: Vec<String>,
    /// `#@ in:`, the folder that a corpus file is copied to, if that is not its own.
    pub copied_to: Option<String>,
    /// `#@ with:`, globs of files that keep their paths.
    pub with: Vec<String>,
    /// `#@ files:`, folders whose contents go to the top.
    pub folders: Vec<String>,
}

impl GrainFiles {
    /// Where the copy of a corpus file goes in the data directory, and so what `{folder}` stands for.
    pub fn folder_of(&self, file: &CorpusFile) -> PathBuf {
        match &self.copied_to {
            Some(folder) => Path::new(folder).iter().filter(|name| *name != ".").collect(),
            None => file.folder().to_owned(),
        }
    }
}

impl Grain {
    /// Its lines, as one script for a shell.
    pub fn script(&self) -> String {
        let lines = self.inputs.iter().filter_map(|input| match input {
            Input::Line(line) => Some(line.as_str()),
            Input::Key(_) | Input::Wait(_) | Input::Resize(_) => None,
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// With `path` for each `{file}`, and `{file}` for each `{{file}}`.
    pub fn with_file(&self, path: &str) -> Self {
        let mut filled = self.clone();
        for input in &mut filled.inputs {
            if let Input::Line(line) = input {
                *line = line.split("{{file}}").map(|part| part.replace("{file}", path)).join("{file}");
            }
        }
        filled
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    Line(String),
    Key(Key),
    /// A valid regex for text that a screen is to show.
    Wait(String),
    Resize(Size),
}

/// The key of this name, or what is wrong with the name.
pub fn key_named(name: &str) -> Result<Key, Problem> {
    Key::find(name).ok_or_else(|| Problem::unknown("key", &name.to_ascii_lowercase(), Key::usual_names()))
}

/// The keys of a screen's line, or what is wrong with one of them.
pub fn keys_in(line: &str) -> Result<Vec<Key>, Problem> {
    Key::all_in(line).map_err(|UnknownKey(name)| {
        let literal = format!("to type it as text, write `<lt>{name}>`");
        let hint = match super::nearest(&name.to_ascii_lowercase(), Key::usual_names()) {
            Some(known) => format!("did you mean `<{known}>`? Or, {literal}"),
            None => literal,
        };
        Problem::new(format!("a terminal has no key `<{name}>`")).hint(hint)
    })
}

/// The size that `text` gives, or what is wrong with it.
pub fn size_in(text: &str) -> Result<Size, Problem> {
    text.parse().map_err(|_| {
        let problem =
            Problem::new(format!("`{}` is not a size from {} to {}", text.trim(), Size::SMALLEST, Size::LARGEST));
        problem.hint("give the columns and then the rows, such as 100x30")
    })
}

/// Who a step runs as. It cannot be serialized, and its `Debug` leaves the password out, so that no password is
/// stored or logged by accident.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct User {
    /// Empty for a subject without users.
    pub name: String,
    pub password: String,
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "User({:?})", self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub grain: Arc<Grain>,
    pub user: Arc<User>,
    /// Exactly the steps of a grain with `#@ each:` have one.
    pub file: Option<Arc<CorpusFile>>,
    pub overlap: Overlap,
}

/// How a step may overlap with those of other users. Each step carries this, so any part of a test keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overlap {
    /// Its client ends when another user's step comes.
    #[default]
    None,
    /// `#@ clients: together`: its client stays open.
    StaysOpen,
    /// The same, and it ends in ` &`: the test goes on while it is blocked.
    MayBlock,
}

impl Step {
    pub fn new(grain: Arc<Grain>, user: Arc<User>) -> Self {
        Self { grain, user, file: None, overlap: Overlap::None }
    }
}

/// Grains run in order from one fresh start state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

impl Test {
    pub fn granularity(&self) -> usize {
        self.steps.len()
    }

    pub fn has_clients_together(&self) -> bool {
        self.steps.iter().any(|step| step.overlap != Overlap::None)
    }
}
