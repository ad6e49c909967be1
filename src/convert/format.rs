//! The formats that can be converted, and how a file's name tells them.

use std::fmt::{self, Display};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "prysk")]
    Cram,
    #[value(alias = "md", alias = "scrut")]
    Markdown,
    Trycmd,
    #[value(alias = "slt")]
    Sqllogictest,
    Doctest,
    #[value(alias = "sh", alias = "bash")]
    Shell,
    Sql,
}

/// What the commands of a format are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Shell,
    Sql,
    Python,
}

/// The endings of files that are nothing but tests.
const TEST_ENDINGS: [(&str, Format); 7] = [
    ("t", Format::Cram),
    ("scrut", Format::Markdown),
    ("trycmd", Format::Trycmd),
    ("test", Format::Sqllogictest),
    ("test_slow", Format::Sqllogictest),
    ("slt", Format::Sqllogictest),
    ("doctest", Format::Doctest),
];

/// The endings of files that may as well be a test's helper, its data, or no part of any test.
const GENERAL_ENDINGS: [(&str, Format); 8] = [
    ("md", Format::Markdown),
    ("markdown", Format::Markdown),
    ("sh", Format::Shell),
    ("bash", Format::Shell),
    ("sql", Format::Sql),
    ("py", Format::Doctest),
    ("rst", Format::Doctest),
    ("txt", Format::Doctest),
];

impl Format {
    pub fn of(file: &Path) -> Option<Self> {
        find(&TEST_ENDINGS, file).or_else(|| find(&GENERAL_ENDINGS, file))
    }

    /// What `--from` calls it.
    pub fn name(self) -> String {
        self.to_string().to_lowercase()
    }

    pub(super) fn language(self) -> Language {
        match self {
            Self::Cram | Self::Markdown | Self::Trycmd | Self::Shell => Language::Shell,
            Self::Sqllogictest | Self::Sql => Language::Sql,
            Self::Doctest => Language::Python,
        }
    }

    /// Whether a file with the ending of `other` may well be of this format.
    pub(super) fn shares_endings_with(self, other: Self) -> bool {
        self == other || (other == Self::Markdown && matches!(self, Self::Trycmd | Self::Doctest))
    }
}

/// Whether the ending of `file` is one that only tests have.
pub(super) fn has_test_ending(file: &Path) -> bool {
    find(&TEST_ENDINGS, file).is_some()
}

fn find(endings: &[(&str, Format)], file: &Path) -> Option<Format> {
    let extension = file.extension()?;
    endings.iter().find(|(ending, _)| extension.eq_ignore_ascii_case(ending)).map(|(_, format)| *format)
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cram => "cram",
            Self::Markdown => "Markdown",
            Self::Trycmd => "trycmd",
            Self::Sqllogictest => "sqllogictest",
            Self::Doctest => "doctest",
            Self::Shell => "shell",
            Self::Sql => "SQL",
        })
    }
}
