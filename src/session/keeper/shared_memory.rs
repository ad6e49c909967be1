//! Removing the shared memory that a session's processes made, since one that is killed cannot.
//!
//! A System V segment names its maker. A file in /dev/shm does not, so it counts as the session's if it is newer than the
//! session, one of the session's processes was seen to hold it, and nobody holds it once they have all gone.

use std::collections::HashSet;
use std::time::SystemTime;

use crate::session::system::{Pid, SYSTEM, SharedFile};

pub(super) struct SharedMemory {
    begun: SystemTime,
    /// The inodes of the files that were there before, or that have been looked for since.
    known: HashSet<u64>,
    own_files: Vec<SharedFile>,
    processes: HashSet<Pid>,
    /// Whether there was a server, or a process was killed. What other programs leave, they may mean to leave.
    is_due: bool,
}

impl SharedMemory {
    /// For a session whose first process is about to start.
    pub fn begin() -> Self {
        Self {
            begun: SystemTime::now(),
            known: SYSTEM.shared_files().into_iter().map(|file| file.inode).collect(),
            own_files: Vec::new(),
            processes: HashSet::new(),
            is_due: false,
        }
    }

    pub fn is_due(&self) -> bool {
        self.is_due
    }

    pub fn note_process(&mut self, pid: Pid) {
        self.processes.insert(pid);
    }

    /// Notes what the keeper's descendants hold now, and has it removed in the end.
    pub fn look(&mut self) {
        self.is_due = true;
        let mut new_files = SYSTEM.shared_files();
        new_files.retain(|file| self.known.insert(file.inode));
        if new_files.is_empty() {
            return;
        }
        let alive = SYSTEM.descendants(rustix::process::getpid().as_raw_pid());
        let held: HashSet<_> = alive.iter().flat_map(|pid| SYSTEM.shared_files_held(*pid)).collect();
        self.own_files.extend(new_files.into_iter().filter(|file| held.contains(&file.inode)));
    }

    /// Call it before they are killed, when a parent may yet reap its own.
    pub fn note_survivors(&mut self) {
        self.processes.extend(SYSTEM.descendants(rustix::process::getpid().as_raw_pid()));
        self.look();
    }

    /// No process of the session may be alive.
    pub fn remove(self) {
        if !self.is_due {
            return;
        }
        for file in &self.own_files {
            SYSTEM.remove_shared_file(file);
        }
        SYSTEM.remove_segments(&self.processes, self.begun);
    }
}
