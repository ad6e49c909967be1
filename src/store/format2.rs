//! The records of format 2, and what each is today.
//!
//! That format knows a field or a variant by its position. Types of today that are used here are still laid out as
//! they were then; one that changes needs its old form here first. `tests/fixtures/release-0.1` holds that.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::BString;
use serde::Deserialize;

use super::encoding::Record;
use crate::compare::Focus;
use crate::coverage::Decisions;
use crate::model::{self, Changes, ClientKind, Coverage, Ending, Exit, Hash, Output, Period, Tree, ViewOf};
use crate::terminal::{History, InputMode, Key, Printed};

impl Record for model::Observation {
    type InFormat2 = Observation;
}

impl Record for model::StartState {
    type InFormat2 = StartState;
}

impl Record for super::SampleIds {
    type InFormat2 = SampleIds;
}

impl Record for Decisions {
    type InFormat2 = Self;
}

impl Record for Vec<model::Signature> {
    type InFormat2 = Signatures;
}

/// Those of an earlier comparer are not read, since a result is judged again before it is used.
#[derive(Deserialize)]
pub struct Signatures;

impl From<Signatures> for Vec<model::Signature> {
    fn from(_: Signatures) -> Self {
        Vec::new()
    }
}

#[derive(Deserialize)]
pub struct SampleIds {
    focus: Focus,
    old: Vec<Hash>,
    new: Vec<Hash>,
    reruns_agree: bool,
}

impl From<SampleIds> for super::SampleIds {
    fn from(SampleIds { focus, old, new, reruns_agree }: SampleIds) -> Self {
        Self { reruns_agree, ..Self::new(focus, old, new) }
    }
}

#[derive(Deserialize)]
pub struct Observation {
    banner: Vec<Exchange>,
    grains: Vec<GrainRecord>,
    farewell: Vec<Exchange>,
    ending: Ending,
    start: Hash,
    changes: Changes,
    views: BTreeMap<ViewOf, ViewText>,
    server_log: BString,
    notes: Vec<String>,
    coverage: Option<Coverage>,
    places: Places,
    period: Period,
    elapsed: Duration,
}

#[derive(Deserialize)]
struct GrainRecord {
    name: String,
    user: String,
    handover: Vec<Exchange>,
    exchanges: Vec<Exchange>,
    elapsed: Duration,
}

#[derive(Deserialize)]
struct Exchange {
    sent: Sent,
    output: BString,
    echo: Echo,
    ends_in_editor: bool,
}

#[derive(Deserialize)]
enum Sent {
    Nothing,
    Line(String),
    Key(Key),
    Secret,
    EndOfInput,
    Note(String),
}

#[derive(Clone, Copy, Deserialize)]
enum Echo {
    None,
    Terminal,
    Editor,
}

#[derive(Deserialize)]
struct ViewText {
    text: Option<Hash>,
    files: Vec<BString>,
    made: Period,
}

#[derive(Deserialize)]
struct Places {
    sandbox: String,
    version: String,
    workspace: String,
    port: Option<u16>,
    terminals: Vec<String>,
    moved_from: Option<[String; 2]>,
}

#[derive(Deserialize)]
pub struct StartState {
    tree: Tree,
    prepared: Option<Period>,
    places: Vec<Places>,
    relocated: BTreeMap<BString, String>,
    coverage: Option<Coverage>,
}

impl From<StartState> for model::StartState {
    fn from(StartState { tree, prepared, places, relocated, coverage }: StartState) -> Self {
        let places = places.into_iter().map(Into::into).collect();
        Self { tree, prepared, places, relocated, coverage, ..Self::default() }
    }
}

impl From<Places> for model::Places {
    fn from(Places { sandbox, version, workspace, port, terminals, moved_from }: Places) -> Self {
        Self { sandbox, version, workspace, port, terminals, moved_from, ..Self::default() }
    }
}

impl From<ViewText> for model::ViewText {
    fn from(ViewText { text, files, made }: ViewText) -> Self {
        Self { text, files, made, shows_ignored: false, is_live: false }
    }
}

impl From<Observation> for model::Observation {
    fn from(old: Observation) -> Self {
        let mut replay = Replay::default();
        let banner = replay.exchanges(old.banner);
        let grains = old.grains.into_iter().map(|grain| replay.grain(grain)).collect();
        let mut farewell = replay.exchanges(old.farewell);
        // A client that quit with status 0 left no note.
        let last_input = farewell.iter_mut().rfind(|exchange| exchange.printed().is_some());
        if let Some(last) = last_input.filter(|_| old.ending == Ending::Finished && !replay.has_hung_up) {
            last.exit.get_or_insert(Exit::SUCCESS);
        }
        Self {
            banner,
            grains,
            farewell,
            ending: old.ending,
            // Nothing tells which lines came while grains ran.
            starting_log: old.server_log,
            stopping: model::Background { exits: replay.server_exits, ..model::Background::default() },
            changes: old.changes,
            views: old.views.into_iter().map(|(of, view)| (of, view.into())).collect(),
            notes: old.notes,
            coverage: old.coverage,
            period: old.period,
            elapsed: old.elapsed,
            ..Self::empty(ClientKind::Dialogue, old.start, old.places.into())
        }
    }
}

/// Goes through a stored dialogue as a driver would, to mark what the driver now marks.
#[derive(Default)]
struct Replay {
    history: History,
    /// Whether the last client was hung up on.
    has_hung_up: bool,
    server_exits: Vec<model::ProcessExit>,
}

impl Replay {
    fn grain(&mut self, grain: GrainRecord) -> model::GrainRecord {
        let handover = self.exchanges(grain.handover);
        let mut exchanges = self.exchanges(grain.exchanges);
        if let Some(last) = exchanges.iter_mut().rev().find_map(model::Exchange::printed_mut) {
            last.state = Some(self.history.modes_at_prompt());
        }
        let GrainRecord { name, user, elapsed, .. } = grain;
        model::GrainRecord { name, user, handover, exchanges, elapsed, ..model::GrainRecord::default() }
    }

    fn exchanges(&mut self, stored: Vec<Exchange>) -> Vec<model::Exchange> {
        let mut exchanges = Vec::new();
        for exchange in stored {
            let sent = match exchange.sent {
                Sent::Note(note) => {
                    self.note(note, &mut exchanges);
                    continue;
                }
                Sent::Nothing => {
                    self.history = History::default();
                    self.has_hung_up = false;
                    model::Sent::Nothing
                }
                Sent::Line(line) => model::Sent::Line(line),
                Sent::Key(key) => model::Sent::Key(key),
                Sent::Secret => model::Sent::Secret,
                Sent::EndOfInput => model::Sent::EndOfInput,
            };
            let mut printed = self.printed(&sent, exchange.echo, exchange.output.into());
            if exchange.ends_in_editor {
                self.history.mark_redrawn_prompt(&mut printed);
            }
            self.history.add(&printed.bytes);
            exchanges.push(model::Exchange::new(sent, Output::Terminal(printed)));
        }
        exchanges
    }

    fn printed(&self, sent: &model::Sent, echo: Echo, output: Vec<u8>) -> Printed {
        /// The terminal's echo was switched off for a longer line.
        const LONGEST_ECHOED: usize = 2048;
        let is_echo_gone = match echo {
            Echo::Terminal => *sent == model::Sent::Secret,
            Echo::None => sent.text().is_some_and(|line| line.len() > LONGEST_ECHOED),
            Echo::Editor => false,
        };
        if is_echo_gone {
            return Printed { echo: Some(0..0), ..Printed::plain(output) };
        }
        let mode = match echo {
            Echo::None => InputMode::SilentLines,
            Echo::Terminal => InputMode::EchoedLines,
            Echo::Editor => InputMode::Editor,
        };
        self.history.marked(sent.typed(), mode, output)
    }

    /// Exit statuses were notes, which masks could hide.
    fn note(&mut self, note: String, exchanges: &mut Vec<model::Exchange>) {
        let status_after = |start: &str| note.strip_prefix(start)?.parse().ok().map(Exit::Code);
        if let Some(exit) = status_after("the server exited with status ") {
            self.server_exits.push(model::ProcessExit { process: model::Process::Server, exit });
            return;
        }
        let exit = status_after("exited with status ");
        match exchanges.last_mut() {
            Some(last) if exit.is_some_and(|exit| exit != Exit::SUCCESS) => last.exit = exit,
            _ => {
                self.has_hung_up = note == "hung up";
                exchanges.push(model::Exchange { exit, ..model::Exchange::note(note) });
            }
        }
    }
}
