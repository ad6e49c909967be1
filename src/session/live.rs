//! A window on a session while it runs. It holds only the latest output; the observation holds all of it.

use std::collections::VecDeque;
use std::sync::Arc;

use bstr::BString;
use parking_lot::Mutex;

use super::secrets::{hide_in_exchanges, hide_in_screen};
use crate::compare::transcript_of;
use crate::model::{Ending, Exchange, Exit, Observation, Output, Secrets, Sent, Streams, User};
use crate::terminal::{History, InputMode, Printed, Screen};

const KEPT_BYTES: usize = 256 << 10;
const KEPT_EXCHANGES: usize = 2000;
const KEPT_SCREENS: usize = 100;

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Terminal,
    Stdout,
    Stderr,
}

/// An exchange whose answer is not over.
#[derive(Clone, Debug)]
struct Unfinished {
    exchange: Exchange,
    /// What it takes to find its echo, if it was typed.
    typing: Option<(InputMode, History)>,
}

impl Unfinished {
    fn into_exchange(self) -> Exchange {
        let Self { mut exchange, typing } = self;
        if let (Some((mode, history)), Output::Terminal(printed)) = (typing, &mut exchange.output) {
            *printed = history.marked(exchange.sent.typed(), mode, std::mem::take(&mut printed.bytes).into());
            // It may be still to come.
            printed.echo.get_or_insert(0..0);
        }
        exchange
    }
}

/// What a full-screen program shows now.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct LiveScreen {
    pub screen: Screen,
    /// The latest input that it has answered, as harmless text.
    pub after: String,
    /// How many it has answered.
    pub inputs: usize,
}

impl LiveScreen {
    fn without(mut self, secrets: &Secrets) -> Self {
        hide_in_screen(secrets, &mut self.screen);
        self.after = secrets.hide_in_message(&self.after);
        self
    }
}

#[derive(Debug, Default)]
struct State {
    exchanges: VecDeque<Exchange>,
    /// Of the output in `exchanges`.
    bytes: usize,
    unfinished: Option<Unfinished>,
    status: LiveStatus,
    secrets: Secrets,
    revision: u64,
    /// The text of a session on another machine, as it was last fetched.
    mirrored: Option<Vec<u8>>,
    is_looked_at: bool,
    opening: Option<Arc<Observation>>,
    is_hurried: bool,
    screen: Option<LiveScreen>,
    /// The latest of those that were taken.
    taken_screens: VecDeque<LiveScreen>,
}

/// Clones share one window. Reading it takes a short lock and does no I/O.
#[derive(Clone, Debug, Default)]
pub struct Live(Arc<Mutex<State>>);

impl Live {
    /// The latest output and inputs, rendered as for comparing but without masks.
    pub fn text(&self) -> Vec<u8> {
        let state = self.0.lock();
        if let Some(text) = &state.mirrored {
            return text.clone();
        }
        let mut exchanges = Vec::from(state.exchanges.clone());
        let unfinished = state.unfinished.clone();
        let secrets = state.secrets.clone();
        drop(state);
        exchanges.extend(unfinished.map(Unfinished::into_exchange));
        hide_in_exchanges(&secrets, &mut exchanges);
        transcript_of(&exchanges)
    }

    pub fn screen(&self) -> Option<LiveScreen> {
        let state = self.0.lock();
        Some(state.screen.clone()?.without(&state.secrets))
    }

    /// The latest screen that was taken after at most so many `inputs`. The blank one that quitting leaves is passed over.
    pub fn screen_after(&self, inputs: usize) -> Option<LiveScreen> {
        let state = self.0.lock();
        let taken = state.taken_screens.iter().rfind(|taken| taken.inputs <= inputs && !taken.screen.is_blank());
        Some(taken.or(state.screen.as_ref())?.clone().without(&state.secrets))
    }

    pub(super) fn show_screen(&self, screen: &Screen) {
        self.change(|state| state.screen.get_or_insert_default().screen.clone_from(screen));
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
    pub fn mirror(&self, text: Vec<u8>, screen: Option<LiveScreen>, status: LiveStatus) {
        self.change(|state| {
            state.mirrored = Some(text);
            state.screen = screen;
            state.status = status;
        });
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

    pub(super) fn set_opening(&self, circumstances: Observation, banner: Vec<Exchange>) {
        let opening = Observation { banner, ..circumstances };
        self.change(|state| state.opening = Some(Arc::new(opening)));
    }

    pub fn show_cached(&self, observation: &Observation) {
        self.change(|state| state.opening = Some(Arc::new(observation.opening())));
        for exchange in observation.exchanges() {
            self.complete(exchange);
        }
        self.set_status(LiveStatus::Cached);
    }

    /// While this is set, silence ends an answer, as it does before a key, and a script is interrupted. Gives what it was.
    pub fn set_hurried(&self, is_hurried: bool) -> bool {
        std::mem::replace(&mut self.0.lock().is_hurried, is_hurried)
    }

    pub(super) fn is_hurried(&self) -> bool {
        self.0.lock().is_hurried
    }

    /// Keeps one more password out of the text.
    pub fn hide(&self, password: &str) {
        let unnamed = User { name: String::new(), password: password.to_owned() };
        self.change(|state| state.secrets = state.secrets.with([&unnamed]));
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

    /// The subject waits at the end of `output`, in which `last_line` finds what it shows.
    pub(super) fn set_stuck(&self, output: &[u8], last_line: impl Fn(&[u8]) -> String) {
        let secrets = self.0.lock().secrets.clone();
        self.set_status(LiveStatus::Stuck(last_line(&secrets.hide(end_of(output).as_slice()))));
    }

    pub(super) fn set_status(&self, status: LiveStatus) {
        if self.status() != status {
            self.change(|state| state.status = status);
        }
    }

    pub(super) fn begin_typing(&self, sent: Sent, mode: InputMode, history: History) {
        let exchange = Exchange::new(sent, Output::Terminal(Printed::default()));
        self.change(|state| state.unfinished = Some(Unfinished { exchange, typing: Some((mode, history)) }));
    }

    pub(super) fn begin_script(&self, exchange: Exchange) {
        self.change(|state| state.unfinished = Some(Unfinished { exchange, typing: None }));
    }

    /// Adds output to the exchange that was begun.
    pub(super) fn append(&self, stream: Stream, output: &[u8]) {
        self.change(|state| {
            let bytes = match (state.unfinished.as_mut().map(|it| &mut it.exchange.output), stream) {
                (Some(Output::Terminal(printed)), _) => &mut printed.bytes,
                (Some(Output::Streams(streams)), Stream::Stderr) => &mut streams.stderr,
                (Some(Output::Streams(streams)), _) => &mut streams.stdout,
                _ => return,
            };
            bytes.extend_from_slice(&end_of(output));
            if bytes.len() > 2 * KEPT_BYTES {
                *bytes = end_of(bytes);
                state.opening = None;
            }
            if matches!(state.status, LiveStatus::Stuck(_)) {
                state.status = LiveStatus::Running;
            }
        });
    }

    /// Adds a whole exchange, in place of any that was begun.
    pub(super) fn complete(&self, exchange: &Exchange) {
        if let Some(screen) = exchange.screen() {
            return self.change(|state| {
                let inputs =
                    state.screen.as_ref().map_or(0, |shown| shown.inputs) + usize::from(exchange.sent != Sent::Nothing);
                state.screen = Some(LiveScreen { screen: screen.clone(), after: exchange.sent.as_keys(), inputs });
                state.taken_screens.extend(state.screen.clone());
                if state.taken_screens.len() > KEPT_SCREENS {
                    state.taken_screens.pop_front();
                }
            });
        }
        let size = |exchange: &Exchange| exchange.raw_outputs().map(|bytes| bytes.len()).sum::<usize>();
        let is_cut = size(exchange) > KEPT_BYTES;
        let kept = if is_cut { shortened(exchange) } else { exchange.clone() };
        self.change(|state| {
            state.unfinished = None;
            state.bytes += size(&kept);
            state.exchanges.push_back(kept);
            if is_cut {
                state.opening = None;
            }
            while state.exchanges.len() > KEPT_EXCHANGES || (state.bytes > KEPT_BYTES && state.exchanges.len() > 1) {
                state.bytes -= state.exchanges.pop_front().map_or(0, |first| size(&first));
                state.opening = None;
            }
        });
    }

    /// Notes that the client ended so after the last exchange.
    pub(super) fn note_exit(&self, exit: Exit) {
        self.change(|state| {
            if let Some(last) = state.exchanges.back_mut() {
                last.exit = Some(exit);
            }
        });
    }
}

fn end_of(bytes: &[u8]) -> BString {
    bytes[bytes.len().saturating_sub(KEPT_BYTES)..].into()
}

/// `exchange` with only the end of its output.
fn shortened(exchange: &Exchange) -> Exchange {
    let output = match &exchange.output {
        Output::None | Output::Screen(_) => exchange.output.clone(),
        Output::Terminal(printed) => Output::Terminal(Printed {
            echo: printed.echo.as_ref().map(|_| 0..0),
            ..Printed::plain(end_of(&printed.bytes))
        }),
        Output::Streams(streams) => Output::Streams(Streams {
            stdout: end_of(&streams.stdout),
            stderr: end_of(&streams.stderr),
            calls: streams.calls.clone(),
            ..Streams::default()
        }),
    };
    Exchange { sent: exchange.sent.clone(), output, exit: exchange.exit }
}
