//! A session's server: starting it, knowing when it is ready or gone, and stopping it.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::client::Backoff;
use super::keeper::{Exit, Keeper, Listener, Pid, Streams};
use super::shell::last_lines_of;
use super::system::{Activity, SYSTEM, signal_group};
use super::terminal::Terminal;
use super::{Sandbox, Setup};
use crate::model::{Context, Placeholder, Places, Result, User, limits};
use crate::workspace::config::{self, Ready};

pub(super) enum NotReady {
    /// Another process has the port, or the server gave up as it would if one had just had it.
    MaybePort(String),
    TimedOut(String),
    Failed(String),
}

struct Log {
    terminal: Terminal,
    text: Mutex<Vec<u8>>,
    grew: Notify,
}

pub(super) struct Server<'a> {
    config: &'a config::Server,
    /// The process that was started or, once that has exited well, the daemons that it left.
    pids: Vec<Pid>,
    exit: Option<Exit>,
    /// It never seems to rest, so there is no point in waiting for that.
    is_restless: bool,
    log: Arc<Log>,
    _reader: AbortOnDropHandle<()>,
}

impl<'a> Server<'a> {
    pub async fn spawn(
        config: &'a config::Server,
        setup: &Setup,
        keeper: &mut Keeper,
        places: &mut Places,
        user: &User,
    ) -> Result<Result<Self, String>> {
        let terminal = Terminal::open().context("cannot open a terminal")?;
        places.terminals.push(terminal.path.clone());
        let values = setup.values(places, user);
        let spawn = setup.spawn(
            config.command.fill(&values),
            places,
            &values,
            &config.env,
            Streams::Log(terminal.path.clone()),
        );
        let log = Arc::new(Log { terminal, text: Mutex::default(), grew: Notify::new() });
        let _reader =
            AbortOnDropHandle::new(tokio::spawn(read_log(Arc::clone(&log), matches!(config.ready, Ready::Output(_)))));
        let port = setup.sandbox.port.or(places.port).filter(|_| matches!(config.ready, Ready::Port));
        let pid = keeper.spawn_listener(spawn, port).await?;
        Ok(pid.map(|pid| Self { config, pids: vec![pid], exit: None, is_restless: false, log, _reader }))
    }

    pub async fn wait_until_ready(
        &mut self,
        setup: &Setup,
        keeper: &mut Keeper,
        places: &Places,
        user: &User,
    ) -> Result<Result<(), NotReady>> {
        let deadline = Instant::now() + self.config.timeout;
        let port = setup.sandbox.port.or(places.port);
        let values = setup.values(places, user);
        // Seen from here, a fixed path is not there.
        let data = format!("{}/data", places.sandbox);
        let outside = |path: &crate::model::Template| {
            let path = Path::new(&data).join(path.fill(&values));
            path.strip_prefix(values.get(Placeholder::Data)).map_or(path.clone(), |below| Path::new(&data).join(below))
        };
        let mut backoff = Backoff::default();
        let failure = loop {
            let (is_ready, has_event) = match &self.config.ready {
                Ready::Port => (keeper.listener().is_some(), true),
                Ready::Output(pattern) => (pattern.0.is_match(&self.log.text.lock()), true),
                Ready::File(path) => (outside(path).exists(), false),
                Ready::Socket(path) => (UnixStream::connect(outside(path)).is_ok(), false),
            };
            match self.exit(keeper, None) {
                Some(exit) => {
                    let reason = self.with_log(&format!("the server {exit} before it was ready"));
                    let may_be_port = places.port.is_some() && matches!(exit, Exit::Code(_));
                    break Some(if may_be_port { NotReady::MaybePort(reason) } else { NotReady::Failed(reason) });
                }
                None if is_ready => break None,
                None => {}
            }
            tokio::select! {
                heard = keeper.hear() => heard?,
                () = self.log.grew.notified(), if !matches!(self.config.ready, Ready::Port) => {}
                () = backoff.wait(), if !has_event => {}
                () = sleep_until(deadline) => {
                    let timeout = humantime::format_duration(self.config.timeout);
                    break Some(NotReady::TimedOut(self.with_log(&format!("the server was not ready within {timeout}"))));
                }
            }
        };
        if let Some(port) = port.filter(|_| failure.is_none() && !matches!(self.config.ready, Ready::Port)) {
            keeper.ask_listener(port).await?;
            while keeper.listener().is_none() {
                keeper.hear().await?;
            }
        }
        let is_taken = port.is_some() && failure.is_none() && keeper.listener() == Some(Listener::Stranger);
        let taken =
            is_taken.then(|| NotReady::MaybePort("a process that the session did not start has the port".into()));
        Ok(failure.or(taken).map_or(Ok(()), Err))
    }

    /// How the server ended, as far as the keeper has reported. `client` is never taken for one of its daemons.
    pub fn exit(&mut self, keeper: &mut Keeper, client: Option<Pid>) -> Option<Exit> {
        let exits: Vec<_> = self.pids.iter().filter_map(|pid| keeper.exit_of(*pid)).collect();
        if self.exit.is_none() && !exits.is_empty() {
            self.exit = exits.into_iter().find(|exit| *exit != Exit::Code(0));
            if self.exit.is_none() {
                self.pids = keeper.children().into_iter().filter(|pid| Some(*pid) != client).collect();
                self.exit = self.pids.is_empty().then_some(Exit::Code(0));
            }
        }
        self.exit
    }

    /// Gives the server a moment to finish what it is doing, and tells how it ended if that was to end. So a crash
    /// just after an answer belongs to the right grain.
    pub async fn settle(&mut self, keeper: &mut Keeper, client: Option<Pid>) -> Result<Option<Exit>> {
        const LONGEST: Duration = Duration::from_millis(250);
        let (begun, mut backoff) = (Instant::now(), Backoff::default());
        while self.exit(keeper, client).is_none() {
            let activities: Vec<_> = self.pids.iter().map(|pid| SYSTEM.activity(*pid)).collect();
            if activities.contains(&Activity::Ending) {
                // A daemon's worker is reaped by its own parent, and never reported.
                if tokio::time::timeout(self.config.timeout, keeper.hear()).await.ok().transpose()?.is_none() {
                    break;
                }
            } else if activities.contains(&Activity::Busy) && !self.is_restless {
                backoff.wait().await;
                self.is_restless = begun.elapsed() > LONGEST;
            } else {
                break;
            }
        }
        Ok(self.exit)
    }

    /// Stops the server as the workspace says. `None` if it was still there after its timeout.
    pub async fn stop(
        &mut self,
        setup: &Setup,
        sandbox: &mut Sandbox,
        places: &Places,
        user: &User,
    ) -> Result<Option<Exit>> {
        let (signal, timeout) = (self.config.stop_signal, self.config.timeout);
        let stopping = async {
            let stopper = match &self.config.stop {
                Some(line) => Some(sandbox.start_line(setup, line, (places, user, "")).await?),
                None => None,
            };
            let mut signalled = Vec::new();
            loop {
                let exit = self.exit(&mut sandbox.keeper, stopper);
                if let Some(exit) =
                    exit.filter(|_| stopper.is_none_or(|stopper| sandbox.keeper.exit_of(stopper).is_some()))
                {
                    return Ok(if exit == Exit::Signal(signal) { Exit::Code(0) } else { exit });
                }
                // A daemon comes to light only when the process that started it has gone.
                for pid in self
                    .pids
                    .iter()
                    .filter(|pid| stopper.is_none() && !signalled.contains(*pid))
                    .copied()
                    .collect::<Vec<_>>()
                {
                    signal_group(pid, signal);
                    signalled.push(pid);
                }
                sandbox.keeper.hear().await?;
            }
        };
        tokio::time::timeout(timeout, stopping).await.ok().transpose()
    }

    fn with_log(&self, what: &str) -> String {
        format!("{what}\n{}", last_lines_of(&self.log(), 10)).trim_end().to_owned()
    }

    /// The end of what the server has printed.
    pub fn log(&self) -> Vec<u8> {
        let mut text = self.log.text.lock();
        while text.len() < 3 * limits::SERVER_LOG
            && self.log.terminal.read_now(&mut text).is_ok_and(|length| length > 0)
        {}
        text[text.len().saturating_sub(limits::SERVER_LOG)..].to_vec()
    }
}

/// Keeps the server's terminal from filling up. Being woken for each line costs more than the line, and most sessions
/// are over in milliseconds, so this begins late unless a line `is_awaited`.
async fn read_log(log: Arc<Log>, is_awaited: bool) {
    if !is_awaited {
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
    while std::future::poll_fn(|context| log.terminal.poll_read(context, &mut log.text.lock())).await.is_ok() {
        let mut text = log.text.lock();
        if text.len() > 2 * limits::SERVER_LOG {
            text.drain(..limits::SERVER_LOG);
        }
        log.grew.notify_one();
    }
}
