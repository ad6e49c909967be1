//! Writing the grain of a corpus, with a look at the files that it will run on.

use std::path::PathBuf;

use super::target::Target;
use crate::model::ClientKind;
use crate::model::text::counted;
use crate::model::{Problem, Result, Trouble};
use crate::workspace::{DIRECTIVE, Edit, Kind, Workspace};

const NAME: &str = "corpus";

/// What adding a corpus would do. Planning it writes nothing.
#[derive(Clone, Debug)]
pub struct NewCorpus {
    pub edit: Edit,
    /// The name of the grain, and its text.
    pub grain: String,
    pub text: String,
    /// From the workspace.
    pub files: Vec<PathBuf>,
}

impl NewCorpus {
    /// `line` is what the grain sends for each file that `glob` matches.
    pub fn plan(workspace: &Workspace, glob: &str, line: &str) -> Result<Self> {
        let file = file_variable(workspace);
        if !line.contains(file) && !line.contains("${file") {
            let problem = Problem::new("the grain does not use its file, so every test would do the same");
            return Err(problem.hint(format!("write {file} where the file belongs")).into());
        }
        let files = workspace.corpus_files(glob)?;
        let numbered = (2..).map(|number| format!("{NAME}-{number}"));
        let mut names = [NAME.to_owned()].into_iter().chain(numbered);
        let grain = names.find_map(|name| workspace.free_name(Kind::Grain, &name).ok()).unwrap_or_default();
        let text = format!("{DIRECTIVE}each: {glob}\n{line}\n");
        Trouble::unless_empty(workspace.problems_in(Kind::Grain, &workspace.file_for(Kind::Grain, &grain), &text))?;
        let mut edit = Edit::create(workspace, Kind::Grain, &grain, &text)?;
        edit.summary = format!("Created {grain}, with {}", counted(files.len(), "test"));
        Ok(Self { edit, grain, text, files })
    }

    /// The line that most likely gives a file to the subject.
    pub fn usual_line(workspace: &Workspace) -> String {
        let target = Target::of(workspace, None);
        let name = &target.name;
        match (target.dialogue, target.database.as_deref()) {
            (None, None) => format!("{name} \"$file\""),
            (None, Some(_)) => format!("{name} < \"$file\""),
            (Some(_), Some("sqlite" | "duckdb")) => ".read \"{file}\"".to_owned(),
            (Some(_), Some("postgresql")) => "\\i '{file}'".to_owned(),
            (Some(_), None) if target.is_python() => "exec(open(\"{file}\").read())".to_owned(),
            (Some(_), _) => "source {file}".to_owned(),
        }
    }
}

fn file_variable(workspace: &Workspace) -> &'static str {
    if workspace.config.recipe.client.kind() == ClientKind::Command { "$file" } else { "{file}" }
}
