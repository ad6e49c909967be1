//! What the annotations of a spec say about turning its frames into grains.

use std::path::Path;

use crate::model::{Location, Problem, Result, Trouble};
use crate::spec::tsl::{Annotation, Choice, Spec};
use crate::workspace::{Kind, StepLine, Workspace};

const NAMES: [&str; 7] = ["command", "text", "setup", "check", "user", "tags", "timeout"];
const MOST_PROBLEMS: usize = 50;

pub(super) fn has_command(spec: &Spec) -> bool {
    let of_choices = spec.categories.iter().flat_map(|it| &it.choices).flat_map(|choice| &choice.annotations);
    let of_categories = spec.categories.iter().flat_map(|category| &category.annotations);
    spec.annotations.iter().chain(of_categories).chain(of_choices).any(|annotation| annotation.name == "command")
}

/// What the whole spec, or one choice, adds to a frame.
#[derive(Default)]
pub(super) struct Share {
    pub command: Vec<Vec<Piece>>,
    pub text: String,
    pub setup: Vec<StepLine>,
    pub check: Vec<StepLine>,
    pub user: Option<String>,
    /// Lines for the head of the grain.
    pub directives: Vec<String>,
}

pub(super) enum Piece {
    Text(String),
    /// The text of the choice in the category with this index.
    Choice(usize),
}

pub(super) struct Recipe {
    pub common: Share,
    /// By category and choice.
    pub choices: Vec<Vec<Share>>,
}

struct Reader<'a> {
    workspace: &'a Workspace,
    spec: &'a Spec,
    file: &'a Path,
    lines: Vec<&'a str>,
    problems: Vec<Problem>,
}

impl Recipe {
    pub fn read(workspace: &Workspace, file: &Path, text: &str, spec: &Spec) -> Result<Self> {
        let mut reader = Reader { workspace, spec, file, lines: text.lines().collect(), problems: Vec::new() };
        let common = reader.share(&spec.annotations, None);
        for annotation in spec.categories.iter().flat_map(|category| &category.annotations) {
            let hint = "put it above the first category, or after a choice";
            reader.report(annotation, Problem::new("a category takes no annotation").hint(hint));
        }
        let mut shares =
            |choices: &[Choice]| choices.iter().map(|it| reader.share(&it.annotations, Some(it))).collect();
        let choices = spec.categories.iter().map(|category| shares(&category.choices)).collect();
        Trouble::unless_empty(reader.problems).map(|()| Self { common, choices })
    }

    /// The spec's share, then those of a frame's choices.
    pub fn shares<'a>(&'a self, chosen: &'a [Option<usize>]) -> impl DoubleEndedIterator<Item = &'a Share> {
        let of_choices = self.choices.iter().zip(chosen).filter_map(|(shares, choice)| Some(&shares[(*choice)?]));
        [&self.common].into_iter().chain(of_choices)
    }

    /// One line of a command, unless it is made only of categories in which no choice applies.
    pub fn fill(&self, pieces: &[Piece], chosen: &[Option<usize>]) -> Option<String> {
        let (mut line, mut applies) = (String::new(), pieces.is_empty());
        for piece in pieces {
            let text = match piece {
                Piece::Text(text) => Some(text.as_str()),
                Piece::Choice(category) => chosen[*category].map(|it| self.choices[*category][it].text.as_str()),
            };
            applies |= text.is_some();
            match text.unwrap_or_default() {
                // A missing argument takes its space with it.
                "" => line.truncate(line.strip_suffix(' ').unwrap_or(&line).len()),
                text => line.push_str(text),
            }
        }
        applies.then_some(line)
    }
}

impl Reader<'_> {
    fn report(&mut self, annotation: &Annotation, problem: Problem) {
        if self.problems.len() < MOST_PROBLEMS {
            let location = Location::of_line(self.file, annotation.line, self.lines[annotation.line - 1]);
            self.problems.push(problem.at(location));
        }
    }

    fn share(&mut self, annotations: &[Annotation], choice: Option<&Choice>) -> Share {
        let name = choice.map_or("", |choice| choice.name.trim_end());
        let unquoted = name.strip_prefix('\'').and_then(|name| name.strip_suffix('\''));
        let mut share = Share { text: unquoted.unwrap_or(name).to_owned(), ..Share::default() };
        for annotation in annotations {
            if let Err(problem) = self.add(&mut share, annotation, choice.is_some()) {
                self.report(annotation, problem);
            }
        }
        share
    }

    fn add(
        &self,
        share: &mut Share,
        Annotation { name, value, .. }: &Annotation,
        of_choice: bool,
    ) -> Result<(), Problem> {
        match name.as_str() {
            "command" => share.command.push(self.template(value)?),
            "text" if of_choice => share.text = value.clone(),
            "text" => return Err(Problem::new("only a choice has a text").hint("put this line after one")),
            "setup" => share.setup.push(self.step(value)?),
            "check" => share.check.push(self.step(value)?),
            "user" => {
                self.workspace.user(Some(value))?;
                share.user = Some(value.clone());
            }
            "tags" | "timeout" => {
                let directive = format!("#@ {name}: {value}\n");
                let problems = self.workspace.problems_in(Kind::Grain, self.file, &format!("{directive}\n"));
                problems.into_iter().next().map_or(Ok(()), Err)?;
                share.directives.push(directive);
            }
            // It is for covering arrays.
            "weight" => {}
            other => return Err(Problem::unknown("annotation", other, NAMES)),
        }
        Ok(())
    }

    fn step(&self, text: &str) -> Result<StepLine, Problem> {
        let step = StepLine::parse(text).ok_or_else(|| Problem::new("expected a step: GRAIN [USER [PASSWORD]]"))?;
        let resolved = self.workspace.test_of_steps("", std::slice::from_ref(&step));
        resolved.map(|_| step).map_err(|mut trouble| trouble.0.remove(0))
    }

    /// Braces around anything but a name are text, as in JSON.
    fn template(&self, template: &str) -> Result<Vec<Piece>, Problem> {
        let names = || self.spec.categories.iter().map(|category| category.name.trim_end());
        let is_name = |text: &str| {
            text.starts_with(char::is_alphabetic) && text.chars().all(|it| it.is_alphanumeric() || " -_".contains(it))
        };
        let (mut pieces, mut rest) = (Vec::new(), template);
        let push_text = |pieces: &mut Vec<Piece>, text: &str| {
            pieces.extend((!text.is_empty()).then(|| Piece::Text(text.to_owned())));
        };
        while let Some((before, after)) = rest.split_once('}') {
            let (before, name) = before.rsplit_once('{').map_or((before, None), |(text, name)| (text, Some(name)));
            rest = after;
            let Some(name) = name else {
                push_text(&mut pieces, &format!("{before}}}"));
                continue;
            };
            let category = names().position(|known| known == name);
            let doubled = before.strip_suffix('{').zip(after.strip_prefix('}'));
            match (doubled.filter(|_| category.is_some() || is_name(name)), category) {
                (Some((before, after)), _) => {
                    push_text(&mut pieces, &format!("{before}{{{name}}}"));
                    rest = after;
                }
                (None, Some(_)) if names().filter(|known| *known == name).count() > 1 => {
                    return Err(Problem::new(format!("several categories are named `{name}`")));
                }
                (None, Some(category)) => {
                    push_text(&mut pieces, before);
                    pieces.push(Piece::Choice(category));
                }
                (None, None) if is_name(name) => return Err(Problem::unknown("category", name, names())),
                (None, None) => push_text(&mut pieces, &format!("{before}{{{name}}}")),
            }
        }
        push_text(&mut pieces, rest);
        Ok(pieces)
    }
}
