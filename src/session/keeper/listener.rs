//! Waiting for a server to open its port.

use std::time::{Duration, Instant};

use crate::session::system::{Listener, Pid, SYSTEM};

const SHORTEST_LOOK: Duration = Duration::from_micros(500);
const LONGEST_LOOK: Duration = Duration::from_millis(10);

/// No event says that a port has opened, so this looks: first when the last server was ready, then at growing intervals.
pub(super) struct ListenerProbe {
    awaited: Option<Awaited>,
    usual_wait: Duration,
}

struct Awaited {
    port: u16,
    server: Pid,
    since: Instant,
    looks: u32,
}

impl ListenerProbe {
    pub fn new() -> Self {
        Self { awaited: None, usual_wait: SHORTEST_LOOK }
    }

    pub fn wait_for(&mut self, port: u16, server: Pid) {
        self.awaited = Some(Awaited { port, server, since: Instant::now(), looks: 0 });
    }

    pub fn give_up(&mut self) {
        self.awaited = None;
    }

    /// How long until [`Self::look`] is due, if a port is awaited.
    pub fn next_look(&self) -> Option<Duration> {
        let Awaited { since, looks, .. } = self.awaited.as_ref()?;
        Some(if *looks == 0 { self.usual_wait } else { since.elapsed() / 4 }.clamp(SHORTEST_LOOK, LONGEST_LOOK))
    }

    /// Who listens on the awaited port, once anyone does.
    pub fn look(&mut self) -> Option<Listener> {
        let mut awaited = self.awaited.take()?;
        let listener = SYSTEM.listener(awaited.port, Some(awaited.server));
        if listener == Listener::Nobody {
            awaited.looks += 1;
            self.awaited = Some(awaited);
            return None;
        }
        // A first look that succeeds may have come late, so the next comes a little sooner.
        self.usual_wait =
            if awaited.looks == 0 { self.usual_wait * 7 / 8 } else { (self.usual_wait + awaited.since.elapsed()) / 2 };
        Some(listener)
    }
}
