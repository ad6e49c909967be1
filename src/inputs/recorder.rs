//! Turning the paths that processes name into the files that they depend on.
//!
//! Each path is followed as the kernel is about to follow it, so a link out of the sandbox leads to an input too.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::build_steps::{BuildRecorder, BuildSteps};
use super::program::{interpreter_of, is_privileged};
use super::sight::{BYTECODE, Sight, Stamp, as_path};
use super::writes::{FailedWrites, FreeSpace, ReadOnly};
use crate::model::{FileState, Hash, InputFile, Unknown, limits, text};

/// The kernel follows no more links for one path.
pub const MOST_LINKS: usize = 40;
/// Nor more interpreters for one program, with its loader.
const MOST_INTERPRETERS: usize = 6;
const MOST_MISSED: usize = 256;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Lookups {
    /// What was at each path when it was first looked up.
    pub(super) seen: BTreeMap<BString, Sight>,
    /// Paths in the sandbox that were read or asked about, and at which there was nothing.
    pub missed: BTreeSet<BString>,
    /// Empty unless they are those of a build.
    pub steps: BuildSteps,
    /// Why that may not be all.
    pub unknown: Option<Unknown>,
}

impl Lookups {
    pub fn unknown(cause: Unknown) -> Self {
        Self { unknown: Some(cause), ..Self::default() }
    }

    /// Adds what was looked up for the same session by another process. What came first stands.
    pub fn add_earlier(&mut self, earlier: Self) {
        self.seen.extend(earlier.seen);
        self.unknown = self.unknown.take().or(earlier.unknown);
    }

    /// The inputs, with nothing for the contents of files.
    pub fn outline(&self) -> impl Iterator<Item = InputFile> {
        self.seen.iter().map(|(path, sight)| {
            let state = match sight {
                Sight::File(stamp) => FileState::File { mode: stamp.permissions(), content: Hash([0; 32]) },
                Sight::Other(state) => state.clone(),
            };
            InputFile { path: path.clone(), state }
        })
    }
}

/// What a process is about to do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Ask anything about it.
    Look,
    Read,
    List,
    Run,
    /// Make it, unless it exists.
    Create,
    /// Put something there, whatever was there before.
    Replace,
    /// Write to it, and keep what it holds.
    Append,
    Remove,
}

/// Hears of each path before the call that names it goes on.
pub trait LookupObserver {
    /// `thread` is about to use the absolute `path`. `program` gives the file name of what it runs.
    fn look_up(&mut self, thread: i32, path: &[u8], purpose: Purpose, program: &dyn Fn() -> BString);

    /// Some paths will not be heard of.
    fn miss(&mut self, cause: Unknown);
}

impl LookupObserver for Recorder {
    fn look_up(&mut self, thread: i32, path: &[u8], purpose: Purpose, program: &dyn Fn() -> BString) {
        self.note_call(thread, path, purpose, program);
    }

    fn miss(&mut self, cause: Unknown) {
        self.give_up(cause);
    }
}

/// What is known of a path outside the sandbox.
enum Known {
    Seen(Sight),
    /// The processes put it there themselves, with all that is below it.
    Made,
    Appended,
}

/// Where following a path ended.
struct End {
    path: BString,
    sight: Sight,
    /// Whether it is in a folder that is no input, or the processes made it.
    is_own: bool,
    /// False if the path goes on, below something that is no folder.
    is_whole: bool,
    /// That part of the path.
    rest: BString,
}

#[derive(Clone)]
struct Program {
    interpreter: Option<PathBuf>,
    is_privileged: bool,
}

#[derive(Default)]
pub struct Recorder {
    /// What is below these is no input, such as the sandbox.
    own: Vec<BString>,
    build: Option<BuildRecorder>,
    known: HashMap<BString, Known>,
    inputs: BTreeMap<BString, Sight>,
    missed: BTreeSet<BString>,
    unknown: Option<Unknown>,
    programs: HashMap<Stamp, Program>,
    sandbox: Option<PathBuf>,
    read_only: ReadOnly,
    /// The files that are mounted over, as they are outside.
    originals: HashMap<BString, Stamp>,
    failed_writes: FailedWrites,
}

/// These show the state of the machine or of a process, and not files.
pub fn is_kernels(path: &[u8]) -> bool {
    let is_device = path.strip_prefix(b"/dev/").is_some_and(|name| name != b"shm" && !name.starts_with(b"shm/"));
    is_device || path == b"/proc" || path == b"/sys"
}

impl Recorder {
    /// The paths in `own` must hold no links.
    pub fn new(own: Vec<BString>) -> Self {
        Self { own, ..Self::default() }
    }

    /// One that also tells who reads what in `folder`, whose path must hold no links.
    pub fn for_build(folder: &[u8]) -> Self {
        Self { build: Some(BuildRecorder::new(folder)), ..Self::default() }
    }

    /// From now on, also notes the writes that fail because they are `read_only`, or because `sandbox` is full.
    pub fn watch_writes(&mut self, sandbox: PathBuf, read_only: ReadOnly) {
        self.sandbox = Some(sandbox);
        self.read_only = read_only;
    }

    /// A copy is mounted over the file at `path`. What reads that depends on the original, which has this stamp.
    pub fn set_original(&mut self, path: BString, stamp: Stamp) {
        self.originals.insert(path, stamp);
    }

    pub fn take_failed_writes(&mut self) -> FailedWrites {
        std::mem::take(&mut self.failed_writes)
    }

    /// As [`Self::note`], for a call that `thread` makes. `program` gives the file name of what that runs.
    pub fn note_call(&mut self, thread: i32, path: &[u8], purpose: Purpose, program: impl FnOnce() -> BString) {
        self.note(path, purpose);
        if self.build.is_none() || purpose == Purpose::Look {
            return;
        }
        let is_read = matches!(purpose, Purpose::Read | Purpose::Run);
        let end = self.follow(path).filter(|end| end.is_whole && (!is_read || matches!(end.sight, Sight::File(_))));
        if let (Some(build), Some(end)) = (&mut self.build, end) {
            build.note(thread, &end.path, purpose, program);
        }
    }

    /// Gives what has been noted, and starts afresh.
    pub fn take(&mut self) -> Lookups {
        // Most lookups pass through the same folders. One that has gone since shows in what is below it.
        self.known.retain(|_, known| matches!(known, Known::Seen(Sight::Other(FileState::Folder { .. }))));
        let steps = self.build.take().map(BuildRecorder::finish).unwrap_or_default();
        let missed = std::mem::take(&mut self.missed);
        Lookups { seen: std::mem::take(&mut self.inputs), missed, steps, unknown: self.unknown.take() }
    }

    /// Of several causes, the gravest stands.
    pub fn give_up(&mut self, cause: Unknown) {
        let cause = match (&self.unknown, cause) {
            // There is no use in watching it again, and it must run again.
            (Some(Unknown::Unseen(why)), Unknown::Interrupted) => Unknown::Hindered(why.clone()),
            (Some(Unknown::Interrupted), Unknown::Unseen(why)) => Unknown::Hindered(why),
            (_, cause) => cause,
        };
        let rank = |cause: &Unknown| match cause {
            Unknown::Changing(_) => 0,
            Unknown::Interrupted => 1,
            Unknown::Unseen(_) => 2,
            Unknown::Hindered(_) => 3,
        };
        if self.unknown.as_ref().is_none_or(|earlier| rank(earlier) < rank(&cause)) {
            self.unknown = Some(cause);
        }
    }

    /// `path` is absolute.
    pub fn note(&mut self, path: &[u8], purpose: Purpose) {
        if self.known.len() > limits::INPUT_PATHS {
            self.give_up(Unknown::Unseen(format!("it looks up more than {} paths", limits::INPUT_PATHS)));
            self.known.clear();
            self.inputs.clear();
        }
        if purpose == Purpose::Run {
            return self.note_program(path);
        }
        if matches!(purpose, Purpose::Remove | Purpose::Replace) {
            // The call may free the space whose lack made an earlier one fail.
            let free = self.sandbox.as_deref().and_then(FreeSpace::at);
            self.failed_writes.was_full |= free.is_some_and(FreeSpace::is_none_left);
        }
        let Some(end) = self.follow(path) else { return };
        if end.is_own {
            if matches!(purpose, Purpose::Look | Purpose::Read | Purpose::List) {
                self.note_if_missed(&end);
            }
            return;
        }
        if !end.is_whole {
            return self.add(&end.path);
        }
        if self.is_denied(path, &end, purpose) {
            self.failed_writes.denied.get_or_insert_with(|| end.path.clone());
            return self.add(&end.path);
        }
        let is_absent = end.sight.is_absent();
        // A write that is refused leaves the file as it was.
        let is_writable = || is_absent || rustix::fs::access(as_path(&end.path), Access::WRITE_OK).is_ok();
        let is_file = is_absent || matches!(end.sight, Sight::File(_));
        if matches!(purpose, Purpose::Replace | Purpose::Append) {
            // Without its folder, the write would fail.
            self.add(&end.path[..end.path.rfind_byte(b'/').unwrap_or(0)].into());
        }
        match purpose {
            Purpose::List => self.add_listing(end.path),
            Purpose::Replace if is_file && is_writable() => drop(self.known.insert(end.path, Known::Made)),
            Purpose::Append if is_file && is_writable() => drop(self.known.insert(end.path, Known::Appended)),
            Purpose::Create if is_absent => {
                self.add(&end.path);
                self.known.insert(end.path, Known::Made);
            }
            Purpose::Remove => {
                self.add(&end.path);
                if as_path(path).symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    // Its files may be read under other names.
                    self.give_up(Unknown::Changing(end.path));
                }
                // Something else may take its place, or that of a link on the way.
                self.known.retain(|_, known| !matches!(known, Known::Seen(_)));
            }
            _ => self.add(&end.path),
        }
    }

    fn note_if_missed(&mut self, end: &End) {
        if end.sight.is_absent() && self.sandbox.is_some() && self.missed.len() < MOST_MISSED {
            self.missed.insert([end.path.as_slice(), &end.rest].concat().into());
        }
    }

    /// Whether a call on `path`, which leads to `end`, would change something that is read-only.
    fn is_denied(&self, path: &[u8], end: &End, purpose: Purpose) -> bool {
        if !self.read_only.covers(as_path(&end.path)) {
            return false;
        }
        let is_absent = end.sight.is_absent();
        match purpose {
            Purpose::Create | Purpose::Replace | Purpose::Append => is_absent || matches!(end.sight, Sight::File(_)),
            // Removing a link leaves its target alone.
            Purpose::Remove => !is_absent && !as_path(path).is_symlink(),
            Purpose::Look | Purpose::Read | Purpose::List | Purpose::Run => false,
        }
    }

    /// Notes `path`, and gives where it leads.
    pub(super) fn resolve(&mut self, path: &[u8], purpose: Purpose) -> Option<BString> {
        self.note(path, purpose);
        self.follow(path).map(|end| end.path)
    }

    /// The kernel opens a program's interpreter with no call that could be seen.
    fn note_program(&mut self, path: &[u8]) {
        let mut next = BString::from(path);
        for _ in 0..MOST_INTERPRETERS {
            let Some(end) = self.follow(&next) else { return };
            if end.is_own {
                self.note_if_missed(&end);
            } else {
                self.add(&end.path);
            }
            let (Sight::File(stamp), true) = (end.sight, end.is_whole) else { return };
            let program = self.programs.entry(stamp).or_insert_with(|| Program {
                interpreter: interpreter_of(as_path(&end.path)),
                is_privileged: is_privileged(as_path(&end.path), stamp.permissions()),
            });
            let Program { interpreter, is_privileged } = program.clone();
            if is_privileged {
                let name = text::visible(&end.path);
                let mut cause = format!("{name} is setuid or the like, and so cannot be watched");
                if !self.read_only.folders.is_empty() && !rustix::process::geteuid().is_root() {
                    cause.push_str(". It has its privileges only with `sandbox.writable = [\"~\"]`");
                }
                self.give_up(Unknown::Hindered(cause));
            }
            match interpreter.filter(|interpreter| interpreter.is_absolute()) {
                Some(interpreter) => next = interpreter.as_os_str().as_bytes().into(),
                None => return,
            }
        }
    }

    fn add(&mut self, path: &BString) {
        if matches!(self.known.get(path), Some(Known::Appended)) {
            self.inputs.entry(path.clone()).or_insert_with(|| Sight::at(as_path(path)));
            return self.give_up(Unknown::Changing(path.clone()));
        }
        if path.is_empty() || self.inputs.contains_key(path) || self.is_above_own(path) {
            return;
        }
        let sight = match self.known.get(path) {
            // That may be from an earlier session.
            Some(Known::Seen(Sight::Other(FileState::Folder { .. }))) => {
                let sight = Sight::at(as_path(path));
                self.known.insert(path.clone(), Known::Seen(sight.clone()));
                Some(sight)
            }
            Some(Known::Seen(Sight::File(stamp))) if stamp.unsettled_for().is_some() => {
                Sight::settled_at(as_path(path))
            }
            Some(Known::Seen(sight)) => Some(sight.clone()),
            _ => return,
        };
        match sight {
            Some(sight) => drop(self.inputs.insert(path.clone(), sight)),
            None => self.give_up(Unknown::Changing(path.clone())),
        }
    }

    fn add_listing(&mut self, path: BString) {
        if !matches!(self.inputs.get(&path), Some(Sight::Other(state)) if state.is_listed()) {
            let sight = Sight::at(as_path(&path)).listed(as_path(&path));
            self.inputs.insert(path, sight);
        }
    }

    /// Such a folder is bound to be there, wherever the sandbox is.
    fn is_above_own(&self, path: &[u8]) -> bool {
        self.own.iter().any(|own| own.strip_prefix(path).is_some_and(|rest| rest.starts_with(b"/")))
    }

    /// Adds the links on the way. `None` if it ends among the kernel's own files, or in a circle.
    fn follow(&mut self, path: &[u8]) -> Option<End> {
        let folder = || Sight::Other(FileState::Folder { mode: 0, listing: None });
        let mut path = Cow::Borrowed(path);
        let mut start = 0;
        let mut links = 0;
        let mut end = End {
            path: Vec::with_capacity(path.len() + 1).into(),
            sight: folder(),
            is_own: false,
            is_whole: true,
            rest: BString::default(),
        };
        // How much of `end.path` names the outermost own folder.
        let mut own_length = usize::MAX;
        while start < path.len() {
            let length = path[start..].find_byte(b'/').unwrap_or(path.len() - start);
            let name = &path[start..start + length];
            start += length + 1;
            if name.is_empty() || name == b"." {
                continue;
            }
            if !matches!(end.sight, Sight::Other(FileState::Folder { .. })) {
                end.is_whole = false;
                if end.is_own {
                    end.rest = [b"/", &path[start - length - 1..]].concat().into();
                }
                break;
            }
            let parent_length = end.path.len();
            if name == b".." {
                let length = end.path.rfind_byte(b'/').unwrap_or(0);
                end.path.truncate(length);
            } else {
                end.path.push(b'/');
                end.path.extend_from_slice(name);
            }
            if is_kernels(&end.path) {
                return None;
            }
            if end.path.len() < own_length {
                let is_made = matches!(self.known.get(&end.path), Some(Known::Made));
                let is_own = is_made || name == BYTECODE.as_bytes() || self.own.contains(&end.path);
                own_length = if is_own { end.path.len() } else { usize::MAX };
            }
            end.is_own = own_length != usize::MAX;
            end.sight = if end.is_own { Sight::at(as_path(&end.path)) } else { self.sight(&end.path) };

            let Sight::Other(FileState::Link(target)) = &end.sight else { continue };
            if !end.is_own {
                self.add(&end.path);
            }
            links += 1;
            if links > MOST_LINKS {
                return None;
            }
            end.path.truncate(if target.starts_with(b"/") { 0 } else { parent_length });
            if end.path.len() < own_length {
                own_length = usize::MAX;
            }
            path = [target.as_slice(), path.get(start..).unwrap_or_default()].join(&b'/').into();
            start = 0;
            end.is_own = own_length != usize::MAX;
            end.sight = if end.is_own { folder() } else { self.sight(&end.path) };
        }
        if end.path.is_empty() {
            end.path.push(b'/');
            end.sight = self.sight(&end.path);
        }
        Some(end)
    }

    /// What was at `path` when it was first passed. The empty path is the root.
    fn sight(&mut self, path: &BString) -> Sight {
        match self.known.get(path) {
            Some(Known::Seen(sight)) => sight.clone(),
            Some(Known::Made | Known::Appended) => Sight::at(as_path(path)),
            None => {
                let sight = match self.originals.get(path) {
                    Some(original) => Sight::File(*original),
                    None => Sight::at(as_path(if path.is_empty() { b"/" } else { path })),
                };
                self.known.insert(path.clone(), Known::Seen(sight.clone()));
                sight
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A folder with `own/`, `real/file`, and links. Gives what `lookups` leave, by names within it.
    fn inputs_after(lookups: &[(&str, Purpose)]) -> Result<String, Unknown> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["own", "real"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("real/file"), "").unwrap();
        symlink("real", root.join("link")).unwrap();
        symlink(root.join("link/file"), root.join("own/out")).unwrap();
        symlink("circle", root.join("circle")).unwrap();
        let mut recorder = Recorder::new(vec![root.join("own").as_os_str().as_bytes().into()]);
        for (name, purpose) in lookups {
            recorder.note(format!("{}/{name}", root.display()).as_bytes(), *purpose);
        }
        let name = |(path, _): (BString, Sight)| as_path(&path).strip_prefix(&root).unwrap().display().to_string();
        let Lookups { seen, unknown, .. } = recorder.take();
        unknown.map_or_else(|| Ok(seen.into_iter().map(name).collect::<Vec<_>>().join(" ")), Err)
    }

    #[test]
    fn a_path_is_followed_as_the_kernel_follows_it() {
        let look = |name| inputs_after(&[(name, Purpose::Look)]).unwrap();
        assert_eq!(look("own/out"), "link real/file");
        assert_eq!(look("own/../link/./../real//file"), "link real/file");
        assert_eq!(look("link/../own/absent"), "link");
        assert_eq!(look("real/absent/below"), "real/absent");
        assert_eq!(look("real/file/below"), "real/file");
        assert_eq!(look("real/__pycache__/a.pyc"), "");
        assert_eq!(look("circle"), "circle");
    }

    #[test]
    fn what_a_session_wrote_itself_is_no_input_unless_it_kept_what_was_there() {
        let then_read = |purpose| inputs_after(&[("real/file", purpose), ("real/file", Purpose::Look)]);
        assert_eq!(then_read(Purpose::Replace).unwrap(), "real");
        assert_eq!(then_read(Purpose::Create).unwrap(), "real/file");
        assert!(then_read(Purpose::Append).is_err());
        assert_eq!(inputs_after(&[("real/file", Purpose::Append)]).unwrap(), "real");
    }
}
