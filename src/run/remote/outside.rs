//! Whether a session on a worker found the files that it would have found on the controller.
//!
//! Where a worker lacks one, both versions fail alike, and a test would pass for `same`. So a worker reports each path
//! that a session looked up, and the controller believes the session only if it has the same there.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::inputs::{Files, Purpose, is_systems};
use crate::model::{FileState, InputFile, Places, Unknown, text};
use crate::session::Setup;

/// These describe one machine, and the system's library reads them for any program.
const OF_THE_HOST: [&str; 15] = [
    "/etc/gai.conf",
    "/etc/group",
    "/etc/host.conf",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/localtime",
    "/etc/machine-id",
    "/etc/mtab",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/resolv.conf",
    "/run",
    "/var/run",
];

/// How a worker's files are unlike the controller's, the gravest last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    /// Such as a library of the system after an update. It completes "the worker …", which the tester is told.
    Tolerable(String),
    /// This file of the workspace or of the version did not travel.
    LeftBehind(PathBuf),
    /// Why the worker can have no more work.
    Unfit(String),
}

/// A session's inputs, as they are on the controller.
pub struct Checked {
    pub inputs: Result<Vec<InputFile>, Unknown>,
    pub mismatch: Option<Mismatch>,
}

/// This machine's files, for the length of one run.
pub struct Outside {
    files: Arc<Files>,
    since: Timestamp,
    /// By path, and by whether it was listed.
    known: Mutex<HashMap<(PathBuf, bool), Here>>,
}

/// Where the controller has what a worker has at some path.
#[derive(Clone, Copy)]
enum Place<'a> {
    Same,
    Copied(&'a Path),
}

/// What is on the way to a path, and last what it leads to.
type Here = Arc<Result<Vec<InputFile>, Unknown>>;

impl Outside {
    pub fn new(files: Arc<Files>) -> Self {
        Self { files, since: Timestamp::now(), known: Mutex::default() }
    }

    /// `theirs` are the inputs of a session that a worker ran at `places`.
    pub fn check(&self, theirs: Result<Vec<InputFile>, Unknown>, setup: &Setup, places: &Places) -> Checked {
        let theirs = match theirs {
            Ok(theirs) => theirs,
            Err(cause) => {
                let notice = format!("cannot tell whether it has the controller's files, because {cause}");
                return Checked { inputs: Err(cause), mismatch: Some(Mismatch::Tolerable(notice)) };
            }
        };
        let mut checked = Checked { inputs: Ok(Vec::new()), mismatch: None };
        for input in &theirs {
            match originals_of(input, setup, places) {
                Some(originals) => {
                    for original in originals {
                        self.check_one(input, Place::Copied(&original), &mut checked);
                    }
                }
                None => self.check_one(input, Place::Same, &mut checked),
            }
        }
        checked
    }

    fn check_one(&self, theirs: &InputFile, place: Place, checked: &mut Checked) {
        let path = if let Place::Copied(original) = place { original } else { theirs.path() };
        let here = self.here(path, &theirs.state);
        let mut mismatch = compare(theirs, place, &here);
        if matches!(mismatch, Some(Mismatch::Unfit(_))) && self.has_changed_in_run(path) {
            let name = text::visible(&theirs.path);
            mismatch = Some(Mismatch::Tolerable(format!("may have another {name}, which has changed during the run")));
            checked.inputs = Err(Unknown::Changing(theirs.path.clone()));
        }
        checked.mismatch = checked.mismatch.take().max(mismatch);
        match (&mut checked.inputs, &*here) {
            (Ok(inputs), Ok(own)) => inputs.extend_from_slice(own),
            (inputs, Err(cause)) => *inputs = Err(cause.clone()),
            (Err(_), Ok(_)) => {}
        }
    }

    /// Then sessions may be writing it, and it is no guide. Of what is absent, the folder above tells.
    fn has_changed_in_run(&self, path: &Path) -> bool {
        let metadata = path.ancestors().find_map(|path| path.metadata().ok());
        let changed = metadata.and_then(|it| Timestamp::new(it.ctime(), it.ctime_nsec() as i32).ok());
        changed.is_some_and(|changed| changed >= self.since)
    }

    fn here(&self, path: &Path, theirs: &FileState) -> Here {
        let key = (path.to_owned(), theirs.is_listed());
        let mut known = self.known.lock();
        let purpose = if theirs.is_listed() { Purpose::List } else { Purpose::Look };
        Arc::clone(known.entry(key).or_insert_with(|| Arc::new(self.files.resolve(path, purpose))))
    }
}

/// What a worker's path stands for on the controller, if it is in or beside the copies of the version and the workspace.
fn originals_of(input: &InputFile, setup: &Setup, places: &Places) -> Option<Vec<PathBuf>> {
    /// Each copy is this far below the worker's cache.
    const DEPTH: usize = 3;
    let copies = [(&places.version, &setup.folder), (&places.workspace, &setup.workspace)];
    let copies = copies.into_iter().filter(|(there, here)| there != here);
    for levels in 0..=DEPTH {
        let original = |(there, here): (&String, &String)| {
            let below = input.path().strip_prefix(Path::new(there).ancestors().nth(levels)?).ok()?;
            Some(Path::new(here).ancestors().nth(levels)?.join(below))
        };
        let originals: Vec<_> = copies.clone().filter_map(original).collect();
        if !originals.is_empty() {
            return Some(originals);
        }
    }
    // A program that makes its own path canonical passes through the folders above.
    let is_passed = matches!(input.state, FileState::Folder { listing: None, .. });
    (is_passed && Path::new(&places.workspace).starts_with(input.path())).then(Vec::new)
}

fn compare(theirs: &InputFile, place: Place, here: &Here) -> Option<Mismatch> {
    let is_copy = matches!(place, Place::Copied(_));
    let path = if let Place::Copied(original) = place { original } else { theirs.path() };
    // What keeps changing is no guide.
    let own = here.as_ref().as_ref().ok()?;
    let ours = match &theirs.state {
        // What it leads to is an input of its own.
        FileState::Link(_) if is_copy => return None,
        FileState::Link(_) => own.iter().find(|own| own.path == theirs.path).or(own.last())?,
        _ => own.last()?,
    };
    let is_equal = match (&theirs.state, &ours.state) {
        (FileState::Folder { listing: there, .. }, FileState::Folder { listing: here, .. }) => {
            // In a copy, a link that leads out of it has become what it led to.
            there == here || (is_copy && there.map(|it| it.names) == here.map(|it| it.names))
        }
        (FileState::File { content: there, mode }, FileState::File { content: here, mode: own_mode }) => {
            there == here && mode & 0o100 == own_mode & 0o100
        }
        (FileState::Link(_), FileState::Folder { .. }) => true,
        (there, here) => there == here,
    };
    if is_equal || OF_THE_HOST.iter().any(|hosts| path.starts_with(hosts)) {
        return None;
    }
    if is_copy {
        return Some(Mismatch::LeftBehind(path.to_owned()));
    }
    let name = text::visible(path.as_os_str().as_encoded_bytes());
    let is_missing = matches!(theirs.state, FileState::Absent | FileState::Forbidden);
    let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with("sbin"));
    // Machines may keep a program and its files in different folders.
    let is_elsewhere = ours.state == FileState::Absent && (is_systems(path) || ours.path != theirs.path);
    Some(if is_missing && !matches!(ours.state, FileState::Folder { .. }) {
        Mismatch::Unfit(format!("it lacks {name}, which a session looks up and the controller has"))
    } else if is_elsewhere || (is_systems(path) && !is_program && !is_missing) {
        Mismatch::Tolerable(format!("has another {name} than the controller"))
    } else {
        Mismatch::Unfit(format!("its {name}, which a session looks up, is not the same as the controller's"))
    })
}
