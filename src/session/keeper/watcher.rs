//! The paths that a keeper's descendants look up.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::WatchedWork;
use crate::inputs::{Lookups, Recorder};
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
            WatchedWork::Sessions { mut own } => {
                // A subject may start this program as the relay.
                own.extend(std::env::current_exe());
                Recorder::new(own.into_iter().map(|path| real(path).into()).collect())
            }
            WatchedWork::Build { folder } => Recorder::for_build(&real(folder)),
        };
        let recorder = Arc::new(Mutex::new(recorder));
        match SYSTEM.watch_lookups(Arc::clone(&recorder)) {
            Ok(()) => Self::On(recorder),
            Err(error) => Self::Off(Unknown::Unseen(format!("files cannot be watched on this system ({error})"))),
        }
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
