//! `gristmill shrink`

use std::io::Write;
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::context::{Interrupts, Invocation, tell, until_interrupted};
use super::naming::select;
use super::search::{Search, Spinner, mention_others};
use crate::model::text::{counted, shortened, visible};
use crate::model::{Problem, Result};
use crate::report::text::BOLD;
use crate::report::{Report, Status};
use crate::run::{End, Run};
use crate::store::Store;
use crate::triage::{Excerpt, ShrunkFile, past_crash, run_like, shrink};
use crate::workspace::StepLine;

/// Finds the fewest grains of a test, and the least of a corpus file, that show the same difference, and saves them
#[derive(Args)]
pub(super) struct Shrink {
    /// A test that differs, as `NAME @ID` in a configuration; with several changes, the most severe that no verdict excuses is kept
    #[arg(required_unless_present = "group")]
    test: Option<String>,
    #[command(flatten)]
    search: Search,
    /// What to call the new test [default: shrunk/TEST]
    #[arg(long)]
    name: Option<String>,
    /// Only print the grains
    #[arg(long, conflicts_with_all = ["name", "past_crash"])]
    no_save: bool,
    /// Instead, save the test without the grain that ended it in a stored run, and run that
    #[arg(long, requires = "test", conflicts_with_all = ["group", "versions"])]
    past_crash: bool,
}

impl Shrink {
    pub async fn execute(self, invocation: &Invocation) -> Result<Status> {
        match self.test.as_deref().filter(|_| self.past_crash) {
            Some(test) => self.run_past_crash(invocation, test).await,
            None => until_interrupted(self.shrink(invocation)).await,
        }
    }

    async fn shrink(&self, invocation: &Invocation) -> Result<Status> {
        let (engine, pair, targets) = self.search.prepare(invocation, self.test.as_slice())?;
        let [target] = targets.as_slice() else { return Err(Problem::new("shrink takes one group at a time").into()) };
        // A bad name should not cost the search.
        self.name.iter().try_for_each(|name| crate::workspace::Kind::Test.checked_name(name).map(drop))?;
        let spinner = Spinner::new();
        let shrunk = shrink(&engine, &pair, target, &|progress| spinner.show(progress)).await?;
        drop(spinner);
        // A grain is a test already.
        let is_saved = !self.no_save && (shrunk.from > 1 || self.name.is_some() || !shrunk.test.files.is_empty());
        let saved = is_saved.then(|| self.save(&shrunk.test, invocation)).transpose()?;
        let steps = &shrunk.test.steps;
        let grain =
            |step: &StepLine| engine.workspace.find_test(&step.grain).map_or(&*step.grain, |(_, name)| name).to_owned();
        let file_document = |file: &ShrunkFile| {
            json!({
                "original": file.original.to_string_lossy(), "from": file.size_before, "bytes": file.bytes.len(),
                "text": String::from_utf8_lossy(&file.bytes), "is_least": file.is_least,
                "saved": is_saved.then(|| file.saved_path().to_string_lossy().into_owned()),
            })
        };
        let document = || {
            json!({
                "grains": steps.iter().map(grain).collect::<Vec<_>>(),
                "users": steps.iter().map(|step| &step.user).collect::<Vec<_>>(),
                "test": target.test.name, "change": shrunk.change, "from": shrunk.from,
                "candidates": shrunk.candidates, "saved": saved,
                "files": shrunk.test.files.iter().map(file_document).collect::<Vec<_>>(),
            })
        };
        invocation.print(document, |out| {
            writeln!(
                out,
                "{BOLD}{}{BOLD:#} needs {} of {}:",
                shrunk.change,
                steps.len(),
                counted(shrunk.from, "grain")
            )?;
            for step in steps {
                let shown = StepLine { grain: grain(step), password: None, ..step.clone() };
                writeln!(out, "  {}", visible(shown.to_string()))?;
            }
            for file in &shrunk.test.files {
                writeln!(out, "and {}:", file.summary())?;
                for line in file.first_lines() {
                    writeln!(out, "  {}", shortened(&line, 200))?;
                }
                if is_saved {
                    writeln!(out, "Saved in {}.", visible(file.saved_path().as_os_str().as_encoded_bytes()))?;
                }
            }
            saved.iter().try_for_each(|name| writeln!(out, "Saved as {}.", visible(name)))
        })?;
        mention_others(&target.test.name, if target.patterns.is_empty() { &shrunk.others } else { &[] });
        Ok(Status::Clean)
    }

    /// Gives the name that the test was saved under.
    fn save(&self, test: &Excerpt, invocation: &Invocation) -> Result<String> {
        let lock = invocation.lock_for_editing()?;
        let workspace = invocation.workspace()?;
        let (name, edit) = test.edit(&workspace, self.name.as_deref())?;
        lock.apply(&edit, &workspace)?;
        Ok(name)
    }

    async fn run_past_crash(&self, invocation: &Invocation, test: &str) -> Result<Status> {
        let (mut interrupts, workspace) = (Interrupts::new()?, invocation.workspace()?);
        let store = Arc::new(Store::open(&workspace.state_folder())?);
        let Report { run, results, verdicts, .. } = Report::load(&workspace, &store, self.search.run)?;
        let rest = |result| past_crash(&workspace, &store, result).map(|rest| rest.zip(Some(result))).transpose();
        let (rest, crashed) = select(&results, test)?
            .into_iter()
            .find_map(rest)
            .transpose()?
            .ok_or_else(|| Problem::new(format!("every grain of `{test}` ran in run {}", run.id)))?;
        let name = self.save(&rest, invocation)?;
        tell(&format!("Saved as {}.", visible(&name)));
        let workspace = invocation.workspace()?;
        let request = run_like(&run.plan, crashed, name).request(&workspace)?;
        let run = Run::start(workspace, Arc::clone(&store), request, self.search.options());
        let (report, end) = super::follow::follow(run, &mut interrupts).await?;
        let report = report.judged(verdicts);
        super::follow::print(invocation, &store, (&report, end), false)?;
        Ok(if end == End::Stopped { Status::Interrupted } else { report.status() })
    }
}
