//! The lines of one row of a diff as harmless text, in pieces that say what changed. Every view of a diff draws these.

use std::ops::Range;

use anstyle::Style;
use bstr::ByteSlice;
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::normalization;
use crate::compare::{ColourChange, Row, RowKind, Section, changed_words};
use crate::model::text::{shortened, visible};
use crate::model::{Pair, Side};
use crate::terminal::Coloured;

const TAB_STOP: usize = 8;
/// An abridged line that is longer than this is cut down to the stretches around its changes.
const LONG_LINE: usize = 400;
const AROUND_CHANGE: usize = 60;
const MOST_ABRIDGED_CHANGES: usize = 500;
const MOST_COLOURS_NAMED: usize = 3;

/// How tabs and the codes of colours are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// As a terminal would show them.
    #[default]
    Readable,
    /// As pictures such as `␉` and `␛[31m`, so that every byte can be told.
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Whole,
    Abridged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    None,
    Changed,
    /// The change is of another group than the one that is shown.
    ChangedByOther,
    /// Only its colour changed.
    Recoloured,
    /// Gristmill's own words about the line.
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: String,
    pub emphasis: Emphasis,
    /// The one that the subject gave it.
    pub style: Style,
    /// The bytes of the section's text that it stands for. None for Gristmill's own words and marks.
    pub source: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownLine {
    pub number: usize,
    pub pieces: Vec<Piece>,
}

impl ShownLine {
    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// Without any remarks.
    pub fn width(&self) -> usize {
        self.pieces.iter().filter(|piece| piece.emphasis != Emphasis::Remark).map(|piece| piece.text.width()).sum()
    }

    pub fn remark(&mut self, words: &str) {
        self.add_own_words(format!(" ‹{words}›"), Emphasis::Remark);
    }

    pub(super) fn add_own_words(&mut self, text: String, emphasis: Emphasis) {
        let end = self.pieces.last().map_or(0, |last| last.source.end);
        self.pieces.push(Piece { text, emphasis, style: Style::new(), source: end..end });
    }
}

/// A stretch of a line without its codes that stands out.
struct Stretch {
    bytes: Range<usize>,
    emphasis: Emphasis,
}

/// What differs between two lines, of which one became the other.
#[derive(Default)]
struct Edit {
    stretches: Pair<Vec<Stretch>>,
    /// What changed that the text does not show.
    remarks: Vec<String>,
}

pub fn shown_lines(section: &Section, row: &Row, spelling: Spelling, length: Length) -> Pair<Option<ShownLine>> {
    let texts = section.texts();
    let read = if spelling == Spelling::Readable { Coloured::read } else { Coloured::verbatim };
    let lines = Pair::from_fn(|side| row.lines[side].as_ref().map(|line| read(texts[side], line.bytes.clone())));
    let edit = match (&lines.old, &lines.new) {
        (Some(old), Some(new)) if row.kind == RowKind::Edited => Edit::between(Pair { old, new }, texts, length),
        _ if row.is_changed() => Edit { stretches: lines.as_ref().map(blank_line), remarks: Vec::new() },
        _ => Edit::default(),
    };
    Pair::from_fn(|side| {
        let line = lines[side].as_ref()?;
        let mut writer = Writer { line, spelling, column: 0, pieces: Vec::new() };
        writer.write_line(&edit.stretches[side], length);
        let mut shown = ShownLine { number: row.lines[side].as_ref()?.number, pieces: writer.pieces };
        let has_end = |line: &Coloured| line.text.ends_with(b"\n");
        if !has_end(line) && lines[side.other()].as_ref().is_some_and(has_end) {
            shown.add_own_words("‹no newline›".to_owned(), Emphasis::Changed);
        }
        if side == Side::New && !edit.remarks.is_empty() {
            shown.remark(&edit.remarks.join("; "));
        }
        if row.kind == RowKind::Unrelated && line.has_codes() && line.text.trim_ascii().is_empty() {
            shown.remark("only colour codes");
        }
        Some(shown)
    })
}

/// A line of only spaces and tabs that came or went would look like an empty one.
fn blank_line(line: &Option<Coloured>) -> Vec<Stretch> {
    let blank = line.iter().filter(|line| line.text.trim_ascii().is_empty());
    blank.map(|line| Stretch { bytes: 0..line.text.len(), emphasis: Emphasis::Changed }).collect()
}

impl Edit {
    fn between(lines: Pair<&Coloured>, texts: Pair<&[u8]>, length: Length) -> Self {
        let mut changes = changed_words(lines.map(|line| line.text.as_slice()));
        if length == Length::Abridged && changes.len() > MOST_ABRIDGED_CHANGES {
            let rest = changes.split_off(MOST_ABRIDGED_CHANGES);
            changes.push(Pair::from_fn(|side| rest[0][side].start..rest[rest.len() - 1][side].end));
        }
        let mut edit = Self::default();
        let mut colours = Vec::new();
        let mut has_other_codes = false;
        let mut done = Pair { old: 0, new: 0 };
        let ends = lines.map(|line| line.text.len()..line.text.len());
        for change in changes.iter().chain([&ends]) {
            let equal = Pair::from_fn(|side| done[side]..change[side].start);
            for colour in ColourChange::all(lines, &equal) {
                edit.add(&colour.bytes, Emphasis::Recoloured);
                colours.push(colour);
            }
            has_other_codes = has_other_codes || codes_differ(lines, texts, &equal);
            edit.add(change, Emphasis::Changed);
            done = change.as_ref().map(|bytes| bytes.end);
        }
        let has_codes = lines.iter().any(|line| line.has_codes());
        if !colours.is_empty() {
            edit.remarks.push(colours_in_words(&colours));
        } else if has_other_codes || (has_codes && changes.is_empty()) {
            edit.remarks.push("other codes for the same colours".to_owned());
        }
        edit.remarks.extend(normalization::change_in_words(lines.map(|line| line.text.as_slice())));
        edit
    }

    fn add(&mut self, bytes: &Pair<Range<usize>>, emphasis: Emphasis) {
        for side in Side::BOTH {
            self.stretches[side].push(Stretch { bytes: bytes[side].clone(), emphasis });
        }
    }
}

/// Whether other codes stand within some equal text. Those at its edges belong to the changes there.
fn codes_differ(lines: Pair<&Coloured>, texts: Pair<&[u8]>, equal: &Pair<Range<usize>>) -> bool {
    let codes = |side: Side| {
        let start = equal[side].start;
        let within = lines[side].codes_before(start + 1..equal[side].end);
        within.map(move |code| (code.offset - start, &texts[side][code.source]))
    };
    !codes(Side::Old).eq(codes(Side::New))
}

/// `colour of null: black → bright black`
fn colours_in_words(changes: &[ColourChange]) -> String {
    let kinds: Vec<_> = changes.iter().unique_by(|change| [change.styles.old, change.styles.new]).collect();
    let in_words = |change: &&ColourChange| {
        let text = if change.text.is_empty() { "spaces".to_owned() } else { shortened(&visible(&change.text), 20) };
        format!("{text}: {}", change.described())
    };
    let mut words = format!("colour of {}", kinds.iter().take(MOST_COLOURS_NAMED).map(in_words).join("; of "));
    if kinds.len() > MOST_COLOURS_NAMED {
        words.push_str(&format!("; and {} more", kinds.len() - MOST_COLOURS_NAMED));
    }
    words
}

/// Cuts one line into pieces.
struct Writer<'a> {
    line: &'a Coloured,
    spelling: Spelling,
    column: usize,
    pieces: Vec<Piece>,
}

impl Writer<'_> {
    fn write_line(&mut self, stretches: &[Stretch], length: Length) {
        let end = self.line.text.strip_suffix(b"\n").unwrap_or(&self.line.text).len();
        let is_cut = length == Length::Abridged && end > LONG_LINE;
        let kept = |bytes: usize| if is_cut { bytes } else { end };
        let kept_of_equal = kept(if stretches.is_empty() { LONG_LINE } else { AROUND_CHANGE });
        let mut done = 0;
        for stretch in stretches {
            let bytes = stretch.bytes.start.min(end)..stretch.bytes.end.min(end);
            self.write_ends(done..bytes.start, kept_of_equal, Emphasis::None);
            done = bytes.end;
            self.write_ends(bytes, kept(LONG_LINE), stretch.emphasis);
        }
        self.write_ends(done..end, kept_of_equal, Emphasis::None);
    }

    /// Writes the first and the last `kept` of `bytes`, or all if that leaves little out.
    fn write_ends(&mut self, bytes: Range<usize>, kept: usize, emphasis: Emphasis) {
        if bytes.len() <= 2 * kept + 20 {
            return self.write(bytes, emphasis);
        }
        let left_out = self.character_start(bytes.start + kept)..self.character_start(bytes.end - kept);
        self.write(bytes.start..left_out.start, emphasis);
        self.push(format!("‹{} bytes›", left_out.len()), left_out.clone(), emphasis);
        self.write(left_out.end..bytes.end, emphasis);
    }

    fn character_start(&self, offset: usize) -> usize {
        let is_continuation = |at: &usize| self.line.text[*at] & 0xc0 == 0x80;
        (offset.saturating_sub(3)..=offset).rfind(|at| !is_continuation(at)).unwrap_or(offset)
    }

    fn write(&mut self, bytes: Range<usize>, emphasis: Emphasis) {
        let line = self.line;
        let edges = line.codes_before(bytes.clone()).map(|code| code.offset);
        for (start, end) in [bytes.start].into_iter().chain(edges).chain([bytes.end]).dedup().tuple_windows() {
            let text = self.spelt(&line.text[start..end], emphasis);
            self.push(text, start..end, emphasis);
        }
    }

    fn spelt(&self, bytes: &[u8], emphasis: Emphasis) -> String {
        if self.spelling == Spelling::Exact {
            return visible(bytes);
        }
        let mut text = String::new();
        let mut column = self.column;
        for (index, cell) in bytes.split_str("\t").enumerate() {
            if index > 0 {
                let width = TAB_STOP - column % TAB_STOP;
                text.push_str(&format!("{:width$}", if emphasis == Emphasis::Changed { "⇥" } else { "" }));
                column += width;
            }
            let cell = visible(cell);
            column += cell.width();
            text.push_str(&cell);
        }
        text
    }

    fn push(&mut self, text: String, bytes: Range<usize>, emphasis: Emphasis) {
        self.column += text.width();
        let source = self.line.source_of(bytes.start)..self.line.source_of(bytes.end - 1) + 1;
        self.pieces.push(Piece { text, emphasis, style: self.line.style_at(bytes.start), source });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::{Part, align_by_likeness};

    /// The first row, with what changed in brackets.
    fn shown(old: &str, new: &str, spelling: Spelling) -> [String; 2] {
        let section = Section::titled(String::new(), Part::Banner, Pair { old, new });
        let row = align_by_likeness(&section.old, &section.new).row(0);
        let lines = shown_lines(&section, &row, spelling, Length::Abridged);
        let marked = |piece: &Piece| match piece.emphasis {
            Emphasis::Changed | Emphasis::Recoloured => format!("[{}]", piece.text),
            _ => piece.text.clone(),
        };
        Side::BOTH.map(|side| lines[side].iter().flat_map(|line| &line.pieces).map(marked).collect())
    }

    #[test]
    fn a_tab_reaches_its_stop_and_is_marked_only_where_it_changed() {
        let [old, new] = shown("日本\tb\tc\n", "日本\tb c\n", Spelling::Readable);
        assert_eq!(old, "日本    b[⇥      ]c");
        assert_eq!(new, "日本    b[ ]c");
        assert_eq!(shown("a\tb\n", "a\tc\n", Spelling::Exact), ["a␉[b]", "a␉[c]"]);
    }

    #[test]
    fn a_change_of_colour_is_said_in_words_also_beside_a_change_of_text() {
        let [old, new] = shown("\x1b[31mok\x1b[0m 1\n", "\x1b[1;32mok\x1b[0m 2\n", Spelling::Readable);
        assert_eq!(old, "[ok] [1]");
        assert_eq!(new, "[ok] [2] ‹colour of ok: red → bold green›");
    }

    #[test]
    fn codes_that_differ_to_no_effect_are_not_hidden() {
        let [_, new] = shown("\x1b[31mok\x1b[0m", "\x1b[31mok\x1b[m", Spelling::Readable);
        assert_eq!(new, "ok ‹other codes for the same colours›");
        assert_eq!(shown("", "\x1b[0m", Spelling::Readable)[1], " ‹only colour codes›");
    }

    #[test]
    fn a_long_line_keeps_what_is_around_its_change() {
        let filler = "é ".repeat(1000);
        let [_, new] = shown(&format!("{filler}old\n"), &format!("{filler}new\n"), Spelling::Readable);
        assert_eq!(new, format!("{0}‹2880 bytes›{0}[new]", "é ".repeat(20)));
    }
}
