//! What Gristmill and a keeper say to each other: one JSON value a line.

use std::fmt::{self, Display};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::session::system::{Listener, Pid, Spawn};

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
