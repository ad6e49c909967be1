//! Whether all of a subject's threads were waiting at one moment.
//!
//! Threads can only be looked at one after the other, and one may wake another in between. So each is looked at twice.
//! If none has had a processor meanwhile, all were asleep between the two rounds.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::processes::children_of_thread;
use super::waits::Doing;
use crate::session::system::{Attention, Pending, Pid, Rest, Work};

/// A thread that is not running, as its `status` file shows it. See proc_pid_status(5).
#[derive(PartialEq)]
struct Status {
    has_ended: bool,
    threads: u64,
    times_asleep: u64,
}

impl Status {
    /// None if it is running, waits for a disk, or has just gone.
    fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; 8192];
        let length = file.read_at(&mut bytes, 0).ok()?;
        let field = |name: &str| {
            let start = memchr::memmem::find(&bytes[..length], name.as_bytes())? + name.len();
            let value = bytes[start..length].split(|byte| *byte == b'\n').next()?;
            str::from_utf8(value).ok()
        };
        let has_ended = match field("\nState:\t")?.chars().next()? {
            'Z' => true,
            'S' | 'T' => false,
            _ => return None,
        };
        let threads = field("\nThreads:\t")?.parse().ok()?;
        Some(Self { has_ended, threads, times_asleep: field("\nvoluntary_ctxt_switches:\t")?.parse().ok()? })
    }
}

struct Sleeper {
    thread: Pid,
    path: String,
    status: Status,
}

impl Sleeper {
    fn find(pid: Pid, thread: Pid) -> Option<Self> {
        let path = format!("/proc/{pid}/task/{thread}/status");
        Some(Self { thread, status: Status::read(&File::open(&path).ok()?)?, path })
    }

    fn has_slept_on(&self) -> bool {
        File::open(&self.path).is_ok_and(|file| Status::read(&file).as_ref() == Some(&self.status))
    }
}

/// Every thread of `roots` and of their descendants, unless one is awake.
fn sleepers(roots: &[Pid]) -> Option<Vec<Sleeper>> {
    let mut found = Vec::new();
    let mut unvisited = roots.to_vec();
    while let Some(pid) = unvisited.pop() {
        let first = found.len();
        found.push(Sleeper::find(pid, pid)?);
        let main = &found[first].status;
        // The keeper has yet to report it.
        if main.has_ended && main.threads <= 1 && roots.contains(&pid) {
            return None;
        }
        if main.threads > 1 {
            let entries = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
            let threads = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            for thread in threads.filter(|thread| *thread != pid) {
                found.push(Sleeper::find(pid, thread)?);
            }
        }
        unvisited.extend(found[first..].iter().flat_map(|sleeper| children_of_thread(pid, sleeper.thread)));
    }
    Some(found)
}

pub(super) fn rest(clients: &[Pid], servers: &[Pid], terminal: u64) -> Option<Rest> {
    let of_clients = sleepers(clients)?;
    let of_servers = sleepers(servers)?;
    let mut rest = Rest { is_on_terminal: false, timers: Vec::new() };
    for sleeper in of_clients.iter().filter(|sleeper| !sleeper.status.has_ended) {
        let doing = Doing::of(sleeper.thread);
        match doing.attention(terminal) {
            Attention::Running => return None,
            Attention::OnTerminal => rest.is_on_terminal = true,
            Attention::Elsewhere => {}
        }
        if let Doing::Blocked(call) = doing {
            let work = if call.is_sleep() { Work::Sleep } else { Work::Timer };
            let length = call.timeout().or_else(|| call.awaited_timer());
            rest.timers.extend(length.map(|length| Pending { thread: sleeper.thread, work: work(length) }));
        }
    }
    for sleeper in &of_servers {
        match Doing::of(sleeper.thread) {
            Doing::Running => return None,
            // A server's other timers are for its own housekeeping.
            Doing::Blocked(call) if call.is_sleep() => {
                rest.timers
                    .extend(call.timeout().map(|length| Pending { thread: sleeper.thread, work: Work::Sleep(length) }));
            }
            _ => {}
        }
    }
    of_clients.iter().chain(&of_servers).all(Sleeper::has_slept_on).then_some(rest)
}
