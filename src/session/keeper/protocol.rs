//! What Gristmill and a keeper say to each other: one JSON value a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::inputs::{FailedWrites, ReadOnly};
use crate::model::Exit;
use crate::session::accounts::Accounts;
use crate::session::system::{Listener, Pid, Spawn};

/// Whose lookups a keeper notes.
#[derive(Debug, Serialize, Deserialize)]
pub enum WatchedWork {
    Sessions {
        /// What is below it is no input.
        sandbox: PathBuf,
        /// Another path at which they find a part of it.
        data_at: Option<PathBuf>,
        read_only: ReadOnly,
        accounts: Option<Accounts>,
    },
    Build {
        folder: PathBuf,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// Pass for an ordinary user. Like the next two, it can only come before any other kind of request.
    HideRoot,
    /// Take mounts of your own.
    MountReadOnly(ReadOnly, Option<Accounts>),
    DenyWrites(ReadOnly),
    /// Start a program. With a port, also tell who listens there, once anyone does.
    Spawn(Spawn, Option<u16>),
    /// Who listens on this port now?
    Listener(u16),
    /// All that runs now is the server. Tell of its processes from now on, whoever their parents are.
    FollowServer,
    /// Report all that has ended by now.
    CatchUp,
    /// Note the paths that are looked up from now on. There is no answer.
    Watch(WatchedWork),
    /// Report the paths that have been noted since this was last asked.
    TakeLookups,
    /// Note the shared memory that is held now. There is no answer.
    LookAtSharedMemory,
    /// Kill every process, and remove the shared memory that they made.
    Sweep,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    /// The answer to `HideRoot`, `MountReadOnly` and `DenyWrites`.
    Restricted(Result<(), String>),
    /// It comes before the end of the process is reported.
    FailedWrites(FailedWrites),
    Spawned(Result<Pid, String>),
    /// A descendant has ended. If it `was_last`, nothing is alive.
    Exited {
        pid: Pid,
        exit: Exit,
        was_last: bool,
    },
    /// The server has this process, besides those that were spawned.
    ServerProcess(Pid),
    Listener(Listener),
    CaughtUp,
    /// This many bytes follow the line, and hold the lookups in postcard. As JSON they would take far longer.
    Lookups(usize),
    /// The names of the processes that had to be killed.
    Swept(Vec<String>),
}
