//! Sending a grain that may block, and taking it up again later.

use std::collections::VecDeque;
use std::time::Duration;

use super::client::{Pause, WaitFor};
use super::{DialogueDriver, Waiting};
use crate::model::{Ending, Exchange, Exit, Grain, Input, Role, Sent};
use crate::session::driver::Next;
use crate::session::standstill::Standstill;
use crate::session::state::{Halt, SessionState};

/// A grain whose answer is not whole yet.
pub(in crate::session) struct OpenGrain {
    unsent: VecDeque<Input>,
    /// Whether the last input that was sent is still to be answered.
    is_answer_due: bool,
    timeout: Duration,
    standstill: Standstill,
}

/// How far a grain has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::session) enum Progress {
    /// It is blocked where it was before.
    Unmoved,
    Blocked,
    Done,
}

impl OpenGrain {
    pub fn new(grain: &Grain, state: &mut SessionState) -> Self {
        let timeout = grain.timeout.unwrap_or(state.setup.recipe.client.timeout);
        let standstill = Standstill::before_input(state, timeout);
        Self { unsent: grain.inputs.iter().cloned().collect(), is_answer_due: false, timeout, standstill }
    }

    /// For an input that a tester has typed, and that is blocked.
    pub fn awaiting_answer(standstill: Standstill, timeout: Duration) -> Self {
        Self { unsent: VecDeque::new(), is_answer_due: true, timeout, standstill }
    }

    /// What to send next. `Sent::Nothing` only listens.
    fn next(&mut self) -> Option<Sent> {
        // A key is how a grain interrupts a command that blocks.
        if self.is_answer_due && !matches!(self.unsent.front(), Some(Input::Key(_))) {
            return Some(Sent::Nothing);
        }
        match self.unsent.pop_front()? {
            Input::Line(line) => Some(Sent::Line(line)),
            Input::Key(key) => Some(Sent::Key(key)),
            // A dialogue's grains are refused if they have these.
            Input::Wait(_) | Input::Resize(_) => self.next(),
        }
    }
}

impl DialogueDriver<'_> {
    /// Goes on with `grain` until its answer is whole or it is blocked.
    pub async fn advance(&mut self, state: &mut SessionState<'_>, grain: &mut OpenGrain) -> Result<Progress, Halt> {
        self.set_blocked_at(Some(grain.standstill.renewed()));
        let progress = self.go_on(state, grain).await;
        self.set_blocked_at(None);
        progress
    }

    /// Waits for the whole answer to `grain`.
    pub async fn complete(&mut self, state: &mut SessionState<'_>, grain: &mut OpenGrain) -> Result<(), Halt> {
        while self.go_on(state, grain).await? != Progress::Done {}
        Ok(())
    }

    async fn go_on(&mut self, state: &mut SessionState<'_>, grain: &mut OpenGrain) -> Result<Progress, Halt> {
        let prompts: Vec<_> = self.config.prompts().collect();
        let mut progress = Progress::Unmoved;
        while let Some(sent) = grain.next() {
            if sent != Sent::Nothing {
                progress = Progress::Blocked;
            }
            let is_before_key = matches!(grain.unsent.front(), Some(Input::Key(_)));
            let wait = WaitFor { prompts: &prompts, timeout: grain.timeout, silence_is_enough: is_before_key };
            let pause = self.exchange(state, sent, "", &wait).await?;
            grain.is_answer_due = pause == Pause::Silent;
            match pause {
                Pause::At(0) => self.waiting = Waiting::Command,
                Pause::At(_) => self.waiting = Waiting::More,
                Pause::Silent if is_before_key => {}
                Pause::Silent => {
                    state.exchanges.pop_if(|it| it.sent == Sent::Nothing && it.raw_outputs().all(|it| it.is_empty()));
                    return Ok(progress);
                }
                pause => return self.end_early(state, grain, pause).await,
            }
        }
        // What follows a grain's inputs, such as the sentinel, is always waited for.
        self.set_blocked_at(None);
        self.step(state, &Grain { timeout: Some(grain.timeout), ..Grain::default() }, Next::SameUser).await?;
        Ok(Progress::Done)
    }

    /// As after any other grain, a client that has quit is started again for its user's next step.
    async fn end_early(
        &mut self,
        state: &mut SessionState<'_>,
        grain: &OpenGrain,
        pause: Pause,
    ) -> Result<Progress, Halt> {
        match self.halt_at(state, pause).await {
            Halt::Ended(Ending::Exited { role: Role::Client, code: 0, .. }) => {
                state.record(Exchange { exit: Some(Exit::SUCCESS), ..Exchange::note(Exit::SUCCESS.to_string()) });
                self.unsent = grain.unsent.len();
                Ok(Progress::Done)
            }
            halt => Err(halt),
        }
    }

    /// While there is a `standstill`, an answer that is not whole by then is left at that.
    pub fn set_blocked_at(&mut self, standstill: Option<Standstill>) {
        if let Some(client) = &mut self.client {
            client.blocked_at = standstill;
        }
    }

    /// Whether the last input was answered by neither the prompt nor a follow-up.
    pub fn is_unanswered(&self) -> bool {
        self.client.as_ref().is_some_and(|client| !client.is_asking())
    }

    /// Records what the client prints unasked, and waits at most `longest` for work that is pending.
    pub async fn take_late_output(&mut self, state: &mut SessionState<'_>, longest: Duration) -> Result<(), Halt> {
        self.linger(state, longest).await
    }

    /// The processes of a `newer` client are no work that this one has pending.
    pub fn make_room_for(&mut self, newer: &Self) {
        self.usual_work.extend(&newer.usual_work);
    }
}
