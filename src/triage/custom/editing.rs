//! Merging, splitting and retitling. Each makes one custom group of some changes, and takes them from any other.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Arranged, Claims, CustomGroups, Origin, arranged};
use crate::model::text::{counted, one_line};
use crate::model::{ChangesByTest, CustomGroup, Fingerprint, Problem, Result, Signature};
use crate::store::TestResult;
use crate::triage::{ChangeSet, Group, Member, Remark};
use crate::workspace::{Edit, Verdicts, Workspace};

/// An automatic group is anchored in so many tests, so that one of them can go.
const ANCHORED_TESTS: usize = 3;
/// One change is enough to name its signature. A few more let that one go.
const CHANGES_OF_SIGNATURE: usize = 4;

/// A run's groups, and the custom groups as they are in the file.
pub struct GroupEditor<'a> {
    automatic: &'a [Group],
    results: &'a [TestResult],
    verdicts: &'a Verdicts,
    current: Vec<Arranged>,
}

/// The part of a current group that was chosen.
struct Share<'a> {
    of: &'a Arranged,
    members: Vec<Member>,
    is_whole: bool,
}

impl<'a> GroupEditor<'a> {
    pub fn new(automatic: &'a [Group], results: &'a [TestResult], verdicts: &'a Verdicts) -> Self {
        Self { automatic, results, verdicts, current: arranged(automatic, results, verdicts.custom_groups()) }
    }

    /// Plans to make one group of changes from several.
    pub fn merge(&self, workspace: &Workspace, chosen: &ChangeSet, title: &Remark) -> Result<Edit> {
        let shares = self.shares(chosen);
        if shares.len() < 2 {
            return Err(Problem::new("there is only one group to merge").hint("choose two or more").into());
        }
        let summary = format!("Merged {}", counted(shares.len(), "group"));
        self.verdicts.with_custom_groups(workspace, summary, &self.gathered(&shares, title)?)
    }

    /// Plans to make a group of some of the changes of others.
    pub fn split(&self, workspace: &Workspace, chosen: &ChangeSet, title: &Remark) -> Result<Edit> {
        let shares = self.shares(chosen);
        if let Some(whole) = shares.iter().find(|share| share.is_whole) {
            let problem = Problem::new(format!("that is all of “{}”", whole.of.group.title));
            return Err(problem.hint("choose some of its tests or changes to split off").into());
        }
        let tests = shares.iter().flat_map(|share| &share.members).map(|member| member.result).unique().count();
        let summary = format!("Split {} off {}", counted(tests, "test"), named(&shares));
        self.verdicts.with_custom_groups(workspace, summary, &self.gathered(&shares, title)?)
    }

    /// Plans to give a title to the group that holds `chosen`. An empty one brings back the automatic title.
    pub fn retitle(&self, workspace: &Workspace, chosen: &ChangeSet, title: &str) -> Result<Edit> {
        let Ok(Share { of, .. }) = self.shares(chosen).into_iter().exactly_one() else {
            return Err(Problem::new("a title is for one group").hint("merge them first, or choose one").into());
        };
        let summary = if title.is_empty() {
            format!("Took back the title “{}”", of.group.title)
        } else {
            format!("Retitled “{}” as “{}”", of.group.title, one_line(title))
        };
        let whole = Share { of, members: of.group.members.clone(), is_whole: true };
        self.verdicts.with_custom_groups(workspace, summary, &self.gathered(&[whole], &Remark::of_text(title))?)
    }

    /// Plans to remove the custom groups that hold any of `chosen`.
    pub fn reset(&self, workspace: &Workspace, chosen: &ChangeSet) -> Result<Edit> {
        let mut shares = self.shares(chosen);
        let what = named(&shares);
        shares.retain(|share| matches!(share.of.origin, Origin::Custom(_)));
        if shares.is_empty() {
            let problem = Problem::new(format!("{what} was not merged, split off or retitled"));
            return Err(problem.hint("to take a split back, reset the group that was split off").into());
        }
        let mut custom = self.verdicts.custom_groups().clone();
        for share in &shares {
            if let Origin::Custom(id) = &share.of.origin {
                custom.remove(id);
            }
        }
        self.verdicts.with_custom_groups(workspace, format!("Reset {}", named(&shares)), &custom)
    }

    fn shares(&self, chosen: &ChangeSet) -> Vec<Share<'_>> {
        let mut shares = Vec::new();
        for of in &self.current {
            if let Some(share) = chosen.share(&of.group) {
                shares.push(Share { of, members: share.members, is_whole: chosen.has_all(&of.group.members) });
            }
        }
        shares
    }

    /// The custom groups, after one has been made of `shares`.
    fn gathered(&self, shares: &[Share], title: &Remark) -> Result<CustomGroups> {
        if shares.is_empty() {
            return Err(Problem::new("no change was chosen").into());
        }
        if !shares.iter().map(|share| share.of.group.pair).all_equal() {
            return Err(Problem::new("these groups are of different pairs").hint("a group is of one pair").into());
        }
        let mut custom = self.verdicts.custom_groups().clone();
        let mut new = CustomGroup::default();
        let mut inherited_id = None;
        for share in shares {
            match &share.of.origin {
                Origin::Custom(id) if share.is_whole => {
                    absorb(&mut new, custom.remove(id).unwrap_or_default());
                    inherited_id.get_or_insert_with(|| id.clone());
                }
                Origin::Automatic if share.is_whole => {
                    self.add_anchors(&mut new.anchors, &share.members, |_, _| true);
                    new.made_from.push(share.of.group.title.clone());
                }
                _ => {
                    self.add_exactly(&mut new.exactly, &share.members);
                    new.made_from.push(share.of.group.title.clone());
                }
            }
        }
        for share in shares.iter().filter(|share| !share.is_whole) {
            if let Origin::Custom(id) = &share.of.origin
                && let Some(block) = custom.get_mut(id)
            {
                self.take_out(block, id, &share.members);
            }
        }
        new.title = title.applied_to(new.title.as_deref()).map(str::to_owned);
        new.extra = if new.anchors.is_empty() { new.extra.or(Some(self.next_extra())) } else { None };

        let alters_nothing = new.title.is_none() && new.exactly.is_empty() && new.made_from.len() < 2;
        if !alters_nothing {
            let id = inherited_id.unwrap_or_else(|| free_id(&new, &custom));
            custom.insert(id, new);
        }
        Ok(custom)
    }

    /// Takes changes from a block. It goes on following its automatic groups, by other anchors if need be.
    fn take_out(&self, block: &mut CustomGroup, id: &str, taken: &[Member]) {
        for member in taken {
            let test = self.results[member.result].test_name();
            let changes: BTreeSet<_> = member.changes(self.results).collect();
            remove(&mut block.anchors, test, &changes);
            remove(&mut block.exactly, test, &changes);
        }
        let claims = Claims::new(self.verdicts.custom_groups(), self.results);
        let taken = ChangeSet::of(taken);
        let stays = |result, index| !taken.has(result, index) && !claims.is_named_exactly(result, index);
        for group in self.automatic.iter().filter(|group| taken.has_any(&group.members)) {
            if claims.followers(group) == [id] {
                self.add_anchors(&mut block.anchors, &group.members, stays);
            }
        }
    }

    /// `may_anchor` is given the index of a result and that of its signature.
    fn add_anchors(&self, anchors: &mut ChangesByTest, members: &[Member], may_anchor: impl Fn(usize, usize) -> bool) {
        let anchor = |member: &Member| {
            let result = &self.results[member.result];
            let index = member.signatures.iter().find(|index| may_anchor(member.result, **index))?;
            Some((result.test_name(), *result.signatures[*index].fingerprints.first()?))
        };
        for (test, change) in members.iter().filter_map(anchor).unique_by(|(test, _)| *test).take(ANCHORED_TESTS) {
            anchors.entry(test.to_owned()).or_default().insert(change);
        }
    }

    fn add_exactly(&self, exactly: &mut ChangesByTest, members: &[Member]) {
        for member in members {
            let line = exactly.entry(self.results[member.result].test_name().to_owned()).or_default();
            for Signature { fingerprints, .. } in member.signatures(self.results) {
                line.extend(fingerprints.iter().take(CHANGES_OF_SIGNATURE));
            }
        }
    }

    fn next_extra(&self) -> usize {
        let last = self.current.iter().map(|it| it.group.number).max().unwrap_or(0);
        last.saturating_sub(self.automatic.len()) + 1
    }
}

/// The first title stands.
fn absorb(group: &mut CustomGroup, other: CustomGroup) {
    group.title = group.title.take().or(other.title);
    group.extra = group.extra.or(other.extra);
    group.made_from.extend(other.made_from);
    for (test, changes) in other.anchors {
        group.anchors.entry(test).or_default().extend(changes);
    }
    for (test, changes) in other.exactly {
        group.exactly.entry(test).or_default().extend(changes);
    }
}

fn remove(list: &mut ChangesByTest, test: &str, changes: &BTreeSet<Fingerprint>) {
    let Some(line) = list.get_mut(test) else { return };
    line.retain(|change| !changes.contains(change));
    if line.is_empty() {
        list.remove(test);
    }
}

fn free_id(group: &CustomGroup, custom: &CustomGroups) -> String {
    Verdicts::block_name(&(&group.anchors, &group.exactly), |name| !custom.contains_key(name))
}

/// `“Error → Sorry”`, or `2 groups`.
fn named(shares: &[Share]) -> String {
    if let [only] = shares { format!("“{}”", only.of.group.title) } else { counted(shares.len(), "group") }
}
