//! A change in how a process ended, where the session went on.

use super::pattern::Likeness;
use crate::compare::channels::StageRecord;
use crate::compare::{Samples, Section, summary};
use crate::model::{Exit, Observation, Severity, Stage};

/// The crash that only one version has at `stage`, if there is one.
pub(super) fn crash(samples: &Samples, stage: Stage) -> Option<Likeness> {
    let crashes = |sessions: &[std::sync::Arc<Observation>]| -> Vec<Exit> {
        let exits = sessions.iter().flat_map(|session| StageRecord::of(session, stage).exits().collect::<Vec<_>>());
        exits.filter(|exit| is_sudden(*exit)).collect()
    };
    let old = crashes(&samples.old);
    let new = crashes(&samples.new);
    if let Some(crash) = new.iter().find(|exit| !old.contains(exit)) {
        return Some(Likeness::new(Severity::Crash, format!("crash: {}", crash.brief()), &("crash", crash)));
    }
    let gone = old.iter().find(|exit| !new.contains(exit))?;
    Some(Likeness::new(Severity::Ending, format!("no more crash: {}", gone.brief()), &("no more crash", gone)))
}

/// Any signal but the two that a reader's leaving and Gristmill's hanging up bring on.
fn is_sudden(exit: Exit) -> bool {
    matches!(exit, Exit::Signal(signal) if signal != libc::SIGPIPE && signal != libc::SIGHUP)
}

pub(super) fn other_status(section: &Section) -> Likeness {
    let title = summary::first_change(&section.old, &section.new).replace("→ exit status ", "→ ");
    Likeness::new(Severity::Ending, title, &("exit", &section.old, &section.new))
}
