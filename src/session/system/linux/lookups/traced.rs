//! Tracing a call with ptrace. See ptrace(2).
//!
//! The filter is the keeper's, with reads and writes added, but it stops a call for a tracer. A signal cannot interrupt
//! that, which matters because a captured call cannot be run again. A tracer also sees what a read or a write gave.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::PTracer;

use super::caller::Caller;
use super::calls::{self, ARCHITECTURE};
use super::transfers::{self, PendingTransfer};
use super::{set_filter, tell_paths};
use crate::model::{Exit, Unknown};
use crate::session::system::linux::processes::read_short;
use crate::session::system::linux::tracing::{WITH_DESCENDANTS, request, resume};
use crate::session::system::{Attachment, CallObserver, Descriptor, Pid, Tracing};

/// The signal of a stop at the end of a system call.
const CALL_ENDED: i32 = libc::SIGTRAP | 0x80;

pub struct Ptrace;

impl Ptrace {
    pub fn if_supported() -> Option<&'static dyn Tracing> {
        ARCHITECTURE?;
        Some(&Self)
    }
}

impl Tracing for Ptrace {
    fn peer_of(&self, stream: &UnixStream) -> io::Result<Pid> {
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let mut size = size_of_val(&peer) as libc::socklen_t;
        let socket = std::os::fd::AsRawFd::as_raw_fd(stream);
        // SAFETY: it writes at most `size` bytes to `peer`. rustix's own call cannot give the 0 of another namespace.
        let result = unsafe {
            libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &raw mut size)
        };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(peer.pid) }
    }

    fn admit(&self, tracer: Pid) {
        if let Some(tracer) = rustix::process::Pid::from_raw(tracer) {
            // It fails where the system has no such rule.
            let _ = rustix::process::set_ptracer(PTracer::ProcessID(tracer));
        }
    }

    fn stop_for_tracer(&self) -> io::Result<()> {
        let architecture = ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
        let others: Vec<_> = transfers::numbers().chain([libc::SYS_ptrace]).collect();
        rustix::thread::set_no_new_privs(true)?;
        set_filter(calls::filter(architecture, libc::SECCOMP_RET_TRACE, &others, calls::Narrow::StopAll), 0).map(drop)
    }

    fn attach(&self, pid: Pid) -> io::Result<Attachment> {
        const OPTIONS: i32 =
            WITH_DESCENDANTS | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL;
        if request(libc::PTRACE_SEIZE as _, pid, OPTIONS) {
            return Ok(Attachment::New);
        }
        let error = io::Error::last_os_error();
        let tracer = field_of(&read_short(&format!("/proc/{pid}/status"))?, "TracerPid:").unwrap_or(0);
        if Path::new(&format!("/proc/self/task/{tracer}")).exists() { Ok(Attachment::Nested) } else { Err(error) }
    }

    fn descriptors(&self, pid: Pid) -> Vec<Descriptor> {
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        entries.filter_map(|entry| descriptor(pid, entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    fn trace(&self, pid: Pid, observer: &mut dyn CallObserver) {
        let mut pending: HashMap<Pid, PendingTransfer> = HashMap::new();
        let mut has_ended = false;
        while let Some(Event { thread, status }) = next_event() {
            if !libc::WIFSTOPPED(status) {
                pending.remove(&thread);
                if thread == pid && !has_ended {
                    has_ended = true;
                    observer.ended(exit_of(status));
                }
            } else if libc::WSTOPSIG(status) == CALL_ENDED {
                if let (Some(transfer), Ok(call)) = (pending.remove(&thread), CallInfo::of(thread)) {
                    transfer.finish(call.values[0] as i64, observer);
                }
                request(libc::PTRACE_CONT as _, thread, 0);
            } else if status >> 16 == libc::PTRACE_EVENT_SECCOMP
                && !has_ended
                && let Some(transfer) = begin_call(thread, observer)
            {
                pending.insert(thread, transfer);
                request(libc::PTRACE_SYSCALL as _, thread, 0);
            } else {
                resume(thread, status);
            }
        }
    }
}

struct Event {
    thread: Pid,
    status: i32,
}

/// Of the processes that this thread traces. `None` once they have all ended.
fn next_event() -> Option<Event> {
    /// Stops come in bursts. The next one often comes sooner than a processor that went idle can be woken.
    const TIME_AWAKE: Duration = Duration::from_micros(200);
    let start = Instant::now();
    loop {
        let mut flags = libc::__WALL | libc::__WNOTHREAD;
        if start.elapsed() < TIME_AWAKE {
            flags |= libc::WNOHANG;
        }
        let mut status = 0;
        // SAFETY: it writes one number to `status`.
        let thread = unsafe { libc::waitpid(-1, &raw mut status, flags) };
        match thread {
            0 => std::thread::yield_now(),
            1.. => return Some(Event { thread, status }),
            _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            _ => return None,
        }
    }
}

fn exit_of(status: i32) -> Exit {
    if libc::WIFEXITED(status) { Exit::Code(libc::WEXITSTATUS(status)) } else { Exit::Signal(libc::WTERMSIG(status)) }
}

/// Tells `observer` of a call that the filter has stopped. Gives the transfer whose result is wanted, if it is one.
fn begin_call(thread: Pid, observer: &mut dyn CallObserver) -> Option<PendingTransfer> {
    let call = match CallInfo::of(thread) {
        Ok(call) => call,
        // It has been killed.
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return None,
        Err(_) => {
            observer.miss(Unknown::Unseen("this system is older than Linux 5.3".to_owned()));
            return None;
        }
    };
    let [number, arguments @ .., _] = call.values;
    let caller = Caller { thread, arguments };
    if !tell_paths(&caller, call.architecture, number as u32, observer) {
        return None;
    }
    if number as libc::c_long == libc::SYS_ptrace {
        let cause = "it traces processes itself, as a debugger or a sanitizer's leak check does";
        observer.miss(Unknown::Hindered(cause.to_owned()));
    }
    PendingTransfer::begin(caller, number as libc::c_long, observer)
}

/// The kernel's `ptrace_syscall_info`, which not every C library declares.
#[derive(Default)]
#[repr(C)]
struct CallInfo {
    kind: u32,
    architecture: u32,
    pointers: [u64; 2],
    /// At the start of a call, its number and its arguments. At the end, its result.
    values: [u64; 8],
}

impl CallInfo {
    fn of(thread: Pid) -> io::Result<Self> {
        const GET_SYSCALL_INFO: libc::c_long = 0x420e;
        let mut info = Self::default();
        let thread = libc::c_long::from(thread);
        // SAFETY: it writes at most the given size to `info`, for which any bytes are valid.
        let result =
            unsafe { libc::syscall(libc::SYS_ptrace, GET_SYSCALL_INFO, thread, size_of::<Self>(), &raw mut info) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(info) }
    }
}

pub(super) fn descriptor(pid: Pid, number: i32) -> Option<Descriptor> {
    /// The major numbers of consoles and serial lines, of /dev/tty, and of pseudo-terminals.
    const TERMINALS: [u32; 10] = [4, 5, 136, 137, 138, 139, 140, 141, 142, 143];
    let handle = PathBuf::from(format!("/proc/{pid}/fd/{number}"));
    let metadata = fs::metadata(&handle).ok()?;
    let is_terminal = metadata.file_type().is_char_device() && TERMINALS.contains(&libc::major(metadata.rdev()));
    let mut path = None;
    let mut position = 0;
    if metadata.is_file() {
        path = fs::read_link(&handle).ok().filter(|_| metadata.nlink() > 0);
        position = field_of(&read_short(&format!("/proc/{pid}/fdinfo/{number}")).ok()?, "pos:")?;
    }
    Some(Descriptor { number, metadata, path, handle, position, is_terminal })
}

/// The number on the line that starts with `name`, in a file of /proc.
fn field_of(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.trim().parse().ok()
}
