//! Carrying out one line of a screen's grain.

use super::program::{Program, Stop};
use super::settling::Goal;
use crate::model::{Input, Result, Sent};
use crate::session::state::SessionState;
use crate::session::timeout::Deadline;
use crate::terminal::{Key, Screen};
use crate::workspace::config::Pattern;

/// What came of one input.
pub(super) struct Answer {
    pub sent: Sent,
    /// None for the screen that shows now.
    pub screen: Result<Option<Screen>, Stop>,
    /// False if the program ended before its last key, or without the text that was waited for.
    pub is_whole: bool,
}

pub(super) async fn press_line(
    program: &mut Program,
    state: &mut SessionState<'_>,
    sent: Sent,
    mut keys: &[Key],
    goal: Option<Goal>,
    deadline: &mut Deadline,
) -> Answer {
    let mut pressed = press_all(program, state, &mut keys, deadline).await;
    if let Some(goal) = goal.filter(|_| pressed.is_ok()) {
        pressed = program.settle(state, goal, deadline).await;
    }
    Answer { sent, screen: pressed.map(|()| None), is_whole: keys.is_empty() }
}

/// `goal` is what a line of keys in its place would have.
pub(super) async fn await_text(
    program: &mut Program,
    state: &mut SessionState<'_>,
    source: &str,
    goal: Option<Goal>,
    deadline: &mut Deadline,
) -> Result<Answer> {
    let pattern = Pattern::new(source)?.0;
    let goal = if goal == Some(Goal::LineBeforeInterruption) { Goal::Interruption } else { Goal::AfterText };
    let screen = program.wait_for(state, &pattern, goal, deadline).await.map(Some);
    let has_exited = matches!(screen, Err(Stop::Exited(_)));
    let is_whole = !has_exited || pattern.is_match(program.display.screen().text().as_bytes());
    Ok(Answer { sent: Sent::Wait(source.to_owned()), screen, is_whole })
}

/// What to wait for after a line that `next` follows. None if that does the waiting.
pub(super) fn goal_before(next: Option<&Input>) -> Option<Goal> {
    let interrupts = match next {
        Some(Input::Wait(_)) => return None,
        Some(Input::Key(key)) => key.interrupts(),
        Some(Input::Line(line)) => Key::all_in(line).is_ok_and(|keys| keys.first().is_some_and(Key::interrupts)),
        Some(Input::Resize(_)) | None => false,
    };
    Some(if interrupts { Goal::LineBeforeInterruption } else { Goal::EndOfLine })
}

/// Presses one key after the other, as a person would, and takes each off `keys`.
pub(super) async fn press_all(
    program: &mut Program,
    state: &mut SessionState<'_>,
    keys: &mut &[Key],
    deadline: &mut Deadline,
) -> Result<(), Stop> {
    while let Some(key) = keys.split_off_first() {
        program.press(key)?;
        let goal = match keys.first() {
            _ if key.is_ambiguous() => Goal::EscapeOver,
            Some(next) if next.interrupts() => Goal::Interruption,
            Some(_) => Goal::NextKey,
            None => break,
        };
        program.settle(state, goal, deadline).await?;
        // The timeout is for one key, since a line may have any number of them.
        *deadline = Deadline::after(deadline.at - deadline.begun);
    }
    Ok(())
}
