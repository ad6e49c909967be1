//! The overlays that any screen can open. Those that ask something are opened with `Cx::confirm`, `Cx::prompt` and
//! `Cx::pick`, and answer only if the tester does not back out.

mod confirm;
mod help;
mod picker;
mod problems;
mod prompt;

pub use confirm::Confirm;
pub(super) use help::Help;
pub use picker::{Choice, Picker};
pub use problems::Problems;
pub use prompt::Prompt;

/// The inside of an overlay that asks something.
const COLUMNS: u16 = 68;
