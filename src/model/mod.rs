//! The words of the product as types. Nothing here does I/O.

mod clue;
mod configuration;
mod corpus;
mod coverage;
mod custom_group;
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
mod rectangle;
mod rules;
mod secrets;
mod sets;
mod shard;
mod template;
pub mod text;
mod tree;
mod verdict;

pub use clue::{ChangeKind, Clue};
pub use configuration::{Blame, Cause, Configuration, Term, labelled, unlabelled};
pub use corpus::{CorpusFile, CorpusName};
pub use coverage::Coverage;
pub use custom_group::{ChangesByTest, CustomGroup};
pub use ending::{Ending, Exit, Role, Stage};
pub use exchange::{Exchange, Output, Sent, Streams};
pub use files::{Area, Attributes, FileName, Owner, ViewOf, ViewText};
pub use grain::{Grain, GrainFiles, Input, Overlap, Step, Test, User, key_named, keys_in, size_in};
pub use inputs::{FileState, InputFile, Listing, Manifest, Unknown};
pub use observation::{
    Background, ClientKind, FileRecord, GrainRecord, Observation, Period, Places, Process, ProcessExit,
};
pub use outcome::{Outcome, Tally};
pub use pair::{Pair, Side};
pub use problem::{Context, Location, Problem, Result, Trouble, nearest};
pub use rectangle::{Bounds, Rectangle};
pub use rules::{Compared, Globs, Mask, MaskTarget, Rules, Scope, Stretch, Tolerance, Unordered, ViewedLive};
pub use secrets::{Revealed, Secrets};
pub use sets::Sets;
pub use shard::{Shard, Shards};
pub use template::{Placeholder, ShellLine, Template, Values, Words, is_always_quoted};
pub use tree::{Changes, Entry, Hash, StartState, Tree, unlike};
pub use verdict::{Decision, Fingerprint, Severity, Signature, Verdict};
