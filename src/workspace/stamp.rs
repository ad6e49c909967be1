//! The first line of a file that Gristmill wrote. It ends in a hash of the rest, which tells whether anyone has edited
//! the file since.

use std::path::Path;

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
        let text = text.replace("\r\n", "\n");
        text.split_once('\n').is_some_and(|(_, body)| self.on(body) == text)
    }

    /// Whether replacing `file` would lose anything that a person wrote.
    pub fn would_lose_work(self, root: &Path, file: &Path) -> bool {
        root.join(file).exists() && !read_text(root, file).is_ok_and(|text| self.is_intact(&text))
    }
}

/// `after`, which replaces `before` through no choice of the tester's, with its stamp intact if that of `before` was.
pub(super) fn keeping_stamp(before: &str, after: String) -> String {
    let stamp = [Stamp::Composed, Stamp::Generated].into_iter().find(|stamp| stamp.is_intact(before));
    match stamp.zip(after.split_once('\n')) {
        Some((stamp, (first, body))) if first.ends_with('\r') => {
            stamp.on(&body.replace("\r\n", "\n")).replace('\n', "\r\n")
        }
        Some((stamp, (_, body))) => stamp.on(body),
        None => after,
    }
}
