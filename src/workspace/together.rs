//! The two marks of a test whose clients are open at once: `#@ clients: together`, and ` &` after a step.

use super::formats::DIRECTIVE;
use super::{StepLine, Workspace};
use crate::model::{ClientKind, Overlap, Problem};

/// The line that says so.
pub const TOGETHER: &str = "#@ clients: together";

/// Reads the value of the directive `clients`.
pub(super) fn parse_clients(value: &str) -> Result<(), Problem> {
    match value.trim() {
        "together" => Ok(()),
        other => Err(Problem::new(format!("`clients` can only be `together`, not `{other}`"))),
    }
}

/// Whether a line of a test is that directive, however it is spaced.
pub fn says_together(line: &str) -> bool {
    let directive = line.strip_prefix(DIRECTIVE).and_then(|directive| directive.split_once(':'));
    directive.is_some_and(|(name, value)| name.trim() == "clients" && parse_clients(value).is_ok())
}

/// Whether these are the steps of a test with that directive.
pub fn are_together(steps: &[StepLine]) -> bool {
    steps.iter().any(|step| step.is_together)
}

impl Workspace {
    /// Fails unless the workspace's kind of client can stay open beside others.
    pub fn check_clients_together(&self) -> Result<(), Problem> {
        if self.config.recipe.client.kind() == ClientKind::Dialogue {
            return Ok(());
        }
        let problem = Problem::new(format!("`{TOGETHER}` needs a client of the kind \"dialogue\""));
        if self.config.recipe.client.kind() == ClientKind::Command {
            return Err(problem.hint("a grain can start calls side by side itself, with the shell's `&` and `wait`"));
        }
        Err(problem)
    }

    pub fn overlap_of(&self, step: &StepLine) -> Result<Overlap, Problem> {
        if step.is_together {
            self.check_clients_together()?;
            return Ok(if step.may_block { Overlap::MayBlock } else { Overlap::StaysOpen });
        }
        if step.may_block {
            let problem = Problem::new("a step can end in `&` only where the clients stay open together");
            return Err(problem.hint(format!("add the line `{TOGETHER}`, or put a password `&` in quotes")));
        }
        Ok(Overlap::None)
    }
}
