//! `gristmill study`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anstyle::AnsiColor;
use clap::Args;
use serde_json::json;

use super::context::{Interrupts, Invocation, tell};
use super::spread::{Spread, engine};
use crate::model::text::{one_line, visible};
use crate::model::{Context, Result};
use crate::report::Status;
use crate::report::text::{BOLD, DIM};
use crate::study::{Design, FOLDER, Part, Progress, Results, Row, conduct, sheet};
use crate::workspace::Workspace;

/// Carries out a study of selection and ordering or of configurations, or goes on with one that was stopped
#[derive(Args)]
pub(super) struct Study {
    /// The study that studies/NAME.toml describes; with none, lists them
    name: Option<String>,
    /// Also write the CSV, SVG and JSON files into this folder
    #[arg(long, value_name = "DIR", requires = "name")]
    out: Option<PathBuf>,
    /// Measure again what was measured before
    #[arg(long, requires = "name")]
    fresh: bool,
    #[command(flatten)]
    spread: Spread,
}

impl Study {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        let mut interrupts = Interrupts::new()?;
        let workspace = invocation.workspace()?;
        let Some(name) = &self.name else { return list(invocation, &workspace).map(|()| Status::Clean) };
        let design = Design::load(&workspace, name)?;
        let engine = Arc::new(engine(&workspace, self.spread.options())?);
        let progress = |progress| {
            if let Progress::Measuring { done, total, doing } = progress {
                tell(&format!("{}/{total}  {}", done + 1, visible(doing)));
            }
        };
        let results = tokio::select! {
            results = conduct(&engine, &design, self.fresh, progress) => results?,
            () = interrupts.next() => {
                tell(&format!("Stopped. What was measured is kept, and `gristmill study {}` goes on.", visible(&design.name)));
                return engine.store.flush().map(|()| Status::Interrupted);
            }
        };
        let files = results.files()?;
        if let Some(folder) = &self.out {
            for (name, _) in &files {
                workspace.check_output(&folder.join(name))?;
            }
            std::fs::create_dir_all(folder).cannot("make", folder)?;
            for (name, text) in &files {
                std::fs::write(folder.join(name), text).cannot("write in", folder)?;
            }
        }
        let parts = || [Part::Tables, Part::Charts].map(|part| sheet(&results, part, columns()));
        invocation.print(|| json!(results), |out| write_rows(out, &parts().join(&Row::Text(String::new()))))?;
        let folder = self.out.unwrap_or_else(|| workspace.root.join(Results::folder(&design.name)));
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        tell(&format!("{} are in {}", names.join(", "), visible(folder.display().to_string())));
        Ok(Status::Clean)
    }
}

fn columns() -> usize {
    crossterm::terminal::size().map_or(80, |(columns, _)| columns.max(40).into())
}

fn write_rows(out: &mut impl Write, rows: &[Row]) -> std::io::Result<()> {
    let colour = AnsiColor::Cyan.on_default();
    rows.iter().try_for_each(|row| match row {
        Row::Heading(text) => writeln!(out, "{BOLD}{text}{BOLD:#}"),
        Row::Quiet(text) => writeln!(out, "{DIM}{text}{DIM:#}"),
        Row::Text(text) => writeln!(out, "{text}"),
        Row::Bar { label, bar, value, .. } => writeln!(out, "{label}{colour}{bar}{colour:#}{value}"),
    })
}

fn list(invocation: &Invocation, workspace: &Workspace) -> Result<()> {
    let about = |name: &String| Design::load(workspace, name).map_or_else(|it| it.to_string(), |it| it.description);
    let studies: Vec<_> = Design::names(workspace).into_iter().map(|name| (about(&name), name)).collect();
    if studies.is_empty() {
        tell(&format!("There are no studies. Each is a file {FOLDER}/NAME.toml."));
    }
    invocation.print(
        || json!({"studies": studies.iter().map(|(about, name)| json!({"name": name, "description": about})).collect::<Vec<_>>()}),
        |out| studies.iter().try_for_each(|(about, name)| writeln!(out, "{BOLD}{}{BOLD:#}  {}", visible(name), one_line(about))),
    )
}
