//! TSL, the language of the category-partition method: categories of choices, and constraints on combining them.

mod complete;
mod count;
mod expression;
mod frames;
mod parse;
mod print;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

pub use complete::CompleteFrame;
pub use expression::Expression;
pub use frames::{Branch, Combinations, Frame, LoneChoice};
pub use parse::parse;

/// An index into [`Spec::properties`].
pub type Property = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    /// Each has at least one choice.
    pub categories: Vec<Category>,
    /// Categories without choices, such as `Parameters`.
    pub headings: Vec<String>,
    pub properties: Vec<String>,
    /// Those before the first category, or under a heading.
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Category {
    pub name: String,
    pub line: usize,
    pub choices: Vec<Choice>,
    /// Those between its name and its first choice.
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub name: String,
    pub line: usize,
    /// The constraints before any `[if]`. A mark here overrules the selector, and a selector overrules properties here.
    pub effect: Effect,
    pub selector: Option<Selector>,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// A marked choice gets one frame, and is combined with no other.
    pub mark: Option<Mark>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// It sees the properties set by the choices of earlier categories.
    pub condition: Expression,
    pub then: Effect,
    /// Without an `[else]`, the choice is left out where the condition is false.
    pub otherwise: Option<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Single,
    Error,
}

/// A comment of the form `#@ name: value`, which other TSL tools skip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub name: String,
    pub value: String,
    pub line: usize,
}

impl Choice {
    /// The properties that it sets, if it can be combined with earlier choices that set those for which `is_set` holds.
    pub fn combines(&self, is_set: &impl Fn(Property) -> bool) -> Option<&[Property]> {
        let effect = match &self.selector {
            Some(selector) if self.effect.mark.is_none() => {
                if selector.condition.holds(is_set) {
                    &selector.then
                } else {
                    selector.otherwise.as_ref()?
                }
            }
            _ => &self.effect,
        };
        effect.mark.is_none().then_some(&effect.properties)
    }

    /// Its effect, then those of its `[if]` and its `[else]`.
    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        let branches = self.selector.iter().flat_map(|it| [Some(&it.then), it.otherwise.as_ref()]).flatten();
        [&self.effect].into_iter().chain(branches)
    }
}

impl Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Single => "single",
            Self::Error => "error",
        })
    }
}
