//! What is wrong with a grain that parses, given the workspace's client and files.

use std::path::Path;
use std::sync::Arc;

use super::corpus::{matches_any, no_match};
use super::file_glob::starts_at_own_folder;
use super::formats::{DIRECTIVE, place_of_directive};
use super::{Source, Workspace};
use crate::model::{Grain, Input, Location, Problem};

impl Workspace {
    /// All but those of its corpus.
    pub(super) fn problems_of_grain(&self, grain: &Source<Arc<Grain>>) -> Vec<Problem> {
        let mut problems = grain.problems.clone();
        problems.extend(self.unsendable_key(&grain.value, &grain.file, &grain.text));
        for folder in grain.value.files.folders.iter().filter(|folder| !self.root.join(folder).is_dir()) {
            let problem = Problem::new(format!("the workspace has no folder `{folder}`"))
                .hint("`#@ files:` takes a folder, from where gristmill.toml is; `#@ with:` takes single files");
            problems.push(problem.at(place_of_directive(&grain.file, &grain.text, folder)));
        }
        for glob in grain.value.files.with.iter().filter(|glob| !starts_at_own_folder(glob)) {
            if !matches_any(&self.root, glob, None) {
                problems.push(no_match(&self.root, glob).at(place_of_directive(&grain.file, &grain.text, glob)));
            }
        }
        problems.extend(self.misnamed_file(grain));
        problems
    }

    /// Whether anything is wrong with a grain or its corpus.
    pub fn is_broken(&self, grain: &Source<Arc<Grain>>) -> bool {
        let corpus = self.universe.corpora.get(&grain.value.name);
        corpus.is_some_and(|corpus| !corpus.problems.is_empty()) || !self.problems_of_grain(grain).is_empty()
    }

    /// The problem with a grain that sends a key, if the client has no terminal to take one.
    fn unsendable_key(&self, grain: &Grain, file: &Path, text: &str) -> Option<Problem> {
        let has_key = || grain.inputs.iter().any(|input| matches!(input, Input::Key(_)));
        if self.config.recipe.client.dialogue().is_some() || !has_key() {
            return None;
        }
        let is_key = |line: &str| line.strip_prefix(DIRECTIVE).is_some_and(|rest| rest.trim_start().starts_with("key"));
        let (line, number) = text.lines().zip(1..).find(|(line, _)| is_key(line))?;
        let problem = Problem::new("a command has no terminal to send a key to");
        Some(problem.hint("signal it with `kill` or `timeout`").at(Location::of_line(file, number, line)))
    }

    /// The problem with a grain that names its corpus file only as the other kind of client would. Both versions would
    /// fail alike on every file.
    fn misnamed_file(&self, grain: &Source<Arc<Grain>>) -> Option<Problem> {
        if grain.value.files.each.is_empty() {
            return None;
        }
        let has_variable = |line: &str| line.contains("$file") || line.contains("${file");
        let has_placeholder = |line: &str| line.replace("${file}", "").replace("{{file}}", "").contains("{file}");
        let lines = || grain.text.lines().zip(1..).filter(|(line, _)| !line.starts_with(DIRECTIVE));
        let variable = lines().find(|(line, _)| has_variable(line));
        let placeholder = lines().find(|(line, _)| has_placeholder(line));
        let is_dialogue = self.config.recipe.client.dialogue().is_some();
        let (cause, (line, number)) = match (variable, placeholder) {
            (Some(place), None) if is_dialogue => ("in a dialogue the corpus file is `{file}`, not `$file`", place),
            (None, Some(place)) if !is_dialogue => ("in a script the corpus file is `\"$file\"`, not `{file}`", place),
            _ => return None,
        };
        Some(Problem::new(cause).at(Location::of_line(&grain.file, number, line)))
    }
}
