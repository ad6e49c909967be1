//! The processes below a keeper: starting them, hearing of their ends, and killing them.

use std::collections::HashSet;
use std::io;

use rustix::process::{self, WaitOptions, WaitStatus};

use super::protocol::Report;
use super::shared_memory::SharedMemory;
use crate::model::Exit;
use crate::session::setup::find_program;
use crate::session::system::{Followed, Pid, SYSTEM, Spawn, signal_group};

#[derive(Default)]
pub(super) struct Children {
    /// The processes that the keeper has started and not yet reaped.
    started: Vec<Pid>,
    /// Those that it started with a frozen clock, reaped or not.
    frozen: Vec<Pid>,
    /// The followed threads that are not the first of their process.
    threads: HashSet<Pid>,
    is_any_alive: bool,
    /// `None` between sessions.
    shared_memory: Option<SharedMemory>,
}

impl Children {
    pub fn is_empty(&self) -> bool {
        !self.is_any_alive
    }

    pub fn start(&mut self, spawn: &Spawn) -> Result<Pid, String> {
        let name = spawn.words.first().map_or("", String::as_str);
        let failure = |error: &dyn std::fmt::Display| format!("cannot start `{name}`: {error}");
        std::env::set_current_dir(&spawn.folder).map_err(|error| failure(&format!("its folder is gone: {error}")))?;
        let program = find_program(name, &spawn.search_path).ok_or_else(|| failure(&"it is not on the PATH"))?;
        if !self.is_any_alive && !self.shared_memory.as_ref().is_some_and(SharedMemory::is_due) {
            self.shared_memory = Some(SharedMemory::begin());
        }
        let pid = SYSTEM.start(&program, spawn).map_err(|error| match error.raw_os_error() {
            Some(code) => failure(&nix::errno::Errno::from_raw(code).desc()),
            None => failure(&error),
        })?;
        self.started.push(pid);
        self.is_any_alive = true;
        if spawn.env.iter().any(|(name, _)| name == "FAKETIME") {
            self.frozen.push(pid);
        }
        Ok(pid)
    }

    pub fn look_at_shared_memory(&mut self) {
        if let Some(memory) = &mut self.shared_memory {
            memory.look();
        }
    }

    /// Follows all that runs now. Gives those processes that were not started here.
    pub fn follow_all(&mut self) -> Vec<Pid> {
        let mut others = Vec::new();
        for followed in own_children().into_iter().flat_map(|child| SYSTEM.follow(child)) {
            match followed {
                Followed::Process(pid) if self.started.contains(&pid) => {}
                Followed::Process(pid) => others.push(pid),
                Followed::Thread(thread) => drop(self.threads.insert(thread)),
            }
        }
        others
    }

    /// Deals with every process that has ended or stopped, and reports on it.
    pub fn reap(&mut self, report: &dyn Fn(Report) -> io::Result<()>) -> io::Result<()> {
        let mut exits = Vec::new();
        self.is_any_alive = loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    let pid = pid.as_raw_pid();
                    exits.extend(self.note(pid, status, report).map(|exit| (pid, exit)));
                }
                other => break other.is_ok(),
            }
        };
        if !self.is_any_alive {
            self.clear_after_faketime();
        }
        let count = exits.len();
        for ((pid, exit), number) in exits.into_iter().zip(1..) {
            report(Report::Exited { pid, exit, was_last: !self.is_any_alive && number == count })?;
        }
        Ok(())
    }

    /// Gives how the process ended. One that has only stopped goes on, and the end of a mere thread is no news.
    fn note(&mut self, pid: Pid, status: WaitStatus, report: &dyn Fn(Report) -> io::Result<()>) -> Option<Exit> {
        if status.stopped() {
            match SYSTEM.newcomer(pid, status.as_raw()) {
                // This goes out before it can do anything. A lost socket shows at the next read.
                Some(Followed::Process(pid)) => drop(report(Report::ServerProcess(pid))),
                Some(Followed::Thread(thread)) => drop(self.threads.insert(thread)),
                None => {}
            }
            SYSTEM.resume(pid, status.as_raw());
            return None;
        }
        if self.threads.remove(&pid) {
            return None;
        }
        if let Some(memory) = &mut self.shared_memory {
            memory.note_process(pid);
            if status.signaled() {
                // Those that it leaves behind may still hold what it made.
                memory.look();
            }
        }
        self.started.retain(|started| *started != pid);
        SYSTEM.after_exit(pid);
        status.terminating_signal().map(Exit::Signal).or(status.exit_status().map(Exit::Code))
    }

    fn clear_after_faketime(&mut self) {
        for pid in self.frozen.drain(..) {
            SYSTEM.clear_after_faketime(pid);
        }
    }

    /// Kills the children, then the orphans that they leave, and so on.
    pub fn kill_all(&mut self) {
        if let Some(memory) = self.shared_memory.as_mut().filter(|_| self.is_any_alive) {
            memory.note_survivors();
        }
        loop {
            let children = self.started.iter().copied().chain(own_children());
            if children.filter(|child| signal_group(*child, libc::SIGKILL)).count() == 0 {
                break;
            }
            // Any child, since a followed process is not over until each of its threads has been waited for.
            let Ok(Some((pid, status))) = process::wait(WaitOptions::empty()) else { break };
            self.note(pid.as_raw_pid(), status, &|_| Ok(()));
            let _ = self.reap(&|_| Ok(()));
        }
        self.started.clear();
        self.threads.clear();
        self.is_any_alive = false;
        self.clear_after_faketime();
        if let Some(memory) = self.shared_memory.take() {
            memory.remove();
        }
    }
}

fn own_children() -> Vec<Pid> {
    SYSTEM.children_of_keeper(process::getpid().as_raw_pid())
}
