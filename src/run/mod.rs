//! Running tests: the one primitive, confirming what differs, and the dispatcher that owns a run.

mod configurations;
mod confirm;
mod conflicts;
mod cover;
mod dispatcher;
mod earlier;
mod engine;
mod event;
mod file_selection;
mod findings;
mod last_version;
mod pass;
mod probe;
pub mod record;
mod remote;
mod request;
mod saver;
mod second_look;
mod select;
mod sharding;
mod supervisor;
mod view_hint;
mod watch;

pub use configurations::{Configurable, Configured};
pub use confirm::Trial;
pub use cover::{Covered, Covering, Latest};
pub use dispatcher::{Control, Run};
pub use engine::{Engine, Reuse, Sample};
pub use event::{End, Event};
pub use file_selection::DifferingFiles;
pub use probe::{Sighting, probe, set_up};
pub use remote::{Health, Server, TlsFiles, Worker, WorkerSettings, WorkerState};
pub use request::{Options, Request, parse_repeat};
pub use select::Strategy;
pub use watch::{Basis, Round, Selection, Watch};
