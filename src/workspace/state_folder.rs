//! The folder for builds, results and locks.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::model::{Context, Problem, Result};

/// Makes `folder` if need be, private to the user and ignored by git.
pub fn make_state_folder(folder: &Path) -> Result<()> {
    refuse_link(folder)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder).cannot("make", folder)?;
    let path = folder.join(".gitignore");
    if let Ok(mut ignore) = File::create_new(&path) {
        let written = ignore.write_all(b"*\n");
        if written.is_err() {
            // An empty one would never be written again.
            let _ = std::fs::remove_file(&path);
        }
        written.cannot("write in", folder)?;
    }
    Ok(())
}

/// A workspace may come from anyone, links and all.
pub fn refuse_link(path: &Path) -> Result<()> {
    if path.is_symlink() {
        return Err(Problem::new(format!("{} is a link", path.display())).hint("remove it").into());
    }
    Ok(())
}

/// Opens a file that exists to be locked. NFS gives a shared lock only to a reader, and an exclusive one only to a
/// writer, which rules out locking a folder.
pub fn open_lock(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(path).cannot("open", path)
}
