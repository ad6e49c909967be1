//! Running a symptom again: whether it is steady, and the fewest moves that show it.

use super::FindingKind;
use super::alphabet::Move;
use super::lab::Lab;
use super::symptom::{Look, Symptom};
use crate::model::Result;
use crate::triage::reduce;

impl Symptom {
    /// The same symptom in a look at other moves, where it must be at the last step if it had a step.
    fn again(&self, moves: &[Move], look: &Look) -> Option<Self> {
        let step = self.step.map(|_| moves.len() - 1);
        look.symptoms(moves).into_iter().find(|it| it.step == step && it.keys.iter().any(|key| self.keys.contains(key)))
    }

    /// The moves that can matter to it.
    pub fn cause<'a>(&self, moves: &'a [Move]) -> &'a [Move] {
        &moves[..self.step.map_or(moves.len(), |step| step + 1)]
    }

    /// Whether it shows again in fresh processes, at a part in which the old version repeats itself.
    pub async fn is_steady(&self, lab: &Lab, moves: &[Move]) -> Result<bool> {
        // The engine has already seen a timeout twice.
        if self.kind == FindingKind::Hang {
            return Ok(true);
        }
        let look = lab.look(moves).await?;
        Ok(self.again(moves, &look).is_some()
            && !lab.unsteady_parts(moves, &look.samples[0]).await?.contains(&self.part))
    }

    /// The fewest and plainest of `moves` that show it, and how it shows there, unless confirming that fails.
    pub async fn shrink(&self, lab: &Lab, moves: &[Move]) -> Result<Option<(Vec<Move>, Self)>> {
        let mut fewest = self.fewest(lab, moves).await?;
        // Each further look would cost two timeouts.
        if self.kind == FindingKind::Hang {
            return Ok(Some((fewest, self.clone())));
        }
        let mut is_plainer = false;
        for index in 0..fewest.len() {
            let Some(restored) = fewest[index].restored() else { continue };
            let mut plainer = fewest.clone();
            plainer[index] = restored;
            if self.shows(lab, &plainer).await? {
                (fewest, is_plainer) = (plainer, true);
            }
        }
        // One grain as it is written may do what took several variants.
        if is_plainer {
            fewest = self.fewest(lab, &fewest).await?;
        }
        if !lab.confirms(&fewest).await? {
            return Ok(None);
        }
        Ok(self.again(&fewest, &lab.look(&fewest).await?).map(|shown| (fewest, shown)))
    }

    async fn shows(&self, lab: &Lab, moves: &[Move]) -> Result<bool> {
        Ok(!moves.is_empty() && self.again(moves, &lab.look(moves).await?).is_some())
    }

    async fn fewest(&self, lab: &Lab, moves: &[Move]) -> Result<Vec<Move>> {
        let last = self.step.map(|_| moves.len() - 1);
        let chosen = |kept: Vec<usize>| Vec::from_iter(kept.into_iter().chain(last).map(|index| moves[index].clone()));
        let shows = |kept| async move { self.shows(lab, &chosen(kept)).await };
        reduce((0..last.unwrap_or(moves.len())).collect(), shows).await.map(chosen)
    }
}
