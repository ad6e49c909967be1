//! Drives a program on a terminal of its own, and waits for what its screen shows, never for time.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

pub struct Terminal {
    child: Child,
    master: File,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// Everything that the program has written.
    pub raw: Vec<u8>,
}

/// The workbench's command, with settings of its own in `home` and nothing of the tester's.
pub fn workbench(workspace: &Path, home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gristmill"));
    command.current_dir(workspace).env("XDG_CONFIG_HOME", home).env("TERM", "xterm-256color");
    command.env_remove("NO_COLOR").env_remove("VISUAL").env_remove("EDITOR");
    command
}

fn some(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}

fn window(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Terminal {
    pub fn start(mut command: Command, columns: u16, rows: u16) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        termios::tcsetwinsize(&master, window(columns, rows)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: between fork and exec the closure makes two system calls, and allocates nothing.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        let master = File::from(master);
        let (sender, output) = mpsc::channel();
        let mut reader = master.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Self { child, master, output, parser: vt100::Parser::new(some(rows), some(columns), 0), raw: Vec::new() }
    }

    /// Types `text` as it is.
    pub fn write(&mut self, text: &str) -> &mut Self {
        self.master.write_all(text.as_bytes()).unwrap();
        self
    }

    /// Presses keys, named as in the settings and separated by spaces: `j j enter ctrl-s`.
    ///
    /// Wait for the effect of `esc` before pressing more: a terminal cannot tell `esc j` from `alt-j`.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split_whitespace() {
            let bytes = match key {
                "space" => b" ".to_vec(),
                "esc" => b"\x1b".to_vec(),
                _ if key.chars().count() == 1 => key.as_bytes().to_vec(),
                _ => gristmill::model::key_named(key).unwrap().bytes().to_vec(),
            };
            self.master.write_all(&bytes).unwrap();
        }
        self
    }

    /// Clicks on the first place where the screen shows `text`.
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.wait_for(text).text();
        let place = |(line, row): (&str, usize)| Some((line[..line.find(text)?].chars().count() + 1, row));
        let (column, row) = screen.lines().zip(1..).find_map(place).unwrap();
        self.write(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(some(rows), some(columns));
        termios::tcsetwinsize(&self.master, window(columns, rows)).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, self.screen().size().1.get()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("`{text}` to show"), |terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("`{text}` to go"), |terminal| !terminal.text().contains(text))
    }

    /// `holds` is never asked about a frame that is half drawn.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.is_in_frame() || !holds(self) {
            if let Err(why) = self.read(deadline) {
                panic!("waited for {what}, but {why}:\n{}", self.text());
            }
        }
        self
    }

    /// Reads to the end of the output.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline).is_ok() {}
        assert!(Instant::now() < deadline, "the program is still running:\n{}", self.text());
        self.child.wait().unwrap()
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let (screen, modes) = (self.screen(), termios::tcgetattr(&self.master).unwrap().local_modes);
        let is_taken = screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste();
        !is_taken && !self.has_mouse() && modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }

    pub fn has_mouse(&self) -> bool {
        self.screen().mouse_protocol_mode() != vt100::MouseProtocolMode::None
    }

    fn read(&mut self, deadline: Instant) -> Result<(), mpsc::RecvTimeoutError> {
        let bytes = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()))?;
        self.parser.process(&bytes);
        self.raw.extend(bytes);
        Ok(())
    }

    fn is_in_frame(&self) -> bool {
        let last = |mark: &[u8]| self.raw.windows(mark.len()).rposition(|window| window == mark);
        last(FRAME_START) > last(FRAME_END)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
