//! A part of a screen, as a mask names it.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::Serialize;

use crate::terminal::{Screen, Strip};

/// The first and the last of some rows or columns, counted from 1, or from -1 at the far edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bounds {
    pub first: i32,
    pub last: i32,
}

impl Bounds {
    pub const ALL: Self = Self { first: 1, last: -1 };

    /// `indices` are counted from 0, and are not empty.
    pub fn of(indices: &Range<usize>) -> Self {
        Self { first: indices.start as i32 + 1, last: indices.end as i32 }
    }

    /// Those of `count` rows or columns that it holds, counted from 0.
    pub fn among(self, count: usize) -> Range<usize> {
        let counted = |number: i32| if number < 0 { count as i64 + i64::from(number) + 1 } else { number.into() };
        let within = |index: i64| index.clamp(0, count as i64) as usize;
        within(counted(self.first) - 1)..within(counted(self.last))
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { write!(f, "{}", self.first) } else { write!(f, "[{}, {}]", self.first, self.last) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Rectangle {
    pub rows: Bounds,
    pub columns: Bounds,
}

impl Rectangle {
    pub fn strips(&self, screen: &Screen) -> Vec<Strip> {
        let columns = self.columns.among(screen.columns.into());
        let rows = self.rows.among(screen.rows.len()).filter(|_| !columns.is_empty());
        rows.map(|row| Strip { row, columns: columns.clone() }).collect()
    }
}

impl Display for Rectangle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rows {}, columns {}", self.rows, self.columns)
    }
}
