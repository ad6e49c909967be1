//! One client on its terminal: sending an input, and knowing when the answer is whole.
//!
//! Text that looks like a prompt is not enough. The subject must also have taken its input and be blocked on the
//! terminal, as far as the system can tell, with nothing more printed.

mod unprompted;

use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bstr::ByteSlice;
use tokio::time::{Instant, sleep_until};

use self::unprompted::FirstPrompt;
use super::keyboard::{Keyboard, Keystrokes, LONGEST_PIECE};
use super::outlook::Outlook;
use super::prompts::prompt_at_end;
use super::reader::{ReadError, Reader};
use super::terminal_state::{Asking, TerminalState};
use crate::model::{Context, Exchange, Exit, Output, Result, Sent};
use crate::session::Live;
use crate::session::backoff::Backoff;
use crate::session::keeper::{Keeper, Pid};
use crate::session::linger::Linger;
use crate::session::pty::{Pty, Settings};
use crate::session::standstill::Standstill;
use crate::session::state::{Allowance, SessionState};
use crate::session::system::{Activity, Attention, SYSTEM, signal_group};
use crate::session::timeout::Deadline;
use crate::terminal::{Edited, InputMode, Key, Printed, moves_cursor};
use crate::workspace::config::Prompt;

/// After this much silence a key may be sent, and a prompt that no pattern matches is pointed out.
const SILENCE: Duration = Duration::from_millis(300);
/// A key interrupts a command that never falls silent after this long.
const LONGEST_BEFORE_KEY: Duration = Duration::from_millis(1500);
/// How long a client gets for what it does by itself, such as saying that its server has gone.
const PATIENCE: Duration = Duration::from_secs(2);

/// Why the answer to an input is over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// At the prompt with this index.
    At(usize),
    /// Silent, where that was asked to be enough.
    Silent,
    Exited(Exit),
    ServerExited(Exit),
    TimedOut {
        advice: String,
        may_be_load: bool,
    },
    PastLimit,
}

pub(super) struct WaitFor<'a> {
    pub prompts: &'a [&'a Prompt],
    pub timeout: Duration,
    /// Around a key there need be no prompt.
    pub silence_is_enough: bool,
}

pub(super) struct Client {
    pub pid: Pid,
    pty: Arc<Pty>,
    keyboard: Keyboard,
    reader: Reader,
    /// Whether a prompt is believed without asking the system.
    trusts_prompt: bool,
    has_prompted: bool,
    /// Known once it has logged in.
    first_prompt: Option<FirstPrompt>,
    unindent: Option<Key>,
    outlook: Outlook,
    /// What the exchange in hand began with.
    sent: Sent,
    /// Whether a tester is there to say what an unknown question is.
    pub is_attended: bool,
    kept_open: OnceLock<File>,
    terminal_state: TerminalState,
    /// While there is one, an answer that is not whole at that standstill ends in [`Pause::Silent`].
    pub blocked_at: Option<Standstill>,
}

impl Client {
    pub fn new(pid: Pid, pty: Pty, trusts_prompt: bool) -> Result<Self> {
        let pty = Arc::new(pty);
        let keyboard = Keyboard::attach(Arc::clone(&pty)).context("cannot attach to a terminal")?;
        let reader = Reader::new(Arc::clone(&pty));
        let outlook = Outlook::new(pid, pty.device);
        Ok(Self {
            pid,
            pty,
            keyboard,
            reader,
            trusts_prompt,
            has_prompted: false,
            first_prompt: None,
            unindent: None,
            outlook,
            sent: Sent::Nothing,
            is_attended: false,
            kept_open: OnceLock::new(),
            terminal_state: TerminalState::default(),
            blocked_at: None,
        })
    }

    /// Notes how the client waits for a command, once it has logged in.
    pub fn note_first_prompt(&mut self, state: &SessionState, unindent: Option<Key>) -> Result<()> {
        let line = state.exchanges.last().and_then(Exchange::printed).map(Printed::last_line).unwrap_or_default();
        self.first_prompt = Some(FirstPrompt { line, mode: self.input_mode()? });
        self.unindent = unindent;
        Ok(())
    }

    pub fn input_mode(&self) -> Result<InputMode> {
        Ok(self.settings()?.input_mode())
    }

    fn settings(&self) -> Result<Settings> {
        self.pty.settings().context("cannot read the terminal's modes")
    }

    /// Types `sent`, and adds the exchange to `state` once its answer is over. `secret` is the line of a `Sent::Secret`.
    pub async fn converse(
        &mut self,
        state: &mut SessionState<'_>,
        sent: Sent,
        secret: &str,
        wait: &WaitFor<'_>,
    ) -> Result<Pause> {
        state.sandbox.check_leave()?;
        let settings = self.settings()?;
        self.terminal_state.look(&settings, &self.reader.history);
        let mode = settings.input_mode();
        let key_bytes;
        let keystrokes = match &sent {
            Sent::Line(line) | Sent::Script(line) => Keystrokes::Line(line),
            Sent::Secret => Keystrokes::Line(secret),
            Sent::Key(key) => {
                key_bytes = key.bytes_in(self.reader.history.cursor_keys());
                Keystrokes::Key(&key_bytes)
            }
            Sent::EndOfInput => Keystrokes::EndOfInput,
            Sent::Nothing | Sent::Note(_) | Sent::Wait(_) | Sent::Resize(_) => Keystrokes::None,
        };
        let long_line = match keystrokes {
            Keystrokes::Line(line) if line.len() > LONGEST_PIECE && mode == InputMode::EchoedLines => Some(line),
            _ => None,
        };
        self.begin(state, &sent, mode);
        let mut enter_at = None;
        let answered = match long_line {
            Some(line) => self.type_long_line_and_listen(state, line, wait, &mut enter_at).await,
            None => self.type_and_listen(state, keystrokes, mode, wait).await,
        };
        let pause = self.settle(answered)?;
        self.terminal_state.asking = match pause {
            Pause::At(0) => Some(Asking::Prompt),
            Pause::At(_) => Some(Asking::Question),
            _ => None,
        };
        let output = std::mem::take(&mut self.reader.output);
        let printed = if sent == Sent::Secret {
            self.reader.console.end_exchange(&output);
            self.reader.history.marked_secret(secret, mode, output)
        } else {
            let mut printed = if long_line.is_some() {
                let echo = enter_at.and_then(|at| line_end_after(at, &output)).unwrap_or(0..0);
                Printed { echo: Some(echo), ..Printed::plain(output) }
            } else {
                self.reader.history.marked(sent.typed(), mode, output)
            };
            let edited = match sent {
                _ if mode != InputMode::Editor => Edited::Nothing,
                Sent::Line(ref line) => Edited::Line(line),
                Sent::Key(_) | Sent::EndOfInput => Edited::Key,
                _ => Edited::Nothing,
            };
            self.mark_redraws(&mut printed, edited, &pause);
            printed
        };
        self.end(state, sent, printed, &pause);
        Ok(pause)
    }

    /// Gives work that is still pending the time to print, and adds an exchange to `state` if it does.
    pub async fn linger(&mut self, state: &mut SessionState<'_>, linger: Linger) -> Result<Pause> {
        self.begin(state, &Sent::Nothing, InputMode::SilentLines);
        let waited = self.wait_out(state, linger).await;
        let pause = self.settle(waited)?;
        let mut printed = Printed::plain(std::mem::take(&mut self.reader.output));
        if !printed.bytes.is_empty() {
            self.mark_redraws(&mut printed, Edited::Nothing, &pause);
        }
        self.end(state, Sent::Nothing, printed, &pause);
        state.exchanges.pop_if(|late| late.raw_outputs().all(|bytes| bytes.is_empty()));
        Ok(pause)
    }

    /// Ends the client as a closed window would, and tells how it took that.
    pub async fn hang_up(mut self, keeper: &mut Keeper, timeout: Duration) -> Result<Exit> {
        let pid = self.pid;
        // The signal comes first. With the end of its input at the same moment, luck would decide which it acts on.
        signal_group(pid, libc::SIGHUP);
        self.reader.live = None;
        self.let_finish(keeper).await.ok();
        drop(self);
        keeper.wait_or_kill(pid, timeout).await
    }

    /// Whether the last answer ended at the prompt or a follow-up.
    pub fn is_asking(&self) -> bool {
        self.terminal_state.asking.is_some()
    }

    pub fn state_at_prompt(&mut self) -> Vec<String> {
        self.terminal_state.at_prompt(&self.pty, &self.reader.history)
    }

    pub fn state_at_question(&mut self) -> Vec<String> {
        self.terminal_state.at_question(&self.pty, &self.reader.history)
    }

    pub fn state_left(&mut self) -> Vec<String> {
        self.terminal_state.left(&self.pty, &self.reader.history)
    }

    fn begin(&mut self, state: &SessionState, sent: &Sent, mode: InputMode) {
        // The live window gets the answer to a password only once any echo is out of it.
        self.reader.live = state.live.filter(|_| *sent != Sent::Secret).cloned();
        if let Some(live) = &self.reader.live {
            live.begin_typing(sent.clone(), mode, self.reader.history.clone());
        }
        self.reader.allowance = state.allowance;
        self.reader.last_heard = Instant::now();
        self.sent = sent.clone();
        self.outlook.begin_exchange();
    }

    fn mark_redraws(&mut self, printed: &mut Printed, edited: Edited, pause: &Pause) {
        let ends_in_editor = matches!(pause, Pause::At(_) | Pause::Silent) && self.may_end_in_drawing(printed);
        self.reader.console.mark_redraws(printed, edited, ends_in_editor);
        self.reader.console.end_exchange(&printed.bytes);
    }

    fn may_end_in_drawing(&self, printed: &Printed) -> bool {
        printed.bytes.iter().rev().take_while(|it| **it != b'\n').any(u8::is_ascii_control)
            && self.input_mode().is_ok_and(|mode| mode == InputMode::Editor)
    }

    /// Takes in the rest of an answer that did not end at a prompt, and cuts a flood short.
    fn settle(&mut self, answered: Result<Pause, ReadError>) -> Result<Pause> {
        let settled = match answered {
            Ok(pause @ (Pause::At(_) | Pause::TimedOut { .. })) => Ok(pause),
            Ok(pause) => self.reader.read_the_rest().map(|()| pause),
            Err(error) => Err(error),
        };
        match settled {
            Ok(pause) => Ok(pause),
            Err(ReadError::Failed(trouble)) => Err(trouble),
            Err(ReadError::Flood) => {
                self.reader.output.truncate(Allowance::KEPT_OF_FLOOD);
                self.reader.output.shrink_to_fit();
                Ok(Pause::PastLimit)
            }
        }
    }

    fn end(&mut self, state: &mut SessionState, sent: Sent, mut printed: Printed, pause: &Pause) {
        let is_at_prompt = matches!(pause, Pause::At(_));
        self.has_prompted |= is_at_prompt;
        printed.undo_translation();
        if is_at_prompt && sent == Sent::Secret && self.may_end_in_drawing(&printed) {
            self.reader.history.mark_redrawn_prompt(&mut printed);
        }
        self.reader.history.add(&printed.bytes);
        state.allowance = self.reader.allowance;
        let exchange = Exchange::new(sent, Output::Terminal(printed));
        if let Some(live) = state.live {
            live.complete(&exchange);
        }
        state.exchanges.push(exchange);
    }

    async fn type_and_listen(
        &mut self,
        state: &mut SessionState<'_>,
        keystrokes: Keystrokes<'_>,
        mode: InputMode,
        wait: &WaitFor<'_>,
    ) -> Result<Pause, ReadError> {
        let deadline = Deadline::after(wait.timeout);
        self.type_in(keystrokes, mode, deadline.at, &mut state.sandbox.keeper).await?;
        let pause = self.listen(state, wait, deadline).await?;
        let Some(key) = self.unindent.clone().filter(|_| matches!(pause, Pause::At(1..))) else { return Ok(pause) };
        let mode = self.input_mode()?;
        if mode != InputMode::Editor || !self.reader.text_at_cursor().ends_with(b"  ") {
            return Ok(pause);
        }
        let deadline = Deadline::after(wait.timeout);
        self.type_in(Keystrokes::Key(key.bytes()), mode, deadline.at, &mut state.sandbox.keeper).await?;
        self.listen(state, wait, deadline).await
    }

    /// Types a line that is handed over in pieces, with the echo off, which the answer to its first pieces would cut up.
    ///
    /// The echo is on again before the Enter, so what the subject then does to it stands. `enter_at` is set to the
    /// length of the output at that moment.
    async fn type_long_line_and_listen(
        &mut self,
        state: &mut SessionState<'_>,
        line: &str,
        wait: &WaitFor<'_>,
        enter_at: &mut Option<usize>,
    ) -> Result<Pause, ReadError> {
        let mode = InputMode::EchoedLines;
        let deadline = Deadline::after(wait.timeout);
        let keeper = &mut state.sandbox.keeper;
        self.pty.set_echo(false)?;
        self.type_in(Keystrokes::Unfinished(line), mode, deadline.at, keeper).await?;
        if !self.let_take_input(&deadline, keeper).await? {
            // With the echo on, the terminal would show the pieces that it has yet to take.
            let answered = self.listen(state, wait, deadline).await;
            self.pty.set_echo(true)?;
            return answered;
        }
        if self.pty.set_echo(true)? {
            *enter_at = Some(self.reader.output.len());
        }
        self.type_in(Keystrokes::Line(""), mode, deadline.at, keeper).await?;
        self.listen(state, wait, deadline).await
    }

    /// Waits until the client has read and answered what it can. False if it exits or time runs out first.
    async fn let_take_input(&mut self, deadline: &Deadline, keeper: &mut Keeper) -> Result<bool, ReadError> {
        let mut backoff = Backoff::default();
        while keeper.exit_of(self.pid).is_none() && !deadline.has_passed() {
            let is_resting = self.trusts_prompt || self.attention() != Attention::Running;
            if is_resting && !self.pty.has_unread_input() && !self.reader.read_now()? && !self.pty.has_unread_input() {
                return Ok(true);
            }
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                read = self.reader.read() => read?,
                () = backoff.wait() => {}
            }
        }
        Ok(false)
    }

    /// Gives up when time runs out or the client exits, which `listen` then finds for itself.
    async fn type_in(
        &mut self,
        keystrokes: Keystrokes<'_>,
        mode: InputMode,
        deadline: Instant,
        keeper: &mut Keeper,
    ) -> Result<(), ReadError> {
        let mut typing = std::pin::pin!(self.keyboard.press(keystrokes, mode));
        loop {
            tokio::select! {
                biased;
                typed = &mut typing => return Ok(typed.context("cannot type on the terminal")?),
                exit = keeper.wait_for(self.pid) => return Ok(exit.map(drop)?),
                () = sleep_until(deadline) => return Ok(()),
                // A subject that cannot print stops reading, so reading goes on while typing waits.
                read = self.reader.read() => read?,
            }
        }
    }

    async fn listen(
        &mut self,
        state: &mut SessionState<'_>,
        wait: &WaitFor<'_>,
        mut deadline: Deadline,
    ) -> Result<Pause, ReadError> {
        let mut candidate = None;
        let mut examined = 0;
        let mut is_drawn = false;
        let mut is_screen_unread = false;
        let is_near_key = wait.silence_is_enough || matches!(self.sent, Sent::Key(_));
        let mut is_look_due = false;
        let mut backoff = Backoff::default();
        loop {
            let is_unprompted = candidate.is_none() && !is_screen_unread && examined == self.reader.output.len();
            if std::mem::take(&mut is_look_due)
                && is_unprompted
                && let Some(pause) = self.pause_without_prompt(state, wait)?
            {
                return Ok(pause);
            }
            let keeper = &mut state.sandbox.keeper;
            if let Some(exit) = keeper.exit_of(self.pid) {
                return Ok(Pause::Exited(exit));
            }
            if let Some(exit) = state.server.as_mut().and_then(|server| server.exit(keeper, Some(self.pid))) {
                // How much of its complaint was heard must not be luck.
                self.let_finish(keeper).await?;
                return Ok(Pause::ServerExited(exit));
            }
            if self.reader.output.len() > examined {
                examined = self.reader.output.len();
                is_drawn = moves_cursor(&self.reader.output);
                is_screen_unread = is_drawn;
                candidate = if is_drawn { None } else { prompt_at_end(wait.prompts, &self.reader.output) };
                backoff = Backoff::default();
            }
            // The emulator is spared whatever scrolls by while the subject runs.
            if is_screen_unread && (self.trusts_prompt || self.attention() != Attention::Running) {
                is_screen_unread = false;
                candidate = self.prompt_at_cursor(wait);
            }
            // Output is looked for after the subject was seen to wait, since all that it printed is there by then.
            if let Some(prompt) = candidate
                && self.is_waiting(&deadline)
                && (deadline.has_passed() || !self.holds_back_prompt(is_drawn))
            {
                if !self.reader.read_now()? {
                    return Ok(Pause::At(prompt));
                }
                if !deadline.has_passed() {
                    continue;
                }
            }
            if !is_screen_unread && self.is_blocked(keeper, candidate.is_some(), &deadline)? {
                return Ok(Pause::Silent);
            }
            if deadline.has_passed() {
                return Ok(Pause::TimedOut {
                    advice: self.advice(wait, &state.secrets),
                    may_be_load: deadline.may_be_load(keeper),
                });
            }
            let is_polled = candidate.is_some() || is_screen_unread || is_near_key || self.blocked_at.is_some();
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                () = sleep_until(deadline.next_look()) => {
                    deadline.look(keeper);
                    is_look_due = true;
                    if !self.reader.read_now()? && self.has_fallen_silent(wait, &deadline, candidate.is_some()) {
                        return Ok(Pause::Silent);
                    }
                    if self.must_interrupt(wait, &deadline) {
                        return Ok(Pause::Silent);
                    }
                }
                read = self.reader.read() => read?,
                () = backoff.wait(), if is_polled => is_look_due = is_near_key,
            }
        }
    }

    fn holds_back_prompt(&mut self, is_drawn: bool) -> bool {
        self.outlook.look(&self.kept_open, !self.has_prompted);
        self.outlook.holds_back_prompt(is_drawn)
    }

    /// The last bytes still count where the screen shows no prompt, since a pattern may spell out their escapes.
    fn prompt_at_cursor(&mut self, wait: &WaitFor) -> Option<usize> {
        let on_screen = prompt_at_end(wait.prompts, &self.reader.text_at_cursor());
        on_screen.or_else(|| prompt_at_end(wait.prompts, &self.reader.output))
    }

    async fn wait_out(&mut self, state: &mut SessionState<'_>, mut linger: Linger) -> Result<Pause, ReadError> {
        let mut backoff = Backoff::default();
        while linger.goes_on(&state.client_processes()) {
            tokio::select! {
                biased;
                heard = state.sandbox.keeper.hear() => heard?,
                read = self.reader.read() => {
                    read?;
                    self.reader.read_the_rest()?;
                    linger.note_output();
                }
                () = backoff.wait() => {}
            }
        }
        self.reader.read_the_rest()?;
        if linger.has_seen_work() && SYSTEM.activity(self.pid) == Activity::Ending {
            return Ok(Pause::Exited(state.sandbox.keeper.wait_for(self.pid).await?));
        }
        Ok(Pause::At(0))
    }

    /// Waits a moment, for as long as the client is at work.
    async fn let_finish(&mut self, keeper: &mut Keeper) -> Result<(), ReadError> {
        let begun = Instant::now();
        let mut backoff = Backoff::default();
        while keeper.exit_of(self.pid).is_none() && begun.elapsed() < PATIENCE && SYSTEM.any_busy(&[self.pid]) {
            self.reader.read_now()?;
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                () = backoff.wait() => {}
            }
        }
        Ok(())
    }

    fn attention(&self) -> Attention {
        if self.pty.has_unread_input() {
            return Attention::Running;
        }
        SYSTEM.attention(self.pid, self.pty.device, &self.kept_open)
    }

    /// Whether a subject that shows a prompt is really waiting for input.
    fn is_waiting(&mut self, deadline: &Deadline) -> bool {
        if self.trusts_prompt {
            return !self.pty.has_unread_input();
        }
        let attention = self.attention();
        // A subject that polls for its input is never seen to wait. Its first prompt gives it away.
        let heard = self.reader.last_heard;
        let patience = PATIENCE.min(deadline.at.saturating_duration_since(heard) * 3 / 4);
        self.trusts_prompt = !self.has_prompted && attention == Attention::Elsewhere && heard.elapsed() > patience;
        self.trusts_prompt || attention == Attention::OnTerminal
    }

    /// Whether it has taken its input, and waits for something other than more of that, with all else at rest.
    fn is_blocked(&mut self, keeper: &Keeper, shows_prompt: bool, deadline: &Deadline) -> Result<bool, ReadError> {
        let Some(standstill) = &self.blocked_at else { return Ok(false) };
        if self.pty.has_unread_input()
            || !standstill.is_reached(keeper)
            || SYSTEM.activity(self.pid) == Activity::Ending
        {
            return Ok(false);
        }
        Ok(!(self.reader.read_now()? || (shows_prompt && self.is_waiting(deadline))))
    }

    fn is_silence_enough(&self, wait: &WaitFor) -> bool {
        wait.silence_is_enough || self.reader.live.as_ref().is_some_and(Live::is_hurried)
    }

    /// Looks in on a subject that has printed nothing more. True if its silence is enough.
    fn has_fallen_silent(&mut self, wait: &WaitFor, deadline: &Deadline, shows_prompt: bool) -> bool {
        if self.reader.last_heard.max(deadline.begun).elapsed() < SILENCE {
            return false;
        }
        if self.is_silence_enough(wait) {
            return self.attention() != Attention::Running;
        }
        if !shows_prompt && self.reader.live.is_some() && self.attention() == Attention::OnTerminal {
            self.show_as_stuck();
        }
        false
    }

    /// Whether a key is due although the subject has not fallen silent.
    fn must_interrupt(&self, wait: &WaitFor, deadline: &Deadline) -> bool {
        let longest = LONGEST_BEFORE_KEY.min(wait.timeout / 2).max(SILENCE.min(wait.timeout));
        self.is_silence_enough(wait) && deadline.begun.elapsed() >= longest
    }
}

/// The first line end in `output` that starts at `from` or later.
fn line_end_after(from: usize, output: &[u8]) -> Option<Range<usize>> {
    let line_feed = from + output.get(from..)?.find_byte(b'\n')?;
    let is_translated = output[from..line_feed].ends_with(b"\r");
    Some(line_feed - usize::from(is_translated)..line_feed + 1)
}
