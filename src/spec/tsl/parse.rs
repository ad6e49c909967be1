//! Reading a spec, a line at a time, so that one bad line hides no other.

use std::collections::HashMap;
use std::path::Path;

use super::expression::OPERATOR_SIGNS;
use super::{Annotation, Category, Choice, Effect, Expression, Mark, Property, Selector, Spec};
use crate::model::{Location, Problem};
use crate::spec::check_characters;

const MOST_PROBLEMS: usize = 50;

/// What could be read of `text`, the contents of `file`, and what is wrong with it.
pub fn parse(file: &Path, text: &str) -> (Spec, Vec<Problem>) {
    let mut reader = Reader::default();
    let lines = text.lines().zip(1..);
    let problems = lines
        .filter_map(|(line, number)| Some(reader.line(line, number).err()?.at(Location::of_line(file, number, line))));
    let mut problems: Vec<_> = problems.take(MOST_PROBLEMS).collect();
    reader.close_category();
    if reader.spec.categories.is_empty() && problems.is_empty() {
        let hint = "a category ends with a colon, and each choice under it with a full stop";
        problems.push(Problem::new("this spec has no choices").at(Location::of_span(file, text, 0..0)).hint(hint));
    }
    (reader.spec, problems)
}

#[derive(Default)]
struct Reader {
    spec: Spec,
    open: Option<Category>,
    properties: HashMap<String, Property>,
}

impl Reader {
    fn line(&mut self, line: &str, number: usize) -> Result<(), Problem> {
        let (code, comment) = line.split_once('#').unwrap_or((line, ""));
        check_characters(line)?;
        self.code(code.trim(), number)?;
        if let Some(annotation) = comment.strip_prefix("@ ") {
            let (name, value) = annotation.split_once(':').unwrap_or((annotation, ""));
            self.annotations().push(Annotation { name: name.trim().into(), value: value.trim().into(), line: number });
        }
        Ok(())
    }

    fn code(&mut self, code: &str, line: usize) -> Result<(), Problem> {
        if let Some(name) = code.strip_suffix(':') {
            self.close_category();
            self.open = Some(Category { name: name.to_owned(), line, ..Category::default() });
            return if name.is_empty() { Err(Problem::new("this category has no name")) } else { Ok(()) };
        }
        // A name may hold full stops, so it ends at the first that only constraints follow.
        let ends_name = |stop: &usize| code[stop + 1..].trim_start().chars().next().is_none_or(|next| next == '[');
        match code.match_indices('.').map(|(stop, _)| stop).find(ends_name) {
            Some(stop) => {
                self.add_choice(&code[..stop], line)?;
                self.constraints(&code[stop + 1..])
            }
            None if code.is_empty() || code.starts_with('[') => self.constraints(code),
            None => match code.split_once('[').map_or(code, |(name, _)| name.trim_end()) {
                name if name.ends_with(':') => {
                    self.code(name, line)?;
                    Err(Problem::new("a category cannot have constraints").hint("put them after its choices"))
                }
                name => {
                    // It is read as it was most likely meant, or its properties would be reported as unknown too.
                    let _ = self.add_choice(name, line).and_then(|()| self.constraints(&code[name.len()..]));
                    let hint = "end a choice with a full stop, and a category with a colon";
                    Err(Problem::new("this choice has no full stop").hint(hint))
                }
            },
        }
    }

    fn close_category(&mut self) {
        match self.open.take() {
            Some(heading) if heading.choices.is_empty() => {
                self.spec.headings.push(heading.name);
                self.spec.annotations.extend(heading.annotations);
            }
            category => self.spec.categories.extend(category),
        }
    }

    fn add_choice(&mut self, name: &str, line: usize) -> Result<(), Problem> {
        let Some(category) = &mut self.open else {
            return Err(Problem::new("this choice belongs to no category").hint("put a line such as `size:` above it"));
        };
        category.choices.push(Choice { name: name.to_owned(), line, ..Choice::default() });
        if name.is_empty() { Err(Problem::new("this choice has no name")) } else { Ok(()) }
    }

    fn annotations(&mut self) -> &mut Vec<Annotation> {
        let Some(category) = &mut self.open else { return &mut self.spec.annotations };
        category.choices.last_mut().map_or(&mut category.annotations, |choice| &mut choice.annotations)
    }

    fn choice(&mut self) -> Result<&mut Choice, Problem> {
        let choice = self.open.as_mut().and_then(|category| category.choices.last_mut());
        choice.ok_or_else(|| Problem::new("this constraint follows no choice"))
    }

    /// The effect that the next constraint adds to.
    fn effect(&mut self) -> Result<&mut Effect, Problem> {
        let choice = self.choice()?;
        Ok(match &mut choice.selector {
            Some(selector) => selector.otherwise.as_mut().unwrap_or(&mut selector.then),
            None => &mut choice.effect,
        })
    }

    fn constraints(&mut self, text: &str) -> Result<(), Problem> {
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let opened = rest.strip_prefix('[').ok_or_else(|| {
                Problem::new("only constraints may follow a choice").hint("give each choice a line of its own")
            })?;
            let (constraint, after) = opened.split_once(']').ok_or_else(|| {
                Problem::new("this constraint is never closed").hint("a constraint ends with `]` on the same line")
            })?;
            self.constraint(constraint.trim())?;
            rest = after.trim_start();
        }
        Ok(())
    }

    fn constraint(&mut self, text: &str) -> Result<(), Problem> {
        let end = text.find(|it: char| it.is_whitespace() || ['(', '!'].contains(&it));
        match text.split_at(end.unwrap_or(text.len())) {
            ("single", "") => self.effect()?.mark = Some(Mark::Single),
            ("error", "") => self.effect()?.mark = Some(Mark::Error),
            ("property", names) => self.set_properties(names)?,
            ("if", condition) => self.select(condition)?,
            ("else", "") => match &mut self.choice()?.selector {
                Some(Selector { otherwise: otherwise @ None, .. }) => *otherwise = Some(Effect::default()),
                _ => return Err(Problem::new("this `[else]` has no `[if]` of its own")),
            },
            (word @ ("single" | "error" | "else"), _) => {
                return Err(Problem::new(format!("`[{word}]` takes nothing more")));
            }
            (word, _) => {
                return Err(Problem::unknown("constraint", word, ["property", "if", "else", "single", "error"]));
            }
        }
        Ok(())
    }

    fn set_properties(&mut self, list: &str) -> Result<(), Problem> {
        let names: Vec<_> = list.split([',', ' ', '\t']).filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            return Err(Problem::new("this constraint names no property"));
        }
        for name in names {
            if name.contains(OPERATOR_SIGNS) || name.contains('[') {
                return Err(Problem::new(format!("no condition could name the property `{name}`")));
            }
            let property = self.declare(name);
            self.effect()?.properties.push(property);
        }
        Ok(())
    }

    fn declare(&mut self, name: &str) -> Property {
        *self.properties.entry(name.to_owned()).or_insert_with(|| {
            self.spec.properties.push(name.to_owned());
            self.spec.properties.len() - 1
        })
    }

    fn select(&mut self, condition: &str) -> Result<(), Problem> {
        let choice = self.choice()?;
        if choice.selector.is_some() {
            return Err(Problem::new("a choice can have only one `[if]`").hint("join the conditions with `&&`"));
        }
        let is_overruled = choice.effect.mark.is_some();
        let condition = Expression::parse(condition, &mut |name| match self.properties.get(name) {
            Some(property) => Ok(*property),
            None if is_overruled => Ok(self.declare(name)),
            None => {
                let problem = Problem::unknown("property", name, self.spec.properties.iter().map(String::as_str));
                Err(Problem { cause: format!("no choice above sets the property `{name}`"), ..problem })
            }
        })?;
        self.choice()?.selector = Some(Selector { condition, then: Effect::default(), otherwise: None });
        Ok(())
    }
}
