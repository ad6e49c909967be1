//! Names for places and changes that hold from one test to another, so that tests can pool their evidence.

use std::ops::Range;

use bstr::ByteSlice;

use super::doubt::SteadyChange;
use crate::compare::edits::{Edit, Form, edits};
use crate::compare::tokens::{is_plain_word, tokens};
use crate::model::{Fingerprint, Pair};

/// Past this many different changes in a part, they are one change.
const MOST_CHANGES: usize = 32;
/// So many words say what a line is about.
const TELLING_WORDS: usize = 2;

/// Where a text comes from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The channel or the file.
    pub source: String,
    /// The first word of each input that led to it.
    pub commands: Vec<u8>,
    /// Those inputs, without their numbers.
    pub inputs: Vec<u8>,
}

/// The lines of `text` that `range` touches.
pub(super) fn lines_around(text: &[u8], range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    if range.end > range.start && text[range.end - 1] == b'\n' {
        return start..range.end;
    }
    start..text[range.end..].find_byte(b'\n').map_or(text.len(), |newline| range.end + newline + 1)
}

/// The plain words on the lines of `range`, apart from those in it. Only the nearest count in a long line.
fn words_around<'a>(text: &'a [u8], range: &Range<usize>) -> Vec<&'a [u8]> {
    const REACH: usize = 200;
    let near = range.start.saturating_sub(REACH)..text.len().min(range.end + REACH);
    let range = range.start - near.start..range.end - near.start;
    let text = &text[near];
    let lines = lines_around(text, &range);
    let sides = [&text[lines.start..range.start], &text[range.end..lines.end]];
    sides.into_iter().flat_map(plain_words).collect()
}

fn plain_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(text).map(|token| &text[token]).filter(|token| is_plain_word(token))
}

impl Origin {
    /// The name of the place `range`: the words around it in text, and the file alone in binary.
    pub(super) fn place(&self, form: Form, text: &[u8], range: &Range<usize>) -> Fingerprint {
        match form {
            Form::Text => Fingerprint::of(&(&self.source, words_around(text, range))),
            Form::Binary => self.whole(),
        }
    }

    /// The name of the place that is all of the text.
    pub(super) fn whole(&self) -> Fingerprint {
        Fingerprint::of(&(&self.source, &self.commands))
    }

    pub(super) fn steady_changes(&self, form: Form, texts: Pair<&[u8]>) -> Vec<SteadyChange> {
        let edits = edits(form, texts.old, texts.new);
        let mut changes = Vec::new();
        for edit in edits.iter().filter(|_| form == Form::Text) {
            let change = self.steady_change(texts, edit);
            if !changes.contains(&change) {
                changes.push(change);
            }
            if changes.len() > MOST_CHANGES {
                break;
            }
        }
        if form == Form::Text && changes.len() <= MOST_CHANGES {
            return changes;
        }
        let old: Vec<_> = edits.iter().map(|edit| &texts.old[edit.at.clone()]).collect();
        let new: Vec<_> = edits.iter().map(|edit| &texts.new[edit.with.clone()]).collect();
        // So many changes are not the same by chance, whatever the commands.
        let commands = (edits.len() <= MOST_CHANGES).then_some(&self.commands);
        let key = Fingerprint::of(&(&self.source, commands, &old, &new));
        let reverse = Fingerprint::of(&(&self.source, commands, &new, &old));
        vec![SteadyChange { key, reverse, place: self.whole(), text: key }]
    }

    /// The less that a change and its line say, the more of the input it takes to know it again: `0` becomes `1` for
    /// many reasons.
    fn steady_change(&self, texts: Pair<&[u8]>, edit: &Edit) -> SteadyChange {
        let old = &texts.old[edit.at.clone()];
        let new = &texts.new[edit.with.clone()];
        let around = words_around(texts.old, &edit.at);
        let changed_words = plain_words(old).count().max(plain_words(new).count());
        let context: &[u8] = if changed_words > 0 && changed_words + around.len() > TELLING_WORDS {
            b""
        } else if around.len() >= TELLING_WORDS {
            &self.commands
        } else {
            &self.inputs
        };
        let words = (!context.is_empty()).then_some(&around);
        SteadyChange {
            key: Fingerprint::of(&(&self.source, context, words, old, new)),
            reverse: Fingerprint::of(&(&self.source, context, words, new, old)),
            place: Fingerprint::of(&(&self.source, &around)),
            text: Fingerprint::of(&(&self.source, old, new)),
        }
    }
}
