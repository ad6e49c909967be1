//! Conflicting tests, and runs on workers. `cargo test --test distribution -- --include-ignored` runs them all.

#[path = "../support/cluster.rs"]
#[allow(dead_code)]
mod cluster;
mod commands;
mod conflicts;
mod credentials;
mod failures;
mod guards;
#[path = "../support/headless.rs"]
mod headless;
mod limits;
#[path = "../support/project.rs"]
#[allow(dead_code)]
mod project;
#[path = "../support/terminal.rs"]
mod terminal;
mod travel;
mod workbench;
