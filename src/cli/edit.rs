//! `gristmill mv`, `cp`, `rm`, `tag` and `split`

use std::collections::BTreeSet;
use std::io::Write;

use clap::{ArgGroup, Subcommand};
use serde_json::json;

use super::context::Invocation;
use crate::model::text::{composed, visible};
use crate::model::{Problem, Result, Trouble};
use crate::report::Status;
use crate::triage::follow_renames;
use crate::workspace::{Composition, Edit, Kind, Workspace, checked_tags};

#[derive(Debug, Subcommand)]
pub(super) enum EditCommand {
    /// Renames or moves grains, tests or suites, and updates every reference to them
    Mv {
        /// A grain, a test, a suite, a folder or a glob
        name: String,
        /// The new name. For a glob, or if it ends in `/`, the folder to move to
        new: String,
    },
    /// Duplicates a grain, a test or a suite
    Cp {
        /// A grain, a test or a suite
        name: String,
        /// The name of the copy
        copy: String,
    },
    /// Deletes grains, tests or suites, and the lines of suites that would name nothing
    Rm {
        /// Grains, tests, suites, folders or globs
        #[arg(required = true)]
        names: Vec<String>,
        /// Delete them even if that breaks a test
        #[arg(long)]
        force: bool,
    },
    /// Adds tags to grains, or takes them away
    #[command(group(ArgGroup::new("change").required(true).multiple(true)))]
    Tag {
        /// Grains, folders or globs
        #[arg(required = true)]
        names: Vec<String>,
        /// Tags to add, separated by commas
        #[arg(long, value_name = "TAGS", group = "change")]
        add: Vec<String>,
        /// Tags to take away, separated by commas
        #[arg(long, value_name = "TAGS", group = "change")]
        remove: Vec<String>,
    },
    /// Writes a suite that runs each grain of a test alone, as the same user
    Split {
        /// A test, a suite or a glob
        from: String,
        /// The name of the new suite
        name: String,
    },
}

impl EditCommand {
    pub fn execute(self, invocation: &Invocation) -> Result<Status> {
        let edit = self.carry_out(invocation)?;
        let summary = if edit.is_empty() { "Nothing changed" } else { &edit.summary };
        let files = || edit.files().map(|file| file.to_string_lossy()).collect::<Vec<_>>();
        invocation
            .print(|| json!({"summary": summary, "files": files()}), |out| writeln!(out, "{}.", visible(summary)))?;
        Ok(Status::Clean)
    }

    fn carry_out(self, invocation: &Invocation) -> Result<Edit> {
        let lock = invocation.lock_for_editing()?;
        let command = Some(format!("{self:?}"));
        if let Some(recovery) = lock.recovered.as_ref().filter(|recovery| recovery.edit.command == command) {
            return Ok(recovery.edit.clone());
        }
        let workspace = invocation.workspace()?;
        // Without its paths, or with a folder unread, references would be missed.
        Trouble::unless_empty([&workspace.config_problems[..], &workspace.universe.problems].concat())?;
        let mut edit = self.plan(&workspace)?;
        edit.command = command;
        lock.apply(&edit, &workspace)?;
        follow_renames(&workspace, &edit)?;
        Ok(edit)
    }

    fn plan(self, workspace: &Workspace) -> Result<Edit> {
        match self {
            Self::Mv { name, new } => Edit::rename(workspace, &moves(workspace, &name, &new)?),
            Self::Cp { name, copy } => match named(workspace, &name)? {
                Named::File(kind, name) => Edit::duplicate(workspace, kind, &name, &copy),
                Named::Many(_) => Err(Problem::new(format!("`{name}` is not one grain, test or suite")).into()),
            },
            Self::Rm { names, force } => {
                let doomed = all_named(workspace, &names)?;
                let problem = |name| Problem::new(format!("this would break {name}")).hint("--force deletes anyway");
                let broken = workspace.broken_by_deleting(&doomed).into_iter().filter(|_| !force);
                Trouble::unless_empty(broken.map(problem).collect())?;
                Edit::delete(workspace, &doomed)
            }
            Self::Tag { names, add, remove } => {
                let files = all_named(workspace, &names)?.into_iter();
                let grains: Vec<_> = files.filter(|(kind, _)| *kind == Kind::Grain).map(|(_, name)| name).collect();
                if grains.is_empty() {
                    return Err(Problem::new("only grains have tags, and none was named").into());
                }
                Edit::tag(workspace, &grains, &checked_tags(&add.join(","))?, &checked_tags(&remove.join(","))?)
            }
            Self::Split { from, name } => Composition::split(workspace, &name, &from)?.edit(workspace),
        }
    }
}

enum Named {
    File(Kind, String),
    /// What a folder holds, or a glob matches.
    Many(Vec<(Kind, String)>),
}

fn named(workspace: &Workspace, name: &str) -> Result<Named> {
    let members = workspace.entry_members(name);
    if let Some((suite, _)) = workspace.find_suite(name) {
        let Ok(members) = members else { return Ok(Named::File(Kind::Suite, suite.to_owned())) };
        let other = workspace.find_test(name).map_or_else(|| format!("{name}/"), |_| members[0].to_owned());
        let hint = format!("write `{name}.suite` or `{other}`");
        return Err(Problem::new(format!("`{name}` is the name of a suite, and of something else")).hint(hint).into());
    }
    let file = |name| workspace.find_test(name).map(|(kind, name)| (kind, name.to_owned()));
    Ok(match file(name) {
        Some((kind, name)) => Named::File(kind, name),
        None => Named::Many(members?.into_iter().filter_map(file).collect()),
    })
}

fn all_named(workspace: &Workspace, names: &[String]) -> Result<Vec<(Kind, String)>> {
    let mut files = BTreeSet::new();
    for name in names {
        match named(workspace, name)? {
            Named::File(kind, name) => files.extend([(kind, name)]),
            Named::Many(many) => files.extend(many),
        }
    }
    Ok(files.into_iter().collect())
}

fn moves(workspace: &Workspace, name: &str, new: &str) -> Result<Vec<(Kind, String, String)>> {
    let files = match named(workspace, name)? {
        Named::File(kind, old) if !new.ends_with('/') => return Ok(vec![(kind, old, new.to_owned())]),
        Named::File(kind, old) => vec![(kind, old)],
        Named::Many(files) => files,
    };
    Ok(Edit::moves_between(files, Some(&composed(name)), new))
}
