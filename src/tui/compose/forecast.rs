//! How large a composition is, and how long it should take on a pair.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::time::Duration;

use crate::model::text::counted;
use crate::session::Pool;
use crate::store::Store;
use crate::tui::shared::Results;
use crate::workspace::StepLine;

/// How many stored sessions are opened to learn where their time went.
const SAMPLES: usize = 9;
/// A session this many times longer than the typical one owes that to its grain, and not to a busy machine.
const SLOW: u32 = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Forecast {
    pub tests: usize,
    pub grains: usize,
    /// None before the first run.
    pub time: Option<Duration>,
}

pub(super) struct Forecaster(Option<Costs>);

struct Costs {
    /// What a session takes apart from its grains: the price of a small granularity.
    reset: Duration,
    typical_grain: Duration,
    /// The whole session of each grain that has run alone.
    alone: HashMap<String, Duration>,
    /// How many sessions run at once.
    jobs: usize,
}

impl Forecaster {
    /// A store that cannot be read gives no times. The preview says what is wrong with it.
    pub fn new(results: &Results) -> Self {
        Self(results.existing().ok().flatten().and_then(|store| Costs::learn(&store)))
    }

    pub fn of(&self, tests: &[Vec<StepLine>]) -> Forecast {
        let time = self.0.as_ref().map(|costs| costs.of(tests));
        Forecast { tests: tests.len(), grains: tests.iter().map(Vec::len).sum(), time }
    }
}

impl Costs {
    fn learn(store: &Store) -> Option<Self> {
        let alone = store.grain_times().ok()?;
        let mut names: Vec<_> = alone.keys().collect();
        names.sort_unstable();
        let session = |name: &&String| {
            let recent = store.recent(name, 1).ok()?.pop()?;
            store.observation(recent.result.samples.old.first()?).ok()
        };
        let sessions: Vec<_> = names.iter().step_by(names.len().div_ceil(SAMPLES).max(1)).filter_map(session).collect();
        let resets = sessions.iter().map(|it| it.elapsed.saturating_sub(it.grains.iter().map(|it| it.elapsed).sum()));
        let grains = sessions.iter().flat_map(|session| &session.grains).map(|grain| grain.elapsed);
        Some(Self { reset: median(resets)?, typical_grain: median(grains)?, alone, jobs: Pool::default_jobs() })
    }

    fn of(&self, tests: &[Vec<StepLine>]) -> Duration {
        let grain = |step: &StepLine| match self.alone.get(&step.grain) {
            Some(alone) if *alone > (self.reset + self.typical_grain) * SLOW => *alone - self.reset,
            _ => self.typical_grain,
        };
        let sessions = || tests.iter().map(|steps| self.reset + steps.iter().map(grain).sum::<Duration>());
        // Each test runs on both versions, and no number of jobs shortens the longest.
        (sessions().sum::<Duration>() * 2 / self.jobs as u32).max(sessions().max().unwrap_or_default())
    }
}

fn median(times: impl Iterator<Item = Duration>) -> Option<Duration> {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// A time, no more exactly than an estimate deserves.
pub(super) fn roughly(time: Duration) -> String {
    match time.as_secs_f64() {
        ..0.95 => format!("{:.2} s", time.as_secs_f64().max(0.01)),
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds => format!("{:.1} h", seconds / 3600.0),
    }
}

impl Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} · {} · ", counted(self.tests, "test"), counted(self.grains, "grain"))?;
        match self.time {
            Some(time) => write!(f, "about {} on a pair", roughly(time)),
            None => f.write_str("the first run will give a time"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coarse_tests_save_resets_and_a_slow_grain_stays_slow() {
        let ms = Duration::from_millis;
        let alone = HashMap::from([("slow".to_owned(), ms(5100)), ("unlucky".to_owned(), ms(200))]);
        let costs = Costs { reset: ms(100), typical_grain: ms(1), alone, jobs: 2 };
        let step = |grain: &str| StepLine { grain: grain.to_owned(), ..StepLine::default() };
        assert_eq!(costs.of(&vec![vec![step("unlucky")]; 64]), ms(64 * 101));
        assert_eq!(costs.of(&vec![vec![step("new"); 16]; 4]), ms(4 * 116));
        assert_eq!(Costs { jobs: 64, ..costs }.of(&[vec![step("slow"), step("new")]]), ms(5101));
    }
}
