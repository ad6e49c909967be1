//! When a screen has settled, from what is seen of its program. Nothing here does I/O.
//!
//! The rule is that the keys are read, the output is drained, and every thread waits, one of them for the terminal.
//! All else here is about timers, which could fire on either side of the moment at which a screen is taken.

use std::time::Duration;

use tokio::time::Instant;

use crate::session::system::{Pending, Rest, Work};

/// Timers up to this length are waited out at the end of a line.
const SHORT_TIMER: Duration = Duration::from_millis(105);
/// Vim's `timeoutlen` and ncurses' `ESCDELAY` are a second unless they are set.
const LONGEST_ESCAPE_TIMER: Duration = Duration::from_millis(1100);
/// A timer fires a little after its time.
const SLACK: Duration = Duration::from_millis(1);
/// A program that is not seen at rest for longer has done some work, whose result may wait for a timer.
const LONGEST_TICK: Duration = Duration::from_millis(25);
/// A screen that changes for longer than this is not going to stop.
const LONGEST_ANIMATION: Duration = Duration::from_secs(1);
/// After this long with nothing new on the screen, a program that sleeps in short turns is taken to poll for its keys,
/// and any that sleeps may be interrupted.
const QUIET: Duration = Duration::from_millis(300);
/// How long a program may stay at work before it gets its next key all the same.
const LONGEST_BEFORE_KEY: Duration = Duration::from_secs(2);
/// The pace of typing, for a program that never rests.
const BETWEEN_KEYS: Duration = Duration::from_millis(20);
/// How long a program gets to finish the screen on which the awaited text has appeared, or a series of updates to stop.
const LONGEST_DRAWING: Duration = Duration::from_millis(500);

/// What has been learned of how one program waits.
#[derive(Debug, Default)]
pub(super) struct Habits {
    /// How many short timers it always has.
    ticks: usize,
    /// Its screen never stays as it is.
    animates: bool,
    /// It always has a thread or a child in a longer sleep.
    sleeps: bool,
    /// It looks for keys between short sleeps, and is never seen to wait for them.
    polls: bool,
    /// It was not at rest when last waited for.
    is_restless: bool,
    /// It has not been at rest since it started.
    has_never_rested: bool,
    /// Those at its last rest.
    timers: Vec<Pending>,
}

/// What is waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    FirstScreen,
    /// Readiness for another key of the same line.
    NextKey,
    /// The same for a key that interrupts, which needs no reader.
    Interruption,
    /// The end of a line that is followed by such a key.
    LineBeforeInterruption,
    /// That the program has taken an Escape for a key of its own.
    EscapeOver,
    EndOfLine,
    /// The rest of the screen on which awaited text has appeared.
    EndOfDrawing,
}

/// One look at a program that has read all its keys.
pub(super) struct Look<'a> {
    pub now: Instant,
    /// None while any of it runs, or output is still coming.
    pub rest: Option<&'a Rest>,
    /// When the screen was last seen to change.
    pub changed_at: Instant,
    /// The synchronized updates that have ended since the keys were read.
    pub updates: u64,
    pub is_in_update: bool,
    pub is_blank: bool,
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
    first_rest: Option<Instant>,
    stillness: Option<Stillness>,
    /// When the timer that is being waited out has fired, and how many did before it.
    timer_end: Option<Instant>,
    timers_fired: usize,
}

impl Settling {
    pub fn new(goal: Goal, linger: Duration) -> Self {
        Self { goal, linger, begun: None, first_rest: None, stillness: None, timer_end: None, timers_fired: 0 }
    }

    pub fn is_over(&mut self, look: &Look, habits: &mut Habits) -> bool {
        if self.goal != Goal::FirstScreen || !look.is_blank {
            self.begun.get_or_insert(look.now);
        }
        if let Some(rest) = look.rest.filter(|rest| self.is_ready(rest, look, habits)) {
            habits.is_restless = false;
            habits.has_never_rested = false;
            let is_over = self.is_over_at_rest(rest, look, habits);
            if is_over {
                habits.timers.clone_from(&rest.timers);
            }
            return is_over;
        }
        self.is_over_without_rest(look, habits)
    }

    /// Whether threads that all wait are waiting for the tester.
    fn is_ready(&self, rest: &Rest, look: &Look, habits: &mut Habits) -> bool {
        if rest.is_on_terminal || matches!(self.goal, Goal::Interruption | Goal::EndOfDrawing) {
            habits.polls &= !rest.is_on_terminal;
            return true;
        }
        let has_short_timer = has_short_timer(rest);
        let is_quiet = self.begun.is_some_and(|begun| look.now.duration_since(begun.max(look.changed_at)) >= QUIET);
        match self.goal {
            Goal::FirstScreen => habits.polls |= has_short_timer && is_quiet,
            Goal::LineBeforeInterruption if is_quiet => return true,
            _ => {}
        }
        habits.polls && has_short_timer
    }

    fn is_over_at_rest(&mut self, rest: &Rest, look: &Look, habits: &mut Habits) -> bool {
        let first_rest = *self.first_rest.get_or_insert(look.now);
        let rested = look.now.duration_since(first_rest);
        let is_half_drawn = look.is_in_update && rested < LONGEST_ANIMATION;
        match self.goal {
            Goal::NextKey | Goal::Interruption => true,
            Goal::EndOfDrawing => !is_half_drawn,
            Goal::EscapeOver => self.have_new_timers_fired(rest, look.now, habits),
            // It may be waiting for the answer to a question that this terminal does not know.
            Goal::FirstScreen if look.is_blank => self.have_new_timers_fired(rest, look.now, habits),
            Goal::FirstScreen => {
                habits.sleeps = self.has_long_sleep(rest);
                !is_half_drawn && self.have_short_timers_fired(rest, look, first_rest, habits)
            }
            Goal::LineBeforeInterruption if !rest.is_on_terminal && !habits.polls => true,
            Goal::EndOfLine | Goal::LineBeforeInterruption => {
                if self.has_long_sleep(rest) && !habits.sleeps {
                    habits.sleeps = rested > self.linger;
                    return false;
                }
                !is_half_drawn && self.have_short_timers_fired(rest, look, first_rest, habits)
            }
        }
    }

    fn has_long_sleep(&self, rest: &Rest) -> bool {
        let is_long = |length: Duration| length > SHORT_TIMER && length <= self.linger;
        rest.timers.iter().any(|timer| matches!(timer.work, Work::Sleep(length) if is_long(length)))
    }

    /// Whether there are none, or they have fired and drawn nothing new.
    fn have_short_timers_fired(&mut self, rest: &Rest, look: &Look, first_rest: Instant, habits: &mut Habits) -> bool {
        let Some(longest_timer) = longest_up_to(SHORT_TIMER, &rest.timers) else { return true };
        let now = look.now;
        let timers = rest.timers.iter().filter(|timer| timer.work.wait() <= Some(SHORT_TIMER)).count();
        self.stillness.take_if(|it| it.timers != timers || now.duration_since(it.last_seen) > LONGEST_TICK);
        let stillness = self.stillness.get_or_insert(Stillness { since: now, last_seen: now, timers, longest_timer });
        stillness.last_seen = now;
        stillness.longest_timer = stillness.longest_timer.max(longest_timer);
        // It takes more to believe that a new timer will always be there.
        let needed = SLACK
            + if timers <= habits.ticks {
                stillness.longest_timer
            } else {
                (stillness.longest_timer * 2).max(SHORT_TIMER / 2)
            };
        let since = if habits.animates { stillness.since } else { stillness.since.max(look.changed_at) };
        let is_endless = now.duration_since(first_rest) > LONGEST_ANIMATION;
        if now.duration_since(since) <= needed && !is_endless {
            return false;
        }
        habits.animates |= is_endless && now.duration_since(look.changed_at) < LONGEST_ANIMATION / 4;
        habits.ticks = timers;
        true
    }

    /// Whether the timers that the last key has set are over. One may set off another.
    fn have_new_timers_fired(&mut self, rest: &Rest, now: Instant, habits: &Habits) -> bool {
        let is_usual = |timer: &Pending| habits.timers.contains(timer) && timer.work.wait() > Some(SHORT_TIMER);
        let new: Vec<_> = rest.timers.iter().copied().filter(|timer| !is_usual(timer)).collect();
        let Some(timer) = longest_up_to(LONGEST_ESCAPE_TIMER, &new) else { return true };
        if self.timer_end.take_if(|end| now > *end).is_some() {
            self.timers_fired += 1;
        }
        self.timer_end.get_or_insert(now + timer + SLACK);
        let always_has_one = longest_up_to(LONGEST_ESCAPE_TIMER, &habits.timers).is_some();
        self.timers_fired >= if always_has_one { 1 } else { 2 }
    }

    fn is_over_without_rest(&mut self, look: &Look, habits: &mut Habits) -> bool {
        /// The first may have been begun before the keys were read.
        const UPDATES_AFTER_KEYS: u64 = 3;
        const UPDATES_AT_START: u64 = 10;
        let Some(waited) = self.begun.map(|begun| look.now.duration_since(begun)) else { return false };
        let is_over = match self.goal {
            Goal::FirstScreen => {
                let keeps_updating = look.updates >= UPDATES_AT_START && waited >= LONGEST_DRAWING;
                habits.has_never_rested = self.first_rest.is_none() && (keeps_updating || waited >= LONGEST_BEFORE_KEY);
                habits.has_never_rested
            }
            // A program that has rested before is at work on the keys, however many updates tell of its progress.
            Goal::EndOfLine => habits.has_never_rested && look.updates >= UPDATES_AFTER_KEYS,
            Goal::EndOfDrawing => habits.is_restless || waited >= LONGEST_DRAWING,
            Goal::NextKey | Goal::Interruption if habits.is_restless => waited >= BETWEEN_KEYS,
            Goal::EscapeOver if habits.is_restless => waited >= SHORT_TIMER,
            Goal::NextKey | Goal::Interruption | Goal::LineBeforeInterruption | Goal::EscapeOver => {
                waited >= LONGEST_BEFORE_KEY
            }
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
                changed_at: start,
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
        assert_eq!(end_of(Goal::EndOfLine, habits, 1, |_| None), Some(3));
        assert_eq!(end_of(Goal::EndOfLine, habits, 0, |_| on_terminal(&[])), Some(0));
        assert_eq!(end_of(Goal::EndOfLine, habits, 1, |_| None), None);
    }
}
