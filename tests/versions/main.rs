//! Versions that Gristmill builds: whole checkouts of commits, and the working tree.

mod builds;
mod checkouts;
mod ci;
#[path = "../support/project.rs"]
#[allow(dead_code)]
mod project;
mod repo;
mod submodules;
#[path = "../support/terminal.rs"]
mod terminal;
mod watching;
mod working_tree;
