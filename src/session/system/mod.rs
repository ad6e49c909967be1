//! All that sessions ask of the operating system beyond POSIX.
//!
//! The default methods of [`System`] are the portable way, and Linux replaces each with a surer or a quicker one.

#[cfg(target_os = "linux")]
mod linux;
mod tracing;

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bstr::BString;
use nix::sys::signal::{SigHandler, SigSet, Signal};
use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::pty::OpenptFlags;
use serde::{Deserialize, Serialize};

pub use self::tracing::{Attachment, CallObserver, Descriptor, Direction, FileId, Tracing, Transfer};
use super::accounts::Accounts;
use crate::inputs::{ReadOnly, Recorder};

pub type Pid = i32;

/// A program to start, as the leader of a new session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spawn {
    pub words: Vec<String>,
    /// Where to look for a program whose name holds no `/`.
    pub search_path: String,
    pub env: Vec<(String, String)>,
    pub folder: PathBuf,
    pub streams: Streams,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Streams {
    /// The terminal at this path is its input, its output, and its controlling terminal.
    Terminal(String),
    /// No input, and output to the terminal at this path, so that it is written line by line.
    Log(String),
    /// No input, and output appended to these files.
    Files { output: PathBuf, errors: PathBuf },
    /// Output to these named pipes, whose other ends are open.
    Pipes { input: Feed, output: PathBuf, errors: PathBuf },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Feed {
    /// This file, or a named pipe whose other end is open.
    File(PathBuf),
    /// A pipe that holds this text and then ends. The text must fit without a reader.
    Text(String),
}

impl Streams {
    /// What to open as input, output and errors. `None` is the same as the one before.
    fn files(&self) -> [Option<(&Path, i32)>; 3] {
        let nothing = Some((Path::new("/dev/null"), libc::O_RDONLY));
        let append = libc::O_WRONLY | libc::O_CREAT | libc::O_APPEND | libc::O_NOFOLLOW;
        match self {
            Self::Terminal(path) => [Some((Path::new(path), libc::O_RDWR)), None, None],
            Self::Log(path) => [nothing, Some((Path::new(path), libc::O_WRONLY | libc::O_NOCTTY)), None],
            Self::Files { output, errors } => [nothing, Some((output, append)), Some((errors, append))],
            Self::Pipes { input, output, errors } => {
                let input = if let Feed::File(path) = input { Some((&**path, libc::O_RDONLY)) } else { nothing };
                [input, Some((output, libc::O_WRONLY)), Some((errors, libc::O_WRONLY))]
            }
        }
    }

    /// What takes the place of the first of [`Self::files`], if anything does.
    fn filled_pipe(&self) -> io::Result<Option<io::PipeReader>> {
        let Self::Pipes { input: Feed::Text(text), .. } = self else { return Ok(None) };
        let (reader, mut writer) = io::pipe()?;
        io::Write::write_all(&mut writer, text.as_bytes())?;
        Ok(Some(reader))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Listener {
    Nobody,
    /// A process that this keeper started.
    Ours,
    Stranger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    /// Computing, or waiting for a processor or a disk.
    Busy,
    Asleep,
    /// Gone, or on its way. A process is marked so before it closes its files.
    Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attention {
    /// Blocked until the terminal has input, or the system will not say.
    OnTerminal,
    /// Running, and so perhaps about to wait.
    Running,
    Elsewhere,
}

/// Something that a thread will do without being given any input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pending {
    pub thread: Pid,
    pub work: Work,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    Running,
    /// It waits for something, and wakes within this time if that does not come.
    Timer(Duration),
    /// It waits for nothing but this time to pass.
    Sleep(Duration),
    /// It may have set one, for a time that cannot be known.
    Alarm,
    /// It is one of the processes that were asked about, and is ending or gone.
    Ending,
}

/// A subject of which no thread is running.
#[derive(Clone, Debug)]
pub(super) struct Rest {
    /// Whether any of the client's threads waits for the terminal.
    pub is_on_terminal: bool,
    /// Those of the client's threads, and the sleeps of the server's.
    pub timers: Vec<Pending>,
}

impl Work {
    pub fn wait(self) -> Option<Duration> {
        match self {
            Self::Timer(wait) | Self::Sleep(wait) => Some(wait),
            Self::Running | Self::Alarm | Self::Ending => None,
        }
    }
}

impl Pending {
    /// Whether both may be the same work, seen at two moments.
    pub fn is_like(&self, other: &Self) -> bool {
        self.thread == other.thread && std::mem::discriminant(&self.work) == std::mem::discriminant(&other.work)
    }
}

/// What a process was started with, and Rust's runtime has changed since.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inheritance {
    pub ignores_sigpipe: bool,
    /// Standard input, output and error.
    pub closed_streams: [bool; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Followed {
    Process(Pid),
    /// Not the first of its process.
    Thread(Pid),
}

/// An object of POSIX shared memory, or a named semaphore.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SharedFile {
    pub path: PathBuf,
    pub inode: u64,
}

/// A folder in which the system tells of writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Watch(i32);

/// The files of one folder that have been open for writing.
pub(super) enum Written {
    These(HashSet<BString>),
    Unknown,
}

pub(super) trait System: Sync {
    fn clock(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn hasten_thread(&self) {}

    /// The program to start as a keeper.
    fn own_program(&self) -> io::Result<PathBuf> {
        std::env::current_exe()
    }

    fn inheritance(&self) -> Inheritance {
        Inheritance::default()
    }

    /// Asks that this process be killed when its parent is.
    fn die_with_parent(&self) {}

    /// Makes this process a keeper: if possible, the parent of every orphan among its descendants.
    fn become_keeper(&self) -> io::Result<()> {
        Ok(())
    }

    /// For a keeper with one thread that root has started: it and its descendants pass for `nobody`, and own root's files.
    fn hide_root(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// For a keeper with one thread: gives it and its descendants mounts of their own, with these folders read-only and
    /// these accounts. After a failure the keeper is of no use.
    fn mount_read_only(&self, _read_only: &ReadOnly, _accounts: Option<&Accounts>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// For a keeper with one thread: has the system deny it and its descendants writes to these folders.
    fn deny_writes(&self, _read_only: &ReadOnly) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// For a keeper: from now on, tells `recorder` of each path that its descendants look up.
    fn watch_lookups(&self, _recorder: Arc<Mutex<Recorder>>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn tracing(&self) -> Option<&'static dyn Tracing> {
        None
    }

    /// Starts `program` in the current folder, with no signal blocked or ignored.
    fn start(&self, program: &Path, spawn: &Spawn) -> io::Result<Pid> {
        let mut files: Vec<File> = Vec::new();
        for file in spawn.streams.files() {
            files.push(match file {
                Some((path, flags)) => {
                    let mut options = File::options();
                    options.read(flags & libc::O_WRONLY == 0).write(flags != libc::O_RDONLY).mode(0o600);
                    options.custom_flags(flags | libc::O_NOCTTY).open(path)?
                }
                None => files[files.len() - 1].try_clone()?,
            });
        }
        let mut command = Command::new(program);
        command.arg0(&spawn.words[0]).args(&spawn.words[1..]).env_clear().envs(spawn.env.iter().cloned());
        command.stdin(files.remove(0)).stdout(files.remove(0)).stderr(files.remove(0));
        if let Some(pipe) = spawn.streams.filled_pipe()? {
            command.stdin(pipe);
        }
        let has_terminal = matches!(spawn.streams, Streams::Terminal(_));
        let prepare = move || {
            rustix::process::setsid()?;
            if has_terminal {
                rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            for signal in Signal::iterator() {
                // SAFETY: this installs no handler. It fails for the two signals that cannot be ignored anyway.
                let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
            }
            Ok(SigSet::empty().thread_set_mask()?)
        };
        // SAFETY: between fork and exec it makes only system calls, and this keeper has no other thread.
        Ok(unsafe { command.pre_exec(prepare) }.spawn()?.id() as Pid)
    }

    /// Called once the keeper has reaped `pid`. What that left behind cannot be found later, so it goes now.
    fn after_exit(&self, pid: Pid) {
        let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(pid), Signal::SIGKILL);
    }

    /// libfaketime removes its shared memory only if the first process, `pid`, ends by `exit`.
    fn clear_after_faketime(&self, _pid: Pid) {}

    /// The objects of POSIX shared memory that exist now, whoever made them.
    fn shared_files(&self) -> Vec<SharedFile> {
        Vec::new()
    }

    /// The inodes of the [`Self::shared_files`] that this process has open or mapped.
    fn shared_files_held(&self, _pid: Pid) -> Vec<u64> {
        Vec::new()
    }

    /// Removes the object, unless another has taken its name or some process still uses it.
    fn remove_shared_file(&self, _file: &SharedFile) {}

    /// Removes the System V segments that any of `makers` has made since `begun`.
    fn remove_segments(&self, _makers: &HashSet<Pid>, _begun: SystemTime) {}

    /// The descendants of `pid`, as far as they can be listed.
    fn descendants(&self, _pid: Pid) -> Vec<Pid> {
        Vec::new()
    }

    /// Whether a descendant of `root` has sent data over TCP that its other end may not have yet.
    fn has_data_under_way(&self, _root: Pid) -> bool {
        false
    }

    /// The children of `pid`, as far as they can be listed.
    fn children(&self, _pid: Pid) -> Vec<Pid> {
        Vec::new()
    }

    /// The same, and sooner, for a keeper, whose main thread has them all.
    fn children_of_keeper(&self, keeper: Pid) -> Vec<Pid> {
        self.children(keeper)
    }

    /// The names of the descendants of `pid` that are still alive, as far as they can be listed.
    fn survivors(&self, _pid: Pid) -> Vec<String> {
        Vec::new()
    }

    fn activity(&self, _pid: Pid) -> Activity {
        Activity::Asleep
    }

    /// Whether any thread of these processes, or of their descendants, may be busy.
    fn any_busy(&self, _roots: &[Pid]) -> bool {
        true
    }

    /// What the process `pid` and its descendants are doing about the terminal whose device number is `terminal`.
    /// It is asked after every input, so a file may be `kept` open for the next time.
    fn attention(&self, _pid: Pid, _terminal: u64, _kept: &OnceLock<File>) -> Attention {
        Attention::OnTerminal
    }

    /// How these processes and their descendants wait, if all of them do. The portable way is to take them for a program
    /// with a timer, whose screen counts once it has stayed the same for so long.
    fn rest(&self, _clients: &[Pid], _servers: &[Pid], _terminal: u64) -> Option<Rest> {
        let timer = Pending { thread: 0, work: Work::Timer(Duration::from_millis(100)) };
        Some(Rest { is_on_terminal: true, timers: vec![timer] })
    }

    /// Whether it is certain that these processes and their descendants wait only for `terminal`, for one another, and
    /// for timers that can be seen.
    fn hears_only(&self, _roots: &[Pid], _terminal: u64) -> bool {
        false
    }

    /// Whether the main thread waits as the runtimes with callbacks do. None unless it waits for `terminal` just now.
    fn is_in_event_loop(&self, _pid: Pid, _terminal: u64, _kept: &OnceLock<File>) -> Option<bool> {
        Some(false)
    }

    /// The work that these processes and their descendants have pending, as far as it can be seen.
    fn pending_work(&self, _roots: &[Pid]) -> Vec<Pending> {
        Vec::new()
    }

    /// For a keeper: asks to hear how `root` and its descendants end, as if all were its own children, and so for
    /// whatever they start. Gives those for which that is granted.
    fn follow(&self, _root: Pid) -> Vec<Followed> {
        Vec::new()
    }

    /// What `thread` is, if it is followed and the `status` that `wait` gave for it may be that of its start.
    fn newcomer(&self, _thread: Pid, _status: i32) -> Option<Followed> {
        None
    }

    /// Lets a followed thread go on, for which `wait` gave the `status` of a stop.
    fn resume(&self, _thread: Pid, _status: i32) {}

    /// Who listens on `port` now. It is most likely `server`.
    fn listener(&self, port: u16, _server: Option<Pid>) -> Listener {
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map_or(Listener::Nobody, |_| Listener::Ours)
    }

    /// Gristmill's end of a new terminal. It does not block, and no child inherits it.
    fn open_terminal(&self) -> io::Result<OwnedFd> {
        let ours = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&ours, OFlags::NONBLOCK)?;
        rustix::pty::grantpt(&ours)?;
        Ok(ours)
    }

    /// A folder in memory that has `room` bytes free, and in which programs may run.
    fn memory_folder(&self, _room: u64) -> Option<PathBuf> {
        None
    }

    /// Starts to note which files directly in `folder` are opened for writing. Without that, all have to be read.
    fn watch_writes(&self, _folder: &Path) -> Option<Watch> {
        None
    }

    /// For each of `watches`, what has been written since the last call.
    fn take_writes(&self, _watches: &[Watch]) -> Vec<Written> {
        Vec::new()
    }

    /// What lets its owner read a file without that showing in its times.
    fn unnoticed_reading(&self) -> OFlags {
        OFlags::empty()
    }

    /// The first `most` names in an open folder, `.` and `..` among them.
    fn names_in(&self, folder: BorrowedFd, most: usize) -> io::Result<Vec<CString>> {
        rustix::fs::Dir::read_from(folder)?.take(most).map(|entry| Ok(entry?.file_name().to_owned())).collect()
    }
}

struct Portable;

impl System for Portable {}

/// `GRISTMILL_PORTABLE` chooses the portable way on Linux too, which is how that is tested.
pub(super) static SYSTEM: LazyLock<&dyn System> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    if std::env::var_os("GRISTMILL_PORTABLE").is_none() {
        return &linux::Linux;
    }
    &Portable
});

/// The time by a clock that goes on while the machine is suspended.
pub fn clock() -> Duration {
    SYSTEM.clock()
}

/// Asks that this thread, and those that it starts, need not wait behind busy sessions. They get no larger share.
pub fn hasten_thread() {
    SYSTEM.hasten_thread();
}

/// How this system shows all that a call of the subject does, if it can.
pub fn tracing() -> Option<&'static dyn Tracing> {
    SYSTEM.tracing()
}

/// The program to start as one of Gristmill's own helping processes.
pub fn own_program() -> io::Result<PathBuf> {
    SYSTEM.own_program()
}

pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the buffer is longer than the length that is given, so it always ends in a zero byte.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// Signals a process, and its group if it leads one. False if the process could not be signalled.
pub fn signal_group(pid: Pid, signal: i32) -> bool {
    let (Some(pid), Some(signal)) =
        (rustix::process::Pid::from_raw(pid), rustix::process::Signal::from_named_raw(signal))
    else {
        return false;
    };
    rustix::process::kill_process_group(pid, signal).or_else(|_| rustix::process::kill_process(pid, signal)).is_ok()
}
