//! Configurations in the workbench: choosing a sample for a run, and the grid of its results.

mod choice;
mod grid;
mod view;

pub(super) use choice::{Asker, ask_for_sample};
pub(super) use grid::{Grid, is_traceable};
