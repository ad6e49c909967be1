//! Copying a grain's files from the workspace into the data directory.
//!
//! The copies are then files like any that the session made: they are stored and compared, and the originals are out
//! of its way. Each original is noted as an input, as if the session had read it.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::directory::{remove, set_fixed_times};
use crate::inputs::{Lookups, Purpose, Recorder};
use crate::model::{Context, CorpusFile, FileRecord, GrainFiles, Problem, Result, limits, text};
use crate::workspace::{CONFIG_FILE, FileGlob, PlainFile, open_plain};

/// What the copy of a corpus file is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Own,
    /// For a name that reaches a shell or a prompt without quotes: `_` stands for whatever could be syntax there.
    Plain,
}

impl Naming {
    fn of(self, path: &Path) -> String {
        if let (Self::Own, Some(own)) = (self, path.to_str()) {
            return own.to_owned();
        }
        let plain =
            |character: char| if character.is_alphanumeric() || "./-".contains(character) { character } else { '_' };
        let name: String = path.as_os_str().as_bytes().chars().map(plain).collect();
        // It would be taken for an option.
        name.strip_prefix('-').map_or_else(|| name.clone(), |rest| format!("_{rest}"))
    }
}

pub(super) struct Copier<'a> {
    workspace: &'a Path,
    data: PathBuf,
    /// There is none in a session that is not watched.
    recorder: Option<&'a mut Recorder>,
    /// Those in the data directory that are known to be folders, and not links.
    folders: Vec<PathBuf>,
    bytes: u64,
    entries: usize,
}

impl<'a> Copier<'a> {
    pub fn new(workspace: &'a Path, data: PathBuf, recorder: Option<&'a mut Recorder>) -> Self {
        Self { workspace, data, recorder, folders: vec![PathBuf::new()], bytes: 0, entries: 0 }
    }

    /// Copies all that a step is given, and tells of its corpus file.
    pub fn copy(mut self, files: &GrainFiles, file: Option<&CorpusFile>, naming: Naming) -> Result<Option<FileRecord>> {
        for folder in &files.folders {
            self.copy_contents(Path::new(folder))?;
        }
        let own_folder = file.map(|file| files.folder_of(file));
        let naming = if file.is_some() { naming } else { Naming::Own };
        for glob in &files.with {
            self.copy_matches(&FileGlob::parse(glob, own_folder.as_deref())?, naming)?;
        }
        let mut record = None;
        if let (Some(file), Some(folder)) = (file, own_folder) {
            let place = naming.of(&folder.join(file.path().file_name().unwrap_or_default()));
            record = Some(self.copy_corpus_file(file, place)?);
        }
        for folder in &self.folders {
            set_fixed_times(&self.data.join(folder)).cannot("copy to", folder)?;
        }
        Ok(record)
    }

    fn copy_corpus_file(&mut self, file: &CorpusFile, place: String) -> Result<FileRecord> {
        let mut original = self.read(file.path())?;
        if let Some(contents) = &file.contents {
            original.bytes = contents.to_vec();
        }
        self.write(Path::new(&place), &original)?;
        Ok(FileRecord::new(place, &original.bytes))
    }

    fn copy_matches(&mut self, glob: &FileGlob, naming: Naming) -> Result<()> {
        self.note(&glob.base, Purpose::Look);
        let matches = glob.find(self.workspace)?;
        for folder in &matches.folders {
            self.note(folder, Purpose::List);
        }
        // That one may hold passwords, and never reaches a worker.
        for path in matches.files.iter().filter(|path| *path != Path::new(CONFIG_FILE)) {
            let original = self.read(path)?;
            self.write(path, &original)?;
            // It must also stay beside a corpus file whose folder was given a plain name.
            let folder = naming.of(path.parent().unwrap_or(Path::new("")));
            let beside = Path::new(&folder).join(path.file_name().unwrap_or_default());
            if beside != *path {
                self.write(&beside, &original)?;
            }
        }
        Ok(())
    }

    fn copy_contents(&mut self, folder: &Path) -> Result<()> {
        let top = self.workspace.join(folder);
        self.note(folder, Purpose::List);
        for entry in WalkDir::new(&top).min_depth(1).sort_by_file_name() {
            let entry = entry.cannot("list", folder)?;
            let below = entry.path().strip_prefix(&top).unwrap_or(entry.path());
            let path = folder.join(below);
            if entry.file_type().is_dir() {
                self.note(&path, Purpose::List);
                self.make_folder(below)?;
            } else if entry.file_type().is_symlink() {
                self.note(&path, Purpose::Look);
                let target = fs::read_link(entry.path()).cannot("read", &path)?;
                std::os::unix::fs::symlink(target, self.make_room(below)?).cannot("copy", &path)?;
            } else {
                let original = self.read(&path)?;
                self.write(below, &original)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, path: &Path, purpose: Purpose) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note(self.workspace.join(path).as_os_str().as_bytes(), purpose);
        }
    }

    fn read(&mut self, path: &Path) -> Result<Original> {
        self.note(path, Purpose::Read);
        let PlainFile { file, metadata } = open_plain(self.workspace, path)?;
        self.bytes += metadata.len();
        if metadata.len() > limits::DATA_FILE as u64 || self.bytes > limits::DATA_BYTES as u64 {
            let for_one = limits::mebibytes(limits::DATA_FILE);
            let for_all = limits::mebibytes(limits::DATA_BYTES);
            let cause =
                format!("cannot copy {}: the limits are {for_one} for a file, and {for_all} for all", path.display());
            return Err(Problem::new(cause).into());
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(metadata.len()).read_to_end(&mut bytes).cannot("read", path)?;
        Ok(Original { bytes, mode: metadata.permissions().mode() & 0o777 })
    }

    fn write(&mut self, place: &Path, original: &Original) -> Result<()> {
        let path = self.make_room(place)?;
        let write = || -> io::Result<()> {
            io::Write::write_all(&mut File::create_new(&path)?, &original.bytes)?;
            fs::set_permissions(&path, Permissions::from_mode(original.mode))?;
            set_fixed_times(&path)
        };
        write().cannot("copy to", place)
    }

    /// Leaves nothing at `place`, and folders on the way to it. An earlier grain may have left links there, which lead
    /// anywhere.
    fn make_room(&mut self, place: &Path) -> Result<PathBuf> {
        self.entries += 1;
        if self.entries > limits::DATA_ENTRIES {
            return Err(Problem::new(format!("cannot copy more than {} files", limits::DATA_ENTRIES)).into());
        }
        self.make_folder(place.parent().unwrap_or(Path::new("")))?;
        let path = self.data.join(place);
        remove(&path).cannot("replace", place).map(|()| path)
    }

    fn make_folder(&mut self, folder: &Path) -> Result<()> {
        // Files come folder by folder, so the one that is wanted is near the end.
        if self.folders.iter().rev().any(|known| known == folder) {
            return Ok(());
        }
        self.make_folder(folder.parent().unwrap_or(Path::new("")))?;
        let path = self.data.join(folder);
        if !fs::symlink_metadata(&path).is_ok_and(|metadata| metadata.is_dir()) {
            let made = remove(&path).and_then(|()| fs::create_dir(&path));
            made.and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755))).cannot("make", folder)?;
        }
        self.folders.push(folder.to_owned());
        Ok(())
    }
}

struct Original {
    bytes: Vec<u8>,
    mode: u32,
}

/// The folder of a corpus file in the workspace, and that of its copy in the data directory.
pub(super) struct CopiedFolder<'a> {
    pub original: &'a Path,
    pub copy: &'a Path,
}

/// The first file of the workspace that a session looked for in its `data` directory, where there was none: at the same
/// path, or beside the copy of a corpus file. Hidden files do not count: tools look for their settings everywhere, and
/// those may be private.
pub(super) fn uncopied_need(
    lookups: &Lookups,
    data: &str,
    workspace: &Path,
    folders: &[CopiedFolder],
) -> Option<String> {
    let in_data = lookups.missed.iter().filter_map(|path| Path::new(OsStr::from_bytes(path)).strip_prefix(data).ok());
    let is_visible = |path: &&Path| !path.iter().any(|name| name.as_bytes().starts_with(b"."));
    let mut originals = in_data.filter(is_visible).flat_map(|path| {
        let beside = folders.iter().filter_map(|it| Some(it.original.join(path.strip_prefix(it.copy).ok()?)));
        [path.to_owned()].into_iter().chain(beside)
    });
    let need = originals.find(|path| path != Path::new(CONFIG_FILE) && workspace.join(path).is_file())?;
    Some(text::visible(need.as_os_str().as_bytes()))
}
