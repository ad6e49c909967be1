//! All of a run that needs a look, as a list of entries. Made off the drawing thread.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use unicode_width::UnicodeWidthStr;

use crate::model::text::{one_line, visible};
use crate::model::{Hash, Outcome, Result, Severity, Verdict};
use crate::report::{Report, groups, renewals};
use crate::store::{RunId, Store};
use crate::triage::{
    ChangeSet, Culprit, Filter, Group, GroupIndex, Lead, ListedBy, Member, Proposal, Renewal, Standing,
    signature_verdicts,
};
use crate::tui::configurations::is_traceable;
use crate::tui::diff::Case;
use crate::workspace::{Verdicts, Workspace};

pub(super) enum Topic {
    /// A group, or the changes of one command, folder or test.
    Changes(Box<Details>),
    /// Tests that could not be compared, for one reason.
    Error,
    /// The known bug with this index among those that the report found gone.
    Fixed(usize),
    /// A verdict that needs renewal.
    Renewal { verdict: Verdict, remarks: Vec<String> },
    /// Noise, with the rule that would hide it.
    Noise(Option<Box<Proposal>>),
}

/// What is known about some changes beyond what they are.
#[derive(Default)]
pub(super) struct Details {
    pub remarks: Vec<String>,
    /// The groups that they are in, each cut down to its share. Empty for a group itself.
    pub shares: Vec<Part>,
    /// The grains that shrinking left.
    pub smallest: Option<Vec<String>>,
    pub culprit: Option<Culprit>,
    /// Whether they depend on options that have yet to be found.
    pub is_traceable: bool,
}

/// What one row stands for. Its members have signatures only if it is about changes.
#[derive(Clone)]
pub(super) struct Part {
    pub group: Group,
    pub standing: Standing,
    contents: OnceLock<Contents>,
}

#[derive(Clone)]
pub(super) struct Contents {
    pub changes: Vec<Part>,
    pub commands: Vec<String>,
}

impl Part {
    pub fn is_undecided(&self) -> bool {
        self.standing.new > 0
    }

    /// False for what takes no verdict.
    pub fn is_decided(&self) -> bool {
        self.standing.is_judged() && !self.is_undecided()
    }
}

pub(super) struct Entry {
    pub topic: Topic,
    pub whole: Part,
    /// What a filter looks at.
    pub text: String,
}

impl Entry {
    pub fn details(&self) -> Option<&Details> {
        if let Topic::Changes(details) = &self.topic { Some(details) } else { None }
    }
}

/// How far the triage of a pair has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// Each entry counts under its gravest verdict, or as new while any of it is.
    pub entries: Standing,
    pub differing: usize,
    pub errors: usize,
}

impl Progress {
    pub fn total(&self) -> usize {
        self.entries.counts().iter().map(|(_, count)| count).sum()
    }

    pub fn is_finished(&self) -> bool {
        self.entries.is_judged() && self.entries.new == 0
    }
}

/// A test's share in one of the report's groups, as indices.
#[derive(Clone, Copy)]
struct Membership {
    group: usize,
    member: usize,
}

/// What a list is made from.
pub(super) struct Source {
    pub workspace: Arc<Workspace>,
    pub verdicts: Arc<Verdicts>,
    /// `None` is the latest.
    pub run: Option<RunId>,
    pub by: ListedBy,
    /// Those for this run, as far as they are known.
    pub proposals: Arc<[Proposal]>,
    /// While the run and the rules are the same, its results and automatic groups are used again.
    pub before: Option<Arc<TriageList>>,
    /// Whether only the workspace's files can have changed since `before`, and not what else a list shows.
    pub is_after_reload: bool,
}

pub(super) struct TriageList {
    pub report: Arc<Report>,
    pub verdicts_read: Arc<Verdicts>,
    pub by: ListedBy,
    /// Changes, verdicts to renew, errors, fixed bugs and noise, in that order.
    pub entries: Vec<Entry>,
    /// For each pair.
    pub progress: Vec<Progress>,
    /// In columns.
    pub longest_title: usize,
    /// The verdict on each signature of each result.
    verdicts: Vec<Vec<Option<Verdict>>>,
    /// For each result.
    memberships: Vec<Vec<Membership>>,
    /// Of the stored run and the rules.
    stamp: Hash,
}

impl TriageList {
    pub fn read(source: &Source, store: &Store) -> Result<Arc<Self>> {
        store.flush()?;
        let rules = &source.workspace.config.rules;
        let run = store.run(source.run)?;
        let stamp = Hash::of_value(&(store.run_stamp(&run)?, rules.fingerprint()));
        let before = source.before.as_ref().filter(|before| before.stamp == stamp);
        if let Some(before) = before
            && source.is_after_reload
            && Arc::ptr_eq(&before.verdicts_read, &source.verdicts)
        {
            return Ok(Arc::clone(before));
        }
        let report = match before {
            Some(before) => Report::clone(&before.report),
            None => {
                let results = store.results(run.id, rules)?;
                Report::new(run, results)
            }
        };
        let report = Arc::new(report.judged(Verdicts::clone(&source.verdicts)).with_commits(&source.workspace));

        let mut list = Self {
            verdicts: report.results.iter().map(|result| signature_verdicts(result, &report.verdicts)).collect(),
            memberships: memberships(&report),
            verdicts_read: Arc::clone(&source.verdicts),
            by: source.by,
            entries: Vec::new(),
            progress: Vec::new(),
            longest_title: 0,
            report,
            stamp,
        };
        list.entries = list.changes(&source.workspace);
        list.add_renewals();
        list.add_errors();
        list.add_fixed();
        list.add_noise(&source.proposals);
        list.progress = list.report.pairs().map(|pair| list.progress_of(pair)).collect();
        list.longest_title = list.entries.iter().map(|entry| entry.whole.group.title.width()).max().unwrap_or(0);
        Ok(Arc::new(list))
    }

    /// Whether indices into the results of one mean the same in the other.
    pub fn has_results_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.report.results, &other.report.results)
    }

    /// The gravest verdict on a test's share, or none while any of it is new.
    pub fn verdict(&self, member: &Member) -> Option<Verdict> {
        self.verdicts_of(member).min().flatten()
    }

    /// The verdict on each of a member's signatures.
    pub fn verdicts_of(&self, member: &Member) -> impl Iterator<Item = Option<Verdict>> {
        member.signatures.iter().map(|index| self.verdicts[member.result][*index])
    }

    /// Those of `changes` that have no verdict.
    pub fn undecided(&self, changes: &ChangeSet) -> ChangeSet {
        let mut members = changes.members();
        for Member { result, signatures } in &mut members {
            signatures.retain(|index| self.verdicts[*result][*index].is_none());
        }
        members.retain(|member| !member.signatures.is_empty());
        ChangeSet::of(&members)
    }

    pub fn part(&self, group: Group) -> Part {
        let changed = group.members.iter().filter(|member| !member.signatures.is_empty());
        let standing = changed.map(|member| self.verdict(member)).collect();
        Part { group, standing, contents: OnceLock::new() }
    }

    /// All that a verdict on `part` covers.
    pub fn contents<'a>(&self, part: &'a Part) -> &'a Contents {
        let results = &self.report.results;
        part.contents.get_or_init(|| Contents {
            changes: part.group.distinct_changes(results).into_iter().map(|change| self.part(change)).collect(),
            commands: part.group.commands(results).into_iter().map(|command| command.title).collect(),
        })
    }

    /// Each test of `part`, under its name.
    pub fn tests(&self, part: &Part) -> Vec<Part> {
        let test = |member: &Member| {
            let mut group = part.group.with_members(vec![member.clone()]);
            group.title = visible(&self.report.results[member.result].name);
            self.part(group)
        };
        part.group.members.iter().map(test).collect()
    }

    /// The groups that a result is in, each with its share.
    pub fn groups_of(&self, result: usize) -> impl Iterator<Item = (&Group, &Member)> {
        self.memberships[result].iter().map(|Membership { group, member }| {
            let group = &self.report.groups[*group];
            (group, &group.members[*member])
        })
    }

    /// The index of the member to show: the simplest example, or another if only that one has been decided.
    pub fn example(&self, part: &Part) -> usize {
        if !part.is_undecided() {
            return 0;
        }
        part.group.members.iter().position(|member| self.verdict(member).is_none()).unwrap_or(0)
    }

    /// The case of one of an entry's tests, which opens where the entry shows in it.
    pub fn case(&self, entry: &Entry, member: &Member) -> Case {
        Case {
            own: member.signatures.clone(),
            verdicts: self.verdicts[member.result].clone(),
            is_about_noise: matches!(entry.topic, Topic::Noise(_)),
            ..Case::new(&self.report.run.plan, &Arc::new(self.report.results[member.result].clone()))
        }
    }

    fn changes(&self, workspace: &Workspace) -> Vec<Entry> {
        let report = &*self.report;
        let leads: Vec<_> = report.pairs().map(|pair| Lead::of_pair(workspace, &report.run.plan, pair)).collect();
        let index = (self.by != ListedBy::Cause).then(|| GroupIndex::new(&report.groups, &report.results));
        let mut entries = Vec::new();
        for group in self.by.list(&report.groups, &report.results) {
            let whole = self.part(group);
            let group = &whole.group;
            let mut details = match &index {
                None => details_of_group(report, group, &leads[group.pair]),
                Some(index) => {
                    let shares = index.shares(&group.members).into_iter().map(|share| self.part(share));
                    Details { shares: shares.collect(), ..Details::default() }
                }
            };
            if whole.standing.is_judged() {
                details.remarks.extend(groups::remarks(report, group));
            }
            // Worked out here, so that moving to a large entry costs the drawing thread nothing.
            self.contents(&whole);
            let text = Filter::text_of(group, &report.results);
            entries.push(Entry { topic: Topic::Changes(Box::new(details)), whole, text });
        }
        entries
    }

    /// Adds an entry that is about whole results, or one for each pair that they are of.
    fn add(&mut self, topic: impl Fn() -> Topic, title: &str, results: &[usize]) {
        for pair in self.report.pairs() {
            let of_pair = results.iter().filter(|result| self.report.results[**result].pair == pair);
            let members: Vec<_> = of_pair.map(|result| Member { result: *result, signatures: Vec::new() }).collect();
            if members.is_empty() {
                continue;
            }
            let group = Group { number: 0, pair, severity: Severity::Text, title: title.to_owned(), members };
            let text = Filter::text_of(&group, &self.report.results);
            self.entries.push(Entry { topic: topic(), whole: self.part(group), text });
        }
    }

    fn add_renewals(&mut self) {
        for renewal @ Renewal { decision, results, .. } in &Arc::clone(&self.report).renewals {
            let topic = || Topic::Renewal { verdict: decision.verdict, remarks: renewals::remarks(renewal) };
            self.add(topic, &one_line(&decision.title), results);
        }
    }

    fn add_errors(&mut self) {
        let report = Arc::clone(&self.report);
        let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, result) in report.results.iter().enumerate() {
            if result.outcome == Outcome::Error {
                causes.entry(&result.summary).or_default().push(index);
            }
        }
        for (cause, results) in causes {
            self.add(|| Topic::Error, &one_line(cause), &results);
        }
    }

    fn add_fixed(&mut self) {
        let report = Arc::clone(&self.report);
        for (index, fixed) in report.fixed.iter().enumerate() {
            let mut results = named(&report, &fixed.tests);
            results.retain(|result| report.results[*result].pair == fixed.pair);
            self.add(|| Topic::Fixed(index), &one_line(&fixed.decision.title), &results);
        }
    }

    /// An entry for each proposal, and one for the noisy tests that none of them affects.
    fn add_noise(&mut self, proposals: &[Proposal]) {
        let report = Arc::clone(&self.report);
        let outcome = |result: &usize| report.results[*result].outcome;
        let mut covered = HashSet::new();
        for proposal in proposals {
            let mut results = named(&report, &proposal.effect.affected);
            results.retain(|result| matches!(outcome(result), Outcome::Noisy | Outcome::Differs));
            results.sort_by_key(|result| report.results[*result].name != proposal.test);
            let title = format!("noise in {}", visible(&proposal.test));
            self.add(|| Topic::Noise(Some(Box::new(proposal.clone()))), &title, &results);
            covered.extend(results);
        }
        let is_left = |result: &usize| outcome(result) == Outcome::Noisy && !covered.contains(result);
        let rest: Vec<_> = (0..report.results.len()).filter(is_left).collect();
        self.add(|| Topic::Noise(None), "noise with no rule", &rest);
    }

    fn progress_of(&self, pair: usize) -> Progress {
        let parts = self.entries.iter().map(|entry| &entry.whole).filter(|part| part.group.pair == pair);
        let gravest = |part: &Part| part.standing.counts().first().map(|(verdict, _)| *verdict);
        let count = |outcome| self.report.of_pair(pair).filter(|result| result.outcome == outcome).count();
        Progress {
            entries: parts.filter_map(gravest).collect(),
            differing: count(Outcome::Differs),
            errors: count(Outcome::Error),
        }
    }
}

fn memberships(report: &Report) -> Vec<Vec<Membership>> {
    let mut memberships = vec![Vec::new(); report.results.len()];
    for (group, Group { members, .. }) in report.groups.iter().enumerate() {
        for (member, Member { result, .. }) in members.iter().enumerate() {
            memberships[*result].push(Membership { group, member });
        }
    }
    memberships
}

fn named(report: &Report, names: &[String]) -> Vec<usize> {
    let names: HashSet<_> = names.iter().collect();
    (0..report.results.len()).filter(|index| names.contains(&report.results[*index].name)).collect()
}

fn details_of_group(report: &Report, group: &Group, leads: &[Lead]) -> Details {
    let leads: Vec<_> = leads.iter().filter(|lead| lead.is_about(group, &report.results)).collect();
    let smallest = leads.iter().filter_map(|lead| lead.smallest.as_ref()).min_by_key(|example| example.steps.len());
    Details {
        remarks: Vec::from_iter(report.dependence_words(group)),
        shares: Vec::new(),
        smallest: smallest.map(|example| example.steps.iter().map(|step| visible(&step.grain)).collect()),
        culprit: leads.iter().find_map(|lead| lead.culprit.clone()),
        is_traceable: is_traceable(report, group),
    }
}
