//! The named pipes between Gristmill and a sandbox's shell. They last as long as the sandbox.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{launcher, relay};
use crate::session::directory::remove;
use crate::session::keeper::{Feed, Streams};
use crate::session::live::Stream;
use crate::session::pty::registered;
use crate::session::scan::Stamp;

// The folder is on the PATH, and no subject's name starts with a dot.
const INPUT: &str = ".input";
const STDOUT: &str = ".stdout";
const STDERR: &str = ".stderr";
pub(super) const REPORTS: &str = ".reports";
/// The subject's command, for the relay.
pub(super) const WORDS: &str = ".words";
/// A program that succeeds if nobody reads its standard output, or its standard error.
pub(super) const IS_CUT_OFF: &str = ".is-cut-off";

/// The PATH on which `env -i` finds the relay, and which the subject never sees.
pub(super) fn bare_path(folder: &str) -> String {
    format!("{folder}:/bin:/usr/bin")
}

/// Gristmill has each open for reading and writing, so no open waits and no read meets an end.
struct Pipe {
    descriptor: Arc<OwnedFd>,
    /// Set up only for a wait, since from then on every write of the subject wakes Gristmill.
    readiness: OnceLock<AsyncFd<Arc<OwnedFd>>>,
}

impl Pipe {
    fn make(path: &Path) -> io::Result<Self> {
        nix::unistd::mkfifo(path, nix::sys::stat::Mode::from_bits_retain(0o600))?;
        let descriptor = rustix::fs::open(path, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { descriptor: Arc::new(descriptor), readiness: OnceLock::new() })
    }

    /// Appends all that the pipe holds, but not all that a flood goes on to write.
    fn read_now(&self, buffer: &mut Vec<u8>) -> io::Result<()> {
        let waiting = rustix::io::ioctl_fionread(&self.descriptor)? as usize;
        if waiting > 0 {
            buffer.reserve(waiting);
            match rustix::io::read(&self.descriptor, rustix::buffer::spare_capacity(buffer)) {
                Ok(_) | Err(rustix::io::Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Returns once something has happened to the pipe since the last time that this returned.
    async fn wait(&self, interest: Interest) -> io::Result<()> {
        let readiness = match self.readiness.get() {
            Some(readiness) => readiness,
            None => {
                let fresh = registered(Arc::clone(&self.descriptor), interest)?;
                self.readiness.get_or_init(|| fresh)
            }
        };
        readiness.ready(interest).await?.clear_ready();
        Ok(())
    }
}

pub struct Pipes {
    folder: String,
    stamp: Stamp,
    name: String,
    input: Pipe,
    stdout: Pipe,
    stderr: Pipe,
    reports: Pipe,
    words_file: File,
    words: Vec<u8>,
}

impl Pipes {
    /// Every pipe takes this much without a reader.
    pub const SURE_ROOM: usize = 4096;
    /// Most scripts are over by then, with all their output in the pipes.
    pub const UNWATCHED: Duration = Duration::from_millis(25);

    /// Makes `folder` afresh, with the relay in it as `name`.
    pub fn make(folder: String, name: &str) -> io::Result<Self> {
        let path = Path::new(&folder);
        remove(path)?;
        fs::create_dir(path)?;
        launcher::write(path, &[name, IS_CUT_OFF], relay::ARGUMENT)?;
        Ok(Self {
            input: Pipe::make(&path.join(INPUT))?,
            stdout: Pipe::make(&path.join(STDOUT))?,
            stderr: Pipe::make(&path.join(STDERR))?,
            reports: Pipe::make(&path.join(REPORTS))?,
            words_file: File::create_new(path.join(WORDS))?,
            words: Vec::new(),
            stamp: Stamp::of(&rustix::fs::lstat(path)?),
            name: name.to_owned(),
            folder,
        })
    }

    /// Empties the pipes for another session. False if they are not fit for one of the subject `name`.
    pub fn renew(&self, name: &str) -> bool {
        let is_untouched =
            rustix::fs::lstat(&self.folder).is_ok_and(|it| Stamp::of(&it).is_unwritten_since(&self.stamp));
        let empty = |pipe: &Pipe| pipe.read_now(&mut Vec::new()).is_ok();
        is_untouched && self.name == name && [&self.stdout, &self.stderr, &self.reports].into_iter().all(empty)
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// What the shell reads its scripts from.
    pub fn input(&self) -> Feed {
        Feed::File(Path::new(&self.folder).join(INPUT))
    }

    pub fn streams(&self, input: Feed) -> Streams {
        let path = |name| Path::new(&self.folder).join(name);
        Streams::Pipes { input, output: path(STDOUT), errors: path(STDERR) }
    }

    pub fn tell_relay(&mut self, words: &[String]) -> io::Result<()> {
        let words = serde_json::to_vec(words)?;
        if words != self.words {
            self.words_file.write_all_at(&words, 0)?;
            if words.len() < self.words.len() {
                self.words_file.set_len(words.len() as u64)?;
            }
            self.words = words;
        }
        Ok(())
    }

    /// Drops what an earlier shell left unread.
    pub fn empty_input(&self) -> io::Result<()> {
        self.input.read_now(&mut Vec::new())
    }

    /// Gives the shell as much of `bytes` as there is room for.
    pub fn write_now(&self, bytes: &[u8]) -> io::Result<usize> {
        match rustix::io::write(&self.input.descriptor, bytes) {
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => Ok(0),
            written => Ok(written?),
        }
    }

    pub fn read_reports(&self, buffer: &mut Vec<u8>) -> io::Result<()> {
        self.reports.read_now(buffer)
    }

    pub fn read_output(&self, stream: Stream, buffer: &mut Vec<u8>) -> io::Result<()> {
        if stream == Stream::Stderr { self.stderr.read_now(buffer) } else { self.stdout.read_now(buffer) }
    }

    pub async fn wait_for_report(&self) -> io::Result<()> {
        self.reports.wait(Interest::READABLE).await
    }

    /// Waits for anything to read, or for room if there is input to write.
    pub async fn wait_for_any(&self, has_input: bool) -> io::Result<()> {
        tokio::select! {
            ready = self.reports.wait(Interest::READABLE) => ready,
            ready = self.stdout.wait(Interest::READABLE) => ready,
            ready = self.stderr.wait(Interest::READABLE) => ready,
            ready = self.input.wait(Interest::WRITABLE), if has_input => ready,
        }
    }

    pub fn stop_watching(&mut self) {
        for pipe in [&mut self.input, &mut self.stdout, &mut self.stderr, &mut self.reports] {
            pipe.readiness.take();
        }
    }
}
