//! The clues in one changed line: what sort of line it is, and the words by which the change may be known elsewhere.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;

use super::input::Input;
use super::titles::{self, excerpt};
use super::words::{Class, Words, are_spellings};
use super::{Description, Label};
use crate::compare::table::is_rule;
use crate::compare::tokens::{number, without_numbers};
use crate::compare::{ColourChange, emphasis};
use crate::model::{ChangeKind, Fingerprint, Pair, Side};
use crate::terminal::without_escapes;

const WORDS: [Class; 3] = [Class::Wording, Class::Name, Class::Value];
const MOST_PHRASES: usize = 6;

/// What is known about the section that a line is in.
pub(super) struct SectionFacts<'a> {
    pub input: &'a Input,
    /// Whether both versions print many lines.
    pub is_listing: bool,
    /// Whether both versions print an error, which may quote the input and point into it.
    pub has_errors: bool,
}

impl SectionFacts<'_> {
    /// One for each of the `edits` of a line that is still much the same.
    pub fn edited(&self, lines: Pair<&[u8]>, edits: &[Pair<Range<usize>>]) -> Vec<Description> {
        if let Some(described) = self.coloured(lines) {
            return vec![described; edits.len()];
        }
        let words = lines.map(|line| Words::of(line, self.input));
        if let Some(described) = written_otherwise(&words, &edits[0]) {
            return vec![described; edits.len()];
        }
        let is_message = words.iter().any(Words::is_message);
        let shape = if is_message {
            Label::shaped(ChangeKind::Text, &words.as_ref().map(Words::wording).iter().collect_vec())
        } else {
            self.bare_edit(&words)
        };
        let labels = words.as_ref().map(|words| words.all(&[Class::Wording, Class::Name]));
        let is_labelled_value = edits.len() == 1
            && labels.old == labels.new
            && lines.old.first().is_some_and(u8::is_ascii_alphabetic)
            && !labels.old.is_empty();
        let whole = titles::of_short_lines(lines).filter(|_| shape.kind == ChangeKind::Answer && !is_labelled_value);
        let span = Pair::from_fn(|side| edits[0][side].start..edits[edits.len() - 1][side].end);
        let line_title = (edits.len() > 1).then(|| whole.clone().unwrap_or_else(|| titles::in_context(lines, &span)));
        let described = |edit: &Pair<Range<usize>>| {
            let mut described = describe_edit(&words, edit, is_message, shape.clone());
            if let Some(whole) = whole.as_ref().filter(|_| described.label.kind == ChangeKind::Answer) {
                described.title.clone_from(whole);
            }
            described.line_title.clone_from(&line_title);
            described
        };
        edits.iter().map(described).collect()
    }

    /// A line with escape codes is judged by its text, or else by its colours.
    fn coloured(&self, lines: Pair<&[u8]>) -> Option<Description> {
        let plain = lines.map(without_escapes);
        if *plain.old == *lines.old && *plain.new == *lines.new {
            return None;
        }
        if let Some(change) = ColourChange::between(lines) {
            let of = if change.text.is_empty() { String::new() } else { format!(" of {}", excerpt(&change.text)) };
            let title = format!("colour{of}: {}", change.described());
            return Some(Description::new(Label::known_by(ChangeKind::Text, &("colour", change.described())), title));
        }
        let edits: Vec<_> = emphasis(&plain.old, &plain.new).into_iter().map(|(old, new)| Pair { old, new }).collect();
        if edits.is_empty() {
            return Some(Description::new(
                Label::shaped(ChangeKind::Text, &"escapes"),
                "other control codes, same text",
            ));
        }
        let all = self.edited(Pair { old: &plain.old, new: &plain.new }, &edits);
        let mut described =
            all.iter().find(|described| described.label.kind != ChangeKind::Minor).unwrap_or(&all[0]).clone();
        // One edit cannot vouch for the others.
        if all.iter().filter(|described| described.label.kind != ChangeKind::Minor).count() > 1 {
            described.label.wordings =
                vec![Fingerprint::of(&all.iter().map(|described| described.label.key()).collect_vec())];
        }
        Some(described)
    }

    /// A line in whose place stands an unlike one. `is_alone` if no other line came or went with it.
    pub fn replaced(&self, lines: Pair<&[u8]>, is_alone: bool) -> Description {
        let plain = lines.map(without_escapes);
        let words = plain.as_ref().map(|line| Words::of(line, self.input));
        let title = if is_alone {
            titles::of_short_lines(lines).unwrap_or_else(|| format!("{} → {}", excerpt(lines.old), excerpt(lines.new)))
        } else {
            format!("lines rewritten, from: {}", excerpt(lines.old))
        };
        if words.iter().all(|words| self.points_at_error(words)) {
            return Description::new(Label::shaped(ChangeKind::Minor, &"pointer"), title);
        }
        let wording = words.as_ref().map(Words::wording);
        let is_reworded = words.iter().any(Words::is_message) || wording.iter().all(|words| !words.is_empty());
        if !is_reworded {
            return Description::new(self.bare_edit(&words), title);
        }
        let mut label = Label::known_by(ChangeKind::Text, &("replaced", &wording.old, &wording.new));
        if words.iter().all(|words| !words.is_message()) {
            label.wordings.clear();
        }
        Description::new(label, title)
    }

    /// A line that only `side` has.
    pub fn one_sided(&self, line: &[u8], side: Side) -> Description {
        let verb = if side == Side::New { "added" } else { "removed" };
        let plain = without_escapes(line);
        if plain.trim_ascii().is_empty() {
            return Description::new(Label::shaped(ChangeKind::Minor, &("blank", verb)), format!("blank line {verb}"));
        }
        let words = Words::of(&plain, self.input);
        let noun = if line.ends_with(b"\n") { "line " } else { "" };
        let title = format!("{noun}{verb}: {}", excerpt(line));
        if self.points_at_error(&words) || is_rule(&plain) {
            return Description::new(Label::shaped(ChangeKind::Minor, &("pointer", verb)), title);
        }
        // Within a frame it is no line, but a mark or a word such as `NULL` that a cell gained or lost.
        if noun.is_empty() && !words.is_message() && !line.iter().any(u8::is_ascii_digit) {
            return Description::new(Label::known_by(ChangeKind::Text, &(verb, line)), title);
        }
        if !words.is_message() {
            return Description::new(self.bare(verb, &words), title);
        }
        let mut label = Label::known_by(ChangeKind::Text, &(verb, words.wording()));
        let phrases = words.phrases().into_iter().take(MOST_PHRASES);
        label.wordings.extend(phrases.map(|phrase| Fingerprint::of(&(verb, "phrase", phrase))));
        Description::new(label, title)
    }

    fn points_at_error(&self, words: &Words) -> bool {
        self.has_errors && (words.all(&WORDS).is_empty() || self.input.holds(words.line.trim_ascii()))
    }

    /// A row that gained or lost fields has changed in another way than one with other values.
    fn bare_edit(&self, words: &Pair<Words>) -> Label {
        let fields = words.as_ref().map(|words| words.line.fields().count());
        if self.is_listing && fields.old != fields.new {
            return Label::shaped(ChangeKind::Row, &("fields", fields.old < fields.new));
        }
        self.bare("edited", &words.old)
    }

    fn bare(&self, verb: &str, words: &Words) -> Label {
        if self.is_listing {
            Label::shaped(ChangeKind::Row, &(verb, words.outline()))
        } else {
            Label::shaped(ChangeKind::Answer, &"answer")
        }
    }
}

/// A line that has the same words as before, with other spacing, capitals or punctuation.
fn written_otherwise(words: &Pair<Words>, first_edit: &Pair<Range<usize>>) -> Option<Description> {
    let lines = words.as_ref().map(|words| words.line);
    let solid = words.as_ref().map(|words| words.all(&WORDS));
    let marks = words.as_ref().map(|words| words.all(&[Class::Mark]));
    if (solid.old == solid.new && marks.old == marks.new) || lines.iter().all(|line| is_rule(line)) {
        let is_moved_mark = lines.old.fields().flatten().ne(lines.new.fields().flatten()) && !is_rule(lines.old);
        // A tab may part the fields of a record, so its coming or going is no padding.
        let tabs = lines.map(|line| line.find_iter("\t").count());
        if !is_moved_mark && tabs.old != tabs.new {
            let title = format!("tabs: {} → {} in {}", tabs.old, tabs.new, excerpt(lines.old));
            return Some(Description::new(Label::shaped(ChangeKind::Text, &("tabs", tabs.old < tabs.new)), title));
        }
        if !is_moved_mark {
            return Some(spacing());
        }
    }
    let sentences = lines.map(|line| line.trim_ascii().trim_end_with(|last| last == '.').to_lowercase());
    if sentences.old == sentences.new && words.old.is_message() {
        let title = format!("capitals or full stops: {}", titles::in_context(lines, first_edit));
        return Some(Description::new(Label::known_by(ChangeKind::Text, &"capitals"), title));
    }
    if solid.old != solid.new {
        return None;
    }
    let counts = marks.map(|marks| marks.into_iter().counts());
    let lost = Pair::from_fn(|side| {
        let is_lost = |(mark, count): &(&&[u8], &usize)| counts[side.other()].get(*mark).unwrap_or(&0) < *count;
        counts[side].iter().filter(is_lost).map(|(mark, _)| *mark).collect::<BTreeSet<_>>()
    });
    let title = titles::of_short_lines(lines).unwrap_or_else(|| titles::in_context(lines, first_edit));
    Some(Description::new(Label::known_by(ChangeKind::Text, &("marks", &lost.old, &lost.new)), title))
}

pub(super) fn spacing() -> Description {
    Description::new(Label::shaped(ChangeKind::Minor, &"spacing"), "spacing changed")
}

pub(super) fn respelt(changed: Pair<&[u8]>) -> Option<Description> {
    let title = || format!("spelling: {} → {}", excerpt(changed.old), excerpt(changed.new));
    are_spellings(changed.old, changed.new)
        .then(|| Description::new(Label::known_by(ChangeKind::Text, &"spelling"), title()))
}

/// `label` is that of the whole line.
fn describe_edit(words: &Pair<Words>, edit: &Pair<Range<usize>>, is_message: bool, mut label: Label) -> Description {
    let lines = words.as_ref().map(|words| words.line);
    let changed = Pair::from_fn(|side| lines[side][edit[side].clone()].trim_ascii());
    if changed.old == changed.new {
        return spacing();
    }
    if let Some(described) = respelt(changed) {
        return described;
    }
    let within = |classes: &[Class]| Pair::from_fn(|side| words[side].within(edit[side].clone(), classes));
    let named = within(&[Class::Wording, Class::Name]);
    let is_value = named.iter().all(Vec::is_empty) && within(&[Class::Value]).iter().all(|values| !values.is_empty());
    let title = if is_value { titles::of_value(lines, edit) } else { titles::of_words(lines, edit) };
    let wording = within(&[Class::Wording]);
    let has_wording = wording.iter().any(|words| !words.is_empty());
    if !is_message {
        if has_wording && label.kind == ChangeKind::Answer {
            label.shape = Fingerprint::of(&(&wording.old, &wording.new));
            let is_whole_answer = words.iter().all(|words| words.all(&WORDS).len() <= 1);
            label.wordings.extend([label.shape].into_iter().filter(|_| !is_whole_answer));
        } else {
            label.wordings.extend(other_form(words, edit));
        }
        return Description::new(label, title);
    }
    if has_wording {
        label.wordings =
            [named, wording].iter().map(|words| Fingerprint::of(&(&words.old, &words.new))).dedup().collect();
        return Description::new(label, title);
    }
    // What changed has no words of its own, so it is known by those around it.
    let before = words.old.within(0..edit.old.start, &[Class::Wording]);
    let after = words.old.within(edit.old.end..lines.old.len(), &[Class::Wording]);
    let marks = within(&[Class::Mark]);
    for count_before in [2, 1, 0] {
        let before = before.len().checked_sub(count_before).map(|start| &before[start..]);
        if let Some(around) = before.zip(after.get(..2 - count_before)) {
            label.wordings.push(Fingerprint::of(&("beside", around, is_value, &marks.old, &marks.new)));
        }
    }
    if is_value {
        label.wordings.extend(other_form(words, edit));
        label.kind = ChangeKind::Value;
    }
    Description::new(label, title)
}

/// The wording of a value that is much the same, and is written in another form.
fn other_form(words: &Pair<Words>, edit: &Pair<Range<usize>>) -> Option<Fingerprint> {
    let lines = words.as_ref().map(|words| words.line);
    let changed = Pair::from_fn(|side| lines[side][edit[side].clone()].trim_ascii());
    if let Pair { old: Some(old), new: Some(new) } = changed.map(number) {
        let is_fraction = changed.iter().any(|text| text.contains(&b'.'));
        // After a word, `1.10` may be no number at all, but a version.
        let may_be_name = old == new && !words.old.wording().is_empty();
        let is_close = is_fraction && !may_be_name && (old - new).abs() <= 1e-12 * old.abs();
        return is_close.then(|| Fingerprint::of(&("digits", old == new)));
    }
    // Such as a date, a time or an address.
    let field = |side: Side| {
        let start = lines[side][..edit[side].start].rfind_byteset(b" \t\"").map_or(0, |space| space + 1);
        lines[side][start..].fields().next().unwrap_or_default()
    };
    let forms = Pair::from_fn(|side| without_numbers(field(side)));
    let is_compound = |form: &Vec<u8>| {
        form.iter().filter(|byte| **byte == b'0').count() >= 3 && form.iter().all(|byte| b"0-+:/.TZ\",".contains(byte))
    };
    (forms.old != forms.new
        && forms.iter().all(|form| form.contains(&b':') || form.contains(&b'/'))
        && forms.iter().all(is_compound))
    .then(|| Fingerprint::of(&("form", &forms.old, &forms.new)))
}
