//! Simulated runs: the judgement of noise, the sampling policy and the pool of evidence, with no processes.

pub mod kinds;

use fastrand::Rng;
use gristmill::compare::{Doubt, EvidencePool, Origin, Phase, Progress, Showing, judge_alone, next_request};
use gristmill::model::{Outcome, Pair, Period, Side};
use kinds::{Kind, Session};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// The new version words another line of the same output differently.
    Beside,
    /// The new version has the kind's regression.
    Planted,
    /// The same steady change as `Beside`, in a test with no noise.
    Alone,
}

/// One simulated test and its sessions so far.
pub struct Test {
    name: String,
    kind: &'static Kind,
    change: Change,
    random: Rng,
    now: i64,
    texts: Pair<Vec<Vec<u8>>>,
    periods: Pair<Vec<Period>>,
    pub outcome: Outcome,
    doubt: Doubt,
    /// Whether its first two sessions were unequal, without which nothing more is run.
    pub was_unequal: bool,
}

impl Test {
    pub fn new(kind: &'static Kind, change: Change, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            name: format!("{seed:020}"),
            kind,
            change,
            now: 1_800_000_000_000 + random.i64(0..1 << 36),
            random,
            texts: Pair::default(),
            periods: Pair::default(),
            outcome: Outcome::Same,
            doubt: Doubt::default(),
            was_unequal: false,
        }
    }

    pub fn sessions(&self) -> usize {
        self.texts.old.len() + self.texts.new.len()
    }

    pub fn differs(&self) -> bool {
        self.outcome == Outcome::Differs
    }

    /// Starts a session now, and gives the time at which it ends.
    fn session(&mut self, side: Side) -> i64 {
        let end = self.now + self.kind.session_ms + self.random.i64(0..=self.kind.session_ms / 4);
        let is_planted = side == Side::New && self.change == Change::Planted;
        let mut session = Session { random: &mut self.random, second: end as u64 / 1000, is_planted };
        let mut text = if self.change == Change::Alone { String::new() } else { (self.kind.print)(&mut session) };
        if matches!(self.change, Change::Beside | Change::Alone) {
            text += if side == Side::New { "Sorry: no such field\n" } else { "Error: no such field\n" };
        }
        self.texts[side].push(text.into_bytes());
        self.periods[side].push(Period { start: self.now, end, utc_offset: 0 });
        end
    }

    fn judge(&mut self, pool: &mut EvidencePool) {
        let origin = Origin { commands: self.kind.name.into(), inputs: self.kind.name.into(), ..Origin::default() };
        let (outcome, doubt) = judge_alone(self.texts.as_ref().map(Vec::as_slice), &origin);
        let pairs = self.texts.old.len().min(self.texts.new.len());
        pool.note(Showing { test: &self.name, pairs, doubt: &doubt, before: &self.doubt });
        self.outcome = outcome;
        self.doubt = doubt;
    }

    fn begin(&mut self, pool: &mut EvidencePool) {
        for side in Side::BOTH {
            // Other tests have their turns in between.
            self.now = self.session(side) + self.random.i64(0..=8 * self.kind.session_ms);
        }
        self.judge(pool);
        self.was_unequal = self.differs();
    }

    /// Takes samples for as long as the policy asks for them. False if it asked for none.
    fn settle(&mut self, pool: &mut EvidencePool, phase: Phase) -> bool {
        let before = self.sessions();
        loop {
            let advice = pool.advice(&self.name, &self.doubt, phase);
            let Some(request) = next_request(&self.doubt, &Progress::of(self.periods.clone()), advice) else {
                return self.sessions() > before;
            };
            self.now += request.pause.as_millis() as i64;
            while self.texts.new.len() < request.samples.new {
                let round = self.texts.new.len();
                self.now = self.session(Side::Old).max(self.session(Side::New));
                // Sessions that ran side by side have the same index.
                self.texts.old[round..].rotate_right(1);
            }
            while self.texts.old.len() < request.samples.old {
                self.now = self.session(Side::Old);
            }
            self.judge(pool);
        }
    }

    /// Whether it would show a change other than the steady one beside its noise.
    pub fn has_false_change(&self) -> bool {
        let without_it = |text: &Vec<u8>| bstr::ByteSlice::replace(text.as_slice(), "Sorry", "Error");
        let new: Vec<_> = self.texts.new.iter().map(without_it).collect();
        judge_alone(Pair { old: &self.texts.old, new: &new }, &Origin::default()).0 == Outcome::Differs
    }
}

/// Runs the tests in order, as one suite.
pub fn run(tests: &mut [Test]) {
    let mut pool = EvidencePool::default();
    for test in tests.iter_mut() {
        test.begin(&mut pool);
        test.settle(&mut pool, Phase::Open);
    }
    let mut has_taken_more = true;
    while has_taken_more {
        has_taken_more = false;
        for test in tests.iter_mut() {
            // The rest of the suite has run meanwhile.
            test.now += 3000;
            has_taken_more |= test.settle(&mut pool, Phase::Complete);
        }
    }
}

/// A suite of one test.
pub fn alone(kind: &'static Kind, change: Change, seed: u64) -> Test {
    let mut tests = [Test::new(kind, change, seed)];
    run(&mut tests);
    let [test] = tests;
    test
}

/// A suite with each kind several times: alone, beside a steady change and with its regression, among tests that have
/// only that steady change.
fn mixed_suite(kinds: &'static [Kind], seed: u64) -> Vec<Test> {
    let changes = [Change::None, Change::None, Change::None, Change::Beside, Change::Planted, Change::Alone];
    let tests = kinds.iter().flat_map(|kind| changes.map(|change| (kind, change)));
    tests.zip(0..).map(|((kind, change), index)| Test::new(kind, change, (seed << 16) + index)).collect()
}

/// The names of the kinds whose tests have another outcome when the suite is shuffled.
pub fn depending_on_order(kinds: &'static [Kind], seed: u64) -> Vec<&'static str> {
    let mut in_order = mixed_suite(kinds, seed);
    let mut shuffled = mixed_suite(kinds, seed);
    Rng::with_seed(seed).shuffle(&mut shuffled);
    run(&mut in_order);
    run(&mut shuffled);
    shuffled.sort_by(|one, other| one.name.cmp(&other.name));
    let unlike = in_order.iter().zip(&shuffled).filter(|(one, other)| one.outcome != other.outcome);
    unlike.map(|(test, _)| test.kind.name).collect()
}
