//! What each way would write, as an edit and as text. This runs off the drawing thread.

use std::path::{Path, PathBuf};

use crate::capture::{Captured, LeftOut};
use crate::convert::{Conversion, NewCorpus, Request};
use crate::model::text::{counted, visible};
use crate::model::{Problem, Result, Trouble};
use crate::workspace::{Edit, Kind, Update, Workspace};

/// How many files or problems a preview lists.
const MOST_LISTED: usize = 100;

pub(super) struct Preview {
    pub edit: Edit,
    /// What to go to afterwards.
    pub kind: Kind,
    pub name: String,
    /// Sentences.
    pub summary: Vec<String>,
    pub failures: Vec<Problem>,
    pub sections: Vec<Section>,
}

pub(super) struct Section {
    pub heading: &'static str,
    /// Harmless text.
    pub lines: Vec<String>,
}

impl Section {
    fn listing(heading: &'static str, items: impl ExactSizeIterator<Item = String>) -> Self {
        let more = items.len().saturating_sub(MOST_LISTED);
        let mut lines: Vec<_> = items.take(MOST_LISTED).map(visible).collect();
        if more > 0 {
            lines.push(format!("… and {more} more"));
        }
        Self { heading, lines }
    }

    fn of_files(heading: &'static str, files: &[PathBuf]) -> Self {
        Self::listing(heading, files.iter().map(|file| file.display().to_string()))
    }
}

impl Preview {
    /// `typed` is one path, or several as a shell would take them.
    pub fn of_conversion(workspace: &Workspace, typed: &str) -> Result<Self> {
        let words = shlex::split(typed).filter(|_| !workspace.root.join(typed).exists());
        let paths = words.unwrap_or_else(|| vec![typed.to_owned()]).iter().map(|word| with_home(word)).collect();
        let request = Request { base: workspace.root.clone(), paths, ..Request::default() };
        let conversion = Conversion::plan(workspace, &request)?;
        let sources =
            conversion.converted.iter().map(|source| format!("{:>5}  {}", source.carried, source.file.display()));
        let sections = vec![
            Section::listing("Not carried over", conversion.warnings.iter().map(Problem::to_string)),
            Section::listing("Commands of each file", sources),
        ];
        let summary = conversion.summary();
        let mut preview = Self::of_update(conversion.update, conversion.suite, summary, sections);
        preview.failures = conversion.failures.into_iter().take(MOST_LISTED).collect();
        Ok(preview)
    }

    /// Fails if no call became a grain.
    pub fn of_capture(captured: Captured) -> Result<Self> {
        let Captured { report, update } = captured;
        let mut failures: Vec<_> = report.left_out.iter().take(MOST_LISTED).map(problem_of).collect();
        if report.grains.is_empty() {
            failures.insert(0, Problem::new(report.summary()));
            return Err(Trouble(failures));
        }
        let mut summary = vec![report.summary()];
        summary.extend(report.notes());
        let sections = vec![Section::listing("Grains", report.grains.into_iter())];
        Ok(Self { failures, ..Self::of_update(update, report.name, summary, sections) })
    }

    fn of_update(update: Update, suite: String, mut summary: Vec<String>, mut sections: Vec<Section>) -> Self {
        let files = counted(update.written, "file");
        summary.push(format!("For the suite `{suite}`, this writes {files} and removes {}.", update.removed));
        sections.insert(0, Section::of_files("Kept, since they were edited", &update.edited));
        Self { edit: update.edit, kind: Kind::Suite, name: suite, summary, failures: Vec::new(), sections }
    }

    pub fn of_corpus(workspace: &Workspace, glob: &str, line: &str) -> Result<Self> {
        let corpus = NewCorpus::plan(workspace, glob, line)?;
        let files = counted(corpus.files.len(), "file");
        let grain = Section { heading: "The grain", lines: corpus.text.lines().map(visible).collect() };
        Ok(Self {
            summary: vec![format!("The grain {} gives a test for each of {files}.", corpus.grain)],
            sections: vec![grain, Section::of_files("Files", &corpus.files)],
            failures: Vec::new(),
            edit: corpus.edit,
            kind: Kind::Grain,
            name: corpus.grain,
        })
    }
}

fn problem_of(left_out: &LeftOut) -> Problem {
    let LeftOut { call, cause } = left_out;
    Problem { hint: cause.hint(), ..Problem::new(format!("`{call}` is left out: {cause}")) }
}

/// No shell has worked out a `~`.
fn with_home(word: &str) -> PathBuf {
    match (Path::new(word).strip_prefix("~"), std::env::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        _ => word.into(),
    }
}
