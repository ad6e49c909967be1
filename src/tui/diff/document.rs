//! Sections aligned into rows, and the rows cut into stretches. Built off the drawing thread.

use std::ops::Range;

use regex::bytes::Regex;

use crate::compare::{self, Part, Section, align};

/// Equal lines that stay in sight on each side of a change.
const CONTEXT: usize = 3;
/// A fold that hid fewer lines would save nothing.
const SHORTEST_FOLD: usize = 4;
const COARSE: &str = "This diff is coarse: time ran out, so some lines that it marks may be equal.";

pub(super) enum Row {
    /// The title of the section with this index.
    Heading(usize),
    /// Harmless text that is no part of what was compared.
    Remark(String),
    Lines(usize, compare::Row),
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
    pub rows: Vec<Row>,
    pub stretches: Vec<Stretch>,
    /// The indexes of the stretches that are changes.
    pub changes: Vec<usize>,
    /// What stands above each column. With one name, only the new side is shown.
    pub sides: Vec<String>,
    /// How many digits the highest line number has.
    pub digits: usize,
}

impl Document {
    pub fn new(sides: Vec<String>, remarks: Vec<String>, sections: Vec<Section>) -> Self {
        let mut rows: Vec<_> = remarks.into_iter().map(Row::Remark).collect();
        let mut in_sight = vec![true; rows.len()];
        let mut highest = 1;
        for (index, section) in sections.iter().enumerate() {
            let aligned = align(&section.old, &section.new);
            let remarks = section.remark.clone().into_iter().chain(aligned.coarse.then(|| COARSE.to_owned()));
            rows.extend((!section.title.is_empty()).then_some(Row::Heading(index)));
            rows.extend(remarks.map(Row::Remark));
            in_sight.resize(rows.len(), section.differs() || section.remark.is_some());
            let first = rows.len();
            rows.extend(aligned.rows.map(|row| Row::Lines(index, row)));
            in_sight.resize(rows.len(), false);
            for row in (first..rows.len()).filter(|at| matches!(&rows[*at], Row::Lines(_, row) if row.changed)) {
                in_sight[row.saturating_sub(CONTEXT).max(first)..rows.len().min(row + CONTEXT + 1)].fill(true);
                // A grain's first line is its command.
                in_sight[first] |= section.part.is_output();
            }
            highest = highest.max(rows.len() - first);
        }
        if !sections.iter().any(Section::differs) {
            in_sight.fill(true);
        }
        let stretches = stretches(&rows, &in_sight);
        let changes = (0..stretches.len()).filter(|at| matches!(stretches[*at].kind, Kind::Change { .. })).collect();
        Self { sections, rows, stretches, changes, sides, digits: highest.to_string().len().max(2) }
    }

    pub fn is_single(&self) -> bool {
        self.sides.len() < 2
    }

    /// The number and the bytes of a row's old line and of its new one.
    pub fn lines(&self, row: usize) -> [Option<(usize, &[u8])>; 2] {
        let Row::Lines(section, row) = &self.rows[row] else { return [None, None] };
        let section = &self.sections[*section];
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
            self.rows[self.stretches[*stretch].rows.clone()].iter().any(|row| {
                let Row::Lines(section, row) = row else { return false };
                let is_past = |line: &Option<compare::Line>, at| line.as_ref().is_some_and(|line| line.bytes.end > at);
                self.sections[*section].part == *part && (is_past(&row.old, old) || is_past(&row.new, new))
            })
        })
    }

    pub fn rows_matching(&self, pattern: &Regex) -> Vec<usize> {
        let matches = |row: &usize| self.lines(*row).iter().flatten().any(|(_, line)| pattern.is_match(line));
        (0..self.rows.len()).filter(matches).collect()
    }
}

fn stretches(rows: &[Row], in_sight: &[bool]) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let kind = match row {
            Row::Lines(_, row) if row.changed => {
                Kind::Change { removed: row.old.iter().count(), added: row.new.iter().count() }
            }
            _ if in_sight[index] => Kind::Plain,
            _ => Kind::Fold(usize::from(matches!(row, Row::Lines(..)))),
        };
        let joined = match (stretches.last().map(|last| last.kind), kind) {
            (Some(Kind::Plain), Kind::Plain) => Some(Kind::Plain),
            (Some(Kind::Fold(lines)), Kind::Fold(more)) => Some(Kind::Fold(lines + more)),
            (Some(Kind::Change { removed, added }), Kind::Change { removed: old, added: new }) => {
                Some(Kind::Change { removed: removed + old, added: added + new })
            }
            _ => None,
        };
        match stretches.last_mut().zip(joined) {
            Some((last, kind)) => *last = Stretch { rows: last.rows.start..index + 1, kind },
            None => stretches.push(Stretch { rows: index..index + 1, kind }),
        }
    }
    for stretch in stretches.iter_mut().filter(|it| matches!(it.kind, Kind::Fold(..SHORTEST_FOLD))) {
        stretch.kind = Kind::Plain;
    }
    stretches
}
