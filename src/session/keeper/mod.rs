//! The keeper: a small process of Gristmill's own, one for each sandbox, that starts everything that runs there.
//!
//! On Linux it is a subreaper, so whatever those programs fork stays its descendant, daemons included. It kills them all when
//! a session ends, and when Gristmill itself dies, even by SIGKILL. Being small, it also starts programs quickly.

mod children;
mod listener;
mod protocol;
mod serve;
mod shared_memory;
mod watcher;

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as BlockingStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub use serve::serve;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

pub use self::protocol::WatchedWork;
use self::protocol::{Report, Request};
use super::accounts::Accounts;
use super::open_files;
use super::system::SYSTEM;
pub use super::system::{Feed, Listener, Pid, Spawn, Streams};
use crate::inputs::{FailedWrites, Lookups, ReadOnly};
use crate::model::{Context, Exit, Problem, Process, ProcessExit, Result};

/// The first argument that makes the binary a keeper.
pub const ARGUMENT: &str = "--keeper";

/// A process that the keeper did not start has crashed.
pub(super) struct Crash {
    pub pid: Pid,
    pub ended: ProcessExit,
}

pub struct Keeper {
    process: Child,
    channel: Lines<BufReader<UnixStream>>,
    exits: HashMap<Pid, Exit>,
    /// Those whose end someone waits for.
    spawned: Vec<Pid>,
    /// `None` unless a server is followed.
    server_processes: Option<Vec<Pid>>,
    crashes: Vec<Crash>,
    listener: Option<Listener>,
    /// Whether any process may be alive.
    has_children: bool,
    /// Whether a process may have left shared memory, which a sweep removes.
    may_have_left_memory: bool,
    /// Where the subject's processes hang from. Under bubblewrap it is not `process` itself.
    pid: Option<Pid>,
    sandbox: Option<PathBuf>,
    is_watching: bool,
    /// In this session, as far as they have been seen and reported.
    failed_writes: FailedWrites,
}

impl Keeper {
    /// Starts a keeper through the words of `wrapper`, if any. It removes `sandbox` when it ends.
    pub fn start(wrapper: &[String], sandbox: Option<&Path>) -> Result<Self> {
        let (ours, theirs) = BlockingStream::pair().context("cannot make a socket")?;
        let lost = "cannot find Gristmill's own program";
        let mut command = match wrapper.split_first() {
            None => Command::new(SYSTEM.own_program().context(lost)?),
            Some((program, words)) => {
                let mut command = Command::new(program);
                command.args(words).arg(std::env::current_exe().context(lost)?);
                command
            }
        };
        command.arg(ARGUMENT).args(sandbox).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        open_files::pass_on_usual_limit(&mut command);
        // A group of its own keeps the tester's Ctrl-C away from it.
        let process = command.arg0("gm-keeper").process_group(0).spawn().context("cannot start a keeper process")?;
        let channel =
            ours.set_nonblocking(true).and_then(|()| UnixStream::from_std(ours)).context("cannot use a socket")?;
        let pid = wrapper.is_empty().then(|| process.id() as Pid);
        Ok(Self {
            process,
            channel: BufReader::new(channel).lines(),
            exits: HashMap::new(),
            spawned: Vec::new(),
            server_processes: None,
            crashes: Vec::new(),
            listener: None,
            has_children: false,
            may_have_left_memory: false,
            pid,
            sandbox: sandbox.map(Path::to_owned),
            is_watching: false,
            failed_writes: FailedWrites::default(),
        })
    }

    /// Has all that it will start take root for an ordinary user, or says why it cannot.
    pub(super) async fn hide_root(&mut self) -> Result<Result<(), String>> {
        self.restrict(&Request::HideRoot).await
    }

    /// Gives all that it will start mounts of their own, or says why it cannot. Then it is of no further use.
    pub(super) async fn mount_read_only(
        &mut self,
        read_only: ReadOnly,
        accounts: Option<Accounts>,
    ) -> Result<Result<(), String>> {
        self.restrict(&Request::MountReadOnly(read_only, accounts)).await
    }

    /// Has the system deny writes to all that it will start, or says why it cannot.
    pub(super) async fn deny_writes(&mut self, read_only: ReadOnly) -> Result<Result<(), String>> {
        self.restrict(&Request::DenyWrites(read_only)).await
    }

    async fn restrict(&mut self, request: &Request) -> Result<Result<(), String>> {
        self.send(request).await?;
        loop {
            if let Some(Report::Restricted(result)) = self.receive().await? {
                return Ok(result);
            }
        }
    }

    pub(super) fn failed_writes(&self) -> &FailedWrites {
        &self.failed_writes
    }

    /// Notes, for the rest of its life, the paths that its processes look up.
    pub async fn watch(&mut self, work: WatchedWork) -> Result<()> {
        self.is_watching = true;
        self.send(&Request::Watch(work)).await
    }

    pub fn is_watching(&self) -> bool {
        self.is_watching
    }

    /// What has been looked up since this was last asked. Nothing may be alive.
    pub async fn take_lookups(&mut self) -> Result<Lookups> {
        if !self.is_watching {
            return Ok(watcher::Watcher::default().take());
        }
        self.send(&Request::TakeLookups).await?;
        let mut bytes = loop {
            if let Some(Report::Lookups(length)) = self.receive().await? {
                break vec![0; length];
            }
        };
        self.channel.get_mut().read_exact(&mut bytes).await.map_err(|_| self.lost())?;
        postcard::from_bytes(&bytes).context("cannot understand a keeper process")
    }

    /// The processes that were started here or orphaned, and have not been reaped.
    pub fn children(&mut self) -> Vec<Pid> {
        if !self.has_children {
            return Vec::new();
        }
        let outer = self.process.id() as Pid;
        self.pid = self.pid.or_else(|| SYSTEM.children(outer).first().copied());
        self.pid.map(|pid| SYSTEM.children_of_keeper(pid)).unwrap_or_default()
    }

    /// Starts a program, or says why it could not be started.
    pub async fn spawn(&mut self, spawn: Spawn) -> Result<Result<Pid, String>> {
        self.spawn_listener(spawn, None).await
    }

    /// As [`Self::spawn`]. Once anyone listens on `port`, [`Self::listener`] tells who.
    pub async fn spawn_listener(&mut self, spawn: Spawn, port: Option<u16>) -> Result<Result<Pid, String>> {
        self.listener = self.listener.filter(|_| port.is_none());
        self.send(&Request::Spawn(spawn, port)).await?;
        loop {
            if let Some(Report::Spawned(pid)) = self.receive().await? {
                self.has_children |= pid.is_ok();
                self.spawned.extend(&pid);
                return Ok(pid);
            }
        }
    }

    /// Whether Gristmill itself had the process started.
    pub(super) fn has_spawned(&self, pid: Pid) -> bool {
        self.spawned.contains(&pid)
    }

    /// How the process ended, if that has been reported.
    pub fn exit_of(&self, pid: Pid) -> Option<Exit> {
        self.exits.get(&pid).copied()
    }

    /// Waits for the next report. It is safe to give up waiting.
    pub async fn hear(&mut self) -> Result<()> {
        self.receive().await.map(drop)
    }

    pub async fn wait_or_kill(&mut self, pid: Pid, timeout: std::time::Duration) -> Result<Exit> {
        if let Ok(exit) = tokio::time::timeout(timeout, self.wait_for(pid)).await {
            return exit;
        }
        super::system::signal_group(pid, libc::SIGKILL);
        tokio::time::timeout(timeout, self.wait_for(pid)).await.unwrap_or(Ok(Exit::Signal(libc::SIGKILL)))
    }

    pub async fn wait_for(&mut self, pid: Pid) -> Result<Exit> {
        loop {
            match self.exit_of(pid) {
                Some(exit) => return Ok(exit),
                None => self.hear().await?,
            }
        }
    }

    /// Asks who listens on `port`. The answer comes through [`Self::listener`].
    pub async fn ask_listener(&mut self, port: u16) -> Result<()> {
        self.listener = None;
        self.send(&Request::Listener(port)).await
    }

    pub fn listener(&self) -> Option<Listener> {
        self.listener
    }

    /// Takes all that runs now for the server, and from now on hears of each of its processes.
    pub(super) async fn follow_server(&mut self) -> Result<()> {
        self.server_processes = Some(Vec::new());
        self.send(&Request::FollowServer).await
    }

    /// Those that the server has had besides its first, as far as they have been reported.
    pub(super) fn server_processes(&self) -> impl Iterator<Item = Pid> {
        self.server_processes.iter().flatten().copied()
    }

    /// Has it note which shared memory its processes hold, which cannot be seen once they have crashed. It does so
    /// before it answers the next request.
    pub(super) async fn look_at_shared_memory(&mut self) -> Result<()> {
        self.may_have_left_memory = true;
        self.send(&Request::LookAtSharedMemory).await
    }

    /// Its own process, or the one around it. All that runs in the sandbox descends from that.
    pub(super) fn outermost_pid(&self) -> Pid {
        self.process.id() as Pid
    }

    /// Returns once all that has ended by now has been reported.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        self.send(&Request::CatchUp).await?;
        while !matches!(self.receive().await?, Some(Report::CaughtUp)) {}
        Ok(())
    }

    /// The end of this process is heard of in another way, and so is no crash of its own.
    pub(super) fn overlook(&mut self, pid: Pid) {
        self.crashes.retain(|crash| crash.pid != pid);
        self.spawned.push(pid);
    }

    pub(super) fn take_crashes(&mut self) -> Vec<Crash> {
        std::mem::take(&mut self.crashes)
    }

    /// Forgets what is known of the last session's processes. Nothing may be alive.
    pub(super) fn forget_session(&mut self) {
        self.server_processes = None;
        self.crashes.clear();
        self.failed_writes = FailedWrites::default();
    }

    fn note_exit(&mut self, pid: Pid, exit: Exit) {
        self.may_have_left_memory |= matches!(exit, Exit::Signal(_));
        // A followed process is reported again if it falls to the keeper before its parent has waited for it.
        let is_news = self.exits.insert(pid, exit).is_none();
        if !is_news || !exit.is_crash() || self.spawned.contains(&pid) {
            return;
        }
        let process = match &self.server_processes {
            Some(processes) if processes.contains(&pid) => Process::OfServer,
            _ => Process::Orphan,
        };
        self.crashes.push(Crash { pid, ended: ProcessExit { process, exit } });
    }

    /// Kills whatever is still alive, and gives the names of those programs. Nothing runs here afterwards.
    pub async fn sweep(&mut self) -> Result<Vec<String>> {
        let mut killed = Vec::new();
        if self.has_children || self.may_have_left_memory {
            self.send(&Request::Sweep).await?;
            killed = loop {
                if let Some(Report::Swept(killed)) = self.receive().await? {
                    break killed;
                }
            };
        }
        self.has_children = false;
        self.may_have_left_memory = false;
        self.exits.clear();
        self.spawned.clear();
        Ok(killed)
    }

    async fn send(&mut self, request: &Request) -> Result<()> {
        let mut line = serde_json::to_vec(request).context("cannot pass a command on")?;
        line.push(b'\n');
        let sent = self.channel.get_mut().write_all(&line).await;
        sent.map_err(|_| self.lost().into())
    }

    /// Notes the next report, and gives it if it answers a request.
    async fn receive(&mut self) -> Result<Option<Report>> {
        let line = self.channel.next_line().await.ok().flatten().ok_or_else(|| self.lost())?;
        match serde_json::from_str(&line).context("cannot understand a keeper process")? {
            Report::Exited { pid, exit, was_last } => {
                self.note_exit(pid, exit);
                self.has_children = !was_last;
            }
            Report::ServerProcess(pid) => self.server_processes.get_or_insert_default().push(pid),
            Report::FailedWrites(FailedWrites { denied, was_full }) => {
                self.failed_writes.denied = self.failed_writes.denied.take().or(denied);
                self.failed_writes.was_full |= was_full;
            }
            Report::Listener(listener) => self.listener = Some(listener),
            answer => return Ok(Some(answer)),
        }
        Ok(None)
    }

    fn lost(&mut self) -> Problem {
        let said =
            self.process.stderr.take().and_then(|errors| std::io::read_to_string(errors).ok()).unwrap_or_default();
        Problem::new(format!("a sandbox's keeper process ended. {}", said.trim()).trim_end())
    }
}

/// Returns once nothing that the keeper started is alive, and its sandbox is gone.
impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(self.channel.get_ref().get_ref(), rustix::net::Shutdown::Both);
        let _ = self.process.wait();
        // A confined keeper can only empty its sandbox, and one that was killed has not even done that.
        let _ = self.sandbox.as_deref().map(super::directory::remove);
    }
}
