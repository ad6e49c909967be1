//! The paths that a keeper's descendants look up.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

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
    /// What is below the paths in `own` is no input. Nor is this program, which a subject may start as the relay.
    pub fn start(mut own: Vec<PathBuf>) -> Self {
        own.extend(std::env::current_exe());
        let own = own.into_iter().map(|path| path.canonicalize().unwrap_or(path).into_os_string().into_vec().into());
        let recorder = Arc::new(Mutex::new(Recorder::new(own.collect())));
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
