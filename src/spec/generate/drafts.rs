//! The grain and the test that each frame of a spec stands for, before any file is written.

use std::collections::HashMap;

use super::recipe::{Piece, Recipe};
use super::{GENERATED, SpecFile};
use crate::model::{Hash, Location, Problem, Result, Trouble, limits};
use crate::spec::tsl::{CompleteFrame, Mark, Spec};
use crate::workspace::{Kind, StepLine, Workspace};

const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub mark: Option<Mark>,
    /// The grain's name. Frames that differ only in their set-up share a grain.
    pub grain: String,
    pub text: String,
    /// The test's name and steps, unless the grain alone is the test.
    pub test: Option<(String, Vec<StepLine>)>,
}

impl Draft {
    /// What a suite calls it.
    pub fn name(&self) -> &str {
        self.test.as_ref().map_or(&self.grain, |(name, _)| name)
    }
}

#[derive(Clone, Debug)]
pub struct Drafts {
    pub spec: SpecFile,
    pub frames: Vec<Draft>,
}

impl Drafts {
    pub fn new(workspace: &Workspace, source: &SpecFile, text: &str, spec: &Spec) -> Result<Self> {
        Self::first(usize::MAX, workspace, source, text, spec)
    }

    pub(super) fn first(
        most: usize,
        workspace: &Workspace,
        source: &SpecFile,
        text: &str,
        spec: &Spec,
    ) -> Result<Self> {
        let at_start = |problem: Problem| problem.at(Location::of_span(&source.file, text, 0..0));
        let frames = spec.count().map_err(at_start)?;
        if frames > limits::GENERATED_FRAMES as u128 {
            let cause =
                format!("this spec has {frames} frames; the limit for generating is {}", limits::GENERATED_FRAMES);
            return Err(at_start(Problem::new(cause).hint("mark choices `[single]`, or add conditions")).into());
        }
        let recipe = Recipe::read(workspace, &source.file, text, spec)?;
        let mut writer = Writer { workspace, source, spec, recipe, names: Names::default(), bytes: 0 };
        let frames = spec.complete_frames().take(most).map(|frame| writer.draft(&frame).map_err(at_start));
        Ok(Self { spec: source.clone(), frames: frames.collect::<Result<_, _>>().map_err(Trouble::from)? })
    }
}

struct Writer<'a> {
    workspace: &'a Workspace,
    source: &'a SpecFile,
    spec: &'a Spec,
    recipe: Recipe,
    names: Names,
    bytes: usize,
}

impl Writer<'_> {
    fn draft(&mut self, frame: &CompleteFrame) -> Result<Draft, Problem> {
        let (recipe, chosen) = (&self.recipe, frame.chosen.as_slice());
        let shares = || recipe.shares(chosen);
        let command = shares().map(|share| &share.command[..]).rfind(|it| !it.is_empty()).unwrap_or_default();
        let mut text: String = shares().flat_map(|share| &share.directives).map(String::as_str).collect();
        if frame.mark == Some(Mark::Error) {
            text.push_str("#@ tags: error\n");
        }
        text.extend(command.iter().filter_map(|line| recipe.fill(line, chosen)).map(|line| line + "\n"));
        self.bytes += text.len() + chosen.len();
        if self.bytes > limits::WORKSPACE_FILE {
            let limit = limits::mebibytes(limits::WORKSPACE_FILE);
            return Err(Problem::new(format!("the grains of this spec would hold more than {limit}")));
        }
        let everything = self.slug(chosen, |_| true);
        if let Some(problem) = self.workspace.problems_in(Kind::Grain, &self.source.file, &text).pop() {
            return Err(Problem { cause: format!("frame `{everything}`: {}", problem.cause), ..problem });
        }
        let is_in_grain = |category: usize| {
            let share = chosen[category].map(|choice| &recipe.choices[category][choice]);
            share.is_some_and(|share| !share.command.is_empty() || !share.directives.is_empty())
                || command.iter().flatten().any(|piece| matches!(piece, Piece::Choice(used) if *used == category))
        };
        let folder = format!("{GENERATED}/{}", self.source.name);
        let stem = format!("{folder}/{}", self.slug(chosen, is_in_grain));
        let grain = self.names.claim(&stem, ".gr", &text);

        let user = shares().rev().find_map(|share| share.user.clone());
        let own = StepLine { grain: grain.clone(), user: user.clone(), ..StepLine::default() };
        let around = |step: &StepLine| StepLine { user: step.user.clone().or(user.clone()), ..step.clone() };
        let (setup, check) = (shares().flat_map(|share| &share.setup), shares().flat_map(|share| &share.check));
        let steps: Vec<_> = setup.map(around).chain([own]).chain(check.map(around)).collect();
        let test = (steps.len() > 1 || user.is_some())
            .then(|| (self.names.claim(&format!("{folder}/{everything}"), ".ts", &steps_text(&steps)), steps));
        Ok(Draft { mark: frame.mark, grain, text, test })
    }

    /// The names of the choices in the categories that `counts`, as a file name.
    fn slug(&self, chosen: &[Option<usize>], counts: impl Fn(usize) -> bool) -> String {
        let choices = self.spec.categories.iter().zip(chosen).enumerate().filter(|(index, _)| counts(*index));
        let names = choices.filter_map(|(_, (category, choice))| Some(words_of(&category.choices[(*choice)?].name)));
        let slug = names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("_");
        if slug.is_empty() { "plain".to_owned() } else { slug[..slug.floor_char_boundary(LONGEST_NAME)].to_owned() }
    }
}

pub(super) fn steps_text(steps: &[StepLine]) -> String {
    steps.iter().map(|step| format!("{step}\n")).collect()
}

fn words_of(name: &str) -> String {
    let name = name.strip_prefix('-').map_or(name.to_lowercase(), |rest| format!("minus {}", rest.to_lowercase()));
    name.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// The file names given so far, each with the hash of its contents.
#[derive(Default)]
struct Names(HashMap<String, Hash>);

impl Names {
    /// Choices such as `<0` and `>0` read alike in a file name. The later one is told apart by its contents.
    fn claim(&mut self, stem: &str, extension: &str, contents: &str) -> String {
        let (plain, hash) = (format!("{stem}{extension}"), Hash::of(contents.as_bytes()));
        let is_own = *self.0.entry(plain.clone()).or_insert(hash) == hash;
        if is_own { plain } else { format!("{stem}.{}{extension}", hash.short()) }
    }
}
