//! Saving another form of a corpus file, with a grain that runs it as the original is run.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::corpus::name_of;
use super::edit::read_copy;
use super::formats::DIRECTIVE;
use super::{Edit, FileCopy, Kind, StepLine, Workspace, check_size, file_directives};
use crate::model::{CorpusName, GrainFiles, Problem, Result};

pub struct OneFileCorpus<'a> {
    /// The step that runs the original.
    pub like: &'a StepLine,
    pub original: &'a Path,
    /// The name of the new grain.
    pub grain: &'a str,
    /// Of the new file.
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

impl Edit {
    /// Plans whichever of the grain and the file is not there yet, and gives the name of their test.
    pub fn add_one_file_corpus(&mut self, workspace: &Workspace, corpus: &OneFileCorpus) -> Result<String> {
        let gone = || Problem::new(format!("the grain of `{}` is gone", corpus.like.grain));
        let source = workspace.grain_of(corpus.like).ok_or_else(gone)?;
        let own_folder = corpus.original.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let files = GrainFiles {
            each: vec![glob_for(corpus.path)],
            // Its copy must lie where the original's did, since it may name other files from there.
            copied_to: Some(source.value.files.copied_to.clone().unwrap_or_else(|| name_of(own_folder))),
            ..GrainFiles::default()
        };
        let mut text = file_directives(&files);
        for line in source.text.lines().filter(|line| !is_replaced(line)) {
            text.extend([line, "\n"]);
        }
        if workspace.source(Kind::Grain, corpus.grain).is_none_or(|(_, held)| held != text) {
            self.write(workspace, &workspace.file_for(Kind::Grain, corpus.grain), None, &text)?;
        }

        check_size(corpus.path, corpus.bytes.len())?;
        let mode = workspace.root.join(corpus.original).metadata().map_or(0, |it| it.permissions().mode());
        let copy = FileCopy { bytes: corpus.bytes.to_vec(), is_executable: mode & 0o100 != 0 };
        match read_copy(&workspace.root, corpus.path)? {
            None => self.write_copy(workspace, corpus.path, &copy)?,
            Some(held) if held.bytes == copy.bytes => {}
            Some(_) => {
                let cause = format!("{} has been edited", corpus.path.display());
                return Err(Problem::new(cause).hint("nothing was overwritten").into());
            }
        }
        Ok(CorpusName { grain: corpus.grain, file: &name_of(corpus.path) }.to_string())
    }
}

/// A glob for the file at `path`, which is alone in its folder.
fn glob_for(path: &Path) -> String {
    let is_plain = |text: &&str| text.chars().all(|it| it.is_ascii_alphanumeric() || "./_-".contains(it));
    let fallback = || {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        path.with_file_name(if is_hidden { ".*" } else { "*" }).display().to_string()
    };
    path.to_str().filter(is_plain).map_or_else(fallback, str::to_owned)
}

/// Whether the new grain has a line of its own in place of this one, or none.
fn is_replaced(line: &str) -> bool {
    let directive = line.strip_prefix(DIRECTIVE).and_then(|directive| directive.split_once(':'));
    directive.is_some_and(|(name, _)| {
        !["tags", "timeout", "key", "with", "files", "unexpected", "resource", "contaminates"].contains(&name.trim())
    })
}
