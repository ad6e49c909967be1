//! The system calls of a 32-bit program on x86-64, which have other numbers than the native ones.

use std::fs::File;
use std::io::Read;

use libc::c_long;

use crate::session::system::Pid;

/// As seccomp names it.
pub(super) const ARCHITECTURE: u32 = 0x4000_0003;

/// A call, and the native one whose arguments mean the same.
pub(super) struct Twin {
    pub number: c_long,
    pub native: c_long,
}

#[cfg(target_arch = "x86_64")]
const fn twin(number: c_long, native: c_long) -> Twin {
    Twin { number, native }
}

/// The calls in which a thread waits. The oldest `select`, 82, hides its arguments as a restarted call does.
#[cfg(target_arch = "x86_64")]
const WAITS: &[Twin] = &[
    twin(0, libc::SYS_restart_syscall),
    twin(3, libc::SYS_read),
    twin(7, libc::SYS_wait4),
    twin(82, libc::SYS_restart_syscall),
    twin(114, libc::SYS_wait4),
    twin(142, libc::SYS_select),
    twin(145, libc::SYS_readv),
    twin(162, libc::SYS_nanosleep),
    twin(168, libc::SYS_poll),
    twin(177, libc::SYS_rt_sigtimedwait),
    twin(179, libc::SYS_rt_sigsuspend),
    twin(240, libc::SYS_futex),
    twin(256, libc::SYS_epoll_wait),
    twin(267, libc::SYS_clock_nanosleep),
    twin(284, libc::SYS_waitid),
    twin(308, libc::SYS_pselect6),
    twin(309, libc::SYS_ppoll),
    twin(313, libc::SYS_splice),
    twin(319, libc::SYS_epoll_pwait),
    twin(407, libc::SYS_clock_nanosleep),
    twin(413, libc::SYS_pselect6),
    twin(414, libc::SYS_ppoll),
    twin(421, libc::SYS_rt_sigtimedwait),
    twin(422, libc::SYS_futex),
    twin(441, libc::SYS_epoll_pwait2),
];
#[cfg(not(target_arch = "x86_64"))]
const WAITS: &[Twin] = &[];

/// The calls that take a path, or change what paths mean.
#[cfg(target_arch = "x86_64")]
pub(super) const LOOKUPS: &[Twin] = &[
    twin(5, libc::SYS_open),
    twin(8, libc::SYS_creat),
    twin(9, libc::SYS_link),
    twin(10, libc::SYS_unlink),
    twin(11, libc::SYS_execve),
    twin(12, libc::SYS_chdir),
    twin(14, libc::SYS_mknod),
    twin(18, libc::SYS_stat),
    twin(21, libc::SYS_mount),
    twin(33, libc::SYS_access),
    twin(38, libc::SYS_rename),
    twin(39, libc::SYS_mkdir),
    twin(40, libc::SYS_rmdir),
    twin(61, libc::SYS_chroot),
    twin(83, libc::SYS_symlink),
    twin(84, libc::SYS_lstat),
    twin(85, libc::SYS_readlink),
    twin(89, libc::SYS_getdents),
    twin(92, libc::SYS_truncate),
    twin(99, libc::SYS_statfs),
    twin(106, libc::SYS_stat),
    twin(107, libc::SYS_lstat),
    twin(141, libc::SYS_getdents),
    twin(193, libc::SYS_truncate),
    twin(195, libc::SYS_stat),
    twin(196, libc::SYS_lstat),
    twin(217, libc::SYS_pivot_root),
    twin(220, libc::SYS_getdents64),
    twin(268, libc::SYS_statfs),
    twin(292, libc::SYS_inotify_add_watch),
    twin(295, libc::SYS_openat),
    twin(296, libc::SYS_mkdirat),
    twin(297, libc::SYS_mknodat),
    twin(300, libc::SYS_newfstatat),
    twin(301, libc::SYS_unlinkat),
    twin(302, libc::SYS_renameat),
    twin(303, libc::SYS_linkat),
    twin(304, libc::SYS_symlinkat),
    twin(305, libc::SYS_readlinkat),
    twin(307, libc::SYS_faccessat),
    twin(342, libc::SYS_open_by_handle_at),
    twin(346, libc::SYS_setns),
    twin(353, libc::SYS_renameat2),
    twin(354, libc::SYS_seccomp),
    twin(358, libc::SYS_execveat),
    twin(383, libc::SYS_statx),
    twin(425, libc::SYS_io_uring_setup),
    twin(426, libc::SYS_io_uring_enter),
    twin(429, libc::SYS_move_mount),
    twin(437, libc::SYS_openat2),
    twin(439, libc::SYS_faccessat2),
];
#[cfg(not(target_arch = "x86_64"))]
pub(super) const LOOKUPS: &[Twin] = &[];

/// Whether the program of `thread`, whose stack is at this address, is such a one.
pub(super) fn is_running(thread: Pid, stack: u64) -> bool {
    const START_OF_FILE: [u8; 5] = *b"\x7fELF\x01";
    // Nearly every native stack lies higher, which saves looking at the file.
    if WAITS.is_empty() || stack == 0 || stack > u32::MAX.into() {
        return false;
    }
    let mut start = [0; START_OF_FILE.len()];
    File::open(format!("/proc/{thread}/exe")).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == START_OF_FILE
}

pub(super) fn native_number(number: c_long) -> Option<c_long> {
    WAITS.iter().chain(LOOKUPS).find(|twin| twin.number == number).map(|twin| twin.native)
}

/// Whether the times that the call takes have 32 bits. Each such call has a later form, for the years after 2038.
pub(super) fn has_short_times(number: c_long) -> bool {
    const FIRST_WITH_LONG_TIMES: c_long = 403;
    number < FIRST_WITH_LONG_TIMES
}
