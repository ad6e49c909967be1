//! Conditions on a row.

use super::{Cell, Level};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The option has one of these values.
    Among(usize, Vec<Level>),
    Not(Box<Formula>),
    /// True when empty.
    All(Vec<Formula>),
    /// False when empty.
    Any(Vec<Formula>),
}

impl Formula {
    pub fn is((factor, level): Cell) -> Self {
        Self::Among(factor, vec![level])
    }

    pub fn implies(self, consequence: Self) -> Self {
        Self::Any(vec![!self, consequence])
    }

    pub fn holds(&self, row: &[Level]) -> bool {
        match self {
            Self::Among(factor, levels) => levels.contains(&row[*factor]),
            Self::Not(inner) => !inner.holds(row),
            Self::All(parts) => parts.iter().all(|part| part.holds(row)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(row)),
        }
    }

    /// The options that it mentions, each once.
    pub fn factors(&self) -> Vec<usize> {
        let mut factors = match self {
            Self::Among(factor, _) => vec![*factor],
            Self::Not(inner) => inner.factors(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::factors).collect(),
        };
        factors.sort_unstable();
        factors.dedup();
        factors
    }

    /// The number of its terms and operators.
    pub fn size(&self) -> usize {
        1 + match self {
            Self::Among(..) => 0,
            Self::Not(inner) => inner.size(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::size).sum(),
        }
    }
}

impl std::ops::Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
