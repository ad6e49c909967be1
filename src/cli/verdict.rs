//! `gristmill verdict`

use std::collections::HashSet;
use std::io::Write;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::Invocation;
use super::naming::chosen;
use crate::model::text::{counted, one_line};
use crate::model::{self, Decision, Problem, Result};
use crate::report::{Report, Status, json};
use crate::store::RunId;
use crate::triage::Group;
use crate::workspace::{Covered, Edit, VERDICTS_FILE, Verdicts, Workspace};

/// Records in verdicts.toml what a group's or a test's differences are, or takes that back
///
/// A verdict covers exactly the changes that the run shows. Intended and known differences no longer fail a run.
#[derive(Args)]
pub(super) struct Verdict {
    #[arg(value_enum, default_value_t = Action::List)]
    action: Action,
    /// Tests, folders or globs; with --group, only their share in that group
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
    /// Groups, by the numbers that `gristmill groups` gives
    #[arg(long, short, value_name = "N[,N…]", value_delimiter = ',')]
    group: Vec<usize>,
    /// Why
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// The address of a bug report or a change
    #[arg(long, value_name = "URL")]
    link: Option<String>,
    /// With `clear`: the blocks of verdicts.toml to remove, whatever the run shows
    #[arg(long, value_name = "ID[,ID…]", value_delimiter = ',', conflicts_with_all = ["tests", "group"])]
    id: Vec<String>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Action {
    /// A fault that still fails the run
    Regression,
    /// A change that was meant
    Intended,
    /// A known bug, which is reported as fixed when it is gone
    #[value(alias = "known-bug")]
    Known,
    /// Take the verdict back
    #[value(alias = "undo")]
    Clear,
    /// List the verdicts
    List,
}

impl Verdict {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = || Report::load(&workspace, &store, self.run);
        let edit = match self.action {
            Action::List => return list(invocation, &workspace.verdicts()?),
            Action::Clear if !self.id.is_empty() => self.remove_blocks(&workspace)?,
            Action::Clear => self.clear(&workspace, &report()?)?,
            Action::Regression => self.decide(model::Verdict::Regression, &workspace, &report()?)?,
            Action::Intended => self.decide(model::Verdict::Intended, &workspace, &report()?)?,
            Action::Known => self.decide(model::Verdict::Known, &workspace, &report()?)?,
        };
        edit.apply(&workspace)?;
        let verdicts = workspace.verdicts()?;
        let document = || json!({"summary": edit.summary, "verdicts": json::verdicts(&verdicts)});
        invocation.print(document, |out| writeln!(out, "{} in {VERDICTS_FILE}.", edit.summary))?;
        Ok(Status::Clean)
    }

    fn decide(&self, verdict: model::Verdict, workspace: &Workspace, report: &Report) -> Result<Edit> {
        let groups = chosen(report, &self.group, &self.tests)?;
        let decision = |group: &Group| Decision {
            note: self.note.clone(),
            link: self.link.clone(),
            ..group.decision(verdict, &report.run.plan, &report.results)
        };
        let decisions: Vec<_> = groups.iter().map(decision).collect();
        report.verdicts.decide(workspace, format!("Marked {} as {verdict}", described(&groups)), &decisions)
    }

    fn clear(&self, workspace: &Workspace, report: &Report) -> Result<Edit> {
        let groups = chosen(report, &self.group, &self.tests)?;
        if groups.iter().all(|group| group.decisions(&report.results, &report.verdicts).is_empty()) {
            return Err(Problem::new(format!("there is no verdict on {}", described(&groups))).into());
        }
        let covered = united(groups.iter().map(|group| group.covered(&report.results)));
        report.verdicts.withdraw(workspace, format!("Took back the verdict on {}", described(&groups)), &covered)
    }

    fn remove_blocks(&self, workspace: &Workspace) -> Result<Edit> {
        let verdicts = workspace.verdicts()?;
        let covered = |id: &String| match verdicts.all().find(|(name, _)| name == id) {
            Some((_, decision)) => Ok(decision.tests.clone()),
            None => {
                Err(Problem::new(format!("there is no verdict `{id}`")).hint("`gristmill verdict list` lists them"))
            }
        };
        let covered = self.id.iter().map(covered).collect::<Result<Vec<_>, _>>()?;
        verdicts.withdraw(workspace, format!("Took back {}", counted(covered.len(), "verdict")), &united(covered))
    }
}

fn united(parts: impl IntoIterator<Item = Covered>) -> Covered {
    let mut all = Covered::new();
    parts.into_iter().flatten().for_each(|(test, changes)| all.entry(test).or_default().extend(changes));
    all
}

fn described(groups: &[Group]) -> String {
    let tests: HashSet<_> = groups.iter().flat_map(|group| &group.members).map(|member| member.result).collect();
    let what = if let [only] = groups { format!("“{}”", only.title) } else { counted(groups.len(), "change") };
    format!("{what} ({})", counted(tests.len(), "test"))
}

fn list(invocation: &Invocation, verdicts: &Verdicts) -> Result<Status> {
    invocation.print(
        || json!({"verdicts": json::verdicts(verdicts)}),
        |out| {
            for (id, Decision { verdict, title, note, link, tests, .. }) in verdicts.all() {
                let words: Vec<_> = [title].into_iter().chain(note).chain(link).map(|it| one_line(it)).collect();
                writeln!(
                    out,
                    "{}  {verdict:10} {:>9}  {}",
                    one_line(id),
                    counted(tests.len(), "test"),
                    words.join("  ")
                )?;
            }
            if verdicts.all().next().is_none() { writeln!(out, "There is no verdict yet.") } else { Ok(()) }
        },
    )?;
    Ok(Status::Clean)
}
