//! A session's server: starting it, knowing when it is ready or gone, and stopping it.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::backoff::Backoff;
use super::keeper::{Keeper, Listener, Pid, Streams};
use super::linger::{Awaited, Linger, one_round, usual_work};
use super::pty::Pty;
use super::ready_check::ReadyCheck;
use super::secrets::secrets_of;
use super::server_log::ServerLog;
use super::system::{Pending, SYSTEM, Work, signal_group};
use super::{Halt, Sandbox, Setup, Surroundings};
use crate::model::{Context, Exit, Placeholder, Places, Result, Template, User};
use crate::workspace::config::{self, Ready};

pub(super) struct Server<'a> {
    config: &'a config::Server,
    first_pid: Pid,
    /// The process that was started or, once that has exited well, the daemons that it left.
    pids: Vec<Pid>,
    exit: Option<Exit>,
    /// It never seems to rest, so there is no point in waiting for that.
    is_restless: bool,
    /// What it had pending before the first grain.
    usual_work: Vec<Pending>,
    /// What it had pending when it last settled. Looking is most of what a server costs Gristmill.
    latest_work: Vec<Pending>,
    pub log: ServerLog,
}

impl<'a> Server<'a> {
    pub async fn spawn(
        config: &'a config::Server,
        setup: &Setup,
        keeper: &mut Keeper,
        places: &mut Places,
        user: &User,
    ) -> Result<Self, Halt> {
        let pty = Pty::open().context("cannot open a terminal")?;
        places.terminals.push(pty.path.clone());
        let values = setup.values(places, user);
        let spawn =
            setup.spawn(config.command.fill(&values), places, &values, &config.env, Streams::Log(pty.path.clone()));
        let log = ServerLog::read(pty, matches!(config.ready, Ready::Output(_)));
        let port = setup.sandbox.port.or(places.port).filter(|_| matches!(config.ready, Ready::Port));
        let pid = keeper.spawn_listener(spawn, port).await?.map_err(Halt::failed_start)?;
        Ok(Self {
            config,
            first_pid: pid,
            pids: vec![pid],
            exit: None,
            is_restless: false,
            usual_work: Vec::new(),
            latest_work: Vec::new(),
            log,
        })
    }

    pub async fn wait_until_ready(
        &mut self,
        sandbox: &mut Sandbox,
        surroundings: Surroundings<'_>,
    ) -> Result<(), Halt> {
        let Surroundings { setup, places, user } = surroundings;
        let deadline = Instant::now() + self.config.timeout;
        let values = setup.values(places, user);
        let outside = |path: &Template| {
            setup.seen_from_outside(&Path::new(values.get(Placeholder::Data)).join(path.fill(&values)), places)
        };
        let is_polled = matches!(self.config.ready, Ready::File(_) | Ready::Socket(_));
        let mut backoff = Backoff::default();
        let mut check = ReadyCheck::new();
        loop {
            let is_ready = match &self.config.ready {
                Ready::Port => sandbox.keeper.listener().is_some(),
                Ready::Output(pattern) => self.log.holds(&pattern.0),
                Ready::File(path) => outside(path).exists(),
                Ready::Socket(path) => UnixStream::connect(outside(path)).is_ok(),
                Ready::Command(line) => check.has_passed(line, &self.pids, sandbox, surroundings).await?,
            };
            if let Some(exit) = self.exit(&mut sandbox.keeper, None) {
                let reason =
                    self.log.after(&format!("the server {exit} before it was ready"), &secrets_of(setup, [user]));
                // It gives up so if another process has just had its port.
                let may_be_port = places.port.is_some() && matches!(exit, Exit::Code(_));
                return Err(if may_be_port { Halt::MaybePort(reason) } else { Halt::failed_start(reason) });
            }
            if is_ready {
                break;
            }
            tokio::select! {
                heard = sandbox.keeper.hear() => heard?,
                () = self.log.grew(), if !matches!(self.config.ready, Ready::Port | Ready::Command(_)) => {}
                () = check.next_look(), if matches!(self.config.ready, Ready::Command(_)) => {}
                () = backoff.wait(), if is_polled => {}
                () = sleep_until(deadline) => {
                    let timeout = humantime::format_duration(self.config.timeout);
                    let what = format!("the server was not ready within {timeout}{}", check.last_failure());
                    return Err(Halt::slow_start(self.log.after(&what, &secrets_of(setup, [user]))));
                }
            }
        }
        let keeper = &mut sandbox.keeper;
        if let Some(port) = setup.sandbox.port.or(places.port) {
            self.check_owner_of(port, keeper).await?;
        }
        if setup.compared.other_processes {
            keeper.follow_server().await?;
        }
        Ok(keeper.look_at_shared_memory().await?)
    }

    async fn check_owner_of(&self, port: u16, keeper: &mut Keeper) -> Result<(), Halt> {
        if !matches!(self.config.ready, Ready::Port) {
            keeper.ask_listener(port).await?;
            while keeper.listener().is_none() {
                keeper.hear().await?;
            }
        }
        if keeper.listener() == Some(Listener::Stranger) {
            return Err(Halt::MaybePort("a process that the session did not start has the port".into()));
        }
        Ok(())
    }

    /// Whether the process is one whose end is the server's.
    pub fn is_own(&self, pid: Pid) -> bool {
        pid == self.first_pid || self.pids.contains(&pid)
    }

    /// The ids of all its processes that are known.
    pub fn process_ids(&self, keeper: &Keeper) -> Vec<Pid> {
        const MOST: usize = 64;
        let all = [self.first_pid].into_iter().chain(self.pids.iter().copied()).chain(keeper.server_processes());
        itertools::Itertools::unique(all).take(MOST).collect()
    }

    /// How the server ended, as far as the keeper has reported. `client` is never taken for one of its daemons.
    pub fn exit(&mut self, keeper: &mut Keeper, client: Option<Pid>) -> Option<Exit> {
        let exits: Vec<_> = self.pids.iter().filter_map(|pid| keeper.exit_of(*pid)).collect();
        if self.exit.is_none() && !exits.is_empty() {
            self.exit = exits.into_iter().find(|exit| *exit != Exit::SUCCESS);
            if self.exit.is_none() {
                let children = keeper.children().into_iter();
                self.pids = children.filter(|pid| Some(*pid) != client && !keeper.has_spawned(*pid)).collect();
                self.exit = self.pids.is_empty().then_some(Exit::SUCCESS);
            }
        }
        self.exit
    }

    /// Gives the server a moment to finish what it is doing, and tells how it ended if that was to end. So a crash or a
    /// line of its log just after an answer belongs to the right grain.
    pub async fn settle(&mut self, keeper: &mut Keeper, client: Option<Pid>) -> Result<Option<Exit>> {
        const LONGEST: Duration = Duration::from_millis(250);
        let begun = Instant::now();
        let mut backoff = Backoff::default();
        while self.exit(keeper, client).is_none() {
            self.latest_work = SYSTEM.pending_work(&self.pids);
            let is_doing = |work: Work| self.latest_work.iter().any(|it| it.work == work);
            if is_doing(Work::Ending) {
                // A daemon's worker is reaped by its own parent, and may never be reported.
                if tokio::time::timeout(self.config.timeout, keeper.hear()).await.ok().transpose()?.is_none() {
                    break;
                }
            } else if is_doing(Work::Running) && !self.is_restless {
                backoff.wait().await;
                self.is_restless = begun.elapsed() > LONGEST;
            } else {
                break;
            }
        }
        if keeper.server_processes().any(|pid| !self.is_own(pid)) {
            keeper.catch_up().await?;
        }
        Ok(self.exit)
    }

    /// Lets it finish starting, and notes the work that it has even then. `longest` is the limit for [`Self::linger`].
    pub async fn come_to_rest(&mut self, keeper: &mut Keeper, client: Option<Pid>, longest: Duration) -> Result<()> {
        self.settle(keeper, client).await?;
        if let Some(round) = one_round(&self.latest_work).filter(|_| !longest.is_zero()) {
            tokio::time::sleep(round).await;
            self.settle(keeper, client).await?;
        }
        self.usual_work = usual_work(std::mem::take(&mut self.latest_work), longest);
        Ok(())
    }

    /// Takes for usual the work of the processes that it has started to serve a new client. It had `known` before.
    pub async fn note_new_client(&mut self, keeper: &mut Keeper, client: Option<Pid>, known: usize) -> Result<()> {
        self.settle(keeper, client).await?;
        let started: Vec<_> = keeper.server_processes().skip(known).collect();
        self.usual_work.extend(self.latest_work.iter().filter(|pending| started.contains(&pending.thread)));
        Ok(())
    }

    pub fn usual_work(&self) -> &[Pending] {
        &self.usual_work
    }

    /// Once it has settled, waits at most `longest` for work that it did not have at rest. True if there was any.
    pub async fn linger(&mut self, keeper: &mut Keeper, awaited: Awaited, longest: Duration) -> Result<bool> {
        let mut linger = Linger::new(awaited, longest, std::mem::take(&mut self.usual_work));
        let mut backoff = Backoff::default();
        let mut has_waited = false;
        while !longest.is_zero() && !self.is_restless && linger.goes_on_with(std::mem::take(&mut self.latest_work)) {
            has_waited = true;
            tokio::select! {
                biased;
                heard = keeper.hear() => heard?,
                () = backoff.wait() => {}
            }
            self.latest_work = SYSTEM.pending_work(&self.pids);
        }
        self.usual_work = linger.into_usual();
        Ok(has_waited)
    }

    /// Stops the server as the workspace says. `None` if it was still there after its timeout.
    pub async fn stop(&mut self, sandbox: &mut Sandbox, surroundings: Surroundings<'_>) -> Result<Option<Exit>> {
        let timeout = self.config.timeout;
        tokio::time::timeout(timeout, self.stop_unhurried(sandbox, surroundings)).await.ok().transpose()
    }

    async fn stop_unhurried(&mut self, sandbox: &mut Sandbox, surroundings: Surroundings<'_>) -> Result<Exit> {
        // The signal may kill it outright.
        sandbox.keeper.look_at_shared_memory().await?;
        sandbox.keeper.catch_up().await?;
        let signal = self.config.stop_signal;
        let stopper = match &self.config.stop {
            Some(line) => Some(sandbox.start_line(surroundings, line, "").await?),
            None => None,
        };
        let mut signalled = Vec::new();
        loop {
            let exit = self.exit(&mut sandbox.keeper, stopper);
            let has_stopper_ended = stopper.is_none_or(|stopper| sandbox.keeper.exit_of(stopper).is_some());
            if let Some(exit) = exit.filter(|_| has_stopper_ended) {
                return Ok(if exit == Exit::Signal(signal) { Exit::SUCCESS } else { exit });
            }
            // A daemon comes to light only when the process that started it has gone.
            for &pid in &self.pids {
                if stopper.is_none() && !signalled.contains(&pid) {
                    signal_group(pid, signal);
                    signalled.push(pid);
                }
            }
            sandbox.keeper.hear().await?;
        }
    }
}
