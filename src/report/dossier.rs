//! A report with the means to open its differences: what the JUnit, Markdown, HTML and JSON documents are made from.

use std::cell::Cell;

use serde_json::Value;

use super::{Hunk, Report, ShownScripts, html, hunks, json, junit, markdown};
use crate::compare::Section;
use crate::model::text::{counted, one_line, visible, visible_lines};
use crate::model::{Outcome, Result, Rules};
use crate::store::{Store, TestResult};
use crate::triage::{Culprit, Example, Group, Lead, Member};
use crate::workspace::Workspace;

/// A document shows this many lines of one test's differences. `diff` has them all.
const MOST_LINES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Junit,
    Markdown,
    Html,
    Json,
}

pub struct Dossier<'a> {
    pub(super) report: &'a Report,
    store: &'a Store,
    rules: &'a Rules,
    /// By pair.
    leads: Vec<Vec<Lead>>,
    /// The numbers of the groups to show. If empty, the whole run is shown.
    only: Vec<usize>,
    has_damage: Cell<bool>,
}

/// Some differences, cut to a length that is worth reading. All of it is harmless text.
pub(super) struct Diff {
    pub sections: Vec<DiffSection>,
    /// What is left out, or why nothing can be shown.
    pub note: Option<String>,
}

pub(super) struct DiffSection {
    /// With any remark.
    pub title: String,
    /// The lines of a command's script, in the first section of its grain.
    pub script: Vec<String>,
    pub hunks: Vec<Hunk>,
}

impl Diff {
    fn of(sections: &[Section]) -> Self {
        let (mut room, mut left_out, mut shown) = (MOST_LINES, 0, Vec::new());
        let mut scripts = ShownScripts::default();
        for section in sections {
            let (mut hunks, is_coarse) = hunks(section);
            for hunk in &mut hunks {
                left_out += hunk.len().saturating_sub(room);
                hunk.truncate(room);
                room -= hunk.len();
            }
            hunks.retain(|hunk| !hunk.is_empty());
            let remarks = section.remark.as_deref().into_iter().chain(is_coarse.then_some("a coarse diff"));
            let title = remarks.fold(section.title.clone(), |title, remark| format!("{title} ({remark})"));
            if !hunks.is_empty() {
                shown.push(DiffSection { title, script: scripts.lines_for(section), hunks });
            }
        }
        let note =
            (left_out > 0).then(|| format!("… and {}; `gristmill diff` shows all", counted(left_out, "more line")));
        Self { sections: shown, note }
    }

    /// For a place that has shown the whole test already.
    pub fn drop_scripts(&mut self) {
        for section in &mut self.sections {
            section.script.clear();
        }
    }

    /// As a unified diff.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for section in &self.sections {
            lines.extend(section.script.iter().cloned());
            for hunk in &section.hunks {
                lines.push(format!("@@ {}, line {} @@", section.title, hunk[0].number));
                lines.extend(hunk.iter().map(|line| format!("{}{}", line.sign.character(), line.text())));
            }
        }
        lines.extend(self.note.clone());
        lines.join("\n")
    }
}

/// All that a developer needs for one group.
pub(super) struct Case<'a> {
    /// The test that `example` is, or that it was shrunk from.
    pub test: &'a str,
    pub is_shrunk: bool,
    pub example: Option<Example>,
    pub diff: Diff,
    pub culprit: Option<&'a Culprit>,
}

impl<'a> Dossier<'a> {
    pub fn new(report: &'a Report, workspace: &'a Workspace, store: &'a Store) -> Self {
        let leads = report.pairs().map(|pair| Lead::of_pair(workspace, &report.run.plan, pair)).collect();
        Self { report, store, rules: &workspace.config.rules, leads, only: Vec::new(), has_damage: Cell::new(false) }
    }

    /// Limits Markdown and HTML to the groups with these numbers, if there are any.
    pub fn only(self, numbers: &[usize]) -> Result<Self> {
        numbers.iter().try_for_each(|number| self.report.group(*number).map(drop))?;
        Ok(Self { only: numbers.to_vec(), ..self })
    }

    /// A test whose sessions cannot be read says so in its place, and does not hide the others.
    pub fn render(&self, document: Document) -> Result<String> {
        match document {
            Document::Junit => junit::render(self),
            Document::Markdown => Ok(markdown::render(self)),
            Document::Html => Ok(html::render(self)),
            Document::Json => Ok(format!("{:#}\n", self.json())),
        }
    }

    /// Whether anything that was rendered could not be read.
    pub fn has_damage(&self) -> bool {
        self.has_damage.get()
    }

    pub fn json(&self) -> Value {
        json::run(self.report, |result| {
            let compared = (result.outcome == Outcome::Differs).then(|| self.store.comparison(result, self.rules));
            Some(match compared.and_then(|compared| compared.inspect_err(|_| self.has_damage.set(true)).ok()?) {
                Some((_, comparison)) => json::compared(result, &comparison),
                None => json::result(result),
            })
        })
    }

    pub(super) fn is_whole(&self) -> bool {
        self.only.is_empty()
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = usize> {
        self.report.pairs().filter(|pair| self.is_whole() || self.groups(*pair).next().is_some())
    }

    pub(super) fn groups(&self, pair: usize) -> impl Iterator<Item = &Group> {
        self.report.groups_of(pair).filter(|group| self.is_whole() || self.only.contains(&group.number))
    }

    /// A pair's results with this outcome, unless only some groups are shown.
    pub(super) fn others(&self, pair: usize, outcome: Outcome) -> Vec<&TestResult> {
        self.report.of_pair(pair).filter(|result| self.is_whole() && result.outcome == outcome).collect()
    }

    /// All the differences of a test.
    pub(super) fn diff(&self, result: &TestResult) -> Diff {
        let compared = self.store.comparison(result, self.rules);
        self.shown(compared.map(|it| it.map(|(_, comparison)| comparison.differences).unwrap_or_default()))
    }

    /// Those that belong to a group.
    pub(super) fn share(&self, member: &Member) -> Diff {
        self.shown(self.report.sections(member, self.store, self.rules))
    }

    fn shown(&self, sections: Result<Vec<Section>>) -> Diff {
        sections.as_deref().map(Diff::of).unwrap_or_else(|trouble| {
            self.has_damage.set(true);
            Diff { sections: Vec::new(), note: Some(one_line(&trouble.to_string())) }
        })
    }

    pub(super) fn case(&self, group: &Group) -> Case<'_> {
        let leads = || self.leads[group.pair].iter().filter(|lead| lead.is_about(group, &self.report.results));
        let (simplest, culprit) = (self.report.example(group), leads().find_map(|lead| lead.culprit.as_ref()));
        let example = self.store.samples(&simplest.samples).ok().flatten().map(|samples| Example::new(&samples, []));
        let smallest =
            leads().filter_map(|lead| Some((lead, lead.smallest.as_ref()?))).min_by_key(|(_, it)| it.steps.len());
        match smallest.filter(|(_, smallest)| example.as_ref().is_none_or(|it| smallest.steps.len() < it.steps.len())) {
            Some((lead, smallest)) => {
                let sections = Some(smallest.sections()).filter(|sections| !sections.is_empty());
                let diff = sections.map_or_else(|| self.share(&group.members[0]), |sections| Diff::of(&sections));
                Case { test: &lead.test, is_shrunk: true, example: Some(smallest.clone()), diff, culprit }
            }
            None => {
                Case { test: &simplest.name, is_shrunk: false, example, diff: self.share(&group.members[0]), culprit }
            }
        }
    }
}

impl Case<'_> {
    /// What the test sends, grain by grain, as harmless text. `None` for a finding.
    pub fn script(&self) -> Option<String> {
        let mut lines = Vec::new();
        for step in &self.example.as_ref()?.steps {
            lines.push(visible(format!(
                "# {}{}{}",
                step.grain,
                if step.user.is_empty() { "" } else { ", as " },
                step.user
            )));
            lines.extend(step.sent.iter().cloned());
        }
        (!lines.is_empty()).then(|| lines.iter().map(visible_lines).collect::<Vec<_>>().join("\n"))
    }
}
