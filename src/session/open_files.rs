//! The limit on open files: raised for Gristmill, and as it was for subjects, since `select` fails above 1024.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Tells a keeper the limit that Gristmill was started with.
const USUAL_LIMIT: &str = "GRISTMILL_OPEN_FILES";
/// Two keepers, a command's pipes or a dialogue's terminals, and what is open while they are looked at.
const FILES_OF_SESSION: u64 = 16;
/// The store, locks, builds and a spare sandbox.
const OTHER_FILES: u64 = 64;

static USUAL: OnceLock<u64> = OnceLock::new();

pub fn raise_open_files_limit() {
    /// The second is the most that macOS grants, whatever its hard limit says.
    const WANTED: [u64; 2] = [65_536, 10_240];
    let Rlimit { current: Some(usual), maximum } = getrlimit(Resource::Nofile) else { return };
    for wanted in WANTED.map(|wanted| maximum.map_or(wanted, |maximum| maximum.min(wanted))) {
        if wanted > usual && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
            USUAL.get_or_init(|| usual);
            return;
        }
    }
}

/// `jobs`, or as many sessions as the limit has room for.
pub fn jobs_within_limit(jobs: usize) -> usize {
    let Some(limit) = getrlimit(Resource::Nofile).current else { return jobs };
    let most = limit.saturating_sub(OTHER_FILES) / FILES_OF_SESSION;
    jobs.min(most.max(1).try_into().unwrap_or(usize::MAX))
}

pub(super) fn pass_on_usual_limit(keeper: &mut Command) {
    match USUAL.get() {
        Some(usual) => keeper.env(USUAL_LIMIT, usual.to_string()),
        None => keeper.env_remove(USUAL_LIMIT),
    };
}

/// For a keeper.
pub(super) fn restore_usual_limit() -> io::Result<()> {
    let Some(usual) = std::env::var(USUAL_LIMIT).ok().and_then(|text| text.parse().ok()) else { return Ok(()) };
    set_limit(usual)
}

/// For a program that is started without a keeper.
pub fn start_with_usual_limit(command: &mut Command) {
    let Some(&usual) = USUAL.get() else { return };
    // SAFETY: between fork and exec it makes only system calls.
    unsafe { command.pre_exec(move || set_limit(usual)) };
}

fn set_limit(limit: u64) -> io::Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    Ok(setrlimit(Resource::Nofile, Rlimit { current: Some(limit), maximum })?)
}
