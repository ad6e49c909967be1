//! Keeping passwords out of what a session leaves.

use std::sync::Arc;

use bstr::{BString, ByteSlice, ByteVec};

use super::Setup;
use super::directory::Snapshot;
use crate::model::{Changes, Ending, Entry, Exchange, Observation, Output, Secrets, Sent, StartState, User};
use crate::terminal::{Screen, ScreenText};

/// A shorter password in a line of a test is most likely a wrong one, made of an ordinary word.
const SHORTEST_OF_TEST: usize = 8;

/// What is hidden in the output of a session of `users`: the workspace's passwords, and those that a test gives.
pub(super) fn secrets_of<'a>(setup: &Setup, users: impl IntoIterator<Item = &'a User>) -> Secrets {
    setup.secrets.with(users.into_iter().filter(|user| user.password.len() >= SHORTEST_OF_TEST))
}

fn hide(secrets: &Secrets, bytes: &mut BString) {
    *bytes = secrets.hide(Vec::from(std::mem::take(bytes))).into_owned().into();
}

/// Hides all but the files, which are hidden as they are read.
pub(super) fn hide_in_observation(secrets: &Secrets, observation: &mut Observation) {
    if secrets.is_empty() {
        return;
    }
    hide_in_exchanges(secrets, &mut observation.banner);
    hide_in_exchanges(secrets, &mut observation.farewell);
    for grain in &mut observation.grains {
        hide_in_exchanges(secrets, &mut grain.handover);
        hide_in_exchanges(secrets, &mut grain.exchanges);
        hide(secrets, &mut grain.background.server_log);
        if let Some(file) = &mut grain.file {
            file.path = secrets.hide_in_message(&file.path);
            file.start = secrets.hide_in_message(&file.start);
        }
    }
    hide(secrets, &mut observation.starting_log);
    hide(secrets, &mut observation.stopping.server_log);
    if let Ending::FailedToStart { reason: message, .. }
    | Ending::TimedOut { advice: message, .. }
    | Ending::PastLimit { limit: message, .. } = &mut observation.ending
    {
        *message = secrets.hide_in_message(message);
    }
    // The program's name is looked for in the banner.
    for message in observation.notes.iter_mut().chain([&mut observation.places.program]) {
        *message = secrets.hide_in_message(message);
    }
}

pub(super) fn hide_in_exchanges(secrets: &Secrets, exchanges: &mut [Exchange]) {
    if secrets.is_empty() {
        return;
    }
    for exchange in exchanges {
        if let Sent::Line(text) | Sent::Script(text) | Sent::Wait(text) = &mut exchange.sent {
            *text = secrets.hide_in_message(text);
        }
        match &mut exchange.output {
            Output::Terminal(printed) => {
                printed.rewrite(|bytes| secrets.hide(bytes).into_owned());
                // A window's title is among these.
                for departure in printed.state.iter_mut().flatten() {
                    *departure = secrets.hide(departure.as_bytes()).into_owned().into_string_lossy();
                }
            }
            Output::Streams(streams) => {
                hide(secrets, &mut streams.stdout);
                hide(secrets, &mut streams.stderr);
                for message in streams.not_found.iter_mut().chain(&mut streams.fault) {
                    *message = secrets.hide_in_message(message);
                }
            }
            Output::Screen(screen) => hide_in_screen(secrets, screen),
            Output::None => {}
        }
    }
}

/// A stand-in would not keep the width. So asterisks take the place of a password, and a remark says what they stand for.
pub(super) fn hide_in_screen(secrets: &Secrets, screen: &mut Screen) {
    if secrets.is_empty() {
        return;
    }
    for remark in &mut screen.remarks {
        *remark = secrets.hide_in_message(remark);
    }
    let text = ScreenText::unwrapped(screen);
    for place in secrets.places_in(&text.text) {
        let strips = text.strips(place.bytes);
        if let Some(first) = strips.first() {
            screen.remarks.push(format!(
                "row {}, column {} shows {}",
                first.row + 1,
                first.columns.start + 1,
                place.words
            ));
        }
        for strip in strips {
            screen.rows[strip.row] = screen.rows[strip.row].with_characters(strip.columns, '*');
        }
    }
}

/// Hides the names of files, the targets of links, and extended attributes.
pub(super) fn hide_in_snapshot(secrets: &Secrets, snapshot: Snapshot) -> Snapshot {
    if secrets.is_empty() {
        return snapshot;
    }
    let hidden_changes = |changes: Changes| {
        let hidden = |(path, entry): (BString, Option<Entry>)| {
            (secrets.hide_path(&path), entry.map(|entry| hidden_entry(secrets, entry)))
        };
        changes.into_iter().map(hidden).collect()
    };
    let mut hidden = Snapshot {
        changes: hidden_changes(snapshot.changes),
        ignored: hidden_changes(snapshot.ignored),
        ..Snapshot::default()
    };
    for (path, mut attributes) in snapshot.attributes {
        for (name, mut value) in std::mem::take(&mut attributes.extended) {
            hide(secrets, &mut value);
            attributes.extended.insert(secrets.hide_path(&name), value);
        }
        hidden.attributes.insert(secrets.hide_path(&path), attributes);
    }
    hidden
}

pub(super) fn hidden_entry(secrets: &Secrets, mut entry: Entry) -> Entry {
    if let Entry::Link { target } = &mut entry {
        hide(secrets, target);
    }
    entry
}

/// `state` with the names and the links that a sandbox is to have. Contents are revealed as they are written.
pub(super) fn with_real_names(secrets: &Secrets, state: &Arc<StartState>) -> Arc<StartState> {
    let is_hidden = |name: &BString| secrets.reveal(name) != name.as_bytes();
    let has_hidden_target = |entry: &Entry| matches!(entry, Entry::Link { target } if is_hidden(target));
    if secrets.is_empty() || !state.tree.iter().any(|(path, entry)| is_hidden(path) || has_hidden_target(entry)) {
        return Arc::clone(state);
    }
    let mut real = StartState::default();
    for (path, entry) in &state.tree {
        let entry = match entry {
            Entry::Link { target } => Entry::Link { target: secrets.reveal(target).into_owned().into() },
            other => other.clone(),
        };
        real.tree.insert(secrets.reveal(path).into_owned().into(), entry);
    }
    Arc::new(real)
}
