//! The clues in the changes of one section, line by line.

use std::ops::Range;

use bstr::ByteSlice;

use super::cells::SectionTables;
use super::lines::SectionFacts;
use super::{Description, Label, notation};
use crate::compare::changes::Extent;
use crate::compare::render::exit_line;
use crate::compare::tokens::{is_word, line_count, tokens, without_numbers};
use crate::compare::{Change, Channel, Part, Section};
use crate::model::{ChangeKind, Exit, Fingerprint, Pair, Severity, Side, text};

/// The lines past so many are not looked into, and make one signature.
const MOST_LINES: usize = 2000;

/// What is told of each of `changes`, which are all those of `section`, line by line.
pub(super) fn describe(section: &Section, changes: &[Change], facts: &SectionFacts) -> Vec<Vec<Description>> {
    let texts = Pair { old: section.old.as_slice(), new: &section.new };
    let is_rewrapped =
        line_count(texts.old) != line_count(texts.new) && texts.old.fields().flatten().eq(texts.new.fields().flatten());
    let tables = SectionTables::of(texts);
    let is_same_line = |one: &Change, next: &Change| one.extent != Extent::Whole && one.lines == next.lines;
    let is_blank = |change: &Change| {
        Side::BOTH.iter().all(|side| texts[*side][change.lines[*side].clone()].trim_ascii().is_empty())
    };
    let mut described = Vec::new();
    let mut notations = Vec::new();
    for (index, line) in changes.chunk_by(is_same_line).enumerate() {
        let mut of_line = match &line[0] {
            first if first.extent == Extent::Whole => vec![whole(first, section)],
            first if is_rewrapped && !is_blank(first) => {
                vec![
                    Description::new(Label::shaped(ChangeKind::Minor, &"line breaks"), "other line breaks");
                    line.len()
                ]
            }
            _ if index >= MOST_LINES => vec![super::many(); line.len()],
            _ => describe_line(texts, line, &tables, facts),
        };
        for (described, change) in of_line.iter_mut().zip(line) {
            if !section.part.is_output() {
                described.label = in_file(&described.label, change, section, &tables);
            }
            described.title = with_place(&described.title, change, section);
            described.line_title = described.line_title.as_ref().map(|title| with_place(title, change, section));
        }
        described.push(of_line);
        let lines = Pair::from_fn(|side| &texts[side][line[0].lines[side].clone()]);
        let is_unlike = matches!(line[0].extent, Extent::Replacement { .. }) || lines.iter().any(|it| it.is_empty());
        notations.push((is_unlike && index < MOST_LINES).then(|| notation::of(lines)));
    }
    if section.part.is_output() {
        notation::mark_rewritten(&notations, &mut described);
    }
    described
}

fn describe_line(
    texts: Pair<&[u8]>,
    changes: &[Change],
    tables: &SectionTables,
    facts: &SectionFacts,
) -> Vec<Description> {
    let first = &changes[0];
    let lines = Pair::from_fn(|side| &texts[side][first.lines[side].clone()]);
    let within = |change: &Change| {
        let bytes = Pair { old: &change.old, new: &change.new };
        Pair::from_fn(|side| shifted(bytes[side], first.lines[side].start))
    };
    let edits: Vec<_> = changes.iter().map(within).collect();
    let described = match first.extent {
        _ if lines.old.is_empty() => facts.one_sided(lines.new, Side::New),
        _ if lines.new.is_empty() => facts.one_sided(lines.old, Side::Old),
        Extent::InFrame => return facts.edited(lines, &edits),
        Extent::Replacement { is_alone } => match tables.edited(&first.lines, &edits) {
            Some(described) if is_alone || described[0].label.kind == ChangeKind::Text => return described,
            _ if is_alone && lines.iter().all(|line| line.len() < 200) && edits.len() == 1 => {
                return facts.edited(lines, &edits);
            }
            _ => facts.replaced(lines, is_alone),
        },
        _ => return tables.edited(&first.lines, &edits).unwrap_or_else(|| facts.edited(lines, &edits)),
    };
    vec![described; changes.len()]
}

fn shifted(bytes: &Range<usize>, start: usize) -> Range<usize> {
    bytes.start - start..bytes.end - start
}

/// A change that is not within a line keeps the title that it was found with.
fn whole(change: &Change, section: &Section) -> Description {
    let pattern = &change.patterns[0];
    let is_status = section.part.channel() == Some(Channel::Exit);
    let success = exit_line(Exit::SUCCESS);
    let has_succeeded = [&section.old, &section.new].iter().any(|text| text.trim_ascii() == success.as_bytes());
    let label = match change.severity {
        _ if change.is_of_ending => Label::known_by(ChangeKind::Ending, pattern),
        // Any command can begin or cease to fail, each for its own reason.
        _ if is_status && has_succeeded => Label::shaped(ChangeKind::Status, pattern),
        _ if is_status => Label::known_by(ChangeKind::Status, pattern),
        Severity::Layout => Label::known_by(ChangeKind::Frame, pattern),
        _ => Label::shaped(ChangeKind::Text, pattern),
    };
    Description::new(label, &change.title)
}

/// A change in a file has no command. It is known by the kind of file, and by its column, its field or its words.
fn in_file(label: &Label, change: &Change, section: &Section, tables: &SectionTables) -> Label {
    if label.kind == ChangeKind::Ending {
        return label.clone();
    }
    let file = match &section.part {
        Part::Entry(file) | Part::File(file) => without_numbers(file.path.rsplit_str("/").next().unwrap_or_default()),
        _ => section.title.clone().into_bytes(),
    };
    let is_absent = |text: &[u8]| text.is_empty() || (text == b"absent\n" && matches!(section.part, Part::Entry(_)));
    if is_absent(&section.old) || is_absent(&section.new) {
        let change = if is_absent(&section.old) { "added" } else { "gone" };
        return Label::known_by(ChangeKind::File(change.to_owned()), &(file, change));
    }
    let key = match &label.kind {
        _ if change.extent == Extent::Whole => Fingerprint::of(&(&change.title, "whole")),
        _ if change.lines.old.is_empty() => Fingerprint::of(&(1, tables.shared_header(Side::New, change.new.start))),
        _ if change.lines.new.is_empty() => Fingerprint::of(&(-1, tables.shared_header(Side::Old, change.old.start))),
        ChangeKind::Value | ChangeKind::Answer | ChangeKind::Row => {
            Fingerprint::of(&field_name(&section.old[change.lines.old.start..change.old.start]))
        }
        _ => label.wordings.last().copied().unwrap_or(label.shape),
    };
    let kind = match label.kind {
        ChangeKind::Answer | ChangeKind::Row if change.is_numeric() => ChangeKind::Value,
        _ => label.kind.clone(),
    };
    Label::known_by(kind, &(file, key))
}

/// The last word before a value, and how many values stand between the two.
fn field_name(before: &[u8]) -> (Option<&[u8]>, usize) {
    let words: Vec<_> = tokens(before).map(|token| &before[token]).filter(|token| is_word(token)).collect();
    let values = words.iter().rev().take_while(|word| word.iter().any(u8::is_ascii_digit)).count();
    (words.iter().rev().nth(values).copied(), values)
}

fn with_place(title: &str, change: &Change, section: &Section) -> String {
    match section.part.channel() {
        _ if change.is_of_ending => title.to_owned(),
        _ if !section.part.is_output() => {
            format!("{}: {title}", text::shortened_in_middle(&text::visible(&change.site), 40))
        }
        Some(channel @ (Channel::ServerLog | Channel::TerminalState)) => format!("{}: {title}", channel.name()),
        Some(Channel::Stderr) => format!("{title}, on stderr"),
        _ => title.to_owned(),
    }
}
