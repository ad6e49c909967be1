//! The keeper's own side: a single thread that starts programs, reaps them, and finally kills them all.

use std::ffi::CString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::fcntl::OFlag;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigHandler, SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::stat::Mode;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Resource, Rlimit, WaitOptions};

use super::listener::ListenerProbe;
use super::protocol::{Exit, Pid, Report, Request, Spawn, Streams};
use crate::session::setup::find_program;
use crate::session::{data_dir, processes};

/// Serves the socket on standard input until it closes, then kills everything and removes `sandbox`.
pub fn serve(sandbox: Option<&Path>) -> io::Result<()> {
    let served = take_charge().and_then(|exits| answer_requests(&exits));
    kill_all();
    sandbox.map_or(Ok(()), data_dir::remove).and(served)
}

/// Returns the descriptor that tells of exits.
fn take_charge() -> io::Result<SignalFd> {
    // Not "gristmill", so that killing Gristmill by name leaves the keepers to clean up.
    rustix::thread::set_name(c"gm-keeper")?;
    process::set_child_subreaper(Some(process::getpid()))?;
    process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    // A core file would be one more difference, and a slow one.
    process::setrlimit(Resource::Core, Rlimit { current: Some(0), ..process::getrlimit(Resource::Core) })?;
    // SAFETY: this installs no handler. If SIGCHLD were left ignored, exit statuses would be lost.
    unsafe { nix::sys::signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    // The only way to end a keeper is to close its socket, so that it always cleans up.
    SigSet::all().thread_block()?;
    Ok(SignalFd::with_flags(&SigSet::from(Signal::SIGCHLD), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?)
}

fn answer_requests(exits: &SignalFd) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::with_capacity(16 << 10, &socket);
    let report = |report: Report| (&socket).write_all(&[serde_json::to_vec(&report)?, vec![b'\n']].concat());
    let mut probe = ListenerProbe::new();
    loop {
        let timeout = if requests.buffer().is_empty() { probe.next_look() } else { Some(Duration::ZERO) };
        let mut ready = [PollFd::new(&socket, PollFlags::IN), PollFd::new(exits, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref()))?;
        if !ready[1].revents().is_empty() {
            exits.read_signal()?;
            for exit in reap() {
                if matches!(exit, Report::Exited { was_last: true, .. }) {
                    probe.give_up();
                }
                report(exit)?;
            }
        }
        probe.look().map(Report::Listener).into_iter().try_for_each(report)?;
        if ready[0].revents().is_empty() && requests.buffer().is_empty() {
            continue;
        }
        let mut line = String::new();
        if requests.read_line(&mut line)? == 0 {
            return Ok(());
        }
        match serde_json::from_str(&line)? {
            Request::Spawn(spawn, port) => {
                let started = start(&spawn);
                if let (Ok(pid), Some(port)) = (&started, port) {
                    probe.wait_for(port, *pid);
                }
                report(Report::Spawned(started))?;
            }
            Request::Listener(port) => report(Report::Listener(probe.listener(port, None)))?,
            Request::Sweep => {
                probe.give_up();
                let alive = processes::descendants(process::getpid().as_raw_pid());
                let names = alive.into_iter().filter_map(processes::name_if_alive).collect();
                kill_all();
                report(Report::Swept(names))?;
            }
        }
    }
}

fn reap() -> Vec<Report> {
    let mut exits = Vec::new();
    let is_alone = loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => {
                let exit = status.terminating_signal().map(Exit::Signal).or(status.exit_status().map(Exit::Code));
                exits.extend(exit.map(|exit| (pid.as_raw_pid(), exit)));
            }
            other => break other.is_err(),
        }
    };
    let count = exits.len();
    let report = |((pid, exit), number)| Report::Exited { pid, exit, was_last: is_alone && number == count };
    exits.into_iter().zip(1..).map(report).collect()
}

/// Kills the children, then the orphans that they leave, and so on.
fn kill_all() {
    loop {
        let children = processes::children(process::getpid().as_raw_pid());
        let killed: Vec<_> =
            children.into_iter().filter(|child| processes::signal_group(*child, libc::SIGKILL)).collect();
        if killed.is_empty() {
            return;
        }
        for child in killed {
            let _ = process::waitpid(process::Pid::from_raw(child), WaitOptions::empty());
        }
    }
}

fn start(spawn: &Spawn) -> Result<Pid, String> {
    let name = spawn.words.first().map_or("", String::as_str);
    let failure = |error: &dyn std::fmt::Display| format!("cannot start `{name}`: {error}");
    std::env::set_current_dir(&spawn.folder).map_err(|error| failure(&format!("its folder is gone: {error}")))?;
    let program = find_program(name, &spawn.search_path).ok_or_else(|| failure(&"it is not on the PATH"))?;
    let c_strings = |strings: Vec<String>| strings.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
    let words = c_strings(spawn.words.clone()).map_err(|error| failure(&error))?;
    let env = c_strings(spawn.env.iter().map(|(name, value)| format!("{name}={value}")).collect());
    let env = env.map_err(|error| failure(&error))?;
    let started =
        file_actions(&spawn.streams).and_then(|actions| posix_spawn(&program, &actions, &attributes()?, &words, &env));
    started.map(|pid| pid.as_raw()).map_err(|error| failure(&error.desc()))
}

/// A new session, with no signal blocked or ignored, whatever Gristmill was started with.
fn attributes() -> nix::Result<PosixSpawnAttr> {
    let mut attributes = PosixSpawnAttr::init()?;
    let new_session = PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into());
    attributes
        .set_flags(new_session | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK)?;
    attributes.set_sigdefault(&SigSet::all())?;
    attributes.set_sigmask(&SigSet::empty())?;
    Ok(attributes)
}

fn file_actions(streams: &Streams) -> nix::Result<PosixSpawnFileActions> {
    let mut actions = PosixSpawnFileActions::init()?;
    let append = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_APPEND | OFlag::O_NOFOLLOW;
    let private = Mode::S_IRUSR | Mode::S_IWUSR;
    match streams {
        // The first terminal that the leader of a session opens becomes its controlling terminal.
        Streams::Terminal(path) => {
            actions.add_open(0, path.as_str(), OFlag::O_RDWR, private)?;
            actions.add_dup2(0, 1)?;
            actions.add_dup2(0, 2)?;
        }
        Streams::Log(path) => {
            actions.add_open(0, "/dev/null", OFlag::O_RDONLY, private)?;
            actions.add_open(1, path.as_str(), OFlag::O_WRONLY | OFlag::O_NOCTTY, private)?;
            actions.add_dup2(1, 2)?;
        }
        Streams::Files { output, errors } => {
            actions.add_open(0, "/dev/null", OFlag::O_RDONLY, private)?;
            actions.add_open(1, output, append, private)?;
            actions.add_open(2, errors, append, private)?;
        }
    }
    Ok(actions)
}
