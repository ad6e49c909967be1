//! The paths that a keeper's descendants look up.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::WatchedWork;
use crate::inputs::{FailedWrites, Lookups, Recorder};
use crate::model::Unknown;
use crate::session::system::SYSTEM;

pub(super) enum Watcher {
    On(Arc<Mutex<Recorder>>),
    Off(Unknown),
}

impl Default for Watcher {
    fn default() -> Self {
        Self::Off(Unknown::Unseen("it was not watched".to_owned()))
    }
}

impl Watcher {
    pub fn start(work: WatchedWork) -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path).into_os_string().into_vec();
        let recorder = match work {
            WatchedWork::Sessions { sandbox, data_at, read_only, accounts } => {
                // A subject may start this program as the relay.
                let own = [sandbox.clone()].into_iter().chain(data_at).chain(std::env::current_exe());
                let mut recorder = Recorder::new(own.map(|path| real(path).into()).collect());
                recorder.watch_writes(sandbox, read_only);
                if let Some(accounts) = accounts {
                    recorder.set_original(real(accounts.original).into(), accounts.stamp);
                }
                recorder
            }
            WatchedWork::Build { folder } => Recorder::for_build(&real(folder)),
        };
        let recorder = Arc::new(Mutex::new(recorder));
        match SYSTEM.watch_lookups(Arc::clone(&recorder)) {
            Ok(()) => Self::On(recorder),
            Err(error) => Self::Off(Unknown::Unseen(format!("files cannot be watched on this system ({error})"))),
        }
    }

    /// Those since this was last asked, if there were any.
    pub fn take_failed_writes(&self) -> Option<FailedWrites> {
        let Self::On(recorder) = self else { return None };
        Some(recorder.lock().take_failed_writes()).filter(|failed| *failed != FailedWrites::default())
    }

    pub fn take(&self) -> Lookups {
        match self {
            Self::On(recorder) => {
                // That a call was interrupted shows only at the next one.
                let _ = rustix::fs::access("/", rustix::fs::Access::EXISTS);
                recorder.lock().take()
            }
            Self::Off(cause) => Lookups::unknown(cause.clone()),
        }
    }
}
