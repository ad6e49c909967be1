//! Giving a verdict and taking one back: what the new blocks of `verdicts.toml` cover, and what the old ones keep.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;

use super::folds::{Direction, Folds};
use super::standing::identity;
use super::{Covering, Group, Member};
use crate::compare::REVISION;
use crate::model::text::counted;
use crate::model::{ChangesByTest, Decision, Fingerprint, Problem, Result, Verdict};
use crate::store::{Plan, TestResult};
use crate::workspace::{Amendment, Edit, Verdicts, Workspace};

/// A block may have so many fingerprints, or so many for each test if that is more, before changes are folded.
const FINGERPRINTS_IN_BLOCK: usize = 64;
const FINGERPRINTS_IN_LINE: usize = 4;
/// A verdict on more groups than this is one block, and not one for each.
const MOST_BLOCKS: usize = 20;

/// What becomes of the note or the link that a change's verdict has, or of the title that a group was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    Keep,
    Remove,
    Set(String),
}

impl Remark {
    /// An empty text removes it.
    pub fn of_text(text: &str) -> Self {
        if text.is_empty() { Self::Remove } else { Self::Set(text.to_owned()) }
    }

    pub(super) fn applied_to<'a>(&'a self, earlier: Option<&'a str>) -> Option<&'a str> {
        match self {
            Self::Keep => earlier,
            Self::Remove => None,
            Self::Set(text) => Some(text),
        }
    }
}

pub struct NewVerdict<'a> {
    pub verdict: Verdict,
    pub note: Remark,
    pub link: Remark,
    /// Whether it replaces a regression that this result has.
    pub overrules: &'a dyn Fn(&TestResult) -> bool,
}

impl NewVerdict<'_> {
    fn replaces(&self, earlier: &Decision, result: &TestResult) -> bool {
        earlier.verdict.excuses() || !self.verdict.excuses() || (self.overrules)(result)
    }
}

pub struct Decided {
    pub edit: Edit,
    /// The names of the results whose regression was left alone.
    pub spared: Vec<String>,
}

/// The changes of some groups of a run, and the verdicts as they are.
#[derive(Clone, Copy)]
pub struct ChosenChanges<'a> {
    pub groups: &'a [Group],
    pub plan: &'a Plan,
    pub results: &'a [TestResult],
    pub verdicts: &'a Verdicts,
}

/// Changes, by the index of their result.
type Changes = BTreeMap<usize, BTreeSet<Fingerprint>>;

/// What the changes in one new block have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BlockKey<'a> {
    /// An index into the chosen groups, unless they are too many for a block each.
    group: Option<usize>,
    pair: usize,
    note: Option<&'a str>,
    link: Option<&'a str>,
}

#[derive(Default)]
struct Block {
    /// Indices into the chosen groups.
    groups: BTreeSet<usize>,
    changes: Changes,
}

/// The changes that stand under one name in a block, and the results that show them.
#[derive(Default)]
struct Line {
    changes: BTreeSet<Fingerprint>,
    results: BTreeSet<usize>,
}

type Lines<'a> = BTreeMap<&'a str, Line>;

impl Line {
    fn add(&mut self, result: usize, changes: impl IntoIterator<Item = Fingerprint>) {
        self.results.insert(result);
        self.changes.extend(changes);
    }
}

impl<'a> ChosenChanges<'a> {
    /// `“Error → Sorry” (78 tests)`
    pub fn described(&self) -> String {
        described(&self.groups.iter().collect_vec(), self.count_tests(self.changes().keys()))
    }

    /// A test counts once, however many pairs and configurations it has results in.
    fn count_tests<'r>(&self, results: impl Iterator<Item = &'r usize>) -> usize {
        results.map(|index| self.results[*index].test_name()).unique().count()
    }

    /// The names of the results in which any of the changes is a regression.
    pub fn regressions(&self) -> Vec<String> {
        let mut names = BTreeSet::new();
        for group in self.groups {
            for member in &group.members {
                let result = &self.results[member.result];
                let covering = Covering::of(result, self.verdicts);
                let awaiting_renewal = self.awaiting_renewal(group, member);
                let mut earlier =
                    member.changes(self.results).filter_map(|it| covering.decision(&it).or(awaiting_renewal));
                if earlier.any(|decision| !decision.verdict.excuses()) {
                    names.insert(result.name.clone());
                }
            }
        }
        names.into_iter().collect()
    }

    /// The verdict of an earlier comparer that no longer matches, and seems to be about this share in a group. Any
    /// regression is taken to be, so that it is not overruled unseen.
    fn awaiting_renewal(&self, group: &Group, member: &Member) -> Option<&'a Decision> {
        let result = &self.results[member.result];
        let folds = self.folds(member.result);
        let is_title = |title: &str| {
            let first_change = title.split(" (and ").next().unwrap_or(title);
            group.title == title || member.signatures(self.results).any(|it| it.title == first_change)
        };
        for name in [result.name.as_str(), result.test_name()] {
            for decision in self.verdicts.about(name).filter(|decision| decision.comparer < REVISION) {
                let is_stale = decision.tests[name].iter().any(|it| folds.changes_of(*it).is_empty());
                if is_stale && (!decision.verdict.excuses() || is_title(&decision.title)) {
                    return Some(decision);
                }
            }
        }
        None
    }

    /// Whether one decision covers them all. It is then the group's own, and not that of some of its members.
    pub fn has_one_verdict(&self) -> bool {
        let mut decisions = HashSet::new();
        for (index, changes) in self.changes() {
            let covering = Covering::of(&self.results[index], self.verdicts);
            decisions.extend(changes.iter().map(|change| covering.decision(change).map(std::ptr::from_ref)));
        }
        decisions.len() == 1 && !decisions.contains(&None)
    }

    /// Plans to give the verdict, in place of whatever covered the same changes.
    pub fn decide(&self, workspace: &Workspace, new: &NewVerdict) -> Result<Decided> {
        let mut blocks: BTreeMap<BlockKey, Block> = BTreeMap::new();
        let mut spared = BTreeSet::new();
        let coverings: BTreeMap<_, _> = self
            .changes()
            .into_keys()
            .map(|index| (index, Covering::of(&self.results[index], self.verdicts)))
            .collect();
        for (index, group) in self.groups.iter().enumerate() {
            for member in &group.members {
                let result = &self.results[member.result];
                let awaiting_renewal = self.awaiting_renewal(group, member);
                for change in member.changes(self.results) {
                    let earlier = coverings[&member.result].decision(&change).or(awaiting_renewal);
                    if earlier.is_some_and(|earlier| !new.replaces(earlier, result)) {
                        spared.insert(result.name.clone());
                        continue;
                    }
                    let key = BlockKey {
                        group: (self.groups.len() <= MOST_BLOCKS).then_some(index),
                        pair: group.pair,
                        note: new.note.applied_to(earlier.and_then(|it| it.note.as_deref())),
                        link: new.link.applied_to(earlier.and_then(|it| it.link.as_deref())),
                    };
                    let block = blocks.entry(key).or_default();
                    block.groups.insert(index);
                    block.changes.entry(member.result).or_default().insert(change);
                }
            }
        }
        let decisions: Vec<_> = blocks.iter().map(|(key, block)| self.decision(new.verdict, key, block)).collect();
        let amendments =
            self.amendments(&self.replaced_lines(blocks.values()), |earlier, result| new.replaces(earlier, result));

        let groups = blocks.values().flat_map(|block| &block.groups).unique().map(|index| &self.groups[*index]);
        let tests = self.count_tests(blocks.values().flat_map(|block| block.changes.keys()));
        let summary = format!("Marked {} as {}", described(&groups.collect_vec(), tests), new.verdict);
        let edit = if decisions.is_empty() {
            Edit::new(summary)
        } else {
            self.verdicts.amend(workspace, summary, &amendments, &decisions)?
        };
        Ok(Decided { edit, spared: spared.into_iter().collect() })
    }

    /// Plans to take back the verdicts on the changes, under every name by which one can cover them.
    pub fn clear(&self, workspace: &Workspace) -> Result<Edit> {
        let mut lines = Lines::new();
        for (index, changes) in self.changes() {
            for name in [self.results[index].name.as_str(), self.results[index].test_name()] {
                lines.entry(name).or_default().add(index, changes.iter().copied());
            }
        }
        let amendments = self.amendments(&lines, |_, _| true);
        if amendments.is_empty() {
            return Err(Problem::new(format!("there is no verdict on {}", self.described())).into());
        }
        self.verdicts.amend(workspace, format!("Took back the verdict on {}", self.described()), &amendments, &[])
    }

    fn changes(&self) -> Changes {
        let mut changes = Changes::new();
        for member in self.groups.iter().flat_map(|group| &group.members) {
            changes.entry(member.result).or_default().extend(member.changes(self.results));
        }
        changes
    }

    fn folds(&self, result: usize) -> Folds<'a> {
        Folds::new(&self.results[result].signatures, Direction::Forward)
    }

    fn decision(&self, verdict: Verdict, key: &BlockKey, block: &Block) -> Decision {
        let lines = self.lines(&block.changes);
        let most = most_in_line(lines.len());
        let mut tests = ChangesByTest::new();
        for (name, line) in lines {
            let folded = line.results.iter().flat_map(|result| self.folds(*result).fold(&line.changes, most));
            tests.insert(name.to_owned(), folded.collect());
        }
        let mut title = block.groups.first().map(|first| self.groups[*first].title.clone()).unwrap_or_default();
        if block.groups.len() > 1 {
            title += &format!(", and {}", counted(block.groups.len() - 1, "other change"));
        }
        let old = self.plan.versions.get(key.pair).filter(|_| verdict == Verdict::Known);
        Decision {
            verdict,
            title,
            note: key.note.map(str::to_owned),
            link: key.link.map(str::to_owned),
            absent_in: old.map(|old| identity(old).to_owned()),
            comparer: REVISION,
            tests,
        }
    }

    /// A change that a test shows in every configuration of the run stands under the test alone, and any other under
    /// the test in its configuration.
    fn lines(&self, changes: &Changes) -> Lines<'a> {
        let configurations = self.plan.configurations.len();
        let all = || changes.iter().flat_map(|(index, changes)| changes.iter().map(|change| (*index, *change)));
        let counts = all().counts_by(|(index, change)| (self.results[index].test_name(), change));
        let mut lines = Lines::new();
        for (index, change) in all() {
            let result = &self.results[index];
            let is_everywhere = configurations > 1 && counts[&(result.test_name(), change)] == configurations;
            let name = if is_everywhere { result.test_name() } else { &result.name };
            lines.entry(name).or_default().add(index, [change]);
        }
        lines
    }

    /// What earlier blocks lose to the new `blocks`.
    fn replaced_lines<'b>(&self, blocks: impl Iterator<Item = &'b Block>) -> Lines<'a> {
        let in_configurations = self.verdicts.names_in_configurations();
        let mut replaced = Lines::new();
        for (name, line) in blocks.flat_map(|block| self.lines(&block.changes)) {
            // A verdict on a test in one configuration would outrank the new one on the test.
            for name in in_configurations.get(name).into_iter().flatten().chain([&name]) {
                let all = replaced.entry(name).or_default();
                all.changes.extend(&line.changes);
                all.results.extend(&line.results);
            }
        }
        replaced
    }

    /// Takes `lines` out of the blocks that cover them, where `gives_way` allows it.
    fn amendments(&self, lines: &Lines, gives_way: impl Fn(&Decision, &TestResult) -> bool) -> Vec<Amendment> {
        let mut amendments = Vec::new();
        for (name, line) in lines {
            let folds: Vec<_> = line.results.iter().map(|result| self.folds(*result)).collect();
            for (block, decision) in self.verdicts.blocks_about(name) {
                if !line.results.iter().any(|result| gives_way(decision, &self.results[*result])) {
                    continue;
                }
                let most = most_in_line(decision.tests.len());
                let listed = &decision.tests[*name];
                let fingerprints = listed.iter().flat_map(|it| without(*it, &line.changes, &folds, most)).collect();
                if fingerprints != *listed {
                    amendments.push(Amendment { block: block.to_owned(), test: (*name).to_owned(), fingerprints });
                }
            }
        }
        amendments
    }
}

/// What stands for the changes of `fingerprint`, which may be a fold, less those that are `taken`.
fn without(
    fingerprint: Fingerprint,
    taken: &BTreeSet<Fingerprint>,
    folds: &[Folds],
    most: usize,
) -> BTreeSet<Fingerprint> {
    for folds in folds {
        let changes = folds.changes_of(fingerprint);
        if changes.iter().any(|change| taken.contains(change)) {
            let rest = changes.into_iter().filter(|change| !taken.contains(change)).collect();
            return folds.fold(&rest, most);
        }
    }
    BTreeSet::from([fingerprint])
}

fn most_in_line(lines: usize) -> usize {
    FINGERPRINTS_IN_LINE.max(FINGERPRINTS_IN_BLOCK / lines.max(1))
}

fn described(groups: &[&Group], tests: usize) -> String {
    let what = if let [only] = groups { format!("“{}”", only.title) } else { counted(groups.len(), "group") };
    format!("{what} ({})", counted(tests, "test"))
}
