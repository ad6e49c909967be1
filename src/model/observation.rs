//! What a session leaves. These types are stored, so a change to them is a change of the store's format.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Changes, Coverage, Entry, Hash, Key};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Everything up to the first prompt, the first login included.
    pub banner: Vec<Exchange>,
    /// One for each step of the test, run or not.
    pub grains: Vec<GrainRecord>,
    /// What the last client printed as it was asked to quit.
    pub farewell: Vec<Exchange>,
    pub ending: Ending,
    /// The [`super::StartState`] that the session began with.
    pub start: Hash,
    pub changes: Changes,
    /// The workspace's views of the data. They are made only where bytes differ.
    pub views: BTreeMap<ViewOf, ViewText>,
    pub server_log: BString,
    /// What the tester should know but is not compared, such as a process that had to be killed.
    pub notes: Vec<String>,
    /// Only an instrumented build has any.
    pub coverage: Option<Coverage>,
    pub places: Places,
    pub period: Period,
    pub elapsed: Duration,
}

impl Observation {
    /// The whole dialogue, in order.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        let grains = self.grains.iter().flat_map(|grain| grain.handover.iter().chain(&grain.exchanges));
        self.banner.iter().chain(grains).chain(&self.farewell)
    }

    /// Every blob that the observation refers to, apart from those of its start state.
    pub fn blobs(&self) -> impl Iterator<Item = Hash> {
        let files = self.changes.values().flatten().filter_map(Entry::content);
        files.chain(self.views.values().filter_map(|view| view.text))
    }

    /// Whether every grain got its whole answer.
    pub fn is_complete(&self) -> bool {
        match self.ending {
            Ending::Finished => true,
            // A program that was interrupted earlier may say so by how it quits, as Python does. That is no crash.
            Ending::Signalled { role: Role::Client, stage: Stage::Quit, ref signal } => signal == "SIGINT",
            Ending::Exited { role: Role::Client, stage: Stage::Grain(index), .. } => index + 1 == self.grains.len(),
            Ending::Exited { role: Role::Server, stage: Stage::Grain(index), code: 0 } => {
                index + 1 == self.grains.len()
            }
            _ => false,
        }
    }
}

/// A transcript's share for one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GrainRecord {
    pub name: String,
    pub user: String,
    /// The end of the previous client and the login of this one, where the step needed a new client.
    pub handover: Vec<Exchange>,
    /// Empty if the grain was not run.
    pub exchanges: Vec<Exchange>,
    pub elapsed: Duration,
}

/// One input, and the raw bytes that followed it up to the next prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub sent: Sent,
    pub output: BString,
    /// Who was showing typed text when the input was sent.
    pub echo: Echo,
    /// Whether the prompt that ends the output belongs to a line editor, which may redraw it.
    pub ends_in_editor: bool,
}

impl Exchange {
    pub fn new(sent: Sent, echo: Echo) -> Self {
        Self { sent, output: BString::default(), echo, ends_in_editor: false }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::new(Sent::Note(text.into()), Echo::None)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sent {
    /// A client was started.
    Nothing,
    Line(String),
    Key(Key),
    /// A line that holds a password. Neither it nor its echo is kept.
    Secret,
    EndOfInput,
    /// Not an input: something that happened, in Gristmill's words.
    Note(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Echo {
    /// Nobody: the terminal collects a line in silence.
    None,
    /// The terminal, which repeats the input exactly.
    Terminal,
    /// The subject reads key by key, and may draw the line as it likes.
    Editor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Client,
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// The step with this index.
    Grain(usize),
    /// After the last grain.
    Quit,
}

/// Every way that a session can end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    Exited {
        role: Role,
        code: i32,
        stage: Stage,
    },
    Signalled {
        role: Role,
        signal: String,
        stage: Stage,
    },
    TimedOut {
        stage: Stage,
        /// What the subject was waiting at, and what to do about it.
        advice: String,
        /// Whether it was computing, so that a loaded machine may be to blame.
        busy: bool,
    },
    PastLimit {
        limit: String,
        stage: Stage,
    },
    FailedToStart {
        reason: String,
        timed_out: bool,
    },
}

impl Ending {
    /// The stage whose output Gristmill cut short, if any.
    pub fn cut_at(&self) -> Option<Stage> {
        match self {
            Self::TimedOut { stage, .. } | Self::PastLimit { stage, .. } => Some(*stage),
            _ => None,
        }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut { .. } | Self::FailedToStart { timed_out: true, .. })
    }

    /// Whether it is a timeout that a loaded machine could explain.
    pub fn may_be_load(&self) -> bool {
        matches!(self, Self::TimedOut { busy: true, .. } | Self::FailedToStart { timed_out: true, .. })
    }

    pub fn stage(&self) -> Option<Stage> {
        match self {
            Self::Exited { stage, .. } | Self::Signalled { stage, .. } => Some(*stage),
            _ => self.cut_at(),
        }
    }

    /// How it ended, without where.
    pub fn manner(&self) -> String {
        let whose = |role: &Role| if *role == Role::Server { "the server " } else { "" };
        match self {
            Self::Finished => "finished".to_owned(),
            Self::Exited { role, code, .. } => format!("{}exited with status {code}", whose(role)),
            Self::Signalled { role, signal, .. } => format!("{}signalled: {signal}", whose(role)),
            Self::TimedOut { .. } => "timed out".to_owned(),
            Self::PastLimit { limit, .. } => format!("passed the limit of {limit}"),
            Self::FailedToStart { .. } => "failed to start".to_owned(),
        }
    }

    /// The ending with all that is known about its cause.
    pub fn explained(&self) -> String {
        match self {
            Self::TimedOut { advice: cause, .. } | Self::FailedToStart { reason: cause, .. } => {
                format!("{self}: {cause}")
            }
            _ => self.to_string(),
        }
    }
}

/// All that is compared about an ending.
impl Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.manner())?;
        match self.stage() {
            Some(Stage::Grain(index)) => write!(f, " at grain {}", index + 1),
            Some(Stage::Quit) => f.write_str(" while quitting"),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ViewOf {
    File(BString),
    /// The whole data directory, by the view of this name.
    Directory(String),
}

/// What a view printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewText {
    /// `None` if the view failed, in which case it stands for nothing.
    pub text: Option<Hash>,
    /// The files that it is compared in place of, in order.
    pub files: Vec<BString>,
    pub made: Period,
}

/// What is particular to one session, and so is always masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    /// The folder that holds `data`, `home` and `tmp`.
    pub sandbox: String,
    pub version: String,
    pub workspace: String,
    pub port: Option<u16>,
    pub terminals: Vec<String>,
    /// For a session on a worker: the version and the workspace on the controller, whose paths a build may hold.
    pub moved_from: Option<[String; 2]>,
}

/// A stretch of wall-clock time, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub start: i64,
    pub end: i64,
    /// The subject's time zone, in seconds east of UTC.
    pub utc_offset: i32,
}
