//! Keeping within a server's limits, and telling a limit that lasts from a failure that passes.

use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::connection::State as Connection;

use crate::model::{Problem, Result, Trouble};

/// Below this, the messages that hold no file might not fit.
const SMALLEST_PAYLOAD: usize = 8 << 10;
/// Larger messages would hold up the signs of life behind them.
const LARGEST_PIECE: usize = 256 << 10;
/// A server that restarts is whole again well within this.
const LASTING: Duration = Duration::from_secs(10);
/// A process that was frozen sees a long time pass between two failures.
const LASTING_FAILURES: usize = 5;

pub const LIMITS_HINT: &str = "look at the limits and permissions of the NATS server and of its account";

pub fn check_payload(client: &Client) -> Result<()> {
    let limit = client.max_payload();
    if limit < SMALLEST_PAYLOAD {
        let problem = Problem::new(format!("the NATS server takes no message of over {limit} bytes"));
        return Err(problem.hint(format!("set its `max_payload` to {SMALLEST_PAYLOAD} or more")).into());
    }
    Ok(())
}

/// How many bytes of a file or a transcript one message may hold. The rest is room for what goes with them.
pub fn piece_size(client: &Client) -> usize {
    (client.max_payload() / 2).clamp(1, LARGEST_PIECE)
}

/// The failures in a row of something that is tried again and again.
#[derive(Default)]
pub struct Failures {
    first: Option<Instant>,
    count: usize,
}

impl Failures {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Gives `trouble` back once the server has been in reach, and refusing, for too long.
    pub fn add(&mut self, client: &Client, trouble: Trouble) -> Result<()> {
        if client.connection_state() != Connection::Connected {
            self.clear();
            return Ok(());
        }
        self.count += 1;
        let first = self.first.get_or_insert_with(Instant::now);
        if self.count >= LASTING_FAILURES && first.elapsed() >= LASTING {
            return Err(Problem::new(trouble.to_string()).hint(LIMITS_HINT).into());
        }
        Ok(())
    }
}
