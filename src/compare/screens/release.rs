//! The version number that a program keeps on its screen, as in a title bar. It would make every test differ.

use crate::compare::banner::differ_only_in_release;
use crate::model::{Exchange, Observation, Pair};
use crate::terminal::{Screen, ScreenText, Strip};

/// The words by which one version's first screen names its release, where the other's names another.
#[derive(Default)]
pub(in crate::compare) struct Release(Vec<Word>);

struct Word {
    row: usize,
    /// The word before it, and the blanks between them.
    lead: String,
    text: String,
}

impl Release {
    pub fn of(sessions: Pair<&Observation>) -> Pair<Self> {
        let mut releases = Pair::<Self>::default();
        let screens = sessions.map(|session| session.banner.iter().find_map(Exchange::screen));
        let Pair { old: Some(old), new: Some(new) } = screens else { return releases };
        for (row, (old, new)) in old.rows.iter().zip(&new.rows).enumerate().filter(|(_, (old, new))| old != new) {
            let texts = Pair { old: old.text(), new: new.text() };
            let words = texts.as_ref().map(|text| text.split_whitespace().collect::<Vec<_>>());
            let lines = words.as_ref().map(|words| words.join(" "));
            let is_release = words.old.len() == words.new.len()
                && differ_only_in_release(lines.as_ref().map(String::as_bytes), sessions.map(|it| &it.places));
            let unequal = (0..words.old.len()).filter(|index| is_release && words.old[*index] != words.new[*index]);
            for index in unequal {
                let word = |words: &[&str]| {
                    let lead = index.checked_sub(1).map(|before| format!("{} ", words[before]));
                    Word { row, lead: lead.unwrap_or_default(), text: words[index].to_owned() }
                };
                releases.old.0.push(word(&words.old));
                releases.new.0.push(word(&words.new));
            }
        }
        releases
    }

    /// Where its words still stand in their rows, after what they first stood after.
    pub fn strips(&self, screen: &Screen) -> Vec<Strip> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let text = ScreenText::in_rows(screen);
        let mut strips = Vec::new();
        for word in &self.0 {
            for (start, _) in text.text.match_indices(&word.text) {
                let end = start + word.text.len();
                let is_led = text.text[..start].trim_end_matches(' ').ends_with(word.lead.trim_end());
                if is_led && text.text[end..].starts_with([' ', '\n']) {
                    strips.extend(text.strips(start..end).into_iter().filter(|strip| strip.row == word.row));
                }
            }
        }
        strips
    }
}
