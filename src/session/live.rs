//! A window on a session while it runs. It holds only the latest output; the observation holds all of it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::setup::Secrets;
use crate::compare::{Lens, exchanges_text};
use crate::model::{Ending, Exchange, Observation, Period};

const KEPT_BYTES: usize = 256 << 10;
const KEPT_EXCHANGES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum LiveStatus {
    /// Its turn has not come.
    #[default]
    Queued,
    Running,
    /// The subject waits for input at this last line, which no pattern matches.
    Stuck(String),
    /// Not run: the observation came from the cache.
    Cached,
    Ended(Ending),
}

#[derive(Debug, Default)]
struct State {
    exchanges: VecDeque<Exchange>,
    bytes: usize,
    status: LiveStatus,
    secrets: Secrets,
    revision: u64,
    /// The text of a session on another machine, as it was last fetched.
    mirrored: Option<Vec<u8>>,
    is_looked_at: bool,
    opening: Option<Arc<Observation>>,
    is_hurried: bool,
}

/// Clones share one window. Reading it takes a short lock and does no I/O.
#[derive(Clone, Debug, Default)]
pub struct Live(Arc<Mutex<State>>);

impl Live {
    /// The latest output and inputs, rendered as for comparing but without masks.
    pub fn text(&self) -> Vec<u8> {
        let (exchanges, secrets) = {
            let state = self.0.lock();
            if let Some(text) = &state.mirrored {
                return text.clone();
            }
            (Vec::from(state.exchanges.clone()), state.secrets.clone())
        };
        let mut text = exchanges_text(&exchanges, Lens::Unmasked);
        secrets.scrub(&mut text);
        text
    }

    pub fn status(&self) -> LiveStatus {
        self.0.lock().status.clone()
    }

    /// Grows whenever the text or the status changes.
    pub fn revision(&self) -> u64 {
        let mut state = self.0.lock();
        state.is_looked_at = true;
        state.revision
    }

    /// Whether anyone has asked for the revision since the last call, so that a remote text is worth fetching.
    pub fn take_interest(&self) -> bool {
        std::mem::take(&mut self.0.lock().is_looked_at)
    }

    /// Shows how a session on another machine stands.
    pub fn mirror(&self, text: Vec<u8>, status: LiveStatus) {
        self.change(|state| (state.mirrored, state.status) = (Some(text), status));
    }

    /// Shows the whole of a session that ran on another machine.
    pub fn show_ended(&self, observation: &Observation) {
        self.restart(Secrets::default());
        self.show_cached(observation);
        self.set_status(LiveStatus::Ended(observation.ending.clone()));
    }

    /// The session as it stood at its first prompt. None before then, and once the window has lost its start.
    pub fn opening(&self) -> Option<Arc<Observation>> {
        self.0.lock().opening.clone()
    }

    pub(super) fn set_opening(&self, observation: &Observation, period: Period) {
        let Observation { banner, places, start, .. } = observation;
        let (grains, farewell, changes, views, server_log, notes, elapsed) = Default::default();
        let (banner, places, start, ending) = (banner.clone(), places.clone(), *start, Ending::Finished);
        let opening = Observation {
            coverage: None,
            banner,
            grains,
            farewell,
            ending,
            start,
            changes,
            views,
            server_log,
            notes,
            places,
            period,
            elapsed,
        };
        self.change(|state| state.opening = Some(Arc::new(opening)));
    }

    pub fn show_cached(&self, observation: &Observation) {
        self.set_opening(observation, observation.period);
        observation.exchanges().for_each(|exchange| self.push(exchange));
        self.set_status(LiveStatus::Cached);
    }

    /// While this is set, silence ends an answer, as it does before a key. Gives what it was.
    pub fn set_hurried(&self, is_hurried: bool) -> bool {
        std::mem::replace(&mut self.0.lock().is_hurried, is_hurried)
    }

    pub(super) fn is_hurried(&self) -> bool {
        self.0.lock().is_hurried
    }

    /// Keeps one more password out of the text.
    pub fn hide(&self, password: &str) {
        self.change(|state| state.secrets.add(password));
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        state.revision += 1;
    }

    pub(super) fn restart(&self, secrets: Secrets) {
        self.change(|state| {
            *state = State { status: LiveStatus::Running, secrets, revision: state.revision, ..State::default() }
        });
    }

    pub(super) fn set_status(&self, status: LiveStatus) {
        if self.status() != status {
            self.change(|state| state.status = status);
        }
    }

    pub(super) fn push(&self, exchange: &Exchange) {
        let empty =
            Exchange { ends_in_editor: exchange.ends_in_editor, ..Exchange::new(exchange.sent.clone(), exchange.echo) };
        self.change(|state| state.exchanges.push_back(empty));
        self.append(&exchange.output);
    }

    pub(super) fn mark_editor(&self) {
        self.change(|state| state.exchanges.back_mut().into_iter().for_each(|last| last.ends_in_editor = true));
    }

    /// Adds output to the last exchange.
    pub(super) fn append(&self, output: &[u8]) {
        let output = &output[output.len().saturating_sub(KEPT_BYTES)..];
        self.change(|state| {
            let Some(last) = state.exchanges.back_mut() else { return };
            last.output.extend_from_slice(output);
            state.bytes += output.len();
            if last.output.len() > 2 * KEPT_BYTES {
                let excess = last.output.len() - KEPT_BYTES;
                last.output.drain(..excess);
                state.bytes -= excess;
                state.opening = None;
            }
            while state.exchanges.len() > KEPT_EXCHANGES || (state.bytes > KEPT_BYTES && state.exchanges.len() > 1) {
                state.bytes -= state.exchanges.pop_front().map_or(0, |first| first.output.len());
                state.opening = None;
            }
            if matches!(state.status, LiveStatus::Stuck(_)) {
                state.status = LiveStatus::Running;
            }
        });
    }
}
