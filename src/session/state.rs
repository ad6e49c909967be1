//! What a session's driver works with, whatever the kind of client.

use super::keeper::{Pid, Streams};
use super::pty::Pty;
use super::server::Server;
use super::{Live, Sandbox, Setup};
use crate::model::{Ending, Exchange, Exit, Places, Role, Secrets, Stage, Trouble, User, limits};
use crate::workspace::config::Environment;

/// Why a session cannot go on.
pub enum Halt {
    Ended(Ending),
    /// A failed start, for this reason, that is worth trying again on another port.
    MaybePort(String),
    /// Gristmill's own machinery failed, which says nothing about the subject.
    Failed(Trouble),
}

impl Halt {
    pub(super) fn failed_start(reason: String) -> Self {
        Self::Ended(Ending::FailedToStart { reason, timed_out: false })
    }

    pub(super) fn slow_start(reason: String) -> Self {
        Self::Ended(Ending::FailedToStart { reason, timed_out: true })
    }
}

impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        Self::Failed(trouble)
    }
}

/// How many more bytes the subject may print.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    in_grain: usize,
    in_session: usize,
}

/// The subject has printed more than it may.
pub(super) struct Flood;

impl Allowance {
    /// Only the start of a flood is worth keeping.
    pub const KEPT_OF_FLOOD: usize = 1 << 20;

    pub fn whole() -> Self {
        Self { in_grain: limits::GRAIN_OUTPUT, in_session: limits::SESSION_OUTPUT }
    }

    pub fn begin_grain(&mut self) {
        self.in_grain = limits::GRAIN_OUTPUT;
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Flood> {
        if bytes > self.in_grain.min(self.in_session) {
            return Err(Flood);
        }
        self.in_grain -= bytes;
        self.in_session -= bytes;
        Ok(())
    }

    /// The limit that a flood passes, in words.
    fn nearest_limit(&self) -> String {
        if self.in_grain <= self.in_session {
            format!("{} of output for a grain", limits::mebibytes(limits::GRAIN_OUTPUT))
        } else {
            format!("{} of output for a session", limits::mebibytes(limits::SESSION_OUTPUT))
        }
    }
}

pub(super) struct SessionState<'a> {
    pub sandbox: &'a mut Sandbox,
    pub setup: &'a Setup,
    /// What is hidden in the output.
    pub secrets: Secrets,
    pub live: Option<&'a Live>,
    pub server: Option<Server<'a>>,
    pub places: Places,
    /// `None` until the client is ready for its first grain.
    pub stage: Option<Stage>,
    pub allowance: Allowance,
    /// Those since the last were filed in the observation.
    pub exchanges: Vec<Exchange>,
}

impl SessionState<'_> {
    pub fn stage(&self) -> Stage {
        self.stage.unwrap_or(Stage::Quit)
    }

    /// Adds an exchange that the live window has not shown yet.
    pub fn record(&mut self, exchange: Exchange) {
        if let Some(live) = self.live {
            live.complete(&exchange);
        }
        self.exchanges.push(exchange);
    }

    /// Notes that the client ended so after the last exchange.
    pub fn note_exit(&mut self, exit: Exit) {
        let Some(last) = self.exchanges.last_mut() else { return };
        last.exit = Some(exit);
        if let Some(live) = self.live {
            live.note_exit(exit);
        }
    }

    pub fn past_limit(&self) -> Ending {
        Ending::PastLimit { limit: self.allowance.nearest_limit(), stage: self.stage() }
    }

    /// Starts the client of `user` on a terminal.
    pub async fn start_client(&mut self, pty: &Pty, user: &User) -> Result<Pid, Halt> {
        if !self.places.terminals.contains(&pty.path) {
            self.places.terminals.push(pty.path.clone());
        }
        let command = &self.setup.recipe.client.command;
        self.places.program = command.program_name();
        let values = self.setup.values(&self.places, user);
        let streams = Streams::Terminal(pty.path.clone());
        let spawn = self.setup.spawn(command.fill(&values), &self.places, &values, &Environment::new(), streams);
        self.sandbox.keeper.spawn(spawn).await?.map_err(Halt::failed_start)
    }

    /// The ending once the client has exited so. One that gives up because its server crashed is not the cause.
    pub async fn ending_after(&mut self, exit: Exit) -> Result<Ending, Halt> {
        match self.check_server(None).await {
            Ok(()) => Ok(Ending::of(Role::Client, exit, self.stage())),
            Err(Halt::Ended(ending)) => Ok(ending),
            Err(halt) => Err(halt),
        }
    }

    /// Fails if the server has ended, or is ending. `client` is never taken for one of its daemons.
    pub async fn check_server(&mut self, client: Option<Pid>) -> Result<(), Halt> {
        let Some(server) = &mut self.server else { return Ok(()) };
        match server.settle(&mut self.sandbox.keeper, client).await? {
            Some(exit) => Err(Halt::Ended(Ending::of(Role::Server, exit, self.stage()))),
            None => Ok(()),
        }
    }

    /// The client, and whatever it has left in the background.
    pub fn client_processes(&mut self) -> Vec<Pid> {
        let mut processes = self.sandbox.keeper.children();
        processes.retain(|pid| self.server.as_ref().is_none_or(|server| !server.is_own(*pid)));
        processes
    }
}
