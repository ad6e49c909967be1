//! The workbench: state → update → view.
//!
//! Every tab and overlay is a `Screen`. Its `update` and its actions change its state and ask, through a `Cx`,
//! for effects. Slow effects run off the drawing thread and come back as messages. Its `view` does no I/O.
//! A new screen is listed in `screens.rs`, and nowhere else.

mod action;
mod canvas;
mod catalog;
mod chrome;
mod compose;
mod configurations;
mod diff;
mod editor;
mod effect;
mod existing;
mod files;
mod finder;
mod global;
mod hunt;
mod init;
pub mod keys;
mod marks;
mod overlay;
mod record;
mod run;
mod screen;
mod screens;
mod settings;
mod shared;
mod spec;
mod study;
mod terminal;
mod theme;
mod triage;
mod universe;
mod widget;
mod workbench;

use std::path::{Path, PathBuf};

use action::{Action, Availability};
use canvas::Canvas;
use effect::{Cx, Mailbox};
pub use init::Arrival;
use screen::{Event, Keyboard, Motion, Screen};
use shared::Shared;
pub use workbench::Workbench;

use crate::convert::Survey;
use crate::model::Result;
use crate::report::Status;
use crate::workspace::Workspace;
use crate::workspace::init::Plan;

/// Opens the workbench on the workspace at `root`, and returns when the tester quits.
pub async fn open(root: PathBuf) -> Result<Status> {
    terminal::drive(Workbench::new(&root, settings::folder())?).await
}

/// As [`open`], on the first pair of versions and not the last: the demo's history is meant to be read from its start.
pub async fn open_demo(root: PathBuf) -> Result<Status> {
    let mut workbench = Workbench::new(&root, settings::folder())?;
    workbench.start_from_first_pair();
    terminal::drive(workbench).await
}

/// As [`open`], for a workspace that `init` has just made. In front are the tests that the project already has, or else
/// the recorder.
pub async fn open_new(root: PathBuf) -> Result<Status> {
    let survey = Survey::of(&Workspace::load_config(&root)?);
    let mut workbench = Workbench::new(&root, settings::folder())?;
    if survey.is_empty() {
        workbench.open_over(record::Recorder::on_old_version);
    } else {
        workbench.open_over(|_| existing::Offers::new(&survey));
    }
    terminal::drive(workbench).await
}

/// Asks for what `plan` leaves out, to make `root` a workspace. With no plan, it first offers the demo.
/// Gives where to go on to, or else how to exit.
pub async fn set_up(root: &Path, plan: Option<Plan>) -> Result<Result<Arrival, Status>> {
    let destination = init::Destination::default();
    let screen: Box<dyn screen::AnyScreen> = match plan {
        Some(plan) => Box::new(init::Guide::new(&plan, destination.clone())),
        None => Box::new(init::Welcome::new(destination.clone())),
    };
    let status = terminal::drive(Workbench::outside_workspace(root, settings::folder(), screen)).await?;
    Ok(destination.get().copied().filter(|_| status == Status::Clean).ok_or(status))
}
