//! The keeper's own side: a single thread that starts programs, reaps them, and finally kills them all.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Resource, Rlimit, WaitOptions};

use super::listener::ListenerProbe;
use super::protocol::{Exit, Report, Request};
use crate::session::data_dir;
use crate::session::setup::find_program;
use crate::session::system::{Pid, SYSTEM, Spawn, signal_group};

/// Serves the socket on standard input until it closes, then kills everything and removes `sandbox`.
pub fn serve(sandbox: Option<&Path>) -> io::Result<()> {
    let mut brood = Brood::default();
    let served = take_charge().and_then(|exits| answer_requests(&exits, &mut brood));
    brood.kill_all();
    sandbox.map_or(Ok(()), data_dir::remove).and(served)
}

/// Returns the socket that tells of exits.
fn take_charge() -> io::Result<UnixStream> {
    SYSTEM.become_keeper()?;
    process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    // A core file would be one more difference, and a slow one.
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), ..process::getrlimit(Resource::Core) })?;
    let (exits, announcer) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, announcer)?;
    // The only way to end a keeper is to close its socket, so that it always cleans up.
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGCHLD);
    blocked.thread_set_mask()?;
    Ok(exits)
}

fn answer_requests(mut exits: &UnixStream, brood: &mut Brood) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::with_capacity(16 << 10, &socket);
    let report = |report: Report| (&socket).write_all(&[serde_json::to_vec(&report)?, vec![b'\n']].concat());
    let mut probe = ListenerProbe::new();
    loop {
        let timeout = if requests.buffer().is_empty() { probe.next_look() } else { Some(Duration::ZERO) };
        let mut ready = [PollFd::new(&socket, PollFlags::IN), PollFd::new(exits, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref()))?;
        let [has_request, has_exit] = ready.map(|ready| !ready.revents().is_empty());
        if has_exit && exits.read(&mut [0; 64])? > 0 {
            for exit in brood.reap() {
                if matches!(exit, Report::Exited { was_last: true, .. }) {
                    probe.give_up();
                }
                report(exit)?;
            }
        }
        probe.look().map(Report::Listener).into_iter().try_for_each(report)?;
        if !has_request && requests.buffer().is_empty() {
            continue;
        }
        let mut line = String::new();
        if requests.read_line(&mut line)? == 0 {
            return Ok(());
        }
        match serde_json::from_str(&line)? {
            Request::Spawn(spawn, port) => {
                let started = brood.start(&spawn);
                if let (Ok(pid), Some(port)) = (&started, port) {
                    probe.wait_for(port, *pid);
                }
                report(Report::Spawned(started))?;
            }
            Request::Listener(port) => report(Report::Listener(SYSTEM.listener(port, None)))?,
            Request::Sweep => {
                probe.give_up();
                let names = SYSTEM.survivors(process::getpid().as_raw_pid());
                brood.kill_all();
                report(Report::Swept(names))?;
            }
        }
    }
}

#[derive(Default)]
struct Brood {
    /// The processes that the keeper has started and not yet reaped.
    started: Vec<Pid>,
    /// Those that it started with a frozen clock, reaped or not.
    frozen: Vec<Pid>,
}

impl Brood {
    fn start(&mut self, spawn: &Spawn) -> Result<Pid, String> {
        let name = spawn.words.first().map_or("", String::as_str);
        let failure = |error: &dyn std::fmt::Display| format!("cannot start `{name}`: {error}");
        std::env::set_current_dir(&spawn.folder).map_err(|error| failure(&format!("its folder is gone: {error}")))?;
        let program = find_program(name, &spawn.search_path).ok_or_else(|| failure(&"it is not on the PATH"))?;
        let started = SYSTEM.start(&program, spawn).inspect(|pid| {
            self.started.push(*pid);
            self.frozen.extend(spawn.env.iter().any(|(name, _)| name == "FAKETIME").then_some(pid));
        });
        started.map_err(|error| match error.raw_os_error() {
            Some(code) => failure(&nix::errno::Errno::from_raw(code).desc()),
            None => failure(&error),
        })
    }

    fn reap(&mut self) -> Vec<Report> {
        let mut exits = Vec::new();
        let is_alone = loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    let exit = status.terminating_signal().map(Exit::Signal).or(status.exit_status().map(Exit::Code));
                    exits.extend(exit.map(|exit| (pid.as_raw_pid(), exit)));
                    self.started.retain(|started| *started != pid.as_raw_pid());
                    SYSTEM.after_exit(pid.as_raw_pid());
                }
                other => break other.is_err(),
            }
        };
        if is_alone {
            self.clear_after_faketime();
        }
        let count = exits.len();
        let report = |((pid, exit), number)| Report::Exited { pid, exit, was_last: is_alone && number == count };
        exits.into_iter().zip(1..).map(report).collect()
    }

    fn clear_after_faketime(&mut self) {
        self.frozen.drain(..).for_each(|pid| SYSTEM.clear_after_faketime(pid));
    }

    /// Kills the children, then the orphans that they leave, and so on.
    fn kill_all(&mut self) {
        loop {
            let children = self.started.drain(..).chain(SYSTEM.children(process::getpid().as_raw_pid()));
            let killed: Vec<_> = children.filter(|child| signal_group(*child, libc::SIGKILL)).collect();
            if killed.is_empty() {
                return self.clear_after_faketime();
            }
            for child in killed {
                let _ = process::waitpid(process::Pid::from_raw(child), WaitOptions::empty());
            }
        }
    }
}
