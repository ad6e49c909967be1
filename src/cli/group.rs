//! `gristmill group`

use std::io::Write;

use clap::{ArgGroup, Args, Subcommand};
use itertools::Itertools;
use serde_json::json;

use super::context::Invocation;
use super::naming::{chosen, only_changes};
use crate::model::text::{counted, one_line, visible};
use crate::model::{CustomGroup, Problem, Result};
use crate::report::{Report, Status, groups, json};
use crate::store::RunId;
use crate::triage::{ChangeSet, Remark};
use crate::workspace::{Edit, VERDICTS_FILE, Verdicts, Workspace};

/// Merges, splits and retitles groups, and keeps that in verdicts.toml for later runs
///
/// Groups are named by the numbers that `gristmill groups` gives. The other groups keep theirs.
#[derive(Args)]
pub(super) struct Group {
    #[command(subcommand)]
    action: Action,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID", global = true)]
    run: Option<RunId>,
}

#[derive(Subcommand)]
enum Action {
    /// Makes one group of several; later tests with the same causes join it
    Merge {
        /// Two or more groups
        #[arg(value_name = "GROUP", required = true, value_delimiter = ',')]
        numbers: Vec<usize>,
        /// What to call it
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
    },
    /// Makes a group of some of a group's tests or distinct changes
    #[command(group(ArgGroup::new("part").required(true).multiple(true)))]
    Split {
        /// The group to take them from
        #[arg(value_name = "GROUP")]
        number: usize,
        /// Tests, folders or globs
        #[arg(value_name = "TEST", group = "part")]
        tests: Vec<String>,
        /// Distinct changes, by the numbers that `gristmill groups GROUP` gives
        #[arg(long, value_name = "N[,N…]", value_delimiter = ',', group = "part")]
        change: Vec<usize>,
        /// What to call the new group
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
    },
    /// Gives a group a title
    Title {
        /// The group
        #[arg(value_name = "GROUP")]
        number: usize,
        /// An empty text brings back the automatic title
        #[arg(value_name = "TEXT")]
        title: String,
    },
    /// Takes back the merge, the split or the title that made a group
    #[command(group(ArgGroup::new("which").required(true)))]
    Reset {
        /// Groups that were merged, split off or retitled
        #[arg(value_name = "GROUP", value_delimiter = ',', group = "which")]
        numbers: Vec<usize>,
        /// The blocks of verdicts.toml to remove, whatever the run shows
        #[arg(long, value_name = "ID[,ID…]", value_delimiter = ',', group = "which")]
        id: Vec<String>,
    },
    /// Lists the groups that were merged, split off or retitled, with their ids
    List,
}

impl Group {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        match &self.action {
            Action::List => list(invocation),
            Action::Reset { id, .. } if !id.is_empty() => remove_blocks(invocation, id),
            Action::Reset { numbers, .. } => self.edit(invocation, numbers, |workspace, report, changes| {
                report.group_editor(&report.verdicts).reset(workspace, changes)
            }),
            Action::Merge { numbers, title } => self.edit(invocation, numbers, |workspace, report, changes| {
                report.group_editor(&report.verdicts).merge(workspace, changes, &remark(title))
            }),
            Action::Title { number, title } => self.edit(invocation, &[*number], |workspace, report, changes| {
                report.group_editor(&report.verdicts).retitle(workspace, changes, title.trim())
            }),
            Action::Split { number, tests, change, title } => {
                self.edit(invocation, &[*number], |workspace, report, _| {
                    let part = only_changes(report, chosen(report, &[*number], tests)?, change)?;
                    report.group_editor(&report.verdicts).split(workspace, &ChangeSet::of_all(&part), &remark(title))
                })
            }
        }
    }

    /// Makes the edit that `plan` gives for the numbered groups, and lists what has become of them.
    fn edit(
        &self,
        invocation: &Invocation,
        numbers: &[usize],
        plan: impl FnOnce(&Workspace, &Report, &ChangeSet) -> Result<Edit>,
    ) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = Report::load(&workspace, &store, self.run)?;

        let lock = invocation.lock_for_editing()?;
        let report = report.judged(workspace.verdicts()?);
        let changes = ChangeSet::of_all(&chosen(&report, numbers, &[])?);
        let edit = plan(&workspace, &report, &changes)?;
        lock.apply(&edit, &workspace)?;
        let report = report.judged(workspace.verdicts()?);
        drop(lock);

        let changed = || report.groups.iter().filter(|group| changes.has_any(&group.members));
        let document = || {
            let groups = changed().map(|group| json::group(&report, group)).collect_vec();
            json!({"summary": edit.summary, "groups": groups})
        };
        invocation.print(document, |out| {
            writeln!(out, "{}", told(&edit))?;
            changed().try_for_each(|group| groups::line(out, &report, group))
        })?;
        Ok(Status::Clean)
    }
}

fn remark(title: &Option<String>) -> Remark {
    title.as_deref().map_or(Remark::Keep, |title| Remark::of_text(title.trim()))
}

/// What became of verdicts.toml, as a sentence of harmless text.
pub(super) fn told(edit: &Edit) -> String {
    if edit.is_empty() {
        format!("Nothing changed in {VERDICTS_FILE}.")
    } else {
        format!("{} in {VERDICTS_FILE}.", visible(&edit.summary))
    }
}

fn remove_blocks(invocation: &Invocation, ids: &[String]) -> Result<Status> {
    let workspace = invocation.configured()?;
    let lock = invocation.lock_for_editing()?;
    let edit = without_blocks(&workspace, &workspace.verdicts()?, ids)?;
    lock.apply(&edit, &workspace)?;
    invocation.print(|| json!({"summary": edit.summary}), |out| writeln!(out, "{}", told(&edit)))?;
    Ok(Status::Clean)
}

fn without_blocks(workspace: &Workspace, verdicts: &Verdicts, ids: &[String]) -> Result<Edit> {
    let mut custom = verdicts.custom_groups().clone();
    for id in ids.iter().unique() {
        if custom.remove(id).is_none() {
            let problem = Problem::new(format!("there is no custom group `{id}`"));
            return Err(problem.hint("`gristmill group list` lists them").into());
        }
    }
    let count = verdicts.custom_groups().len() - custom.len();
    verdicts.with_custom_groups(workspace, format!("Reset {}", counted(count, "group")), &custom)
}

fn list(invocation: &Invocation) -> Result<Status> {
    let verdicts = invocation.configured()?.verdicts()?;
    let custom = verdicts.custom_groups();
    let described = |(id, group): (&String, &CustomGroup)| json!({"id": id, "title": group.title, "made_from": group.made_from, "tests": group.tests()});
    invocation.print(
        || json!({"custom_groups": custom.iter().map(described).collect_vec()}),
        |out| {
            for (id, group) in custom {
                writeln!(out, "{}  {}", one_line(id), one_line(group.title.as_deref().unwrap_or("(no title)")))?;
                for title in &group.made_from {
                    writeln!(out, "          from {}", one_line(title))?;
                }
            }
            if custom.is_empty() { writeln!(out, "No group has been merged, split or retitled.") } else { Ok(()) }
        },
    )?;
    Ok(Status::Clean)
}
