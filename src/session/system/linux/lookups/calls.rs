//! The system calls that take a path, and the filter that stops them.

use libc::{c_long, sock_filter};

use crate::inputs::Purpose;
use crate::session::system::linux::i386;

#[cfg(target_arch = "x86_64")]
pub(super) const ARCHITECTURE: Option<u32> = Some(0xc000_003e);
#[cfg(target_arch = "aarch64")]
pub(super) const ARCHITECTURE: Option<u32> = Some(0xc000_00b7);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) const ARCHITECTURE: Option<u32> = None;

/// From here on, numbers are those of the x32 interface.
pub(super) const FOREIGN_NUMBERS: u32 = 0x4000_0000;

/// Which arguments of a call name a path.
#[derive(Clone, Copy)]
pub(super) struct PathAt {
    /// A descriptor of the folder that a relative path starts from. Without one, that is the current folder.
    pub folder: Option<usize>,
    pub name: usize,
}

const fn plain(name: usize) -> PathAt {
    PathAt { folder: None, name }
}

const fn within(folder: usize) -> PathAt {
    PathAt { folder: Some(folder), name: folder + 1 }
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    One(PathAt, Purpose),
    /// A source and a destination.
    Two([(PathAt, Purpose); 2]),
    /// The flags follow the path.
    Open(PathAt),
    /// The address of the flags follows the path.
    OpenHow(PathAt),
    /// The first argument is the descriptor of a folder.
    List,
    /// The subject wants a listener of its own, and a process can have only one.
    Listen,
    RingSetup,
    RingEnter,
    /// After it, paths no longer mean what they do to Gristmill.
    Remap,
}

/// A call is stopped only if one of its arguments has, or lacks, some bits.
#[derive(Clone, Copy)]
enum Only {
    Always,
    With { argument: u32, bits: u32 },
    Without { argument: u32, bits: u32 },
}

struct Call {
    number: c_long,
    shape: Shape,
    only: Only,
}

const fn call(number: c_long, shape: Shape) -> Call {
    Call { number, shape, only: Only::Always }
}

/// glibc asks in this way about a file that is open already.
const fn unless_empty_path(number: c_long, flags: u32) -> Call {
    let only = Only::Without { argument: flags, bits: libc::AT_EMPTY_PATH as u32 };
    Call { number, shape: Shape::One(within(0), Purpose::Look), only }
}

const CALLS: &[Call] = &[
    call(libc::SYS_openat, Shape::Open(within(0))),
    unless_empty_path(libc::SYS_newfstatat, 3),
    unless_empty_path(libc::SYS_statx, 2),
    call(libc::SYS_openat2, Shape::OpenHow(within(0))),
    call(libc::SYS_faccessat, Shape::One(within(0), Purpose::Look)),
    call(libc::SYS_faccessat2, Shape::One(within(0), Purpose::Look)),
    call(libc::SYS_readlinkat, Shape::One(within(0), Purpose::Look)),
    call(libc::SYS_chdir, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_statfs, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_inotify_add_watch, Shape::One(plain(1), Purpose::Look)),
    call(libc::SYS_getdents64, Shape::List),
    call(libc::SYS_execve, Shape::One(plain(0), Purpose::Run)),
    call(libc::SYS_execveat, Shape::One(within(0), Purpose::Run)),
    call(libc::SYS_mkdirat, Shape::One(within(0), Purpose::Create)),
    call(libc::SYS_mknodat, Shape::One(within(0), Purpose::Create)),
    call(libc::SYS_symlinkat, Shape::One(within(1), Purpose::Create)),
    call(libc::SYS_truncate, Shape::One(plain(0), Purpose::Append)),
    call(libc::SYS_unlinkat, Shape::One(within(0), Purpose::Remove)),
    call(libc::SYS_linkat, Shape::Two([(within(0), Purpose::Look), (within(2), Purpose::Create)])),
    call(libc::SYS_renameat2, Shape::Two([(within(0), Purpose::Remove), (within(2), Purpose::Replace)])),
    call(SYS_RENAMEAT, Shape::Two([(within(0), Purpose::Remove), (within(2), Purpose::Replace)])),
    Call {
        number: libc::SYS_seccomp,
        shape: Shape::Listen,
        only: Only::With { argument: 1, bits: libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32 },
    },
    call(libc::SYS_io_uring_setup, Shape::RingSetup),
    call(libc::SYS_io_uring_enter, Shape::RingEnter),
    call(libc::SYS_chroot, Shape::Remap),
    call(libc::SYS_pivot_root, Shape::Remap),
    call(libc::SYS_mount, Shape::Remap),
    call(libc::SYS_move_mount, Shape::Remap),
    call(libc::SYS_setns, Shape::Remap),
    call(libc::SYS_open_by_handle_at, Shape::Remap),
];

#[cfg(target_arch = "x86_64")]
const SYS_RENAMEAT: c_long = libc::SYS_renameat;
/// The libc crate lacks it for some targets.
#[cfg(not(target_arch = "x86_64"))]
const SYS_RENAMEAT: c_long = 38;

/// x86-64 still has older forms of many calls.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[Call] = &[
    call(libc::SYS_open, Shape::Open(plain(0))),
    call(libc::SYS_creat, Shape::One(plain(0), Purpose::Replace)),
    call(libc::SYS_stat, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_lstat, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_access, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_readlink, Shape::One(plain(0), Purpose::Look)),
    call(libc::SYS_getdents, Shape::List),
    call(libc::SYS_mkdir, Shape::One(plain(0), Purpose::Create)),
    call(libc::SYS_mknod, Shape::One(plain(0), Purpose::Create)),
    call(libc::SYS_symlink, Shape::One(plain(1), Purpose::Create)),
    call(libc::SYS_unlink, Shape::One(plain(0), Purpose::Remove)),
    call(libc::SYS_rmdir, Shape::One(plain(0), Purpose::Remove)),
    call(libc::SYS_link, Shape::Two([(plain(0), Purpose::Look), (plain(1), Purpose::Create)])),
    call(libc::SYS_rename, Shape::Two([(plain(0), Purpose::Remove), (plain(1), Purpose::Replace)])),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[Call] = &[];

fn all_calls() -> impl Iterator<Item = &'static Call> {
    CALLS.iter().chain(OLDER_CALLS)
}

pub(super) fn shape_of(number: c_long) -> Option<Shape> {
    all_calls().find(|call| call.number == number).map(|call| call.shape)
}

/// What a call to open a file with these flags is for.
pub(super) fn purpose_of_open(flags: i32) -> Purpose {
    let has = |flag: i32| flags & flag == flag;
    if has(libc::O_PATH) || has(libc::O_TMPFILE) {
        Purpose::Look
    } else if has(libc::O_CREAT | libc::O_EXCL) {
        Purpose::Create
    } else if has(libc::O_TRUNC) {
        Purpose::Replace
    } else if flags & libc::O_ACCMODE == libc::O_WRONLY {
        Purpose::Append
    } else if has(libc::O_CREAT) {
        Purpose::Create
    } else {
        Purpose::Read
    }
}

/// What a filter does with the calls of a 32-bit program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Narrow {
    StopLookups,
    StopAll,
}

/// A program in classic BPF, over `seccomp_data`. It stops the calls that take a path, those in `others`, and every call
/// of an unknown architecture. `action` says who hears of them.
pub(super) fn filter(architecture: u32, action: u32, others: &[c_long], narrow: Narrow) -> Vec<sock_filter> {
    const NUMBER: u32 = 0;
    const ARCH: u32 = 4;
    // The lower half of an argument, on a little-endian machine.
    let argument_at = |argument: u32| 16 + 8 * argument;
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let jump = |test, value, if_so, if_not| instruction(libc::BPF_JMP | test | libc::BPF_K, value, if_so, if_not);
    let stop = instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0);
    let allow = instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);

    let stop_as = |number: c_long, call: &Call| {
        let test = |argument, bits| [load(argument_at(argument)), jump(libc::BPF_JSET, bits, 0, 1)];
        let body = match call.only {
            Only::Always => vec![stop],
            Only::With { argument, bits } => [test(argument, bits), [stop, allow]].concat(),
            Only::Without { argument, bits } => [test(argument, bits), [allow, stop]].concat(),
        };
        [vec![jump(libc::BPF_JEQ, number as u32, 0, body.len() as u8)], body].concat()
    };

    let mut program = vec![load(ARCH)];
    if narrow == Narrow::StopLookups && !i386::LOOKUPS.is_empty() {
        let mut body = vec![load(NUMBER)];
        for twin in i386::LOOKUPS {
            let calls = all_calls().filter(|call| call.number == twin.native);
            body.extend(calls.flat_map(|call| stop_as(twin.number, call)));
        }
        body.push(allow);
        program.push(jump(libc::BPF_JEQ, i386::ARCHITECTURE, 0, body.len() as u8));
        program.extend(body);
    }
    program.extend([jump(libc::BPF_JEQ, architecture, 1, 0), stop]);
    program.extend([load(NUMBER), jump(libc::BPF_JGE, FOREIGN_NUMBERS, 0, 1), stop]);
    for call in all_calls() {
        program.extend(stop_as(call.number, call));
    }
    for number in others {
        program.extend([jump(libc::BPF_JEQ, *number as u32, 0, 1), stop]);
    }
    program.push(allow);
    program
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn every_call_that_takes_a_path_is_known_in_a_32_bit_program_too() {
        for call in all_calls() {
            assert!(i386::LOOKUPS.iter().any(|twin| twin.native == call.number), "{}", call.number);
        }
    }
}
