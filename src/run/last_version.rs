//! Whether the sessions of a run's last version are worth watching.
//!
//! They never come from the cache, so their manifests serve only if the run is resumed, or the version is later an old
//! one. For many quick sessions, running them again then costs less than watching them in every run.

use std::time::Duration;

use parking_lot::Mutex;

use super::{Engine, Request, Reuse};

/// So many are watched in any case.
const FIRST_SESSIONS: u32 = 200;
/// Watching adds a few hundredths to a session of this length.
const SLOW: Duration = Duration::from_millis(100);

pub(super) struct LastVersion {
    is_always_watched: bool,
    so_far: Mutex<Sessions>,
}

#[derive(Default)]
struct Sessions {
    count: u32,
    time: Duration,
}

impl LastVersion {
    pub fn of(engine: &Engine, request: &Request) -> Self {
        // A round of watch mode is a resumed run too.
        let will_be_reused = request.resumes.is_some() || request.subjects.len() == 1;
        Self { is_always_watched: will_be_reused || engine.remote.is_some(), so_far: Mutex::default() }
    }

    pub fn reuse(&self) -> Reuse {
        let so_far = self.so_far.lock();
        let is_worth_it = so_far.count < FIRST_SESSIONS || so_far.time >= SLOW * so_far.count;
        if self.is_always_watched || is_worth_it { Reuse::Fresh } else { Reuse::Never }
    }

    pub fn note(&self, elapsed: Duration) {
        let mut so_far = self.so_far.lock();
        so_far.count += 1;
        so_far.time += elapsed;
    }
}
