//! A TSL spec as a model: categories become options, choices become values, and selectors become constraints.

use std::path::Path;

use super::{Constraint, Factor, Formula, Kind, Level, Model, Value};
use crate::model::{Location, Problem, Result, Trouble};
use crate::spec::tsl::{self, Category, Choice, Effect, Expression};

/// A property stands for the conditions under which it is set, so a chain of `[else]`s can double at each link.
const LARGEST_CONDITION: usize = 100_000;

pub(super) fn parse(file: &Path, text: &str) -> Result<Model> {
    let (spec, problems) = tsl::parse(file, text);
    Trouble::unless_empty(problems)?;
    let setters = vec![Vec::new(); spec.properties.len()];
    let mut converter = Converter { file, lines: text.lines().collect(), model: Model::default(), setters };
    spec.categories.iter().try_for_each(|category| converter.add(category))?;
    converter.model.check_size(file)?;
    Ok(converter.model)
}

struct Converter<'a> {
    file: &'a Path,
    lines: Vec<&'a str>,
    model: Model,
    /// By property: the ways in which the categories so far set it.
    setters: Vec<Vec<Formula>>,
}

impl Converter<'_> {
    fn add(&mut self, category: &Category) -> Result<(), Problem> {
        let index = self.model.factors.len();
        // Two categories of a test spec may share a name, and two columns cannot.
        let name = category.name.trim_end();
        let is_taken = self.model.factors.iter().any(|factor| factor.name == name);
        let name = if is_taken { format!("{name} (line {})", category.line) } else { name.to_owned() };
        let (mut values, mut applicable, mut newly_set) = (Vec::new(), Vec::new(), Vec::new());
        for choice in &category.choices {
            let (marked, combined): (Vec<_>, Vec<_>) =
                self.cases(choice)?.into_iter().partition(|(_, it)| it.mark.is_some());
            for (kind, cases) in
                [(Kind::Plain, combined), (Kind::Single, marked)].into_iter().filter(|it| !it.1.is_empty())
            {
                let chosen = Formula::is((index, values.len() as Level));
                values.push(Value { weight: self.weight(choice)?, ..Value::new(choice.name.trim_end(), kind) });
                for (when, effect) in &cases {
                    let setter = Formula::All(when.iter().cloned().chain([chosen.clone()]).collect());
                    newly_set.extend(effect.properties.iter().map(|property| (*property, setter.clone())));
                }
                let condition = cases.into_iter().map(|(when, _)| when).collect::<Option<_>>().map(Formula::Any);
                if let Some(condition) = &condition {
                    self.require(chosen.clone().implies(condition.clone()), choice.line);
                }
                applicable.extend((kind == Kind::Plain).then_some(condition));
            }
        }
        if let Some(conditions) = applicable.into_iter().collect::<Option<Vec<_>>>() {
            self.require(Formula::is((index, values.len() as Level)).implies(!Formula::Any(conditions)), category.line);
            values.push(Value::new("<n/a>", Kind::Absent));
        }
        for (property, setter) in newly_set {
            self.setters[property].push(setter);
        }
        self.model.factors.push(Factor { name, values, location: Some(self.location(category.line)) });
        Ok(())
    }

    /// What a choice does, and when. `None` is always.
    fn cases<'c>(&self, choice: &'c Choice) -> Result<Vec<(Option<Formula>, &'c Effect)>, Problem> {
        let Some(selector) = choice.selector.as_ref().filter(|_| choice.effect.mark.is_none()) else {
            return Ok(vec![(None, &choice.effect)]);
        };
        let setters = selector.condition.properties().into_iter().flat_map(|property| &self.setters[property]);
        if setters.map(Formula::size).sum::<usize>() > LARGEST_CONDITION {
            let cause = format!("this condition depends on more than the limit of {LARGEST_CONDITION} terms");
            return Err(Problem::new(cause).at(self.location(choice.line)));
        }
        let condition = self.formula(&selector.condition);
        let otherwise = selector.otherwise.as_ref().map(|effect| (Some(!condition.clone()), effect));
        Ok([(Some(condition), &selector.then)].into_iter().chain(otherwise).collect())
    }

    fn formula(&self, expression: &Expression) -> Formula {
        match expression {
            Expression::Property(property) => Formula::Any(self.setters[*property].clone()),
            Expression::Not(inner) => !self.formula(inner),
            Expression::All(terms) => Formula::All(terms.iter().map(|term| self.formula(term)).collect()),
            Expression::Any(terms) => Formula::Any(terms.iter().map(|term| self.formula(term)).collect()),
        }
    }

    fn weight(&self, choice: &Choice) -> Result<f64, Problem> {
        let Some(annotation) = choice.annotations.iter().find(|it| it.name == "weight") else { return Ok(1.0) };
        Value::checked_weight(annotation.value.trim().parse().unwrap_or(0.0))
            .map_err(|it| it.at(self.location(annotation.line)))
    }

    fn require(&mut self, formula: Formula, line: usize) {
        self.model.constraints.push(Constraint { formula, location: Some(self.location(line)) });
    }

    fn location(&self, line: usize) -> Location {
        Location::of_line(self.file, line, self.lines[line - 1])
    }
}
