//! The clues in a changed line of a table, which is known by its header.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::lines::{respelt, spacing};
use super::titles::{self, excerpt};
use super::{Description, Label};
use crate::compare::{Table, Tables};
use crate::model::{ChangeKind, Fingerprint, Pair, Side};

/// The tables of a section.
pub(super) struct SectionTables<'a> {
    texts: Pair<&'a [u8]>,
    tables: Pair<Tables>,
}

impl<'a> SectionTables<'a> {
    pub fn of(texts: Pair<&'a [u8]>) -> Self {
        Self { texts, tables: texts.map(Tables::of) }
    }

    fn header(&self, side: Side, table: &Table) -> &'a [u8] {
        &self.texts[side][table.header.clone()]
    }

    /// The header of the table that gained or lost the row at `offset`, if both versions have that table.
    pub fn shared_header(&self, side: Side, offset: usize) -> Option<&'a [u8]> {
        let header = self.header(side, self.tables[side].at(offset)?);
        let mut others = self.tables[side.other()].all();
        others.any(|other| self.header(side.other(), other) == header).then_some(header)
    }

    /// One for each of the `edits` of two lines, if those are in a table. The edits are bytes of the lines.
    pub fn edited(&self, lines: &Pair<Range<usize>>, edits: &[Pair<Range<usize>>]) -> Option<Vec<Description>> {
        let tables = Pair { old: self.tables.old.at(lines.old.start)?, new: self.tables.new.at(lines.new.start)? };
        let rows = Pair::from_fn(|side| &self.texts[side][lines[side].clone()]);
        let columns = Pair::from_fn(|side| tables[side].column_names(self.texts[side]));
        if columns.old != columns.new {
            let is_header = lines.old.start == tables.old.header.start;
            let cell = changed_cell(tables, &columns, rows).filter(|_| !is_header);
            return Some(vec![cell.or_else(|| reshaped(&columns))?; edits.len()]);
        }
        let described = |edit: &Pair<Range<usize>>| {
            let changed = Pair::from_fn(|side| rows[side][edit[side].clone()].trim_ascii());
            if changed.old == changed.new {
                return Some(spacing());
            }
            let side = if changed.old.is_empty() { Side::New } else { Side::Old };
            let start = edit[side].start + rows[side][edit[side].clone()].find(changed[side])?;
            let column = tables[side].column_of(self.texts[side], rows[side], start)?;
            respelt(changed).or_else(|| Some(cell(&columns.old, column, &titles::in_context(rows, edit))))
        };
        edits.iter().map(described).collect()
    }
}

fn cell(columns: &[&[u8]], column: &[u8], change: &str) -> Description {
    let shape = Fingerprint::of(&("table", columns));
    let name = excerpt(column);
    let label =
        Label { kind: ChangeKind::Cell(name.clone()), shape, wordings: vec![Fingerprint::of(&(shape, column))] };
    Description::new(label, format!("{name} {change}"))
}

/// Where columns came or went, a row that also changed in one that stayed is not put down to those.
fn changed_cell(tables: Pair<&Table>, columns: &Pair<Vec<&[u8]>>, rows: Pair<&[u8]>) -> Option<Description> {
    let cells = Pair::from_fn(|side| tables[side].cells(rows[side]));
    if Side::BOTH.iter().any(|side| cells[*side].len() != columns[*side].len()) {
        return None;
    }
    for (old, column) in columns.old.iter().enumerate() {
        let Some(new) = columns.new.iter().position(|other| other == column) else { continue };
        let values = Pair::from_fn(|side| &rows[side][cells[side][Pair { old, new }[side]].clone()]);
        if values.old != values.new {
            return Some(cell(&columns.old, column, &format!("{} → {}", excerpt(values.old), excerpt(values.new))));
        }
    }
    None
}

fn reshaped(columns: &Pair<Vec<&[u8]>>) -> Option<Description> {
    let only = Pair::from_fn(|side| {
        let others: HashSet<_> = columns[side.other()].iter().collect();
        columns[side].iter().copied().filter(|name| !others.contains(name)).collect::<Vec<_>>()
    });
    let title = match [only.old.as_slice(), &only.new] {
        _ if only.old.len() == columns.old.len() => return None,
        [[], []] => "columns in another order".to_owned(),
        [gone, []] => format!("columns gone: {}", titles::listed(gone)),
        [[], added] => format!("columns added: {}", titles::listed(added)),
        [gone, added] => format!("columns {} → {}", titles::listed(gone), titles::listed(added)),
    };
    Some(Description::new(Label::known_by(ChangeKind::Text, &("columns", &columns.old, &columns.new)), title))
}
