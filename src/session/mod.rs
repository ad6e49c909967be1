//! One test on one version: a sandbox, a server, a dialogue on a terminal, and the observation that they leave.

mod client;
mod data_dir;
mod flow;
mod instruments;
pub mod keeper;
mod live;
mod namespace;
mod pool;
mod ports;
mod sandbox;
mod scan;
mod server;
mod setup;
mod shell;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux gives every kind of answer"))]
mod system;
mod terminal;
mod wire;

pub use client::{Waiting, propose_prompt};
pub use data_dir::remove;
pub use flow::{Halt, Session, observe};
pub use instruments::Instruments;
pub use live::{Live, LiveStatus};
pub use namespace::bubblewrap;
pub use pool::{Lease, Pace, Pool};
pub use sandbox::{Sandbox, Start, check_startable, state_after};
pub use scan::read_fixture;
pub use setup::{SYSTEM_PATH, Setup, find_program};
pub use shell::{Printed, last_lines};
pub use system::{clock, hasten_thread, host_name};
