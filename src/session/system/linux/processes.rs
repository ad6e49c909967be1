//! What Linux can tell about a subject's processes, through /proc.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::session::system::{Activity, Attention, Pid};

/// Reads a short file of /proc in one call.
fn read_short(path: &str) -> io::Result<String> {
    read_again(&File::open(path)?)
}

fn read_again(file: &File) -> io::Result<String> {
    let mut bytes = [0; 1024];
    let length = file.read_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

fn threads(pid: Pid) -> Vec<Pid> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(super) fn children(pid: Pid) -> Vec<Pid> {
    let lists = threads(pid)
        .into_iter()
        .filter_map(|thread| fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).ok());
    lists.flat_map(|list| list.split_whitespace().filter_map(|child| child.parse().ok()).collect::<Vec<_>>()).collect()
}

/// The children of `pid`, then theirs, and so on. Each is found only when it is asked for.
pub(super) fn descendants(pid: Pid) -> impl Iterator<Item = Pid> {
    let (mut found, mut unopened) = (Vec::new(), vec![pid]);
    std::iter::from_fn(move || {
        while found.is_empty() {
            found = children(unopened.pop()?);
        }
        let next = found.pop()?;
        unopened.push(next);
        Some(next)
    })
}

pub(super) fn activity(pid: Pid) -> Activity {
    const PF_EXITING: u64 = 0x4;
    const PF_SIGNALED: u64 = 0x400;
    let stat = read_short(&format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields: Vec<_> = stat.rsplit_once(") ").map_or("", |(_, fields)| fields).split(' ').collect();
    let number = |field: usize| fields.get(field).and_then(|it| it.parse::<u64>().ok());
    let (flags, threads) = (number(6).unwrap_or(PF_SIGNALED), number(17).unwrap_or(1));
    // A main thread may end alone, and leave the others at work.
    match fields[0] {
        _ if flags & PF_SIGNALED != 0 || (flags & PF_EXITING != 0 && threads <= 1) => Activity::Ending,
        _ if flags & PF_EXITING != 0 => Activity::Busy,
        "R" | "D" => Activity::Busy,
        _ => Activity::Asleep,
    }
}

pub(super) fn any_busy(roots: &[Pid]) -> bool {
    let all = roots.iter().flat_map(|root| [*root].into_iter().chain(descendants(*root)));
    all.flat_map(threads).any(|thread| activity(thread) == Activity::Busy)
}

pub(super) fn name_if_alive(pid: Pid) -> Option<String> {
    let name = read_short(&format!("/proc/{pid}/comm")).ok().filter(|_| activity(pid) != Activity::Ending)?;
    Some(name.trim_end().to_owned())
}

/// Whether the process holds the socket with this inode, or hides what it holds.
pub(super) fn may_hold_socket(pid: Pid, inode: u64) -> bool {
    /// The descriptor by which the last server listened.
    static USUAL: AtomicU32 = AtomicU32::new(0);
    let target = format!("socket:[{inode}]");
    let is_socket =
        |number: &u32| fs::read_link(format!("/proc/{pid}/fd/{number}")).is_ok_and(|it| it.as_os_str() == &*target);
    if is_socket(&USUAL.load(Ordering::Relaxed)) {
        return true;
    }
    match fs::read_dir(format!("/proc/{pid}/fd")) {
        Ok(entries) => {
            let mut numbers = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            numbers.find(is_socket).map(|found| USUAL.store(found, Ordering::Relaxed)).is_some()
        }
        Err(error) => error.kind() == ErrorKind::PermissionDenied && activity(pid) != Activity::Ending,
    }
}

pub(super) fn attention(pid: Pid, terminal: u64, kept: &OnceLock<File>) -> Attention {
    let open = || File::open(format!("/proc/{pid}/syscall")).map(|file| kept.get_or_init(|| file));
    let main = thread_attention(pid, kept.get().map_or_else(open, Ok).and_then(read_again), terminal);
    if main != Attention::Elsewhere {
        return main;
    }
    let mut found = Attention::Elsewhere;
    for thread in [pid].into_iter().chain(descendants(pid)).flat_map(threads).filter(|thread| *thread != pid) {
        match thread_attention(thread, read_short(&format!("/proc/{thread}/syscall")), terminal) {
            Attention::OnTerminal => return Attention::OnTerminal,
            Attention::Running => found = Attention::Running,
            Attention::Elsewhere => {}
        }
    }
    found
}

/// `call` is what the thread's `syscall` file says.
fn thread_attention(thread: Pid, call: io::Result<String>, terminal: u64) -> Attention {
    let call = match call {
        Ok(call) if call.starts_with("running") => return Attention::Running,
        Ok(call) => call,
        Err(_) if activity(thread) == Activity::Ending => return Attention::Elsewhere,
        Err(_) => return Attention::OnTerminal,
    };
    let mut fields = call.split_whitespace();
    let number = fields.next().and_then(|number| number.parse().ok()).unwrap_or(-1);
    let mut argument =
        || fields.next().and_then(|it| u64::from_str_radix(it.trim_start_matches("0x"), 16).ok()).unwrap_or(0);
    let is_terminal = |descriptor: &u64| {
        // The controlling terminal also goes by /dev/tty, which is device 5, 0.
        let device = fs::metadata(format!("/proc/{thread}/fd/{descriptor}")).map(|metadata| metadata.rdev());
        device.is_ok_and(|device| device == terminal || device == rustix::fs::makedev(5, 0))
    };
    match awaited_descriptors(thread, number, [argument(), argument()]) {
        Some(descriptors) if !descriptors.iter().any(is_terminal) => Attention::Elsewhere,
        _ => Attention::OnTerminal,
    }
}

/// The descriptors that a blocked system call waits to read, or `None` if they cannot be found out.
fn awaited_descriptors(thread: Pid, call: libc::c_long, [first, second]: [u64; 2]) -> Option<Vec<u64>> {
    const MOST: u64 = 1024;
    let memory = |address: u64, length: u64| {
        let mut bytes = vec![0; length as usize];
        File::open(format!("/proc/{thread}/mem")).ok()?.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    };
    let first_int = u64::from(first as u32);
    Some(match newer_twin(call) {
        libc::SYS_read | libc::SYS_readv | libc::SYS_splice => vec![first_int],
        libc::SYS_pselect6 if second == 0 || first_int == 0 => Vec::new(),
        libc::SYS_pselect6 if first_int == 1 => vec![0],
        libc::SYS_pselect6 => {
            let set = memory(second, first_int.min(MOST).div_ceil(64) * 8)?;
            let words: Vec<_> = set.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
            (0..first_int.min(MOST)).filter(|it| words[*it as usize / 64] >> (it % 64) & 1 == 1).collect()
        }
        libc::SYS_ppoll => {
            let list = memory(first, u64::from(second as u32).min(MOST) * 8)?;
            let readers =
                list.as_chunks::<8>().0.iter().filter(|it| i16::from_ne_bytes([it[4], it[5]]) & libc::POLLIN != 0);
            readers.map(|it| u32::from_ne_bytes([it[0], it[1], it[2], it[3]]).into()).collect()
        }
        libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => {
            let info = fs::read_to_string(format!("/proc/{thread}/fdinfo/{first_int}")).ok()?;
            info.lines().filter_map(|line| line.strip_prefix("tfd:")?.split_whitespace().next()?.parse().ok()).collect()
        }
        libc::SYS_io_uring_enter | libc::SYS_restart_syscall => return None,
        _ => Vec::new(),
    })
}

/// x86-64 still has older forms of some calls, with the same first arguments.
fn newer_twin(call: libc::c_long) -> libc::c_long {
    match call {
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => libc::SYS_pselect6,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => libc::SYS_ppoll,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => libc::SYS_epoll_pwait,
        other => other,
    }
}
