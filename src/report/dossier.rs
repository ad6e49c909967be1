//! A report with the means to open its differences: what every document about a run is made from.

use std::sync::Arc;

use std::cell::Cell;

use serde_json::Value;

use super::line::Spelling;
use super::owners::{Owner, Owners};
use super::passages::{Cut, Passage, Passages};
use super::unified::{CONTEXT, SignedLine, in_one_column};
use super::{Report, ShownScripts, comment, html, json, junit, markdown, notes};
use crate::compare::Screens;
use crate::compare::Section;
use crate::model::text::{counted, one_line, shortened, visible, visible_lines};
use crate::model::{Hash, Outcome, Result, Rules, Trouble};
use crate::store::{Store, TestResult};
use crate::triage::{Culprit, Example, Group, Lead, Member};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Junit,
    Markdown,
    Html,
    Json,
    /// A draft of release notes.
    Notes,
    /// For a pull request.
    Comment,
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

/// How a document shows the differences of one test. `gristmill diff` has them all.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub spelling: Spelling,
    /// Equal lines on each side of a change.
    pub context: usize,
    pub most_lines: usize,
}

impl Detail {
    pub const EXACT: Self = Self { spelling: Spelling::Exact, context: CONTEXT, most_lines: 300 };
    pub const READABLE: Self = Self { spelling: Spelling::Readable, ..Self::EXACT };
}

/// Some differences, cut to a length that is worth reading. All of it is harmless text.
#[derive(Default)]
pub(super) struct Diff {
    pub sections: Vec<DiffSection>,
    /// What is left out, or why nothing can be shown.
    pub notes: Vec<String>,
}

pub(super) struct DiffSection {
    /// With any remark.
    pub title: String,
    /// The lines of a command's script, in the first section of its grain.
    pub script: Vec<String>,
    pub passages: Vec<Passage>,
    pub screens: Option<Arc<Screens>>,
}

impl Diff {
    /// `owners` has one for each section, or none if all changes are to be shown alike.
    fn of(sections: &[Section], owners: &[Owners], detail: Detail) -> Self {
        let mut diff = Self::default();
        let mut room = detail.most_lines;
        let mut left_out = 0;
        let mut has_hidden_others = false;
        let mut scripts = ShownScripts::default();
        let unknown = Owners::default();
        for (index, section) in sections.iter().enumerate() {
            let owners = owners.get(index).unwrap_or(&unknown);
            if owners.of_section().is_some_and(|owner| owner.is_other) {
                has_hidden_others = true;
                continue;
            }
            let cut = Cut { spelling: detail.spelling, context: detail.context, most_lines: room, owners };
            let shown = Passages::of(section, cut);
            room = shown.room;
            left_out += shown.left_out;
            has_hidden_others |= shown.has_hidden_others;
            if !shown.passages.is_empty() {
                let remarks = section.remark.as_deref().into_iter().chain(shown.is_coarse.then_some("a coarse diff"));
                let title = remarks.fold(section.title.clone(), |title, remark| format!("{title} ({remark})"));
                diff.sections.push(DiffSection {
                    title,
                    script: scripts.lines_for(section),
                    passages: shown.passages,
                    screens: section.screens.clone(),
                });
            }
        }
        if left_out > 0 {
            diff.notes.push(format!("… and {}; `gristmill diff` shows all", counted(left_out, "more line")));
        }
        if has_hidden_others {
            diff.notes.push("The test has further changes, which are in other groups.".to_owned());
        }
        diff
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
            for hunk in section.passages.iter().map(|passage| in_one_column(passage)) {
                lines.push(format!("@@ {}, line {} @@", section.title, hunk[0].line.number));
                for SignedLine { sign, is_other, line } in hunk {
                    let whose = if is_other { " ‹another group›" } else { "" };
                    lines.push(format!("{}{}{whose}", sign.character(), line.text()));
                }
            }
        }
        lines.extend(self.notes.iter().cloned());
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

    /// Limits all but JUnit and JSON to the groups with these numbers, if there are any.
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
            Document::Notes => Ok(notes::render(self)),
            Document::Comment => Ok(comment::render(self)),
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
        match self.store.comparison(result, self.rules) {
            Ok(Some((_, comparison))) => Diff::of(&comparison.differences, &[], Detail::EXACT),
            Ok(None) => Diff::default(),
            Err(trouble) => self.damaged(&trouble),
        }
    }

    /// Those that belong to a group.
    pub(super) fn share(&self, member: &Member, detail: Detail) -> Diff {
        let result = &self.report.results[member.result];
        let (samples, comparison) = match self.store.comparison(result, self.rules) {
            Ok(Some(compared)) => compared,
            Ok(None) => return Diff::default(),
            Err(trouble) => return self.damaged(&trouble),
        };
        let owner_of = |signature| Owner { is_other: !member.signatures.contains(&signature), verdict: None };
        Diff::of(&comparison.differences, &Owners::of_differences(&samples, &comparison, owner_of), detail)
    }

    fn damaged(&self, trouble: &Trouble) -> Diff {
        self.has_damage.set(true);
        Diff { sections: Vec::new(), notes: vec![one_line(&trouble.to_string())] }
    }

    /// Whether the session with this id was run before the run began, and so came from the cache or an earlier round.
    pub(super) fn is_from_before(&self, session: &Hash) -> bool {
        let observation = self.store.observation(session).inspect_err(|_| self.has_damage.set(true));
        observation.is_ok_and(|it| it.period.start < self.report.run.started.as_millisecond())
    }

    pub(super) fn case(&self, group: &Group, detail: Detail) -> Case<'_> {
        let leads = || self.leads[group.pair].iter().filter(|lead| lead.is_about(group, &self.report.results));
        let simplest = self.report.example(group);
        let culprit = leads().find_map(|lead| lead.culprit.as_ref());
        let example = self.store.samples(&simplest.samples).ok().flatten().map(|samples| Example::new(&samples, []));
        let share = || self.share(&group.members[0], detail);
        let smallest =
            leads().filter_map(|lead| Some((lead, lead.smallest.as_ref()?))).min_by_key(|(_, it)| it.steps.len());
        match smallest.filter(|(_, smallest)| example.as_ref().is_none_or(|it| smallest.steps.len() < it.steps.len())) {
            Some((lead, smallest)) => {
                let sections = smallest.sections();
                let diff = if sections.is_empty() { share() } else { Diff::of(&sections, &[], detail) };
                Case { test: &lead.test, is_shrunk: true, example: Some(smallest.clone()), diff, culprit }
            }
            None => Case { test: &simplest.name, is_shrunk: false, example, diff: share(), culprit },
        }
    }
}

impl Case<'_> {
    /// What the test sends, grain by grain, as harmless text. `None` for a finding.
    pub fn script(&self) -> Option<String> {
        const FILE_LINES: usize = 20;
        const FILE_COLUMNS: usize = 200;
        let mut lines = Vec::new();
        for step in &self.example.as_ref()?.steps {
            lines.push(visible(format!(
                "# {}{}{}",
                step.grain,
                if step.user.is_empty() { "" } else { ", as " },
                step.user
            )));
            lines.extend(step.sent.iter().cloned());
            if let Some(file) = &step.file {
                lines.push(visible(format!("# {}", file.path)));
                lines.extend(file.start.lines().take(FILE_LINES).map(|line| shortened(line, FILE_COLUMNS)));
                if file.start.lines().nth(FILE_LINES).is_some() {
                    lines.push("…".to_owned());
                }
            }
        }
        (!lines.is_empty()).then(|| lines.iter().map(visible_lines).collect::<Vec<_>>().join("\n"))
    }
}
