//! Files that do not travel, and that a session may use all the same.
//!
//! Where a worker lacks one, both versions fail alike, and a test would pass for `same`. Nothing tells which files a
//! subject opens, so a worker reports on those that are named: by the commands, their scripts, the test, or a complaint
//! in the output. The controller believes a session only if it has the same files.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use jiff::Timestamp;
use parking_lot::Mutex;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::shipment::hash_of;
use crate::model::{Hash, Input, Observation, Step, limits};
use crate::session::Setup;
use crate::subject::{is_systems, named_files, named_paths};

/// What is below these differs from one moment or one machine to the next.
const FLEETING: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];
/// Far more than any test names, unless it prints a listing.
const MOST_PATHS: usize = 1000;
const LONGEST_SCRIPT: u64 = 1 << 20;

static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:^|>\s*|[\s'"`=:(,<\[]|\xE2\x80\x98)((?:/[\w.+@~-]+)+)"#).expect("a valid regex")
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "no such file|not found|not exist|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:open|read|find|load)";
    Regex::new(&format!("(?i-u){words}")).expect("a valid regex")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Found {
    Missing,
    /// It has changed since the run began, so sessions may be writing it.
    Changing,
    /// With its contents, unless it is the system's or no plain file.
    Steady(Option<Hash>),
}

/// What a worker has at a path.
#[derive(Serialize, Deserialize)]
pub struct Sighting(PathBuf, Found);

/// This machine's files, for the length of one run.
pub struct Outside {
    since: Timestamp,
    hashes: Mutex<HashMap<PathBuf, Option<Hash>>>,
}

/// The absolute paths in `text`, but for those that a shell writes to.
fn paths_in(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    let read = PATH.captures_iter(text).filter(|found| !found[0].starts_with(b">"));
    read.map(|found| found[1].to_str_lossy().trim_end_matches('.').into())
}

/// The paths that the commands of a version and their scripts name, apart from its own folders.
pub fn named_by(setup: &Setup) -> BTreeSet<PathBuf> {
    let is_short = |file: &PathBuf| file.metadata().is_ok_and(|it| it.len() <= LONGEST_SCRIPT);
    let files = named_files(setup).into_iter().filter(|file| !is_systems(file) && is_short(file));
    let scripts = files.filter_map(|file| std::fs::read_to_string(file).ok());
    let named = named_paths(setup).into_iter().map(|path| path.to_string_lossy().into_owned());
    let texts = scripts.chain(named).chain(setup.recipe.file.iter().map(|file| file.contents.clone()));
    let paths = texts.flat_map(|text| paths_in(text.as_bytes()).collect::<Vec<_>>());
    paths.filter(|path| !path.starts_with(&setup.folder) && !path.starts_with(&setup.workspace)).collect()
}

/// The paths on the lines that say that a file could not be opened.
fn missed_in(output: &[u8]) -> impl Iterator<Item = PathBuf> {
    let lines = output.lines().take(if COMPLAINT.is_match(output) { usize::MAX } else { 0 });
    lines.filter(|line| COMPLAINT.is_match(line)).flat_map(paths_in)
}

impl Default for Outside {
    fn default() -> Self {
        Self { since: Timestamp::now(), hashes: Mutex::default() }
    }
}

impl Outside {
    fn look(&self, path: &Path) -> Found {
        let Ok(metadata) = path.metadata() else { return Found::Missing };
        if Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).is_ok_and(|changed| changed >= self.since) {
            return Found::Changing;
        }
        let is_compared = metadata.is_file() && metadata.len() <= limits::DATA_FILE as u64;
        if !is_compared || is_systems(path) || path.starts_with("/etc") {
            return Found::Steady(None);
        }
        Found::Steady(*self.hashes.lock().entry(path.to_owned()).or_insert_with(|| hash_of(path).ok()))
    }

    /// On a worker, after the session that left `observation`. `named` is from [`named_by`].
    pub fn survey(&self, named: &BTreeSet<PathBuf>, steps: &[Step], observation: &Observation) -> Vec<Sighting> {
        let inputs = steps.iter().flat_map(|step| &step.grain.inputs);
        let lines = inputs.filter_map(|input| if let Input::Line(line) = input { Some(line.as_bytes()) } else { None });
        let log = observation.server_log();
        let outputs = observation.exchanges().flat_map(|exchange| exchange.raw_outputs()).chain([&log]);
        let missed = outputs.flat_map(|output| missed_in(output)).filter(|path| !path.exists());
        let paths = named.iter().cloned().chain(lines.flat_map(paths_in)).chain(missed);
        let paths: BTreeSet<_> = paths.filter(|path| !path.starts_with(&observation.places.sandbox)).collect();
        paths.into_iter().filter(|path| is_lasting(path)).take(MOST_PATHS).map(|path| self.sighting(path)).collect()
    }

    fn sighting(&self, path: PathBuf) -> Sighting {
        let found = self.look(&path);
        Sighting(path, found)
    }

    /// On the controller: how the worker that made `observation` with `setup` is unlike this machine, if it is.
    pub fn objection(&self, sightings: &[Sighting], setup: &Setup, observation: &Observation) -> Option<String> {
        let moved = [(&observation.places.version, &setup.folder), (&observation.places.workspace, &setup.workspace)];
        sightings.iter().take(MOST_PATHS).find_map(|Sighting(path, theirs)| {
            let own = moved.iter().find_map(|(there, here)| Some(Path::new(here).join(path.strip_prefix(there).ok()?)));
            let path = own.as_ref().unwrap_or(path);
            match (*theirs, self.look(path)) {
                (Found::Missing, Found::Steady(_)) => {
                    Some(format!("it lacks {}, which a session names and the controller has", path.display()))
                }
                (Found::Steady(Some(theirs)), Found::Steady(Some(ours))) if theirs != ours => {
                    Some(format!("its {}, which a session names, is not the same as the controller's", path.display()))
                }
                _ => None,
            }
        })
    }
}

fn is_lasting(path: &Path) -> bool {
    !FLEETING.iter().any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_where_they_are_read_or_missed() {
        let found = |paths: Vec<PathBuf>| paths.iter().map(|it| it.display().to_string()).collect::<Vec<_>>().join(" ");
        let script = b"/a --in=/b/c.csv '/d' </e >/no 2>> /no $HOME/no http://no/no s/no/no/ see /f.";
        assert_eq!(found(paths_in(script).collect()), "/a /b/c.csv /d /e /f");
        let output = "read /no\ncat: /a: No such file or directory\nCannot open ‘/b’\n";
        assert_eq!(found(missed_in(output.as_bytes()).collect()), "/a /b");
    }
}
