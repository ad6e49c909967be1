//! Typing on a terminal, which expectrl does: lines, the answers of a login, and keys.

use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use expectrl::{AsyncExpect, ControlCode};
use futures_util::io::{AsyncRead, AsyncWrite};
use tokio::io::unix::AsyncFd;

use crate::session::pty::Pty;
use crate::terminal::InputMode;

/// A terminal that collects a line holds at most 4,095 bytes of it. Ctrl-D hands over what it has so far.
pub(super) const LONGEST_PIECE: usize = 2048;

#[derive(Clone, Copy)]
pub(super) enum Keystrokes<'a> {
    None,
    Line(&'a str),
    /// A line without its Enter, for a terminal that collects lines.
    Unfinished(&'a str),
    /// What the terminal sends for a key.
    Key(&'a [u8]),
    EndOfInput,
}

pub(super) struct Keyboard(expectrl::Session<(), Connection>);

impl Keyboard {
    pub fn attach(pty: Arc<Pty>) -> io::Result<Self> {
        expectrl::Session::new((), Connection { pty, writability: None }).map(Self)
    }

    /// Waits for as long as the terminal has no room.
    pub async fn press(&mut self, keystrokes: Keystrokes<'_>, mode: InputMode) -> Result<(), expectrl::Error> {
        let end_of_input = [u8::from(ControlCode::EndOfTransmission)];
        let in_pieces = |line: &str| bstr::join(end_of_input, line.as_bytes().chunks(LONGEST_PIECE));
        match keystrokes {
            Keystrokes::None => Ok(()),
            Keystrokes::Key(key) => self.0.send(key).await,
            Keystrokes::EndOfInput => self.0.send(end_of_input).await,
            Keystrokes::Unfinished(line) => self.0.send(in_pieces(line)).await,
            // A line and its Enter go in one write, so that no answer can come between their echoes.
            Keystrokes::Line(line) if mode.collects_lines() => {
                let mut pieces = in_pieces(line);
                pieces.push(ControlCode::LineFeed.into());
                self.0.send(pieces).await
            }
            Keystrokes::Line(line) => {
                self.0.send([line.as_bytes(), &[ControlCode::CarriageReturn.into()]].concat()).await
            }
        }
    }
}

/// The terminal as a stream.
struct Connection {
    pty: Arc<Pty>,
    writability: Option<AsyncFd<Arc<OwnedFd>>>,
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.pty.poll_output(context, |pty| pty.read_into(buffer))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            let written = self.pty.write_now(bytes)?;
            if written > 0 {
                self.writability = None;
                return Poll::Ready(Ok(written));
            }
            let writability = self.writability.take().map_or_else(|| self.pty.writability(), Ok)?;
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
