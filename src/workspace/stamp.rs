//! The first line of a file that Gristmill wrote. It ends in a hash of the rest, which tells whether anyone has edited
//! the file since. In a generated file, a hash of its name tells the file from a copy.

use std::path::Path;

use super::files::with_line_ends_of;
use super::{Kind, read_text};
use crate::model::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    Composed,
    /// On a test or a suite.
    Generated,
    /// A grain has no comments, so this one is a directive.
    GeneratedGrain,
    Converted,
    ConvertedGrain,
    Captured,
    CapturedGrain,
}

/// A command that writes grains, tests and suites, and later brings them up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenBy {
    Generate,
    Convert,
    Capture,
}

impl WrittenBy {
    pub fn stamp(self, kind: Kind) -> Stamp {
        match (self, kind) {
            (Self::Generate, Kind::Grain) => Stamp::GeneratedGrain,
            (Self::Generate, _) => Stamp::Generated,
            (Self::Convert, Kind::Grain) => Stamp::ConvertedGrain,
            (Self::Convert, _) => Stamp::Converted,
            (Self::Capture, Kind::Grain) => Stamp::CapturedGrain,
            (Self::Capture, _) => Stamp::Captured,
        }
    }
}

impl Stamp {
    /// `body` under this stamp.
    pub fn on(self, body: &str) -> String {
        self.with_name_hash(body, None)
    }

    /// `body` under this stamp, for the grain, test or suite `name` and no other.
    pub fn on_named(self, body: &str, name: &str) -> String {
        self.with_name_hash(body, Some(&short_hash(name)))
    }

    fn with_name_hash(self, body: &str, name_hash: Option<&str>) -> String {
        let origin = match self {
            Self::Composed => "# Composed by gristmill",
            Self::Generated => "# Generated from a spec",
            Self::GeneratedGrain => "#@ generated: from a spec",
            Self::Converted => "# Converted from another tool's file",
            Self::ConvertedGrain => "#@ converted: from another tool's file",
            Self::Captured => "# Captured from a command",
            Self::CapturedGrain => "#@ captured: from a command",
        };
        let name_hash = name_hash.map(|hash| format!("{hash}-")).unwrap_or_default();
        format!("{origin}; an edit keeps this file from being replaced. {name_hash}{}\n{body}", short_hash(body))
    }

    /// Whether `text` bears this stamp, and is as it was written.
    pub fn is_intact(self, text: &str) -> bool {
        self.with_name_hash(&body_of(text), name_hash_of(text)).lines().next() == text.lines().next()
    }

    /// Whether `text` was stamped for `name`. `None` if its stamp does not say, as those of release 0.1.0 do not.
    pub fn is_for(text: &str, name: &str) -> Option<bool> {
        name_hash_of(text).map(|hash| hash == short_hash(name))
    }

    /// Whether replacing `file` would lose anything that a person wrote.
    pub fn would_lose_work(self, root: &Path, file: &Path) -> bool {
        root.join(file).exists() && !read_text(root, file).is_ok_and(|text| self.is_intact(&text))
    }
}

/// `after`, which replaces `before` through no choice of the tester's, with its stamp intact if that of `before` was.
pub(super) fn keeping_stamp(before: &str, after: String) -> String {
    let stamps = [Stamp::Composed, Stamp::Generated, Stamp::Converted, Stamp::Captured];
    let stamp = stamps.into_iter().find(|stamp| stamp.is_intact(before));
    let Some(stamp) = stamp else { return after };
    with_line_ends_of(before, &stamp.with_name_hash(&body_of(&after), name_hash_of(before)))
}

fn short_hash(text: &str) -> String {
    Hash::of(text.as_bytes()).short()[..8].to_owned()
}

fn name_hash_of(text: &str) -> Option<&str> {
    let (_, hashes) = text.lines().next()?.rsplit_once(' ')?;
    hashes.split_once('-').map(|(name, _)| name)
}

/// All but the first line, with the line ends that it was written with.
fn body_of(text: &str) -> String {
    text.lines().skip(1).flat_map(|line| [line, "\n"]).collect()
}
