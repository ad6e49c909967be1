//! When a screen has settled, from what is seen of its program. Nothing here does I/O.
//!
//! The rule is that the keys are read, the output is drained, and every thread waits, one of them for the terminal.
//! All else here is about timers, which could fire on either side of the moment at which a screen is taken.

use std::time::Duration;

use tokio::time::Instant;

use crate::session::system::{Pending, Rest, Work};

/// Timers up to this length are waited out at the end of a line.
const SHORT_TIMER: Duration = Duration::from_millis(105);
/// Vim's `timeoutlen` is a second unless it is set, and its `updatetime`, which has nothing to do with keys, is four.
const LONGEST_ESCAPE_TIMER: Duration = Duration::from_secs(2);
/// A timer fires a little after its time.
const SLACK: Duration = Duration::from_millis(1);
/// A program that is not seen at rest for longer has done some work, whose result may wait for a timer.
const LONGEST_TICK: Duration = Duration::from_millis(25);
/// Short timers that go on for longer than this are not going to stop.
const LONGEST_ANIMATION: Duration = Duration::from_secs(1);
/// After this long with nothing new on the screen, a program that sleeps in short turns is taken to poll for its keys,
/// and any that sleeps may be interrupted.
const QUIET: Duration = Duration::from_millis(300);
/// How long a program may stay at work before it gets its next key all the same.
const LONGEST_BEFORE_KEY: Duration = Duration::from_secs(2);
/// The pace of typing, for a program that never rests.
const BETWEEN_KEYS: Duration = Duration::from_millis(20);
/// A program that sends updates for this long as it starts, and never rests, is not going to stop.
const LONGEST_UPDATING: Duration = Duration::from_millis(500);

/// What has been learned of how one program waits.
#[derive(Debug, Default)]
pub(super) struct Habits {
    /// How many short timers it always has.
    ticks: usize,
    /// How many of its threads are always in a longer sleep.
    sleeps: usize,
    /// Its screen never stays as it is.
    animates: bool,
    /// It looks for keys between short sleeps, and is never seen to wait for them.
    polls: bool,
    /// It was not ready for a key when last waited for.
    pub is_restless: bool,
    /// It has not been at rest since it started.
    has_never_rested: bool,
    /// Those at its last rest.
    timers: Vec<Pending>,
}

impl Habits {
    /// Whether its screen stays as it is until something happens.
    pub fn is_calm(&self) -> bool {
        !self.is_restless && !self.animates
    }
}

/// What is waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    FirstScreen,
    /// Readiness for another key of the same line.
    NextKey,
    /// The same for a key that interrupts, which needs no reader.
    Interruption,
    /// That the program has taken an Escape for a key of its own.
    EscapeOver,
    EndOfLine,
    /// The end of a line that is followed by a key that interrupts.
    LineBeforeInterruption,
    /// As the end of a line, once awaited text has appeared. The program need not come to rest.
    AfterText,
}

/// One look at a program that has read all its keys.
pub(super) struct Look<'a> {
    pub now: Instant,
    /// None while any of it runs, or output is still coming.
    pub rest: Option<&'a Rest>,
    /// When the screen was last seen to change, if it has in this wait.
    pub changed_at: Option<Instant>,
    /// The synchronized updates that have ended since the keys were read.
    pub updates: u64,
    pub is_in_update: bool,
    pub is_blank: bool,
}

impl Look<'_> {
    fn unchanged_since(&self, start: Instant) -> Duration {
        self.now.duration_since(self.changed_at.map_or(start, |changed_at| changed_at.max(start)))
    }
}

/// A stretch of time in which a program only ever waited for the same number of short timers.
struct Stillness {
    since: Instant,
    last_seen: Instant,
    timers: usize,
    longest_timer: Duration,
}

/// One wait.
pub(super) struct Settling {
    goal: Goal,
    /// The longest sleep that is waited out.
    linger: Duration,
    /// When the keys were seen to be read and, for a first screen, something was drawn.
    begun: Option<Instant>,
    /// When it was first at rest, with no long sleep to wait out.
    first_rest: Option<Instant>,
    /// Until when long sleeps are waited out.
    sleeps_end: Option<Instant>,
    stillness: Option<Stillness>,
    /// When the timer that is being waited out has fired, and how many did before it.
    timer_end: Option<Instant>,
    timers_fired: usize,
}

impl Settling {
    pub fn new(goal: Goal, linger: Duration) -> Self {
        Self {
            goal,
            linger,
            begun: None,
            first_rest: None,
            sleeps_end: None,
            stillness: None,
            timer_end: None,
            timers_fired: 0,
        }
    }

    pub fn is_over(&mut self, look: &Look, habits: &mut Habits) -> bool {
        if self.goal != Goal::FirstScreen || !look.is_blank {
            self.begun.get_or_insert(look.now);
        }
        let Some(rest) = look.rest.filter(|rest| self.is_ready_for_key(rest, look, habits)) else {
            return self.is_over_without_rest(look, habits);
        };
        habits.is_restless = false;
        habits.has_never_rested = false;
        let is_over = self.is_over_at_rest(rest, look, habits);
        if is_over {
            habits.timers.clone_from(&rest.timers);
        }
        is_over
    }

    /// Whether threads that all wait are waiting for the tester.
    fn is_ready_for_key(&self, rest: &Rest, look: &Look, habits: &mut Habits) -> bool {
        if rest.is_on_terminal {
            habits.polls = false;
            return true;
        }
        if self.goal == Goal::FirstScreen {
            habits.polls |= has_short_timer(rest) && self.is_quiet(look);
        }
        habits.polls && has_short_timer(rest)
    }

    fn is_quiet(&self, look: &Look) -> bool {
        self.begun.is_some_and(|begun| look.unchanged_since(begun) >= QUIET)
    }

    fn is_over_at_rest(&mut self, rest: &Rest, look: &Look, habits: &mut Habits) -> bool {
        let goal = self.goal;
        match goal {
            Goal::NextKey | Goal::Interruption => return true,
            Goal::EscapeOver => return self.have_new_timers_fired(rest, look, habits),
            // It may be waiting for the answer to a question that this terminal does not know.
            Goal::FirstScreen if look.is_blank && !self.have_new_timers_fired(rest, look, habits) => return false,
            Goal::FirstScreen | Goal::EndOfLine | Goal::LineBeforeInterruption | Goal::AfterText => {}
        }
        if !self.have_long_sleeps_ended(rest, look.now, habits) {
            self.first_rest = None;
            return false;
        }
        let rested = look.now.duration_since(*self.first_rest.get_or_insert(look.now));
        let is_endless = rested > LONGEST_ANIMATION;
        (!look.is_in_update || is_endless) && self.have_short_timers_fired(rest, look, is_endless, habits)
    }

    /// Whether no more threads sleep than always do.
    fn have_long_sleeps_ended(&mut self, rest: &Rest, now: Instant, habits: &mut Habits) -> bool {
        let is_long = |length: &Duration| *length > SHORT_TIMER && *length <= self.linger;
        let sleeps = rest.timers.iter().filter(|timer| matches!(timer.work, Work::Sleep(_)));
        let sleeps: Vec<_> = sleeps.filter_map(|timer| timer.work.wait()).filter(is_long).collect();
        let Some(longest) = sleeps.iter().max().filter(|_| sleeps.len() > habits.sleeps) else { return true };
        // A thread that goes back to sleep as the program starts is a clock. After a key, it may be at work in steps.
        let allowed = if self.goal == Goal::FirstScreen { *longest + SLACK } else { self.linger };
        let has_waited = now > *self.sleeps_end.get_or_insert(now + allowed);
        if has_waited {
            habits.sleeps = sleeps.len();
        }
        has_waited
    }

    /// Whether there are none, or they have fired and drawn nothing new.
    fn have_short_timers_fired(&mut self, rest: &Rest, look: &Look, is_endless: bool, habits: &mut Habits) -> bool {
        let Some(longest_timer) = longest_up_to(SHORT_TIMER, &rest.timers) else { return true };
        let now = look.now;
        let timers = rest.timers.iter().filter(|timer| timer.work.wait() <= Some(SHORT_TIMER)).count();
        self.stillness.take_if(|it| it.timers != timers || now.duration_since(it.last_seen) > LONGEST_TICK);
        let stillness = self.stillness.get_or_insert(Stillness { since: now, last_seen: now, timers, longest_timer });
        stillness.last_seen = now;
        stillness.longest_timer = stillness.longest_timer.max(longest_timer);
        let needed = match self.goal {
            _ if timers <= habits.ticks => stillness.longest_timer,
            Goal::FirstScreen => (stillness.longest_timer * 2).max(SHORT_TIMER / 2),
            // A timer that a key has set off is most likely for some work.
            _ => LONGEST_ANIMATION,
        };
        let still =
            if habits.animates { now.duration_since(stillness.since) } else { look.unchanged_since(stillness.since) };
        if still <= needed + SLACK && !is_endless {
            return false;
        }
        habits.animates |= is_endless && look.changed_at.is_some_and(|at| now.duration_since(at) < QUIET);
        habits.ticks = habits.ticks.max(timers);
        true
    }

    /// Whether the timers that the last key has set are over. One may set off another.
    fn have_new_timers_fired(&mut self, rest: &Rest, look: &Look, habits: &Habits) -> bool {
        // A program that has drawn its answer, and waits just as it did before, is done with the key.
        let is_usual = |timer: &Pending| {
            look.changed_at.is_some() && habits.timers.contains(timer) && timer.work.wait() > Some(SHORT_TIMER)
        };
        let new: Vec<_> = rest.timers.iter().copied().filter(|timer| !is_usual(timer)).collect();
        let Some(timer) = longest_up_to(LONGEST_ESCAPE_TIMER, &new) else { return true };
        if self.timer_end.take_if(|end| look.now > *end).is_some() {
            self.timers_fired += 1;
        }
        self.timer_end.get_or_insert(look.now + timer + SLACK);
        let always_has_one = longest_up_to(LONGEST_ESCAPE_TIMER, &habits.timers).is_some();
        self.timers_fired >= if always_has_one { 1 } else { 2 }
    }

    fn is_over_without_rest(&mut self, look: &Look, habits: &mut Habits) -> bool {
        /// The first may have been begun before the keys were read.
        const UPDATES_AFTER_KEYS: u64 = 3;
        const UPDATES_AT_START: u64 = 10;
        let Some(waited) = self.begun.map(|begun| look.now.duration_since(begun)) else { return false };
        let is_asleep = look.rest.is_some();
        let is_over = match self.goal {
            Goal::FirstScreen => {
                let keeps_updating = look.updates >= UPDATES_AT_START && waited >= LONGEST_UPDATING;
                let has_rested = self.first_rest.or(self.sleeps_end).is_some();
                habits.has_never_rested = !has_rested && (keeps_updating || waited >= LONGEST_BEFORE_KEY);
                habits.has_never_rested
            }
            // A program that has rested before is at work on the keys, however many updates tell of its progress.
            Goal::EndOfLine => habits.has_never_rested && look.updates >= UPDATES_AFTER_KEYS && waited >= SHORT_TIMER,
            Goal::Interruption if is_asleep => return true,
            Goal::LineBeforeInterruption if is_asleep && self.is_quiet(look) => return true,
            Goal::AfterText if habits.is_restless => true,
            Goal::NextKey | Goal::Interruption if habits.is_restless => waited >= BETWEEN_KEYS,
            Goal::EscapeOver | Goal::LineBeforeInterruption if habits.is_restless => waited >= SHORT_TIMER,
            _ => waited >= LONGEST_BEFORE_KEY,
        };
        habits.is_restless |= is_over;
        is_over
    }
}

pub(super) fn has_short_timer(rest: &Rest) -> bool {
    longest_up_to(SHORT_TIMER, &rest.timers).is_some()
}

fn longest_up_to(limit: Duration, timers: &[Pending]) -> Option<Duration> {
    timers.iter().filter_map(|timer| timer.work.wait()).filter(|length| *length <= limit).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_terminal(timers: &[u64]) -> Option<Rest> {
        let timer = |ms: &u64| Pending { thread: 1, work: Work::Timer(Duration::from_millis(*ms)) };
        Some(Rest { is_on_terminal: true, timers: timers.iter().map(timer).collect() })
    }

    /// The millisecond at which a wait is over, if it is within 5 seconds. `seen` gives the rest at each.
    fn end_of(goal: Goal, habits: &mut Habits, updates: u64, seen: impl Fn(u64) -> Option<Rest>) -> Option<u64> {
        let start = Instant::now();
        let mut settling = Settling::new(goal, Duration::from_secs(2));
        (0..5000).find(|ms| {
            let rest = seen(*ms);
            let look = Look {
                now: start + Duration::from_millis(*ms),
                rest: rest.as_ref(),
                changed_at: Some(start),
                updates: updates * ms,
                is_in_update: false,
                is_blank: false,
            };
            settling.is_over(&look, habits)
        })
    }

    #[test]
    fn a_program_that_waits_with_a_long_timer_has_settled_at_once() {
        assert_eq!(end_of(Goal::EndOfLine, &mut Habits::default(), 0, |_| on_terminal(&[4000])), Some(0));
    }

    #[test]
    fn an_escape_is_over_when_its_timer_is() {
        let seen = |ms| on_terminal(&[if ms < 1000 { 1000 } else { 4000 }]);
        assert_eq!(end_of(Goal::EscapeOver, &mut Habits::default(), 0, seen), Some(1000));
    }

    #[test]
    fn an_escape_does_not_wait_for_the_timer_that_was_there_before() {
        let habits = &mut Habits::default();
        assert_eq!(end_of(Goal::FirstScreen, habits, 0, |_| on_terminal(&[1000])), Some(0));
        assert_eq!(end_of(Goal::EscapeOver, habits, 0, |_| on_terminal(&[1000])), Some(0));
    }

    #[test]
    fn a_program_that_ticks_gets_one_tick_after_each_line() {
        let habits = &mut Habits::default();
        assert_eq!(end_of(Goal::FirstScreen, habits, 0, |_| on_terminal(&[40])), Some(82));
        assert_eq!(end_of(Goal::EndOfLine, habits, 0, |_| on_terminal(&[40])), Some(42));
        assert_eq!(end_of(Goal::NextKey, habits, 0, |_| on_terminal(&[40])), Some(0));
    }

    #[test]
    fn a_timer_that_is_set_after_long_work_is_waited_out_too() {
        let habits = &mut Habits::default();
        end_of(Goal::FirstScreen, habits, 0, |_| on_terminal(&[15]));
        let seen = |ms| match ms {
            ..5 => on_terminal(&[15]),
            5..100 => None,
            100..133 => on_terminal(&[15, 33]),
            _ => on_terminal(&[15]),
        };
        assert_eq!(end_of(Goal::EndOfLine, habits, 0, seen), Some(150));
    }

    #[test]
    fn updates_end_a_line_only_in_a_program_that_has_never_rested() {
        let habits = &mut Habits::default();
        assert_eq!(end_of(Goal::FirstScreen, habits, 1, |_| None), Some(500));
        assert_eq!(end_of(Goal::EndOfLine, habits, 1, |_| None), Some(105));
        assert_eq!(end_of(Goal::EndOfLine, habits, 0, |_| on_terminal(&[])), Some(0));
        assert_eq!(end_of(Goal::EndOfLine, habits, 1, |_| None), None);
    }
}
