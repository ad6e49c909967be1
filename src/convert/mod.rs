//! From other tools' test files to grains, tests and a suite. Each source becomes one test.
//!
//! `source` finds and decodes the files, `read` gives their commands, `files` brings along what those refer to, `steps`
//! makes grains of them, and `planning` puts all that into one edit. `survey` finds what a project has.

mod corpus;
mod files;
mod format;
mod names;
mod planning;
mod read;
mod source;
mod steps;
mod survey;
mod target;

use std::path::PathBuf;

pub use corpus::NewCorpus;
pub use format::Format;
use regex::Regex;
pub use survey::{FoundCorpus, FoundSuite, Survey};

use crate::model::text::counted;
use crate::model::{Problem, Result};
use crate::workspace::{Settings, Update, Workspace};

/// The suite, and the folder of its tests, unless another is named.
pub const CONVERTED: &str = "converted";

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Where relative paths start.
    pub base: PathBuf,
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    pub from: Option<Format>,
    /// That of the suite.
    pub name: Option<String>,
    /// What `skipif` and `onlyif` call the subject.
    pub database: Option<String>,
}

/// What converting would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct Conversion {
    pub update: Update,
    pub suite: String,
    /// How many tests the suite holds, with those of earlier conversions.
    pub tests_in_suite: usize,
    pub converted: Vec<Converted>,
    /// What is not carried over from those files.
    pub warnings: Vec<Problem>,
    /// Why other files are not converted at all. Their tests stay as they were.
    pub failures: Vec<Problem>,
    /// What it adds to `gristmill.toml`.
    pub settings: Settings,
}

/// One source.
#[derive(Clone, Debug)]
pub struct Converted {
    pub file: PathBuf,
    pub format: Format,
    /// None if no command is carried over.
    pub test: Option<String>,
    /// The numbers of its commands: those in the test, those that cannot be, and those that the source itself skips.
    pub carried: usize,
    pub left_out: usize,
    pub skipped: usize,
}

impl Conversion {
    /// Fails only if nothing at all can be converted.
    pub fn plan(workspace: &Workspace, request: &Request) -> Result<Self> {
        planning::plan(workspace, request)
    }

    pub fn carried(&self) -> usize {
        self.converted.iter().map(|source| source.carried).sum()
    }

    pub fn left_out(&self) -> usize {
        self.converted.iter().map(|source| source.left_out).sum()
    }

    pub fn skipped(&self) -> usize {
        self.converted.iter().map(|source| source.skipped).sum()
    }

    /// Sentences on what is carried over, and on the settings that it needs.
    pub fn summary(&self) -> Vec<String> {
        let commands = counted(self.carried() + self.left_out(), "command");
        let files = counted(self.converted.len(), "file");
        let mut lines = vec![format!("Carried over {} of {commands} from {files}.", self.carried())];
        if self.skipped() > 0 {
            lines.push(format!("The sources themselves skip {} more for this subject.", self.skipped()));
        }
        if self.settings.bash {
            lines.push("These tests are for bash, so gristmill.toml gets `shell = \"bash\"`.".to_owned());
        }
        if self.settings.rules.is_some() {
            lines.push("Some queries' rows may come in any order, so gristmill.toml gets a rule for them.".to_owned());
        }
        lines
    }
}

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// `text` as one word for a shell.
fn quoted(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only a zero byte is refused").into_owned()
}
