//! The flags that say how a run's changes are listed, which `groups` and `verdict` share.

use clap::{Args, ValueEnum};
use itertools::Itertools;

use crate::model::text::composed;
use crate::model::{Problem, Result};
use crate::report::Report;
use crate::triage::{Group, ListedBy};

#[derive(Args)]
pub(super) struct Listing {
    /// What the list is of; entries other than groups go by their names
    #[arg(long, value_enum, default_value_t = By::Cause)]
    by: By,
    /// Only this pair of a sequence
    #[arg(long, value_name = "OLD,NEW")]
    pair: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// Groups
    Cause,
    /// The commands, functions and files that changed
    Command,
    /// Folders of tests, each without those below it
    Folder,
    /// Tests
    Test,
}

impl Listing {
    pub fn by(&self) -> ListedBy {
        match self.by {
            By::Cause => ListedBy::Cause,
            By::Command => ListedBy::Command,
            By::Folder => ListedBy::Folder,
            By::Test => ListedBy::Test,
        }
    }

    pub fn pairs(&self, report: &Report) -> Result<Vec<usize>> {
        let Some(wanted) = &self.pair else { return Ok(report.pairs().collect()) };
        let names = report.run.plan.pairs().map(|(old, new)| format!("{old},{new}")).collect_vec();
        let pairs = names.iter().positions(|name| name == wanted).collect_vec();
        if pairs.is_empty() {
            let problem = Problem::new(format!("run {} has no pair `{wanted}`", report.run.id));
            let hint = if names.is_empty() {
                "it ran on one version".to_owned()
            } else {
                format!("it has {}", names.join(" "))
            };
            return Err(problem.hint(hint).into());
        }
        Ok(pairs)
    }

    pub fn entries(&self, report: &Report) -> Result<Vec<Group>> {
        let pairs = self.pairs(report)?;
        let mut entries = self.by().list(&report.groups, &report.results);
        entries.retain(|entry| pairs.contains(&entry.pair));
        Ok(entries)
    }

    /// The entries with these names, or for groups with these numbers.
    pub fn named(&self, report: &Report, names: &[String]) -> Result<Vec<Group>> {
        let entries = self.entries(report)?;
        let mut named = Vec::new();
        for name in names {
            if self.by() == ListedBy::Cause {
                named.push(report.group(number_in(name)?)?.clone());
            } else {
                named.extend(self.find(&entries, &composed(name))?);
            }
        }
        Ok(named)
    }

    /// A folder needs no `/`, and a test no extension.
    fn find(&self, entries: &[Group], name: &str) -> Result<Vec<Group>> {
        let endings: &[&str] = match self.by {
            By::Cause | By::Command => &[""],
            By::Folder => &["", "/"],
            By::Test => &["", ".gr", ".ts"],
        };
        for ending in endings {
            let title = format!("{name}{ending}");
            let found = entries.iter().filter(|entry| entry.title == title).cloned().collect_vec();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let noun = self.by().noun();
        let problem = Problem::new(format!("no {noun} `{name}` differs"));
        Err(problem.hint(format!("`gristmill groups --by {noun}` lists those that do")).into())
    }
}

fn number_in(name: &str) -> Result<usize, Problem> {
    name.parse().map_err(|_| {
        Problem::new(format!("`{name}` is not the number of a group"))
            .hint("for a name, add `--by command`, `--by folder` or `--by test`")
    })
}
