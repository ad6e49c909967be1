//! The pieces into which an observation is cut, each of which is compared on its own.

use super::channels::StageRecord;
use crate::model::{ClientKind, FileName, Observation, Stage, text};

/// In the order in which a session goes through them, with its files last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Banner,
    /// One channel of a grain, or of the quitting.
    Output(Stage, Channel),
    Ending,
    /// Whether there is anything under this name, and its type, permissions and attributes.
    Entry(FileName),
    /// A file's content, or its view.
    File(FileName),
    /// A view of the whole data directory.
    View(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Channel {
    /// The terminal during a change of client.
    Login,
    Terminal,
    /// The screen with this index among those of its stage.
    Screen(usize),
    Stdout,
    Stderr,
    /// How processes ended, where the session went on.
    Exit,
    TerminalState,
    ServerLog,
}

impl Channel {
    /// Those that a kind of client can have, in order, apart from its screens.
    pub(super) fn all_of(kind: ClientKind) -> &'static [Self] {
        match kind {
            ClientKind::Dialogue => &[Self::Login, Self::Terminal, Self::Exit, Self::TerminalState, Self::ServerLog],
            ClientKind::Command => &[Self::Stdout, Self::Stderr, Self::Exit, Self::ServerLog],
            ClientKind::Screen => &[Self::Exit, Self::ServerLog],
        }
    }

    /// Whether it holds the answer itself, and so is the one that says so if a grain was not run.
    pub fn is_main(self) -> bool {
        matches!(self, Self::Terminal | Self::Screen(_) | Self::Stdout)
    }

    /// Whether its text is the subject's. The rest are facts in Gristmill's words, which no rule may hide.
    pub fn is_printed(self) -> bool {
        !matches!(self, Self::Exit | Self::TerminalState)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::Terminal => "terminal",
            Self::Screen(_) => "screen",
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
            Self::Exit => "exit",
            Self::TerminalState => "terminal state",
            Self::ServerLog => "server log",
        }
    }
}

impl Part {
    pub fn is_output(&self) -> bool {
        matches!(self, Self::Banner | Self::Output(..) | Self::Ending)
    }

    pub fn stage(&self) -> Option<Stage> {
        if let Self::Output(stage, _) = self { Some(*stage) } else { None }
    }

    pub fn channel(&self) -> Option<Channel> {
        if let Self::Output(_, channel) = self { Some(*channel) } else { None }
    }

    /// The index of its step, if it is a grain's.
    pub fn grain(&self) -> Option<usize> {
        if let Self::Output(Stage::Grain(index), _) = self { Some(*index) } else { None }
    }

    /// The first part that a stage can have.
    pub fn start_of(stage: Stage) -> Self {
        Self::Output(stage, Channel::Login)
    }

    /// Its heading, in harmless text.
    pub fn title(&self, observation: &Observation) -> String {
        text::visible(match self {
            Self::Banner if observation.kind == ClientKind::Screen => "first screen".to_owned(),
            Self::Banner => "banner".to_owned(),
            Self::Output(stage, Channel::Terminal) => stage_title(*stage, observation),
            Self::Output(stage, Channel::Screen(index)) => {
                let keys = StageRecord::of(observation, *stage).keys_of_screen(*index);
                let after = if keys.is_empty() { keys } else { format!(", after {}", text::shortened(&keys, 48)) };
                format!("{}, screen {}{after}", stage_title(*stage, observation), index + 1)
            }
            Self::Output(stage, channel) => format!("{}, {}", stage_title(*stage, observation), channel.name()),
            Self::Ending => "ending".to_owned(),
            Self::Entry(file) => format!("data entry: {}", text::visible(file.label())),
            Self::File(file) => format!("data: {}", text::visible(file.label())),
            Self::View(name) => format!("data view: {name}"),
        })
    }
}

fn stage_title(stage: Stage, observation: &Observation) -> String {
    let Stage::Grain(index) = stage else { return "quitting".to_owned() };
    let name = observation.grains.get(index).map_or("", |grain| &grain.name);
    format!("grain {} of {}: {name}", index + 1, observation.grains.len())
}
