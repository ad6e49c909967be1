//! Taking in what a client prints: within the limits, into the live window, and with answers to its questions about
//! the terminal.

use std::io;
use std::sync::Arc;

use bstr::ByteSlice;
use tokio::time::Instant;

use crate::model::{Problem, Trouble};
use crate::session::Live;
use crate::session::live::Stream;
use crate::session::pty::Pty;
use crate::session::state::{Allowance, Flood};
use crate::terminal::History;

const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";

pub(super) enum ReadError {
    Flood,
    Failed(Trouble),
}

impl From<Trouble> for ReadError {
    fn from(trouble: Trouble) -> Self {
        Self::Failed(trouble)
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Failed(Problem::new(format!("cannot use the terminal: {error}")).into())
    }
}

pub(super) struct Reader {
    pty: Arc<Pty>,
    /// That of the exchange in hand.
    pub output: Vec<u8>,
    /// What came before that.
    pub history: History,
    pub allowance: Allowance,
    pub last_heard: Instant,
    pub live: Option<Live>,
}

impl Reader {
    pub fn new(pty: Arc<Pty>) -> Self {
        Self {
            pty,
            output: Vec::new(),
            history: History::default(),
            allowance: Allowance::whole(),
            last_heard: Instant::now(),
            live: None,
        }
    }

    /// Waits for more output. It is safe to give up waiting.
    pub async fn read(&mut self) -> Result<(), ReadError> {
        let known = self.output.len();
        std::future::poll_fn(|context| self.pty.poll_output(context, |pty| pty.read_now(&mut self.output))).await?;
        self.notice(known)
    }

    /// Takes in some of what has arrived, without waiting. False if there was nothing.
    pub fn read_now(&mut self) -> Result<bool, ReadError> {
        let known = self.output.len();
        if self.pty.read_now(&mut self.output)? == 0 {
            return Ok(false);
        }
        self.notice(known)?;
        Ok(true)
    }

    /// Takes in all that the terminal holds.
    pub fn read_the_rest(&mut self) -> Result<(), ReadError> {
        /// More than a terminal can hold. Anything further comes from a process that goes on printing.
        const MOST_READS: usize = 64;
        for _ in 0..MOST_READS {
            if !self.read_now()? {
                break;
            }
        }
        Ok(())
    }

    /// Deals with the output from `known` on, which has just arrived.
    fn notice(&mut self, known: usize) -> Result<(), ReadError> {
        let fresh = &self.output[known..];
        self.last_heard = Instant::now();
        if let Some(live) = &self.live {
            live.append(Stream::Terminal, &fresh.replace("\r\n", "\n"));
        }
        self.allowance.spend(fresh.len()).map_err(|Flood| ReadError::Flood)?;
        // A question may have begun in the previous read.
        let from = known.saturating_sub(WHERE_IS_THE_CURSOR.len() - 1);
        for at in self.output[from..].find_iter(b"\x1b[").map(|at| from + at) {
            let asks = |question: &[u8]| self.output[at..].starts_with(question) && at + question.len() > known;
            if asks(WHERE_IS_THE_CURSOR) {
                let cursor = self.history.cursor_after(&self.output[..at]);
                self.pty.write_now(format!("\x1b[{};{}R", cursor.row + 1, cursor.column + 1).as_bytes())?;
            } else if asks(b"\x1b[c") || asks(b"\x1b[0c") {
                self.pty.write_now(b"\x1b[?6c")?;
            }
        }
        Ok(())
    }
}
