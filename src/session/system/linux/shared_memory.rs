//! Shared memory, which outlives a process that is killed. See shm_overview(7) and sysvipc(7).

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirEntryExt, MetadataExt, OpenOptionsExt};
use std::time::{SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;

use crate::session::system::{Pid, SharedFile};

const FOLDER: &str = "/dev/shm/";

pub(super) fn files() -> Vec<SharedFile> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    plain.map(|entry| SharedFile { inode: entry.ino(), path: entry.path() }).collect()
}

/// By inode, since a semaphore is mapped before it gets its name.
pub(super) fn held_by(pid: Pid) -> Vec<u64> {
    let mut inodes = Vec::new();
    // A file is mapped before it is closed, so this order cannot miss it.
    for descriptor in fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten() {
        if fs::read_link(descriptor.path()).is_ok_and(|target| target.starts_with(FOLDER)) {
            inodes.extend(fs::metadata(descriptor.path()).map(|file| file.ino()));
        }
    }
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    for mapping in maps.lines().filter(|line| line.contains_str(FOLDER)) {
        inodes.extend(mapping.fields().nth(4).and_then(|inode| inode.to_str().ok()?.parse::<u64>().ok()));
    }
    inodes
}

pub(super) fn remove_file(file: &SharedFile) {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let Ok(opened) = File::options().read(true).custom_flags(flags).open(&file.path) else { return };
    if opened.metadata().is_ok_and(|now| now.ino() == file.inode) && !is_in_use(&opened) {
        let _ = fs::remove_file(&file.path);
    }
}

/// A lease for writing is refused while the file is open or mapped anywhere else. It ends as the file is closed.
fn is_in_use(file: &File) -> bool {
    // SAFETY: the call takes no address. A keeper blocks the signal that tells of a broken lease.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_WRLCK) };
    result < 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

pub(super) fn remove_segments(makers: &HashSet<Pid>, begun: SystemTime) {
    // The kernel's clock for these times may lag by a tick.
    let earliest = begun.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().saturating_sub(1);
    for line in fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default().lines() {
        // The time rules out an earlier process that had the same id.
        if let Some(segment) = Segment::parse(line).filter(|it| makers.contains(&it.maker) && it.made >= earliest) {
            // SAFETY: this command reads nothing through its address.
            unsafe { libc::shmctl(segment.id, libc::IPC_RMID, std::ptr::null_mut()) };
        }
    }
}

struct Segment {
    id: i32,
    maker: Pid,
    /// In seconds since 1970.
    made: u64,
}

impl Segment {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        Some(Self {
            id: fields.get(1)?.parse().ok()?,
            maker: fields.get(4)?.parse().ok()?,
            made: fields.get(13)?.parse().ok()?,
        })
    }
}
