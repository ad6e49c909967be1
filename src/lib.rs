//! Gristmill shows what one version of a terminal program does differently from another.
//!
//! A module uses only those above it in this list. `docs/architecture.md` has the map.

pub mod terminal;

pub mod model;

pub mod workspace;

pub mod spec;

pub mod coverage;

pub mod compare;

pub mod store;

pub mod inputs;

pub mod session;

pub mod subject;

pub mod run;

pub mod capture;
pub mod convert;

pub mod triage;

pub mod hunt;

pub mod study;

pub mod report;

pub mod tui;

pub mod cli;
