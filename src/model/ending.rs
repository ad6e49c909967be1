//! How a process ends, and how a session does.

use std::fmt::{self, Display};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    /// Whether it is a signal that a program brings on itself by a fault, as opposed to one that is sent to stop it.
    pub fn is_crash(self) -> bool {
        const FAULTS: [i32; 7] =
            [libc::SIGSEGV, libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];
        matches!(self, Self::Signal(signal) if FAULTS.contains(&signal))
    }

    /// `status 3` or `SIGSEGV`.
    pub fn brief(self) -> String {
        match self {
            Self::Code(code) => format!("status {code}"),
            Self::Signal(signal) => signal_name(signal),
        }
    }
}

fn signal_name(signal: i32) -> String {
    Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |signal| signal.as_str().to_owned())
}

impl Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(_) => write!(f, "exited with {}", self.brief()),
            Self::Signal(_) => write!(f, "was killed by {}", self.brief()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Client,
    Server,
}

/// In the order in which a session goes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// The step with this index.
    Grain(usize),
    /// After the last grain.
    Quit,
}

/// Every way that a session can end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    Exited {
        role: Role,
        code: i32,
        stage: Stage,
    },
    Signalled {
        role: Role,
        signal: String,
        stage: Stage,
    },
    TimedOut {
        stage: Stage,
        /// What the subject was waiting at, and what to do about it.
        advice: String,
        /// Whether it was computing, so that a loaded machine may be to blame.
        busy: bool,
    },
    PastLimit {
        limit: String,
        stage: Stage,
    },
    FailedToStart {
        reason: String,
        timed_out: bool,
    },
}

impl Ending {
    pub fn of(role: Role, exit: Exit, stage: Stage) -> Self {
        match exit {
            Exit::Code(code) => Self::Exited { role, code, stage },
            Exit::Signal(signal) => Self::Signalled { role, signal: signal_name(signal), stage },
        }
    }

    /// The stage whose output Gristmill cut short, if any.
    pub fn cut_at(&self) -> Option<Stage> {
        match self {
            Self::TimedOut { stage, .. } | Self::PastLimit { stage, .. } => Some(*stage),
            _ => None,
        }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut { .. } | Self::FailedToStart { timed_out: true, .. })
    }

    /// Whether it is a timeout that a loaded machine could explain.
    pub fn may_be_load(&self) -> bool {
        matches!(self, Self::TimedOut { busy: true, .. } | Self::FailedToStart { timed_out: true, .. })
    }

    pub fn stage(&self) -> Option<Stage> {
        match self {
            Self::Exited { stage, .. } | Self::Signalled { stage, .. } => Some(*stage),
            _ => self.cut_at(),
        }
    }

    /// How it ended, without where.
    pub fn manner(&self) -> String {
        let whose = |role: &Role| if *role == Role::Server { "the server " } else { "" };
        match self {
            Self::Finished => "finished".to_owned(),
            Self::Exited { role, code, .. } => format!("{}exited with status {code}", whose(role)),
            Self::Signalled { role, signal, .. } => format!("{}signalled: {signal}", whose(role)),
            Self::TimedOut { .. } => "timed out".to_owned(),
            Self::PastLimit { limit, .. } => format!("passed the limit of {limit}"),
            Self::FailedToStart { .. } => "failed to start".to_owned(),
        }
    }

    /// The ending with all that is known about its cause.
    pub fn explained(&self) -> String {
        match self {
            Self::TimedOut { advice: cause, .. } | Self::FailedToStart { reason: cause, .. } => {
                format!("{self}: {cause}")
            }
            _ => self.to_string(),
        }
    }
}

/// All that is compared about an ending.
impl Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.manner())?;
        match self.stage() {
            Some(Stage::Grain(index)) => write!(f, " at grain {}", index + 1),
            Some(Stage::Quit) => f.write_str(" while quitting"),
            None => Ok(()),
        }
    }
}
