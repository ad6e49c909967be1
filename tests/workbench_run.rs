//! The Run and Triage tabs, the diff viewer and watch mode.
//!
//! Sessions need the real binary. So whatever runs is driven through a terminal, and stored runs are drawn headless.

#[path = "support/headless.rs"]
mod headless;
#[path = "support/project.rs"]
#[allow(dead_code)]
mod project;
#[path = "support/terminal.rs"]
mod terminal;

#[path = "workbench_run/commands.rs"]
mod commands;
#[path = "workbench_run/diffs.rs"]
mod diffs;
#[path = "workbench_run/full_screens.rs"]
mod full_screens;
#[path = "workbench_run/journeys.rs"]
mod journeys;
#[path = "workbench_run/mill.rs"]
mod mill;
#[path = "workbench_run/reading.rs"]
mod reading;
#[path = "workbench_run/screens.rs"]
mod screens;
#[path = "workbench_run/triage.rs"]
mod triage;
#[path = "workbench_run/watching.rs"]
mod watching;
