//! Noticing that a sandbox has run out of space. Two versions that both fail to write would otherwise look the same.

use std::path::Path;

use bstr::ByteSlice;

use crate::inputs::FreeSpace;
use crate::model::{Problem, limits};

/// What the system and SQLite say of a write that found no space.
const NO_SPACE: [&str; 3] = ["No space left on device", "ENOSPC", "database or disk is full"];
const NO_QUOTA: &str = "Disk quota exceeded";

/// What a session or a line of shell shows of the space that it had.
pub(super) struct SpaceSigns<'a> {
    /// Whether the keeper saw the sandbox full.
    pub was_seen_full: bool,
    pub sent: Vec<&'a str>,
    pub printed: Vec<&'a [u8]>,
}

impl SpaceSigns<'_> {
    /// Fails if `sandbox` is full, or has been.
    pub fn check(&self, sandbox: &Path) -> Result<(), Problem> {
        let Some(free) = FreeSpace::at(sandbox) else { return Ok(()) };
        if !self.was_seen_full && !free.is_none_left() && !self.tell_of_lack(free) {
            return Ok(());
        }
        let parent = sandbox.parent().unwrap_or(sandbox).display();
        let cause = format!("the sandbox ran out of space in {parent}; free some, lower --jobs, or set TMPDIR");
        Err(Problem::new(cause))
    }

    /// The subject may have removed what it could not finish, and only its complaint is left.
    fn tell_of_lack(&self, free: FreeSpace) -> bool {
        // A test can ask for the complaint, by that device or by quoting it.
        let has_said = |words: &str| {
            let is_asked_for = |sent: &&str| sent.contains(words) || sent.contains("/dev/full");
            self.printed.iter().any(|text| text.contains_str(words)) && !self.sent.iter().any(is_asked_for)
        };
        // With more than a session may write, the complaint is about something else.
        let could_fill = free.bytes < limits::DATA_BYTES as u64;
        (could_fill && NO_SPACE.into_iter().any(has_said)) || has_said(NO_QUOTA)
    }
}
