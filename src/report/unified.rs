//! A section as hunks: its changed lines, with a little of what is around them.

use std::collections::HashSet;
use std::ops::Range;

use crate::compare::{Line, Row, Section, align, emphasis};
use crate::model::{Stage, text};

const CONTEXT: usize = 3;
/// A longer line is cut down to the stretches around its changes.
const LONG_LINE: usize = 400;
const AROUND_CHANGE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Equal,
    Removed,
    Added,
}

impl Sign {
    pub fn character(self) -> char {
        match self {
            Self::Equal => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HunkLine {
    pub sign: Sign,
    /// On the new side, unless the line was removed.
    pub number: usize,
    /// Harmless text, in pieces, each with whether it is what changed.
    pub pieces: Vec<(String, bool)>,
}

impl HunkLine {
    pub fn text(&self) -> String {
        self.pieces.iter().map(|(piece, _)| piece.as_str()).collect()
    }
}

/// The grains of one test whose script has been shown. Each channel of a grain is a section, and carries it.
#[derive(Default)]
pub struct ShownScripts(HashSet<Stage>);

impl ShownScripts {
    /// The lines of the section's script, unless they came with an earlier one.
    pub fn lines_for(&mut self, section: &Section) -> Vec<String> {
        let is_first = section.part.stage().is_some_and(|stage| self.0.insert(stage));
        if is_first { section.script_lines() } else { Vec::new() }
    }
}

pub type Hunk = Vec<HunkLine>;

/// The hunks of a section, and whether its diff is coarse because time ran out.
pub fn hunks(section: &Section) -> (Vec<Hunk>, bool) {
    let aligned = align(&section.old, &section.new);
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (changed, _) in aligned.changes() {
        let end = (changed.end + CONTEXT).min(aligned.row_count());
        match stretches.last_mut() {
            Some(last) if changed.start <= last.end + CONTEXT => last.end = end,
            _ => stretches.push(changed.start.saturating_sub(CONTEXT)..end),
        }
    }
    let of_rows = |rows: Range<usize>| hunk(section, &rows.map(|row| aligned.row(row)).collect::<Vec<_>>());
    (stretches.into_iter().map(of_rows).collect(), aligned.coarse)
}

fn hunk(section: &Section, rows: &[Row]) -> Hunk {
    let mut lines = Vec::new();
    for run in rows.chunk_by(|before, after| before.changed == after.changed) {
        let mut added = Vec::new();
        for row in run {
            let (old, new) = (numbered(&section.old, &row.old), numbered(&section.new, &row.new));
            let both = old.zip(new).filter(|_| row.changed);
            let (old_changes, new_changes): (Vec<_>, Vec<_>) =
                both.map(|(old, new)| emphasis(old.1, new.1)).unwrap_or_default().into_iter().unzip();
            if row.changed {
                lines.extend(old.map(|old| line(Sign::Removed, old, &old_changes, new)));
                added.extend(new.map(|new| line(Sign::Added, new, &new_changes, old)));
            } else {
                lines.extend(new.map(|new| line(Sign::Equal, new, &[], None)));
            }
        }
        lines.append(&mut added);
    }
    lines
}

fn numbered<'a>(text: &'a [u8], line: &Option<Line>) -> Option<(usize, &'a [u8])> {
    line.as_ref().map(|line| (line.number, &text[line.bytes.clone()]))
}

fn line(
    sign: Sign,
    (number, bytes): (usize, &[u8]),
    changes: &[Range<usize>],
    other: Option<(usize, &[u8])>,
) -> HunkLine {
    let content = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let is_long = content.len() > LONG_LINE;
    let shown = |piece: &[u8], longest: usize| {
        if is_long && piece.len() > 2 * longest + 20 {
            let left_out = piece.len() - 2 * longest;
            format!(
                "{}‹{left_out} bytes›{}",
                text::visible(&piece[..longest]),
                text::visible(&piece[piece.len() - longest..])
            )
        } else {
            text::visible(piece)
        }
    };
    let (mut pieces, mut copied) = (Vec::new(), 0);
    for change in changes {
        let change = change.start.min(content.len())..change.end.min(content.len());
        pieces.push((shown(&content[copied..change.start], AROUND_CHANGE), false));
        pieces.push((shown(&content[change.clone()], LONG_LINE), true));
        copied = change.end;
    }
    pieces.push((shown(&content[copied..], if changes.is_empty() { LONG_LINE } else { AROUND_CHANGE }), false));
    if sign != Sign::Equal
        && content.ends_with(b" ")
        && other.is_none_or(|(_, other)| other.trim_ascii_end() == content.trim_ascii_end())
    {
        pieces.push(("¶".to_owned(), false));
    }
    if !bytes.ends_with(b"\n") && other.is_some_and(|(_, other)| other.ends_with(b"\n")) {
        pieces.push(("‹no newline›".to_owned(), true));
    }
    pieces.retain(|(piece, _)| !piece.is_empty());
    HunkLine { sign, number, pieces }
}
