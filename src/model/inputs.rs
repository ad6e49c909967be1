//! The files that a session, a prepare step or a build depended on.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Hash, text};

/// One path that was looked up, and what was there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InputFile {
    /// Absolute, with no link on the way. Each link that was followed is an input of its own.
    pub path: BString,
    pub state: FileState,
}

impl InputFile {
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    /// The path as harmless text.
    pub fn shown(&self) -> String {
        text::visible(&self.path)
    }
}

/// Times and owners are left out, so that a rebuild with equal bytes changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileState {
    Absent,
    /// This user may not look.
    Forbidden,
    File {
        mode: u32,
        content: Hash,
    },
    Folder {
        mode: u32,
        listing: Option<Listing>,
    },
    Link(BString),
    /// A device, a socket or a named pipe.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listing {
    /// Covers the names in a folder, and which of them lead to folders.
    pub names: Hash,
    /// Covers which of them are neither plain files nor folders.
    pub kinds: Hash,
}

impl FileState {
    pub fn is_listed(&self) -> bool {
        matches!(self, Self::Folder { listing: Some(_), .. })
    }
}

/// Names a set of [`InputFile`]s in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Manifest(pub Hash);

/// Why it is not known what something depended on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unknown {
    /// A signal came while a call waited to be looked at, so the call may have failed.
    Interrupted,
    /// Being watched may have changed what a program did.
    Hindered(String),
    /// It all ran as usual, but not all of it could be seen.
    Unseen(String),
    /// This file changed while it was in use.
    Changing(BString),
}

/// Completes "because …".
impl Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => f.write_str("signals interrupt the watching of its files"),
            Self::Hindered(why) | Self::Unseen(why) => f.write_str(why),
            Self::Changing(path) => write!(f, "{} changed while it was in use", text::visible(path)),
        }
    }
}
