//! Rules that would hide a run's noise, and what any rule would do to a run.

use crate::compare::{ProposedRule, Section, Spot, count_changes, mask_over};
use crate::model::{Outcome, Result};
use crate::store::{Store, TestResult};
use crate::workspace::Workspace;

/// Working out an effect compares all the results again, so only this many proposals get one.
const MOST_PROPOSALS: usize = 50;

#[derive(Clone, Debug)]
pub struct Proposal {
    /// TOML for `gristmill.toml`.
    pub rule: String,
    /// The test in which the noise was seen.
    pub test: String,
    pub evidence: Section,
    pub effect: Effect,
}

/// A proposal, while the tests that have the same noise are gathered.
struct Draft {
    likeness: String,
    /// That of the first test.
    rule: ProposedRule,
    spots: Vec<Spot>,
    test: String,
    evidence: Section,
}

impl Draft {
    fn takes_in_cells(&mut self, rule: &ProposedRule) -> bool {
        match (&mut self.rule, rule) {
            (ProposedRule::Cells(own), ProposedRule::Cells(other)) => own.take_in(other),
            _ => false,
        }
    }
}

/// What a rule would do to some results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// The tests in which it would hide any noise or difference.
    pub affected: Vec<String>,
    /// Those among them in which it would hide a confirmed difference.
    pub hidden: Vec<String>,
}

/// The proposals for the noise in `results`, those that affect the most tests first.
pub fn proposals(workspace: &Workspace, store: &Store, results: &[TestResult]) -> Result<Vec<Proposal>> {
    let mut drafts: Vec<Draft> = Vec::new();
    for result in results.iter().filter(|result| matches!(result.outcome, Outcome::Noisy | Outcome::Differs)) {
        let Some((_, comparison)) = store.comparison(result, &workspace.config.rules)? else { continue };
        for noise in comparison.noise {
            for rule in noise.proposals {
                if drafts.iter_mut().any(|draft| draft.takes_in_cells(&rule)) {
                    continue;
                }
                let (likeness, spot) = match &rule {
                    ProposedRule::Cells(cells) => (cells.toml(), None),
                    ProposedRule::Spot(spot) => (spot.likeness(), Some(spot.clone())),
                    ProposedRule::Other(toml) => (toml.clone(), None),
                };
                if let Some(draft) = drafts.iter_mut().find(|draft| draft.likeness == likeness) {
                    draft.spots.extend(spot);
                } else if drafts.len() < MOST_PROPOSALS {
                    let test = result.name.clone();
                    drafts.push(Draft {
                        likeness,
                        rule,
                        spots: Vec::from_iter(spot),
                        test,
                        evidence: noise.evidence.clone(),
                    });
                }
            }
        }
    }
    let mut proposals = Vec::new();
    join_adjoining_cells(&mut drafts);
    for Draft { rule, spots, test, evidence, .. } in drafts {
        let rule = mask_over(&spots).unwrap_or_else(|| rule.toml());
        proposals.push(Proposal { effect: effect_of(&rule, workspace, store, results)?, rule, test, evidence });
    }
    proposals.retain(|proposal| !proposal.effect.affected.is_empty());
    proposals.sort_by_key(|proposal| std::cmp::Reverse(proposal.effect.affected.len()));
    Ok(proposals)
}

/// Rectangles that were apart at first may have grown into each other.
fn join_adjoining_cells(drafts: &mut Vec<Draft>) {
    for index in (1..drafts.len()).rev() {
        let rule = drafts[index].rule.clone();
        if drafts[..index].iter_mut().any(|earlier| earlier.takes_in_cells(&rule)) {
            drafts.remove(index);
        }
    }
}

/// What adding `rule`, the TOML of a mask or another rule, would do to `results`. Nothing is saved.
pub fn effect_of(rule: &str, workspace: &Workspace, store: &Store, results: &[TestResult]) -> Result<Effect> {
    let (before, after) = (&workspace.config.rules, workspace.rules_with(rule)?);
    let changes_in = |sections: &[Section]| -> usize {
        let changes = |section: &Section| count_changes(&section.old, &section.new);
        sections.iter().map(changes).sum()
    };
    let mut effect = Effect::default();
    for result in results.iter().filter(|result| matches!(result.outcome, Outcome::Noisy | Outcome::Differs)) {
        let Some(samples) = store.samples(&result.samples)? else { continue };
        let (was, is) = (store.comparer(before).compare(&samples)?, store.comparer(&after).compare(&samples)?);
        let hides_difference = changes_in(&is.differences) < changes_in(&was.differences);
        if hides_difference || is.noise != was.noise {
            effect.affected.push(result.name.clone());
        }
        effect.hidden.extend(hides_difference.then(|| result.name.clone()));
    }
    Ok(effect)
}
