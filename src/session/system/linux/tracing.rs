//! Following a server's processes with ptrace. Otherwise only its parent would learn that one of them has crashed.
//!
//! A followed process stops only as it starts another or gets a signal, and goes on as soon as the keeper hears of it.

use super::processes;
use crate::session::system::{Followed, Pid};

pub(super) const WITH_DESCENDANTS: i32 =
    libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;

/// Follows `root` and its descendants, and whatever they start.
pub(super) fn follow(root: Pid) -> Vec<Followed> {
    let mut followed = Vec::new();
    processes::visit_family(root, &mut |process| {
        // A leak checker traces its own process as that ends, which it cannot if another does.
        if process.has_sanitizer() {
            return;
        }
        for thread in process.threads() {
            if request(libc::PTRACE_SEIZE as _, thread, WITH_DESCENDANTS) {
                followed.push(if thread == process.pid { Followed::Process(thread) } else { Followed::Thread(thread) });
            }
        }
    });
    followed
}

pub(super) fn newcomer(thread: Pid, status: i32) -> Option<Followed> {
    let is_first_stop = status >> 16 == libc::PTRACE_EVENT_STOP && libc::WSTOPSIG(status) == libc::SIGTRAP;
    is_first_stop.then(|| if leads_process(thread) { Followed::Process(thread) } else { Followed::Thread(thread) })
}

pub(super) fn resume(thread: Pid, status: i32) {
    let signal = libc::WSTOPSIG(status);
    match status >> 16 {
        // It is about to get this signal.
        0 => request(libc::PTRACE_CONT as _, thread, signal),
        // A signal has stopped it, and it is to stay so until another wakes it.
        libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => request(libc::PTRACE_LISTEN as _, thread, 0),
        _ => request(libc::PTRACE_CONT as _, thread, 0),
    };
}

pub(super) fn request(request: libc::c_long, thread: Pid, data: i32) -> bool {
    // SAFETY: none of the requests that are made here reads or writes through an address.
    unsafe {
        libc::syscall(libc::SYS_ptrace, request, libc::c_long::from(thread), 0_usize, libc::c_long::from(data)) == 0
    }
}

/// Only a process's first thread has the id of the process.
fn leads_process(thread: Pid) -> bool {
    let id = libc::c_long::from(thread);
    // SAFETY: the call takes no address, and the signal 0 is never sent.
    unsafe { libc::syscall(libc::SYS_tgkill, id, id, 0_usize) == 0 }
}
