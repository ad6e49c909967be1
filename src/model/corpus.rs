//! The files of a corpus, and the names of the tests that a grain makes of them.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

/// The file that one step of a grain with `#@ each:` is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CorpusFile {
    /// Relative to the workspace.
    path: BString,
    /// What the session gets in place of the file's own contents, while the file is being shrunk.
    pub contents: Option<BString>,
}

impl CorpusFile {
    pub fn at(path: &Path) -> Self {
        Self { path: path.as_os_str().as_bytes().into(), contents: None }
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    pub fn holding(&self, contents: Vec<u8>) -> Self {
        Self { path: self.path.clone(), contents: Some(contents.into()) }
    }
}

/// The two parts of `GRAIN.gr[FILE]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CorpusName<'a> {
    pub grain: &'a str,
    pub file: &'a str,
}

impl<'a> CorpusName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        const EXTENSION: &str = ".gr";
        let name = name.strip_suffix(']')?;
        let bracket = name.find(".gr[")? + EXTENSION.len();
        Some(Self { grain: &name[..bracket], file: &name[bracket + 1..] })
    }

    /// The grain that `name` starts with if it is that of a corpus's test, and otherwise all of `name`.
    pub fn without_file(name: &'a str) -> &'a str {
        Self::parse(name).map_or(name, |name| name.grain)
    }
}

impl fmt::Display for CorpusName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.grain, self.file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_apart_whatever_its_file_is_called() {
        for file in ["a.c", "in/x.gr[y].gr", "]", "a b"] {
            let name = CorpusName { grain: "cc/run.gr", file };
            assert_eq!(CorpusName::parse(&name.to_string()), Some(name));
        }
        assert_eq!(CorpusName::parse("odd.gr[1].gr"), None);
    }
}
