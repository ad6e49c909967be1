//! How a session ends: stopping the server, and taking stock of what is left.

use std::time::{Duration, Instant};

use super::Session;
use crate::model::{Ending, Exchange, Exit, Observation, Process, ProcessExit, Result, Role, Stage, text};
use crate::session::backoff::Backoff;
use crate::session::secrets::hide_in_observation;
use crate::session::system::SYSTEM;
use crate::session::{Halt, LiveStatus, Sandbox, Surroundings};

fn check_space(sandbox: &Sandbox, observation: &Observation) -> Result<()> {
    let sent = observation.exchanges().filter_map(|exchange| exchange.sent.text());
    let log = observation.server_log();
    let printed = observation.exchanges().flat_map(Exchange::raw_outputs).chain([&log]);
    sandbox.check_space(sent.collect(), printed.map(|text| text.as_slice()).collect())
}

impl Session<'_> {
    /// Stops everything, and gives what the session left.
    pub(super) async fn conclude(mut self, outcome: Result<(), Halt>) -> Result<Observation> {
        self.observation.ending = match outcome {
            Ok(()) => Ending::Finished,
            Err(Halt::Ended(ending)) => ending,
            Err(Halt::MaybePort(reason)) => Ending::FailedToStart { reason, timed_out: false },
            Err(Halt::Failed(trouble)) => return Err(trouble),
        };
        self.stop_processes().await?;
        let Self { plan, state, mut observation, .. } = self;
        observation.farewell = state.exchanges;
        observation.period = plan.setup.period_since(self.started_at);
        observation.elapsed = self.begun.elapsed();
        observation.places = state.places.clone();
        check_space(state.sandbox, &observation)?;
        observation.notes.extend(state.sandbox.denial_note());
        let surroundings = Surroundings { setup: plan.setup, places: &state.places, user: plan.user };
        match state.sandbox.files_left(plan.setup, plan.store)? {
            Ok(left) => {
                let ignored = left.file_in(&mut observation);
                state.sandbox.view_ignored(surroundings, &ignored, plan, &mut observation).await?;
            }
            Err(limit) => {
                observation.ending = Ending::PastLimit { limit, stage: Stage::Quit };
                observation.has_too_much_data = true;
            }
        }
        hide_in_observation(&state.secrets, &mut observation);
        state.sandbox.cover(surroundings, plan.store, &mut observation).await?;
        if let Some(live) = plan.live {
            live.set_status(LiveStatus::Ended(observation.ending.clone()));
        }
        Ok(observation)
    }

    async fn stop_processes(&mut self) -> Result<()> {
        let is_orderly =
            matches!(self.observation.ending, Ending::Finished | Ending::Exited { role: Role::Client, .. });
        if let Some(server) = &mut self.state.server {
            server.log.expect_chatter();
        }
        // They may hold locks that a view or the server would wait for.
        self.abandon_clients();
        self.run_live_views().await?;
        let status = if is_orderly { self.stop_server().await? } else { None };
        if is_orderly {
            self.let_stragglers_end().await;
        }
        let killed = self.state.sandbox.keeper.sweep().await?;
        if is_orderly && !killed.is_empty() {
            self.observation.stopping.has_leaked = true;
            self.observation.notes.push(format!("leaked, and had to be killed: {}", text::visible(killed.join(", "))));
        }
        self.observation.stopping.exits = self.take_crashes();
        self.observation.stopping.exits.extend(status.map(|exit| ProcessExit { process: Process::Server, exit }));
        if let Some(server) = &mut self.state.server {
            self.observation.stopping.server_log = server.log.take().into();
            self.state.places.server_processes = server.process_ids(&self.state.sandbox.keeper);
        }
        Ok(())
    }

    /// A process that is still at work may be about to end, and then it is no leak.
    async fn let_stragglers_end(&mut self) {
        const LONGEST: Duration = Duration::from_millis(250);
        let begun = Instant::now();
        let mut backoff = Backoff::default();
        while begun.elapsed() < LONGEST {
            let stragglers = self.state.sandbox.keeper.children();
            if stragglers.is_empty() || !SYSTEM.any_busy(&stragglers) {
                break;
            }
            backoff.wait().await;
        }
    }

    /// Gives the server's exit status, unless that is 0. Any other way of stopping is the session's ending.
    async fn stop_server(&mut self) -> Result<Option<Exit>> {
        let state = &mut self.state;
        let Some(server) = &mut state.server else { return Ok(None) };
        let surroundings = Surroundings { setup: state.setup, places: &state.places, user: self.plan.user };
        // It may still be seeing the client off.
        let exit = match server.settle(&mut state.sandbox.keeper, None).await? {
            Some(exit) => Some(exit),
            None => server.stop(state.sandbox, surroundings).await?,
        };
        self.observation.ending = match exit {
            Some(Exit::SUCCESS) => return Ok(None),
            Some(status @ Exit::Code(_)) => return Ok(Some(status)),
            Some(signal) => Ending::of(Role::Server, signal, Stage::Quit),
            None => Ending::TimedOut {
                stage: Stage::Quit,
                advice: "the server did not stop; see `server.stop` and `server.stop_signal`".to_owned(),
                busy: SYSTEM.any_busy(&state.sandbox.keeper.children()),
            },
        };
        Ok(None)
    }
}
