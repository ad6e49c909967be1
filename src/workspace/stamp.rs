//! The first line of a file that Gristmill wrote. It ends in a hash of the rest, which tells whether anyone has edited
//! the file since.

use std::path::Path;

use super::files::with_line_ends_of;
use super::read_text;
use crate::model::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    Composed,
    /// On a test or a suite.
    Generated,
    /// A grain has no comments, so this one is a directive.
    GeneratedGrain,
}

impl Stamp {
    /// `body` under this stamp.
    pub fn on(self, body: &str) -> String {
        let origin = match self {
            Self::Composed => "# Composed by gristmill",
            Self::Generated => "# Generated from a spec",
            Self::GeneratedGrain => "#@ generated: from a spec",
        };
        let hash = Hash::of(body.as_bytes()).short();
        format!("{origin}; an edit keeps this file from being replaced. {}\n{body}", &hash[..8])
    }

    /// Whether `text` bears this stamp, and is as it was written.
    pub fn is_intact(self, text: &str) -> bool {
        self.on(&body_of(text)).lines().next() == text.lines().next()
    }

    /// Whether replacing `file` would lose anything that a person wrote.
    pub fn would_lose_work(self, root: &Path, file: &Path) -> bool {
        root.join(file).exists() && !read_text(root, file).is_ok_and(|text| self.is_intact(&text))
    }
}

/// `after`, which replaces `before` through no choice of the tester's, with its stamp intact if that of `before` was.
pub(super) fn keeping_stamp(before: &str, after: String) -> String {
    let stamp = [Stamp::Composed, Stamp::Generated].into_iter().find(|stamp| stamp.is_intact(before));
    stamp.map(|stamp| with_line_ends_of(before, &stamp.on(&body_of(&after)))).unwrap_or(after)
}

/// All but the first line, with the line ends that it was written with.
fn body_of(text: &str) -> String {
    text.lines().skip(1).flat_map(|line| [line, "\n"]).collect()
}
