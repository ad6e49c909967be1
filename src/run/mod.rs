//! Running tests: the one primitive, confirming what differs, and the dispatcher that owns a run.

mod confirm;
mod dispatcher;
mod engine;
mod event;
mod findings;
mod request;

pub use confirm::Trial;
pub use dispatcher::{Control, Run};
pub use engine::{Engine, Reuse, Sample};
pub use event::{End, Event};
pub use request::{Options, Request};
