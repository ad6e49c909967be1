//! What tests execute, what a change can reach, and so which tests to run and in which order.
//!
//! Wherever there is doubt, more is selected: a skipped test that would have differed is a false `same`.

mod changes;
mod gcc;
mod impact;
mod index;
mod llvm;
mod map;
mod moves;
mod order;
mod select;
mod source;
mod spread;
#[cfg(test)]
mod tests;

pub use changes::{OtherChange, Sources, is_c_family};
pub use impact::{Cause, ChangedFunction, Impact};
pub use map::{Counters, Function, Map, Probes};
pub use order::{Candidate, Level, Order, Ordering, minimize};
pub use select::{Choice, Decisions, Differing, PairSelection, Reason, Selector, is_always_run};
