//! From results to decisions: groups, verdicts, what a rule would hide, and what is wrong with a workspace.

mod checkup;
mod groups;
mod proposals;
mod standing;

pub use checkup::{Checkup, check};
pub use groups::{Group, Member, groups};
pub use proposals::{Effect, Proposal, effect_of, proposals};
pub use standing::{Fixed, Standing, fixed, verdict_of};
