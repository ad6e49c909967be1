//! What became of the calls of a capture.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cause::Cause;
use crate::model::Exit;
use crate::model::text::{counted, listed, visible};

#[derive(Clone, Debug)]
pub struct CaptureReport {
    /// The name of the suite that is written.
    pub name: String,
    /// The one that stood behind the stand-in.
    pub version: String,
    /// How the suite's own command ended, and how long it took.
    pub exit: Exit,
    pub elapsed: Duration,
    /// How often it called the subject.
    pub calls: usize,
    /// One for each distinct call that was reproduced, in the order of the calls.
    pub grains: Vec<String>,
    /// How many of those had a standard output that could not be compared with the replay's.
    pub unchecked_output: usize,
    /// Files that their calls read and that they do not get, as harmless text.
    pub uncopied_files: BTreeSet<String>,
    /// The other distinct calls.
    pub left_out: Vec<LeftOut>,
    /// The suite's variables that grains go without, since they hold something of the tester's.
    pub private_variables: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftOut {
    /// The subject's name and the start of its arguments, as harmless text with no secret.
    pub call: String,
    pub cause: Cause,
}

impl CaptureReport {
    /// Before any call has been looked at.
    pub(super) fn new(name: String, version: &str, exit: Exit, elapsed: Duration) -> Self {
        Self {
            name,
            version: version.to_owned(),
            exit,
            elapsed,
            calls: 0,
            grains: Vec::new(),
            unchecked_output: 0,
            uncopied_files: BTreeSet::new(),
            left_out: Vec::new(),
            private_variables: BTreeSet::new(),
        }
    }

    pub fn distinct_calls(&self) -> usize {
        self.grains.len() + self.left_out.len()
    }

    /// Whether the command passed, and every call is a grain.
    pub fn is_complete(&self) -> bool {
        self.exit == Exit::SUCCESS && self.left_out.is_empty()
    }

    /// `412 calls on 1.7.1, 380 of them distinct. 377 became grains (99%).`
    pub fn summary(&self) -> String {
        let share = 100 * self.grains.len() / self.distinct_calls().max(1);
        let became = if self.grains.len() == 1 { "became a grain" } else { "became grains" };
        let calls = counted(self.calls, "call");
        let version = visible(&self.version);
        format!("{calls} on {version}, {} distinct. {} {became} ({share}%).", self.distinct_calls(), self.grains.len())
    }

    /// What else the tester should know, as sentences of harmless text.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.exit != Exit::SUCCESS {
            notes.push(format!(
                "The command {}, so it may not have made all its calls. No earlier grain is removed.",
                self.exit
            ));
        }
        if self.unchecked_output > 0 {
            let calls = counted(self.unchecked_output, "call");
            notes.push(format!(
                "The output of {calls} was not checked, since it went to a terminal or nowhere, or could not be seen."
            ));
        }
        if let Some(file) = self.uncopied_files.first() {
            notes.push(format!(
                "Some grains go without files from outside the project, such as {file}. If those belong to the suite, \
                 name their folder with `--project`."
            ));
        }
        if !self.private_variables.is_empty() {
            let names: Vec<_> = self.private_variables.iter().collect();
            let names = listed(&names);
            notes.push(format!("The grains go without {names}, where that held something of your own."));
        }
        notes
    }
}
