//! The words of the product as types. Nothing here does I/O.

mod configuration;
mod coverage;
mod grain;
pub mod limits;
mod observation;
mod outcome;
mod problem;
mod rules;
mod sets;
mod template;
pub mod text;
mod tree;
mod verdict;

pub use configuration::{Blame, Cause, Configuration, Term, labelled, unlabelled};
pub use coverage::Coverage;
pub use grain::{Grain, Input, Key, Step, Test, User};
pub use observation::{
    Echo, Ending, Exchange, GrainRecord, Observation, Period, Places, Role, Sent, Stage, ViewOf, ViewText,
};
pub use outcome::{Outcome, Tally};
pub use problem::{Context, Location, Problem, Result, Trouble, nearest};
pub use rules::{Globs, Mask, MaskTarget, Rules, Scope, Tolerance, Unordered};
pub use sets::Sets;
pub use template::{Placeholder, ShellLine, Template, Values, Words};
pub use tree::{Changes, Entry, Hash, StartState, Tree, unlike};
pub use verdict::{Decision, Fingerprint, Severity, Signature, Verdict};
