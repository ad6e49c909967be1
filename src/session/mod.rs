//! One test on one version: a sandbox, a server, a driver for the client, and the observation that they leave.

mod accounts;
mod attributes;
mod backoff;
pub mod command;
mod confinement;
mod copies;
mod dialogue;
mod directory;
mod driver;
mod flow;
mod frozen_clock;
mod home;
mod instruments;
pub mod keeper;
mod linger;
mod live;
mod namespace;
mod open_files;
mod pool;
mod ports;
mod pty;
mod ready_check;
mod root;
mod sandbox;
mod scan;
mod screen;
mod secrets;
mod server;
mod server_log;
mod setup;
mod shell;
mod space;
mod standstill;
mod start;
mod state;
mod stored_files;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux gives every kind of answer"))]
mod system;
mod timeout;
mod unexpected;
mod views;
mod watching;

pub use dialogue::{Waiting, propose_prompt};
pub use directory::remove;
pub use flow::{Reply, Session, SessionPlan, observe, observe_with_lookups};
pub use home::{homes, writable_path};
pub use instruments::Instruments;
pub use live::{Live, LiveScreen, LiveStatus};
pub use namespace::bubblewrap;
pub use open_files::{jobs_within_limit, raise_open_files_limit, start_with_usual_limit};
pub use pool::{Lease, Pace, Pool};
pub use sandbox::Sandbox;
pub use scan::read_fixture;
pub use setup::{SYSTEM_PATH, Setup, find_program};
pub use shell::{Surroundings, last_lines};
pub use start::{Start, add_file, add_home, check_startable, state_after};
pub use state::Halt;
pub use stored_files::StoredFiles;
pub use system::{
    Attachment, CallObserver, Descriptor, Direction, FileId, Tracing, Transfer, clock, hasten_thread, host_name,
    own_program, signal_group, tracing,
};
pub use views::{ViewResult, ViewTask, view_tasks};
pub use watching::{Watched, Watching, watched};
