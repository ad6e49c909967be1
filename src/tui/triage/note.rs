//! The one line in which the note and the link of some changes are edited.

use itertools::Itertools;

use super::verdict::Remarks;
use crate::model::{Decision, Verdict};
use crate::triage::Remark;

/// The note and the link that all the changes have. Each is empty if they have none, and `None` if theirs differ.
pub(super) struct NoteLine {
    note: Option<String>,
    link: Option<String>,
}

impl NoteLine {
    pub fn of(decisions: &[&Decision]) -> Self {
        Self {
            note: shared(decisions.iter().map(|decision| decision.note.as_deref())),
            link: shared(decisions.iter().map(|decision| decision.link.as_deref())),
        }
    }

    pub fn text(&self) -> String {
        self.note.iter().chain(&self.link).filter(|part| !part.is_empty()).join(" ")
    }

    pub fn advice(&self, verdict: Verdict) -> String {
        let warning = match (&self.note, &self.link) {
            (Some(_), Some(_)) => "",
            (None, Some(_)) => "Their notes differ. Each stays, unless you write one to replace them all. ",
            (Some(_), None) => "Their links differ. Each stays, unless you write one to replace them all. ",
            (None, None) => "Their notes and links differ. Each stays, unless you write one to replace them all. ",
        };
        format!(
            "{warning}Why it is marked as {verdict}. An address at the end, such as a bug report's, is kept as the link."
        )
    }

    /// What `text` makes of the notes and of the links. `None` if it is as it was.
    pub fn edited(&self, text: &str) -> Option<Remarks> {
        if text == self.text() {
            return None;
        }
        let shown_note = self.note.as_deref().unwrap_or_default();
        let shown_link = self.link.as_deref().unwrap_or_default();
        // A link that was given elsewhere need not be an address.
        let before_link = text.strip_suffix(shown_link).filter(|before| before.is_empty() || before.ends_with(' '));
        let (before, last) = text.rsplit_once(' ').unwrap_or(("", text));
        let (note, link) = match before_link {
            Some(before_link) => (before_link.trim(), shown_link),
            None if last.contains("://") => (before.trim(), last),
            None => (text, ""),
        };
        let remark =
            |written: &str, shown: &str| if written == shown { Remark::Keep } else { Remark::of_text(written) };
        Some(Remarks { note: remark(note, shown_note), link: remark(link, shown_link) })
    }
}

/// The text that all have, as one line.
fn shared<'a>(mut texts: impl Iterator<Item = Option<&'a str>>) -> Option<String> {
    let text = texts.all_equal_value().ok()?.unwrap_or_default();
    Some(text.replace(char::is_control, " ").trim().to_owned())
}
