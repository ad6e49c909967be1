//! Whether anything outside a subject could wake it, apart from its terminal.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::processes::visit_family;
use super::waits::{Call, Doing};
use crate::session::system::{Activity, Pid};

/// False as well if that cannot be known, or if an alarm may be set.
pub(super) fn hears_only(roots: &[Pid], terminal: u64) -> bool {
    let mut is_shut_off = true;
    for root in roots {
        visit_family(*root, &mut |process| {
            let waits_within = |thread| match Doing::of(thread) {
                Doing::Blocked(call) => waits_within(&call, thread, terminal),
                Doing::Ending => true,
                Doing::Running | Doing::Hidden => false,
            };
            if process.activity != Activity::Ending {
                is_shut_off = is_shut_off && !process.may_have_alarm() && process.threads().all(waits_within);
            }
        });
    }
    is_shut_off
}

fn waits_within(call: &Call, thread: Pid, terminal: u64) -> bool {
    const OWN: [&str; 5] =
        ["pipe:", "anon_inode:[eventfd]", "anon_inode:[timerfd]", "anon_inode:[signalfd]", "anon_inode:[io_uring]"];
    let is_own = |descriptor: u64| {
        let path = format!("/proc/{thread}/fd/{descriptor}");
        let target = fs::read_link(&path).unwrap_or_default();
        OWN.iter().any(|start| target.to_string_lossy().starts_with(start))
            || target.as_os_str() == "/dev/tty"
            || fs::metadata(&path).is_ok_and(|metadata| metadata.rdev() == terminal)
    };
    match call.newer_twin() {
        libc::SYS_read
        | libc::SYS_readv
        | libc::SYS_pselect6
        | libc::SYS_ppoll
        | libc::SYS_epoll_pwait
        | libc::SYS_epoll_pwait2 => call.awaited_descriptors().is_some_and(|awaited| awaited.into_iter().all(is_own)),
        libc::SYS_futex | libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend | libc::SYS_rt_sigtimedwait => {
            true
        }
        _ => call.is_sleep(),
    }
}
