//! Waiting for something that no event announces.

use std::time::Duration;

use tokio::time::sleep;

/// Waits first by giving way, and then for growing times.
#[derive(Default)]
pub(super) struct Backoff {
    waits: u32,
    /// How many times it gives way after the first.
    more_turns: u32,
}

impl Backoff {
    /// For what mostly comes well within the millisecond that the shortest sleep takes.
    pub fn eager() -> Self {
        Self { waits: 0, more_turns: 3 }
    }

    pub async fn wait(&mut self) {
        if self.waits == 1 && self.more_turns > 0 {
            self.more_turns -= 1;
        } else {
            self.waits += 1;
        }
        if self.waits == 1 {
            std::thread::yield_now();
            tokio::task::yield_now().await;
        } else {
            // A timer fires on the next whole millisecond.
            let naps = (self.waits - 2).min(40);
            sleep(Duration::from_micros(100 + 250 * u64::from(naps))).await;
        }
    }
}
