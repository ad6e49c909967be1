//! Sections aligned into rows, and the rows cut into stretches.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::bytes::Regex;

use crate::compare::{self, Aligned, Section};
use crate::model::Side;
use crate::report::line::Spelling;
use crate::report::owners::{Owner, Owners};
use crate::report::tables::{ChangedTable, table_at};
use crate::terminal::Coloured;

pub(super) enum Row<'a> {
    Heading(&'a Heading),
    /// A line of the script that a command's grain ran.
    Script(&'a str),
    /// Harmless text that is no part of what was compared.
    Remark(&'a str),
    Lines(&'a Body, compare::Row),
}

pub(super) struct Heading {
    pub title: String,
    /// Whether anything below it does.
    pub differs: bool,
    /// Whether it names one channel of the grain above it.
    pub is_channel: bool,
}

/// The lines of one section.
pub(super) struct Body {
    pub section: Section,
    /// Its own rows are counted from this one of the document.
    pub first_row: usize,
    pub aligned: Aligned,
    pub tables: Vec<ChangedTable>,
    pub owners: Owners,
}

impl Body {
    /// The table that holds this row of the document.
    pub fn table_at(&self, row: usize) -> Option<&ChangedTable> {
        table_at(&self.tables, row - self.first_row)
    }
}

/// What rows are made from: one row, or all the lines of a section.
pub(super) enum Piece {
    Heading(Heading),
    Script(String),
    Remark(String),
    Lines(Box<Body>),
}

/// One line of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LinePlace {
    pub row: usize,
    pub side: Side,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// Equal rows, of which this many are lines.
    Fold(usize),
    Change(Change),
}

/// Changed rows that stand together and have one owner.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Change {
    /// `None` if that is not known, as in a text other than the one that was compared.
    pub owner: Option<Owner>,
    pub removed: usize,
    pub added: usize,
    /// For a table or a long change, the order of its lines in one column, each right above its new form. If this is
    /// empty, the removed lines come first.
    pub interleaved: Vec<LinePlace>,
}

pub(super) struct Stretch {
    pub rows: Range<usize>,
    pub kind: Kind,
}

/// A move from one change to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub is_forward: bool,
    /// Whether it also stops at what is decided, and at the changes of other groups.
    pub visits_all: bool,
}

impl Step {
    pub const NEXT: Self = Self { is_forward: true, visits_all: false };
    pub const PREVIOUS: Self = Self { is_forward: false, visits_all: false };

    pub fn visits(self, owner: Option<Owner>) -> bool {
        self.visits_all || owner.is_none_or(Owner::is_open)
    }

    /// The index of the nearest of `len` things past `from` that it visits.
    pub fn take(self, from: usize, len: usize, owner_of: impl Fn(usize) -> Option<Owner>) -> Option<usize> {
        let is_visited = |index: &usize| self.visits(owner_of(*index));
        if self.is_forward { (from + 1..len).find(is_visited) } else { (0..from).rfind(is_visited) }
    }

    /// Where it lands as it enters `len` things: on one that it visits, or else on one of the group that is shown.
    pub fn land(self, len: usize, owner_of: impl Fn(usize) -> Option<Owner>) -> Option<usize> {
        let distance = |index: &usize| {
            let owner = owner_of(*index);
            [!self.visits(owner), !self.visits_all && owner.is_some_and(|owner| owner.is_other)]
        };
        if self.is_forward { (0..len).min_by_key(distance) } else { (0..len).rev().min_by_key(distance) }
    }
}

/// One text, or two side by side.
#[derive(Default)]
pub(super) struct Document {
    /// Each with its first row.
    pub pieces: Vec<(usize, Piece)>,
    pub stretches: Vec<Stretch>,
    /// The indexes of the stretches that are changes.
    pub changes: Vec<usize>,
    /// What stands above each column. With one name, only the new side is shown.
    pub sides: Vec<String>,
    /// How many digits the highest line number has.
    pub digits: usize,
    pub spelling: Spelling,
    /// The width of the widest table in which something changed.
    pub table_width: usize,
    /// Those of any of its changes.
    pub owners: BTreeSet<Owner>,
    /// Whether it is shown for a group, whose lines are then marked.
    pub is_of_group: bool,
}

impl Document {
    pub fn row_count(&self) -> usize {
        self.stretches.last().map_or(0, |last| last.rows.end)
    }

    fn piece(&self, row: usize) -> &Piece {
        &self.pieces[self.pieces.partition_point(|(first, _)| *first <= row) - 1].1
    }

    pub fn row(&self, row: usize) -> Row<'_> {
        match self.piece(row) {
            Piece::Heading(heading) => Row::Heading(heading),
            Piece::Script(line) => Row::Script(line),
            Piece::Remark(remark) => Row::Remark(remark),
            Piece::Lines(body) => Row::Lines(body, body.aligned.row(row - body.first_row)),
        }
    }

    pub fn body(&self, row: usize) -> Option<&Body> {
        if let Piece::Lines(body) = self.piece(row) { Some(body) } else { None }
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.pieces
            .iter()
            .filter_map(|(_, piece)| if let Piece::Lines(body) = piece { Some(&body.section) } else { None })
    }

    pub fn is_single(&self) -> bool {
        self.sides.len() < 2
    }

    pub fn has_verdicts(&self) -> bool {
        self.owners.iter().any(|owner| owner.verdict.is_some())
    }

    /// The owner of the change with this index.
    pub fn owner_of(&self, change: usize) -> Option<Owner> {
        if let Kind::Change(change) = &self.stretches[*self.changes.get(change)?].kind { change.owner } else { None }
    }

    /// The index of the stretch that holds `row`.
    pub fn stretch_of(&self, row: usize) -> usize {
        self.stretches.partition_point(|stretch| stretch.rows.end <= row)
    }

    /// The row of the header of the table that holds `row`.
    pub fn header_of(&self, row: usize) -> Option<usize> {
        let body = self.body(row)?;
        Some(body.first_row + body.table_at(row)?.header()?)
    }

    /// The line that comes at `position` when a stretch is shown in one column.
    pub fn line_in_column(&self, stretch: &Stretch, position: usize) -> LinePlace {
        let (Kind::Change(change), Some(body)) = (&stretch.kind, self.body(stretch.rows.start)) else {
            return LinePlace { row: stretch.rows.start + position, side: Side::New };
        };
        if let Some(place) = change.interleaved.get(position) {
            return *place;
        }
        let side = if position < change.removed { Side::Old } else { Side::New };
        let skipped = if side == Side::Old { position } else { position - change.removed };
        let start = stretch.rows.start - body.first_row;
        let first_line = body.aligned.lines_in(start..start)[side].start;
        LinePlace { row: body.first_row + body.aligned.row_of_line(side, first_line + skipped), side }
    }

    /// The inverse of [`Self::line_in_column`].
    pub fn position_in_column(&self, stretch: &Stretch, place: LinePlace) -> usize {
        let (Kind::Change(change), Some(body)) = (&stretch.kind, self.body(place.row)) else {
            return place.row - stretch.rows.start;
        };
        if let Some(position) = change.interleaved.iter().position(|it| *it == place) {
            return position;
        }
        let above = body.aligned.lines_in(stretch.rows.start - body.first_row..place.row - body.first_row);
        if place.side == Side::Old { above.old.len() } else { change.removed + above.new.len() }
    }

    pub fn rows_matching(&self, pattern: &Regex) -> Vec<usize> {
        let is_in = |line: &[u8]| {
            if self.spelling == Spelling::Readable && line.contains(&b'\x1b') {
                return pattern.is_match(&Coloured::read(line, 0..line.len()).text);
            }
            pattern.is_match(line)
        };
        let matches = |row: &usize| match self.row(*row) {
            Row::Script(line) => is_in(line.as_bytes()),
            Row::Lines(body, row) => Side::BOTH.into_iter().any(|side| {
                row.lines[side].as_ref().is_some_and(|line| is_in(&body.section.texts()[side][line.bytes.clone()]))
            }),
            Row::Heading(_) | Row::Remark(_) => false,
        };
        (0..self.row_count()).filter(matches).collect()
    }
}
