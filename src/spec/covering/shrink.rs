//! Running searches side by side until the effort is spent or a lower bound is met.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use fastrand::Rng;
use parking_lot::Mutex;

use super::greedy::Built;
use super::search::{Search, Temper};
use super::space::Space;
use crate::spec::model::{Cell, Row};

/// Each thread keeps counts for every combination, and all of them together keep no more than this.
const MOST_COUNTS: usize = 64_000_000;
/// After this many steps with no row saved, a search tries its other temper.
const PATIENCE: u64 = 150_000;

#[derive(Clone, Copy)]
pub(super) enum Until {
    Time(Instant),
    Steps(u64),
}

struct Race<'a> {
    space: &'a Space,
    required: &'a [Vec<Cell>],
    until: Until,
    lower_bound: usize,
    best: Mutex<Vec<Row>>,
    /// The length of `best`, which every step looks at.
    fewest: AtomicUsize,
}

pub(super) fn shrink(space: &Space, built: Built, required: &[Vec<Cell>], until: Until, rng: &mut Rng) -> Vec<Row> {
    let Built { rows, lower_bound } = built;
    let race = Race { space, required, until, lower_bound, fewest: rows.len().into(), best: Mutex::new(rows) };
    let threads = match until {
        Until::Time(_) => std::thread::available_parallelism().map_or(1, usize::from),
        // Threads would race, and the same steps must give the same array.
        Until::Steps(_) => 1,
    };
    std::thread::scope(|scope| {
        for lane in 0..threads.min(MOST_COUNTS / space.combinations.max(1)) {
            let (race, rng) = (&race, rng.fork());
            scope.spawn(move || race.run(lane, rng));
        }
    });
    race.best.into_inner()
}

impl Race<'_> {
    fn fewest(&self) -> usize {
        self.fewest.load(Ordering::Relaxed)
    }

    fn is_over(&self, steps: u64) -> bool {
        self.fewest() <= self.lower_bound
            || match self.until {
                Until::Time(deadline) => steps.is_multiple_of(16) && Instant::now() >= deadline,
                Until::Steps(most) => steps >= most,
            }
    }

    fn run(&self, lane: usize, rng: Rng) {
        if self.is_over(0) {
            return;
        }
        let rows = self.best.lock().clone();
        let temper = if lane.is_multiple_of(2) { Temper::Weighted } else { Temper::Even };
        let mut search = Search::new(self.space, rows, self.required, temper, rng);
        let mut last_gain = 0;
        for step in (0..).take_while(|steps| !self.is_over(*steps)) {
            // A search that another has beaten keeps its own rows, so the searches stay unlike each other.
            if search.len() >= self.fewest() {
                search.drop_row();
                last_gain = step;
            } else if step - last_gain > PATIENCE {
                search.change_temper();
                last_gain = step;
            }
            search.step();
            if let Some(rows) = search.covering() {
                let mut best = self.best.lock();
                if rows.len() < best.len() {
                    self.fewest.store(rows.len(), Ordering::Relaxed);
                    *best = rows;
                }
            }
        }
    }
}
