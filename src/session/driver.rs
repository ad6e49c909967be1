//! The kinds of client, behind one interface. Runs, prepare, the recorder and `init`'s probe all go through it.

use super::command::CommandDriver;
use super::copies::Naming;
use super::dialogue::DialogueDriver;
use super::keeper::Pid;
use super::screen::ScreenDriver;
use super::state::{Halt, SessionState};
use crate::model::{Grain, Placeholder, User, is_always_quoted};
use crate::workspace::config;

/// What follows a grain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    SameUser,
    OtherUser,
    Nothing,
}

pub(super) enum Driver<'a> {
    Dialogue(Box<DialogueDriver<'a>>),
    Command(CommandDriver<'a>),
    Screen(Box<ScreenDriver<'a>>),
}

impl<'a> Driver<'a> {
    pub fn new(client: &'a config::Client, user: &'a User) -> Self {
        match &client.driver {
            config::Driver::Dialogue(dialogue) => Self::Dialogue(Box::new(DialogueDriver::new(dialogue, user))),
            config::Driver::Command { name, .. } => Self::Command(CommandDriver::new(name, user)),
            config::Driver::Screen(screen) => Self::Screen(Box::new(ScreenDriver::new(screen, user))),
        }
    }

    /// Leaves a client of `user` ready for a grain, whether there was one before or not.
    pub async fn start(&mut self, state: &mut SessionState<'_>, user: &'a User) -> Result<(), Halt> {
        match self {
            Self::Dialogue(driver) => driver.start(state, user).await,
            Self::Command(driver) => driver.start(state, user),
            Self::Screen(driver) => driver.start(state, user).await,
        }
    }

    /// What the copy of a corpus file must be called for its name to stay text in `grain`.
    pub fn naming_for(&self, grain: &Grain) -> Naming {
        match self {
            Self::Command(_) if is_always_quoted(Placeholder::File, &grain.script()) => Naming::Own,
            Self::Command(_) | Self::Dialogue(_) | Self::Screen(_) => Naming::Plain,
        }
    }

    /// Sends a grain, and records its whole answer. `file` is the path of its corpus file in the data directory.
    pub async fn step(
        &mut self,
        state: &mut SessionState<'_>,
        grain: &Grain,
        file: Option<&str>,
        next: Next,
    ) -> Result<(), Halt> {
        match (self, file) {
            (Self::Dialogue(driver), Some(file)) => driver.step(state, &grain.with_file(file), next).await,
            (Self::Dialogue(driver), None) => driver.step(state, grain, next).await,
            (Self::Command(driver), _) => driver.step(state, grain, file, next).await,
            (Self::Screen(driver), Some(file)) => driver.step(state, &grain.with_file(file), next).await,
            (Self::Screen(driver), None) => driver.step(state, grain, next).await,
        }
    }

    /// Ends the client.
    pub async fn finish(&mut self, state: &mut SessionState<'_>) -> Result<(), Halt> {
        match self {
            Self::Dialogue(driver) => driver.finish(state).await,
            Self::Screen(driver) => driver.finish(state).await,
            // The shell ends with the last grain.
            Self::Command(_) => Ok(()),
        }
    }

    pub fn as_dialogue(&mut self) -> Option<&mut DialogueDriver<'a>> {
        if let Self::Dialogue(driver) = self { Some(driver) } else { None }
    }

    /// The client's process, while there is one.
    pub fn pid(&self) -> Option<Pid> {
        match self {
            Self::Dialogue(driver) => driver.pid(),
            Self::Command(driver) => driver.pid(),
            Self::Screen(driver) => driver.pid(),
        }
    }

    /// How many inputs of the last grain were never sent, because the client had ended.
    pub fn unsent(&self) -> usize {
        match self {
            Self::Dialogue(driver) => driver.unsent(),
            Self::Screen(driver) => driver.unsent(),
            Self::Command(_) => 0,
        }
    }
}
