//! Sections aligned into rows, and the rows cut into stretches. Built off the drawing thread.

use std::ops::Range;

use itertools::Itertools;
use regex::bytes::Regex;

use crate::compare::{self, Aligned, Channel, Part, Section, align};

/// Equal lines that stay in sight on each side of a change.
const CONTEXT: usize = 3;
/// A fold that hid fewer lines would save nothing.
const SHORTEST_FOLD: usize = 4;
const COARSE: &str = "This diff is coarse: time ran out, so some lines that it marks may be equal.";

pub(super) enum Row<'a> {
    Heading(&'a Heading),
    /// A line of the script that a command's grain ran.
    Script(&'a str),
    /// Harmless text that is no part of what was compared.
    Remark(&'a str),
    Lines(usize, compare::Row),
}

pub(super) struct Heading {
    pub title: String,
    /// Whether anything below it does.
    pub differs: bool,
    /// Whether it names one channel of the grain above it.
    pub is_channel: bool,
}

/// What rows are made from: one row, or all the lines of a section.
enum Piece {
    Heading(Heading),
    Script(String),
    Remark(String),
    Lines(usize, Aligned),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Equal rows, of which this many are lines.
    Fold(usize),
    /// The lines of each side stand in its first rows.
    Change {
        removed: usize,
        added: usize,
    },
}

pub(super) struct Stretch {
    pub rows: Range<usize>,
    pub kind: Kind,
}

/// One text, or two side by side.
#[derive(Default)]
pub(super) struct Document {
    pub sections: Vec<Section>,
    /// Each with its first row.
    pieces: Vec<(usize, Piece)>,
    pub stretches: Vec<Stretch>,
    /// The indexes of the stretches that are changes.
    pub changes: Vec<usize>,
    /// What stands above each column. With one name, only the new side is shown.
    pub sides: Vec<String>,
    /// How many digits the highest line number has.
    pub digits: usize,
}

/// The channel of a section that belongs to a command's grain.
fn script_channel(section: &Section) -> Option<Channel> {
    section.part.channel().filter(|_| section.script.is_some())
}

fn first_lines_in_sight(section: &Section, has_heading_in_sight: bool) -> usize {
    match section.script {
        // Right below the heading, a fold that runs on into the next grains would seem to be this channel's.
        Some(_) if has_heading_in_sight && !section.differs() => CONTEXT,
        // In a dialogue, a grain's first line is its command.
        None if section.part.is_output() && section.differs() => 1,
        _ => 0,
    }
}

impl Document {
    pub fn new(sides: Vec<String>, remarks: Vec<String>, sections: Vec<Section>) -> Self {
        let mut this = Self { sides, digits: 2, ..Self::default() };
        for remark in remarks {
            this.add_row(Piece::Remark(remark), Kind::Plain);
        }
        let folds = sections.iter().any(Section::differs);
        let is_same_script =
            |one: &Section, next: &Section| one.script.is_some() && one.part.stage() == next.part.stage();
        let mut index = 0;
        for grain in sections.chunk_by(is_same_script) {
            // The headings of a grain that differs stay in sight, to say which of its channels are equal.
            let stands_out = grain.iter().any(|section| section.differs() || section.remark.is_some());
            let kind = if !folds || stands_out { Kind::Plain } else { Kind::Fold(0) };
            this.add_script(grain, kind);
            for section in grain {
                this.add_titles(section, kind);
                let head = if folds { first_lines_in_sight(section, stands_out) } else { usize::MAX };
                this.add_lines(index, section, head);
                index += 1;
            }
        }
        for stretch in this.stretches.iter_mut().filter(|it| matches!(it.kind, Kind::Fold(..SHORTEST_FOLD))) {
            stretch.kind = Kind::Plain;
        }
        let changes = this.stretches.iter().positions(|stretch| matches!(stretch.kind, Kind::Change { .. })).collect();
        Self { sections, changes, ..this }
    }

    /// Adds the title and the script that the sections of a command's grain share.
    fn add_script(&mut self, grain: &[Section], kind: Kind) {
        let first = &grain[0];
        let Some(channel) = script_channel(first) else { return };
        let title = first.title.strip_suffix(&format!(", {}", channel.name())).unwrap_or(&first.title);
        let heading =
            Heading { title: title.to_owned(), differs: grain.iter().any(Section::differs), is_channel: false };
        self.add_row(Piece::Heading(heading), kind);
        for line in first.script_lines() {
            self.add_row(Piece::Script(line), if kind == Kind::Plain { kind } else { Kind::Fold(1) });
        }
    }

    fn add_titles(&mut self, section: &Section, kind: Kind) {
        let channel = script_channel(section);
        let title = channel.map_or(section.title.as_str(), |channel| channel.name());
        if !title.is_empty() {
            let heading =
                Heading { title: title.to_owned(), differs: section.differs(), is_channel: channel.is_some() };
            self.add_row(Piece::Heading(heading), kind);
        }
        if let Some(remark) = &section.remark {
            self.add_row(Piece::Remark(remark.clone()), kind);
        }
    }

    /// The first `head` lines stay in sight, even if they are equal.
    fn add_lines(&mut self, index: usize, section: &Section, mut head: usize) {
        let aligned = align(&section.old, &section.new);
        if aligned.coarse {
            self.add_row(Piece::Remark(COARSE.to_owned()), Kind::Plain);
        }
        let (first, mut done) = (self.row_count(), 0);
        for (rows, [removed, added]) in aligned.changes() {
            self.add_equal(rows.start - done, head, CONTEXT);
            self.extend(rows.len(), Kind::Change { removed, added });
            (done, head) = (rows.end, CONTEXT);
        }
        self.add_equal(aligned.row_count() - done, head, 0);
        self.digits = self.digits.max(aligned.row_count().to_string().len());
        self.pieces.push((first, Piece::Lines(index, aligned)));
    }

    fn add_row(&mut self, piece: Piece, kind: Kind) {
        self.pieces.push((self.row_count(), piece));
        self.extend(1, kind);
    }

    /// Adds `count` equal lines, of which the first `head` and the last `tail` stay in sight.
    fn add_equal(&mut self, count: usize, head: usize, tail: usize) {
        let head = head.min(count);
        let folded = (count - head).saturating_sub(tail);
        self.extend(head, Kind::Plain);
        self.extend(folded, Kind::Fold(folded));
        self.extend(count - head - folded, Kind::Plain);
    }

    /// Adds `count` rows to the last stretch, or as a new one.
    fn extend(&mut self, count: usize, kind: Kind) {
        let rows = self.row_count()..self.row_count() + count;
        match (self.stretches.last_mut(), kind) {
            _ if count == 0 => {}
            (Some(Stretch { rows: last, kind: Kind::Plain }), Kind::Plain) => last.end = rows.end,
            (Some(Stretch { rows: last, kind: Kind::Fold(lines) }), Kind::Fold(more)) => {
                (last.end, *lines) = (rows.end, *lines + more);
            }
            _ => self.stretches.push(Stretch { rows, kind }),
        }
    }

    pub fn row_count(&self) -> usize {
        self.stretches.last().map_or(0, |last| last.rows.end)
    }

    pub fn row(&self, row: usize) -> Row<'_> {
        match &self.pieces[self.pieces.partition_point(|(first, _)| *first <= row) - 1] {
            (_, Piece::Heading(heading)) => Row::Heading(heading),
            (_, Piece::Script(line)) => Row::Script(line),
            (_, Piece::Remark(remark)) => Row::Remark(remark),
            (first, Piece::Lines(section, aligned)) => Row::Lines(*section, aligned.row(row - first)),
        }
    }

    pub fn is_single(&self) -> bool {
        self.sides.len() < 2
    }

    /// The number and the bytes of a row's old line and of its new one.
    pub fn lines(&self, row: usize) -> [Option<(usize, &[u8])>; 2] {
        let Row::Lines(section, row) = self.row(row) else { return [None, None] };
        let section = &self.sections[section];
        [(&row.old, &section.old), (&row.new, &section.new)]
            .map(|(line, text)| line.as_ref().map(|line| (line.number, &text[line.bytes.clone()])))
    }

    /// The index of the stretch that holds `row`.
    pub fn stretch_of(&self, row: usize) -> usize {
        self.stretches.partition_point(|stretch| stretch.rows.end <= row)
    }

    /// The first change of `part` that reaches past these offsets in its two texts.
    pub fn change_at(&self, part: &Part, [old, new]: [usize; 2]) -> Option<usize> {
        self.changes.iter().position(|stretch| {
            self.stretches[*stretch].rows.clone().any(|row| {
                let Row::Lines(section, row) = self.row(row) else { return false };
                let is_past = |line: &Option<compare::Line>, at| line.as_ref().is_some_and(|line| line.bytes.end > at);
                self.sections[section].part == *part && (is_past(&row.old, old) || is_past(&row.new, new))
            })
        })
    }

    pub fn rows_matching(&self, pattern: &Regex) -> Vec<usize> {
        let matches = |row: &usize| match self.row(*row) {
            Row::Script(line) => pattern.is_match(line.as_bytes()),
            _ => self.lines(*row).iter().flatten().any(|(_, line)| pattern.is_match(line)),
        };
        (0..self.row_count()).filter(matches).collect()
    }
}
