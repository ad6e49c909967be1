//! A session whose users' clients stay open together.
//!
//! Only one client is spoken to at a time, and after each step the session comes to rest before the others are looked
//! at. So which step releases a blocked one is no matter of luck. Both steps' records say it, in words that hold no
//! step's number or name, which shrinking and renaming would change. A late answer goes in its own step's record.

use std::time::Duration;

use tokio::time::Instant;

use super::Session;
use crate::model::{Ending, Exchange, Overlap, Problem, User};
use crate::session::backoff::Backoff;
use crate::session::dialogue::{DialogueDriver, OpenGrain, Progress};
use crate::session::driver::{Driver, Next};
use crate::session::standstill::Standstill;
use crate::session::state::Halt;

pub(super) const BLOCKED: &str = "blocked";
/// How long a session gets to come to rest after a step.
const LONGEST_UNREST: Duration = Duration::from_secs(2);

/// In the order of their first steps.
pub(super) struct OpenClients<'a> {
    all: Vec<OpenClient<'a>>,
    /// The one whose driver the session holds.
    current: usize,
    /// The session has once failed to come to rest, so there is no point in waiting for that.
    is_restless: bool,
}

struct OpenClient<'a> {
    user: &'a User,
    /// `None` for the current one.
    driver: Option<Driver<'a>>,
    blocked: Option<BlockedStep>,
}

pub(super) struct BlockedStep {
    /// `None` in a recording, which keeps its own records.
    pub index: Option<usize>,
    pub grain: OpenGrain,
}

impl<'a> OpenClients<'a> {
    /// With the client that the session has, or is about to start.
    pub fn of(user: &'a User) -> Self {
        Self { all: vec![OpenClient { user, driver: None, blocked: None }], current: 0, is_restless: false }
    }
}

fn name_of(user: &User) -> &str {
    if user.name.is_empty() { "the default user" } else { &user.name }
}

pub(super) fn dialogue_of<'d, 'a>(driver: &'d mut Driver<'a>) -> Result<&'d mut DialogueDriver<'a>, Halt> {
    driver.as_dialogue().ok_or_else(|| Halt::Failed(Problem::new("only a dialogue's clients can stay open").into()))
}

impl<'a> Session<'a> {
    fn clients(&mut self) -> &mut OpenClients<'a> {
        let user = self.plan.user;
        self.open_clients.get_or_insert_with(|| OpenClients::of(user))
    }

    pub(super) fn blocked_step(&mut self) -> &mut Option<BlockedStep> {
        let clients = self.clients();
        &mut clients.all[clients.current].blocked
    }

    fn current_name(&mut self) -> &'a str {
        let clients = self.clients();
        name_of(clients.all[clients.current].user)
    }

    /// Makes the client at `index` the current one.
    fn turn_to(&mut self, index: usize) {
        let Some(clients) = &mut self.open_clients else { return };
        if let Some(driver) = clients.all[index].driver.take() {
            clients.all[clients.current].driver = Some(std::mem::replace(&mut self.driver, driver));
            clients.current = index;
        }
    }

    /// Makes the client of `user` the current one, though it may be blocked or not started yet.
    pub(super) fn turn_to_user(&mut self, user: &'a User) {
        let config = &self.plan.setup.recipe.client;
        let all = &mut self.clients().all;
        let index = all.iter().position(|client| client.user == user).unwrap_or(all.len());
        if index == all.len() {
            all.push(OpenClient { user, driver: Some(Driver::new(config, user)), blocked: None });
        }
        self.turn_to(index);
    }

    pub(super) fn note_user(&mut self) {
        let name = self.current_name();
        self.state.record(Exchange::note(format!("as {name}")));
    }

    pub(super) async fn run_step_together(&mut self, index: usize) -> Result<(), Halt> {
        let step = &self.plan.steps[index];
        self.turn_to_user(&step.user);
        self.await_blocked_step().await?;
        let handover = self.log_in_beside_others(&step.user).await;
        self.observation.grains[index].handover = std::mem::take(&mut self.state.exchanges);
        handover?;

        let begun = Instant::now();
        let outcome = self.send_beside_others(index).await;
        let record = &mut self.observation.grains[index];
        record.elapsed = begun.elapsed();
        record.exchanges.append(&mut self.state.exchanges);
        outcome
    }

    pub(super) async fn log_in_beside_others(&mut self, user: &'a User) -> Result<(), Halt> {
        let earlier_client = self.driver.pid();
        self.log_in(user).await?;
        if self.driver.pid() == earlier_client {
            return Ok(());
        }
        let newer = dialogue_of(&mut self.driver)?;
        for other in self.open_clients.iter_mut().flat_map(|clients| &mut clients.all) {
            if let Some(driver) = &mut other.driver {
                dialogue_of(driver)?.make_room_for(newer);
            }
        }
        self.look_at_others("the login").await
    }

    async fn send_beside_others(&mut self, index: usize) -> Result<(), Halt> {
        let step = &self.plan.steps[index];
        let is_last = index + 1 == self.plan.steps.len();
        self.note_user();
        let file = self.observation.grains[index].file.as_ref();
        let grain = file.map_or_else(|| (*step.grain).clone(), |file| step.grain.with_file(&file.path));
        let driver = dialogue_of(&mut self.driver)?;
        let mut blocked = None;
        let sent = if step.overlap == Overlap::MayBlock {
            let mut grain = OpenGrain::new(&grain, &mut self.state);
            // It stays so if the session ends first.
            self.observation.grains[index].is_blocked = true;
            let progress = driver.advance(&mut self.state, &mut grain).await;
            if matches!(progress, Ok(Progress::Done)) {
                self.observation.grains[index].is_blocked = false;
            } else {
                blocked = Some(BlockedStep { index: Some(index), grain });
            }
            progress.map(drop)
        } else {
            driver.step(&mut self.state, &grain, Next::SameUser).await
        };
        if blocked.is_none() {
            self.observation.grains[index].unsent = driver.unsent();
        }
        sent?;
        if blocked.is_some() {
            self.state.record(Exchange::note(BLOCKED));
        } else if is_last {
            driver.take_late_output(&mut self.state, self.plan.setup.recipe.client.linger).await?;
        }
        *self.blocked_step() = blocked;
        self.await_server(if is_last { Next::Nothing } else { Next::SameUser }).await?;
        // What the step itself does later must come after this in its record.
        self.observation.grains[index].exchanges = std::mem::take(&mut self.state.exchanges);
        self.look_at_others("a step").await
    }

    /// Waits for the current client's blocked step, if it has one. No other step can release it now.
    pub(super) async fn await_blocked_step(&mut self) -> Result<(), Halt> {
        let Some(mut step) = self.blocked_step().take() else { return Ok(()) };
        let earlier = std::mem::take(&mut self.state.exchanges);
        self.state.record(Exchange::note("still blocked when it was waited for"));
        let mut outcome = dialogue_of(&mut self.driver)?.complete(&mut self.state, &mut step.grain).await;
        let answer = std::mem::replace(&mut self.state.exchanges, earlier);
        self.add_to_record(&step, answer, outcome.is_ok());
        if let Err(Halt::Ended(Ending::TimedOut { advice, .. })) = &mut outcome {
            *advice = format!("nothing released the step of {} that ends in `&`; {advice}", self.current_name());
        }
        outcome?;
        self.look_at_others("a step").await
    }

    fn add_to_record(&mut self, step: &BlockedStep, exchanges: Vec<Exchange>, is_done: bool) {
        let Some(index) = step.index else { return };
        let record = &mut self.observation.grains[index];
        record.exchanges.extend(exchanges);
        if is_done {
            record.is_blocked = false;
            record.unsent = self.driver.unsent();
        }
    }

    /// Finds out what the current client has just done to the others by its `deed`.
    pub(super) async fn look_at_others(&mut self, deed: &str) -> Result<(), Halt> {
        let own = self.clients().current;
        let cause = format!("released by {deed} of {}", self.current_name());
        let count = self.clients().all.len();
        // A step that has been released may go on to release another, or the current client's own.
        let mut has_any_moved = false;
        loop {
            self.come_to_rest().await?;
            let mut has_moved = false;
            for index in (0..count).filter(|index| *index != own || has_any_moved) {
                self.turn_to(index);
                has_moved |= self.look_at_current(&cause).await?;
            }
            self.turn_to(own);
            if !has_moved {
                return Ok(());
            }
            has_any_moved = true;
        }
    }

    async fn come_to_rest(&mut self) -> Result<(), Halt> {
        let standstill = Standstill::despite_timers();
        let begun = Instant::now();
        let mut backoff = Backoff::default();
        while !self.clients().is_restless && !standstill.is_reached(&self.state.sandbox.keeper) {
            tokio::select! {
                biased;
                heard = self.state.sandbox.keeper.hear() => heard?,
                () = backoff.wait() => {}
            }
            self.clients().is_restless = begun.elapsed() > LONGEST_UNREST;
        }
        Ok(())
    }

    /// True if the current client had a blocked step, and that has gone on.
    async fn look_at_current(&mut self, cause: &str) -> Result<bool, Halt> {
        let name = self.current_name();
        let mut blocked = self.blocked_step().take();
        let driver = dialogue_of(&mut self.driver)?;
        // The live window gets the output only once it is known what to say before it.
        let live = self.state.live.take();
        let earlier = std::mem::take(&mut self.state.exchanges);
        let progress = match &mut blocked {
            Some(step) => driver.advance(&mut self.state, &mut step.grain).await,
            None => driver.take_late_output(&mut self.state, Duration::ZERO).await.map(|()| Progress::Unmoved),
        };
        let mut heard = std::mem::replace(&mut self.state.exchanges, earlier);
        self.state.live = live;

        let has_moved = !matches!(progress, Ok(Progress::Unmoved));
        let Some(step) = blocked else {
            if !heard.is_empty() {
                self.state.record(Exchange::note(format!("the client of {name} printed")));
                for exchange in heard {
                    self.state.record(exchange);
                }
            }
            return progress.map(|_| false);
        };
        if has_moved {
            self.state.record(Exchange::note(format!("this released {name}")));
        } else if !heard.is_empty() {
            self.state.record(Exchange::note(format!("the client of {name} printed, and is still blocked")));
        }
        if matches!(progress, Ok(Progress::Blocked)) {
            heard.push(Exchange::note(BLOCKED));
        }
        if let Some(live) = live {
            for exchange in &heard {
                live.complete(exchange);
            }
        }
        if has_moved {
            heard.insert(0, Exchange::note(cause));
        }
        self.add_to_record(&step, heard, matches!(progress, Ok(Progress::Done)));
        if progress? != Progress::Done {
            *self.blocked_step() = Some(step);
        }
        Ok(has_moved)
    }

    /// Ends each client. Those that are not blocked go first, since that may release the others.
    pub(super) async fn finish_together(&mut self) -> Result<(), Halt> {
        let mut open: Vec<_> = (0..self.clients().all.len()).collect();
        while !open.is_empty() {
            let all = &self.clients().all;
            let next = open.iter().position(|index| all[*index].blocked.is_none()).unwrap_or(0);
            self.turn_to(open.remove(next));
            self.await_blocked_step().await?;
            self.note_user();
            self.driver.finish(&mut self.state).await?;
            if !open.is_empty() {
                self.look_at_others("the quitting").await?;
            }
        }
        Ok(())
    }

    /// Closes the terminals of the clients that a session has left open, because it ended early.
    pub(super) fn abandon_clients(&mut self) {
        if self.open_clients.take().is_some() {
            self.driver = Driver::new(&self.plan.setup.recipe.client, self.plan.user);
        }
    }
}
