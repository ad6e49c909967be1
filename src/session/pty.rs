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
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::system::SYSTEM;
use crate::terminal::{COLUMNS, InputMode, ROWS};

pub(super) struct Pty {
    ours: Arc<OwnedFd>,
    /// Set up at the first wait, since from then on every write of the subject wakes Gristmill.
    readability: OnceLock<AsyncFd<Arc<OwnedFd>>>,
    theirs: OwnedFd,
    /// The settings that it started with.
    first_settings: Termios,
    pub path: String,
    pub device: u64,
}

impl Pty {
    pub fn open() -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = SYSTEM.open_terminal()?;
        rustix::pty::unlockpt(&ours)?;
        let path = rustix::pty::ptsname(&ours, Vec::new())?.to_string_lossy().into_owned();
        let theirs = rustix::fs::open(&path, flags, Mode::empty())?;
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&theirs, size)?;
        let mut modes = termios::tcgetattr(&theirs)?;
        // Output arrives as it was written, so that LF and CRLF can be told apart.
        modes.output_modes.remove(OutputModes::OPOST);
        // Ctrl-C must not discard output that has yet to be read.
        modes.local_modes.insert(LocalModes::NOFLSH);
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        let device = rustix::fs::fstat(&theirs)?.st_rdev as u64;
        Ok(Self { ours: Arc::new(ours), readability: OnceLock::new(), theirs, first_settings: modes, path, device })
    }

    pub fn input_mode(&self) -> io::Result<InputMode> {
        let modes = termios::tcgetattr(&self.theirs)?.local_modes;
        Ok(match (modes.contains(LocalModes::ECHO), modes.contains(LocalModes::ICANON)) {
            (true, true) => InputMode::EchoedLines,
            (true, false) => InputMode::EchoedKeys,
            (false, true) => InputMode::SilentLines,
            (false, false) => InputMode::Editor,
        })
    }

    /// Each setting that is not as it started, in the words of `stty`.
    pub fn changed_settings(&self) -> Vec<String> {
        const KEYS: [(&str, SpecialCodeIndex); 6] = [
            ("intr", SpecialCodeIndex::VINTR),
            ("quit", SpecialCodeIndex::VQUIT),
            ("erase", SpecialCodeIndex::VERASE),
            ("kill", SpecialCodeIndex::VKILL),
            ("eof", SpecialCodeIndex::VEOF),
            ("susp", SpecialCodeIndex::VSUSP),
        ];
        let Ok(now) = termios::tcgetattr(&self.theirs) else { return Vec::new() };
        let first = &self.first_settings;
        let mut changed = Vec::new();
        let mut note = |name: &str, is_on: bool| {
            changed.push(format!("stty {}{}", if is_on { "" } else { "-" }, name.to_ascii_lowercase()));
        };
        for (name, flag) in (first.local_modes ^ now.local_modes).iter_names() {
            note(name, now.local_modes.contains(flag));
        }
        for (name, flag) in (first.input_modes ^ now.input_modes).iter_names() {
            note(name, now.input_modes.contains(flag));
        }
        for (name, index) in KEYS.into_iter().filter(|(_, it)| first.special_codes[*it] != now.special_codes[*it]) {
            changed.push(format!("stty {name} {:#04x}", now.special_codes[index]));
        }
        changed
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
        nothing_for_now(rustix::io::read(&self.ours, rustix::buffer::spare_capacity(buffer)))
    }

    /// As [`Self::read_now`], into a buffer of a fixed size.
    pub fn read_into(&self, buffer: &mut [u8]) -> io::Result<usize> {
        nothing_for_now(rustix::io::read(&self.ours, buffer))
    }

    /// Waits until `read` gets some output.
    pub fn poll_output(
        &self,
        context: &mut Context,
        mut read: impl FnMut(&Self) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let readability = match self.readability.get() {
            Some(readability) => readability,
            // Not room to write, which is announced whenever the subject reads, and is hardly ever waited for.
            None => {
                registered(Arc::clone(&self.ours), Interest::READABLE).map(|it| self.readability.get_or_init(|| it))?
            }
        };
        loop {
            let mut readiness = ready!(readability.poll_read_ready(context))?;
            let length = read(self)?;
            if length > 0 {
                return Poll::Ready(Ok(length));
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

fn nothing_for_now(read: rustix::io::Result<usize>) -> io::Result<usize> {
    match read {
        Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR | rustix::io::Errno::IO) => Ok(0),
        other => Ok(other?),
    }
}

pub(super) fn registered(descriptor: Arc<OwnedFd>, interest: Interest) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the `AsyncFd` shares ownership of the descriptor, which so stays open and the same for as long as it lives.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, interest) }?)
}
