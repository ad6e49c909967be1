//! The words of the product as types. Nothing here does I/O.

mod configuration;
mod coverage;
mod ending;
mod exchange;
mod files;
mod grain;
mod inputs;
pub mod limits;
mod observation;
mod outcome;
mod pair;
mod problem;
mod rules;
mod secrets;
mod sets;
mod template;
pub mod text;
mod tree;
mod verdict;

pub use configuration::{Blame, Cause, Configuration, Term, labelled, unlabelled};
pub use coverage::Coverage;
pub use ending::{Ending, Exit, Role, Stage};
pub use exchange::{Exchange, Output, Sent, Streams};
pub use files::{Area, Attributes, FileName, Owner, ViewOf, ViewText};
pub use grain::{Grain, Input, Step, Test, User, key_named};
pub use inputs::{FileState, InputFile, Listing, Manifest, Unknown};
pub use observation::{Background, ClientKind, GrainRecord, Observation, Period, Places, Process, ProcessExit};
pub use outcome::{Outcome, Tally};
pub use pair::{Pair, Side};
pub use problem::{Context, Location, Problem, Result, Trouble, nearest};
pub use rules::{Compared, Globs, Mask, MaskTarget, Rules, Scope, Tolerance, Unordered};
pub use secrets::{Revealed, Secrets};
pub use sets::Sets;
pub use template::{Placeholder, ShellLine, Template, Values, Words};
pub use tree::{Changes, Entry, Hash, StartState, Tree, unlike};
pub use verdict::{Decision, Fingerprint, Severity, Signature, Verdict};
