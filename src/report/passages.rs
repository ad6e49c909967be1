//! The rows of a section that are worth reading: the changed ones, with a little of what is around them.

use std::ops::Range;

use super::line::{Emphasis, Length, ShownLine, Spelling, shown_lines};
use super::owners::{Owner, Owners};
use super::tables::{ChangedTable, changed_tables, table_at};
use crate::compare::{Aligned, Row, RowKind, Section, align_by_likeness};
use crate::model::{Pair, Side};

/// What to show of a section, and how.
#[derive(Clone, Copy)]
pub(super) struct Cut<'a> {
    pub spelling: Spelling,
    /// Equal rows on each side of a change.
    pub context: usize,
    pub most_lines: usize,
    /// Changes of other groups are shown only where they stand near the group's own.
    pub owners: &'a Owners,
}

pub(super) struct ShownRow {
    pub lines: Pair<Option<ShownLine>>,
    pub kind: RowKind,
    pub owners: Pair<Option<Owner>>,
    /// The width of the table that it is in.
    pub table_width: Option<usize>,
}

impl ShownRow {
    pub fn has_other_group(&self) -> bool {
        let mut pieces = self.lines.iter().flatten().flat_map(|line| &line.pieces);
        self.owners.iter().flatten().any(|owner| owner.is_other)
            || pieces.any(|piece| piece.emphasis == Emphasis::ChangedByOther)
    }
}

/// Rows that stand together.
pub(super) type Passage = Vec<ShownRow>;

#[derive(Default)]
pub(super) struct Passages {
    pub passages: Vec<Passage>,
    /// The lines for which there was no room.
    pub left_out: usize,
    /// Whether any changed lines of other groups are not shown.
    pub has_hidden_others: bool,
    /// What is left of the cut's `most_lines`.
    pub room: usize,
    /// Time ran out, so some lines that are marked as changed may be equal.
    pub is_coarse: bool,
}

impl Passages {
    pub fn of(section: &Section, cut: Cut) -> Self {
        let aligned = align_by_likeness(&section.old, &section.new);
        let tables = if cut.spelling == Spelling::Readable { changed_tables(section, &aligned) } else { Vec::new() };
        let stretches = stretches(section, &aligned, &tables, cut);
        let mut all = Self { room: cut.most_lines, is_coarse: aligned.coarse, ..Self::default() };
        all.has_hidden_others = aligned.changes().any(|change| {
            let next = stretches.get(stretches.partition_point(|rows| rows.end <= change.start));
            next.is_none_or(|rows| rows.start > change.start || rows.end < change.end)
        });
        for rows in stretches {
            let mut passage = Vec::new();
            for index in rows {
                let row = aligned.row(index);
                if all.room == 0 {
                    all.left_out += row.line_count();
                } else {
                    all.room = all.room.saturating_sub(row.line_count());
                    passage.push(shown_row(section, &row, table_at(&tables, index), cut));
                }
            }
            if !passage.is_empty() {
                all.passages.push(passage);
            }
        }
        all
    }
}

/// The rows to show, in order and apart.
fn stretches(section: &Section, aligned: &Aligned, tables: &[ChangedTable], cut: Cut) -> Vec<Range<usize>> {
    // In a dialogue, a grain's first line is its command.
    let has_command = cut.spelling == Spelling::Readable && section.script.is_none() && section.part.grain().is_some();
    let mut stretches: Vec<Range<usize>> = Vec::new();
    let mut add = |rows: Range<usize>| match stretches.last_mut() {
        Some(last) if rows.start <= last.end => last.end = last.end.max(rows.end),
        _ => stretches.push(rows),
    };
    for index in aligned.changes().flatten() {
        if cut.owners.of_row(&aligned.row(index)).is_some_and(|owner| owner.is_other) {
            continue;
        }
        let rows = index.saturating_sub(cut.context)..aligned.row_count().min(index + 1 + cut.context);
        if has_command && !aligned.row(0).is_changed() {
            add(0..1);
        }
        if let Some(header) = table_at(tables, index).and_then(ChangedTable::header).filter(|row| *row < rows.start) {
            add(header..header + 1);
        }
        add(rows);
    }
    stretches
}

fn shown_row(section: &Section, row: &Row, table: Option<&ChangedTable>, cut: Cut) -> ShownRow {
    let mut lines = shown_lines(section, row, cut.spelling, Length::Abridged);
    if row.is_changed() {
        cut.owners.attribute(&mut lines);
        mark_trailing_spaces(section, row, &mut lines);
    }
    if let Some(columns) = table.and_then(|table| table.changed_columns(section, row, &lines))
        && let Some(new) = &mut lines.new
    {
        new.remark(&columns);
    }
    let owners = Pair::from_fn(|side| cut.owners.of_line(row, side));
    ShownRow { lines, kind: row.kind, owners, table_width: table.map(|table| table.width) }
}

/// Without colour, spaces at the end of a line cannot be seen.
fn mark_trailing_spaces(section: &Section, row: &Row, lines: &mut Pair<Option<ShownLine>>) {
    let texts = section.texts();
    let contents = Pair::from_fn(|side| row.lines[side].as_ref().map(|line| &texts[side][line.bytes.clone()]));
    for side in Side::BOTH {
        let Some((shown, line)) = lines[side].as_mut().zip(contents[side]) else { continue };
        let other = contents[side.other()].filter(|_| row.kind == RowKind::Edited);
        let is_same_but_for_end = other.is_none_or(|other| other.trim_ascii_end() == line.trim_ascii_end());
        if is_same_but_for_end && line.strip_suffix(b"\n").unwrap_or(line).ends_with(b" ") {
            shown.add_own_words("¶".to_owned(), Emphasis::None);
        }
    }
}
