//! All of a run that needs a look, as a list of entries. Made off the drawing thread.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::model::text::{counted, one_line, visible};
use crate::model::{Outcome, Result, Severity, Verdict};
use crate::report::{Report, groups, renewals};
use crate::store::{RunId, Store};
use crate::triage::{Culprit, Group, Lead, Proposal, Renewal, Standing};
use crate::tui::configurations::is_traceable;
use crate::tui::diff::Case;
use crate::workspace::Workspace;

pub(super) enum Topic {
    /// The report's group with this index.
    Group { index: usize, standing: Standing, verdicts: Vec<Option<Verdict>>, remarks: Vec<String>, lead: Box<Leads> },
    /// Tests that could not be compared, for one reason.
    Error,
    /// The known bug with this index among those that the report found gone.
    Fixed(usize),
    /// A verdict that needs renewal.
    Renewal { verdict: Verdict, remarks: Vec<String> },
    /// Noise, with the rule that would hide it.
    Noise(Option<Box<Proposal>>),
}

/// What shrinking and bisecting have found about a group.
#[derive(Default)]
pub(super) struct Leads {
    pub smallest: Option<Vec<String>>,
    pub culprit: Option<Culprit>,
    /// Whether it depends on options that have yet to be found.
    pub is_traceable: bool,
}

pub(super) struct Entry {
    pub topic: Topic,
    pub pair: usize,
    /// One line of harmless text.
    pub title: String,
    /// Indexes into the report's results, the best example first. There is at least one.
    pub results: Vec<usize>,
}

pub(super) struct Docket {
    pub report: Arc<Report>,
    /// Groups, verdicts to renew, errors, fixed bugs and noise, in that order.
    pub entries: Vec<Entry>,
    /// What the title of the list says.
    pub summary: String,
}

impl Docket {
    /// `proposals` are those for this run, as far as they are known.
    pub fn read(workspace: &Workspace, store: &Store, run: Option<RunId>, proposals: &[Proposal]) -> Result<Self> {
        store.flush()?;
        let report = Report::load(workspace, store, run)?;
        let leads: Vec<_> = report.pairs().map(|pair| Lead::of_pair(workspace, &report.run.plan, pair)).collect();
        let groups = report.groups.iter().enumerate();
        let mut entries: Vec<_> = groups.map(|(index, it)| of_group(&report, index, &leads[it.pair])).collect();
        entries.extend(report.renewals.iter().map(of_renewal));
        entries.extend(errors(&report));
        entries.extend(report.fixed.iter().enumerate().filter_map(|(index, fixed)| {
            let results = named(&report, &fixed.tests).filter(|at| report.results[*at].pair == fixed.pair);
            entry(&report, Topic::Fixed(index), one_line(&fixed.decision.title), results.collect())
        }));
        entries.extend(noise(&report, proposals));
        let differing = report.results.iter().filter(|result| result.outcome == Outcome::Differs).count();
        let summary = format!("{}, {}", counted(report.groups.len(), "group"), counted(differing, "test"));
        Ok(Self { report: Arc::new(report), entries, summary })
    }

    /// An entry's title for a narrow list. That of a change in the data starts with a path, which would fill the row.
    pub fn short_title(&self, entry: &Entry) -> String {
        let is_data = self.group(entry).is_some_and(|group| group.severity == Severity::Data);
        // A group that is partly in the output may be named after that part.
        let is_path = |start: &str| !["stderr", "line added", "line removed"].contains(&start);
        match entry.title.split_once(": ").filter(|(start, _)| is_data && is_path(start)) {
            Some((path, change)) => format!("{change}, in {path}"),
            None => entry.title.clone(),
        }
    }

    pub fn group(&self, entry: &Entry) -> Option<&Group> {
        if let Topic::Group { index, .. } = entry.topic { self.report.groups.get(index) } else { None }
    }

    /// The case of one of an entry's tests, which opens where the entry shows in it.
    pub fn case(&self, entry: &Entry, member: usize) -> Case {
        let results = &self.report.results;
        Case {
            own: self.group(entry).map(|group| group.members[member].signatures.clone()).unwrap_or_default(),
            is_about_noise: matches!(entry.topic, Topic::Noise(_)),
            ..Case::new(&self.report.run.plan, &Arc::new(results[entry.results[member]].clone()))
        }
    }
}

fn entry(report: &Report, topic: Topic, title: String, results: Vec<usize>) -> Option<Entry> {
    Some(Entry { topic, pair: report.results[*results.first()?].pair, title, results })
}

fn named<'a>(report: &'a Report, names: &'a [String]) -> impl Iterator<Item = usize> {
    let names: HashSet<_> = names.iter().collect();
    (0..report.results.len()).filter(move |at| names.contains(&report.results[*at].name))
}

fn of_group(report: &Report, index: usize, leads: &[Lead]) -> Entry {
    let (group, results) = (&report.groups[index], &report.results);
    let verdicts: Vec<_> = group.members.iter().map(|member| member.verdict(results, &report.verdicts)).collect();
    let leads: Vec<_> = leads.iter().filter(|lead| lead.is_about(group, results)).collect();
    let smallest = leads.iter().filter_map(|lead| lead.smallest.as_ref()).min_by_key(|example| example.steps.len());
    let lead = Box::new(Leads {
        smallest: smallest.map(|example| example.steps.iter().map(|step| visible(&step.grain)).collect()),
        culprit: leads.iter().find_map(|lead| lead.culprit.clone()),
        is_traceable: is_traceable(report, group),
    });
    let (standing, remarks) = (
        verdicts.iter().copied().collect(),
        report.dependence_words(group).into_iter().chain(groups::remarks(report, group)).collect(),
    );
    Entry {
        topic: Topic::Group { index, standing, verdicts, remarks, lead },
        pair: group.pair,
        title: group.title.clone(),
        results: group.members.iter().map(|member| member.result).collect(),
    }
}

fn of_renewal(renewal: &Renewal) -> Entry {
    Entry {
        topic: Topic::Renewal { verdict: renewal.decision.verdict, remarks: renewals::remarks(renewal) },
        pair: renewal.pair,
        title: one_line(&renewal.decision.title),
        results: renewal.results.clone(),
    }
}

fn errors(report: &Report) -> impl Iterator<Item = Entry> {
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (at, result) in report.results.iter().enumerate().filter(|(_, result)| result.outcome == Outcome::Error) {
        causes.entry((result.pair, &result.summary)).or_default().push(at);
    }
    causes.into_iter().filter_map(|((_, cause), results)| entry(report, Topic::Error, one_line(cause), results))
}

/// An entry for each proposal, and one for the noisy tests that none of them affects.
fn noise(report: &Report, proposals: &[Proposal]) -> Vec<Entry> {
    let of_proposal = |proposal: &Proposal| {
        let is_noisy = |at: &usize| matches!(report.results[*at].outcome, Outcome::Noisy | Outcome::Differs);
        let mut results: Vec<_> = named(report, &proposal.effect.affected).filter(is_noisy).collect();
        results.sort_by_key(|at| report.results[*at].name != proposal.test);
        let title = format!("noise in {}", visible(&proposal.test));
        entry(report, Topic::Noise(Some(Box::new(proposal.clone()))), title, results)
    };
    let mut entries: Vec<_> = proposals.iter().filter_map(of_proposal).collect();
    let covered: HashSet<_> = entries.iter().flat_map(|entry| entry.results.clone()).collect();
    let rest =
        (0..report.results.len()).filter(|at| report.results[*at].outcome == Outcome::Noisy && !covered.contains(at));
    entries.extend(entry(report, Topic::Noise(None), "noise with no rule".to_owned(), rest.collect()));
    entries
}
