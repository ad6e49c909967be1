//! `gristmill verdict`

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::Invocation;
use super::group::told;
use super::listing::Listing;
use super::naming::{chosen, is_named, only_changes};
use crate::model::text::{counted, one_line, visible};
use crate::model::{self, Decision, Problem, Result};
use crate::report::{Report, Status, json};
use crate::store::RunId;
use crate::triage::{ChangeSet, ChosenChanges, Decided, Group, ListedBy, NewVerdict, Remark};
use crate::workspace::{Edit, Verdicts, Workspace};

/// Records in verdicts.toml what a group's or a test's differences are, or takes that back
///
/// A verdict covers exactly the changes that the run shows. Intended and known differences no longer fail a run. A
/// verdict that replaces another keeps its note and its link.
#[derive(Args)]
pub(super) struct Verdict {
    #[arg(value_enum, default_value_t = Action::List)]
    action: Action,
    /// Tests, folders or globs; with --group, only their share in that group; with --by, entries of that list
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
    /// Groups, by the numbers that `gristmill groups` gives
    #[arg(long, short, value_name = "N[,N…]", value_delimiter = ',')]
    group: Vec<usize>,
    /// With one --group: only these of its distinct changes, by the numbers that `gristmill groups GROUP` gives
    #[arg(long, value_name = "N[,N…]", value_delimiter = ',', requires = "group")]
    change: Vec<usize>,
    #[command(flatten)]
    listing: Listing,
    /// Why; an empty text removes the note
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// The address of a bug report or a change
    #[arg(long, value_name = "URL")]
    link: Option<String>,
    /// Also replace the `regression` of a test that is only part of a group, a folder or a glob
    #[arg(long)]
    overrule: bool,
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
        let verdict = match self.action {
            Action::List => return list(invocation, &workspace.verdicts()?),
            Action::Clear => None,
            Action::Regression => Some(model::Verdict::Regression),
            Action::Intended => Some(model::Verdict::Intended),
            Action::Known => Some(model::Verdict::Known),
        };
        let is_by_id = self.action == Action::Clear && !self.id.is_empty();
        let report = if is_by_id { None } else { Some(Report::load(&workspace, &store, self.run)?) };

        let lock = invocation.lock_for_editing()?;
        let Decided { edit, spared } = self.plan(verdict, report.as_ref(), &workspace)?;
        lock.apply(&edit, &workspace)?;
        let verdicts = workspace.verdicts()?;
        drop(lock);

        let document = || json!({"summary": edit.summary, "left_alone": spared, "verdicts": json::verdicts(&verdicts)});
        invocation.print(document, |out| {
            writeln!(out, "{}", told(&edit))?;
            list_spared(out, &spared)
        })?;
        Ok(Status::Clean)
    }

    /// Reads the verdicts as they are now. With no `verdict` it takes some back, and with no `report` it goes by ids.
    fn plan(&self, verdict: Option<model::Verdict>, report: Option<&Report>, workspace: &Workspace) -> Result<Decided> {
        let verdicts = workspace.verdicts()?;
        let Some(report) = report else {
            return Ok(Decided { edit: self.remove_blocks(workspace, &verdicts)?, spared: Vec::new() });
        };
        let groups = self.chosen(report)?;
        let changes =
            ChosenChanges { groups: &groups, plan: &report.run.plan, results: &report.results, verdicts: &verdicts };
        let Some(verdict) = verdict else {
            return Ok(Decided { edit: changes.clear(workspace)?, spared: Vec::new() });
        };
        let is_one_group = self.group.len() == 1 && self.tests.is_empty();
        let names_tests = matches!(self.listing.by(), ListedBy::Cause | ListedBy::Test);
        let overrules_all = self.overrule || (is_one_group && changes.has_one_verdict());
        let overrules =
            |result: &_| overrules_all || (names_tests && self.tests.iter().any(|name| is_named(result, name)));
        let note = self.note.as_deref().map_or(Remark::Keep, Remark::of_text);
        let link = self.link.as_deref().map_or(Remark::Keep, Remark::of_text);
        changes.decide(workspace, &NewVerdict { verdict, note, link, overrules: &overrules })
    }

    /// The groups that it is about, each cut down to the chosen changes.
    fn chosen(&self, report: &Report) -> Result<Vec<Group>> {
        let by = self.listing.by();
        let mut groups = if by == ListedBy::Cause {
            chosen(report, &self.group, &self.tests)?
        } else if self.tests.is_empty() {
            let problem = Problem::new(format!("no {} was named", by.noun()));
            return Err(problem.hint(format!("`gristmill groups --by {}` lists them", by.noun())).into());
        } else {
            let numbered = if self.group.is_empty() { &report.groups } else { &chosen(report, &self.group, &[])? };
            ChangeSet::of_all(&self.listing.named(report, &self.tests)?).shares(numbered)
        };
        let pairs = self.listing.pairs(report)?;
        groups.retain(|group| pairs.contains(&group.pair));
        if groups.is_empty() {
            let problem = Problem::new("no change is in all that was named");
            return Err(problem.hint("`gristmill groups` lists the groups of each pair").into());
        }
        only_changes(report, groups, &self.change)
    }

    fn remove_blocks(&self, workspace: &Workspace, verdicts: &Verdicts) -> Result<Edit> {
        if let Some(id) = self.id.iter().find(|id| verdicts.all().all(|(name, _)| name != *id)) {
            let problem = Problem::new(format!("there is no verdict `{id}`"));
            return Err(problem.hint("`gristmill verdict list` lists them").into());
        }
        let summary = format!("Took back {}", counted(self.id.len(), "verdict"));
        verdicts.remove(workspace, summary, |block, _, _| self.id.iter().any(|id| id == block))
    }
}

fn list_spared(out: &mut impl Write, spared: &[String]) -> io::Result<()> {
    const MOST_NAMES: usize = 20;
    if spared.is_empty() {
        return Ok(());
    }
    writeln!(out, "Left the regression of {} alone; --overrule replaces it:", counted(spared.len(), "test"))?;
    for name in spared.iter().take(MOST_NAMES) {
        writeln!(out, "  {}", visible(name))?;
    }
    if spared.len() > MOST_NAMES {
        writeln!(out, "  … and {} more", spared.len() - MOST_NAMES)?;
    }
    Ok(())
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
