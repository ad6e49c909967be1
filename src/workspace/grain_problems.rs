//! What is wrong with a grain that parses, given the workspace's client and files.

use std::sync::Arc;

use super::corpus::{matches_any, no_match};
use super::file_glob::starts_at_own_folder;
use super::formats::{DIRECTIVE, place_of_directive};
use super::{Source, Workspace};
use crate::model::{ClientKind, Grain, Input, Location, Problem, keys_in};

impl Workspace {
    /// All but those of its corpus.
    pub(super) fn problems_of_grain(&self, grain: &Source<Arc<Grain>>) -> Vec<Problem> {
        let mut problems = grain.problems.clone();
        problems.extend(self.unsendable_inputs(grain));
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

    /// The problems with inputs that this kind of client cannot take.
    fn unsendable_inputs(&self, grain: &Source<Arc<Grain>>) -> Vec<Problem> {
        let kind = self.config.recipe.client.kind();
        if kind != ClientKind::Screen && grain.value.inputs.iter().all(|input| matches!(input, Input::Line(_))) {
            return Vec::new();
        }
        let problem_of = |line: &str| {
            let directive = line.strip_prefix(DIRECTIVE).and_then(|rest| rest.split(':').next()).map(str::trim);
            match (directive, kind) {
                (None, ClientKind::Screen) => keys_in(line).err(),
                (Some("key"), ClientKind::Command) => Some(
                    Problem::new("a command has no terminal to send a key to")
                        .hint("signal it with `kill` or `timeout`"),
                ),
                (Some(name @ ("wait" | "resize")), ClientKind::Command | ClientKind::Dialogue) => Some(
                    Problem::new(format!("`#@ {name}:` is for a full-screen program"))
                        .hint("that is `kind = \"screen\"`"),
                ),
                _ => None,
            }
        };
        let placed = |(line, number)| Some(problem_of(line)?.at(Location::of_line(&grain.file, number, line)));
        grain.text.lines().zip(1..).filter_map(placed).take(100).collect()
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
        let is_typed = self.config.recipe.client.kind() != ClientKind::Command;
        let (cause, (line, number)) = match (variable, placeholder) {
            (Some(place), None) if is_typed => ("on a terminal the corpus file is `{file}`, not `$file`", place),
            (None, Some(place)) if !is_typed => ("in a script the corpus file is `\"$file\"`, not `{file}`", place),
            _ => return None,
        };
        Some(Problem::new(cause).at(Location::of_line(&grain.file, number, line)))
    }
}
