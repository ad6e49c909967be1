//! `gristmill check`

use std::io::Write;

use clap::Args;
use serde_json::json;

use super::context::{Invocation, tell};
use super::naming::versions_or;
use crate::model::text::{counted, visible};
use crate::model::{ClientKind, Result, Trouble};
use crate::report::{self, Status};
use crate::triage::{Checkup, check};

/// Validates the workspace, tries a session on each version, and lists masks that match nothing or nearly everything
#[derive(Args)]
pub(super) struct Check {
    /// Try only these versions [default: all that are listed]
    #[arg(long, value_name = "A[,B…]", value_delimiter = ',')]
    versions: Vec<String>,
    /// Read the files only, and run none of the workspace's commands
    #[arg(long, conflicts_with = "versions")]
    no_run: bool,
}

impl Check {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let workspace = invocation.workspace()?;
        let listed = workspace.config.versions.iter().map(|version| version.name.clone());
        let is_unlisted = workspace.config.versions.is_empty();
        let usual = if is_unlisted { workspace.config.default_versions() } else { listed.collect() };
        let versions = versions_or(&self.versions, usual);
        let on_build = |name: &str| tell(&format!("building {}", visible(name)));
        let Checkup { problems, warnings, working } = check(&workspace, &versions, !self.no_run, on_build).await;
        if !problems.is_empty() {
            tell(&report::render_trouble(&Trouble(problems.clone())));
        }
        let universe = &workspace.universe;
        let (grains, tests, suites) = (universe.grains.len(), universe.tests.len(), universe.suites.len());
        let document = || {
            let (problems, warnings) = (report::json::problems(&problems), report::json::problems(&warnings));
            json!({"grains": grains, "tests": tests, "suites": suites, "working": working, "problems": problems, "warnings": warnings})
        };
        invocation.print(document, |out| {
            let works = match workspace.config.recipe.client.kind() {
                ClientKind::Dialogue => "starts, shows its prompt and quits",
                ClientKind::Command => "is ready to be called",
                ClientKind::Screen => "starts, draws its screen and quits",
            };
            working.iter().try_for_each(|name| writeln!(out, "✓ {} {works}", visible(name)))?;
            warnings.iter().try_for_each(|warning| writeln!(out, "warning: {}", visible(warning.to_string())))?;
            let counts =
                [(grains, "grain"), (tests, "test"), (suites, "suite")].map(|(count, noun)| counted(count, noun));
            writeln!(out, "{}; {}", counts.join(", "), counted(problems.len(), "problem"))
        })?;
        Ok(if problems.is_empty() { Status::Clean } else { Status::Trouble })
    }
}
