//! The dialogue with one client: sending an input, and knowing when the answer is whole.
//!
//! Text that looks like a prompt is not enough. The subject must also have taken its input and be blocked on the
//! terminal, as far as the system can tell, with nothing more printed.

use std::fs::File;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use bstr::ByteSlice;
use expectrl::{AsyncExpect, Eof};
use tokio::time::{Instant, sleep, sleep_until};

use super::keeper::{Exit, Keeper, Pid};
use super::server::Server;
use super::system::{Attention, SYSTEM};
use super::terminal::Terminal;
use super::wire::Wire;
use super::{Live, LiveStatus};
use crate::compare::visible_tail;
use crate::model::{Context, Echo, Exchange, Problem, Result, Sent, text};
use crate::workspace::config::Prompt;

/// A terminal that collects a line holds at most 4,095 bytes of it. Ctrl-D hands over what it has so far.
const LONGEST_PIECE: usize = 2048;
const END_OF_INPUT: u8 = 0x04;
/// After this much silence a key may be sent, and a prompt that no pattern matches is pointed out.
const SILENCE: Duration = Duration::from_millis(300);
/// A key interrupts a command that never falls silent after this long.
const LONGEST_BEFORE_KEY: Duration = Duration::from_millis(1500);

/// What the subject is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Command,
    /// The rest of a command: it shows a follow-up, or is in the middle of something.
    More,
}

/// Why the answer to an input is over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// At the prompt with this index.
    At(usize),
    /// Silent, where that was asked to be enough.
    Silent,
    Exited(Exit),
    ServerExited(Exit),
    TimedOut,
    PastLimit,
}

/// What to wait for.
pub(super) struct Wish<'a> {
    pub prompts: &'a [&'a Prompt],
    pub deadline: Instant,
    /// Around a key there need be no prompt.
    pub silence_is_enough: bool,
}

/// Waits for something that no event announces: first by giving way, then for growing times.
#[derive(Default)]
pub(super) struct Backoff(u32);

impl Backoff {
    const TURNS_GIVEN: u32 = 1;

    pub async fn wait(&mut self) {
        self.0 += 1;
        match self.0.checked_sub(Self::TURNS_GIVEN + 1) {
            None => {
                std::thread::yield_now();
                tokio::task::yield_now().await;
            }
            // A timer fires on the next whole millisecond.
            Some(naps) => sleep(Duration::from_micros(100 + 250 * u64::from(naps.min(40)))).await,
        }
    }
}

/// The prompt that `output` ends in. The one that matches the most text wins, and then the first.
fn prompt_at_end(prompts: &[&Prompt], output: &[u8]) -> Option<usize> {
    let find = |tail: &[u8]| {
        let starts = prompts.iter().enumerate().filter_map(|(index, prompt)| Some((prompt.start_in(tail)?, index)));
        starts.min().map(|(_, index)| index)
    };
    let visible = visible_tail(output);
    // A pattern may spell out the escapes, too.
    find(&visible)
        .or_else(|| (!output.ends_with(&visible)).then(|| find(&output[output.len().saturating_sub(1024)..])).flatten())
}

pub(super) struct Client {
    session: expectrl::Session<Pid, Wire>,
    /// Whether a prompt is believed without asking the system.
    trusts_prompt: bool,
    has_prompted: bool,
    kept_open: OnceLock<File>,
}

impl Client {
    pub fn new(pid: Pid, terminal: Terminal, trusts_prompt: bool) -> Result<Self> {
        let mut session = expectrl::Session::new(pid, Wire::new(terminal)).context("cannot attach to a terminal")?;
        // The deadline must cover writing and the keeper's reports as well, so it is kept here.
        session.set_expect_timeout(None);
        Ok(Self { session, trusts_prompt, has_prompted: false, kept_open: OnceLock::new() })
    }

    pub fn pid(&self) -> Pid {
        *self.session.get_process()
    }

    pub fn wire(&mut self) -> &mut Wire {
        self.session.get_stream_mut()
    }

    fn terminal(&self) -> &Terminal {
        &self.session.get_stream().terminal
    }

    /// The exchange that sending `sent` begins, and the bytes that type it. `secret` is the line of a `Sent::Secret`.
    pub fn prepare(&self, sent: Sent, secret: &str) -> Result<(Exchange, Vec<u8>)> {
        let (echo, collects_lines) = self.terminal().modes().context("cannot read the terminal's modes")?;
        let typed = |line: &str| match collects_lines {
            true => [bstr::join([END_OF_INPUT], line.as_bytes().chunks(LONGEST_PIECE)), b"\n".to_vec()].concat(),
            false => [line.as_bytes(), b"\r"].concat(),
        };
        let bytes = match &sent {
            Sent::Line(line) => typed(line),
            Sent::Secret => typed(secret),
            Sent::Key(key) => key.bytes().to_vec(),
            Sent::EndOfInput => vec![END_OF_INPUT],
            Sent::Nothing | Sent::Note(_) => Vec::new(),
        };
        Ok((Exchange::new(sent, echo), bytes))
    }

    /// Types `bytes`, and gathers the answer in `exchange` until it is over.
    pub async fn converse(
        &mut self,
        bytes: &[u8],
        exchange: &mut Exchange,
        wish: &Wish<'_>,
        (keeper, server): (&mut Keeper, Option<&mut Server<'_>>),
    ) -> Result<Pause> {
        // The echo of a line that is handed over in pieces would be cut up by the answer to its first pieces.
        let is_muted = exchange.echo == Echo::Terminal && bytes.get(LONGEST_PIECE) == Some(&END_OF_INPUT);
        if is_muted {
            self.terminal().set_echo(false).context("cannot set the terminal's modes")?;
            exchange.echo = Echo::None;
        }
        self.wire().last_heard = Instant::now();
        let pause = match self.type_in(bytes, wish, keeper).await {
            Ok(()) => self.listen(&mut exchange.output, wish, keeper, server).await,
            Err(stop) => Err(stop),
        };
        if is_muted {
            self.terminal().set_echo(true).context("cannot set the terminal's modes")?;
        }
        let pause = match pause {
            Ok(pause @ Pause::At(_)) => {
                self.has_prompted = true;
                exchange.ends_in_editor = exchange.output.find_byteset(b"\r\x1b").is_some()
                    && self.terminal().modes().is_ok_and(|(echo, _)| echo == Echo::Editor);
                return Ok(pause);
            }
            Ok(pause) => self.take_the_rest(&mut exchange.output, pause != Pause::TimedOut).map(|()| pause),
            Err(stop) => Err(stop),
        };
        match pause {
            Ok(pause) => Ok(pause),
            Err(Stop::PastLimit) => {
                // Only the start of a flood is worth keeping.
                const KEPT: usize = 1 << 20;
                exchange.output.truncate(KEPT);
                exchange.output.shrink_to_fit();
                Ok(Pause::PastLimit)
            }
            Err(Stop::Failed(trouble)) => Err(trouble),
        }
    }

    /// Gives up when time runs out or the client exits, which `listen` then finds for itself.
    async fn type_in(&mut self, bytes: &[u8], wish: &Wish<'_>, keeper: &mut Keeper) -> Result<(), Stop> {
        let pid = self.pid();
        tokio::select! {
            biased;
            sent = self.session.send(bytes) => sent?,
            exit = keeper.wait_for(pid) => drop(exit?),
            () = sleep_until(wish.deadline) => {}
        }
        Ok(())
    }

    async fn listen(
        &mut self,
        output: &mut Vec<u8>,
        wish: &Wish<'_>,
        keeper: &mut Keeper,
        mut server: Option<&mut Server<'_>>,
    ) -> Result<Pause, Stop> {
        let (pid, begun) = (self.pid(), Instant::now());
        let (mut candidate, mut backoff, mut next_look) = (None, Backoff::default(), begun + SILENCE);
        loop {
            if let Some(exit) = keeper.exit_of(pid) {
                return Ok(Pause::Exited(exit));
            }
            if let Some(exit) = server.as_mut().and_then(|server| server.exit(keeper, Some(pid))) {
                self.let_client_finish(output, keeper).await?;
                return Ok(Pause::ServerExited(exit));
            }
            // Output is looked for after the subject was seen to wait, since all that it printed is there by then.
            if let Some(prompt) = candidate.filter(|_| self.is_waiting(wish)) {
                if !self.take_more(output)? {
                    return Ok(Pause::At(prompt));
                }
                (candidate, backoff) = (prompt_at_end(wish.prompts, output), Backoff::default());
            }
            if Instant::now() >= wish.deadline {
                return Ok(Pause::TimedOut);
            }
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                () = sleep_until(next_look.min(wish.deadline)) => {
                    next_look = Instant::now() + SILENCE / 3;
                    if self.take_more(output)? {
                        candidate = prompt_at_end(wish.prompts, output);
                    }
                    if self.has_fallen_silent(output, wish, begun, candidate.is_some()) {
                        return Ok(Pause::Silent);
                    }
                }
                burst = self.session.expect(Eof) => {
                    output.extend_from_slice(burst?.as_bytes());
                    (candidate, backoff) = (prompt_at_end(wish.prompts, output), Backoff::default());
                }
                () = backoff.wait(), if candidate.is_some() => {}
            }
        }
    }

    fn attention(&self) -> Attention {
        match self.terminal().has_unread_input() {
            true => Attention::Running,
            false => SYSTEM.attention(self.pid(), self.terminal().device, &self.kept_open),
        }
    }

    /// Whether a subject that shows a prompt is really waiting for input.
    fn is_waiting(&mut self, wish: &Wish) -> bool {
        const PATIENCE: Duration = Duration::from_secs(2);
        if self.trusts_prompt {
            return !self.terminal().has_unread_input();
        }
        let attention = self.attention();
        // A subject that polls for its input is never seen to wait. Its first prompt gives it away.
        let heard = self.wire().last_heard;
        let patience = PATIENCE.min(wish.deadline.saturating_duration_since(heard) * 3 / 4);
        self.trusts_prompt = !self.has_prompted && attention == Attention::Elsewhere && heard.elapsed() > patience;
        self.trusts_prompt || attention == Attention::OnTerminal
    }

    /// Looks in on a subject that is taking its time. True if its silence is enough.
    fn has_fallen_silent(&mut self, output: &[u8], wish: &Wish, begun: Instant, shows_prompt: bool) -> bool {
        let is_silent = self.wire().last_heard.elapsed() >= SILENCE;
        if wish.silence_is_enough || self.wire().live.as_ref().is_some_and(Live::is_hurried) {
            let longest = LONGEST_BEFORE_KEY.min(wish.deadline.saturating_duration_since(begun) / 2);
            return begun.elapsed() >= longest || (is_silent && self.attention() != Attention::Running);
        }
        if let Some(live) = self.wire().live.clone().filter(|_| is_silent && !shows_prompt)
            && let Some(line) = self.unmatched_prompt(output)
        {
            live.set_status(LiveStatus::Stuck(line));
        }
        false
    }

    /// The last line of `output`, if the subject waits for input there.
    fn unmatched_prompt(&self, output: &[u8]) -> Option<String> {
        (self.attention() == Attention::OnTerminal).then(|| last_line(output))
    }

    /// What to tell the tester about a timeout after `output`.
    pub fn advice(&self, output: &[u8], prompts: &[&Prompt]) -> String {
        let line = last_line(output);
        match self.unmatched_prompt(output) {
            _ if line.is_empty() => match super::shell::last_lines_of(&visible_tail(output), 1) {
                last if last.is_empty() => "it printed nothing".to_owned(),
                last => format!("its last line was `{last}`"),
            },
            None if prompt_at_end(prompts, output).is_some() => {
                format!("it shows `{line}` but does not read its terminal; if it polls, set `trust_prompt = true`")
            }
            _ => format!(
                "it stopped at `{line}`; if that is a prompt or a follow-up, its pattern is '{}'",
                propose_prompt(&line)
            ),
        }
    }

    /// Moves to `output` what has arrived, without waiting. False if there was nothing.
    fn take_more(&mut self, output: &mut Vec<u8>) -> Result<bool, Stop> {
        let known = output.len();
        let pulled = self.wire().pull();
        output.extend_from_slice(self.wire().take());
        pulled?;
        Ok(output.len() > known)
    }

    fn take_the_rest(&mut self, output: &mut Vec<u8>, all: bool) -> Result<(), Stop> {
        /// More than a terminal can hold. Anything further comes from a process that goes on printing.
        const MOST_READS: usize = 64;
        for _ in 0..if all { MOST_READS } else { 1 } {
            if !self.take_more(output)? {
                break;
            }
        }
        Ok(())
    }

    /// Lets a client whose server has gone say so, since how much of that was heard must not be luck.
    async fn let_client_finish(&mut self, output: &mut Vec<u8>, keeper: &mut Keeper) -> Result<(), Stop> {
        const LONGEST: Duration = Duration::from_secs(2);
        let (begun, mut backoff) = (Instant::now(), Backoff::default());
        while keeper.exit_of(self.pid()).is_none() && begun.elapsed() < LONGEST && SYSTEM.any_busy(&[self.pid()]) {
            self.take_more(output)?;
            backoff.wait().await;
        }
        Ok(())
    }

    pub fn watch(&mut self, live: Option<Live>) {
        self.wire().live = live;
    }
}

enum Stop {
    PastLimit,
    Failed(crate::model::Trouble),
}

impl From<crate::model::Trouble> for Stop {
    fn from(trouble: crate::model::Trouble) -> Self {
        Self::Failed(trouble)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::FileTooLarge => Self::PastLimit,
            _ => Self::Failed(Problem::new(format!("cannot use the terminal: {error}")).into()),
        }
    }
}

impl From<expectrl::Error> for Stop {
    fn from(error: expectrl::Error) -> Self {
        match error {
            expectrl::Error::IO(error) => error.into(),
            other => io::Error::other(other.to_string()).into(),
        }
    }
}

fn last_line(output: &[u8]) -> String {
    const LONGEST: usize = 200;
    let tail = visible_tail(output);
    let line = tail.rsplit_str("\n").next().unwrap_or_default();
    text::visible(&line[line.len().saturating_sub(LONGEST)..])
}

/// A regex for prompts like `line`, whatever numbers they hold. It fits between single quotes in TOML.
pub fn propose_prompt(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let runs = characters.chunk_by(|before, after| before.is_ascii_digit() == after.is_ascii_digit());
    let pattern = |run: &[char]| match run[0].is_ascii_digit() {
        true => r"\d+".to_owned(),
        false => regex::escape(&String::from_iter(run)).replace('\'', r"\x27"),
    };
    runs.map(pattern).chain(["$".to_owned()]).collect()
}
