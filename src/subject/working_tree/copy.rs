//! The copy of the working tree in which it is built, and bringing that up to date.
//!
//! Only the files that changed are written, each with a new time, so that a tool such as `make` redoes just their
//! share. Where times cannot tell such a tool what to redo, the copy is made anew, without the earlier build.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::file::{Contents, stamp_of};
use super::{SourceFile, WorkingTree, shown};
use crate::inputs::{Stamp, hash_of};
use crate::model::{Context, Hash, Problem, Result};
use crate::session::remove;
use crate::subject::build::BuildStart;
use crate::subject::{checkout, git};

pub(in crate::subject) struct TreeCopy {
    folder: PathBuf,
    record: Record,
}

/// What was written into the folder. It is kept beside it.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// [`WorkingTree::hash_of_layout`]. None if there is no copy to go on from.
    layout: Option<Hash>,
    files: BTreeMap<OsString, Copied>,
}

#[derive(Serialize, Deserialize)]
struct Copied {
    contents: Contents,
    /// That of the tester's file, if it can be trusted to change.
    source_stamp: Option<Stamp>,
    /// That of the copy, when it was last known to have these contents.
    stamp: Stamp,
    is_workspace_file: bool,
    /// Whether it was written over what a build had made of it.
    undid_build: bool,
}

impl TreeCopy {
    /// A damaged record counts as no copy.
    pub fn open(folder: &Path) -> Self {
        let record = fs::read(record_file(folder)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        Self { folder: folder.to_owned(), record: record.unwrap_or_default() }
    }

    /// Has the next update make the copy in `folder` anew.
    pub fn forget(folder: &Path) -> Result<()> {
        let file = record_file(folder);
        remove(&file).cannot("remove", &file)
    }

    /// What the tester's file at `path` holds, if it had this very stamp when it was last looked at.
    pub(super) fn contents_if_unchanged(&self, path: &Path, stamp: &Stamp) -> Option<&Contents> {
        let copied = self.record.files.get(path.as_os_str())?;
        (copied.source_stamp.as_ref() == Some(stamp)).then_some(&copied.contents)
    }

    /// Whether the folder will keep what earlier builds left there, when it is brought up to `tree`.
    fn can_follow(&self, tree: &WorkingTree) -> bool {
        let misleads_build = |(path, copied): (&OsString, &Copied)| match tree.files.get(Path::new(path)) {
            // What was made from a file outlives it, and nothing gets newer when it goes.
            None => !copied.is_workspace_file,
            Some(file) if file.contents == copied.contents => false,
            // A link has the time of its target, and few makefiles make their products depend on themselves.
            Some(file) => is_link(&file.contents) || is_link(&copied.contents) || is_makefile(Path::new(path)),
        };
        self.record.layout == Some(tree.hash_of_layout())
            && self.folder.is_dir()
            && !self.record.files.iter().any(misleads_build)
    }

    pub fn update(mut self, tree: &WorkingTree) -> Result<BuildStart> {
        let can_follow = self.can_follow(tree);
        // If this is cut short, nothing is known of the folder.
        Self::forget(&self.folder)?;
        if can_follow {
            let is_edited = |(path, file): &(&PathBuf, &SourceFile)| {
                self.record.files.get(path.as_os_str()).is_some_and(|copied| copied.contents != file.contents)
            };
            let edited = tree.files.iter().filter(is_edited).map(|(path, _)| path.clone()).collect();
            let added =
                tree.files.keys().filter(|path| !self.record.files.contains_key(path.as_os_str())).cloned().collect();
            self.write_changes(tree)?;
            return self.save().map(|()| BuildStart::FromLastBuild { edited, added });
        }
        self.record = Record { layout: Some(tree.hash_of_layout()), files: BTreeMap::new() };
        remove(&self.folder).cannot("remove", &self.folder)?;
        fs::create_dir(&self.folder).cannot("make", &self.folder)?;
        match self.write_changes(tree).and_then(|()| self.write_absent(tree)) {
            Ok(()) => self.save().map(|()| BuildStart::Clean),
            Err(trouble) => remove(&self.folder).cannot("remove", &self.folder).and(Err(trouble)),
        }
    }

    /// Whether an earlier build changed a file that was then put back, and the last build did not change it again.
    /// What was made from that file can then not be trusted.
    pub fn has_stale_products(&self) -> bool {
        let is_as_written = |path: &OsString, copied: &Copied| {
            stamp_of(&self.folder.join(path)).is_ok_and(|stamp| stamp == Some(copied.stamp))
        };
        self.record.files.iter().any(|(path, copied)| copied.undid_build && is_as_written(path, copied))
    }

    fn save(&self) -> Result<()> {
        let file = record_file(&self.folder);
        fs::write(&file, postcard::to_stdvec(&self.record).cannot("write", &file)?).cannot("write", &file)
    }

    fn write_changes(&mut self, tree: &WorkingTree) -> Result<()> {
        let gone = self.record.files.extract_if(.., |path, _| !tree.files.contains_key(Path::new(path)));
        for (path, _) in gone.collect::<Vec<_>>() {
            let path = self.place_for(Path::new(&path))?;
            remove(&path).cannot("remove", &path)?;
        }
        // The times keep their order, by which a build tells whether a generated file that git tracks is out of date.
        let mut files: Vec<_> = tree.files.iter().collect();
        files.sort_by_key(|(_, file)| file.stamp.modified);
        self.wait_for_new_second(tree);
        for equally_old in files.chunk_by(|(_, one), (_, other)| one.stamp.modified == other.stamp.modified) {
            let now = since_1970();
            for (path, file) in equally_old {
                self.update_file(&tree.top, path, file, now)?;
            }
        }
        for checkout in &tree.checkouts {
            let folder = self.real_folder(&checkout.path)?;
            checkout::borrow(&checkout.repository, checkout.head.as_deref(), &folder)?;
            checkout::write_index(&checkout.tracked, &folder)?;
        }
        Ok(())
    }

    fn write_absent(&self, tree: &WorkingTree) -> Result<()> {
        for checkout in tree.checkouts.iter().filter(|checkout| !checkout.absent.is_empty()) {
            checkout::check_out_entries(&checkout.repository, &checkout.absent, &self.folder.join(&checkout.path))?;
        }
        Ok(())
    }

    /// Python, for one, takes a file to be unchanged while its size and the whole seconds of its time are.
    fn wait_for_new_second(&self, tree: &WorkingTree) {
        let now = since_1970();
        let would_look_unchanged = |(path, file): (&PathBuf, &SourceFile)| {
            self.record.files.get(path.as_os_str()).is_some_and(|copied| {
                copied.stamp.modified.as_secs() == now.as_secs()
                    && copied.stamp.size == file.stamp.size
                    && copied.contents != file.contents
            })
        };
        if tree.files.iter().any(would_look_unchanged) {
            std::thread::sleep(Duration::from_secs(now.as_secs() + 1) - now);
        }
    }

    fn update_file(&mut self, top: &Path, path: &Path, file: &SourceFile, now: Duration) -> Result<()> {
        let copied = match self.record.files.get(path.as_os_str()) {
            None => self.write(top, path, file, now)?,
            Some(earlier) => match self.stamp_if_intact(path, earlier)? {
                Some(stamp) if earlier.contents == file.contents => {
                    Copied { undid_build: earlier.undid_build && stamp == earlier.stamp, ..Copied::of(file, stamp) }
                }
                Some(_) => Copied { undid_build: earlier.undid_build, ..self.write(top, path, file, now)? },
                // A build changed it. With its old time, it is as out of date as it was before that build.
                None if earlier.contents == file.contents => {
                    Copied { undid_build: true, ..self.write(top, path, file, earlier.stamp.modified)? }
                }
                None => Copied { undid_build: true, ..self.write(top, path, file, now)? },
            },
        };
        self.record.files.insert(path.into(), copied);
        Ok(())
    }

    /// The stamp of the copy at `path`, if that still holds what was written.
    fn stamp_if_intact(&self, path: &Path, copied: &Copied) -> Result<Option<Stamp>> {
        let path = self.folder.join(path);
        let Some(stamp) = stamp_of(&path)? else { return Ok(None) };
        let is_intact = stamp == copied.stamp || Contents::read(&path, &stamp)?.as_ref() == Some(&copied.contents);
        Ok(is_intact.then_some(stamp))
    }

    /// Copies the file at `path` in `top`, and gives it the time `modified`.
    fn write(&self, top: &Path, path: &Path, file: &SourceFile, modified: Duration) -> Result<Copied> {
        let source = top.join(path);
        let copy = self.place_for(path)?;
        remove(&copy).cannot("remove", &copy)?;
        match &file.contents {
            Contents::Link { target } => symlink(git::path_of(target), &copy).cannot("write", &copy)?,
            Contents::File { hash, is_executable } => {
                let is_as_read = match copy_file(&source, &copy, *is_executable, modified) {
                    Err(error) if error.kind() == ErrorKind::NotFound => false,
                    copied => copied.and_then(|()| hash_of(&copy)).cannot("copy", &source)? == *hash,
                };
                if !is_as_read {
                    remove(&copy).cannot("remove", &copy)?;
                    return Err(changed_meanwhile(path).into());
                }
            }
        }
        let stamp = stamp_of(&copy)?.ok_or_else(|| changed_meanwhile(path))?;
        Ok(Copied::of(file, stamp))
    }

    /// Where the copy of the file at `path` belongs, in a folder that is there.
    fn place_for(&self, path: &Path) -> Result<PathBuf> {
        self.real_folder(path.parent().unwrap_or(Path::new("")))?;
        Ok(self.folder.join(path))
    }

    /// Makes the folder at `path`. A link that a build left on the way would lead the writing elsewhere.
    fn real_folder(&self, path: &Path) -> Result<PathBuf> {
        let mut folder = self.folder.clone();
        for name in path {
            folder.push(name);
            if !folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                remove(&folder).and_then(|()| fs::create_dir(&folder)).cannot("make", &folder)?;
            }
        }
        Ok(folder)
    }
}

impl Copied {
    fn of(file: &SourceFile, stamp: Stamp) -> Self {
        Self {
            contents: file.contents.clone(),
            source_stamp: file.is_settled.then_some(file.stamp),
            stamp,
            is_workspace_file: file.is_workspace_file,
            undid_build: false,
        }
    }
}

fn copy_file(source: &Path, copy: &Path, is_executable: bool, modified: Duration) -> io::Result<()> {
    let mode = if is_executable { 0o777 } else { 0o666 };
    let mut written = OpenOptions::new().write(true).create_new(true).mode(mode).open(copy)?;
    io::copy(&mut File::open(source)?, &mut written)?;
    written.set_modified(SystemTime::UNIX_EPOCH + modified)
}

fn changed_meanwhile(path: &Path) -> Problem {
    Problem::new(format!("{} has changed since this run began", shown(path))).hint("run again")
}

fn record_file(folder: &Path) -> PathBuf {
    folder.with_extension("files")
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn is_link(contents: &Contents) -> bool {
    matches!(contents, Contents::Link { .. })
}

fn is_makefile(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    ["makefile", "gnumakefile"].iter().any(|name| stem.eq_ignore_ascii_case(name))
        || path.extension().is_some_and(|extension| extension == "mk")
}
