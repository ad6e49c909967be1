//! The tracer: this same binary, started beside the suite. It has a thread for each call, and leaves a record of each.
//!
//! It is a process of its own because a traced process cannot do without it. So it stays for as long as anything that a
//! call has left running does, though the capture has long ended.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::call::Call;
use super::cause::Cause;
use super::contents::{CallContents, Contents};
use super::observer::Observer;
use super::settings::Settings;
use super::stand_in::{ATTACHED, Announcement, SOCKET};
use super::variables::{Variables, own_variables};
use crate::model::limits;
use crate::session::{Attachment, Tracing, raise_open_files_limit, remove, tracing};

/// The first argument that makes the binary a tracer. The capture's folder follows.
pub const ARGUMENT: &str = "--tracer";
/// The records, one after the other, in the capture's folder.
pub(super) const CALLS: &str = ".calls";
/// The tracer prints this once it listens. It then waits to read it, which means that the suite has ended, and prints it
/// again once the records are complete. Any other output is the cause of a failure.
pub(super) const READY: u8 = b'\n';
/// How long a call that the suite left running has to end.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Tracer {
    pub settings: Settings,
    /// Those that the suite started with.
    pub variables: Variables,
    tracing: &'static dyn Tracing,
    contents: Contents,
    records: Mutex<Records>,
    has_changed: Condvar,
}

struct Records {
    /// `None` once they are complete.
    file: Option<File>,
    failure: Option<io::Error>,
    calls: usize,
    /// The calls that have begun and are not on record, by their numbers.
    running: BTreeMap<usize, Call>,
    threads: usize,
}

pub fn serve(folder: &Path) -> io::Result<()> {
    raise_open_files_limit();
    let tracer = match Tracer::start(folder) {
        Ok(tracer) => tracer,
        Err(error) => return writeln!(io::stdout(), "{error}"),
    };
    io::stdout().write_all(&[READY])?;
    if io::stdin().read_exact(&mut [0]).is_err() {
        // The capture was stopped or killed. The calls end with this process.
        return remove(folder);
    }
    match tracer.complete_records() {
        Ok(()) => io::stdout().write_all(&[READY])?,
        Err(error) => writeln!(io::stdout(), "{error}")?,
    }
    tracer.has_changed.wait_while(&mut tracer.records.lock(), |records| records.threads > 0);
    Ok(())
}

impl Tracer {
    fn start(folder: &Path) -> io::Result<Arc<Self>> {
        let file = Some(File::create_new(folder.join(CALLS))?);
        let tracer = Arc::new(Self {
            settings: Settings::read(folder)?,
            variables: own_variables(),
            tracing: tracing().ok_or(io::ErrorKind::Unsupported)?,
            contents: Contents::within(folder),
            records: Mutex::new(Records { file, failure: None, calls: 0, running: BTreeMap::new(), threads: 0 }),
            has_changed: Condvar::new(),
        });
        let listener = UnixListener::bind(folder.join(SOCKET))?;
        let accepting = Arc::clone(&tracer);
        std::thread::Builder::new().spawn(move || accepting.accept_calls(&listener))?;
        Ok(tracer)
    }

    fn accept_calls(self: Arc<Self>, listener: &UnixListener) {
        for socket in listener.incoming() {
            let tracer = Arc::clone(&self);
            let started = socket.and_then(|socket| {
                std::thread::Builder::new().spawn(move || {
                    tracer.records.lock().threads += 1;
                    // It fails only if the stand-in was killed before the subject ran.
                    let _ = tracer.trace_call(socket);
                    tracer.records.lock().threads -= 1;
                    tracer.has_changed.notify_all();
                })
            });
            if let Err(error) = started {
                self.records.lock().failure.get_or_insert(error);
            }
        }
    }

    fn trace_call(&self, mut socket: UnixStream) -> io::Result<()> {
        let pid = self.tracing.peer_of(&socket)?;
        let announcement: Announcement = rmp_serde::from_read(BufReader::new(&socket)).map_err(io::Error::other)?;
        let attachment = self.tracing.attach(pid);
        if attachment.as_ref().is_ok_and(|attachment| *attachment == Attachment::Nested) {
            return Ok(());
        }
        let mut observer = Observer::new(self, announcement);
        if let Err(error) = attachment {
            observer.end_unwatched(format!("the system does not let Gristmill trace it ({error})"));
            return Ok(());
        }
        observer.note_descriptors(self.tracing.descriptors(pid));
        // If the stand-in has been killed, tracing it shows that.
        let _ = socket.write_all(&[ATTACHED]);
        drop(socket);
        self.tracing.trace(pid, &mut observer);
        Ok(())
    }

    /// Gives the number of a call that has begun.
    pub fn begin(&self, call: Call) -> usize {
        let mut records = self.records.lock();
        records.calls += 1;
        let number = records.calls;
        records.running.insert(number, call);
        number
    }

    /// Puts a call that has ended on record.
    pub fn finish(&self, number: usize, mut call: Call, contents: CallContents) {
        if self.records.lock().file.is_none() {
            return;
        }
        let mut kept = Ok(true);
        if call.obstacle.is_none() {
            kept = if number <= limits::CAPTURED_CALLS { self.contents.keep(contents) } else { Ok(false) };
        }
        let mut records = self.records.lock();
        match kept {
            Ok(true) => {}
            Ok(false) => call.obstacle = Some(Cause::NoRoom),
            Err(error) => records.failure = Some(error),
        }
        records.running.remove(&number);
        records.write(call);
        self.has_changed.notify_all();
    }

    fn complete_records(&self) -> io::Result<()> {
        let mut records = self.records.lock();
        self.has_changed.wait_while_for(&mut records, |records| !records.running.is_empty(), LONGEST_WAIT);
        for call in std::mem::take(&mut records.running).into_values() {
            records.write(Call { obstacle: Some(Cause::StillRunning), ..call });
        }
        records.file = None;
        records.failure.take().map_or(Ok(()), Err)
    }
}

impl Records {
    fn write(&mut self, mut call: Call) {
        let Some(file) = &mut self.file else { return };
        if call.obstacle.is_some() {
            call.files.entries.clear();
        }
        let written = rmp_serde::to_vec(&call).map_err(io::Error::other).and_then(|bytes| file.write_all(&bytes));
        if let Err(error) = written {
            self.failure = Some(error);
        }
    }
}

/// The records in the capture's `folder`, once they are complete.
pub(super) fn read_calls(folder: &Path) -> io::Result<impl Iterator<Item = io::Result<Call>> + use<>> {
    let path: PathBuf = folder.join(CALLS);
    let mut file = BufReader::new(File::open(path)?);
    Ok(std::iter::from_fn(move || match io::BufRead::fill_buf(&mut file) {
        Ok([]) => None,
        Ok(_) => Some(rmp_serde::from_read(&mut file).map_err(io::Error::other)),
        Err(error) => Some(Err(error)),
    }))
}
