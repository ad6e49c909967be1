//! How large a composition is, and how long it should take.

use std::fmt::{self, Display};

use crate::model::text::counted;
use crate::workspace::{StepLine, Workspace};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Forecast {
    pub tests: usize,
    pub grains: usize,
}

pub(super) struct Forecaster;

impl Forecaster {
    pub fn new(_: &Workspace) -> Self {
        Self
    }

    pub fn of(&self, tests: &[Vec<StepLine>]) -> Forecast {
        Forecast { tests: tests.len(), grains: tests.iter().map(Vec::len).sum() }
    }
}

impl Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} · {}", counted(self.tests, "test"), counted(self.grains, "grain"))
    }
}
