//! Checking a saved recording: does its test print what the tester saw?

use std::sync::Arc;

use super::{Recording, ending_in_words, ready};
use crate::compare::{Focus, Lens, Samples, Section};
use crate::model::{Ending, Exchange, GrainRecord, Observation, Result, Sent, Stage};
use crate::run::Reuse;
use crate::store::Store;
use crate::workspace::{Kind, Workspace};

#[derive(Clone, Debug, Default)]
pub struct Replay {
    /// The grains that printed something else, with the recording as the old side.
    pub mismatches: Vec<Section>,
    /// How it ended, if that is not as the recording did.
    pub ending: Option<String>,
    /// Whether no grain called the subject.
    pub is_idle: bool,
}

impl Replay {
    pub const ADVICE: &str = "Either a grain needs one that was dropped, or its output changes by itself. A run \
                              tells such noise from a difference.";

    pub const IDLE_ADVICE: &str = "No grain ran the subject, so a run skips this test.";

    pub fn matched(&self) -> bool {
        self.mismatches.is_empty() && self.ending.is_none()
    }
}

impl Recording {
    /// Runs the test `name` once, as it was saved in `workspace`.
    pub async fn replay(&self, workspace: &Arc<Workspace>, version: &str, name: &str) -> Result<Replay> {
        let test = workspace.test(&Kind::Test.full_name(name))?;
        let (engine, subject) = ready(workspace, Store::open(&workspace.state_folder())?, version, |_| {}).await?;
        let left = engine.observe(&subject, &test, Reuse::Never, None).await?.observation;
        let expected = self.kept().last().and_then(|take| take.ending.as_ref()).unwrap_or(&Ending::Finished);
        let has_arrived = *expected == Ending::Finished && left.ending.stage() == Some(Stage::Quit);
        let ending = (!has_arrived && left.ending.manner() != expected.manner()).then(|| ending_in_words(&left.ending));

        // Only the answers to what the tester typed can be compared: a recording never quits or backs out.
        let (mut recorded, mut replayed) = (Vec::new(), Vec::new());
        let is_input = |exchange: &&Exchange| !matches!(exchange.sent, Sent::Note(_) | Sent::Nothing);
        for (take, grain) in self.kept().zip(&left.grains) {
            let record = |exchanges| GrainRecord { name: grain.name.clone(), exchanges, ..GrainRecord::default() };
            let typed = grain.exchanges.iter().filter(is_input);
            recorded.push(record(take.exchanges.iter().filter(is_input).cloned().collect()));
            replayed.push(record(typed.take(take.inputs.len()).cloned().collect()));
        }
        let with = |grains, rest: &Observation| Arc::new(Observation { grains, start: left.start, ..rest.clone() });
        let recorded = with(recorded, self.circumstances.as_ref().unwrap_or(&left));
        let samples = Samples::pair(Focus::Test, recorded, with(replayed, &left));
        let mut mismatches = engine.store.comparer(&workspace.config.rules).output(&samples, 0, Lens::Masked)?;
        mismatches.retain(|section| section.part.grain().is_some() && section.differs());
        Ok(Replay { mismatches, ending, is_idle: left.idleness().is_some() })
    }
}
