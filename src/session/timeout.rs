//! Telling a subject that hangs from one that a loaded machine kept waiting.

use std::time::Duration;

use tokio::time::Instant;

use super::keeper::Keeper;
use super::system::SYSTEM;

/// The time that one answer may take, and what the subject was seen to do meanwhile.
pub(super) struct Deadline {
    pub begun: Instant,
    pub at: Instant,
    last_look: Instant,
    /// How long nothing in the sandbox was seen to want a processor.
    idle: Duration,
}

impl Deadline {
    /// How often a subject that takes its time is looked in on.
    const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

    pub fn after(timeout: Duration) -> Self {
        let begun = Instant::now();
        Self { begun, at: begun + timeout, last_look: begun, idle: Duration::ZERO }
    }

    pub fn has_passed(&self) -> bool {
        Instant::now() >= self.at
    }

    pub fn next_look(&self) -> Instant {
        (self.last_look + Self::BETWEEN_LOOKS).min(self.at)
    }

    pub fn look(&mut self, keeper: &mut Keeper) {
        if !SYSTEM.any_busy(&keeper.children()) {
            // If this look is late, Gristmill itself was held up, and knows nothing of the time between.
            self.idle += self.last_look.elapsed().min(Self::BETWEEN_LOOKS);
        }
        self.last_look = Instant::now();
    }

    /// Whether more processor time might have brought the answer.
    pub fn may_be_load(&self, keeper: &mut Keeper) -> bool {
        self.idle < self.begun.elapsed() * 3 / 4 || SYSTEM.any_busy(&keeper.children())
    }
}
