//! The tables of a section in which something changed, so that they need not wrap and their headers can stay in view.

use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;

use super::line::{Emphasis, Length, ShownLine, Spelling, shown_lines};
use crate::compare::{Aligned, Row, RowKind, Section, Table, Tables, is_hex, is_number};
use crate::model::text::{shortened, visible};
use crate::model::{Pair, Side};

/// No tables are looked for in a larger text.
const LARGEST_TEXT: usize = 4 << 20;
/// So many changed rows tell how wide a table is.
const MEASURED_ROWS: usize = 100;
const MOST_COLUMNS_NAMED: usize = 4;

pub struct ChangedTable {
    pub rows: Range<usize>,
    /// Of its first row and its changed rows, in columns of the screen.
    pub width: usize,
    /// The text that it was found in.
    side: Side,
    /// `None` if it has no header.
    columns: Option<Table>,
}

/// In order, and apart.
pub fn changed_tables(section: &Section, aligned: &Aligned) -> Vec<ChangedTable> {
    let texts = section.texts();
    if !section.differs() || texts.iter().any(|text| text.len() > LARGEST_TEXT || is_hex(text)) {
        return Vec::new();
    }
    let finder = Finder { section, aligned, headed: texts.map(Tables::of) };
    let mut found: Vec<ChangedTable> = Vec::new();
    let mut measured = 0;
    for row in aligned.changes().flatten() {
        let first_free = found.last().map_or(0, |last| last.rows.end);
        if row >= first_free {
            let with_header = |side| finder.with_header(row, side).filter(|table| table.rows.start >= first_free);
            let table = with_header(Side::New).or_else(|| with_header(Side::Old));
            let Some(table) = table.or_else(|| finder.without_header(row, first_free)) else { continue };
            found.push(table);
            measured = 0;
        }
        if let Some(table) = found.last_mut().filter(|_| measured < MEASURED_ROWS) {
            table.width = table.width.max(finder.width(row));
            measured += 1;
        }
    }
    found
}

struct Finder<'a> {
    section: &'a Section,
    aligned: &'a Aligned,
    headed: Pair<Tables>,
}

impl Finder<'_> {
    fn width(&self, row: usize) -> usize {
        let row = Row { kind: RowKind::Equal, ..self.aligned.row(row) };
        let lines = shown_lines(self.section, &row, Spelling::Readable, Length::Whole);
        lines.iter().flatten().map(ShownLine::width).max().unwrap_or(0)
    }

    fn with_header(&self, row: usize, side: Side) -> Option<ChangedTable> {
        let table = self.headed[side].at(self.aligned.row(row).lines[side].as_ref()?.bytes.start)?;
        let rows =
            self.aligned.row_of_byte(side, table.header.start)..self.aligned.row_of_byte(side, table.end - 1) + 1;
        Some(ChangedTable { width: self.width(rows.start), rows, side, columns: Some(table.clone()) })
    }

    /// The rows around `row`, from `first_free` on, if several of them look like a table's.
    fn without_header(&self, row: usize, first_free: usize) -> Option<ChangedTable> {
        let is_bare_row = |row: &usize| {
            let lines = self.aligned.row(*row).lines;
            Side::BOTH.into_iter().all(|side| {
                let Some(line) = &lines[side] else { return true };
                has_cells(&self.section.texts()[side][line.bytes.clone()])
                    && self.headed[side].at(line.bytes.start).is_none()
            })
        };
        let end = (row..self.aligned.row_count()).take_while(is_bare_row).last()? + 1;
        let start = (first_free..row).rev().take_while(is_bare_row).last().unwrap_or(row);
        (end - start > 1).then_some(ChangedTable { rows: start..end, width: 0, side: Side::New, columns: None })
    }
}

/// Whether a line is mostly numbers, or is padded into columns.
fn has_cells(line: &[u8]) -> bool {
    const FEWEST_NUMBERS: usize = 4;
    const FEWEST_COLUMNS: usize = 3;
    let line = line.trim_ascii();
    let numbers = line.fields().filter(|cell| is_number(cell)).count();
    let columns = line.split_str("  ").flat_map(|cell| cell.split_str("\t")).filter(|cell| !cell.is_empty()).count();
    (numbers >= FEWEST_NUMBERS && 2 * numbers > line.fields().count()) || columns >= FEWEST_COLUMNS
}

/// The table that holds `row`.
pub fn table_at(tables: &[ChangedTable], row: usize) -> Option<&ChangedTable> {
    tables.get(tables.partition_point(|table| table.rows.end <= row)).filter(|table| table.rows.contains(&row))
}

impl ChangedTable {
    pub fn header(&self) -> Option<usize> {
        self.columns.as_ref().map(|_| self.rows.start)
    }

    /// `column work`, for the cells that the shown group changed in one of its rows.
    pub fn changed_columns(&self, section: &Section, row: &Row, shown: &Pair<Option<ShownLine>>) -> Option<String> {
        let table = self.columns.as_ref()?;
        let text = section.texts()[self.side];
        let line = row.lines[self.side].as_ref().filter(|line| line.bytes != table.header)?;
        let mut names = Vec::new();
        for piece in shown[self.side].as_ref()?.pieces.iter().filter(|piece| piece.emphasis == Emphasis::Changed) {
            // Padding gives way to what changed beside it.
            let Some(first) = text[piece.source.clone()].iter().position(u8::is_ascii_alphanumeric) else { continue };
            let offset = piece.source.start + first - line.bytes.start;
            names.extend(table.column_of(text, &text[line.bytes.clone()], offset));
        }
        names.dedup();
        let listed = names.iter().take(MOST_COLUMNS_NAMED).map(|name| shortened(&visible(name), 24)).join(", ");
        match names.len() {
            0 => None,
            1 => Some(format!("column {listed}")),
            count if count <= MOST_COLUMNS_NAMED => Some(format!("columns {listed}")),
            count => Some(format!("columns {listed} and {} more", count - MOST_COLUMNS_NAMED)),
        }
    }
}
