//! The workbench: state → update → view.
//!
//! Every tab and overlay is a [`Screen`]. Its `update` and its actions change its state and ask, through a [`Cx`],
//! for effects. Slow effects run off the drawing thread and come back as messages. Its `view` does no I/O.
//! A new screen is listed in `screens.rs`, and nowhere else.

pub mod action;
pub mod canvas;
pub mod catalog;
mod chrome;
mod compose;
mod diff;
mod editor;
pub mod effect;
mod files;
mod finder;
mod global;
mod hunt;
pub mod keys;
pub mod overlay;
mod run;
pub mod screen;
mod screens;
mod settings;
pub mod shared;
mod spec;
mod terminal;
pub mod theme;
mod triage;
mod universe;
pub mod widget;
mod workbench;

use std::path::PathBuf;

pub use action::{Action, Availability};
pub use canvas::Canvas;
pub use effect::{Cx, Mailbox};
pub use screen::{Event, Keyboard, Motion, Screen};
pub use screens::key_reference;
pub use shared::Shared;
pub use workbench::Workbench;

use crate::model::Result;

/// Opens the workbench on the workspace at `root`, and returns when the tester quits.
pub async fn open(root: PathBuf) -> Result<()> {
    terminal::drive(Workbench::new(&root, settings::folder())?).await
}
