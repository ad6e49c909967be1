//! The conditions of selectors.

use super::Property;
use crate::model::{Problem, limits};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Property(Property),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

impl Expression {
    pub fn holds(&self, is_set: &impl Fn(Property) -> bool) -> bool {
        match self {
            Self::Property(property) => is_set(*property),
            Self::Not(inner) => !inner.holds(is_set),
            Self::All(terms) => terms.iter().all(|term| term.holds(is_set)),
            Self::Any(terms) => terms.iter().any(|term| term.holds(is_set)),
        }
    }

    /// Those that it reads.
    pub fn properties(&self) -> Vec<Property> {
        match self {
            Self::Property(property) => vec![*property],
            Self::Not(inner) => inner.properties(),
            Self::All(terms) | Self::Any(terms) => terms.iter().flat_map(Self::properties).collect(),
        }
    }

    pub(super) fn parse(text: &str, property: &mut dyn FnMut(&str) -> Result<Property, Problem>) -> Parsed {
        let mut parser = Parser { rest: text.trim_start(), property };
        let expression = parser.any(0)?;
        match parser.peek() {
            "" => Ok(expression),
            ")" => Err(Problem::new("this condition closes a parenthesis that it never opened")),
            other => Err(Problem::new(format!("expected `and` or `or` before `{other}`"))),
        }
    }
}

type Parsed = Result<Expression, Problem>;

pub(super) const OPERATOR_SIGNS: [char; 5] = ['(', ')', '!', '&', '|'];

struct Parser<'a> {
    rest: &'a str,
    property: &'a mut dyn FnMut(&str) -> Result<Property, Problem>,
}

impl<'a> Parser<'a> {
    /// The next operator or name; empty at the end.
    fn peek(&self) -> &'a str {
        let length = match self.rest.find(|it: char| it.is_whitespace() || OPERATOR_SIGNS.contains(&it)) {
            Some(0) if self.rest.starts_with("&&") || self.rest.starts_with("||") => 2,
            Some(0) => 1,
            end => end.unwrap_or(self.rest.len()),
        };
        &self.rest[..length]
    }

    fn take(&mut self, spellings: &[&str]) -> bool {
        let token = self.peek();
        let is_next = spellings.contains(&token);
        if is_next {
            self.rest = self.rest[token.len()..].trim_start();
        }
        is_next
    }

    fn any(&mut self, depth: usize) -> Parsed {
        self.joined(&["or", "||"], Expression::Any, |parser| {
            parser.joined(&["and", "&&"], Expression::All, |parser| parser.term(depth))
        })
    }

    fn joined(
        &mut self,
        operator: &[&str],
        join: fn(Vec<Expression>) -> Expression,
        term: impl Fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut terms = vec![term(self)?];
        while self.take(operator) {
            terms.push(term(self)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { join(terms) })
    }

    fn term(&mut self, depth: usize) -> Parsed {
        if depth > limits::SPEC_NESTING {
            return Err(Problem::new(format!("this condition is nested more than {} deep", limits::SPEC_NESTING)));
        }
        if self.take(&["!"]) {
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.take(&["("]) {
            let inner = self.any(depth + 1)?;
            return if self.take(&[")"]) { Ok(inner) } else { Err(Problem::new("a parenthesis is never closed")) };
        }
        match self.peek() {
            "" => Err(Problem::new("this condition ends where a property should stand")),
            name if name.starts_with(OPERATOR_SIGNS) || ["and", "or"].contains(&name) => {
                Err(Problem::new(format!("expected a property, not `{name}`")))
            }
            name => {
                self.take(&[name]);
                (self.property)(name).map(Expression::Property)
            }
        }
    }
}
