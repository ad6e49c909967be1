//! What git tracks in a checkout.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;

use crate::model::{Problem, Result};
use crate::subject::git;

const SUBMODULE_MODE: &str = "160000";

#[derive(Clone, Debug)]
pub struct Tracked {
    /// From the top of its repository.
    pub path: PathBuf,
    pub mode: String,
    /// The hash of its contents, or the commit of a submodule.
    pub object: String,
    /// Whether a sparse checkout may leave it out.
    pub is_sparse: bool,
}

impl Tracked {
    /// All that is in the index that `git` is set up for. A file with a conflict is there once.
    pub fn list(mut git: Command) -> Result<Vec<Self>> {
        let printed = git::bytes(git.args(["ls-files", "--stage", "-t", "-z"]))?;
        let listed: Option<Vec<_>> = git::fields(&printed).map(Self::parse).collect();
        let mut listed = listed.ok_or_else(|| Problem::new("git listed the tracked files in an unknown form"))?;
        listed.dedup_by(|next, first| next.path == first.path);
        Ok(listed)
    }

    /// From `TAG MODE OBJECT STAGE\tPATH`.
    fn parse(line: &[u8]) -> Option<Self> {
        let (about, path) = line.split_once_str("\t")?;
        let mut words = about.to_str().ok()?.split(' ');
        let is_sparse = words.next()? == "S";
        let mode = words.next()?.to_owned();
        let object = words.next()?.to_owned();
        Some(Self { path: git::path_of(path).to_owned(), mode, object, is_sparse })
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    /// As `git update-index --index-info` reads it.
    pub fn index_line(&self) -> OsString {
        let mut line = OsString::from(format!("{} {}\t", self.mode, self.object));
        line.push(&self.path);
        line
    }
}
