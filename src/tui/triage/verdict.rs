//! A verdict that was asked for, which is planned when its turn to be saved comes.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::text::counted;
use crate::model::{Result, Verdict};
use crate::report::Report;
use crate::store::TestResult;
use crate::triage::{ChosenChanges, Decided, Group, NewVerdict, Remark};
use crate::workspace::{Edit, Verdicts, Workspace};

pub(super) struct Request {
    pub report: Arc<Report>,
    pub group: Group,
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

impl Request {
    pub fn plan(self, workspace: &Workspace) -> Result<Edit> {
        let verdicts = workspace.verdicts()?;
        let groups = [self.group];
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
