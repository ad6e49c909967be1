//! `gristmill report`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::context::{Invocation, tell};
use crate::model::text::visible;
use crate::model::{Context, Problem, Result};
use crate::report::{self, Document, Dossier, Status};
use crate::store::RunId;

/// Writes a stored run as JUnit XML, Markdown, HTML, JSON, release notes or a comment, and exits as the run does
///
/// Name files with the flags, or print one kind with `--format junit`, `markdown`, `html` or `json`.
#[derive(Args)]
pub(super) struct Report {
    /// For CI: a test case for each test
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// For a bug report: each group with its smallest test, its diff and its commit
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// For reading: groups and side-by-side diffs, in a page that needs nothing else
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// For programs: every result, with its differences
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// For a release: a draft of its notes, with a line for each cause
    #[arg(long, value_name = "FILE")]
    notes: Option<PathBuf>,
    /// For a pull request: one Markdown comment of at most 65,536 characters
    #[arg(long, value_name = "FILE")]
    comment: Option<PathBuf>,
    /// Only these groups, in all but JUnit and JSON
    #[arg(long, short, value_name = "N[,N…]", value_delimiter = ',')]
    group: Vec<usize>,
    /// The run [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

impl Report {
    /// `printed` is what `--format` asks for, unless that is text or JSON.
    pub fn execute(self, invocation: &Invocation, printed: Option<Document>) -> Result<Status> {
        let (workspace, store) = invocation.stored()?;
        let report = report::Report::load(&workspace, &store, self.run)?;
        let dossier = Dossier::new(&report, &workspace, &store).only(&self.group)?;
        let files = [
            (Document::Junit, self.junit),
            (Document::Markdown, self.markdown),
            (Document::Html, self.html),
            (Document::Json, self.json),
            (Document::Notes, self.notes),
            (Document::Comment, self.comment),
        ];
        let paths = || files.iter().filter_map(|(_, file)| file.as_ref());
        for file in paths() {
            workspace.check_output(file)?;
        }
        if let Some(file) = paths().duplicates().next() {
            let name = visible(file.as_os_str().as_encoded_bytes());
            return Err(Problem::new(format!("two reports would be written to {name}"))
                .hint("give each its own file")
                .into());
        }
        for (kind, file) in files {
            let Some(file) = file else { continue };
            std::fs::write(&file, dossier.render(kind)?).cannot("write", &file)?;
            tell(&format!("Wrote {}.", visible(file.as_os_str().as_encoded_bytes())));
        }
        let document = printed.map(|kind| dossier.render(kind)).transpose()?;
        invocation.print(
            || dossier.json(),
            |out| match &document {
                Some(document) => out.write_all(document.as_bytes()),
                None => report::text::summary(out, &report),
            },
        )?;
        Ok(if dossier.has_damage() { Status::Trouble } else { report.status() })
    }
}
