//! A pseudo-terminal, with both of its ends held open.
//!
//! Holding the subject's end too means that reading never fails when the subject closes it, and lets Gristmill see
//! whether the subject has taken its input.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::system::SYSTEM;
use crate::terminal::{COLUMNS, InputMode, ROWS, Size};

const DIALOGUE_SIZE: Size = Size { columns: COLUMNS, rows: ROWS };
const TRANSLATION: OutputModes = OutputModes::OPOST.union(OutputModes::ONLCR);

/// A terminal's settings at one moment.
pub(super) struct Settings(Termios);

impl Settings {
    pub fn input_mode(&self) -> InputMode {
        let modes = self.0.local_modes;
        match (modes.contains(LocalModes::ECHO), modes.contains(LocalModes::ICANON)) {
            (true, true) => InputMode::EchoedLines,
            (true, false) => InputMode::EchoedKeys,
            (false, true) => InputMode::SilentLines,
            (false, false) => InputMode::Editor,
        }
    }

    /// After how long a read gives up, where the subject has asked the terminal for that.
    pub fn read_timer(&self) -> Option<Duration> {
        let tenths = self.0.special_codes[SpecialCodeIndex::VTIME];
        let gives_up = !self.input_mode().collects_lines() && self.0.special_codes[SpecialCodeIndex::VMIN] == 0;
        (gives_up && tenths > 0).then(|| Duration::from_millis(100 * u64::from(tenths)))
    }

    /// What would not work for a tester who is asked for a line. A subject that reads each key sees to these itself.
    pub fn faults(&self) -> Vec<String> {
        const CTRL_C: u8 = 0x03;
        let mut faults = Vec::new();
        if !self.input_mode().collects_lines() {
            return faults;
        }
        if !self.0.local_modes.contains(LocalModes::ISIG) || self.0.special_codes[SpecialCodeIndex::VINTR] != CTRL_C {
            faults.push("Ctrl-C does not interrupt".to_owned());
        }
        if !self.0.input_modes.contains(InputModes::ICRNL) || self.0.input_modes.contains(InputModes::IGNCR) {
            faults.push("Enter does not end the line".to_owned());
        }
        if !self.0.output_modes.contains(TRANSLATION) {
            faults.push("output processing is off".to_owned());
        }
        faults
    }
}

pub(super) struct Pty {
    ours: Arc<OwnedFd>,
    /// Set up at the first wait, since from then on every write of the subject wakes Gristmill.
    readability: OnceLock<AsyncFd<Arc<OwnedFd>>>,
    theirs: OwnedFd,
    /// The settings that it started with.
    first_settings: Termios,
    /// The size that Gristmill last gave it.
    size: Size,
    pub path: String,
    pub device: u64,
}

impl Pty {
    /// For a log. Output arrives as it was written.
    pub fn open() -> io::Result<Self> {
        Self::open_with(OutputModes::empty(), DIALOGUE_SIZE)
    }

    /// For a client. Each LF arrives as CRLF, as on a tester's terminal, so it shows when the subject switches that off.
    pub fn open_translating() -> io::Result<Self> {
        Self::open_with(TRANSLATION, DIALOGUE_SIZE)
    }

    /// The same, for a full-screen program.
    pub fn open_screen(size: Size) -> io::Result<Self> {
        Self::open_with(TRANSLATION, size)
    }

    fn open_with(output_modes: OutputModes, size: Size) -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = SYSTEM.open_terminal()?;
        rustix::pty::unlockpt(&ours)?;
        let path = rustix::pty::ptsname(&ours, Vec::new())?.to_string_lossy().into_owned();
        let theirs = rustix::fs::open(&path, flags, Mode::empty())?;
        termios::tcsetwinsize(&theirs, window_of(size))?;
        let mut modes = termios::tcgetattr(&theirs)?;
        modes.output_modes = output_modes;
        // Ctrl-C must not discard output that has yet to be read.
        modes.local_modes.insert(LocalModes::NOFLSH);
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        let device = rustix::fs::fstat(&theirs)?.st_rdev as u64;
        Ok(Self {
            ours: Arc::new(ours),
            readability: OnceLock::new(),
            theirs,
            first_settings: modes,
            size,
            path,
            device,
        })
    }

    /// The system tells the subject, with SIGWINCH.
    pub fn resize(&mut self, size: Size) -> io::Result<()> {
        self.size = size;
        Ok(termios::tcsetwinsize(&self.ours, window_of(size))?)
    }

    pub fn settings(&self) -> io::Result<Settings> {
        Ok(Settings(termios::tcgetattr(&self.theirs)?))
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
        for (name, flag) in (first.output_modes ^ now.output_modes).iter_names() {
            note(name, now.output_modes.contains(flag));
        }
        for (name, index) in KEYS.into_iter().filter(|(_, it)| first.special_codes[*it] != now.special_codes[*it]) {
            changed.push(format!("stty {name} {:#04x}", now.special_codes[index]));
        }
        if let Ok(size) = termios::tcgetwinsize(&self.theirs)
            && (size.ws_row != self.size.rows || size.ws_col != self.size.columns)
        {
            changed.push(format!("stty rows {} cols {}", size.ws_row, size.ws_col));
        }
        changed
    }

    /// Turns the terminal's own echo on or off. False if a line editor has taken over, and so nothing was done.
    pub fn set_echo(&self, is_on: bool) -> io::Result<bool> {
        let mut modes = termios::tcgetattr(&self.theirs)?;
        if !modes.local_modes.contains(LocalModes::ICANON) {
            return Ok(false);
        }
        modes.local_modes.set(LocalModes::ECHO, is_on);
        termios::tcsetattr(&self.theirs, OptionalActions::Now, &modes)?;
        Ok(true)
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

fn window_of(size: Size) -> Winsize {
    Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(change: impl FnOnce(&mut Termios)) -> Pty {
        let pty = Pty::open_translating().unwrap();
        let mut modes = pty.first_settings.clone();
        change(&mut modes);
        termios::tcsetattr(&pty.theirs, OptionalActions::Now, &modes).unwrap();
        pty
    }

    #[test]
    fn a_terminal_tells_of_its_output_modes_and_its_size() {
        let pty = changed(|modes| modes.output_modes.remove(OutputModes::OPOST));
        let size = Winsize { ws_row: ROWS, ws_col: 10, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&pty.theirs, size).unwrap();
        assert_eq!(pty.changed_settings(), ["stty -opost", "stty rows 40 cols 10"]);
    }

    #[test]
    fn ctrl_c_must_work_only_where_the_terminal_collects_lines() {
        let faults = |pty: Pty| pty.settings().unwrap().faults();
        assert_eq!(faults(changed(|_| {})), [""; 0]);
        assert_eq!(faults(changed(|modes| modes.local_modes.remove(LocalModes::ISIG))), ["Ctrl-C does not interrupt"]);
        assert_eq!(faults(changed(Termios::make_raw)), [""; 0]);
    }
}
