//! From results to decisions: what a rule would hide, and what is wrong with a workspace.

mod checkup;
mod proposals;

pub use checkup::{Checkup, check};
pub use proposals::{Effect, Proposal, effect_of, proposals};
