//! PICT's constraints: `IF [a] = "x" THEN [b] > 2 ELSE [b] IN {1, 2};`, and conditions that always hold.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::Path;

use super::tokens::{Token, tokens};
use super::{RESULT, find_factor};
use crate::model::{Location, Problem, Result, Trouble};
use crate::spec::model::{Constraint, Factor, Formula, Kind, Level, Model, Value};

/// Parentheses and `NOT`s within one another. It keeps the stack from overflowing.
const DEEPEST: usize = 100;

type Parsed<T> = Result<T, Problem>;

/// The constraints in `text` from `offset` on.
pub(super) fn parse(model: &Model, file: &Path, text: &str, offset: usize) -> Result<Vec<Constraint>> {
    let (mut constraints, mut problems) = (Vec::new(), Vec::new());
    let ends = |(token, _): &(Token, _)| matches!(token, Token::Word(word) if word == ";");
    for tokens in tokens(text, offset).split_inclusive(ends) {
        if tokens.iter().any(|(token, _)| matches!(token, Token::Option(name) if name.starts_with(RESULT))) {
            continue;
        }
        let mut parser = Parser { model, tokens, taken: 0 };
        let span = |index: usize| tokens[index.min(tokens.len() - 1)].1.clone();
        match parser.constraint() {
            Ok(formula) => {
                let location = Location::of_span(file, text, span(0).start..span(tokens.len()).end);
                constraints.push(Constraint { formula, location: Some(location) });
            }
            Err(problem) => {
                problems.push(problem.at(Location::of_span(file, text, span(parser.taken.saturating_sub(1)))));
            }
        }
    }
    Trouble::unless_empty(problems).map(|()| constraints)
}

/// A problem is placed at the last token that was taken.
struct Parser<'a> {
    model: &'a Model,
    tokens: &'a [(Token, Range<usize>)],
    taken: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.taken).map(|(token, _)| token)
    }

    fn take(&mut self) -> Option<&'a Token> {
        let token = self.peek();
        self.taken += 1;
        token
    }

    fn accept(&mut self, word: &str) -> bool {
        let is_next = matches!(self.peek(), Some(Token::Word(next)) if next == word);
        self.taken += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        match self.take() {
            Some(Token::Word(next)) if next == word => Ok(()),
            Some(_) => Err(Problem::new(format!("expected `{word}` here"))),
            None => Err(Problem::new(format!("expected `{word}` after this"))),
        }
    }

    fn constraint(&mut self) -> Parsed<Formula> {
        let is_conditional = self.accept("IF");
        let mut formula = self.any(0)?;
        if is_conditional {
            self.expect("THEN")?;
            let mut branches = vec![formula.clone().implies(self.any(0)?)];
            if self.accept("ELSE") {
                branches.push((!formula).implies(self.any(0)?));
            }
            formula = Formula::All(branches);
        }
        self.expect(";").map(|()| formula)
    }

    fn any(&mut self, depth: usize) -> Parsed<Formula> {
        self.joined("OR", Formula::Any, |parser| parser.joined("AND", Formula::All, |parser| parser.clause(depth)))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Formula>) -> Formula,
        part: impl Fn(&mut Self) -> Parsed<Formula>,
    ) -> Parsed<Formula> {
        let mut parts = vec![part(self)?];
        while self.accept(word) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn clause(&mut self, depth: usize) -> Parsed<Formula> {
        match self.take() {
            _ if depth > DEEPEST => Err(Problem::new(format!("this constraint is nested more than {DEEPEST} deep"))),
            Some(Token::Option(name)) => self.term(find_factor(self.model, name)?),
            Some(Token::Word(word)) if word == "NOT" => Ok(!self.clause(depth + 1)?),
            Some(Token::Word(word)) if word == "(" => {
                let inner = self.any(depth + 1)?;
                self.expect(")")?;
                Ok(inner)
            }
            Some(Token::IsNegative(name)) => self.has_negative(name),
            Some(Token::IsPositive(name)) => Ok(!self.has_negative(name)?),
            _ => Err(Problem::new("expected an option in brackets, such as `[size]`")
                .hint("options and sub-models stand before the first constraint")),
        }
    }

    /// `IsNegative(name)`. With no name, it asks whether any option has a negative value.
    fn has_negative(&self, name: &str) -> Parsed<Formula> {
        let of_factor = |index: usize| {
            let values = (0..).zip(&self.model.factors[index].values);
            Formula::Among(
                index,
                values.filter(|(_, value)| value.kind == Kind::Negative).map(|(level, _)| level).collect(),
            )
        };
        if name.is_empty() {
            return Ok(Formula::Any((0..self.model.factors.len()).map(of_factor).collect()));
        }
        find_factor(self.model, name).map(of_factor)
    }

    fn term(&mut self, index: usize) -> Parsed<Formula> {
        let factor = &self.model.factors[index];
        let is_negated = self.accept("NOT");
        let formula = if self.accept("LIKE") {
            let pattern = like(self.literal()?)?;
            Formula::Among(index, levels(factor, &|name| pattern.is_match(name)))
        } else if self.accept("IN") {
            self.expect("{")?;
            let mut members = self.member(factor)?;
            while self.accept(",") {
                members.extend(self.member(factor)?);
            }
            self.expect("}")?;
            Formula::Among(index, members)
        } else {
            self.comparison(index)?
        };
        Ok(if is_negated { !formula } else { formula })
    }

    fn comparison(&mut self, index: usize) -> Parsed<Formula> {
        let factor = &self.model.factors[index];
        let sign = if let Some(Token::Word(word)) = self.take() { word.as_str() } else { "" };
        let relation = match sign {
            "=" => Ordering::is_eq,
            "<>" => Ordering::is_ne,
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            ">=" => Ordering::is_ge,
            _ => return Err(Problem::new("expected one of =, <>, <, <=, >, >=, LIKE and IN")),
        };
        let against = |right: &str| Formula::Among(index, levels(factor, &|left| relation(compare(left, right))));
        if let Some(Token::Option(name)) = self.peek() {
            self.take();
            let other = find_factor(self.model, name)?;
            let case = |(level, value): (Level, &Value)| {
                Formula::All(vec![Formula::is((other, level)), against(value.name())])
            };
            return Ok(Formula::Any((0..).zip(&self.model.factors[other].values).map(case).collect()));
        }
        if sign == "=" || sign == "<>" {
            let equal = Formula::Among(index, self.member(factor)?);
            return Ok(if sign == "=" { equal } else { !equal });
        }
        let bound = self.literal()?;
        let numeric = factor.values.iter().any(|value| number(value.name()).is_some());
        match (numeric, number(bound).is_some()) {
            (false, true) => Err(Problem::new(format!("the values of `{}` are not numbers", factor.name))),
            _ => Ok(against(bound)),
        }
    }

    fn literal(&mut self) -> Parsed<&'a str> {
        match self.take() {
            Some(Token::Text(text)) => Ok(text),
            Some(Token::Word(word)) if number(word).is_some() => Ok(word),
            _ => Err(Problem::new("expected a number, or a value in double quotes")),
        }
    }

    /// The values that a literal names. There must be one: a misspelt literal would quietly switch its constraint off.
    fn member(&mut self, factor: &Factor) -> Parsed<Vec<Level>> {
        let written = self.literal()?.trim_start_matches('~');
        // The spelling comes first, since the versions 3.1 and 3.10 are one number.
        let spelt = levels(factor, &|name| name.to_lowercase() == written.to_lowercase());
        let equal = levels(factor, &|name| compare(name, written).is_eq());
        let found = [spelt, equal].into_iter().find(|levels| !levels.is_empty());
        found.map_or_else(|| Ok(vec![factor.level(written)?]), Ok)
    }
}

fn levels(factor: &Factor, accepts: &dyn Fn(&str) -> bool) -> Vec<Level> {
    (0..).zip(&factor.values).filter(|(_, value)| accepts(value.name())).map(|(level, _)| level).collect()
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Numbers by size, and anything else as text, whatever its case.
fn compare(left: &str, right: &str) -> Ordering {
    let by_size = number(left).zip(number(right)).and_then(|(left, right)| left.partial_cmp(&right));
    by_size.unwrap_or_else(|| left.to_lowercase().cmp(&right.to_lowercase()))
}

/// `*` is any text, and `?` any one character.
fn like(pattern: &str) -> Parsed<regex::Regex> {
    let source = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("(?i)^{source}$")).map_err(|_| Problem::new("this pattern is too long"))
}
