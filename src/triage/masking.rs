//! A mask made from a group's changes, and all that it would hide.

use std::collections::BTreeSet;

use bstr::BString;

use super::{Effect, Group, effect_of};
use crate::compare::{Change, Comparison, MaskUse, Samples, Spot, mask_over};
use crate::model::{Problem, Result, Rules};
use crate::store::{Store, TestResult};
use crate::workspace::{Edit, Workspace};

/// What a mask would do to a run. Nothing is saved until its edit is applied.
#[derive(Clone, Debug)]
pub struct MaskPreview {
    /// TOML for `gristmill.toml`.
    pub rule: String,
    /// The tests in which it would hide a difference or noise.
    pub effect: Effect,
    /// Every test in which it matches, whether that differs or not, with the texts that it would hide there.
    pub matches: Vec<(String, BTreeSet<BString>)>,
}

/// The TOML of one mask that hides the changes of `group` in all of its tests, and values of their kinds in the same
/// surroundings.
pub fn mask_of(group: &Group, results: &[TestResult], store: &Store, rules: &Rules) -> Result<String> {
    if group.severity.is_about_ending() {
        return Err(Problem::new("no mask hides how a session ended").hint("give it the verdict `known`").into());
    }
    let mut spots = Vec::new();
    for member in &group.members {
        let Some((samples, comparison)) = store.comparison(&results[member.result], rules)? else { continue };
        for change in comparison.changes(&samples).iter().filter(|change| member.signatures.contains(&change.signature))
        {
            spots.extend(spot_of(&samples, &comparison, change).filter(|spot| !spots.contains(spot)));
        }
    }
    mask_over(&spots).ok_or_else(|| {
        Problem::new(format!("no mask can be made from “{}”", group.title))
            .hint("a mask stands for a value that both versions print; give this a verdict, or write a pattern")
            .into()
    })
}

fn spot_of(samples: &Samples, comparison: &Comparison, change: &Change) -> Option<Spot> {
    let section = &comparison.differences[change.section];
    let old = &section.old[change.old.clone()];
    let new = &section.new[change.new.clone()];
    let is_within_line = [old, new].iter().all(|text| !text.is_empty() && !text.contains(&b'\n'));
    Spot::of_change(&samples.old[0], &section.part, &section.old, change.old.clone(), new).filter(|_| is_within_line)
}

impl MaskPreview {
    /// It compares the results again, so it takes a while in a large run.
    pub fn new(rule: String, workspace: &Workspace, store: &Store, results: &[TestResult]) -> Result<Self> {
        let added = workspace.rules_with(&rule)?.masks.split_off(workspace.config.rules.masks.len());
        let alone = Rules { masks: added, ..Rules::default() };
        let mut matches = Vec::new();
        for result in results {
            let mut uses = vec![MaskUse::default(); alone.masks.len()];
            for id in result.samples.old.first().into_iter().chain(result.samples.new.first()) {
                store.comparer(&alone).count_mask_use(&store.observation(id)?, &mut uses)?;
            }
            let texts: BTreeSet<_> = uses.into_iter().flat_map(|usage| usage.examples).collect();
            matches.extend((!texts.is_empty()).then(|| (result.name.clone(), texts)));
        }
        Ok(Self { effect: effect_of(&rule, workspace, store, results)?, rule, matches })
    }

    /// Plans to add the mask to `gristmill.toml`.
    pub fn edit(&self, workspace: &Workspace) -> Result<Edit> {
        Edit::adopt_rules(workspace, &self.rule)
    }
}
