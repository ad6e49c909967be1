//! Drives a program on a terminal of its own, and waits for what its screen shows, never for time.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use gristmill::terminal::{Emulator, Screen, Size, Style};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Terminal {
    child: Child,
    master: File,
    output: Receiver<Vec<u8>>,
    emulator: Emulator,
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
        Self { child, master, output, emulator: Emulator::new(Size { columns, rows }), raw: Vec::new() }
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
            self.master.write_all(gristmill::model::key_named(key).unwrap().bytes()).unwrap();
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
        self.emulator.resize(Size { columns, rows });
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

    pub fn screen(&self) -> Screen {
        self.emulator.screen()
    }

    pub fn style_at(&self, row: u16, column: usize) -> Style {
        self.emulator.row(row).by_column(column + 1)[column].style
    }

    /// The cursor's row goes on as far as the cursor, so that a prompt has its last space.
    pub fn text(&self) -> String {
        let mut rows: Vec<_> = self.screen().text().lines().map(str::to_owned).collect();
        if let Some(at) = self.screen().cursor.map(|cursor| cursor.at) {
            let row = &mut rows[usize::from(at.row)];
            *row = format!("{row:0$}", usize::from(at.column));
        }
        rows.join("\n")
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
        while self.emulator.is_in_update() || !holds(self) {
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
        let modes = termios::tcgetattr(&self.master).unwrap().local_modes;
        let emulator = &self.emulator;
        let is_taken =
            emulator.is_on_alternate_screen() || emulator.brackets_pastes() || self.screen().cursor.is_none();
        !is_taken && !self.has_mouse() && modes.contains(LocalModes::ICANON | LocalModes::ECHO)
    }

    pub fn has_mouse(&self) -> bool {
        self.emulator.reports_mouse()
    }

    fn read(&mut self, deadline: Instant) -> Result<(), mpsc::RecvTimeoutError> {
        let bytes = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()))?;
        self.emulator.show(&bytes);
        self.raw.extend(bytes);
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
