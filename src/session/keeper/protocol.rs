//! What Gristmill and a keeper say to each other: one JSON value a line.

use std::fmt::{self, Display};
use std::path::PathBuf;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

pub type Pid = i32;

/// A program to start, as the leader of a new session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spawn {
    pub words: Vec<String>,
    /// Where to look for a program whose name holds no `/`.
    pub search_path: String,
    pub env: Vec<(String, String)>,
    pub folder: PathBuf,
    pub streams: Streams,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Streams {
    /// The terminal at this path is its input, its output, and its controlling terminal.
    Terminal(String),
    /// No input, and output to the terminal at this path, so that it is written line by line.
    Log(String),
    /// No input, and output appended to these files.
    Files { output: PathBuf, errors: PathBuf },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// Start a program. With a port, also tell who listens there, once anyone does.
    Spawn(Spawn, Option<u16>),
    /// Who listens on this port now?
    Listener(u16),
    /// Kill every process.
    Sweep,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    Spawned(Result<Pid, String>),
    /// Any descendant that the keeper reaped, and whether it was the last.
    Exited {
        pid: Pid,
        exit: Exit,
        was_last: bool,
    },
    Listener(Listener),
    /// The names of the processes that had to be killed.
    Swept(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Listener {
    Nobody,
    /// A process that this keeper started.
    Ours,
    Stranger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn signal_name(signal: i32) -> String {
        Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |signal| signal.as_str().to_owned())
    }
}

impl Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was killed by {}", Self::signal_name(*signal)),
        }
    }
}
