//! From a comparison's changes to its signatures: what each change is called, and the clues to its cause.
//!
//! This looks at one test. Which clues recur, and so what belongs together, is for `triage::groups` to see.

mod cells;
mod failure;
mod input;
mod lines;
mod notation;
mod section;
mod signatures;
mod titles;
mod words;

use std::collections::HashMap;

use bstr::ByteSlice;

use self::failure::{Behaviour, failure};
use self::input::Input;
use self::lines::SectionFacts;
use self::signatures::{Gatherer, Site};
use super::channels::StageRecord;
use super::tokens::line_count;
use super::{Change, Channel, Comparison, Part, Samples, Section, transcript_of};
use crate::model::{ChangeKind, Exit, Fingerprint, Observation, Pair, Side, Signature, Stage, text};

/// An answer with so many lines in both versions is a listing.
const LISTING: usize = 7;

/// What sort of change it is, and what it may be known by in another test.
#[derive(Clone, Debug)]
struct Label {
    kind: ChangeKind,
    shape: Fingerprint,
    wordings: Vec<Fingerprint>,
}

impl Label {
    /// One that is no evidence by itself.
    fn shaped(kind: ChangeKind, shape: &impl serde::Serialize) -> Self {
        Self { kind, shape: Fingerprint::of(shape), wordings: Vec::new() }
    }

    fn known_by(kind: ChangeKind, wording: &impl serde::Serialize) -> Self {
        let wording = Fingerprint::of(wording);
        Self { kind, shape: wording, wordings: vec![wording] }
    }

    fn key(&self) -> Fingerprint {
        self.wordings.first().copied().unwrap_or(self.shape)
    }
}

/// What is said of one change.
#[derive(Clone, Debug)]
struct Description {
    label: Label,
    title: String,
    /// What is said of its whole line, if that has other changes too.
    line_title: Option<String>,
}

impl Description {
    fn new(label: Label, title: impl Into<String>) -> Self {
        Self { label, title: title.into(), line_title: None }
    }
}

/// Stands for the changes past a limit.
fn many() -> Description {
    Description::new(Label::shaped(ChangeKind::Many, &"many"), "many more changes")
}

/// What is said of a whole grain.
struct WholeChange {
    /// The version that fails.
    side: Side,
    label: Label,
    title: String,
    names: Vec<String>,
}

impl Comparison {
    /// Every change in the differences. A changed ending comes first, and the rest in order.
    pub fn changes(&self, samples: &Samples) -> Vec<Change> {
        let mut changes = self.pieces(samples);
        self.gather(&mut changes, samples);
        changes
    }

    /// The changes, gathered by the way in which they changed. Not empty exactly when the outcome is `differs`.
    pub fn signatures(&self, samples: &Samples) -> Vec<Signature> {
        self.gather(&mut self.pieces(samples), samples)
    }

    /// Gives each change its title and its signature.
    fn gather(&self, changes: &mut [Change], samples: &Samples) -> Vec<Signature> {
        let sessions = Pair { old: &*samples.old[0], new: samples.new.get(self.shown).unwrap_or(&samples.new[0]) };
        let mut gatherer = Gatherer::new(self, sessions.old.grains.len());
        let part = |change: &Change| &self.differences[change.section].part;
        let is_same_site = |one: &Change, next: &Change| match (part(one), part(next)) {
            (Part::Output(stage, _), Part::Output(other, _)) => stage == other,
            (Part::Entry(file) | Part::File(file), Part::Entry(other) | Part::File(other)) => file == other,
            (one, other) => one == other,
        };
        for of_site in changes.chunk_by_mut(is_same_site) {
            self.gather_site(of_site, sessions, &mut gatherer);
        }
        gatherer.finish()
    }

    fn gather_site(&self, changes: &mut [Change], sessions: Pair<&Observation>, gatherer: &mut Gatherer) {
        let first = &self.differences[changes[0].section];
        let input = input_of(first, &changes[0], sessions);
        let mut site = Site { command: input.command(), input: input.line(), names: input.names() };
        if site.command.is_empty() {
            site.command = text::visible(&changes[0].site);
        }
        let stage = first.part.stage().filter(|_| !changes.iter().any(|change| change.is_of_ending));
        let behaviour = stage.map(|stage| Pair::from_fn(|side| self.behaviour(side, changes, sessions[side], stage)));
        let is_only_status =
            changes.iter().all(|it| self.differences[it.section].part.channel() == Some(Channel::Exit));
        if let Some(found) =
            behaviour.as_ref().filter(|_| !is_only_status).and_then(|behaviour| failure(behaviour, &input))
        {
            if let ChangeKind::Failure { missing: Some(_) } = found.label.kind {
                site.command = found.names.first().cloned().unwrap_or(site.command);
            }
            gatherer.begin_site(Site { names: found.names, ..site });
            let described = vec![Description::new(found.label, found.title); changes.len()];
            gatherer.add_line(changes, described);
            gatherer.last_failure[found.side] = Some(changes[0].signature);
            return;
        }
        // Many programs say, by how they quit, whether any command failed.
        if is_only_status && first.part.stage() == Some(Stage::Quit) {
            let has_failed =
                sessions.map(|it| StageRecord::of(it, Stage::Quit).exits().any(|exit| matches!(exit, Exit::Code(1..))));
            let side = Side::BOTH.into_iter().find(|side| has_failed[*side] && !has_failed[side.other()]);
            if let Some(signature) = side.and_then(|side| gatherer.last_failure[side]) {
                return gatherer.add_to(signature, changes);
            }
        }
        gatherer.begin_site(site);
        let has_errors = behaviour.is_some_and(|behaviour| behaviour.iter().all(Behaviour::shows_error));
        // What a file holds does not answer the input, so its words are its own.
        let no_input = Input::default();
        for of_section in changes.chunk_by_mut(|one, next| one.section == next.section) {
            let section = &self.differences[of_section[0].section];
            let is_listing = line_count(&section.old).min(line_count(&section.new)) >= LISTING;
            let input = if section.part.is_output() { &input } else { &no_input };
            let mut rest = of_section;
            for described in section::describe(section, rest, &SectionFacts { input, is_listing, has_errors }) {
                let (of_line, later) = rest.split_at_mut(described.len());
                gatherer.add_line(of_line, described);
                rest = later;
            }
        }
    }

    fn behaviour(&self, side: Side, changes: &[Change], session: &Observation, stage: Stage) -> Behaviour<'_> {
        let record = StageRecord::of(session, stage);
        let has_failed = record.script().map(|_| record.exits().any(|exit| exit != Exit::SUCCESS));
        let mut behaviour = Behaviour { has_failed, ..Behaviour::default() };
        let mut seen = HashMap::new();
        for change in changes {
            let section = &self.differences[change.section];
            if !matches!(section.part.channel(), Some(Channel::Terminal | Channel::Stderr)) {
                continue;
            }
            let text = Pair { old: &section.old, new: &section.new }[side];
            match seen.insert(change.section, change.lines[side].clone()) {
                Some(last) if last == change.lines[side] => continue,
                Some(_) => {}
                None => behaviour.texts.push(text),
            }
            behaviour.changed_lines.extend(text[change.lines[side].clone()].lines());
        }
        behaviour
    }
}

/// The input that a site answers. A file can be put down to one only in a test of one grain.
fn input_of(section: &Section, first_change: &Change, sessions: Pair<&Observation>) -> Input {
    let session = sessions.old;
    let program = &session.places.program;
    match (&section.part, session.grains.as_slice()) {
        (Part::Output(stage @ Stage::Grain(index), Channel::Screen(screen)), grains) if *index < grains.len() => {
            Input::of_keys(&grains[*index], &StageRecord::of(session, *stage).keys_of_screen(*screen))
        }
        (Part::Output(Stage::Grain(index), channel), grains) if *index < grains.len() => {
            let before = if *channel == Channel::Terminal { first_change.lines.old.start } else { 0 };
            Input::of(&grains[*index], &section.old[..before], program)
        }
        (Part::Ending, _) => {
            let stopped = sessions.iter().filter_map(|session| match session.ending.stage()? {
                Stage::Grain(index) => Some((index, session.grains.get(index)?)),
                Stage::Quit => None,
            });
            let first = stopped.min_by_key(|(index, _)| *index);
            first.map(|(_, grain)| Input::of(grain, &transcript_of(&grain.exchanges), program)).unwrap_or_default()
        }
        (part, [only]) if !part.is_output() => Input::of(only, b"", program),
        _ => Input::default(),
    }
}
