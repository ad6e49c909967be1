//! The record of one call of the subject: all that it was given, and what came of it.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::variables::SuiteVariables;
use crate::inputs::as_path;
use crate::model::{Exit, Hash, Period};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Call {
    /// The name of the link by which the subject was called, if that is not its own.
    pub other_name: Option<BString>,
    pub arguments: Vec<BString>,
    pub variables: SuiteVariables,
    /// The folder that it started in, without links.
    pub folder: BString,
    pub files: CallFiles,
    pub is_input_closed: bool,
    /// What it read from the descriptors that it was given, by their numbers.
    pub inputs: BTreeMap<i32, CallInput>,
    pub outputs: Outputs,
    /// `None` if it has not been seen to end.
    pub exit: Option<Exit>,
    pub period: Period,
    /// Whether the subject called itself by way of the stand-in. Those calls are a part of this one.
    pub has_nested_calls: bool,
    /// Why it cannot become a grain, if that showed while it ran.
    pub obstacle: Option<Cause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum CallInput {
    /// As much as it read of a pipe or a socket.
    Pipe(Hash),
    /// A file among [`CallFiles::entries`], from its start.
    File(BString),
    /// A file that has no name, or the rest of one.
    UnnamedFile(Hash),
}

/// A stream is `None` if it went to a terminal or to `/dev/null`, or could not be seen in full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Outputs {
    pub stdout: Option<Hash>,
    pub stderr: Option<Hash>,
    /// Whether both went to one place, so that it is not sure which is which.
    pub are_merged: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct CallFiles {
    /// What was at each path of a project or a temporary folder, before the call. The paths hold no links.
    pub entries: BTreeMap<BString, Entry>,
    /// The links from outside by which it reached those, each with where it leads.
    pub aliases: BTreeMap<BString, BString>,
    /// The first file or folder that it read in the tester's home.
    pub read_at_home: Option<BString>,
    /// The first file that it read of those that are neither copied, nor the system's, nor the version's.
    pub read_elsewhere: Option<BString>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub original: Original,
    /// Whether it was made while the suite ran, or is absent. Only then can its name be a random one.
    pub is_recent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Original {
    Absent,
    /// It has no `content` if the call only saw its name, or replaced it unread.
    File {
        mode: u32,
        content: Option<Hash>,
    },
    Folder {
        mode: u32,
        usage: FolderUsage,
    },
    Link(BString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum FolderUsage {
    /// It was on the way to something.
    Passed,
    /// A `..` led out of it, or into it.
    Climbed,
    Listed,
}

impl Call {
    /// Of all that it read: its inputs, and then its files.
    pub fn read_contents(&self) -> impl Iterator<Item = Hash> {
        let of_files = self.files.entries.values().filter_map(|entry| match entry.original {
            Original::File { content, .. } => content,
            _ => None,
        });
        self.inputs.values().filter_map(CallInput::unnamed_content).chain(of_files)
    }
}

impl CallInput {
    pub fn unnamed_content(&self) -> Option<Hash> {
        match self {
            Self::Pipe(hash) | Self::UnnamedFile(hash) => Some(*hash),
            Self::File(_) => None,
        }
    }
}

impl CallFiles {
    pub fn all(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        self.entries.iter().map(|(path, entry)| (as_path(path), entry))
    }

    pub fn get(&self, path: &Path) -> Option<&Original> {
        self.entries.get(bytes_of(path)).map(|entry| &entry.original)
    }
}

pub(super) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
