//! Knowing that nothing in a sandbox will happen until more input comes, so that a client which has not answered is
//! blocked.

use std::time::Duration;

use tokio::time::Instant;

use super::keeper::Keeper;
use super::state::SessionState;
use super::system::{Pending, SYSTEM};

const NO_TERMINAL: u64 = 0;

#[derive(Clone)]
pub(super) struct Standstill {
    /// The timers that the session had before the input, such as a server's own.
    usual_work: Vec<Pending>,
    /// How long other timers are waited for. A subject that polls for a lock never stops setting them.
    patience: Duration,
    begun: Instant,
}

impl Standstill {
    /// For an input that is about to be sent, and that may take `timeout`.
    pub fn before_input(state: &mut SessionState, timeout: Duration) -> Self {
        let mut usual_work = SYSTEM.pending_work(&state.sandbox.keeper.children());
        if let Some(server) = &state.server {
            usual_work.extend(server.usual_work());
        }
        Self { usual_work, patience: state.setup.recipe.client.linger.min(timeout / 2), begun: Instant::now() }
    }

    pub fn despite_timers() -> Self {
        Self { usual_work: Vec::new(), patience: Duration::ZERO, begun: Instant::now() }
    }

    /// The same, for a wait that begins now.
    pub fn renewed(&self) -> Self {
        Self { begun: Instant::now(), ..self.clone() }
    }

    pub fn is_reached(&self, keeper: &Keeper) -> bool {
        // The keeper counts too: a process that it follows stops until the keeper has heard of that.
        let root = keeper.outermost_pid();
        let is_resting = || {
            let rest = SYSTEM.rest(&[root], &[], NO_TERMINAL);
            rest.is_some_and(|rest| !rest.timers.iter().any(|timer| self.is_awaited(timer)))
        };
        // What arrived just before it was looked for has woken its reader.
        is_resting() && !SYSTEM.has_data_under_way(root) && is_resting()
    }

    fn is_awaited(&self, timer: &Pending) -> bool {
        let is_usual = self.usual_work.iter().any(|usual| usual.is_like(timer));
        let is_due = |wait| self.begun.elapsed().saturating_add(wait) <= self.patience;
        !is_usual && timer.work.wait().is_some_and(is_due)
    }
}
