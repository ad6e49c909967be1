//! Watching which paths a keeper's descendants look up. See seccomp_unotify(2).
//!
//! The keeper's main thread takes a filter, which all that it starts inherits. The filter stops each call that takes a
//! path until a second thread, which has none, has noted the path and let the call go on.

mod caller;
mod calls;
mod traced;
mod transfers;

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, mpsc};

use nix::sys::signal::{SigSet, Signal};
use parking_lot::Mutex;

use self::caller::Caller;
use self::calls::{ARCHITECTURE, FOREIGN_NUMBERS, Narrow, Shape, shape_of};
pub(super) use self::traced::Ptrace;
use super::i386;
use crate::inputs::{LookupObserver, Recorder};
use crate::model::Unknown;
use crate::session::system::System;

/// Whether a thread that is blocked in this call is probably only waiting for the keeper.
pub(super) fn is_lookup(number: libc::c_long) -> bool {
    shape_of(number).is_some_and(|shape| !matches!(shape, Shape::RingEnter))
}

/// Lasts as long as the keeper does.
pub(super) fn watch(recorder: Arc<Mutex<Recorder>>) -> io::Result<()> {
    let architecture = ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
    // Rights that a thread gives up stay lost, so another finds out first whether that is of any use.
    let trial = std::thread::Builder::new().spawn(move || take_filter(architecture))?;
    trial.join().map_err(|_| io::ErrorKind::Unsupported)??;

    let (sender, receiver) = mpsc::channel();
    // It starts before the filter does, or it would inherit that.
    std::thread::Builder::new().spawn(move || {
        // A signal can interrupt a call until this thread has taken it up.
        super::Linux.hasten_thread();
        if let Ok(listener) = receiver.recv() {
            serve(&listener, &recorder);
        }
    })?;
    sender.send(take_filter(architecture)?).map_err(io::Error::other)?;
    // The other thread takes this signal from now on, or it would interrupt the keeper's own lookups.
    Ok(SigSet::from(Signal::SIGCHLD).thread_block()?)
}

fn take_filter(architecture: u32) -> io::Result<OwnedFd> {
    rustix::thread::set_no_new_privs(true)?;
    // Before Linux 5.19 a signal can interrupt a call for longer. The second flag does nothing here, but is refused
    // by the kernels that cannot let a call go on.
    install(architecture, libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(architecture, libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH))
}

fn install(architecture: u32, flag: libc::c_ulong) -> io::Result<OwnedFd> {
    /// The two threads then hand one processor back and forth. Linux has it from 6.6 on.
    const SYNCHRONOUS_WAKE_UP: u64 = 1;
    let filter = calls::filter(architecture, libc::SECCOMP_RET_USER_NOTIF, &[], Narrow::StopLookups);
    let listener = set_filter(filter, flag | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: with that flag the result is a new descriptor, and the ioctl takes a plain number.
    unsafe {
        libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP);
        Ok(OwnedFd::from_raw_fd(listener))
    }
}

fn set_filter(mut filter: Vec<libc::sock_filter>, flags: libc::c_ulong) -> io::Result<i32> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` points to as many instructions as it says.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}

/// Tells `observer` of the paths that a stopped call names. False if the call is of another architecture.
fn tell_paths(caller: &Caller, architecture: u32, number: u32, observer: &mut dyn LookupObserver) -> bool {
    if Some(architecture) != ARCHITECTURE || number >= FOREIGN_NUMBERS {
        observer.miss(Unknown::Hindered("it has a program for another architecture".to_owned()));
        return false;
    }
    if let Some(shape) = shape_of(number.into()) {
        caller.tell(shape, observer);
    }
    true
}

fn serve(listener: &OwnedFd, recorder: &Mutex<Recorder>) {
    let keeper = std::process::id();
    let mut next_id = None;
    loop {
        let call = match receive(listener) {
            Ok(call) => call,
            // If it was the call that was interrupted, the next one's id shows that.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::Interrupted) => continue,
            Err(_) => return,
        };
        let mut recorder = recorder.lock();
        // The kernel counts calls, and takes back one that a signal interrupts. Its caller may have been given EINTR.
        if next_id.replace(call.id.wrapping_add(1)).is_some_and(|expected| expected != call.id) {
            recorder.give_up(Unknown::Interrupted);
        }
        if call.pid != keeper {
            let caller = Caller { thread: call.pid as i32, arguments: call.data.args };
            if call.data.arch != i386::ARCHITECTURE {
                tell_paths(&caller, call.data.arch, call.data.nr as u32, &mut *recorder);
            } else if let Some(shape) = i386::native_number(call.data.nr.into()).and_then(shape_of) {
                caller.tell(shape, &mut *recorder);
            }
        }
        if let_go_on(listener, call.id).is_err() {
            recorder.give_up(Unknown::Interrupted);
        }
    }
}

fn receive(listener: &OwnedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: zeros are a valid `seccomp_notif`, and the ioctl fills in just one.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        let result = libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call);
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(call) }
    }
}

fn let_go_on(listener: &OwnedFd, id: u64) -> io::Result<()> {
    let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
    let answer = libc::seccomp_notif_resp { id, val: 0, error: 0, flags };
    // SAFETY: the ioctl reads one `seccomp_notif_resp`.
    let result = unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
