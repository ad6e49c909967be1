//! Building a document from its contents, off the drawing thread.

use std::ops::Range;

use itertools::Itertools;

use super::document::{Body, Change, Document, Heading, Kind, LinePlace, Piece, Stretch};
use crate::compare::{Channel, RowKind, Section, align_by_likeness};
use crate::model::Side;
use crate::report::line::Spelling;
use crate::report::owners::{Owner, Owners};
use crate::report::tables::{ChangedTable, changed_tables};

/// Equal lines that stay in sight on each side of a change.
const CONTEXT: usize = 3;
/// A fold that hid fewer lines would save nothing.
const SHORTEST_FOLD: usize = 4;
/// In one column, the new form of a line in a change of so many rows would be far from its old one.
const LONG_CHANGE: Range<usize> = 5..20_000;
const COARSE: &str = "This diff is coarse: time ran out, so some lines that it marks may be equal.";

#[derive(Default)]
pub(super) struct Contents {
    /// What stands above each column.
    pub sides: Vec<String>,
    pub remarks: Vec<String>,
    pub sections: Vec<Section>,
    /// One for each section, or none.
    pub owners: Vec<Owners>,
    pub is_of_group: bool,
    pub spelling: Spelling,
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

/// The lines of changed `rows` in one column. Unrelated lines stay together, the removed ones first.
fn each_above_its_new_form(body: &Body, rows: Range<usize>) -> Vec<LinePlace> {
    let rows: Vec<_> = rows.collect();
    let is_unrelated = |row: &usize| body.aligned.row(*row).kind == RowKind::Unrelated;
    let mut places = Vec::new();
    for block in rows.chunk_by(|one, next| is_unrelated(one) && is_unrelated(next)) {
        for side in Side::BOTH {
            let with_line = block.iter().filter(|row| body.aligned.row(**row).lines[side].is_some());
            places.extend(with_line.map(|row| LinePlace { row: body.first_row + row, side }));
        }
    }
    places
}

impl Document {
    pub fn new(contents: Contents) -> Self {
        let Contents { sides, remarks, sections, owners, is_of_group, spelling } = contents;
        let mut this = Self { sides, digits: 2, spelling, ..Self::default() };
        for remark in remarks {
            this.add_row(Piece::Remark(remark), Kind::Plain);
        }
        let folds = sections.iter().any(Section::differs);
        let is_same_script =
            |one: &Section, next: &Section| one.script.is_some() && one.part.stage() == next.part.stage();
        let grain_sizes: Vec<_> = sections.chunk_by(is_same_script).map(<[Section]>::len).collect();
        let mut sections = sections.into_iter();
        let mut owners = owners.into_iter();
        for size in grain_sizes {
            let grain: Vec<_> = sections.by_ref().take(size).collect();
            // The headings of a grain that differs stay in sight, to say which of its channels are equal.
            let stands_out = grain.iter().any(|section| section.differs() || section.remark.is_some());
            let is_folded = folds && !stands_out;
            this.add_script(&grain, is_folded);
            for section in grain {
                this.add_titles(&section, is_folded);
                let head = if folds { first_lines_in_sight(&section, stands_out) } else { usize::MAX };
                this.add_lines(section, owners.next().unwrap_or_default(), head);
            }
        }
        for stretch in this.stretches.iter_mut().filter(|it| matches!(it.kind, Kind::Fold(..SHORTEST_FOLD))) {
            stretch.kind = Kind::Plain;
        }
        this.changes = this.stretches.iter().positions(|stretch| matches!(stretch.kind, Kind::Change(_))).collect();
        this.is_of_group = is_of_group && !this.owners.is_empty();
        this
    }

    /// Adds the title and the script that the sections of a command's grain share.
    fn add_script(&mut self, grain: &[Section], is_folded: bool) {
        let first = &grain[0];
        let Some(channel) = script_channel(first) else { return };
        let title = first.title.strip_suffix(&format!(", {}", channel.name())).unwrap_or(&first.title);
        let heading =
            Heading { title: title.to_owned(), differs: grain.iter().any(Section::differs), is_channel: false };
        self.add_title(Piece::Heading(heading), is_folded);
        for line in first.script_lines() {
            self.add_row(Piece::Script(line), if is_folded { Kind::Fold(1) } else { Kind::Plain });
        }
    }

    fn add_titles(&mut self, section: &Section, is_folded: bool) {
        let channel = script_channel(section);
        let title = channel.map_or(section.title.as_str(), |channel| channel.name());
        if !title.is_empty() {
            let heading =
                Heading { title: title.to_owned(), differs: section.differs(), is_channel: channel.is_some() };
            self.add_title(Piece::Heading(heading), is_folded);
        }
        if let Some(remark) = &section.remark {
            self.add_title(Piece::Remark(remark.clone()), is_folded);
        }
    }

    /// A title is no line, so a fold does not count it.
    fn add_title(&mut self, piece: Piece, is_folded: bool) {
        self.add_row(piece, if is_folded { Kind::Fold(0) } else { Kind::Plain });
    }

    /// The first `head` lines stay in sight, even if they are equal.
    fn add_lines(&mut self, section: Section, owners: Owners, mut head: usize) {
        let aligned = align_by_likeness(&section.old, &section.new);
        if aligned.coarse {
            self.add_row(Piece::Remark(COARSE.to_owned()), Kind::Plain);
        }
        let tables = if self.spelling == Spelling::Readable { changed_tables(&section, &aligned) } else { Vec::new() };
        let body = Body { section, first_row: self.row_count(), aligned, tables, owners };
        let mut done = 0;
        for rows in body.aligned.changes() {
            self.add_equal(&body, done..rows.start, head, CONTEXT);
            done = rows.end;
            head = CONTEXT;
            self.add_changed(&body, rows);
        }
        self.add_equal(&body, done..body.aligned.row_count(), head, 0);
        self.digits = self.digits.max(body.aligned.row_count().to_string().len());
        self.table_width = body.tables.iter().map(|table| table.width).fold(self.table_width, usize::max);
        self.owners.extend(body.owners.all());
        self.pieces.push((body.first_row, Piece::Lines(Box::new(body))));
    }

    fn add_row(&mut self, piece: Piece, kind: Kind) {
        self.pieces.push((self.row_count(), piece));
        self.extend(1, kind);
    }

    /// Adds equal `rows` of `body`. The first `head`, the last `tail` and the headers of tables stay in sight.
    fn add_equal(&mut self, body: &Body, rows: Range<usize>, head: usize, tail: usize) {
        let mut start = rows.start + head.min(rows.len());
        let end = rows.end.saturating_sub(tail).max(start);
        self.extend(start - rows.start, Kind::Plain);
        let later_tables = &body.tables[body.tables.partition_point(|table| table.rows.start < start)..];
        for header in later_tables.iter().take_while(|table| table.rows.start < end).filter_map(ChangedTable::header) {
            self.extend(header - start, Kind::Fold(header - start));
            self.extend(1, Kind::Plain);
            start = header + 1;
        }
        self.extend(end - start, Kind::Fold(end - start));
        self.extend(rows.end - end, Kind::Plain);
    }

    /// Adds changed `rows` of `body`, as a change for each run of them that has one owner.
    fn add_changed(&mut self, body: &Body, rows: Range<usize>) {
        if body.owners.all().count() <= 1 {
            return self.add_change(body, rows, body.owners.of_section());
        }
        let mut start = rows.start;
        for (count, owner) in rows.map(|row| body.owners.of_row(&body.aligned.row(row))).dedup_with_count() {
            self.add_change(body, start..start + count, owner);
            start += count;
        }
    }

    fn add_change(&mut self, body: &Body, rows: Range<usize>, owner: Option<Owner>) {
        let mut interleaved = Vec::new();
        let is_in_table = [rows.start, rows.end - 1].iter().any(|row| body.table_at(body.first_row + row).is_some());
        if is_in_table || LONG_CHANGE.contains(&rows.len()) {
            interleaved = each_above_its_new_form(body, rows.clone());
        }
        let lines = body.aligned.lines_in(rows.clone());
        let change = Change { owner, removed: lines.old.len(), added: lines.new.len(), interleaved };
        self.extend(rows.len(), Kind::Change(change));
    }

    /// Adds `count` rows to the last stretch, or as a new one.
    fn extend(&mut self, count: usize, kind: Kind) {
        let rows = self.row_count()..self.row_count() + count;
        match (self.stretches.last_mut(), kind) {
            _ if count == 0 => {}
            (Some(Stretch { rows: last, kind: Kind::Plain }), Kind::Plain) => last.end = rows.end,
            (Some(Stretch { rows: last, kind: Kind::Fold(lines) }), Kind::Fold(more)) => {
                last.end = rows.end;
                *lines += more;
            }
            (_, kind) => self.stretches.push(Stretch { rows, kind }),
        }
    }
}
