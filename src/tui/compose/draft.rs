//! A test or a suite that is being composed. It is held as its lines, so that comments survive.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::forecast::{Forecast, Forecaster};
use crate::model::{Problem, Result};
use crate::tui::shared::Results;
use crate::tui::widget::List;
use crate::workspace::{Edit, Kind, StepLine, SuiteLine, TOGETHER, Workspace, says_together};

const UNDO_DEPTH: usize = 100;

type Lines = Vec<Arc<str>>;

pub(super) struct Draft {
    pub kind: Kind,
    pub lines: Lines,
    pub list: List,
    pub origin: Option<Origin>,
    pub review: Review,
    /// What it was before each change, with the cursor.
    earlier: Vec<(Lines, usize)>,
}

/// The file that a draft was opened from, or saved to.
#[derive(Clone)]
pub(super) struct Origin {
    pub name: String,
    text: String,
    /// Whether the file has changed while the draft had changes of its own.
    pub has_conflict: bool,
}

impl Draft {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            lines: Vec::new(),
            list: List::default(),
            origin: None,
            review: Review::default(),
            earlier: Vec::new(),
        }
    }

    /// Becomes the file of this name, or empty if there is none.
    pub fn open(&mut self, name: &str, workspace: &Workspace) {
        let text = workspace.source(self.kind, name).map(|(_, text)| text);
        self.lines = text.unwrap_or_default().lines().map(Arc::from).collect();
        self.origin = text.map(|text| Origin { name: name.to_owned(), text: text.to_owned(), has_conflict: false });
        self.list.select(self.list.cursor, self.lines.len());
        self.earlier.clear();
    }

    /// Takes `name` as its file. What was changed while `saved` was being written stays, as a change.
    pub fn was_saved(&mut self, name: &str, saved: &[Arc<str>], workspace: &Workspace) {
        let lines = std::mem::take(&mut self.lines);
        self.open(name, workspace);
        if lines != saved {
            self.remember();
            self.lines = lines;
        }
    }

    pub fn follow_file(&mut self, workspace: &Workspace) {
        let is_changed = self.is_changed();
        let Some(origin) = &mut self.origin else { return };
        origin.has_conflict = workspace.source(self.kind, &origin.name).is_none_or(|(_, text)| text != origin.text);
        if origin.has_conflict && !is_changed {
            let name = origin.name.clone();
            self.open(&name, workspace);
        }
    }

    pub fn is_changed(&self) -> bool {
        let saved = self.origin.as_ref().map_or("", |origin| &origin.text);
        !self.earlier.is_empty() && !saved.lines().eq(self.lines.iter().map(|line| &**line))
    }

    pub fn loss(&self) -> Option<String> {
        self.is_changed().then(|| format!("The {} being composed is not saved.", self.kind.noun()))
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some(earlier) = self.earlier.pop() {
            (self.lines, self.list.cursor) = earlier;
        }
    }

    fn remember(&mut self) {
        // The oldest always stays, so that undoing everything leads back to what is saved.
        if self.earlier.len() == UNDO_DEPTH {
            self.earlier.remove(1);
        }
        self.earlier.push((self.lines.clone(), self.list.cursor));
    }

    /// Adds tests, grains or globs below the cursor. A test takes the steps and the directives of a test; a suite takes nothing twice.
    pub fn add(&mut self, names: &[impl AsRef<str>], workspace: &Workspace) {
        let names = names.iter().map(AsRef::as_ref);
        let new: Lines = match self.kind {
            Kind::Suite => {
                let mut listed: HashSet<_> = self.lines.iter().cloned().collect();
                names
                    .map(|name| SuiteLine::text_for(name).into())
                    .filter(|line| listed.insert(Arc::clone(line)))
                    .collect()
            }
            _ => {
                let is_test = |name: &str| workspace.source(Kind::Test, name).is_some();
                let inherited =
                    if names.clone().any(is_test) { workspace.inherited_directives() } else { HashMap::new() };
                let directives = names.clone().filter_map(|name| inherited.get(name)).flatten().unique();
                let directives =
                    directives.map(|line| Arc::from(line.as_str())).filter(|line| !self.lines.contains(line));
                let names = workspace.with_corpora_opened(names).into_iter();
                let steps = names.flat_map(|name| workspace.step_lines(name)).map(|step| step.to_string().into());
                directives.chain(steps).collect()
            }
        };
        if !new.is_empty() {
            self.remember();
            let at = (self.list.cursor + 1).min(self.lines.len());
            self.list.cursor = at + new.len() - 1;
            self.lines.splice(at..at, new);
        }
    }

    pub fn remove(&mut self) {
        self.remember();
        self.lines.remove(self.list.cursor);
        self.list.select(self.list.cursor, self.lines.len());
    }

    /// Swaps the line under the cursor with the one `rows` below it.
    pub fn shift(&mut self, rows: isize) {
        if let Some(other) = self.list.cursor.checked_add_signed(rows).filter(|other| *other < self.lines.len()) {
            self.remember();
            self.lines.swap(self.list.cursor, other);
            self.list.cursor = other;
        }
    }

    pub fn step(&self) -> Option<StepLine> {
        StepLine::parse(self.lines.get(self.list.cursor).filter(|_| self.kind == Kind::Test)?)
    }

    pub fn set_user(&mut self, user: Option<String>, password: Option<String>) {
        if let Some(step) = self.step().filter(|step| step.user != user || password.is_some()) {
            self.remember();
            let line = &mut self.lines[self.list.cursor];
            *line = StepLine { user, password, ..step }.replacing(line).into();
        }
    }

    /// Adds `#@ clients: together`, or takes it away with every ` &`.
    pub fn switch_together(&mut self) {
        self.remember();
        let Some(at) = self.lines.iter().position(|line| says_together(line)) else { return self.add_together() };
        self.lines.retain(|line| !says_together(line));
        for line in &mut self.lines {
            if let Some(step) = StepLine::parse(line).filter(|step| step.may_block) {
                *line = StepLine { may_block: false, ..step }.replacing(line).into();
            }
        }
        self.list.select(self.list.cursor - usize::from(at < self.list.cursor), self.lines.len());
    }

    /// Adds ` &` to the step, with the directive that it needs, or takes it away.
    pub fn switch_may_block(&mut self) {
        let Some(step) = self.step() else { return };
        self.remember();
        let may_block = !step.may_block;
        let line = &mut self.lines[self.list.cursor];
        *line = StepLine { may_block, ..step }.replacing(line).into();
        if may_block && !self.lines.iter().any(|line| says_together(line)) {
            self.add_together();
        }
    }

    fn add_together(&mut self) {
        self.lines.insert(0, TOGETHER.into());
        self.list.select(self.list.cursor + 1, self.lines.len());
    }

    /// Saves over its own file if that is `name`, and otherwise makes a new one.
    pub fn saving(&self, name: String) -> impl FnOnce(&Workspace) -> Result<Edit> + Send + use<> {
        let (kind, lines) = (self.kind, self.lines.clone());
        let seen = self.origin.clone().filter(|origin| origin.name == name).map(|origin| origin.text);
        move |workspace| {
            let lines: Vec<_> = lines.iter().map(|line| line.to_string()).collect();
            match seen.zip(workspace.source(kind, &name)) {
                Some((seen, (file, _))) => Edit::replace(workspace, file, Some(&seen), &lines),
                None => Edit::create(workspace, kind, &name, &(lines.join("\n") + "\n")),
            }
        }
    }
}

/// What a draft amounts to.
#[derive(Default)]
pub(super) struct Review {
    pub forecast: Forecast,
    pub problems: Vec<Problem>,
    /// How many tests each line of a suite stands for.
    pub matches: HashMap<Arc<str>, usize>,
    /// That of the longest name, so that columns line up.
    pub name_width: usize,
    /// Whether any step ends in ` &`.
    pub has_blocking_step: bool,
}

impl Review {
    pub fn new(workspace: &Workspace, results: &Results, kind: Kind, lines: &[Arc<str>]) -> Self {
        if lines.is_empty() {
            return Self::default();
        }
        let mut matches = HashMap::new();
        let mut tests: Vec<Vec<StepLine>> = Vec::new();
        let mut seen = HashSet::new();
        if kind == Kind::Test {
            tests.push(lines.iter().filter_map(|line| StepLine::parse(line)).collect());
        } else {
            for (line, entry) in lines.iter().filter_map(|line| Some((line, SuiteLine::parse(line)?))) {
                let members = workspace.with_corpora_opened(workspace.entry_members(&entry).unwrap_or_default());
                matches.insert(Arc::clone(line), members.len());
                tests.extend(
                    members.into_iter().filter(|name| seen.insert(*name)).map(|name| workspace.step_lines(name)),
                );
            }
        }
        let problems = workspace.problems_in(kind, Path::new(""), &lines.join("\n"));
        let name = |line: &Arc<str>| {
            if kind == Kind::Test { Some(StepLine::parse(line)?.grain) } else { SuiteLine::parse(line) }
        };
        let name_width = lines.iter().filter_map(name).map(|name| name.width()).max().unwrap_or(0);
        let has_blocking_step = tests.iter().flatten().any(|step| step.may_block);
        Self { forecast: Forecaster::new(results).of(&tests), problems, matches, name_width, has_blocking_step }
    }

    /// Whether the line at `row` has a problem of its own.
    pub fn is_broken(&self, row: usize) -> bool {
        let mut locations = self.problems.iter().filter_map(|problem| problem.location.as_ref());
        locations.any(|location| location.line == row + 1 && location.file.as_os_str().is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_of_a_step_brings_its_directive_and_goes_with_it() {
        let mut draft = Draft::new(Kind::Test);
        draft.lines = vec!["a.gr ann".into(), "b.gr bob # why".into()];
        draft.list.cursor = 1;
        draft.switch_may_block();
        draft.set_user(Some("cleo".into()), None);
        assert_eq!(draft.lines.join("\n"), "#@ clients: together\na.gr ann\nb.gr cleo & # why");
        draft.switch_together();
        assert_eq!(draft.lines.join("\n"), "a.gr ann\nb.gr cleo # why");
        assert_eq!(draft.list.cursor, 1);
    }
}
