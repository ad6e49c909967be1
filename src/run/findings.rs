//! What is the same for every test, and so is reported once for a pair: the banner, and the start state.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::{Engine, Sample, Trial};
use crate::compare::Focus;
use crate::model::{Ending, Outcome, Result, User};
use crate::subject::Subject;

/// The findings of a run that some test has taken on.
#[derive(Default)]
pub(super) struct Findings(Mutex<HashSet<(usize, String)>>);

impl Findings {
    /// Looks, in a test's first samples, into whatever no test has looked into for this pair. Gives what is worth
    /// telling, by name.
    pub async fn look_into(
        &self,
        engine: &Engine,
        (pair, subjects): (usize, [&Subject; 2]),
        user: &User,
        samples: [&Sample; 2],
    ) -> Result<Vec<(String, Trial)>> {
        if samples.iter().any(|sample| matches!(sample.observation.ending, Ending::FailedToStart { .. })) {
            return Ok(Vec::new());
        }
        // A login may greet each user differently.
        let is_default = user.name == subjects[0].default_user().name;
        let banner = if is_default { "(banner)".to_owned() } else { format!("(banner of {})", user.name) };
        let mut found = Vec::new();
        for (name, focus) in [(banner, Focus::Banner), ("(start state)".to_owned(), Focus::StartState)] {
            if self.0.lock().insert((pair, name.clone())) {
                let trial = engine.confirm_finding(subjects, focus, user, samples).await?;
                let is_worth_telling = trial.comparison.outcome != Outcome::Same || trial.comparison.note.is_some();
                found.extend(is_worth_telling.then_some((name, trial)));
            }
        }
        Ok(found)
    }
}
