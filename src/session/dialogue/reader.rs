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
use crate::terminal::{Console, History};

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
    pub console: Console,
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
            console: Console::default(),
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

    /// The text that ends at the cursor.
    pub fn text_at_cursor(&mut self) -> Vec<u8> {
        self.console.text_at_cursor(&self.output)
    }

    /// Deals with the output from `known` on, which has just arrived.
    fn notice(&mut self, known: usize) -> Result<(), ReadError> {
        let fresh = &self.output[known..];
        self.last_heard = Instant::now();
        if let Some(live) = &self.live {
            live.append(Stream::Terminal, &fresh.replace("\r\n", "\n"));
        }
        self.allowance.spend(fresh.len()).map_err(|Flood| ReadError::Flood)?;
        let answers = self.console.answers(&self.output, known);
        if !answers.is_empty() {
            self.pty.write_now(&answers)?;
        }
        Ok(())
    }
}
