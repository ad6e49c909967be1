//! The record that a session leaves.
//!
//! It is stored and sent with the names of its fields. So it can gain a field that has a default, or a variant, such as
//! for a screen, a cost or the inputs that were read, and what is stored still opens. A field is never renamed.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{
    Area, Attributes, Changes, Coverage, Ending, Entry, Exchange, Exit, FileName, Hash, Role, Stage, Streams, ViewOf,
    ViewText, text,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClientKind {
    /// Lines that are typed at a prompt, on a terminal.
    #[default]
    Dialogue,
    /// Scripts that call the subject, on pipes.
    Command,
    /// Keys that are pressed in a full-screen program.
    Screen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub kind: ClientKind,
    /// Whether a server ran that is the version's own, so that the subject ran whatever the grains did.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_own_server: bool,
    /// Everything up to the first prompt, the first login included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub banner: Vec<Exchange>,
    /// One for each step of the test, run or not.
    pub grains: Vec<GrainRecord>,
    /// What the last client printed as it was asked to quit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub farewell: Vec<Exchange>,
    pub ending: Ending,
    /// What the server logged before the first grain. It is shown, and never compared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub starting_log: BString,
    /// What happened after the last grain. Its log is not compared either.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopping: Background,
    /// The [`super::StartState`] that the session began with.
    pub start: Hash,
    /// In the data directory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Changes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: Changes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub temporary: Changes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub beside: Changes,
    /// Of the few entries that have any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attributes: BTreeMap<FileName, Attributes>,
    /// Whether the files that it left were past a limit, which its ending names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_too_much_data: bool,
    /// The workspace's views of the data. They are made only where bytes differ, or are not stored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub views: BTreeMap<ViewOf, ViewText>,
    /// The texts of those views for the start state, where the other version's start state differs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub start_views: BTreeMap<ViewOf, Hash>,
    /// What the tester should know but is not compared, such as the names of processes that had to be killed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What the session searched for in vain before it failed, and the tester's checkout has though git does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untracked_need: Option<String>,
    /// A file of the workspace that a corpus's test looked for in its data directory, in vain, before it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncopied_need: Option<String>,
    /// The first printed line that a grain's `#@ unexpected:` matches, as harmless text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unexpected_line: Option<String>,
    /// Only an instrumented build has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub places: Places,
    pub period: Period,
    pub elapsed: Duration,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The record of one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GrainRecord {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FileRecord>,
    /// The end of the previous client and the login of this one, where the step needed a new client.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handover: Vec<Exchange>,
    /// Empty if the grain was not run.
    pub exchanges: Vec<Exchange>,
    /// How many of its inputs, blank lines apart, were never sent because the client had ended.
    #[serde(skip_serializing_if = "is_default")]
    pub unsent: usize,
    /// Whether it was not waited for, and the session ended before its answer was whole.
    #[serde(skip_serializing_if = "is_default")]
    pub is_blocked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub background: Background,
    pub elapsed: Duration,
}

/// The corpus file of a step. It is the step's real input, since the grain is the same for every file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRecord {
    /// Of its copy, in the data directory.
    pub path: String,
    /// How it starts. Empty unless it is text.
    pub start: String,
}

impl FileRecord {
    pub fn new(path: String, contents: &[u8]) -> Self {
        const KEPT: usize = 4000;
        let start = &contents[..contents.len().min(KEPT)];
        let start = if start.contains(&0) { String::new() } else { start.to_str_lossy().into_owned() };
        Self { path, start }
    }
}

/// What went on beside the client.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Background {
    pub server_log: BString,
    /// Other than those that ended the session.
    pub exits: Vec<ProcessExit>,
    /// Whether a process outlived the client and the server, and had to be killed.
    #[serde(skip_serializing_if = "is_default")]
    pub has_leaked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessExit {
    pub process: Process,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Process {
    Server,
    /// One that the server started.
    OfServer,
    /// One that outlived whatever started it.
    Orphan,
}

impl Process {
    pub fn words(self) -> &'static str {
        match self {
            Self::Server => "the server",
            Self::OfServer => "a process of the server",
            Self::Orphan => "a process in the background",
        }
    }
}

/// What is particular to one session, and so is always masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Places {
    /// The folder that holds `data`, `home` and `tmp`.
    pub sandbox: String,
    pub version: String,
    pub workspace: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terminals: Vec<String>,
    /// The ids of the server's processes, which are masked in its log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub server_processes: Vec<i32>,
    /// The file name of a dialogue's program, or what scripts call the subject. In a banner, a number after that is its
    /// version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub program: String,
    /// For a session on a worker: the version and the workspace on the controller, whose paths a build may hold.
    #[serde(skip_serializing_if = "Option::is_none")]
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

impl GrainRecord {
    pub fn streams(&self) -> impl Iterator<Item = &Streams> {
        self.exchanges.iter().filter_map(Exchange::streams)
    }

    /// Why it shows less than it was written to show, if it does.
    fn gap(&self) -> Option<String> {
        if self.is_blocked {
            return Some("the session ended while a client was still blocked".to_owned());
        }
        if self.unsent > 0 {
            return Some(format!("the client ended with {} still to send", text::counted(self.unsent, "input")));
        }
        if let Some(crash) = self.streams().flat_map(|streams| &streams.calls).find(|call| call.is_crash()) {
            return Some(format!("the subject {crash}"));
        }
        self.exchanges.iter().find_map(Exchange::fault_of_script).or_else(|| self.background.crash())
    }
}

impl Background {
    fn crash(&self) -> Option<String> {
        let crashed = self.exits.iter().find(|ended| ended.exit.is_crash())?;
        Some(format!("{} {}", crashed.process.words(), crashed.exit))
    }
}

impl Observation {
    /// The record of a session in which nothing has happened.
    pub fn empty(kind: ClientKind, start: Hash, places: Places) -> Self {
        Self {
            kind,
            has_own_server: false,
            banner: Vec::new(),
            grains: Vec::new(),
            farewell: Vec::new(),
            ending: Ending::Finished,
            starting_log: BString::default(),
            stopping: Background::default(),
            start,
            changes: Changes::new(),
            home: Changes::new(),
            temporary: Changes::new(),
            beside: Changes::new(),
            attributes: BTreeMap::new(),
            has_too_much_data: false,
            views: BTreeMap::new(),
            start_views: BTreeMap::new(),
            notes: Vec::new(),
            untracked_need: None,
            uncopied_need: None,
            unexpected_line: None,
            coverage: None,
            places,
            period: Period::default(),
            elapsed: Duration::ZERO,
        }
    }

    /// The same session as far as its first prompt, and with the files as they were at its start.
    pub fn opening(&self) -> Self {
        Self {
            banner: self.banner.clone(),
            starting_log: self.starting_log.clone(),
            period: self.period,
            elapsed: self.elapsed,
            ..Self::empty(self.kind, self.start, self.places.clone())
        }
    }

    /// Every exchange, in order.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        let grains = self.grains.iter().flat_map(|grain| grain.handover.iter().chain(&grain.exchanges));
        self.banner.iter().chain(grains).chain(&self.farewell)
    }

    /// All that the server logged.
    pub fn server_log(&self) -> BString {
        let of_grains = self.grains.iter().map(|grain| &grain.background.server_log);
        bstr::concat([&self.starting_log].into_iter().chain(of_grains).chain([&self.stopping.server_log])).into()
    }

    pub fn changes_in(&self, area: Area) -> &Changes {
        match area {
            Area::Data => &self.changes,
            Area::Home => &self.home,
            Area::Temporary => &self.temporary,
            Area::Beside => &self.beside,
        }
    }

    /// Every blob that the observation refers to, apart from those of its start state.
    pub fn blobs(&self) -> impl Iterator<Item = Hash> {
        let entries = Area::ALL.into_iter().flat_map(|area| self.changes_in(area).values().flatten());
        let views = self.views.values().filter_map(|view| view.text).chain(self.start_views.values().copied());
        entries.filter_map(Entry::content).chain(views)
    }

    /// Whether every grain got its whole answer, and nothing crashed.
    pub fn is_complete(&self) -> bool {
        self.gap().is_none()
    }

    /// Whether its ending kept no grain from running.
    pub fn has_ended_well(&self) -> bool {
        let is_last = |index: usize| index + 1 == self.grains.len();
        match self.ending {
            Ending::Finished => true,
            // A program that was interrupted earlier may say so by how it quits, as Python does. That is no crash.
            Ending::Signalled { role: Role::Client, stage: Stage::Quit, ref signal } => signal == "SIGINT",
            Ending::Exited { role: Role::Client, stage: Stage::Grain(index), .. }
            | Ending::Exited { role: Role::Server, stage: Stage::Grain(index), code: 0 } => is_last(index),
            _ => false,
        }
    }

    /// Why the session is not complete. Two that have the same gap are not known to be the same.
    pub fn gap(&self) -> Option<String> {
        if let Some(name) = &self.untracked_need {
            return Some(format!("failed for want of `{name}`, which is not in git, so `build.command` must make it"));
        }
        if let Some(name) = &self.uncopied_need {
            return Some(format!("failed for want of `{name}`, which `#@ with: {name}` or `#@ files:` would copy"));
        }
        if !self.has_ended_well() {
            return Some(self.ending.explained());
        }
        let mut numbered = self.grains.iter().zip(1..);
        let in_grain = numbered.find_map(|(grain, number)| Some(format!("{} at grain {number}", grain.gap()?)));
        let gap = in_grain.or_else(|| self.stopping.crash()).or_else(|| self.lost_subject());
        gap.or_else(|| self.failed_view()).or_else(|| self.lack())
    }

    fn lack(&self) -> Option<String> {
        let line = self.unexpected_line.as_ref()?;
        Some(format!("it lacks something, since it printed what `#@ unexpected:` names: {line}"))
    }

    /// Whether the client, or a call of the subject, ended with a status other than 0.
    pub fn has_failure(&self) -> bool {
        let mut calls = self.streams().flat_map(|streams| &streams.calls);
        matches!(self.ending, Ending::Exited { code: 1.., .. }) || calls.any(|exit| *exit != Exit::SUCCESS)
    }

    fn lost_subject(&self) -> Option<String> {
        let message = self.streams().find_map(|streams| streams.not_found.as_ref())?;
        (!self.has_run_subject()).then(|| format!("the subject never ran, and a command was not found ({message})"))
    }

    fn failed_view(&self) -> Option<String> {
        if self.views.values().any(|view| view.is_live && view.text.is_none()) {
            // It is the first note that a session takes.
            return Some(self.notes.first().map_or("a live view failed", String::as_str).to_owned());
        }
        let has_failed = self.views.values().any(|view| view.shows_ignored && view.text.is_none());
        let why = self.notes.last().map_or("", String::as_str);
        has_failed.then(|| format!("ignored files changed, and nothing shows how: {why}"))
    }

    /// Why the session shows nothing of the subject, if no grain called it and it is no server either.
    pub fn idleness(&self) -> Option<String> {
        let has_run = self.has_own_server || self.has_run_subject();
        if has_run || self.kind != ClientKind::Command || self.grains.is_empty() {
            return None;
        }
        let complaint = self.streams().find_map(|streams| streams.stderr.lines().next());
        let complaint = complaint.map(|line| format!(" ({})", text::shortened(&text::visible(line), 120)));
        Some(format!("the subject never ran{}", complaint.unwrap_or_default()))
    }

    fn streams(&self) -> impl Iterator<Item = &Streams> {
        self.grains.iter().flat_map(GrainRecord::streams)
    }

    fn has_run_subject(&self) -> bool {
        self.streams().any(|streams| streams.has_run_subject)
    }
}
