//! Sequences as ordinary grains and tests, which a hunt offers and the tester may save, then or later.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::alphabet::{Move, verb_of};
use crate::model::text::{counted, one_line};
use crate::model::{Context, Grain, GrainFiles, Hash, Problem, Result, Step, Test, User};
use crate::store::{RunId, RunRecord};
use crate::workspace::{Edit, Kind, STATE_FOLDER, StepLine, Workspace, file_directives, grain_text, save};

/// The folder, and the suite, of findings. Varied grains lie in a folder of this name too.
const HUNTED: &str = "hunted";
/// The folder, and the suite, of the sequences that reached something new.
const STEADY: &str = "steady";

/// A test that may not be in any file yet. Its name comes from its contents, so saving never replaces anything.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub name: String,
    comment: String,
    /// Each with its user, unless that is the default one. No password is kept.
    steps: Vec<(Grain, Option<String>)>,
}

fn file_name(folder: &str, last: &Grain, contents: &impl Serialize, extension: &str) -> String {
    let verb: String = verb_of(last).chars().filter(|it| it.is_alphanumeric()).take(24).collect();
    let verb = if verb.is_empty() { "line" } else { &verb };
    format!("{folder}/{verb}-{}.{extension}", &Hash::of_value(contents).short()[..8])
}

impl Offer {
    pub(super) fn of(workspace: &Workspace, moves: &[Move], comment: String) -> Self {
        Self::within(HUNTED, workspace, moves, comment)
    }

    pub(super) fn steady(workspace: &Workspace, moves: &[Move], comment: String) -> Self {
        Self::within(STEADY, workspace, moves, comment)
    }

    fn within(folder: &str, workspace: &Workspace, moves: &[Move], comment: String) -> Self {
        let default_user = workspace.user(None).unwrap_or_default().name;
        let is_saved = |grain: &Grain| workspace.universe.grains.get(&grain.name).is_some_and(|it| *it.value == *grain);
        let step = |Move { step, .. }: &Move| {
            let mut grain = Grain::clone(&step.grain);
            if !is_saved(&grain) {
                grain.name = if grain.files == GrainFiles::default() {
                    file_name(HUNTED, &grain, &(&grain.inputs, grain.timeout), "gr")
                } else {
                    file_name(HUNTED, &grain, &(&grain.inputs, grain.timeout, &grain.files), "gr")
                };
            }
            (grain, Some(step.user.name.clone()).filter(|user| *user != default_user))
        };
        let steps: Vec<_> = moves.iter().map(step).collect();
        let names: Vec<_> = steps.iter().map(|(grain, user)| (&grain.name, user)).collect();
        let name = match &steps[..] {
            [(grain, None)] if is_saved(grain) => grain.name.clone(),
            _ => file_name(folder, &steps[steps.len() - 1].0, &names, "ts"),
        };
        Self { name, comment, steps }
    }

    /// A user that `gristmill.toml` does not list has the password that some test gives it.
    fn step_lines(&self, workspace: &Workspace) -> Vec<StepLine> {
        let line = |(grain, user): &(Grain, Option<String>)| {
            let is_listed = user.as_ref().is_none_or(|user| workspace.config.users.iter().any(|it| it.name == *user));
            let written = workspace.universe.tests.values().filter(|_| !is_listed).flat_map(|test| &test.value);
            let password = written.filter(|step| step.user == *user).find_map(|step| step.password.clone());
            StepLine { grain: grain.name.clone(), user: user.clone(), password, ..StepLine::default() }
        };
        self.steps.iter().map(line).collect()
    }

    pub(super) fn test(&self, workspace: &Workspace) -> Result<Test> {
        let step = |((grain, _), line): (&(Grain, _), StepLine)| {
            let user = match (line.user, line.password) {
                (Some(name), Some(password)) => User { name, password },
                (name, _) => workspace.user(name.as_deref())?,
            };
            Ok(Step::new(Arc::new(grain.clone()), Arc::new(user)))
        };
        let steps = self.steps.iter().zip(self.step_lines(workspace)).map(step).collect::<Result<_>>()?;
        Ok(Test { name: self.name.clone(), steps })
    }

    fn add_files(&self, workspace: &Workspace, files: &mut BTreeMap<(Kind, String), String>) {
        for (grain, _) in &self.steps {
            let tags = (!grain.tags.is_empty()).then(|| format!("#@ tags: {}\n", grain.tags.join(" ")));
            let timeout = grain.timeout.map(|it| format!("#@ timeout: {}\n", humantime::format_duration(it)));
            let text = [tags, timeout, Some(file_directives(&grain.files)), Some(grain_text(&grain.inputs))];
            let text = text.into_iter().flatten().collect();
            files.insert((Kind::Grain, grain.name.clone()), text);
        }
        if self.name.ends_with(".ts") {
            let steps: String = self.step_lines(workspace).iter().map(|step| format!("{step}\n")).collect();
            files.insert((Kind::Test, self.name.clone()), format!("# {}\n{steps}", one_line(&self.comment)));
        }
    }
}

/// All that one hunt offers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offers {
    pub findings: Vec<Offer>,
    pub steady: Vec<Offer>,
}

/// In the state folder.
const HUNTS: &str = "hunts";

fn record(run: RunId) -> PathBuf {
    Path::new(STATE_FOLDER).join(HUNTS).join(format!("{run}.json"))
}

impl Offers {
    pub(super) fn keep(&self, workspace: &Workspace, run: RunId) -> Result<()> {
        save(&workspace.root, &record(run), serde_json::to_vec(self).context("cannot note what the hunt found")?)
    }

    /// Removes those of every run but the `kept` ones.
    pub fn free(workspace: &Workspace, kept: &[RunRecord]) -> Result<()> {
        let folder = workspace.writable_folder(&Path::new(STATE_FOLDER).join(HUNTS))?;
        let files = std::fs::read_dir(&folder).cannot("list", &folder)?.flatten().map(|entry| entry.path());
        let mut unwanted = files.filter(|file| kept.iter().all(|run| record(run.id).file_name() != file.file_name()));
        unwanted.try_for_each(|file| std::fs::remove_file(&file).cannot("remove", &file))
    }

    /// Those of the hunt that stored `run`.
    pub fn of_run(workspace: &Workspace, run: RunId) -> Result<Self> {
        let file = workspace.root.join(record(run));
        if !file.exists() {
            return Err(Problem::new(format!("run {run} is not a hunt"))
                .hint("`gristmill runs` lists the runs")
                .into());
        }
        serde_json::from_slice(&std::fs::read(&file).cannot("read", &file)?).cannot("read", &file)
    }

    /// Plans to save the findings, the steady sequences or both, each with a suite. What exists already is left alone.
    pub fn edit(&self, workspace: &Workspace, with_findings: bool, with_steady: bool) -> Result<Edit> {
        let mut files = BTreeMap::new();
        let mut suites = Vec::new();
        for (wanted, offers, name) in [(with_findings, &self.findings, HUNTED), (with_steady, &self.steady, STEADY)] {
            offers.iter().filter(|_| wanted).for_each(|offer| offer.add_files(workspace, &mut files));
            if wanted && offers.iter().any(|offer| offer.name.ends_with(".ts")) {
                files.insert((Kind::Suite, name.to_owned()), format!("{name}/*.ts\n"));
                suites.push(format!("`{name}`"));
            }
        }
        files.retain(|(kind, name), _| workspace.source(*kind, name).is_none());
        let mut edit = Edit::new(match files.keys().filter(|(kind, _)| *kind == Kind::Test).count() {
            0 => "There was no new test to save".to_owned(),
            tests => format!("Saved {}, in {}", counted(tests, "test"), suites.join(" and ")),
        });
        for ((kind, name), text) in &files {
            edit.write(workspace, &workspace.file_for(*kind, name), None, text)?;
        }
        Ok(edit)
    }
}
