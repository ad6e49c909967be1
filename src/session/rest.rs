//! Knowing that nothing in a sandbox will happen until more input comes.
//!
//! Seeing each thread asleep in turn is not enough, since one may wake another that has been looked at. So their turns
//! on a processor are counted before and after. If no count has moved, there was a moment at which all slept.

use std::time::Duration;

use tokio::time::Instant;

use super::keeper::Keeper;
use super::state::SessionState;
use super::system::{Pending, SYSTEM, Work};

/// What passes for rest on a system that cannot tell.
const SILENCE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub(super) struct Rest {
    /// The timers that the session had before the input, such as a server's own.
    usual_work: Vec<Pending>,
    /// How long other timers are waited for. A subject that polls for a lock never stops setting them.
    patience: Duration,
    port: Option<u16>,
    begun: Instant,
}

impl Rest {
    /// For an input that is about to be sent, and that may take `timeout`.
    pub fn before_input(state: &mut SessionState, timeout: Duration) -> Self {
        let mut usual_work = SYSTEM.pending_work(&state.sandbox.keeper.children());
        if let Some(server) = &state.server {
            usual_work.extend(server.usual_work());
        }
        Self { usual_work, patience: state.setup.recipe.client.linger.min(timeout / 2), ..Self::despite_timers(state) }
    }

    pub fn despite_timers(state: &SessionState) -> Self {
        let port = state.setup.sandbox.port.or(state.places.port);
        Self { usual_work: Vec::new(), patience: Duration::ZERO, port, begun: Instant::now() }
    }

    /// The same, for a wait that begins now.
    pub fn renewed(&self) -> Self {
        Self { begun: Instant::now(), ..self.clone() }
    }

    pub fn is_reached(&self, keeper: &mut Keeper) -> bool {
        // The keeper counts too: a process that it follows stops until the keeper has heard of that.
        let root = keeper.outermost_pid();
        let Some(turns) = SYSTEM.turns(root) else { return self.begun.elapsed() >= SILENCE };
        if SYSTEM.any_busy(&[root]) {
            return false;
        }
        let processes = keeper.children();
        let is_sending = |port| processes.first().is_some_and(|pid| SYSTEM.has_data_under_way(*pid, port));
        if SYSTEM.pending_work(&processes).iter().any(|it| self.is_awaited(it)) || self.port.is_some_and(is_sending) {
            return false;
        }
        SYSTEM.turns(root) == Some(turns)
    }

    fn is_awaited(&self, pending: &Pending) -> bool {
        match pending.work {
            Work::Running | Work::Ending => true,
            Work::Timer(wait) | Work::Sleep(wait) => {
                let is_usual = self.usual_work.iter().any(|usual| usual.is_like(pending));
                !is_usual && self.begun.elapsed().saturating_add(wait) <= self.patience
            }
            // Whether one is set cannot be seen.
            Work::Alarm => false,
        }
    }
}
