//! Following a run to its end, and printing how it came out.

use super::context::{Interrupts, Invocation, tell};
use super::interrupts::wound_up;
use super::progress::Progress;
use crate::model::{Outcome, Problem, Result};
use crate::report::{self, Report, Status};
use crate::run::{End, Event, Run};
use crate::store::Store;

/// Shows a run's progress until it ends, and stops it at an interrupt.
pub(super) async fn follow(mut run: Run, interrupts: &mut Interrupts) -> Result<(Report, End)> {
    let (mut progress, mut planned, mut results) = (Progress::new(), None, Vec::new());
    let lost = || Problem::new("the run ended unexpectedly");
    loop {
        let event = tokio::select! {
            biased;
            () = interrupts.next() => {
                run.control.stop();
                continue;
            }
            event = run.events.recv() => event.ok_or_else(lost)?,
        };
        progress.follow(&event);
        match event {
            Event::Planned { run, .. } => planned = Some(run),
            Event::Ready { kept } => results = kept,
            Event::Finished(result) => results.push(result),
            Event::Revised { result, .. } => result.replace_in(&mut results),
            Event::Ended(end) => {
                let (end, mut record) = (end?, planned.ok_or_else(lost)?);
                record.finished = record.finished.or((end == End::Finished).then(jiff::Timestamp::now));
                return Ok((Report::new(record, results), end));
            }
            _ => {}
        }
    }
}

/// Prints how a run came out, and what to do next.
pub(super) fn print(
    invocation: &Invocation,
    store: &Store,
    (report, end): (&Report, End),
    tells_why: bool,
) -> Result<()> {
    let decisions = store.decisions(report.run.id).unwrap_or_default();
    let text = |out: &mut _| {
        report::selection::summary(out, report, &decisions, tells_why)?;
        report::text::summary(out, report)
    };
    invocation.print(|| report::selection::run(report, &decisions), text)?;
    advise(report, end);
    if end == End::Stopped {
        wound_up();
    }
    Ok(())
}

fn advise(report: &Report, end: End) {
    let has = |outcome| report.results.iter().any(|result| result.outcome == outcome);
    if end == End::Stopped {
        tell(&format!("Stopped. What finished is kept, and `gristmill run --resume {}` does the rest.", report.run.id));
    }
    let has_details = has(Outcome::Differs) || has(Outcome::Error);
    if end == End::Finished && report.status() != Status::Clean && has_details {
        tell("`gristmill diff` shows the details, `gristmill groups` the causes, and `gristmill` opens the workbench.");
    }
    if has(Outcome::Noisy) {
        tell("`gristmill noise` proposes masks for the noise.");
    }
}
