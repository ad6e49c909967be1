//! Results for people and for programs. Everything from a subject or a file is made harmless on its way out.

mod comment;
mod dossier;
pub mod groups;
mod html;
mod html_diff;
mod html_screens;
pub mod idle;
pub mod json;
mod junit;
pub mod line;
mod markdown;
mod markdown_text;
mod normalization;
mod notes;
pub mod owners;
mod passages;
mod problems;
pub mod renewals;
pub mod selection;
pub mod tables;
pub mod text;
pub mod transcript;
mod unified;

pub use dossier::{Document, Dossier};
pub use problems::render_trouble;
pub use unified::{Hunk, HunkLine, ShownScripts, Sign, hunks};

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::compare::Section;
use crate::model::text::counted;
use crate::model::{Outcome, Problem, Result, Rules, Tally, Verdict};
use crate::store::{RunId, RunRecord, Store, TestResult};
use crate::triage::{self, Arranged, Fixed, Group, GroupEditor, Lead, Member, Origin, Renewal, Standing};
use crate::workspace::{Verdicts, Workspace};

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing to look at.
    Clean = 0,
    Differences = 1,
    /// Outranks differences.
    Trouble = 2,
    Interrupted = 130,
}

/// A run with its results, by pair, in the order that they are shown; their groups; and the verdicts on them.
#[derive(Clone, Debug)]
pub struct Report {
    pub run: RunRecord,
    /// Shared, so that the same run under other verdicts costs no copy.
    pub results: Arc<Vec<TestResult>>,
    /// As the tester has merged, split and retitled them. Their members are indices into `results`.
    pub groups: Vec<Group>,
    automatic_groups: Arc<Vec<Group>>,
    /// The names of the custom groups' blocks, by the groups' numbers.
    custom_ids: HashMap<usize, String>,
    pub verdicts: Verdicts,
    pub fixed: Vec<Fixed>,
    /// The verdicts that need renewal. They alter no outcome.
    pub renewals: Vec<Renewal>,
}

impl Report {
    /// The stored run with this id, or the latest, under the workspace's rules and verdicts as they are now.
    pub fn load(workspace: &Workspace, store: &Store, id: Option<RunId>) -> Result<Self> {
        let (verdicts, run) = (workspace.verdicts()?, store.run(id)?);
        let results = store.results(run.id, &workspace.config.rules)?;
        Ok(Self::new(run, results).judged(verdicts).with_commits(workspace))
    }

    /// With no verdicts yet.
    pub fn new(run: RunRecord, mut results: Vec<TestResult>) -> Self {
        // A resumed run looks into its findings again, and the later result stands.
        results.reverse();
        let order = |it: &TestResult| (it.pair, !it.is_finding(), if it.is_finding() { 0 } else { it.position });
        results.sort_by(|one, other| (order(one), &one.name).cmp(&(order(other), &other.name)));
        results.dedup_by(|next, kept| (next.pair, &next.name) == (kept.pair, &kept.name));
        let groups = triage::groups(&results);
        Self {
            automatic_groups: Arc::new(groups.clone()),
            custom_ids: HashMap::new(),
            groups,
            run,
            results: Arc::new(results),
            verdicts: Verdicts::default(),
            fixed: Vec::new(),
            renewals: Vec::new(),
        }
    }

    /// The same run under other verdicts and custom groups. Its automatic groups are not made again.
    pub fn judged(mut self, verdicts: Verdicts) -> Self {
        if verdicts.custom_groups() != self.verdicts.custom_groups() {
            self.groups.clear();
            self.custom_ids.clear();
            let arranged = triage::arranged(&self.automatic_groups, &self.results, verdicts.custom_groups());
            for Arranged { group, origin } in arranged {
                if let Origin::Custom(id) = origin {
                    self.custom_ids.insert(group.number, id);
                }
                self.groups.push(group);
            }
        }
        let fixed = triage::fixed(&self.run.plan, &self.results, &verdicts);
        let renewals = triage::renewals(&self.results, &verdicts);
        Self { fixed, renewals, verdicts, ..self }
    }

    /// The same run, in which groups are one if bisecting has traced them to one commit.
    pub fn with_commits(mut self, workspace: &Workspace) -> Self {
        let leads: Vec<_> = self.pairs().map(|pair| Lead::of_pair(workspace, &self.run.plan, pair)).collect();
        let is_custom = |group: &Group| self.custom_ids.contains_key(&group.number);
        triage::join_by_commit(&mut self.groups, &self.results, &leads, is_custom);
        self
    }

    /// Narrows it to some results. Their groups keep the numbers and the titles that they have in the whole run.
    pub fn retain(&mut self, is_kept: impl Fn(&TestResult) -> bool) {
        let kept: Vec<_> = self.results.iter().positions(&is_kept).collect();
        Arc::make_mut(&mut self.results).retain(is_kept);
        for groups in [&mut self.groups, Arc::make_mut(&mut self.automatic_groups)] {
            for group in groups.iter_mut() {
                group.members.retain_mut(|it| kept.binary_search(&it.result).map(|index| it.result = index).is_ok());
            }
            groups.retain(|group| !group.members.is_empty());
        }
        let names: HashSet<_> = self.results.iter().flat_map(|it| [it.name.as_str(), it.test_name()]).collect();
        self.fixed.iter_mut().for_each(|fixed| fixed.tests.retain(|test| names.contains(test.as_str())));
        self.fixed.retain(|fixed| !fixed.tests.is_empty());
        self.renewals = triage::renewals(&self.results, &self.verdicts);
    }

    /// The index of each pair. A single version counts as one.
    pub fn pairs(&self) -> std::ops::Range<usize> {
        0..self.run.plan.pairs().count().max(1)
    }

    pub fn groups_of(&self, pair: usize) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.pair == pair)
    }

    pub fn renewals_of(&self, pair: usize) -> impl Iterator<Item = &Renewal> {
        self.renewals.iter().filter(move |renewal| renewal.pair == pair)
    }

    pub fn group(&self, number: usize) -> Result<&Group> {
        let missing = || Problem::new(format!("run {} has no group {number}", self.run.id));
        let group = self.groups.iter().find(|group| group.number == number);
        group.ok_or_else(|| missing().hint("`gristmill groups` lists them").into())
    }

    /// The name of the group's block in `verdicts.toml`, if the tester merged it, split it off or retitled it.
    pub fn custom_id(&self, group: &Group) -> Option<&str> {
        self.custom_ids.get(&group.number).map(String::as_str)
    }

    /// `verdicts` are those in the file now, which may be later than the report's.
    pub fn group_editor<'a>(&'a self, verdicts: &'a Verdicts) -> GroupEditor<'a> {
        GroupEditor::new(&self.automatic_groups, &self.results, verdicts)
    }

    /// `None` in a run without configurations.
    pub fn dependence(&self, group: &Group) -> Option<triage::Dependence> {
        triage::dependence(group, &self.run.plan, &self.results)
    }

    pub fn blame(&self, group: &Group) -> Option<&crate::model::Blame> {
        group.blame(&self.run.plan, &self.results)
    }

    /// How a group depends on configuration and on which options, as one line of harmless text.
    pub fn dependence_words(&self, group: &Group) -> Option<String> {
        let blame = self.blame(group).map(|blame| format!("; {blame}")).unwrap_or_default();
        self.dependence(group).map(|dependence| format!("{dependence}{blame}"))
    }

    /// The names of a group's tests, each once however many configurations it differs in.
    pub fn tests_of(&self, group: &Group) -> Vec<&str> {
        group.members.iter().map(|member| self.results[member.result].test_name()).unique().collect()
    }

    /// `3 tests`.
    pub fn size_words(&self, group: &Group) -> String {
        counted(self.tests_of(group).len(), "test")
    }

    /// The simplest test of a group.
    pub fn example(&self, group: &Group) -> &TestResult {
        &self.results[group.members[0].result]
    }

    /// The differences of a test that hold its share in a group.
    pub fn sections(&self, member: &Member, store: &Store, rules: &Rules) -> Result<Vec<Section>> {
        let Some((samples, comparison)) = store.comparison(&self.results[member.result], rules)? else {
            return Ok(Vec::new());
        };
        let changes = comparison.changes(&samples);
        let wanted: BTreeSet<_> = changes
            .iter()
            .filter(|change| member.signatures.contains(&change.signature))
            .map(|change| change.section)
            .collect();
        Ok(wanted.into_iter().map(|index| comparison.differences[index].clone()).collect())
    }

    /// `None` while any of the test's changes is new, and for a test that does not differ.
    pub fn verdict(&self, result: &TestResult) -> Option<Verdict> {
        triage::verdict_of(result, &self.verdicts)
    }

    /// The verdicts on a pair's differing tests, findings apart.
    pub fn standing(&self, pair: usize) -> Standing {
        let differing = self.of_pair(pair).filter(|it| it.outcome == Outcome::Differs && !it.is_finding());
        differing.map(|result| self.verdict(result)).collect()
    }

    pub fn standing_of(&self, group: &Group) -> Standing {
        group.standing(&self.results, &self.verdicts)
    }

    /// Whether a result differs in a way that no verdict excuses.
    pub fn fails(&self, result: &TestResult) -> bool {
        result.outcome == Outcome::Differs && !self.verdict(result).is_some_and(Verdict::excuses)
    }

    pub fn of_pair(&self, pair: usize) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(move |result| result.pair == pair)
    }

    /// The outcomes of a pair's tests, findings apart.
    pub fn tally(&self, pair: usize) -> Tally {
        self.of_pair(pair).filter(|result| !result.is_finding()).map(|result| result.outcome).collect()
    }

    /// The tests of a pair that were skipped because they never called the subject.
    pub fn idle_of(&self, pair: usize) -> impl Iterator<Item = &TestResult> {
        self.of_pair(pair).filter(|result| result.is_idle())
    }

    /// Whether tests ran on the pair, and not one of them called the subject. For shards, that shows once they are joined.
    pub fn has_compared_nothing(&self, pair: usize) -> bool {
        if self.run.plan.shards.is_some() {
            return false;
        }
        let mut tests = self.of_pair(pair).filter(|result| !result.is_finding());
        tests.all(|result| result.outcome == Outcome::Skipped) && self.idle_of(pair).next().is_some()
    }

    /// A run that did not finish, or compared nothing, never passes.
    pub fn status(&self) -> Status {
        if self.run.finished.is_none() || self.pairs().any(|pair| self.has_compared_nothing(pair)) {
            return Status::Trouble;
        }
        let status = |result: &TestResult| match result.outcome {
            Outcome::Error => Status::Trouble,
            _ if self.fails(result) => Status::Differences,
            _ => Status::Clean,
        };
        self.results.iter().map(status).max().unwrap_or(Status::Clean)
    }
}
