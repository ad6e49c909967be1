//! What a file holds, and telling without reading it that it still does.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::inputs::{Stamp, hash_of};
use crate::model::{Context, Hash, Result};

/// As much of a file as git would keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Contents {
    File { hash: Hash, is_executable: bool },
    Link { target: BString },
}

impl Contents {
    /// None if the file has gone since `stamp` was taken.
    pub fn read(path: &Path, stamp: &Stamp) -> Result<Option<Self>> {
        let contents = if stamp.is_link() {
            fs::read_link(path).map(|target| Self::Link { target: target.as_os_str().as_encoded_bytes().into() })
        } else {
            hash_of(path).map(|hash| Self::File { hash, is_executable: stamp.permissions() & 0o100 != 0 })
        };
        unless_gone(contents).cannot("read", path)
    }
}

/// None unless there is a file or a link at `path`.
pub(super) fn stamp_of(path: &Path) -> Result<Option<Stamp>> {
    let metadata = unless_gone(path.symlink_metadata()).cannot("read", path)?;
    Ok(metadata.filter(|it| it.is_file() || it.is_symlink()).map(|metadata| Stamp::of(&metadata)))
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
