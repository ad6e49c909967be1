//! The course of a session: start the server and the client, send each grain, and quit.

mod by_hand;
mod conclusion;
mod live_views;
mod together;

use std::path::Path;

pub use by_hand::Reply;
use jiff::Timestamp;
use tokio::time::Instant;

use self::together::OpenClients;
use super::copies::{CopiedFolder, uncopied_need};
use super::driver::{Driver, Next};
use super::linger::Awaited;
use super::secrets::{hide_in_exchanges, secrets_of};
use super::server::Server;
use super::state::{Allowance, Flood, Halt, SessionState};
use super::{Live, Sandbox, Setup, Start, Surroundings, Watched, unexpected};
use crate::model::{
    Background, GrainFiles, GrainRecord, Observation, Overlap, Placeholder, ProcessExit, Result, Stage, Step, User,
};
use crate::store::Store;

/// What a session is to do.
#[derive(Clone, Copy)]
pub struct SessionPlan<'a> {
    pub setup: &'a Setup,
    pub start: &'a Start,
    pub store: &'a Store,
    /// Who logs in first. It must be the user of the first step, if there is one.
    pub user: &'a User,
    pub steps: &'a [Step],
    pub live: Option<&'a Live>,
}

pub async fn observe(sandbox: &mut Sandbox, plan: SessionPlan<'_>) -> Result<Observation> {
    const PORT_TRIES: usize = 4;
    let mut tries = 0;
    loop {
        tries += 1;
        let mut session = Session::new(sandbox, plan)?;
        let outcome = session.run().await;
        if tries == PORT_TRIES || !matches!(outcome, Err(Halt::MaybePort(_))) {
            let mut observation = session.conclude(outcome).await?;
            observation.unexpected_line = unexpected::first_line(plan.steps, &observation);
            return Ok(observation);
        }
        session.state.sandbox.sweep().await?;
    }
}

/// As [`observe`], with what the session looked up, if its sandbox watches that.
pub async fn observe_with_lookups(sandbox: &mut Sandbox, plan: SessionPlan<'_>) -> Result<Watched<Observation>> {
    let observation = observe(sandbox, plan).await?;
    let Watched { value: mut observation, lookups } = sandbox.with_lookups(observation).await?;
    // Both versions would fail alike, and the test would pass for `same`.
    if observation.has_failure() && plan.steps.iter().any(|step| step.file.is_some()) {
        let values = plan.setup.values(&observation.places, plan.user);
        let folders = plan.steps.iter().zip(&observation.grains).filter_map(|(step, grain)| {
            let copy = Path::new(&grain.file.as_ref()?.path).parent()?;
            Some(CopiedFolder { original: step.file.as_ref()?.folder(), copy })
        });
        let folders: Vec<_> = folders.collect();
        let need = uncopied_need(&lookups, values.get(Placeholder::Data), Path::new(&plan.setup.workspace), &folders);
        observation.uncopied_need = need.map(|name| plan.setup.secrets.hide_in_message(&name));
    }
    Ok(Watched { value: observation, lookups })
}

/// A session in progress. [`observe`] takes one through a test, and a recorder can drive one by hand.
pub struct Session<'a> {
    plan: SessionPlan<'a>,
    state: SessionState<'a>,
    /// That of the user whose turn it is.
    driver: Driver<'a>,
    /// `None` unless the clients stay open together.
    open_clients: Option<OpenClients<'a>>,
    observation: Observation,
    started_at: Timestamp,
    begun: Instant,
}

impl<'a> Session<'a> {
    pub fn new(sandbox: &'a mut Sandbox, plan: SessionPlan<'a>) -> Result<Self> {
        let SessionPlan { setup, start, store, user, steps, live } = plan;
        let started_at = Timestamp::now();
        let begun = Instant::now();
        let places = sandbox.reset(setup, start, store)?;
        let secrets = secrets_of(setup, [user].into_iter().chain(steps.iter().map(|step| &*step.user)));
        if let Some(live) = live {
            live.restart(secrets.clone());
        }
        let record = |step: &Step| GrainRecord {
            name: step.grain.name.clone(),
            user: step.user.name.clone(),
            ..GrainRecord::default()
        };
        let mut server = setup.recipe.server.iter().flat_map(|server| server.templates());
        let observation = Observation {
            grains: steps.iter().map(record).collect(),
            has_own_server: server.any(|template| template.uses(Placeholder::Version)),
            ..Observation::empty(setup.recipe.client.kind(), start.id, Default::default())
        };
        let state = SessionState {
            sandbox,
            setup,
            secrets,
            live,
            server: None,
            places,
            stage: None,
            allowance: Allowance::whole(),
            exchanges: Vec::new(),
        };
        let driver = Driver::new(&setup.recipe.client, user);
        let is_together = steps.iter().any(|step| step.overlap != Overlap::None);
        let open_clients = is_together.then(|| OpenClients::of(user));
        Ok(Self { plan, state, driver, open_clients, observation, started_at, begun })
    }

    async fn run(&mut self) -> Result<(), Halt> {
        // The server and the client may read them as they start.
        self.copy_files(0)?;
        self.begin().await?;
        for index in 0..self.plan.steps.len() {
            let outcome = self.run_step(index).await;
            let background = self.take_background();
            self.observation.grains[index].background = background;
            outcome?;
            self.charge_log(index)?;
        }
        self.state.stage = Some(Stage::Quit);
        if self.open_clients.is_some() {
            return self.finish_together().await;
        }
        self.driver.finish(&mut self.state).await
    }

    /// Copies the files of the step at `index`, if there is one.
    fn copy_files(&mut self, index: usize) -> Result<(), Halt> {
        let Some(step) = self.plan.steps.get(index).filter(|step| step.grain.files != GrainFiles::default()) else {
            return Ok(());
        };
        let copier = self.state.sandbox.copier(Path::new(&self.plan.setup.workspace));
        let copied = copier.copy(&step.grain.files, step.file.as_deref(), self.driver.naming_for(&step.grain));
        self.observation.grains[index].file = copied.map_err(|trouble| Halt::failed_start(trouble.to_string()))?;
        Ok(())
    }

    /// Starts the server and the client, and logs in.
    pub async fn begin(&mut self) -> Result<(), Halt> {
        let setup = self.plan.setup;
        if let Some(config) = &setup.recipe.server {
            let SessionState { sandbox, places, server, .. } = &mut self.state;
            let server =
                server.insert(Server::spawn(config, setup, &mut sandbox.keeper, places, self.plan.user).await?);
            server.wait_until_ready(sandbox, Surroundings { setup, places, user: self.plan.user }).await?;
        }
        let started = self.driver.start(&mut self.state, self.plan.user).await;
        self.observation.banner = std::mem::take(&mut self.state.exchanges);
        if let Some(live) = self.plan.live {
            let mut banner = self.observation.banner.clone();
            hide_in_exchanges(&self.state.secrets, &mut banner);
            live.set_opening(self.circumstances(), banner);
        }
        started?;
        self.state.stage = Some(Stage::Grain(0));
        if let Some(server) = &mut self.state.server {
            // What it logs as it starts, and at the first login, must be over before what counts begins.
            server.come_to_rest(&mut self.state.sandbox.keeper, self.driver.pid(), setup.recipe.client.linger).await?;
            if setup.compared.server_log {
                self.observation.starting_log = server.log.take_start().into();
            }
        }
        Ok(())
    }

    async fn run_step(&mut self, index: usize) -> Result<(), Halt> {
        let steps = self.plan.steps;
        let step = &steps[index];
        if index > 0 {
            self.copy_files(index)?;
        }
        self.state.stage = Some(Stage::Grain(index));
        self.state.allowance.begin_grain();
        if self.open_clients.is_some() {
            return self.run_step_together(index).await;
        }
        let handover = self.log_in(&step.user).await;
        let record = &mut self.observation.grains[index];
        record.handover = std::mem::take(&mut self.state.exchanges);
        handover?;

        let next = match steps.get(index + 1) {
            Some(next) if next.user == step.user => Next::SameUser,
            Some(_) => Next::OtherUser,
            None => Next::Nothing,
        };
        let begun = Instant::now();
        let file = record.file.as_ref().map(|file| file.path.as_str());
        let sent = self.driver.step(&mut self.state, &step.grain, file, next).await;
        record.elapsed = begun.elapsed();
        record.exchanges = std::mem::take(&mut self.state.exchanges);
        record.unsent = self.driver.unsent();
        sent?;
        self.await_server(next).await
    }

    /// Leaves a client of `user` ready for a grain, whether there was one before or not.
    async fn log_in(&mut self, user: &'a User) -> Result<(), Halt> {
        let earlier_client = self.driver.pid();
        let known = self.state.sandbox.keeper.server_processes().count();
        self.driver.start(&mut self.state, user).await?;
        if let Some(server) = self.state.server.as_mut().filter(|_| self.driver.pid() != earlier_client) {
            server.note_new_client(&mut self.state.sandbox.keeper, self.driver.pid(), known).await?;
        }
        Ok(())
    }

    /// Gives the server the time for what the grain has set off, and fails if it ends.
    async fn await_server(&mut self, next: Next) -> Result<(), Halt> {
        self.state.check_server(self.driver.pid()).await?;
        let Some(server) = &mut self.state.server else { return Ok(()) };
        self.state.sandbox.keeper.look_at_shared_memory().await?;
        let awaited = if next == Next::Nothing { Awaited::Everything } else { Awaited::NewSleeps };
        if server.linger(&mut self.state.sandbox.keeper, awaited, self.plan.setup.recipe.client.linger).await? {
            self.state.check_server(self.driver.pid()).await?;
        }
        Ok(())
    }

    /// What has gone on beside the client since this was last asked.
    fn take_background(&mut self) -> Background {
        let server = self.state.server.as_mut().filter(|_| self.plan.setup.compared.server_log);
        let server_log = server.map(|server| server.log.take()).unwrap_or_default().into();
        Background { server_log, exits: self.take_crashes(), has_leaked: false }
    }

    fn take_crashes(&mut self) -> Vec<ProcessExit> {
        let mut crashes = self.state.sandbox.keeper.take_crashes();
        // The crash of the server itself is the session's ending.
        let is_other = |pid| self.state.server.as_ref().is_none_or(|server| !server.is_own(pid));
        crashes.retain(|crash| self.plan.setup.compared.other_processes && is_other(crash.pid));
        let mut exits: Vec<_> = crashes.into_iter().map(|crash| crash.ended).collect();
        exits.sort_by_key(|ended| (ended.process, ended.exit.brief()));
        exits
    }

    /// The server's log counts against the limits on output.
    fn charge_log(&mut self, index: usize) -> Result<(), Halt> {
        let log = &mut self.observation.grains[index].background.server_log;
        self.state.allowance.spend(log.len()).map_err(|Flood| {
            log.truncate(Allowance::KEPT_OF_FLOOD);
            Halt::Ended(self.state.past_limit())
        })
    }

    /// An observation with no exchanges, that holds the session's places and its period until now.
    pub fn circumstances(&self) -> Observation {
        let empty = Observation::empty(self.observation.kind, self.observation.start, self.state.places.clone());
        Observation { period: self.plan.setup.period_since(self.started_at), ..empty }
    }
}
