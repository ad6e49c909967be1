//! The keeper's own side: one thread that starts programs, reaps them, and finally kills them all.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::process::{self, Resource, Rlimit};

use super::children::Children;
use super::listener::ListenerProbe;
use super::protocol::{Report, Request};
use super::watcher::Watcher;
use crate::session::system::SYSTEM;
use crate::session::{Sandbox, directory, open_files};

/// Serves the socket on standard input until it closes, then kills everything and removes `sandbox`.
pub fn serve(sandbox: Option<&Path>) -> io::Result<()> {
    let has_socket = FileType::from_raw_mode(rustix::fs::fstat(io::stdin())?.st_mode) == FileType::Socket;
    if !has_socket {
        return Err(io::Error::other("only Gristmill itself starts a keeper"));
    }
    if let Some(folder) = sandbox.filter(|folder| !Sandbox::is_at(folder)) {
        return Err(io::Error::other(format!("{} is not a sandbox", folder.display())));
    }
    let mut children = Children::default();
    let served = take_charge().and_then(|exits| answer_requests(&exits, &mut children));
    children.kill_all();
    sandbox.map_or(Ok(()), directory::remove).and(served)
}

/// Returns the socket that tells of exits.
fn take_charge() -> io::Result<UnixStream> {
    SYSTEM.become_keeper()?;
    process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    forbid_core_dumps()?;
    open_files::restore_usual_limit()?;
    let (exits, announcer) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, announcer)?;
    // The only way to end a keeper is to close its socket, so that it always cleans up.
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGCHLD);
    blocked.thread_set_mask()?;
    Ok(exits)
}

/// A core file would be one more difference, and a slow one. Linux starts a dump handler whatever the limit, unless it
/// is exactly one byte, which is also too little for a file.
fn forbid_core_dumps() -> io::Result<()> {
    let maximum = process::getrlimit(Resource::Core).maximum;
    let current = if cfg!(target_os = "linux") && maximum != Some(0) { Some(1) } else { Some(0) };
    Ok(process::setrlimit(Resource::Core, Rlimit { current, maximum })?)
}

fn line_of(report: &Report) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    Ok(line)
}

fn answer_requests(mut exits: &UnixStream, children: &mut Children) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::with_capacity(16 << 10, &socket);
    let report = |report: Report| (&socket).write_all(&line_of(&report)?);
    let reap = |children: &mut Children, watcher: &Watcher| {
        children.reap(&|news| {
            watcher.take_failed_writes().map(Report::FailedWrites).into_iter().try_for_each(report)?;
            report(news)
        })
    };
    let restricted = |result: io::Result<()>| Report::Restricted(result.map_err(|error| error.to_string()));
    let mut probe = ListenerProbe::new();
    let mut watcher = Watcher::default();
    loop {
        let timeout = if requests.buffer().is_empty() { probe.next_look() } else { Some(Duration::ZERO) };
        let mut ready = [PollFd::new(&socket, PollFlags::IN), PollFd::new(exits, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref()))?;
        let [has_request, has_exit] = ready.map(|ready| !ready.revents().is_empty());
        if has_exit && exits.read(&mut [0; 64])? > 0 {
            reap(children, &watcher)?;
            if children.is_empty() {
                probe.give_up();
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
            Request::HideRoot => report(restricted(SYSTEM.hide_root()))?,
            Request::MountReadOnly(read_only, accounts) => {
                report(restricted(SYSTEM.mount_read_only(&read_only, accounts.as_ref())))?;
            }
            Request::DenyWrites(read_only) => report(restricted(SYSTEM.deny_writes(&read_only)))?,
            Request::Spawn(spawn, port) => {
                let started = children.start(&spawn);
                if let (Ok(pid), Some(port)) = (&started, port) {
                    probe.wait_for(port, *pid);
                }
                report(Report::Spawned(started))?;
            }
            Request::Listener(port) => report(Report::Listener(SYSTEM.listener(port, None)))?,
            Request::FollowServer => {
                children.follow_all().into_iter().map(Report::ServerProcess).try_for_each(report)?;
            }
            Request::CatchUp => {
                reap(children, &watcher)?;
                report(Report::CaughtUp)?;
            }
            Request::LookAtSharedMemory => children.look_at_shared_memory(),
            Request::Watch(work) => watcher = Watcher::start(work),
            Request::TakeLookups => {
                let bytes = postcard::to_stdvec(&watcher.take()).map_err(io::Error::other)?;
                (&socket).write_all(&[line_of(&Report::Lookups(bytes.len()))?, bytes].concat())?;
            }
            Request::Sweep => {
                probe.give_up();
                reap(children, &watcher)?;
                let names = SYSTEM.survivors(process::getpid().as_raw_pid());
                children.kill_all();
                watcher.take_failed_writes().map(Report::FailedWrites).into_iter().try_for_each(report)?;
                report(Report::Swept(names))?;
            }
        }
    }
}
