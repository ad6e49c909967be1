//! What shrinking and bisecting found, kept for each pair of versions so that reports can tell it.

use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Culprit, Group, Target};
use crate::compare::{Change, Part, Samples, Section};
use crate::model::{Context, FileRecord, Fingerprint, Hash, Pair, Result, Sent};
use crate::store::{Plan, RunVersion, TestResult};
use crate::subject::Subject;
use crate::workspace::{STATE_FOLDER, Workspace, read_text, save};

/// A larger section is not kept with a lead.
const LARGEST_SECTION: usize = 64 << 10;

/// A test with what it sends and what it shows, which can be read without the workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub steps: Vec<ExampleStep>,
    /// Each with its title, its old text and its new.
    sections: Vec<(String, BString, BString)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExampleStep {
    pub grain: String,
    pub user: String,
    /// Never a password.
    pub sent: Vec<String>,
    /// The corpus file that it was given.
    #[serde(default)]
    pub file: Option<FileRecord>,
}

impl Example {
    pub fn new<'a>(samples: &Samples, sections: impl IntoIterator<Item = &'a Section>) -> Self {
        let step = |(old, new)| {
            let furthest = std::cmp::max_by_key(old, new, |grain: &&crate::model::GrainRecord| grain.exchanges.len());
            let sent = furthest.exchanges.iter().filter_map(|exchange| match &exchange.sent {
                Sent::Line(text) | Sent::Script(text) => Some(text.clone()),
                Sent::Key(key) => Some(format!("‹{key}›")),
                Sent::Wait(_) | Sent::Resize(_) => Some(exchange.sent.as_keys()),
                Sent::Secret => Some("‹password›".to_owned()),
                Sent::Nothing | Sent::EndOfInput | Sent::Note(_) => None,
            });
            ExampleStep {
                grain: furthest.name.clone(),
                user: furthest.user.clone(),
                sent: sent.collect(),
                file: furthest.file.clone(),
            }
        };
        let small = sections.into_iter().filter(|section| section.old.len() + section.new.len() <= LARGEST_SECTION);
        Self {
            steps: samples.old[0].grains.iter().zip(&samples.new[0].grains).map(step).collect(),
            sections: small.map(|section| (section.title.clone(), section.old.clone(), section.new.clone())).collect(),
        }
    }

    /// Its differences, to be shown.
    pub fn sections(&self) -> Vec<Section> {
        let section = |(title, old, new): &(String, BString, BString)| {
            let texts = Pair { old: old.clone(), new: new.clone() };
            Section::titled(crate::model::text::visible(title), Part::View(title.clone()), texts)
        };
        self.sections.iter().map(section).collect()
    }
}

/// What is known about one change of one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lead {
    pub test: String,
    pattern: Fingerprint,
    pub smallest: Option<Example>,
    pub culprit: Option<Culprit>,
}

impl Lead {
    /// The leads for a pair of a run. They only save doing it again, so a damaged file is as good as none.
    pub fn of_pair(workspace: &Workspace, plan: &Plan, pair: usize) -> Vec<Self> {
        read(workspace, &file_of(plan, pair))
    }

    pub fn is_about(&self, group: &Group, results: &[TestResult]) -> bool {
        let mut members = group.members.iter().filter(|member| results[member.result].name == self.test);
        members.any(|member| member.patterns(results).contains(&self.pattern))
    }

    pub(super) fn note(
        workspace: &Workspace,
        subjects: [&Subject; 2],
        target: &Target,
        change: &Change,
        fill: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let file = file(&subjects.map(Subject::record), target.configuration.is_some());
        let blank = Self { test: target.name(), pattern: change.patterns[0], smallest: None, culprit: None };
        let mut lead = read(workspace, &file).into_iter().find(|lead| lead.replaces(&blank)).unwrap_or(blank);
        fill(&mut lead);
        Self::add(workspace, &file, vec![lead])
    }

    pub(super) fn keep(workspace: &Workspace, plan: &Plan, pair: usize, leads: Vec<Self>) -> Result<()> {
        Self::add(workspace, &file_of(plan, pair), leads)
    }

    fn add(workspace: &Workspace, file: &Path, mut leads: Vec<Self>) -> Result<()> {
        let mut earlier = read(workspace, file);
        earlier.retain(|earlier| !leads.iter().any(|lead| lead.replaces(earlier)));
        leads.append(&mut earlier);
        save(&workspace.root, file, serde_json::to_vec(&leads).context("cannot encode an answer")?)
    }

    fn replaces(&self, other: &Self) -> bool {
        (&self.test, self.pattern) == (&other.test, other.pattern)
    }
}

fn file_of(plan: &Plan, pair: usize) -> PathBuf {
    file(plan.versions.get(pair..pair + 2).unwrap_or_default(), !plan.configurations.is_empty())
}

/// A version is the same under any name, for as long as its files and commands are. In configurations its fingerprint
/// covers the whole sample, so there the name stands for it.
fn file(versions: &[RunVersion], is_configured: bool) -> PathBuf {
    let identities: Vec<_> = versions
        .iter()
        .map(|it| (&it.commit, it.fingerprint.as_ref().filter(|_| !is_configured).unwrap_or(&it.name)))
        .collect();
    Path::new(STATE_FOLDER).join("leads").join(format!("{}.json", Hash::of_value(&identities).short()))
}

fn read(workspace: &Workspace, file: &Path) -> Vec<Lead> {
    let text = read_text(&workspace.root, file).ok();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}
