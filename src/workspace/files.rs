//! Reading and saving the tester's files.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use crate::model::{Context, Location, Problem, Result, limits};

/// The text of `root/relative`, without a byte-order mark.
pub fn read_text(root: &Path, relative: &Path) -> Result<String> {
    match String::from_utf8(read_bytes(root, relative)?) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text)),
        Err(error) => {
            let offset = error.utf8_error().valid_up_to();
            let location = Location::of_span(relative, &String::from_utf8_lossy(error.as_bytes()), offset..offset + 3);
            Err(Problem::new("this file is not UTF-8").at(location).hint("save it as UTF-8").into())
        }
    }
}

/// As [`read_text`] for a file that another program may have saved. It may be UTF-16 with a byte-order mark, and what
/// cannot be decoded becomes U+FFFD.
pub fn read_leniently(root: &Path, relative: &Path) -> Result<String> {
    let bytes = read_bytes(root, relative)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// The first `most` bytes of a file of any size.
pub fn read_start(root: &Path, relative: &Path, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_plain(root, relative)?.file.take(most).read_to_end(&mut bytes).cannot("read", relative)?;
    Ok(bytes)
}

pub struct PlainFile {
    pub file: File,
    pub metadata: fs::Metadata,
}

/// Fails for anything but a plain file.
pub fn open_plain(root: &Path, relative: &Path) -> Result<PlainFile> {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(root.join(relative));
    let file = file.cannot("read", relative)?;
    let metadata = file.metadata().cannot("read", relative)?;
    if !metadata.is_file() {
        return Err(Problem::new(format!("{} is not a plain file", relative.display())).into());
    }
    Ok(PlainFile { file, metadata })
}

fn read_bytes(root: &Path, relative: &Path) -> Result<Vec<u8>> {
    let PlainFile { file, metadata } = open_plain(root, relative)?;
    if metadata.len() > limits::WORKSPACE_FILE as u64 {
        let limit = limits::mebibytes(limits::WORKSPACE_FILE);
        let cause = format!("{} is larger than the limit of {limit} for a workspace file", relative.display());
        return Err(Problem::new(cause).into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes).cannot("read", relative)?;
    Ok(bytes)
}

/// Fails if [`read_text`] would refuse a file of this size.
pub fn check_size(relative: &Path, bytes: usize) -> Result<()> {
    if bytes <= limits::WORKSPACE_FILE {
        return Ok(());
    }
    let limit = limits::mebibytes(limits::WORKSPACE_FILE);
    let cause = format!("{} would be larger than the limit of {limit} for a workspace file", relative.display());
    Err(Problem::new(cause).hint("nothing was written").into())
}

/// Writes `root/relative` so that a reader or a crash sees all of the old text or all of the new.
pub fn save(root: &Path, relative: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let path = inside(root, relative)?;
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder).cannot("make the folder of", relative)?;
    let existing = fs::metadata(&path).ok();
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text.as_ref())?;
        if let Some(existing) = &existing {
            file.as_file().set_permissions(existing.permissions())?;
            // Only a replacement can lose anything in a power cut, so only it pays for the disk.
            file.as_file().sync_all()?;
        }
        file.persist(&path)?;
        Ok(())
    };
    write().cannot("save", relative)
}

/// The real path of `root/relative`, which need not exist, provided that no `..` or link leads out of `root`.
pub(super) fn inside(root: &Path, relative: &Path) -> Result<PathBuf> {
    let outside = || Problem::new(format!("{} lies outside the workspace", relative.display())).into();
    if !is_plain_relative(relative) {
        return Err(outside());
    }
    let path = root.join(relative);
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(root);
    let mut real = existing.canonicalize().cannot("follow", relative)?;
    real.extend(path.components().skip(existing.components().count()));
    if real.starts_with(root) { Ok(real) } else { Err(outside()) }
}

pub(super) fn is_plain_relative(path: &Path) -> bool {
    path.components().all(|component| matches!(component, Component::Normal(_) | Component::CurDir))
}

pub(super) fn line_end(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// `text` with the line ends of `old`, which it replaces.
pub(super) fn with_line_ends_of(old: &str, text: &str) -> String {
    let end = line_end(old);
    text.lines().flat_map(|line| [line, end]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_saved_outside_the_workspace() {
        let (workspace, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let root = workspace.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(elsewhere.path(), root.join("link")).unwrap();
        for name in ["../x", "/x", "a/../../x", "link/x", "link/new/x"] {
            let trouble = save(&root, Path::new(name), "text").unwrap_err();
            assert!(trouble.to_string().contains("outside the workspace"), "{name}: {trouble}");
        }
        assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
        save(&root, Path::new("a/b.gr"), "text").unwrap();
        assert_eq!(read_text(&root, Path::new("a/b.gr")).unwrap(), "text");
    }
}
