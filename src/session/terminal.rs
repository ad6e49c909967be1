//! A pseudo-terminal, with both of its ends held open.
//!
//! Holding the subject's end too means that reading never fails when the subject closes it, and lets Gristmill see
//! whether the subject has taken its input.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::system::SYSTEM;
use crate::model::{Echo, limits};

pub(super) struct Terminal {
    ours: Arc<OwnedFd>,
    /// Set up at the first wait, since from then on every write of the subject wakes Gristmill.
    readability: OnceLock<AsyncFd<Arc<OwnedFd>>>,
    theirs: OwnedFd,
    pub path: String,
    pub device: u64,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = SYSTEM.open_terminal()?;
        rustix::pty::unlockpt(&ours)?;
        let path = rustix::pty::ptsname(&ours, Vec::new())?.to_string_lossy().into_owned();
        let theirs = rustix::fs::open(&path, flags, Mode::empty())?;
        let size = Winsize { ws_row: limits::WINDOW_ROWS, ws_col: limits::WINDOW_COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&theirs, size)?;
        let mut modes = termios::tcgetattr(&theirs)?;
        // Output arrives as it was written, so that LF and CRLF can be told apart.
        modes.output_modes.remove(OutputModes::OPOST);
        // Ctrl-C must not discard output that has yet to be read.
        modes.local_modes.insert(LocalModes::NOFLSH);
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        let device = rustix::fs::fstat(&theirs)?.st_rdev as u64;
        Ok(Self { ours: Arc::new(ours), readability: OnceLock::new(), theirs, path, device })
    }

    /// Who would show a line that was typed now, and whether the terminal would collect all of it first.
    pub fn modes(&self) -> io::Result<(Echo, bool)> {
        let modes = termios::tcgetattr(&self.theirs)?.local_modes;
        let collects_lines = modes.contains(LocalModes::ICANON);
        let echo = match (modes.contains(LocalModes::ECHO), collects_lines) {
            (true, _) => Echo::Terminal,
            (false, true) => Echo::None,
            (false, false) => Echo::Editor,
        };
        Ok((echo, collects_lines))
    }

    /// Turns the terminal's own echo on or off, unless a line editor has taken over.
    pub fn set_echo(&self, is_on: bool) -> io::Result<()> {
        let mut modes = termios::tcgetattr(&self.theirs)?;
        if modes.local_modes.contains(LocalModes::ICANON) {
            modes.local_modes.set(LocalModes::ECHO, is_on);
            termios::tcsetattr(&self.theirs, OptionalActions::Now, &modes)?;
        }
        Ok(())
    }

    /// Whether the subject has yet to read something that was typed. Asking also delivers what is under way.
    pub fn has_unread_input(&self) -> bool {
        let mut ready = [PollFd::new(&self.theirs, PollFlags::IN)];
        poll(&mut ready, Some(&Timespec::default())).is_ok() && ready[0].revents() == PollFlags::IN
    }

    /// Appends some output to `buffer`, if the subject has written any. This never misses what is under way.
    pub fn read_now(&self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        /// A terminal hands over at most this much at once.
        const MOST: usize = 4096;
        buffer.reserve(MOST);
        match rustix::io::read(&self.ours, rustix::buffer::spare_capacity(buffer)) {
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR | rustix::io::Errno::IO) => Ok(0),
            other => Ok(other?),
        }
    }

    /// Waits for output, and appends some to `buffer`.
    pub fn poll_read(&self, context: &mut Context, buffer: &mut Vec<u8>) -> Poll<io::Result<()>> {
        let readability = match self.readability.get() {
            Some(readability) => readability,
            // Not room to write, which is announced whenever the subject reads, and is hardly ever waited for.
            None => {
                registered(Arc::clone(&self.ours), Interest::READABLE).map(|it| self.readability.get_or_init(|| it))?
            }
        };
        loop {
            let mut readiness = ready!(readability.poll_read_ready(context))?;
            if self.read_now(buffer)? > 0 {
                return Poll::Ready(Ok(()));
            }
            readiness.clear_ready();
        }
    }

    /// Types as much of `bytes` as there is room for.
    pub fn write_now(&self, bytes: &[u8]) -> io::Result<usize> {
        match rustix::io::write(&self.ours, bytes) {
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => Ok(0),
            other => Ok(other?),
        }
    }

    /// A second handle, which announces room to write.
    pub fn writability(&self) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
        registered(Arc::new(self.ours.try_clone()?), Interest::WRITABLE)
    }
}

fn registered(descriptor: Arc<OwnedFd>, interest: Interest) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the `AsyncFd` shares ownership of the descriptor, which so stays open and the same for as long as it lives.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}
