//! Sessions on other machines, through NATS JetStream. `docs/distribution.md` describes it for users.
//!
//! Each controller has a *space* on the server: a work-queue stream of jobs, and an object store for files. Both are
//! only transport. The controller remembers every job until it has its result, and can fill a new space at any time.

mod bundle;
mod executor;
mod hub;
mod ledger;
mod limits;
mod messages;
mod objects;
mod outside;
mod roster;
mod server;
mod shipment;
mod space;
mod tree;
mod worker;

pub(super) use executor::{Attempt, Remote};
pub use roster::{Health, WorkerState};
pub use server::{Server, TlsFiles};
pub use worker::{Worker, WorkerSettings};
