//! What Linux can tell about a subject's processes, through /proc.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::session::system::{Activity, Pid};

/// Reads a short file of /proc in one call.
pub(super) fn read_short(path: &str) -> io::Result<String> {
    read_again(&File::open(path)?)
}

pub(super) fn read_again(file: &File) -> io::Result<String> {
    let mut bytes = [0; 1024];
    let length = file.read_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

/// A process, or one thread, as its `stat` file shows it.
pub(super) struct Process {
    pub pid: Pid,
    pub activity: Activity,
    /// Whether it is ending, and is no zombie yet.
    pub is_dying: bool,
    thread_count: u64,
    threads: OnceCell<Vec<Pid>>,
    address_space: u64,
    /// One bit for each signal that it has a handler for.
    caught: u64,
}

impl Process {
    pub fn read(pid: Pid) -> Self {
        Self::parse(pid, &read_short(&format!("/proc/{pid}/stat")).unwrap_or_default())
    }

    /// See proc_pid_stat(5). The fields are counted here from the state on.
    fn parse(pid: Pid, stat: &str) -> Self {
        const PF_EXITING: u64 = 0x4;
        const PF_SIGNALED: u64 = 0x400;
        let fields: Vec<_> = stat.rsplit_once(") ").map_or("", |(_, fields)| fields).split(' ').collect();
        let number = |field: usize| fields.get(field).and_then(|it| it.parse::<u64>().ok());
        let flags = number(6).unwrap_or(PF_SIGNALED);
        let thread_count = number(17).unwrap_or(1);
        // A main thread may end alone, and leave the others at work.
        let activity = match fields[0] {
            _ if flags & PF_SIGNALED != 0 || (flags & PF_EXITING != 0 && thread_count <= 1) => Activity::Ending,
            _ if flags & PF_EXITING != 0 => Activity::Busy,
            "R" | "D" | "t" => Activity::Busy,
            _ => Activity::Asleep,
        };
        let is_dying = activity == Activity::Ending && !matches!(fields[0], "" | "Z" | "X");
        Self {
            pid,
            activity,
            is_dying,
            thread_count,
            threads: OnceCell::new(),
            address_space: number(20).unwrap_or(0),
            caught: number(31).unwrap_or(0),
        }
    }

    pub fn threads(&self) -> impl Iterator<Item = Pid> {
        self.threads.get_or_init(|| self.list_threads()).iter().copied()
    }

    fn list_threads(&self) -> Vec<Pid> {
        if self.thread_count <= 1 {
            return vec![self.pid];
        }
        let entries = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    /// Nothing tells whether an alarm is set, but a handler for it is a sign. Not so where a program catches every
    /// signal in order to tidy up.
    pub fn may_have_alarm(&self) -> bool {
        self.catches(libc::SIGALRM) && !self.catches(libc::SIGXCPU)
    }

    pub fn catches(&self, signal: i32) -> bool {
        self.caught >> (signal - 1) & 1 == 1
    }

    /// Sanitizers reserve terabytes of addresses.
    pub fn has_sanitizer(&self) -> bool {
        self.address_space >= 1 << 42
    }

    fn children(&self) -> Vec<Pid> {
        self.threads().flat_map(|thread| children_of_thread(self.pid, thread)).collect()
    }

    pub fn is_busy(&self, thread: Pid) -> bool {
        if thread == self.pid {
            return self.activity == Activity::Busy;
        }
        let stat = read_short(&format!("/proc/{}/task/{thread}/stat", self.pid)).unwrap_or_default();
        Self::parse(thread, &stat).activity == Activity::Busy
    }
}

pub(super) fn children_of_thread(pid: Pid, thread: Pid) -> Vec<Pid> {
    let path = format!("/proc/{pid}/task/{thread}/children");
    let mut list = read_short(&path).unwrap_or_default();
    if list.len() > 1000 {
        list = fs::read_to_string(path).unwrap_or_default();
    }
    list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

pub(super) fn children(pid: Pid) -> Vec<Pid> {
    Process::read(pid).children()
}

/// Calls `visit` on `root` and on each of its descendants, each before its children are listed.
pub(super) fn visit_family(root: Pid, visit: &mut dyn FnMut(&Process)) {
    let mut unvisited = vec![root];
    while let Some(pid) = unvisited.pop() {
        let process = Process::read(pid);
        visit(&process);
        unvisited.extend(process.children());
    }
}

pub(super) fn descendants(root: Pid) -> Vec<Pid> {
    let mut found = Vec::new();
    visit_family(root, &mut |process| found.push(process.pid));
    found.split_off(1)
}

pub(super) fn activity(pid: Pid) -> Activity {
    Process::read(pid).activity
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
