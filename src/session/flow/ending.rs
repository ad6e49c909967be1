//! How a session ends: what a pause or an exit stands for, stopping the server, and taking stock.

use super::{Course, Halt, Session};
use crate::compare::{Lens, exchanges_text};
use crate::model::{Ending, Observation, Result, Role, Sent, Stage, limits, text};
use crate::session::LiveStatus;
use crate::session::client::{Client, Pause};
use crate::session::keeper::Exit;
use crate::session::server::Server;
use crate::session::setup::Secrets;
use crate::session::shell::last_lines_of;
use crate::session::system::SYSTEM;
use crate::workspace::config::Prompt;

impl Session<'_> {
    /// Fails if the server has ended, or is ending.
    pub(super) async fn check_server(&mut self) -> Course {
        let Some(server) = &mut self.server else { return Ok(()) };
        let exit = server.settle(&mut self.sandbox.keeper, self.client.as_ref().map(Client::pid)).await?;
        exit.map_or(Ok(()), |exit| Err(Halt::Ended(ending_of(Role::Server, exit, self.stage.unwrap_or(Stage::Quit)))))
    }

    /// The ending that a pause other than a prompt stands for.
    pub(super) async fn halt_at(&mut self, pause: Pause, prompts: &[&Prompt]) -> Halt {
        let stage = self.stage.unwrap_or(Stage::Quit);
        let ending = match pause {
            Pause::Exited(exit) => {
                self.client = None;
                // A client that gives up because its server crashed is not the cause.
                match self.check_server().await {
                    Ok(()) => ending_of(Role::Client, exit, stage),
                    Err(Halt::Ended(ending)) => ending,
                    Err(halt) => return halt,
                }
            }
            Pause::ServerExited(exit) => ending_of(Role::Server, exit, stage),
            Pause::PastLimit => {
                let (limit, what) = match self.allowance.0 <= self.allowance.1 {
                    true => (limits::GRAIN_OUTPUT, "a grain"),
                    false => (limits::SESSION_OUTPUT, "a session"),
                };
                Ending::PastLimit { limit: format!("{} of output for {what}", limits::mebibytes(limit)), stage }
            }
            Pause::TimedOut | Pause::At(_) | Pause::Silent => {
                let output = self.dialogue.last().map_or(&[][..], |last| &last.output);
                let advice = self.client.as_ref().map(|client| client.advice(output, prompts)).unwrap_or_default();
                Ending::TimedOut { stage, advice, busy: SYSTEM.any_busy(&self.sandbox.keeper.children()) }
            }
        };
        match (self.stage, ending) {
            (Some(_), ending) => Halt::Ended(ending),
            (None, Ending::TimedOut { advice, .. }) => failed_start(format!("no prompt came in time; {advice}"), true),
            (None, ending) => {
                let said = last_lines_of(&exchanges_text(&self.dialogue, Lens::Unmasked), 10);
                failed_start(
                    format!("{} before the first prompt\n{said}", ending.manner()).trim_end().to_owned(),
                    false,
                )
            }
        }
    }

    /// Stops everything, and gives what the session left.
    pub(super) async fn conclude(mut self, course: Course) -> Result<Observation> {
        let mut ending = match course {
            Ok(()) => Ending::Finished,
            Err(Halt::Ended(ending)) => ending,
            Err(Halt::MaybePort(reason)) => Ending::FailedToStart { reason, timed_out: false },
            Err(Halt::Failed(trouble)) => return Err(trouble),
        };
        let is_orderly = matches!(ending, Ending::Finished | Ending::Exited { role: Role::Client, .. });
        if is_orderly {
            ending = self.stop_server().await?.unwrap_or(ending);
        }
        let killed = self.sandbox.keeper.sweep().await?;
        let Self { sandbox, setup, store, secrets, mut observation, .. } = self;
        if is_orderly && !killed.is_empty() {
            observation.notes.push(format!("leaked, and had to be killed: {}", text::visible(killed.join(", "))));
        }
        match sandbox.changes(&setup.ignore, store)? {
            Ok(changes) => observation.changes = changes,
            Err(limit) => ending = Ending::PastLimit { limit, stage: Stage::Quit },
        }
        observation.farewell = self.dialogue;
        observation.server_log = self.server.as_ref().map(Server::log).unwrap_or_default().into();
        observation.ending = ending;
        (observation.period, observation.elapsed) = (setup.period_since(self.begun.0), self.begun.1.elapsed());
        scrub(&mut observation, &secrets);
        sandbox.cover((setup, store), self.user, &mut observation).await?;
        self.live.inspect(|live| live.set_status(LiveStatus::Ended(observation.ending.clone())));
        Ok(observation)
    }

    /// The ending, if the server does not stop as it should.
    async fn stop_server(&mut self) -> Result<Option<Ending>> {
        let Some(server) = &mut self.server else { return Ok(None) };
        // It may still be seeing the client off.
        let exit = match server.settle(&mut self.sandbox.keeper, None).await? {
            Some(exit) => Some(exit),
            None => server.stop(self.setup, self.sandbox, &self.observation.places, self.user).await?,
        };
        Ok(match exit {
            Some(Exit::Code(0)) => None,
            Some(Exit::Code(code)) => {
                self.note(&format!("the server exited with status {code}"));
                None
            }
            Some(exit) => Some(ending_of(Role::Server, exit, Stage::Quit)),
            None => {
                let advice = "the server did not stop; see `server.stop` and `server.stop_signal`".to_owned();
                Some(Ending::TimedOut {
                    stage: Stage::Quit,
                    advice,
                    busy: SYSTEM.any_busy(&self.sandbox.keeper.children()),
                })
            }
        })
    }
}

pub(super) fn failed_start(reason: String, timed_out: bool) -> Halt {
    Halt::Ended(Ending::FailedToStart { reason, timed_out })
}

fn ending_of(role: Role, exit: Exit, stage: Stage) -> Ending {
    match exit {
        Exit::Code(code) => Ending::Exited { role, code, stage },
        Exit::Signal(signal) => Ending::Signalled { role, signal: Exit::signal_name(signal), stage },
    }
}

fn scrub(observation: &mut Observation, secrets: &Secrets) {
    let Observation { banner, grains, farewell, server_log, ending, .. } = observation;
    let in_grains = grains.iter_mut().flat_map(|grain| grain.handover.iter_mut().chain(&mut grain.exchanges));
    for exchange in banner.iter_mut().chain(in_grains).chain(farewell) {
        secrets.scrub(&mut exchange.output);
        if let Sent::Line(line) = &mut exchange.sent {
            secrets.scrub_string(line);
        }
    }
    secrets.scrub(server_log);
    if let Ending::FailedToStart { reason: text, .. } | Ending::TimedOut { advice: text, .. } = ending {
        secrets.scrub_string(text);
    }
}
