//! Which files a result rests on, and whether they are still as they were.
//!
//! A keeper gives each path that its processes look up to a [`Recorder`]. [`Files`] adds the contents, which makes a
//! manifest, and later compares that with the disk. [`Counterparts`] compares it with another version.

mod build_steps;
mod counterparts;
mod files;
mod program;
mod recorder;
mod sight;
mod writes;

use std::path::Path;

pub use build_steps::BuildSteps;
pub use counterparts::Counterparts;
pub use files::{Files, LateInput, hash_of};
pub use program::{is_compiled, is_instrumented, loader_of, script_words};
pub use recorder::{LookupObserver, Lookups, MOST_LINKS, Purpose, Recorder, is_kernels};
pub use sight::{BYTECODE, Stamp, as_path};
pub use writes::{FailedWrites, FreeSpace, ReadOnly};

/// Whether `path` belongs to the system, as what a package installs does.
pub fn is_systems(path: &Path) -> bool {
    const FOLDERS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc"];
    path == Path::new("/") || FOLDERS.iter().any(|system| path.starts_with(system))
}
