//! A verdict that was asked for, which is planned when its turn to be saved comes.

use std::collections::HashSet;
use std::sync::Arc;

use super::list::TriageList;
use crate::model::text::counted;
use crate::model::{Result, Verdict};
use crate::report::Report;
use crate::store::TestResult;
use crate::triage::{ChangeSet, ChosenChanges, Decided, Group, NewVerdict, Remark};
use crate::workspace::{Edit, Verdicts, Workspace};

pub(super) struct Request {
    pub report: Arc<Report>,
    /// Those that the list was made under, which saves parsing the file again.
    pub known: Arc<Verdicts>,
    pub changes: ChangeSet,
    pub verdict: Verdict,
    /// The names of the results whose regression it replaces.
    pub overruled: HashSet<String>,
    /// With none, each test keeps its own.
    pub remarks: Option<Remarks>,
}

pub(super) struct Remarks {
    pub note: Remark,
    pub link: Remark,
}

/// The regressions that a verdict would replace.
#[derive(Default)]
pub(super) struct Regressions {
    /// Those of their results.
    pub names: Vec<String>,
    /// Whether one verdict covers all that was chosen, so that replacing it is plainly what is meant.
    pub is_one_verdict: bool,
}

impl Request {
    pub fn new(list: &TriageList, changes: ChangeSet, verdict: Verdict) -> Self {
        Self {
            report: Arc::clone(&list.report),
            known: Arc::clone(&list.verdicts_read),
            changes,
            verdict,
            overruled: HashSet::new(),
            remarks: None,
        }
    }

    /// As the list shows them. One that was given elsewhere since is left alone.
    pub fn regressions(&self) -> Regressions {
        if !self.verdict.excuses() {
            return Regressions::default();
        }
        let groups = self.changes.shares(&self.report.groups);
        let changes = changes_of(&groups, &self.report, &self.report.verdicts);
        let names = changes.regressions();
        Regressions { is_one_verdict: !names.is_empty() && changes.has_one_verdict(), names }
    }

    pub fn plan(self, workspace: &Workspace) -> Result<Edit> {
        let verdicts = workspace.verdicts_since(&self.known)?;
        let groups = self.changes.shares(&self.report.groups);
        let changes = changes_of(&groups, &self.report, &verdicts);
        let is_about_remarks = self.remarks.is_some();
        let Remarks { note, link } = self.remarks.unwrap_or(Remarks { note: Remark::Keep, link: Remark::Keep });
        let overrules = |result: &TestResult| self.overruled.contains(&result.name);
        let verdict = NewVerdict { verdict: self.verdict, note, link, overrules: &overrules };
        let Decided { mut edit, spared } = changes.decide(workspace, &verdict)?;
        if is_about_remarks {
            edit.summary = format!("Noted {}", changes.described());
        }
        if !spared.is_empty() {
            edit.summary += &format!(", and left the regression of {} alone", counted(spared.len(), "test"));
        }
        Ok(edit)
    }
}

pub(super) fn changes_of<'a>(groups: &'a [Group], report: &'a Report, verdicts: &'a Verdicts) -> ChosenChanges<'a> {
    ChosenChanges { groups, plan: &report.run.plan, results: &report.results, verdicts }
}
