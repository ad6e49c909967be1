//! The sandbox's own folder, which holds the session's three. Few sessions touch it, and those cost only a `stat` of
//! the folder and of each of its files.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::BString;

use super::attributes::Usual;
use super::directory::{Snapshot, TICK, remove};
use super::scan::{Found, Listing, Omit, Placed, ROOT, Scan, ScanError, Stamp, mode_of};
use super::stored_files::StoredFiles;
use super::{accounts, instruments, shell};
use crate::model::{Entry, Hash, Secrets};

/// Holds the pipes of a command's shell, and the subject's name.
pub(super) const PIPES: &str = ".gristmill-bin";
/// Each of these is restored in its own way.
const KEPT: [&str; 4] = ["data", "home", "tmp", PIPES];
/// Gristmill writes these itself. They are named so that no subject would choose the same.
const SCRATCH: [&str; 3] = [shell::OUTPUT, shell::ERRORS, instruments::COUNTERS];
const PRIVATE: u32 = 0o700;

pub(super) struct Root {
    path: PathBuf,
    usual: Usual,
    /// The folder and its `files`, as `restore` left them.
    placed: Listing,
    placed_at: i128,
    files: Vec<FixedFile>,
    /// Whether `snapshot` has found nothing to put back.
    is_untouched: bool,
}

/// A file that every session is given.
struct FixedFile {
    name: BString,
    contents: Vec<u8>,
    /// As a scan finds it, with stand-ins for passwords.
    hidden: Vec<u8>,
}

impl Root {
    /// Takes the folder at `path`, with the files that are in it now, as what every session starts with.
    pub fn adopt(path: &Path, secrets: &Secrets) -> io::Result<Self> {
        let mut root = Self {
            path: path.to_owned(),
            usual: Usual::in_folder(path)?,
            placed: Listing::new(),
            placed_at: 0,
            files: Vec::new(),
            is_untouched: true,
        };
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                let name = entry.file_name().into_encoded_bytes().into();
                let contents = fs::read(entry.path())?;
                let hidden = secrets.hide(contents.as_slice()).into_owned();
                root.files.push(FixedFile { name, contents, hidden });
            }
        }
        root.take_stamps()?;
        Ok(root)
    }

    fn path_of(&self, name: &[u8]) -> PathBuf {
        if name == ROOT.as_bytes() { self.path.clone() } else { self.path.join(&*String::from_utf8_lossy(name)) }
    }

    fn stamp_now(&self, name: &[u8]) -> Option<Stamp> {
        rustix::fs::lstat(self.path_of(name)).ok().map(|stat| Stamp::of(&stat))
    }

    fn has_its_stamp(&self, name: &[u8]) -> bool {
        let Some(then) = self.placed.get(name) else { return true };
        self.stamp_now(name).is_some_and(|now| now.is_unwritten_since(&then.stamp))
    }

    fn take_stamps(&mut self) -> io::Result<()> {
        let stamp = Stamp::of(&rustix::fs::lstat(&self.path)?);
        self.placed.insert(ROOT.into(), Found { entry: Entry::Folder { mode: PRIVATE }, stamp });
        for FixedFile { name, hidden, .. } in &self.files {
            let stat = rustix::fs::lstat(self.path_of(name))?;
            let mode = mode_of(&stat) & 0o7777;
            let entry = Entry::File { mode, size: hidden.len() as u64, content: Hash::of(hidden) };
            self.placed.insert(name.clone(), Found { entry, stamp: Stamp::of(&stat) });
        }
        self.placed_at = jiff::Timestamp::now().as_nanosecond();
        Ok(())
    }

    /// What has been done beside the session's three folders. No process may be alive.
    pub fn snapshot(&mut self, files: StoredFiles, is_ignored: &dyn Fn(&[u8]) -> bool) -> Result<Snapshot, ScanError> {
        let settled_before = self.placed_at - TICK;
        self.is_untouched =
            self.placed.iter().all(|(name, then)| then.stamp.changed < settled_before && self.has_its_stamp(name));
        if self.is_untouched {
            return Ok(Snapshot::default());
        }
        let placed = Placed {
            listing: &self.placed,
            settled_before,
            may_be_written: &|_| false,
            usual: &self.usual,
            passed_over: &[KEPT.as_slice(), &SCRATCH].concat(),
        };
        let findings = Scan { files, is_ignored, omit: Omit::Everything, placed: Some(placed) }.read(&self.path)?;
        Ok(Snapshot::of(&findings, &self.placed, is_ignored))
    }

    /// Whether `snapshot` has found everything as it was.
    pub fn is_untouched(&self) -> bool {
        self.is_untouched
    }

    /// Whether it is still the folder that was made. The accounts are mounted, so another file would not do for them.
    pub fn is_intact(&self) -> bool {
        let identity = self.stamp_now(ROOT.as_bytes()).map(|now| now.identity);
        let is_same_folder = identity == self.placed.get(ROOT.as_bytes()).map(|then| then.stamp.identity);
        is_same_folder && self.has_its_stamp(accounts::ACCOUNTS.as_bytes())
    }

    /// Takes away whatever has been left here, and puts back the files.
    pub fn restore(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_untouched) {
            return Ok(());
        }
        let metadata = fs::symlink_metadata(&self.path)?;
        // Listing a link would clear what it leads to.
        if !metadata.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        if metadata.permissions().mode() & 0o7777 != PRIVATE {
            fs::set_permissions(&self.path, Permissions::from_mode(PRIVATE))?;
        }
        self.usual.restore(&self.path)?;
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            if !KEPT.iter().any(|kept| name == *kept) && !self.placed.contains_key(name.as_encoded_bytes()) {
                remove(&self.path.join(name))?;
            }
        }
        for FixedFile { name, contents, .. } in &self.files {
            let path = self.path_of(name);
            let is_whole = self.has_its_stamp(name) && fs::read(&path).is_ok_and(|now| now == *contents);
            if !is_whole {
                remove(&path)?;
                fs::write(&path, contents)?;
            }
        }
        self.take_stamps()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_session_did_beside_its_folders_reaches_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let inputrc = folder.path().join("inputrc");
        let stray = folder.path().join("stray");
        fs::write(&inputrc, "first").unwrap();
        fs::create_dir(folder.path().join("data")).unwrap();
        let mut root = Root::adopt(folder.path(), &Secrets::default()).unwrap();
        root.restore().unwrap();

        fs::write(&inputrc, "worse").unwrap();
        fs::write(&stray, "").unwrap();
        root.restore().unwrap();
        assert_eq!(fs::read_to_string(&inputrc).unwrap(), "first");
        assert!(!stray.exists() && folder.path().join("data").exists());

        fs::remove_file(&inputrc).unwrap();
        fs::create_dir(&inputrc).unwrap();
        root.restore().unwrap();
        assert_eq!(fs::read_to_string(&inputrc).unwrap(), "first");
    }
}
