//! What has been recorded: grains with their names, and the files that they make.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;

use crate::model::text::counted;
use crate::model::{Ending, Exchange, Input, Observation, Output, Problem, Result};
use crate::terminal::Screen;
use crate::workspace::{Edit, Kind, StepLine, TOGETHER, Workspace, grain_text};

/// One input of a dialogue or one whole script, and what came of it.
pub struct Said {
    /// What to call a grain that starts so.
    pub(super) stem: String,
    pub(super) inputs: Vec<Input>,
    pub(super) user: String,
    pub(super) starts_grain: bool,
    pub(super) is_secret: bool,
    /// Only a script can be. In a dialogue, ctrl-c is an input like any other.
    pub(super) is_interrupted: bool,
    pub(super) is_blocked: bool,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) elapsed: Duration,
    pub(super) ending: Option<Ending>,
    pub(super) circumstances: Observation,
}

impl Said {
    pub fn screen(&self) -> Option<&Screen> {
        self.exchanges.last()?.screen()
    }
}

/// A command with the answers to its questions: a grain that is not saved yet.
#[derive(Clone, Default)]
pub struct Take {
    /// Without a folder or an extension.
    pub name: String,
    pub user: String,
    /// Without any line that holds a password.
    pub inputs: Vec<Input>,
    /// Whether it was left blocked, so that its step ends in ` &`.
    pub may_block: bool,
    is_dropped: bool,
    is_secret: bool,
    is_interrupted: bool,
    slowest: Duration,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) ending: Option<Ending>,
}

#[derive(Clone, Default)]
pub struct Recording {
    pub takes: Vec<Take>,
    /// Whether the clients stayed open together.
    pub is_together: bool,
    /// The session's places and period, which comparing masks.
    pub(super) circumstances: Option<Observation>,
}

impl Take {
    /// Why it can never be saved.
    pub fn objection(&self) -> Option<&'static str> {
        match &self.ending {
            _ if self.is_secret => Some("it holds a password"),
            _ if self.is_interrupted => Some("it was interrupted"),
            Some(Ending::TimedOut { .. }) => Some("it never returned"),
            _ => None,
        }
    }

    /// Why it was dropped unasked, if it was: it would make every run of its test an error.
    pub fn mistake(&self) -> Option<&'static str> {
        let faulty = self.exchanges.iter().find(|exchange| exchange.fault_of_script().is_some())?;
        let lacks_command = faulty.streams()?.not_found.is_some();
        Some(if lacks_command { "a command was not found" } else { "a part of it did not run" })
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.inputs.iter().filter_map(|input| if let Input::Line(line) = input { Some(line.as_str()) } else { None })
    }

    pub fn is_kept(&self) -> bool {
        !self.is_dropped && self.objection().is_none()
    }

    pub fn keep_or_drop(&mut self) {
        self.is_dropped ^= true;
    }

    /// The text of its file. A slow command gets a timeout of its own, with room to spare.
    fn text(&self, usual_timeout: Duration) -> String {
        let wanted = self.slowest * 3;
        let timeout = (wanted > usual_timeout).then(|| format!("#@ timeout: {}s\n", wanted.as_secs() + 1));
        timeout.unwrap_or_default() + &grain_text(&self.inputs)
    }
}

impl Recording {
    pub fn add(&mut self, said: Said) {
        if said.starts_grain || self.takes.last().is_none_or(|take| take.user != said.user) {
            let stem = if said.is_secret { "secret".to_owned() } else { said.stem };
            let numbered = (2..).map(|number| format!("{stem}-{number}"));
            let name = [stem.clone()].into_iter().chain(numbered).find(|name| self.position(name).is_none());
            // A bare Enter is seldom meant as a command.
            let is_dropped = said.inputs == [Input::Line(String::new())];
            self.takes.push(Take { name: name.unwrap_or(stem), user: said.user, is_dropped, ..Take::default() });
        }
        let take = self.takes.last_mut().expect("there is one by now");
        // In a test, the screen after some keys is the one that a wait finds.
        if let ([Input::Wait(_)], Some(keys)) = (said.inputs.as_slice(), take.exchanges.last_mut()) {
            keys.output = Output::None;
        }
        if !said.is_secret {
            take.inputs.extend(said.inputs);
        }
        take.exchanges.extend(said.exchanges);
        take.may_block = said.is_blocked;
        take.is_secret |= said.is_secret;
        take.is_interrupted = said.is_interrupted;
        take.is_dropped |= take.mistake().is_some();
        (take.slowest, take.ending) = (take.slowest.max(said.elapsed), said.ending);
        self.circumstances = Some(said.circumstances);
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.takes.iter().position(|take| take.name == name)
    }

    /// The name that `typed` gives the take at `index`, if it can have it.
    pub fn free_name(&self, index: usize, typed: &str) -> Result<String, Problem> {
        let name = Kind::Grain.stem(&Kind::Grain.checked_name(typed)?).to_owned();
        match self.position(&name) {
            Some(other) if other != index => Err(Problem::new(format!("another grain here is called `{name}`"))),
            _ => Ok(name),
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = &Take> {
        self.takes.iter().filter(|take| take.is_kept())
    }

    /// The steps of the test `name`, with their takes. A command that was given twice is one grain.
    pub fn steps(&self, name: &str) -> Vec<(StepLine, &Take)> {
        let mut names = HashMap::new();
        let step = |take: &Take| {
            let own = names.entry(grain_text(&take.inputs)).or_insert_with(|| take.name.clone());
            let user = (!take.user.is_empty()).then(|| take.user.clone());
            StepLine {
                grain: format!("{}/{own}.gr", Kind::Test.stem(name)),
                user,
                may_block: take.may_block,
                ..StepLine::default()
            }
        };
        self.kept().map(step).zip(self.kept()).collect()
    }

    /// Plans the test `name`, and its grains in a folder of that name. It overwrites nothing.
    pub fn edit(&self, workspace: &Workspace, name: &str) -> Result<Edit> {
        let steps = self.steps(name);
        if steps.is_empty() {
            return Err(Problem::new("there is no grain to save").into());
        }
        let mut text = if self.is_together { format!("{TOGETHER}\n") } else { String::new() };
        text.extend(steps.iter().map(|(step, _)| format!("{step}\n")));
        let mut edit = Edit::create(workspace, Kind::Test, name, &text)?;
        // A command that was given twice needs the time that it took when it was slowest.
        let grains = steps.iter().map(|(step, take)| (&step.grain, take)).into_grouping_map();
        let grains = grains.max_by_key(|_, take| take.slowest);
        for (grain, take) in &grains {
            let file = workspace.file_for(Kind::Grain, &workspace.free_name(Kind::Grain, grain)?);
            edit.write(workspace, &file, None, &take.text(workspace.config.recipe.client.timeout))?;
        }
        edit.summary = format!("Saved {} and {}", Kind::Test.full_name(name), counted(grains.len(), "grain"));
        Ok(edit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_was_given_twice_gets_time_for_its_slower_answer() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(crate::workspace::CONFIG_FILE), "[client]\ntimeout = '10s'\n").unwrap();
        let workspace = Workspace::load(folder.path()).unwrap();
        let take = |(name, seconds): (&str, u64)| Take {
            name: name.to_owned(),
            inputs: vec![Input::Line("sum".to_owned())],
            slowest: Duration::from_secs(seconds),
            ..Take::default()
        };
        let recording = Recording { takes: [("sum", 0), ("sum-2", 20)].map(take).into(), ..Recording::default() };
        recording.edit(&workspace, "day").unwrap().apply(&workspace).unwrap();
        let saved = std::fs::read_to_string(folder.path().join("universe/grains/day/sum.gr")).unwrap();
        assert_eq!(saved, "#@ timeout: 61s\nsum\n");
    }
}
