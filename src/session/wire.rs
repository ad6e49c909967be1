//! The stream that expectrl reads and writes: a terminal that also answers the subject's questions about itself,
//! feeds the live view, and enforces the limits on output.
//!
//! It ends, for expectrl, after each burst of output. Only the end of a burst can be a prompt, and expectrl's own regex
//! needle would compile its pattern and scan all the output again for every 128 bytes.

use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bstr::ByteSlice;
use futures_util::io::{AsyncRead, AsyncWrite};
use tokio::io::unix::AsyncFd;
use tokio::time::Instant;

use super::Live;
use super::terminal::Terminal;
use crate::compare::new_terminal;

/// How much of the latest output is replayed to find the cursor.
const REPLAYED: usize = 4096;
const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";

pub(super) struct Wire {
    pub terminal: Terminal,
    /// The latest output. What lies before `handed` has been read, and is kept only to be replayed.
    output: Vec<u8>,
    handed: usize,
    /// Whether the end of a burst has yet to be announced.
    is_in_burst: bool,
    /// How many more bytes may arrive. Past that, reading fails with `FileTooLarge`.
    pub allowance: usize,
    pub last_heard: Instant,
    pub live: Option<Live>,
    writability: Option<AsyncFd<Arc<OwnedFd>>>,
}

impl Wire {
    pub fn new(terminal: Terminal) -> Self {
        Self {
            terminal,
            output: Vec::new(),
            handed: 0,
            is_in_burst: false,
            allowance: 0,
            last_heard: Instant::now(),
            live: None,
            writability: None,
        }
    }

    /// Takes in some of what the subject has written so far, if anything.
    pub fn pull(&mut self) -> io::Result<()> {
        let known = self.output.len();
        self.terminal.read_now(&mut self.output)?;
        self.notice(known)
    }

    /// Hands on, all at once, what has been taken in.
    pub fn take(&mut self) -> &[u8] {
        let from = std::mem::replace(&mut self.handed, self.output.len());
        &self.output[from..]
    }

    /// Deals with the output from `known` on, which has just arrived.
    fn notice(&mut self, known: usize) -> io::Result<()> {
        let fresh = &self.output[known..];
        if fresh.is_empty() {
            return Ok(());
        }
        self.last_heard = Instant::now();
        self.live.iter().for_each(|live| live.append(fresh));
        self.allowance = self.allowance.checked_sub(fresh.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        // A question may have begun in the previous read.
        let from = known.saturating_sub(WHERE_IS_THE_CURSOR.len() - 1);
        for at in self.output[from..].find_iter(b"\x1b[").map(|at| from + at) {
            let asks = |question: &[u8]| self.output[at..].starts_with(question) && at + question.len() > known;
            if asks(WHERE_IS_THE_CURSOR) {
                let mut screen = new_terminal();
                screen.process(&self.output[at.saturating_sub(REPLAYED)..at].replace("\n", "\r\n"));
                let (row, column) = screen.screen().cursor_position();
                self.terminal.write_now(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes())?;
            } else if asks(b"\x1b[c") || asks(b"\x1b[0c") {
                self.terminal.write_now(b"\x1b[?6c")?;
            }
        }
        if self.handed > 16 * REPLAYED {
            self.output.drain(..self.handed - REPLAYED);
            self.handed = REPLAYED;
        }
        Ok(())
    }

    fn poll_pull(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let known = self.output.len();
        ready!(self.terminal.poll_read(context, &mut self.output))?;
        Poll::Ready(self.notice(known))
    }
}

impl AsyncRead for Wire {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        if self.handed == self.output.len() {
            if std::mem::take(&mut self.is_in_burst) {
                return Poll::Ready(Ok(0));
            }
            ready!(self.poll_pull(context))?;
        }
        let length = io::Read::read(&mut &self.output[self.handed..], buffer)?;
        self.handed += length;
        self.is_in_burst = true;
        Poll::Ready(Ok(length))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            let written = self.terminal.write_now(bytes)?;
            if written > 0 {
                self.writability = None;
                return Poll::Ready(Ok(written));
            }
            // A subject that cannot print stops reading, so reading goes on while writing waits.
            if self.poll_pull(context)?.is_ready() {
                continue;
            }
            let writability = self.writability.take().map_or_else(|| self.terminal.writability(), Ok)?;
            ready!(self.writability.insert(writability).poll_write_ready(context))?.clear_ready();
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
